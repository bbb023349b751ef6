//! The kit must fail the tests that deserve it.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;

use reasonix_testkit::{Gate, MockModel, Reply, Scratch};
use serde_json::{Value, json};

fn ask(model: &MockModel, messages: Value) -> String {
    let tool =
        json!({"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}});
    let body =
        json!({"model": "deepseek-flash", "messages": messages, "tools": [tool]}).to_string();
    let mut socket = TcpStream::connect(model.url().trim_start_matches("http://")).unwrap();
    let head = "POST /v1/chat/completions HTTP/1.1\r\nconnection: close";
    write!(socket, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).unwrap();
    response
}

fn says(role: &str, content: &str) -> Value {
    json!({"role": role, "content": content})
}

#[test]
#[should_panic(expected = "must be passed back")]
fn withheld_reasoning_fails_the_test() {
    let model = MockModel::always(Reply::text("Done."));
    let call = json!({"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}});
    let turn = json!({"role": "assistant", "content": "", "tool_calls": [call]});
    let result = json!({"role": "tool", "tool_call_id": "c", "content": "ok"});
    assert!(ask(&model, json!([says("user", "Go"), turn, result])).starts_with("HTTP/1.1 400"));
}

#[test]
fn a_script_that_runs_out_is_a_fault() {
    let model = MockModel::scripted([]);
    ask(&model, json!([says("user", "One more")]));
    assert!(model.take_faults()[0].contains("no reply left for this: One more"));
}

#[test]
fn a_prompt_that_is_too_long_is_refused_without_a_fault() {
    let model = MockModel::scripted([]).with_context(100);
    let response = ask(&model, json!([says("user", &"x".repeat(1000))]));
    assert!(response.contains("maximum context length is 100 tokens"));
}

#[test]
fn a_gate_holds_one_reply_while_others_pass() {
    let gate = Gate::new();
    let model = MockModel::scripted([Reply::text("Held.").after(&gate), Reply::text("Free.")]);
    thread::scope(|scope| {
        let held = scope.spawn(|| ask(&model, json!([says("user", "First")])));
        assert_eq!(model.wait_for_requests(1)[0].task(), "First");
        assert!(ask(&model, json!([says("user", "Second")])).contains("Free."));
        assert!(!held.is_finished());
        gate.open();
        assert!(held.join().unwrap().contains("Held."));
    });
}

#[test]
fn the_cache_hits_only_whole_stored_prefixes() {
    let output = "o".repeat(2000);
    let model = MockModel::always(Reply::text(&output).with_reasoning("Hm."));
    let system = says("system", &"s".repeat(4000));
    for task in ["B", "C", "D"] {
        ask(&model, json!([system, says("user", task)]));
    }
    let turn = json!({"role": "assistant", "content": output, "reasoning_content": "Hm."});
    ask(&model, json!([system, says("user", "B"), turn, says("user", "More")]));

    let [first, second, third, continued] = model.billed()[..] else { panic!() };
    assert_eq!([first.cached, second.cached], [0, 0]);
    assert!(third.cached % 128 == 0 && third.cached > 1200 - 128);
    assert!(continued.cached > first.input, "the output is cached too");
    assert!(model.request(3).extends(&model.request(0)));
    assert!(!model.request(3).extends(&model.request(1)));
}

#[test]
fn a_scratch_project_commits_with_no_config_of_the_users() {
    let scratch = Scratch::with_git();
    scratch.write("src/文 a.txt", "one").commit("Start").write("src/文 a.txt", "two");
    assert_eq!(scratch.git(&["show", "HEAD:src/文 a.txt"]), "one");
    assert_eq!(scratch.read("src/文 a.txt"), "two");
}

#[cfg(unix)]
mod shell_servers {
    use reasonix_testkit::McpClient;

    use super::*;

    fn serve(scratch: &Scratch, script: &str) -> McpClient {
        McpClient::spawn(scratch.command("sh").args(["-c", script]))
    }

    #[test]
    fn replies_and_progress_are_matched_to_their_calls() {
        let reply =
            |id, text| json!({"jsonrpc": "2.0", "id": id, "result": {"content": [{"text": text}]}});
        let progress = json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progressToken": 1}});
        let scratch = Scratch::without_git();
        scratch.write(
            "out",
            format!("{}\n{progress}\n{}\n", reply(2, "two"), reply(1, r#"{"job_id":"j"}"#)),
        );
        let mut host = serve(&scratch, "read a; read b; cat out");

        let [first, second] = ["a", "b"].map(|tool| host.start_call(tool, json!({})));
        assert_eq!(host.finish_call(first).job_id(), "j");
        assert_eq!(host.finish_call(second).text, "two");
        assert_eq!([host.progress(first).len(), host.progress(second).len()], [1, 0]);
    }

    #[test]
    #[should_panic(expected = "not protocol")]
    fn stray_output_fails_the_test_even_if_nobody_reads_it() {
        serve(&Scratch::without_git(), "echo Starting up").wait_for_exit();
    }
}
