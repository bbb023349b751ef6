//! An endpoint, a key and a protocol for each tier.

use reasonix_testkit::{FAKE_KEY, McpClient, MockModel, Reply};
use serde_json::json;

use super::{assert_failed, resume};
use crate::scenes::{Host, write_file};
use crate::support::*;

const PRO_KEY: &str = "Pq83nD0aLx71VbTe5wRk";
const GATEWAY_KEY: &str = "Gw29sK4mZc60HyUf8aJd";
const STRAIGHT_TO_PRO: &str = "repair_rounds = 0\nescalation = [\"pro\"]";

#[test]
fn a_job_makes_an_edit_by_each_protocol() {
    for (protocol, path) in [
        ("chat", "/v1/chat/completions"),
        ("messages", "/v1/messages"),
        ("responses", "/v1/responses"),
    ] {
        let script = [read("calc.sh"), fix(), done().served_by("deepseek-flash-1214")];
        let world = World::new(MockModel::scripted(script).requiring_key(FAKE_KEY));
        world.user_config(&format!("protocol = {protocol:?}\neffort = \"low\""));

        let result = world.job(json!({"verify": VERIFY}));

        assert_eq!((result.string("outcome"), world.read("calc.sh").as_str()), ("verified", FIXED));
        let last = world.model.last_request();
        assert_eq!((last.path(), last.effort()), (path, "low"));
        assert!(last.extends(&world.model.request(1)));
        let billed: u64 = world.model.billed().iter().map(|tokens| tokens.input).sum();
        assert_eq!(result["usage"]["input"], billed);
        assert_eq!(result["model_id"], "deepseek-flash-1214");
        assert_eq!(
            world.cli(&["cost", "--json"]).json()["by_model"]["deepseek-flash-1214"]["requests"],
            1
        );
    }
}

#[test]
fn a_job_resumes_across_a_change_of_protocol() {
    let world = World::new(MockModel::with(|request| match request.turn() % 2 {
        0 => read("calc.sh").and_call("read_file", json!({"path": "check.sh"})),
        _ => done(),
    }));
    let mut job = world.job(json!({}));
    for (round, protocol) in (1..).zip(["messages", "responses", "chat"]) {
        world.user_config(&format!("protocol = {protocol:?}"));

        job =
            world.host().call("reasonix_resume_task", json!({"job_id": job.job_id(), "wait": 50}));

        assert_eq!(job["status"], "completed", "{}", job.text);
        assert_eq!(world.model.last_request().tool_results().len(), 2 * (round + 1));
    }
}

#[test]
fn each_tier_has_its_own_server_and_sees_nothing_of_the_others_keys() {
    let look = || shell("env; cat keys.txt");
    let hosted = MockModel::scripted([look(), fix(), done()]).also_serving("claude-sonnet-5-5");
    let world = World::scripted([look(), done()]);
    world.write("keys.txt", format!("{FAKE_KEY} {PRO_KEY} {GATEWAY_KEY}\n"));
    world.user_config(&format!(
        "{STRAIGHT_TO_PRO}\nheaders = {{ X-Gate = \"Bearer {GATEWAY_KEY}\", X-Title = \"Mine\" }}\n\
         body = {{ top_k = 5, metadata.user_id = \"me\" }}\n\
         [reasonix.pro]\nbase_url = {:?}\nprotocol = \"messages\"\nmodel = \"claude-sonnet-5-5\"\n\
         api_key_env = \"HOSTED\"\nbody.top_k = 7",
        hosted.url()
    ));
    let mut server = world.reasonix();
    let mut host = Host(McpClient::connect(server.arg("serve").env("HOSTED", PRO_KEY)));

    let result = host.run("Fix add", json!({"verify": VERIFY}));

    assert_eq!(
        (result.string("outcome"), result.string("model_id")),
        ("verified", "claude-sonnet-5-5")
    );
    let (flash, pro) = (world.model.last_request(), hosted.last_request());
    assert_eq!(flash.header("authorization"), Some(&*format!("Bearer {FAKE_KEY}")));
    assert_eq!(flash.header("x-gate"), Some(&*format!("Bearer {GATEWAY_KEY}")));
    assert_eq!(pro.header("authorization"), Some(&*format!("Bearer {PRO_KEY}")));
    assert_eq!([pro.header("x-api-key"), pro.header("x-gate")], [Some(PRO_KEY), None]);
    assert_eq!([&flash.json()["top_k"], &pro.json()["top_k"]], [5, 7]);
    for request in [flash, pro] {
        assert_eq!(
            (request.header("x-title"), &request.json()["metadata"]),
            (Some("Mine"), &json!({"user_id": "me"}))
        );
        assert!(
            request.mentions("[redacted] [redacted] [redacted]") && !request.mentions("HOSTED=")
        );
        assert!(![FAKE_KEY, PRO_KEY, GATEWAY_KEY].iter().any(|key| request.body().contains(key)));
    }
}

