//! A job's files and processes.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr;

use reasonix_testkit::wait_until;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_ALL_ACCESS};

use super::*;

/// The server reads a job's record while the worker replaces it. `REASONIX_JOBS_IN_A_ROW` asks for more.
#[test]
fn jobs_in_a_row_all_complete() {
    let count = env::var("REASONIX_JOBS_IN_A_ROW").map_or(12, |count| count.parse().unwrap());
    let world = World::new(MockModel::with(|request| match request.turn() {
        0 => read("calc.sh"),
        1 => write_file(request.task().lines().next_back().unwrap(), "new"),
        _ => done(),
    }));
    let mut host = world.host();

    for number in 0..count {
        let file = format!("{number}.txt");
        let result = host.call("reasonix_start_task", json!({"prompt": file, "wait": 50}));
        assert_eq!(result["status"], "completed", "job {number}: {}", result.text);
        assert_eq!(result["touchedFiles"], json!([file]));
    }
}

#[test]
fn a_file_is_replaced_once_a_scanner_lets_go_of_it() {
    let scratch = Scratch::without_git();
    scratch.write("record", "old").write("draft", "new");
    let mut scanner = File::options().read(true).share_mode(0).open(scratch.path("record")).ok();
    let mut tries = 0;

    let replace = || {
        tries += 1;
        scanner.take_if(|_| tries > 2);
        fs::rename(scratch.path("draft"), scratch.path("record"))
    };
    reasonix_base::when_free(replace).unwrap();

    assert!(tries > 2);
    assert_eq!(scratch.read("record"), "new");
}

#[test]
fn cancel_ends_a_command_and_keeps_the_changes_for_undo() {
    let scratch = Scratch::without_git();
    let held = scratch.root().join("held");
    // The inner cmd.exe is no child of ours. It has the file open for as long as it lives.
    let command = shell(&format!("cmd /c endless.bat > \"{}\"", held.display()));
    let world = World::on(scratch, MockModel::scripted([fix(), command]));
    world.write("calc.sh", BROKEN);
    world.write("endless.bat", ":again\r\nping -n 2 127.0.0.1\r\ngoto again\r\n");
    let is_held = || File::options().read(true).share_mode(0).open(&held).is_err();
    let mut host = with_cmd(&world);
    let id = host.start("Fix add", json!({}));
    wait_until("the command runs", || held.metadata().is_ok_and(|it| it.len() > 0));
    assert!(is_held());

    let cancelled = host.0.call("reasonix_cancel_task", json!({"job_id": id}));

    assert_eq!(cancelled["status"], "cancelled");
    wait_until("the command has ended", || !is_held());
    assert_eq!(world.read("calc.sh"), FIXED);
    assert_eq!(host.undo(&cancelled)["status"], "undone");
    assert_eq!(world.read("calc.sh"), BROKEN);
}

#[test]
#[allow(unsafe_code, reason = "only a system call makes a Job Object")]
fn a_job_that_cannot_leave_the_hosts_job_object_says_so_and_can_be_resumed() {
    let world = World::new(MockModel::with(|request| match request.turn() {
        0 => fix(),
        1 if !request.mentions("Go on") => shell("sleep 400"),
        _ => done(),
    }));
    let mut host = world.host();
    // SAFETY: null attributes and name are allowed, and both handles are new.
    let job_object = unsafe {
        let job_object = OwnedHandle::from_raw_handle(CreateJobObjectW(ptr::null(), ptr::null()));
        let server = OwnedHandle::from_raw_handle(OpenProcess(PROCESS_ALL_ACCESS, 0, host.pid()));
        assert_ne!(AssignProcessToJobObject(job_object.as_raw_handle(), server.as_raw_handle()), 0);
        job_object
    };

    let started = host.call("reasonix_start_task", json!({"prompt": "Fix add"}));
    assert_has(started["warnings"].to_string(), "may end when the host exits");
    wait_until("the fix is made", || world.model.request_count() == 2);
    // SAFETY: the handle is open.
    assert_ne!(unsafe { TerminateJobObject(job_object.as_raw_handle(), 1) }, 0);

    let mut host = Host::of(&world);
    assert_has(host.result(started.job_id()).text, "The worker process died");
    let resume = json!({"job_id": started.job_id(), "instruction": "Go on", "verify": VERIFY});
    let resumed = host.0.call("reasonix_resume_task", resume);
    assert_outcome(&host.result(resumed.job_id()), "verified");
}
