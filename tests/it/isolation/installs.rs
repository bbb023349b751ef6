//! What a job installs or builds in its copy lands with it, and undo takes it out again.

use std::os::unix::fs::MetadataExt;

use reasonix_testkit::{MockModel, Scratch};
use serde_json::{Value, json};

use super::*;

/// As a package manager would, this adds a package, updates one, drops one, and makes one anew.
const INSTALL: &str =
    "(cd node_modules; mkdir .new-1 && echo new > .new-1/index.js && mv .new-1 new
    echo 2 > updated/index.js; rm -r dropped remade; mkdir remade; echo 2 > remade/fresh.js
    mkdir -p .bin; ln -s ../new/index.js .bin/new; echo \"test -e $PWD/new\" > .bin/launch
    echo '{}' > .package-lock.json); echo new >> packages";
const IS_INSTALLED: &str = "cd node_modules && grep -q new .bin/new && grep -q 2 updated/index.js \
    && test ! -e dropped && test \"$(ls remade)\" = fresh.js && test -e kept/index.js && sh .bin/launch";

fn with_packages(model: MockModel) -> World {
    let world = World::new(model);
    world.write(".gitignore", "node_modules/\ndist/\n").write("packages", "old\n").commit("Ignore");
    for name in ["kept", "updated", "dropped", "remade"] {
        world.write(format!("node_modules/{name}/index.js"), "1\n");
    }
    world
}

/// Runs a batch to its end, and checks that every task has landed.
fn land_all(host: &mut Host, batch: Value) -> ToolResult {
    let started = host.0.call("reasonix_start_batch", batch);
    let batch = host.result(started.job_id());
    assert_outcome(&batch, "verified");
    batch
}

#[test]
fn an_install_lands_with_its_job_and_undo_takes_it_out() {
    for sandbox in sandboxes() {
        let world = with_packages(then_done([shell(INSTALL), read("node_modules/new/index.js")]));
        // pnpm's packages are hard links into a store that all projects share.
        by_hand(&world, "ln node_modules/updated/index.js ../in-store");
        let before = files_in(&world.path("node_modules"));
        let mut host = Host::under(&world, sandbox);

        let job = host.run("Install", json!({"isolate": true, "verify": IS_INSTALLED}));

        assert_outcome(&job, "verified");
        assert_eq!(job["changes"], json!(["M packages +1"]));
        assert!(!tool_results(&world)[1].starts_with("Error"), "{:?}", tool_results(&world));
        assert_eq!(files_in(&world.path("node_modules")), before);
        let applied = host.apply(&job);
        assert_eq!(applied["files"], json!(["node_modules", "packages"]));
        assert_eq!(warnings(&applied.json), [""; 0]);
        by_hand(&world, IS_INSTALLED);
        assert_eq!(world.read("../in-store"), "1\n");
        assert_eq!(host.undo(&job)["status"], "undone");
        assert_eq!(files_in(&world.path("node_modules")), before);
        assert!(!world.exists("node_modules/new"));
    }
}

#[test]
fn a_resumed_job_and_its_crossed_runs_have_what_it_installed() {
    for sandbox in sandboxes() {
        let test = write_file("tests/test_add.sh", &format!("{VERIFY} && {IS_INSTALLED}\n"));
        let world =
            with_packages(MockModel::scripted([shell(INSTALL), done(), fix(), test, done()]));
        world.write("tests/test_add.sh", format!("{IS_INSTALLED}\n")).commit("Test");
        let mut host = Host::under(&world, sandbox);
        let first = host.run("Install", json!({"isolate": true, "verify": "sh tests/test_add.sh"}));

        let resumed = host.resume(&first);

        assert_outcome(&resumed, "verified");
        assert_eq!(resumed["proof"], "proven", "{}", resumed.text);
        assert!(!world.exists("node_modules/new"));
        host.apply(&resumed);
        by_hand(&world, "sh tests/test_add.sh");
    }
}

