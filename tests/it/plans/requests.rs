//! Plans as hosts send them, and as people write them in files.

use super::*;

#[test]
fn a_plan_that_cannot_work_is_refused_by_task_before_any_request() {
    let world = World::scripted([]);
    let waits = |after: Value| json!({"prompt": "x", "after": after});
    let mut host = world.host();
    for (tasks, words) in [
        (json!([]), "tasks is required"),
        (json!([{"prompt": "x"}, {"prompt": " "}]), "task 2: prompt is required"),
        (json!([{"prompt": "x"}, "y"]), "task 2 must be an object"),
        (json!(vec![json!({"prompt": "x"}); 51]), "Task 51"),
        (json!([waits(json!([])), {"prompt": "x".repeat(1 << 20)}]), "With task 2"),
        (json!([waits(json!([1]))]), "circular: task 1 waits for task 1."),
        (
            json!([waits(json!([2])), waits(json!([3])), waits(json!([2]))]),
            "task 2 waits for task 3, which waits for task 2.",
        ),
        (json!([waits(json!([])), waits(json!([0]))]), "Task 2: after has 0"),
        (json!([waits(json!([2]))]), "Task 1: after has 2"),
        (json!([waits(json!(["soon"]))]), "task 1: after must be a list of integers"),
        (json!([{"prompt": "x", "write": ["a["]}]), "Task 1: write has a bad glob"),
        (json!([{"prompt": "x", "attempts": 2}]), "Task 1: More than one attempt needs verify"),
        (json!([{"prompt": "x", "verify": true}]), "task 1: verify must be a string"),
    ] {
        let refusal = host.call(BATCH, json!({"tasks": tasks}));
        assert!(refusal.is_error, "{}", refusal.text);
        assert_has(refusal.text, words);
    }
    assert_eq!(host.call("reasonix_get_status", json!({}))["jobs"], json!([]));
}

#[test]
fn a_hosts_slips_in_a_plan_mean_what_they_say() {
    let world = playing(|task, turn, _| fixing(task, turn));
    let tasks = json!([
        {"prompt": "a", "verify": "null", "write": ["null"], "attempts": 0, "after": null},
        {"prompt": "b", "after": "1", "files": "lib.sh", "title": "B"},
    ]);

    let result = world.host().call(BATCH, json!({"tasks": tasks.to_string(), "wait": "50"}));

    assert_eq!(world.read("lib.sh"), library(&["a", "b"]), "{}", result.text);
    assert!(requests_for(&world, "b")[0].mentions("Fixed a()."));
    assert_eq!(warnings(&result.json), [r#"Unknown argument "title" was ignored."#]);
}

#[test]
fn a_plan_file_is_toml_or_json_however_it_was_saved() {
    let toml = format!(
        "verify = \"{SUITE}\"\n[[tasks]]\nprompt = \"a\"\n[[tasks]]\nprompt = \"b\"\nafter = [1]\n"
    );
    let json = json!({"verify": SUITE, "tasks": [{"prompt": "a"}, {"prompt": "b"}]}).to_string();
    let utf16: Vec<u8> =
        format!("\u{feff}{json}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        toml.clone().into_bytes(),
        format!("\u{feff}{toml}").replace('\n', "\r\n").into_bytes(),
        utf16,
    ] {
        let world = playing(|task, turn, _| fixing(task, turn));
        world.write("../plan", bytes);

        let ran = world.cli(&["batch", "../plan"]);

        assert_eq!((ran.code, world.read("lib.sh")), (0, library(&["a", "b"])), "{ran:?}");
        assert_has(&ran.stdout, "Landed 2 of 2 tasks, 2 proven.");
        assert_has(&ran.stdout, " 2  landed         b  proven");
        assert_has(&ran.stderr, "0 of 2 tasks landed");
    }
}

#[test]
fn a_broken_plan_file_names_its_fault() {
    let world = World::scripted([]);
    for (text, words) in [
        ("[[tasks]]\nprompt = fix it", "line 2"),
        ("{\"tasks\": [\n{prompt}]}", "line 2"),
        ("[[task]]\nprompt = \"x\"", "has the key \"task\""),
        ("isolate = true", "tasks is required"),
    ] {
        world.write("plan", text);
        let ran = world.cli(&["batch", "plan"]);
        assert_eq!(ran.code, 1);
        assert_has(ran.stderr, words);
    }
}
