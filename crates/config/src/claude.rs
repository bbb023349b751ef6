//! What the user has told Claude Code never to read. Delegating must not be a way around that.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::file::read_text;
use super::in_force::Config;
use super::value::{expand_home, variable};

/// Where an administrator puts settings for every user.
const MANAGED_SETTINGS: &str = if cfg!(windows) {
    r"C:\Program Files\ClaudeCode\managed-settings.json"
} else if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

/// Adds the `Read(...)` deny rules of the user's, the project's, the local and the managed settings.
pub(super) fn add_deny_rules(config: &mut Config, home: &Path, project: Option<&Path>) {
    let user = variable("CLAUDE_CONFIG_DIR").map_or(home.join(".claude"), |dir| expand_home(&dir));
    // Each file, with what a leading `/` in its rules stands for.
    let mut files = vec![(user.join("settings.json"), literal(&user.to_string_lossy()))];
    if let Some(project) = project {
        let local = [project.to_owned()].into_iter().chain(main_checkout(project));
        let local = local.map(|root| root.join(".claude/settings.local.json"));
        let all = [project.join(".claude/settings.json")].into_iter().chain(local);
        let all = all.chain([MANAGED_SETTINGS.into()]);
        files.extend(all.map(|path| (path, ".".into())));
    }
    for (path, anchor) in files {
        add_file(config, &path, |rule| glob(rule, &anchor));
    }
}

/// Adds the rules of a session that was started in a folder of the project.
pub(super) fn add_deny_rules_in(config: &mut Config, project: &Path, folder: &Path) {
    let anchor = format!("./{}", literal(&folder.to_string_lossy()));
    let below = |rule: &str| {
        let glob = glob(rule, ".")?;
        let (sign, pattern) = glob.split_at(usize::from(glob.starts_with('!')));
        let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let is_absolute = pattern.starts_with("~/") || Path::new(pattern).has_root();
        Some(if is_absolute { glob.clone() } else { format!("{sign}{anchor}/{depth}{pattern}") })
    };
    for name in [".claude/settings.json", ".claude/settings.local.json"] {
        add_file(config, &project.join(folder).join(name), below);
    }
}

fn add_file(config: &mut Config, path: &Path, as_glob: impl Fn(&str) -> Option<String>) {
    match deny_rules(path) {
        Ok(rules) => {
            let globs: Vec<_> = rules.iter().filter_map(|rule| as_glob(rule)).collect();
            config.settings.hide.deny_rules.extend((!globs.is_empty()).then_some(globs));
        }
        Err(cause) => {
            config.refusal.get_or_insert(format!(
                "The deny rules in {} can't be read ({cause}), so no job runs. Correct it.",
                path.display()
            ));
        }
    }
}

/// Claude Code keeps the local settings of a git worktree in the main checkout.
fn main_checkout(project: &Path) -> Option<PathBuf> {
    let pointer = fs::read_to_string(project.join(".git")).ok()?;
    let (repository, _) =
        pointer.strip_prefix("gitdir:")?.trim().rsplit_once("/.git/worktrees/")?;
    Some(project.join(repository))
}

fn deny_rules(path: &Path) -> anyhow::Result<Vec<String>> {
    let Some(text) = read_text(path)?.filter(|text| text.contains("Read(")) else {
        return Ok(Vec::new());
    };
    let settings: Value = serde_json::from_str(&text)?;
    let rules = settings["permissions"]["deny"].as_array().into_iter().flatten();
    Ok(rules.filter_map(Value::as_str).map(Into::into).collect())
}

/// A rule as a glob. An exception, `Read(!...)`, keeps its `!`.
fn glob(rule: &str, anchor: &str) -> Option<String> {
    let pattern = rule.trim().strip_prefix("Read(")?.strip_suffix(')')?.trim();
    if let Some(exception) = pattern.strip_prefix('!') {
        return Some(format!("!{}", glob(&format!("Read({exception})"), anchor)?));
    }
    if pattern.is_empty() {
        return None;
    }
    let pattern = from_gitignore(pattern);
    if let Some(absolute) = pattern.strip_prefix("//") {
        return Some(match absolute.split_once('/') {
            Some((drive, rest)) if cfg!(windows) && drive.len() == 1 => format!("{drive}:/{rest}"),
            _ => format!("/{absolute}"),
        });
    }
    if pattern.starts_with('/') {
        return Some(format!("{anchor}{pattern}"));
    }
    let relative = pattern.strip_prefix("./").unwrap_or(&pattern);
    // A deny rule for one folder's name holds at any depth, as a glob without a slash does.
    let name = relative.strip_suffix("/**").filter(|name| !name.contains('/') && *name != "~");
    Some(name.unwrap_or(relative).to_owned())
}

/// gitignore's patterns have no `{a,b}`, escape with a backslash, and take a lone `[` as it is.
fn from_gitignore(pattern: &str) -> String {
    let (mut glob, mut rest) = (String::new(), pattern);
    while let Some(c) = rest.chars().next() {
        let after = &rest[c.len_utf8()..];
        let length = match c {
            '\\' => {
                let escaped = after.chars().next().map_or(0, char::len_utf8);
                glob += &literal(&after[..escaped]);
                1 + escaped
            }
            '[' if let Some(end) = after.find(']').filter(|&end| end > 0) => {
                glob += &rest[..end + 2];
                end + 2
            }
            '*' | '?' => {
                glob.push(c);
                1
            }
            _ => {
                glob += &literal(&rest[..c.len_utf8()]);
                c.len_utf8()
            }
        };
        rest = &rest[length..];
    }
    glob
}

/// A glob that matches only this text.
fn literal(text: &str) -> String {
    let escaped = |c| match c {
        '*' | '?' | '[' | ']' | '{' | '}' => format!("[{c}]"),
        '\\' => "/".into(),
        _ => c.into(),
    };
    text.chars().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::glob;

    #[test]
    fn a_rule_keeps_its_reach_as_a_glob() {
        for (rule, expected) in [
            ("Read(./.env)", Some(".env")),
            ("Read(.env.*)", Some(".env.*")),
            ("Read(./secrets/**)", Some("secrets")),
            ("Read(config/prod/**)", Some("config/prod/**")),
            ("Read(**/*.[kp]e[ym])", Some("**/*.[kp]e[ym]")),
            ("Read(/notes.md)", Some("ANCHOR/notes.md")),
            ("Read(~/**)", Some("~/**")),
            ("Read(//srv/keys/**)", Some("/srv/keys/**")),
            ("Read(./Finance (2024)/a)", Some("Finance (2024)/a")),
            (r"Read(app/\[id\]/{a/[b)", Some("app/[[]id[]]/[{]a/[[]b")),
            ("Read(!.env.example)", Some("!.env.example")),
            ("Read", None),
            ("Edit(.env)", None),
        ] {
            assert_eq!(glob(rule, "ANCHOR").as_deref(), expected, "{rule}");
        }
    }
}
