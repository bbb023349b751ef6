use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use reasonix_workspace::{Edit, Error};

use crate::fixture::{Fixture, assert_refused, edit, edited, never, read, rewritten, saved, utf16};

#[track_caller]
fn check(file: &str, search: &str, replace: &str, expected: &str) {
    assert_eq!(String::from_utf8(edited(file, search, replace).unwrap()).unwrap(), expected);
}

#[test]
fn line_endings_survive() {
    check("a\r\nb\r\n", "a\nb", "a\nc", "a\r\nc\r\n");
    check("a\r\nb\nc\r\n", "b", "B", "a\r\nB\nc\r\n");
    check("a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nc", "a\r\nB\nc\r\n");
    check("a\r\nb", "b", "b\nc", "a\r\nb\r\nc");
    check("a\r\nb\r\nc\r\n", "\nb", "", "a\r\nc\r\n");
    check("a\r\nb\r\nc\r\n", "b\n", "", "a\r\nc\r\n");
    check("a\nb\n", "a\r\nb", "a\r\nx\r\nb", "a\nx\nb\n");
    check("a\rb\r", "a\nb", "a\nx\nb", "a\rx\rb\r");
}

#[test]
fn an_edit_about_carriage_returns_is_literal() {
    check("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n");
}

#[test]
fn a_line_quoted_with_too_little_indentation_moves_no_other_line() {
    let file = "  for x:\n    use(x)\n    log(x)\n  save()\n";
    for search in ["  log(x)\n", "log(x)\n"] {
        check(file, search, "", "  for x:\n    use(x)\n  save()\n");
    }
    let added = "  for x:\n    use(x)\n    new(x)\n    log(x)\n  save()\n";
    check(file, "  use(x)", "  use(x)\n  new(x)", added);
    check(file, "use(x)", "use(x)\n    new(x)", added);
}

#[test]
fn a_declared_encoding_holds_where_the_bytes_could_be_utf8() {
    for (encoding, file, new) in [
        (GBK, "# coding: gbk\n# 目录\nx = '_'\n", "中"),
        (WINDOWS_1252, "<?xml version='1.0' encoding='ISO-8859-1'?>\n<a>_</a>\n", "é"),
        (encoding_rs::UTF_8, "open(p, encoding='gbk')\nx = '_'\n", "中"),
        (encoding_rs::UTF_8, "# coding: gbk\n# 中文\nx = '_'\n", "中"),
    ] {
        let changed = edited(encoding.encode(file).0, "_", new).unwrap();
        assert_eq!(changed, *encoding.encode(&file.replace('_', new)).0, "{file}");
    }
}

#[test]
fn a_replacement_is_literal() {
    check("x = 1\n", "1", r"$$HOME $& $1 \1", "x = $$HOME $& $1 \\1\n");
}

#[test]
fn a_bom_is_kept_once_and_never_added() {
    check("\u{feff}a\n", "a", "b", "\u{feff}b\n");
    check("\u{feff}a\n", "\u{feff}a", "\u{feff}b", "\u{feff}b\n");
    for content in ["b\n", "\u{feff}b\n"] {
        assert_eq!(rewritten("\u{feff}a\n", content).unwrap(), "\u{feff}b\n".as_bytes());
        assert_eq!(rewritten("a\n", content).unwrap(), b"b\n");
    }
}

#[test]
fn a_rewrite_keeps_encoding_and_line_endings() {
    assert_eq!(rewritten("a\r\nb\nc\r\n", "a\nb\nc\nd\n").unwrap(), b"a\r\nb\nc\r\nd\r\n");
    assert_eq!(rewritten("a\nb\n", "a\r\nb\r\n").unwrap(), b"a\r\nb\r\n");
    assert_eq!(rewritten(GBK.encode("中文\r\n").0, "汉字\n").unwrap(), *GBK.encode("汉字\r\n").0);
}

