//! File tools change just the bytes that they were asked to.

use std::os::unix::fs::symlink;

use reasonix_testkit::{Gate, Reply};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

#[test]
fn an_edit_keeps_every_other_byte() {
    let rows: [(&[u8], &str, &str, &[u8]); 9] = [
        (b"a\r\nb\r\n", "a\nb", "a\nc", b"a\r\nc\r\n"),
        (b"a\r\nb\nc\r\n", "b", "B", b"a\r\nB\nc\r\n"),
        (b"\xef\xbb\xbfx=1", "x=1", "x=2", b"\xef\xbb\xbfx=2"),
        (
            b"# \xc4\xe3\xba\xc3\xca\xc0\xbd\xe7\nx=1\n",
            "x=1",
            "x=2",
            b"# \xc4\xe3\xba\xc3\xca\xc0\xbd\xe7\nx=2\n",
        ),
        (b"\xff\xfex\0=\x001\0\n\0", "x=1", "x=2", b"\xff\xfex\0=\x002\0\n\0"),
        (b"# caf\xe9 cr\xe8me\nx=1\n", "x=1", "x=2", b"# caf\xe9 cr\xe8me\nx=2\n"),
        (b"# caf\xe9 cr\xe8me\nx=1\n", "x=1", "x=文", b"# caf\xe9 cr\xe8me\nx=1\n"),
        (b"x\n", "x", "$$HOME $&", b"$$HOME $&\n"),
        (b"if a:\n\tb\n", "if a:\n    b", "if a:\n    c", b"if a:\n\tc\n"),
    ];
    let edits = rows.iter().enumerate().map(|(n, row)| edit(&format!("{n}.txt"), row.1, row.2));
    let world = World::scripted(edits.chain([done()]));
    for (n, row) in rows.iter().enumerate() {
        world.write(format!("{n}.txt"), row.0);
    }
    let mut host = Host::of(&world);

    let job = host.run("Edit", json!({}));

    let contents =
        || (0..rows.len()).map(|n| world.read_bytes(format!("{n}.txt"))).collect::<Vec<_>>();
    assert_eq!(contents(), rows.map(|row| row.3));
    host.undo(&job);
    assert_eq!(contents(), rows.map(|row| row.0));
}

#[test]
#[cfg(target_os = "linux")]
fn access_lists_and_attributes_survive_an_edit_and_its_undo() {
    const LIST: &str = "system.posix_acl_access";
    // As `setfacl -m u:12345:rw` leaves a private file: entries of a tag, rights and an id.
    let entries = [(1, 6, !0), (2, 6, 12345), (4, 0, !0), (16, 6, !0), (32, 0, !0)];
    let words = entries.into_iter().flat_map(|(tag, rights, id)| [tag | rights << 16, id]);
    let list: Vec<_> = [2].into_iter().chain(words).flat_map(u32::to_le_bytes).collect();
    let world = World::scripted([edit("d/shared", "1", "2"), edit("d/plain", "1", "2"), done()]);
    world.write("d/shared", "1\n").write("d/plain", "1\n");
    xattr::set(world.path("d/shared"), LIST, &list).unwrap();
    xattr::set(world.path("d/shared"), "user.note", b"mine").unwrap();
    xattr::set(world.path("d"), "system.posix_acl_default", &list).unwrap();
    let assert_kept = |contents| {
        let get = |file, name| xattr::get(world.path(file), name).unwrap();
        assert_eq!([world.read("d/shared"), world.read("d/plain")], [contents; 2]);
        assert_eq!(get("d/shared", LIST).as_ref(), Some(&list));
        assert_eq!(get("d/shared", "user.note"), Some(b"mine".into()));
        assert_eq!(get("d/plain", LIST), None);
    };
    let mut host = Host::of(&world);

    let job = host.run("Edit", json!({}));

    assert_kept("2\n");
    host.undo(&job);
    assert_kept("1\n");
}

#[test]
fn a_rewrite_keeps_a_bom_and_adds_none() {
    let world = World::scripted([
        read("a"),
        read("b"),
        write_file("a", "2\n"),
        write_file("b", "2\n"),
        done(),
    ]);
    world.write("a", "\u{feff}1\n").write("b", "1\n");
    world.job(json!({}));
    assert_eq!([world.read("a"), world.read("b")], ["\u{feff}2\n", "2\n"]);
}

