//! What DeepSeek accepts, and the prompt that it makes of it, both by DeepSeek's own code.

use std::sync::Arc;

use deepseek_recipe::anthropic::MessagesRequest;
use deepseek_recipe::openai::{ChatCompletionRequest, ResponsesRequest};
use deepseek_recipe::request::{
    ConversionOptions, ModelVersion, ProtocolRequest, ReasoningContentBehavior,
};
use deepseek_recipe_encoding::PromptEncoding;
use deepseek_recipe_encoding::dsv4::DeepseekV4Encoding;
use deepseek_recipe_encoding::dsv41::DeepseekV41Encoding;

use super::api::Api;
use super::http::Incoming;
use super::reply::Reply;
use super::request::Request;

const MODELS: [(&str, ModelVersion); 2] = [
    ("deepseek-flash", ModelVersion::DeepseekV41Flash),
    ("deepseek-v4-pro", ModelVersion::DeepseekV4Pro),
];
/// A retired name that DeepSeek still serves but doesn't list.
const FLASH_ALIAS: &str = "deepseek-v4-flash";

#[derive(Clone)]
pub(super) struct Rules {
    pub is_checking: bool,
    pub other_models: Vec<String>,
    pub context_tokens: u64,
    pub key: Option<String>,
}

impl Default for Rules {
    fn default() -> Self {
        Self { is_checking: true, other_models: Vec::new(), context_tokens: 1 << 20, key: None }
    }
}

impl Rules {
    pub(super) fn listed_models(&self) -> impl Iterator<Item = &str> {
        MODELS.iter().map(|&(id, _)| id).chain(self.other_models.iter().map(String::as_str))
    }

    /// DeepSeek's refusal quotes the end of the key.
    pub(super) fn refuse_key(&self, incoming: &Incoming) -> Option<Reply> {
        let bearer = || incoming.header("authorization")?.strip_prefix("Bearer ");
        let given = incoming.header("x-api-key").or_else(bearer).unwrap_or_default();
        let tail = given.get(given.len().saturating_sub(4)..).unwrap_or_default();
        self.key.as_ref().filter(|&key| key != given).map(|_| {
            Reply::error(401, &format!("Authentication Fails, Your api key: ****{tail} is invalid"))
        })
    }
}

/// The prompt for a request's body, or the message of DeepSeek's 400.
pub(super) fn render(request: &Request, rules: &Rules) -> Result<Arc<str>, String> {
    let model = request.model();
    let is_other = rules.other_models.iter().any(|other| other == model);
    request.api().check(request.json(), !is_other)?;
    let mut options = ConversionOptions::new().with_model_versions_by_name(MODELS);
    if is_other || model == FLASH_ALIAS {
        options = options.with_model_alias(model, ModelVersion::DeepseekV41Flash);
    }
    if !is_other {
        options = options.with_reasoning_content_behavior(ReasoningContentBehavior::Reject);
    }
    let body = request.body();
    let accepted = match request.api() {
        Api::Chat => {
            serde_json::from_str::<ChatCompletionRequest>(body).map(|it| it.convert(options))
        }
        Api::Messages => {
            serde_json::from_str::<MessagesRequest>(body).map(|it| it.convert(options))
        }
        Api::Responses => {
            serde_json::from_str::<ResponsesRequest>(body).map(|it| it.convert(options))
        }
    };
    let accepted = accepted
        .map_err(|error| {
            format!("Failed to deserialize the JSON body into the target type: {error}")
        })?
        .map_err(|error| error.to_string())?;
    let conversation = &accepted.conversation;
    let rendered = match accepted.model_version {
        ModelVersion::DeepseekV4Pro => DeepseekV4Encoding::new().render_conversation(conversation),
        _ => DeepseekV41Encoding::new().render_conversation(conversation),
    };
    Ok(rendered.prompt.into())
}
