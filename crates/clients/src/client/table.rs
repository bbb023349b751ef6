//! The clients, a row each.

use serde_json::json;

use super::HookKind::{
    Interrupt, KeepWarm, PostTool, PreTool, Quota, SessionStart, Stop, TurnStart,
};
use super::defaults::{
    CLIENT, HOOKS, PLAIN, SHARED_FILE, SHARED_SHAPE, TIMEOUT_SECONDS, milliseconds, seconds,
};
use super::{Approval, Dialect, Edition, Hooks, McpClient, Plugins, Shape, Timeout, WindowsShell};
use crate::part::guide::Guide;

/// Whose format a hook answers in when it is given no `--client`.
pub(crate) const DEFAULT_CLIENT: &str = "claude-code";
/// Stands for the project's file that several clients read.
pub(crate) const SHARED_CLIENT: &str = "project";

const TOOLS: [&str; 8] = [
    "reasonix_start_task",
    "reasonix_start_batch",
    "reasonix_get_status",
    "reasonix_get_result",
    "reasonix_cancel_task",
    "reasonix_resume_task",
    "reasonix_review_changes",
    "reasonix_changes",
];
const OPENCODE: Shape = Shape { kind: Some("local"), command_is_list: true, ..PLAIN };
const TRUST: Approval = Approval::Setting(("trust", || json!(true)));

