//! What a row of the table says unless it says otherwise.

use super::{Approval, Dialect, Hooks, McpClient, Shape, Timeout, WindowsShell};
use crate::part::guide::Guide;

/// Read by several clients, so its entry has nothing that is special to one.
pub(crate) const SHARED_FILE: &str = "./.mcp.json";
pub(crate) const SHARED_SHAPE: Shape = Shape { kind: Some("stdio"), ..PLAIN };

/// Room for a job's default limit of 90 minutes, and for the reply.
pub(crate) const TIMEOUT_SECONDS: u64 = 5430;
/// The timeout that earlier releases wrote. We raise that one, but any other value is the user's
/// choice and stays.
pub(crate) const EARLIER_TIMEOUT_SECONDS: u64 = 1830;

pub(super) const PLAIN: Shape = Shape {
    container: &["mcpServers"],
    kind: None,
    command_is_list: false,
    timeout: None,
    passed_variables: None,
    settings: &[],
    newer: None,
};

pub(super) const HOOKS: Hooks = Hooks {
    user_file: "",
    project_file: None,
    dialect: Dialect::Claude,
    turn_event: "UserPromptSubmit",
    stop_event: "Stop",
    units_per_second: 1,
    windows_shell: WindowsShell::PowerShell,
    always: &[],
    note: None,
};

/// Also all that is assumed of an unknown client.
pub(super) const CLIENT: McpClient = McpClient {
    name: "",
    title: "",
    aliases: &[],
    programs: &[],
    editions: &[],
    project_files: &[],
    shape: PLAIN,
    hooks: None,
    skills_under: None,
    guides: &[Guide::Skill],
    plugins: None,
    approval: Approval::ByHand("allow the tools when it first asks, or in its settings"),
    legacy_files: &[],
    mcp_names: &[],
    default_wait: 50,
    starts_in_project: true,
    note: None,
};

pub(super) const fn seconds(path: &'static [&'static str], seconds: u64) -> Option<Timeout> {
    Some(Timeout { path, units_per_second: 1, seconds, most_seconds: u64::MAX })
}

pub(super) const fn milliseconds(path: &'static [&'static str]) -> Option<Timeout> {
    Some(Timeout { path, units_per_second: 1000, seconds: TIMEOUT_SECONDS, most_seconds: u64::MAX })
}
