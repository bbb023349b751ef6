//! What a job makes of a provider's faults and a model's quirks.

mod limits;
mod quirks;
mod refusals;
mod tiers;

use reasonix_testkit::{FAKE_KEY, MockModel, Reply, ToolResult};
use serde_json::json;

use crate::support::*;

fn resume(world: &World, job: &ToolResult) -> ToolResult {
    let arguments = json!({"job_id": job.job_id(), "verify": VERIFY, "wait": 50});
    world.host().call("reasonix_resume_task", arguments)
}

#[track_caller]
fn assert_failed(result: &ToolResult, words: &str) {
    assert_eq!((result.string("status"), result.string("outcome")), ("failed", "incomplete"));
    assert_has(result.string("error"), words);
    assert_eq!(result["canResume"], true);
}

#[test]
fn passing_faults_are_retried_and_nothing_half_received_is_run() {
    let world = World::scripted([
        Reply::error(429, "Too many requests").with_header("Retry-After", "0"),
        Reply::error(500, "Oops"),
        Reply::error(503, "Busy"),
        Reply::dropped_connection(),
        shell("touch half").cut_short(),
        fix(),
        done(),
    ]);
    world.user_config("retry_delay_ms = 1");

    let result = world.job(json!({"verify": VERIFY}));

    assert_eq!(result["outcome"], "verified");
    assert!(!world.exists("half"));
    assert_eq!(world.model.request(5).body(), world.model.request(0).body());
}

#[test]
fn a_stall_meets_a_deadline_and_the_job_can_be_resumed() {
    for stall in [Reply::silence(), Reply::keep_alives(), shell("touch half").then_silence()] {
        let stalling = MockModel::always(stall);
        let world = World::new(stalling);
        world.user_config(
            "first_token_timeout_ms = 200\nidle_timeout_ms = 50\nmax_retries = 1\nretry_delay_ms = 1",
        );

        let result = world.job(json!({}));
        assert_failed(&result, "after 2 attempts, timed out");
        assert_has(result.string("error"), "_timeout_ms");
        assert!(!world.exists("half"));

        let recovered = MockModel::scripted([fix(), done()]);
        world.user_config("");
        let mut command = world.reasonix();
        command.env("DEEPSEEK_BASE_URL", recovered.url()).args(["resume", result.job_id()]);
        assert_eq!(Ran::of(&mut command).code, 0);
        assert_eq!(world.read("calc.sh"), FIXED);
    }
}

#[test]
fn a_lasting_fault_fails_at_once_with_the_fix_and_without_the_key() {
    let unknown = "The supported API model names are deepseek-flash, but you passed x.";
    for (fault, fix) in [
        (Reply::error(401, &format!("Your api key: {FAKE_KEY} is invalid")), "DEEPSEEK_API_KEY"),
        (Reply::error(402, "Insufficient Balance"), "top it up"),
        (Reply::error(400, unknown), "model_default"),
        (Reply::error(403, &format!("{FAKE_KEY} may not")), "api_key"),
        (Reply::raw(200, "text/html", "<html>Sign in to the Wi-Fi</html>"), "check base_url"),
    ] {
        let world = World::scripted([fault]);

        let result = world.job(json!({}));

        assert_failed(&result, fix);
        assert_eq!(world.model.request_count(), 1);
        let shown = result.text + &world.cli(&["logs", "last"]).stdout;
        assert!(!shown.contains(&FAKE_KEY[FAKE_KEY.len() - 6..]), "{shown}");
    }
}

#[test]
fn reasoning_goes_back_with_every_turn_and_parallel_calls_are_answered_in_order() {
    let both = read("calc.sh").and_call("read_file", json!({"path": "check.sh"}));
    let world =
        World::scripted([both.with_reasoning("First"), fix().with_reasoning("Then"), done()]);

    assert_eq!(world.job(json!({}))["status"], "completed");

    let request = world.model.last_request();
    let reasoning = request.messages().iter().filter_map(|it| it["reasoning_content"].as_str());
    assert_eq!(reasoning.collect::<Vec<_>>(), ["First", "Then"]);
    assert_has(request.tool_results()[0], "add() {");
    assert_has(request.tool_results()[1], "add 2 3");
}

