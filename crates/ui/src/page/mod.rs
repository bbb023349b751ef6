//! What our reports in HTML share. Each is one file, with no script and nothing to fetch.

mod axis;

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

pub use self::axis::Axis;
use crate::terminal::harmless;

/// How many colours the style sheet has, as `s0` and on.
pub const COLOURS: usize = 6;

/// Text that stays text, in an element or a quoted attribute. All that we didn't write goes through it.
pub struct Escaped<'a>(pub &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        harmless(self.0).chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            c => fmt::Write::write_char(f, c),
        })
    }
}

/// The page that a command writes on a subject. `lead` is the markup below its title.
pub fn document(
    command: &str,
    subject: &str,
    lead: impl Display,
    body: impl Fn(&mut Formatter<'_>) -> fmt::Result,
) -> String {
    let (subject, body) = (Escaped(subject), fmt::from_fn(body));
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{subject}: reasonix {command}</title>
<style>{}</style>
<main>
<header><p class="eyebrow">reasonix {command} · {}</p><h1>{subject}</h1>
<p class="muted">{lead}</p></header>
{body}</main>
</html>
"#,
        include_str!("page.css"),
        jiff::Timestamp::now().strftime("%Y-%m-%d"),
    )
}

/// Finds a mistake in `--report` before the work that the page is about.
pub fn checked_path(page: &Path) -> Result<PathBuf> {
    let page = std::path::absolute(page)?;
    ensure!(
        page.parent().is_some_and(Path::is_dir) && !page.is_dir(),
        "--report {}: name a file in a folder that exists.",
        page.display()
    );
    Ok(page)
}
