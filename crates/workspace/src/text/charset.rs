//! Tells text from binary, and converts between a file's bytes and text.

use std::borrow::Cow;
use std::io::{self, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, GBK, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

const HEAD: usize = 8 << 10;
const SAMPLE: usize = 64 << 10;
/// With no more non-ASCII bytes than this, statistics are a coin toss and the commonest encodings win.
const SCANT_EVIDENCE: usize = 16;

/// How a text file is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Charset {
    pub(crate) encoding: &'static Encoding,
    pub(crate) bom: usize,
}

impl Charset {
    pub(crate) const PLAIN: Self = Self { encoding: UTF_8, bom: 0 };

    /// `None` for binary data. Only the head and a sample from the first non-ASCII byte decide, so that
    /// streamed and whole reads agree.
    pub(crate) fn detect(bytes: &[u8]) -> Option<Self> {
        let head = &bytes[..bytes.len().min(HEAD)];
        if head.starts_with(b"\xff\xfe\0\0") {
            return None;
        }
        if let Some((encoding, bom)) = Encoding::for_bom(head) {
            return Some(Self { encoding, bom });
        }
        if memchr::memchr(0, head).is_some() {
            return bare_utf16(head).map(|encoding| Self { encoding, bom: 0 });
        }
        let ascii = Encoding::ascii_valid_up_to(bytes);
        let sample = &bytes[ascii.saturating_sub(64)..bytes.len().min(ascii + SAMPLE)];
        if ascii == bytes.len() || is_mostly_utf8(sample) {
            // ASCII fits any encoding, and short legacy text may pass for two-byte UTF-8.
            let is_open = || String::from_utf8_lossy(sample).chars().all(|c| c.len_utf8() < 3);
            let formal = formal_declaration(head).and_then(|line| declared(line, sample));
            return Some(Self { encoding: formal.filter(|_| is_open()).unwrap_or(UTF_8), bom: 0 });
        }
        if head.iter().filter(|&&byte| is_control(byte.into())).count() * 20 > head.len() {
            return None;
        }
        Some(Self { encoding: declared(head, sample).unwrap_or_else(|| guess(sample)), bom: 0 })
    }

    /// As [`Self::detect`], in bounded memory.
    pub(crate) fn sniff(mut reader: impl Read) -> io::Result<Option<Self>> {
        let mut bytes = Vec::new();
        let mut fill = |bytes: &mut Vec<u8>| reader.by_ref().take(SAMPLE as u64).read_to_end(bytes);
        while fill(&mut bytes)? > 0
            && bytes.is_ascii()
            && !bytes[..bytes.len().min(HEAD)].contains(&0)
        {
            bytes.drain(
                bytes.len().min(HEAD)..bytes.len().saturating_sub(64).max(bytes.len().min(HEAD)),
            );
        }
        fill(&mut bytes)?;
        Ok(Self::detect(&bytes))
    }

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
        let mut rest = &file[self.bom..];
        if let Some(text) = self.strict(rest) {
            return (text, false);
        }
        let mut text = String::with_capacity(rest.len());
        while !rest.is_empty() {
            let (unit, length) = self.first_unit(rest);
            text.push_str(&unit);
            rest = &rest[length..];
        }
        (text.into(), true)
    }

    fn strict(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        self.encoding.decode_without_bom_handling_and_without_replacement(bytes)
    }

    /// The text and the length of the first character of `bytes`, which is not empty.
    pub(crate) fn first_unit(self, bytes: &[u8]) -> (Cow<'_, str>, usize) {
        let valid = (1..=bytes.len().min(4))
            .find_map(|length| Some((self.strict(&bytes[..length])?, length)));
        valid.unwrap_or_else(|| {
            let length = match bytes[..bytes.len().min(4)].utf8_chunks().next() {
                Some(chunk) if self.encoding == UTF_8 => chunk.invalid().len().max(1),
                _ if self.is_utf16() => bytes.len().min(2),
                _ => 1,
            };
            ("\u{fffd}".into(), length)
        })
    }

    /// Appends the text's bytes, or returns the first character that would not read back as itself.
    pub(crate) fn encode(self, text: &str, out: &mut Vec<u8>) -> Result<(), char> {
        if self.is_utf16() {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            out.extend(text.encode_utf16().flat_map(order));
            return Ok(());
        }
        let survives = |text: &str| {
            self.strict(&self.encoding.encode(text).0).is_some_and(|back| back == text)
        };
        if !survives(text) {
            let lost = text.chars().find(|c| !survives(c.encode_utf8(&mut [0; 4])));
            return Err(lost.unwrap_or(char::REPLACEMENT_CHARACTER));
        }
        out.extend_from_slice(&self.encoding.encode(text).0);
        Ok(())
    }
}

/// The encoding in which the file tools read and write these bytes, or `None` for binary data.
pub fn encoding_of(bytes: &[u8]) -> Option<&'static Encoding> {
    Charset::detect(bytes).map(|charset| charset.encoding)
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

fn guess(sample: &[u8]) -> &'static Encoding {
    let high = sample.iter().filter(|byte| !byte.is_ascii()).count();
    let chinese = common_gbk_bytes(sample);
    if high <= SCANT_EVIDENCE && chinese == high {
        return GBK;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() < SAMPLE);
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
