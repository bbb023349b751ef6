//! What a worker is told, and may do, when its job goes on.

use serde_json::json;

use crate::support::*;

#[test]
fn a_question_that_is_resumed_with_write_may_write_those_files_alone() {
    let both = fix().and_call("write_file", json!({"path": "other.txt", "content": "x"}));
    let world = World::scripted([read("calc.sh"), done(), both, done()]);
    world.user_config(&format!("verify = {VERIFY:?}"));
    let question = world.job(json!({"prompt": "Why is add wrong?", "read_only": true}));

    let terms = json!({"job_id": question.job_id(), "write": ["calc.sh"], "wait": 50});
    let fixed = world.host().call("reasonix_resume_task", terms);

    assert_eq!((fixed.string("outcome"), world.read("calc.sh")), ("verified", FIXED.into()));
    assert!(!world.exists("other.txt"));
    assert!(world.model.last_request().mentions("no longer read-only"));
}

#[test]
fn a_resume_names_the_files_that_others_changed_and_none_that_the_worker_did() {
    let reads = ["edited", "gone", "same", "own"]
        .iter()
        .fold(read("calc.sh"), |reply, path| reply.and_call("read_file", json!({"path": path})));
    let changes = fix().and_call("delete_file", json!({"path": "own"}));
    let world = World::scripted([reads, changes, done(), done(), done()]);
    for path in ["edited", "gone", "same", "own"] {
        world.write(path, "old\n");
    }
    let resume = |id: &str| {
        let terms = json!({"job_id": id, "instruction": "Wrap up", "wait": 50});
        world.host().call("reasonix_resume_task", terms)
    };
    let second = resume(world.job(json!({})).job_id());
    assert!(!world.model.last_request().mentions("have changed since"));

    world.write("edited", "the user's\n");
    std::fs::remove_file(world.path("gone")).unwrap();
    resume(second.job_id());

    let request = world.model.last_request();
    assert!(request.mentions("since you last saw them: edited, gone (deleted). Read"));
    assert_has(request.last_message(), "Wrap up");
}
