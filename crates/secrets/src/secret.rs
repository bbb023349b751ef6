//! A text to keep on this machine, and how sure we are of it.

/// It has no `Debug`, so that no log can show it.
pub(crate) struct Secret {
    pub(crate) text: String,
    /// How many of its first bytes are only context. The `postgres` in `DB_PASSWORD=postgres` is
    /// redacted there, even though the project's source has that word too.
    pub(crate) lead: usize,
    pub(crate) origin: SecretOrigin,
}

/// Where a secret comes from. If a text has two origins, the one later in this list wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SecretOrigin {
    /// It only looks like a secret.
    Shape,
    /// It looks like one, and the host put it in the task for the worker to use.
    Task,
    /// Ordinary text in a private place: a line of a hidden file, which may be as common as
    /// `import os`, or a password that is a word.
    Plain,
    /// A value in a hidden file or a variable, which the worker may not use.
    Withheld,
    /// A value in a dotenv file that the worker may read.
    Dotenv,
}

impl SecretOrigin {
    /// Whether it is only a guess. A guess is dropped if the project's source has the same text,
    /// committed or not.
    pub(crate) fn is_guess(self) -> bool {
        self <= Self::Plain
    }

    /// Whether the worker may use the value in a command, or put it in a dotenv file.
    pub(crate) fn is_usable(self) -> bool {
        matches!(self, Self::Shape | Self::Task | Self::Dotenv)
    }
}

impl Secret {
    pub(crate) fn new(text: &str, origin: SecretOrigin) -> Self {
        Self { text: text.into(), lead: 0, origin }
    }

    /// A value that is a secret where it follows `lead`.
    pub(crate) fn after(lead: &str, value: &str, origin: SecretOrigin) -> Self {
        Self { text: [lead, value].concat(), lead: lead.len(), origin }
    }

    /// Whether it is found only in full and between other words, as its pieces are ordinary text.
    pub(crate) fn is_words(&self) -> bool {
        self.lead > 0 || self.origin == SecretOrigin::Plain
    }
}
