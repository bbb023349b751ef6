//! Tells text from binary, and decodes it for display.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use reasonix_workspace::encoding_of;

/// How much of a file decides what it is.
pub(crate) const SAMPLE: usize = 8 << 10;

/// The text in `bytes` and its encoding, or `None` for binary data. UTF-8 comes back byte for byte.
pub(crate) fn decode(bytes: &[u8]) -> Option<(Cow<'_, str>, &'static Encoding)> {
    // A diff must show the text that the model read and wrote.
    let detected = encoding_of(bytes);
    if let Some(encoding) = detected.filter(is_utf16) {
        let text = encoding.decode_with_bom_removal(bytes).0;
        return (!text.contains('\0')).then_some((text, encoding));
    }
    let sample = &bytes[..bytes.len().min(SAMPLE)];
    let nuls = sample.iter().filter(|&&byte| byte == 0).count();
    if let Ok(text) = str::from_utf8(bytes) {
        // A stray NUL must not hide a source file from review.
        return (nuls * 50 <= sample.len()).then_some((Cow::Borrowed(text), UTF_8));
    }
    let controls =
        sample.iter().filter(|&&byte| byte < 0x20 && !b"\t\n\r\x0c\x1b".contains(&byte)).count();
    if nuls > 0 || controls * 50 > sample.len() {
        return None;
    }
    let encoding = detected?;
    let text = match encoding == UTF_8 {
        true => with_stray_bytes_escaped(bytes).into(),
        false => encoding.decode_without_bom_handling(bytes).0,
    };
    Some((text, encoding))
}

/// U+FFFD would hide a change from one stray byte to another.
fn with_stray_bytes_escaped(bytes: &[u8]) -> String {
    let chunks = bytes.utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// The byte order, if `bytes` are UTF-16.
pub(crate) fn utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    encoding_of(bytes).filter(is_utf16)
}

fn is_utf16(encoding: &&Encoding) -> bool {
    [UTF_16LE, UTF_16BE].contains(encoding)
}
