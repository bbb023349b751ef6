//! Jobs on disk: the exported record, earlier formats, the original's files and damaged ones.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use reasonix_testkit::{MockModel, Reply};
use serde_json::{Value, json};

use super::rig::*;
use crate::support::*;

fn export(id: &str) -> String {
    format!(".reasonix/jobs/{id}.json")
}

#[test]
fn the_exported_record_has_the_originals_fields_and_stays_out_of_git() {
    let world = World::scripted([fix(), done()]);
    let id = world.job(json!({})).job_id().to_owned();

    let mut record = read_json(world.path(export(&id)));

    let times = record["timestamps"].take();
    let times = ["created", "started", "completed"].map(|name| times[name].as_str().unwrap());
    assert!(times.is_sorted() && times.iter().all(|time| time.len() == 24), "{times:?}");
    assert!(record["result"]["estimatedTokens"].take().as_u64().unwrap() > 0);
    let expected = json!({
        "version": 1, "id": id, "prompt": "Fix add", "model": "deepseek-v4-flash",
        "cwd": world.project(), "write": true, "mode": "task", "status": "completed", "phase": "done",
        "progress": {
            "pct": 100, "currentAction": "Completed", "touchedFiles": ["calc.sh"],
            "messagesCount": 5, "toolCallsCount": 1,
        },
        "timestamps": null, "history": [], "resumedFrom": null, "resumeInstruction": null,
        "parentId": null, "children": [], "error": null,
        "result": {
            "outcome": "unverified", "output": "Done.", "touchedFiles": ["calc.sh"],
            "messagesCount": 5, "estimatedTokens": null, "completedAt": times[2],
        },
    });
    assert_eq!(record, expected);
    assert_eq!(world.git(&["status", "--porcelain"]).trim(), "M calc.sh");
}

#[test]
fn a_forged_or_deleted_export_changes_nothing() {
    let world = World::scripted([done(), fix(), done()]);
    let id = world.job(json!({"read_only": true})).job_id().to_owned();
    world.write(export(&id), json!({"status": "failed", "write": true}).to_string());
    let mut host = world.host();

    assert_eq!(host.status(&id)["status"], "completed");
    host.resume(&id, json!({}));
    assert_eq!(world.read("calc.sh"), BROKEN);
    world.git(&["clean", "-fdx"]);
    assert_eq!(host.call("reasonix_get_status", json!({}))["jobs"][1]["job_id"], id);
}

