//! Tells when the sandbox is the likely cause of a failure.

use std::path::{Component, Path, PathBuf};

use crate::command::{Exit, Output};
use crate::layout::{Access, Layout, Rules};
use crate::level::Level;

/// What programs print when they cannot reach another machine, in lower case.
const OFFLINE: &[&str] = &[
    "network is unreachable",
    "network unreachable",
    "enetunreach",
    "eai_again",
    "getaddrinfo enotfound",
    "temporary failure in name resolution",
    "could not resolve host",
    "couldn't resolve host",
    "could not resolve proxy",
    "failed to lookup address",
    "nodename nor servname",
    "unknownhostexception",
    "dial tcp: lookup",
    "dial udp",
    "cannot connect to the docker daemon",
    "docker daemon socket",
    "--offline was specified",
    "offline mode (--offline)",
    "offline mode (via",
    "network was disabled",
    "network connectivity is disabled",
    // With no retries, this is all that pip says of an index that it cannot reach.
    "(from versions: none)",
];
const REFUSED: &[&str] = &["connection refused", "econnrefused", "couldn't connect to server"];
const READ_ONLY: &[&str] = &["read-only file system", "erofs"];
const DENIED: &[&str] = &["permission denied", "eacces", "operation not permitted", "eperm"];
const MISSING: &[&str] =
    &["not set", "unset", "missing", "required", "keyerror", "unbound", "undefined", "must be set"];

const NOT_EXECUTABLE: i32 = 126;

const NETWORK: &str = "The sandbox blocks the network. The job's `network` argument allows it.";
const SERVICES: &str = "The sandbox blocks servers that this command did not start itself, on localhost too. \
    Start the server in the same command; the job's `network` argument allows the others.";

/// A sentence with the cause and the switch, if a failed command's output points at the sandbox.
pub(crate) fn explain(
    output: &Output,
    layout: &Layout,
    level: &Level,
    withheld: &[String],
) -> Option<String> {
    if matches!(output.exit, Exit::Code(0 | NOT_EXECUTABLE) | Exit::Stopped) {
        return None;
    }
    let text = String::from_utf8_lossy(&[&output.head[..], &output.tail[..]].concat()).into_owned();
    let rules = layout.rules();
    // The cause of a failure is usually printed last.
    let lines = || text.lines().rev().map(|line| (line, line.to_lowercase()));
    let confinement =
        || lines().find_map(|(line, lower)| blocked(line, &lower, layout, &rules, level));
    level.is_confined().then(confinement).flatten().or_else(|| {
        let (line, _) = lines().filter(|(_, lower)| has(lower, MISSING)).find(|(line, _)| named(line, withheld).is_some())?;
        let name = named(line, withheld)?;
        Some(format!("{name} looks secret, so commands don't get it. Add it to `pass_env` in the config to pass it."))
    })
}

/// `git stash` fails without a word when it cannot write the index, and what follows it in the
/// script then runs on files that were not put away.
pub(crate) fn stash(script: &str, output: &Output, level: &Level) -> Option<String> {
    let stashes = script.split([';', '&', '|', '\n', '(']).any(|command| {
        let words: Vec<&str> = command.split_whitespace().collect();
        words.starts_with(&["git", "stash"]) && !matches!(words.get(2), Some(&"list" | &"show"))
    });
    let succeeded = String::from_utf8_lossy(&output.head).contains("Saved working directory");
    (stashes && level.is_confined() && !succeeded).then(|| {
        "Commands cannot change .git, so `git stash` did nothing; `git show HEAD:PATH` prints a \
         committed file. Only `sandbox = \"off\"` in the config allows a stash."
            .into()
    })
}

fn has(line: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| line.contains(phrase))
}

fn named<'a>(line: &str, names: &'a [String]) -> Option<&'a String> {
    let words = || line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    names.iter().find(|name| words().any(|word| word == *name))
}

fn blocked(
    line: &str,
    lower: &str,
    layout: &Layout,
    rules: &Rules,
    level: &Level,
) -> Option<String> {
    if !layout.network && has(lower, OFFLINE) {
        return Some(NETWORK.into());
    }
    if !layout.network
        && (has(lower, REFUSED) || (has(lower, DENIED) && has(lower, &["connect", "socket"])))
    {
        return Some(SERVICES.into());
    }
    if has(lower, &["sudo:"])
        && has(lower, &["no new privileges", "must be setuid", "must be owned by uid 0"])
    {
        return Some(
            "Commands cannot gain privileges. Only `sandbox = \"off\"` in the config allows sudo."
                .into(),
        );
    }
    let read_only = has(lower, READ_ONLY);
    // Mounts never answer with a plain denial, so there it comes from the file's own permissions.
    if !read_only && (level.has_mount_view() || !has(lower, DENIED)) {
        return None;
    }
    let mut paths = paths_in(line, layout).into_iter();
    let by_path = paths.find_map(|path| blocked_path(&path, layout, rules));
    by_path.or_else(|| match layout.read_only {
        true => Some(read_only_job()),
        false => read_only.then(|| outside("that path")),
    })
}

