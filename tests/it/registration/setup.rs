//! Each thing that `setup` can find wrong, and the fix that it names.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use reasonix_testkit::{FAKE_KEY, MockModel};

use super::*;

const MODELS: &str = r#"{"data": [{"id": "deepseek-flash"}, {"id": "deepseek-v4-pro"}]}"#;
const ANSWER: &str = r#"{"choices": [{"message": {"content": "Hi"}}]}"#;
const CALL: &str =
    r#"{"choices": [{"message": {"tool_calls": [{"function": {"name": "report_ready"}}]}}]}"#;
const UNKNOWN: &str = r#"{"error": {"message": "model not found"}}"#;

/// An endpoint that has only these pages, as `(end of the path, status, body)`.
fn endpoint(pages: &'static [(&str, u16, &str)]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut reader = BufReader::new(&socket);
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| {
                line.to_lowercase().strip_prefix("content-length: ")?.parse().ok()
            });
            reader.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
            let page = pages.iter().find(|(path, ..)| head[0].contains(&format!("{path} ")));
            let (_, status, body) = page.unwrap_or(&("", 404, "404 page not found"));
            let headers = "content-type: application/json\r\nconnection: close";
            let length = body.len();
            let _ = write!(
                &socket,
                "HTTP/1.1 {status} X\r\n{headers}\r\ncontent-length: {length}\r\n\r\n{body}"
            );
        }
    });
    url
}

fn setup_at(url: &str) -> Ran {
    let world = World::scripted([]);
    Ran::of(world.reasonix().env("DEEPSEEK_BASE_URL", url).args(["setup", "--json"]))
}

#[track_caller]
fn assert_fails(ran: &Ran, check: &str, fix: &str) {
    let report = ran.json();
    assert_eq!(
        (ran.code, &report["ready"], &report[check]["ok"]),
        (1, &json!(false), &json!(false)),
        "{ran:?}"
    );
    assert_has(report[check]["message"].as_str().unwrap(), fix);
    assert!(!ran.stdout.contains(FAKE_KEY));
}

#[test]
fn a_sound_machine_is_ready_and_the_check_is_on_the_bill() {
    let world = World::scripted([]);

    let (text, report) = (world.cli(&["setup"]), world.cli(&["setup", "--json"]).json());

    assert_eq!(text.code, 0);
    for words in ["12.34 USD", "git version", "sandbox", "deepseek-v4-pro made a tool call"] {
        assert_has(&text.stdout, words);
    }
    for check in ["apiKey", "connectivity", "models", "balance", "git", "disk"] {
        assert_eq!(report[check]["ok"], true, "{check}");
    }
    assert_has(report["apiKey"]["source"].as_str().unwrap(), "DEEPSEEK_API_KEY");
    assert_eq!(report["ready"], true);
    assert_eq!(
        world.cli(&["cost", "--json"]).json()["total"]["requests"],
        world.model.request_count()
    );
}

#[test]
fn it_names_register_until_a_client_is_registered() {
    let world = World::scripted([]);
    let before = run(&world, &["setup"]);
    assert_eq!(before.code, 0);
    assert!(before.stdout.trim_end().ends_with(": reasonix register"), "{before:?}");

    assert_eq!(run(&world, &["register", "--client", "cursor"]).code, 0);

    let after = run(&world, &["setup"]).stdout;
    assert!(after.contains("Cursor") && after.trim_end().ends_with("Ready."), "{after}");
}

#[test]
fn each_tier_is_checked_at_its_own_server_by_its_own_protocol() {
    let (world, hosted) = (World::scripted([]), MockModel::scripted([]).requiring_key("sk-hosted"));
    let with_key = |key: &str| {
        let url = hosted.url();
        world.user_config(&format!(
            "[reasonix.pro]\nbase_url = {url:?}\nprotocol = \"messages\"\napi_key = {key:?}"
        ));
        world.cli(&["setup", "--json"])
    };

    assert_eq!(with_key("sk-hosted").json()["ready"], true);
    let last = hosted.last_request();
    assert_eq!((last.path(), last.tool_results().len()), ("/v1/messages", 1));

    assert_fails(&with_key("sk-wrong"), "apiKey", &format!("pro: {} rejected", hosted.url()));
}

