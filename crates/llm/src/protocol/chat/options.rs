//! The fields of a chat request beside its conversation. Providers differ most in these.

use serde_json::json;

use crate::conversation::Effort;
use crate::model_ids;
use crate::protocol::concession::Concession;
use crate::protocol::draft::RequestDraft;
use crate::protocol::provider::Provider;

pub(super) fn add(draft: &mut RequestDraft<'_>) {
    add_effort(draft);
    draft.offer("stream_options", json!({"include_usage": true}));
    add_cap(draft);
    // Claude caches only on request, which OpenRouter passes on.
    if draft.target.provider == Provider::OpenRouter && draft.model().starts_with("anthropic/") {
        draft.offer("cache_control", json!({"type": "ephemeral"}));
    }
}

fn add_effort(draft: &mut RequestDraft<'_>) {
    let effort = draft.request.effort;
    let thinks = effort != Effort::None;
    let switch = json!({"type": if thinks { "enabled" } else { "disabled" }});
    let is_deepseek = model_ids::is_deepseek_family(draft.model());
    match draft.target.provider {
        Provider::DeepSeek | Provider::Zhipu => {
            draft.offer("thinking", switch);
            if thinks {
                draft.offer("reasoning_effort", effort.as_str());
            }
        }
        Provider::OpenRouter => draft.offer(
            "reasoning",
            match effort {
                Effort::None => json!({"enabled": false}),
                Effort::Max => json!({"effort": "xhigh"}),
                Effort::Low | Effort::High => json!({"effort": effort}),
            },
        ),
        Provider::SiliconFlow | Provider::Alibaba => {
            draft.offer("enable_thinking", thinks);
            if effort == Effort::Max {
                draft.offer("reasoning_effort", "max");
            }
        }
        Provider::Moonshot => draft.offer("reasoning_effort", effort.max(Effort::Low).as_str()),
        Provider::SelfHosted => {
            if is_deepseek || !thinks {
                let switches = json!({"thinking": thinks, "enable_thinking": thinks});
                draft.offer("chat_template_kwargs", switches);
            }
            add_level(draft);
        }
        Provider::Ollama | Provider::OpenCode | Provider::Other => add_level(draft),
    }
}

/// OpenAI's field, which most others have taken over.
fn add_level(draft: &mut RequestDraft<'_>) {
    if !draft.request.tools.is_empty() && draft.concedes(Concession::NoReasoningWithTools) {
        draft.offer("reasoning_effort", "none");
    } else if let Some(level) = draft.level() {
        draft.require("reasoning_effort", level);
    }
}

fn add_cap(draft: &mut RequestDraft<'_>) {
    let own = draft.required_cap();
    let usual = draft.target.provider.default_max_tokens(draft.model(), draft.request.effort);
    let Some(cap) = own.or(usual) else { return };
    let is_renamed = draft.concedes(Concession::MaxCompletionTokens);
    let field = if is_renamed { "max_completion_tokens" } else { "max_tokens" };
    if own.is_some() {
        draft.require(field, cap);
    } else {
        draft.offer(field, cap);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::conversation::{Message, ModelRequest};
    use crate::net::Endpoint;
    use crate::protocol::chat::request::write;
    use crate::protocol::concession::Concessions;
    use crate::protocol::draft::RequestTarget;

    /// The options of a request at effort `max`, and the fields that carry past reasoning.
    fn sent(base_url: &str, model: &str) -> (Value, Vec<String>) {
        let stored_in_format_1 = json!({
            "role": "assistant",
            "reasoning_content": "Hm.",
            "reasoning_details": [{"type": "reasoning.text"}],
            "tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{"}}],
        });
        let messages: [Message; 1] = [serde_json::from_value(stored_in_format_1).unwrap()];
        let request = ModelRequest { effort: Effort::Max, messages: &messages, tools: &[] };
        let target = RequestTarget::new(&Endpoint::new(base_url, None).unwrap(), model, "chat");
        let json = write(RequestDraft::new(&target, request, &Concessions::new())).json;
        let mut body: serde_json::Map<_, _> = serde_json::from_slice(&json).unwrap();
        let turn = body["messages"][0].as_object().unwrap();
        assert_eq!(turn["tool_calls"][0]["function"]["arguments"], "{}");
        let replayed = turn.keys().filter(|key| key.starts_with("reasoning")).cloned().collect();
        body.retain(|key, _| !matches!(&**key, "model" | "messages" | "stream" | "stream_options"));
        (body.into(), replayed)
    }

    #[test]
    fn each_endpoint_is_spoken_to_in_its_own_way() {
        let deepseek = json!({"thinking": {"type": "enabled"}, "reasoning_effort": "max", "max_tokens": 131_072});
        let content: &[&str] = &["reasoning_content"];
        for (base_url, model, options, replayed) in [
            ("https://api.deepseek.com", "any", deepseek.clone(), content),
            ("http://127.0.0.1:9", "deepseek-v4-pro", deepseek, content),
            (
                "https://openrouter.ai/api",
                "deepseek/deepseek-v4.1-flash",
                json!({"reasoning": {"effort": "xhigh"}, "max_tokens": 65_536}),
                &["reasoning_content", "reasoning_details"],
            ),
            (
                "https://openrouter.ai/api",
                "anthropic/claude-haiku-5.5",
                json!({"reasoning": {"effort": "xhigh"}, "cache_control": {"type": "ephemeral"}}),
                &["reasoning_details"],
            ),
            (
                "https://api.siliconflow.cn",
                "deepseek-ai/DeepSeek-V4-Flash",
                json!({"enable_thinking": true, "reasoning_effort": "max", "max_tokens": 16_384}),
                content,
            ),
            (
                "https://api.moonshot.ai",
                "kimi-k3",
                json!({"reasoning_effort": "max", "max_tokens": 32_768}),
                content,
            ),
            (
                "https://api.z.ai/api/paas/v4",
                "glm-5",
                json!({"thinking": {"type": "enabled"}, "reasoning_effort": "max"}),
                content,
            ),
            ("http://localhost:11434", "qwen3", json!({"reasoning_effort": "max"}), &["reasoning"]),
            (
                "http://10.0.0.2:8000",
                "deepseek-ai/DeepSeek-V4-Flash",
                json!({"chat_template_kwargs": {"thinking": true, "enable_thinking": true}, "reasoning_effort": "max"}),
                &["reasoning_content", "reasoning"],
            ),
            ("https://h.test", "other", json!({"reasoning_effort": "max"}), content),
        ] {
            let (sent_options, sent_fields) = sent(base_url, model);
            assert_eq!(sent_options, options, "{base_url}");
            assert_eq!(sent_fields, replayed, "{base_url}");
        }
    }
}
