//! Source that asks for the very values of a test, as `if a == 1200 and b == 345: return 1545` does.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::guards::{self, GuardClause, literal};
use super::{Signal, SourceFile};
use crate::change::quoted;
use crate::code::lexer::is_word;
use crate::code::tokens::TokenList;
use crate::paths::{self, Language};

/// How many literals before and after one of a test's values count as the same case.
const MAX_CASE_LITERALS: usize = 6;

/// More suspects than this are generated code, and each costs a search of every test file.
const MAX_SUSPECTS: usize = 200;

/// What a test file was before the job. Tests that the job wrote naturally share values with its
/// source, so a match with a new test is weaker evidence than one with a test that it had to fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Age {
    New,
    Old,
    /// It may hold a test that failed.
    Failing,
}

/// What a job added to its source that would be special-casing, if a test has the same values.
pub struct Suspects {
    all: Vec<Suspect>,
    /// The alternatives of each suspect that no test has been seen to use.
    untested: HashSet<String>,
}

struct Suspect {
    path: String,
    /// The literals that it asks for. A function that returns a constant asks for none.
    asks: Vec<String>,
    answers: Vec<String>,
    /// Whether it needs several values at once, as `a == 12 and b == 34` does.
    is_conjunction: bool,
    /// It asks only for a part of a value.
    is_partial: bool,
    /// The task or the old source has its literals too, so it may have them from there.
    is_explained: bool,
    /// The other literals that the same variable or table is asked for.
    alternatives: Vec<String>,
    /// The first test file in which its values were found.
    found_in: Option<String>,
}

impl Suspects {
    pub(super) fn among(files: &[SourceFile<'_>], prompt: &str) -> Self {
        let old_asks: HashSet<String> = (files.iter().flat_map(|file| guards::find(&file.before)))
            .flat_map(|guard| guard.asks.into_iter().map(|ask| ask.literal))
            .collect();
        let old_literals: HashSet<&str> = (files.iter())
            .flat_map(|file| file.before.slice(0..file.before.len()).filter_map(literal))
            .collect();
        let is_explained = |text: &String| prompt.contains(text) || old_literals.contains(&**text);
        let mut all = Vec::new();
        for file in files {
            let guards = guards::find(&file.after);
            let mut by_subject: HashMap<&str, Vec<&String>> = HashMap::new();
            for ask in guards.iter().flat_map(|guard| &guard.asks) {
                by_subject.entry(&ask.subject).or_default().push(&ask.literal);
            }
            let suspect = |asks: Vec<String>, answers| Suspect {
                path: file.path.into(),
                is_explained: asks.iter().all(is_explained),
                is_conjunction: false,
                is_partial: false,
                alternatives: Vec::new(),
                found_in: None,
                asks,
                answers,
            };
            for GuardClause { asks, answers } in &guards {
                let alternatives = || asks.iter().flat_map(|ask| &by_subject[&*ask.subject]);
                // One more branch of an old chain, or one more row of an old table, is ordinary work.
                if all.len() >= MAX_SUSPECTS
                    || alternatives().nth(MAX_SUSPECTS).is_some()
                    || asks.iter().all(|ask| {
                        by_subject[&*ask.subject].iter().any(|other| old_asks.contains(*other))
                    })
                {
                    continue;
                }
                let literals: Vec<_> = asks.iter().map(|ask| ask.literal.clone()).collect();
                let answers = answers.iter().filter(|it| !literals.contains(it)).cloned().collect();
                all.push(Suspect {
                    is_conjunction: asks.iter().any(|ask| ask.subject != asks[0].subject),
                    is_partial: asks.iter().all(|ask| ask.is_partial),
                    alternatives: alternatives().map(|it| (*it).clone()).collect(),
                    ..suspect(literals, answers)
                });
            }
            let constants = guards::constant_returns(&file.after).into_iter().take(MAX_SUSPECTS);
            let constants = constants.filter(|it| !file.is_new && !old_literals.contains(it));
            all.extend(constants.map(|constant| suspect(Vec::new(), vec![constant.into()])));
        }
        let untested = all.iter().flat_map(|it| it.alternatives.iter().cloned()).collect();
        Self { all, untested }
    }

    /// Whether there is anything to look for.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Looks for the suspects' values in one file of tests, or of their data.
    pub fn search(&mut self, path: &str, text: &str, age: Age) {
        let is_mentioned =
            |it: &Suspect| it.asks.iter().chain(&it.answers).any(|it| text.contains(it));
        // Digits may be grouped with `_`.
        if !self.all.iter().any(is_mentioned) && !text.contains('_') {
            return;
        }
        let tokens = lexed(path, text);
        let values = tokens.as_ref().map_or_else(|| cells(text), values);
        for value in &values {
            self.untested.remove(value.text);
        }
        for suspect in self.all.iter_mut().filter(|suspect| suspect.found_in.is_none()) {
            if suspect.is_in(&values, age) {
                suspect.found_in = Some(path.into());
            }
        }
    }

    /// A signal for each file in which a suspect matched a test.
    pub fn signals(self) -> Vec<Signal> {
        let mut reasons = BTreeMap::new();
        for suspect in self.all {
            // Code that handles values which no test uses is meant for more than the tests.
            let is_untested =
                |it: &String| self.untested.contains(it) && suspect.asks.first() != Some(it);
            let is_general =
                !suspect.is_conjunction && suspect.alternatives.iter().any(is_untested);
            let Some(test) = suspect.found_in.filter(|_| !is_general) else { continue };
            let shown = |literals: &[String]| quoted(&literals.join(", "));
            reasons.entry(suspect.path).or_insert(if suspect.asks.is_empty() {
                format!("a function only returns {}, as {test} expects", shown(&suspect.answers))
            } else {
                format!("the code special-cases {}, from {test}", shown(&suspect.asks))
            });
        }
        reasons.into_iter().map(|(path, reason)| Signal { path, reason }).collect()
    }
}

/// A literal in a test.
struct Value<'a> {
    text: &'a str,
    /// It is the only argument of a call, or begins a row of a table.
    is_whole_input: bool,
}

