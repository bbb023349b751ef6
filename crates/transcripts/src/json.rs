//! Reading only as much of a line of JSON as is needed.

use memchr::memmem;
use serde::Deserialize;
use serde_json::value::RawValue;

/// A field that is parsed only on demand, and may have any type.
pub(crate) type Raw<'a> = Option<&'a RawValue>;

/// A field's value, if it has the type that we expect.
pub(crate) fn field<'a, T: Deserialize<'a>>(raw: Raw<'a>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// Whether a line has this text. Most of a log is tool output, which this lets us skip unparsed.
pub(crate) fn has(line: &[u8], text: &str) -> bool {
    memmem::find(line, text.as_bytes()).is_some()
}
