//! Undo and apply.

use reasonix_changes::{Action, Placement};

use crate::fixture::{Project, TEN_LINES, conflicts, replace};

#[test]
fn uncommitted_work_comes_back_and_git_is_untouched() {
    let project = Project::committed("seq 10 > a");
    project.sh("echo stashed >> a; git stash -q; echo staged >> a; git add a; printf 'mine\\r\\n' >> a; echo idea > notes");
    let before = project.picture();
    let job = project.job("job");
    job.command("rm notes; echo gone > a");
    let after = project.picture();
    for _ in 0..2 {
        job.undo();
        assert_eq!(project.picture(), before);
    }
    for _ in 0..2 {
        job.apply();
        assert_eq!(project.picture(), after);
    }
}

#[test]
fn later_edits_are_kept_both_ways() {
    let project = Project::plain("seq 10 > a");
    let job = project.job("job");
    job.tool(&["a", "d/new"], &format!("{}; mkdir d; touch d/new", replace("a", "2", "two")));
    project.sh(&format!("{}; chmod 600 a; touch d/mine", replace("a", "9", "nine")));
    let edited = project.picture();
    job.undo();
    job.undo();
    assert_eq!(project.read("a"), TEN_LINES.replace('9', "nine"));
    assert_eq!(project.sh("ls d"), "mine\n");
    job.apply();
    assert_eq!(project.picture(), edited);
}

#[test]
fn a_conflict_writes_nothing() {
    let project = Project::plain("seq 10 | tee a b c");
    let job = project.job("job");
    job.command(&format!("{}; rm b c; echo x > d", replace("a", "2", "two")));
    project.sh(&format!("{}; echo other > c; echo y >> d", replace("a", "two", "deux")));
    let before = project.picture();
    assert_eq!(conflicts(job.perform(Action::Undo)), ["a", "c", "d"]);
    assert_eq!(project.picture(), before);
}

#[test]
fn lines_that_the_user_reworked_between_steps_stay_theirs() {
    let project = Project::plain("seq 10 > a");
    let job = project.job("job");
    job.edit("a", "2", "two");
    project.sh(&replace("a", "two", "mine"));
    job.edit("a", "9", "nine");
    let after = project.picture();
    assert!(job.notes()[0].contains("in a between two steps"));
    job.undo();
    assert_eq!(project.read("a"), TEN_LINES.replace('2', "mine"));
    job.apply();
    assert_eq!(project.picture(), after);
}

#[test]
fn nothing_is_written_through_a_symlink_that_replaced_a_directory() {
    let project = Project::plain("mkdir d ../outside; echo 1 | tee d/edited d/deleted");
    let job = project.job("job");
    job.command("echo 2 >> d/edited; rm d/deleted");
    project.sh("mv d/edited ../outside; rmdir d; ln -s ../outside d");
    assert_eq!(conflicts(job.perform(Action::Undo)), ["d/edited", "d/deleted"]);
    assert_eq!(project.sh("ls ../outside; cat ../outside/edited"), "edited\n1\n2\n");
}

#[test]
fn swaps_modes_and_empty_directories_are_exact() {
    let project = Project::plain(
        "mkdir -p dir/in empty ro other; echo x | tee dir/in/f file ro/f other/in; chmod 700 empty; chmod 555 ro",
    );
    let before = project.picture();
    let job = project.job("job");
    job.command("rm -r dir file; rmdir empty; ln -s other dir; mkdir -p file/sub; echo y | tee file/sub/g ro/f");
    let after = project.picture();
    project.sh("mkdir file/sub/__pycache__; touch file/sub/__pycache__/g.pyc");
    job.undo();
    assert_eq!(project.picture(), before);
    job.apply();
    assert_eq!(project.picture(), after);
    project.sh("touch file/mine; chmod 755 ro");
    assert_eq!(conflicts(job.perform(Action::Undo)), ["file"]);
}

#[test]
fn damaged_bytes_are_never_written() {
    let project = Project::plain("echo first > a; echo damaged > z");
    let job = project.job("job");
    job.command("echo x | tee a new; rm z");
    let after = project.picture();
    let pack = job.log.join("contents.pack");
    std::fs::write(&pack, std::fs::read_to_string(&pack).unwrap().replace("damaged", "DAMAGED"))
        .unwrap();
    let failed = project.log().perform(Action::Undo, "user", &[job.patches], &[]);
    assert!(failed.unwrap_err().to_string().contains("is damaged"));
    assert_eq!(project.picture(), after);
}

#[test]
fn an_interrupted_undo_can_be_repeated_or_turned_round() {
    for is_repeated in [true, false] {
        let project = Project::plain("echo 1 | tee a b swap");
        let before = project.picture();
        let job = project.job("job");
        job.command("echo 2 | tee a b; rm swap; mkdir swap");
        let after = project.picture();
        job.undo();
        // As a crash would leave it: one file done, one not, and a swap half made.
        project.sh("echo 2 > b; rm swap ../state/log/project/*/done");
        assert_eq!(
            project.log().placement(std::slice::from_ref(&job.patches)).unwrap(),
            Placement::Partly
        );

        if is_repeated {
            job.undo()
        } else {
            job.apply()
        }

        assert_eq!(project.picture(), if is_repeated { before } else { after });
    }
}

#[test]
fn simultaneous_undos_of_one_file_both_take_effect() {
    let project = Project::plain("seq 10 > a");
    let jobs = ["1", "4", "7", "10"].map(|line| {
        let job = project.job(line);
        job.edit("a", line, &format!("line {line}"));
        job
    });
    std::thread::scope(|scope| jobs.iter().for_each(|job| drop(scope.spawn(|| job.undo()))));
    assert_eq!(project.read("a"), TEN_LINES);
}
