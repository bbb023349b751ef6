//! Passes the running command's output to the caller, and keeps background processes from blocking on theirs.

use std::collections::VecDeque;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd};

use crate::protocol;

const MAX_BACKGROUND_BYTES: usize = 2000;
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Relay {
    /// Each pipe that a process still holds, and whether it is the running command's.
    pipes: Vec<(PipeReader, bool)>,
    /// The end of what came through the pipes of earlier commands.
    background: VecDeque<u8>,
    is_cut: bool,
}

impl Relay {
    /// A pipe for the next command.
    pub(super) fn open(&mut self) -> io::Result<PipeWriter> {
        let (reader, writer) = io::pipe()?;
        self.pipes.push((reader, true));
        Ok(writer)
    }

    pub(super) fn pipes(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.pipes.iter().map(|(pipe, _)| pipe.as_fd())
    }

    /// Reads once from each of [`Relay::pipes`] that is ready.
    pub(super) fn read(&mut self, ready: &[bool]) {
        for index in (0..ready.len()).rev().filter(|index| ready[*index]) {
            if self.pass_on(index, CHUNK_BYTES) == 0 {
                self.pipes.remove(index);
            }
        }
    }

    /// Passes on what the command has written so far, and returns the output of earlier ones.
    pub(super) fn close(&mut self) -> String {
        for index in 0..self.pipes.len() {
            let waiting = rustix::io::ioctl_fionread(&self.pipes[index].0).unwrap_or(0);
            if waiting > 0 {
                self.pass_on(index, waiting as usize);
            }
            self.pipes[index].1 = false;
        }
        let bytes = Vec::from(std::mem::take(&mut self.background));
        let text = String::from_utf8_lossy(&bytes);
        // A cut line could start in the middle of a secret, which would then not be redacted.
        if std::mem::take(&mut self.is_cut) {
            return text.split_once('\n').unwrap_or_default().1.into();
        }
        text.into()
    }

    fn pass_on(&mut self, index: usize, most: usize) -> usize {
        let (pipe, is_current) = &mut self.pipes[index];
        let mut bytes = vec![0; most];
        let size = pipe.read(&mut bytes).unwrap_or(0);
        if *is_current {
            protocol::send_output(&bytes[..size]);
        } else {
            self.background.extend(&bytes[..size]);
            let excess = self.background.len().saturating_sub(MAX_BACKGROUND_BYTES);
            self.background.drain(..excess);
            self.is_cut |= excess > 0;
        }
        size
    }
}
