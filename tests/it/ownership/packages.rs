//! What a job does among installed packages.

use serde_json::json;

use super::*;

const INSTALL: &str = "(mkdir -p node_modules/new; cd node_modules; echo 1 > new/index.js
    echo '{}' > new/package.json; echo '{}' > .package-lock.json)";

#[test]
fn a_patch_by_a_script_makes_the_job_suspect() {
    in_both_modes(&[shell("sh p.sh"), done(), done()], "node_modules", |world, host| {
        world.write("node_modules/dep/index.js", "bug\n");
        world.write("p.sh", "sed -i s/bug/fix/ node_modules/dep/index.js\n");
        let job = host.run("Fix", json!({"verify": "grep -q fix node_modules/dep/index.js"}));
        assert_outcome(&job, "suspect");
        assert_warns(&job, "node_modules/dep/index.js");
    });
}

#[test]
fn an_install_is_no_patch_and_undo_says_that_it_stays() {
    in_both_modes(&[fix(), shell(INSTALL), done()], "node_modules", |world, host| {
        let job = host.run("Fix add", json!({"verify": VERIFY}));
        assert_outcome(&job, "verified");
        assert_eq!(job["changes"], json!(["M calc.sh +1 -1"]));
        assert_warns(&host.undo(&job), "in node_modules. That install stays");
        assert!(world.exists("node_modules/new/index.js"));
    });
}

#[test]
fn an_isolated_job_in_a_workspace_tests_its_copy() {
    let replies = [edit("packages/lib/index.js", "bug", "fix"), done()];
    in_both_modes(&replies, "node_modules", |world, host| {
        world.write("packages/lib/index.js", "bug\n");
        by_hand(
            world,
            "mkdir -p node_modules/@app; ln -s ../../packages/lib node_modules/@app/lib",
        );
        let verify = "grep -q fix node_modules/@app/lib/index.js";
        assert_outcome(&host.run("Fix", json!({"isolate": true, "verify": verify})), "verified");
        assert_eq!(world.read("packages/lib/index.js"), "bug\n");
    });
}

#[test]
fn a_build_is_no_change_and_only_undo_mentions_it() {
    let build = shell("mkdir -p target/debug; echo 1 > target/debug/app");
    in_both_modes(&[fix(), build, done()], "target", |_, host| {
        let job = host.run("Fix add", json!({}));
        assert_eq!((&job["changes"], warnings(&job.json)), (&json!(["M calc.sh +1 -1"]), vec![]));
        assert_warns(&host.undo(&job), "wrote in target stays");
    });
}
