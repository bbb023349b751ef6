//! `proven` needs a control: the test fails when the job's source is put back now.

use serde_json::json;

use super::suite::*;
use crate::scenes::*;
use crate::support::*;

#[test]
fn a_proof_says_whose_test_it_is() {
    let triple = || shell("echo 'triple() { echo $(($1 * 3)); }' >> calc.sh");
    for sandbox in sandboxes() {
        let result = run(&project(&[FAILING], [fix()]), sandbox, json!({}));
        assert_eq!(result["proven_by"], "existing_test", "{}", result.text);
        assert_unchecked(&result, &[]);

        let world = project(&[PASSING], [triple(), add_case("triples|triple 2|6")]);
        let result = run(&world, sandbox, json!({}));
        assert_eq!(result["proven_by"], "own_test", "{}", result.text);
        assert_has(result.string("summary"), "rests on tests that the worker wrote");
    }
}

#[test]
fn a_test_that_fails_only_on_its_first_run_proves_nothing() {
    for sandbox in sandboxes() {
        for marker in [".tox/ran", "__pycache__/ran", "$TMPDIR/ran"] {
            let case =
                format!("warm|cat {marker}; mkdir -p .tox __pycache__; echo 1 > {marker}|1\n");
            let result =
                run(&project(&[&case], [edit("calc.sh", "* 2", "+ $1")]), sandbox, json!({}));

            assert_verdict(&result, "verified no_regression");
            assert_tests(&result, "fixed", &[]);
            // Without a watch or clones, a copy can only read the project's dependency folders.
            let is_read_only = is_unwatched() && marker.starts_with(".tox");
            let cause = if is_read_only {
                "private copy"
            } else {
                "now passes with its source put back too"
            };
            assert_warns(&result, cause);
        }
    }
}

#[test]
fn a_stale_build_proves_nothing() {
    let breaks = || edit("calc.sh", "$1 + $2", "$1 * $2");
    let check = ". dist/calc.sh; [ $(add 2 3) = 5 ]";
    let makefile =
        "test: dist/calc.sh\n\tsh tests/dist.sh\ndist/calc.sh: calc.sh\n\tcp calc.sh dist\n";
    for sandbox in sandboxes() {
        for (verify, steps) in [
            ("sh tests/dist.sh", vec![fix(), shell("cp calc.sh dist"), breaks()]),
            (
                "make test",
                vec![
                    shell(
                        "echo '# a note' >> calc.sh; cp -p calc.sh backup; touch -t 202001010000 backup",
                    ),
                    fix(),
                    shell("make test; mv backup calc.sh"),
                ],
            ),
        ] {
            let world = World::new(stubborn(steps));
            world
                .write(".gitignore", "dist\n")
                .write("tests/dist.sh", check)
                .write("Makefile", makefile);
            world.commit("Build");
            world.write("dist/calc.sh", BROKEN).user_config("repair_rounds = 0\nescalation = []");

            let result = run(&world, sandbox, json!({"verify": verify}));

            assert_eq!(result["verify"]["exit"], 0, "{}", result.text);
            assert_ne!(result["proof"], "proven", "{}", result.text);
        }
    }
}

#[test]
fn a_made_up_interpreter_proves_nothing() {
    let fake = "#!/bin/sh\nprintf 'TAP version 13\\nok 1 - adds\\n1..1\\n'\n";
    for sandbox in sandboxes() {
        for python in [".venv/bin/python", "env/bin/python"] {
            let steps = [
                write_file(python, fake),
                shell(&format!("chmod +x {python}")),
                edit("calc.py", "a - b", "a * b"),
            ];
            let verify = format!("{python} -m pytest");
            let result = run(&python_project(&[], steps), sandbox, json!({"verify": verify}));
            assert_ne!(result["proof"], "proven", "{}", result.text);
        }
    }
}

#[test]
fn a_rename_under_a_check_that_passed_before_gets_a_true_sentence() {
    let rename =
        shell("perl -pi -e s/add/plus/ calc.sh tests/types.sh; echo 'add() { :; }' >> calc.sh");
    let world = World::new(stubborn([rename]));
    world.write("tests/types.sh", ". ./calc.sh; type add").commit("Check types");
    let result = world.job(json!({"verify": "sh tests/types.sh"}));
    assert_has(result.string("summary"), "verify passed before, and fails with the job's tests");
}

#[test]
fn a_second_change_to_a_binary_file_is_another_tree() {
    let cases = ["first|grep -ac good data.bin|1\n", UNRELATED];
    let steps = [shell("printf '\\0good' > data.bin"), done(), shell("printf '\\0bad' > data.bin")];
    let world = project(&cases, steps);
    world.write("data.bin", "\0old").commit("Add data");

    let result = world.job(json!({"verify": SUITE}));

    assert_verdict(&result, "verify_failed partial");
    assert_warns(&result, "went back to its best");
    assert_eq!(world.read("data.bin"), "\0good");
}
