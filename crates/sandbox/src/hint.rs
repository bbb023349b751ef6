//! Picks the obstacle that a command most likely depended on.
//!
//! Tools try much that they can do without, so a refusal alone proves little. It is the cause when
//! the command's own output complains of it. Where there is no guard, the output is all there is.

use std::path::{Component, Path, PathBuf};

use crate::command::{Exit, Output};
use crate::layout::Layout;
use crate::level::{Level, Mechanism};
use crate::obstacle::Obstacle;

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

pub(crate) fn cause(
    script: &str,
    output: &Output,
    layout: &Layout,
    level: &Level,
    withheld: &[String],
) -> Option<Obstacle> {
    let seen = |is_wanted: fn(&Obstacle) -> bool| output.refused.iter().find(|it| is_wanted(it));
    let explained = || {
        if matches!(output.exit, Exit::Code(0 | NOT_EXECUTABLE) | Exit::Stopped) {
            return None;
        }
        let text = [&output.head[..], &output.tail[..]].concat();
        let text = String::from_utf8_lossy(&text);
        // The cause of a failure is usually printed last.
        let lines = || text.lines().rev().map(|line| (line, line.to_lowercase()));
        let blocked =
            lines().find_map(|(line, lower)| blocked(line, &lower, output, layout, level));
        blocked.or_else(|| {
            let mut missing = lines().filter(|(_, lower)| has(lower, MISSING));
            missing.find_map(|(line, _)| named(line, withheld)).cloned().map(Obstacle::Variable)
        })
    };
    let not_kept = seen(|it| matches!(it, Obstacle::NotKept(_))).cloned();
    // No tool tries these by habit, and tests that meet them often skip and exit 0.
    let telling = seen(|it| matches!(it, Obstacle::LocalPort(_) | Obstacle::Hidden(_))).cloned();
    let stash = || is_silent_stash(script, output, level).then_some(Obstacle::Stash);
    not_kept.or_else(explained).or(telling).or_else(stash).map(for_advice)
}

/// `writable` needs a path that exists, and a temporary file's name is of no use the next time.
fn for_advice(obstacle: Obstacle) -> Obstacle {
    match obstacle {
        Obstacle::Outside(path) => {
            let existing = path.ancestors().find(|it| it.parent().is_some() && it.exists());
            Obstacle::Outside(existing.unwrap_or(&path).to_owned())
        }
        other => other,
    }
}

/// `git stash` fails without a word when it cannot write the index, and what follows it in the
/// script then runs on files that were not put away.
fn is_silent_stash(script: &str, output: &Output, level: &Level) -> bool {
    let stashes = script.split([';', '&', '|', '\n', '(']).any(|command| {
        let words: Vec<&str> = command.split_whitespace().collect();
        words.starts_with(&["git", "stash"]) && !matches!(words.get(2), Some(&"list" | &"show"))
    });
    stashes
        && level.is_confined()
        && !String::from_utf8_lossy(&output.head).contains("Saved working")
}

fn has(line: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| line.contains(phrase))
}

fn named<'a>(line: &str, names: &'a [String]) -> Option<&'a String> {
    let words = || line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    names.iter().find(|name| words().any(|word| word == *name))
}

/// The obstacle that one line of output complains of.
fn blocked(
    line: &str,
    lower: &str,
    output: &Output,
    layout: &Layout,
    level: &Level,
) -> Option<Obstacle> {
    let mut refused = output.refused.iter().rev();
    if !level.is_confined() {
        return None;
    }
    if !layout.network && has(lower, OFFLINE) {
        return Some(Obstacle::Network);
    }
    if !layout.network
        && (has(lower, REFUSED) || (has(lower, DENIED) && has(lower, &["connect", "socket"])))
    {
        if level.mechanism == Mechanism::Seatbelt {
            // It answers only with a denial, so a refusal means that nothing listens there.
            return has(lower, DENIED).then(|| denied_by_seatbelt(lower));
        }
        if !level.guard {
            return Some(Obstacle::LocalService);
        }
        return refused.find(|it| it.is_connection() && **it != Obstacle::Network).cloned();
    }
    if has(lower, &["sudo:"])
        && has(lower, &["no new privileges", "must be setuid", "must be owned by uid 0"])
    {
        return Some(Obstacle::Privileges);
    }
    if has(lower, &["sandbox_apply: operation not permitted"]) {
        return Some(Obstacle::NestedSandbox);
    }
    if !has(lower, READ_ONLY) && !has(lower, DENIED) {
        return None;
    }
    if level.guard {
        let is_named = |path: &PathBuf| {
            path.file_name().is_some_and(|name| line.contains(&*name.to_string_lossy()))
        };
        return refused.find(|it| it.path().is_some_and(is_named)).cloned();
    }
    // Mounts never answer with a plain denial, so there it comes from the file's own permissions.
    if level.has_mount_view() && !has(lower, READ_ONLY) {
        return None;
    }
    let rules = layout.rules();
    let by_path = |path: &PathBuf| layout.obstacle(&rules, layout.tree(), path);
    let read_only = || layout.read_only.then(|| Obstacle::ReadOnly(PathBuf::new()));
    paths_in(line, layout).iter().find_map(by_path).or_else(read_only)
}

