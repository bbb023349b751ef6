//! The review gate looks only at what changed during the host's turn.

use reasonix_testkit::{MockModel, Reply};

use super::*;
use crate::review::{allow, block, edited};

/// The gate is on, and the user has an edit and a new file of their own.
fn dirty(replies: impl IntoIterator<Item = Reply>) -> World {
    let world = edited(MockModel::scripted(replies));
    world.user_config("review_gate = true").write("draft.txt", "the user's draft\n");
    world
}

fn at(world: &World, event: &str) -> Value {
    hook(world, event, json!({"session_id": "s", "cwd": world.project()}))
}

#[test]
fn a_turn_that_changes_nothing_costs_no_request() {
    let world = dirty([]);
    at(&world, "session-start");
    assert_eq!(at(&world, "stop"), Value::Null);

    world.write("between.txt", "the user again\n");
    assert_eq!(at(&world, "turn-start"), Value::Null);
    world.commit("The user's work, committed by the host");

    assert_eq!(at(&world, "stop"), Value::Null);
    assert_eq!(world.model.request_count(), 0);
}

#[test]
fn the_reviewer_sees_the_turns_lines_and_not_the_users() {
    let world = dirty([block()]);
    let repository = || world.git(&["count-objects"]) + &world.git(&["diff", "--cached"]);
    let before = repository();
    at(&world, "turn-start");

    world.write("calc.sh", format!("{FIXED}sub() {{ :; }}\n")).write("new.sh", "echo new\n");

    assert_eq!(at(&world, "stop")["decision"], "block");
    let request = world.model.last_request();
    assert!(request.mentions("+sub() {") && request.mentions("+echo new"));
    assert!(!request.mentions("$1 - $2") && !request.mentions("the user's draft"));
    assert_eq!(repository(), before);
}

#[test]
fn throwing_the_users_work_away_is_a_change() {
    let world = dirty([allow()]);
    at(&world, "turn-start");

    world.git(&["stash", "--include-untracked"]);
    at(&world, "stop");

    let request = world.model.last_request();
    assert!(request.mentions("-the user's draft") && request.mentions("+  echo $(($1 - $2))"));
}

#[test]
fn a_commit_of_the_turn_is_seen_and_one_that_was_only_checked_out_is_not() {
    let world = dirty([allow()]);
    world.git(&["switch", "--quiet", "--create", "theirs"]);
    world.write("theirs.txt", "a colleague's line\n").git(&["add", "theirs.txt"]);
    world.git(&["commit", "--quiet", "--date=2020-01-01T00:00:00", "--message=Theirs"]);
    world.git(&["switch", "--quiet", "main"]);
    at(&world, "turn-start");

    world.git(&["switch", "--quiet", "theirs"]);
    world.write("hosts.txt", "the host's line\n").git(&["add", "hosts.txt"]);
    world.git(&["commit", "--quiet", "--date=now", "--message=Mine"]);
    at(&world, "stop");

    let request = world.model.last_request();
    assert!(request.mentions("+the host's line") && !request.mentions("a colleague's line"));
}

#[test]
fn a_turn_goes_on_until_it_has_a_verdict() {
    let world = dirty([Reply::error(402, "Insufficient Balance"), allow()]);
    at(&world, "turn-start");
    world.write("first.txt", "before the second prompt\n");
    hook(&world, "session-start", json!({"session_id": "s", "source": "compact"}));
    at(&world, "turn-start");
    assert!(at(&world, "stop")["systemMessage"].is_string());

    at(&world, "turn-start");
    assert_eq!(at(&world, "stop"), Value::Null);
    assert!(world.model.request(1).mentions("+before the second prompt"));

    at(&world, "turn-start");
    at(&world, "stop");
    assert_eq!(world.model.request_count(), 2);
}

#[test]
fn with_the_gate_off_nothing_is_copied() {
    let world = edited(MockModel::scripted([]));
    at(&world, "turn-start");
    assert!(!world.home().join(".local/state").exists());
}
