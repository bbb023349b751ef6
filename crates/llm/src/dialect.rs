//! How "OpenAI-compatible" endpoints differ.

use serde_json::{Value, json};

use crate::{Effort, Endpoint, models};

const OLLAMA_PORT: u16 = 11434;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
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

impl Dialect {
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
        } else if endpoint.is_deepseek() || models::deepseek_id(model).is_some() {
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
        let is_deepseek = models::is_deepseek_family(model);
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
            (Self::OpenRouter, _) if models::context_tokens(model).is_some() => Some(65_536),
            _ => None,
        }
    }

    /// Whether every past turn must carry `reasoning_content`, even an empty one.
    pub(crate) fn demands_reasoning(self, model: &str) -> bool {
        matches!(self, Self::DeepSeek | Self::Moonshot) || models::is_deepseek_family(model)
    }
}
