//! No reply is too long for a host, and what is cut can be read in pages.

use reasonix_testkit::{Reply, ToolResult};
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

/// The result of a one-line fix that has comments around it, and mends this many tests.
fn one_line_fix(tests: usize, report: &str) -> (World, ToolResult) {
    let cases = (0..tests).map(|n| format!("adds two numbers, the case with {n:030}|add 2 3|5\n"));
    let world = project(&[&cases.collect::<String>()], [fix(), Reply::text(report)]);
    let comments = format!("# {}\n", "a comment ".repeat(12)).repeat(2);
    world.write("calc.sh", format!("{comments}add() {{\n  echo $(($1 - $2))\n}}\n{comments}"));
    let result = Host::of(&world).run("Fix add", json!({"verify": SUITE}));
    assert_verdict(&result, "verified proven");
    (world, result)
}

#[test]
fn a_proven_one_line_fix_fits_1500_bytes_with_less_context_and_then_fewer_tests() {
    let (world, few) = one_line_fix(3, "Fixed.");
    assert!(few.text.len() <= 1500, "{}", few.text);
    assert_eq!(few["tests"]["fixed"].as_array().unwrap().len(), 3);
    world.write("../patch", few.string("diff"));
    world.git(&["apply", "--reverse", "../patch"]);
    assert_has(world.read("calc.sh"), "$1 - $2");

    let (_, many) = one_line_fix(30, "Fixed.");
    assert!(many.text.len() <= 1500, "{}", many.text);
    assert!(many["tests"]["fixed"][0].is_string(), "{}", many.text);
    assert_eq!(many["more"]["tests.fixed"], 30);
}

#[test]
fn a_long_report_is_not_cut_for_the_sake_of_a_short_reply() {
    let report = "A reason. ".repeat(150) + "The end.";
    let (_, result) = one_line_fix(3, &report);
    assert_eq!(result["output"], report);
    assert_has(result.string("diff"), "a comment");
    assert_eq!(result["tests"]["fixed"].as_array().unwrap().len(), 3);
}
