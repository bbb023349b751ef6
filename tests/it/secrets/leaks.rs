//! The ways in which a secret could reach the provider or a host.

use reasonix_testkit::{Gate, McpClient, wait_until};
use serde_json::json;

use super::*;

const OTHER: &str = "Zx81mQ4vT7nB2kLp9w";

#[test]
fn the_names_in_an_ignored_dotenv_go_and_its_values_dont() {
    for sandbox in sandboxes() {
        for isolate in [false, true] {
            let search = Reply::call("search_content", json!({"pattern": "=", "path": ".env"}));
            let bare = shell(". ./.env; echo $PAYMENT_KEY $DB_PASSWORD $APP_ENV; base64 .env");
            let world = scripted([read(".env"), shell("grep -rn KEY ."), search, bare, done()]);
            let mut host = Host::under(&world, sandbox);

            let job =
                host.run(&format!("Use {KEY}"), json!({"files": [".env"], "isolate": isolate}));

            let (results, marker) =
                (tool_results(&world), marker_after(&world.model.last_request(), "KEY="));
            for result in &results[1..3] {
                assert_has(result, &format!("PAYMENT_KEY={marker}\n"));
            }
            assert_has(world.model.request(1).task(), "APP_ENV=development\n");
            assert_has(&results[3], &format!("{marker} [redacted:"));
            assert_has(&results[3], "] development\n");
            let all = [sent(&world), stored(&world), host.show(&job, "log"), job.text].concat();
            assert_lacks(&all, &[KEY, PASSWORD]);
        }
    }
}

#[test]
fn a_review_of_a_new_dotenv_shows_only_its_names() {
    let world = scripted([Reply::text("ALLOW: nothing but settings\n[]")]);
    world.write("web/.env.local", format!("MODE=staging\nSTRIPE={OTHER}\n"));

    let review = world.host().call("reasonix_review_changes", json!({"focus": KEY}));

    assert_eq!(review["verdict"], "ALLOW", "{}", review.text);
    assert_has(world.model.last_request().task(), "+MODE=staging\n+STRIPE=[redacted:");
    assert_lacks(&(sent(&world) + &stored(&world)), &[OTHER, KEY]);
}

#[test]
#[ignore = "needs pytest"]
fn a_fixture_loads_a_hidden_dotenv_and_its_failure_sends_no_value() {
    let test = r#"import pytest

@pytest.fixture
def env():
    return dict(line.strip().split("=", 1) for line in open(".env"))

@pytest.mark.parametrize("key", [line.strip() for line in open(".env") if "KEY" in line])
def test_pay(env, key):
    assert len(env["PAYMENT_KEY"]) == 32
    assert env["PAYMENT_KEY"] * 3 == env["export DB_PASSWORD"], "loaded"
"#;
    for sandbox in sandboxes() {
        let world = project(MockModel::with(|it| if it.turn() == 0 { fix() } else { done() }));
        world.write("test_pay.py", test).commit("Test");
        world.project_config("hide = [\".env\"]\nrepair_rounds = 1\nescalation = [\"pro\"]");
        let mut host = Host::under(&world, sandbox);

        let job = host.run("Fix it", json!({"verify": "pytest -l"}));

        assert_outcome(&job, "verify_failed");
        assert_has(sent(&world), "AssertionError: loaded");
        assert_lacks(&[sent(&world), host.show(&job, "log"), job.text].concat(), &[KEY, PASSWORD]);
    }
}

#[test]
fn verify_loads_a_hidden_dotenv_and_its_failure_sends_no_value() {
    for sandbox in sandboxes() {
        let world = project(MockModel::with(|it| if it.turn() == 0 { fix() } else { done() }));
        world.project_config("hide = [\".env\"]\nrepair_rounds = 1\nescalation = [\"pro\"]");
        let verify = r#". ./.env; echo "FAILED: ${#PAYMENT_KEY} $PAYMENT_KEY $DB_PASSWORD"; false"#;

        let job = Host::under(&world, sandbox).run("Fix it", json!({"verify": verify}));

        assert_has(sent(&world), "FAILED: 32 [redacted:");
        assert_has(&job.text, "FAILED: 32 [redacted:");
        assert_lacks(&[sent(&world), stored(&world), job.text].concat(), &[KEY, PASSWORD]);
    }
}

