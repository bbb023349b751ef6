//! Few tokens, and most of them cached. Prompts here are what DeepSeek's own renderer makes.

use reasonix_testkit::{Gate, MockModel, Reply};
use serde_json::json;

use crate::support::*;

#[test]
fn the_prompt_only_grows_across_turns_steering_repair_and_resume() {
    for model in ["flash", "pro"] {
        let gate = Gate::new();
        let keys_out_of_order =
            Reply::raw_call("read_file", r#"{ "range":"1-2", "path":"calc.sh" }"#);
        let world = World::scripted([
            keys_out_of_order.after(&gate),
            Reply::text("Now let me fix it."),
            done(),
            fix(),
            done(),
            shell("echo 完成"),
            done(),
        ]);
        let mut host = world.host();
        let task = json!({"prompt": "Fix add", "verify": VERIFY, "model": model});
        let id = host.call("reasonix_start_task", task)["job_id"].clone();
        world.model.wait_for_requests(1);
        host.call("reasonix_resume_task", json!({"job_id": id, "instruction": "Keep it short"}));
        gate.open();
        host.call("reasonix_get_result", json!({"job_id": id, "wait": 50}));
        let more = json!({"job_id": id, "verify": "test -s calc.sh", "network": true, "wait": 50});
        assert_eq!(host.call("reasonix_resume_task", more)["outcome"], "verified");

        let requests = world.model.requests();
        assert_eq!(requests.len(), 7);
        for words in ["Keep it short", "the check fails", "test -s calc.sh", "may use the network"]
        {
            assert_has(requests[6].prompt(), words);
        }
        for (pair, bills) in requests.windows(2).zip(world.model.billed().windows(2)) {
            assert!(pair[1].extends(&pair[0]), "{model}: {:?}", pair[1]);
            assert!(bills[1].cached + 128 > bills[0].input, "{model}: {bills:?}");
        }
    }
}

#[test]
fn jobs_share_their_prompt_up_to_what_sets_them_apart() {
    let (one, other) = (World::new(MockModel::always(done())), World::scripted([done()]));
    one.write("AGENTS.md", "Use tabs.\n");
    one.job(json!({}));
    one.job(json!({"prompt": "Explain", "read_only": true, "files": ["calc.sh"]}));
    one.job(json!({"prompt": "Tidy", "write": ["*.sh"], "network": true, "verify": "true"}));
    other.job(json!({}));

    let first = one.model.request(0);
    let (fixed_part, opening) = first.prompt().split_once("# The project's guidelines").unwrap();
    assert_has(fixed_part, "delegate_task");
    assert!(other.model.request(0).prompt().starts_with(fixed_part));
    let project_part = &first.prompt()[..fixed_part.len() + opening.find("# Task").unwrap()];
    assert_has(project_part, "Use tabs.");
    assert!(one.model.requests().iter().all(|request| request.prompt().starts_with(project_part)));
    assert!(one.model.billed()[2].cached > 0);
}

#[test]
fn files_arrive_in_the_first_message_and_are_not_paid_for_twice() {
    let long: String = (1..=50).map(|n| format!("line number {n}\n")).collect();
    let world = World::scripted([read("long.txt"), done()]);
    world
        .write("long.txt", &long)
        .write("part.txt", "one\ntwo\nthree\n")
        .write("../home/.ssh/id_rsa", "private");

    let result = world.job(
        json!({"files": ["long.txt", "part.txt:2-2", "gone.txt", "../home/.ssh/id_rsa"], "read_only": true}),
    );

    let request = world.model.last_request();
    assert_has(request.task(), "50|line number 50");
    assert_has(request.task(), "2|two");
    assert!(!request.mentions("3|three") && !request.mentions("|private"));
    assert!(request.task().ends_with("Fix add"));
    assert!(!request.last_tool_result().contains("line number"), "{}", request.last_tool_result());
    let [gone, secret] = warnings(&result.json)[..] else { panic!("{}", result.text) };
    assert_has(gone, "gone.txt was not preloaded");
    assert_has(secret, "id_rsa was not preloaded");
}

#[test]
fn a_file_with_no_room_is_left_out_and_can_still_be_read() {
    let world = World::scripted([read("big.txt"), done()]);
    world.write("big.txt", "a line of some thirty letters\n".repeat(250));
    world.user_config("context_tokens = 9000");

    let result = world.job(json!({"files": ["big.txt", "calc.sh"]}));

    assert_has(warnings(&result.json).concat(), "big.txt was not preloaded. There is no room");
    assert_has(world.model.request(0).task(), "add() {");
    assert_has(world.model.request(1).last_tool_result(), "250|a line");
}

#[test]
fn the_first_message_has_agents_md_or_else_claude_md_and_a_map() {
    let world = World::new(MockModel::always(done()));
    let opening = |cwd: &str| {
        world.job(json!({"cwd": cwd}));
        world.model.last_request().task().to_owned()
    };
    world.write("CLAUDE.md", "Use spaces.\n").write("sub/a.txt", "");
    assert_has(opening("."), "Use spaces.");

    world.write("AGENTS.md", "Use tabs.\n");
    let both = opening(".");
    assert!(both.contains("Use tabs.") && !both.contains("Use spaces."), "{both}");
    assert_has(both, "check.sh");
    assert_has(opening("sub"), "Use tabs.");
}
