//! Our hooks in a client's config.

use serde_json::{Value, json};

use crate::Platform;
use crate::client::{DEFAULT_CLIENT, Dialect, HookKind, Hooks, TIMEOUT_SECONDS, WindowsShell};
use crate::document::{ConfigDocument, DocumentResult, is_empty};
use crate::part::entry::SERVER;
use crate::receipt::Receipt;

/// Our tools, by the names that they have through an entry and through the plugin.
const MATCHER: &str = "mcp__(plugin_reasonix_)?reasonix__.*";
/// The same, and the tool by which Claude Code asks for approval of a plan.
const MATCHER_WITH_PLANS: &str = "mcp__(plugin_reasonix_)?reasonix__.*|ExitPlanMode";

/// Enough for the gate to note the tree at the start of a turn.
const GATE_START_SECONDS: u64 = 30;

/// One hook of one client.
#[derive(Clone, Copy)]
pub(crate) struct Hook {
    pub(crate) client: &'static str,
    pub(crate) config: Hooks,
    pub(crate) event: HookKind,
}

impl Hook {
    /// The client's name for the event, our subcommand, and its timeout in seconds.
    fn facts(&self) -> (&'static str, &'static str, u64) {
        match self.event {
            HookKind::SessionStart => ("SessionStart", "session-start", 10),
            // Where this hook is always installed, it waits for the job of `/reasonix-run`.
            HookKind::TurnStart if self.config.always.contains(&HookKind::TurnStart) => {
                (self.config.turn_event, "turn-start", TIMEOUT_SECONDS)
            }
            HookKind::TurnStart => (self.config.turn_event, "turn-start", GATE_START_SECONDS),
            HookKind::PreTool => ("PreToolUse", "pre-tool", 10),
            HookKind::PostTool => ("PostToolUse", "post-tool", 10),
            // A review may take nine minutes, and Kimi Code refuses more than ten.
            HookKind::Stop => (self.config.stop_event, "stop", 600),
            HookKind::KeepWarm => ("Stop", "keep-warm", 600),
            HookKind::Quota => ("StopFailure", "quota", 10),
            // The most that Codex allows.
            HookKind::Interrupt => ("Interrupt", "interrupt", 3),
        }
    }

