//! The observer hears of each write in the tree before it happens.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use reasonix_sandbox::{Exit, Mode, Observer, Obstacle, Sandbox, View, Write};
use rustix::fs::{AtFlags, CWD, OFlags, RenameFlags, ResolveFlags};

use super::fixture::{Fixture, read, text, wait_until, write};

super::runner::tests! {
    Confinement: each_kind_of_write_is_told, links_are_resolved, descriptors_are_resolved, what_changes_nothing_is_not_told,
        a_refusal_stops_the_write, background_writes_are_told, an_isolated_job_is_heard_in_its_copy, off_is_watched_for_root,
        an_existing_file_is_never_told_as_new, an_overlong_name_fails_as_usual;
}

/// Keeps a line for each write, with the bytes that a modified file had at that moment.
struct Log {
    tree: PathBuf,
    lines: Mutex<Vec<String>>,
}

impl Observer for Log {
    fn before(&self, write: Write<'_>, _: reasonix_sandbox::Syscall) -> Result<(), String> {
        let end = |path: Option<&Path>| path.map_or("-".into(), |it| it.display().to_string());
        self.lines.lock().unwrap().push(match write {
            Write::Modify(path) if path.ends_with("huge") => return Err("No room for huge.".into()),
            Write::Modify(path) => {
                format!("modify {}={}", path.display(), read(self.tree.join(path)))
            }
            Write::Create(path) => format!("create {}", path.display()),
            Write::Chmod(path) => format!("chmod {}", path.display()),
            Write::Remove(path) => format!("remove {}", path.display()),
            Write::Rename { from, to } => format!("rename {} {}", end(from), end(to)),
        });
        Ok(())
    }
}

fn observed(fixture: &Fixture) -> (Sandbox, Arc<Log>) {
    let tree = fixture.policy.view.as_ref().map_or(&fixture.project, |view| &view.copy).clone();
    let (sandbox, log) = (fixture.sandbox(), Arc::new(Log { tree, lines: Mutex::default() }));
    sandbox.observe(log.clone());
    (sandbox, log)
}

#[track_caller]
fn writes_of(fixture: &Fixture, script: &str) -> Vec<String> {
    let (sandbox, log) = observed(fixture);
    assert!(sandbox.level().watches_writes());
    let output = sandbox.run(&fixture.command(&format!("set -e; {script}")), &|| false).unwrap();
    assert_eq!(output.exit, Exit::Code(0), "{}", text(&output));
    log.lines.lock().unwrap().clone()
}

fn each_kind_of_write_is_told(fixture: Fixture) {
    write(fixture.project.join("old"), "1");
    let script = "printf 2 >old; mkdir d; cd d; : >new; chmod +x ../old; ln ../old hard; ln -s x soft; mv new ../old; rm hard";
    assert_eq!(
        writes_of(&fixture, script),
        [
            "modify old=1",
            "create d",
            "create d/new",
            "chmod old",
            "modify old=2",
            "create d/hard",
            "create d/soft",
            "rename d/new old",
            "remove d/hard"
        ]
    );
}

fn links_are_resolved(fixture: Fixture) {
    write(fixture.project.join("a/b/file"), "1");
    fixture.set_up("ln -s a/b dir; ln -s \"$PWD/a/b/file\" absolute; ln -s a/made dangling");
    let script = "printf 2 >dir/../b/file; printf 3 >absolute; : >dangling; ln -s \"$PWD/a\" $TMPDIR/in; \
        printf 4 >$TMPDIR/in/b/file; exec 5<absolute; printf 5 >/dev/fd/5; printf 6 >/proc/$$/fd/5; rm absolute";
    let modify = |was| format!("modify a/b/file={was}");
    assert_eq!(
        writes_of(&fixture, script),
        [
            modify(1),
            modify(2),
            "create a/made".into(),
            modify(3),
            modify(4),
            modify(5),
            "remove absolute".into()
        ]
    );
}

