//! Where writes cannot be watched, every difference is named, and nothing is lost.

use reasonix_testkit::McpClient;
use serde_json::json;

use super::*;

fn unwatched(world: &World) -> Host {
    Host(McpClient::connect(world.reasonix().arg("serve").env("REASONIX_NO_WATCH", "1")))
}

#[test]
fn a_change_that_may_be_the_users_is_named_and_undo_sets_it_aside() {
    let world = World::scripted([fix(), shell(HOLD), done()]);
    world.write(".gitignore", ".env*\n*.db\n").write("app.db", "rows\n");
    let mut host = unwatched(&world);
    let id = host.start("Fix add", json!({"verify": VERIFY, "write": ["calc.sh"]}));
    await_hold(&world.project());
    by_hand(&world, "echo A=1 > .env.local; echo more >> app.db");
    release(&world.project());

    let job = host.result(&id);
    let undone = host.undo(&job);

    assert_outcome(&job, "verified");
    assert_warns(&job, ".env.local, app.db: changed during a command, but perhaps not by it.");
    assert_eq!(undone["files"], json!([".env.local", "app.db", "calc.sh"]));
    let told = warnings(&undone.json);
    let dir = told.iter().find_map(|it| it.split_once(" are in ")).unwrap().1.trim_end_matches('.');
    assert_eq!(world.read(format!("{dir}/.env.local")), "A=1\n");
    assert_eq!(world.read(format!("{dir}/app.db")), "rows\nmore\n");
}

#[test]
fn ignored_files_come_back_however_they_were_changed() {
    let world = World::scripted([shell("sed -E -i s/a/b/ .idea/*.xml; rm -rf data"), done()]);
    world.write(".gitignore", ".idea/\ndata/\n").write(".idea/misc.xml", "a\n");
    (0..600).for_each(|n| {
        world.write(format!("data/{n}"), "x\n");
    });
    let before = picture(&world);
    let mut host = unwatched(&world);
    let job = host.run("Tidy", json!({}));
    assert_warns(&job, ".idea/misc.xml");
    host.undo(&job);
    assert_same(&picture(&world), &before);
}

#[test]
fn a_worker_that_is_killed_in_a_command_is_measured_from_its_snapshot() {
    let world = World::scripted([shell(&format!("rm check.sh; {HOLD}"))]);
    let before = picture(&world);
    let mut host = unwatched(&world);
    let id = host.start("Tidy", json!({}));
    await_hold(&world.project());
    crash(&world, &id);
    let job = host.result(&id);
    assert_eq!(job["changes"], json!(["D check.sh -3"]));
    host.undo(&job);
    assert_same(&picture(&world), &before);
}
