//! What is known of a model from its id alone.

pub(crate) const FLASH: &str = "deepseek-flash";
pub(crate) const PRO: &str = "deepseek-v4-pro";

/// Names that DeepSeek has retired. Those that still answer are served by Flash.
const RETIRED: [&str; 4] =
    ["deepseek-chat", "deepseek-reasoner", "deepseek-v4-flash", "deepseek-v4-flash-vision-exp"];

/// The current id behind one of the names of DeepSeek's own API, past or present.
pub(crate) fn deepseek_id(model: &str) -> Option<&'static str> {
    match model {
        PRO => Some(PRO),
        _ if model == FLASH || RETIRED.contains(&model) => Some(FLASH),
        _ => None,
    }
}

/// Whether this is a DeepSeek model, under anyone's name for it.
pub(crate) fn is_deepseek_family(model: &str) -> bool {
    model.to_ascii_lowercase().contains("deepseek")
}

/// The size of a model's context in tokens, where its id tells.
pub(crate) fn context_tokens(model: &str) -> Option<u64> {
    let name = model.rsplit('/').next().unwrap_or(model).to_ascii_lowercase();
    // A file or an Ollama tag runs with whatever context its server was started with.
    let is_local = name.ends_with(".gguf") || name.contains(':');
    (deepseek_id(model).is_some() || name.starts_with("deepseek-v4") && !is_local)
        .then_some(1 << 20)
}
