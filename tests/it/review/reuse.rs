//! When an earlier verdict will do.

use super::*;

#[test]
fn the_same_tree_gets_the_same_verdict_at_no_cost() {
    let world = edited(MockModel::scripted([block()]));
    world.write("new.txt", "new\n");
    let first = review(&world, json!({}));
    world.write("calc.sh", FIXED).git(&["add", "--all"]);

    let second = review(&world, json!({}));

    assert_verdict(&second, "BLOCK");
    assert_eq!((second.job_id(), &second["findings"]), (first.job_id(), &first["findings"]));
    assert_eq!((&second["reused"], &second["usage"]["requests"]), (&json!(true), &json!(0)));
    assert_eq!(second["usage"]["cost_usd"], 0.0);
}

#[test]
fn two_calls_at_once_share_one_review() {
    let world = edited(MockModel::scripted([allow()]));
    let mut host = world.host();

    let calls = [(); 2].map(|()| host.start_call("reasonix_review_changes", json!({})));

    let [first, second] = calls.map(|call| host.finish_call(call));
    assert_eq!(first.job_id(), second.job_id());
}

#[test]
fn another_focus_model_or_tree_is_reviewed_afresh() {
    let world = edited(MockModel::always(allow()).also_serving("other"));
    let is_fresh = |arguments| {
        let before = world.model.request_count();
        assert_verdict(&review(&world, arguments), "ALLOW");
        world.model.request_count() > before
    };
    assert!(is_fresh(json!({})));
    assert!(is_fresh(json!({"focus": "races"})));
    assert!(!is_fresh(json!({})));

    world.user_config("model_pro = \"other\"");
    assert!(is_fresh(json!({})));
    for lock in ["one\n", "two\n"] {
        world.write("Cargo.lock", lock);
        assert!(is_fresh(json!({})));
    }
    world.write("calc.sh", FIXED.replace('+', "*"));
    assert!(is_fresh(json!({})));
    // The diff stays the same, and the code around it doesn't.
    world.write("check.sh", "exit 1\n").git(&["commit", "--quiet", "-m", "Other", "check.sh"]);
    assert!(is_fresh(json!({})));
}
