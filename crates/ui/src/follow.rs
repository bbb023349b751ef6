//! Stays with a job: shows its progress on stderr, and notices Ctrl-C.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use ratatui::crossterm::terminal::{Clear, ClearType};
use ratatui::crossterm::{cursor, execute};
use reasonix_jobs::Record;
use reasonix_service::{Service, Wait};
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use unicode_width::UnicodeWidthStr;

use crate::terminal::{ACCENT, DIM, PLAIN, Terminal, clip, harmless, width_of};
use crate::wording::{dollars, duration, quantity};

/// What shells report for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

const SPINNER: [&str; 10] = ["⠋ ", "⠙ ", "⠹ ", "⠸ ", "⠼ ", "⠴ ", "⠦ ", "⠧ ", "⠇ ", "⠏ "];
const FRAME: Duration = Duration::from_millis(80);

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

    let mut progress = Progress { service, logged: String::new(), frames: 0, drawn: None };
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

/// On a terminal, one line that is drawn again and again. Elsewhere, a line a step.
struct Progress<'a> {
    service: &'a Service,
    logged: String,
    frames: usize,
    drawn: Option<Instant>,
}

impl Progress<'_> {
    fn show(&mut self, job: &Record) -> io::Result<()> {
        let action = &job.progress.current_action;
        match width_of(&io::stderr()) {
            Some(_) if self.drawn.is_some_and(|at| at.elapsed() < FRAME) => Ok(()),
            Some(width) => {
                let room = width.saturating_sub(RESERVED);
                let figures = clip(&(self.figures(job) + "  "), room).into_owned();
                let action = harmless(action).replace(['\n', '\t'], " ");
                let action = clip(&action, room.saturating_sub(figures.width()));
                let spinner = SPINNER[self.frames % SPINNER.len()];
                (self.frames, self.drawn) = (self.frames + 1, Some(Instant::now()));
                execute!(io::stderr(), cursor::MoveToColumn(0))?;
                Terminal::stderr().part(&[(ACCENT, spinner), (DIM, &figures), (PLAIN, &action)])?;
                execute!(io::stderr(), Clear(ClearType::UntilNewLine))
            }
            None if *action == self.logged
                || ["Thinking", "Starting"].contains(&action.as_str()) =>
            {
                Ok(())
            }
            None => {
                self.logged.clone_from(action);
                Terminal::stderr().line(DIM, format!("[{}] {action}", self.figures(job)))
            }
        }
    }

    fn figures(&self, job: &Record) -> String {
        let usage = self.service.usage(job).unwrap_or_default();
        let (time, tokens) = (duration(job.elapsed_ms()), quantity(usage.input + usage.output));
        format!("{time}  {tokens} tokens  {}", dollars(usage.cost_usd))
    }

    fn erase(&self) -> io::Result<()> {
        match self.drawn {
            Some(_) => {
                execute!(io::stderr(), cursor::MoveToColumn(0), Clear(ClearType::CurrentLine))
            }
            None => Ok(()),
        }
    }
}
