//! What a sandbox and its helper say to each other.
//!
//! The helper reads lines of JSON from stdin: a [`Setup`], then [`Order`]s. The end of stdin ends
//! every process that it has started. It answers on stdout in [`Frame`]s.

use std::ffi::OsString;
use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::command::Exit;
use crate::layout::Layout;
use crate::level::Level;

/// The helper's argument. Its version keeps a helper from another release from misreading an order.
pub(crate) const HELPER: &str = "--internal-run-command-v3";

#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) level: Level,
    pub(crate) layout: Layout,
    /// The guard must see reads too.
    pub(crate) guards_reads: bool,
    /// Keeps this helper's working files apart from those of other helpers.
    pub(crate) id: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Order {
    Run(Script),
    /// Ends the running command, but not what earlier ones left in the background.
    Stop,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Script {
    pub(crate) text: String,
    /// The directory to start in, as the command sees it.
    pub(crate) cwd: PathBuf,
    pub(crate) variables: Vec<(OsString, OsString)>,
    /// Its background processes may outlive it.
    pub(crate) keeps_background: bool,
    /// The most that all its processes may hold, in MiB.
    pub(crate) memory_mb: u32,
}

/// How a command ended.
#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    Ran(Ending),
    NoDirectory,
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) exit: Exit,
    /// It was killed for going past [`Script::memory_mb`].
    pub(crate) is_out_of_memory: bool,
    /// Processes live on, so the helper waits for more orders. Otherwise it exits.
    pub(crate) has_background: bool,
    pub(crate) background_output: String,
}

impl From<Exit> for Ending {
    fn from(exit: Exit) -> Self {
        Self {
            exit,
            is_out_of_memory: false,
            has_background: false,
            background_output: String::new(),
        }
    }
}

/// One of the helper's answers: a tag byte, a length in four bytes, and that many more.
pub(crate) enum Frame {
    Output(Vec<u8>),
    Report(Report),
}

const OUTPUT: u8 = b'o';
const REPORT: u8 = b'r';

impl Frame {
    pub(crate) fn read(from: &mut impl Read) -> io::Result<Self> {
        let mut header = [0; 5];
        from.read_exact(&mut header)?;
        let [tag, length @ ..] = header;
        let mut body = Vec::new();
        from.take(u32::from_ne_bytes(length).into()).read_to_end(&mut body)?;
        Ok(if tag == OUTPUT {
            Self::Output(body)
        } else {
            Self::Report(serde_json::from_slice(&body)?)
        })
    }
}

pub(crate) fn send_output(bytes: &[u8]) {
    send(OUTPUT, bytes);
}

pub(crate) fn send_report(report: &Report) {
    send(REPORT, serde_json::json!(report).to_string().as_bytes());
}

/// A caller that has gone is noticed by the end of stdin, so a failure needs no handling.
fn send(tag: u8, body: &[u8]) {
    let frame = [&[tag], &(body.len() as u32).to_ne_bytes()[..], body].concat();
    let mut out = io::stdout().lock();
    let _ = out.write_all(&frame).and_then(|()| out.flush());
}

pub(crate) fn to_line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

pub(crate) fn read_line<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    from.read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