#[test]
fn a_model_that_calls_no_tool_fails() {
    let url = endpoint(&[("/models", 200, MODELS), ("/completions", 200, ANSWER)]);
    assert_fails(&setup_at(&url), "models", "without the tool call");
}

#[test]
fn a_missing_or_rejected_key_fails() {
    let world = World::new(MockModel::scripted([]).requiring_key("sk-another"));

    assert_fails(&Ran::of(keyless(&world).args(["setup", "--json"])), "apiKey", "reasonix login");
    assert_fails(&world.cli(&["setup", "--json"]), "apiKey", "rejected the API key");
}

#[test]
fn a_broken_or_untrusted_config_and_an_unknown_model_fail() {
    let world = World::scripted([]);
    let setup = || world.cli(&["setup", "--json"]);

    world.user_config("max_cost = ");
    assert_fails(&setup(), "config", "line 2");
    world.user_config("model_pro = \"imagined\"");
    assert_fails(&setup(), "models", "model_pro (imagined). Set it in your config to one of: deep");
    assert_eq!(world.model.take_faults().len(), 1);
    world.project_config("network = true");
    assert_fails(&setup(), "config", "reasonix trust");
}

#[test]
fn an_endpoint_that_is_no_api_fails() {
    for url in [endpoint(&[]), endpoint(&[("", 200, "<html>Welcome</html>")])] {
        assert_fails(&setup_at(&url), "connectivity", "check base_url");
    }
    assert_fails(&setup_at(&endpoint(&[("", 503, "{}")])), "connectivity", "try again later");
    assert_fails(
        &setup_at(&endpoint(&[("/models", 200, r#"{"data": []}"#), ("", 404, UNKNOWN)])),
        "models",
        "Load one",
    );
}

#[test]
fn an_empty_balance_fails() {
    const EMPTY: &str = r#"{"is_available": false, "balance_infos": [{"currency": "CNY", "total_balance": "0.00"}]}"#;

    let ran =
        setup_at(&endpoint(&[("/models", 200, MODELS), ("/balance", 200, EMPTY), ("", 200, CALL)]));

    assert_fails(&ran, "balance", "0.00 CNY is too little. Top it up");
}

#[test]
fn an_endpoint_that_lists_no_models_is_judged_by_a_request() {
    let ran = setup_at(&endpoint(&[("/completions", 200, CALL)]));
    assert_eq!((ran.code, &ran.json()["models"]["ok"]), (0, &json!(true)), "{ran:?}");

    assert_fails(
        &setup_at(&endpoint(&[("/completions", 404, UNKNOWN)])),
        "models",
        "model_default",
    );
    assert_fails(&setup_at(&endpoint(&[("/completions", 401, "{}")])), "apiKey", "rejected");
    assert_fails(&setup_at(&endpoint(&[("/completions", 402, "{}")])), "balance", "top it up");
}

#[test]
fn no_git_and_no_sandbox_are_noted_and_stop_nothing() {
    let world = World::scripted([]);
    world.user_config("sandbox = \"off\"");

    let ran = run(&world, &["setup"]);

    assert_eq!(ran.code, 0);
    assert_has(&ran.stdout, "install it for reviews");
    assert_has(&ran.stdout, "Remove that setting");
}

/// A worker watches its commands through the one seccomp listener that a process can have, and so
/// takes it from them, as WSL 2 does.
#[cfg(target_os = "linux")]
#[test]
fn where_system_calls_cannot_be_inspected_neither_the_sandbox_nor_undo_reads_ok() {
    let setup =
        format!("XDG_CONFIG_HOME=$TMPDIR XDG_STATE_HOME=$TMPDIR '{BINARY}' setup --json > report");
    let world = World::scripted([shell(&setup), done()]);
    world.user_config("sandbox = \"off\"").write("report", "");

    world.job(json!({}));

    let report: serde_json::Value = serde_json::from_str(&world.read("report")).unwrap();
    assert_eq!([&report["sandbox"]["ok"], &report["undo"]["ok"]], [&json!(null); 2], "{report}");
    assert_has(report["undo"]["message"].as_str().unwrap(), "WSL 2");
}
