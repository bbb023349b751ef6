//! Private copies.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use reasonix_changes::{OnConflict, PrivateCopy, Sharing};

use crate::fixture::{Project, TEN_LINES, merged, picture, replace, sh};

fn dirty_project() -> Project {
    let project = Project::committed(
        "printf 'node_modules/\\ndist/\\n.env\\n' > .gitignore; seq 10 > a; ln -s a link",
    );
    project.sh(
        "mkdir -p node_modules/x dist __pycache__ .reasonix empty; touch node_modules/x/i.js dist/o __pycache__/c .reasonix/j
         echo dirty >> a; echo new > untracked; echo KEY > .env; chmod 600 .env; touch -t 202001010000 a
         echo '*.local' >> .git/info/exclude",
    );
    project
}

fn copy(project: &Project, name: &str, sharing: Sharing) -> (PathBuf, PrivateCopy) {
    let dest = project.root.with_file_name(name);
    let copy = PrivateCopy::create(&project.root, &dest, sharing).unwrap();
    (dest, copy)
}

#[test]
fn a_copy_has_the_users_work_and_mount_points_for_the_rest() {
    let project = dirty_project();
    let (dest, copy) = copy(&project, "copy", Sharing::MountPoints);
    assert_eq!(copy.shared, [PathBuf::from("node_modules")]);
    let mut expected = project.picture();
    expected.retain(|path, _| {
        let inside_shared = copy.shared.iter().any(|dir| path.starts_with(dir) && path != dir);
        !inside_shared
            && ![".git", ".reasonix", "__pycache__"].iter().any(|dir| path.starts_with(dir))
    });
    assert_eq!(picture(&dest), expected);
    let [theirs, ours] =
        [&project.root, &dest].map(|root| root.join("a").metadata().unwrap().modified().unwrap());
    assert_eq!(theirs, ours);
    assert!(PrivateCopy::create(&project.root, &dest, Sharing::Links).is_err());
    assert_eq!(picture(&dest), expected);
}

#[test]
fn two_isolated_jobs_hold_only_their_own_work_and_both_apply() {
    let project = dirty_project();
    let before = project.picture();
    let jobs = [("2", "two"), ("8", "eight")].map(|(from, to)| {
        let (dest, copy) = copy(&project, to, Sharing::Links);
        let shown = (!project.has_clones()).then(|| PathBuf::from("node_modules"));
        assert_eq!(copy.shared, Vec::from_iter(shown));
        let job = project.job_in(&dest, to);
        job.command(&format!(
            "test -f node_modules/x/i.js; touch x.local; rm -r node_modules; {}",
            replace("a", from, to)
        ));
        assert_eq!(job.lines(), ["M a +1 -1"]);
        PrivateCopy::remove(&dest).unwrap();
        job
    });
    assert_eq!(project.picture(), before);
    assert_eq!(project.sh("ls .."), "project\nstate\n");
    jobs.iter().for_each(crate::fixture::Job::apply);
    assert_eq!(project.read("a"), TEN_LINES.replace('2', "two").replace('8', "eight") + "dirty\n");
}

#[test]
fn a_resumed_job_gets_its_versions_back() {
    let project = dirty_project();
    let first = project.job_in(&copy(&project, "first", Sharing::MountPoints).0, "first");
    first.command(&format!(
        "{}; rm untracked link; mkdir -p link/d; echo x > link/d/new",
        replace("a", "2", "two")
    ));
    project.sh(&replace("a", "5", "five"));
    let (dest, _) = copy(&project, "second", Sharing::MountPoints);
    merged(first.net().merge_into(&dest, OnConflict::Refuse).unwrap());
    sh(&first.tree, &replace("a", "5", "five"));
    assert_eq!(picture(&dest), picture(&first.tree));

    let mut second = project.job_in(&dest, "second");
    second.include(&first);
    // A formatter that `verify` runs is no reason for the job's new file not to apply.
    sh(&dest, "echo X > link/d/new");
    second.edit("link/d/new", "X", "Y");
    second.edit("a", "8", "eight");
    second.apply();
    assert_eq!(
        project.sh("grep '[a-z]' a; cat link/d/new; test ! -e untracked"),
        "two\nfive\neight\ndirty\nY\n"
    );
}

#[test]
fn a_workspaces_own_packages_lead_into_the_copy() {
    let project = Project::committed(
        "echo node_modules > .gitignore; mkdir -p packages/lib; echo old > packages/lib/i.js",
    );
    project.sh(
        "mkdir -p node_modules/@app node_modules/dep node_modules/.bin; echo dep > node_modules/dep/i.js; cd node_modules
         ln -s ../packages/lib lib; ln -s ../../packages/lib @app/lib; ln -s ../lib/i.js .bin/lib; ln -s \"$PWD/../packages/lib\" abs",
    );
    let (dest, _) = copy(&project, "copy", Sharing::Links);
    let seen = sh(
        &dest,
        "echo new > packages/lib/i.js; cd node_modules; cat lib/i.js @app/lib/i.js .bin/lib abs/i.js dep/i.js",
    );
    assert_eq!(seen, "new\nnew\nnew\nnew\ndep\n");
}

#[test]
fn large_copies_share_their_bytes_but_not_with_the_user() {
    let project = Project::plain("for n in $(seq 2010); do echo $n > $n; done");
    let inode = |root: &Path, name| root.join(name).metadata().unwrap().ino();
    let link = |source: &Path, name: &str| {
        let (dest, cache) =
            (project.root.with_file_name(name), project.root.with_file_name("cache"));
        PrivateCopy::create_linked(source, &dest, Sharing::MountPoints, &cache).unwrap();
        dest
    };
    // A file that was written just now is copied, since its stamp cannot be trusted yet.
    let pair = |n| [link(&project.root, &format!("a{n}")), link(&project.root, &format!("b{n}"))];
    // Clones share their bytes with no link to show for it.
    let is_shared = |[a, b]: &[PathBuf; 2]| project.has_clones() || inode(a, "1") == inode(b, "1");
    let [first, second] = (0..50).map(pair).find(is_shared).unwrap();
    assert_ne!(inode(&first, "1"), inode(&project.root, "1"));

    let job = project.job_in(&first, "job");
    job.command("(cat 1; echo job) > new; mv new 1");
    project.sh("echo user >> 2");

    assert_eq!(job.lines(), ["M 1 +1"]);
    assert_eq!(sh(&second, "cat 1 2"), "1\n2\n");
    assert_eq!(sh(&link(&project.root, "later"), "cat 1 2"), "1\n2\nuser\n");
    let crossed = link(&first, "crossed");
    assert_eq!(sh(&crossed, "cat 1"), "1\njob\n");
    job.net().files()[0].revert_in(&crossed).unwrap();
    assert_eq!(sh(&crossed, "cat 1") + &sh(&first, "cat 1"), "1\n1\njob\n");
}

#[test]
fn phps_packages_are_never_reached_through_a_symlink() {
    let project = Project::committed("echo vendor > .gitignore");
    project.sh(
        "mkdir -p vendor/composer; cd vendor/composer; seq 2001 | xargs touch autoload_real.php",
    );
    let dest = project.root.with_file_name("copy");
    let copy = PrivateCopy::create(&project.root, &dest, Sharing::Links).unwrap();
    let loader = copy.root.join("vendor/composer/autoload_real.php");
    assert_eq!(loader.canonicalize().unwrap(), loader);
}
