//! The end of a file that grows by lines. A crash can leave its last line torn, with no newline.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

const CHUNK_BYTES: u64 = 4096;

/// Cuts off a torn line. Returns the length that is left.
pub(crate) fn cut_torn_line(mut file: &File) -> io::Result<u64> {
    let len = file.metadata()?.len();
    let end = line_start(&mut file, len)?;
    if end < len {
        file.set_len(end)?;
    }
    Ok(end)
}

/// The whole lines, the last one first. It reads only as far back as the caller goes.
pub(crate) fn lines_from_end(
    mut file: impl Read + Seek,
) -> io::Result<impl Iterator<Item = io::Result<String>>> {
    let len = file.seek(SeekFrom::End(0))?;
    let mut end = line_start(&mut file, len)?;
    Ok(std::iter::from_fn(move || {
        // Leaving `end` at 0 stops the iterator after an error.
        let newline = std::mem::take(&mut end).checked_sub(1)?;
        Some(line_start(&mut file, newline).and_then(|start| {
            let line = io::read_to_string(part(&mut file, start..newline)?)?;
            end = start;
            Ok(line)
        }))
    }))
}

/// The offset that follows the last newline before `end`, or 0.
fn line_start(file: &mut (impl Read + Seek), mut end: u64) -> io::Result<u64> {
    while end > 0 {
        let start = end.saturating_sub(CHUNK_BYTES);
        let mut chunk = Vec::with_capacity(CHUNK_BYTES as usize);
        part(file, start..end)?.read_to_end(&mut chunk)?;
        if let Some(at) = chunk.iter().rposition(|&byte| byte == b'\n') {
            return Ok(start + at as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

fn part(file: &mut (impl Read + Seek), bytes: Range<u64>) -> io::Result<impl Read> {
    file.seek(SeekFrom::Start(bytes.start))?;
    Ok(file.take(bytes.end - bytes.start))
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    #[test]
    fn whole_lines_come_last_first_and_a_torn_one_never() {
        let long = "x".repeat(3 * CHUNK_BYTES as usize);
        for whole in [vec![], vec![""], vec!["a", "", "b"], vec![&long, "a", &long]] {
            for torn in ["", "half", "\0\0", &long] {
                let text = whole.iter().flat_map(|line| [line, "\n"]).collect::<String>() + torn;
                let lines = lines_from_end(Cursor::new(text)).unwrap().map(Result::unwrap);
                assert!(lines.eq(whole.iter().rev().copied()));
            }
        }
    }

    #[test]
    fn the_last_line_of_a_long_file_is_found_without_reading_the_rest() {
        /// Fails the test on a read in its first half.
        struct EndOnly(Cursor<String>);
        impl Read for EndOnly {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                assert!(self.0.position() > self.0.get_ref().len() as u64 / 2);
                self.0.read(buffer)
            }
        }
        impl Seek for EndOnly {
            fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
                self.0.seek(to)
            }
        }

        let file = EndOnly(Cursor::new("earlier\n".repeat(10_000) + "last\n"));
        assert_eq!(lines_from_end(file).unwrap().next().unwrap().unwrap(), "last");
    }
}
