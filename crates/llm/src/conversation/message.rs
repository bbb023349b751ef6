//! Messages, calls and tools.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use super::opaque::{Opaque, null_as_default};

/// One message of a conversation. Its serde form is OpenAI's, and is what journals hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "lowercase")]
pub enum Message {
    /// Standing instructions.
    System { content: String },
    /// The task, or a later word from the host or from us.
    User { content: String },
    /// A turn of the model.
    Assistant {
        #[serde(default, deserialize_with = "null_as_default")]
        content: String,
        /// What the model thought first. Some providers refuse a conversation without it.
        #[serde(rename = "reasoning_content", default, deserialize_with = "null_as_default")]
        #[serde(skip_serializing_if = "String::is_empty")]
        reasoning: String,
        #[serde(default, deserialize_with = "null_as_default")]
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<ToolCall>,
        #[serde(flatten)]
        opaque: Box<Opaque>,
    },
    /// The result of one call. Each call needs exactly one, straight after its turn.
    Tool { tool_call_id: String, content: String },
}

impl Message {
    /// Standing instructions.
    pub fn system(content: impl Into<String>) -> Self {
        Self::System { content: content.into() }
    }

    /// A message in the user's name.
    pub fn user(content: impl Into<String>) -> Self {
        Self::User { content: content.into() }
    }

    /// A turn of the model, without reasoning.
    pub fn assistant(content: impl Into<String>, tool_calls: Vec<ToolCall>) -> Self {
        Self::Assistant {
            content: content.into(),
            reasoning: String::new(),
            tool_calls,
            opaque: Box::default(),
        }
    }

    /// The result of the call with this id.
    pub fn tool(tool_call_id: impl Into<String>, content: impl Into<String>) -> Self {
        Self::Tool { tool_call_id: tool_call_id.into(), content: content.into() }
    }

    /// The text, without reasoning or calls.
    pub fn content(&self) -> &str {
        match self {
            Self::System { content }
            | Self::User { content }
            | Self::Assistant { content, .. }
            | Self::Tool { content, .. } => content,
        }
    }

    /// The calls that this message makes.
    pub fn tool_calls(&self) -> &[ToolCall] {
        match self {
            Self::Assistant { tool_calls, .. } => tool_calls,
            _ => &[],
        }
    }

    /// About how many tokens this takes in a prompt, by DeepSeek's per-character rule.
    pub fn estimated_tokens(&self) -> u64 {
        const FRAMING: u64 = 4;
        let reasoning = match self {
            Self::Assistant { reasoning, .. } => estimate_tokens(reasoning),
            _ => 0,
        };
        let calls = self.tool_calls().iter();
        let calls =
            calls.map(|call| estimate_tokens(&call.name) + estimate_tokens(&call.arguments));
        FRAMING + estimate_tokens(self.content()) + reasoning + calls.sum::<u64>()
    }
}

/// About how many tokens a text takes: 0.3 for an ASCII character and 0.6 for any other.
pub fn estimate_tokens(text: &str) -> u64 {
    // Nothing is decoded, since the whole conversation is measured at every turn.
    let ascii =
        if text.is_ascii() { text.len() } else { text.bytes().filter(u8::is_ascii).count() };
    let other = text.chars().count() - ascii;
    (3 * ascii as u64 + 6 * other as u64).div_ceil(10)
}

/// A call as it stands in the conversation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON text, kept as the model wrote it: key order is part of the cached prefix.
    pub arguments: String,
}

impl Serialize for ToolCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let function = json!({"name": self.name, "arguments": self.arguments});
        json!({"id": self.id, "type": "function", "function": function}).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ToolCall {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Stored {
            id: String,
            function: Function,
        }
        #[derive(Deserialize)]
        struct Function {
            name: String,
            #[serde(default, deserialize_with = "null_as_default")]
            arguments: String,
        }
        let Stored { id, function } = Stored::deserialize(deserializer)?;
        Ok(Self { id, name: function.name, arguments: function.arguments })
    }
}

/// A tool as the model is told of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema whose root is `type: object`.
    pub parameters: Value,
}

#[cfg(test)]
mod tests {
    use super::estimate_tokens;

    #[test]
    fn a_character_beyond_ascii_counts_double_whatever_its_length() {
        assert_eq!(estimate_tokens(""), 0);
        assert_eq!(estimate_tokens("0123456789"), 3);
        assert_eq!(estimate_tokens(&"aé中🦀".repeat(10)), 21);
    }
}
