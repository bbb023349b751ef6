use std::path::Path;
use std::{env, fs};

use serde_json::json;

use super::*;
use crate::net::rejection::Head;
use crate::protocol::Protocol;

fn endpoint() -> Endpoint {
    Endpoint::new("http://localhost", Some("a-bad-key".into())).unwrap()
}

fn decode(body: &[u8], piece_length: usize) -> Result<Completion, Error> {
    let mut decoder = Decoder::new(Protocol::Chat.wire().reader());
    body.chunks(piece_length).try_for_each(|piece| decoder.feed(piece))?;
    let (completion, outcome) = decoder.finish(&endpoint(), None);
    outcome.map(|()| completion)
}

fn of_deltas(deltas: impl IntoIterator<Item = Value>) -> Completion {
    let event = |delta| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}));
    let body: String = deltas.into_iter().map(event).collect();
    decode((body + r#"data: {"choices":[{"finish_reason":"stop"}]}"#).as_bytes(), 5).unwrap()
}

fn calls(completion: &Completion) -> Value {
    completion.calls.iter().map(|(call, _)| json!([call.name, call.arguments])).collect()
}

const STREAM: &str = "\u{feff}: keep-alive\r\n\r\nevent: message\r\n\
    data:{\"choices\":[{\"delta\":\r\ndata: {\"content\":\"你好\"}}]}\r\n\r\n\
    data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}";

#[test]
fn a_stream_may_be_split_anywhere() {
    for length in 1..STREAM.len() {
        assert_eq!(decode(STREAM.as_bytes(), length).unwrap().content, "你好");
    }
}

#[test]
fn a_stream_that_ends_anywhere_early_is_retried() {
    for end in (0..STREAM.len()).filter(|end| !(1..3).contains(end)) {
        let error = decode(&STREAM.as_bytes()[..end], 64).unwrap_err();
        assert!(error.is_transient(), "at {end}: {error}");
    }
}

fn of_texts(texts: &[&str], reason: &str) -> Result<Completion, Error> {
    let event =
        |text| format!("data: {{\"choices\":[{{\"delta\":{{\"content\":\"{text}\"}}}}]}}\n\n");
    let body: String = texts.iter().map(event).collect();
    let end = json!({"choices": [{"finish_reason": reason}]});
    decode(format!("{body}data: {end}").as_bytes(), 64)
}

#[test]
fn a_character_may_be_split_between_chunks_but_not_lost() {
    let texts = [r"a\ud83d", "", r"\ude00\uD83D", r"\uDE01b"];
    assert_eq!(of_texts(&texts, "stop").unwrap().content, "a😀😁b");
    assert_eq!(of_texts(&texts[..3], "stop").unwrap_err(), damaged());
    assert_eq!(of_texts(&texts[2..], "stop").unwrap_err(), damaged());
}

#[test]
fn only_a_finish_reason_that_names_no_limit_and_no_fault_makes_a_reply_whole() {
    for reason in ["stop", "STOP", "eos_token", "end_turn"] {
        assert!(!of_texts(&["a"], reason).unwrap().is_cut_off(), "{reason}");
    }
    for reason in ["MAX_TOKENS", "max_output_tokens", "model_context_window_exceeded"] {
        assert!(of_texts(&["a"], reason).unwrap().is_cut_off(), "{reason}");
    }
    for reason in ["null", "network_error", "cancelled"] {
        assert!(of_texts(&["a"], reason).unwrap_err().is_transient(), "{reason}");
    }
}

#[test]
fn a_damaged_chunk_is_never_skipped() {
    for chunk in ["{\"choices\":[{\"del", "{oops}"] {
        let body = format!("data: {chunk}\n\n{STREAM}");
        assert_eq!(decode(body.as_bytes(), 64).unwrap_err(), damaged());
    }
}

#[test]
fn a_runaway_reply_is_cut_whatever_it_is_made_of() {
    let text = json!({"choices": [{"delta": {"content": "x".repeat(1 << 20)}}]});
    for piece in ["x".repeat(1 << 20), "x".repeat(1 << 20) + "\n", format!("data: {text}\n\n")] {
        let error = decode(piece.repeat(9).as_bytes(), 1 << 20).unwrap_err();
        assert_eq!(error, Error::Runaway { mebibytes: 8 });
    }
}

#[test]
fn calls_are_told_apart_however_a_server_numbers_them() {
    let piece = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: &str| {
        let function = json!({"name": name, "arguments": arguments});
        json!({"tool_calls": [{"index": index, "id": id, "function": function}]})
    };
    let (f, a, b) = (Some("f"), Some("a"), Some("b"));
    let (start, end, whole) = ("{\"n\":", "1}", "{}");
    for pieces in [
        [(Some(0), a, f, start), (Some(1), b, f, whole), (Some(0), None, None, end)],
        [(Some(0), a, f, start), (Some(0), None, None, end), (Some(0), b, f, whole)],
        [(Some(0), a, f, start), (Some(0), a, f, end), (Some(1), a, f, whole)],
        [(None, None, f, start), (None, None, None, end), (None, None, f, whole)],
        [(None, a, f, start), (None, b, f, whole), (None, a, None, end)],
    ] {
        let completion =
            of_deltas(pieces.map(|(index, id, name, text)| piece(index, id, name, text)));
        assert_eq!(calls(&completion), json!([["f", "{\"n\":1}"], ["f", "{}"]]), "{pieces:?}");
    }
}

#[test]
fn streamed_reasoning_details_are_joined() {
    let detail = |text, signature: Option<&str>| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let pieces = [detail("a", None), detail("b", Some("s"))];
    let completion = of_deltas(pieces.map(|detail| json!({"reasoning_details": [detail]})));
    assert_eq!(completion.opaque.reasoning, [detail("ab", Some("s"))]);
}

#[test]
fn a_call_that_is_sent_again_whole_is_one_call() {
    let piece = |arguments| {
        let function = json!({"name": "run", "arguments": arguments});
        json!({"tool_calls": [{"index": 0, "id": "a", "function": function}]})
    };
    let completion = of_deltas([r#"{"x":"#, "1}", r#"{"x":1}"#].map(piece));
    assert_eq!(calls(&completion), json!([["run", r#"{"x":1}"#]]));
}

#[test]
fn arguments_that_repeat_all_so_far_are_told_from_pieces_that_only_look_so() {
    for (pieces, whole) in [
        (&["", "{", r#"{"a"#, r#"{"a":1"#, r#"{"a":1}"#, ""][..], r#"{"a":1}"#),
        (&[r#"{"a":1}"#, r#"{"a":1}"#], r#"{"a":1}"#),
        (&[r#"{"a":"#, r#"{"a":1}"#, "}"], r#"{"a":{"a":1}}"#),
        (&[r#"{"a":"#, r#"{"a":1}}"#], r#"{"a":{"a":1}}"#),
    ] {
        for repeats_name in [false, true] {
            let piece = |(position, arguments): (usize, &&str)| {
                let names = position == 0 || repeats_name && position + 1 < pieces.len();
                let function = json!({"name": names.then_some("f"), "arguments": arguments});
                json!({"tool_calls": [{"index": 0, "id": names.then_some("a"), "function": function}]})
            };
            let completion = of_deltas(pieces.iter().enumerate().map(piece));
            assert_eq!(calls(&completion), json!([["f", whole]]), "{pieces:?}");
        }
    }
}

#[test]
fn unknown_fields_are_kept_whether_a_stream_repeats_or_continues_them() {
    let completion = of_deltas([
        json!({"channel": "final", "thought": "a", "annotations": [], "extra": {"x": 1}}),
        json!({"channel": "final", "thought": "b", "audio": null, "extra": {"y": 2}}),
    ]);
    let kept = json!({"channel": "final", "thought": "ab", "extra": {"x": 1, "y": 2}});
    assert_eq!(Value::from(completion.opaque.fields), kept);
}

#[test]
fn usage_is_read_in_any_spelling() {
    for usage in [
        json!({"prompt_tokens": 30.0, "completion_tokens": 5.0}),
        json!({"input_tokens": 30, "output_tokens": 5}),
        json!({"prompt_tokens": 30, "completion_tokens": 1, "total_tokens": 35}),
        json!({"prompt_cache_hit_tokens": 10, "prompt_cache_miss_tokens": 20, "total_tokens": 35}),
    ] {
        let mut completion = Completion::default();
        Protocol::Chat.wire().reader().event(&json!({"usage": usage}), &mut completion);
        assert_eq!(completion.usage.map(|it| (it.input, it.output)), Some((30, 5)), "{usage}");
    }
}

/// In the words of an `expect:` line.
fn summary(completion: &Completion) -> String {
    let (model, finish) = (completion.model.as_ref(), completion.finish_reason.as_ref());
    let usage = completion.usage.unwrap();
    let (model, finish) = (model.unwrap(), finish.unwrap());
    let (prompt, hit, output) = (usage.input, usage.cached, usage.output);
    format!("model={model} finish={finish} prompt={prompt} hit={hit} completion={output}")
}

fn check_recording(path: &Path, notes: &str) {
    let name = path.file_name().unwrap().to_str().unwrap();
    let body = fs::read(path).unwrap();
    let note = |label| notes.lines().find_map(|line| line.trim().strip_prefix(label));
    let status: u16 = note("HTTP ").unwrap()[..3].parse().unwrap();
    if status != 200 {
        let error = rejection::of_response(&endpoint(), &Head { status, ..Head::default() }, &body);
        let is_expected = match &error {
            Error::ContextOverflow { limit } => name.contains("overflow") && limit.is_some(),
            Error::UnknownModel { .. } => name.contains("unknown-model"),
            Error::KeyRejected { .. } => status == 401,
            Error::Refused { .. } => name.contains("tool-choice"),
            _ => false,
        };
        assert!(is_expected, "{name}: {error:?}");
    } else if name.starts_with("models") {
        assert!(serde_json::from_slice::<Value>(&body).unwrap()["data"][0]["id"].is_string());
    } else if let Some(expected) = note("expect: ") {
        let (figures, expected_calls) = expected.split_once(" calls=").unwrap();
        for length in [1, body.len()] {
            let completion = decode(&body, length).unwrap();
            assert_eq!(summary(&completion), figures.replace("hit=None", "hit=0"), "{name}");
            assert_eq!(calls(&completion), expected_calls.parse::<Value>().unwrap(), "{name}");
        }
    } else {
        let (completion, whole) =
            (decode(&body, 1).unwrap(), serde_json::from_slice::<Value>(&body));
        let message = &whole.unwrap()["choices"][0]["message"];
        assert_eq!(completion.reasoning, message["reasoning_content"], "{name}");
        assert_eq!(
            completion.calls[0].0.arguments,
            message["tool_calls"][0]["function"]["arguments"]
        );
    }
}

#[test]
#[ignore = "needs REASONIX_RECORDINGS, a folder of recorded responses with a SOURCES.txt"]
fn recordings_parse_as_their_sources_expect() {
    let folder = env::var_os("REASONIX_RECORDINGS").expect("REASONIX_RECORDINGS names a folder");
    let sources = fs::read_to_string(Path::new(&folder).join("SOURCES.txt")).unwrap();
    let mut checked = 0;
    for entry in fs::read_dir(&folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name.ends_with(".request.json") {
            let request: Value = serde_json::from_slice(&fs::read(entry.path()).unwrap()).unwrap();
            serde_json::from_value::<Vec<crate::Message>>(request["messages"].clone()).unwrap();
        } else if name.ends_with(".sse") || name.ends_with(".json") {
            let notes = sources.split("\n\n").find(|notes| notes.lines().next() == Some(&name));
            check_recording(&entry.path(), notes.unwrap_or_else(|| panic!("{name} is not listed")));
            checked += 1;
        }
    }
    assert_eq!(checked, sources.matches("\n  HTTP ").count());
}
