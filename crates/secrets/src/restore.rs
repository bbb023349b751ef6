//! Turns the markers that a model writes back into their values.

use std::path::Path;

use reasonix_base::REDACTED;
use reasonix_base::secret_names::is_dotenv;

use crate::files::Depth;
use crate::redactor::replaced;
use crate::secret::SecretOrigin;
use crate::{ProjectRedactor, markers};

/// Why a marker cannot become its value, in words for the model.
#[derive(Debug, thiserror::Error)]
pub enum Unrestorable {
    #[error(
        "{0} stands for no secret that is known now. Read the file again, and copy its marker exactly."
    )]
    Unknown(String),
    #[error(
        "{0} stands for a secret that this file doesn't hold, and it must not spread. Write a \
         placeholder, or have the code read the value from where it is."
    )]
    WouldSpread(String),
    #[error(
        "{0} stands for a secret that cannot be put in a command. Have the command read it from \
         where it is, and leave the lines that hold it as they are."
    )]
    NotForCommands(String),
    #[error(
        "{REDACTED} stands for a secret that you were not shown, and writing it would destroy that \
         secret. Use edit_file on the other lines."
    )]
    Ambiguous,
}

impl ProjectRedactor {
    /// Whether the text has anything to restore.
    pub fn has_markers(text: &str) -> bool {
        markers::any_in(text)
    }

    /// Restores text that is meant for the file at `path`, which now holds `old`.
    ///
    /// A value may stay in its file or go to a dotenv file. Anywhere else, such as `.env.example`,
    /// it would be committed by someone who saw only a marker in the diff.
    pub fn restore_for_file(
        &self,
        text: &str,
        path: &Path,
        old: &str,
    ) -> Result<String, Unrestorable> {
        // Redacting the old text also teaches us its markers, which a resumed job doesn't know yet.
        let may_have_secrets = markers::any_in(&self.apply(old.to_owned())) || is_dotenv(path);
        let text = self.restore(text, |marker, known| match known {
            _ if old.contains(marker) => Ok(marker.into()),
            None if may_have_secrets => Err(Unrestorable::Unknown(marker.into())),
            None => Ok(marker.into()),
            Some((value, origin)) if old.contains(value) || origin == SecretOrigin::Task => {
                Ok(value.into())
            }
            Some((value, origin)) if origin.is_usable() && is_dotenv(path) => Ok(value.into()),
            Some(_) => Err(Unrestorable::WouldSpread(marker.into())),
        })?;
        // Our own keys all have one marker, so the file has to show which is meant.
        let keys: Vec<_> = self.keys().secrets().iter().filter(|key| old.contains(*key)).collect();
        match keys[..] {
            _ if keys.is_empty() || !text.contains(REDACTED) => Ok(text),
            [key] if !old.contains(REDACTED) => Ok(text.replace(REDACTED, key)),
            _ => Err(Unrestorable::Ambiguous),
        }
    }

    /// Restores a command. A value that the shell could take for syntax is never put in one.
    pub fn restore_for_command(&self, script: &str) -> Result<String, Unrestorable> {
        if script.contains(REDACTED) && self.known().has_key_in_file {
            return Err(Unrestorable::NotForCommands(REDACTED.into()));
        }
        let is_inert = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+=/.:@,".contains(&byte);
        self.restore(script, |marker, known| match known {
            None => Err(Unrestorable::Unknown(marker.into())),
            Some((value, origin)) if origin.is_usable() && value.bytes().all(is_inert) => {
                Ok(value.into())
            }
            Some(_) => Err(Unrestorable::NotForCommands(marker.into())),
        })
    }

    /// Restores what can be, for a text that is only compared with files, such as a search.
    pub fn restore_for_comparison(&self, text: &str, escape: fn(&str) -> String) -> String {
        let restored = self.restore(text, |marker, known| {
            Ok(known.map_or_else(|| marker.into(), |(value, _)| escape(value)))
        });
        restored.unwrap_or_else(|_| text.into())
    }

    fn restore(
        &self,
        text: &str,
        choose: impl Fn(&str, Option<(&str, SecretOrigin)>) -> Result<String, Unrestorable>,
    ) -> Result<String, Unrestorable> {
        let places: Vec<_> = markers::find(text).collect();
        let known = &mut *self.known();
        // The marker may be from another process, such as the job that this one resumes.
        if places.iter().any(|place| known.markers.value(&text[place.clone()]).is_none()) {
            known.read_new(Depth::Full);
            for secret in known.index.secrets() {
                known.markers.of(&secret.text[secret.lead..], secret.origin);
            }
        }
        let values = places.into_iter().map(|place| {
            let marker = &text[place.clone()];
            Ok((place, choose(marker, known.markers.value(marker))?))
        });
        Ok(replaced(text, values.collect::<Result<Vec<_>, _>>()?))
    }
}
