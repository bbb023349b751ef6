//! Converts between a file's bytes and text.

use std::borrow::Cow;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How a text file is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Charset {
    pub(crate) encoding: &'static Encoding,
    /// The length of its byte order mark.
    pub(crate) bom: usize,
}

impl Charset {
    pub(crate) const PLAIN: Self = Self { encoding: UTF_8, bom: 0 };

    pub(crate) fn is_utf16(self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    /// A name for anything but plain UTF-8.
    pub(crate) fn label(self) -> Option<String> {
        (self != Self::PLAIN).then(|| {
            format!("{}{}", self.encoding.name(), if self.bom > 0 { " with BOM" } else { "" })
        })
    }

    /// The text of a whole file, with U+FFFD for what is invalid, and whether anything was.
    pub(crate) fn decode(self, file: &[u8]) -> (Cow<'_, str>, bool) {
        self.encoding.decode_without_bom_handling(&file[self.bom..])
    }

    /// Appends the text's bytes, or returns the first character that would not read back as itself.
    pub(crate) fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<(), char> {
        // The library only decodes UTF-16.
        if self.is_utf16() {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            out.extend(text.encode_utf16().flat_map(order));
            return Ok(());
        }
        let survives = |text: &str| {
            self.encoding.decode_without_bom_handling(&self.encoding.encode(text).0).0 == text
        };
        if !survives(text) {
            let lost = text.chars().find(|c| !survives(c.encode_utf8(&mut [0; 4])));
            return Err(lost.unwrap_or(char::REPLACEMENT_CHARACTER));
        }
        out.extend_from_slice(&self.encoding.encode(text).0);
        Ok(())
    }
}

/// Maps offsets in the decoded text to offsets in the file. They must be asked for in increasing
/// order.
pub(crate) struct Offsets<'a> {
    file: &'a [u8],
    decoder: Decoder,
    in_text: usize,
    in_file: usize,
    /// How far the decoder had to read past an invalid sequence to know that it was one.
    read_ahead: usize,
}

impl<'a> Offsets<'a> {
    pub(crate) fn new(file: &'a [u8], charset: Charset) -> Self {
        let decoder = charset.encoding.new_decoder_without_bom_handling();
        Self { file, decoder, in_text: 0, in_file: charset.bom, read_ahead: 0 }
    }

    /// `None` if no character of the file starts there.
    pub(crate) fn in_file(&mut self, in_text: usize) -> Option<usize> {
        while self.in_text < in_text {
            let is_last = self.in_file == self.file.len() && self.read_ahead == 0;
            let length = usize::from(!is_last && self.read_ahead == 0);
            let input = &self.file[self.in_file..self.in_file + length];
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(input, &mut [0; 32], is_last);
            (self.in_file, self.in_text) = (self.in_file + read, self.in_text + written);
            self.read_ahead = 0;
            if let DecoderResult::Malformed(_, after) = result {
                self.in_text += char::REPLACEMENT_CHARACTER.len_utf8();
                self.read_ahead = after.into();
            } else if is_last {
                break;
            }
        }
        (self.in_text == in_text).then(|| self.in_file - self.read_ahead)
    }
}
