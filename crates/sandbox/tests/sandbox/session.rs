//! The model's commands follow each other as in a terminal.

use std::time::Duration;

use reasonix_sandbox::{Command, Error, Exit};

use super::fixture::{Fixture, processes_in, text};

super::runner::tests! {
    Nothing: the_directory_persists, a_removed_directory_runs_nothing, a_server_lives_until_it_is_ended,
        a_later_command_can_kill_an_earlier_one, a_timeout_spares_earlier_processes, background_output_never_blocks;
}

fn the_directory_persists(fixture: Fixture) {
    let sandbox = fixture.sandbox();
    let moved = fixture.next(&sandbox, "set -e; mkdir 'a b'; cd 'a b'; exit 3");
    assert_eq!((moved.exit, moved.moved_to), (Exit::Code(3), Some("a b".into())));
    let stayed = fixture.next(&sandbox, "(cd /); basename \"$PWD\"");
    assert_eq!((&*text(&stayed), &stayed.moved_to), ("a b\n", &None));
    let alone = sandbox.run(&fixture.command("ls"), &|| false).unwrap();
    assert_eq!(text(&alone), "a b\n");
    assert_eq!(fixture.next(&sandbox, "cd ..").moved_to, Some("".into()));
}

fn a_removed_directory_runs_nothing(fixture: Fixture) {
    let sandbox = fixture.sandbox();
    fixture.next(&sandbox, "touch precious; mkdir build; cd build");
    std::fs::remove_dir(fixture.project.join("build")).unwrap();
    let refused = sandbox.run_in_session(&fixture.command("rm -f *"), &|| false);
    assert!(matches!(refused, Err(Error::DirectoryGone(_))), "{refused:?}");
    assert_eq!(text(&fixture.next(&sandbox, "ls")), "precious\n");
}

fn a_server_lives_until_it_is_ended(fixture: Fixture) {
    let sandbox = fixture.sandbox();
    fixture.next(&sandbox, "nohup ACT serve address &");
    let request = "until [ -s address ]; do sleep 0.01; done; ACT connect-tcp $(cat address)";
    let reached = fixture.next(&sandbox, request);
    assert_eq!((reached.exit, &*text(&reached)), (Exit::Code(0), ""));
    sandbox.end_background();
    assert_eq!(processes_in(&fixture.project), 0);
    let missed = fixture.next(&sandbox, request);
    assert_eq!((missed.exit, missed.lost_background), (Exit::Code(1), true));

    fixture.next(&sandbox, "(trap '' TERM; setsid sleep 6000 &)");
    drop(sandbox);
    assert_eq!(processes_in(&fixture.project), 0);
}

fn a_later_command_can_kill_an_earlier_one(fixture: Fixture) {
    let sandbox = fixture.sandbox();
    let pid = text(&fixture.next(&sandbox, "sleep 6000 & printf $!"));
    let script = format!("kill {pid} && while kill -0 {pid} 2>/dev/null; do sleep 0.01; done");
    let killed = fixture.next(&sandbox, &script);
    assert_eq!((killed.exit, processes_in(&fixture.project)), (Exit::Code(0), 0));
}

fn a_timeout_spares_earlier_processes(fixture: Fixture) {
    let sandbox = fixture.sandbox();
    fixture.next(&sandbox, "sleep 6000 &");
    let timeout = Duration::from_millis(200);
    let command = Command { timeout, ..fixture.command("setsid sleep 6000 & sleep 6000") };
    assert_eq!(sandbox.run_in_session(&command, &|| false).unwrap().exit, Exit::TimedOut);
    assert_eq!(processes_in(&fixture.project), 1);
}

fn background_output_never_blocks(fixture: Fixture) {
    let sandbox = fixture.sandbox();
    fixture.next(&sandbox, "(until [ -e go ]; do sleep 0.01; done; seq 200000; touch done) &");
    let output =
        fixture.next(&sandbox, "touch go; until [ -e done ]; do sleep 0.01; done; echo mine");
    assert_eq!(text(&output), "mine\n");
    assert!(
        output.background_output.ends_with("\n200000\n") && output.background_output.len() <= 2000
    );
}
