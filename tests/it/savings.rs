//! `reasonix savings`, on logs of the hosts' shapes.

use serde_json::{Value, json};

use crate::hosts::{claude_delegates, hook};
use crate::logs::{Log, REQUEST_USD, START};
use crate::support::*;

fn savings(world: &World, flags: &[&str]) -> Value {
    world.cli(&[&["savings", "--json"], flags].concat()).json()
}

#[track_caller]
fn assert_dollars(actual: &Value, expected: f64) {
    assert!((actual.as_f64().unwrap() - expected).abs() < 1e-9, "{actual} is not {expected}");
}

/// A turn in which the host does the work itself, in this many requests.
fn works(log: &mut Log, prompt: &str, requests: usize, tool: &str) {
    log.prompt(prompt);
    for _ in 1..requests {
        log.calls("t", tool, json!({"file_path": "calc.sh"})).result("t", "ok", Value::Null);
    }
    log.says("Done.");
}

#[test]
fn each_request_is_counted_once_across_blocks_forks_and_subagents() {
    let world = World::scripted([]);
    let mut log = Log::claude(&world, "s");
    works(&mut log, "Look", 3, "Read");
    // Older versions log a reply's final count only on its last line.
    log.lines[2]["message"]["usage"]["output_tokens"] = json!(1);
    let mut subagent = Log::claude(&world, "s");
    subagent.path = log.path.with_extension("").join("subagents/agent-a.jsonl");
    subagent.says("Found it.").save(&world);
    log.line(json!({"type": "progress", "data": {"message": subagent.lines[1]}})).save(&world);
    log.path.set_file_name("fork.jsonl");
    log.prompt("More").says("Done.").save(&world);

    let spent = &savings(&world, &[])["spent"];

    let counts =
        ["sessions", "requests", "input", "cached", "cache_write", "output"].map(|it| &spent[it]);
    assert_eq!(json!(counts), json!([2, 5, 505_000, 500_000, 5000, 2500]));
    assert_dollars(&spent["cost_usd"], 5.0 * REQUEST_USD);
}

#[test]
fn codex_is_counted_in_its_new_and_its_old_form() {
    let world = World::scripted([]);
    let mut new = Log::codex(&world, "new");
    new.message("UserMessage", "Go").request().request().save(&world);
    let mut subagent = Log::codex(&world, "sub");
    subagent.lines[0]["payload"]["parent_thread_id"] = json!("new");
    subagent.request().save(&world);
    let mut old = Log::codex(&world, "old");
    old.path = world.home().join(".codex/archived_sessions/rollout-old.jsonl");
    old.payload("turn_context", json!({"model": "gpt-6.3-astra"})).request();
    old.lines.retain(|line| line["type"] != "token_usage_record");
    old.lines.push(old.lines[2].clone());
    old.save(&world);

    let spent = &savings(&world, &[])["spent"];

    assert_eq!(
        json!([spent["sessions"], spent["requests"], spent["input"]]),
        json!([2, 4, 404_000])
    );
    assert_dollars(
        &spent["cost_usd"],
        4.0 * (100_000.0 * 0.4 + 1000.0 * 10.0 + 500.0 * 40.0) / 1e6,
    );
}

#[test]
fn the_hour_cache_costs_more_and_a_model_without_a_price_is_named() {
    let world = World::scripted([]);
    let mut log = Log::claude(&world, "s");
    log.usage["cache_creation"] = json!({"ephemeral_1h_input_tokens": 400});
    log.prompt("Go").says("Done.").model = "home-made";
    log.says("Done.").save(&world);

    let spent = &savings(&world, &[])["spent"];
    assert_dollars(&spent["cost_usd"], REQUEST_USD + 400.0 * (8.0 - 5.0) / 1e6);
    assert_eq!(json!([spent["requests"], spent["unpriced_models"]]), json!([2, ["home-made"]]));
    let screen = world.cli(&["savings"]).stdout;
    assert_has(&screen, "No price is known for home-made");
    assert_has(&screen, "pays in quota");
}

