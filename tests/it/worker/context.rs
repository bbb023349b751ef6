//! What the worker is told of the project, and how it finds files.

use reasonix_testkit::{MockModel, Reply};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

fn with_packages(world: &World) {
    world.write("AGENTS.md", "Rule of the root.\n");
    for package in ["a", "b"] {
        world.write(format!("pkg/{package}/AGENTS.md"), format!("Rule of {package}.\n"));
        world.write(format!("pkg/{package}/src/m.py"), "x = 1\n");
    }
}

#[test]
fn the_guidelines_of_named_files_are_in_the_first_message() {
    for arguments in [json!({"files": ["pkg/a/src/m.py:1"]}), json!({"write": ["pkg/a/**"]})] {
        let world = World::new(MockModel::always(done()));
        with_packages(&world);

        world.job(arguments);

        let first = world.model.request(0);
        assert_has(first.task(), "Rule of the root.");
        assert_has(first.task(), "(pkg/a/AGENTS.md)\n\nRule of a.");
        assert!(!first.mentions("Rule of b."));
    }
}

#[test]
fn a_packages_guidelines_arrive_once_with_the_first_call_that_reaches_it() {
    let file = "pkg/a/src/m.py";
    let by_command = shell("echo 'x = 2' > $(echo pkg/a)/src/m.py");
    for first in [read(file), edit(file, "1", "2"), shell(&format!("cat {file}")), by_command] {
        let world = World::scripted([first, read(file), done(), read(file), done()]);
        with_packages(&world);
        let mut host = Host::of(&world);

        let job = host.run("Edit", json!({}));
        host.resume(&job);

        assert_has(&tool_results(&world)[0], "Rule of a.");
        let last = world.model.last_request();
        let times = ["Rule of the root.", "Rule of a.", "Rule of b."];
        assert_eq!(times.map(|rule| last.prompt().matches(rule).count()), [1, 1, 0]);
    }
}

#[test]
fn bracketed_globs_and_decomposed_names_are_found() {
    let search = json!({"pattern": "export", "glob": "app/[locale]/**/*.tsx"});
    let world = World::scripted([
        Reply::call("search_content", search),
        write_file("caf\u{e9}.md", "new\n"),
        done(),
    ]);
    world.write("app/[locale]/a/page.tsx", "export {}\n").write("cafe\u{301}.md", "old\n");

    let job = world.job(json!({}));

    assert_eq!(tool_results(&world)[0], "app/[locale]/a/page.tsx\n1|export {}");
    assert_eq!(job["touchedFiles"], json!(["cafe\u{301}.md"]));
}

#[test]
fn a_notebook_with_pictures_shows_all_its_code() {
    let cell = |n| {
        let outputs = json!([{"data": {"image/png": "iVBORw0K".repeat(4_000)}}]);
        json!({"cell_type": "code", "outputs": outputs, "source": [format!("plot(\"{n}\")")]})
    };
    let world =
        World::scripted([read("n.ipynb"), edit("n.ipynb", "plot(\"9\")", "done()"), done()]);
    let notebook = format!("{:#}", json!({"cells": (0..10).map(cell).collect::<Vec<_>>()}));
    world.write("n.ipynb", &notebook);

    world.job(json!({}));

    let shown = &tool_results(&world)[0];
    (0..10).for_each(|n| assert_has(shown, &format!("|plot(\"{n}\")\n")));
    assert!(shown.len() < 1_000, "{shown}");
    assert!(world.read("n.ipynb") == notebook.replace(r#"plot(\"9\")"#, "done()"));
}

#[test]
fn the_baselines_result_is_told_once_and_never_in_the_first_request() {
    let world = World::scripted([shell("true"), fix(), done()]);

    world.job(json!({"verify": VERIFY}));

    assert!(!world.model.request(0).mentions("add 2 3 gave"));
    assert_has(&tool_results(&world)[0], "add 2 3 gave -1");
    assert_eq!(world.model.last_request().prompt().matches("add 2 3 gave").count(), 1);
}

#[test]
fn a_task_sends_the_same_first_request_in_place_and_from_each_private_copy() {
    let world = World::new(MockModel::always(done()));
    with_packages(&world);

    for isolate in [false, true, true] {
        world.job(json!({"files": ["pkg/a/src/m.py"], "verify": "true", "isolate": isolate}));
    }

    let requests = world.model.requests();
    assert_eq!(requests.len(), 3);
    assert!(requests.iter().all(|request| request.body() == requests[0].body()));
}

#[test]
fn what_an_isolated_job_was_shown_of_the_project_counts_for_its_copy() {
    let old: String = (0..20).map(|n| format!("old line {n}\n")).collect();
    let new = old.replace("old", "new");
    let world = World::scripted([read("a.txt"), write_file("a.txt", &new), done()]);
    world.write("a.txt", &old);

    world.job(json!({"files": ["a.txt"], "isolate": true}));

    assert_has(&tool_results(&world)[0], "already shown above");
    assert_eq!(tool_results(&world)[1], "Rewrote a.txt (20 lines).");
    assert_eq!(world.read("a.txt"), old);
}
