//! What users see when an undo or an apply meets their own moves. Each flow's replies are in a
//! snapshot, and are the same with and without namespaces.

use std::fmt::Write;
use std::fs;

use reasonix_testkit::{McpClient, Reply, ToolResult};
use serde_json::{Value, json};

use crate::scenes::*;
use crate::support::*;

/// A host that writes down each reply, and each of the user's moves.
pub(super) struct Flow<'a> {
    world: &'a World,
    pub(super) host: Host,
    ids: Vec<String>,
    text: String,
}

impl<'a> Flow<'a> {
    pub(super) fn new(world: &'a World, sandbox: &str) -> Self {
        Self {
            world,
            host: Host::under(world.signed_in(), sandbox),
            ids: Vec::new(),
            text: String::new(),
        }
    }

    pub(super) fn start(&mut self, arguments: Value) -> ToolResult {
        let job = self.host.run("Fix add. It subtracts.", arguments.clone());
        self.ended(&format!("start {arguments}"), job)
    }

    fn resume(&mut self, job: &ToolResult) -> ToolResult {
        let resumed = self.host.resume(job);
        self.ended(&format!("resume {}", job.job_id()), resumed)
    }

    fn ended(&mut self, call: &str, job: ToolResult) -> ToolResult {
        self.ids.push(job.job_id().into());
        writeln!(self.text, "{call}\n  {} {} {}", job.job_id(), job["outcome"], job["changes"])
            .unwrap();
        job
    }

    pub(super) fn call(&mut self, job: &ToolResult, action: &str, mut more: Value) -> ToolResult {
        let shown = if more == json!({}) { String::new() } else { format!(" {more}") };
        (more["job_id"], more["action"]) = (job.job_id().into(), action.into());
        let reply = self.host.0.call("reasonix_changes", more);
        writeln!(self.text, "{action} {}{shown}\n  {}", job.job_id(), reply.text).unwrap();
        reply
    }

    /// Runs a script as the user, and notes what it prints.
    pub(super) fn user(&mut self, script: &str) -> String {
        let ran = Ran::of(self.world.command("sh").args(["-ec", script]));
        assert_eq!(ran.code, 0, "{script}: {ran:?}");
        writeln!(self.text, "$ {script}").unwrap();
        ran.stdout.lines().for_each(|line| writeln!(self.text, "  {line}").unwrap());
        ran.stdout
    }

    #[track_caller]
    pub(super) fn assert_as(self, name: &str) {
        let ids = self.ids.iter().zip('A'..);
        let text =
            ids.fold(self.text, |text, (id, letter)| text.replace(id, &format!("JOB-{letter}")));
        let text = regex::Regex::new("[0-9a-f]{40}").unwrap().replace_all(&text, "COMMIT");
        insta::allow_duplicates! { insta::assert_snapshot!(name, text) }
    }
}

/// Plays a flow in each sandbox, on a fresh project.
fn play(name: &str, replies: &[Reply], script: impl Fn(&mut Flow, &World)) {
    for sandbox in sandboxes() {
        let world = World::scripted(replies.to_vec());
        let mut flow = Flow::new(&world, sandbox);
        script(&mut flow, &world);
        flow.assert_as(name);
    }
}

#[test]
fn a_fix_that_the_user_redid_by_hand_outlasts_an_undo_of_the_resume() {
    play("redone_by_hand", &[fix(), done(), write_file("added", "x\n"), done()], |flow, world| {
        let first = flow.start(json!({}));
        let second = flow.resume(&first);
        flow.call(&first, "undo", json!({}));
        flow.user("sed -i.bak 's/ - / + /' calc.sh; rm calc.sh.bak");
        flow.call(&second, "undo", json!({}));
        assert_eq!((world.read("calc.sh").as_str(), world.exists("added")), (FIXED, false));
    });
}

#[test]
fn an_isolated_chain_that_was_applied_job_by_job_is_undone_as_a_whole() {
    play(
        "applied_in_parts",
        &[fix(), done(), write_file("added", "x\n"), done()],
        |flow, world| {
            let first = flow.start(json!({"isolate": true}));
            flow.call(&first, "apply", json!({}));
            let second = flow.resume(&first);
            flow.call(&second, "apply", json!({}));
            flow.call(&second, "undo", json!({}));
            assert_eq!(world.git(&["status", "--porcelain"]), "");
        },
    );
}

#[test]
fn an_undo_on_another_branch_says_so_and_works_on_the_right_one() {
    play("other_branch", &[fix(), done()], |flow, world| {
        let job = flow.start(json!({}));
        flow.user("git switch -qc work; git commit -qam Fix; git switch -q -");
        flow.call(&job, "undo", json!({}));
        assert_has(flow.host.result(job.job_id()).string("summary"), "since undone");
        flow.user("git switch -q work");
        assert_has(flow.host.result(job.job_id()).string("summary"), "Changed 1 file;");
        flow.call(&job, "undo", json!({}));
        assert_eq!(world.read("calc.sh"), BROKEN);
    });
}

