//! Turns a command's output into UTF-8. Some programs write that, and others the console's code page.

use std::mem;

use windows_sys::Win32::Globalization::MultiByteToWideChar;
use windows_sys::Win32::System::Console::GetConsoleOutputCP;

/// A longer line is decoded in parts.
const MAX_LINE_BYTES: usize = 64 << 10;

/// Decides line by line, as the programs of one command may differ.
#[derive(Default)]
pub(super) struct Decoder {
    /// A line that has not ended yet.
    line: Vec<u8>,
}

impl Decoder {
    pub(super) fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut text = Vec::new();
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(part);
            if part.ends_with(b"\n") || self.line.is_ascii() {
                text.extend(self.finish());
            } else if self.line.len() > MAX_LINE_BYTES {
                // A character that is cut in two waits for its rest.
                let cut = str::from_utf8(&self.line).err().filter(|it| it.error_len().is_none());
                let rest = self.line.split_off(cut.map_or(self.line.len(), |it| it.valid_up_to()));
                text.extend(decode(mem::replace(&mut self.line, rest)));
            }
        }
        text
    }

    pub(super) fn finish(&mut self) -> Vec<u8> {
        decode(mem::take(&mut self.line))
    }
}

fn decode(line: Vec<u8>) -> Vec<u8> {
    if str::from_utf8(&line).is_ok() {
        return line;
    }
    // No code page makes more units than it has bytes.
    let (mut wide, size) = (vec![0; line.len()], line.len() as i32);
    // SAFETY: both buffers hold `size` elements.
    let units = unsafe {
        MultiByteToWideChar(GetConsoleOutputCP(), 0, line.as_ptr(), size, wide.as_mut_ptr(), size)
    };
    if units > 0 { String::from_utf16_lossy(&wide[..units as usize]).into_bytes() } else { line }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf8_stays_as_it_is_however_it_is_cut() {
        let text = format!("a 测试\n{}🎉", "é".repeat(MAX_LINE_BYTES));
        for size in [1, 7, 4097] {
            let mut decoder = Decoder::default();
            let mut decoded: Vec<u8> =
                text.as_bytes().chunks(size).flat_map(|chunk| decoder.push(chunk)).collect();
            decoded.extend(decoder.finish());
            assert!(decoded == text.as_bytes(), "in chunks of {size}");
        }
    }
}
