//! Commands work in a copy, which has another path than the project.

use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;

use super::*;

/// A model whose script is made from the project's path, as the first message gives it.
fn naming_the_project(script: fn(&str) -> Vec<Reply>) -> World {
    let model = MockModel::with(move |request| {
        let (_, rest) = request.task().split_once("You are in ").unwrap();
        script(rest.split_once(", on windows").unwrap().0)[request.turn()].clone()
    });
    let world = World::on(Scratch::without_git(), model);
    world.write("mine.txt", "mine");
    world
}

/// The job's changes are these, and they reach the project only when they are applied.
#[track_caller]
fn assert_isolated(world: &World, mut host: Host, changed: &[&str]) {
    let result = host.run("Write", json!({"isolate": true}));

    assert_eq!(result["touchedFiles"], json!(changed), "{:?}", tool_results(world));
    assert_eq!(world.read("mine.txt"), "mine");
    assert!(!changed.iter().any(|file| *file != "mine.txt" && world.exists(file)));
    host.apply(&result);
    changed.iter().for_each(|file| assert_has(world.read(file), "theirs"));
}

/// `C:/src` as Git's bash prints it.
fn as_in_bash(path: &str) -> String {
    format!("/{}{}", path[..1].to_lowercase(), &path[2..])
}

#[test]
fn in_cmd_the_projects_path_leads_to_the_copy() {
    let world = naming_the_project(|project| {
        let shouted = format!("echo theirs> \"{}\\a.txt\"", project.to_uppercase());
        vec![
            shell(&shouted),
            shell(&format!("cd /d \"{project}\" && echo theirs> mine.txt")),
            done(),
        ]
    });
    assert_isolated(&world, with_cmd(&world), &["a.txt", "mine.txt"]);
}

#[test]
fn in_bash_the_projects_path_leads_to_the_copy() {
    let world = naming_the_project(|project| {
        let printed = format!("echo theirs > '{}/a.txt'", as_in_bash(project));
        vec![shell(&printed), shell(&format!("cd '{project}' && echo theirs > mine.txt")), done()]
    });
    assert_isolated(&world, Host::of(&world), &["a.txt", "mine.txt"]);
}

#[test]
fn in_the_file_tools_the_projects_path_leads_to_the_copy() {
    let world = naming_the_project(|project| {
        vec![
            write_file(&format!("{}\\a.txt", project.to_uppercase().replace('/', "\\")), "theirs"),
            write_file(&format!("{}/b.txt", as_in_bash(project)), "theirs"),
            edit(&format!("{project}/mine.txt"), "mine", "theirs"),
            done(),
        ]
    });
    assert_isolated(&world, Host::of(&world), &["a.txt", "b.txt", "mine.txt"]);
}

#[test]
fn in_place_a_commands_writes_are_the_jobs_and_the_users_save_is_not() {
    let world = naming_the_project(|project| {
        vec![shell(&format!("cd /d \"{project}\" && echo theirs> a.txt && hold.bat")), done()]
    });
    let hold = "@mkdir .tox\r\n@echo.> .tox\\held\r\n:again\r\n@if not exist .tox\\go goto again\r\n@cd\r\n";
    world.write("hold.bat", hold);
    let mut host = with_cmd(&world);

    let id = host.start("Write", json!({}));
    await_hold(&world.project());
    world.write("mine.txt", "saved meanwhile");
    release(&world.project());
    let result = host.result(&id);

    assert_eq!(result["touchedFiles"], json!(["a.txt"]), "{}", result.text);
    assert_has(world.read("a.txt"), "theirs");
    assert_has(&tool_results(&world)[0], &world.project().to_string_lossy());
    assert_eq!(host.undo(&result)["status"], "undone");
    assert!(!world.exists("a.txt"));
    assert_eq!(world.read("mine.txt"), "saved meanwhile");
}

#[test]
fn a_file_that_a_command_destroys_in_the_project_by_a_path_of_its_own_making_is_kept() {
    for is_isolated in [false, true] {
        let world = naming_the_project(|project| {
            let (start, end) = project.split_at(project.len() - 2);
            let script = format!("cd /d \"{start}\"\"{end}\" && echo theirs> mine.txt");
            vec![shell(&script), done()]
        });

        let result = with_cmd(&world).run("Write", json!({"isolate": is_isolated}));

        assert_has(world.read("mine.txt"), "theirs");
        assert_eq!(earlier_version(&result, "mine.txt"), "mine");
    }
}

#[test]
fn a_repository_that_a_command_deletes_is_kept_and_the_backup_goes_with_the_job() {
    let world = World::scripted([shell("rm -rf ~/../project/.git"), done()]);
    let head = world.git(&["rev-parse", "HEAD"]);

    let result = Host::of(&world).run("Tidy", json!({}));

    assert!(!world.exists(".git"), "{:?}", tool_results(&world));
    assert_eq!(earlier_version(&result, ".git/refs/heads/main"), head);
    let scratch = job_dir(&world, result.job_id()).join("scratch");
    reasonix_testkit::wait_until("the copies to go", || !scratch.exists());
}

#[test]
fn files_that_another_program_has_locked_are_left_out_of_copies() {
    for is_isolated in [false, true] {
        let world = naming_the_project(|_| vec![shell("echo theirs> a.txt && dir /b .vs"), done()]);
        world.write(".vs/index", "held").write(".vs/ranges", "held").write(".vs/free", "free");
        let open = |name| File::options().read(true).share_mode(0).open(world.path(name)).unwrap();
        let (_index, ranges) = (open(".vs/index"), File::open(world.path(".vs/ranges")).unwrap());
        ranges.lock().unwrap();

        let result = with_cmd(&world).run("Write", json!({"isolate": is_isolated}));

        assert_eq!(result["touchedFiles"], json!(["a.txt"]), "{}", result.text);
        let listed = &tool_results(&world)[0];
        assert!(listed.contains("free") && !listed.contains("index"), "{listed}");
    }
}
