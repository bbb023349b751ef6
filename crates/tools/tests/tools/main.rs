//! What the model sees.
#![cfg(test)]

mod calls;
mod condense;
mod notebooks;
mod project;
mod reading;
mod rewriting;
mod writing;

use std::fs;
use std::path::Path;

use reasonix_tools::{Call, Toolbox};
use reasonix_workspace::{Scope, Workspace};
use serde_json::Value;

fn parse(name: &str, arguments: Value) -> Result<Call, String> {
    Call::parse(name, serde_json::from_value(arguments).unwrap())
}

fn toolbox(root: &Path) -> Toolbox {
    Toolbox::new(
        Workspace::open(Scope {
            root: root.into(),
            protected: vec![".git".into()],
            ..Scope::default()
        })
        .unwrap(),
    )
}

struct Project {
    directory: tempfile::TempDir,
    tools: Toolbox,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let project = Self { tools: toolbox(directory.path()), directory };
        files.iter().for_each(|(path, text)| project.put(path, text));
        project
    }

    fn put(&self, path: &str, text: &str) {
        let path = self.directory.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn text(&self, path: &str) -> String {
        fs::read_to_string(self.directory.path().join(path)).unwrap()
    }

    fn call(&self, name: &str, arguments: Value) -> Result<String, String> {
        match parse(name, arguments)? {
            Call::Read(call) => self.tools.read(&call),
            Call::Write(call) => {
                self.tools.write(&call, &mut |_| Ok(())).map_err(|failure| failure.text)
            }
            other => panic!("{other:?} is no file tool"),
        }
    }

    /// The calls and their replies, for a snapshot.
    fn transcript(&self, calls: &[(&str, Value)]) -> String {
        let entry = |(name, arguments): &(&str, Value)| {
            let reply =
                self.call(name, arguments.clone()).unwrap_or_else(|error| format!("ERROR {error}"));
            format!("> {name} {arguments}\n{reply}\n")
        };
        calls.iter().map(entry).collect::<Vec<_>>().join("\n")
    }
}
