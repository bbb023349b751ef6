//! Text cut to fit where there is room for only a line.

/// The start of a text on one line, in at most `most` characters and with no control codes.
pub fn one_line(text: &str, most: usize) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|it| !it.is_empty());
    let mut chars = words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let line: String = chars.by_ref().take(most).collect();
    match chars.next() {
        None => line,
        Some(_) => line.chars().take(most.saturating_sub(3)).chain("...".chars()).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::one_line;

    #[test]
    fn joins_lines_and_marks_a_cut() {
        assert_eq!(one_line("  a\n\tb\x1b c ", 5), "a b c");
        assert_eq!(one_line("修复这个错误吧", 6), "修复这...");
    }
}
