//! The bill, the budget and the report of spending.

mod caps;
mod tokens;

use reasonix_testkit::{MockModel, Reply, Tokens};
use serde_json::{Value, json};

use crate::support::*;

/// Round prices, which unlike the built-in ones don't depend on the hour.
const PRICES: &str = "retry_delay_ms = 1
prices.deepseek-flash = {input = 10, cached = 1, output = 100}
prices.deepseek-v4-pro = {input = 20, cached = 2, output = 200}";

fn priced(model: MockModel) -> World {
    let world = World::new(model);
    world.user_config(PRICES);
    world
}

/// A reply that costs a cent from flash, and two from pro.
fn a_cent(reply: Reply) -> Reply {
    reply.with_usage(1000, 0, 0)
}

/// What the mock charged, at flash's price.
fn true_bill(model: &MockModel) -> Value {
    let bills = model.billed();
    let sum = |part: fn(&Tokens) -> u64| bills.iter().map(part).sum::<u64>();
    let (input, cached, output) = (sum(|it| it.input), sum(|it| it.cached), sum(|it| it.output));
    let cost = (10 * (input - cached) + cached + 100 * output) as f64 / 1e6;
    json!({"input": input, "cached": cached, "output": output, "requests": bills.len(), "cost_usd": cost})
}

#[test]
fn usage_is_the_true_bill_with_retries_repair_and_children() {
    let world = priced(MockModel::scripted([
        Reply::error(503, "Busy"),
        Reply::text("I was about").finishing("insufficient_system_resource"),
        Reply::empty(),
        done(),
        Reply::call("delegate_task", json!({"prompt": "Fix add in calc.sh"})),
        fix(),
        done(),
        done(),
    ]));

    let result = world.job(json!({"verify": VERIFY}));

    assert_eq!(result["outcome"], "verified");
    assert_eq!(result["usage"], true_bill(&world.model));
    assert_eq!(result["usage"]["requests"], 7);
    assert!(result["usage"]["cached"].as_u64() > Some(0));
    let total = &world.cli(&["cost", "--json"]).json()["total"];
    assert_eq!(total["cost_usd"], result["usage"]["cost_usd"]);
}

#[test]
fn a_job_that_fails_is_billed_too() {
    let aborted = Reply::text("Hm").finishing("aborted");
    let world = priced(MockModel::scripted([fix(), aborted, Reply::error(402, "No balance")]));

    let result = world.job(json!({}));

    assert_eq!(result["status"], "failed");
    assert_eq!(result["usage"], true_bill(&world.model));
    assert_eq!(result["usage"]["requests"], 2);
}

#[test]
fn the_built_in_price_is_deepseeks_at_peak_or_half_of_it() {
    let world = World::scripted([done().with_usage(2_000_000, 1_000_000, 1_000_000)]);

    let cost = world.job(json!({}))["usage"]["cost_usd"].as_f64().unwrap();

    assert!([1.506, 0.753].contains(&cost), "{cost}");
}

#[test]
fn max_cost_covers_repair_and_escalation_and_the_job_can_go_on() {
    // An attempt, two repairs and two rungs, of which the last is pro.
    let attempts = [vec![done(); 4], vec![read("calc.sh"), fix(), done()]].concat();
    let world = priced(MockModel::scripted(attempts.into_iter().map(a_cent)));

    let result = world.job(json!({"verify": VERIFY, "max_cost": 0.055}));

    assert_eq!((result.string("outcome"), result.string("phase")), ("incomplete", "budget"));
    assert_eq!((world.model.request_count(), &result["usage"]["cost_usd"]), (5, &json!(0.06)));
    assert_has(result.string("error"), "max_cost");

    let resume = json!({"job_id": result.job_id(), "wait": 50});
    let resumed = world.host().call("reasonix_resume_task", resume);

    assert_eq!(resumed["outcome"], "verified");
    assert_eq!(resumed["usage"]["cost_usd"], 0.04);
    assert!(world.model.request(5).extends(&world.model.request(4)));
    assert_eq!(world.cli(&["cost", "--json"]).json()["total"]["cost_usd"], 0.1);
}

#[test]
fn the_configs_max_cost_stops_even_a_retry() {
    let world = World::new(MockModel::always(a_cent(Reply::text("Hm").finishing("aborted"))));
    world.user_config(&format!("max_cost = 0.02\n{PRICES}"));

    assert_eq!(world.job(json!({}))["phase"], "budget");
    assert_eq!(world.model.request_count(), 2);
}

