//! Real jobs with a real model: `cargo test --test it live:: -- --ignored --nocapture`.
//!
//! Set `DEEPSEEK_API_KEY`, or `DEEPSEEK_BASE_URL` and `REASONIX_LIVE_MODEL` for another endpoint.
//! `REASONIX_LIVE_CONFIG` adds lines to `[reasonix]`, such as `protocol = "messages"`.
//! Your own config is not read. Each test may spend up to five cents.

use std::env;

use serde_json::Value;

use crate::support::*;

const ENDPOINT: [&str; 2] = ["DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL"];

fn run_live(prompt: &str) -> (World, Value) {
    let is_set = |name| env::var(name).is_ok_and(|value| !value.is_empty());
    assert!(ENDPOINT.into_iter().any(is_set), "set one of {ENDPOINT:?}");
    let world = World::scripted([]);
    let model = env::var("REASONIX_LIVE_MODEL").unwrap_or_default();
    let more = env::var("REASONIX_LIVE_CONFIG").unwrap_or_default();
    world.user_config(&format!(
        "model_default = {model:?}\nmax_tool_iterations = 20\nescalation = []\n{more}"
    ));
    let is_passed_on = |name: &str| {
        ENDPOINT.contains(&name)
            || name.to_uppercase().ends_with("_PROXY")
            || name.starts_with("SSL_CERT_")
    };
    let mut command = world.reasonix();
    for name in ENDPOINT {
        command.env_remove(name);
    }
    command.envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed_on)));

    let ran =
        Ran::of(command.args(["run", prompt, "--verify", VERIFY, "--max-cost", "0.05", "--json"]));

    let result = ran.json();
    eprintln!("{result:#}");
    assert_eq!(result["outcome"], "verified");
    assert!(result["usage"]["input"].as_u64() > Some(0));
    (world, result)
}

#[test]
#[ignore = "needs a key or a local model"]
fn a_real_model_makes_a_dictated_edit() {
    let call =
        r#"Call edit_file with {"path": "calc.sh", "search": "$1 - $2", "replace": "$1 + $2"}"#;
    assert_eq!(run_live(call).0.read("calc.sh"), FIXED);
}

#[test]
#[ignore = "needs a key or a capable local model"]
fn a_real_model_finds_and_fixes_a_bug() {
    let (_, result) = run_live("check.sh fails. Find the bug and fix it.");
    assert_eq!(result["touchedFiles"], serde_json::json!(["calc.sh"]));
}
