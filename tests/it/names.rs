//! Names that differ only in case. These tests hold on any disk, and mean most on one that ignores
//! case: a Mac's, Windows', or the one that `.ci/disks.sh` makes.

use reasonix_testkit::Reply;
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

/// The files in `utils` or `Utils`, by the paths that are listed, with their text.
fn listed(world: &World) -> Vec<(String, String)> {
    let shown = |(path, bytes): (std::path::PathBuf, Vec<u8>)| {
        let path = path.strip_prefix(world.project()).unwrap().to_str().unwrap().replace('\\', "/");
        path.starts_with(['u', 'U']).then(|| (path, String::from_utf8(bytes).unwrap()))
    };
    files_in(&world.project()).into_iter().filter_map(shown).collect()
}

#[test]
fn a_folder_renamed_to_another_case_is_applied_and_undone_with_uncommitted_work() {
    let by_tool = Reply::call("move_file", json!({"source": "utils", "destination": "Utils"}));
    for rename in [by_tool, shell("mv utils on-the-way && mv on-the-way Utils")] {
        for isolate in [false, true] {
            let world = World::scripted([rename.clone(), done()]);
            world.write("utils/a", "old").commit("Add utils");
            world.write("utils/a", "mine").write("utils/notes", "idea");
            let with = |dir| {
                [("a", "mine"), ("notes", "idea")]
                    .map(|(name, text)| (format!("{dir}/{name}"), text.to_owned()))
            };
            let mut host = Host::of(&world);

            let job = host.run("Rename", json!({"isolate": isolate}));
            host.apply(&job);
            assert_eq!(listed(&world), with("Utils"), "{:?}", tool_results(&world));

            assert_eq!(host.undo(&job)["status"], "undone");
            assert_eq!(listed(&world), with("utils"));
        }
    }
}

#[cfg(unix)]
#[test]
fn a_protected_name_is_protected_in_any_case() {
    for sandbox in sandboxes() {
        let world = World::scripted([
            shell("echo {} > .MCP.json; mkdir -p .GIT; echo x > .GIT/config"),
            done(),
        ]);
        let config = world.read(".git/config");

        Host::under(&world, sandbox).run("Configure", json!({}));

        assert_has(&tool_results(&world)[0], ".GIT/config");
        assert!(!world.exists(".MCP.json") && world.read(".git/config") == config);
    }
}

#[test]
fn setup_tells_what_the_disk_does_and_leaves_nothing_on_it() {
    let world = World::scripted([]);
    let before = files_in(&world.project());

    let report = world.cli(&["setup", "--json"]).json();

    let message = report["disk"]["message"].as_str().unwrap();
    assert_has(message, if world.exists("CALC.SH") { "ignore case" } else { "differ by case" });
    assert_eq!(
        message.contains("are cloned"),
        reasonix_changes::can_clone(&world.project(), &world.home())
    );
    assert!(files_in(&world.project()) == before);
}
