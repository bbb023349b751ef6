//! From the history to the report.

use anyhow::Result;
use reasonix_base::{count, dollars};
use reasonix_ui::units::duration;

use super::lab::{Interrupted, Lab};
use super::options::EvalOptions;
use super::progress;
use super::report::{Note, Report, Run, TaskReport};
use super::runs::{BudgetSpent, NoReply, Pairing};
use super::select::{Selection, Task, select};
use super::setting::Setting;

pub(super) fn evaluate(
    lab: &mut Lab,
    settings: &[Setting],
    options: &EvalOptions,
) -> Result<Report> {
    let wanted = options.last.get();
    let Selection { tasks, skipped, exhausted } = select(lab, wanted)?;
    let mut notes = fairness(lab, settings)?;
    notes.extend(exhausted.map(|why| Note::FewTasks { found: tasks.len(), wanted, why }));

    // Task by task, so that whenever it stops, the settings have had the same tasks.
    let mut pairings = Vec::new();
    if !options.dry_run {
        for (task, setting) in tasks.iter().flat_map(|it| settings.iter().map(move |s| (it, s))) {
            pairings.push(Pairing::open(lab, task, setting, options.show_tests)?);
        }
        notes.extend(run_all(lab, &mut pairings, options.max_cost)?);
    }

    let mut reports = Vec::new();
    let mut by_task = pairings.chunks(settings.len());
    for task in &tasks {
        let runs = by_task.next().unwrap_or_default().iter().filter_map(finished_run).collect();
        reports.push(task_report(lab, task, runs, options)?);
    }
    notes.extend(limits(&reports));
    let mut report = Report {
        tasks: reports,
        skipped,
        settings: Vec::new(),
        winner: None,
        project: lab.repository.name(),
        verify: lab.sides.verify.clone(),
        show_tests: options.show_tests,
        dry_run: options.dry_run,
        notes,
    };
    report.sum_up(&settings.iter().map(|it| (&*it.name, it.model_id())).collect::<Vec<_>>());
    Ok(report)
}

/// Tries whether each setting's sandbox keeps the answers from a worker.
fn fairness(lab: &Lab, settings: &[Setting]) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    for setting in settings {
        let note = if lab.can_reach_answers(&setting.config)? {
            Some(Note::AnswerReachable { setting: setting.name.clone() })
        } else {
            let level = reasonix_sandbox::probe(setting.config.settings.sandbox);
            level.not_enforced().map(Note::SandboxGap)
        };
        notes.extend(note.filter(|note| !notes.contains(note)));
    }
    Ok(notes)
}

/// Runs what has not been run, until it is done or something stops it. The notes say which.
fn run_all(lab: &mut Lab, pairings: &mut [Pairing], max_cost: Option<f64>) -> Result<Vec<Note>> {
    let is_open = |pairing: &&Pairing| pairing.account.run.is_none();
    let spent = |pairings: &[Pairing]| {
        pairings.iter().map(|it| it.account.spent_besides(None)).sum::<f64>()
    };
    let open = pairings.iter().filter(is_open);
    let caps: f64 = open.clone().map(|pairing| pairing.setting.config.max_cost).sum();
    let (total, reused) = (pairings.len(), pairings.len() - open.count());
    let mut notes = Vec::from_iter((reused > 0).then_some(Note::Reused { runs: reused }));
    if reused < total {
        let most = max_cost.map_or(caps, |most| caps.min(most - spent(pairings)).max(0.0));
        let runs = count(total - reused, "run");
        progress::detail(format!("{runs} to make, with a budget of ${most:.2}"));
    }

    for next in 0..total {
        let budget = max_cost.map_or(f64::INFINITY, |most| most - spent(pairings));
        let pairing = &mut pairings[next];
        if pairing.account.run.is_some() {
            continue;
        }
        let place = format!("[{}/{total}] {}:", next + 1, pairing.setting.name);
        progress::begin(place, &pairing.task.case.commit);
        let Err(error) = pairing.finish(lab, budget) else {
            pairing.account.run.iter().for_each(|run| progress::detail(describe(run)));
            continue;
        };
        // The provider has gone, and so it may have cut the run before this one short.
        if error.is::<NoReply>() && next > 0 {
            pairings[next - 1].reopen_if_failed(lab)?;
        }
        let unfinished = pairings.iter().filter(is_open).count();
        notes.push(match max_cost {
            _ if lab.interrupt.has_come() || error.is::<Interrupted>() => Note::Interrupted,
            Some(max_cost) if error.is::<BudgetSpent>() => {
                Note::BudgetSpent { max_cost, unfinished }
            }
            _ if unfinished == total => return Err(error),
            _ => Note::Stopped { cause: format!("{error:#}") },
        });
        break;
    }
    Ok(notes)
}

fn describe(run: &Run) -> String {
    let (turns, time) = (count(run.usage.requests, "turn"), duration(run.elapsed_ms));
    format!("{}: {turns}, {time}, {}", run.verdict(), dollars(run.cost_usd))
}

fn finished_run(Pairing { account, setting, .. }: &Pairing) -> Option<Run> {
    Some(Run { setting: setting.name.clone(), diff: account.diff.clone(), ..account.run.clone()? })
}

fn task_report(
    lab: &Lab,
    task: &Task,
    runs: Vec<Run>,
    options: &EvalOptions,
) -> Result<TaskReport> {
    let (Task { case, check }, commit) = (task, &task.case.commit);
    let has_page = options.report.is_some();
    Ok(TaskReport {
        commit: commit.id.clone(),
        subject: commit.subject.clone(),
        runs,
        failing: check.failing.clone(),
        unstated_names: if options.show_tests { Vec::new() } else { check.unstated_names.clone() },
        message: commit.message.clone(),
        patch: if has_page { lab.repository.patch(&case.parent, &commit.id)? } else { "".into() },
    })
}

/// What the method gets wrong, and how many of these tasks it may have got wrong.
fn limits(tasks: &[TaskReport]) -> Vec<Note> {
    let runs = || tasks.iter().flat_map(|task| &task.runs);
    let errors = runs().filter(|run| run.error.is_some()).count();
    let terse = tasks.iter().filter(|task| task.message.lines().count() == 1).count();
    let unstated = tasks.iter().filter(|task| !task.unstated_names.is_empty()).count();
    let notes = [
        runs().any(|run| run.cost_usd.is_none()).then_some(Note::Unpriced),
        (errors > 0).then_some(Note::Errors { runs: errors }),
        Some(Note::Method),
        (terse > 0).then_some(Note::TerseMessages { tasks: terse }),
        (unstated > 0).then_some(Note::UnstatedNames { tasks: unstated }),
        Some(Note::OtherCopies),
    ];
    notes.into_iter().flatten().collect()
}
