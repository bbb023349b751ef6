//! Tells when the model's answer is that it gives up.

/// Whether the answer is marked `BLOCKED:`. Models decorate the word, and some say a sentence first.
pub(crate) fn is_blocked(answer: &str) -> bool {
    let is_marked = |(number, line): (usize, &str)| {
        // `- BLOCKED: ...` in a list or table more likely describes some item's status than the
        // answer's.
        let line =
            if number == 0 || !line.trim_start().starts_with(['-', '|']) { line } else { "" };
        let (word, mark, rest) = first_word(line);
        let is_label = ["status", "result"].iter().any(|label| word.eq_ignore_ascii_case(label));
        let (word, mark, _) =
            if is_label && number == 0 { first_word(rest) } else { (word, mark, rest) };
        match mark {
            Some(':' | '：') if number == 0 => word.eq_ignore_ascii_case("blocked"),
            Some(':' | '：') => word == "BLOCKED",
            None | Some('-' | '–' | '—' | '.' | '。' | '!' | ']') => {
                number == 0 && word == "BLOCKED"
            }
            Some(_) => false,
        }
    };
    let prose = answer.trim_start().lines().take_while(|line| !line.starts_with("```"));
    prose.enumerate().any(is_marked)
}

/// A line's first word, the character that follows it and its decoration, and the rest.
fn first_word(line: &str) -> (&str, Option<char>, &str) {
    let line = line.trim_start_matches(|c: char| !c.is_alphanumeric());
    let (word, rest) =
        line.split_at(line.find(|c: char| !c.is_alphanumeric()).unwrap_or(line.len()));
    (word, rest.chars().find(|&c| !c.is_whitespace() && !"*_`".contains(c)), rest)
}

#[cfg(test)]
mod tests {
    use super::is_blocked;

    #[test]
    fn giving_up_is_recognised_however_it_is_dressed() {
        for answer in [
            "BLOCKED: no key",
            "**Blocked:** x",
            "## BLOCKED\nx",
            "BLOCKED：缺少",
            "BLOCKED - no key",
            "BLOCKED. No key",
            "🚫 BLOCKED: x",
            "**Status:** BLOCKED\nx",
            "I tried.\n\nBLOCKED: x",
        ] {
            assert!(is_blocked(answer), "{answer}");
        }
        for answer in [
            "Blocked users now get a 403: done",
            "BLOCKED_USERS: now a set",
            "The states:\n- BLOCKED: waits for another",
            "Fixed.\nBlocked: 3, allowed: 4",
            "It logs\n```\nBLOCKED: x\n```",
        ] {
            assert!(!is_blocked(answer), "{answer}");
        }
    }
}
