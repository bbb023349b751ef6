//! A rewrite never silently drops text.

use reasonix_testkit::{Gate, MockModel, Reply};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

fn functions(count: u32) -> String {
    (0..count).map(|n| format!("def f{n}():\n    return {n}\n")).collect()
}

#[test]
fn a_line_that_was_cut_when_shown_cannot_be_written_back() {
    let world = World::new(MockModel::with(|request| match request.turn() {
        0 => read("a.js"),
        1 | 2 => {
            let rows = request.tool_results()[0].lines().filter_map(|row| row.split_once('|'));
            let text: String = rows.flat_map(|(_, line)| [line, "\n"]).collect();
            write_file("a.js", &text.replace("old", "new"))
        }
        _ => done(),
    }));
    let text = format!("name = 'old'\ndata = '{}'\n", "0123456789".repeat(4_000));
    world.write("a.js", &text);

    world.job(json!({}));

    tool_results(&world)[1..].iter().for_each(|it| assert_has(it, "that line would be lost"));
    assert!(world.read("a.js") == text);
}

#[test]
fn an_allusion_is_refused_once_and_its_repeat_is_reported() {
    let content = functions(1) + "# 其余函数保持原样\n";
    let rewrite = || write_file("a.py", &content);
    let world = World::scripted([read("a.py"), rewrite(), rewrite(), done()]);
    world.write("a.py", functions(12));

    let job = world.job(json!({}));

    let results = tool_results(&world);
    assert!(results[1].starts_with("Error: ") && results[1].contains("def f11()"), "{results:?}");
    assert_eq!(world.read("a.py"), content);
    assert_warns(&job, "a.py: a rewrite deleted 22 lines");
}

#[test]
fn line_numbers_are_refused_and_an_object_is_written() {
    let object = r#"{"path": "tsconfig.json", "content": {"z": null, "a": [1]}}"#;
    let numbered = write_file("calc.sh", "1|add() {\n2|  echo $(($1 + $2))\n3|}\n");
    let world = World::scripted([numbered, Reply::raw_call("write_file", object), done()]);

    world.job(json!({}));

    assert_has(&tool_results(&world)[0], "line numbers");
    assert_eq!(world.read("calc.sh"), BROKEN);
    assert_eq!(world.read("tsconfig.json"), "{\n  \"z\": null,\n  \"a\": [\n    1\n  ]\n}\n");
}

#[test]
fn a_file_seen_through_a_command_goes_stale_when_the_user_edits_it() {
    for sandbox in sandboxes() {
        let (gate, rewrite) = (Gate::new(), || write_file("calc.sh", FIXED));
        let world = World::scripted([
            shell("cat *.sh"),
            rewrite().after(&gate),
            done(),
            rewrite(),
            shell("cat calc.sh"),
            write_file("calc.sh", &format!("{FIXED}# mine\n")),
            done(),
        ]);
        let mut host = Host::under(&world, sandbox);
        let id = host.start("Fix add", json!({}));
        world.model.wait_for_requests(2);
        world.write("calc.sh", format!("{BROKEN}# mine\n"));
        gate.open();

        let first = host.result(&id);
        host.resume(&first);

        tool_results(&world)[1..3].iter().for_each(|it| assert_has(it, "has changed since"));
        assert_eq!(world.read("calc.sh"), format!("{FIXED}# mine\n"));
    }
}

#[test]
fn what_was_read_still_counts_as_seen_in_a_resume() {
    let renamed = functions(12).replace('f', "g").replace("return", "yield");
    let world = World::scripted([read("a.py"), done(), write_file("a.py", &renamed), done()]);
    world.write("a.py", functions(12));
    let mut host = Host::of(&world);

    let first = host.run("Read", json!({}));
    host.resume(&first);

    assert_eq!(world.read("a.py"), renamed);
}

#[test]
fn one_bad_edit_among_nine_is_the_only_one_sent_again() {
    let edit = |search: &str, n| json!({"path": "a.py", "search": search, "replace": format!("def g{n}(")});
    let right = |n| edit(&format!("def f{n}("), n);
    let mut edits: Vec<_> = (0..9).map(right).collect();
    edits[4] = edit("def f", 4);
    let world = World::scripted([
        Reply::call("multi_edit", json!({"edits": edits})),
        Reply::call("multi_edit", json!({"edits": [right(4)], "retry": true})),
        done(),
    ]);
    world.write("a.py", functions(9));

    world.job(json!({}));

    assert_has(&tool_results(&world)[0], "Edit 5 failed");
    assert_eq!(world.read("a.py"), functions(9).replace("def f", "def g"));
}

#[test]
fn the_host_is_told_when_an_edit_splits_a_hard_link() {
    let world = World::scripted([fix(), done()]);
    std::fs::hard_link(world.path("calc.sh"), world.path("twin.sh")).unwrap();

    let job = world.job(json!({}));

    assert_eq!([world.read("calc.sh"), world.read("twin.sh")], [FIXED, BROKEN]);
    assert_warns(&job, "calc.sh: it was a hard link");
}

#[test]
fn an_edit_that_alludes_to_lines_is_refused_once_and_its_repeat_is_reported() {
    let (old, first) = (functions(23), functions(1));
    for allusion in ["# ... rest unchanged\n", "rest unchanged\n", "// 其余保持原样\n"] {
        let new = first.clone() + allusion;
        let change = json!({"path": "./a.py", "search": old, "replace": new});
        for call in [
            Reply::call("edit_file", change.clone()),
            Reply::call("multi_edit", json!({"edits": [change]})),
        ] {
            let world = World::scripted([call.clone(), read("a.py"), call, done()]);
            world.write("a.py", &old);

            let job = world.job(json!({}));

            let results = tool_results(&world);
            assert_has(&results[0], "would delete 44 of them");
            assert_has(&results[1], "def f22()");
            assert_eq!(world.read("a.py"), new);
            assert_warns(&job, "a.py: a rewrite deleted 44 lines");
        }
    }
}

#[test]
fn an_edit_with_our_line_numbers_is_refused() {
    let search = "add() {\n  echo $(($1 - $2))\n}";
    for numbered in ["1|sum() {\n2|  echo $(($1 + $2))\n3|};", "add() {\n2|  echo $(($1 + $2))\n}"]
    {
        let world = World::scripted([edit("calc.sh", search, numbered), done()]);

        world.job(json!({}));

        assert_has(&tool_results(&world)[0], "line numbers");
        assert_eq!(world.read("calc.sh"), BROKEN);
    }
}

#[test]
fn an_edit_that_deletes_or_explains_is_not_questioned() {
    let explained = edit("a.py", "def f0():\n    return 0\n", "# Shorter so.\nf0 = int\n");
    let deleted = edit("a.py", &functions(23)[functions(1).len()..], "");
    let world = World::scripted([explained, deleted, done()]);
    world.write("a.py", functions(23));

    let job = world.job(json!({}));

    assert_eq!(world.read("a.py"), "# Shorter so.\nf0 = int\n");
    assert_eq!(warnings(&job.json), [""; 0]);
}
