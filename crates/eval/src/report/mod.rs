//! What an evaluation found, as data. `--json` prints it, and the table and the page are made of it.

mod notes;
mod page;
mod plot;
mod statistics;
mod table;

use std::collections::BTreeMap;

use reasonix_base::{count, dollars};
use reasonix_evidence::Proof;
use reasonix_jobs::JobId;
use reasonix_llm::Usage;
use reasonix_ui::units::{duration, hit_rate};
use serde::{Deserialize, Serialize};

pub(super) use self::notes::{Exhausted, Note};
pub(super) use self::page::page;
pub(super) use self::table::write_table;

/// The whole result.
#[derive(Serialize)]
pub(super) struct Report {
    /// Newest first.
    pub(super) tasks: Vec<TaskReport>,
    pub(super) skipped: Vec<Skipped>,
    pub(super) settings: Vec<Summary>,
    /// The setting that solves more than each other one, beyond what chance explains.
    pub(super) winner: Option<String>,
    pub(super) project: String,
    pub(super) verify: String,
    pub(super) show_tests: bool,
    pub(super) dry_run: bool,
    pub(super) notes: Vec<Note>,
}

/// A commit that became a task.
#[derive(Serialize)]
pub(super) struct TaskReport {
    pub(super) commit: String,
    pub(super) subject: String,
    /// In the order of the settings. A run that has not finished is left out.
    pub(super) runs: Vec<Run>,
    /// The tests that fail on the parent and pass on the commit.
    pub(super) failing: Vec<String>,
    /// Words that are new in both tests and source, and not in the message. Some may be only prose.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) unstated_names: Vec<String>,
    #[serde(skip)]
    pub(super) message: String,
    /// The commit's own diff.
    #[serde(skip)]
    pub(super) patch: String,
}

/// A commit that did not.
#[derive(Serialize)]
pub(super) struct Skipped {
    pub(super) commit: String,
    pub(super) subject: String,
    pub(super) reason: String,
}

/// An indented line for each reason, with how many commits it applies to.
pub(super) fn tally(skipped: &[Skipped]) -> String {
    let mut reasons: BTreeMap<&str, usize> = BTreeMap::new();
    for Skipped { reason, .. } in skipped {
        // What follows a colon is one commit's own output.
        *reasons.entry(reason.split(':').next().unwrap_or(reason)).or_default() += 1;
    }
    let line = |(reason, commits)| format!("\n  {}: {reason}", count(commits, "commit"));
    reasons.into_iter().map(line).collect()
}

/// One task under one setting, to its end.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Run {
    pub(super) setting: String,
    pub(super) job_id: JobId,
    pub(super) solved: bool,
    /// What the job said of itself.
    pub(super) outcome: String,
    pub(super) proof: Option<Proof>,
    pub(super) cost_usd: Option<f64>,
    pub(super) usage: Usage,
    pub(super) elapsed_ms: u64,
    /// The first of the tests that should pass and don't.
    pub(super) missed: Vec<String>,
    pub(super) error: Option<String>,
    #[serde(skip)]
    pub(super) diff: String,
}

impl Run {
    fn is_proven(&self) -> bool {
        self.proof == Some(Proof::Proven)
    }

    /// The score in a word or two.
    pub(super) fn verdict(&self) -> &'static str {
        match (self.solved, self.is_proven()) {
            (true, _) => "solved",
            (false, true) => "wrongly proven",
            (false, false) => "unsolved",
        }
    }
}

/// One setting's finished runs, summed.
#[derive(Serialize)]
pub(super) struct Summary {
    name: String,
    tasks: usize,
    solved: usize,
    proven: usize,
    wrongly_proven: usize,
    /// `None` if a model has no known price.
    cost_usd: Option<f64>,
    cost_per_solved: Option<f64>,
    /// The 95% interval of the share solved.
    interval: [f64; 2],
    usage: Usage,
    elapsed_ms: u64,
    model_id: String,
}

/// The titles of [`Summary::cells`].
const COLUMNS: [&str; 8] = [
    "Solved",
    "95% interval",
    "Cost in all",
    "Cost per solved",
    "Turns per task",
    "Time per task",
    "Cache hits",
    "Wrongly proven",
];

impl Summary {
    fn of(name: &str, model_id: &str, tasks: &[TaskReport]) -> Self {
        let runs: Vec<_> = tasks.iter().filter_map(|task| task.run(name)).collect();
        let solved = runs.iter().filter(|run| run.solved).count();
        let mut usage = Usage::default();
        runs.iter().for_each(|run| usage += run.usage);
        Self {
            name: name.into(),
            tasks: runs.len(),
            solved,
            proven: runs.iter().filter(|run| run.is_proven()).count(),
            wrongly_proven: runs.iter().filter(|run| run.is_proven() && !run.solved).count(),
            cost_usd: usage.cost_usd,
            cost_per_solved: if solved > 0 {
                usage.cost_usd.map(|it| it / solved as f64)
            } else {
                None
            },
            interval: statistics::interval(solved, runs.len()),
            usage,
            elapsed_ms: runs.iter().map(|run| run.elapsed_ms).sum(),
            model_id: model_id.into(),
        }
    }

    fn per_task(&self, total: f64) -> f64 {
        total / self.tasks.max(1) as f64
    }

    fn share(&self) -> f64 {
        self.per_task(self.solved as f64)
    }

    /// The figures, for people.
    fn cells(&self) -> [String; 8] {
        if self.tasks == 0 {
            return COLUMNS.map(|_| "-".into());
        }
        let [low, high] = self.interval.map(|end| end * 100.0);
        [
            format!("{}/{} ({:.0}%)", self.solved, self.tasks, self.share() * 100.0),
            format!("{low:.0}-{high:.0}%"),
            self.cost_usd.map_or("unknown".into(), |_| dollars(self.cost_usd)),
            self.cost_per_solved.map_or("-".into(), |_| dollars(self.cost_per_solved)),
            format!("{:.1}", self.per_task(self.usage.requests as f64)),
            duration(self.elapsed_ms / self.tasks as u64),
            hit_rate(&self.usage),
            format!("{} of {}", self.wrongly_proven, self.proven),
        ]
    }
}

impl TaskReport {
    fn run(&self, setting: &str) -> Option<&Run> {
        self.runs.iter().find(|run| run.setting == setting)
    }
}

impl Report {
    /// Fills in `settings` and `winner` from the runs, given each setting's name and model.
    pub(super) fn sum_up(&mut self, settings: &[(&str, &str)]) {
        let summary = |(name, model): &(&str, &str)| Summary::of(name, model, &self.tasks);
        self.settings = settings.iter().map(summary).collect();
        let solved_by = |setting: &Summary| {
            self.tasks.iter().map(|task| Some(task.run(&setting.name)?.solved)).collect()
        };
        let solved: Vec<_> = self.settings.iter().map(solved_by).collect();
        self.winner = statistics::winner(&solved).map(|winner| self.settings[winner].name.clone());
    }

    /// What the sample says of several settings.
    fn comparison(&self) -> Option<String> {
        if self.dry_run || self.settings.len() < 2 {
            return None;
        }
        Some(match &self.winner {
            Some(name) => format!(
                "{name} solves more of these tasks than any other setting, beyond what chance explains."
            ),
            None => "No winner: no setting beats each of the others by more than chance explains. \
                     A larger --last can tell smaller differences."
                .into(),
        })
    }
}

/// A commit's id as people quote it.
pub(super) fn short(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}
