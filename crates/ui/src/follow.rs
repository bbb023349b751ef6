//! Stays with a job: shows its progress on stderr, and notices Ctrl-C.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::crossterm::terminal::{Clear, ClearType, size};
use ratatui::crossterm::{cursor, execute};
use reasonix_base::dollars;
use reasonix_jobs::Record;
use reasonix_service::{Service, Wait};
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use unicode_width::UnicodeWidthStr;

use crate::members::{self, MemberRow};
use crate::terminal::{ACCENT, DIM, PLAIN, Terminal, clip, harmless, width_of};
use crate::units::{duration, quantity};

/// What shells report for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

const SPINNER: [&str; 10] = ["⠋ ", "⠙ ", "⠹ ", "⠸ ", "⠼ ", "⠴ ", "⠦ ", "⠧ ", "⠇ ", "⠏ "];
const FRAME: Duration = Duration::from_millis(80);
/// How often the tasks of a batch are read again from the disk.
const MEMBERS_PACE: Duration = Duration::from_millis(250);

/// The spinner's columns, and room for the terminal's `^C`: a line that wraps cannot be erased.
const RESERVED: usize = 5;

/// Runs `call` with a wait that shows progress. Also returns whether Ctrl-C cut the wait short.
pub fn follow<T>(
    service: &Service,
    seconds: Option<u64>,
    quiet: bool,
    call: impl FnOnce(Wait) -> Result<T>,
) -> Result<(T, bool)> {
    let interrupted = Arc::new(AtomicBool::new(false));
    // In this order, the first Ctrl-C sets the flag and a second ends the process.
    flag::register_conditional_shutdown(SIGINT, INTERRUPTED, interrupted.clone())?;
    flag::register(SIGINT, interrupted.clone())?;

    let mut progress = Progress {
        service,
        members: Vec::new(),
        members_read: None,
        logged: HashMap::new(),
        frames: 0,
        drawn: None,
        lines_above: 0,
    };
    let observer = &mut |job: &Record| {
        if !quiet {
            // Progress that cannot be shown is no reason to stop waiting.
            let _ = progress.show(job);
        }
        !interrupted.load(Ordering::Relaxed)
    };
    let limit = seconds.filter(|seconds| *seconds > 0).map_or(Duration::MAX, Duration::from_secs);
    let answer = call(Wait { limit, observer });
    let _ = progress.erase();
    Ok((answer?, interrupted.load(Ordering::Relaxed)))
}

/// On a terminal, a few lines that are drawn again and again: one for each task or attempt, and one
/// for the job. Elsewhere, a new line whenever something changes.
struct Progress<'a> {
    service: &'a Service,
    members: Vec<MemberRow>,
    members_read: Option<Instant>,
    /// The last thing that was logged about the job (0), and about each member by its number.
    logged: HashMap<usize, String>,
    frames: usize,
    drawn: Option<Instant>,
    /// How many of the drawn lines are above the cursor's.
    lines_above: u16,
}

impl Progress<'_> {
    fn show(&mut self, job: &Record) -> io::Result<()> {
        if self.members_read.is_none_or(|at| at.elapsed() >= MEMBERS_PACE) {
            (self.members, self.members_read) =
                (members::rows(self.service, job), Some(Instant::now()));
        }
        match width_of(&io::stderr()) {
            Some(_) if self.drawn.is_some_and(|at| at.elapsed() < FRAME) => Ok(()),
            Some(width) => self.draw(job, width.saturating_sub(RESERVED)),
            None => self.log(job),
        }
    }

    fn draw(&mut self, job: &Record, room: usize) -> io::Result<()> {
        let mut out = Terminal::stderr();
        self.go_to_top()?;
        // A line that scrolls off the screen cannot be erased. If not all fit, the busy ones stay.
        let height = size().ok().filter(|(_, rows)| *rows > 0).map_or(24, |(_, rows)| rows);
        let mut shown: Vec<_> = self.members.iter().collect();
        shown.sort_by_key(|row| (row.activity.is_empty(), row.job.is_none()));
        shown.truncate(usize::from(height).saturating_sub(2));
        shown.sort_by_key(|row| row.number);
        self.lines_above = shown.len() as u16;
        for row in shown {
            out.part(&row.line(&row.activity, Some(room)))?;
            execute!(io::stderr(), Clear(ClearType::UntilNewLine))?;
            out.blank()?;
        }
        let figures = clip(&(self.figures(job) + "  "), room).into_owned();
        let action = harmless(&job.progress.current_action).replace(['\n', '\t'], " ");
        let action = clip(&action, room.saturating_sub(figures.width()));
        let spinner = SPINNER[self.frames % SPINNER.len()];
        (self.frames, self.drawn) = (self.frames + 1, Some(Instant::now()));
        out.part(&[(ACCENT, spinner), (DIM, &figures), (PLAIN, &action)])?;
        execute!(io::stderr(), Clear(ClearType::FromCursorDown))
    }

    fn log(&mut self, job: &Record) -> io::Result<()> {
        let own = Some(&job.progress.current_action)
            .filter(|it| !["Thinking", "Starting"].contains(&it.as_str()));
        let of_member = |row: &MemberRow| {
            (row.number, format!("{}. {}: {}", row.number, clip(&row.title, 40), row.state.1))
        };
        for (number, text) in
            self.members.iter().map(of_member).chain(own.map(|it| (0, it.clone())))
        {
            if self.logged.get(&number) != Some(&text) {
                Terminal::stderr()
                    .unwrapped(&[(DIM, format!("[{}] {text}", self.figures(job)))])?;
                self.logged.insert(number, text);
            }
        }
        Ok(())
    }

    fn figures(&self, job: &Record) -> String {
        let usage = self.service.usage(job).unwrap_or_default();
        let (time, tokens) = (duration(job.elapsed_ms()), quantity(usage.input + usage.output));
        format!("{time}  {tokens} tokens  {}", dollars(usage.cost_usd))
    }

    fn go_to_top(&self) -> io::Result<()> {
        match self.lines_above {
            0 => execute!(io::stderr(), cursor::MoveToColumn(0)),
            lines => execute!(io::stderr(), cursor::MoveToPreviousLine(lines)),
        }
    }

    fn erase(&self) -> io::Result<()> {
        if self.drawn.is_none() {
            return Ok(());
        }
        self.go_to_top()?;
        execute!(io::stderr(), Clear(ClearType::FromCursorDown))
    }
}
