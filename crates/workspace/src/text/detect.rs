//! The one test of whether bytes are text, and in which encoding.

use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, GBK, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::text::charset::Charset;

/// How much of a file's start decides whether it is text.
pub const TEXT_SAMPLE_BYTES: usize = 8 << 10;
/// How much decides the encoding, from the first byte that is not ASCII.
const ENCODING_SAMPLE_BYTES: usize = 64 << 10;
/// With this few non-ASCII bytes, statistical detection is unreliable, so the most common encodings
/// are preferred.
const SCANT_EVIDENCE: usize = 16;

/// The encoding in which the file tools read and write these bytes, or `None` for binary data.
pub fn encoding_of(bytes: &[u8]) -> Option<&'static Encoding> {
    detect(bytes).map(|charset| charset.encoding)
}

/// `None` for binary data. Only two samples decide, so that streamed and whole reads agree.
pub(crate) fn detect(bytes: &[u8]) -> Option<Charset> {
    let head = &bytes[..bytes.len().min(TEXT_SAMPLE_BYTES)];
    let is_utf32 = head.starts_with(b"\xff\xfe\0\0");
    if let Some((encoding, bom)) = Encoding::for_bom(head) {
        return (!is_utf32).then_some(Charset { encoding, bom });
    }
    let nuls = memchr::memchr_iter(0, head).count();
    let encoding = if nuls == 0 {
        without_nul(bytes, head)?
    } else if nuls * 50 <= head.len() && is_utf8_prefix(head) {
        // A stray NUL must not hide a source file from the model or from review.
        UTF_8
    } else {
        bare_utf16(head)?
    };
    Some(Charset { encoding, bom: 0 })
}

/// As [`detect`], in bounded memory: the ASCII between the two samples is skipped.
pub(crate) fn sniff(mut reader: impl Read) -> io::Result<Option<Charset>> {
    let mut bytes = Vec::new();
    let mut fill =
        |bytes: &mut Vec<u8>| reader.by_ref().take(ENCODING_SAMPLE_BYTES as u64).read_to_end(bytes);
    while fill(&mut bytes)? > 0 && bytes.is_ascii() {
        let head = bytes.len().min(TEXT_SAMPLE_BYTES);
        bytes.drain(head..bytes.len().saturating_sub(64).max(head));
    }
    fill(&mut bytes)?;
    Ok(detect(&bytes))
}

fn is_utf8_prefix(sample: &[u8]) -> bool {
    str::from_utf8(sample).err().is_none_or(|error| error.error_len().is_none())
}

fn without_nul(bytes: &[u8], head: &[u8]) -> Option<&'static Encoding> {
    let ascii = Encoding::ascii_valid_up_to(bytes);
    let sample = &bytes[ascii.saturating_sub(64)..bytes.len().min(ascii + ENCODING_SAMPLE_BYTES)];
    if is_mostly_utf8(sample) {
        // ASCII fits any encoding, and short legacy text may pass for two-byte UTF-8.
        let is_in_doubt = || String::from_utf8_lossy(sample).chars().all(|c| c.len_utf8() < 3);
        return match formal_declaration(head).and_then(|line| declared(line, sample)) {
            Some(encoding) if is_in_doubt() => Some(encoding),
            _ => Some(UTF_8),
        };
    }
    let controls = head.iter().filter(|&&byte| is_control(byte.into())).count();
    (controls * 20 <= head.len()).then(|| declared(head, sample).unwrap_or_else(|| guess(sample)))
}

fn is_control(unit: u16) -> bool {
    matches!(unit, 0..=6 | 14..=25 | 28..=31)
}

