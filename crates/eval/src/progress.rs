//! A line on stderr for each step, since an evaluation may take hours.

use std::fmt::Display;

use reasonix_base::one_line;
use reasonix_ui::terminal::{DIM, PLAIN, Terminal};

use super::history::PastCommit;
use super::report::short;

/// Says what is about to be done with a commit. Progress that cannot be shown is no reason to stop.
pub(super) fn begin(what: impl Display, commit: &PastCommit) {
    let subject = one_line(&commit.subject, 60);
    let _ = Terminal::stderr().line(PLAIN, format!("{what} {} {subject}", short(&commit.id)));
}

/// Says what came of it.
pub(super) fn detail(text: impl Display) {
    let _ = Terminal::stderr().line(DIM, format!("  {text}"));
}
