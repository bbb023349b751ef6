//! The helper's work: start the shell, wait, and leave nothing behind.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, WaitOptions};

use crate::command::Exit;
use crate::error::{Context, Result};
use crate::helper::{self, Request};
use crate::platform;

/// Time for the shell's leftovers, such as a `tee`, to finish by themselves.
const LINGER: Duration = Duration::from_millis(50);
/// Time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(500);
/// Linux refuses an argument of 128 KiB.
const LONGEST_ARGUMENT: usize = 100_000;

enum Event {
    Ended(Exit),
    NoChildren,
}

/// Makes the helper outlast signals meant for its caller, so that it is there to clean up.
pub(crate) fn prepare_helper() {
    extern "C" fn survive(_: libc::c_int) {}
    // This also leaves commands with no terminal to prompt on.
    let _ = rustix::process::setsid();
    super::close_extra_descriptors_on_exec();
    // SAFETY: the handler does nothing. Unlike an ignored signal, a handler is not inherited by the shell.
    unsafe {
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            libc::signal(signal, survive as *const () as libc::sighandler_t);
        }
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
}

/// The shell for `request`, started through the `launcher` program and arguments if there are any.
pub(crate) fn shell(request: &Request, launcher: &[String]) -> Result<Command> {
    env::set_current_dir(&request.cwd).context("enter", &request.cwd)?;
    let mut words = launcher.iter().map(PathBuf::from).chain([find_shell()]);
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    if request.script.len() > LONGEST_ARGUMENT {
        let file = env::temp_dir().join(format!("command-{}.sh", request.id));
        let _ = fs::remove_file(&file);
        let written = fs::File::create_new(&file)
            .and_then(|mut out| io::Write::write_all(&mut out, request.script.as_bytes()));
        written.context("write", &file)?;
        command.arg(file);
    } else {
        command.args(["-c", "--", &request.script]);
    }
    let output = io::stdout().as_fd().try_clone_to_owned().context("duplicate", "stdout")?;
    command.env("PWD", &request.cwd).stdin(Stdio::null()).stderr(output).process_group(0);
    Ok(command)
}

fn find_shell() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let directories =
        env::split_paths(&path).filter(|directory| directory.is_absolute()).chain(["/bin".into()]);
    let is_program = |file: &Path| {
        file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
    };
    directories
        .map(|directory| directory.join("bash"))
        .find(|file| is_program(file))
        .unwrap_or_else(|| "/bin/sh".into())
}

/// Runs `command` until it exits or the caller asks to stop, then ends all that it started.
///
/// `started` runs once the shell has been forked, which is when the helper may first start threads.
pub(crate) fn supervise(mut command: Command, started: impl FnOnce()) -> Result<Exit> {
    let shell = Pid::from_child(&command.spawn().context("start", command.get_program())?);
    started();
    let (sender, events) = mpsc::channel();
    let stop = sender.clone();
    let watchers = thread::Builder::new().spawn(move || reap(shell, &sender)).and_then(|_| {
        thread::Builder::new().spawn(move || {
            helper::wait_for_stop();
            let _ = stop.send(Event::Ended(Exit::Stopped));
        })
    });
    let exit = watchers.context("start a thread in", "the helper").map(|_| match events.recv() {
        Ok(Event::Ended(exit)) => exit,
        Ok(Event::NoChildren) | Err(_) => Exit::Stopped,
    });
    if matches!(exit, Ok(Exit::Stopped)) || !empties_within(&events, LINGER) {
        end_tree(shell, &events);
    }
    // Where orphans are not handed to the helper, their process group is the only way to find them.
    #[cfg(not(target_os = "linux"))]
    platform::signal_tree(shell, Signal::KILL);
    exit
}

fn reap(shell: Pid, events: &Sender<Event>) {
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == shell => {
                let signal = || Exit::Signal(status.terminating_signal().unwrap_or_default());
                let _ =
                    events.send(Event::Ended(status.exit_status().map_or_else(signal, Exit::Code)));
            }
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(_) => break,
        }
    }
    let _ = events.send(Event::NoChildren);
}

fn end_tree(shell: Pid, events: &Receiver<Event>) {
    platform::signal_tree(shell, Signal::TERM);
    if empties_within(events, GRACE) {
        return;
    }
    // Each round can miss a process that was forked during it.
    for _ in 0..100 {
        platform::signal_tree(shell, Signal::KILL);
        if empties_within(events, Duration::from_millis(10)) {
            return;
        }
    }
}

fn empties_within(events: &Receiver<Event>, limit: Duration) -> bool {
    let deadline = Instant::now() + limit;
    std::iter::from_fn(|| {
        events.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
    })
    .any(|event| matches!(event, Event::NoChildren))
}
