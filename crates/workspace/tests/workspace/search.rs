use encoding_rs::{GBK, WINDOWS_1252};
use reasonix_workspace::Query;

use crate::fixture::{Fixture, utf16};

fn query(pattern: &str, path: &str) -> Query {
    Query { pattern: pattern.into(), path: path.into(), limit: 100, ..Query::default() }
}

fn hits(fixture: &Fixture, query: &Query) -> Vec<String> {
    let files = fixture.open().search(query).unwrap().files;
    files
        .iter()
        .flat_map(|file| file.lines.iter().map(|hit| format!("{}:{}", file.path, hit.number)))
        .collect()
}

#[test]
fn hidden_files_are_searched_and_ignored_ones_only_when_named() {
    for repository in [true, false] {
        let fixture =
            Fixture::new(&[("../.gitignore", "*.yml\n"), (".gitignore", "*.log\ndist/\nout/*\n")]);
        for path in
            [".github/ci.yml", ".reasonix/jobs/a", "a.log", "dist/b", "out/c", "src/d", "src/e.log"]
        {
            fixture.put(path, "needle\n");
        }
        if repository {
            fixture.put(".git/config", "needle\n");
        }
        assert_eq!(hits(&fixture, &query("NEEDLE", ".")), [".github/ci.yml:1", "src/d:1"]);
        for (path, found) in
            [("src", "src/d:1"), ("a.log", "a.log:1"), ("dist", "dist/b:1"), ("out", "out/c:1")]
        {
            assert_eq!(hits(&fixture, &query("needle", path)), [found]);
        }
    }
}

#[test]
fn every_encoding_and_line_ending_is_searched() {
    let fixture = Fixture::new(&[
        ("cr", "a\rx=中文\r"),
        ("crlf", "\u{feff}a\r\nx=中文\r\n"),
        ("binary", "\0\x01\nx=中文\n"),
    ]);
    fixture.put("gbk", GBK.encode("a\nx=中文\n").0);
    fixture.put("large", GBK.encode(&format!("{}\nx=中文\n", "a".repeat(2 << 20))).0);
    fixture.put("utf16", utf16("\u{feff}a\r\nx=中文\r\n", u16::to_le_bytes));
    fixture.put("latin", WINDOWS_1252.encode("a\nx=café\n").0);
    assert_eq!(
        hits(&fixture, &query("^x=(中文|CAFÉ)$", ".")),
        ["cr:2", "crlf:2", "gbk:2", "large:2", "latin:2", "utf16:2"]
    );
}

#[test]
fn pages_follow_each_other_in_path_order() {
    let fixture = Fixture::new(&[]);
    (0..30).for_each(|n| fixture.put(&format!("d{}/f{n:02}", n / 10), "x\ny\nx\nx\n"));
    let all = hits(&fixture, &query("x", "."));
    assert!(all.len() == 90 && all.is_sorted());
    let pages = (0..90)
        .step_by(7)
        .flat_map(|skip| hits(&fixture, &Query { skip, limit: 7, ..query("x", ".") }));
    assert_eq!(pages.collect::<Vec<_>>(), all);
}

#[test]
fn a_pattern_that_would_backtrack_returns() {
    let fixture = Fixture::new(&[("f", &format!("{}!\naaa\n", "a".repeat(50_000)))]);
    assert_eq!(hits(&fixture, &query("^(a+)+$", ".")), ["f:2"]);
}

#[test]
fn globs_match_exactly() {
    let files = [
        "a.ts",
        "b.js",
        "c.json",
        "dist/d.ts",
        "lib/src/e.ts",
        "src/[id]/h.js",
        "src/f.ts",
        "src/x/g.ts",
        "src/x/g.tsx",
    ];
    let fixture = Fixture::new(&files.map(|path| (path, "x")));
    fixture.put(".gitignore", "dist\n");
    let glob = |path, pattern| fixture.open().find_glob(path, pattern, 100).unwrap().paths;
    assert_eq!(glob(".", "src/**/*.ts"), ["src/f.ts", "src/x/g.ts"]);
    assert_eq!(glob(".", "src/*.ts"), ["src/f.ts"]);
    assert_eq!(glob("src", "*.{ts,js}"), ["src/[id]/h.js", "src/f.ts", "src/x/g.ts"]);
    assert_eq!(glob(".", "./*.{ts,js}"), ["a.ts", "b.js"]);
    assert_eq!(glob(".", "src/[id]/*"), ["src/[id]/h.js"]);
    assert_eq!(glob(".", "dist/*"), ["dist/d.ts"]);
    assert_eq!(glob(".", "lib/"), ["lib/src/e.ts"]);
    assert_eq!(fixture.open().find_names(".", "G.TS", 1).unwrap().total, 2);
    for glob in ["*.tsx", "x/*.tsx", "src/**/*.tsx"] {
        assert_eq!(
            hits(&fixture, &Query { glob: Some(glob.into()), ..query("x", "src") }),
            ["src/x/g.tsx:1"]
        );
    }
}

#[test]
fn brackets_in_a_glob_may_be_part_of_a_name() {
    let files = ["app/[locale]/a/page.tsx", "app/[user-id]/[[...rest]]/page.tsx", "b1.py", "b2.py"];
    let fixture = Fixture::new(&files.map(|path| (path, "x")));
    for (glob, found) in [
        ("app/[locale]/**/*.tsx", &files[..1]),
        ("**/[locale]/**/*.tsx", &files[..1]),
        // On Windows a backslash separates folders.
        #[cfg(unix)]
        (r"**/\[locale\]/**", &files[..1]),
        ("*/[user-id]/[[...rest]]/*", &files[1..2]),
        ("b[12].py", &files[2..]),
    ] {
        assert_eq!(fixture.open().find_glob(".", glob, 9).unwrap().paths, found, "{glob}");
        let lines = hits(&fixture, &Query { glob: Some(glob.into()), ..query("x", ".") });
        assert_eq!(lines, found.iter().map(|path| format!("{path}:1")).collect::<Vec<_>>());
    }
}
