//! We run `verify`, and the model has no say in it.

use reasonix_testkit::{MockModel, Reply};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

#[test]
fn a_false_claim_meets_repair_then_escalation_then_verify_failed() {
    let world = World::new(MockModel::always(Reply::text("All tests pass.")));

    let result = world.job(json!({"verify": VERIFY}));

    assert_eq!((result.string("status"), result.string("outcome")), ("failed", "verify_failed"));
    let tail = "FAILED: add 2 3 gave -1";
    assert_eq!(
        result["verify"],
        json!({"command": VERIFY, "exit_before": 1, "exit": 1, "attempts": 5, "tail": tail})
    );
    let requests = world.model.requests();
    let ladder: Vec<_> = requests.iter().map(|it| (it.model(), it.effort(), it.turn())).collect();
    let (flash, pro) = ("deepseek-flash", "deepseek-v4-pro");
    assert_eq!(
        ladder,
        [
            (flash, "high", 0),
            (flash, "high", 1),
            (flash, "high", 2),
            (flash, "max", 0),
            (pro, "max", 0)
        ]
    );
    requests[1..].iter().for_each(|request| assert_has(request.last_user_text(), tail));
}

#[test]
fn a_repair_that_works_is_verified() {
    let world = World::scripted([done(), fix(), done()]);
    let result = world.job(json!({"verify": VERIFY}));
    assert_outcome(&result, "verified");
    assert_has(result.string("summary"), "verify passed on attempt 2");
}

#[test]
fn a_rung_after_no_progress_starts_from_the_original_tree_told_what_was_tried() {
    let world = World::scripted([
        edit("calc.sh", "$1 - $2", "$1 * $2"),
        Reply::text("My first idea."),
        fix(),
        done(),
    ]);
    world.user_config("repair_rounds = 0\nescalation = [\"pro\"]");

    let result = world.job(json!({"verify": VERIFY}));

    let rung = world.model.request(2);
    assert_eq!(rung.messages().len(), 2);
    for part in ["Fix add", "+  echo $(($1 * $2))", "FAILED: add 2 3 gave 6"] {
        assert_has(rung.task(), part);
    }
    assert_outcome(&result, "verified");
    assert_eq!(result["model"], "deepseek-v4-pro");
    assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]));
}

#[test]
fn a_job_that_starts_at_the_top_of_the_ladder_does_not_climb_down() {
    let world = World::new(MockModel::always(done()));
    world.user_config("repair_rounds = 0\neffort_pro = \"max\"");
    let result = world.job(json!({"verify": VERIFY, "model": "pro"}));
    assert_outcome(&result, "verify_failed");
    assert_eq!(world.model.request_count(), 1);
}

#[test]
fn a_rung_gets_the_question_that_the_host_answered() {
    let world = World::scripted([Reply::text("BLOCKED: add, or multiply?"), done(), fix(), done()]);
    world.user_config("repair_rounds = 0\nescalation = [\"pro\"]");
    let mut host = Host::of(&world);
    let asked = host.run("Fix add", json!({"verify": VERIFY}));

    assert_outcome(&host.resume(&asked), "verified");

    let rung = world.model.request(2);
    assert_has(rung.task(), "An earlier attempt failed");
    assert_eq!(rung.messages()[2]["content"], "BLOCKED: add, or multiply?");
}

#[test]
fn the_ladder_stops_at_the_budget() {
    let world = World::new(MockModel::always(done().with_usage(1_000_000, 0, 0)));
    let result = world.job(json!({"verify": VERIFY, "max_cost": 0.001}));
    assert_eq!((result.string("outcome"), result.string("phase")), ("incomplete", "budget"));
    assert_eq!(world.model.request_count(), 1);
}

#[test]
fn the_first_change_waits_for_a_slow_baseline() {
    let world = World::scripted([fix(), done()]);
    let mut host = Host::of(&world);
    let id = host.start("Fix add", json!({"verify": format!("{HOLD}; {VERIFY}")}));
    world.model.wait_for_requests(1);
    await_hold(&world.project());
    release(&world.project());

    let result = host.result(&id);

    assert_outcome(&result, "verified");
    assert_eq!(result["verify"]["exit_before"], 1);
}

#[test]
fn a_verify_that_cannot_run_says_so_and_burns_nothing() {
    for (verify, cause) in [
        ("no-such-runner -q", "no-such-runner"),
        ("./check.sh", "Permission denied"),
        ("sh chek.sh", "chek.sh"),
        ("sleep 600", "verify_timeout_ms"),
    ] {
        let world = World::scripted([fix(), done()]);
        if verify.starts_with("sleep") {
            world.user_config("verify_timeout_ms = 200");
        }
        let result = world.job(json!({"verify": verify}));
        assert_outcome(&result, "verify_failed");
        assert_has(result.string("error"), "verify could not run");
        assert_has(result.string("error"), cause);
    }
}

#[test]
fn a_verify_that_the_sandbox_stops_names_the_switch() {
    for sandbox in sandboxes() {
        let world = World::scripted([fix(), done()]);
        let result = Host::under(&world, sandbox).run("Fix", json!({"verify": "touch ~/stamp"}));
        assert_has(result.string("error"), "`writable`");
    }
}

#[test]
fn a_verify_that_fails_in_a_new_way_is_repaired() {
    let world =
        World::scripted([write_file("run", "#!/bin/sh\n"), done(), shell("chmod +x run"), done()]);
    let result = world.job(json!({"verify": "./run"}));
    assert_eq!(
        (&result["verify"]["exit_before"], &result["verify"]["exit"]),
        (&json!(127), &json!(0))
    );
}

#[test]
fn giving_up_honestly_is_not_sent_back_for_repair() {
    let world = World::scripted([Reply::text("BLOCKED: which sum?")]);
    let result = world.job(json!({"verify": VERIFY}));
    assert_outcome(&result, "blocked");
    assert!(result["verify"]["exit"].is_null());
}

#[test]
fn without_verify_the_last_command_is_reported() {
    let result = World::scripted([shell("true"), shell(VERIFY), done()]).job(json!({}));
    assert_outcome(&result, "unverified");
    assert_eq!(result["last_command"], json!({"command": VERIFY, "exit": 1}));
    assert_warns(&result, "The last command failed with exit 1: sh check.sh");

    let result = World::scripted([shell(VERIFY), fix(), done()]).job(json!({"verify": VERIFY}));
    assert!(result["last_command"].is_null());
    assert_eq!(warnings(&result.json), [""; 0]);
}

#[test]
fn a_citation_of_a_line_that_does_not_exist_earns_a_warning() {
    let world = World::scripted([Reply::text("See calc.sh:2 and `src/options.py:88`.")]);
    let result = world.job(json!({"read_only": true}));
    assert_eq!(
        warnings(&result.json),
        ["The answer cites src/options.py:88, which doesn't exist."]
    );
}
