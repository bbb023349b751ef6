//! What a file tool did that the host must hear of.

/// A change that went ahead, but that a diff would not explain.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EditNotice {
    /// A rewrite was refused for dropping these lines, and the model sent it again.
    Dropped { path: String, lines: usize },
    /// The file had other hard links, which keep its old contents.
    Unlinked { path: String },
}
