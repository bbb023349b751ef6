//! Old jobs and caches go; live jobs and unapplied work never do.

use std::fs::{self, File};
use std::path::PathBuf;
use std::thread;
use std::time::SystemTime;

use reasonix_testkit::{Gate, MockModel, Reply, wait_until};
use serde_json::{Value, json};

use super::rig::*;
use crate::support::*;

const EVERYTHING: [&str; 2] = ["--older-than", "0"];

fn gc(world: &World, options: &[&str]) -> Value {
    world.cli(&[&["gc", "--json"], options].concat()).json()
}

/// Runs a job, and returns its id once its worker has gone.
fn finished(world: &World, arguments: Value) -> String {
    let id = world.job(arguments).job_id().to_owned();
    wait_for_release(world, &id);
    id
}

fn cache(world: &World) -> PathBuf {
    let mut projects = fs::read_dir(state_dir(world).join("projects")).unwrap();
    projects.next().unwrap().unwrap().path().join("cache")
}

/// A file that counts as this large, and takes no room.
fn inflate(path: PathBuf, mebibytes: u64) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    File::create(path).unwrap().set_len(mebibytes << 20).unwrap();
}

fn backdate(world: &World, id: &str, hours: u64) {
    let path = job_dir(world, id).join("record.json");
    let mut record = read_json(&path);
    let then = jiff::Timestamp::now() - std::time::Duration::from_hours(hours);
    record["state"]["ended"]["at"] = json!(then);
    world.write(path, record.to_string());
}

#[test]
fn gc_removes_ended_jobs_but_no_live_one_and_no_unapplied_work() {
    let gate = Gate::new();
    let world = World::scripted([done(), fix(), done(), write("a", "a\n"), done().after(&gate)]);
    let old = finished(&world, json!({}));
    let held = finished(&world, json!({"isolate": true}));
    let mut host = world.host();
    let live = host.begin(json!({}));
    world.model.wait_for_requests(5);

    assert_eq!(gc(&world, &[])["removed"], 0);
    assert_eq!(gc(&world, &["--older-than", "0", "--dry-run"])["removed"], 1);
    assert!(!host.status(&old).is_error);
    let swept = gc(&world, &EVERYTHING);

    assert_eq!((&swept["removed"], &swept["unapplied"]), (&json!(1), &json!([held])));
    assert!(host.status(&old).is_error && !world.exists(format!(".reasonix/jobs/{old}.json")));
    gate.open();
    assert_eq!(host.result(&live)["changes"], json!(["A a +1"]));
    assert_eq!(host.changes(&held, "apply")["status"], "applied");
    assert_eq!(world.read("calc.sh"), FIXED);
}

#[test]
fn an_isolated_chain_can_go_once_its_last_job_is_applied() {
    let world = World::scripted([fix(), done(), done()]);
    let mut host = world.host();
    let second = host.resume(&finished(&world, json!({"isolate": true})), json!({}));
    host.changes(second.job_id(), "apply");
    wait_for_release(&world, second.job_id());

    assert_eq!(gc(&world, &EVERYTHING)["removed"], 2);
}

#[test]
fn the_only_copy_of_a_users_file_stays_for_the_full_age_whatever_its_size() {
    let world = World::scripted([fix(), done(), shell("rm -r data"), done()]);
    world.write(".gitignore", "data/\n").commit("Ignore").write("data/measurements", "1 2 3\n");
    let (fixer, deleter) = (finished(&world, json!({})), finished(&world, json!({})));
    for id in [&fixer, &deleter] {
        backdate(&world, id, 2);
        inflate(job_dir(&world, id).join("ballast"), 1200);
    }

    assert_eq!(gc(&world, &[])["removed"], 1, "git has what the other job overwrote");

    assert_eq!(world.host().changes(&deleter, "undo")["status"], "undone");
    assert_eq!(world.read("data/measurements"), "1 2 3\n");
    assert_eq!(gc(&world, &[])["removed"], 1);
    assert_eq!(
        walk(&state_dir(&world).join("log")).iter().filter(|it| it.is_dir()).count(),
        1,
        "no operation is left"
    );
}

#[test]
fn the_copies_of_a_running_job_push_no_older_job_out() {
    let world = World::scripted([done(), Reply::silence()]);
    let old = finished(&world, json!({}));
    backdate(&world, &old, 2);
    let mut host = world.host();
    let running = host.begin(json!({}));
    world.model.wait_for_requests(2);
    inflate(job_dir(&world, &running).join("scratch/dataset"), 5);

    gc(&world, &["--max-size", "2"]);

    assert!(job_dir(&world, &old).exists());
    host.stop(&running);
}

