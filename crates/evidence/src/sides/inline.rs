//! Tests that live inside a source file: Rust's test items, and the examples in doc comments.

use std::collections::HashMap;
use std::ops::Range;

use crate::code::lexer::{INDENT, is_word};
use crate::code::tokens::TokenList;
use crate::paths::{self, Language};

/// A stretch of a file that belongs to the tests, or may.
struct Region {
    /// What it has in common with its counterpart in another version of the file.
    key: String,
    span: Range<usize>,
    /// The module of a test item. `None` for documentation, which only counts if it has an example.
    module: Option<String>,
}

#[derive(Default)]
struct Regions {
    all: Vec<Region>,
    /// Where each module ends, which is where a test item can be added.
    module_ends: HashMap<String, usize>,
    uses_of_key: HashMap<String, usize>,
}

pub(super) fn splice(path: &str, source: &str, tests: &str) -> String {
    let (read, example): (fn(&str) -> Regions, _) = match paths::language(path) {
        Some(Language::Rust) => (rust, "```"),
        Some(Language::Python) if source.contains(">>>") || tests.contains(">>>") => {
            (python, ">>>")
        }
        _ => return source.into(),
    };
    let (ours, theirs) = (read(source), read(tests));
    let mut unplaced: HashMap<&str, &Region> = theirs.all.iter().map(|it| (&*it.key, it)).collect();
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for region in &ours.all {
        let other = unplaced.remove(&*region.key).map(|other| &tests[other.span.clone()]);
        let has_example = other.is_some_and(|other| {
            other.contains(example) || source[region.span.clone()].contains(example)
        });
        if region.module.is_some() || has_example {
            edits.push((region.span.clone(), other.unwrap_or_default().into()));
        }
    }
    for region in theirs.all.iter().filter(|region| unplaced.contains_key(&*region.key)) {
        if let Some(&end) = region.module.as_ref().and_then(|it| ours.module_ends.get(it)) {
            edits.push((end..end, format!("\n{}\n", &tests[region.span.clone()])));
        }
    }
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut spliced, mut copied) = (String::new(), 0);
    for (span, text) in edits {
        // A test's doc comment overlaps the test's own span, which has been replaced already.
        if let Some(kept) = source.get(copied..span.start) {
            spliced.extend([kept, &text]);
            copied = span.end;
        }
    }
    spliced + &source[copied..]
}

/// The test items of a Rust file.
pub(super) fn tests_in(path: &str, text: &str) -> String {
    if paths::language(path) != Some(Language::Rust) {
        return String::new();
    }
    let items = rust(text).all.into_iter().filter(|region| region.module.is_some());
    items.map(|item| &text[item.span]).collect()
}

impl Regions {
    fn add(&mut self, key: String, span: Range<usize>, module: Option<&str>) {
        let uses = self.uses_of_key.entry(key.clone()).or_default();
        *uses += 1;
        self.all.push(Region {
            key: format!("{key} {uses}"),
            span,
            module: module.map(Into::into),
        });
    }
}

fn python(text: &str) -> Regions {
    let tokens = TokenList::new(text, Language::Python);
    let mut regions = Regions::default();
    for i in (0..tokens.len()).filter(|&i| tokens.at(i).starts_with('"') && tokens.at(i + 1) == ";")
    {
        if tokens.back(i, 1) == INDENT {
            let header = tokens.header(i - 1).start;
            regions.add(tokens.slice(header..header + 2).collect(), tokens.span(i), None);
        } else if i <= 1 {
            regions.add(String::new(), tokens.span(i), None);
        }
    }
    regions
}

fn rust(text: &str) -> Regions {
    let tokens = TokenList::new(text, Language::Rust);
    let mut regions = Regions::default();
    let head = text.split_inclusive('\n').take_while(|line| line.starts_with("//!"));
    regions.add("//!".into(), 0..head.map(str::len).sum(), None);
    regions.module_ends.insert(String::new(), text.len());
    // Modules and `impl` blocks that are still to be read: their name and their tokens.
    let mut blocks = vec![(String::new(), 0..tokens.len())];
    while let Some((block, Range { start: mut i, end })) = blocks.pop() {
        while i < end {
            if tokens.reads(i, &["#", "!", "["]) {
                i = tokens.skip(i + 2);
                continue;
            }
            let item = RustItem::at(&tokens, i);
            let key = format!("{block}::{}", item.name);
            let docs = docs_above(text, tokens.span(i).start);
            if item.is_test && regions.module_ends.contains_key(&block) {
                let start = if docs.is_empty() { tokens.span(i).start } else { docs.start };
                let end = tokens.span(item.end - 1).end.max(start);
                regions.add(key, start..end, Some(&block));
            } else {
                regions.add(format!("/// {key}"), docs, None);
                if let Some(open) = item.members {
                    if item.name.starts_with("mod ") {
                        regions.module_ends.insert(key.clone(), tokens.span(item.end - 1).start);
                    }
                    blocks.push((key, open + 1..item.end - 1));
                }
            }
            i = item.end;
        }
    }
    regions
}

struct RustItem {
    /// Such as `fn add`, `mod tests` or `impl Display for Sum`.
    name: String,
    /// Whether it is compiled only for tests.
    is_test: bool,
    /// The brace that opens the members of a module, a trait or an `impl`.
    members: Option<usize>,
    end: usize,
}

impl RustItem {
    fn at(tokens: &TokenList, mut i: usize) -> Self {
        let mut is_test = false;
        while tokens.reads(i, &["#", "["]) {
            let attribute = i + 2..tokens.partner(i + 1);
            is_test |= if tokens.at(i + 2) == "cfg" {
                tokens.has(attribute.clone(), &["test"]) && !tokens.has(attribute, &["not", "any"])
            } else {
                let name = tokens.back(tokens.next_of(i + 2, &["("]), 1);
                matches!(name, "test" | "rstest" | "test_case")
            };
            i = tokens.skip(i + 1);
        }
        if tokens.at(i) == "pub" {
            i = if tokens.at(i + 1) == "(" { tokens.skip(i + 1) } else { i + 1 };
        }
        let is_value = matches!(tokens.at(i), "use" | "static" | "type" | "const")
            && !tokens.has(i..i + 3, &["fn"]);
        let last = tokens.next_of(i, if is_value { &[";"] } else { &["{", ";"] });
        let name_end =
            if tokens.at(i) == "use" { last } else { tokens.next_of(i, &["(", "{", ";", "="]) };
        let name: Vec<_> = tokens.slice(i..name_end).filter(|token| is_word(token)).collect();
        let has_members =
            matches!(tokens.at(i), "mod" | "impl" | "trait") && tokens.partner(last) > last;
        Self {
            name: name.join(" "),
            is_test,
            members: has_members.then_some(last),
            end: tokens.skip(last),
        }
    }
}

/// The `///` lines right above the line that holds `offset`.
fn docs_above(text: &str, offset: usize) -> Range<usize> {
    let end = text[..offset].trim_end_matches([' ', '\t']).len();
    let lines = text[..end].split_inclusive('\n').rev();
    let docs = lines.take_while(|line| line.trim_start().starts_with("///"));
    end - docs.map(str::len).sum::<usize>()..end
}
