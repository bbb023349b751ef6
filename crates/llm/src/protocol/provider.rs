//! How "OpenAI-compatible" endpoints differ.

use serde_json::{Value, json};

use crate::model::ids;
use crate::{Effort, Endpoint};

const OLLAMA_PORT: u16 = 11434;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Provider {
    /// DeepSeek's own API, or a relay that serves its model ids.
    DeepSeek,
    OpenRouter,
    Ollama,
    SiliconFlow,
    Moonshot,
    /// llama.cpp, vLLM and their kin, which an address can't tell apart.
    SelfHosted,
    Generic,
}

impl Provider {
    pub(crate) fn of(endpoint: &Endpoint, model: &str) -> Self {
        let under = |domains: &[&str]| domains.iter().any(|domain| endpoint.is_under(domain));
        if under(&["openrouter.ai"]) {
            Self::OpenRouter
        } else if under(&["siliconflow.cn", "siliconflow.com"]) {
            Self::SiliconFlow
        } else if under(&["moonshot.ai", "moonshot.cn", "kimi.com"]) {
            Self::Moonshot
        } else if under(&["ollama.com"]) || endpoint.port() == OLLAMA_PORT {
            Self::Ollama
        } else if endpoint.is_deepseek() || ids::deepseek_id(model).is_some() {
            Self::DeepSeek
        } else if endpoint.is_nearby() || model.starts_with("deepseek-ai/") {
            Self::SelfHosted
        } else {
            Self::Generic
        }
    }

    /// Whether the model may be running on modest hardware.
    pub(crate) fn may_be_slow(self) -> bool {
        matches!(self, Self::Ollama | Self::SelfHosted)
    }

    /// The fields of a request that ask for this much thinking.
    pub(crate) fn thinking_fields(self, model: &str, effort: Effort) -> Vec<(&'static str, Value)> {
        let thinks = effort != Effort::None;
        let is_deepseek = ids::is_deepseek_family(model);
        let level = |level: &str| ("reasoning_effort", json!(level));
        match self {
            Self::DeepSeek if thinks => {
                vec![("thinking", json!({"type": "enabled"})), level(effort.as_str())]
            }
            Self::DeepSeek => vec![("thinking", json!({"type": "disabled"}))],
            Self::OpenRouter => match effort {
                Effort::None => vec![("reasoning", json!({"enabled": false}))],
                Effort::Max => vec![("reasoning", json!({"effort": "xhigh"}))],
                _ => vec![("reasoning", json!({"effort": effort}))],
            },
            Self::SiliconFlow if effort == Effort::Max => {
                vec![("enable_thinking", json!(true)), level("max")]
            }
            Self::SiliconFlow => vec![("enable_thinking", json!(thinks))],
            // Ollama thinks unasked where the model can, and refuses a level where it can't.
            Self::Ollama if effort < Effort::High => vec![level(effort.as_str())],
            Self::Moonshot => vec![level(effort.max(Effort::Low).as_str())],
            Self::SelfHosted if is_deepseek || !thinks => {
                vec![(
                    "chat_template_kwargs",
                    json!({"thinking": thinks, "enable_thinking": thinks}),
                )]
            }
            Self::Ollama | Self::SelfHosted | Self::Generic => Vec::new(),
        }
    }

    /// Room for reasoning and a large file. `None` leaves it to a server that knows its model.
    pub(crate) fn default_max_tokens(self, model: &str, effort: Effort) -> Option<u32> {
        match (self, effort) {
            (Self::DeepSeek, Effort::Max) => Some(131_072),
            (Self::DeepSeek, Effort::Low | Effort::High) => Some(65_536),
            (Self::DeepSeek | Self::Moonshot, _) => Some(32_768),
            (Self::SiliconFlow, _) => Some(16_384),
            (Self::OpenRouter, _) if ids::context_tokens(model).is_some() => Some(65_536),
            _ => None,
        }
    }

    /// Whether every past turn must carry `reasoning_content`, even an empty one.
    pub(crate) fn demands_reasoning(self, model: &str) -> bool {
        matches!(self, Self::DeepSeek | Self::Moonshot) || ids::is_deepseek_family(model)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::chat::request::{Body, Unwanted};
    use crate::{Message, Request, ToolCall};

    /// The options of a request at effort `max`, and the fields that carry past reasoning.
    fn sent(base_url: &str, model: &str) -> (Value, Vec<String>) {
        let messages = [Message::Assistant {
            content: String::new(),
            reasoning: "Hm.".into(),
            reasoning_details: vec![json!({"type": "reasoning.text"})],
            tool_calls: vec![ToolCall { id: "a".into(), name: "f".into(), arguments: "{".into() }],
        }];
        let request = Request {
            model,
            effort: Effort::Max,
            max_tokens: None,
            messages: &messages,
            tools: &[],
        };
        let provider = Provider::of(&Endpoint::new(base_url, None).unwrap(), model);
        let json = Body::new(&request, provider, &Unwanted::new()).to_json();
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
            ("http://localhost:11434", "qwen3", json!({}), &["reasoning"]),
            (
                "http://10.0.0.2:8000",
                "deepseek-ai/DeepSeek-V4-Flash",
                json!({"chat_template_kwargs": {"thinking": true, "enable_thinking": true}}),
                &["reasoning_content", "reasoning"],
            ),
            ("https://h.test", "other", json!({}), content),
        ] {
            let (sent_options, sent_fields) = sent(base_url, model);
            assert_eq!(sent_options, options, "{base_url}");
            assert_eq!(sent_fields, replayed, "{base_url}");
        }
    }
}
