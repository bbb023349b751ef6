//! What DeepSeek accepts, and the prompt that it makes of it, both by DeepSeek's own code.

use std::sync::Arc;

use deepseek_recipe::openai::ChatCompletionRequest;
use deepseek_recipe::request::{
    ConversionOptions, ModelVersion, ProtocolRequest, ReasoningContentBehavior,
};
use deepseek_recipe_encoding::PromptEncoding;
use deepseek_recipe_encoding::dsv4::DeepseekV4Encoding;
use deepseek_recipe_encoding::dsv41::DeepseekV41Encoding;

use super::Reply;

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
    pub(super) fn refuse_key(&self, authorization: Option<&str>) -> Option<Reply> {
        let given =
            authorization.and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default();
        let tail = given.get(given.len().saturating_sub(4)..).unwrap_or_default();
        self.key.as_ref().filter(|&key| key != given).map(|_| {
            Reply::error(401, &format!("Authentication Fails, Your api key: ****{tail} is invalid"))
        })
    }
}

/// The prompt for a request's body, or the message of DeepSeek's 400.
pub(super) fn render(body: &[u8], rules: &Rules) -> Result<Arc<str>, String> {
    let request: ChatCompletionRequest = serde_json::from_slice(body).map_err(|error| {
        format!("Failed to deserialize the JSON body into the target type: {error}")
    })?;
    let is_other = rules.other_models.contains(&request.model);
    let mut options = ConversionOptions::new().with_model_versions_by_name(MODELS);
    if is_other || request.model == FLASH_ALIAS {
        options = options.with_model_alias(&request.model, ModelVersion::DeepseekV41Flash);
    }
    if !is_other {
        options = options.with_reasoning_content_behavior(ReasoningContentBehavior::Reject);
    }
    let accepted = request.convert(options).map_err(|error| error.to_string())?;
    let conversation = &accepted.conversation;
    let rendered = match accepted.model_version {
        ModelVersion::DeepseekV4Pro => DeepseekV4Encoding::new().render_conversation(conversation),
        _ => DeepseekV41Encoding::new().render_conversation(conversation),
    };
    Ok(rendered.prompt.into())
}