#[test]
fn later_tasks_have_what_an_earlier_one_installed() {
    for (sandbox, isolate) in sandboxes().iter().flat_map(|it| [(it, false), (it, true)]) {
        let uses = shell("cp node_modules/new/index.js used; ls node_modules >> used");
        let scripts = [("Install", vec![shell(INSTALL), done()]), ("Use", vec![uses, done()])];
        let world = with_packages(by_prompt(scripts));
        let before = files_in(&world.path("node_modules"));
        let mut host = Host::under(&world, sandbox);
        let tasks = json!([
            {"prompt": "Install", "verify": IS_INSTALLED},
            {"prompt": "Use", "verify": "test -s used", "after": [1]},
        ]);

        let batch = land_all(&mut host, json!({"tasks": tasks, "isolate": isolate}));

        if isolate {
            assert_eq!(files_in(&world.path("node_modules")), before);
            host.apply(&batch);
        }
        assert_eq!(world.read("used"), "new\nkept\nnew\nremade\nupdated\n");
        by_hand(&world, IS_INSTALLED);
        host.undo(&batch);
        assert_eq!(files_in(&world.path("node_modules")), before);
    }
}

#[test]
fn a_first_install_lands_whole() {
    for sandbox in sandboxes() {
        let install = "mkdir -p env/bin env/lib; touch env/pyvenv.cfg env/lib/RECORD
            echo \"test -e $PWD/env/lib\" > env/bin/tool; echo env > .gitignore";
        let world = World::new(then_done([shell(install)]));
        let mut host = Host::under(&world, sandbox);
        let job = host.run("Install", json!({"isolate": true, "verify": "sh env/bin/tool"}));
        assert_eq!(job["changes"], json!(["A .gitignore +1"]));
        assert_eq!(host.apply(&job)["verify"]["exit"], 0);
        host.undo(&job);
        assert!(!world.exists("env"));
    }
}

#[test]
fn a_rebuilt_output_folder_lands_and_what_only_verify_built_does_not() {
    let build = shell("rm dist/old.sh; cp calc.sh dist/");
    let verify = "cd dist && date > report && sh ../check.sh";
    for (sandbox, other_files) in sandboxes().iter().flat_map(|it| [(it, 0), (it, 2_100)]) {
        let world = with_packages(by_prompt([("Fix", vec![fix(), build.clone(), done()])]));
        world.write("dist/calc.sh", BROKEN).write("dist/old.sh", "old\n");
        by_hand(&world, &format!("cd dist; seq 0 {other_files} | xargs touch"));
        let (before, inode) =
            (files_in(&world.path("dist")), || world.path("dist/0").metadata().unwrap().ino());
        let untouched = inode();
        let mut host = Host::under(&world, sandbox);

        let job = host.run("Fix", json!({"isolate": true, "verify": verify}));
        assert_eq!(job["changes"], json!(["M calc.sh +1 -1"]));
        assert_eq!(files_in(&world.path("dist")), before);
        assert_eq!(host.apply(&job)["verify"]["exit"], 0);

        assert!(!world.exists("dist/old.sh") && inode() == untouched);
        host.undo(&job);
        // The check after the apply wrote this one.
        std::fs::remove_file(world.path("dist/report")).unwrap();
        assert_eq!(files_in(&world.path("dist")), before);
    }
}

#[test]
fn a_build_lands_although_verify_rebuilt_the_same_file_first() {
    for sandbox in sandboxes() {
        let world = with_packages(then_done([fix(), shell("cp calc.sh dist/")]));
        world.write("dist/calc.sh", "stale\n");
        let mut host = Host::under(&world, sandbox);
        let verify = "(cd dist && sh ../check.sh) || { cp calc.sh dist/; false; }";
        let job = host.run("Fix", json!({"isolate": true, "verify": verify}));
        assert_eq!(host.apply(&job)["verify"]["exit"], 0);
        host.undo(&job);
        assert_eq!(world.read("dist/calc.sh"), "stale\n");
    }
}

