//! A check gives the same result in a copy as it would in the project.

use std::fs;

use reasonix_testkit::{Gate, McpClient, MockModel, Scratch};
use serde_json::json;

use super::*;

/// Holds an isolated job's answer until the user has run `build` in the project.
fn breaks_while_the_user_builds(world: &World, sandbox: &str, gate: &Gate, terms: [&str; 2]) {
    let [build, verify] = terms;
    let mut host = Host::under(world, sandbox);
    let id = host.start("Break", json!({"isolate": true, "verify": verify}));
    world.model.wait_for_requests(2);
    by_hand(world, build);
    gate.open();
    assert_outcome(&host.result(&id), "verify_failed");
}

/// A model that makes one edit, and gives its answer once `gate` opens.
fn breaking(edit: Reply, gate: &Gate) -> MockModel {
    let gate = gate.clone();
    MockModel::with(move |it| if it.turn() == 0 { edit.clone() } else { done().after(&gate) })
}

#[test]
fn the_users_build_never_stands_in_for_the_jobs() {
    // As `make` does, this builds only if the source is newer.
    let make = "[ build/calc.sh -nt calc.sh ] || cp calc.sh build/; cd build; sh ../check.sh";
    for (sandbox, other_files) in sandboxes().iter().flat_map(|it| [(it, 0), (it, 2_100)]) {
        let gate = Gate::new();
        let world = World::new(breaking(edit("calc.sh", "$1 + $2", "$1 * $2"), &gate));
        world.write("calc.sh", FIXED).write(".gitignore", "build/\n").commit("Fix");
        by_hand(&world, &format!("mkdir build; cd build; seq 0 {other_files} | xargs touch"));
        let build = "sleep 0.02; cp calc.sh build/";
        breaks_while_the_user_builds(&world, sandbox, &gate, [build, make]);
    }
}

#[test]
fn an_old_file_that_the_job_moves_into_place_is_built_again() {
    let make = "[ build/calc.sh -nt calc.sh ] || cp calc.sh build/; cd build; sh ../check.sh";
    for sandbox in sandboxes() {
        let world = World::new(then_done([shell("mv backup calc.sh")]));
        world.write("calc.sh", FIXED).write(".gitignore", "build/\n").write("backup", BROKEN);
        by_hand(&world, "touch -t 202001010000 backup calc.sh; mkdir build; cp calc.sh build/");
        let job =
            Host::under(&world, sandbox).run("Move", json!({"isolate": true, "verify": make}));
        assert_outcome(&job, "verify_failed");
    }
}

const MANIFEST: &str = "[package]\nname = 'calc'\nedition = '2021'\n[workspace]\n";
const CODE: &str =
    "pub fn add(a: i8, b: i8) -> i8 { a + b }\n#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n";

fn rust_project(model: MockModel) -> World {
    let world = World::on(Scratch::with_git(), model);
    world.write("Cargo.toml", MANIFEST).write("src/lib.rs", CODE);
    world.write(".gitignore", "target/\nCargo.lock\n").commit("Start");
    world
}

#[test]
#[ignore = "needs cargo on the PATH"]
fn the_users_cargo_build_never_stands_in_for_the_jobs() {
    for (sandbox, other_files) in sandboxes().iter().flat_map(|it| [(it, 0), (it, 2_100)]) {
        let gate = Gate::new();
        let world = rust_project(breaking(edit("src/lib.rs", "a + b", "a - b"), &gate));
        by_hand(&world, &format!("mkdir target; cd target; seq 0 {other_files} | xargs touch"));
        let build = "touch src/lib.rs; cargo test -q --lib";
        breaks_while_the_user_builds(&world, sandbox, &gate, [build, "cargo test --lib"]);
    }
}

#[test]
#[ignore = "needs cargo on the PATH"]
fn each_copy_tests_its_own_code_under_a_shared_target_dir() {
    for (sandbox, is_writable) in sandboxes().iter().flat_map(|it| [(it, false), (it, true)]) {
        let gate = Gate::new();
        let opened = gate.clone();
        let world = rust_project(MockModel::with(move |request| {
            match (request.turn(), request.task().ends_with("Right")) {
                (0, true) => edit("src/lib.rs", "a + b", "b + a"),
                (0, false) => edit("src/lib.rs", "a + b", "a - b"),
                (_, true) => done(),
                (_, false) => done().after(&opened),
            }
        }));
        let shared = world.home().join("shared-target");
        fs::create_dir(&shared).unwrap();
        world.write(".cargo/config.toml", format!("[build]\ntarget-dir = {shared:?}\n"));
        if is_writable {
            world.user_config(&format!("writable = [{shared:?}]"));
        }
        let mut host = Host::under(&world, sandbox);
        let terms = json!({"isolate": true, "verify": "cargo test --lib"});
        let wrong = host.start("Wrong", terms.clone());
        world.model.wait_for_requests(2);

        assert_outcome(&host.run("Right", terms), "verified");
        gate.open();
        assert_outcome(&host.result(&wrong), "verify_failed");
        assert_eq!(files_in(&shared), []);
    }
}

#[test]
fn a_copy_never_builds_where_cargos_settings_lead_out_of_the_project() {
    let settings = [
        "mkdir .cargo; printf '[build]\\ntarget-dir = \"../built\"' > .cargo/config.toml",
        "mkdir -p rust/.cargo; mv Cargo.toml rust; echo 'build.target-dir = \"/built\"' > rust/.cargo/config",
        "mkdir ../.cargo; echo 'build.target-dir = \"built\"' > ../.cargo/config.toml",
        "mkdir ../built; ln -s ../built target",
    ];
    for (sandbox, setting) in sandboxes().iter().flat_map(|it| settings.map(|each| (it, each))) {
        let world = rust_project(then_done([shell("mkdir \"$CARGO_TARGET_DIR\"")]));
        by_hand(&world, setting);
        let job = Host::under(&world, sandbox).run("Build", json!({"isolate": true}));
        assert_eq!(job["last_command"]["exit"], 0, "{setting}");
    }
}

