//! Output for people, which the commands, `watch` and `eval` share: text for a terminal, and HTML pages.

pub mod follow;
pub mod page;
pub mod terminal;
pub mod wording;
