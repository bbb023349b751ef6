//! The `path:line` references in a model's answer.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

const MAX_CITATIONS: usize = 40;

/// In `db.example:5432` the number is a port. So a name without a directory counts as a file only
/// if it has one of these extensions.
const SOURCE_ENDINGS: &str = "c cc cjs cpp cs css go h hpp html java js json jsx kt lua md mjs php \
    py pyi rb rs scala sh sql swift toml ts tsx txt vue xml yaml yml";

static CITATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"([\w./@+:\\-]*[\w\])]\.[A-Za-z][A-Za-z0-9]{0,9}):([0-9]{1,9})").ok()
});

/// The first paths that a text cites, each with its line.
pub fn find(answer: &str) -> BTreeSet<(&str, u64)> {
    // Most answers cite nothing, and needn't pay for the regex.
    if !answer.as_bytes().windows(2).any(|it| it[0] == b':' && it[1].is_ascii_digit()) {
        return BTreeSet::new();
    }
    let found = CITATION.iter().flat_map(|pattern| pattern.captures_iter(answer));
    let cited = found.filter_map(|found| {
        let (_, [path, line]) = found.extract();
        is_file_name(path).then_some((path, line.parse().ok()?))
    });
    cited.take(MAX_CITATIONS).collect()
}

/// Whether a word looks like the path of a file, and not like a host or a module.
pub fn is_file_name(word: &str) -> bool {
    let ending = word.rsplit_once('.').map_or("", |(_, ending)| ending);
    !word.contains("://")
        && (word.contains('/') || SOURCE_ENDINGS.split_whitespace().any(|it| it == ending))
}