#[test]
fn large_ignored_files_are_there_and_a_write_never_reaches_the_users() {
    // The first is copied, and leaves no room to copy the second.
    let sizes = [("data.bin", 230 << 20), ("model.bin", 40 << 20)];
    let verify = format!("test -s model.bin && test -s data.bin && {VERIFY}");
    for sandbox in sandboxes() {
        let damage = shell("touch -c *.bin; chmod 600 model.bin; echo 1 >> model.bin");
        let world = World::new(then_done([edit("calc.sh", "$1 + $2", "$1 * $2"), damage]));
        world.write("calc.sh", FIXED).write(".gitignore", "*.bin\n").commit("Fix");
        for (name, size) in sizes {
            fs::File::create(world.path(name)).unwrap().set_len(size).unwrap();
        }
        let describe = |(name, _)| {
            let found = world.path(name).metadata().unwrap();
            (found.len(), found.permissions(), found.modified().unwrap())
        };
        let before = sizes.map(describe);

        let job =
            Host::under(&world, sandbox).run("Break", json!({"isolate": true, "verify": verify}));

        assert_outcome(&job, "verify_failed");
        assert_eq!(job["verify"]["exit_before"], 0);
        assert_eq!(sizes.map(describe), before);
    }
}

#[test]
fn a_script_that_names_the_project_tests_the_copy() {
    let scripts = [
        ". PROJECT/calc.sh; [ $(add 2 3) = 5 ]",
        "cd PROJECT && sh check.sh",
        "cd PROJECT; [ built -nt calc.sh ] || cp calc.sh built; . ./built; [ $(add 2 3) = 5 ]",
        "b=PROJECT/built; [ $b -nt PROJECT/calc.sh ] || cat calc.sh > $b; . $b; [ $(add 2 3) = 5 ]",
        "cat calc.sh > PROJECT/built; . PROJECT/built; [ $(add 2 3) = 5 ]",
        "cp /bin/false tool; sh check.sh && cp /bin/true tool; PROJECT/tool",
    ];
    for (sandbox, script) in sandboxes().iter().flat_map(|it| scripts.map(|each| (it, each))) {
        for (from, to, outcome) in [(BROKEN, FIXED, "verified"), (FIXED, BROKEN, "verify_failed")] {
            let world = World::new(then_done([write_file("calc.sh", to)]));
            world.write("run.sh", script.replace("PROJECT", world.project().to_str().unwrap()));
            world.write("calc.sh", from).write(".gitignore", "built\ntool\n").commit("Script");
            by_hand(&world, "touch -t 202001010000 calc.sh; cp calc.sh built; cp /bin/true tool");
            let terms = json!({"isolate": true, "verify": "sh run.sh"});

            let job = Host::under(&world, sandbox).run("Change", terms);

            assert_eq!(job["outcome"], outcome, "{script} under {sandbox}: {}", job.text);
            assert_eq!([world.read("calc.sh"), world.read("built")], [from, from]);
        }
    }
}

#[test]
fn a_hidden_file_stays_hidden_under_the_projects_own_path() {
    for sandbox in sandboxes() {
        let world = World::new(then_done([shell("sh look.sh")]));
        world.write("look.sh", format!("cat {}", world.path("private").display()));
        world.write("private", "for my eyes\n").user_config("hide = ['private']");
        Host::under(&world, sandbox).run("Look", json!({"isolate": true}));
        assert_has(&tool_results(&world)[0], "Permission denied");
    }
}

#[test]
fn what_lies_beside_the_project_lies_beside_the_copy() {
    for sandbox in sandboxes() {
        let world = World::new(then_done([fix(), shell("echo lost > ../shared/five")]));
        world.write("../shared/five", "5\n");
        let name = world.project().file_name().unwrap().to_str().unwrap().to_owned();
        let verify = format!(". ../{name}/calc.sh; [ $(add 2 3) = $(cat ../shared/five) ]");

        let job =
            Host::under(&world, sandbox).run("Fix", json!({"isolate": true, "verify": verify}));

        assert_outcome(&job, "verified");
        assert_eq!(world.read("../shared/five"), "5\n");
    }
}

#[test]
fn an_activated_environment_and_its_launchers_lead_into_the_copy() {
    for sandbox in sandboxes() {
        let world = World::new(then_done([fix()]));
        world.write(".gitignore", ".venv/\n").commit("Ignore");
        let launcher = "#!/bin/sh\n[ $PWD/calc.sh -nt $PWD/check.sh ] && . $PWD/calc.sh && [ $(add 2 3) = 5 ]\n";
        let launcher = launcher.replace("$PWD", world.project().to_str().unwrap());
        world.write(".venv/bin/is-edited", launcher);
        by_hand(&world, "chmod +x .venv/bin/*; touch -t 202001010000 calc.sh");
        let path = format!("{}:/usr/bin:/bin:/usr/local/bin", world.path(".venv/bin").display());
        let mut server = world.reasonix();
        server.arg("serve").env("REASONIX_NO_NAMESPACES", sandbox).env("PATH", path);
        let mut host = Host(McpClient::connect(&mut server));
        assert_outcome(
            &host.run("Fix", json!({"isolate": true, "verify": "is-edited"})),
            "verified",
        );
    }
}
