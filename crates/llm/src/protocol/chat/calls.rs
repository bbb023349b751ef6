//! Puts streamed tool calls together, however a server numbers and cuts them.

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::conversation::{Fields, ToolCall};
use crate::protocol::completion::{ITEM_BYTES, filled, keep_unknown};

#[derive(Default)]
pub(super) struct StreamedCalls(Vec<PartialCall>);

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: PartialArguments,
    fields: Fields,
}

impl StreamedCalls {
    /// Takes in a piece of a call, or a whole one. Returns the bytes that it added.
    pub(super) fn absorb(&mut self, piece: &Value, is_whole: bool) -> usize {
        let (index, id) = (piece["index"].as_u64(), filled(&piece["id"]));
        let name = filled(&piece["function"]["name"]);
        let arguments = match &piece["function"]["arguments"] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            object => object.to_string(),
        };
        // Some servers end a call's pieces with the whole of it.
        let is_resent = |call: &PartialCall| {
            Some(call.id.as_str()) == id
                && Some(call.name.as_str()) == name
                && arguments.ends_with('}')
                && call.arguments.text == arguments
        };
        let resent = if is_whole { None } else { self.0.iter().position(is_resent) };
        let continued =
            || if is_whole { None } else { self.continued(index, id, name, &arguments) };
        let mut added = 0;
        let position = resent.or_else(continued).unwrap_or_else(|| {
            self.0.push(PartialCall { index, ..PartialCall::default() });
            added += ITEM_BYTES;
            self.0.len() - 1
        });
        let call = &mut self.0[position];
        added += keep_unknown(&mut call.fields, piece, &["index", "id", "type", "function"]);
        if resent.is_some() {
            return added;
        }
        if call.id.is_empty() {
            call.id.extend(id);
            added += call.id.len();
        }
        if let Some(name) = name.filter(|&name| name != call.name) {
            call.name.push_str(name);
            added += name.len();
        }
        added + call.arguments.push(arguments)
    }

    /// The call that a piece belongs to, unless it starts another.
    fn continued(
        &self,
        index: Option<u64>,
        id: Option<&str>,
        name: Option<&str>,
        arguments: &str,
    ) -> Option<usize> {
        let at_index = |&n: &usize| index.is_none() || self.0[n].index == index;
        let earlier = || (0..self.0.len()).rev().filter(at_index);
        let position =
            earlier().find(|&n| Some(self.0[n].id.as_str()) == id).or_else(|| earlier().next())?;
        (!starts_another(&self.0[position], id, name, arguments)).then_some(position)
    }

    pub(super) fn finish(self) -> Vec<(ToolCall, Fields)> {
        let finish = |PartialCall { id, name, arguments, fields, .. }| {
            (ToolCall { id, name, arguments: PartialArguments::finish(arguments) }, fields)
        };
        self.0.into_iter().map(finish).collect()
    }
}

/// Some servers give every call the same index, or none, and some give no ids either.
fn starts_another(
    last: &PartialCall,
    id: Option<&str>,
    name: Option<&str>,
    arguments: &str,
) -> bool {
    let Some(name) = name else { return false };
    if last.name.is_empty() {
        return false;
    }
    let has_new_id = id.is_some_and(|id| !last.id.is_empty() && id != last.id);
    let says_more = name != last.name || !arguments.trim().is_empty();
    has_new_id || says_more && is_complete(&last.arguments.text)
}

pub(super) fn is_complete(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}

/// Most servers send each piece of a call's arguments once, but some resend all the text so far in
/// each chunk. `{"a":` followed by `{"a":1}` could be either, so we decide only when more has come.
#[derive(Default)]
struct PartialArguments {
    text: String,
    /// While each piece starts with the one before, `text` is the latest piece and these are the
    /// lengths of the earlier ones, from which they can be rebuilt.
    earlier: Vec<usize>,
    is_joined: bool,
}

impl PartialArguments {
    /// Returns the bytes that it added.
    fn push(&mut self, piece: String) -> usize {
        let before = self.text.len();
        if !self.is_joined && piece.starts_with(&self.text) {
            self.earlier.push(before);
            self.text = piece;
        } else if !piece.is_empty() {
            if !self.is_joined {
                (self.text, self.is_joined) = (self.joined(), true);
                self.earlier.clear();
            }
            self.text.push_str(&piece);
        }
        self.text.len() - before
    }

    fn joined(&self) -> String {
        self.earlier.iter().map(|&length| &self.text[..length]).chain([&*self.text]).collect()
    }

    fn finish(self) -> String {
        if is_complete(&self.text) {
            return self.text;
        }
        let joined = self.joined();
        if is_complete(&joined) { joined } else { self.text }
    }
}
