//! Text for one line of a message.

/// The start of a text, in at most `most` characters, safe on one line of a terminal.
pub fn one_line(text: &str, most: usize) -> String {
    let separator = |c: char| {
        c.is_whitespace() || c.is_control() || matches!(c as u32, 0x202a..=0x202e | 0x2066..=0x2069)
    };
    let words = text.split(separator).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let line: String = chars.by_ref().take(most).collect();
    match chars.next() {
        None => line,
        Some(_) => line.chars().take(most.saturating_sub(3)).chain("...".chars()).collect(),
    }
}

/// `1 file`, `2 files`.
pub fn count<N: std::fmt::Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

/// A cost, with enough places to show one that is a fraction of a cent.
pub fn dollars(cost: Option<f64>) -> String {
    match cost {
        None => "cost unknown".into(),
        Some(cost) if cost >= 1.0 => format!("${cost:.2}"),
        Some(cost) => format!("${cost:.4}"),
    }
}

/// The name that `typed` is most likely a typo of, as `rnu` is of `run`.
pub fn closest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = one_line(typed, 60).to_lowercase();
    let scored = names.into_iter().map(|name| (strsim::osa_distance(&typed, name), name));
    let (slips, name) = scored.min_by_key(|(slips, _)| *slips)?;
    (slips <= name.len().div_ceil(4)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::one_line;

    #[test]
    fn one_line_joins_lines_and_marks_a_cut() {
        assert_eq!(one_line("  a\n\tb\x1b c ", 5), "a b c");
        assert_eq!(one_line("修复这个错误吧", 6), "修复这...");
    }
}
