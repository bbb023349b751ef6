//! Calls written as XML-like elements, in the forms that families of models are trained on.

use serde_json::{Map, Value};

/// The calls at one place in a text, and what follows them.
pub(super) type Parsed<'a> = (Vec<(String, Map<String, Value>)>, &'a str);

/// The tags of one form: a call's name and each argument's name stand inside an opening tag.
struct Form {
    open_call: &'static str,
    close_call: &'static str,
    open_argument: &'static str,
    /// A value stands on lines of its own, so one line break on each side is not part of it.
    has_own_lines: bool,
}

const FORMS: [Form; 2] = [
    // Qwen's and Seed's.
    Form {
        open_call: "<function=",
        close_call: "</function>",
        open_argument: "<parameter=",
        has_own_lines: true,
    },
    // MiniMax's and Claude's.
    Form {
        open_call: "<invoke name=",
        close_call: "</invoke>",
        open_argument: "<parameter name=",
        has_own_lines: false,
    },
];

pub(super) fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// The name of a tag that wraps calls, whoever's it is (`<tool_call>`, `<minimax:tool_call>`,
/// `<function_calls>`), and the text after it.
pub(super) fn wrapper(text: &str) -> Option<(&str, &str)> {
    let tag = text.strip_prefix('<')?;
    let rest = tag.trim_start_matches(|c| is_in_name(c) || c == ':');
    let (name, inside) = (&tag[..tag.len() - rest.len()], rest.strip_prefix('>')?);
    let stem = name.trim_end_matches('s');
    let wraps = ["tool_call", "function_call", "tool_use"].iter().any(|end| stem.ends_with(end));
    wraps.then_some((name, inside))
}

/// The whole calls that start here.
pub(super) fn calls(mut text: &str) -> Option<Parsed<'_>> {
    let mut calls = Vec::new();
    while let Some((name, arguments, rest)) =
        FORMS.iter().find_map(|form| form.call(text)).or_else(|| keys_and_values(text))
    {
        calls.push((name.to_owned(), arguments));
        text = rest.trim_start();
    }
    (!calls.is_empty()).then_some((calls, text))
}

impl Form {
    fn call<'a>(&self, text: &'a str) -> Option<(&'a str, Map<String, Value>, &'a str)> {
        let (name, mut rest) = text.strip_prefix(self.open_call)?.split_once('>')?;
        let mut arguments = Map::new();
        while let Some(argument) = rest.trim_start().strip_prefix(self.open_argument) {
            let (key, inside) = argument.split_once('>')?;
            let (value, after) = inside.split_once("</parameter>")?;
            // Another argument inside this one means that its end was left out.
            if value.contains(self.open_argument) {
                return None;
            }
            arguments.insert(unquoted(key).to_owned(), self.value(value).into());
            rest = after;
        }
        Some((unquoted(name), arguments, rest.trim_start().strip_prefix(self.close_call)?))
    }

    fn value<'a>(&self, written: &'a str) -> &'a str {
        if !self.has_own_lines {
            return written;
        }
        let value = written.strip_prefix('\n').unwrap_or(written);
        value.strip_suffix('\n').unwrap_or(value)
    }
}

fn unquoted(name: &str) -> &str {
    name.trim().trim_matches(['"', '\''])
}

/// GLM's `NAME<arg_key>KEY</arg_key><arg_value>VALUE</arg_value>`. It has no end of its own, so it
/// is whole only if the closing tag of its wrapper follows.
fn keys_and_values(text: &str) -> Option<(&str, Map<String, Value>, &str)> {
    let mut rest = text.trim_start_matches(is_in_name);
    let name = &text[..text.len() - rest.len()];
    let mut arguments = Map::new();
    while let Some(pair) = rest.trim_start().strip_prefix("<arg_key>") {
        let (key, pair) = pair.split_once("</arg_key>")?;
        let (value, after) =
            pair.trim_start().strip_prefix("<arg_value>")?.split_once("</arg_value>")?;
        if value.contains("<arg_key>") {
            return None;
        }
        arguments.insert(key.trim().to_owned(), value.into());
        rest = after;
    }
    let is_whole = !name.is_empty() && rest.trim_start().starts_with("</tool_call>");
    is_whole.then_some((name, arguments, rest))
}
