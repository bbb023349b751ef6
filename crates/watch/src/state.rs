//! All that the view knows. It reads no disk and draws nothing.

use std::path::Path;

use anstyle::Style;
use anyhow::{Error, Result};
use ratatui::crossterm::event::Event;
use reasonix_jobs::JobId;
use reasonix_service::TranscriptEntry;
use reasonix_ui::terminal::{BAD, DIM, PLAIN, diff_style, style};
use tui_input::Input;

use super::action::{Action, Report, Verb};
use super::feed::Focus;
use super::input;
use super::pager::Pager;
use super::row::{Row, RowKey};

/// How many jobs are listed beyond the selected one, at least.
const ROOTS_AHEAD: usize = 100;

/// Something that happened.
pub(super) enum Update {
    Input(Event),
    Rows(Vec<Row>),
    /// What has been added, and why no more can be read.
    Transcript {
        visit: u64,
        entries: Vec<TranscriptEntry>,
        error: Option<Error>,
    },
    Diff {
        visit: u64,
        diff: Result<String>,
    },
    Done(Report),
}

/// One of the selected job's texts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pane {
    Transcript,
    Diff,
}

/// What the keys mean now. A question keeps its own job, whatever happens to the list meanwhile.
#[derive(Debug)]
pub(super) enum Mode {
    Browsing,
    Help,
    Confirming { action: Action, question: String },
    Typing { job: JobId, editor: Input },
}

pub(super) struct State {
    /// The name of the project, or of all.
    pub(super) scope: String,
    pub(super) rows: Vec<Row>,
    pub(super) has_listed: bool,
    /// The first row in view.
    pub(super) top_row: usize,
    pub(super) pane: Pane,
    pub(super) shows_both_panes: bool,
    pub(super) transcript: Pager,
    pub(super) diff: Pager,
    pub(super) mode: Mode,
    /// The action under way. There is one at a time.
    pub(super) running: Option<Action>,
    /// What the last action or key has to say.
    pub(super) notice: Pager,
    /// Text that could not be sent, which is offered again.
    pub(super) unsent: String,
    pub(super) is_over: bool,
    selected: Option<RowKey>,
    /// A job to select as soon as it is listed.
    awaited: Option<JobId>,
    visit: u64,
    actions: u64,
    roots: usize,
}

impl State {
    pub(super) fn new(project: Option<&Path>, first: Option<JobId>) -> Self {
        let name = project.and_then(Path::file_name);
        Self {
            scope: name.map_or("all projects".into(), |name| name.display().to_string()),
            rows: Vec::new(),
            has_listed: false,
            top_row: 0,
            pane: Pane::Transcript,
            shows_both_panes: false,
            transcript: Pager::following(),
            diff: Pager::default(),
            mode: Mode::Browsing,
            running: None,
            notice: Pager::default(),
            unsent: String::new(),
            is_over: false,
            selected: None,
            awaited: first,
            visit: 0,
            actions: 0,
            roots: ROOTS_AHEAD,
        }
    }

    pub(super) fn focus(&self) -> Focus {
        Focus {
            job: self.selected.as_ref().map(|(id, _)| id.clone()),
            visit: self.visit,
            shows_diff: self.shows_both_panes || self.pane == Pane::Diff,
            roots: self.roots,
            actions: self.actions,
        }
    }

    /// Takes in what happened, and returns the action that it calls for.
    pub(super) fn update(&mut self, update: Update) -> Option<Action> {
        match update {
            Update::Input(event) => {
                let action = input::handle(self, event)?;
                self.running = Some(action.clone());
                return Some(action);
            }
            Update::Rows(rows) => self.list(rows),
            Update::Transcript { visit, .. } | Update::Diff { visit, .. }
                if visit != self.visit => {}
            Update::Transcript { entries, error, .. } => self.transcribe(&entries, error),
            Update::Diff { diff, .. } => self.show_diff(diff),
            Update::Done(report) => self.finish(report),
        }
        None
    }

    pub(super) fn position(&self) -> Option<usize> {
        let (id, member) = self.selected.as_ref()?;
        self.rows.iter().position(|row| row.id == *id && row.member == *member)
    }

    fn position_of(&self, id: &JobId) -> Option<usize> {
        self.rows.iter().position(|row| row.id == *id)
    }

    pub(super) fn row(&self) -> Option<&Row> {
        self.rows.get(self.position()?)
    }

    pub(super) fn pager(&mut self) -> &mut Pager {
        match self.pane {
            Pane::Transcript => &mut self.transcript,
            Pane::Diff => &mut self.diff,
        }
    }

    pub(super) fn step(&mut self, rows: isize) {
        self.awaited = None;
        self.select(self.position().unwrap_or(0).saturating_add_signed(rows));
        let above = self.rows.iter().take(self.position().unwrap_or(0));
        let roots = above.filter(|row| row.is_root()).count();
        self.roots = self.roots.max((roots + ROOTS_AHEAD).next_multiple_of(ROOTS_AHEAD));
    }

    pub(super) fn say(&mut self, lines: &[(Style, String)]) {
        self.notice = Pager::default();
        for (style, text) in lines {
            text.lines().for_each(|line| self.notice.push((PLAIN, String::new()), *style, line));
        }
    }

    fn select(&mut self, position: usize) {
        let row = self.rows.get(position).or(self.rows.last());
        let key = row.map(|row| (row.id.clone(), row.member.clone()));
        if key != self.selected {
            self.selected = key;
            self.visit += 1;
            (self.transcript, self.diff) = (Pager::following(), Pager::default());
        }
    }

    fn list(&mut self, rows: Vec<Row>) {
        let before = self.position();
        (self.rows, self.has_listed) = (rows, true);
        let awaited = self.awaited.as_ref().and_then(|id| self.position_of(id));
        self.awaited.take_if(|_| awaited.is_some());
        let at_work = || self.rows.iter().position(|row| row.is_live);
        self.select(awaited.or(self.position()).or(before).or_else(at_work).unwrap_or(0));
    }

    fn transcribe(&mut self, entries: &[TranscriptEntry], error: Option<Error>) {
        for (margin, (style, line)) in entries.iter().flat_map(style::entry) {
            self.transcript.push(margin, style, line);
        }
        if let Some(error) = error {
            push_error(&mut self.transcript, &error);
        }
    }

    fn show_diff(&mut self, diff: Result<String>) {
        self.diff.clear();
        let no_margin = || (PLAIN, String::new());
        match diff {
            Ok(diff) if diff.is_empty() => self.diff.push(no_margin(), DIM, "No changes."),
            Ok(diff) => diff.lines().for_each(|line| {
                // The sign is the margin, so that the rest of a long line can't pass for a line.
                let (style, (sign, text)) =
                    (diff_style(line), line.split_at(line.starts_with(['+', '-', ' ']).into()));
                self.diff.push((style, sign.into()), style, text);
            }),
            Err(error) => push_error(&mut self.diff, &error),
        }
    }

    fn finish(&mut self, report: Report) {
        if let Some(Action { verb: Verb::Tell(text), .. }) = self.running.take()
            && report.has_failed
        {
            self.unsent = text;
        }
        self.say(&report.lines);
        self.actions += 1;
        if report.started.is_some() {
            self.awaited = report.started;
            let rows = std::mem::take(&mut self.rows);
            self.list(rows);
        }
    }
}

fn push_error(pager: &mut Pager, error: &Error) {
    format!("{error:#}").lines().for_each(|line| pager.push((PLAIN, String::new()), BAD, line));
}
