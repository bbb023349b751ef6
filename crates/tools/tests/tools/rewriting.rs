//! A rewrite is judged by what the model was shown and what the file would lose.

use reasonix_tools::{ChangedFile, EditNotice};
use serde_json::json;

use crate::Project;

fn functions(range: std::ops::Range<u32>) -> String {
    range.map(|n| format!("def f{n}(x):\n    return x + {n}\n\n")).collect()
}

impl Project {
    fn having_read(path: &str, text: &str) -> Self {
        let project = Self::new(&[(path, text)]);
        project.tools.preload(path).unwrap();
        project
    }

    fn write(&self, path: &str, content: &str) -> Result<String, String> {
        self.call("write_file", json!({"path": path, "content": content}))
    }

    /// As if a command printed this.
    fn command_shows(&self, output: &str) {
        self.tools.after_command(&self.tools.before_command(), output.into(), &[]);
    }

    /// As if a command wrote this.
    fn command_writes(&self, path: &str, text: &str) {
        let start = self.tools.before_command();
        self.put(path, text);
        let changed = [ChangedFile { path: path.into(), is_new: false }];
        self.tools.after_command(&start, String::new(), &changed);
    }

    /// The file system's clock is coarse, so the time is set.
    fn user_saves(&self, path: &str, text: &str) {
        self.put(path, text);
        let file = std::fs::File::options().write(true).open(self.directory.path().join(path));
        file.unwrap().set_modified(std::time::SystemTime::now()).unwrap();
    }
}

#[test]
fn text_that_is_only_alluded_to_is_named_and_goes_only_on_a_repeat() {
    let allusions = [
        "# rest of code here",
        "// 其余代码同上",
        "/* le reste */",
        "...",
        "(y lo demás)",
        "usw.",
        "",
    ];
    for allusion in allusions {
        let project = Project::having_read("a.py", &functions(0..12));
        let content = format!("{}{allusion}\n", functions(0..1));
        let refusal = project.write("a.py", &content).unwrap_err();
        assert!(refusal.contains("4|def f1(x):") && refusal.contains("def f11(x):"), "{refusal}");
        assert_eq!(project.text("a.py"), functions(0..12));

        assert!(project.write("a.py", &content).unwrap().contains("deleted 22 lines"));
        assert_eq!(
            project.tools.take_notices(),
            [EditNotice::Dropped { path: "a.py".into(), lines: 22 }]
        );
    }
}

#[test]
fn a_small_part_cannot_be_alluded_to_either() {
    let body = "def f5(x):\n    return x + 5\n";
    for stand_in in [
        "# f5 comme avant\n",
        "#f5 wie vorher\n",
        "[f5 as it was]\n",
        "（同上）\n",
        "def f5(x):\n    ...\n",
        "def f5(x):\n    # 同じ\n",
    ] {
        let project = Project::having_read("a.py", &functions(0..12));
        let content = functions(0..12).replace(body, stand_in);
        let refusal = project.write("a.py", &content).unwrap_err();
        assert!(refusal.contains("16|def f5") || refusal.contains("17|return x + 5"), "{refusal}");
        assert_eq!(project.text("a.py"), functions(0..12));
    }
}

#[test]
fn ordinary_rewrites_go_through_without_a_word() {
    let old = functions(0..12);
    for new in [
        old.replace("x + ", "x - "),
        old.replace("    return x + 3", "    # Off by one.\n    return x + 4"),
        old.replace("x + 3", "x + 4  # Off by one."),
        old.replace("def f3(x):\n    return", "# def f3(x):\n#     return"),
        old.replace("    ", "\t"),
        functions(6..12) + &functions(0..6),
        functions(0..3) + &functions(5..12),
        functions(20..32),
    ] {
        let project = Project::having_read("a.py", &old);
        assert!(project.write("a.py", &new).unwrap().ends_with(" lines)."), "{new}");
        assert_eq!(project.tools.take_notices(), []);
    }
}

#[test]
fn what_was_never_shown_cannot_be_dropped_even_on_a_repeat() {
    let long = format!("name = 'old'\ndata = '{}'\n", "0123456789".repeat(4_000));
    let shown = Project::new(&[("a.py", &long)]).tools.preload("a.py").unwrap();
    let cut_line = shown.split_once("\n2|").unwrap().1;
    for (old, read, content) in [
        (long.clone(), Some("a.py"), format!("name = 'new'\n{cut_line}\n")),
        (long.clone(), Some("a.py"), format!("name = 'new'\n{}'\n", &cut_line[..2_000])),
        (functions(0..12), Some("a.py:1-33"), functions(0..11)),
        (functions(0..12), None, functions(20..40)),
    ] {
        let project = Project::new(&[("a.py", &old)]);
        read.map(|part| project.tools.preload(part).unwrap());
        for _ in 0..2 {
            assert!(project.write("a.py", &content).unwrap_err().contains("Edit the parts"));
        }
        assert_eq!(project.text("a.py"), old);
    }
}

