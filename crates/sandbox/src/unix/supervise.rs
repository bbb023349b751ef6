//! The helper's work: run each command that it is sent, and leave nothing behind at the end.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use reasonix_base::{Context, Lock};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::meter::{Meter, Runaway};
use super::relay::Relay;
use super::shell;
use crate::command::Exit;
use crate::error::Result;
use crate::obstacle::Obstacle;
use crate::protocol::{self, Ending, Order, Report, Script, Setup};

/// Time for the shell's leftovers, such as a `tee`, to finish by themselves.
const LINGER: Duration = Duration::from_millis(50);
/// Time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(500);
const RECHECK: Duration = Duration::from_millis(10);

/// How a platform starts confined shells, and finds their processes.
pub(crate) trait Launcher {
    fn spawn(&mut self, shell: Command) -> io::Result<Child>;
    /// The live processes of our commands, parents first, without `spared` and their descendants.
    fn processes(&self, spared: &[Pid]) -> Vec<Pid>;
}

/// The helper's line to the process that started it.
pub(crate) struct Caller {
    orders: BufReader<File>,
    /// Lets whoever measures the tree after a worker's death wait for its commands to end.
    _presence: Option<Lock>,
}

impl Caller {
    /// Reads the setup, and makes the helper outlast signals meant for its caller, so that it is there to clean up.
    pub(crate) fn greet() -> Result<(Self, Setup)> {
        extern "C" fn survive(_: libc::c_int) {}
        // This also leaves commands with no terminal to prompt on.
        let _ = process::setsid();
        super::close_extra_descriptors_on_exec();
        // SAFETY: the handler does nothing. Unlike an ignored signal, a handler is not inherited by the shell.
        unsafe {
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
                libc::signal(signal, survive as *const () as libc::sighandler_t);
            }
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
        let stdin = io::stdin().as_fd().try_clone_to_owned().doing("duplicate", "stdin")?;
        let mut orders = BufReader::new(File::from(stdin));
        let setup: Setup = protocol::read_line(&mut orders).doing("read", "the setup")?;
        let presence = setup.layout.presence.as_deref().and_then(|path| Lock::share(path).ok());
        Ok((Self { orders, _presence: presence }, setup))
    }
}

/// Runs commands until one leaves no process behind, or the caller hangs up.
pub(crate) fn supervise(caller: Caller, launcher: impl Launcher) -> Result<()> {
    let child_exits = UnixStream::pair().and_then(|(reader, writer)| {
        signal_hook::low_level::pipe::register(libc::SIGCHLD, writer).map(|_| reader)
    });
    let mut supervisor = Supervisor {
        child_exits: child_exits.doing("watch", "the helper's children")?,
        caller,
        launcher,
        relay: Relay::default(),
        meter: Meter::default(),
        out_of_memory: Vec::new(),
        next: None,
        shell: None,
        exit: None,
        hung_up: false,
    };
    let served = supervisor.serve();
    supervisor.end(&[]);
    served
}

struct Supervisor<L> {
    caller: Caller,
    launcher: L,
    /// Becomes readable when a child exits.
    child_exits: UnixStream,
    relay: Relay,
    meter: Meter,
    /// The shells of the commands that were killed for their memory since the last report.
    out_of_memory: Vec<Pid>,
    next: Option<Script>,
    shell: Option<Pid>,
    /// How the running command ended, or that it must stop.
    exit: Option<Exit>,
    hung_up: bool,
}

impl<L: Launcher> Supervisor<L> {
    fn serve(&mut self) -> Result<()> {
        while !self.hung_up {
            let Some(script) = self.next.take() else {
                self.wait(None);
                continue;
            };
            if !script.cwd.is_dir() {
                protocol::send_report(&Report::NoDirectory);
                continue;
            }
            let ending = self.run(&script)?;
            let is_last = !ending.has_background;
            protocol::send_report(&Report::Ran(ending));
            if is_last {
                break;
            }
        }
        Ok(())
    }