#[test]
fn only_this_project_and_these_days_count_unless_more_is_asked_for() {
    let world = World::scripted([]);
    let mut here = Log::claude(&world, "here");
    here.cwd = world.path(".claude/worktrees/gone");
    here.ago(40 * 86_400)
        .prompt("Old")
        .says("Done.")
        .ago(0)
        .prompt("New")
        .says("Done.")
        .save(&world);
    let mut elsewhere = Log::claude(&world, "elsewhere");
    elsewhere.cwd = world.root().join("project-2");
    elsewhere.prompt("Go").says("One.").says("Two.").save(&world);

    let requests = |flags: &[&str]| savings(&world, flags)["spent"]["requests"].take();
    assert_eq!([&[][..], &["--days", "60"], &["--all"]].map(requests), [1, 2, 3]);
}

#[test]
fn a_delegation_has_its_wake_ups_and_misses_and_is_a_loss_once_undone() {
    let looks = (0..12).map(|number| shell(&format!("echo {number}")));
    let world = World::scripted(looks.chain([fix(), done()]));
    let mut log = Log::claude(&world, "s");
    let result = claude_delegates(&world, log.prompt("Fix add"), "toolu_1", json!({}));
    log.result("toolu_1", "It was moved to the background", Value::Null).says("Waiting.");
    works(&mut log, "Meanwhile, a question", 2, "Read");
    log.user("<task-notification>Reasonix job x is running".into(), json!({})).says("Waiting.");
    log.user(format!("<task-notification><result>{}</result>", result.text).into(), json!({}));
    log.says("Fixed.").save(&world);

    let kept = &savings(&world, &[])["delegated"];
    assert_eq!(json!([kept["jobs"], kept["lost_jobs"], kept["host_requests"]]), json!([1, 0, 4]));
    assert_dollars(&kept["host_usd"], 4.0 * REQUEST_USD);
    assert_eq!(kept["worker_usd"], result["usage"]["cost_usd"]);
    assert!(kept["estimated_saved_usd"].as_f64() > Some(0.1), "{kept}");

    log.lines.pop();
    log.usage = json!({"cache_creation_input_tokens": 101_000, "output_tokens": 500});
    log.says("Fixed.").save(&world);
    world.cli(&["undo", result.job_id()]);

    let report = savings(&world, &[]);
    let undone = &report["delegated"];
    let turn = &undone["turns"][0];
    assert_eq!(json!([turn["jobs"][0]["result"], turn["cache_misses"]]), json!(["undone", 1]));
    assert!(undone["estimated_saved_usd"].as_f64() < Some(-0.5), "{undone}");
    assert_has(report["advice"][0]["action"].as_str().unwrap(), "lost its cache while it waited");
    assert_has(world.cli(&["savings"]).stdout, "lost");
}

#[test]
fn jobs_are_found_by_their_reply_or_their_prompt_and_others_are_set_apart() {
    let world = World::scripted([done(), done()]);
    let mut log = Log::claude(&world, "s");
    let cleaned_up = json!({"job_id": "task-gone", "outcome": "verify_failed",
        "usage": {"input": 9, "cached": 0, "output": 9, "requests": 9, "cost_usd": 0.25}});
    log.prompt("Go").calls("a", START, json!({})).result("a", &cleaned_up.to_string(), Value::Null);
    log.says("It failed.").save(&world);
    hook(&world, "turn-start", log.input(json!({"prompt": "/reasonix-run --read-only Why?"})));
    world.cli(&["run", "From a terminal"]);

    let report = savings(&world, &[]);

    let facts =
        |turn: &Value| json!([turn["prompt"], turn["host_requests"], turn["jobs"][0]["result"]]);
    let turns: Vec<_> =
        report["delegated"]["turns"].as_array().unwrap().iter().map(facts).collect();
    assert_eq!(json!(turns), json!([["/reasonix-run Why?", 0, "kept"], ["Go", 2, "failed"]]));
    assert_dollars(&report["delegated"]["turns"][1]["worker_usd"], 0.25);
    assert_eq!(report["other_jobs"]["jobs"], 1);
}

