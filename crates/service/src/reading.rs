//! A job's diff in the order in which a host should read it, since a reply has room only for the start.

use anyhow::Result;
use reasonix_changes::CONTEXT_LINES;
use reasonix_evidence::LineRange;
use reasonix_evidence::sides::{self, FileSide};
use reasonix_jobs::{Record, Work};

use super::Service;

/// What a piece of a diff holds, from the most worth reading to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Interest {
    Unchecked,
    Source,
    Tests,
    Generated,
}

/// A whole diff, in two parts.
pub(super) struct OrderedDiff {
    pub(super) written: String,
    /// Snapshots, lock files and the like, which a reply only counts.
    pub(super) generated: String,
}

impl Service {
    /// A file that has both `unchecked` hunks and others appears twice.
    pub(super) fn reading(&self, job: &Record, unchecked: &[LineRange]) -> Result<OrderedDiff> {
        let (cwd, mut pieces) = (job.spec.subdirectory(), Vec::new());
        // A batch's ranges are those of each task's own tree, and later tasks may have moved them.
        let has_exact_lines = !matches!(job.spec.work, Work::Batch(_));
        for file in self.change_set(job)?.files() {
            let (path, diff) = (file.display_path(cwd), file.diff(cwd, CONTEXT_LINES)?);
            let interest = match sides::of(&path, job.spec.verify.as_deref()) {
                _ if sides::is_generated(&path) => Interest::Generated,
                FileSide::Tests => Interest::Tests,
                FileSide::Source | FileSide::Runner => Interest::Source,
            };
            let unchecked: Vec<_> = unchecked.iter().filter(|it| it.path == path).collect();
            let (header, hunks) = split(&diff);
            let (first, rest): (Vec<&str>, Vec<&str>) =
                hunks.iter().partition(|it| shows_any(it, &unchecked));
            if unchecked.is_empty() {
                pieces.push((interest, diff));
            } else if first.is_empty() || rest.is_empty() || !has_exact_lines {
                pieces.push((Interest::Unchecked, diff));
            } else {
                pieces.push((Interest::Unchecked, [header, &first.concat()].concat()));
                pieces.push((interest, [header, &rest.concat()].concat()));
            }
        }
        pieces.sort_by_key(|(interest, _)| *interest);
        let redactor = self.sources.redactor(&job.spec.project, &job.spec.cwd);
        let part = |is_generated: bool| {
            let own = pieces.iter().filter(|(it, _)| (*it == Interest::Generated) == is_generated);
            redactor.apply(own.map(|(_, text)| text.as_str()).collect::<String>())
        };
        Ok(OrderedDiff { written: part(false), generated: part(true) })
    }

    /// A batch is as well proven as its weakest task, and has all their unchecked lines.
    pub(super) fn with_tasks_evidence(&self, mut job: Record) -> Record {
        let landed = self.landed_tasks(&job);
        if let Some(weakest) = landed.iter().map(|it| it.evidence.proven_by).min() {
            job.evidence.proven_by = weakest;
            job.evidence.unchecked =
                landed.into_iter().flat_map(|it| it.evidence.unchecked).collect();
        }
        job
    }
}

impl OrderedDiff {
    pub(super) fn whole(self) -> String {
        self.written + &self.generated
    }
}

/// One file's diff as its header and its hunks.
fn split(diff: &str) -> (&str, Vec<&str>) {
    let starts = diff.match_indices("\n@@ ").map(|(at, _)| at + 1).chain([diff.len()]);
    let starts: Vec<_> = starts.collect();
    (&diff[..starts[0]], starts.windows(2).map(|pair| &diff[pair[0]..pair[1]]).collect())
}

/// Whether a hunk, which starts like `@@ -7,6 +7,8 @@`, has any of these lines.
fn shows_any(hunk: &str, ranges: &[&LineRange]) -> bool {
    let new = hunk.split(' ').nth(2).unwrap_or_default().trim_start_matches('+');
    let (start, length) = new.split_once(',').unwrap_or((new, "1"));
    let [start, length] = [start, length].map(|number| number.parse::<usize>().unwrap_or(0));
    ranges.iter().any(|range| range.from < start + length && range.to >= start)
}
