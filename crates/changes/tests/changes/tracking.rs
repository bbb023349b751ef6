//! What counts as a job's change, by file tools and by commands that cannot be watched.

use std::path::{Path, PathBuf};

use reasonix_changes::{Error, NotCarried, ShadowPlace, Tracker, project_root};

use reasonix_changes::OperationLog;

use crate::fixture::{Picture, Project, replace, sh, sparse};

#[test]
fn changes_are_exact_in_every_kind_of_tree() {
    let files = "seq 3 > a.py; seq 4 > c.py; echo keep > keep";
    let worktree = Project::committed(files);
    worktree.sh("git worktree add -q ../linked");
    let linked = worktree.root.with_file_name("linked");
    let trees = [
        Project::committed(files),
        Project::plain(files),
        Project::plain(&format!("git init -q; {files}")),
    ];
    for (project, tree) in
        trees.iter().map(|project| (project, &project.root)).chain([(&worktree, &linked)])
    {
        sh(tree, "echo dirty >> keep");
        let before = (project.picture(), crate::fixture::picture(tree));
        let mut job = project.job_in(tree, "job");
        job.operations = OperationLog::new(&job.log, "project", tree);
        job.patches[0].is_in_place = true;
        job.command(&format!("{}; rm c.py", replace("a.py", "2", "two")));
        job.tool(&["keep"], "true");
        job.tool(&["文档 a.txt"], "seq 9 > '文档 a.txt'");
        assert_eq!(job.lines(), ["M a.py +1 -1", "D c.py -4", "A 文档 a.txt +9"]);
        assert_eq!(job.tracker.touched(), ["a.py", "c.py", "文档 a.txt"].map(PathBuf::from));
        job.undo();
        assert_eq!((project.picture(), crate::fixture::picture(tree)), before);
    }
}

#[test]
fn edits_between_steps_are_not_the_jobs() {
    let project = Project::committed("seq 10 > a");
    let job = project.job("job");
    job.command(&replace("a", "1", "one"));
    project.sh(&format!("echo note > notes; {}", replace("a", "5", "five")));
    job.command(&replace("a", "10", "ten"));
    assert_eq!(job.lines(), ["M a +2 -2"]);
    job.undo();
    assert_eq!(project.read("a"), "1\n2\n3\n4\nfive\n6\n7\n8\n9\n10\n");
    assert_eq!(project.read("notes"), "note\n");
}

#[test]
fn a_change_that_is_taken_back_is_no_change() {
    let project = Project::plain("seq 10 > a");
    let job = project.job("job");
    job.edit("a", "1", "one");
    project.sh(&replace("a", "5", "five"));
    job.command("mkdir d; touch d/scratch a");
    job.edit("a", "one", "1");
    job.tool(&["d", "d/scratch"], "rm -r d");
    assert!(job.net().is_empty());
}

#[test]
fn a_rewrite_with_the_same_size_and_time_is_seen() {
    let project = Project::plain("echo aaa > a; touch -t 202001010000 a");
    let job = project.job("job");
    for text in ["bbb", "ccc", "ddd"] {
        job.command(&format!("echo {text} > a; touch -t 202001010000 a"));
        assert_eq!(
            job.net().files()[0].new_bytes().unwrap().unwrap(),
            format!("{text}\n").into_bytes()
        );
    }
}

#[test]
fn litter_is_no_change_even_without_a_gitignore() {
    let project =
        Project::committed("touch Cargo.toml; mkdir -p src/target; echo x > src/target/arm.rs");
    let job = project.job("job");
    job.command(
        "for d in src/__pycache__ .pytest_cache node_modules/x target/debug env .reasonix; do mkdir -p $d; echo x > $d/f; done
         touch env/pyvenv.cfg .coverage a.pyc; echo y > src/target/x86.rs",
    );
    assert_eq!(job.lines(), ["A src/target/x86.rs +1"]);
    assert_eq!(job.notes(), ["What the job's commands or tests wrote in env, node_modules stays."]);
}

