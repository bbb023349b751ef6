//! Stays with a job: shows its progress on stderr, and notices Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use reasonix_jobs::Record;
use signal_hook::consts::SIGINT;
use signal_hook::flag;

use crate::service::{Service, Wait};
use crate::terminal::{DIM, Terminal, harmless};
use crate::wording::{dollars, duration, quantity};

/// What shells report for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// Runs `call` with a wait that shows progress. Also returns whether Ctrl-C cut the wait short.
pub(super) fn attend<T>(
    service: &Service,
    seconds: Option<u64>,
    quiet: bool,
    call: impl FnOnce(Wait) -> Result<T>,
) -> Result<(T, bool)> {
    let interrupted = Arc::new(AtomicBool::new(false));
    // In this order, the first Ctrl-C sets the flag and a second ends the process.
    flag::register_conditional_shutdown(SIGINT, INTERRUPTED, interrupted.clone())?;
    flag::register(SIGINT, interrupted.clone())?;

    let spinner = if quiet { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    spinner.set_style(ProgressStyle::with_template("{spinner} {prefix:.dim}  {wide_msg}")?);
    let mut last_action = String::new();
    let observer = &mut |job: &Record| {
        let action = &job.progress.current_action;
        if !spinner.is_hidden() {
            let usage = service.usage(job).unwrap_or_default();
            let (time, tokens) = (duration(job.elapsed_ms()), quantity(usage.input + usage.output));
            spinner.set_prefix(format!("{time}  {tokens} tokens  {}", dollars(usage.cost_usd)));
            spinner.set_message(harmless(action).into_owned());
            spinner.tick();
        } else if !quiet && *action != last_action && action != "Thinking" {
            // A log file gets a line a step instead.
            let _ =
                Terminal::stderr().line(DIM, format!("[{}] {action}", duration(job.elapsed_ms())));
            last_action.clone_from(action);
        }
        !interrupted.load(Ordering::Relaxed)
    };
    let limit = seconds.filter(|seconds| *seconds > 0).map_or(Duration::MAX, Duration::from_secs);
    let answer = call(Wait { limit, observer });
    spinner.finish_and_clear();
    Ok((answer?, interrupted.load(Ordering::Relaxed)))
}