    fn run(&mut self, script: &Script) -> Result<Ending> {
        let earlier = self.launcher.processes(&[]);
        if self.meter.time_left().is_some() {
            // What is running now must not be taken for the new command's.
            self.limit_memory();
        }
        let output = self.relay.open().doing("create", "a pipe")?;
        let command = shell::command(script, output)?;
        let child = self.launcher.spawn(command).doing("start a shell in", &script.cwd)?;
        let shell = Pid::from_child(&child);
        (self.shell, self.exit) = (Some(shell), None);
        self.meter.begin(shell, script.memory_mb);
        let exit = loop {
            match self.exit {
                Some(exit) => break exit,
                None => self.wait(None),
            }
        };
        let must_end = exit == Exit::Stopped
            || self.out_of_memory.contains(&shell)
            || !(self.empties_within(LINGER, &earlier) || script.keeps_background);
        if must_end {
            self.end(&earlier);
        }
        let killed = std::mem::take(&mut self.out_of_memory);
        let mut background_output = self.relay.close();
        if killed.iter().any(|it| *it != shell) {
            background_output += &format!("\n{}", Obstacle::Memory(script.memory_mb));
        }
        Ok(Ending {
            exit,
            is_out_of_memory: killed.contains(&shell),
            background_output,
            has_background: !self.launcher.processes(&[]).is_empty(),
        })
    }

    /// Kills each command that holds too much, with no grace: it would use that to take more.
    fn limit_memory(&mut self) {
        for Runaway { shell, processes } in self.meter.sample(|| self.launcher.processes(&[])) {
            for pid in processes {
                let _ = process::kill_process(pid, Signal::KILL);
            }
            self.out_of_memory.push(shell);
        }
    }

    /// Ends every process but `spared` and their descendants.
    fn end(&mut self, spared: &[Pid]) {
        // Each round of SIGKILL can miss a process that was forked during it.
        let rounds = [(Signal::TERM, GRACE)].into_iter().chain([(Signal::KILL, RECHECK); 100]);
        for (signal, time) in rounds {
            // Parents come first, so that a shell doesn't go on to its next command when its child dies.
            for pid in self.launcher.processes(spared) {
                let _ = process::kill_process(pid, signal);
            }
            if self.empties_within(time, spared) {
                return;
            }
        }
    }

    fn empties_within(&mut self, limit: Duration, spared: &[Pid]) -> bool {
        let deadline = Instant::now() + limit;
        while !self.launcher.processes(spared).is_empty() {
            if Instant::now() >= deadline {
                return false;
            }
            self.wait(Some(RECHECK));
        }
        true
    }

    /// Waits for an order, a child's exit, output or the time to measure memory, and deals with it.
    fn wait(&mut self, limit: Option<Duration>) {
        if self.meter.time_left() == Some(Duration::ZERO) {
            self.limit_memory();
        }
        let limit = limit.into_iter().chain(self.meter.time_left()).min();
        if !self.caller.orders.buffer().is_empty() {
            return self.take_order();
        }
        let mut sources = vec![self.child_exits.as_fd()];
        sources.extend(self.relay.pipes());
        let pipes = 1..sources.len();
        if !self.hung_up {
            sources.push(self.caller.orders.get_ref().as_fd());
        }
        let mut polled: Vec<_> =
            sources.into_iter().map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)).collect();
        let _ = poll(&mut polled, limit.and_then(|it| Timespec::try_from(it).ok()).as_ref());
        let ready: Vec<_> = polled.iter().map(|it| !it.revents().is_empty()).collect();

        if ready[0] {
            let _ = self.child_exits.read(&mut [0; 256]);
            self.reap();
        }
        if ready.get(pipes.end) == Some(&true) {
            self.take_order();
        }
        self.relay.read(&ready[pipes]);
    }

    fn take_order(&mut self) {
        match protocol::read_line(&mut self.caller.orders) {
            Ok(Order::Run(script)) => {
                self.next = Some(script);
                return;
            }
            Ok(Order::Stop) => {}
            Err(_) => self.hung_up = true,
        }
        self.exit.get_or_insert(Exit::Stopped);
    }

    fn reap(&mut self) {
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if Some(pid) == self.shell => {
                    let signal = || Exit::Signal(status.terminating_signal().unwrap_or_default());
                    self.exit.get_or_insert(status.exit_status().map_or_else(signal, Exit::Code));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) | Err(_) => return,
            }
        }
    }
}
