//! Counts tokens from characters, where the provider's own count is missing or unfinished.

use super::RequestTokens;
use crate::conversation::{Message, ModelRequest, estimate_tokens};
use crate::protocol::Completion;

/// The usage of a reply. What the provider did report is kept: Messages gives the input before the
/// first token. Otherwise no cache hit is assumed, so that a budget errs on the safe side.
pub(crate) fn estimate(request: &ModelRequest<'_>, completion: &Completion) -> RequestTokens {
    let calls = completion.calls.iter().flat_map(|(call, _)| [&call.name, &call.arguments]);
    let written = calls.chain([&completion.content, &completion.reasoning, &completion.unparsed]);
    let output: u64 = written.map(|text| estimate_tokens(text)).sum();
    if let Some(reported) = completion.usage {
        return RequestTokens { output: output.max(reported.output), ..reported };
    }
    let tools = request.tools.iter().map(|tool| {
        estimate_tokens(&tool.description) + estimate_tokens(&tool.parameters.to_string())
    });
    let input = request.messages.iter().map(Message::estimated_tokens).chain(tools).sum();
    RequestTokens { input, output, ..RequestTokens::default() }
}
