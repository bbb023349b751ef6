//! DSML, the markup in which DeepSeek's models write calls, and which servers sometimes let through:
//!
//! ```text
//! <｜DSML｜tool_calls>
//! <｜DSML｜invoke name="read_file">
//! <｜DSML｜parameter name="path" string="true">a.py</｜DSML｜parameter>
//! </｜DSML｜invoke>
//! </｜DSML｜tool_calls>
//! ```
//!
//! The bars, the spaces and the name of the outer tag differ by model and by server.

use serde_json::{Map, Value};

use super::json;

struct Tag<'a> {
    is_closing: bool,
    name: &'a str,
    attributes: &'a str,
    /// The text after the tag.
    rest: &'a str,
}

impl<'a> Tag<'a> {
    /// The tag at the start of the text, after any white space.
    fn at(text: &'a str) -> Option<Self> {
        let (is_closing, inside) = after_marker(text.trim_start())?;
        let (inside, rest) = inside.split_once('>')?;
        let (name, attributes) = inside.split_once(char::is_whitespace).unwrap_or((inside, ""));
        Some(Self { is_closing, name, attributes, rest })
    }

    fn opens(&self, name: &str) -> bool {
        !self.is_closing && self.name == name
    }

    fn closes(&self, name: &str) -> bool {
        self.is_closing && self.name == name
    }

    fn attribute(&self, name: &str) -> Option<&'a str> {
        let value = self.attributes.split_once(&format!("{name}="))?.1;
        value.strip_prefix(['"', '\''])?.split(['"', '\'']).next()
    }
}

/// Whether the tag that starts here is a closing one, and the text from its name on.
fn after_marker(text: &str) -> Option<(bool, &str)> {
    let is_bar = |c| matches!(c, '｜' | '|' | '‖' | '│');
    let is_filler = |c| is_bar(c) || c == ' ';
    let text = text.strip_prefix('<')?;
    let closing = text.strip_prefix('/');
    let text = closing.unwrap_or(text).trim_start_matches(' ').strip_prefix(is_bar)?;
    let text = text.trim_start_matches(is_filler).strip_prefix("DSML")?;
    Some((closing.is_some(), text.trim_start_matches(is_filler)))
}

/// Whether a tag, whole or not, starts here.
pub(super) fn starts(text: &str) -> bool {
    after_marker(text).is_some()
}

/// A call's name and arguments.
pub(super) type Invocation<'a> = (&'a str, Map<String, Value>);

/// The calls in the run of tags that starts here, and the text after it. `None` if any is unfinished.
pub(super) fn calls(mut text: &str) -> Option<(Vec<Invocation<'_>>, &str)> {
    let mut calls = Vec::new();
    while starts(text.trim_start()) {
        let tag = Tag::at(text)?;
        text = tag.rest;
        if tag.opens("invoke") {
            let (arguments, rest) = match json::leading(text) {
                Some((Value::Object(arguments), rest)) => (arguments, rest),
                _ => parameters(text)?,
            };
            calls.push((tag.attribute("name")?, arguments));
            text = Tag::at(rest).filter(|end| end.closes("invoke"))?.rest;
        } else if !tag.name.ends_with("calls") {
            return None;
        }
    }
    Some((calls, text))
}

/// The arguments in a text that is nothing but the markup of one call, or of its parameters.
pub(super) fn bare_parameters(text: &str) -> Option<Map<String, Value>> {
    if Tag::at(text)?.opens("parameter") {
        // Without the end of the call, more parameters may have been on their way.
        let (arguments, rest) = parameters(text)?;
        return is_only_closing_tags(rest).then_some(arguments);
    }
    let (mut calls, rest) = calls(text)?;
    calls.pop().filter(|_| calls.is_empty() && rest.trim().is_empty()).map(|call| call.1)
}

pub(super) fn is_only_closing_tags(mut text: &str) -> bool {
    let mut any = false;
    while let Some(tag) = Tag::at(text).filter(|tag| tag.is_closing) {
        (text, any) = (tag.rest, true);
    }
    any && text.trim().is_empty()
}

/// Whether a server ran past the end of this argument, as opposed to it being text about DSML.
pub(super) fn has_leaked_into(argument: &str) -> bool {
    first_tag(argument).is_some_and(|(_, tag)| {
        let rest = tag.rest.trim_start();
        tag.closes("parameter") && (rest.is_empty() || starts(rest))
    })
}

fn parameters(mut text: &str) -> Option<(Map<String, Value>, &str)> {
    let mut arguments = Map::new();
    while let Some(tag) = Tag::at(text).filter(|tag| tag.opens("parameter")) {
        // Any other tag before the end means that the end was left out.
        let (length, end) = first_tag(tag.rest).filter(|(_, end)| end.closes("parameter"))?;
        let raw = &tag.rest[..length];
        let value = match tag.attribute("string") {
            Some("false") => serde_json::from_str(raw).unwrap_or_else(|_| raw.into()),
            _ => raw.into(),
        };
        arguments.insert(tag.attribute("name")?.to_owned(), value);
        text = end.rest;
    }
    Some((arguments, text))
}

fn first_tag(text: &str) -> Option<(usize, Tag<'_>)> {
    let (at, _) = text.match_indices('<').find(|&(at, _)| starts(&text[at..]))?;
    Some((at, Tag::at(&text[at..])?))
}
