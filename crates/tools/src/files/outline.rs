//! The definitions in a source file, found line by line. It only has to be good enough to choose a range.

use std::collections::BTreeSet;

use regex::Regex;

use crate::output::page::{clip, numbered};

const MAX_ITEMS: usize = 20_000;

const PYTHON: &str = r"^(async +)?(def|class) ";
const SCRIPT: &str = r"(?x)^(export\ +)?(default\ +)?(declare\ +)?(abstract\ +)?(async\ +)?
    (function\b|(class|interface|enum|namespace)\ +\w|type\ +\w+.*=
    |(const|let|var)\ +[\w$]+(:[^=]+)?\ *=\ *(async\ *)?(function\b|(\([^()]*\)|\w+)(:[^=]+)?\ *=>|\($))
  | ^(describe|it|test|suite)(\.\w+)?\(['\x22`]
  | ^export\ +(const|let|default)\b
  | ^[\w$.]+\ *[=:]\ *(async\ +)?function\b
  | ^((public|private|protected|static|async|get|set|override)\ +)*[*\x23]?[\w$]+(<.*>)?\([^'\x22`]*\)(:.+)?\ *\{$
  | ^((public|private|protected|static|async|override)\ +)+[*\x23]?[\w$]+(<.*>)?\(";
const RUST: &str = r#"^(pub(\([^)]*\))? +)?((const|async|unsafe|default|extern( +"\w+")?) +)*((fn|struct|enum|union|trait|mod|type) +\w|impl\b|macro_rules!)"#;
const GO: &str = r"^(func|type) ";
const RUBY: &str = r"^(def|defp|defmodule|class|module) ";
const SHELL: &str = r"^(function +[\w-]+|[\w-]+ *\(\) *\{?$)";
const C_LIKE: &str = r"(?x)^([a-z]+\ +)*(class|interface|enum|struct|union|namespace|record|object|trait|protocol|extension)\ +\w[^;=]*$
  | ^([a-z]+\ +)*(fun|func|function|def)\ +[\w<]
  | ^[\w:][\w:<>,\[\].?*&\ ]*[\ *&:][~\w]+\ *\(([^;=]*|.*\{)$";
const MARKDOWN: &str = r"^#{1,6} +\S";
/// Statements that look like a definition's head.
const STATEMENTS: [&str; 13] = [
    "if", "else", "for", "foreach", "while", "switch", "catch", "return", "new", "throw", "await",
    "case", "using",
];

pub(crate) struct Outline {
    pattern: Regex,
    markdown: bool,
    /// Inside a code block or a docstring, what will end it.
    fence: Option<&'static str>,
    fences: &'static [&'static str],
    /// Line number, indentation and name.
    items: Vec<(usize, usize, String)>,
}

impl Outline {
    pub(crate) fn for_path(path: &str) -> Option<Self> {
        let (pattern, fences): (_, &[_]) =
            match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
                "py" | "pyi" | "pyx" => (PYTHON, &["\"\"\"", "'''"]),
                "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte" => {
                    (SCRIPT, &[])
                }
                "rs" => (RUST, &[]),
                "go" => (GO, &[]),
                "rb" | "ex" | "exs" => (RUBY, &[]),
                "sh" | "bash" | "zsh" => (SHELL, &[]),
                "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "cu" | "m" | "java" | "cs"
                | "kt" | "swift" | "scala" | "php" | "dart" | "groovy" => (C_LIKE, &[]),
                "md" | "mdx" | "markdown" => (MARKDOWN, &["```", "~~~"]),
                _ => return None,
            };
        let compiled = Regex::new(pattern).ok()?;
        Some(Self {
            pattern: compiled,
            markdown: pattern == MARKDOWN,
            fence: None,
            fences,
            items: Vec::new(),
        })
    }

    pub(crate) fn feed(&mut self, number: usize, line: &str) {
        let text = line.trim();
        let was_fenced = self.fence.is_some();
        let toggles = |fence: &&str| {
            if self.markdown {
                text.starts_with(fence)
            } else {
                text.matches(fence).count() % 2 == 1
            }
        };
        self.fence = match self.fence {
            Some(open) => Some(open).filter(|open| !toggles(open)),
            None => self.fences.iter().copied().find(toggles),
        };
        let first_word =
            text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        if was_fenced
            || self.items.len() == MAX_ITEMS
            || STATEMENTS.contains(&first_word)
            || !self.pattern.is_match(text)
        {
            return;
        }
        let (depth, name) = if self.markdown {
            (text.len() - text.trim_start_matches('#').len(), text)
        } else {
            (line.len() - line.trim_start().len(), without_parameters(text))
        };
        self.items.push((number, depth, clip(name, 70).into_owned()));
    }

    /// If it doesn't all fit, the innermost levels go first, and what then remains is thinned evenly.
    pub(crate) fn render(self, limit: usize) -> Option<String> {
        let depths: Vec<_> =
            self.items.iter().map(|item| item.1).collect::<BTreeSet<_>>().into_iter().collect();
        let level = |depth: usize| depths.partition_point(|&other| other < depth);
        let mut rows: Vec<_> = (self.items.iter())
            .map(|(number, depth, name)| {
                let indent = " ".repeat(if self.markdown { 0 } else { level(*depth).min(4) });
                (level(*depth), numbered(*number, &format!("{indent}{name}")))
            })
            .collect();
        let size = |rows: &[(usize, String)], levels: usize| -> usize {
            rows.iter().filter(|row| row.0 < levels).map(|row| row.1.len() + 1).sum()
        };
        let room = limit - 50;
        // The first level that doesn't fit is the one to thin.
        if let Some(crowded) = (0..depths.len()).find(|&level| size(&rows, level + 1) > room) {
            let (outer, mut credit) = (size(&rows, crowded), 0);
            let (spare, wanted) = (room - outer, size(&rows, crowded + 1) - outer);
            rows.retain(|(level, text)| {
                if *level != crowded {
                    return *level < crowded;
                }
                let cost = (text.len() + 1) as u64;
                credit += cost * spare as u64;
                let affordable = credit >= cost * wanted as u64;
                credit -= if affordable { cost * wanted as u64 } else { 0 };
                affordable
            });
            rows.push((0, format!("[{} more are left out.]", self.items.len() - rows.len())));
        }
        (!rows.is_empty()).then(|| rows.into_iter().map(|row| row.1).collect::<Vec<_>>().join("\n"))
    }
}

/// A definition's head up to its parameters. A class keeps its bases, a method its receiver, a test its title.
fn without_parameters(head: &str) -> &str {
    let opens_parameters = |&(at, _): &(usize, &str)| {
        !matches!(&head[..at], "pub" | "func ") && !head[at + 1..].starts_with(['\'', '"', '`'])
    };
    let is_class = head.starts_with("class ");
    let end = if is_class { None } else { head.match_indices('(').find(opens_parameters) };
    head[..end.map_or(head.len(), |(at, _)| at)].trim_end_matches([' ', '{', ':', '=', ';'])
}
