use reasonix_tools::SeenFiles;
use serde_json::json;

use crate::{Project, toolbox};

const SOURCE: &str = "import os\n\ndef total(items):\n\tresult = 0\n\tfor item in items:\n\t\tresult += item.price\n\treturn result\n\ndef other():\n\treturn result\n";

#[test]
fn changes() {
    let project = Project::new(&[("a.py", SOURCE), (".git/HEAD", "")]);
    let edit =
        |search: &str, replace: &str| json!({"path": "a.py", "search": search, "replace": replace});
    let transcript = project.transcript(&[
        ("edit_file", edit("for item in items:\n\t\tresult += item.cost", "x")),
        ("edit_file", edit("zebra", "x")),
        ("edit_file", edit("return result", "x")),
        ("edit_file", edit("import os", "import os")),
        (
            "edit_file",
            edit(
                "        result += item.price",
                "        if item:\n            result += item.price",
            ),
        ),
        ("multi_edit", json!({"edits": [edit("import os", "import re"), edit("import os", "x")]})),
        (
            "multi_edit",
            json!({"edits": [edit("import os", "import re"), edit("other", "another")]}),
        ),
        ("write_file", json!({"path": "`new/b.txt`", "content": "one\ntwo\n"})),
        ("write_file", json!({"path": "new/b.txt", "content": "one\n"})),
        ("write_file", json!({"path": "../b.txt", "content": ""})),
        ("copy_file", json!({"source": "new", "destination": "old"})),
        ("move_file", json!({"source": "a.py", "destination": "old/b.txt"})),
        ("move_file", json!({"source": "a.py", "destination": "old/a.py"})),
        ("create_directory", json!({"path": "old"})),
        ("delete_file", json!({"path": "new/b.txt"})),
        ("delete_directory", json!({"path": "old"})),
        ("delete_directory", json!({"path": "."})),
        ("delete_directory", json!({"path": ".git"})),
    ]);
    insta::assert_snapshot!(transcript);
}

fn rewrite(project: &Project, path: &str) -> Result<String, String> {
    project.call("write_file", json!({"path": path, "content": "model\n"}))
}

#[test]
fn a_stale_rewrite_is_refused_until_the_file_is_read_again() {
    let project = Project::new(&[("f", "a\n"), ("unread", "a\n")]);
    project.tools.preload("f").unwrap();
    project.put("f", "a\nuser\n");
    assert!(rewrite(&project, "./f").unwrap_err().contains("read it again"));
    // Neither a glimpse, an edit nor a move shows the model what the user wrote.
    project.tools.preload("f:1").unwrap();
    project.call("edit_file", json!({"path": "f", "search": "a", "replace": "b"})).unwrap();
    project.call("move_file", json!({"source": "f", "destination": "g"})).unwrap();
    assert!(rewrite(&project, "g").is_err());
    assert_eq!(project.text("g"), "b\nuser\n");
    project.tools.preload("g").unwrap();
    rewrite(&project, "g").unwrap();
    rewrite(&project, "unread").unwrap();
}

#[test]
fn the_models_own_edit_does_not_make_a_file_stale() {
    let project = Project::new(&[("f", "a\n")]);
    project.tools.preload("f").unwrap();
    project.call("edit_file", json!({"path": "f", "search": "a", "replace": "b"})).unwrap();
    rewrite(&project, "f").unwrap();
    assert_eq!(project.text("f"), "model\n");
}

#[test]
fn staleness_survives_a_resume() {
    let mut project = Project::new(&[("f", "abc")]);
    project.tools.preload("f").unwrap();
    let journalled = serde_json::to_string(&project.tools.take_newly_seen()).unwrap();
    assert_eq!(journalled, r#"{"f":"ba7816bf8f01cfea414140de"}"#);
    project.tools.preload("f").unwrap();
    assert!(project.tools.take_newly_seen().is_empty());

    project.put("f", "user");
    project.tools = toolbox(project.directory.path());
    project.tools.restore(serde_json::from_str::<SeenFiles>(&journalled).unwrap(), None);
    assert!(rewrite(&project, "f").is_err());
}

#[test]
fn the_part_that_was_read_cannot_replace_the_whole_file() {
    let project = Project::new(&[("a", &"line\n".repeat(100))]);
    project.call("read_file", json!({"path": "a", "head": 5})).unwrap();
    assert!(rewrite(&project, "a").unwrap_err().contains("has 100 lines"));
    project.call("delete_file", json!({"path": "a"})).unwrap();
    rewrite(&project, "a").unwrap();
}
