//! Registration in scratch homes.

mod approval;
mod commands;
mod hooks;
mod lossless;
mod node_server;
mod platforms;
mod plugin;
mod upgrades;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use reasonix_clients::{
    ClientEnvironment, Guides, Platform, RegisterOptions, RegistrationReport, register, unregister,
};
use serde_json::Value;
use tempfile::TempDir;

const GUIDES: Guides = Guides {
    skill: "How to delegate\n",
    run_skill: "Run\n",
    subagent: "Call reasonix_start_task\n",
};

/// A home with the project inside it; our state and binary are outside.
struct Machine {
    root: TempDir,
    env: ClientEnvironment,
    command: PathBuf,
}

impl Machine {
    fn new() -> Self {
        let root = TempDir::new().expect("a scratch directory");
        let home = root.path().join("home");
        let env = ClientEnvironment {
            project: home.join("project"),
            state: root.path().join("state"),
            home,
            variables: Default::default(),
            platform: Platform::Linux,
            secrets: Vec::new(),
        };
        fs::create_dir_all(&env.project).expect("a project");
        let command = root.path().join("reasonix");
        fs::write(&command, "binary").expect("a binary");
        Self { root, env, command }
    }

    fn path(&self, file: &str) -> PathBuf {
        self.env.home.join(file)
    }

    fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        let path = self.path(file);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a directory");
        fs::write(path, text).expect("a file");
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).expect(file)
    }

    fn value(&self, file: &str) -> Value {
        let text = self.read(file);
        let text = text.trim_start_matches('\u{feff}');
        if file.ends_with(".toml") {
            return toml_edit::de::from_str(text).expect(text);
        }
        jsonc_parser::parse_to_serde_value(text, &Default::default()).expect(text)
    }

    fn options(&self, clients: &[&str]) -> RegisterOptions {
        RegisterOptions {
            clients: clients.iter().map(|name| (*name).to_owned()).collect(),
            command: self.command.clone(),
            guides: GUIDES,
            ..RegisterOptions::default()
        }
    }

    fn register(&self, clients: &[&str]) -> RegistrationReport {
        register(&self.env, &self.options(clients)).expect("register")
    }

    fn register_with_gate(&self, clients: &[&str]) -> RegistrationReport {
        register(&self.env, &RegisterOptions { review_gate: true, ..self.options(clients) })
            .expect("register")
    }

    fn approve(&self, clients: &[&str]) -> RegistrationReport {
        register(&self.env, &RegisterOptions { approve: true, ..self.options(clients) })
            .expect("register")
    }

    fn unregister(&self) -> RegistrationReport {
        unregister(&self.env, &RegisterOptions::default()).expect("unregister")
    }
}

/// Every directory and file below `root`, with the file's text.
fn tree(root: &Path) -> BTreeMap<PathBuf, Option<String>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(root).into_iter().flatten().flatten() {
        found.extend(tree(&entry.path()));
        found.insert(
            entry.path(),
            fs::read(entry.path()).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
        );
    }
    found
}

#[track_caller]
fn assert_ok(report: &RegistrationReport) {
    assert!(!report.failed(), "{:#?}", report.clients);
}
