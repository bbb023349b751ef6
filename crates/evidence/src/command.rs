//! What the `verify` command runs and names.

use crate::paths;

/// The simple commands of a shell line, each as its words.
pub(crate) struct Verify {
    commands: Vec<Vec<String>>,
}

/// Programs that run the file or the command that follows them.
const LAUNCHERS: [&str; 22] = [
    "sh", "bash", "zsh", "dash", "source", ".", "node", "deno", "bun", "tsx", "ts-node", "ruby",
    "perl", "pwsh", "env", "exec", "time", "timeout", "uv", "poetry", "npx", "run",
];

/// Whether a shell line runs just one program, so that a failure can only be that one's.
pub fn has_one_step(line: &str) -> bool {
    let is_step = |words: &&Vec<String>| words.first().is_some_and(|program| program != "cd");
    Verify::parse(Some(line)).commands.iter().filter(is_step).count() == 1
}

impl Verify {
    pub(crate) fn parse(line: Option<&str>) -> Self {
        let commands =
            line.unwrap_or_default().split([';', '&', '|', '\n', '(', ')', '`']).map(|command| {
                let words = command
                    .split(|c: char| c.is_whitespace() || "\"'<>".contains(c))
                    .filter(|word| !word.is_empty());
                let words = words.map(|word| word.replace(std::path::MAIN_SEPARATOR, "/"));
                words.map(|word| word.trim_start_matches("./").to_owned()).collect()
            });
        Self { commands: commands.collect() }
    }

    /// Whether any word is this file. The end of the path is enough: `cd app && pytest test_a.py`
    /// names `app/test_a.py`.
    pub(crate) fn names(&self, path: &str) -> bool {
        self.commands.iter().flatten().any(|word| is_path(word, path))
    }

    /// Whether this file is run as a program, not merely handed to one.
    pub(crate) fn executes(&self, path: &str) -> bool {
        let is_preamble = |word: &str| {
            is_launcher(word)
                || word.starts_with('-')
                || word.contains('=')
                || word.starts_with(|c: char| c.is_ascii_digit())
        };
        let is_module = |word: &str| is_path(&format!("{}.py", word.replace('.', "/")), path);
        self.commands
            .iter()
            .filter_map(|words| words.iter().find(|word| !is_preamble(word)))
            .any(|word| is_path(word, path) || is_module(word))
    }

    /// Whether this file is an interpreter or a runner that the command names, as in `env/bin/python`.
    pub(crate) fn launches_with(&self, path: &str) -> bool {
        let is_in_bin = paths::is_under(path, &["bin", "Scripts"]);
        let is_runner =
            is_launcher(path) || paths::name_has_word(path, &["pytest", "jest", "vitest"]);
        is_in_bin && is_runner && self.names(path)
    }

    /// Whether cmd.exe, which also runs npm's scripts, would take this file for a program. It looks
    /// in the current directory before `PATH`.
    pub(crate) fn is_shadowed_by(&self, path: &str) -> bool {
        let path = path.to_lowercase();
        let (stem, extension) = paths::stem_and_extension(&path);
        let mut programs = self.commands.iter().filter_map(|words| words.first());
        let is_run = matches!(stem, "python" | "node")
            || programs.any(|program| program.eq_ignore_ascii_case(stem));
        cfg!(windows) && is_run && matches!(extension, "bat" | "cmd")
    }

    /// For each use of one of these programs, its arguments other than options and variables.
    pub(crate) fn arguments_of(&self, programs: &[&str]) -> Vec<Vec<&str>> {
        let uses = self.commands.iter().filter_map(|words| {
            let at = words.iter().position(|word| programs.contains(&paths::file_name(word)))?;
            let is_option_value =
                |i: usize| matches!(words[i - 1].as_str(), "-C" | "-f" | "--prefix");
            let operands =
                (at + 1..words.len()).filter(|&i| !is_option_value(i)).map(|i| words[i].as_str());
            Some(
                operands
                    .filter(|word| {
                        !word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                            && !word.contains('=')
                    })
                    .collect(),
            )
        });
        uses.collect()
    }
}

fn is_launcher(word: &str) -> bool {
    let program = paths::file_name(word);
    LAUNCHERS.contains(&program) || program.starts_with("python")
}

fn is_path(word: &str, path: &str) -> bool {
    let ends_with = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    ends_with(path, word) || word.starts_with(['/', '$']) && ends_with(word, path)
}
