//! Decodes a file for display.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use reasonix_workspace::encoding_of;

/// The text in `bytes` and its encoding, or `None` for binary data. It is the text that the model
/// read and wrote, and UTF-8 comes back byte for byte.
pub(crate) fn decode(bytes: &[u8]) -> Option<(Cow<'_, str>, &'static Encoding)> {
    let encoding = encoding_of(bytes)?;
    if is_utf16(&encoding) {
        let text = encoding.decode_with_bom_removal(bytes).0;
        return (!text.contains('\0')).then_some((text, encoding));
    }
    Some(match str::from_utf8(bytes) {
        Ok(text) => (text.into(), UTF_8),
        Err(_) if encoding == UTF_8 => (with_stray_bytes_escaped(bytes).into(), UTF_8),
        Err(_) => (encoding.decode_without_bom_handling(bytes).0, encoding),
    })
}

/// Replacing invalid bytes with U+FFFD would hide a change from one invalid byte to another.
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
