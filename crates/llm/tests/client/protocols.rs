use reasonix_llm::{Bill, Effort, Error, Message, Protocol, ReplyKind, Unusable};
use reasonix_testkit::{FAKE_KEY, MockModel, Reply};
use serde_json::{Value, json};

use crate::{Chat, answer};

fn protocols() -> [Protocol; 3] {
    Protocol::NAMED.map(|(_, protocol)| protocol)
}

fn by(protocol: Protocol, model: &MockModel) -> Chat {
    Chat::with(model).changing(|model| model.protocol = protocol)
}

fn read_a() -> Reply {
    Reply::call("read_file", json!({"path": "a"}))
}

fn arguments(kind: Result<ReplyKind, Error>) -> Vec<Result<Value, String>> {
    let Ok(ReplyKind::Calls(calls)) = kind else { panic!("{kind:?}") };
    calls.into_iter().map(|call| call.arguments.map(Value::from)).collect()
}

#[test]
fn each_protocol_carries_calls_and_reasoning_and_only_extends_the_prompt() {
    for protocol in protocols() {
        let model = MockModel::scripted([
            read_a().and_raw_call("read_file", r#"{"z": 1, "path": "文"}"#).with_reasoning("Both."),
            Reply::text("One more.").and_call("read_file", json!({})).with_reasoning(""),
            Reply::text("Done."),
        ]);
        let mut chat = by(protocol, &model);

        let both = [Ok(json!({"path": "a"})), Ok(json!({"z": 1, "path": "文"}))];
        assert_eq!(arguments(chat.turn()), both);
        assert_eq!(arguments(chat.turn()), [Ok(json!({}))]);
        assert_eq!(chat.turn(), Ok(answer("Done.")));

        let last = model.last_request();
        assert_eq!((last.turn(), last.tool_results().len()), (2, 3), "{protocol:?}");
        assert!(last.prompt().contains("Both.") && last.prompt().contains("One more."));
        assert!(last.extends(&model.request(1)) && model.request(1).extends(&model.request(0)));
        let billed = chat.bills.iter().map(|bill| (bill.input, bill.cached, bill.output));
        assert!(billed.eq(model.billed().iter().map(|it| (it.input, it.cached, it.output))));
        assert!(chat.bills[2].cached > 0);
    }
}

#[test]
fn each_protocol_is_retried_repaired_and_cut_off_alike() {
    let in_stream =
        r#"data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}"#;
    for protocol in protocols() {
        let model = MockModel::scripted([
            Reply::call("read_file", json!({"path": "never"})).cut_short(),
            Reply::raw(200, "text/event-stream", format!("{in_stream}\n\n")),
            Reply::text(r#"<tool_call>{"name":"read_file","arguments":{"path":"b"}}</tool_call>"#),
            read_a().and_raw_call("read_file", r#"{"pa"#).finishing("length"),
            Reply::empty(),
            Reply::text("").with_reasoning("Only this."),
            Reply::text("Hm").finishing("content_filter"),
        ]);
        let mut chat = by(protocol, &model);

        assert_eq!(arguments(chat.turn()), [Ok(json!({"path": "b"}))], "{protocol:?}");
        assert!(
            matches!(&arguments(chat.turn())[..], [Ok(_), Err(why)] if why.contains("cut off"))
        );
        assert_eq!(
            [chat.turn(), chat.turn()],
            [(); 2].map(|()| Ok(ReplyKind::Unusable(Unusable::Empty)))
        );
        assert!(matches!(chat.turn(), Err(Error::Moderated { .. })), "{protocol:?}");
    }
}

#[test]
fn a_reply_that_is_not_streamed_is_read_in_each_protocol() {
    let call = json!({"type": "tool_use", "id": "a", "name": "read_file", "input": {"path": "a"}});
    let item = json!({"type": "function_call", "call_id": "a", "name": "read_file", "arguments": r#"{"path":"a"}"#});
    for (protocol, whole) in [
        (Protocol::Messages, json!({"content": [call], "stop_reason": "tool_use"})),
        (Protocol::Responses, json!({"output": [item], "status": "completed"})),
    ] {
        let model = MockModel::scripted([Reply::raw(200, "application/json", whole.to_string())]);
        assert_eq!(arguments(by(protocol, &model).turn()), [Ok(json!({"path": "a"}))]);
    }
}

#[test]
fn effort_and_the_key_reach_the_model_in_each_protocol() {
    let model =
        MockModel::always(Reply::text("Done.")).also_serving("other").requiring_key(FAKE_KEY);
    for (protocol, id) in
        protocols().into_iter().flat_map(|it| [(it, "deepseek-flash"), (it, "other")])
    {
        for effort in [Effort::None, Effort::Low, Effort::Max] {
            Chat { effort, ..by(protocol, &model).asking(id) }.turn().unwrap();
            assert_eq!(model.last_request().effort(), effort.as_str(), "{protocol:?} {id}");
        }
    }
}

#[test]
fn opaque_reasoning_goes_back_only_to_the_model_that_made_it() {
    for protocol in [Protocol::Messages, Protocol::Responses] {
        let model = MockModel::always(read_a()).also_serving("one").also_serving("two");
        let mut chat = by(protocol, &model);
        for id in ["one", "two", "one", "deepseek-flash"] {
            // What is stored is all that a resumed job has.
            let stored = serde_json::to_string(&chat.messages).unwrap();
            chat = Chat { messages: serde_json::from_str(&stored).unwrap(), ..chat.asking(id) };
            chat.turn().unwrap();
        }
        let seals = |number| model.request(number).body().matches("sealed-by-").count();
        assert_eq!([1, 2, 3].map(seals), [0, 1, 0], "{protocol:?}");
        assert!(model.request(2).body().contains("sealed-by-one"));
    }
}

#[test]
fn a_conversation_goes_on_from_any_protocol_to_any_other() {
    let model = MockModel::always(read_a()).also_serving("other");
    let odd =
        json!({"id": "functions.read_file:0", "function": {"name": "read_file", "arguments": "{"}});
    let imported = json!([{"role": "assistant", "tool_calls": [odd]}, {"role": "tool", "tool_call_id": odd["id"], "content": ""}]);
    for id in ["deepseek-flash", "other"] {
        let mut chat = Chat::with(&model).asking(id);
        chat.messages.extend(serde_json::from_value::<Vec<Message>>(imported.clone()).unwrap());
        for (turns, next) in (1..).zip([0, 1, 2, 0, 2, 1, 0]) {
            chat = chat.changing(|model| model.protocol = protocols()[next]);
            chat.turn().unwrap();
            assert_eq!(model.last_request().turn(), turns);
        }
    }
}

#[test]
fn messages_marks_the_shared_start_and_the_last_two_requests_for_the_cache() {
    let model = MockModel::always(read_a());
    let mut chat = by(Protocol::Messages, &model);
    for _ in 0..4 {
        chat.turn().unwrap();
    }
    let request = model.last_request();
    let is_marked = |blocks: &Value| blocks.to_string().contains("cache_control");
    let turns = request.json()["messages"].as_array().unwrap().iter().map(is_marked);
    assert_eq!(turns.collect::<Vec<_>>(), [false, false, false, false, true, false, true]);
    assert!(is_marked(&request.json()["system"]));
    assert_eq!(request.header("anthropic-version"), Some("2023-06-01"));
}

#[test]
fn cache_writes_are_billed_at_their_own_price_for_the_model_that_ran() {
    for protocol in protocols() {
        let reply = Reply::text("Done.").with_usage(10_000, 6000, 100).with_cache_write(3000);
        let model = MockModel::scripted([reply.served_by("claude-opus-4-5-20251101")]);
        let model = model.also_serving("alias");
        let mut chat = by(protocol, &model).asking("alias");
        chat.turn().unwrap();

        let [bill @ Bill { input: 10_000, cached: 6000, cache_write: 3000, .. }] = &chat.bills[..]
        else {
            panic!("{:?}", chat.bills)
        };
        // 1,000 at $5, 6,000 at $0.50, 3,000 at $6.25 and 100 at $25 a million.
        assert_eq!((bill.model_id(), bill.cost_usd), ("claude-opus-4-5-20251101", Some(0.02925)));
    }
}