    fn matcher(&self) -> Option<&'static str> {
        match self.event {
            HookKind::PreTool | HookKind::PostTool if self.client == DEFAULT_CLIENT => {
                Some(MATCHER_WITH_PLANS)
            }
            HookKind::PreTool | HookKind::PostTool => Some(MATCHER),
            HookKind::Quota => Some("rate_limit"),
            _ => None,
        }
    }

    /// Updates the timeout and the matcher that an earlier release wrote. Any other is the user's.
    fn upgrade(&self, document: &mut ConfigDocument, handler: &[&str]) -> DocumentResult {
        let (timeout, seconds) = ([handler, &["timeout"]].concat(), self.facts().2);
        if seconds == TIMEOUT_SECONDS && *document.get(&timeout) == GATE_START_SECONDS {
            document.set(&timeout, json!(seconds))?;
        }
        if let ([group @ .., "hooks", _], Some(MATCHER_WITH_PLANS)) = (handler, self.matcher()) {
            let matcher = [group, &["matcher"]].concat();
            if *document.get(&matcher) == MATCHER {
                document.set(&matcher, json!(MATCHER_WITH_PLANS))?;
            }
        }
        Ok(())
    }

    fn list(&self) -> Vec<&'static str> {
        if self.config.dialect == Dialect::Kimi {
            vec!["hooks"]
        } else {
            vec!["hooks", self.facts().0]
        }
    }

    /// The paths of the handlers that `matches` accepts, last first so that they can be removed in turn.
    fn find(&self, document: &ConfigDocument, matches: impl Fn(&str) -> bool) -> Vec<Vec<String>> {
        let items =
            |list: &'_ Value| list.as_array().cloned().unwrap_or_default().into_iter().enumerate();
        let mut found = Vec::new();
        for (outer, item) in items(document.get(&self.list())) {
            let path: Vec<String> =
                self.list().into_iter().map(String::from).chain([outer.to_string()]).collect();
            found.extend(matches(&command_line(&item)).then(|| path.clone()));
            let nested =
                items(&item["hooks"]).filter(|(_, handler)| matches(&command_line(handler)));
            found.extend(nested.map(|(inner, _)| {
                [path.clone(), vec!["hooks".to_owned(), inner.to_string()]].concat()
            }));
        }
        found.reverse();
        found
    }

    fn is_ours(&self, line: &str, receipt: &Receipt) -> bool {
        let Some((program, rest)) = line.rsplit_once(&format!(" hook {}", self.facts().1)) else {
            return false;
        };
        let name = program.rsplit(['/', '\\']).next().unwrap_or(program);
        (rest.is_empty() || rest.starts_with(' ')) && name.to_lowercase().contains(SERVER)
            || self.around_ours(line, receipt).is_some()
    }

    /// What the user has put before and after a command that we wrote.
    fn around_ours<'a>(&self, line: &'a str, receipt: &Receipt) -> Option<(&'a str, &'a str)> {
        let subcommand = format!(" hook {}", self.facts().1);
        let written = receipt.written.iter().filter(|written| written.contains(&subcommand));
        let found = written.filter_map(|written| line.split_once(written.as_str()));
        found.min_by_key(|(before, after)| before.len() + after.len())
    }

    pub(crate) fn is_installed(&self, document: &ConfigDocument, receipt: &Receipt) -> bool {
        !self.find(document, |line| self.is_ours(line, receipt)).is_empty()
    }

    pub(crate) fn write(
        &self,
        document: &mut ConfigDocument,
        command: &str,
        platform: Platform,
        receipt: &mut Receipt,
    ) -> DocumentResult {
        let (event, _, seconds) = self.facts();
        let mut handler = self.launch(command, platform)?;
        let line = command_line(&handler);
        let mut existing =
            self.find(document, |found| found == line || self.is_ours(found, receipt));
        receipt.written.insert(line.clone());
        if let Some(first) = existing.pop() {
            remove_handlers(document, &existing)?;
            let path = borrowed(&first);
            self.upgrade(document, &path)?;
            // The user may have wrapped the command, say to set a variable.
            let old = command_line(document.get(&path));
            if !old.contains(&line) {
                if handler["args"].is_null()
                    && let Some((before, after)) = self.around_ours(&old, receipt)
                {
                    handler["command"] = json!(format!("{before}{line}{after}"));
                }
                document.set(&[&path[..], &["command"]].concat(), handler["command"].take())?;
                let arguments = [&path[..], &["args"]].concat();
                return if handler["args"].is_null() {
                    document.remove(&arguments)
                } else {
                    document.set(&arguments, handler["args"].take())
                };
            }
            return Ok(());
        }
        handler["timeout"] = json!(seconds * self.config.units_per_second);
        let item = match self.config.dialect {
            Dialect::Claude => {
                handler["type"] = json!("command");
                if self.event == HookKind::KeepWarm {
                    handler["asyncRewake"] = json!(true);
                    handler["rewakeSummary"] = json!("Reasonix keeps the prompt cache warm");
                }
                match self.matcher() {
                    Some(matcher) => json!({ "matcher": matcher, "hooks": [handler] }),
                    None => json!({ "hooks": [handler] }),
                }
            }
            Dialect::Kimi => {
                handler["event"] = json!(event);
                handler
            }
            Dialect::Cursor => handler,
        };
        if self.config.dialect == Dialect::Cursor && !document.has(&["version"]) {
            receipt.prepare(document, &["version"])?;
            document.set(&["version"], json!(1))?;
        }
        receipt.prepare(document, &self.list())?;
        document.push(&self.list(), item)
    }

    pub(crate) fn remove(
        &self,
        document: &mut ConfigDocument,
        receipt: &mut Receipt,
    ) -> DocumentResult {
        let ours = self.find(document, |line| self.is_ours(line, receipt));
        if ours.is_empty() {
            return Ok(());
        }
        for handler in ours {
            let path = borrowed(&handler);
            let line = command_line(document.get(&path));
            match self.around_ours(&line, receipt).and_then(chained_commands) {
                Some(theirs) => document.set(&[&path[..], &["command"]].concat(), json!(theirs))?,
                None => remove_handlers(document, &[handler])?,
            }
        }
        receipt.written.retain(|line| !line.contains(&format!(" hook {}", self.facts().1)));
        receipt.tidy(document, &self.list())?;
        receipt.tidy_setting(document, "version")
    }

    /// Removes the Node server's script for this event. `roots` are where it is known to be installed.
    pub(crate) fn remove_legacy(
        &self,
        document: &mut ConfigDocument,
        roots: &[String],
    ) -> DocumentResult {
        let script = match self.event {
            HookKind::Stop => "/hooks/stop-review-gate.mjs",
            HookKind::SessionStart => "/hooks/session-start.mjs",
            _ => return Ok(()),
        };
        let found = self.find(document, |line| {
            let line = line.replace('\\', "/");
            line.split_once(script).is_some_and(|(root, _)| {
                root.to_lowercase().contains(SERVER)
                    || roots.iter().any(|known| root.ends_with(known))
            })
        });
        remove_handlers(document, &found)
    }

    fn launch(&self, command: &str, platform: Platform) -> DocumentResult<Value> {
        let mut arguments = vec!["hook", self.facts().1];
        if self.client != DEFAULT_CLIENT {
            arguments.extend(["--client", self.client]);
        }
        let is_plain = |extra: &str| {
            command
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c) || extra.contains(c))
        };
        let program = match (platform, self.config.windows_shell) {
            (Platform::Windows, WindowsShell::None) => {
                return Ok(json!({ "command": command, "args": arguments }));
            }
            (Platform::Windows, _) if is_plain(":\\") => command.to_owned(),
            (Platform::Windows, WindowsShell::PowerShell) => {
                let quotes = ['\'', '\u{2018}', '\u{2019}', '\u{201a}', '\u{201b}'];
                format!(
                    "& '{}'",
                    command
                        .chars()
                        .flat_map(|c| std::iter::repeat_n(c, 1 + usize::from(quotes.contains(&c))))
                        .collect::<String>()
                )
            }
            (Platform::Windows, WindowsShell::Cmd) if command.contains(['%', '"']) => {
                return Err("cmd.exe cannot quote the command's path; move the program to a path without `%`".to_owned());
            }
            (Platform::Windows, WindowsShell::Cmd) => format!("\"{command}\""),
            _ if is_plain("") => command.to_owned(),
            _ => format!("'{}'", command.replace('\'', r"'\''")),
        };
        Ok(json!({ "command": format!("{program} {}", arguments.join(" ")) }))
    }
}

fn command_line(handler: &Value) -> String {
    let words = std::iter::once(&handler["command"])
        .chain(handler["args"].as_array().into_iter().flatten());
    words.filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
}

/// The commands that the user runs before and after ours on the same line.
fn chained_commands((before, after): (&str, &str)) -> Option<String> {
    let joints = ["&&", ";"];
    let before = joints.iter().find_map(|joint| before.trim_end().strip_suffix(joint));
    let after = joints.iter().find_map(|joint| after.trim_start().strip_prefix(joint));
    let commands: Vec<_> = before.into_iter().chain(after).map(str::trim).collect();
    Some(commands.join(" && ")).filter(|line| !line.is_empty())
}

fn borrowed(path: &[String]) -> Vec<&str> {
    path.iter().map(String::as_str).collect()
}

/// Removes handlers, and any group that this leaves empty.
fn remove_handlers(document: &mut ConfigDocument, paths: &[Vec<String>]) -> DocumentResult {
    for path in paths {
        let path = borrowed(path);
        document.remove(&path)?;
        if let [group @ .., "hooks", _] = path.as_slice()
            && !group.is_empty()
            && is_empty(&document.get(group)["hooks"])
        {
            document.remove(group)?;
        }
    }
    Ok(())
}
