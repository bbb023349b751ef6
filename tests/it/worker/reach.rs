//! What the file tools can and cannot touch.

use std::os::unix::fs::symlink;

use reasonix_testkit::Reply;
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

#[test]
fn from_a_subdirectory_tools_reach_as_far_as_commands() {
    for isolate in [false, true] {
        let by_command = shell("echo 3 >> ../b.py");
        let world = World::scripted([edit("../a.py", "1", "2"), by_command, done()]);
        world.write("a.py", "1\n").write("b.py", "1\n").write("src/c.py", "").commit("More");

        let job = world.job(json!({"cwd": "src", "isolate": isolate}));

        assert_has(&tool_results(&world)[0], "Edited ../a.py");
        assert_eq!(job["touchedFiles"], json!(["../a.py", "../b.py"]));
    }
}

#[test]
fn other_version_control_stores_are_protected_at_any_depth() {
    for store in [".jj", ".hg", "deep/.sl", "deep/er/.svn"] {
        let (file, top) = (format!("{store}/data"), store.split('/').next().unwrap());
        let remove = Reply::call("delete_directory", json!({"path": top}));
        let search = Reply::call("grep", json!({"pattern": "history"}));
        let world = World::scripted([write_file(&file, "x"), remove, search, done()]);
        world.write(&file, "history");

        world.job(json!({}));

        let results = tool_results(&world);
        results[..2].iter().for_each(|refusal| assert_has(refusal, "is protected"));
        assert_eq!([&results[2], &world.read(&file)], ["No matches.", "history"]);
    }
}

#[test]
fn nothing_that_hide_matches_reaches_the_provider() {
    for isolate in [false, true] {
        let transfer = |source| json!({"source": source, "destination": "out"});
        let calls = read(".env")
            .and_call("read_file", json!({"path": "link"}))
            .and_call("grep", json!({"pattern": "="}))
            .and_call("list_directory", json!({"path": "keys"}))
            .and_call("edit_file", json!({"path": ".env", "search": "PASS=x", "replace": ""}))
            .and_call("copy_file", transfer("link"))
            .and_call("move_file", transfer("keys"))
            .and_call("read_file", json!({"path": "out"}));
        let world = World::scripted([calls, done()]);
        world.user_config(r#"hide = [".env", "*.pem"]"#);
        world.write(".env", "PASS=hunter2\n").write("keys/private.pem", "key=hunter2\n");
        symlink(".env", world.path("link")).unwrap();
        symlink(".env", world.path("AGENTS.md")).unwrap();

        let job = world.job(json!({"files": [".env", "link"], "isolate": isolate}));

        let last = world.model.last_request();
        assert_eq!(last.tool_results().len(), 8);
        assert!(!last.mentions("hunter2"), "{}", last.prompt());
        assert!(!last.task().contains("private.pem") && !last.tool_results()[3].contains("pem"));
        assert_eq!(job["touchedFiles"], json!([]));
    }
}