/// The paths that a message seems to name, with those in the project moved to the tree that commands change.
fn paths_in(line: &str, layout: &Layout) -> Vec<PathBuf> {
    let is_quote = |c: char| "'\"`‘’".contains(c);
    // Shortening these first keeps a space in them from splitting the path.
    let shorten = |line: String, root: &Path| line.replace(&format!("{}/", root.display()), "./");
    let line = [layout.tree(), &layout.project].into_iter().fold(line.to_owned(), shorten);
    let quoted =
        line.split(is_quote).skip(1).step_by(2).filter(|text| text.starts_with(['/', '.']));
    // The first word is usually the program that complains.
    let words =
        line.split(|c: char| c.is_whitespace() || is_quote(c) || ":,()[]".contains(c)).skip(1);
    let names = quoted.chain(words.filter(|word| word.contains('/') || word.starts_with('.')));
    names.map(|name| without_dots(&layout.tree().join(name))).collect()
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |path, part| match part {
        Component::ParentDir => path.parent().unwrap_or(&path).to_owned(),
        _ => path.join(part),
    })
}

fn blocked_path(path: &Path, layout: &Layout, rules: &Rules) -> Option<String> {
    match rules.find(path) {
        Some((_, Access::Write)) => None,
        Some((root, Access::None)) => {
            Some(format!("The sandbox hides {}. Only `writable` or `sandbox` in the config reveals it.", root.display()))
        }
        Some(_) if layout.read_only && path.starts_with(layout.tree()) => Some(read_only_job()),
        Some((root, _)) if root.starts_with(layout.tree()) || layout.git_dirs.contains(root) => Some(format!(
            "Commands may read but not change .git and host-agent config, here {}, so leave commits, stashes and \
             checkouts to the host. Only `sandbox = \"off\"` in the config allows it.",
            root.strip_prefix(layout.tree()).unwrap_or(root).display()
        )),
        _ if !layout.network && is_download_store(path, layout) => Some(
            "Package stores are read-only without the network. The job's `network` argument allows both.".into(),
        ),
        _ => Some(outside(&path.display().to_string())),
    }
}

fn is_download_store(path: &Path, layout: &Layout) -> bool {
    layout
        .home
        .iter()
        .flat_map(|home| crate::paths::download_stores(home))
        .any(|store| path.starts_with(store))
}

fn read_only_job() -> String {
    "This job is read-only (`read_only`): commands can write only under $TMPDIR.".into()
}

fn outside(path: &str) -> String {
    format!(
        "The sandbox allows writes only in the project and $TMPDIR. Add {path} to `writable` in the config to allow it."
    )
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::level::Mechanism;

    fn output(code: i32, text: &str) -> Output {
        let (head, tail, tampered) = (text.into(), Vec::new(), Vec::new());
        Output {
            exit: Exit::Code(code),
            head,
            tail,
            omitted: 0,
            spilled: false,
            hint: None,
            tampered,
        }
    }

    fn hint(code: i32, text: &str) -> Option<String> {
        let output = output(code, text);
        let layout = Layout {
            project: "/p".into(),
            temp: "/t".into(),
            cache: "/c".into(),
            ..Layout::default()
        };
        explain(&output, &layout, &Level(Mechanism::Seatbelt), &["GH_TOKEN".into()])
    }

    #[test]
    fn each_cause_names_its_switch() {
        for (text, switch) in [
            ("curl: (6) Could not resolve host: example.org", "`network`"),
            ("Error: connect ECONNREFUSED 127.0.0.1:5432", "`network`"),
            ("touch: cannot touch '/opt/x': Read-only file system", "Add /opt/x to `writable`"),
            (
                "fatal: Unable to create '/p/.git/index.lock': Permission denied",
                "`sandbox = \"off\"`",
            ),
            ("bash: line 1: ../notes: Permission denied", "Add /notes to `writable`"),
            ("KeyError: 'GH_TOKEN'", "`pass_env`"),
        ] {
            assert!(hint(1, text).is_some_and(|hint| hint.contains(switch)), "{text}");
            assert_eq!(hint(0, text), None);
        }
    }

    #[test]
    fn a_stash_that_fails_silently_is_explained() {
        let hint = |script| stash(script, &output(0, ""), &Level(Mechanism::Seatbelt));
        assert!(hint("cd a && git stash -u; make").is_some_and(|it| it.contains("did nothing")));
        assert_eq!(hint("git stash list; grep 'git stash' notes"), None);
    }

    #[test]
    fn ordinary_failures_get_no_hint() {
        for text in [
            "/bin/bash: line 1: ./build.sh: Permission denied",
            "AssertionError: expected 403 Permission denied",
            "FAILED test_missing_GH_TOKEN_header",
            "error[E0425]: cannot find value `x`",
        ] {
            assert_eq!(hint(1, text), None, "{text}");
        }
    }
}
