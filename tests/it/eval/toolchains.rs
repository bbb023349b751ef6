//! Real runners, and real ways to install a project.

use super::*;
use crate::scenes::sandboxes;

fn fixer(path: &'static str, look: &'static str) -> MockModel {
    MockModel::with(move |request| match request.turn() {
        0 => shell(look),
        1 => read(path),
        2 => edit(path, "a - b", "a + b"),
        _ => done(),
    })
}

#[test]
#[ignore = "needs python3 with venv"]
fn an_editable_install_leads_to_the_tasks_tree_from_inside_the_checkout_or_outside() {
    let code = "def add(a, b):\n    return a - b\n";
    let test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_add(self):\n        assert calc.add(2, 0) == 2\n";
    for (sandbox, venv) in sandboxes().iter().flat_map(|it| [(it, ".venv"), (it, "../venv")]) {
        let look =
            "$VIRTUAL_ENV/bin/python -c 'import calc, inspect; print(inspect.getsource(calc))'";
        let world = World::on(Scratch::with_git(), fixer("lib/calc.py", look));
        let install = format!(
            "python3 -m venv --without-pip {venv} && for dir in {venv}/lib/*/site-packages; do echo $PWD/lib > $dir/calc.pth; done"
        );
        assert_eq!(Ran::of(world.command("sh").args(["-c", &install])).code, 0);
        world.write(".gitignore", ".venv\n").write("lib/calc.py", code);
        world.write("tests/test_calc.py", test).commit("Start");
        world.write("lib/calc.py", code.replace("a - b", "a + b"));
        world
            .write("tests/test_calc.py", test.replace("(2, 0) == 2", "(2, 3) == 5"))
            .commit("Fix add");
        let venv = world.path(venv).canonicalize().unwrap();
        let verify = format!("{}/bin/python -m unittest discover tests", venv.display());

        let mut eval = command(&world, &["--json", "--verify", &verify]);
        let ran = Ran::of(eval.env("VIRTUAL_ENV", venv).env("REASONIX_NO_NAMESPACES", sandbox));

        assert_eq!(score(&ran.json()), (1, 1));
        assert_has(world.model.request(1).last_tool_result(), "a - b");
    }
}

#[test]
#[ignore = "needs cargo on the PATH"]
fn rust_tests_inside_the_source_are_hidden_and_then_judge_the_job() {
    let code = "pub fn add(a: i8, b: i8) -> i8 {\n    a - b\n}\n";
    let tests = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n}\n";
    let world = World::on(Scratch::with_git(), fixer("src/lib.rs", "cat src/lib.rs; ls target/*"));
    world.write("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[workspace]\n");
    world.write(".gitignore", "target\nCargo.lock\n").write("src/lib.rs", code).commit("Start");
    world.write("src/lib.rs", code.replace("a - b", "a + b") + tests).commit("Fix add");

    let found = report(&world, &["--verify", "auto"]);

    assert_eq!(score(&found), (1, 1));
    assert_has(found["tasks"][0]["failing"].to_string(), "adds");
    assert!(!world.model.last_request().mentions("fn adds"));
}