#[test]
fn other_encodings_are_read_and_edited_as_text() {
    let legacy = [
        (GBK, "# 中文\n"),
        (GBK, "# 状态 位置\n"),
        (GBK, "# 这是一个配置文件，请不要手工修改。\n"),
        (WINDOWS_1252, "# café\n"),
        (WINDOWS_1252, "# £5 – “naïve”\n"),
        (WINDOWS_1252, "# AÇÃO\n"),
        (WINDOWS_1251, "# Это файл настроек, не меняйте его\n"),
        (SHIFT_JIS, "# これは設定ファイルです。表示\n"),
        (encoding_rs::EUC_KR, "# coding: euc-kr 한글\n"),
    ];
    type Encoder = Box<dyn Fn(&str) -> Vec<u8>>;
    let mut cases: Vec<(_, Encoder)> = Vec::new();
    cases.extend(legacy.map(|(encoding, top)| {
        (top, Box::new(move |text: &str| encoding.encode(text).0.into()) as _)
    }));
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        cases.push(("# 中😀\n", Box::new(move |text| utf16(text, order))));
        cases.push(("# 中😀\n", Box::new(move |text| utf16(&format!("\u{feff}{text}"), order))));
    }
    for (top, encode) in cases {
        let fixture = Fixture::new(&[]);
        let file = encode(&format!("{top}x=1\n"));
        fixture.put("f", &file);
        assert_eq!(read(&fixture.open(), "f").unwrap(), format!("{top}x=1"));
        assert_eq!(edited(&file, "x=1", "x=2").unwrap(), encode(&format!("{top}x=2\n")));
    }
}

#[test]
fn an_encoding_that_shows_late_is_found() {
    let text = format!("{}# 中文注释", "x = 1\n".repeat(40_000));
    let fixture = Fixture::new(&[]);
    fixture.put("f", GBK.encode(&text).0);
    assert!(read(&fixture.open(), "f").unwrap() == text);
}

#[test]
fn text_that_the_encoding_cannot_hold_is_refused() {
    assert_refused!(edited(b"caf\xe9 x", "x", "中"), Error::Unencodable { character: '中', .. });
    assert_refused!(rewritten(GBK.encode("中文").0, "😀"), Error::Unencodable { .. });
}

#[test]
fn invalid_bytes_are_kept_or_the_edit_is_refused() {
    let file = ["中文 a".as_bytes(), b"\xff", b"b\n"].concat();
    assert_eq!(
        edited(&file, "a\u{fffd}b", "a\u{fffd}c").unwrap(),
        ["中文 a".as_bytes(), b"\xff", b"c\n"].concat()
    );
    assert_refused!(edited(&file, "a\u{fffd}b", "x\u{fffd}y"), Error::Undecodable(_));
}

#[test]
fn binary_files_are_not_edited() {
    assert_refused!(edited(b"\x7fELF\0\0\x01x", "x", "y"), Error::Binary(_));
    assert_refused!(rewritten(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "y"), Error::Binary(_));
}

#[test]
fn trailing_space_is_overlooked_and_kept() {
    check("a  \nb\t\nc\n", "a\nb\nc", "a\nB\nc", "a  \nB\t\nc\n");
    check("a  \nb\n", "a  \nb", "a\nb", "a\nb\n");
    check("x = 1\nx = 10\n", "x = 1 ", "x = 2", "x = 2\nx = 10\n");
}

#[test]
fn the_files_indentation_is_kept() {
    check(
        "\tif a:\n\t\tb\n",
        "    if a:\n        b",
        "    if a:\n        if c:\n            b",
        "\tif a:\n\t\tif c:\n\t\t\tb\n",
    );
    check("f:\n\tb\n", "  b", "  if c:\n    b", "f:\n\tif c:\n\t\tb\n");
    check("f:\n\t\tb\n", "        b\n", "        b\n    c\n", "f:\n\t\tb\n\tc\n");
    check(
        "    if a:\n        b\n",
        "if a:\n    b\n",
        "if a:\n    c\n\nd\n",
        "    if a:\n        c\n\n    d\n",
    );
    check("\ta\n\tb\n", "a\n    b", "x\n    y\n    z", "\tx\n\ty\n\tz\n");
    check("  if a:\n    b\n", "\tif a:\n\t\tb", "\tif a:\n\t\t\tb", "  if a:\n      b\n");
    check("\tx = f(\n\t\t1)\n", "f(\n        1)", "g(\n        2)", "\tx = g(\n\t\t2)\n");
}

#[test]
fn different_nesting_is_not_a_match() {
    assert_refused!(
        edited("\tif a:\n\t\tb\n\tc\n", "  if a:\n    b\n    c", "x"),
        Error::NoMatch { .. }
    );
}

