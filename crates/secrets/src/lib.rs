//! Keeps a project's secrets out of text that leaves the machine.
//!
//! Paths cannot do that, since tests load `.env` and then print what they loaded. So we learn the
//! values, and replace them wherever they turn up:
//!
//! 1. `files` and `history` find dotenv files and hidden files, today's and committed ones.
//! 2. `dotenv` and `values` pick the secrets out of those. `shapes` finds some in any other text.
//! 3. `index` finds the secrets in a text, whole or cut short.
//! 4. `public` drops each match that the repository shows to everyone anyway.
//! 5. `markers` names the rest, so that a marker can become its value again.

mod diff;
mod dotenv;
mod files;
mod history;
mod index;
mod known;
mod markers;
mod names;
mod public;
mod redactor;
mod restore;
mod rules;
mod secret;
mod shapes;
mod values;
mod words;

pub use redactor::ProjectRedactor;
pub use restore::Unrestorable;
pub use rules::SecretRules;