#[test]
fn another_projects_dotenv_is_not_sent() {
    for sandbox in sandboxes() {
        for grep in ["grep -r PAYMENT ~", "grep -rh PAYMENT_[KU] ~"] {
            let world = World::scripted([shell(grep), done()]);
            let text = format!(
                "PAYMENT_KEY={KEY}\nPAYMENT={OTHER}\nPAYMENT_URL=https://me:{PASSWORD}@pay.test\n"
            );
            world.write(world.home().join("my shop/.env"), text);

            Host::under(&world, sandbox).run("Look", json!({}));

            assert_has(&tool_results(&world)[0], "PAYMENT_KEY=[redacted:");
            assert_lacks(&sent(&world), &[KEY, OTHER, PASSWORD]);
        }
    }
}

#[test]
fn git_shows_no_version_of_a_hidden_file() {
    let rows = ["Ada Lovelace,ada@analytical.test", "Alan Turing,alan@bletchley.test"];
    for sandbox in sandboxes() {
        let scripts =
            ["git log -p", "git show HEAD~2:customers.csv", "git log -p | grep -e @ -e SECRET"];
        let world = World::scripted(scripts.map(shell).into_iter().chain([done()]));
        world
            .write("customers.csv", rows[0])
            .write(".env", format!("SECRET={PASSWORD}"))
            .commit("Add");
        world.write("customers.csv", rows[1]).commit("Replace");
        world.git(&["rm", "--quiet", ".env"]);
        world.commit("Take out .env").user_config("hide = [\"customers.csv\", \".env\"]");

        Host::under(&world, sandbox).run("Look", json!({}));

        let results = tool_results(&world);
        assert_has(&results[0], "its changes are not shown");
        assert_has(&results[0], "+  echo $(($1 - $2))");
        assert_has(&results[1], "[redacted:");
        assert_lacks(&sent(&world), &[rows[0], rows[1], PASSWORD]);
    }
}

#[test]
fn a_dotenv_that_appears_during_the_job_is_learned_whoever_wrote_it() {
    for (sandbox, isolate) in sandboxes().iter().zip([false, true]) {
        let gate = Gate::new();
        let make = "mkdir -p a/b; tr a-y b-z < seed.txt > a/b/.env; cut -d= -f2 a/b/.e*";
        let world = scripted([shell(make), read("run.log").after(&gate), done()]);
        world.write("seed.txt", "A=h7Kq2mV9xT4bN8").write("run.log", OTHER);
        let mut host = Host::under(&world, sandbox);

        let id = host.start("Look", json!({"isolate": isolate}));
        world.model.wait_for_requests(2);
        world.write("deep/er/.env", format!("B={OTHER}"));
        gate.open();
        host.result(&id);

        tool_results(&world).iter().for_each(|result| assert_has(result, "[redacted:"));
        assert_lacks(&sent(&world), &["i7Kr2nV9yT4cN8", OTHER]);
    }
}

#[test]
fn a_dotenv_deep_in_a_large_project_is_known_to_the_first_request() {
    let world = scripted([done()]);
    (0..600).for_each(|number| _ = world.write(format!("a/{number}"), ""));
    world.write("a/b/c/.env", format!("B={OTHER}"));

    world.job(json!({"prompt": format!("Why is {OTHER} refused?")}));

    assert_has(world.model.last_request().task(), "Why is [redacted:");
}

#[test]
fn a_review_knows_a_passphrase_from_deep_in_a_large_project() {
    let world = World::scripted([Reply::text("ALLOW: only a note\n[]")]);
    (0..600).for_each(|number| _ = world.write(format!("a/{number}"), ""));
    world.write(".gitignore", ".env\n").commit("Grow");
    world.write("a/b/c/.env", dotenv()).write("notes.txt", format!("Log in with {PASSWORD}\n"));

    world.host().call("reasonix_review_changes", json!({}));

    assert_has(world.model.last_request().task(), "+Log in with [redacted:");
}