#[test]
fn a_call_that_arrives_as_dsml_text_is_run_and_a_broken_one_is_asked_for_again() {
    for (mark, outer) in [("｜DSML｜", "tool_calls"), ("｜DSML｜ ", "calls")] {
        let call = format!(
            "<{mark}{outer}>\n<{mark}invoke name=\"run_command\">\n\
             <{mark}parameter name=\"command\" string=\"true\">echo x >>ran</{mark}parameter>\n\
             </{mark}invoke>\n</{mark}{outer}>"
        );
        let broken = &call[..call.find(">>ran").unwrap()];
        let world = World::scripted([Reply::text(broken), Reply::text(&call), done()]);

        let result = world.job(json!({}));

        assert_has(world.model.request(1).last_message(), "nothing ran");
        assert_eq!((result.string("output"), world.read("ran").as_str()), ("Done.", "x\n"));
    }
}

#[test]
fn a_useless_answer_is_asked_for_again_and_is_never_completed() {
    for (useless, words) in [
        (Reply::empty(), "empty"),
        (Reply::text(" ").with_reasoning("Hm"), "empty"),
        (Reply::text("I fixed the").finishing("length"), "max_tokens"),
        (Reply::text("Editing calc.sh.").finishing("tool_calls"), "tool calls"),
        (Reply::text("Now let me run the tests."), "announcing"),
    ] {
        let world = World::scripted([vec![useless; 5], vec![fix(), done()]].concat());

        let result = world.job(json!({}));
        assert_failed(&result, words);
        assert_eq!(world.model.request_count(), 4);

        assert_eq!(resume(&world, &result)["outcome"], "verified");
    }
}

#[test]
fn a_call_that_was_cut_off_is_not_run() {
    let write = Reply::raw_call("write_file", r#"{"path": "calc.sh", "content": "add() {"}"#);
    let world = World::scripted([write.finishing("length"), done()]);

    world.job(json!({}));

    assert_eq!(world.read("calc.sh"), BROKEN);
    assert_has(world.model.last_request().last_tool_result(), "cut off");
}

#[test]
fn an_ordinary_report_ends_the_job_in_english_or_chinese() {
    for report in
        ["Fixed. I'll make no further changes.", "符号写反。我将 calc.sh 的减号修改为加号。"]
    {
        assert_eq!(World::scripted([Reply::text(report)]).job(json!({}))["output"], report);
    }
}

#[test]
fn the_model_sees_exit_codes_and_finds_what_it_searches_for() {
    let search = |path| json!({"pattern": "needle", "path": path});
    let calls = shell("echo checking; exit 1")
        .and_call("search_content", search("."))
        .and_call("search_content", search("src/a.ts"))
        .and_call("search_content", search("dist"))
        .and_call("glob", json!({"pattern": "src/**/*.ts"}))
        .and_call("glob", json!({"pattern": "*.{ts,js}"}));
    let world = World::scripted([calls, done()]);
    let files = [".github/ci.yml", "src/a.ts", "src/deep/b.ts", "src/c.tsx", "dist/d.js", "e.js"];
    for file in files {
        world.write(file, "needle\n");
    }
    world.write(".gitignore", "dist/\n");

    let result = world.job(json!({}));

    assert_eq!(result["last_command"], json!({"command": "echo checking; exit 1", "exit": 1}));
    let request = world.model.last_request();
    let results = request.tool_results();
    assert_has(results[0], "checking");
    assert_has(results[0].to_lowercase(), "exit code 1");
    let named =
        |text: &str| files.into_iter().filter(|file| text.contains(file)).collect::<Vec<_>>();
    assert_eq!(
        named(results[1]),
        [".github/ci.yml", "src/a.ts", "src/deep/b.ts", "src/c.tsx", "e.js"]
    );
    assert_eq!(named(results[2]), ["src/a.ts"]);
    assert_eq!(named(results[3]), ["dist/d.js"]);
    assert_eq!(named(results[4]), ["src/a.ts", "src/deep/b.ts"]);
    assert!(results[5].contains("e.js") && !results[5].contains("c.tsx"), "{}", results[5]);
}

#[test]
fn calls_that_are_always_cut_off_are_no_loop() {
    let world = World::new(MockModel::always(fix().finishing("length")));
    let result = world.job(json!({}));
    assert_eq!(result["phase"], "failed");
    assert_has(result.string("error"), "max_tokens");
}
