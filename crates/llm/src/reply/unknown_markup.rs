//! Recognises a call in markup that no parser here knows. It can't be run, but it is no answer either.
//!
//! Every model family has a syntax of its own, so this goes by what they share: one of our tools is
//! named outside any sentence, between marks or before one of its arguments.

use serde::de::IgnoredAny;

use crate::conversation::ToolSpec;

/// This many words in a row, with only spaces between them, are a sentence.
const MIN_SENTENCE_WORDS: usize = 3;
/// How many lines that open with a bracket are tried as the start of a call.
const MAX_STARTS: usize = 16;
const OPENERS: [char; 7] = ['<', '[', '{', '【', '「', '⟦', '◁'];
const CLOSERS: [char; 8] = ['>', ']', '}', ')', '】', '」', '⟧', '▷'];

/// Whether a call is all of this trimmed text, or ends it on lines of its own.
pub(super) fn is_in(text: &str, tools: &[ToolSpec]) -> bool {
    let lines = text.match_indices('\n').map(|(at, _)| at + 1);
    let mut starts = lines.filter(|&at| text[at..].starts_with(OPENERS)).take(MAX_STARTS);
    is_call(unfenced(text), tools, true)
        || text.ends_with(CLOSERS) && starts.any(|at| is_call(&text[at..], tools, false))
}

fn unfenced(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    let code = inside.and_then(|inside| inside.split_once('\n')).map(|(_, code)| code.trim());
    code.filter(|code| !code.contains("```")).unwrap_or(text)
}

/// `is_whole` says that nothing else was said, so that less evidence will do.
fn is_call(text: &str, tools: &[ToolSpec], is_whole: bool) -> bool {
    let named = tools.iter().filter_map(|tool| Some((positions(text, &tool.name).next()?, tool)));
    let Some((at, tool)) = named.min_by_key(|(at, _)| *at) else {
        return is_whole && is_tagged_as_call(text);
    };
    let (before, after) = (&text[..at], &text[at + tool.name.len()..]);
    let is_quoted_or_linked =
        before.ends_with('`') || before.contains("```") || after.starts_with("](");
    if is_quoted_or_linked {
        return false;
    }
    // What follows the first argument may be a file's text, so it tells nothing.
    let arguments = tool.parameters["properties"].as_object().into_iter().flatten();
    let given = arguments.flat_map(|(name, _)| {
        positions(after, name).find(|at| {
            let mark = after[at + name.len()..].trim_start_matches(' ');
            mark.starts_with([':', '=', '>', '"', '\'', '<', ']', '\n'])
        })
    });
    let first_argument = given.min();
    let head = &text[..text.len() - after.len() + first_argument.unwrap_or(after.len())];
    let tail = text.rfind(CLOSERS).map_or("", |at| &text[at..]);
    if has_sentence(head) || has_sentence(tail) {
        return false;
    }
    if text.starts_with(OPENERS) {
        // A question may ask for an answer in JSON, about a function that has a tool's name.
        let is_data = serde_json::from_str::<IgnoredAny>(text).is_ok() && !before.contains("tool");
        return first_argument.is_some() || is_whole && !is_data && text.ends_with(CLOSERS);
    }
    // As in `def read_file(path: str)`.
    let follows_word = before.strip_suffix(' ').is_some_and(|it| it.ends_with(char::is_lowercase));
    let is_applied = after.starts_with('(') && text.ends_with(')') && before.is_empty();
    (first_argument.is_some() || is_applied) && !follows_word && !text.ends_with(['.', '。'])
}

/// Recognises a call to a tool that we didn't offer by its first tag, such as `<tool name="exec">`.
fn is_tagged_as_call(text: &str) -> bool {
    let tag = text.strip_prefix(['<', '[']).and_then(|it| it.split(['>', ']']).next());
    let tag = tag.unwrap_or_default().to_ascii_lowercase();
    let mut words = tag.split(|c: char| !c.is_alphabetic() && c != '.');
    words.any(|word| word == "tool") && !has_sentence(&tag) && text.ends_with(['>', ']', '}'])
}

/// Where `name` stands as a whole word.
fn positions<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.match_indices(name).map(|(at, _)| at).filter(move |&at| {
        !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name)
    })
}

/// Chinese has no spaces, so there two characters count as a word. Quoted text doesn't count.
fn has_sentence(text: &str) -> bool {
    let unquoted = text.split('"').step_by(2);
    let mut phrases =
        unquoted.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && !" _,".contains(c)));
    phrases.any(|phrase| {
        let wide = phrase.chars().filter(|c| c.len_utf8() > 2).count();
        phrase.split_whitespace().count().max(wide / 2) >= MIN_SENTENCE_WORDS
    })
}
