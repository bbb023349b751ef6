//! What hosts send to the tools, and the fields that they get back.

use reasonix_testkit::{McpClient, MockModel, ToolResult};
use serde_json::{Value, json};

use super::*;
use crate::support::*;

/// Fails unless `reply` has every field of `sample`, with a value of the same type.
#[track_caller]
fn assert_shaped_like(reply: &Value, sample: &Value) {
    for (name, expected) in sample.as_object().unwrap() {
        let found = reply.get(name).unwrap_or_else(|| panic!("no {name} in {reply}"));
        let kind = std::mem::discriminant::<Value>;
        assert_eq!(kind(found), kind(expected), "{name} in {reply}");
        if expected.is_object() {
            assert_shaped_like(found, expected);
        }
    }
}

#[track_caller]
fn assert_refused(result: &ToolResult, words: &str) {
    assert!(result.is_error, "{}", result.text);
    assert_has(&result.text, words);
}

#[test]
fn every_field_of_the_original_is_there() {
    let world = World::scripted([fix(), done(), done()]);
    let mut host = world.host();

    let started = host.call(START, json!({"prompt": "Fix add", "model": "deepseek-v4-pro"}));
    let id = started.job_id();
    let queued = |id, summary| json!({"job_id": id, "status": "queued", "model": "deepseek-v4-pro", "summary": summary});
    assert_shaped_like(&started.json, &queued(id, ""));
    assert_eq!((started.string("status"), started.string("summary")), ("queued", "Fix add"));

    let result = host.call(RESULT, json!({"job_id": id, "wait": 50}));
    let common = json!({"job_id": "", "status": "", "phase": "", "model": "", "elapsed_ms": 0});
    assert_shaped_like(&result.json, &common);
    assert_shaped_like(
        &result.json,
        &json!({"summary": "", "output": "", "touchedFiles": [], "error": null, "completedAt": ""}),
    );
    assert_eq!((result.string("phase"), result.string("model")), ("done", "deepseek-v4-pro"));
    assert_eq!((&result["messagesCount"], &result["canResume"]), (&json!(5), &json!(true)));
    let tokens: u64 = world.model.billed().iter().map(|bill| bill.input + bill.output).sum();
    assert_eq!(result["estimatedTokens"], tokens);
    result.string("completedAt").parse::<jiff::Timestamp>().unwrap();

    let status = host.call(STATUS, json!({"job_id": id}));
    assert_shaped_like(&status.json, &common);
    assert_shaped_like(&status.json, &json!({"parentId": null, "children": null}));
    let progress = json!({
        "pct": 100, "currentAction": "Completed", "touchedFiles": ["calc.sh"],
        "messagesCount": 5, "toolCallsCount": 1,
    });
    assert_eq!(status["progress"], progress);

    let cancelled = host.call("reasonix_cancel_task", json!({"job_id": id}));
    assert_shaped_like(&cancelled.json, &json!({"job_id": "", "terminated_after_ms": 0}));
    assert_eq!(cancelled["status"], "completed");

    let resumed = host.call("reasonix_resume_task", json!({"job_id": id, "instruction": "More"}));
    assert_shaped_like(&resumed.json, &queued("", ""));
    assert_eq!((resumed.string("resumed_from"), resumed.string("summary")), (id, "More"));
    host.call(RESULT, json!({"job_id": resumed.job_id(), "wait": 50}));
    assert_eq!(world.model.last_request().model(), "deepseek-v4-pro");
}

#[test]
fn filler_in_any_optional_argument_means_absent() {
    let world = World::new(MockModel::always(done()));
    let mut host = world.host();
    let schema = host.tools().swap_remove(0)["inputSchema"]["properties"].take();
    for filler in [json!(null), json!(""), json!([]), json!(0)] {
        let fill = |name: &String| (name.clone(), filler.clone());
        let mut arguments: Value = schema.as_object().unwrap().keys().map(fill).collect();
        arguments["prompt"] = "Look".into();

        let started = host.call(START, arguments);
        assert_eq!(started["status"], "queued", "{filler}");
        let arguments =
            json!({"job_id": started.job_id(), "wait": 50, "show": filler, "offset": filler});
        let result = host.call(RESULT, arguments);

        assert_eq!(result["outcome"], "unverified", "{filler}");
        assert_eq!(warnings(&started.json), [""; 0]);
        assert!(host.call(STATUS, json!({"job_id": filler}))["jobs"].is_array());
    }
}

#[test]
fn quoted_numbers_flags_and_lists_mean_what_they_say() {
    let world = World::scripted([fix(), done()]);

    let result = world.job(json!({
        "wait": "50", "read_only": "true", "isolate": "False", "max_cost": "0.5",
        "files": r#"["calc.sh", "check.sh:1-1"]"#,
    }));

    assert_eq!(result["status"], "completed");
    assert_eq!(world.read("calc.sh"), BROKEN);
    assert_has(world.model.request(0).task(), "1|. ./calc.sh");
}

