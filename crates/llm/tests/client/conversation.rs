use reasonix_llm::{Effort, Message, ReplyKind, Unusable};
use reasonix_testkit::{FAKE_KEY, MockModel, Reply};
use serde_json::json;

use crate::{Chat, answer};

fn read_a() -> Reply {
    Reply::call("read_file", json!({"path": "a"}))
}

#[test]
fn tool_turns_replay_their_reasoning_and_only_extend_the_prompt() {
    for id in ["deepseek-flash", "deepseek-v4-pro"] {
        let model = MockModel::scripted([
            read_a().and_raw_call("read_file", r#"{"z": 1, "path": "文"}"#).with_reasoning("Both."),
            read_a().with_reasoning(""),
            Reply::text("Done."),
        ]);
        let mut chat = Chat::with(&model).asking(id);

        assert!(matches!(chat.turn(), Ok(ReplyKind::Calls(calls)) if calls.len() == 2));
        assert!(matches!(chat.turn(), Ok(ReplyKind::Calls(_))));
        assert_eq!(chat.turn(), Ok(answer("Done.")));

        let last = model.last_request();
        assert_eq!(last.messages()[2]["reasoning_content"], "Both.");
        assert_eq!(last.messages()[5]["reasoning_content"], "");
        assert!(last.body().contains(r#"{\"z\": 1, \"path\": \"文\"}"#));
        assert!(last.extends(&model.request(1)) && model.request(1).extends(&model.request(0)));
        assert_eq!(last.path(), "/v1/chat/completions");
        assert_eq!(last.header("authorization"), Some(&*format!("Bearer {FAKE_KEY}")));
    }
}

#[test]
fn a_connection_is_used_again() {
    let model = MockModel::always(read_a());
    let mut chat = Chat::with(&model);
    for _ in 0..10 {
        chat.turn().unwrap();
    }
    assert!(model.connections() < 10);
}

#[test]
fn every_effort_and_its_aliases_reach_the_model() {
    let model = MockModel::always(Reply::text("Done."));
    for (word, sent) in [("off", "none"), ("minimal", "low"), ("Medium", "high"), ("ultra", "max")]
    {
        Chat { effort: word.parse().unwrap(), ..Chat::with(&model) }.turn().unwrap();
        assert_eq!(model.last_request().effort(), sent);
    }
    assert!("hard".parse::<Effort>().unwrap_err().to_string().contains("low, high or max"));
}

#[test]
fn a_conversation_survives_every_kind_of_bad_turn() {
    let dsml = "<｜DSML｜ calls>\n<｜DSML｜ invoke name=\"read_file\">\n</｜DSML｜ invoke>\n</｜DSML｜ calls>";
    let unusable = [
        (Reply::empty(), Unusable::Empty),
        (Reply::text(" \n"), Unusable::Empty),
        (Reply::text("The fix is").finishing("length"), Unusable::CutOff),
        (Reply::text("").finishing("length"), Unusable::CutOff),
        (Reply::text(dsml.replace("read_file", "nope")), Unusable::BrokenCall),
        (Reply::raw_call("", "{}"), Unusable::BrokenCall),
        (Reply::text("Let me read the file."), Unusable::OnlyAnnounced),
    ];
    let calls = [
        Reply::text(dsml),
        Reply::text(dsml),
        read_a().and_raw_call("read_file", "{\"pa").finishing("length"),
        Reply::raw_call("read file!", "oops"),
    ];
    let script = unusable.iter().map(|(reply, _)| reply).chain(&calls).cloned();
    let model = MockModel::scripted(script.chain([Reply::text("Done.")]));
    let mut chat = Chat::with(&model);

    for (_, why) in unusable {
        assert_eq!(chat.turn(), Ok(ReplyKind::Unusable(why)));
    }
    for _ in calls {
        assert!(matches!(chat.turn(), Ok(ReplyKind::Calls(_))));
    }
    assert_eq!(chat.turn(), Ok(answer("Done.")));

    let stored = serde_json::to_string(&chat.messages).unwrap();
    assert_eq!(serde_json::from_str::<Vec<Message>>(&stored).unwrap(), chat.messages);
}

#[test]
fn a_history_without_reasoning_can_be_resumed() {
    let model = MockModel::scripted([Reply::text("Done.")]);
    let call = json!({"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}});
    let history = json!([
        {"role": "user", "content": "Fix it."},
        {"role": "assistant", "content": null, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "ok"},
    ]);
    let mut chat =
        Chat { messages: serde_json::from_value(history).unwrap(), ..Chat::with(&model) };
    assert_eq!(chat.turn(), Ok(answer("Done.")));
}

#[test]
fn a_reply_that_is_not_streamed_is_accepted() {
    let whole = json!({"choices": [{"message": {"content": "Done."}}]});
    let model =
        MockModel::scripted([Reply::raw(200, "application/json", format!("\n\n{whole:#}"))]);
    assert_eq!(Chat::with(&model).turn(), Ok(answer("Done.")));
}

#[test]
fn optional_fields_that_an_endpoint_refuses_are_not_sent_again() {
    let model = MockModel::with(|request| match request.json() {
        body if body.get("stream_options").is_some() => Reply::error(422, "extra: stream_options"),
        body if body.get("max_tokens").is_some() => {
            Reply::error(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")
        }
        _ => Reply::text("Done."),
    });
    let model = model.also_serving("strict");
    let mut chat =
        Chat::with(&model).asking("strict").changing(|model| model.max_tokens = Some(99));

    assert_eq!([chat.turn(), chat.turn()], [Ok(answer("Done.")), Ok(answer("Done."))]);
    assert_eq!(model.request_count(), 4);
    assert_eq!(model.last_request().json()["max_completion_tokens"], 99);
}

#[test]
fn models_and_balance_are_listed() {
    let model = MockModel::scripted([]);
    let Chat { client, model: flash, .. } = Chat::with(&model);
    let first = client.models().unwrap().remove(0);
    assert_eq!(first.id, "deepseek-flash");
    assert_eq!(first.context_tokens, flash.context());
    assert_eq!(client.balance().unwrap().unwrap().funds[0].total, "12.34");
}
