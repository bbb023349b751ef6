//! The cap holds, and no cost is invented, for a model with no price and a reply that breaks off.

use reasonix_testkit::{McpClient, MockModel, Reply, ToolResult};
use serde_json::{Value, json};

use super::{PRICES, priced};
use crate::scenes::*;
use crate::support::*;

const GEMINI: &str = "model_default = \"gemini-9\"";

/// A model that never finishes. Each turn counts for two cents at the stand-in price.
fn endless() -> World {
    let turn = |turn| write_file(&format!("{turn}.txt"), "x").with_usage(10_000, 0, 0);
    let world = World::new(MockModel::with(move |it| turn(it.turn())).also_serving("gemini-9"));
    world.user_config(GEMINI);
    world
}

#[track_caller]
fn assert_capped(result: &ToolResult) {
    assert_eq!(result["phase"], "budget", "{}", result.text);
    assert_eq!(result["usage"]["cost_usd"], Value::Null);
    assert_warns(
        result,
        "gemini-9 has no known price, so max_cost counts it at a stand-in price: $2 input",
    );
}

#[test]
fn a_model_with_no_price_is_capped_at_a_stand_in_price_also_when_resumed() {
    let world = endless();
    let mut host = Host::of(&world);

    let result = host.run("Go on for ever", json!({"max_cost": 0.09}));
    assert_capped(&result);
    assert_has(result.string("error"), "$0.1000, by a stand-in price,");
    assert_eq!(world.model.request_count(), 5);

    assert_capped(&host.resume(&result));
    assert_eq!(world.model.request_count(), 10);
    assert_eq!(world.cli(&["cost", "--json"]).json()["total"]["cost_usd"], Value::Null);
}

#[test]
fn attempts_and_a_batch_share_the_cap() {
    let tasks = json!([{"prompt": "One"}, {"prompt": "Two"}, {"prompt": "Three"}]);
    for (tool, mut arguments) in [
        ("reasonix_start_task", json!({"prompt": "Go", "verify": VERIFY, "attempts": 3})),
        ("reasonix_start_batch", json!({"tasks": tasks})),
    ] {
        let world = endless();
        let mut host = Host::of(&world);
        arguments["max_cost"] = 0.09.into();

        let started = host.0.call(tool, arguments);

        assert_capped(&host.result(started.job_id()));
        // Each of the other two may have had a request under way.
        assert!((5..=7).contains(&world.model.request_count()), "{tool}");
    }
}

#[test]
fn the_default_cap_binds_a_remote_model_and_spares_a_local_one() {
    let a_dollar = |reply: Reply| reply.with_usage(500_000, 0, 0);
    let script = || MockModel::scripted([a_dollar(fix()), done()]).also_serving("gemini-9");

    let local = World::new(script());
    local.user_config(GEMINI);
    let result = local.job(json!({}));
    assert_eq!(result["status"], "completed");
    assert_warns(&result, "only a max_cost that you set limits it");

    let chosen = World::new(script());
    chosen.user_config(&format!("{GEMINI}\nmax_cost = 1.0"));
    assert_capped(&chosen.job(json!({})));

    // The mock plays the proxy too, so no name is looked up.
    let remote = World::new(script());
    remote.user_config(GEMINI);
    let mut server = remote.reasonix();
    server.arg("serve").env("DEEPSEEK_BASE_URL", "http://provider.test");
    server.env("HTTP_PROXY", remote.model.url());
    assert_capped(&Host(McpClient::connect(&mut server)).run("Fix add", json!({})));
}

#[test]
fn a_local_server_that_runs_another_model_is_not_billed_at_deepseeks_price() {
    for served in ["qwen3-8b.gguf", "deepseek-r1:8b", "DeepSeek-Flash-Q4_K_M.gguf"] {
        let world = World::scripted([done().served_by(served)]);

        let result = world.job(json!({}));

        assert_eq!(
            (result.string("model_id"), &result["usage"]["cost_usd"]),
            (served, &Value::Null)
        );
        assert_eq!(world.cli(&["cost", "--json"]).json()["total"]["cost_usd"], Value::Null);
    }
    let snapshot = World::scripted([done().served_by("deepseek-flash-1214")]);
    assert!(snapshot.job(json!({}))["usage"]["cost_usd"].as_f64() > Some(0.0));
}

/// 30,000 words: 45,000 tokens, or $4.50.
fn long_text() -> String {
    "word ".repeat(30_000)
}

#[test]
fn replies_that_broke_off_are_billed_as_marked_estimates_in_every_protocol() {
    for protocol in ["chat", "messages", "responses"] {
        let cut = Reply::text(long_text()).with_usage(1000, 0, 1).cut_short();
        let world = World::scripted([cut.clone(), cut, done()]);
        world.user_config(&format!("protocol = \"{protocol}\"\n{PRICES}"));

        let result = world.job(json!({"max_cost": 20}));

        let usage = &result["usage"];
        assert_eq!((&usage["requests"], &usage["estimated"]), (&json!(3), &json!(true)));
        assert!(
            (90_000..91_000).contains(&usage["output"].as_u64().unwrap()),
            "{protocol}: {usage}"
        );
        assert!(usage["cost_usd"].as_f64() > Some(9.0), "{protocol}: {usage}");
        assert_warns(&result, "usage is partly estimated");
        assert_eq!(world.cli(&["cost", "--json"]).json()["total"]["estimated_requests"], 2);
    }
}

#[test]
fn however_a_reply_breaks_off_it_counts_toward_the_cap() {
    let chunk = |text: &str| json!({"choices": [{"delta": {"content": text}}]});
    let stream = |body: String| Reply::raw(200, "text/event-stream", body);
    let whole = format!("data: {}\n\n", chunk(&long_text()));
    let early_count = json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 1}});
    let failure = json!({"error": {"message": "The upstream failed"}});
    let document = json!({"choices": [{"message": {"content": long_text()}}]}).to_string();
    for broken in [
        Reply::text(long_text()).then_silence(),
        Reply::empty().with_reasoning(long_text()).cut_short(),
        write_file("a.txt", &long_text()).cut_short(),
        stream(format!("{whole}data: {failure}\n\n")),
        stream(format!("data: {early_count}\n\n{whole}data: {failure}\n\n")),
        stream(whole[..140_000].into()),
        Reply::raw(200, "application/json", &document[..140_000]),
    ] {
        let world = World::new(MockModel::always(broken));
        world.user_config(&format!("idle_timeout_ms = 1000\n{PRICES}"));

        let result = world.job(json!({}));

        assert_eq!(result["phase"], "budget", "{}", result.text);
        assert_eq!((world.model.request_count(), &result["usage"]["estimated"]), (1, &json!(true)));
    }
}

#[test]
fn a_request_that_the_model_never_began_costs_nothing() {
    let world = priced(MockModel::scripted([Reply::dropped_connection(), done()]));

    let usage = &world.job(json!({}))["usage"];

    assert_eq!((&usage["requests"], &usage["estimated"]), (&json!(1), &Value::Null));
}
