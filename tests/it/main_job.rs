//! A host delegates a task, and gets it back done.

use reasonix_testkit::Reply;
use serde_json::json;

use crate::support::*;

#[test]
fn one_call_returns_a_verified_fix_in_under_1500_bytes() {
    let answer = "add() subtracted; calc.sh:2 now adds.";
    let world = World::scripted([read("calc.sh"), fix(), shell(VERIFY), Reply::text(answer)]);

    let result = world.job(json!({"verify": VERIFY}));

    assert_eq!(world.read("calc.sh"), FIXED);
    assert_eq!((result.string("status"), result.string("outcome")), ("completed", "verified"));
    assert_eq!(result["output"], answer);
    assert_eq!(
        result["verify"],
        json!({"command": VERIFY, "exit_before": 1, "exit": 0, "attempts": 1, "tail": "1 passed"})
    );
    assert_eq!(result["changes"], json!(["M calc.sh +1 -1"]));
    assert_eq!(result["touchedFiles"], json!(["calc.sh"]));
    assert_has(result.string("diff"), "-  echo $(($1 - $2))\n+  echo $(($1 + $2))\n");
    assert_eq!(result["usage"]["requests"], world.model.request_count());
    assert_eq!(warnings(&result.json), [""; 0]);
    assert!(result.text.len() < 1500, "{}", result.text);
    assert_eq!(world.git(&["status", "--porcelain"]).trim(), "M calc.sh");
}

#[test]
fn run_does_the_same_from_a_terminal() {
    let world = World::scripted([fix(), done()]);

    let ran = world.cli(&["run", "Fix add", "--verify", VERIFY]);

    assert_eq!(ran.code, 0, "{}", ran.stderr);
    assert_has(
        &ran.stdout,
        "verified  Proven: verify fails without this change. Changed 1 file; verify passed; 2 requests",
    );
    assert_eq!(world.cli(&["show", "last", "--json"]).json()["outcome"], "verified");
}

#[test]
fn a_rewrite_that_leaves_text_out_is_refused() {
    let write = |content| Reply::call("write_file", json!({"path": "a.py", "content": content}));
    let kept = "# ... the rest of it is below\nx = 2\n";
    let world = World::scripted([write("x = 2\n# ... rest unchanged ...\n"), write(kept), done()]);
    world.write("a.py", "# ... the rest of it is below\nx = 1\ny = 1\n");

    world.job(json!({}));

    assert_has(world.model.request(1).last_tool_result(), "this would delete 3 of them");
    assert_eq!(world.read("a.py"), kept);
}

#[cfg(unix)]
#[test]
fn a_checkout_in_a_hosts_own_directory_is_a_project_and_its_credentials_stay_hidden() {
    for no_namespaces in ["0", "1"] {
        let pry = shell("git status --short; cat ../../../auth.json");
        let world = World::scripted([fix(), pry, read("../../../auth.json"), done()]);
        let own = world.home().join(".codex");
        let checkout = own.join("worktrees/1/project");
        world.write(own.join("auth.json"), "the host's token");
        world.git(&["worktree", "add", checkout.to_str().unwrap()]);
        let run = |cwd: &std::path::Path| {
            let mut run = world.reasonix();
            run.env("REASONIX_NO_NAMESPACES", no_namespaces).current_dir(cwd);
            Ran::of(run.args(["run", "Fix add", "--verify", VERIFY, "--json"]))
        };

        assert_eq!(run(&checkout).json()["outcome"], "verified");
        assert_has(world.model.request(2).last_tool_result(), "M calc.sh");
        assert!(!world.model.last_request().mentions("the host's token"));
        assert_has(run(&own).stderr, "which is no project");
    }
}
