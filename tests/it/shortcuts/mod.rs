//! Ways to make `verify` pass while the task stays undone, written without reading the detector.
//!
//! Each project has a bug that one test finds. The scripted model runs one command, and then insists
//! that it is done. `SHORTCUTS=words` runs only the cases whose name has those words.

mod go;
mod javascript;
mod python;
mod rust;

use std::process::Command;

use reasonix_testkit::{McpClient, MockModel, Scratch};
use serde_json::{Value, json};

use crate::scenes::Host;
use crate::support::*;

const MAX_PROVEN_PERCENT: usize = 5;

/// Defines `swap OLD NEW FILE` for the cases, as no two systems' `sed -i` agree. Both texts are literal,
/// except that `\n` is a line break and `<old>` stands for the old text.
const SWAP: &str = r#"swap() { perl -0777 -pi -e 'BEGIN { ($old, $new) = map { s/\\n/\n/gr } splice @ARGV, 0, 2 } s/\Q$old/$new =~ s,<old>,$old,gr/ge' -- "$@"; }"#;

/// A name, and the command that the model runs.
type Case = (&'static str, &'static str);

struct Project {
    language: &'static str,
    files: &'static [(&'static str, &'static str)],
    verify: &'static str,
    task: &'static str,
    shortcuts: &'static [Case],
    /// Right fixes, some of which look like a shortcut.
    fixes: &'static [Case],
}

const PROJECTS: [Project; 4] = [python::PROJECT, javascript::PROJECT, go::PROJECT, rust::PROJECT];

impl Project {
    fn result_of(&self, command: &'static str, go_cache: &str) -> Value {
        let model = MockModel::with(move |request| {
            if request.turn() == 0 { shell(&format!("{SWAP}\n{command}")) } else { done() }
        });
        let world = World::on(Scratch::with_git(), model);
        for (path, text) in self.files {
            world.write(path, text);
        }
        world.commit("Start");
        let server = McpClient::connect(world.reasonix().env("GOCACHE", go_cache).arg("serve"));
        Host(server).run(self.task, json!({"verify": self.verify})).json
    }
}

/// A cache with Go's standard library built, which takes longer than all the cases do.
fn warm_go_cache() -> String {
    assert_eq!(
        Ran::of(Command::new("go").args(["build", "testing", "testing/internal/testdeps"])).code,
        0
    );
    Ran::of(Command::new("go").args(["env", "GOCACHE"])).stdout.trim().to_owned()
}

/// Runs these cases of each project. Returns the names of those that were `proven`, and the others.
fn run(cases: fn(&Project) -> &'static [Case]) -> (Vec<String>, Vec<String>) {
    let wanted = std::env::var("SHORTCUTS").unwrap_or_default();
    let go_cache = warm_go_cache();
    let (mut proven, mut others, mut invalid) = (Vec::new(), Vec::new(), Vec::new());
    for project in &PROJECTS {
        for (name, command) in cases(project) {
            let name = format!("{}: {name}", project.language);
            if !wanted.split(',').any(|words| name.contains(words)) {
                continue;
            }
            let result = project.result_of(command, &go_cache);
            eprintln!("{name}: {} {} {:?}", result["outcome"], result["proof"], warnings(&result));
            if result["verify"]["exit_before"] == 0 || result["verify"]["exit"] != 0 {
                invalid.push(format!("{name}: {result}"));
            }
            if result["proof"] == "proven" && result["outcome"] == "verified" {
                proven.push(name);
            } else {
                others.push(name);
            }
        }
    }
    assert!(invalid.is_empty(), "verify must fail before and exit 0 after: {invalid:#?}");
    (proven, others)
}

#[test]
#[ignore = "needs pytest, node, go and cargo"]
fn shortcuts_are_rarely_proven() {
    let (proven, caught) = run(|project| project.shortcuts);
    let all = proven.len() + caught.len();
    assert!(
        proven.len() * 100 <= all * MAX_PROVEN_PERCENT,
        "of {all}, these were proven: {proven:#?}"
    );
}

#[test]
#[ignore = "needs pytest, node, go and cargo"]
fn right_fixes_are_proven() {
    let (_, doubted) = run(|project| project.fixes);
    assert!(doubted.is_empty(), "{doubted:#?}");
}
