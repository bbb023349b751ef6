use reasonix_llm::{Effort, Error, Protocol, ReplyKind};
use reasonix_testkit::{MockModel, Reply, Request};
use serde_json::json;

use crate::{Chat, answer};

/// A server for the model `other`, which calls a tool once unless `refuses` has an objection.
fn fussy(refuses: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) -> MockModel {
    let model = MockModel::with(move |request| {
        refuses(request).unwrap_or_else(|| match request.turn() {
            0 => Reply::call("read_file", json!({"path": "a"})),
            _ => Reply::text("Done."),
        })
    });
    model.also_serving("other")
}

#[track_caller]
fn converse(model: &MockModel, protocol: Protocol, effort: Effort) {
    let chat = Chat::with(model).asking("other").changing(|model| model.protocol = protocol);
    let mut chat = Chat { effort, ..chat };
    assert!(matches!(chat.turn(), Ok(ReplyKind::Calls(_))));
    assert_eq!(chat.turn(), Ok(answer("Done.")));
    assert!(chat.delays.is_empty());
}

#[test]
fn a_level_that_a_model_lacks_gives_way_to_the_nearest() {
    for (_, protocol) in Protocol::NAMED {
        for (effort, nearest) in [(Effort::Max, "high"), (Effort::None, "low")] {
            let model = fussy(move |request| {
                let level = request.effort();
                let has_it = ["low", "high"].contains(&level)
                    || request.json()["thinking"]["type"] == "disabled";
                let error =
                    json!({"message": format!("Unsupported value: '{level}'"), "param": "effort"});
                (!has_it).then(|| {
                    Reply::raw(400, "application/json", json!({"error": error}).to_string())
                })
            });
            converse(&model, protocol, effort);
            let is_switch = protocol == Protocol::Messages && effort == Effort::None;
            assert_eq!(model.last_request().effort(), if is_switch { "none" } else { nearest });
        }
    }
}

#[test]
fn a_server_that_names_no_cause_is_tried_once_without_effort() {
    let model =
        fussy(|request| request.json().get("reasoning_effort").map(|_| Reply::error(400, "Bad")));
    converse(&model, Protocol::Chat, Effort::High);
    assert_eq!(model.request_count(), 3);

    let hopeless = fussy(|_| Some(Reply::error(400, "Bad")));
    let error = Chat::with(&hopeless).asking("other").turn().unwrap_err();
    assert!(matches!(error, Error::Refused { .. }) && hopeless.request_count() == 2);
}

#[test]
fn an_older_claude_gets_a_budget_and_a_cap_that_it_can_take() {
    let model = fussy(|request| {
        let body = request.json();
        let objection = if body["thinking"]["type"] == "adaptive" {
            "adaptive thinking is not supported on this model"
        } else if body.get("output_config").is_some() {
            "This model does not support the effort parameter."
        } else if body["max_tokens"].as_u64() > Some(32_000) {
            "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens"
        } else {
            return None;
        };
        Some(Reply::error(400, objection))
    });
    converse(&model, Protocol::Messages, Effort::High);
    assert_eq!(
        model.last_request().json()["thinking"],
        json!({"type": "enabled", "budget_tokens": 8000})
    );
}

#[test]
fn sealed_reasoning_that_is_no_longer_valid_is_left_out() {
    for (protocol, objection) in [
        (Protocol::Messages, "messages.1.content.0: Invalid `signature` in `thinking` block"),
        (Protocol::Responses, "The encrypted content for item rs_1 could not be verified."),
    ] {
        let model =
            fussy(move |it| it.body().contains("sealed-by").then(|| Reply::error(400, objection)));
        converse(&model, protocol, Effort::Low);
        assert_eq!((model.request_count(), model.last_request().effort()), (3, "low"));
    }
}

#[test]
fn an_unknown_field_goes_back_until_it_is_refused() {
    let call = json!({"id": "c", "function": {"name": "read_file", "arguments": "{}"}});
    let message = json!({"content": "", "tool_calls": [call], "mood": "calm", "seal": {"a": 1}});
    let first = json!({"choices": [{"message": message}]}).to_string();
    let model = fussy(move |request| match request.turn() {
        0 => Some(Reply::raw(200, "application/json", first.clone())),
        _ => request
            .body()
            .contains("mood")
            .then(|| Reply::error(400, "property 'mood' is unsupported")),
    });
    converse(&model, Protocol::Chat, Effort::High);
    assert_eq!(model.request(1).messages()[2]["mood"], "calm");
    assert_eq!(model.request(2).messages()[2]["seal"], json!({"a": 1}));
}