#[test]
fn a_second_apply_brings_back_what_is_gone_and_not_what_was_moved() {
    let add = shell("printf 'double() {\\n  echo $(($1 * 2))\\n}\\n' >> calc.sh");
    play("applied_twice", &[add, done()], |flow, world| {
        let job = flow.start(json!({"isolate": true}));
        flow.call(&job, "apply", json!({}));
        for place in [
            "(tail -n 3 calc.sh; head -n 3 calc.sh) > new; mv new calc.sh",
            "head -n 3 calc.sh > more.sh; git checkout -q calc.sh",
        ] {
            flow.user(place);
            let before = world.read("calc.sh");
            flow.call(&job, "apply", json!({}));
            assert_eq!(world.read("calc.sh"), before);
        }
        flow.user("rm more.sh");
        flow.call(&job, "apply", json!({}));
        assert_eq!(world.read("calc.sh").matches("double").count(), 1);
    });
}

#[test]
fn part_of_a_job_is_undone_and_applied_by_its_paths() {
    let replies = [fix(), write_file("doc/a.md", "a\n"), write_file("doc/b.md", "b\n"), done()];
    play("paths", &replies, |flow, world| {
        let job = flow.start(json!({}));
        flow.call(&job, "undo", json!({"paths": ["docs"]}));
        flow.call(&job, "undo", json!({"path": "doc"}));
        flow.call(&job, "undo", json!({"paths": ["./doc/"]}));
        assert_eq!(world.git(&["status", "--porcelain"]), " M calc.sh\n");
        assert!(!world.exists("doc"));
        assert_has(
            flow.host.result(job.job_id()).string("summary"),
            "only a part is in the project",
        );
        flow.user("mkdir doc; echo b > doc/b.md");
        flow.call(&job, "apply", json!({"paths": ["doc/a.md"]}));
        flow.call(&job, "undo", json!({}));
        assert_eq!(flow.user("git status --porcelain -uall"), "?? doc/b.md\n");
    });
}

#[test]
fn undo_restores_the_file_that_the_jobs_new_test_deleted() {
    let replies = [write_file("cleanup_test.sh", "rm -f notes.txt\n"), fix(), done()];
    for sandbox in sandboxes() {
        let world = World::scripted(replies.clone());
        world.write("notes.txt", "mine\n");
        let mut host = Host::under(&world, sandbox);
        let job = host.run("Fix", json!({"verify": format!("sh cleanup_test.sh; {VERIFY}")}));
        assert_warns(&job, "which undo restores: notes.txt");

        assert_eq!(host.undo(&job)["files"], json!(["calc.sh", "cleanup_test.sh", "notes.txt"]));

        assert_eq!(world.read("notes.txt"), "mine\n");
    }
}

#[cfg(unix)]
#[test]
fn undo_apply_and_resume_work_from_a_renamed_folder() {
    for sandbox in sandboxes() {
        let world = World::scripted([fix(), done(), write_file("added", "x\n"), done()]);
        let mut host = Host::under(&world, sandbox);
        let job = host.run("Fix add", json!({"verify": VERIFY}));
        host.undo(&job);
        drop(host);
        crate::jobs::rig::wait_for_no_process(&world);
        let renamed = world.root().join("renamed");
        fs::rename(world.project(), &renamed).unwrap();
        let mut server = world.reasonix();
        server.arg("serve").current_dir(&renamed).env("REASONIX_NO_NAMESPACES", sandbox);
        let mut host = Host(McpClient::connect(&mut server));

        assert_eq!(host.apply(&job)["verify"]["exit"], 0);
        let resumed = host.resume(&job);

        assert_eq!(
            (&resumed["cwd"], world.read(renamed.join("added"))),
            (&json!(renamed), "x\n".into())
        );
        assert_eq!(host.undo(&resumed)["files"], json!(["added", "calc.sh"]));
        assert!(!world.project().exists());
    }
}

#[test]
fn the_command_line_takes_paths_from_where_it_is_typed() {
    let world = World::scripted([
        fix(),
        write_file("doc/a.md", "a\n"),
        write_file("doc/b.md", "b\n"),
        done(),
    ]);
    world.job(json!({}));
    let in_doc = |arguments: &[&str]| {
        Ran::of(world.reasonix().args(arguments).current_dir(world.path("doc")))
    };

    assert_eq!(in_doc(&["undo", "a.md", "--json"]).json()["files"], json!(["doc/a.md"]));
    assert_eq!(in_doc(&["undo", "last", "../calc.sh"]).code, 0);

    assert_eq!(world.git(&["status", "--porcelain", "-uall"]), "?? doc/b.md\n");
    assert_has(in_doc(&["apply", "last", "c.md"]).stderr, "changed nothing at");
}