#[test]
fn an_unpriced_model_has_no_cost() {
    let world =
        World::new(MockModel::scripted([fix(), done(), a_cent(done())]).also_serving("own"));
    world.user_config(&format!("model_default = \"own\"\n{PRICES}"));

    let result = world.job(json!({"verify": VERIFY}));

    assert_eq!(
        (result.string("outcome"), &result["usage"]["cost_usd"]),
        ("verified", &json!(null))
    );
    let [warning] = warnings(&result.json)[..] else { panic!("{}", result.text) };
    assert_has(warning, "own has no known price");

    world.job(json!({"model": "pro"}));
    let report = world.cli(&["cost", "--json"]).json();
    assert_eq!(report["by_model"]["own"]["cost_usd"], json!(null));
    assert_eq!(report["cost_per_verified_job_usd"], json!(null));
    assert_eq!(report["total"]["unpriced_requests"], 2);
    let text = world.cli(&["cost"]);
    assert_has(&text.stdout, "$0.0200+");
    assert_has(text.stdout + &text.stderr, "2 requests had no known price");
}

#[test]
fn usage_that_the_provider_left_out_is_marked_as_an_estimate() {
    let world = World::scripted([done().without_usage()]);

    let result = world.job(json!({}));

    assert!(result["usage"]["cost_usd"].as_f64() > Some(0.0));
    assert_has(warnings(&result.json).concat(), "estimated");
    assert_eq!(world.cli(&["cost", "--json"]).json()["total"]["estimated_requests"], 1);
}

#[test]
fn cost_reports_by_day_model_and_project_and_survives_gc() {
    let replies = [fix(), done(), done()].map(|reply| reply.with_usage(1000, 500, 10));
    let world = priced(MockModel::scripted(replies));
    assert_has(world.cli(&["cost"]).stdout, "No spending");
    let other = world.root().join("other");
    world.write(other.join("a.txt"), "");
    let results =
        [json!({"verify": VERIFY}), json!({"model": "pro", "cwd": other})].map(|it| world.job(it));

    let ask = ["cost", "--days", "2", "--host-model", "claude-opus-5-5", "--json"];
    let report = world.cli(&ask).json();

    assert_eq!(report["total"]["cost_usd"], 0.026);
    assert_eq!(report["total"]["cache_hit_rate"], 0.5);
    assert_eq!(report["by_model"]["deepseek-v4-pro"]["cost_usd"], 0.013);
    assert_eq!(report["by_project"][world.project().to_str().unwrap()]["requests"], 2);
    let days = report["by_day"].as_object().unwrap().values();
    assert_eq!(days.filter_map(|day| day["requests"].as_u64()).sum::<u64>(), 3);
    assert_eq!(report["cost_per_verified_job_usd"], 0.026);
    assert_eq!(report["bytes_returned_to_hosts"], results[0].text.len() + results[1].text.len());
    assert_eq!(report["estimate"]["cost_usd"], 0.0069);
    let text = world.cli(&ask[..5]).stdout;
    assert_has(&text, "$0.0260 for 3 requests; 50% of the input hit the cache.");
    assert_has(&text, "1 verified job, at $0.0260 each");
    assert_has(&text, "claude-opus-5-5's price: $0.0069.\nAn estimate, not a measured saving");
    for (name, id) in [
        ("claude-opus-5-6[1m]", "claude-opus-5-6"),
        ("opus", "claude-opus-5-6"),
        ("Sonnet 5.5", "claude-sonnet-5-5"),
        ("gpt-6.3-astra", "gpt-6.3-astra"),
    ] {
        assert_eq!(
            world.cli(&["cost", "--host-model", name, "--json"]).json()["estimate"]["model"],
            id
        );
    }
    assert_has(world.cli(&["cost", "--host-model", "nope"]).stderr, "claude-opus-5-5");

    assert_eq!(world.cli(&["gc", "--older-than", "0", "--json"]).json()["removed"], 2);
    assert_eq!(world.cli(&ask).json(), report);
}

#[test]
fn doubts_about_a_childs_bill_reach_the_host() {
    let delegate = Reply::call("delegate_task", json!({"prompt": "Fix add in calc.sh"}));
    let world = priced(MockModel::scripted([delegate, fix().without_usage(), done(), done()]));
    let result = world.job(json!({}));
    let [warning] = warnings(&result.json)[..] else { panic!("{}", result.text) };
    assert_has(warning, "estimated");
    assert_eq!(result["usage"]["estimated"], true);
}