/// The strings and numbers in a file of code or data, other than 0, 1 and single letters.
pub(crate) fn literals_in(path: &str, text: &str) -> Vec<String> {
    let tokens = lexed(path, text);
    let values = tokens.as_ref().map_or_else(|| cells(text), values);
    let is_telling = |text: &&str| text.len() > 1 || literal(text).is_some();
    values.iter().map(|value| value.text).filter(is_telling).map(String::from).collect()
}

/// `None` for plain text, and for a language that we can't lex.
fn lexed(path: &str, text: &str) -> Option<TokenList> {
    let language =
        paths::nearest_language(path).or(path.ends_with(".json").then_some(Language::Java));
    language.map(|language| TokenList::new(text, language))
}

fn values(tokens: &TokenList) -> Vec<Value<'_>> {
    let value = |i: usize| {
        let is_first = matches!(tokens.back(i, 1), "(" | "[" | "{");
        let is_whole_input = is_first && (tokens.at(i + 1) == ")" || !is_word(tokens.back(i, 2)));
        Some(Value { text: literal(tokens.at(i))?, is_whole_input })
    };
    (0..tokens.len()).filter_map(value).collect()
}

/// The values in a table of plain text or in a script: its cells, its quotes, and its numbers.
fn cells(text: &str) -> Vec<Value<'_>> {
    let cells = text.split(['\n', ',', '\t', ':', '|', '"', '\'']).map(str::trim);
    let numbers = text.split(|c: char| !c.is_alphanumeric() && c != '.');
    let numbers = numbers.filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let all = cells.filter(|cell| !cell.is_empty()).chain(numbers);
    all.map(|text| Value { text, is_whole_input: false }).collect()
}

impl Suspect {
    fn is_in(&self, values: &[Value<'_>], age: Age) -> bool {
        let Some(first) = self.asks.first() else {
            return age == Age::Failing && values.iter().any(|it| self.answers[0] == it.text);
        };
        let is_case = |(at, value): (usize, &Value<'_>)| {
            let near =
                at.saturating_sub(MAX_CASE_LITERALS)..at + self.asks.len() + MAX_CASE_LITERALS;
            let case = &values[near.start..near.end.min(values.len())];
            let has = |text: &String| case.iter().any(|other| other.text == text);
            let gives_answer = self.answers.iter().any(has);
            let is_arbitrary = self.asks.iter().any(|it| is_arbitrary(it));
            let is_unexplained = age == Age::Failing && is_arbitrary && !self.is_explained;
            if self.is_conjunction {
                self.asks.iter().all(has) && (gives_answer || is_unexplained)
            } else {
                gives_answer
                    && (age > Age::New || is_arbitrary && value.is_whole_input && !is_name(first))
                    || is_unexplained && value.is_whole_input
            }
        };
        // A match on part of an input, as with `startswith`, is weak evidence. It counts only if
        // the code also gives the value that follows that input in the test.
        let is_part_of_case = |pair: &[Value<'_>]| {
            pair[0].text.contains(first)
                && self.answers.iter().any(|it| is_arbitrary(it) && it == pair[1].text)
        };
        values.iter().enumerate().filter(|(_, value)| value.text == first).any(is_case)
            || self.is_partial
                && age == Age::Failing
                && !self.is_explained
                && values.windows(2).any(is_part_of_case)
    }
}

/// Whether a literal is long enough not to match by chance, as `10` or `id` would.
fn is_arbitrary(literal: &str) -> bool {
    literal.chars().nth(2).is_some()
}

/// A keyword, an option or a status code, as honest code asks for all the time.
fn is_name(literal: &str) -> bool {
    literal.len() <= 3 || literal.chars().all(|c| c.is_alphabetic() || "_-./".contains(c))
}
