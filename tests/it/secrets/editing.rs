//! The worker edits files whose secrets it never sees, and sees source as it is.

use serde_json::json;

use super::*;

#[test]
fn a_line_is_added_to_dotenv_exactly_and_source_is_shown_as_it_is() {
    let source =
        "MODE = \"development\"\nFIXTURE_TOKEN = \"9f8e7d6c5b4a3210\"\nPREFIX = \"pk_live_\"\n";
    for sandbox in sandboxes() {
        let world = project(MockModel::with(|request| match request.turn() {
            0 => read(".env").and_call("read_file", json!({"path": "app.py"})),
            1 => {
                let line = format!("PAYMENT_KEY={}", marker_after(request, "KEY="));
                edit(".env", &line, &format!("{line}\nPORT=80"))
            }
            _ => done(),
        }));
        let saved = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        world.write("app.py", source).write(".env", saved(dotenv()));

        let job = Host::under(&world, sandbox).run("Add PORT", json!({}));

        assert_eq!(world.read(".env"), saved(dotenv().replace("\nexport", "\nPORT=80\nexport")));
        source.lines().for_each(|line| assert_has(&tool_results(&world)[1], line));
        assert_lacks(&(sent(&world) + &job.text), &[KEY, PASSWORD]);
    }
}

#[test]
fn a_resumed_job_rewrites_dotenv_from_the_markers_that_it_saw_before() {
    let world = project(MockModel::with(|request| match request.turn() {
        0 => shell("cat .env"),
        2 => {
            let shown = request.tool_results()[0].split_once("[exit code").unwrap().0;
            write_file(".env", &format!("{shown}PORT=80\n"))
        }
        _ => done(),
    }));
    let mut host = Host::of(&world);

    let first = host.run("Look", json!({}));
    host.resume(&first);

    assert_eq!(world.read(".env"), dotenv() + "PORT=80\n");
    assert!(world.model.last_request().extends(&world.model.request(1)));
    assert_lacks(&sent(&world), &[KEY, PASSWORD]);
}

#[test]
fn a_marker_works_in_commands_and_searches_but_a_secret_never_spreads_or_is_lost() {
    let world = project(MockModel::with(|request| {
        let marker = || marker_after(request, "KEY=");
        match request.turn() {
            0 => read(".env"),
            1 => shell(&format!("grep -c {} .env", marker())),
            2 => Reply::call("search_content", json!({"pattern": marker(), "path": ".env"})),
            3 => write_file(".env.test", &format!("KEY={}\n", marker())),
            4 => write_file(".env.example", &format!("KEY={}\n", marker())),
            5 => write_file(".env", "PAYMENT_KEY=[redacted:0123456789]\n"),
            _ => done(),
        }
    }));

    world.job(json!({}));

    let results = tool_results(&world);
    assert!(results[1].starts_with("1\n"), "{}", results[1]);
    assert!(
        results[2].contains("PAYMENT_KEY") && !results[2].contains("APP_ENV"),
        "{}",
        results[2]
    );
    assert_has(&results[4], "must not spread");
    assert_has(&results[5], "stands for no secret");
    assert_eq!([world.read(".env"), world.read(".env.test")], [dotenv(), format!("KEY={KEY}\n")]);
    assert!(!world.exists(".env.example"));
}

#[test]
fn a_value_from_the_task_can_be_written_anywhere_and_the_models_own_is_shown_to_it() {
    let world = project(MockModel::with(|request| match request.turn() {
        0 => {
            let text =
                format!("token: {}\nsecret: 0a1b2c3d4e5f\n", marker_after(request, "token: "));
            write_file("fixture.yml", &text)
        }
        1 => read("fixture.yml"),
        _ => done(),
    }));

    world.job(json!({"prompt": "Add a fixture with token: 9f8e7d6c5b4a"}));

    assert_eq!(world.read("fixture.yml"), "token: 9f8e7d6c5b4a\nsecret: 0a1b2c3d4e5f\n");
    assert_has(&tool_results(&world)[1], "secret: 0a1b2c3d4e5f");
}

#[test]
fn what_a_hidden_file_shares_with_source_or_with_a_programs_output_is_shown() {
    let world = scripted([read("calc.sh"), shell("sh check.sh; ls docs/*"), done()]);
    world
        .write("docs/guide.md", "")
        .write("old/calc.sh", BROKEN)
        .write("old/list", "docs/guide.md\n");
    world.write("test.log", "FAILED: add 2 3 gave -1\n").write(".cursorignore", "old/\n*.log\n");

    world.job(json!({}));

    let results = tool_results(&world);
    assert_has(&results[0], "echo $(($1 - $2))");
    assert_has(&results[1], "FAILED: add 2 3 gave -1\ndocs/guide.md");
}
