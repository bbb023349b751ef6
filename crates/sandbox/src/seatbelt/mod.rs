//! The policy as a macOS Seatbelt profile. In a profile, the last rule that matches decides.

pub(crate) mod ports;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::layout::{Access, Layout, Rules};

/// `ps` is setuid, and Seatbelt starts no such program inside a sandbox. `brew shellenv` needs it.
const BASE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev/fd") (regex #"^/dev/(null|zero|u?random|tty|ptmx|ttys[0-9]+|dtracehelper)$"))
(allow process-exec (with no-sandbox) (literal "/bin/ps"))
(deny signal)
(allow signal (target same-sandbox))
(deny lsopen appleevent-send job-creation)
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.pasteboard.1"))
"#;

const OFFLINE: &str = r#"(deny network*)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// Certificates are checked through the service that also holds the keychain.
const ONLINE: &str = "(allow mach-lookup (global-name \"com.apple.SecurityServer\"))\n";

/// The unix sockets that tools make in a shared folder, whatever `TMPDIR` says: the JVM's, by which
/// Mockito attaches to it, and those of MSBuild's workers. The others there stay closed, as tmux's
/// and the SSH agent's are among them.
const TOOLS_SOCKETS: [&str; 2] =
    [r"^/private/var/folders/.+/T/\.java_pid[0-9]+", "^/private/tmp/MSBuild[0-9]+"];

/// What a profile needs to know of the machine.
#[derive(Default)]
pub(crate) struct Machine {
    /// The shared directories that programs write in whatever `TMPDIR` says.
    pub(crate) temp_dirs: Vec<PathBuf>,
    /// The loopback ports of other programs. Seatbelt cannot tell them from a command's own, so
    /// they are closed by number.
    pub(crate) ports: BTreeSet<u16>,
}

pub(crate) fn profile(layout: &Layout, machine: &Machine) -> String {
    // Deeper rules come later, so a project in a temp folder keeps its own.
    let temp = machine.temp_dirs.iter().map(|dir| (dir.clone(), Access::Write));
    let rules = Rules::new(temp.chain(layout.rules().0));
    let network = if layout.network { ONLINE.into() } else { offline(layout, machine) };
    [BASE, &network, &files(&rules), &ancestors(layout, &rules)].concat()
}

fn offline(layout: &Layout, machine: &Machine) -> String {
    let mut text = OFFLINE.to_owned();
    for port in machine.ports.iter().filter(|port| !layout.local_ports.contains(port)) {
        text += &format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n");
    }
    for pattern in TOOLS_SOCKETS {
        let socket = format!("unix-socket (regex #\"{pattern}\")");
        text += &format!("(allow network-bind network-inbound (local {socket}))\n");
        text += &format!("(allow network-outbound (remote {socket}))\n");
    }
    for (dir, _) in layout.rules().0.iter().filter(|(_, access)| *access == Access::Write) {
        let dir = quoted(dir);
        text += &format!("(allow network-bind network-inbound network-outbound (subpath {dir}))\n");
    }
    text
}

fn files(rules: &Rules) -> String {
    let rule = |(path, access): &(PathBuf, Access)| {
        let under = format!("(subpath {})", quoted(path));
        match access {
            Access::None => format!("(deny file-read-data file-write* {under})\n"),
            Access::Read => format!("(allow file-read-data {under})\n(deny file-write* {under})\n"),
            Access::Write => format!("(allow file-read-data file-write* {under})\n"),
        }
    };
    rules.0.iter().map(rule).collect()
}

/// Rules for the folders on the way to a path.
fn ancestors(layout: &Layout, rules: &Rules) -> String {
    let mut text = String::new();
    // Bun lists each folder above its own, and a private copy lies in our hidden state directory.
    for dir in layout.tree().ancestors().filter(|dir| rules.access(dir) == Access::None) {
        text += &format!("(allow file-read-data (literal {}))\n", quoted(dir));
    }
    // A rule goes by path, so after `mv lib old` nothing would protect `old/.git`.
    let guarded = rules.0.iter().filter(|(_, access)| *access != Access::Write);
    let above: BTreeSet<&Path> = guarded.flat_map(|(path, _)| path.ancestors().skip(1)).collect();
    for dir in above.into_iter().filter(|dir| rules.access(dir) == Access::Write) {
        text += &format!("(deny file-write-unlink (literal {}))\n", quoted(dir));
    }
    text
}

/// A path as a string of the profile's language, so that no name can be read as a rule.
fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::paths::PROTECTED;
    use crate::policy::View;

    fn layout(project: &str) -> Layout {
        Layout {
            project: project.into(),
            temp: "/Users/me/state/job".into(),
            cache: "/Users/me/state/cache".into(),
            hidden: vec!["/Users/me/.ssh".into(), "/Users/me/state".into()],
            ..Layout::default()
        }
    }

    /// The profile, with `.git` standing for all the protected names.
    fn shortened(layout: &Layout) -> String {
        let machine =
            Machine { temp_dirs: vec!["/private/tmp".into()], ports: [5432, 7890].into() };
        let profile = profile(layout, &machine);
        let names = |line: &str, name: &str| line.contains(&format!("/{name}\""));
        for name in PROTECTED {
            assert!(
                profile.lines().any(|it| it.starts_with("(deny file-write*") && names(it, name))
            );
        }
        let is_kept = |line: &&str| !PROTECTED.iter().any(|it| *it != ".git" && names(line, it));
        profile.lines().filter(is_kept).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn offline_profile() {
        let layout = layout(r#"/Users/me/my \"app")"#);
        let repositories = vec![layout.project.join("vendor/lib/.git")];
        insta::assert_snapshot!(shortened(&Layout {
            repositories,
            local_ports: vec![5432],
            ..layout
        }));
    }

    #[test]
    fn profile_of_a_copy_of_a_project_in_a_temp_folder() {
        let copy = "/Users/me/state/job/copy".into();
        let view = Some(View { copy, shared: Vec::new(), scratch: PathBuf::new() });
        let layout = Layout { view, network: true, ..layout("/private/tmp/work/app") };
        insta::assert_snapshot!(shortened(&layout));
    }

    #[test]
    fn a_read_only_job_cannot_write_its_project() {
        let profile = shortened(&Layout { read_only: true, ..layout("/Users/me/app") });
        let last = profile.lines().rfind(|line| line.contains("\"/Users/me/app\""));
        assert_eq!(last, Some("(deny file-write* (subpath \"/Users/me/app\"))"));
    }
}
