//! The helper, which runs one command. Its background processes end with it.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use reasonix_base::{Context, Lock, enter};

use super::code_page::Decoder;
use super::shell::Shell;
use super::{job_object, keep_standard_handles};
use crate::command::Exit;
use crate::error::Result;
use crate::memory;
use crate::protocol::{self, Ending, Order, Report, Setup};

/// How long to read on after the shell has gone, in case a process that it started holds the pipe open.
const MAX_DRAIN_TIME: Duration = Duration::from_millis(500);
/// More than cmd.exe says of a missing program.
const MAX_TAIL_BYTES: usize = 1024;

pub(crate) fn serve() -> Result<()> {
    let setup: Setup = protocol::read_line(&mut io::stdin().lock()).doing("read", "the setup")?;
    let _presence = setup.layout.presence.as_deref().map(Lock::share);
    let Ok(Order::Run(script)) = protocol::read_line(&mut io::stdin().lock()) else {
        return Ok(());
    };
    if !script.cwd.is_dir() {
        protocol::send_report(&Report::NoDirectory);
        return Ok(());
    }
    job_object::end_descendants_with_us().doing("create", "a Job Object")?;
    keep_standard_handles();
    let (mut pipe, writer) = io::pipe().doing("create", "a pipe")?;
    let shell = Shell::start(&script, writer)?;

    let output = Arc::new(Mutex::new(Relay::default()));
    let (relaying, relayed) = mpsc::channel::<()>();
    spawn(&output, move |output| {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(size @ 1..) = pipe.read(&mut buffer) {
            enter(output).push(&buffer[..size]);
        }
        drop(relaying);
    })?;
    spawn(&output, |output| {
        let _: io::Result<Order> = protocol::read_line(&mut io::stdin().lock());
        enter(output).end(Exit::Stopped.into());
    })?;
    let limit = u64::from(script.memory_mb) << 20;
    spawn(&output, move |output| {
        while let Some(headroom) = limit.checked_sub(job_object::peak_memory()) {
            thread::sleep(memory::safe_pause(headroom));
        }
        enter(output).end(Ending { is_out_of_memory: true, ..Exit::Code(1).into() });
    })?;

    let code = shell.wait()?;
    let _ = relayed.recv_timeout(MAX_DRAIN_TIME);
    let mut output = enter(&output);
    let (code, remark) = super::shell::conventional(code, &output.tail);
    output.push(&remark.unwrap_or_default());
    output.end(Exit::Code(code).into())
}

fn spawn(
    output: &Arc<Mutex<Relay>>,
    work: impl FnOnce(&Mutex<Relay>) + Send + 'static,
) -> Result<()> {
    let output = Arc::clone(output);
    let thread = thread::Builder::new().spawn(move || work(&output));
    Ok(thread.map(drop).doing("start a thread in", "the helper")?)
}

/// Passes the command's output on as UTF-8.
#[derive(Default)]
struct Relay {
    decoder: Decoder,
    /// The latest bytes, as they came.
    tail: Vec<u8>,
}

impl Relay {
    fn push(&mut self, bytes: &[u8]) {
        protocol::send_output(&self.decoder.push(bytes));
        self.tail.extend(bytes);
        self.tail.drain(..self.tail.len().saturating_sub(MAX_TAIL_BYTES));
    }

    /// Reports and exits, which ends all the command's processes.
    fn end(&mut self, ending: Ending) -> ! {
        protocol::send_output(&self.decoder.finish());
        protocol::send_report(&Report::Ran(ending));
        std::process::exit(0)
    }
}
