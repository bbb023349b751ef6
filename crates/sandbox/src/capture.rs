//! Keeps any amount of output in bounded memory and a bounded file.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use reasonix_base::{RedactedStream, Redactor};

use crate::command::{Exit, Output};

const MAX_KEPT_BYTES: usize = 128 << 10;
const MAX_UNSPILLED_BYTES: u64 = 16 << 10;
const MAX_SPILL_BYTES: u64 = 64 << 20;

pub(crate) struct Capture<'a> {
    redactor: RedactedStream<'a>,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
    path: &'a Path,
    spill: Option<File>,
}

impl<'a> Capture<'a> {
    pub(crate) fn new(spill: &'a Path, redactor: &'a Redactor) -> Self {
        let redactor = redactor.stream();
        Self {
            redactor,
            head: Vec::new(),
            tail: VecDeque::new(),
            total: 0,
            path: spill,
            spill: None,
        }
    }

    pub(crate) fn push(&mut self, chunk: &[u8]) {
        let clean = self.redactor.push(chunk);
        self.keep(&clean);
    }

    pub(crate) fn finish(mut self, exit: Exit) -> Output {
        let rest = self.redactor.finish();
        self.keep(&rest);
        let tail = Vec::from(std::mem::take(&mut self.tail));
        let unwritten = self.total.saturating_sub(MAX_SPILL_BYTES);
        let ending = &tail[tail.len() - unwritten.min(tail.len() as u64) as usize..];
        let cut = unwritten - ending.len() as u64;
        if cut > 0 {
            self.write(format!("\n[{cut} bytes left out]\n").as_bytes());
        }
        self.write(ending);
        let omitted = self.total - (self.head.len() + tail.len()) as u64;
        Output {
            exit,
            head: self.head,
            tail,
            omitted,
            spilled: self.spill.is_some(),
            refused: Vec::new(),
            cause: None,
            tampered: Vec::new(),
            changed_meanwhile: Vec::new(),
            lost_background: false,
            background_output: String::new(),
            moved_to: None,
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let before = self.total;
        self.total += bytes.len() as u64;
        if before <= MAX_UNSPILLED_BYTES && self.total > MAX_UNSPILLED_BYTES {
            self.spill = create(self.path).ok();
            self.write(&self.head.clone());
        }
        self.write(
            &bytes[..MAX_SPILL_BYTES.saturating_sub(before).min(bytes.len() as u64) as usize],
        );

        let (head, tail) = bytes.split_at(bytes.len().min(MAX_KEPT_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(MAX_KEPT_BYTES));
    }

    /// If the disk is full, drop the spill file, but keep the command's result.
    fn write(&mut self, bytes: &[u8]) {
        if self.spill.as_mut().is_some_and(|file| file.write_all(bytes).is_err()) {
            self.spill = None;
            let _ = fs::remove_file(self.path);
        }
    }
}

/// Makes a new file, so that a link planted at `path` is never followed.
fn create(path: &Path) -> io::Result<File> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    let _ = fs::remove_file(path);
    reasonix_base::private_file().create_new(true).open(path)
}
