//! The clients. Paths are templates for [`Environment::resolve`](crate::Environment::resolve).

use std::time::Duration;

use crate::{Error, Result};

pub(crate) struct Client {
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    aliases: &'static [&'static str],
    /// A program on `PATH` that shows the client is installed though it has never run.
    pub(crate) programs: &'static [&'static str],
    /// Each site that exists is written; with none, the first.
    pub(crate) sites: &'static [Site],
    /// Other names for one file: the first is used unless another exists.
    pub(crate) project_files: &'static [&'static str],
    pub(crate) shape: Shape,
    pub(crate) hooks: Option<Hooks>,
    /// The subagent's file, for the user and for the project.
    pub(crate) subagent: Option<[&'static str; 2]>,
    /// Files that only the Node server wrote to, and that the client doesn't read.
    pub(crate) legacy_files: &'static [&'static str],
    /// How its name starts in an MCP request.
    mcp_name: Option<&'static str>,
    /// Seconds that a call may safely take with the client's default settings.
    default_wait: u64,
    pub(crate) note: Option<&'static str>,
}

/// One installation or edition of a client.
pub(crate) struct Site {
    pub(crate) directory: &'static str,
    /// Other names for one file, relative to `directory` unless they are templates.
    pub(crate) files: &'static [&'static str],
}

