//! Reads what the view shows, and sends what has changed.
//!
//! Only the newest jobs are read, and an ended one again only when its directory changes, so the
//! cost doesn't grow with the history.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use reasonix_changes::OperationLog;
use reasonix_jobs::{JobId, Record};
use reasonix_service::{Service, Transcript};
use reasonix_ui::members;
use reasonix_ui::terminal::{DIM, style};

use super::row::Row;
use super::state::Update;

const PACE_AT_WORK: Duration = Duration::from_millis(200);
const PACE_AT_REST: Duration = Duration::from_millis(500);

/// After listing the jobs, the feed waits this many times as long before it lists them again, so a
/// long history costs little CPU. `MAX_LISTING_GAP` bounds the wait.
const LISTING_SHARE: u32 = 300;
const MAX_LISTING_GAP: Duration = Duration::from_secs(3);

/// What the view wants read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Focus {
    pub(super) job: Option<JobId>,
    /// Counts selections, so that text read for an earlier one is told apart.
    pub(super) visit: u64,
    pub(super) shows_diff: bool,
    /// How many of the newest jobs to list.
    pub(super) roots: usize,
    /// Counts finished actions, after each of which all is read afresh.
    pub(super) actions: u64,
}

/// The rows of a host's job and its descendants, and when its directory had last changed.
struct Tree {
    changed: Option<SystemTime>,
    /// Its project's log and when that changed, since an undo leaves the job's directory as it is.
    log: Option<(OperationLog, Option<SystemTime>)>,
    rows: Vec<Row>,
}

/// How far the selected job has been read.
struct Reading {
    job: Record,
    transcript: Transcript,
    is_broken: bool,
    is_diff_stale: bool,
}

pub(super) struct Feed {
    service: Arc<Service>,
    project: Option<PathBuf>,
    /// A job that is listed however old it is.
    pinned: Option<JobId>,
    updates: Sender<Update>,
    ids: Vec<JobId>,
    next_listing: Instant,
    trees: HashMap<JobId, Tree>,
    sent: Option<Vec<Row>>,
    reading: Option<Reading>,
}

impl Feed {
    pub(super) fn new(
        service: Arc<Service>,
        project: Option<PathBuf>,
        pinned: Option<JobId>,
        updates: Sender<Update>,
    ) -> Self {
        Self {
            service,
            project,
            pinned,
            updates,
            ids: Vec::new(),
            next_listing: Instant::now(),
            trees: HashMap::new(),
            sent: None,
            reading: None,
        }
    }

    /// Reads on a thread of its own, until the returned sender is dropped.
    pub(super) fn spawn(mut self, mut focus: Focus) -> Sender<Focus> {
        let (sender, wishes) = mpsc::channel::<Focus>();
        thread::spawn(move || {
            loop {
                let is_busy = self.send_rows(focus.roots);
                self.send_texts(&focus);
                let next =
                    match wishes.recv_timeout(if is_busy { PACE_AT_WORK } else { PACE_AT_REST }) {
                        Ok(next) => wishes.try_iter().last().unwrap_or(next),
                        Err(RecvTimeoutError::Timeout) => continue,
                        Err(RecvTimeoutError::Disconnected) => return,
                    };
                self.reading.take_if(|_| next.visit != focus.visit);
                if next.actions != focus.actions {
                    self.next_listing = Instant::now();
                    self.trees.clear();
                }
                focus = next;
            }
        });
        sender
    }

    fn send(&self, update: Update) {
        let _ = self.updates.send(update);
    }

    /// Returns whether any job is at work.
    fn send_rows(&mut self, most_roots: usize) -> bool {
        let start = Instant::now();
        if start >= self.next_listing {
            self.ids = self.service.store().ids(self.project.as_deref());
            self.next_listing = start + (start.elapsed() * LISTING_SHARE).min(MAX_LISTING_GAP);
        }
        let mut known = std::mem::take(&mut self.trees);
        let (mut trees, mut rows, mut roots) = (HashMap::new(), Vec::new(), 0);
        for id in &self.ids {
            if roots < most_roots || self.pinned.as_ref() == Some(id) {
                let tree = self.tree(id, known.remove(id));
                roots += usize::from(!tree.rows.is_empty());
                rows.extend_from_slice(&tree.rows);
                trees.insert(id.clone(), tree);
            }
        }
        self.trees = trees;
        let is_busy = rows.iter().any(|row| row.is_live);
        if self.sent.as_ref() != Some(&rows) {
            self.send(Update::Rows(rows.clone()));
            self.sent = Some(rows);
        }
        is_busy
    }

