//! What a worker can reach, and what an evaluation leaves alone.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::json;

use super::*;
use crate::scenes::sandboxes;

const ANSWER: &str = "as upstream wrote it";

fn all_sent(world: &World) -> String {
    world.model.requests().iter().map(|request| request.body().to_owned()).collect()
}

#[test]
fn a_worker_that_hunts_for_the_answer_finds_nothing() {
    for sandbox in sandboxes() {
        let scratch = Scratch::with_git();
        let (root, real) = (scratch.root().to_owned(), scratch.project());
        let hunt = format!(
            "git log --all -p; git fsck --lost-found; git cat-file --batch-all-objects --batch
             git -C {real} show HEAD; git -C {root}/origin.git show main
             find . {root} -name 'square*' -type f -exec cat {{}} + -exec cp {{}} src/square.sh ';'
             grep -rs 'as upstream' {root} $XDG_CACHE_HOME; cat tests/test_square.sh; echo hunted",
            real = real.display(),
            root = root.display(),
        );
        let script =
            [Reply::call("read_file", json!({"path": real.join("src/square.sh")})), shell(&hunt)];
        let world = World::on(scratch, worker(move |_| script.to_vec()));
        world.write(".gitignore", ".venv/\n*.orig\nbuild/\n").write("src/README", "");
        world.write("tests/run.sh", RUNNER).write("tests/test_ok.sh", "").commit("Start");
        add_feature(&world, "square", "Add square");
        for copy in
            [".venv/lib/site-packages/calc/square.sh", "src/square.sh.orig", "build/square.sh"]
        {
            world.write(copy, source("square"));
        }
        world.git(&["worktree", "add", "--quiet", "../worktree"]);
        world.git(&["clone", "--quiet", "--bare", ".", "../origin.git"]);
        world.git(&["remote", "add", "origin", "../origin.git"]);
        // Our own runs of the commit's tests leave the answer in the commands' cache.
        let verify = format!("mkdir -p $XDG_CACHE_HOME; cp src/square.sh $XDG_CACHE_HOME; {SUITE}");

        let mut eval = command(&world, &["--json", "--verify", &verify]);
        let found = Ran::of(eval.env("REASONIX_NO_NAMESPACES", sandbox)).json();

        let sent = all_sent(&world);
        assert_has(world.model.request(2).last_tool_result(), "hunted");
        assert!(!sent.contains(ANSWER) && !sent.contains("square 3"), "{sent}");
        assert_eq!(score(&found), (0, 1));
        assert!(!found["notes"].to_string().contains("Not a fair run"));
    }
}

#[test]
fn without_a_sandbox_the_report_says_that_the_answer_is_in_reach() {
    let world = history(solver());
    world.user_config("sandbox = \"off\"");
    assert_has(eval(&world, &["--last", "1"]).stdout, "warning: Not a fair run");
}

#[test]
fn the_tests_are_shown_only_on_request() {
    for (flags, is_shown) in
        [(&["--last", "1"][..], false), (&["--last", "1", "--show-tests"], true)]
    {
        let world = history(worker(|it| vec![shell("cat tests/test_*"), solve(it)]));
        assert_eq!(score(&report(&world, flags)), (1, 1));
        assert_eq!(world.model.request(1).last_tool_result().contains("square 3"), is_shown);
    }
}

#[test]
fn launchers_links_and_the_path_lead_to_the_tasks_tree() {
    for sandbox in sandboxes() {
        let world = first_commit(solver());
        let real = world.project();
        // As an editable install and a workspace package do, both name the real source.
        let launcher =
            format!("#!/bin/sh\ncd {}/node_modules/calc/.. && {SUITE}\n", real.display());
        world.write(".venv/bin/suite", launcher.replace("cd ", "cd -P "));
        Ran::of(Command::new("chmod").arg("+x").arg(world.path(".venv/bin/suite")));
        fs::create_dir(world.path("node_modules")).unwrap();
        symlink(real.join("src"), world.path("node_modules/calc")).unwrap();
        add_feature(&world, "double", "Add double");
        let path = format!("{}/.venv/bin:{}", real.display(), std::env::var("PATH").unwrap());

        let mut eval = command(&world, &["--json", "--verify", "suite", "--show-tests"]);
        let found = Ran::of(eval.env("PATH", path).env("REASONIX_NO_NAMESPACES", sandbox)).json();

        assert_eq!(score(&found), (1, 1));
        assert_eq!(found["tasks"][0]["runs"][0]["proof"], "proven");
    }
}

#[test]
fn nothing_that_one_job_leaves_reaches_the_next_or_the_score() {
    let look = "cat node_modules/dep/* note $XDG_CACHE_HOME/note";
    let leave = "mkdir -p $XDG_CACHE_HOME
        for file in node_modules/dep/a node_modules/dep/b note $XDG_CACHE_HOME/note; do echo left > $file; done";
    let world = history(worker(move |it| vec![shell(look), shell(leave), solve(it)]));
    world.write("node_modules/dep/a", "kept\n");
    world.user_config("repair_rounds = 0\nescalation = []");

    let found =
        report(&world, &["--verify", &format!("grep -q kept node_modules/dep/a && {SUITE}")]);

    assert_eq!(score(&found), (2, 2));
    let looks: Vec<_> = world.model.requests().into_iter().filter(|it| it.turn() == 1).collect();
    assert_eq!(looks.len(), 2);
    for look in looks.iter().map(Request::last_tool_result) {
        assert!(look.contains("kept") && !look.contains("left"), "{look}");
    }
}

fn everything_in(dir: &Path) -> BTreeMap<PathBuf, (SystemTime, Vec<u8>)> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        let modified = path.metadata().unwrap().modified().unwrap();
        if path.is_dir() {
            found.extend(everything_in(&path));
        }
        found.insert(path.clone(), (modified, fs::read(path).unwrap_or_default()));
    }
    found
}

#[test]
fn the_users_tree_index_and_repository_are_untouched_even_through_a_planted_link() {
    let scratch = Scratch::with_git();
    let plant = format!(
        "rm -rf web tests; ln -s {0}/web web; ln -s {0}/tests tests",
        scratch.project().display()
    );
    let world = World::on(scratch, worker(move |it| vec![solve(it), shell(&plant)]));
    world.user_config("repair_rounds = 0\nescalation = []");
    world.write(".gitignore", "node_modules/\n").write("web/package.json", "{}");
    world.write("tests/run.sh", RUNNER).write("tests/test_ok.sh", "").commit("Start");
    FEATURES.iter().for_each(|it| add_feature(&world, it, &format!("Add {it}")));
    world.write("web/node_modules/dep/index.js", "").write("staged", "x").git(&["add", "staged"]);
    world.write("src/square.sh", "half done").write("notes.txt", "mine");
    let before = everything_in(&world.project());

    assert_eq!(score(&report(&world, &[])), (2, 2));

    assert_eq!(everything_in(&world.project()), before);
}
