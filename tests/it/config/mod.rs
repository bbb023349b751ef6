//! Config files, their layers, and the key.

mod hide;
mod trust;

use std::process::Command;

use reasonix_testkit::{FAKE_KEY, McpClient, MockModel, ToolResult};
use serde_json::json;

use crate::support::*;

const USER_FILE: &str = "../home/.config/reasonix-mcp-server/config.toml";
const PROJECT_FILE: &str = ".reasonix/config.toml";
const EXAMPLE: &str = include_str!("../../../config.toml.example");

fn look(host: &mut McpClient) -> ToolResult {
    host.call("reasonix_start_task", json!({"prompt": "Look", "read_only": true, "wait": 50}))
}

fn look_through(server: &mut Command) -> ToolResult {
    look(&mut McpClient::connect(server))
}

#[test]
fn each_layer_overrides_the_one_before_with_no_restart() {
    let world = World::new(MockModel::always(done()));
    let explicit = world.root().join("explicit.toml");
    world.write(&explicit, "");
    let mut server = world.reasonix();
    let mut host = McpClient::connect(server.arg("--config").arg(&explicit).arg("serve"));

    let layers = ["../home/.reasonix/config.toml", USER_FILE, PROJECT_FILE, "../explicit.toml"];
    for (tokens, file) in (100..).zip(layers) {
        world.write(file, format!("[reasonix]\nmax_tokens = {tokens}\napi_key = \"sk-in-a-file\""));
        assert_eq!(look(&mut host)["status"], "completed");

        let request = world.model.last_request();
        assert_eq!(request.json()["max_tokens"], tokens, "{file}");
        assert_eq!(request.header("authorization").unwrap(), format!("Bearer {FAKE_KEY}"));
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let world = World::new(MockModel::always(done()).also_serving("m#1"));
    let clean = "[reasonix]\nmodel_default = \"m#1\"\nmax_tokens = 4096\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 5] = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        "[ reasonix ] # ours\n\tmodel_default='m#1' # cheap\nmax_tokens = \"4096\"".into(),
        format!("// A comment\n{clean}[other]\nmodel_default = 1\n").into(),
        [b"# caf\xe9\n", clean.as_bytes()].concat(),
        utf16,
    ];
    let mut host = world.host();
    for variant in variants {
        world.write(USER_FILE, &variant);
        let result = look(&mut host);

        let request = world.model.last_request();
        assert_eq!(result["status"], "completed", "{}", String::from_utf8_lossy(&variant));
        assert_eq!((request.model(), &request.json()["max_tokens"]), ("m#1", &json!(4096)));
    }
}

