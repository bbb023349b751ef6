//! Two jobs and a user change one tree at once. Undoing a job removes exactly its own work, or
//! reports a conflict and writes nothing.
//!
//! Each of the three has files of its own, with its letter in their names, in directories that they
//! share. Each also has a line of one common file.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;
use reasonix_testkit::{MockModel, wait_until};
use serde_json::json;

use super::*;
use crate::jobs::rig::kill_worker;

const TURNS: usize = 8;
const COMMON: &str = "a-line\n.\n.\nb-line\n.\n.\nu-line\n";

fn any_name(random: &mut Rng, who: char) -> String {
    let place = random.choice(["", "src/", "ignored/"]).unwrap();
    let name = random.choice(["1", "2", "3.ignored", "dir", "dir/inner"]).unwrap();
    format!("{place}{who}-{name}")
}

/// Many make no sense, and fail as a model's do.
fn any_script(random: &mut Rng, who: char) -> String {
    let operation = |_| {
        let (path, other, text) = (any_name(random, who), any_name(random, who), random.u16(..));
        let map =
            format!("import mmap; f = open('{path}', 'r+b'); mmap.mmap(f.fileno(), 0)[0] = 35");
        match random.u8(..14) {
            0 | 1 => format!("echo {text} > {path}"),
            2 => format!("echo {text} >> {path}"),
            3 => format!("sed -i s/^/{text}/ {path}"),
            4 | 5 => format!("mv -T {path} {other}"),
            6 => format!("rm -r {path}"),
            7 => format!("ln -T {path} {other}"),
            8 => format!("ln -sT {who}-1 {path}"),
            9 => format!("chmod {} {path}", random.choice([700, 755, 770]).unwrap()),
            10 => format!("mkdir -p {path}"),
            11 => format!("yes {text} | head -c 300000 > {path}"),
            12 => format!("cp -RT {path} {other}"),
            _ => format!("python3 -S -c \"{map}\""),
        }
    };
    (0..5).map(operation).collect::<Vec<_>>().join("; ")
}

fn any_reply(random: &mut Rng, who: char) -> Reply {
    let (path, other) = (any_name(random, who), any_name(random, who));
    match random.u8(..8) {
        0 => write_file(&path, "by a tool\n"),
        1 => Reply::call("move_file", json!({"source": path, "destination": other})),
        2 => Reply::call("delete_file", json!({"path": path})),
        3 => edit("common", &format!("{who}-line"), &format!("{who}-line+")),
        _ => shell(&any_script(random, who)),
    }
}

fn belongs_to(path: &Path, who: char) -> bool {
    path.iter().any(|name| name.to_str().unwrap().starts_with(&format!("{who}-")))
}

/// `REASONIX_OWNERSHIP_SEEDS=100` is the full run.
#[test]
fn undoing_one_of_two_jobs_beside_a_user_removes_exactly_its_own_work() {
    let seeds = env::var("REASONIX_OWNERSHIP_SEEDS").map_or(6, |count| count.parse().unwrap());
    for (seed, sandbox) in (0..seeds).zip(sandboxes().iter().cycle()) {
        println!("seed {seed}");
        play(&mut Rng::with_seed(seed), sandbox);
    }
}

fn play(random: &mut Rng, sandbox: &str) {
    let scripts =
        ['a', 'b'].map(|who| (0..TURNS).map(|_| any_reply(random, who)).collect::<Vec<_>>());
    let world = World::new(MockModel::with(move |request| {
        let script = &scripts[usize::from(request.task().ends_with("Last"))];
        script.get(request.turn()).cloned().unwrap_or_else(done)
    }));
    for (who, place) in
        ['a', 'b', 'u'].into_iter().flat_map(|who| ["", "src/", "ignored/"].map(|it| (who, it)))
    {
        for name in ["1", "3.ignored", "dir/inner"] {
            world.write(format!("{place}{who}-{name}"), format!("{place}{name}\n"));
        }
    }
    world.write("common", COMMON).write(".gitignore", "ignored/\n*.ignored\n").commit("More");
    let start = picture(&world);
    let mut host = Host::under(&world, sandbox);
    let (mut user, is_over) = (random.fork(), AtomicBool::new(false));

    let jobs = thread::scope(|scope| {
        scope.spawn(|| {
            for _ in (0..4 * TURNS).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                Ran::of(world.command("sh").args(["-c", &any_script(&mut user, 'u')]));
            }
        });
        let ids = ["First", "Last"].map(|prompt| host.start(prompt, json!({})));
        if random.bool() {
            let requests = random.usize(2..TURNS);
            wait_until("the jobs are under way", || world.model.requests().len() >= requests);
            // Lands the kill inside a call.
            thread::sleep(Duration::from_micros(1 << random.u32(8..16)));
            kill_worker(&world, &ids[0]);
        }
        let jobs = ids.map(|id| host.result(&id));
        is_over.store(true, Ordering::Relaxed);
        jobs
    });
    world.write("common", world.read("common").replace("u-line", "u-line+"));

    for (job, who) in jobs.iter().zip(['a', 'b']) {
        let touched = job["touchedFiles"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let mut own = touched.filter(|path| *path != "common");
        assert!(own.clone().all(|path| belongs_to(Path::new(path), who)), "{}", job.text);
        let is_plain =
            |path: &&str| world.path(path).symlink_metadata().is_ok_and(|it| it.is_file());
        if let Some(path) = own.find(is_plain) {
            let jobs_version = world.read_bytes(path);
            world.write(path, "\0the user's\n");
            let before = picture(&world);
            let undone = host.undo(job);
            if undone["status"] == "conflict" {
                assert_same(&picture(&world), &before);
                world.write(path, jobs_version);
            } else {
                // The job changed only the mode.
                assert_eq!(world.read(path), "\0the user's\n");
                world.write(path, jobs_version);
                host.apply(job);
            }
        }

        let mut expected = picture(&world);
        expected.retain(|path, _| !belongs_to(path, who));
        expected.extend(start.clone().into_iter().filter(|(path, _)| belongs_to(path, who)));
        let line = format!("{who}-line");
        let lines = world.read("common");
        let lines =
            lines.lines().map(|it| format!("{}\n", if it.starts_with(&line) { &line } else { it }));
        expected.get_mut(Path::new("common")).unwrap().1 = lines.collect::<String>().into();
        let undone = host.undo(job);
        assert_eq!(undone["status"], "undone", "{}", undone.text);
        assert_same(&picture(&world), &expected);
    }
}
