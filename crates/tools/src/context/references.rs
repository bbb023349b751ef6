//! The paths that a file of guidelines names: its `@FILE` imports, and the `paths` of a rule.

use std::path::Path;

use reasonix_workspace::WriteScope;

/// The words that start with `@`, outside code. Most that name no file are people or packages.
pub(super) fn imports(markdown: &str) -> Vec<&str> {
    let mut is_fenced = false;
    let prose = markdown.lines().filter(|line| {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        is_fenced ^= is_fence;
        !is_fenced && !is_fence
    });
    let words = prose.flat_map(|line| line.split('`').step_by(2)).flat_map(str::split_whitespace);
    let named = words.filter_map(|word| word.trim_start_matches(['(', '*']).strip_prefix('@'));
    let paths = named.filter_map(|name| name.split('#').next());
    paths.map(|path| path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*'])).collect()
}

/// Whether a rule governs a path, which is relative to the project. One with no `paths` in its
/// front matter governs all. So does one whose globs we cannot read.
pub(super) fn rule_applies(rule: &str, path: &Path) -> bool {
    let globs = globs_of(rule);
    globs.is_empty() || WriteScope::new(&[globs]).map_or(true, |globs| globs.allows(path))
}

/// Reads `paths: a, b`, `paths: ["a", "b"]`, and `paths:` with a list below it.
fn globs_of(rule: &str) -> Vec<String> {
    let mut lines = rule.lines().map(str::trim);
    if lines.next() != Some("---") {
        return Vec::new();
    }
    let mut front_matter = lines.take_while(|line| *line != "---");
    let Some(inline) = front_matter.find_map(|line| line.strip_prefix("paths:")) else {
        return Vec::new();
    };
    let inline = inline.trim();
    let inline = inline.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(inline);
    // The comma in `*.{ts,tsx}` separates nothing.
    let mut braces = 0;
    let in_line = inline.split(move |c| {
        braces += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && braces == 0
    });
    let below = front_matter.map_while(|line| line.strip_prefix("- "));
    let globs = in_line.chain(below).map(|glob| glob.trim().trim_matches(['"', '\'']));
    globs.filter(|glob| !glob.is_empty()).map(String::from).collect()
}
