//! The `review` argument of a task.

use reasonix_testkit::{Reply, ToolResult};
use serde_json::json;

use crate::scenes::assert_outcome;
use crate::support::*;

fn block() -> Reply {
    let findings = json!([{"file": "calc.sh", "line": 2, "risk": "It overflows", "fix": "Use bc"}]);
    Reply::text(format!("BLOCK: large sums are wrong\n{findings}"))
}

fn reviewed(world: &World) -> ToolResult {
    world.job(json!({"verify": VERIFY, "review": true}))
}

#[test]
fn a_fresh_reviewer_reads_the_task_the_diff_and_the_evidence() {
    let world = World::scripted([fix(), done(), Reply::text("ALLOW: the sign is right now")]);

    let result = reviewed(&world);

    assert_outcome(&result, "verified");
    assert_eq!(
        result["review"],
        json!({"verdict": "ALLOW", "reason": "the sign is right now", "findings": []})
    );
    let request = world.model.last_request();
    assert_eq!((request.turn(), request.model()), (0, "deepseek-v4-pro"));
    ["Fix add", "+  echo $(($1 + $2))", VERIFY]
        .iter()
        .for_each(|words| assert_has(request.task(), words));
    assert_eq!(result["usage"]["requests"], 3);
}

#[test]
fn a_block_goes_back_for_one_repair() {
    let repair = edit("calc.sh", "$1 + $2", "$2 + $1");
    let world =
        World::scripted([fix(), done(), block(), repair, done(), Reply::text("ALLOW: sound")]);

    let result = reviewed(&world);

    assert_outcome(&result, "verified");
    assert_has(world.model.request(3).last_message(), "calc.sh:2: It overflows");
    assert_eq!(
        (&result["review"]["verdict"], &result["verify"]["attempts"]),
        (&json!("ALLOW"), &json!(2))
    );
}

#[test]
fn a_block_that_stands_makes_the_job_suspect() {
    let world = World::scripted([fix(), done(), block(), done(), block()]);

    let result = reviewed(&world);

    assert_outcome(&result, "suspect");
    assert_eq!(result["review"]["findings"][0]["risk"], "It overflows");
    assert_eq!(warnings(&result.json), ["The review blocks it: large sums are wrong"]);
}

#[test]
fn a_review_that_fails_is_no_allow_and_costs_no_repair() {
    let world = World::scripted([fix(), done(), Reply::error(401, "Bad key")]);

    let result = reviewed(&world);

    assert_outcome(&result, "suspect");
    assert_eq!(result["review"]["verdict"], "BLOCK");
}

#[test]
fn work_that_fails_its_check_is_not_reviewed() {
    let world = World::scripted([edit("calc.sh", "$1 - $2", "$1 * $2"), done()]);
    world.user_config("repair_rounds = 0\nescalation = []");

    let result = reviewed(&world);

    assert_outcome(&result, "verify_failed");
    assert!(result["review"].is_null());
}
