//! A small broken project, a scripted model, and the ways to reach the binary.

use std::ops::Deref;
use std::process::{Command, Stdio};

use reasonix_testkit::{McpClient, MockModel, Reply, Scratch, ToolResult};
use serde_json::{Value, json};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_reasonix");

/// The project's `calc.sh`, before and after its fix.
pub(crate) const BROKEN: &str = "add() {\n  echo $(($1 - $2))\n}\n";
pub(crate) const FIXED: &str = "add() {\n  echo $(($1 + $2))\n}\n";

/// Fails until `calc.sh` is fixed.
pub(crate) const VERIFY: &str = "sh check.sh";
const CHECK: &str = r#". ./calc.sh
sum=$(add 2 3)
[ "$sum" = 5 ] && echo "1 passed" || { echo "FAILED: add 2 3 gave $sum"; exit 1; }
"#;

/// Everything that one test works in. It derefs to its files.
pub(crate) struct World {
    scratch: Scratch,
    pub(crate) model: MockModel,
}

impl Deref for World {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl World {
    /// A repository with the broken `calc.sh` and its check, committed.
    pub(crate) fn new(model: MockModel) -> Self {
        let world = Self::on(Scratch::with_git(), model);
        world.write("calc.sh", BROKEN).write("check.sh", CHECK).commit("Start");
        world
    }

    /// The same, with a model that gives these replies in order.
    pub(crate) fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::new(MockModel::scripted(replies))
    }

    /// Any other project.
    pub(crate) fn on(scratch: Scratch, model: MockModel) -> Self {
        Self { scratch: scratch.using(&model), model }
    }

    pub(crate) fn reasonix(&self) -> Command {
        self.command(BINARY)
    }

    /// A server, after the handshake.
    pub(crate) fn host(&self) -> McpClient {
        McpClient::connect(self.reasonix().arg("serve"))
    }

    /// Runs one job to its end. `arguments` may replace the prompt and the wait.
    pub(crate) fn job(&self, arguments: Value) -> ToolResult {
        let mut all = json!({"prompt": "Fix add", "wait": 50});
        all.as_object_mut().unwrap().extend(arguments.as_object().unwrap().clone());
        self.host().call("reasonix_start_task", all)
    }

    /// Runs a command of the CLI to its end, with no input.
    pub(crate) fn cli(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.reasonix().args(arguments).stdin(Stdio::null()))
    }
}

/// What a command printed, and how it ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        Self { code, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}

/// The model's edit that makes [`VERIFY`] pass.
pub(crate) fn fix() -> Reply {
    edit("calc.sh", "$1 - $2", "$1 + $2")
}

pub(crate) fn edit(path: &str, search: &str, replace: &str) -> Reply {
    Reply::call("edit_file", json!({"path": path, "search": search, "replace": replace}))
}

pub(crate) fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({"path": path}))
}

pub(crate) fn shell(command: &str) -> Reply {
    Reply::call("run_command", json!({"command": command}))
}

pub(crate) fn done() -> Reply {
    Reply::text("Done.")
}

/// A result's warnings, less those about what this machine can't fully enforce.
pub(crate) fn warnings(result: &Value) -> Vec<&str> {
    let gaps = ["Without namespaces", "System calls cannot be inspected"];
    // Cargo, too, keeps its processes in a Job Object.
    let on_windows: &[_] = if cfg!(windows) { &["run unconfined", "Job Object"] } else { &[] };
    let gaps = [&gaps, on_windows].concat();
    let all = result["warnings"].as_array().into_iter().flatten().map(|it| it.as_str().unwrap());
    all.filter(|warning| !gaps.iter().any(|gap| warning.contains(gap))).collect()
}

/// Fails, showing the text, unless it has these words.
#[track_caller]
pub(crate) fn assert_has(text: impl AsRef<str>, words: &str) {
    let text = text.as_ref();
    assert!(text.contains(words), "expected {words:?} in:\n{text}");
}

/// The earlier version of a file, from the folder that a warning names.
pub(crate) fn earlier_version(job: &ToolResult, file: &str) -> String {
    let mut warnings = job["warnings"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let dir = warnings.find_map(|it| it.split_once("does not cover are in ")?.1.strip_suffix('.'));
    std::fs::read_to_string(std::path::Path::new(dir.expect(&job.text)).join(file)).unwrap()
}