#[test]
fn steering_a_batch_puts_no_value_in_its_log() {
    let gate = Gate::new();
    let world = project(MockModel::always(done().after(&gate)));
    let mut host = Host::of(&world);
    let batch = host.0.call("reasonix_start_batch", json!({"tasks": [{"prompt": "Look"}]}));
    world.model.wait_for_requests(1);

    let instruction = json!({"job_id": batch.job_id(), "instruction": format!("Try {KEY}")});
    host.0.call("reasonix_resume_task", instruction);
    wait_until("the batch has read it", || host.show(&batch, "log").contains("Try "));
    gate.open();
    host.result(batch.job_id());

    assert_has(host.show(&batch, "log"), "Try [redacted:");
    assert_lacks(&(sent(&world) + &stored(&world)), &[KEY]);
}

#[test]
fn a_withheld_variable_is_redacted_where_a_log_holds_it() {
    let world = scripted([read("run.log"), done()]);
    world.write("run.log", format!("logged in with {OTHER}\n"));

    Host(McpClient::connect(world.reasonix().arg("serve").env("GH_TOKEN", OTHER)))
        .run("Look", json!({}));

    assert_has(&tool_results(&world)[0], "logged in with [redacted:");
}

#[test]
fn batches_children_reviewers_and_instructions_send_no_value() {
    let world = project(MockModel::with(|request| match request.turn() {
        _ if request.system().starts_with("You review") => Reply::text("ALLOW: it is small\n[]"),
        0 if request.task().ends_with("Lead") => delegate("Look"),
        0 => shell("cat .env"),
        1 if request.task().ends_with("Lead") => edit(".env", "development", "test"),
        _ => done(),
    }));
    let mut host = Host::of(&world);

    let tasks = json!([{"prompt": format!("Try {KEY}")}, {"prompt": "Look"}]);
    let batch = json!({"tasks": tasks, "context": PASSWORD, "wait": 50});
    let mut replies = vec![host.0.call("reasonix_start_batch", batch)];
    replies.push(host.run("Lead", json!({"review": true})));
    let resume = json!({"job_id": replies[1].job_id(), "instruction": KEY, "wait": 50});
    replies.push(host.0.call("reasonix_resume_task", resume));

    replies.iter().for_each(|reply| assert_eq!(reply["status"], "completed", "{}", reply.text));
    assert_has(replies[1].string("diff"), " PAYMENT_KEY=[redacted:");
    assert_has(sent(&world), "You review");
    let replies: String = replies.iter().map(|reply| reply.text.as_str()).collect();
    assert_lacks(&[sent(&world), stored(&world), replies].concat(), &[KEY, PASSWORD]);
}

#[test]
fn reveal_lets_a_files_values_go_once_it_is_trusted() {
    let world = scripted([shell("cat .env .env.test"), done()]);
    world
        .write(".env.test", format!("TEST_KEY={OTHER}\n"))
        .project_config("reveal = [\".env.test\"]");

    assert_has(world.job(json!({})).text, "reasonix trust");
    assert_eq!(world.cli(&["trust"]).code, 0);
    world.job(json!({}));

    assert_has(&tool_results(&world)[0], &format!("TEST_KEY={OTHER}"));
    assert_lacks(&sent(&world), &[KEY, PASSWORD]);
}

#[test]
fn a_file_that_is_named_for_credentials_is_known_before_it_is_shown() {
    let line = "MHcCAQEEIBx7Zq93kTw5nV2cR8uY1pLd";
    let world =
        scripted([shell("sed -n 2p tls/server.key; cut -d'\"' -f4 credentials.json"), done()]);
    world.write("tls/server.key", format!("-----BEGIN EC PRIVATE KEY-----\n{line}\n"));
    world.write("credentials.json", json!({"client_secret": OTHER}).to_string());

    world.job(json!({}));

    assert_eq!(tool_results(&world)[0].matches("[redacted:").count(), 2);
    assert_lacks(&sent(&world), &[line, OTHER]);
}

#[test]
fn a_token_in_an_instruction_stays_a_marker_through_later_resumes() {
    let world = project(MockModel::always(done()));
    let mut host = Host::of(&world);
    let first = host.run("Look", json!({}));
    let instruction = format!("Use token={OTHER}");
    let resume = json!({"job_id": first.job_id(), "instruction": instruction, "wait": 50});

    let second = host.0.call("reasonix_resume_task", resume);
    host.resume(&second);

    assert!(world.model.request(2).extends(&world.model.request(1)));
    assert_lacks(&sent(&world), &[OTHER]);
}