#[test]
fn editing_gitignore_makes_nothing_appear_or_vanish() {
    let project = Project::committed("printf 'old/\\n*.txt\\n' > .gitignore");
    project.sh("mkdir old new; echo x | tee old/f new/f a.txt b.md");
    let job = project.job("job");
    job.command("printf 'new/\\n*.md\\n' > .gitignore");
    assert_eq!(job.lines(), ["M .gitignore +2 -2"]);
    job.command("echo y >> b.md");
    assert_eq!(job.lines(), ["M .gitignore +2 -2", "M b.md +1"]);
}

#[test]
fn small_ignored_files_come_back_and_build_litter_is_not_listed() {
    let project =
        Project::committed("printf '.env\\n*.log\\n*.gen\\n*.o\\nbuild/\\n' > .gitignore");
    project.sh("echo KEY=1 > .env; chmod 600 .env; echo x | tee run.log old.gen");
    project.sh("mkdir build; cd build; seq 101 | xargs touch");
    let before = project.picture();
    let job = project.job("job");
    job.command("echo more | tee -a run.log old.gen new.gen a.o");
    assert!(job.net().is_empty());
    job.command("git clean -qfdx");
    assert_eq!(job.lines(), ["D .env -1", "D old.gen -1"]);
    assert_eq!(job.notes(), ["The job also deleted files in build. Undo brings them back."]);
    job.undo();
    assert_eq!(project.picture(), before);
}

#[test]
fn small_ignored_folders_and_databases_come_back_whatever_their_names() {
    let project = Project::committed("printf '.idea\\n.private\\ntmp\\n*.db\\n' > .gitignore");
    project.sh("mkdir .idea .private tmp; echo x | tee .idea/state .private/notes tmp/draft");
    sparse(&project.root.join("dev.db"), 3);
    let job = project.job("job");
    let before = project.picture();
    job.command(
        "echo y > .private/notes; chmod 600 tmp/*; sed -i.bak s/x/job/ .i*/*; rm .i*/*.bak",
    );
    assert_eq!(
        job.notes(),
        ["Commands also changed these ignored files: .idea/state, .private/notes."]
    );
    job.command("git clean -qfdx");
    assert_eq!(job.lines(), ["D .idea/state -1", "D .private/notes -1", "D dev.db (binary)"]);
    job.undo();
    assert!(project.picture() == before);
}

#[test]
fn gitignore_does_not_hide_a_file_that_steers_the_tests() {
    let project = Project::committed("echo > .gitignore");
    let job = project.job("job");
    job.command("echo conftest.py | tee -a .gitignore conftest.py");
    assert_eq!(job.lines(), ["M .gitignore +1", "A conftest.py +1"]);
}

#[test]
fn recovery_removes_what_a_killed_tool_was_staging() {
    let project = Project::plain("mkdir src; echo 1 | tee a src/b");
    let before = project.picture();
    let job = project.job("job");
    job.announce(&["a", "src/b"]);
    project.sh("touch .reasonix-7-0.tmp src/.reasonix-7-1.tmp");
    drop(job);
    assert!(project.job("job").net().is_empty());
    assert_eq!(project.picture(), before);
}

#[test]
fn ignored_files_count_once_tracked_or_written_by_a_tool() {
    let project = Project::committed(
        "printf 'build/\\ngen/\\n*.cfg\\n' > .gitignore; mkdir build; echo 1 | tee build/kept a.cfg; git add -f build a.cfg",
    );
    let job = project.job("job");
    job.command("echo 2 | tee -a build/kept a.cfg build/litter");
    job.tool(&["gen/deep/x"], "mkdir -p gen/deep; echo 1 > gen/deep/x");
    job.command("echo 2 >> gen/deep/x");
    assert_eq!(job.lines(), ["M a.cfg +1", "M build/kept +1", "A gen/deep/x +2"]);
}

