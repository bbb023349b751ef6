//! The policy as a macOS Seatbelt profile.

use std::path::{Path, PathBuf};

use crate::layout::{Access, Layout};

/// In a profile, the last rule that matches decides.
const BASE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev/fd") (regex #"^/dev/(null|zero|u?random|tty|ptmx|ttys[0-9]+|dtracehelper)$"))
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

/// The arguments for `sandbox-exec`. Paths travel as parameters, so none can be read as profile text.
///
/// `system_temp` are the shared directories that programs use whatever `TMPDIR` says.
pub(crate) fn arguments(layout: &Layout, system_temp: &[PathBuf]) -> Vec<String> {
    let rules = layout.rules();
    let mut profile = [BASE, if layout.network { ONLINE } else { OFFLINE }].concat();
    let mut arguments = Vec::new();
    let mut add = |path: &Path, access: Access, sockets: bool| {
        let name = format!("P{}", arguments.len());
        arguments.push(format!("-D{name}={}", path.display()));
        let under = format!("(subpath (param \"{name}\"))");
        profile += &match access {
            Access::None => format!("(deny file-read-data file-write* {under})\n"),
            Access::Read => format!("(allow file-read-data {under})\n(deny file-write* {under})\n"),
            Access::Write => format!("(allow file-read-data file-write* {under})\n"),
        };
        if sockets {
            profile += &format!("(allow network-bind network-inbound network-outbound {under})\n");
        }
    };
    system_temp.iter().for_each(|path| add(path, Access::Write, false));
    rules
        .0
        .iter()
        .for_each(|(path, access)| add(path, *access, *access == Access::Write && !layout.network));
    arguments.extend(["-p".into(), profile]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout() -> Layout {
        Layout {
            project: "/Users/me/my \"app\")".into(),
            temp: "/Users/me/state/temp".into(),
            cache: "/Users/me/state/cache".into(),
            hidden: vec!["/Users/me/.ssh".into(), "/Users/me/state".into()],
            ..Layout::default()
        }
    }

    #[test]
    fn offline_profile() {
        insta::assert_snapshot!(arguments(&layout(), &["/private/tmp".into()]).join("\n"));
    }

    #[test]
    fn a_read_only_job_with_the_network_differs_in_just_those_rights() {
        let arguments = arguments(&Layout { read_only: true, network: true, ..layout() }, &[]);
        let project = arguments.iter().position(|argument| argument.ends_with("\"app\")")).unwrap();
        let profile = arguments.last().unwrap();
        assert!(profile.contains(&format!("(deny file-write* (subpath (param \"P{project}\")))")));
        assert!(!profile.contains("network"));
    }
}
