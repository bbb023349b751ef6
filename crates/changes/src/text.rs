//! Tells text from binary, and decodes it for display.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How much of a file decides what it is.
pub(crate) const SAMPLE: usize = 8 << 10;

/// The text in `bytes` and its encoding, or `None` for binary data. UTF-8 comes back byte for byte.
pub(crate) fn decode(bytes: &[u8]) -> Option<(Cow<'_, str>, &'static Encoding)> {
    if let Some(encoding) = utf16(bytes) {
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
    // A diff must show the text that the model read and wrote.
    let encoding = reasonix_workspace::encoding_of(bytes)?;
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

/// UTF-16 is known by its byte order mark, or by the zeros that pad mostly ASCII text.
pub(crate) fn utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return (encoding != UTF_8).then_some(encoding);
    }
    let units = bytes[..bytes.len().min(SAMPLE)].chunks_exact(2);
    let is_ascii_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let padded = |low: usize| {
        units.clone().filter(|unit| unit[1 - low] == 0 && is_ascii_text(unit[low])).count()
    };
    [(0, UTF_16LE), (1, UTF_16BE)]
        .into_iter()
        .find(|&(low, _)| units.len() >= 4 && padded(low) * 4 >= units.len() * 3)
        .map(|(_, encoding)| encoding)
}
