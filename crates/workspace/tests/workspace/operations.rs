use std::path::PathBuf;
use std::{fs, io};

use reasonix_workspace::{Before, Error, Result};

use crate::fixture::{Fixture, assert_refused, edit, never};

/// What an operation announces, having checked that a failure to save stops it.
fn announced<T: std::fmt::Debug>(
    fixture: &Fixture,
    operation: impl Fn(Before) -> Result<T>,
) -> Vec<String> {
    let names = fixture.names(".");
    assert_refused!(operation(&mut |_| Err(io::Error::other("full"))), Error::NotSaved(_));
    assert_eq!(fixture.names("."), names);
    let mut calls: Vec<Vec<PathBuf>> = Vec::new();
    operation(&mut |paths| {
        calls.push(paths.to_vec());
        Ok(())
    })
    .unwrap();
    assert_eq!(calls.len(), 1);
    calls[0]
        .iter()
        .map(|path| path.strip_prefix(&fixture.root).unwrap().to_str().unwrap().replace('\\', "/"))
        .collect()
}

#[test]
fn every_change_is_announced_first() {
    let fixture = Fixture::new(&[]);
    let workspace = fixture.open();
    assert_eq!(
        announced(&fixture, |before| workspace.write("a/b/f", "1", None, before)),
        ["a", "a/b", "a/b/f"]
    );
    assert_eq!(
        announced(&fixture, |before| workspace.edit(&[edit("a/b/f", "1", "2")], before)),
        ["a/b/f"]
    );
    assert_eq!(
        announced(&fixture, |before| workspace.copy("a/b", "c/d", before)),
        ["c", "c/d", "c/d/f"]
    );
    assert_eq!(
        announced(&fixture, |before| workspace.rename("c/d", "e", before)),
        ["c/d", "c/d/f", "e", "e/f"]
    );
    assert_eq!(fixture.text("e/f"), "2");
    assert_eq!(announced(&fixture, |before| workspace.delete_file("e/f", before)), ["e/f"]);
    assert_eq!(
        announced(&fixture, |before| workspace.delete_directory("a", true, before)),
        ["a", "a/b", "a/b/f"]
    );
    assert_eq!(
        announced(&fixture, |before| workspace.create_directory("g/h", before)),
        ["g", "g/h"]
    );
    assert_eq!(fixture.names("."), ["c", "e", "g"]);
}

#[test]
fn nothing_is_overwritten_or_deleted_by_mistake() {
    let fixture = Fixture::new(&[("a", "1"), ("d/b", "2")]);
    let workspace = fixture.open();
    assert_refused!(workspace.rename("a", "d/b", &mut never), Error::Exists(_));
    assert_refused!(workspace.copy("a", "d/b", &mut never), Error::Exists(_));
    assert_refused!(workspace.copy("d", "d/inner", &mut never), Error::IntoItself(_));
    assert_refused!(workspace.delete_file("d", &mut never), Error::IsDirectory(_));
    assert_refused!(workspace.delete_directory("d", false, &mut never), Error::NotEmpty(_));
    assert_refused!(workspace.write("d", "x", None, &mut never), Error::IsDirectory(_));
    assert_refused!(workspace.write("a/x", "x", None, &mut never), Error::NotDirectory(_));
}

#[test]
fn what_is_too_large_to_save_is_left() {
    let fixture = Fixture::new(&[("d/big", "")]);
    fs::File::options()
        .write(true)
        .open(fixture.root.join("d/big"))
        .unwrap()
        .set_len(300 << 20)
        .unwrap();
    assert_refused!(fixture.open().delete_directory("d", true, &mut never), Error::TooLarge { .. });
    assert_refused!(
        fixture.open().edit(&[edit("d/big", "a", "b")], &mut never),
        Error::TooLarge { .. }
    );
}