#[test]
fn a_match_must_be_unique() {
    assert_refused!(edited("\ta\n\t\ta\n", "    a", "b"), Error::Ambiguous { count: 2, .. });
    assert_refused!(edited("aaa", "aa", "b"), Error::Ambiguous { .. });
    assert_refused!(edited("a", "", "b"), Error::EmptySearch(_));
    check("\ta\n    a\n", "    a", "    b", "\ta\n    b\n");
}

#[test]
fn replace_all_takes_every_match() {
    let fixture = Fixture::new(&[("f", "aaa\r\naa\n")]);
    let files = fixture
        .open()
        .edit(&[Edit { replace_all: true, ..edit("f", "aa", "b") }], &mut saved)
        .unwrap();
    assert_eq!((fixture.text("f").as_str(), files[0].replacements), ("ba\r\nb\n", 2));
    fixture.put("f", "a\nb a\r\nb");
    fixture
        .open()
        .edit(&[Edit { replace_all: true, ..edit("f", "a\nb", "a\nc") }], &mut saved)
        .unwrap();
    assert_eq!(fixture.text("f"), "a\nc a\r\nc");
}

#[test]
fn several_edits_apply_in_order_or_not_at_all() {
    let fixture = Fixture::new(&[("f", "abcdef"), ("g", "1")]);
    let edits = [edit("g", "1", "2"), edit("f", "abcd", "X"), edit("./f", "cdef", "Y")];
    let refusal = fixture.open().edit(&edits, &mut never);
    assert!(
        matches!(&refusal, Err(Error::InEdits(it)) if matches!(it[..], [(2, _)])),
        "{refusal:?}"
    );
    assert_eq!([fixture.text("f"), fixture.text("g")], ["abcdef", "1"]);
    fixture.open().edit(&[edit("f", "abcd", "X"), edit("./f", "Xe", "Y")], &mut saved).unwrap();
    assert_eq!(fixture.text("f"), "Yf");
}

#[test]
fn a_save_by_the_user_during_an_edit_wins() {
    let fixture = Fixture::new(&[("f", "1"), ("g", "1")]);
    let mut user_saves = |_: &[_]| std::fs::write(fixture.root.join("g"), "mine");
    assert_refused!(
        fixture.open().edit(&[edit("f", "1", "2"), edit("g", "1", "2")], &mut user_saves),
        Error::Raced(_)
    );
    assert_eq!([fixture.text("f"), fixture.text("g")], ["1", "mine"]);
    assert_eq!(fixture.names("."), ["f", "g"]);
}

#[test]
fn accents_are_found_however_they_are_stored() {
    let (composed, decomposed) = ("caf\u{e9}", "cafe\u{301}");
    for (stored, asked) in [(decomposed, composed), (composed, decomposed)] {
        let fixture = Fixture::new(&[(&format!("{stored}/{stored}.md"), &format!("{stored} 1"))]);
        let (workspace, path) = (fixture.open(), format!("{asked}/{asked}.md"));
        workspace
            .edit(&[edit(&path, &format!("{asked} 1"), &format!("{asked} 2"))], &mut saved)
            .unwrap();
        assert_eq!(read(&workspace, &path).unwrap(), format!("{stored} 2"));
        workspace.write(&path, "new", None, &mut saved).unwrap();
        assert_eq!(
            [fixture.names("."), fixture.names(stored)].concat(),
            [stored.into(), format!("{stored}.md")]
        );
        assert_eq!(workspace.find_glob(".", &format!("*/{asked}.*"), 9).unwrap().total, 1);
        assert_eq!(workspace.find_names(".", asked, 9).unwrap().total, 1);
    }
}

#[test]
fn a_stray_nul_does_not_make_source_binary() {
    let source = format!("{}end = '\0'\n", "x = 1\n".repeat(20));
    check(&source, "end", "last", &source.replace("end", "last"));
}

#[test]
fn the_character_after_an_invalid_byte_can_be_edited() {
    let file = |letter: &str| ["中文 ".as_bytes(), b"\xe4", letter.as_bytes()].concat();
    assert_eq!(edited(file("a"), "a", "b").unwrap(), file("b"));
}
