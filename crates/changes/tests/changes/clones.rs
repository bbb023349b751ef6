//! What changes where files can be cloned. These tests need such a disk in `TMPDIR`, as a Mac has
//! and `.ci/disks.sh` makes.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use reasonix_changes::{PrivateCopy, Sharing};

use crate::fixture::{Project, modify, sh, sparse};

fn with_clones(script: &str) -> Project {
    let project = Project::committed(script);
    assert!(project.has_clones(), "this disk has no clones");
    project
}

fn copy(project: &Project, name: &str, sharing: Sharing) -> PrivateCopy {
    PrivateCopy::create(&project.root, &project.root.with_file_name(name), sharing).unwrap()
}

#[test]
#[ignore = "needs a disk with clones"]
fn a_copy_leaves_out_and_links_nothing_for_its_size() {
    let project = with_clones("printf '%s\\n' '*.bin' build .next node_modules > .gitignore");
    project.sh("mkdir -p build .next node_modules/x; echo \"#!$PWD/node\" > node_modules/x/i.js");
    let large = ["model.bin", "build/app", ".next/pack"];
    large.iter().for_each(|name| sparse(&project.root.join(name), 2_000));
    let cache_dir = &project.root.with_file_name("cache");

    for (name, sharing, shown) in [
        ("links", Sharing::Links, None),
        ("hard-links", Sharing::HardLinks { cache_dir }, None),
        ("mounts", Sharing::MountPoints, Some("node_modules")),
    ] {
        let copy = copy(&project, name, sharing);
        assert_eq!(copy.shared, Vec::from_iter(shown.map(PathBuf::from)));
        for name in large.into_iter().chain(shown.is_none().then_some("node_modules/x/i.js")) {
            let own = copy.root.join(name).symlink_metadata().unwrap();
            assert!(own.is_file() && own.nlink() == 1, "{name}");
            assert_eq!(own.len() == 2_000 << 20, large.contains(&name), "{name}");
        }
        let date = |root: &Path| root.join("build/app").metadata().unwrap().modified().unwrap();
        assert_eq!(date(&copy.root), date(&project.root));
    }
}

#[test]
#[ignore = "needs a disk with clones"]
fn a_build_that_names_the_project_is_kept_but_out_of_date() {
    let project = with_clones(
        r#"mkdir src; echo target > .gitignore
        printf '[package]\nname = "app"\nedition = "2021"\n' > Cargo.toml
        echo 'fn main() { print!("{}", env!("CARGO_MANIFEST_DIR")) }' > src/main.rs"#,
    );
    let run = |dir: &Path| {
        let mut cargo = std::process::Command::new(env!("CARGO"));
        cargo.args(["run", "--offline", "--target-dir", "target"]).current_dir(dir);
        PathBuf::from(String::from_utf8(cargo.output().unwrap().stdout).unwrap())
    };
    assert_eq!(run(&project.root), project.root);
    project.sh("echo compiled > target/debug/deps/libpackage.rlib");

    let copy = copy(&project, "copy", Sharing::Links);

    assert_eq!(run(&copy.root), copy.root);
    assert_eq!(sh(&copy.root, "cat target/debug/deps/libpackage.rlib"), "compiled\n");
}

#[test]
#[ignore = "needs a disk with clones"]
fn old_bytes_of_any_size_are_kept_past_the_budget() {
    let project = with_clones("echo data > .gitignore");
    let data = project.root.join("data");
    fs::write(&data, vec![7; 32 << 20]).unwrap();
    let job = project.job("job").watched().with_budget(1 << 20);

    job.tracker.before_command().unwrap();
    job.report(&[modify("data")], "");
    fs::File::options().write(true).open(&data).unwrap().write_all(b"job").unwrap();
    job.tracker.after_step().unwrap();
    job.undo();

    assert!(fs::read(&data).unwrap() == vec![7; 32 << 20]);
}
