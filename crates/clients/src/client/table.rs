//! The clients, a row each.

use super::{Client, Dialect, Edition, Hooks, Shape, Timeout, WindowsShell};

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
/// The defaults of a row, and all that is assumed of an unknown client.
pub(super) const CLIENT: Client = Client {
    name: "",
    title: "",
    aliases: &[],
    programs: &[],
    editions: &[],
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
        editions: &[Edition {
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
        editions: &[Edition { directory: "$CODEX_HOME|~/.codex", files: &["config.toml"] }],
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
        editions: &[Edition { directory: "~/.cursor", files: &["mcp.json"] }],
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
        editions: &[Edition { directory: "$KIMI_CODE_HOME|~/.kimi-code", files: &["mcp.json"] }],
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
        editions: &[
            Edition {
                directory: "$CLINE_DATA_DIR|$CLINE_DIR|~/.cline",
                files: &[
                    "$CLINE_MCP_SETTINGS_PATH|$CLINE_DATA_DIR/settings/cline_mcp_settings.json|\
                          $CLINE_DIR/data/settings/cline_mcp_settings.json|~/.cline/data/settings/cline_mcp_settings.json",
                ],
            },
            Edition {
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
        editions: &[
            Edition { directory: "{apps}/Code/User", files: &["mcp.json"] },
            Edition { directory: "{apps}/Code - Insiders/User", files: &["mcp.json"] },
        ],
        project_files: &["./.vscode/mcp.json"],
        shape: Shape { container: "servers", ..SHARED_SHAPE },
        ..CLIENT
    },
    Client {
        name: "copilot",
        title: "GitHub Copilot",
        programs: &["copilot"],
        editions: &[Edition { directory: "$COPILOT_HOME|~/.copilot", files: &["mcp-config.json"] }],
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
        editions: &[Edition {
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
        editions: &[Edition { directory: "$QWEN_HOME|~/.qwen", files: &["settings.json"] }],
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
        editions: &[Edition {
            directory: "{xdg}/opencode",
            files: &["opencode.jsonc", "opencode.json"],
        }],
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
        editions: &[
            Edition { directory: "~/.codeium/windsurf", files: &["mcp_config.json"] },
            Edition {
                directory: "windows:{apps}/devin|~/.config/devin",
                files: &["mcp_config.json"],
            },
        ],
        project_files: &["./.devin/mcp_config.json"],
        ..CLIENT
    },
    Client {
        name: "zed",
        title: "Zed",
        programs: &["zed", "zeditor"],
        editions: &[Edition {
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
        editions: &[
            Edition { directory: "{apps}/Claude", files: &["claude_desktop_config.json"] },
            Edition {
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
