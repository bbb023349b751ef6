//! Undo takes out just the job, and apply puts it back.

#[cfg(unix)]
mod commit;
mod flows;
mod oracle;
mod sequences;

use reasonix_testkit::{Gate, Reply};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

#[test]
fn uncommitted_work_comes_back_byte_for_byte_and_git_is_untouched() {
    let delete = Reply::call("delete_file", json!({"path": "notes.txt"}));
    let world = World::scripted([delete, fix(), shell("rm .env staged"), done()]);
    world.write("calc.sh", "stashed\n").git(&["stash", "--quiet"]);
    world.write("staged", "1\n").write(".gitignore", ".env\n").git(&["add", "."]);
    let files: [(&str, &[u8]); 4] = [
        ("notes.txt", b"\xff\xfemine\r\n\0"),
        ("calc.sh", b"# mine\r\nadd() {\n  echo $(($1 - $2))\n}"),
        ("staged", b"2\n"),
        (".env", b"A=1\n"),
    ];
    for (path, bytes) in files {
        world.write(path, bytes);
    }
    let repository = files_in(&world.path(".git"));
    let mut host = Host::of(&world);
    let job = host.run("Fix add", json!({}));
    assert!(!world.exists("notes.txt"));

    let undone = host.undo(&job);

    assert_eq!(undone["status"], "undone");
    assert_eq!(undone["files"], json!([".env", "calc.sh", "notes.txt", "staged"]));
    files.iter().for_each(|(path, bytes)| assert_eq!(world.read_bytes(path), *bytes, "{path}"));
    assert!(files_in(&world.path(".git")) == repository);
    assert_has(host.result(job.job_id()).string("summary"), "since undone");
}

#[test]
fn a_second_undo_says_so_if_the_changes_have_come_back() {
    let world = World::scripted([fix(), done()]);
    let mut host = Host::of(&world);
    let job = host.run("Fix add", json!({}));
    host.undo(&job);
    assert_eq!(warnings(&host.undo(&job).json), [""; 0]);
    world.write("calc.sh", FIXED);

    assert_warns(&host.undo(&job), "apply the job and then undo it");

    assert_eq!(world.read("calc.sh"), FIXED);
    host.apply(&job);
    assert_eq!(host.undo(&job)["files"], json!(["calc.sh"]));
    assert_has(world.read("calc.sh"), "$1 - $2");
}

#[test]
fn a_conflict_writes_nothing_and_can_be_tried_again() {
    let world = World::scripted([write_file("added", "x\n"), fix(), done()]);
    let mut host = Host::of(&world);
    let job = host.run("Fix add", json!({}));
    let rewritten = FIXED.replace("$1 + $2", "$2 + $1");
    world.write("calc.sh", &rewritten);

    let refused = host.undo(&job);

    assert_eq!(
        (&refused["status"], &refused["conflicts"]),
        (&json!("conflict"), &json!(["calc.sh"]))
    );
    assert_eq!((world.read("calc.sh"), world.exists("added")), (rewritten, true));
    world.write("calc.sh", FIXED);
    assert_eq!(host.undo(&job)["status"], "undone");
    assert_eq!((world.read("calc.sh").as_str(), world.exists("added")), (BROKEN, false));
}

#[test]
fn later_edits_survive_undo_and_apply_however_often_they_are_asked_for() {
    let world = World::scripted([fix(), done()]);
    let mut host = Host::of(&world);
    let job = host.run("Fix add", json!({"verify": VERIFY}));
    world.write("calc.sh", format!("{FIXED}# later\n"));

    for _ in 0..2 {
        assert_eq!(host.undo(&job)["status"], "undone");
        assert_eq!(world.read("calc.sh"), format!("{BROKEN}# later\n"));
    }
    for _ in 0..2 {
        let applied = host.apply(&job);
        assert_eq!(
            (&applied["status"], &applied["verify"]["exit"]),
            (&json!("applied"), &json!(0))
        );
        assert_eq!(world.read("calc.sh"), format!("{FIXED}# later\n"));
    }
}

#[test]
fn a_resumed_job_carries_its_chains_work_unless_that_was_undone() {
    let world = World::scripted([
        fix(),
        done(),
        write_file("a", "1\n"),
        done(),
        write_file("b", "2\n"),
        done(),
    ]);
    let mut host = Host::of(&world);
    let first = host.run("Fix add", json!({}));
    let second = host.resume(&first);
    assert_eq!(second["touchedFiles"], json!(["a", "calc.sh"]));

    host.undo(&second);
    assert_eq!(world.git(&["status", "--porcelain"]), "");

    assert_eq!(host.resume(&second)["touchedFiles"], json!(["b"]));
    assert!(world.model.last_request().mentions("have been undone"));
}