#[test]
fn every_name_of_a_tier_reaches_its_model() {
    let world = World::new(MockModel::always(done()));
    for (name, id) in [
        ("deepseek-v4-flash", "deepseek-flash"),
        ("deepseek-flash", "deepseek-flash"),
        ("flash", "deepseek-flash"),
        ("pro", "deepseek-v4-pro"),
    ] {
        assert_eq!(world.job(json!({"model": name}))["status"], "completed");
        assert_eq!(world.model.last_request().model(), id);
    }
}

#[test]
fn an_unknown_argument_is_named_in_a_result_and_in_a_refusal() {
    let world = World::scripted([fix(), done()]);

    let result = world.job(json!({"timeout": 5}));
    assert_eq!(warnings(&result.json), [r#"Unknown argument "timeout" was ignored."#]);

    let refusal = world.host().call(RESULT, json!({"jobId": result.job_id()}));
    assert_refused(&refusal, "job_id is required");
    assert_refused(&refusal, r#""jobId""#);
}

#[test]
fn a_bad_argument_is_refused_by_name_before_a_job_exists() {
    let world = World::scripted([]);
    let mut host = world.host();
    for (name, value, words) in [
        ("prompt", json!(" "), "prompt is required"),
        ("readOnly", json!(true), "Write it as read_only"),
        ("isolation", json!("worktree"), "Write it as isolate"),
        ("hide", json!([".env"]), "Put hide in the config"),
        ("prompt", json!({"text": "x"}), "prompt must be a string"),
        ("prompt", json!("x".repeat((1 << 20) + 1)), "over the limit"),
        ("wait", json!("soon"), "wait must be a positive number"),
        ("max_cost", json!(-1), "max_cost must be a positive number"),
        ("max_cost", json!("NaN"), "max_cost must be a positive number"),
        ("read_only", json!("maybe"), "read_only must be true or false"),
        ("files", json!([1]), "files must be a list of strings"),
        ("write", json!(["a["]), "write has a bad glob"),
        ("model", json!("gpt"), "deepseek-v4-flash or deepseek-v4-pro"),
        ("cwd", json!("no/such"), "no/such"),
        ("cwd", json!("calc.sh"), "not a directory"),
        ("cwd", json!("/"), "Pass the project's absolute path"),
        ("cwd", json!("~"), "Pass the project's absolute path"),
    ] {
        let mut arguments = json!({"prompt": "Fix add"});
        arguments[name] = value;
        let refusal = host.call(START, arguments);
        assert_refused(&refusal, words);
        assert!(refusal.text.len() < 400, "{}", refusal.text);
    }
    assert_eq!(host.call(STATUS, json!({}))["jobs"], json!([]));
}

#[test]
fn a_job_id_is_never_a_path() {
    let world = World::scripted([]);
    world.write(".reasonix/x.json", r#"{"id": "x", "status": "completed"}"#);
    let mut host = world.host();
    for tool in [STATUS, RESULT, "reasonix_cancel_task", "reasonix_resume_task", "reasonix_changes"]
    {
        for id in ["../x", world.path(".reasonix/x").to_str().unwrap(), "task-a/../../x", "a\0b"] {
            assert_refused(
                &host.call(tool, json!({"job_id": id, "action": "undo"})),
                "Unknown job",
            );
        }
    }
}

#[test]
fn a_relative_cwd_is_resolved_once_from_the_hosts_project() {
    let world = World::scripted([edit("a.txt", "old", "new"), done()]);
    world.write("sub/a.txt", "old\n").write("sub/sub/a.txt", "old\n");
    let mut server = world.reasonix();
    server.current_dir("/").env("CLAUDE_PROJECT_DIR", world.project());

    let arguments = json!({"prompt": "Edit", "cwd": "sub", "wait": 50});
    let result = McpClient::connect(&mut server).call(START, arguments);

    assert_eq!(result["changes"], json!(["M a.txt +1 -1"]));
    assert_eq!([world.read("sub/a.txt"), world.read("sub/sub/a.txt")], ["new\n", "old\n"]);
}

#[cfg(unix)]
#[test]
fn write_may_name_a_file_through_a_link_to_the_project() {
    let world = World::scripted([fix(), done()]);
    let link = world.path("../link");
    std::os::unix::fs::symlink(world.path(""), &link).unwrap();

    let result = world.job(json!({"cwd": link, "write": [link.join("calc.sh")]}));

    assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]));
}

#[test]
fn a_job_whose_project_is_moved_away_fails() {
    let gate = reasonix_testkit::Gate::new();
    let world = World::scripted([done().after(&gate)]);
    let mut host = world.host();
    let call = host.start_call(START, json!({"prompt": "Look", "wait": 50}));
    world.model.wait_for_requests(1);

    let project = world.path("calc.sh").parent().unwrap().to_owned();
    std::fs::rename(&project, project.with_file_name("moved")).unwrap();

    let result = host.finish_call(call);
    assert_eq!(result["outcome"], "incomplete");
    assert_has(result.string("error"), "deleted or moved");
}