#[test]
fn state_is_for_the_user_alone_whatever_the_umask() {
    let world = World::scripted([fix(), shell("echo x > made"), done()]);
    let mut run = world.command("sh");
    run.args(["-c", r#"umask 0; exec "$0" run "Fix add" --verify true"#, BINARY]);
    assert_eq!(Ran::of(&mut run).code, 0);
    wait_for_no_process(&world);

    let mut paths = [vec![state_dir(&world)], walk(&state_dir(&world))].concat();
    assert!(paths.iter().any(|path| path.ends_with("journal.jsonl")));
    paths.retain(|path| {
        path.symlink_metadata().is_ok_and(|it| it.permissions().mode() & 0o077 != 0)
    });
    assert!(paths.is_empty(), "others may read {paths:?}");
}

/// A file as the original wrote it: its assistant messages have no reasoning.
fn legacy_file(id: &str, status: &str, has_history: bool) -> Value {
    let call = json!({"name": "read_file", "arguments": "{\"path\": \"calc.sh\"}"});
    let call = |id| json!({"id": id, "type": "function", "function": call});
    let history = json!([
        {"role": "system", "content": "An old system prompt"},
        {"role": "user", "content": "Repair the sum"},
        {"role": "assistant", "content": null, "tool_calls": [call("one")]},
        {"role": "tool", "tool_call_id": "one", "content": "[{\"type\":\"text\",\"text\":\"add\"}]"},
        {"role": "assistant", "content": null, "tool_calls": [call("unanswered")]},
    ]);
    json!({
        "id": id, "prompt": "Repair the sum", "model": "deepseek-v4-flash", "cwd": "/moved",
        "write": true, "mode": "task", "status": status, "phase": status,
        "progress": {"pct": 3, "currentAction": "", "touchedFiles": ["/moved/calc.sh", "calc.sh"]},
        "timestamps": {"created": "2026-01-02T03:04:05.000Z", "started": "2026-01-02T03:04:06.000Z",
            "completed": (status != "running").then_some("2026-01-02T03:04:08.500Z")},
        "history": if has_history { history } else { json!([]) },
        "resumeInstruction": null, "parentId": null, "children": [], "error": null,
        "result": (status != "running").then(|| json!({"output": "Old words"})),
    })
}

#[test]
fn the_originals_files_open_and_resume_and_never_change() {
    let world = World::new(MockModel::always(done()));
    let jobs = [("completed", true), ("failed", true), ("cancelled", false), ("running", false)];
    for (status, has_history) in jobs {
        let id = format!("task-old-{status}");
        let text = format!("{:#}", legacy_file(&id, status, has_history));
        world.write(export(&id), &text);
        let mut host = world.host();

        let result = host.result(&id);
        let resumed = host.resume(&id, json!({}));

        assert_eq!(result["status"], if status == "running" { "failed" } else { status });
        assert_eq!(result["touchedFiles"], json!(["calc.sh"]));
        assert_eq!((&result["canResume"], &resumed["status"]), (&json!(true), &json!("completed")));
        let request = world.model.last_request();
        assert_eq!(request.tool_results().len(), if has_history { 2 } else { 0 });
        assert!(request.mentions("Repair the sum") && !request.mentions("An old system prompt"));
        assert_eq!(world.cli(&["logs", &id]).stdout.matches("Repair the sum").count(), 1);
        assert_eq!(host.stop(&id)["status"], result["status"]);
        assert_has(host.changes(&id, "undo").text, "Use git");
        assert_has(world.cli(&["jobs"]).stdout, &id);
        world.cli(&["gc", "--older-than", "0"]);
        assert_eq!(world.read(export(&id)), text);
    }
}

#[test]
fn damaged_files_in_the_project_are_skipped() {
    let world = World::scripted([done()]);
    let damaged = [r#"{"id":"#, "null", "", "[]", "\u{0}\u{1}", r#"{"status":7}"#];
    for (number, text) in damaged.iter().enumerate() {
        world.write(export(&format!("task-bad-{number}")), text);
    }
    world.write(export("task-folder") + "/file", "");
    assert_eq!(Ran::of(world.command("mkfifo").arg(export("task-pipe"))).code, 0);
    let id = world.job(json!({})).job_id().to_owned();
    let mut host = world.host();

    let listed = host.call("reasonix_get_status", json!({}));

    assert_eq!((&listed["jobs"][0]["job_id"], &listed["jobs"][1]), (&json!(id), &Value::Null));
    assert_has(host.status("task-bad-0").text, "Unknown job");
}

#[test]
fn a_torn_or_lost_record_is_rebuilt_from_the_journal() {
    let world = World::scripted([fix(), done()]);
    let result = world.job(json!({}));
    let record = job_dir(&world, result.job_id()).join("record.json");
    let mut host = world.host();

    for text in [r#"{"id":"#, "null", ""] {
        world.write(&record, text);
        assert_eq!(host.result(result.job_id()).json, result.json);
    }
    fs::remove_file(&record).unwrap();
    assert_eq!(host.result(result.job_id()).json, result.json);
}

#[test]
fn a_dead_job_with_a_damaged_journal_cannot_be_resumed_but_can_be_undone() {
    let world = World::scripted([fix(), Reply::silence()]);
    let mut host = world.host();
    let id = host.begin(json!({}));
    world.model.wait_for_requests(2);
    kill_worker(&world, &id);
    let journal = job_dir(&world, &id).join("journal.jsonl");
    world.write(&journal, world.read(&journal).replacen("\n", "\n???\n", 1));

    assert_eq!(host.result(&id)["changes"], json!(["M calc.sh +1 -1"]));
    assert_has(host.resume(&id, json!({})).text, "journal.jsonl is damaged at line 2");
    assert_eq!(host.changes(&id, "undo")["status"], "undone");
    assert_eq!(world.read("calc.sh"), BROKEN);
}

#[test]
fn a_job_from_a_newer_release_is_refused_and_kept() {
    let world = World::scripted([done()]);
    let id = world.job(json!({})).job_id().to_owned();
    let record = job_dir(&world, &id).join("record.json");
    world.write(&record, r#"{"version":999}"#);

    assert_has(world.host().status(&id).text, "newer reasonix");
    assert_eq!(world.cli(&["gc", "--older-than", "0"]).code, 0);
    assert!(record.exists());
}

/// The files in `format-1` are as the first release wrote them. They must never be changed.
#[test]
fn a_job_stored_in_format_1_opens_and_can_be_undone_and_resumed() {
    let world = World::scripted([done()]);
    world.write("calc.sh", FIXED).write("notes.txt", "sums\n");
    for name in ["calc.sh", "notes.txt"] {
        fs::set_permissions(world.path(name), fs::Permissions::from_mode(0o644)).unwrap();
    }
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/jobs/format-1");
    for file in walk(&stored).into_iter().filter(|path| path.is_file()) {
        let patch = |text: String| text.replace("/PROJECT", world.project().to_str().unwrap());
        let bytes = fs::read(&file).unwrap();
        let is_json = file.extension().is_some_and(|it| it == "json" || it == "jsonl");
        let bytes = if is_json { patch(String::from_utf8(bytes).unwrap()).into() } else { bytes };
        world.write(state_dir(&world).join(file.strip_prefix(&stored).unwrap()), bytes);
    }
    let (id, mut host) = ("task-format1", world.host());

    let result = host.result(id);
    assert_eq!((&result["outcome"], &result["usage"]["requests"]), (&json!("verified"), &json!(4)));
    assert_eq!(result["changes"], json!(["M calc.sh +1 -1", "A notes.txt +1"]));
    assert_has(result.string("diff"), "+  echo $(($1 + $2))");
    assert_has(world.cli(&["logs", id]).stdout, "echo sums");
    assert_has(world.cli(&["cost", "--json"]).stdout.replace(' ', ""), r#""requests":4"#);
    // A record that doesn't parse is rebuilt, which would hide a break in its format.
    let dir = job_dir(&world, id);
    fs::rename(dir.join("journal.jsonl"), dir.join("aside")).unwrap();
    assert_eq!(host.result(id).json, result.json);
    fs::rename(dir.join("aside"), dir.join("journal.jsonl")).unwrap();

    let resumed = host.resume(id, json!({}));
    assert_eq!(
        (&resumed["outcome"], &resumed["changes"]),
        (&json!("verified"), &result["changes"])
    );
    assert_eq!(world.model.last_request().tool_results().len(), 3);
    assert_eq!(world.model.last_request().messages()[2]["reasoning_content"], "The next step.");
    assert_eq!(host.changes(id, "undo")["status"], "undone");
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}
