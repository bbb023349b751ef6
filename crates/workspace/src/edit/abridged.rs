//! Notices a rewrite in which a remark such as `// ... rest unchanged` stands for the real text.

const OPENERS: [&str; 7] = ["//", "#", "/*", "{/*", "<!--", "--", "..."];
const PHRASES: [&str; 7] =
    ["unchanged", "existing code", "rest of", "remains the same", "as before", "省略", "不变"];

/// The number of the first such line, if `new` is shorter than `old` and `old` doesn't have it.
pub(crate) fn stand_in(old: &str, new: &str) -> Option<usize> {
    let is_stand_in = |line: &str| {
        OPENERS.iter().any(|opener| line.starts_with(opener))
            && (line.contains("...") || line.contains('…'))
            && PHRASES.iter().any(|phrase| line.to_lowercase().contains(phrase))
            && !old.contains(line)
    };
    let is_shorter = new.lines().count() < old.lines().count();
    is_shorter.then(|| new.lines().map(str::trim).position(is_stand_in))?.map(|index| index + 1)
}
