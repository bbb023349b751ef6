//! Each failure ends with the step that fits its cause.

use insta::assert_snapshot;
use reasonix_testkit::Scratch;

use super::*;

#[test]
fn a_mistyped_verify_stops_the_job_at_its_first_run() {
    let world = World::new(MockModel::with(|it| if it.turn() == 0 { fix() } else { done() }));

    let shown = session(&world, &[&["run", "Fix add", "--verify", "pytset -q"]]);

    assert_eq!((world.model.request_count(), world.read("calc.sh").as_str()), (1, BROKEN));
    // Shells differ in how they say that a program is missing.
    let end = &shown[shown.find("verify_failed").unwrap()..];
    let end = regex::Regex::new(r"(?s)could not run: .*as\s+it\s+is\.")
        .unwrap()
        .replace(end, "could not run: ...");
    assert_snapshot!(end);
    assert_has(shown, "pytset: ");
}

#[test]
fn a_job_goes_on_if_it_may_supply_the_missing_program() {
    let world =
        World::new(MockModel::with(|it| match it.messages().last().unwrap()["role"].as_str() {
            Some("tool") => done(),
            _ => write("notes.txt", "Begun"),
        }));
    let has_worked = |arguments: &[&str]| {
        let _ = std::fs::remove_file(world.path("notes.txt"));
        world.cli(arguments);
        world.exists("notes.txt")
    };
    assert!(has_worked(&["run", "Write the pytset runner", "--verify", "pytset -q"]));
    assert!(!has_worked(&["run", "Fix add", "--verify", "cd . && pytset -q"]));
    assert!(has_worked(&["resume", "last"]));
    assert!(has_worked(&["run", "Fix add", "--verify", "./run"]));
    assert!(world.model.last_request().mentions("Unless supplying that is part of your task"));
}

#[test]
fn a_wrong_or_missing_key_leads_to_login() {
    let world = World::new(MockModel::always(done()).requiring_key("sk-another-key"));
    world.write("calc.sh", FIXED).write("plan.json", r#"["Fix add"]"#);
    for arguments in [&["run", "Fix add"][..], &["review"], &["batch", "plan.json"], &["setup"]] {
        let ran = world.cli(arguments);
        assert_eq!(
            (ran.code, last_line(&ran.stdout)),
            (1, "To save a key: reasonix login"),
            "{ran:?}"
        );
    }
    let mut keyless = world.reasonix();
    keyless.env_remove("DEEPSEEK_API_KEY");
    let shown =
        session(&world, &[&["run", "Fix add"]]) + &shown(&world, keyless.args(["run", "Fix add"]));
    assert_snapshot!(shown);
}

#[test]
fn each_way_of_failing_has_its_own_step() {
    let costly = read("calc.sh").with_usage(1_000_000, 0, 10);
    let cases: [(Reply, &[&str], &str); 6] = [
        (costly, &["--max-cost", "0.01"], "more: reasonix resume task-ID --max-cost 0.01"),
        (
            Reply::error(402, "Insufficient Balance"),
            &[],
            "Once the account has room: reasonix resume task-ID",
        ),
        (Reply::error(404, "The model does not exist"), &[], "To check your setup: reasonix setup"),
        (
            Reply::text("BLOCKED: which sign?"),
            &[],
            "To answer it: reasonix resume task-ID \"ANSWER\"",
        ),
        (read("calc.sh"), &[], "To try again: reasonix resume task-ID \"WHAT TO DO\""),
        (
            done(),
            &["--verify", "sh chek.sh"],
            "To correct it: reasonix resume task-ID --verify \"COMMAND\"",
        ),
    ];
    for (reply, flags, step) in cases {
        let world = World::new(MockModel::always(reply));
        let shown = session(&world, &[&[&["run", "Fix add"], flags].concat()]);
        assert!(shown.ends_with(&format!("{step}\n[exit 1]\n\n")), "{shown}");
    }
}

#[test]
fn changes_that_nothing_checked_come_with_the_projects_tests() {
    let world = World::scripted([fix(), done(), done(), write("a.txt", "a"), done()]);
    world.write("Makefile", "test:\n\tsh check.sh\n").commit("Add a Makefile");

    let shown =
        session(&world, &[&["run", "Fix", "the", "test"], &["resume", "last", "--verify", "auto"]]);

    assert_snapshot!(shown);
    assert_has(world.model.request(0).task(), "Fix the test");
    world.git(&["rm", "-q", "Makefile"]);
    assert_has(last_line(&world.cli(&["run", "Add a file"]).stdout), "To undo: ");
}

#[test]
fn typos_get_a_suggestion() {
    let world = World::scripted([]);
    let mistakes: [&[&str]; 4] = [
        &["rnu"],
        &["Fix the test"],
        &["run", "Fix it", "--verify", "npm", "test"],
        &["run", "--verify", "npm", "test", "Fix it"],
    ];
    assert_snapshot!(session(&world, &mistakes));

    world.user_config("max_cots = 0.1");
    let setup = world.cli(&["setup"]);
    assert_eq!(setup.code, 1);
    assert_has(&setup.stdout, "Write it as max_cost");
    assert_has(setup.stdout, "Not ready.");

    let world = World::scripted([done()]);
    world.user_config("atempts = 2");
    assert_has(world.cli(&["run", "Go"]).stdout, "Did you mean attempts?");
}

#[test]
fn an_undo_that_conflicts_names_the_files_that_can_be_undone() {
    let world =
        World::scripted([fix(), write("my notes.txt", "Fixed\n"), write("-b.txt", "b\n"), done()]);
    world.cli(&["run", "Fix add"]);
    let mine = FIXED.replace('+', "*");
    world.write("calc.sh", &mine);
    assert_snapshot!(session(&world, &[&["undo"]]));

    let refused = world.cli(&["undo"]).stdout;
    let offered = last_line(&refused).split_once("reasonix").unwrap().1;

    assert_eq!(script(&world, &format!("$R {offered}")).code, 0);
    assert!(!world.exists("my notes.txt") && !world.exists("-b.txt"));
    assert_eq!(world.read("calc.sh"), mine);
}

#[test]
fn a_review_outside_git_is_an_error_and_no_verdict() {
    let world = World::on(Scratch::without_git(), MockModel::scripted([]));
    world.write("calc.sh", BROKEN);

    let ran = world.cli(&["review"]);

    assert_eq!((ran.code, ran.stdout.as_str()), (1, ""));
    assert!(ran.stderr.starts_with("error: Nothing was reviewed: "), "{ran:?}");
    assert_has(ran.stderr, "git repository");
    assert_eq!(world.cli(&["review", "--json"]).json()["verdict"], "BLOCK");
}

#[test]
fn prose_wraps_by_its_width_on_the_screen_and_the_verdict_is_last() {
    let report = "I changed add() so that it adds its two arguments, where it used to subtract the \
        second from the first.\n- 我修改了加法函数，使它把两个参数相加，而不是像以前那样从第一个参数中减去第二个参数，测试现在通过了。";
    let long = "A line\n".repeat(200);
    let world = World::scripted([fix(), write("notes.md", &long), Reply::text(report)]);
    assert_snapshot!(session(&world, &[&["run", "Fix add", "--verify", VERIFY]]));
    assert_has(world.cli(&["show"]).stdout, report);
}

#[test]
fn the_help_is_in_groups() {
    assert_snapshot!(session(&World::scripted([]), &[&["--help"]]));
}