#[test]
fn a_job_stays_for_as_long_as_one_that_builds_on_it() {
    let world = World::scripted([fix(), done(), write("a", "a\n"), done()]);
    let (first, mut host) = (finished(&world, json!({})), world.host());
    let second = host.resume(&first, json!({}));
    backdate(&world, &first, 31 * 24);

    assert_eq!(gc(&world, &[])["removed"], 0);

    assert_eq!(host.changes(second.job_id(), "undo")["files"], json!(["a", "calc.sh"]));
}

#[test]
fn a_cache_counts_towards_the_size_and_goes_only_when_its_project_is_idle() {
    let world = World::scripted([fix(), done(), Reply::silence()]);
    let old = finished(&world, json!({}));
    backdate(&world, &old, 2);
    let mut host = world.host();
    let live = host.begin(json!({}));
    world.model.wait_for_requests(3);
    let build = cache(&world).join("commands/build");
    inflate(build.clone(), 5);

    assert!(gc(&world, &["--max-size", "2"])["kept_bytes"].as_u64().unwrap() > 5 << 20);
    host.stop(&live);
    wait_for_release(&world, &live);
    gc(&world, &["--max-size", "9"]);
    assert!(build.exists());
    let swept = gc(&world, &["--max-size", "2"]);

    assert!(!build.exists() && swept["freed_bytes"].as_u64().unwrap() >= 5 << 20);
    assert_eq!(host.changes(&old, "undo")["status"], "undone");
    assert_eq!(world.read("calc.sh"), BROKEN);
}

#[test]
fn a_dead_job_is_recovered_before_the_cache_with_its_old_bytes_goes() {
    let world = World::scripted([shell(&format!("echo lost > notes.txt; {}", pause_at("up")))]);
    allow_signals(&world);
    world.write("notes.txt", "uncommitted\n");
    let id = world.host().begin(json!({}));
    wait_for_file(&world, "up.signal");
    kill_worker(&world, &id);

    gc(&world, &["--max-size", "0"]);

    assert!(!cache(&world).exists());
    assert_eq!(world.host().changes(&id, "undo")["status"], "undone");
    assert_eq!(world.read("notes.txt"), "uncommitted\n");
}

#[cfg(unix)]
#[test]
fn a_finishing_job_applies_the_automatic_bound_on_age_and_size() {
    let world = World::new(MockModel::always(done()));
    let [aged, large, recent] = [(); 3].map(|()| finished(&world, json!({})));
    let stamp = state_dir(&world).join("swept");
    wait_until("the first sweep", || stamp.exists());
    wait_for_no_process(&world);
    backdate(&world, &aged, 31 * 24);
    backdate(&world, &large, 2);
    backdate(&world, &recent, 2);
    inflate(job_dir(&world, &large).join("ballast"), 1100);
    inflate(cache(&world).join("ballast"), 1100);
    File::open(stamp).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();

    // Nobody reads its result, as that may hold the cache, which a sweep then leaves for the next.
    world.host().begin(json!({}));

    wait_until("the sweep ends", || !cache(&world).exists());
    let remains = [aged, large, recent].map(|id| job_dir(&world, &id).exists());
    assert_eq!(remains, [false, false, true]);
}

#[test]
fn a_job_does_not_wait_for_a_sweep() {
    let world = World::new(MockModel::always(done()));
    finished(&world, json!({}));
    let sweep = File::create(state_dir(&world).join("sweep.lock")).unwrap();
    sweep.lock().unwrap();

    assert_eq!(world.job(json!({}))["status"], "completed");
}

#[test]
fn jobs_that_start_or_resume_among_sweeps_lose_nothing() {
    let world = World::new(MockModel::with(|request| match request.turn() {
        0 => shell(&format!("echo new > {}", prompt(request))),
        _ => done(),
    }));
    let work = || {
        let mut host = world.host();
        for name in ["a", "b", "c", "d"] {
            world.write(name, "old\n");
            let first = host.begin(json!({"prompt": name}));
            host.result(&first);
            let resumed = host.resume(&first, json!({}));
            assert_eq!(resumed["changes"], json!([format!("M {name} +1 -1")]), "{}", resumed.text);
            host.changes(resumed.job_id(), "undo");
            assert_eq!(world.read(name), "old\n");
        }
    };

    thread::scope(|scope| {
        let working = scope.spawn(work);
        while !working.is_finished() {
            gc(&world, &["--max-size", "0"]);
        }
    });
}
