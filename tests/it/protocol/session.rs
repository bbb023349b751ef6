//! Handshakes, the list of tools, bad lines and goodbyes.

use std::fs::File;

use reasonix_testkit::{Gate, McpClient, MockModel, REVISIONS, STATELESS};
use serde_json::{Value, json};

use super::*;
use crate::support::*;

/// The replies of a bare `reasonix` to these lines, as from `printf ... | reasonix`.
fn replies_to(input: impl AsRef<[u8]>) -> Vec<Value> {
    let (world, path) = (World::scripted([]), "../input");
    world.write(path, input);
    let ran = Ran::of(world.reasonix().stdin(File::open(world.path(path)).unwrap()));
    assert_eq!(ran.code, 0, "{ran:?}");
    let mut replies: Vec<Value> = ran.stdout.lines().map(|line| line.parse().unwrap()).collect();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    replies
}

fn ids(replies: &[Value]) -> Value {
    replies.iter().map(|reply| reply["id"].clone()).collect()
}

#[test]
fn a_client_of_any_revision_gets_a_job_done() {
    let world = World::new(MockModel::always(done()));
    for revision in REVISIONS {
        let mut host = McpClient::spawn(world.reasonix().arg("serve"));
        let hello = host.handshake(revision);

        if revision == STATELESS {
            let offered = hello["supportedVersions"].as_array().unwrap();
            assert!(REVISIONS.iter().all(|it| offered.contains(&json!(it))), "{hello}");
        } else {
            assert_eq!(hello["protocolVersion"], revision);
            assert_eq!(hello["serverInfo"]["name"], "reasonix-mcp-server");
            assert_eq!(host.request("ping", Value::Null)["result"], json!({}));
        }
        let instructions = hello["instructions"].as_str().unwrap();
        assert!(instructions.len() < 2000, "Claude Code cuts them at 2 KB");
        assert_eq!(host.tools().len(), 8);

        let result = host.call(START, json!({"prompt": "Look", "wait": 50}));
        assert_eq!(result["status"], "completed", "{revision}");
        assert_eq!(result.message["result"]["content"].as_array().unwrap().len(), 1);
        assert_eq!(result.message["result"].get("structuredContent"), None);
    }
}

#[test]
fn a_handshake_that_asks_for_a_newer_revision_goes_on_in_the_agreed_one() {
    let world = World::scripted([]);
    for revision in [STATELESS, "2099-01-01"] {
        let mut host = McpClient::spawn(&mut world.reasonix());
        let hello = host.request("initialize", json!({"protocolVersion": revision}));

        assert_eq!(hello["result"]["protocolVersion"], "2025-11-25");
        assert_eq!(host.request("ping", Value::Null)["result"], json!({}));
    }
}

/// Fails unless an object's schema is in the subset that every client and model takes. An object
/// may stand only as a list's item.
fn assert_plain(schema: &Value) {
    for property in schema["properties"].as_object().unwrap().values() {
        let is_plain = |key: &String| ["type", "description", "enum", "items"].contains(&&**key);
        assert!(property.as_object().unwrap().keys().all(is_plain), "{property}");
        assert!(property["type"].is_string() && property["type"] != "object", "{property}");
        assert_eq!(property["type"] == "array", property["items"]["type"].is_string());
        if property["items"]["type"] == "object" {
            assert_plain(&property["items"]);
        }
    }
}

