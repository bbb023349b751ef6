//! Commands start from the user's caches, environment and dependencies, and change none of them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use reasonix_sandbox::Obstacle;

use super::fixture::{Fixture, read, write};

super::runner::tests! {
    Confinement: the_users_cache_is_seen_and_never_changed, a_read_only_job_has_working_files_in_dependencies;
    Nothing: a_bare_path_is_completed_by_the_login_shell, the_projects_virtual_environment_comes_first;
}

fn the_users_cache_is_seen_and_never_changed(mut fixture: Fixture) {
    let cache = fixture.home.join(".cache/go-build");
    ["00/kept", "00/changed", "00/removed"].iter().for_each(|name| write(cache.join(name), "user"));
    let enter = "c=${GOCACHE:-~/.cache/go-build}; mkdir -p $c; cd $c/00";
    fixture
        .ok(&format!("{enter}; printf job >changed; printf job >new; chmod 700 kept; rm removed"));
    assert_eq!(fixture.ok(&format!("{enter}; ls; cat *")), "changed\nkept\nnew\njobuserjob");

    fixture.policy.hide = ["~/.cache/go-build/00/kept"].into_iter().collect();
    let hidden = fixture.next(&fixture.sandbox(), &format!("{enter}; cat kept"));
    assert!(matches!(hidden.cause, Some(Obstacle::Hidden(_))), "{hidden:?}");

    let entries: Vec<_> = fs::read_dir(cache.join("00")).unwrap().flatten().collect();
    assert_eq!(entries.len(), 3);
    for entry in entries {
        assert_eq!(read(entry.path()), "user");
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o100, 0);
    }
}

fn a_read_only_job_has_working_files_in_dependencies(mut fixture: Fixture) {
    write(fixture.project.join("web/node_modules/dep/index.js"), "real");
    write(fixture.project.join("web/node_modules/.vite/results"), "real");
    fixture.set_up("cp -a . ../before");
    fixture.policy.read_only = true;
    let script = "cd web/node_modules; mkdir .temp; echo made >.temp/a; mv .temp .vite/deps; cat .vite/deps/a";
    assert_eq!(fixture.ok(script), "made\n");
    fixture.run("cd web/node_modules; echo >dep/index.js; echo >.vite/results; rm -rf ./* .vite");
    fixture.fails("touch web/.new");
    fixture.set_up("diff -r . ../before");
}

fn program(path: impl AsRef<std::path::Path>, says: &str) {
    write(&path, &format!("#!/bin/sh\necho {says}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn a_bare_path_is_completed_by_the_login_shell(mut fixture: Fixture) {
    program(fixture.home.join(".nvm/bin/a-tool"), "found");
    let rc = "case $- in *i*) ;; *) return;; esac\necho Welcome\nPATH=~/.nvm/bin:$PATH\n";
    write(fixture.home.join(".bashrc"), rc);
    fixture.policy.variables.insert("SHELL".into(), "/bin/bash".into());
    fixture.policy.variables.insert("PATH".into(), "/usr/bin:/bin".into());
    assert_eq!(fixture.ok("a-tool"), "found\n");
    fixture.policy.variables.insert("PATH".into(), "/opt/chosen:/usr/bin:/bin".into());
    assert_eq!(fixture.ok("echo $PATH"), "/opt/chosen:/usr/bin:/bin\n");
}

fn the_projects_virtual_environment_comes_first(mut fixture: Fixture) {
    write(fixture.project.join(".venv/pyvenv.cfg"), "");
    program(fixture.project.join(".venv/bin/basename"), "from the venv");
    assert_eq!(fixture.ok("basename a/b"), "from the venv\n");
    fixture.policy.variables.insert("VIRTUAL_ENV".into(), "/another".into());
    assert_eq!(fixture.ok("basename a/b"), "b\n");
}