/// How a server's entry is written.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) container: &'static str,
    pub(crate) kind: Option<&'static str>,
    /// Whether `command` is one list of the program and its arguments.
    pub(crate) command_is_list: bool,
    pub(crate) timeout: Option<Timeout>,
    /// A list of variables that the client passes on by name.
    pub(crate) passed_variables: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub(crate) struct Timeout {
    pub(crate) key: &'static str,
    pub(crate) units_per_second: u64,
    pub(crate) seconds: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Hooks {
    pub(crate) user_file: &'static str,
    pub(crate) project_file: Option<&'static str>,
    pub(crate) dialect: Dialect,
    pub(crate) stop_event: &'static str,
    pub(crate) units_per_second: u64,
    pub(crate) windows_shell: WindowsShell,
    /// Whether both hooks are installed even while the review gate is off.
    pub(crate) always: bool,
    pub(crate) note: Option<&'static str>,
}

/// Whose config layout and output format a client's hooks use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Claude,
    Cursor,
    Kimi,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WindowsShell {
    /// The client can start a program without one.
    None,
    PowerShell,
    Cmd,
}

/// Read by several clients, so its entry has nothing that is special to one.
pub(crate) const SHARED_FILE: &str = "./.mcp.json";
pub(crate) const SHARED_CLIENT: &str = "project";
pub(crate) const SHARED_SHAPE: Shape = Shape { kind: Some("stdio"), ..PLAIN };

/// Room for a job's default limit of 30 minutes, and for the reply.
const LONG: u64 = 1830;
const PLAIN: Shape = Shape {
    container: "mcpServers",
    kind: None,
    command_is_list: false,
    timeout: None,
    passed_variables: None,
};
const HOOKS: Hooks = Hooks {
    user_file: "",
    project_file: None,
    dialect: Dialect::Claude,
    stop_event: "Stop",
    units_per_second: 1,
    windows_shell: WindowsShell::PowerShell,
    always: false,
    note: None,
};
const CLIENT: Client = Client {
    name: "",
    title: "",
    aliases: &[],
    programs: &[],
    sites: &[],
    project_files: &[],
    shape: PLAIN,
    hooks: None,
    subagent: None,
    legacy_files: &[],
    mcp_name: None,
    default_wait: 50,
    note: None,
};

const fn seconds(key: &'static str, seconds: u64) -> Option<Timeout> {
    Some(Timeout { key, units_per_second: 1, seconds })
}

const fn milliseconds(key: &'static str) -> Option<Timeout> {
    Some(Timeout { key, units_per_second: 1000, seconds: LONG })
}

pub(crate) static CLIENTS: &[Client] = &[
    Client {
        name: "claude-code",
        title: "Claude Code",
        aliases: &["claude"],
        programs: &["claude"],
        sites: &[Site {
            directory: "$CLAUDE_CONFIG_DIR|~/.claude",
            files: &["$CLAUDE_CONFIG_DIR/.claude.json|~/.claude.json"],
        }],
        project_files: &[SHARED_FILE],
        shape: SHARED_SHAPE,
        hooks: Some(Hooks {
            user_file: "$CLAUDE_CONFIG_DIR/settings.json|~/.claude/settings.json",
            project_file: Some("./.claude/settings.local.json"),
            windows_shell: WindowsShell::None,
            always: true,
            ..HOOKS
        }),
        subagent: Some([
            "$CLAUDE_CONFIG_DIR/agents/reasonix-rescue.md|~/.claude/agents/reasonix-rescue.md",
            "./.claude/agents/reasonix-rescue.md",
        ]),
        legacy_files: &["~/.claude/mcp.json", "~/.claude/hooks/hooks.json"],
        mcp_name: Some("claude-code"),
        // Its only near limit is 30 minutes without progress.
        default_wait: 1770,
        note: Some(
            "To skip Claude Code's prompt for each call, allow `mcp__reasonix` in /permissions.",
        ),
    },
    Client {
        name: "codex",
        title: "Codex",
        aliases: &["openai-codex"],
        programs: &["codex"],
        sites: &[Site { directory: "$CODEX_HOME|~/.codex", files: &["config.toml"] }],
        project_files: &["./.codex/config.toml"],
        shape: Shape {
            container: "mcp_servers",
            timeout: seconds("tool_timeout_sec", LONG),
            passed_variables: Some("env_vars"),
            ..PLAIN
        },
        hooks: Some(Hooks {
            user_file: "$CODEX_HOME/hooks.json|~/.codex/hooks.json",
            project_file: Some("./.codex/hooks.json"),
            note: Some(
                "Codex skips a new or changed hook until you trust it: run /hooks in Codex.",
            ),
            ..HOOKS
        }),
        mcp_name: Some("codex"),
        default_wait: 280,
        ..CLIENT
    },
    Client {
        name: "cursor",
        title: "Cursor",
        programs: &["cursor", "cursor-agent"],
        sites: &[Site { directory: "~/.cursor", files: &["mcp.json"] }],
        project_files: &["./.cursor/mcp.json"],
        hooks: Some(Hooks {
            user_file: "~/.cursor/hooks.json",
            project_file: Some("./.cursor/hooks.json"),
            dialect: Dialect::Cursor,
            stop_event: "stop",
            ..HOOKS
        }),
        ..CLIENT
    },
    Client {
        name: "kimi-code",
        title: "Kimi Code",
        aliases: &["kimi"],
        programs: &["kimi"],
        sites: &[Site { directory: "$KIMI_CODE_HOME|~/.kimi-code", files: &["mcp.json"] }],
        project_files: &["./.kimi-code/mcp.json"],
        shape: Shape { timeout: milliseconds("toolTimeoutMs"), ..PLAIN },
        hooks: Some(Hooks {
            user_file: "$KIMI_CODE_HOME/config.toml|~/.kimi-code/config.toml",
            dialect: Dialect::Kimi,
            windows_shell: WindowsShell::Cmd,
            ..HOOKS
        }),
        legacy_files: &["~/.config/kimi/mcp.json"],
        ..CLIENT
    },
    Client {
        name: "cline",
        title: "Cline",
        programs: &["cline"],
        sites: &[
            Site {
                directory: "$CLINE_DATA_DIR|$CLINE_DIR|~/.cline",
                files: &[
                    "$CLINE_MCP_SETTINGS_PATH|$CLINE_DATA_DIR/settings/cline_mcp_settings.json|\
                          $CLINE_DIR/data/settings/cline_mcp_settings.json|~/.cline/data/settings/cline_mcp_settings.json",
                ],
            },
            Site {
                directory: "{apps}/Code/User/globalStorage/saoudrizwan.claude-dev",
                files: &["settings/cline_mcp_settings.json"],
            },
        ],
        shape: Shape { timeout: seconds("timeout", LONG), ..PLAIN },
        ..CLIENT
    },
    Client {
        name: "vscode",
        title: "VS Code",
        aliases: &["code", "visual-studio-code"],
        programs: &["code"],
        sites: &[
            Site { directory: "{apps}/Code/User", files: &["mcp.json"] },
            Site { directory: "{apps}/Code - Insiders/User", files: &["mcp.json"] },
        ],
        project_files: &["./.vscode/mcp.json"],
        shape: Shape { container: "servers", ..SHARED_SHAPE },
        ..CLIENT
    },
    Client {
        name: "copilot",
        title: "GitHub Copilot",
        programs: &["copilot"],
        sites: &[Site { directory: "$COPILOT_HOME|~/.copilot", files: &["mcp-config.json"] }],
        project_files: &[SHARED_FILE],
        shape: Shape { timeout: milliseconds("timeout"), ..SHARED_SHAPE },
        mcp_name: Some("copilot-cli"),
        default_wait: 160,
        ..CLIENT
    },
    Client {
        name: "gemini",
        title: "Gemini CLI",
        programs: &["gemini"],
        sites: &[Site {
            directory: "$GEMINI_CLI_HOME/.gemini|~/.gemini",
            files: &["settings.json"],
        }],
        project_files: &["./.gemini/settings.json"],
        shape: Shape { timeout: milliseconds("timeout"), ..PLAIN },
        hooks: Some(Hooks {
            user_file: "$GEMINI_CLI_HOME/.gemini/settings.json|~/.gemini/settings.json",
            project_file: Some("./.gemini/settings.json"),
            stop_event: "AfterAgent",
            units_per_second: 1000,
            ..HOOKS
        }),
        mcp_name: Some("gemini-cli"),
        default_wait: 570,
        note: Some("Gemini CLI starts MCP servers only in folders that you have trusted."),
        ..CLIENT
    },
    Client {
        name: "qwen",
        title: "Qwen Code",
        programs: &["qwen"],
        sites: &[Site { directory: "$QWEN_HOME|~/.qwen", files: &["settings.json"] }],
        project_files: &["./.qwen/settings.json"],
        hooks: Some(Hooks {
            user_file: "$QWEN_HOME/settings.json|~/.qwen/settings.json",
            project_file: Some("./.qwen/settings.json"),
            windows_shell: WindowsShell::Cmd,
            ..HOOKS
        }),
        mcp_name: Some("qwen-cli"),
        // A longer `timeout` wouldn't lift its limit of 300 idle seconds.
        default_wait: 280,
        ..CLIENT
    },
    Client {
        name: "opencode",
        title: "OpenCode",
        programs: &["opencode"],
        sites: &[Site { directory: "{xdg}/opencode", files: &["opencode.jsonc", "opencode.json"] }],
        project_files: &["./opencode.json", "./opencode.jsonc"],
        shape: Shape {
            container: "mcp",
            kind: Some("local"),
            command_is_list: true,
            timeout: milliseconds("timeout"),
            ..PLAIN
        },
        ..CLIENT
    },
    Client {
        name: "windsurf",
        title: "Windsurf",
        aliases: &["devin", "devin-desktop", "codeium"],
        programs: &["windsurf"],
        sites: &[
            Site { directory: "~/.codeium/windsurf", files: &["mcp_config.json"] },
            Site { directory: "windows:{apps}/devin|~/.config/devin", files: &["mcp_config.json"] },
        ],
        project_files: &["./.devin/mcp_config.json"],
        ..CLIENT
    },
    Client {
        name: "zed",
        title: "Zed",
        programs: &["zed", "zeditor"],
        sites: &[Site {
            directory: "windows:{apps}/Zed|linux:{xdg}/zed|~/.config/zed",
            files: &["settings.json"],
        }],
        project_files: &["./.zed/settings.json"],
        shape: Shape { container: "context_servers", timeout: seconds("timeout", 600), ..PLAIN },
        ..CLIENT
    },
    Client {
        name: "claude-desktop",
        title: "Claude Desktop",
        sites: &[
            Site { directory: "{apps}/Claude", files: &["claude_desktop_config.json"] },
            Site {
                directory: "windows:{data}/Packages/Claude_pzs8sxrjxfjjc",
                files: &["LocalCache/Roaming/Claude/claude_desktop_config.json"],
            },
        ],
        note: Some("Claude Desktop has no project directory, so give each task an absolute `cwd`."),
        ..CLIENT
    },
    Client {
        name: SHARED_CLIENT,
        title: "Project-level MCP",
        aliases: &["project-mcp", "mcp.json"],
        project_files: &[SHARED_FILE],
        ..CLIENT
    },
];

/// The names that `--client` takes.
pub fn client_names() -> Vec<&'static str> {
    CLIENTS.iter().map(|client| client.name).collect()
}

/// Looks a client up by its name, title or an alias, whatever the case and punctuation.
pub(crate) fn find(name: &str) -> Result<&'static Client> {
    let plain = |name: &str| {
        name.to_lowercase().replace([' ', '-', '_', '.'], "").trim_end_matches("cli").to_owned()
    };
    let is_named = |client: &&Client| {
        [client.name, client.title]
            .iter()
            .chain(client.aliases)
            .any(|known| plain(known) == plain(name))
    };
    CLIENTS.iter().find(is_named).ok_or_else(|| Error::UnknownClient(name.to_owned()))
}

/// How long one tool call may take in the client that gave this name, with its default settings.
pub fn tolerated_wait(mcp_client_name: Option<&str>) -> Duration {
    let name = mcp_client_name.unwrap_or_default().to_lowercase();
    let client = CLIENTS
        .iter()
        .find(|client| client.mcp_name.is_some_and(|prefix| name.starts_with(prefix)));
    Duration::from_secs(client.unwrap_or(&CLIENT).default_wait)
}