#[test]
fn long_editing_turns_could_be_delegated_at_the_users_own_success_rate() {
    let world = World::scripted(std::iter::repeat_with(done).take(20));
    let mut log = Log::claude(&world, "s");
    for (prompt, requests, tool) in [
        ("small", 3, "Edit"),
        ("do it", 12, "Edit"),
        ("research", 30, "Read"),
        ("dearest", 20, "Write"),
    ] {
        works(&mut log, prompt, requests, tool);
    }
    log.save(&world);

    let report = savings(&world, &[]);
    let could = &report["could_delegate"];
    let prompts: Vec<_> =
        could["dearest"].as_array().unwrap().iter().map(|it| &it["prompt"]).collect();
    assert_eq!(json!([could["turns"], prompts]), json!([2, ["dearest", "do it"]]));
    assert_dollars(&could["cost_usd"], 32.0 * REQUEST_USD);
    assert_has(report["advice"][0]["action"].as_str().unwrap(), "--share-conversation");
    assert_has(world.cli(&["savings"]).stdout, "We assume that 70% of jobs succeed");

    world.user_config("repair_rounds = 0\nescalation = []");
    assert_eq!(world.job(json!({"verify": VERIFY})).string("outcome"), "verify_failed");
    let after = &savings(&world, &[])["could_delegate"];
    assert_dollars(&after["estimated_success_rate"], 1.4 / 3.0);
    assert!(
        after["dearest"][0]["estimated_usd"].as_f64()
            > could["dearest"][0]["estimated_usd"].as_f64()
    );
    assert_has(world.cli(&["savings"]).stdout, "from your jobs, 0 of 1");
}

#[test]
fn prompts_stay_text_and_lose_their_secrets_on_the_screen_and_the_page() {
    let world = World::scripted([]);
    let secret = "pk9Xw2Lr7Qm4Zt8Vb3Nc6Hd1";
    world.write(".gitignore", ".env\n").write(".env", format!("PAYMENT_KEY={secret}\n"));
    let mut log = Log::claude(&world, "s");
    works(&mut log, &format!("<script>x</script> \x1b[2J {secret}"), 20, "Edit");
    log.prompt("Go").model = "<img src=x>";
    log.says("Done.").save(&world);

    let screen = world.cli(&["savings", "--report", "page.html"]).stdout;

    let page = world.read("page.html");
    assert_has(&page, "&lt;script&gt;x&lt;/script&gt; [2J [redacted");
    assert_eq!(page.matches("<svg").count(), 2);
    assert!(!page.contains("<script") && !page.contains("<img") && !screen.contains('\x1b'));
    assert!(![page, screen.clone(), savings(&world, &[]).to_string()].concat().contains(secret));
    assert!(screen.lines().count() <= 24, "{screen}");
}

#[test]
fn damage_and_an_empty_history_are_no_errors() {
    let world = World::scripted([]);
    let none = world.cli(&["savings", "--report", "page.html"]);
    assert_eq!((none.code, savings(&world, &[])["spent"]["cost_usd"].take()), (0, json!(0.0)));
    assert_has(none.stdout + &world.read("page.html"), "No session of Claude Code or Codex");

    let mut log = Log::claude(&world, "s");
    let path = log.prompt("Go").line(json!({"type": "new-kind"})).says("Done.").save(&world);
    let saved = format!("\u{feff}{}", world.read(&path).replace('\n', "\r\n"));
    let damaged = saved + "{\"type\":\"assistant\",\"message\":{\"usage\":7}}\n{\"type\":\"assis";
    world.write(&path, &damaged).write(path.with_file_name("other.jsonl"), "{\"format\": 2030}\n");

    let report = savings(&world, &["--all"]);
    let unreadable = json!([report["unreadable"]["lines"], report["unreadable"]["files"]]);
    assert_eq!((&report["spent"]["requests"], unreadable), (&json!(1), json!([2, 1])));
    assert_has(world.cli(&["savings"]).stdout, "2 lines (");
    assert_eq!(world.read(&path), damaged);
}
