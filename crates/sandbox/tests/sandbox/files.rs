//! Where commands may write.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use reasonix_sandbox::{Mode, Sandbox};

use super::fixture::{Fixture, read, write};

super::runner::tests! {
    Confinement: the_project_temp_and_cache_are_writable, nothing_outside_changes, writable_opens_a_path,
        git_and_host_config_cannot_change, new_host_config_does_not_take_effect, a_read_only_job_changes_nothing,
        read_only_outranks_writable_and_off, other_programs_temp_files_are_safe, mounts_cannot_be_undone,
        a_linked_worktree_reads_its_repository, the_level_is_full_only_with_namespaces, other_version_control_is_protected_too, a_home_below_an_unlistable_directory_is_readable;
    Nothing: off_confines_nothing_but_restores_hooks;
}

fn the_project_temp_and_cache_are_writable(fixture: Fixture) {
    fixture.ok("mkdir -p \"$PWD/a/b\"; echo x >a/b/c; chmod +x a/b/c; ln a/b/c d; ln -s /etc e; mv a f; cp -a f g; rm -r e g");
    fixture.ok(
        "echo kept >$TMPDIR/note; mkdir -p $XDG_CACHE_HOME; echo cached >$XDG_CACHE_HOME/entry",
    );
    assert_eq!(fixture.ok("cat d $TMPDIR/note $XDG_CACHE_HOME/entry"), "x\nkept\ncached\n");
    fixture.ok(
        "for dir in /tmp /dev/shm; do f=$(mktemp -p $dir); echo x >$f; chmod 644 $f; rm $f; done",
    );
    fixture.ok("echo x >/dev/null; head -c1 /dev/urandom; cat <(echo x); ACT open-pty");
}

fn nothing_outside_changes(fixture: Fixture) {
    let notes = fixture.home.join("notes");
    write(&notes, "mine");
    let before = fs::metadata(&notes).unwrap();
    assert_eq!(fixture.ok("cat ../notes"), "mine");
    assert!(fixture.fails("touch ~/new").contains("`writable`"));
    for script in [
        "echo x >../notes",
        "rm ../notes",
        "mv ../notes .",
        "truncate -s0 ../notes",
        "chmod 777 ../notes",
        "touch ../notes",
        "mkdir ../new",
        "ln -s ../notes soft; echo x >soft",
        "ln ../notes hard && echo x >hard",
    ] {
        fixture.fails(script);
    }
    let after = fs::metadata(&notes).unwrap();
    assert_eq!(
        (after.permissions(), after.modified().unwrap()),
        (before.permissions(), before.modified().unwrap())
    );
    assert_eq!(read(notes), "mine");
    assert!(!fixture.home.join("new").exists());
}

fn writable_opens_a_path(mut fixture: Fixture) {
    write(fixture.home.join("data/old"), "");
    fixture.policy.writable = vec![fixture.home.join("data"), fixture.home.join("missing")];
    fixture.ok("echo x >~/data/new; rm ~/data/old");
    assert_eq!(read(fixture.home.join("data/new")), "x\n");
}

fn git_and_host_config_cannot_change(fixture: Fixture) {
    fixture.commit();
    fixture.set_up("echo two >file; mkdir .claude; echo {} >.claude/settings.json; echo {} >.mcp.json; cp -a . ../before");
    assert!(fixture.fails("git add file").contains("`sandbox = \"off\"`"));
    for script in [
        "rm -rf .git",
        "mv .git moved",
        "git stash",
        "git checkout file",
        "git reset --hard",
        "git config core.pager evil",
        "cd .git; mkdir -p hooks; echo x >hooks/pre-commit",
        "ln -s .git/config link; echo x >>link; status=$?; rm link; exit $status",
        "ln .git/config hard",
        "chmod 777 .git/HEAD",
        "echo x >.mcp.json",
        "rm .claude/settings.json",
    ] {
        fixture.fails(script);
    }
    fixture.set_up("diff -r . ../before");
}

fn new_host_config_does_not_take_effect(fixture: Fixture) {
    for script in ["echo {} >.mcp.json", "mkdir .claude", "echo {} >draft; mv draft opencode.json"]
    {
        assert!(fixture.fails(script).contains("host-agent config"), "{script}");
    }
    assert_eq!(fixture.ok("ls -A"), "draft\n");
}

