//! Paths as models write them: in quotes, as links, with line numbers. A real name always wins.

use reasonix_workspace::Workspace;

use crate::FilePart;

const WRAPPERS: [(&str, &str); 6] =
    [("`", "`"), ("\"", "\""), ("'", "'"), ("<", ">"), ("**", "**"), ("“", "”")];

/// The path that the model meant.
pub(crate) fn meant(workspace: &Workspace, given: &str) -> String {
    if workspace.exists(given) {
        return given.to_owned();
    }
    let mut path = undecorated(given);
    if let Some(rest) =
        path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'))
        && !workspace.exists("~")
        && let Some(home) = std::env::home_dir()
    {
        path = format!("{}{rest}", home.display());
    }
    if let Some(rest) = ["$TMPDIR/", "${TMPDIR}/"].iter().find_map(|name| path.strip_prefix(name))
        && let Some(temp) = workspace.temp()
    {
        path = temp.join(rest).display().to_string();
    }
    // These could be the name of a new file, so they count only when they lead somewhere.
    let slashed = path.replace('\\', "/");
    let in_directory = slashed.rsplit_once('/').is_some_and(|(parent, _)| workspace.exists(parent));
    match path.strip_prefix('@') {
        _ if workspace.exists(&path) => path,
        Some(mentioned) if !mentioned.is_empty() && workspace.exists(mentioned) => {
            mentioned.to_owned()
        }
        _ if in_directory => slashed,
        _ => path,
    }
}

/// As [`meant`], and the lines named by a suffix such as `:10-50` or `#L10-L50`.
pub(crate) fn meant_with_lines(workspace: &Workspace, given: &str) -> (String, Option<FilePart>) {
    let whole = meant(workspace, given);
    if !workspace.exists(&whole) {
        for (at, _) in whole.match_indices([':', '#']) {
            let (path, suffix) = (meant(workspace, &whole[..at]), &whole[at + 1..]);
            // A compiler's `:line:column` is no range.
            let lines = suffix.split(':').next().and_then(FilePart::parse);
            if at > 0 && lines.is_some() && workspace.exists(&path) {
                return (path, lines);
            }
        }
    }
    (whole, None)
}

fn undecorated(given: &str) -> String {
    let mut path = given.trim();
    while let Some(inner) =
        WRAPPERS.iter().find_map(|(open, close)| path.strip_prefix(open)?.strip_suffix(close))
    {
        path = inner.trim();
    }
    let path = unlinked(path).unwrap_or_else(|| path.to_owned());
    match path.strip_prefix("file://") {
        Some(rest) => rest.replace("%20", " "),
        None if path.is_empty() => given.to_owned(),
        None => path,
    }
}

/// `docs/[a.md](http://a.md)` means `docs/a.md`, and `[label](src/a.py)` means `src/a.py`.
fn unlinked(path: &str) -> Option<String> {
    let (before, rest) = path.split_once('[')?;
    let (label, rest) = rest.split_once("](")?;
    let (target, after) = rest.split_once(')')?;
    if target.starts_with("http://") || target.starts_with("https://") {
        Some(format!("{before}{label}{after}"))
    } else {
        (before.is_empty() && after.is_empty()).then(|| target.to_owned())
    }
}