#[test]
fn a_bare_tools_list_is_small_and_plain() {
    let replies = replies_to(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#);

    let tools = replies[0]["result"]["tools"].as_array().unwrap();
    assert_eq!(tools.len(), 8);
    for tool in tools {
        assert_eq!(tool.get("outputSchema"), None);
        assert_plain(&tool["inputSchema"]);
    }
    // The newest revision adds fields of its own.
    let world = World::scripted([]);
    let mut host = McpClient::spawn(&mut world.reasonix());
    host.handshake(STATELESS);
    let size = host.request("tools/list", json!({})).to_string().len();
    assert!(size <= 6000, "{size} bytes");
}

#[test]
fn hand_typed_requests_are_understood() {
    let replies = replies_to(concat!(
        "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\",\"params\":{}}\r\n\n",
        "{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"initialize\"}\n",
        "{\"id\":3,\"method\":\"tools/list\",\"params\":null}\n",
    ));

    assert_eq!(ids(&replies), json!([1, 2, 3]));
    assert!(replies.iter().all(|reply| reply["result"].is_object()), "{replies:?}");
    assert_eq!(replies[0]["result"]["protocolVersion"], "2024-11-05");
}

#[test]
fn the_replies_to_a_batch_come_back_as_one() {
    let [ping, exit] =
        [(1, "ping"), (3, "exit")].map(|(id, name)| json!({"id": id, "method": name}));
    let note = json!({"method": "notifications/initialized"});
    let bad = json!({"id": 2, "method": "ping", "jsonrpc": "1.0"});
    let status = json!({"id": 4, "method": "tools/call", "params": {"name": STATUS}});
    let cancel = json!({"method": "notifications/cancelled", "params": {"requestId": 4}});
    for (batch, answered) in [
        (json!([ping, note, bad, status]), json!([1, 2, 4])),
        (json!([ping, exit, status]), json!([1, 3])),
        (json!([status, cancel, ping]), json!([1])),
    ] {
        let lines = replies_to(format!("[{note}]\n{batch}\n"));

        let mut batches = lines.iter().filter_map(Value::as_array);
        let mut replies = batches.next().unwrap().clone();
        replies.sort_by_key(|reply| reply["id"].as_u64());
        // The call may have been answered before it was cancelled.
        replies.retain(|reply| batch[1] != cancel || reply["id"] != 4);
        assert_eq!((ids(&replies), batches.next()), (answered, None), "{batch}");
    }
}

#[test]
fn a_bad_request_gets_an_error_with_its_id_and_the_next_one_works() {
    let too_deep = format!(r#"{{"params":{}{},"id":1}}"#, "[".repeat(500), "]".repeat(500));
    let call =
        |params| format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{params},"id":1}}"#);
    let world = World::scripted([]);
    let mut host = world.host();
    for (line, code) in [
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/ca"#.to_owned(), -32700),
        // What JavaScript sends for a string that was cut inside an emoji.
        (call(r#"{"name":"reasonix_start_task","arguments":{"prompt":"\ud83d"}}"#), -32700),
        (too_deep, -32700),
        (r#"{"jsonrpc":"2.0","id":1,"method":5}"#.into(), -32600),
        (r#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#.into(), -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/dance"}"#.into(), -32601),
        (call(r#"{"name":"reasonix_dance"}"#), -32602),
        (call(r#"{"name":"reasonix_get_status","arguments":[1]}"#), -32602),
        (call("{}"), -32602),
    ] {
        host.send_line(&line);
        assert_eq!(host.receive(1)["error"]["code"], code, "{line}");
    }
    host.send_line(r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#);
    assert_eq!(host.receive(1.5)["error"]["code"], -32600);
    assert_eq!(host.tools().len(), 8);
}

#[test]
fn a_bad_line_with_no_id_gets_no_reply() {
    let noise: &[u8] = b"hello\n\xff\xfe\n42\nnull\n[]\n{}\n{\"method\":\"notifications/new\"}\n\
        {\"jsonrpc\":\"2.0\",\"id\":7,\"result\":{}}\n{\"id\":1,\"method\":\"ping\"}";
    assert_eq!(ids(&replies_to(noise)), json!([1]));
}

#[test]
fn a_17_mib_line_is_refused_by_its_id_wherever_that_stands() {
    let params = format!(r#""method":"tools/call","params":{{"x":"{}"}}"#, "x".repeat(17 << 20));
    let ping = r#"{"id":3,"method":"ping"}"#;

    let replies = replies_to(format!("{{\"id\":1,{params}}}\n{{{params},\"id\":2}}\n{ping}\n"));

    assert_eq!(ids(&replies), json!([1, 2, 3]));
    assert_has(replies[0]["error"]["message"].as_str().unwrap(), "16 MiB");
    assert_eq!(replies[1]["error"], replies[0]["error"]);
    assert_eq!(replies[2]["result"], json!({}));
}

#[test]
fn shutdown_is_answered_and_exit_ends_the_server_while_stdin_is_open() {
    let world = World::scripted([]);
    for exit in
        [r#"{"jsonrpc":"2.0","method":"exit"}"#, r#"{"jsonrpc":"2.0","id":9,"method":"exit"}"#]
    {
        let mut host = world.host();
        let shutdown = host.send("shutdown", Value::Null);
        host.send_line(exit);

        assert_eq!(host.receive(shutdown.id).get("result"), Some(&Value::Null));
        assert!(host.wait_for_exit().success());
    }
}

#[test]
fn a_wait_in_flight_when_stdin_closes_is_answered_and_its_job_goes_on() {
    let gate = Gate::new();
    let world = World::scripted([fix().after(&gate), done()]);
    let mut host = world.host();
    let call = host.start_call(START, json!({"prompt": "Fix add", "verify": VERIFY, "wait": 50}));
    world.model.wait_for_requests(1);

    host.close_stdin();

    let reply = host.finish_call(call);
    assert_eq!(reply["status"], "running");
    assert!(host.wait_for_exit().success());
    gate.open();
    let result = world.host().call(RESULT, json!({"job_id": reply.job_id(), "wait": 50}));
    assert_eq!(result["outcome"], "verified");
}