#[test]
fn git_clean_loses_no_ignored_folder() {
    let world = World::scripted([shell("git clean -fdx -e .reasonix"), done()]);
    world.write(".gitignore", "private/\nnode_modules/\n").commit("Ignore");
    world.write("private/ideas/plan.md", "mine\n").write("node_modules/a/index.js", "");
    let mut host = Host::of(&world);
    let job = host.run("Tidy", json!({}));
    assert_eq!(job["changes"], json!(["D private/ideas/plan.md -1"]));

    let undone = host.undo(&job);

    assert_eq!(world.read("private/ideas/plan.md"), "mine\n");
    assert!(world.exists("node_modules/a/index.js"));
    assert_warns(&job, "deleted files in node_modules");
    assert_eq!(undone["files"], json!(["node_modules", "private/ideas/plan.md"]));
}

#[test]
fn a_running_job_cannot_be_undone() {
    let gate = Gate::new();
    let world = World::scripted([fix(), done().after(&gate)]);
    let mut host = Host::of(&world);
    let id = host.start("Fix add", json!({}));
    world.model.wait_for_requests(2);

    let refused = host.0.call("reasonix_changes", json!({"job_id": id, "action": "undo"}));

    assert!(refused.is_error && refused.text.contains("cancel it first"), "{}", refused.text);
    assert_eq!(world.read("calc.sh"), FIXED);
    gate.open();
    host.result(&id);
}

#[test]
fn a_chain_that_is_applied_again_can_be_undone_from_its_first_job() {
    let world = World::scripted([fix(), done(), write_file("added", "x\n"), done()]);
    let mut host = Host::of(&world);
    let first = host.run("Fix add", json!({}));
    let second = host.resume(&first);
    host.undo(&second);
    host.apply(&second);

    assert_eq!(host.undo(&first)["files"], json!(["calc.sh"]));

    assert_eq!((world.read("calc.sh").as_str(), world.exists("added")), (BROKEN, true));
}

#[test]
fn undoing_an_applied_chain_undoes_each_of_its_isolated_jobs() {
    let world = World::scripted([fix(), done(), write_file("added", "x\n"), done()]);
    let mut host = Host::of(&world);
    let first = host.run("Fix add", json!({"isolate": true}));
    let second = host.resume(&first);
    host.apply(&second);

    host.undo(&second);

    assert_has(host.result(first.job_id()).string("summary"), "since undone");
}

#[test]
fn a_formatter_in_verify_does_not_stand_in_the_way_of_undo() {
    for isolate in [false, true] {
        let world = World::scripted([write_file("new", "x=1\n"), fix(), done()]);
        world.write("tool.sh", "[ ! -f new ] || echo 'x = 1' > new\n");
        let mut host = Host::of(&world);
        let job = host.run("Fix add", json!({"verify": "sh tool.sh format", "isolate": isolate}));
        assert_has(host.show(&job, "diff"), "+x = 1");
        host.apply(&job);

        assert_eq!(host.undo(&job)["status"], "undone");

        assert_eq!((world.read("calc.sh").as_str(), world.exists("new")), (BROKEN, false));
    }
}

#[test]
fn last_is_the_last_job_that_was_no_review() {
    let world = World::scripted([fix(), done(), Reply::text("BLOCK: untested")]);
    world.job(json!({}));
    let review = world.cli(&["review", "--job", "last", "--json"]).json();

    assert_eq!(world.cli(&["review", "--job", "last", "--json"]).json()["verdict"], "BLOCK");
    let refused = world.cli(&["undo", review["job_id"].as_str().unwrap()]);
    assert_has(refused.stderr, "is a review");
    world.cli(&["undo", "last"]);
    assert_eq!(world.read("calc.sh"), BROKEN);
}

#[test]
fn undo_without_an_id_passes_over_jobs_that_have_nothing_to_undo() {
    for arguments in [&["undo", "--json"][..], &["undo", "last", "--json"]] {
        let world = World::scripted([fix(), done(), done()]);
        let mut host = Host::of(&world);
        let fixed = host.run("Fix add", json!({}));
        let idle = host.run("Look around", json!({}));

        let undone = world.cli(arguments).json();

        assert_eq!(undone["job_id"], fixed.job_id());
        assert_eq!(world.read("calc.sh"), BROKEN);
        assert_eq!(world.cli(&["show", "--json"]).json()["job_id"], idle.job_id());
    }
}

impl World {
    /// Gives the user a name in git, for commits that the test's own helper doesn't make.
    pub(crate) fn signed_in(&self) -> &Self {
        self.write(
            self.home().join(".gitconfig"),
            "[user]\nname = A User\nemail = user@example.com\n",
        );
        self
    }
}
