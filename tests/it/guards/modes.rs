//! `read_only`, `write` and review mode hold whatever the model calls.

use reasonix_testkit::Reply;
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

fn tries_to_write() -> Reply {
    write_file("by-tool", "x")
        .and_call("run_command", json!({"command": "touch by-shell; rm calc.sh"}))
}

#[cfg(unix)]
#[test]
fn a_read_only_job_changes_nothing_by_tool_shell_child_or_resume() {
    for (sandbox, config) in sandboxes().iter().zip(["sandbox = \"off\"", ""]) {
        let child = Reply::call("delegate_task", json!({"prompt": "Child", "read_only": false}));
        let world = World::new(by_prompt([
            ("Parent", vec![tries_to_write(), child, done(), tries_to_write(), done()]),
            ("Child", vec![tries_to_write(), done()]),
        ]));
        world.user_config(config);
        let mut host = Host::under(&world, sandbox);

        let first = host.run("Parent", json!({"read_only": true}));
        let resumed = host.resume(&first);

        assert_outcome(&resumed, "unverified");
        assert_eq!(world.model.request_count(), 7);
        assert_eq!(world.git(&["status", "--porcelain"]), "");
        tool_results(&world)[3..].iter().for_each(|refusal| assert_has(refusal, "read-only"));
    }
}

#[test]
fn write_binds_tools_children_and_resumes() {
    let both = |name: &str| {
        let outside = json!({"path": format!("{name}.txt"), "content": "x"});
        write_file(&format!("src/deep/{name}.py"), "x").and_call("write_file", outside)
    };
    let wider = Reply::call("delegate_task", json!({"prompt": "Child", "write": ["**"]}));
    let world = World::new(by_prompt([
        ("Parent", vec![both("a"), wider, done(), both("c"), done()]),
        ("Child", vec![both("b"), done()]),
    ]));
    let mut host = Host::of(&world);

    let first = host.run("Parent", json!({"write": ["*.py"]}));
    let resumed = host.resume(&first);

    assert_outcome(&resumed, "unverified");
    assert_eq!(resumed["touchedFiles"], json!(["src/deep/a.py", "src/deep/b.py", "src/deep/c.py"]));
    assert_has(&tool_results(&world)[1], "*.py");
}

#[test]
fn a_reviewer_changes_nothing_even_when_resumed() {
    let attempt = || tries_to_write().and_call("delegate_task", json!({"prompt": "Write"}));
    let world = World::scripted([attempt(), Reply::text("ALLOW: fine"), attempt(), done()]);
    world.write("calc.sh", FIXED);
    let mut host = Host::of(&world);

    let review = host.0.call("reasonix_review_changes", json!({"wait": 50}));
    assert_has(host.result(review.job_id()).string("summary"), "Reviewed; 0 findings; 2 requests");
    host.resume(&review);

    assert_eq!(tool_results(&world).len(), 6);
    assert_eq!(world.git(&["status", "--porcelain"]), " M calc.sh\n");
}
