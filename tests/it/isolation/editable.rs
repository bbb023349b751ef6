//! An editable install names the real project, and Python must import the copy all the same.

use std::process::Command;

use serde_json::json;

use super::*;

const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// An installer names a folder, or adds a finder that names each module.
const POINTERS: [&str; 2] = [
    "{lib}",
    "import sys, types, os.path, importlib.util as util; \
     find = lambda name, *_, util=util, exists=os.path.exists: \
     util.spec_from_file_location(name, rf'{lib}/{name}.py') if exists(rf'{lib}/{name}.py') else None; \
     sys.meta_path.append(types.SimpleNamespace(find_spec=find))",
];

fn unwatched(server: &mut Command) -> Host {
    // Under Wine, bash and the Python that it finds are Linux's.
    #[cfg(windows)]
    server.env("PATH", crate::windows::path_without_git());
    Host(McpClient::connect(server.env("REASONIX_NO_WATCH", "1")))
}

#[test]
#[ignore = "needs Python"]
fn without_a_guard_a_copy_is_tested_whatever_the_layout_and_wherever_the_environment_is() {
    for pointer in POINTERS {
        let world = World::new(then_done([
            edit("backend/lib/calc.py", "a - b", "a + b"),
            Reply::call("delete_file", json!({"path": "backend/lib/old.py"})),
        ]));
        world.write("backend/lib/calc.py", "def add(a, b):\n    return a - b\n");
        world.write("backend/lib/old.py", "");
        // The environment's own start-up file must still run.
        let test = "import calc, sitecustomize, importlib.util\n\
            assert calc.add(2, 3) == sitecustomize.FIVE and not importlib.util.find_spec('old')\n";
        world.write("check.py", test).write("own/sitecustomize.py", "FIVE = 5\n");
        world.user_config("sandbox = \"off\"\nescalation = []\nrepair_rounds = 0");
        let ask = ["-c", "import site; print(site.getusersitepackages())"];
        let user_base = world.home().join("python");
        let site =
            Ran::of(world.command(PYTHON).env("PYTHONUSERBASE", &user_base).args(ask)).stdout;
        let lib = world.path("backend/lib").display().to_string();
        world.write(format!("{}/calc.pth", site.trim()), pointer.replace("{lib}", &lib));
        let mut server = world.reasonix();
        server.arg("serve").env("PYTHONUSERBASE", user_base).env("PYTHONPATH", world.path("own"));
        let mut host = unwatched(&mut server);

        let job = host.run("Fix", json!({"verify": format!("{PYTHON} check.py"), "isolate": true}));

        assert_eq!(job["proof"], "proven", "{}", job.text);
    }
}

#[test]
#[ignore = "needs Python"]
fn a_python_that_starts_without_our_module_verifies_nothing_in_the_real_project() {
    for (flags, lib, change, outcome) in [
        ("-B", "project/lib", ["a + b", "a - b"], "verify_failed"),
        ("-B -I", "project/lib", ["a + b", "a - b"], "unverified"),
        // The script is rerouted, so a fix can still be seen.
        ("-B -I", "project/lib", ["a - b", "a + b"], "verified"),
        ("-B -I", "home/../project/lib", ["a + b", "a - b"], "unverified"),
    ] {
        let world = World::new(then_done([edit("lib/calc.py", change[0], change[1])]));
        let lib = world.root().join(lib).display().to_string();
        let test = format!(
            "import sys\nsys.path.append(r'{lib}')\nassert __import__('calc').add(2, 3) == 5\n"
        );
        let code = format!("def add(a, b):\n    return {}\n", change[0]);
        world.write("lib/calc.py", code).write("check.py", test);
        world.user_config("sandbox = \"off\"\nescalation = []\nrepair_rounds = 0");
        let terms = json!({"verify": format!("{PYTHON} {flags} check.py"), "isolate": true});

        let job = unwatched(world.reasonix().arg("serve")).run("Tidy", terms);

        assert_outcome(&job, outcome);
    }
}