#[test]
fn any_command_can_show_a_file_and_compaction_takes_it_away() {
    for label in ["", "    12\t", "src/a.py:12:"] {
        let project = Project::new(&[("a.py", &functions(0..12))]);
        let show =
            |text: String| text.lines().map(|it| format!("{label}{it}\n")).collect::<String>();
        project.command_shows(&show(functions(0..12)));
        project.write("a.py", &functions(20..32)).unwrap();
        project.tools.reset_context([""]);
        assert!(project.write("a.py", &functions(0..12)).unwrap_err().contains("not shown"));
    }
}

#[test]
fn a_few_unseen_lines_are_quoted_when_they_go() {
    let reply = Project::new(&[("a", "kept\nmine\n")]).write("a", "kept\nnew\n").unwrap();
    assert!(reply.ends_with("that you had not seen:\n2|mine"), "{reply}");
}

#[test]
fn a_file_that_a_command_showed_goes_stale_by_any_edit_of_the_users() {
    for users in ["one\ntwo\nthree\n", "one\n", "other\n", ""] {
        let project = Project::new(&[("a", "one\ntwo\n")]);
        project.command_shows("one\ntwo");
        project.user_saves("a", users);
        project.command_shows("something else");
        assert!(project.write("a", "one\n2\n").unwrap_err().contains("has changed"), "{users}");
        project.tools.preload("a").unwrap();
        project.write("a", "one\n2\n").unwrap();
    }
}

#[test]
fn a_command_can_show_the_users_edit() {
    let project = Project::having_read("a", "one\n");
    project.user_saves("a", "one\ntwo\n");
    project.command_shows("one\ntwo");
    project.write("a", "1\ntwo\n").unwrap();
}

#[test]
fn the_jobs_own_command_makes_nothing_stale_and_hides_no_edit_of_the_users() {
    let project = Project::having_read("a.py", &functions(0..12));
    project.command_writes("a.py", &functions(0..12).replace(" + ", "+"));
    project.write("a.py", &functions(0..13)).unwrap();

    project.user_saves("a.py", &functions(0..14));
    project.command_writes("a.py", &functions(0..14).replace(" + ", "+"));
    assert!(project.write("a.py", &functions(0..13)).unwrap_err().contains("has changed"));
}

#[test]
fn our_line_numbers_are_refused_and_a_tables_are_not() {
    let project = Project::having_read("a.py", "x = 1\ny = 2\n");
    for _ in 0..2 {
        assert!(project.write("a.py", "1|x = 1\n2|y = 3\n").unwrap_err().contains("line numbers"));
    }
    assert!(project.write("b.py", "1|import os\n2|\n").unwrap_err().contains("line numbers"));
    let edit = json!({"path": "a.py", "search": "x = 1", "replace": "1|x = 1\n2|z = 0"});
    assert!(project.call("edit_file", edit).unwrap_err().contains("line numbers"));
    project.write("people.psv", "1|Alice\n2|Bob\n").unwrap();
    project.write("people", "1|Alice\n2|Bob\n").unwrap_err();
    project.write("people", "1|Alice\n2|Bob\n").unwrap();
    project.write("people", "1|Alice\n2|Carol\n").unwrap();
}

#[test]
fn an_object_is_written_as_json_with_its_keys_in_order() {
    let project = Project::new(&[]);
    for (path, content, expected) in [
        (
            "tsconfig.json",
            json!({"z": null, "a": "null"}),
            "{\n  \"z\": null,\n  \"a\": \"null\"\n}\n",
        ),
        (".babelrc", json!({}), "{}\n"),
        ("list.json", json!(["a"]), "[\n  \"a\"\n]\n"),
    ] {
        project.call("write_file", json!({"path": path, "content": content})).unwrap();
        assert_eq!(project.text(path), expected);
    }
}

#[test]
fn every_fault_in_a_list_is_named_and_only_those_edits_are_sent_again() {
    let project = Project::new(&[("a.py", &functions(0..9))]);
    let edit = |search: &str, n| json!({"path": "a.py", "search": search, "replace": format!("def g{n}(")});
    let right = |n| edit(&format!("def f{n}("), n);
    let mut edits: Vec<_> = (0..9).map(right).collect();
    (edits[2], edits[4]) = (edit("def f", 2), edit("def zebra(", 4));
    edits[7] = json!({"path": "a.py", "search": "def f7("});

    let refusal = project.call("multi_edit", json!({"edits": edits})).unwrap_err();

    for words in [
        "Edit 3 failed: the search text matches",
        "Edit 5 failed: the search text was not",
        "Edit 8 failed: `replace` is missing",
        "retry=true",
    ] {
        assert!(refusal.contains(words), "{refusal}");
    }
    assert_eq!(project.text("a.py"), functions(0..9));
    let retry = json!({"edits": [right(2), right(4), right(7)], "retry": true});
    project.call("multi_edit", retry).unwrap();
    assert_eq!(project.text("a.py"), functions(0..9).replace("def f", "def g"));
    assert!(
        project
            .call("multi_edit", json!({"retry": true}))
            .unwrap_err()
            .contains("No edits are held")
    );
}
