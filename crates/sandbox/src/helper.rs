//! The hidden modes of the executable, and how the caller talks to them.
//!
//! The helper reads one line of JSON, a [`Request`], from stdin. The command's output goes to its
//! stdout, and one [`Report`] to its stderr. The end of stdin means stop.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::command::Exit;
use crate::environment::Environment;
use crate::error::{Context, Error, Result};
use crate::layout::Layout;
use crate::level::Mechanism;
use crate::platform;

/// The version in the flag keeps a helper from another release from misreading a request.
const RUN: &str = "--internal-run-command-v1";

const POLL: Duration = Duration::from_millis(5);
/// How long the helper has to end its tree before it is killed itself.
const STOP_LIMIT: Duration = Duration::from_millis(1800);
/// How long to read on after the helper has gone, in case a survivor holds the pipe open.
const DRAIN_LIMIT: Duration = Duration::from_millis(500);

#[derive(Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) script: String,
    /// The directory to start in, as the command sees it.
    pub(crate) cwd: PathBuf,
    pub(crate) mechanism: Mechanism,
    pub(crate) layout: Layout,
    /// Names this run's working files apart from those of other runs.
    pub(crate) id: String,
}

/// How the command ended, or why it never started.
pub(crate) type Report = std::result::Result<Exit, String>;

/// Runs a hidden mode and exits, if the arguments name one. Call it first in `main`, before any thread starts.
pub fn run_helper_if_asked() {
    let Some(mode) = std::env::args_os().nth(1) else { return };
    if mode == RUN {
        exit_with(read_request().and_then(|request| {
            let _presence = request.layout.presence.as_deref().and_then(announce);
            platform::run(&request)
        }));
    }
    platform::run_mode_if_asked(&mode);
}

/// Lets whoever measures the tree after a worker's death wait for its command to end.
fn announce(presence: &Path) -> Option<File> {
    let file = File::options().read(true).append(true).create(true).open(presence).ok()?;
    file.lock_shared().ok().map(|()| file)
}

fn read_request() -> Result<Request> {
    let mut line = String::new();
    io::stdin().read_line(&mut line).context("read", "the request")?;
    serde_json::from_str(&line).context("parse", "the request")
}

/// Ends the helper with its report.
pub(crate) fn exit_with(result: Result<Exit>) -> ! {
    let report: Report = result.map_err(|error| error.to_string());
    let _ = io::stderr().write_all(format!("\n{}", serde_json::json!(report)).as_bytes());
    #[cfg(unix)]
    crate::unix::hang_up();
    std::process::exit(0)
}

/// Blocks the helper until its caller wants the command stopped, or has died.
pub(crate) fn wait_for_stop() {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
}

enum Event {
    Output(Vec<u8>),
    Report(Vec<u8>),
}

/// Starts helpers, and reaps them.
///
/// A helper that has reported is not waited for, as taking its mounts down costs as much as the rest of its run.
#[derive(Default)]
pub(crate) struct Helpers(Mutex<Vec<Child>>);

impl Helpers {
    /// Runs `request` in a helper until it ends or `interrupt` gives a reason to end it.
    pub(crate) fn call(
        &self,
        request: &Request,
        environment: &Environment,
        interrupt: &dyn Fn() -> Option<Exit>,
        output: &mut dyn FnMut(&[u8]),
    ) -> Result<Exit> {
        let mut line =
            serde_json::to_vec(request).context("pass on the paths of", &request.layout.project)?;
        line.push(b'\n');
        let mut command = platform::own_executable().context("find", "our own executable")?;
        command.arg(RUN).env_clear().envs(&environment.variables).current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("start", command.get_program())?;

        let result = listen(&mut child).context("read from", "the helper").and_then(|events| {
            // A helper that died before reading says why in its report.
            let _ = child.stdin.as_mut().map(|stdin| stdin.write_all(&line));
            follow(&mut child, &events, interrupt, output)
        });
        child.stdin = None;
        let mut leaving = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        leaving.retain_mut(|earlier| matches!(earlier.try_wait(), Ok(None)));
        leaving.push(child);
        result
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        for child in self.0.get_mut().unwrap_or_else(PoisonError::into_inner) {
            let _ = child.wait();
        }
    }
}

fn listen(child: &mut Child) -> io::Result<Receiver<Event>> {
    let (Some(mut stdout), Some(mut stderr)) = (child.stdout.take(), child.stderr.take()) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let (events, receiver) = mpsc::sync_channel(4);
    let reports = events.clone();
    thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match stdout.read(&mut buffer) {
                Ok(size @ 1..) if events.send(Event::Output(buffer[..size].to_vec())).is_ok() => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
    })?;
    thread::Builder::new().spawn(move || {
        let mut report = Vec::new();
        let _ = stderr.read_to_end(&mut report);
        let _ = reports.send(Event::Report(report));
    })?;
    Ok(receiver)
}

fn follow(
    child: &mut Child,
    events: &Receiver<Event>,
    interrupt: &dyn Fn() -> Option<Exit>,
    output: &mut dyn FnMut(&[u8]),
) -> Result<Exit> {
    let (mut report, mut interrupted) = (None, None);
    let mut give_up = None;
    let mut next_poll = Instant::now() + POLL;
    loop {
        match events.recv_timeout(POLL) {
            Ok(Event::Output(bytes)) => output(&bytes),
            Ok(Event::Report(bytes)) => {
                (report, give_up) = (Some(bytes), Some(Instant::now() + DRAIN_LIMIT))
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        let now = Instant::now();
        if give_up.is_some_and(|limit| now >= limit) {
            let _ = child.kill();
            break;
        }
        if give_up.is_none() && now >= next_poll {
            next_poll = now + POLL;
            interrupted = interrupt();
            if interrupted.is_some() {
                child.stdin = None;
                give_up = Some(now + STOP_LIMIT);
            }
        }
    }
    let text = String::from_utf8_lossy(report.as_deref().unwrap_or_default());
    // The dynamic loader may have printed warnings before the report's line.
    match (serde_json::from_str::<Report>(text.lines().last().unwrap_or_default()), interrupted) {
        (Ok(Ok(Exit::Stopped)) | Err(_), Some(reason)) => Ok(reason),
        (Ok(report), _) => report.map_err(Error::Helper),
        (Err(_), None) if text.trim().is_empty() => {
            Err(Error::Helper("its helper process was killed".into()))
        }
        (Err(_), None) => Err(Error::Helper(text.trim().into())),
    }
}