#[test]
fn a_bad_file_is_named_with_its_line_and_leaves_the_tools_listed() {
    let world = World::scripted([]);
    let cases: [(&[u8], &str); 21] = [
        (b"api_key = sk-unquoted-secret", "text goes in quotes"),
        (b"api_key = \"sk-unquoted-secret", "text goes in quotes"),
        ("effort =\u{a0}\"low\"".as_bytes(), "U+00A0"),
        ("api_key = “sk-secret”".as_bytes(), "U+201C"),
        (b"max_tokens = \"lots\"", "max_tokens must be a whole number"),
        (b"max_parallel_jobs = 0", "max_parallel_jobs must be a whole number from 1"),
        (b"max_cost = nan", "max_cost must be an amount"),
        (b"sandbox = \"of\"", r#"one of "auto", "required", "off""#),
        (b"network = \"no\"", "network must be true or false"),
        (b"base_url = \"localhost:8080\"", "http://"),
        (b"escalation = [\"ultra\"]", "is no rung"),
        (b"prices.m = {input = -1, output = 1}", "per million tokens"),
        (b"verify = \"sh caf\xe9.sh\"", "not UTF-8"),
        (b"protocol = \"openai\"", r#"one of "chat", "messages", "responses""#),
        (b"pro.base_url = \"localhost\"", "pro.base_url is wrong"),
        (b"api_key_env = \"sk-pasted-secret\"", "A key itself goes in api_key"),
        (b"headers.X-Key = \"secret\\nX-More: 1\"", "holds a line break"),
        (b"body.model = \"other\"", "may not set model"),
        (b"local_ports = [0]", "ports from 1 to 65535"),
        (b"attempts = 6", "from 1 to 5"),
        (b"version = 2", "Upgrade"),
    ];
    let tools = world.host().tools();
    for (line, words) in cases {
        world.write(PROJECT_FILE, [b"[reasonix]\n# Ours\n", line].concat());
        let mut host = world.host();
        assert_eq!(host.tools(), tools);

        let refusal = look(&mut host);

        assert!(refusal.is_error && !refusal.text.contains("secret"), "{}", refusal.text);
        assert_has(&refusal.text, &format!("{}, line 3: ", world.path(PROJECT_FILE).display()));
        assert_has(&refusal.text, words);
    }
}

#[test]
fn a_bad_variable_or_a_missing_explicit_file_is_named() {
    let world = World::scripted([]);
    let refusal = look_through(world.reasonix().env("REASONIX_WORKER_TIMEOUT", "5m"));
    assert_has(refusal.text, "REASONIX_WORKER_TIMEOUT");
    let refusal = look_through(world.reasonix().args(["--config", "nowhere.toml", "serve"]));
    assert_has(refusal.text, "nowhere.toml doesn't exist");
}

#[test]
fn our_keys_under_another_table_get_a_warning() {
    let world = World::scripted([done()]);
    world.write(USER_FILE, "[limits]\nmax_retries = 1\n[theirs]\ncolour = 1\n");
    let result = look(&mut world.host());
    let [warning] = warnings(&result.json)[..] else { panic!("{}", result.text) };
    assert_has(warning, r#""limits" is ignored"#);
}

#[test]
fn a_key_that_would_be_ignored_gets_a_warning() {
    let world = World::scripted([done()]);
    world.write(USER_FILE, "network = true\n[reasonix]\ncolour = 1\n[Reasonix-MCP]\n");

    let result = look(&mut world.host());

    let [outside, table, misspelt] = warnings(&result.json)[..] else { panic!("{}", result.text) };
    assert_has(outside, r#"line 1: "network" is ignored. Keys go under [reasonix]."#);
    assert_has(table, r#"line 4: "Reasonix-MCP" is ignored"#);
    assert_has(misspelt, r#"line 3: unknown key "colour""#);
}

#[test]
fn a_key_that_has_slipped_under_a_tiers_table_gets_a_warning() {
    let world = World::scripted([done()]);
    world.user_config("[reasonix.pro]\neffort = \"max\"\nmax_retries = 1");

    let result = look(&mut world.host());

    assert_has(warnings(&result.json)[0], r#"line 4: "pro.max_retries" is ignored. It goes under"#);
}

#[test]
fn a_bad_log_level_is_only_a_warning() {
    let world = World::scripted([done()]);
    world.user_config(r#"server_log_level = "verbose""#);

    let result = look(&mut world.host());

    assert_eq!(result["status"], "completed");
    assert_has(warnings(&result.json)[0], "server_log_level must be one of");
}

#[test]
fn the_other_products_file_is_none_of_our_business() {
    let world = World::scripted([done()]);
    world.write("../home/.reasonix/config.toml", "max_tokens = 1\n[providers]\nnot even = TOML\n");

    let result = look(&mut world.host());

    assert_eq!((result.string("status"), warnings(&result.json)), ("completed", vec![]));
}

#[test]
fn no_key_is_refused_alike_each_time_until_one_is_saved() {
    for unset in ["", "${DEEPSEEK_API_KEY}"] {
        let world = World::new(MockModel::scripted([done()]).requiring_key("sk-saved-later"));
        // This spelling reaches the mock, but doesn't pass for a local endpoint, which needs no key.
        let url = world.model.url().replace("127.0.0.1", "127.1");
        let mut server = world.reasonix();
        server.env("DEEPSEEK_BASE_URL", url).env("DEEPSEEK_API_KEY", unset);
        let mut host = McpClient::connect(&mut server);

        let (first, second) = (look(&mut host), look(&mut host));
        assert!(first.is_error && first.text == second.text, "{}", second.text);
        assert_has(first.text, "No API key. Run `reasonix login`");

        world.write(USER_FILE, "api_key = \"sk-saved-later\"");
        assert_has(look(&mut host).text, "Keys go under [reasonix]");

        world.user_config("api_key = \"sk-saved-later\"");
        assert_eq!(look(&mut host)["status"], "completed");
    }
}

#[test]
fn a_local_endpoint_needs_no_key() {
    let world = World::scripted([done()]);

    let result = look_through(world.reasonix().env_remove("DEEPSEEK_API_KEY"));

    assert_eq!(result["status"], "completed");
    assert_eq!(world.model.request(0).header("authorization"), None);
}

#[test]
fn the_example_uncommented_gives_the_defaults() {
    let uncomment = |line: &'static str| {
        let is_setting = |rest: &&str| rest.starts_with('[') || rest.split(' ').nth(1) == Some("=");
        line.strip_prefix("# ").filter(is_setting).unwrap_or(line)
    };
    let world = World::new(MockModel::always(done()));
    let mut host = world.host();
    look(&mut host);
    world.write(USER_FILE, EXAMPLE.lines().map(uncomment).collect::<Vec<_>>().join("\n"));
    assert_has(world.read(USER_FILE), "\nsandbox = \"auto\"\n");

    let result = look(&mut host);

    assert_eq!((result.string("status"), warnings(&result.json)), ("completed", vec![]));
    assert_eq!(world.model.request(1).body(), world.model.request(0).body());
}
