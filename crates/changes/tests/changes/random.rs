//! Random jobs are undone exactly, and applied again exactly.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use reasonix_changes::OnConflict;

use crate::fixture::{Project, merged, picture};

/// Some disks take the first two for one name, and the last two.
const NAMES: [&str; 6] = ["a", "A", "a.b", "b c", "文档\u{e9}", "文档e\u{301}"];

enum Operation {
    Write(Vec<u8>),
    Append(Vec<u8>),
    Link(&'static str),
    MakeDir,
    Remove,
    Chmod(u32),
    MoveTo(PathBuf),
}

fn any_path(random: &mut Rng, root: &Path) -> PathBuf {
    let mut path = root.to_owned();
    for _ in 0..random.usize(1..=3) {
        path.push(NAMES[random.usize(..NAMES.len())]);
        if path.is_symlink() || path.is_file() {
            break;
        }
    }
    path
}

fn any_operation(random: &mut Rng, root: &Path) -> Operation {
    let bytes = (0..random.usize(..30)).map(|_| b"ab\n\n\r\0\xff"[random.usize(..7)]).collect();
    match random.u8(..10) {
        0..=2 => Operation::Write(bytes),
        3 => Operation::Append(bytes),
        4 => Operation::Link(NAMES[random.usize(..NAMES.len())]),
        5 => Operation::MakeDir,
        6 => Operation::Remove,
        7 => Operation::Chmod([0o700, 0o755, 0o770][random.usize(..3)]),
        _ => Operation::MoveTo(any_path(random, root)),
    }
}

/// Operations that make no sense fail, perhaps half way, as a model's do.
fn perform(operation: &Operation, path: &Path) -> io::Result<()> {
    let remove = || fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
    fs::create_dir_all(path.parent().unwrap())?;
    match operation {
        Operation::Write(bytes) => {
            fs::write(path, bytes).or_else(|_| remove().and_then(|()| fs::write(path, bytes)))
        }
        Operation::Append(bytes) => fs::write(path, [fs::read(path)?, bytes.clone()].concat()),
        Operation::Link(target) => {
            symlink(target, path).or_else(|_| remove().and_then(|()| symlink(target, path)))
        }
        Operation::MakeDir => {
            fs::create_dir(path).or_else(|_| remove().and_then(|()| fs::create_dir(path)))
        }
        Operation::Remove => remove(),
        Operation::Chmod(_) if path.is_symlink() => Ok(()),
        Operation::Chmod(mode) => fs::set_permissions(path, Permissions::from_mode(*mode)),
        Operation::MoveTo(to) => {
            fs::create_dir_all(to.parent().unwrap()).and_then(|()| fs::rename(path, to))
        }
    }
}

/// What a tool announces: both paths, and whatever is or will be below them.
fn affected(path: &Path, destination: &Path) -> Vec<PathBuf> {
    let is_dir = path.is_dir() && !path.is_symlink();
    let members = is_dir.then(|| picture(path).into_keys()).into_iter().flatten();
    let below = members.flat_map(|member| [path.join(&member), destination.join(&member)]);
    below.chain([path, destination].map(Path::to_owned)).collect()
}

fn scramble(random: &mut Rng, root: &Path, count: usize) {
    for _ in 0..count {
        let _ = perform(&any_operation(random, root), &any_path(random, root));
    }
}

#[test]
fn random_jobs_are_undone_and_applied_exactly() {
    let seeds = std::env::var("CHANGES_TEST_SEEDS").map_or(40, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let project = Project::plain("");
        let root = &project.root;
        scramble(&mut random, root, 20);
        project.sh([
            "",
            "git init -q",
            "git init -q; git add -A; git commit -qm first --allow-empty",
        ][seed as usize % 3]);
        scramble(&mut random, root, 5);
        project.sh("cp -pPR . ../twin");
        let before = project.picture();

        let job = project.job("job");
        for _ in 0..random.usize(1..12) {
            if random.bool() {
                scramble(&mut random, &job.begin_command(), 4);
            } else {
                let (operation, path) =
                    (any_operation(&mut random, root), any_path(&mut random, root));
                let destination = if let Operation::MoveTo(to) = &operation { to } else { &path };
                job.tracker.before_write(&affected(&path, destination)).unwrap();
                let _ = perform(&operation, &path);
            }
            job.tracker.after_step().unwrap();
        }
        let after = project.picture();
        for _ in 0..2 {
            job.undo();
            assert!(project.picture() == before, "undo, seed {seed}");
        }
        job.apply();
        assert!(project.picture() == after, "apply, seed {seed}");

        let twin = root.with_file_name("twin");
        merged(job.net().merge_into(&twin, OnConflict::Refuse).unwrap());
        assert!(picture(&twin) == after, "apply elsewhere, seed {seed}");
    }
}
