//! Providers that we recognise by their address, and the settings that suit each.

use crate::conversation::Effort;
use crate::model_ids;
use crate::net::Endpoint;

const OLLAMA_PORT: u16 = 11434;

const DOMAINS: [(&str, Provider); 11] = [
    ("openrouter.ai", Provider::OpenRouter),
    ("siliconflow.cn", Provider::SiliconFlow),
    ("siliconflow.com", Provider::SiliconFlow),
    ("moonshot.ai", Provider::Moonshot),
    ("moonshot.cn", Provider::Moonshot),
    ("kimi.com", Provider::Moonshot),
    ("ollama.com", Provider::Ollama),
    ("aliyuncs.com", Provider::Alibaba),
    ("z.ai", Provider::Zhipu),
    ("bigmodel.cn", Provider::Zhipu),
    ("opencode.ai", Provider::OpenCode),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Provider {
    /// DeepSeek's own API, or a relay that serves its model ids.
    DeepSeek,
    OpenRouter,
    Ollama,
    SiliconFlow,
    Moonshot,
    Alibaba,
    /// The makers of GLM.
    Zhipu,
    OpenCode,
    /// llama.cpp, vLLM and their kin, which an address can't tell apart.
    SelfHosted,
    Other,
}

impl Provider {
    pub(super) fn of(endpoint: &Endpoint, model: &str) -> Self {
        if let Some(&(_, provider)) = DOMAINS.iter().find(|(domain, _)| endpoint.is_under(domain)) {
            provider
        } else if endpoint.port() == OLLAMA_PORT {
            Self::Ollama
        } else if endpoint.is_deepseek() || model_ids::deepseek_id(model).is_some() {
            Self::DeepSeek
        } else if endpoint.is_nearby() || model.starts_with("deepseek-ai/") {
            Self::SelfHosted
        } else {
            Self::Other
        }
    }

    /// Room for reasoning and a large file. `None` leaves it to a server that knows its model.
    pub(super) fn default_max_tokens(self, model: &str, effort: Effort) -> Option<u32> {
        match (self, effort) {
            (Self::DeepSeek, Effort::Max) => Some(131_072),
            (Self::DeepSeek, Effort::Low | Effort::High) => Some(65_536),
            (Self::DeepSeek | Self::Moonshot, _) => Some(32_768),
            (Self::SiliconFlow, _) => Some(16_384),
            (Self::OpenRouter, _) if model_ids::context_tokens(model).is_some() => Some(65_536),
            _ => None,
        }
    }

    /// Whether every past turn must carry its reasoning as text, even if it has none.
    pub(super) fn demands_reasoning(self, model: &str) -> bool {
        matches!(self, Self::DeepSeek | Self::Moonshot) || model_ids::is_deepseek_family(model)
    }
}
