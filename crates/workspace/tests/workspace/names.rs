//! Names that differ only in case or in Unicode form. The ignored tests need a disk in `TMPDIR` that
//! takes them for the same, as a Mac has and `.ci/disks.sh` makes.

use std::path::PathBuf;

use reasonix_workspace::{Error, Scope, Workspace};

use crate::fixture::{Fixture, assert_refused, edit, never, read, saved};

fn folding(files: &[(&str, &str)]) -> Fixture {
    let fixture = Fixture::new(files);
    assert!(fixture.root.with_file_name("PROJECT").exists(), "this disk tells case apart");
    fixture
}

#[test]
fn a_folder_can_be_renamed_to_another_spelling() {
    for (from, to) in [("utils", "Utils"), ("cafe\u{301}", "caf\u{e9}")] {
        let fixture = Fixture::new(&[(&format!("{from}/a"), "mine")]);
        let mut announced = Vec::new();
        let mut note = |paths: &[PathBuf]| {
            announced = paths.to_vec();
            Ok(())
        };

        fixture.open().rename(from, to, &mut note).unwrap();

        assert_eq!(fixture.names("."), [to]);
        assert_eq!(fixture.text(&format!("{to}/a")), "mine");
        let [old, new] = [from, to].map(|dir| fixture.root.join(dir));
        assert_eq!(announced, [old.clone(), old.join("a"), new.clone(), new.join("a")]);
    }
}

#[test]
#[ignore = "needs a disk that ignores case and Unicode form"]
fn another_spelling_means_the_listed_file() {
    let fixture = folding(&[("Docs/Caf\u{e9}.md", "one two\n"), ("other", "")]);
    let workspace = fixture.open();
    let edits = [edit("docs/CAFE\u{301}.md", "one", "1"), edit("DOCS/caf\u{e9}.MD", "two", "2")];

    let written = workspace.edit(&edits, &mut saved).unwrap();

    assert_eq!(Vec::from_iter(written.iter().map(|it| &it.path)), ["Docs/Caf\u{e9}.md"]);
    assert_eq!(fixture.names("Docs"), ["Caf\u{e9}.md"]);
    assert_eq!(fixture.text("Docs/Caf\u{e9}.md"), "1 2\n");
    assert_eq!(workspace.write("docs/new", "", None, &mut saved).unwrap().path, "Docs/new");
    assert!(workspace.existing("OTHER").unwrap().is_some());
    assert_refused!(workspace.rename("other", "docs/NEW", &mut never), Error::Exists(_));
    assert_refused!(workspace.copy("other", "OTHER", &mut never), Error::Exists(_));
    assert_refused!(workspace.rename("Docs", "docs/in", &mut never), Error::IntoItself(_));
}

#[test]
#[ignore = "needs a disk that ignores case and Unicode form"]
fn another_spelling_gets_past_no_rule() {
    let fixture = folding(&[("keys/id", "secret"), ("src/a", ""), ("Tests/a", "")]);
    let (secret, write) =
        (vec![fixture.root.join("keys")], vec![vec!["src".into(), "tests".into()]]);
    let workspace = Workspace::open(Scope { secret, write, ..fixture.scope() }).unwrap();

    assert_refused!(read(&workspace, "KEYS/id"), Error::Secret(_));
    assert_refused!(workspace.delete_file("tests/a", &mut never), Error::OutOfScope { .. });
    workspace.delete_file("SRC/a", &mut saved).unwrap();
}
