//! Commands of an isolated job work on its copy.

use reasonix_sandbox::View;

use super::fixture::{Fixture, read};

super::runner::tests! {
    Confinement: the_copy_changes_and_the_project_does_not, shared_directories_show_through;
}

/// Makes a copy as the job would: shared directories are empty with a mount view, and links without.
fn isolate(fixture: &mut Fixture) -> (View, bool) {
    fixture.commit();
    let mounted = fixture.sandbox().level().has_mount_view();
    let view = View {
        copy: fixture.state.join("copy"),
        shared: vec!["web/node_modules".into()],
        scratch: fixture.state.join("scratch, odd: name"),
    };
    let share = if mounted { "mkdir" } else { "ln -s \"$PWD/web/node_modules\"" };
    fixture.set_up(&format!(
        "mkdir -p web/node_modules {0}/web; echo real >web/node_modules/dep; echo copy >{0}/file; {share} {0}/web/node_modules",
        view.copy.display()
    ));
    fixture.policy.view = Some(view.clone());
    (view, mounted)
}

fn the_copy_changes_and_the_project_does_not(mut fixture: Fixture) {
    let (view, mounted) = isolate(&mut fixture);
    let is_guarded = fixture.sandbox().level().is_guarded();
    let place = if mounted { &fixture.project } else { &view.copy };
    assert_eq!(fixture.ok("pwd; cat file; echo new >new"), format!("{}\ncopy\n", place.display()));
    let output = fixture.run("echo changed >~/'my project/file'");
    assert_eq!(output.tampered, [""; 0]);
    assert_eq!(
        read(view.copy.join("file")),
        if mounted || is_guarded { "changed\n" } else { "copy\n" }
    );
    assert_eq!(read(view.copy.join("new")), "new\n");
    assert_eq!(read(fixture.project.join("file")), "one\n");
    assert!(!fixture.project.join("new").exists());
    if mounted {
        assert_eq!(fixture.ok("git log --format=%s; git diff --name-only"), "first\nfile\n");
        fixture.fails("git add file");
    }
}

fn shared_directories_show_through(mut fixture: Fixture) {
    let (_, mounted) = isolate(&mut fixture);
    assert_eq!(fixture.ok("cat web/node_modules/dep"), "real\n");
    let changed =
        fixture.run("echo private >web/node_modules/dep").exit == reasonix_sandbox::Exit::Code(0);
    assert_eq!(
        fixture.ok("cat web/node_modules/dep"),
        if changed { "private\n" } else { "real\n" }
    );
    assert_eq!(read(fixture.project.join("web/node_modules/dep")), "real\n");
    // An overlay cannot keep its changes on another overlay, as in a container.
    let on_overlay =
        rustix::fs::statfs(&fixture.state).unwrap().f_type == libc::OVERLAYFS_SUPER_MAGIC;
    assert!(changed == mounted || on_overlay);
}