/// Writes in the ways that a shell cannot.
pub(super) fn write_oddly() -> io::Result<()> {
    let (dir, mode) = (File::open("d")?, rustix::fs::Mode::RUSR | rustix::fs::Mode::WUSR);
    File::open("d/a")?.set_permissions(Permissions::from_mode(0o600))?;
    set_attribute_at(&dir, c"a");
    rustix::fs::openat2(&dir, "a", OFlags::RDWR, rustix::fs::Mode::empty(), ResolveFlags::BENEATH)?;
    let nameless = rustix::fs::openat(&dir, ".", OFlags::TMPFILE | OFlags::WRONLY, mode)?;
    let by_number = format!("/proc/self/fd/{}", nameless.as_raw_fd());
    rustix::fs::linkat(CWD, by_number, &dir, "b", AtFlags::SYMLINK_FOLLOW)?;
    rustix::fs::renameat_with(&dir, "a", &dir, "b", RenameFlags::EXCHANGE)?;
    Ok(rustix::fs::unlinkat(&dir, "b", AtFlags::empty())?)
}

/// An attribute can be an access control list, which sets the mode. The call is reported before the
/// kernel looks at it, so also where the kernel is too old to have it.
#[allow(unsafe_code, reason = "no library makes this call yet")]
fn set_attribute_at(dir: &File, name: &std::ffi::CStr) {
    const SETXATTRAT: libc::c_long = 463;
    let (attribute, empty_value) = (c"user.note".as_ptr(), [0_u64; 2]);
    let (value, size) = (empty_value.as_ptr(), size_of_val(&empty_value));
    // SAFETY: the call only reads the two strings and `size` bytes of `value`.
    unsafe { libc::syscall(SETXATTRAT, dir.as_raw_fd(), name.as_ptr(), 0, attribute, value, size) };
}

fn descriptors_are_resolved(fixture: Fixture) {
    write(fixture.project.join("d/a"), "1");
    assert_eq!(
        writes_of(&fixture, "ACT write-oddly"),
        [
            "chmod d/a",
            "chmod d/a",
            "modify d/a=1",
            "create d/b",
            "rename d/a d/b",
            "rename d/b d/a",
            "remove d/b"
        ]
    );
}

fn what_changes_nothing_is_not_told(fixture: Fixture) {
    fixture.commit();
    let script = "cat file >/dev/null; mkdir -p .git; rm -f gone; cp file $TMPDIR; echo >/dev/stdout; ! rm .git/HEAD";
    assert_eq!(writes_of(&fixture, script), [""; 0]);
}

fn a_refusal_stops_the_write(fixture: Fixture) {
    write(fixture.project.join("huge"), "precious");
    let output = fixture.next(&observed(&fixture).0, "echo >huge; true");
    assert_eq!(output.cause, Some(Obstacle::NotKept("No room for huge.".into())));
    assert_eq!(read(fixture.project.join("huge")), "precious");
}

fn background_writes_are_told(fixture: Fixture) {
    let (sandbox, log) = observed(&fixture);
    fixture.next(&sandbox, "(until [ -e go ]; do sleep 0.01; done; : >late) &");
    write(fixture.project.join("go"), "");
    wait_until(|| fixture.project.join("late").exists());
    assert_eq!(*log.lines.lock().unwrap(), ["create late"]);
}

fn an_isolated_job_is_heard_in_its_copy(mut fixture: Fixture) {
    let [copy, scratch] = ["copy", "scratch"].map(|name| fixture.state.join(name));
    write(copy.join("file"), "copy");
    fixture.policy.view = Some(View { copy, shared: Vec::new(), scratch });
    assert_eq!(writes_of(&fixture, ": >file; : >\"$PWD/new\""), ["modify file=copy", "create new"]);
}

fn off_is_watched_for_root(mut fixture: Fixture) {
    fixture.policy.mode = Mode::Off;
    // Watching must not cost anyone sudo.
    let may_gain = |status: String| status.lines().any(|line| line == "NoNewPrivs:\t0");
    let own = may_gain(fs::read_to_string("/proc/self/status").unwrap());
    assert_eq!(may_gain(fixture.ok("cat /proc/self/status")), own);
    if fixture.sandbox().level().watches_writes() {
        assert_eq!(writes_of(&fixture, ": >~/out; mv ~/out in"), ["rename - in"]);
    }
}

fn an_existing_file_is_never_told_as_new(fixture: Fixture) {
    write(fixture.project.join("file"), "1");
    let script = "(: >missing/../file) || true; mkdir d; cd d; rmdir ../d; : >../file";
    assert_eq!(
        writes_of(&fixture, script),
        ["modify file=1", "create d", "remove d", "modify file=1"]
    );
}

fn an_overlong_name_fails_as_usual(fixture: Fixture) {
    let output = fixture.next(&observed(&fixture).0, &format!("touch {}", "x".repeat(300)));
    assert!(text(&output).contains("too long") && output.refused.is_empty(), "{output:?}");
}
