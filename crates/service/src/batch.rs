//! Starting a batch. A plan that cannot work is refused before any model is asked.

use anyhow::{Context, Result, bail, ensure};
use reasonix_api::{BatchRequest, BatchTask, Reply};
use reasonix_base::{count, one_line};
use reasonix_config::Config;
use reasonix_control::Order;
use reasonix_jobs::{Plan, PlannedTask, Rights, Spec, Tier, Work};

use super::terms::{
    MAX_PROMPT_BYTES, checked_attempts, checked_checks, checked_examples, checked_files,
    checked_prompt, checked_verify, checked_write,
};
use super::{Directory, Service, Wait};

const MAX_TASKS: usize = 50;

impl Service {
    pub fn start_batch(&self, request: BatchRequest, wait: Option<Wait>) -> Result<Reply> {
        let tasks = request.tasks.len();
        ensure!(tasks > 0, "tasks is empty. Give at least one task, with a prompt.");
        ensure!(
            tasks <= MAX_TASKS,
            "Task {} is one too many: a batch has at most {MAX_TASKS}, and this one {tasks}. Split the plan.",
            MAX_TASKS + 1
        );
        let directory = self.directory(request.cwd.as_deref())?;
        let config = self.config_for_job(&directory)?;
        let verify = checked_verify(request.verify.or(config.verify.clone()), &directory, &config)?;
        let context = checked_prompt("context", request.context, &config.settings.redactor())?;

        let mut plan = Plan { tasks: Vec::new(), context };
        let mut bytes = plan.context.len();
        for (task, position) in request.tasks.into_iter().zip(1..) {
            bytes += task.prompt.len();
            ensure!(
                bytes <= MAX_PROMPT_BYTES,
                "With task {position} the plan's text is over the limit of {} KiB. Put long text in a file and name that.",
                MAX_PROMPT_BYTES >> 10
            );
            let planned = planned(task, tasks, verify.is_some(), &directory, &config);
            plan.tasks.push(planned.with_context(|| format!("Task {position}"))?);
        }
        ensure_no_circle(&plan)?;

        let title = format!("{}: {}", count(tasks, "task"), one_line(&plan.tasks[0].prompt, 200));
        let max_cost = request.max_cost.unwrap_or(config.max_cost * tasks as f64);
        let spec = Spec {
            examples_file: request
                .file
                .filter(|_| plan.tasks.iter().any(|it| !it.examples.is_empty())),
            work: Work::Batch(plan),
            is_cap_chosen: request.max_cost.is_some(),
            tier: request.model.unwrap_or(Tier::Flash),
            verify,
            checks: checked_checks(request.checks, &directory, &config)?,
            rights: Rights { network: request.network, ..Rights::default() },
            ..Spec::new(title, directory.project, directory.cwd, max_cost)
        };
        let spec = if request.isolate { spec.isolated() } else { spec };
        let summary = one_line(&spec.prompt, 80);
        let job = self.launch(Order::new(spec, config.settings.clone()), &config)?;
        self.reply(job, summary, wait)
    }
}

fn planned(
    task: BatchTask,
    tasks: usize,
    has_batch_check: bool,
    directory: &Directory,
    config: &Config,
) -> Result<PlannedTask> {
    if let Some(wrong) = task.after.iter().find(|position| !(1..=tasks).contains(position)) {
        bail!("after has {wrong}, but the tasks are numbered from 1 to {tasks}.");
    }
    let mut after: Vec<_> = task.after.iter().map(|position| position - 1).collect();
    after.sort_unstable();
    after.dedup();
    let verify = checked_verify(task.verify, directory, config)?;
    Ok(PlannedTask {
        prompt: checked_prompt("prompt", task.prompt, &config.settings.redactor())?,
        attempts: checked_attempts(task.attempts, verify.is_some() || has_batch_check, config)?,
        examples: checked_examples(task.examples, config)?,
        files: checked_files(task.files)?,
        write: checked_write(&task.write, &directory.cwd)?,
        update_tests: task.update_tests,
        verify,
        after,
    })
}

fn ensure_no_circle(plan: &Plan) -> Result<()> {
    let mut can_start = vec![false; plan.tasks.len()];
    let waits_for = |index: usize, can_start: &[bool]| {
        plan.tasks[index].after.iter().copied().find(|earlier| !can_start[*earlier])
    };
    while let Some(next) =
        (0..plan.tasks.len()).find(|it| !can_start[*it] && waits_for(*it, &can_start).is_none())
    {
        can_start[next] = true;
    }
    // Every task that can't start waits for another that can't, so following them must reach a
    // cycle.
    let first = can_start.iter().position(|can| !can);
    let path = std::iter::successors(first, |index| waits_for(*index, &can_start));
    let mut inside = path.skip(plan.tasks.len());
    let Some(start) = inside.next() else { return Ok(()) };
    let others = inside.take_while(|index| *index != start).chain([start]);
    let others: Vec<_> = others.map(|index| format!("task {}", index + 1)).collect();
    bail!(
        "The plan is circular: task {} waits for {}. Correct after.",
        start + 1,
        others.join(", which waits for ")
    )
}