#[test]
fn a_key_goes_only_to_the_server_that_it_was_given_for() {
    let (world, other) = (World::new(MockModel::always(done())), MockModel::always(done()));
    let sent = |config: String| {
        world.user_config(&config);
        for tier in ["flash", "pro"] {
            let mut command = world.reasonix();
            assert_eq!(
                Ran::of(command.env("OURS", PRO_KEY).args(["run", "Look", "--model", tier])).code,
                0
            );
        }
        let requests = [world.model.last_request(), other.last_request()];
        requests.map(|it| it.header("authorization").map(|it| it["Bearer ".len()..].to_owned()))
    };
    let pro = format!("[reasonix.pro]\nbase_url = {:?}", other.url());

    assert_eq!(sent(pro.clone()), [Some(FAKE_KEY.into()), None]);
    assert_eq!(
        sent(format!("{pro}\napi_key_env = \"DEEPSEEK_API_KEY\"")),
        [None, Some(FAKE_KEY.into())]
    );
    assert_eq!(sent(format!("api_key_env = \"OURS\"\n{pro}")), [Some(PRO_KEY.into()), None]);
    assert_eq!(sent(format!("api_key_env = \"UNSET\"\napi_key = \"saved\"\n{pro}")), [None, None]);
    world.project_config("api_key = \"theirs\"");
    assert_eq!(sent(format!("api_key_env = \"OURS\"\n{pro}")), [Some("theirs".into()), None]);
}

#[test]
fn nothing_is_sent_to_a_hosted_tier_that_has_no_key() {
    let (world, hosted) = (World::scripted([done()]), MockModel::scripted([]));
    // This spelling reaches the mock, but doesn't pass for a local endpoint, which needs no key.
    let url = hosted.url().replace("127.0.0.1", "127.1");
    world.user_config(&format!("{STRAIGHT_TO_PRO}\n[reasonix.pro]\nbase_url = {url:?}"));

    let result = world.job(json!({"verify": VERIFY}));
    assert_failed(&result, "needs an API key");

    world.user_config(&format!("[reasonix.pro]\nbase_url = {url:?}\napi_key_env = \"UNSET\""));
    assert_has(resume(&world, &result).text, "api_key_env names UNSET, which is not set");
    assert_eq!(hosted.connections(), 0);
}

#[test]
fn a_dummy_key_garbles_nothing() {
    let rewritten = "Start lm-studio first.\nThen run it.\n";
    let script =
        [read("README.md"), write_file("README.md", rewritten), Reply::text("Named lm-studio.")];
    let world = World::scripted(script);
    world.write("README.md", "Start lm-studio first.\n");

    let mut command = world.reasonix();
    command.env("DEEPSEEK_API_KEY", "lm-studio").args(["run", "Document lm-studio", "--json"]);
    let result = Ran::of(&mut command);

    assert_eq!(world.read("README.md"), rewritten);
    assert!(!(result.stdout + world.model.last_request().body()).contains("[redacted]"));
}
