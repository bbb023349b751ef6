use reasonix_tools::MAX_OUTPUT_BYTES;
use serde_json::json;

use crate::Project;

fn numbers(count: usize) -> String {
    (1..=count).map(|n| format!("line {n}\n")).collect()
}

#[test]
fn reads_and_searches() {
    let project = Project::new(&[
        ("src/a.py", "import os\r\n\r\ndef f(x):\r\n    return x\r\n"),
        ("src/deep/文档 a.txt", &numbers(12)),
        ("empty", ""),
        ("image.png", "\0\x01\x02"),
        (".gitignore", "build\n"),
        ("build/out", ""),
    ]);
    let transcript = project.transcript(&[
        ("read_file", json!({"path": "src/a.py"})),
        ("read_file", json!({"path": "src/a.py", "head": 1})),
        ("read_file", json!({"path": "src/a.py", "tail": 2})),
        ("read_file", json!({"path": "`src/a.py:3-99`"})),
        ("read_file", json!({"path": "src/a.py", "range": "50-60"})),
        ("read_file", json!({"path": "a.py"})),
        ("read_file", json!({"path": "empty"})),
        ("read_file", json!({"path": "image.png"})),
        ("read_file", json!({"path": "src"})),
        ("search_content", json!({"pattern": "line [29]|import", "context": 1})),
        ("search_content", json!({"pattern": "f(x"})),
        ("search_content", json!({"pattern": "IMPORT", "case_sensitive": true})),
        ("search_content", json!({"pattern": "a\\nb"})),
        ("search_files", json!({"pattern": "A."})),
        ("glob", json!({"pattern": "**/*", "limit": 2})),
        ("list_directory", json!({})),
        ("directory_tree", json!({})),
    ]);
    insta::assert_snapshot!(transcript);
    let info = project.call("get_file_info", json!({"path": "src/a.py"})).unwrap();
    assert!(info.starts_with("src/a.py: file, 38 bytes, 4 lines, UTF-8, modified 2"), "{info}");
}

#[test]
fn decorations_go_unless_they_are_the_real_name() {
    let project =
        Project::new(&[("d/a.md", "plain"), ("'d/a.md'", "quoted"), ("d/a.md:1", "colon")]);
    for path in [
        " \"d/a.md\" ",
        "@d/a.md",
        "d/[a.md](http://a.md)",
        "[it](d/a.md)",
        "d\\a.md",
        "d/a.md#L1",
        "d/a.md:1:5",
    ] {
        assert_eq!(project.tools.preload(path).unwrap(), "d/a.md (1 line)\n1|plain", "{path}");
    }
    assert!(project.tools.preload("'d/a.md'").unwrap().ends_with("quoted"));
    assert!(project.tools.preload("d/a.md:1").unwrap().ends_with("colon"));
}

#[test]
fn text_that_is_still_in_context_is_not_repeated() {
    let project = Project::new(&[("f", &numbers(100))]);
    let read =
        |range: &str| project.call("read_file", json!({"path": "./f", "range": range})).unwrap();
    project.tools.preload("f:1-60").unwrap();
    assert_eq!(read("10-50"), "f is unchanged, and lines 10-50 are already shown above.");
    assert!(read("30-80").contains("80|line 80"));
    project.tools.reset_context([""]);
    assert!(read("10-50").contains("10|line 10"));
    project.put("f", &numbers(101));
    assert!(read("10-50").contains("10|line 10"));
}

#[test]
fn huge_files_and_lines_are_capped_with_a_way_on() {
    let project = Project::new(&[
        ("log", &numbers(100_000)),
        ("line", &format!("{}END\n", "中".repeat(1_700_000))),
    ]);
    let read = |arguments| {
        let reply = project.call("read_file", arguments).unwrap();
        assert!(reply.len() <= MAX_OUTPUT_BYTES);
        reply
    };
    assert!(read(json!({"path": "log"})).contains("Read more with a range"));
    assert!(read(json!({"path": "log", "range": "50000-"})).contains("-100000\""));
    assert!(read(json!({"path": "log", "tail": 90_000})).contains("100000|line 100000\n[Lines "));
    assert!(
        read(json!({"path": "line"})).ends_with("[5098003 more bytes: range=\"1\", column=2000]")
    );
    assert!(read(json!({"path": "line", "range": "1", "column": 5_099_997})).ends_with("1|中END"));
    let found = project.call("search_content", json!({"pattern": "END", "path": "line"})).unwrap();
    assert!(found.len() < 400 && found.ends_with("中END"));
    let found = project
        .call("search_content", json!({"pattern": "line", "path": "log", "offset": 200}))
        .unwrap();
    assert!(found.starts_with("log\n201|") && found.ends_with("offset=400.]"));
}

#[test]
fn a_large_source_file_gives_a_cheap_outline() {
    let padding = "\n".repeat(8_000);
    let sources = [
        (
            "a.py",
            "class A(B):\n    '''\n    def not_this():\n    '''\n    async def f(\n        self):\n        pass",
        ),
        (
            "a.ts",
            "export default class A {\n  async run(x: number): Promise<void> {\n    if (x) {\n      go(x);\n}}}\nconst f = async (a) => {\ninterface I {\nit('works', () => {",
        ),
        (
            "a.rs",
            "pub(crate) struct A;\nimpl<T> B for A {\n    pub async fn f(&self) {\n        let x = g();",
        ),
        ("a.go", "type A struct {\nfunc (a *A) Run(x int) error {\nfunc main() {"),
        (
            "A.java",
            "public final class A extends B {\n  public static List<String> f(int x) throws E {\n    return g(x,\n    int y = h(x);\n    } else if (x) {",
        ),
        ("a.c", "struct a {\nstatic const char *name(int x)\n{\n  call(x);\nint declared(void);"),
        ("a.md", "# Title\n```sh\n# comment\n```\n## Part (two)"),
    ];
    let outlines = sources.map(|(path, source)| {
        let reply =
            Project::new(&[(path, &format!("{source}{padding}"))]).tools.preload(path).unwrap();
        reply.split_once("First part:").unwrap().0.to_owned()
    });
    insta::assert_snapshot!(outlines.join("\n"));
}

#[test]
fn a_crowded_outline_still_spans_the_file() {
    let methods =
        |class| (0..50).map(move |n| format!("    def method_{class}_{n}(self):\n        pass\n"));
    let source: String = (0..40)
        .map(|class| format!("class C{class}:\n{}", methods(class).collect::<String>()))
        .collect();
    let reply = Project::new(&[("a.py", &source)]).tools.preload("a.py").unwrap();
    assert!(
        reply.len() < 10_500
            && reply.contains("|class C39\n")
            && reply.contains("| def method_39_"),
        "{reply}"
    );
}

#[test]
fn a_search_that_slips_is_not_just_told_that_nothing_matches() {
    let project = Project::new(&[
        (".gitignore", "node_modules\ndist\n"),
        ("a.py", "items[0]\n"),
        ("node_modules/p/package.json", "{}"),
        ("node_modules/p/dist/i.js", "needle\n"),
    ]);
    for (arguments, expected) in [
        (json!({"pattern": "items[0]"}), "1|items[0]"),
        (json!({"pattern": r"other\|items"}), "1|items[0]"),
        (json!({"pattern": "items", "glob": "*.py,*.js"}), "No file matches the glob"),
        (json!({"pattern": "needle", "path": "node_modules/p"}), "1|needle"),
        (json!({"pattern": "needle"}), "No matches."),
    ] {
        let reply = project.call("search_content", arguments).unwrap();
        assert!(reply.contains(expected), "{reply}");
    }
}
