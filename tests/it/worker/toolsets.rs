//! `toolset = "shell"`.

use reasonix_testkit::MockModel;
use serde_json::json;

use super::commands::in_deepseeks_shapes;
use crate::scenes::*;
use crate::support::*;

const SHELL: &str = "toolset = \"shell\"";

#[test]
fn the_first_request_has_one_tool_and_at_most_900_tokens_in_a_large_project() {
    let world = World::new(MockModel::always(done()));
    world.user_config(SHELL);
    for n in 0..300 {
        world.write(format!("package_{}/module_{}/file_{n}.py", n % 7, n % 20), "");
    }

    let prompt = "Fix add in calc.sh, which subtracts its arguments, and explain what was wrong.";
    world.job(json!({"prompt": prompt, "verify": "true", "write": ["*.sh"]}));

    assert_eq!(world.model.request(0).tool_names(), ["bash"]);
    let tokens = world.model.billed()[0].input;
    assert!(tokens <= 900, "{tokens} tokens:\n{}", world.model.request(0).prompt());
}

#[test]
fn tools_that_were_not_offered_still_work() {
    let world = World::scripted(in_deepseeks_shapes());
    world.user_config(SHELL);

    world.job(json!({}));

    assert!(tool_results(&world).iter().all(|result| !result.starts_with("Error")));
    assert_eq!(world.read("calc.sh"), FIXED);
}

#[test]
fn each_tier_gets_its_own_toolset_on_escalation_and_resume() {
    let world = World::new(MockModel::always(done()));
    world.user_config("[reasonix.pro]\ntoolset = \"shell\"");
    let mut host = Host::of(&world);

    let failed = host.run("Fix add", json!({"verify": VERIFY}));
    let resume = json!({"job_id": failed.job_id(), "model": "flash", "verify": "true", "wait": 50});
    host.0.call("reasonix_resume_task", resume);

    let requests = world.model.requests();
    assert!(requests.iter().any(|request| request.model().contains("pro")));
    assert!(requests.last().unwrap().model().contains("flash"));
    for request in requests {
        let is_pro = request.model().contains("pro");
        assert_eq!(request.tool_names() == ["bash"], is_pro);
        assert_eq!(request.system().contains("delegate_task"), !is_pro);
    }
}