/// UTF-16 without a BOM shows as ASCII with a zero byte on one side.
fn bare_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let is_text = |order: fn([u8; 2]) -> u16| {
        let units = || head.as_chunks().0.iter().map(|&pair| order(pair));
        let ascii = units().filter(|&unit| unit < 0x80).count();
        let swapped = units().filter(|&unit| unit.swap_bytes() < 0x80).count();
        !units().any(is_control) && ascii >= 3 && ascii > swapped * 4 && ascii * 5 >= head.len() / 2
    };
    if is_text(u16::from_le_bytes) {
        Some(UTF_16LE)
    } else {
        is_text(u16::from_be_bytes).then_some(UTF_16BE)
    }
}

/// A UTF-8 file with a stray byte is still UTF-8; legacy text is valid UTF-8 only here and there.
fn is_mostly_utf8(sample: &[u8]) -> bool {
    if Encoding::utf8_valid_up_to(sample) == sample.len() {
        return true;
    }
    if common_gbk_bytes(sample) == sample.iter().filter(|byte| !byte.is_ascii()).count() {
        return false;
    }
    let (mut continuations, mut invalid) = (0, 0);
    for chunk in sample.utf8_chunks() {
        continuations += chunk.valid().len() - chunk.valid().chars().count();
        invalid += chunk.invalid().len();
    }
    continuations > invalid
}

/// The line in which Python, Ruby or XML is told the file's encoding.
fn formal_declaration(head: &[u8]) -> Option<&[u8]> {
    let top = head[..head.len().min(512)].split(|&byte| byte == b'\n').take(2);
    top.filter(|line| line.starts_with(b"#") || line.starts_with(b"<?xml"))
        .find(|line| line.windows(6).any(|word| word == b"coding"))
}

/// A legacy encoding named near the top, as in `# coding: gbk` or `<meta charset="big5">`, if the bytes fit it.
fn declared(head: &[u8], sample: &[u8]) -> Option<&'static Encoding> {
    let top = String::from_utf8_lossy(&head[..head.len().min(512)]).to_ascii_lowercase();
    let (_, rest) =
        ["coding:", "coding=", "charset="].iter().find_map(|key| top.split_once(key))?;
    let label = rest
        .trim_start_matches([' ', '"', '\''])
        .split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))
        .next()?;
    let encoding =
        Encoding::for_label_no_replacement(label.replace("latin-1", "latin1").as_bytes())?;
    let fits = encoding
        .decode_without_bom_handling(sample)
        .0
        .trim_end_matches('\u{fffd}')
        .find('\u{fffd}')
        .is_none();
    (fits && encoding.is_ascii_compatible()).then_some(encoding)
}

/// The detector's guess, unless there is too little text for its statistics.
fn guess(sample: &[u8]) -> &'static Encoding {
    let high = sample.iter().filter(|byte| !byte.is_ascii()).count();
    let chinese = common_gbk_bytes(sample);
    if high <= SCANT_EVIDENCE && chinese == high {
        return GBK;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() < ENCODING_SAMPLE_BYTES);
    let guessed = detector.guess(None, Utf8Detection::Deny);
    let accents_only = || !sample.windows(3).any(|run| run.iter().all(|byte| !byte.is_ascii()));
    if guessed.is_single_byte() && chinese * 10 >= high * 9 {
        // One damaged character makes the detector rule out every multi-byte encoding.
        GBK
    } else if high <= SCANT_EVIDENCE / 2 && accents_only() {
        WINDOWS_1252
    } else {
        guessed
    }
}

/// How many bytes pair up as everyday Chinese characters and punctuation in GBK.
fn common_gbk_bytes(mut sample: &[u8]) -> usize {
    let mut count = 0;
    loop {
        sample = match sample {
            // Two accented capitals inside a word, as in AÇÃO, look the same.
            [b'A'..=b'Z', 0xc0..=0xdf, 0xc0..=0xdf, b'A'..=b'Z', ..] => &sample[3..],
            [0xa1 | 0xa3 | 0xb0..=0xd7, 0xa1..=0xfe, rest @ ..] => {
                count += 2;
                rest
            }
            [0xa2..=0xf7, 0xa1..=0xfe, rest @ ..] | [_, rest @ ..] => rest,
            [] => return count,
        };
    }
}