pub(crate) static CLIENTS: &[McpClient] = &[
    McpClient {
        name: DEFAULT_CLIENT,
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
            always: &[SessionStart, Stop, TurnStart, PreTool, PostTool, KeepWarm, Quota],
            ..HOOKS
        }),
        skills_under: Some(["$CLAUDE_CONFIG_DIR|~/.claude", "./.claude"]),
        guides: &[Guide::Subagent, Guide::Skill, Guide::RunSkill],
        plugins: Some(Plugins {
            user_file: "$CLAUDE_CONFIG_DIR/settings.json|~/.claude/settings.json",
            project_files: &["./.claude/settings.json", "./.claude/settings.local.json"],
            key: "enabledPlugins",
            entry_wins: false,
        }),
        approval: Approval::Rule,
        legacy_files: &["~/.claude/mcp.json", "~/.claude/hooks/hooks.json"],
        mcp_names: &["claude-code"],
        // Its only near limit is 30 minutes without progress, and we report progress.
        default_wait: TIMEOUT_SECONDS - 30,
        ..CLIENT
    },
    McpClient {
        name: "codex",
        title: "Codex",
        aliases: &["openai-codex"],
        programs: &["codex"],
        editions: &[Edition { directory: "$CODEX_HOME|~/.codex", files: &["config.toml"] }],
        project_files: &["./.codex/config.toml"],
        shape: Shape {
            container: &["mcp_servers"],
            timeout: seconds(&["tool_timeout_sec"], TIMEOUT_SECONDS),
            passed_variables: Some("env_vars"),
            settings: &[
                // Otherwise the model must search for our tools, and call them from a script that
                // hands control back to it every 30 seconds.
                ("omit_tools_from", || json!(["code_mode", "deferred"])),
                ("supports_parallel_tool_calls", || json!(true)),
            ],
            ..PLAIN
        },
        hooks: Some(Hooks {
            user_file: "$CODEX_HOME/hooks.json|~/.codex/hooks.json",
            project_file: Some("./.codex/hooks.json"),
            always: &[SessionStart, TurnStart, PostTool, Interrupt],
            note: Some(
                "Codex skips a new or changed hook until you trust it: run /hooks in Codex.",
            ),
            ..HOOKS
        }),
        mcp_names: &["codex"],
        default_wait: 280,
        skills_under: Some(["$CODEX_HOME|~/.codex", "./.codex"]),
        guides: &[Guide::Skill, Guide::RunSkill],
        plugins: Some(Plugins {
            user_file: "$CODEX_HOME/config.toml|~/.codex/config.toml",
            project_files: &[],
            key: "plugins",
            entry_wins: true,
        }),
        approval: Approval::Setting(("default_tools_approval_mode", || json!("approve"))),
        ..CLIENT
    },
    McpClient {
        name: "cursor",
        title: "Cursor",
        programs: &["cursor", "cursor-agent"],
        editions: &[Edition { directory: "~/.cursor", files: &["mcp.json"] }],
        project_files: &["./.cursor/mcp.json"],
        hooks: Some(Hooks {
            user_file: "~/.cursor/hooks.json",
            project_file: Some("./.cursor/hooks.json"),
            dialect: Dialect::Cursor,
            turn_event: "beforeSubmitPrompt",
            stop_event: "stop",
            ..HOOKS
        }),
        mcp_names: &["cursor"],
        starts_in_project: false,
        ..CLIENT
    },
    McpClient {
        name: "kimi-code",
        title: "Kimi Code",
        aliases: &["kimi"],
        programs: &["kimi"],
        editions: &[Edition { directory: "$KIMI_CODE_HOME|~/.kimi-code", files: &["mcp.json"] }],
        project_files: &["./.kimi-code/mcp.json"],
        shape: Shape { timeout: milliseconds(&["toolTimeoutMs"]), ..PLAIN },
        hooks: Some(Hooks {
            user_file: "$KIMI_CODE_HOME/config.toml|~/.kimi-code/config.toml",
            dialect: Dialect::Kimi,
            windows_shell: WindowsShell::Cmd,
            ..HOOKS
        }),
        legacy_files: &["~/.config/kimi/mcp.json"],
        skills_under: Some(["$KIMI_CODE_HOME|~/.kimi-code", "./.kimi-code"]),
        ..CLIENT
    },
    McpClient {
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
        shape: Shape {
            timeout: Some(Timeout {
                path: &["timeout"],
                units_per_second: 1,
                seconds: 3600,
                most_seconds: 3600,
            }),
            ..PLAIN
        },
        approval: Approval::Setting(("autoApprove", || json!(TOOLS))),
        mcp_names: &["cline", "@cline/"],
        starts_in_project: false,
        ..CLIENT
    },
    McpClient {
        name: "vscode",
        title: "VS Code",
        aliases: &["code", "visual-studio-code"],
        programs: &["code"],
        editions: &[
            Edition { directory: "{apps}/Code/User", files: &["mcp.json"] },
            Edition { directory: "{apps}/Code - Insiders/User", files: &["mcp.json"] },
        ],
        project_files: &["./.vscode/mcp.json"],
        shape: Shape { container: &["servers"], ..SHARED_SHAPE },
        mcp_names: &["visual studio code", "code - oss", "vscodium"],
        starts_in_project: false,
        ..CLIENT
    },
    McpClient {
        name: "copilot",
        title: "GitHub Copilot",
        programs: &["copilot"],
        editions: &[Edition { directory: "$COPILOT_HOME|~/.copilot", files: &["mcp-config.json"] }],
        project_files: &[SHARED_FILE],
        shape: Shape { timeout: milliseconds(&["timeout"]), ..SHARED_SHAPE },
        mcp_names: &["copilot-cli"],
        default_wait: 160,
        approval: Approval::ByHand("start it with `--allow-tool reasonix`"),
        ..CLIENT
    },
    McpClient {
        name: "gemini",
        title: "Gemini CLI",
        programs: &["gemini"],
        editions: &[Edition {
            directory: "$GEMINI_CLI_HOME/.gemini|~/.gemini",
            files: &["settings.json"],
        }],
        project_files: &["./.gemini/settings.json"],
        shape: Shape { timeout: milliseconds(&["timeout"]), ..PLAIN },
        hooks: Some(Hooks {
            user_file: "$GEMINI_CLI_HOME/.gemini/settings.json|~/.gemini/settings.json",
            project_file: Some("./.gemini/settings.json"),
            turn_event: "BeforeAgent",
            stop_event: "AfterAgent",
            units_per_second: 1000,
            ..HOOKS
        }),
        mcp_names: &["gemini-cli"],
        default_wait: 570,
        note: Some("Gemini CLI starts MCP servers only in folders that you have trusted."),
        skills_under: Some(["$GEMINI_CLI_HOME/.gemini|~/.gemini", "./.gemini"]),
        approval: TRUST,
        ..CLIENT
    },
    McpClient {
        name: "qwen",
        title: "Qwen Code",
        programs: &["qwen"],
        editions: &[Edition { directory: "$QWEN_HOME|~/.qwen", files: &["settings.json"] }],
        project_files: &["./.qwen/settings.json"],
        shape: Shape { settings: &[("alwaysLoadTools", || json!(true))], ..PLAIN },
        hooks: Some(Hooks {
            user_file: "$QWEN_HOME/settings.json|~/.qwen/settings.json",
            project_file: Some("./.qwen/settings.json"),
            windows_shell: WindowsShell::Cmd,
            ..HOOKS
        }),
        mcp_names: &["qwen-cli"],
        // A longer `timeout` wouldn't lift its limit of 300 idle seconds.
        default_wait: 280,
        skills_under: Some(["$QWEN_HOME|~/.qwen", "./.qwen"]),
        approval: TRUST,
        ..CLIENT
    },
    McpClient {
        name: "opencode",
        title: "OpenCode",
        programs: &["opencode"],
        editions: &[Edition {
            directory: "{xdg}/opencode",
            files: &["opencode.jsonc", "opencode.json"],
        }],
        project_files: &["./opencode.json", "./opencode.jsonc"],
        shape: Shape {
            container: &["mcp"],
            timeout: milliseconds(&["timeout"]),
            newer: Some(&Shape {
                container: &["mcp", "servers"],
                timeout: milliseconds(&["timeout", "execution"]),
                ..OPENCODE
            }),
            ..OPENCODE
        },
        skills_under: Some(["{xdg}/opencode", "./.opencode"]),
        approval: Approval::Needless,
        ..CLIENT
    },
    McpClient {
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
        mcp_names: &["windsurf", "devin"],
        starts_in_project: false,
        ..CLIENT
    },
    McpClient {
        name: "zed",
        title: "Zed",
        programs: &["zed", "zeditor"],
        editions: &[Edition {
            directory: "windows:{apps}/Zed|linux:{xdg}/zed|~/.config/zed",
            files: &["settings.json"],
        }],
        project_files: &["./.zed/settings.json"],
        shape: Shape {
            container: &["context_servers"],
            timeout: seconds(&["timeout"], 600),
            ..PLAIN
        },
        ..CLIENT
    },
    McpClient {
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
        mcp_names: &["claude-ai"],
        starts_in_project: false,
        ..CLIENT
    },
    McpClient {
        name: SHARED_CLIENT,
        title: "Project-level MCP",
        aliases: &["project-mcp", "mcp.json"],
        project_files: &[SHARED_FILE],
        approval: Approval::Needless,
        ..CLIENT
    },
];