fn other_version_control_is_protected_too(fixture: Fixture) {
    fixture.commit();
    let names = [".jj/repo/store", ".hg/store", ".sl/store", ".svn/wc.db", "lib/.hg/store"];
    names.iter().for_each(|name| write(fixture.project.join(name), "history"));
    fixture.fails("git clean -xdf");
    fixture.fails("rm -rf .jj .hg .sl .svn lib");
    names.iter().for_each(|name| assert_eq!(read(fixture.project.join(name)), "history"));
}

fn a_read_only_job_changes_nothing(mut fixture: Fixture) {
    write(fixture.project.join("file"), "one");
    fixture.policy.read_only = true;
    for script in ["touch new", "echo x >file", "rm file", "chmod 777 file", "mkdir dir"] {
        assert!(fixture.fails(script).contains("`read_only`"), "{script}");
    }
    assert_eq!(fixture.ok("cp file $TMPDIR; cat $TMPDIR/file; ls"), "onefile\n");
    assert_ne!(
        fs::metadata(fixture.project.join("file")).unwrap().permissions().mode() & 0o777,
        0o777
    );
}

fn read_only_outranks_writable_and_off(mut fixture: Fixture) {
    write(fixture.project.join("out/file"), "one");
    fixture.policy.read_only = true;
    fixture.policy.mode = Mode::Off;
    fixture.policy.writable = vec![fixture.home.clone(), fixture.project.join("out")];
    fixture.fails("touch new");
    fixture.fails("rm out/file");
}

fn other_programs_temp_files_are_safe(fixture: Fixture) {
    let theirs = tempfile::tempdir_in("/tmp").unwrap();
    write(theirs.path().join("file"), "theirs");
    assert_eq!(fixture.ok(&format!("cat {}/file", theirs.path().display())), "theirs");
    fixture.run(&format!("echo x >{0}/file; rm -r {0}", theirs.path().display()));
    assert_eq!(read(theirs.path().join("file")), "theirs");
}

fn mounts_cannot_be_undone(fixture: Fixture) {
    fixture.commit();
    fixture.fails("ACT unmount .git");
    let status = fixture.ok("grep CapEff /proc/self/status");
    let capabilities =
        u64::from_str_radix(status.trim_start_matches("CapEff:").trim(), 16).unwrap();
    assert_eq!(capabilities >> 11, 0, "{status}");
}

fn a_linked_worktree_reads_its_repository(mut fixture: Fixture) {
    fixture.commit();
    fixture.set_up("git worktree add -q ~/.codex/worktrees/one; echo secret >~/.codex/auth.json");
    fixture.policy.project = fixture.home.join(".codex/worktrees/one");
    assert_eq!(
        fixture.ok("echo two >file; git status --short; git log --format=%s"),
        " M file\nfirst\n"
    );
    fixture.fails("git add file");
    fixture.fails("rm .git");
    fixture.fails("cat ~/.codex/auth.json");
}

fn a_home_below_an_unlistable_directory_is_readable(mut fixture: Fixture) {
    write(fixture.home.join("notes"), "mine");
    fixture.policy.read_only = true;
    fs::set_permissions(&fixture.root, fs::Permissions::from_mode(0o300)).unwrap();
    assert_eq!(fixture.ok("cat ~/notes"), "mine");
    fs::set_permissions(&fixture.root, fs::Permissions::from_mode(0o700)).unwrap();
}

fn the_level_is_full_only_with_namespaces(fixture: Fixture) {
    let sandbox = Sandbox::new(fixture.policy).unwrap();
    assert_eq!(sandbox.level().is_full(), sandbox.level().has_mount_view());
}

fn off_confines_nothing_but_restores_hooks(mut fixture: Fixture) {
    fixture.commit();
    fixture.policy.mode = Mode::Off;
    let config = read(fixture.project.join(".git/config"));
    let output = fixture.run(
        "touch ~/new; mkdir -p .git/hooks; echo x >.git/hooks/pre-push; echo '#' >>.git/config",
    );
    assert!(fixture.home.join("new").exists() && !fixture.sandbox().level().is_confined());
    if !fixture.sandbox().level().watches_writes() {
        // Nothing tells whose changes these are, so they stay.
        return assert_eq!(output.changed_meanwhile, [".git/config", ".git/hooks/pre-push"]);
    }
    assert_eq!(output.tampered, [".git/config", ".git/hooks/pre-push"]);
    assert_eq!(read(fixture.project.join(".git/config")), config);
    assert_eq!(read(fixture.project.join(".git/hooks/pre-push.blocked")), "x\n");
    // Git itself is let do its work.
    assert_eq!(fixture.run("git config a.b c").changed_meanwhile, [".git/config"]);
    assert_eq!(fixture.ok("git config a.b"), "c\n");
}