/// In a batch, one task runs `install` and the next needs it. `check` then passes in the project.
fn lands_a_real_install(set_up: &str, install: &str, check: &str) {
    for sandbox in sandboxes() {
        let (install, uses) = (shell(install), shell(&format!("{check} && touch used")));
        let model = MockModel::with(move |request| match request.tool_results().first() {
            Some(result) => {
                assert_has(result, "[exit code 0]");
                done()
            }
            None if request.task().ends_with("Install") => install.clone(),
            None => uses.clone(),
        });
        let world = World::on(Scratch::with_git(), model);
        by_hand(&world, set_up);
        // Package stores are read-only without it. Nothing is fetched.
        world.commit("Start").user_config("network = true");
        let passes = || Ran::of(world.command("sh").args(["-c", check])).code == 0;
        assert!(!passes());
        let mut host = Host::under(&world, sandbox);
        let tasks = json!([
            {"prompt": "Install", "verify": check},
            {"prompt": "Use", "verify": "test -e used", "after": [1]},
        ]);

        let batch = land_all(&mut host, json!({"tasks": tasks}));

        assert!(passes());
        assert_eq!(host.undo(&batch)["status"], "undone");
        assert!(!passes());
        assert_eq!(world.git(&["status", "--porcelain"]), "");
    }
}

/// `add` is the package manager's command to install tarballs.
fn lands_node_packages(add: &str) {
    let pack = r#"set -e; echo node_modules > .gitignore; echo '{"name": "app"}' > package.json
        for it in old:1 old:2 new:1; do
          mkdir ../package; cd ../package; echo "module.exports = ${it#*:}" > index.js
          echo "{\"name\": \"${it%:*}\", \"version\": \"${it#*:}.0.0\"}" > package.json
          cd - > /dev/null; tar -czf "${it%:*}-${it#*:}.tgz" -C .. package; rm -r ../package
        done"#;
    lands_a_real_install(
        &format!("{pack}; {add} ./old-1.tgz"),
        &format!("{add} ./old-2.tgz ./new-1.tgz"),
        r#"node -e 'process.exit(require("old") + require("new") - 3)'"#,
    );
}

#[test]
#[ignore = "needs npm"]
fn what_npm_installs_lands() {
    lands_node_packages("npm install --offline --no-audit");
}

#[test]
#[ignore = "needs pnpm"]
fn what_pnpm_installs_lands() {
    lands_node_packages("pnpm add --offline");
}

#[test]
#[ignore = "needs python3 with venv"]
fn what_pip_installs_lands() {
    lands_a_real_install(
        r#"set -e; echo .venv > .gitignore; python3 -m venv .venv; touch requirements.txt
        mkdir -p ../wheel/tool-1.dist-info; cd ../wheel; echo 'def main(): print("ran")' > tool.py
        cd tool-1.dist-info; printf 'Metadata-Version: 2.1\nName: tool\nVersion: 1\n' > METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > WHEEL
        printf '[console_scripts]\nmy-tool = tool:main\n' > entry_points.txt; touch RECORD
        cd ..; python3 -m zipfile -c ../tool-1-py3-none-any.whl *"#,
        ".venv/bin/pip install --no-index ../tool-1-py3-none-any.whl && echo tool >> requirements.txt",
        ".venv/bin/my-tool",
    );
}

#[test]
fn no_way_of_writing_a_package_reaches_the_users_file() {
    let script = "cd node_modules; chmod 600 kept/index.js; touch -c -t 200001010000 remade/index.js
        mv updated ../moved; echo 2 >> ../moved/index.js
        mv dropped $TMPDIR/; echo 2 >> $TMPDIR/dropped/index.js
        mv remade ~/writable/; echo 2 >> ~/writable/remade/index.js; cat ~/writable/remade/index.js";
    for sandbox in sandboxes() {
        let world = with_packages(then_done([shell(script)]));
        by_hand(&world, "mkdir ~/writable");
        world.user_config(&format!("writable = [{:?}]", world.home().join("writable")));
        let describe = |(path, bytes): (std::path::PathBuf, Vec<u8>)| {
            let found = path.metadata().unwrap();
            (found.mode(), found.mtime(), bytes)
        };
        let packages =
            || Vec::from_iter(files_in(&world.path("node_modules")).into_iter().map(describe));
        let before = packages();
        Host::under(&world, sandbox).run("Meddle", json!({"isolate": true}));
        assert_has(&tool_results(&world)[0], "1\n2\n[exit code 0]");
        assert_eq!(packages(), before);
    }
}