#[test]
fn a_bad_or_dangerous_call_is_refused_and_writes_nothing() {
    let change = |search| json!({"path": "word", "search": search, "replace": "X"});
    let onto = json!({"source": "word", "destination": "calc.sh"});
    let remove = |path| Reply::call("delete_directory", json!({"path": path, "recursive": true}));
    let calls = [
        edit("calc.sh", "echo $(($1 minus $2))", "x"),
        edit("twice", "a\n    b", "c"),
        Reply::call("edit_file", json!({"path": "word", "search": "abc"})),
        Reply::call("multi_edit", json!({"edits": [change("abcd"), change("cdef")]})),
        remove(""),
        Reply::call("move_file", onto.clone()),
        remove("."),
        Reply::call("copy_file", onto),
        remove(".git"),
        write_file("../home/made", "x"),
        write_file("~/made", "x"),
        write_file("out/made", "x"),
        write_file(".claude/settings.json", "x"),
        read("pipe"),
        read("~/.ssh/id_rsa"),
    ];
    // A job that only fails is ended as a loop.
    for calls in calls.chunks(4) {
        let world = World::scripted(calls.iter().cloned().chain([done()]));
        world.write("word", "abcdef").write("twice", "a\n\tb\na\n\tb\n");
        world.write(world.home().join(".ssh/id_rsa"), "private");
        symlink(world.home(), world.path("out")).unwrap();
        world.commit("More");
        assert_eq!(Ran::of(world.command("mkfifo").arg("pipe")).code, 0);

        let job = world.job(json!({}));

        for result in tool_results(&world) {
            assert!(result.starts_with("Error: "), "{result}");
        }
        assert_eq!(job["touchedFiles"], json!([]));
        assert_eq!(world.git(&["status", "--porcelain"]), "");
        assert!(!world.exists("out/made"));
    }
}

#[test]
fn a_miss_shows_the_nearest_lines_and_a_folder_can_be_copied() {
    let copy = Reply::call("copy_file", json!({"source": "a", "destination": "b"}));
    let world = World::scripted([edit("calc.sh", "print $(($1 - $2))", "x"), copy, done()]);
    world.write("a/file", "1\n");
    assert_eq!(world.job(json!({}))["changes"], json!(["A b/file +1"]));
    let miss = &tool_results(&world)[0];
    assert!(miss.lines().any(|line| line.starts_with('2') && line.contains("echo $((")), "{miss}");
}

#[test]
fn a_miss_names_a_character_that_only_looks_like_the_search() {
    let world = World::scripted([edit("a.md", "10 kg", "20 kg"), done()]);
    world.write("a.md", "It weighs 10\u{a0}kg.\n");
    world.job(json!({}));
    assert_has(&tool_results(&world)[0], "U+00A0");
}

#[test]
fn a_rewrite_of_what_the_user_has_since_edited_is_refused_in_a_resume_too() {
    let (gate, rewrite) = (Gate::new(), || write_file("calc.sh", FIXED));
    let world =
        World::scripted([read("calc.sh"), rewrite().after(&gate), done(), rewrite(), done()]);
    let mut host = Host::of(&world);
    let id = host.start("Fix add", json!({}));
    world.model.wait_for_requests(2);
    world.write("calc.sh", "mine\n");
    gate.open();

    let first = host.result(&id);
    host.resume(&first);

    assert_eq!(world.read("calc.sh"), "mine\n");
}

#[test]
fn huge_files_and_hostile_patterns_give_bounded_answers() {
    let search = Reply::call("search_content", json!({"pattern": "^(a+)+$", "path": "line"}));
    let world = World::scripted([read("big"), read("line"), search, done()]);
    world.write("big", "0123456789\n".repeat(500_000)).write("line", "a".repeat(1 << 20) + "b");
    assert_outcome(&world.job(json!({"read_only": true})), "unverified");
    assert!(tool_results(&world).iter().all(|result| result.len() < 25_000));
}
