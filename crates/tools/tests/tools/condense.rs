use reasonix_tools::{Condensed, condense};

#[test]
fn noise_goes() {
    let output = [
        "\x1b[1;32mCompiling\x1b[0m \x1b]8;;file:///a\x1b\\a\x1b]8;;\x07\r\n",
        "1%\r50%\r\x1b[Kdone\n\n\n\n",
        " 10%|#    | 1/10\n 90%|#### | 9/10\n",
        "a.py ..F [ 50%]\nb.py ... [100%]\n",
        &"warning: again\n".repeat(50),
    ];
    let text = "Compiling a\ndone\n\n 90%|#### | 9/10\na.py ..F [ 50%]\nb.py ... [100%]\nwarning: again\n[repeated 49 more times]";
    assert_eq!(
        condense(output.concat().as_bytes(), b"", 0, 1_000),
        Condensed { text: text.into(), cut: false }
    );
}

#[test]
fn a_seam_shows_only_where_bytes_were_lost() {
    let (head, tail) = "a中b".as_bytes().split_at(2);
    assert_eq!(condense(head, tail, 0, 99).text, "a中b");
    assert_eq!(
        condense(b"a", tail, 7, 99),
        Condensed { text: "a\n[… 7 bytes omitted …]\nb".into(), cut: true }
    );
}

#[test]
fn failures_survive_a_cut() {
    let passes = |range: std::ops::Range<u32>| {
        range.map(|n| format!("test error::case_{n} ... ok\n")).collect::<String>()
    };
    let output = format!(
        "{}thread 'x' panicked at a.rs:3\n  left: 1\n right: 2\n{}1 failed\n",
        passes(0..500),
        passes(500..999)
    );
    let failure = "thread 'x' panicked at a.rs:3\n  left: 1\n right: 2";
    let expected = format!("[999 lines of passing tests are left out]\n{failure}\n1 failed");
    assert_eq!(condense(output.as_bytes(), b"", 0, 500).text, expected);
    let log = output.replace("test error::", "loading ").replace(" ... ok", "");
    insta::assert_snapshot!(condense(log.as_bytes(), b"", 0, 500).text);
}

#[test]
fn the_limit_holds_and_the_end_is_kept() {
    let many: String = (0..3_000).map(|n| format!("错误 {n}\n{}\n", "字".repeat(n % 90))).collect();
    for output in [many, "字".repeat(50_000)] {
        for limit in [0, 2, 50, 300, 1_500, 24_000] {
            let Condensed { text, cut } =
                condense(b"start\n", format!("{output}the end").as_bytes(), 9, limit);
            assert!(cut && text.len() <= limit);
            assert!(
                limit < 300 || (text.starts_with("start") && text.ends_with("the end")),
                "{limit}: {text}"
            );
        }
    }
}

#[test]
fn rows_that_look_like_bars_all_stay() {
    for rows in ["|auth|12%|\n|db|55%|", "auth ████░░ 60%\nui ██░░░░ 30%"] {
        assert_eq!(condense(rows.as_bytes(), b"", 0, 1_000).text, rows);
    }
}

#[test]
fn passing_lines_stay_if_they_are_few_or_all_there_is() {
    let passes =
        |count| (0..count).map(|n| format!("ok {n} - adds")).collect::<Vec<_>>().join("\n");
    for output in [passes(5) + "\n# pass 5", passes(50)] {
        assert_eq!(condense(output.as_bytes(), b"", 0, 9_000).text, output);
    }
}
