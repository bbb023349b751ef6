//! What needs Windows itself, as Wine can make neither junctions nor symbolic links.

use super::*;

#[test]
#[ignore = "needs NTFS"]
fn junctions_show_a_copy_its_dependencies() {
    let look = r"type .venv\pyvenv.cfg node_modules\left-pad\index.js node_modules\.bin\pad.cmd";
    let world = in_python([shell(look), shell("dir /a"), done()]);
    let files = [".venv/pyvenv.cfg", "node_modules/left-pad/index.js", "node_modules/.bin/pad.cmd"];
    for file in files {
        world.write(file, format!("inside {file}\n"));
    }

    with_cmd(&world).run("Look", json!({"isolate": true}));

    for file in files {
        assert_has(&tool_results(&world)[0], &format!("inside {file}"));
        assert!(world.exists(file), "removing the copy took {file}");
    }
    assert_has(&tool_results(&world)[1], "<JUNCTION>");
}

#[test]
#[ignore = "needs NTFS"]
fn a_command_of_a_job_in_place_finds_the_repository() {
    let world = World::scripted([fix(), shell("git status --short"), done()]);

    world.job(json!({}));

    assert_has(&tool_results(&world)[1], "M calc.sh");
    assert_eq!(world.git(&["status", "--porcelain"]).trim(), "M calc.sh");
}
