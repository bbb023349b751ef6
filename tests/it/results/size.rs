//! No reply is too long for a host, and what is cut can be read in pages.

use reasonix_testkit::Reply;
use serde_json::json;

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

#[test]
fn a_huge_result_fits_and_show_pages_all_of_it() {
    let answer = "一 \"long\" report.\n".repeat(2000) + "The end.";
    let many = "mkdir many; for n in $(seq 400); do echo $n > many/file-$n.txt; done";
    let world = World::scripted([shell(many), Reply::text(answer.clone())]);
    world.user_config("repair_rounds = 0\nescalation = []");
    let mut host = Host::of(&world);

    let result = host.run("Write", json!({"verify": "seq 50000; echo FAILED at last; exit 1"}));

    assert!(result.text.len() <= 7500, "{} bytes", result.text.len());
    assert_outcome(&result, "verify_failed");
    assert_has(result.string("summary"), "400 files");
    assert_has(result["verify"]["tail"].as_str().unwrap(), "FAILED at last");
    assert_eq!(result["more"]["output"], answer.len());
    assert_eq!(host.show(&result, "output"), answer);
    let diff = host.show(&result, "diff");
    assert_eq!(result["more"]["diff"], diff.len());
    assert_eq!(diff.matches("+++ b/many/").count(), 400);
    let log = host.show(&result, "log");
    assert_has(&log, "mkdir many");
    assert_has(&log, "The end.");
    let undone = host.undo(&result);
    assert!(undone.text.len() <= 7500 && undone["more"]["files"].is_number(), "{}", undone.text);
    assert!(!world.exists("many"));
}

#[test]
fn a_diff_that_does_not_fit_shows_the_source_first_and_then_what_there_is_room_for() {
    let many = "mkdir __tests__; for n in $(seq 400); do echo \"add $n 1\" >> __tests__/a.sh; done";
    let world =
        World::scripted([shell(many), shell("cp __tests__/a.sh __tests__/b.sh"), fix(), done()]);

    let result = Host::of(&world).run("Fix add, with tests", json!({}));

    let diff = result.string("diff");
    let place = |text| diff.find(text).unwrap_or_else(|| panic!("No {text:?} in {diff}"));
    assert!(place("+  echo $(($1 + $2))") < place("+add 1 1"), "{diff}");
    assert!(result["more"]["diff"].is_number(), "{}", result.text);
    assert!((5000..=7500).contains(&result.text.len()), "{} bytes", result.text.len());
}

#[test]
fn unchecked_hunks_come_first_and_generated_files_are_only_counted() {
    let snapshots = "mkdir __snapshots__; seq 1000 > __snapshots__/a.snap";
    let steps = [
        fix(),
        edit("calc.sh", "echo no", "echo yes"),
        shell(snapshots),
        add_case("more|add 1 1|2"),
    ];
    let world = project(&[FAILING], steps);
    world.write(
        "calc.sh",
        format!("{BROKEN}{}may_delete() {{\n  echo no\n}}\n", "# A comment.\n".repeat(10)),
    );
    let mut host = Host::of(&world);

    let result = host.run("Fix add", json!({"verify": SUITE}));

    assert_unchecked(&result, &["calc.sh:15"]);
    let diff = result.string("diff");
    let place = |text| diff.find(text).unwrap_or_else(|| panic!("No {text:?} in {diff}"));
    assert!(place("+  echo yes") < place("+  echo $(($1 + $2))"), "{diff}");
    assert!(place("+  echo $(($1 + $2))") < place("+more|add"), "{diff}");
    assert!(!diff.contains("a.snap") && result.text.contains("A __snapshots__/a.snap +1000"));
    let whole = host.show(&result, "diff");
    assert_eq!(result["more"], json!({"diff": whole.len(), "diff_offset": diff.len()}));
    assert!(whole.starts_with(diff));
    world.write("../patch", whole).git(&["apply", "--reverse", "../patch"]);
    assert_has(world.read("calc.sh"), "$1 - $2");
}

#[test]
fn a_result_that_needs_no_reading_leaves_out_a_long_diff_and_keeps_the_report() {
    let report = "A reason. ".repeat(150) + "The end.";
    let docs = write_file("docs/add.md", &"It adds.\n".repeat(400));
    let result =
        project(&[FAILING], [fix(), docs, Reply::text(&*report)]).job(json!({"verify": SUITE}));
    assert_eq!(result["output"], report);
    assert_has(result.string("diff"), "+  echo $(($1 + $2))");
    assert!(!result.string("diff").contains("It adds"), "{}", result.text);
}

#[test]
fn a_batch_tells_of_its_docs_task_its_last_check_and_each_workers_decision() {
    let report = "I looked at it. ".repeat(30) + "I kept the old name for its callers.";
    let world = project_with(
        &[FAILING],
        by_prompt([
            ("Fix add", vec![fix(), edit("calc.sh", "* 2", "* 3"), Reply::text(report)]),
            ("Write docs", vec![write_file("README.md", "It adds.\n"), done()]),
        ]),
    );
    let tasks = json!([{"prompt": "Fix add"}, {"prompt": "Write docs", "after": [1]}]);

    let result = world
        .host()
        .call("reasonix_start_batch", json!({"tasks": tasks, "verify": SUITE, "wait": 50}));

    assert_has(result.string("summary"), "Landed 2 of 2 tasks, 1 proven, 1 changed only docs.");
    assert_has(result.string("summary"), "verify passes at the end");
    assert_has(result.string("output"), "I kept the old name for its callers.");
    assert_eq!(result["tasks"][0]["title"], "Fix add");
    assert_eq!(result["tasks"][0]["unchecked"], json!(["calc.sh:5"]));
    assert_unchecked(&result, &["calc.sh:5"]);
}