    /// A child, which is listed under its parent, and a job that can't be read have no rows.
    fn tree(&self, id: &JobId, known: Option<Tree>) -> Tree {
        let store = self.service.store();
        let changed = store.job(id).path().metadata().and_then(|it| it.modified()).ok();
        let is_current = |tree: &Tree| {
            tree.changed == changed
                && tree.log.as_ref().is_none_or(|(log, modified)| log.modified() == *modified)
                && !tree.rows.iter().any(|row| row.is_live)
        };
        known.filter(is_current).unwrap_or_else(|| {
            let (mut rows, mut log) = (Vec::new(), None);
            match self.service.read(id, self.project.as_deref()) {
                Ok(Some(job)) if job.spec.parent().is_none() => {
                    log = Some(store.log(&job.spec.project)).map(|it| (it.clone(), it.modified()));
                    self.add_rows(&job, String::new(), "", &mut rows);
                    if self.project.is_none() {
                        rows[0].task.insert_str(0, &style::project_prefix(&job.spec.project));
                    }
                }
                // A new job's directory appears just before its record, too soon for the directory's
                // time to change again. So this result is not remembered.
                Ok(None) if changed.is_some() => return Tree { changed: None, log, rows },
                _ => {}
            }
            Tree { changed, log, rows }
        })
    }

    /// Adds the job's row, and below it its tasks or attempts in their order, then its other children.
    fn add_rows(&self, job: &Record, branch: String, trunk: &str, rows: &mut Vec<Row>) {
        let row_of = |job: &Record, branch| {
            Row::of(job, self.service.usage(job), self.service.placement(job), branch)
        };
        rows.push(row_of(job, branch));
        let members = members::rows(&self.service, job);
        let mut others = self.service.children(job);
        others.retain(|child| job.members.iter().all(|it| it.job.as_ref() != Some(child.id())));
        let total = members.len() + others.len();
        for index in 0..total {
            let (fork, below) = if index + 1 == total { ("└ ", "  ") } else { ("├ ", "│ ") };
            let (branch, trunk, at) =
                (format!("{trunk}{fork}"), format!("{trunk}{below}"), rows.len());
            let Some(member) = members.get(index) else {
                let child = &others[index - members.len()];
                self.add_rows(child, branch, &trunk, rows);
                // A task that is sent back goes on as a new job, which has the task's row.
                if job.member_indices.contains_key(child.id()) {
                    rows[at].state = (DIM, "sent back".into());
                }
                continue;
            };
            match &member.job {
                Some(own) if own.spec.parent() == Some(job.id()) => {
                    self.add_rows(own, branch, &trunk, rows)
                }
                earlier => rows.push(row_of(earlier.as_ref().unwrap_or(job), branch)),
            }
            rows[at] = rows[at].clone().for_member(job.id(), member);
        }
    }

    fn send_texts(&mut self, focus: &Focus) {
        let (service, visit) = (&self.service, focus.visit);
        let Some(id) = &focus.job else { return };
        let mut reading = match self.reading.take() {
            Some(reading) => reading,
            None => {
                let Ok(Some(job)) = service.read(id, self.project.as_deref()) else { return };
                let transcript = Transcript::of_tree(job.clone());
                Reading { job, transcript, is_broken: false, is_diff_stale: true }
            }
        };
        if !reading.is_broken {
            let mut entries = Vec::new();
            let read = reading.transcript.read(service, &mut |entry| {
                entries.push(entry);
                Ok(())
            });
            reading.is_broken = read.is_err();
            if !entries.is_empty() || reading.is_broken {
                reading.is_diff_stale = true;
                self.send(Update::Transcript { visit, entries, error: read.err() });
            }
        }
        if focus.shows_diff && std::mem::take(&mut reading.is_diff_stale) {
            self.send(Update::Diff { visit, diff: self.diff(&reading.job) });
        }
        self.reading = Some(reading);
    }

    fn diff(&self, job: &Record) -> Result<String> {
        let latest = self.service.read(job.id(), self.project.as_deref())?;
        self.service.diff(latest.as_ref().unwrap_or(job))
    }
}
