//! What the name of a variable, a field or a file says of its contents.

use std::path::Path;

use reasonix_base::folders;
use reasonix_base::secret_names::is_secret_word;

use crate::words;

/// Words that make a value worth redacting, but that are too ambiguous to withhold the variable
/// from commands. Withholding can break a command, and redacting cannot.
const MORE_SECRET_WORDS: [&str; 4] = ["PEPPER", "PIN", "PW", "SALT"];

/// How strongly a name says that its value is a secret.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum NameSays {
    Nothing,
    /// As `TOKEN_TTL` and `PASSWORD_PROD` do.
    Perhaps,
    /// Its last word is a secret's, as in `API_KEY`.
    Secret,
}

impl NameSays {
    pub(crate) fn of(name: &str) -> Self {
        let words = words::of_name(name).map(str::to_ascii_uppercase);
        words.fold(Self::Nothing, |so_far, word| match so_far {
            _ if is_secret_word(&word) || MORE_SECRET_WORDS.contains(&&*word) => Self::Secret,
            Self::Nothing => Self::Nothing,
            _ => Self::Perhaps,
        })
    }
}

/// Whether a file is likely to hold keys, as `credentials.json` and `server.key` are.
pub(crate) fn is_named_for_credentials(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    !folders::is_source(path)
        && (NameSays::of(&name) > NameSays::Nothing
            || name.starts_with("id_")
            || [".npmrc", ".p8", ".pem", ".pypirc", ".tfvars"].iter().any(|it| name.ends_with(it)))
}