#[test]
fn a_failed_copy_leaves_nothing() {
    let fixture = Fixture::new(&[("d/a", "1"), ("d/b", "2")]);
    assert_refused!(
        fixture.open().copy("d", "new/d", &mut |_| fs::remove_file(fixture.root.join("d/b"))),
        Error::NotFound(_)
    );
    assert_eq!(fixture.names("."), ["d"]);
}

#[test]
fn a_file_that_appears_during_a_deletion_survives() {
    let fixture = Fixture::new(&[("d/a", "1")]);
    let mut user_saves = |_: &[_]| fs::write(fixture.root.join("d/new"), "mine");
    assert_refused!(
        fixture.open().delete_directory("d", true, &mut user_saves),
        Error::Partial { .. }
    );
    assert_eq!(fixture.text("d/new"), "mine");
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::fixture::saved;

    #[test]
    fn permissions_and_links_survive_an_edit() {
        let fixture = Fixture::new(&[("bin/run", "1")]);
        fs::set_permissions(fixture.root.join("bin/run"), fs::Permissions::from_mode(0o750))
            .unwrap();
        fixture.link("bin/link", fixture.root.join("bin/run"));
        let workspace = fixture.open();
        assert_eq!(
            announced(&fixture, |before| workspace.edit(&[edit("bin/link", "1", "2")], before)),
            ["bin/run"]
        );
        workspace.copy("bin", "copy", &mut saved).unwrap();
        for directory in ["bin", "copy"].map(|name| fixture.root.join(name)) {
            assert!(directory.join("link").is_symlink());
            assert_eq!(fs::read(directory.join("run")).unwrap(), b"2");
            assert_eq!(
                directory.join("run").metadata().unwrap().permissions().mode() & 0o777,
                0o750
            );
        }
    }

    #[test]
    fn a_read_only_file_is_left() {
        let fixture = Fixture::new(&[("f", "1")]);
        fs::set_permissions(fixture.root.join("f"), fs::Permissions::from_mode(0o444)).unwrap();
        assert_refused!(fixture.open().write("f", "2", None, &mut never), Error::ReadOnlyFile(_));
    }

    #[test]
    fn an_edit_does_not_reach_through_a_hard_link() {
        let fixture = Fixture::new(&[("../store", "1")]);
        fs::hard_link(fixture.root.join("../store"), fixture.root.join("f")).unwrap();
        assert!(fixture.open().edit(&[edit("f", "1", "2")], &mut saved).unwrap()[0].unlinked);
        assert_eq!([fixture.text("f"), fixture.text("../store")], ["2", "1"]);
    }

    #[test]
    fn a_pipe_is_refused_without_waiting() {
        let fixture = Fixture::new(&[]);
        assert!(
            std::process::Command::new("mkfifo")
                .arg(fixture.root.join("pipe"))
                .status()
                .unwrap()
                .success()
        );
        let workspace = fixture.open();
        assert_refused!(workspace.open_text("pipe"), Error::Special(_));
        assert_refused!(workspace.write("pipe", "x", None, &mut never), Error::Special(_));
        assert_refused!(workspace.copy("pipe", "copy", &mut never), Error::Special(_));
    }
}

#[test]
fn a_parent_that_someone_else_creates_meanwhile_is_used() {
    let fixture = Fixture::new(&[("f", "1")]);
    let workspace = fixture.open();
    let overtake = &mut |paths: &[PathBuf]| fs::create_dir(&paths[0]);
    workspace.write("a/b/f", "1", None, overtake).unwrap();
    workspace.copy("f", "c/f", overtake).unwrap();
    workspace.create_directory("d", overtake).unwrap();
    assert_eq!([fixture.text("a/b/f"), fixture.text("c/f")], ["1", "1"]);

    let obstruct = &mut |paths: &[PathBuf]| fs::write(&paths[0], "theirs");
    assert_refused!(workspace.write("e/f", "1", None, obstruct), Error::Io { .. });
    assert_eq!(fixture.text("e"), "theirs");
}