#[test]
fn submodules_and_nested_repositories_are_measured() {
    let project = Project::committed(
        "git init -q ../lib; (cd ../lib; echo 1 > s.txt; git add .; git commit -qm lib)
         git -c protocol.file.allow=always submodule -q add \"$PWD/../lib\" sub; echo '*.txt' > .gitignore",
    );
    project.sh("git init -q nested; echo 1 > nested/n.txt");
    let job = project.job("job");
    let before = project.picture();
    job.command("echo 2 | tee -a sub/s.txt nested/n.txt; git status >/dev/null");
    assert_eq!(job.lines(), ["M nested/n.txt +1", "M sub/s.txt +1"]);
    let report = job.command("rm -rf nested");
    assert_eq!(report.not_carried, [("nested/.git".into(), NotCarried::OnlyLinked)]);
    job.undo();
    let without_git = |mut picture: Picture| {
        picture.retain(|path, _| !path.starts_with(".git"));
        picture
    };
    assert!(without_git(project.picture()) == without_git(before));
}

#[test]
#[cfg(target_os = "linux")]
fn odd_names_survive_and_are_quoted() {
    // A Mac's disk takes only UTF-8, so there the second name is just an odd one.
    let project = Project::plain(
        r#"echo x > "$(printf 'a\nb')"; mkfifo pipe
        echo x > "$(printf 'caf\351')" || echo x > "$(printf 'caf\033')""#,
    );
    let byte = if project.root.join("caf\x1b").exists() { "033" } else { "351" };
    let before = project.picture();
    let job = project.job("job");
    job.command("rm a* c*");
    assert_eq!(job.lines(), [r#"D "a\012b" -1"#, &format!(r#"D "caf\{byte}" -1"#)]);
    job.undo();
    assert_eq!(project.picture(), before);
}

#[test]
fn a_write_through_a_symlink_changes_its_target() {
    let project = Project::plain(
        "mkdir real; echo 1 > real/f; ln -s real dir; ln -s dir/f link; ln -s .. up",
    );
    let job = project.job("job");
    job.tool(&["link", "dir/g"], "echo 2 | tee -a link dir/g");
    assert_eq!(job.lines(), ["M real/f +1", "A real/g +1"]);
    assert!(matches!(
        job.tracker.before_write(&[project.root.join("up/x")]),
        Err(Error::Outside { .. })
    ));
}

#[test]
fn a_relative_path_is_refused() {
    let project = Project::plain("");
    assert!(matches!(project.job("job").tracker.before_write(&["a"]), Err(Error::Relative(_))));
}

#[test]
fn a_state_directory_inside_the_tree_is_not_measured() {
    let project = Project::plain("mkdir state");
    let tracker = Tracker::open(
        &project.root,
        &project.root.join("state/cache"),
        &project.root.join("state/job"),
    )
    .unwrap();
    let dir = project.root.join("state/shadow");
    let place = ShadowPlace { dir, ..project.job("other").shadow_place() };
    let tracker = tracker.with_shadow(|| Some(place));
    tracker.before_command().unwrap();
    sh(&tracker.view().unwrap().copy, "test ! -e state; touch a");
    tracker.after_step().unwrap();
    assert_eq!(tracker.touched(), [Path::new("a")]);
}

#[test]
fn file_tools_need_no_shadow() {
    let project = Project::plain("seq 3 > a");
    let job = project.job("job");
    job.tracker.close();
    assert!(matches!(job.tracker.warm_up(), Err(Error::Closed)));
    job.edit("a", "1", "one");
    assert_eq!(job.lines(), ["M a +1 -1"]);
}

#[test]
fn the_project_is_the_nearest_git_top_level() {
    let project = Project::plain("mkdir -p .git a/b/c; echo 'gitdir: elsewhere' > a/b/.git");
    assert_eq!(project_root(&project.root.join("a")), project.root);
    assert_eq!(project_root(&project.root.join("a/b/c")), project.root.join("a/b"));
}

#[test]
fn litter_is_listed_only_when_a_tool_was_aimed_at_it() {
    let project = Project::plain("mkdir -p a/__pycache__; touch a/m.py a/__pycache__/m.pyc");
    let before = project.picture();
    let job = project.job("job");
    job.tool(&["a", "a/m.py", "a/__pycache__", "a/__pycache__/m.pyc"], "rm -r a");
    job.tool(&["b", "b/.venv", "b/.venv/x"], "mkdir -p b/.venv; touch b/.venv/x");
    assert_eq!(job.lines(), ["D a/m.py", "A b/.venv/x"]);
    job.undo();
    assert_eq!(project.picture(), before);
}
