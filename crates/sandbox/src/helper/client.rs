//! A running helper, as its caller sees it.

use std::io::{self, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, mem, thread};

use reasonix_base::{Context, enter};
use serde::Serialize;

use crate::command::Exit;
use crate::duties::{Duties, Findings};
use crate::environment::Environment;
use crate::error::{Error, Result};
use crate::platform;
use crate::protocol::{self, Ending, Frame, HELPER, Order, Report, Script, Setup};

const POLL: Duration = Duration::from_millis(5);
/// How long the helper has to end its processes before it is killed itself.
const MAX_STOP_TIME: Duration = Duration::from_millis(1800);

enum HelperEvent {
    Frame(Frame),
    /// The helper has exited, with this on its stderr.
    Gone(String),
}

pub(crate) struct Helper {
    child: Child,
    events: Receiver<HelperEvent>,
    findings: Arc<Mutex<Findings>>,
    /// It has, or may have, processes.
    is_busy: bool,
}

impl Helper {
    pub(crate) fn start(duties: Duties, environment: &Environment) -> Result<Self> {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        let setup = Setup {
            level: duties.level.clone(),
            layout: duties.layout.clone(),
            guards_reads: !duties.hide.is_empty(),
            id: format!("{}-{}", std::process::id(), STARTED.fetch_add(1, Ordering::Relaxed)),
        };
        let mut command = platform::own_executable().doing("find", "our own executable")?;
        command.arg(HELPER).env_clear().envs(&environment.variables).current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let findings = Arc::default();
        let mut child =
            platform::spawn_helper(command, duties, &findings).doing("start", "the helper")?;
        let events = listen(&mut child).doing("read from", "the helper")?;
        let mut this = Self { child, events, findings, is_busy: false };
        this.send(&setup).doing("pass on the paths of", &setup.layout.project)?;
        Ok(this)
    }

    /// Fails only if the message cannot be encoded. A helper that has died says why in its report.
    fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let line = protocol::to_line(message)?;
        let _ = self.child.stdin.as_mut().map(|stdin| stdin.write_all(&line));
        Ok(())
    }

    /// Runs a script until it ends, or `interrupt` gives a reason to end it.
    pub(crate) fn run(
        &mut self,
        script: Script,
        interrupt: &dyn Fn() -> Option<Exit>,
        output: &mut dyn FnMut(&[u8]),
    ) -> Result<Ending> {
        let cwd = script.cwd.clone();
        self.send(&Order::Run(script)).doing("pass on", &cwd)?;
        let (mut interrupted, mut next_poll) = (None, Instant::now() + POLL);
        let report = loop {
            match self.events.recv_timeout(POLL) {
                Ok(HelperEvent::Frame(Frame::Output(bytes))) => output(&bytes),
                Ok(HelperEvent::Frame(Frame::Report(report))) => break report,
                Ok(HelperEvent::Gone(said)) if !said.is_empty() => break Report::Failed(said),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(HelperEvent::Gone(_)) | Err(RecvTimeoutError::Disconnected) => {
                    break Report::Failed("its helper process was killed".into());
                }
            }
            let now = Instant::now();
            if now < next_poll {
                continue;
            }
            if let Some(reason) = interrupted {
                let _ = self.child.kill();
                break Report::Ran(Ending::from(reason));
            }
            interrupted = interrupt();
            next_poll = now + POLL;
            if interrupted.is_some() {
                self.send(&Order::Stop).doing("stop", "the command")?;
                next_poll = now + MAX_STOP_TIME;
            }
        };
        let ending = match (report, interrupted) {
            (Report::NoDirectory, _) => return Err(Error::DirectoryGone(cwd)),
            (Report::Ran(ending), Some(exit)) if ending.exit == Exit::Stopped => {
                Ok(Ending { exit, ..ending })
            }
            (Report::Ran(ending), _) => Ok(ending),
            (Report::Failed(_), Some(reason)) => Ok(reason.into()),
            (Report::Failed(why), None) => Err(Error::Helper(why)),
        };
        self.is_busy = ending.as_ref().is_ok_and(|ending| ending.has_background);
        ending
    }

    /// Whether background processes are still running in it.
    pub(crate) fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// What the guard has seen since this was last asked.
    pub(crate) fn take_findings(&self) -> Findings {
        let mut findings = enter(&self.findings);
        Findings {
            refused: mem::take(&mut findings.refused),
            protected_writes: mem::take(&mut findings.protected_writes),
            ..Findings::default()
        }
    }

    /// Returns when none of its processes is left.
    pub(crate) fn end(mut self, exiting: &Exiting) {
        self.child.stdin = None;
        if self.is_busy && self.events.recv_timeout(MAX_STOP_TIME).is_err() {
            let _ = self.child.kill();
        }
        // In reverse order, children come before their parents. A directory stays if someone else
        // has put a file in it.
        for path in enter(&self.findings).working_files.iter().rev() {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
        }
        let mut children = enter(&exiting.0);
        children.retain_mut(|earlier| matches!(earlier.try_wait(), Ok(None)));
        children.push(self.child);
    }
}

/// Helpers whose commands have ended. They are reaped later, since unmounting takes as long as the
/// rest of a run.
#[derive(Default)]
pub(crate) struct Exiting(Mutex<Vec<Child>>);

impl Drop for Exiting {
    fn drop(&mut self) {
        for child in enter(&self.0).iter_mut() {
            let _ = child.wait();
        }
    }
}

fn listen(child: &mut Child) -> io::Result<Receiver<HelperEvent>> {
    let (Some(stdout), Some(mut stderr)) = (child.stdout.take(), child.stderr.take()) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let (events, receiver) = mpsc::sync_channel(4);
    thread::Builder::new().spawn(move || {
        let mut stdout = BufReader::new(stdout);
        while let Ok(frame) = Frame::read(&mut stdout) {
            if events.send(HelperEvent::Frame(frame)).is_err() {
                return;
            }
        }
        let mut said = Vec::new();
        let _ = stderr.read_to_end(&mut said);
        let _ = events.send(HelperEvent::Gone(String::from_utf8_lossy(&said).trim().into()));
    })?;
    Ok(receiver)
}