fn denied_by_seatbelt(lower: &str) -> Obstacle {
    // gRPC writes `ipv4:127.0.0.1:50051` for an address that it dials as `::ffff:127.0.0.1`.
    if has(lower, &["ipv4:127.", "::ffff:127."]) {
        return Obstacle::MappedLoopback;
    }
    loopback_port(lower).map_or(Obstacle::LocalService, Obstacle::LocalPort)
}

/// The port of an address on this machine that `text` holds, such as `127.0.0.1:5432`.
pub(crate) fn loopback_port(text: &str) -> Option<u16> {
    ["127.0.0.1:", "localhost:", "::1]:", "::1:"].iter().find_map(|host| {
        text.split_once(host)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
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

#[cfg(all(test, unix))]
mod tests {
    use reasonix_base::Redactor;

    use super::*;
    use crate::capture::Capture;

    fn hint_for(script: &str, code: i32, text: &str) -> Option<String> {
        let redactor = Redactor::new([""; 0]);
        let nothing = Capture::new(Path::new(""), &redactor).finish(Exit::Code(code));
        let output = Output { head: text.into(), ..nothing };
        let layout = Layout {
            project: "/p".into(),
            temp: "/t".into(),
            cache: "/c".into(),
            ..Layout::default()
        };
        let withheld = ["GH_TOKEN".into()];
        cause(script, &output, &layout, &Mechanism::Seatbelt.into(), &withheld)
            .map(|it| it.to_string())
    }

    fn hint(code: i32, text: &str) -> Option<String> {
        hint_for("", code, text)
    }

    #[test]
    fn each_cause_names_its_switch() {
        for (text, switch) in [
            ("curl: (6) Could not resolve host: example.org", "`network`"),
            ("Error: connect EPERM 127.0.0.1:5432", "Add 5432 to `local_ports`"),
            ("connect to /tmp/db.sock: Operation not permitted", "`network`"),
            ("ipv4:127.0.0.1:50051: connect: Operation not permitted (1)", "`localhost`"),
            ("touch: cannot touch '/usr/x': Read-only file system", "Add /usr to `writable`"),
            (
                "fatal: Unable to create '/p/.git/index.lock': Permission denied",
                "`sandbox = \"off\"`",
            ),
            ("bash: line 1: ../notes: Permission denied", "Add /notes to `writable`"),
            ("sandbox-exec: sandbox_apply: Operation not permitted", "--disable-sandbox"),
            ("KeyError: 'GH_TOKEN'", "`pass_env`"),
        ] {
            assert!(hint(1, text).is_some_and(|hint| hint.contains(switch)), "{text}");
            assert_eq!(hint(0, text), None);
        }
    }

    #[test]
    fn a_stash_that_fails_silently_is_explained() {
        let hint = |script| hint_for(script, 0, "");
        assert!(hint("cd a && git stash -u; make").is_some_and(|it| it.contains("did nothing")));
        assert_eq!(hint("git stash list; grep 'git stash' notes"), None);
    }

    #[test]
    fn ordinary_failures_get_no_hint() {
        for text in [
            "/bin/bash: line 1: ./build.sh: Permission denied",
            "Error: connect ECONNREFUSED 127.0.0.1:5432",
            "AssertionError: expected 403 Permission denied",
            "FAILED test_missing_GH_TOKEN_header",
            "error[E0425]: cannot find value `x`",
        ] {
            assert_eq!(hint(1, text), None, "{text}");
        }
    }
}
