//! Output for people, which the commands, `watch` and `eval` share: text for a terminal, and HTML pages.

pub mod follow;
pub mod members;
pub mod page;
pub mod steps;
pub mod terminal;
pub mod units;
