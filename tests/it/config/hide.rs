//! `hide`, and the rules of other hosts that are added to it.

use serde_json::json;

use crate::scenes::*;
use crate::support::*;

#[test]
fn every_files_globs_and_claude_codes_deny_rules_keep_a_file_from_the_model() {
    let hidden =
        [".env", "app/.env", "secrets/a", "app/secrets/b", "top.md", "a.pem", "b.key", "c.crt"];
    let reads = hidden
        .iter()
        .fold(read("app/top.md"), |all, path| all.and_call("read_file", json!({"path": path})));
    let world = World::scripted([reads, done()]);
    for path in hidden {
        world.write(path, "classified\n");
    }
    let denying = |rules: &[&str]| json!({"permissions": {"deny": rules}}).to_string();
    world.write("app/top.md", "public\n");
    world.write(".claude/settings.json", denying(&["Read(./.env)", "Bash(rm *)", "Read(/top.md)"]));
    world.write(
        ".claude/settings.local.json",
        format!("\u{feff}{}", denying(&["Read(secrets/**)"])),
    );
    world.write("../home/.claude/settings.json", denying(&["Read(**/*.pem)", "Read(/app/**)"]));
    world.user_config("hide = [\"*.key\"]").project_config("hide = \"*.crt\"");

    assert_eq!(world.job(json!({}))["status"], "completed");

    let request = world.model.last_request();
    assert_has(request.tool_results()[0], "public");
    assert!(!request.mentions("classified"), "{:?}", request.tool_results());
}

#[test]
fn deny_rules_that_cannot_be_read_stop_the_job() {
    let world = World::scripted([]);
    world.write(".claude/settings.json", r#"{"permissions": {"deny": ["Read(.env)""#);

    assert_has(world.job(json!({})).text, "settings.json can't be read");
}

/// What `read_file` and `cat` show of each file, which holds `in PATH.`.
fn shown(sandbox: &str, paths: &[&str], prepare: impl Fn(&World)) -> Vec<[bool; 2]> {
    let look = paths.iter().fold(shell(&format!("cat {}", paths.join(" "))), |all, path| {
        all.and_call("read_file", json!({"path": path}))
    });
    let world = World::scripted([look, done()]);
    paths.iter().for_each(|path| _ = world.write(path, format!("in {path}.\n")));
    prepare(&world);

    Host::under(&world, sandbox).run("Look", json!({}));

    let results = tool_results(&world);
    let is_in = |result: &String, path| result.contains(&format!("in {path}."));
    // A marker would mean that the file was read, and only then redacted.
    assert!(!results.concat().contains("[redacted"), "{results:?}");
    paths
        .iter()
        .zip(&results[1..])
        .map(|(it, read)| [is_in(read, it), is_in(&results[0], it)])
        .collect()
}

const HIDDEN: [bool; 2] = [false, false];
const OPEN: [bool; 2] = [true, true];
const FOR_PROGRAMS: [bool; 2] = [false, true];

#[test]
fn other_hosts_ignore_files_hide() {
    let paths = ["a.pem", "web/keys/b", "top.csv", "notes/c", "web/top.csv", "ok.pem"];
    for sandbox in sandboxes() {
        let shown = shown(sandbox, &paths, |world| {
            world.write(".cursorignore", "\u{feff}# Keys\r\n*.pem\r\n!ok.pem\r\n");
            world.write(".geminiignore", "keys/\n/top.csv  \n");
            world.write(".clineignore", "!include more.txt").write("more.txt", "notes");
        });
        assert_eq!(shown, [HIDDEN, HIDDEN, HIDDEN, HIDDEN, OPEN, OPEN]);
    }
}

#[test]
fn the_rules_of_a_host_that_was_opened_in_one_package_hide_there() {
    let paths = ["a.csv", "keys/b", "deep/c.txt", "deep/a.csv", "../keys/b", "../c.txt"];
    let look = paths.iter().fold(shell(&format!("cat {}", paths.join(" "))), |all, path| {
        all.and_call("read_file", json!({"path": path}))
    });
    let world = World::scripted([look, done()]);
    paths.iter().for_each(|path| _ = world.write(format!("web/{path}"), format!("in {path}.\n")));
    world.write("web/.cursorignore", "/a.csv\rkeys/\r");
    world.write("web/.claude/settings.json", r#"{"permissions": {"deny": ["Read(*.txt)"]}}"#);

    world.job(json!({"cwd": "web"}));

    let shown = tool_results(&world).concat();
    let counts = paths.map(|path| shown.matches(&format!("in {path}.")).count());
    assert_eq!(counts, [0, 0, 0, 2, 2, 2], "{shown}");
}

#[test]
fn an_imported_rule_leaves_dependencies_builds_and_lock_files_to_programs() {
    let paths = ["node_modules/a/i.js", "web/dist/b.js", "package-lock.json", "dist/.env", "a.pem"];
    let rules = ["node_modules/**", "**/dist/**", "package-lock.json", "*.pem"];
    let deny = json!({"permissions": {"deny": rules.map(|it| format!("Read({it})"))}});
    let files = [(".claude/settings.json", deny.to_string()), (".cursorignore", rules.join("\n"))];
    for sandbox in sandboxes() {
        for (file, text) in &files {
            let shown = shown(sandbox, &paths, |world| _ = world.write(file, text));
            assert_eq!(shown, [FOR_PROGRAMS, FOR_PROGRAMS, FOR_PROGRAMS, HIDDEN, HIDDEN], "{file}");
        }
    }
}

#[test]
fn a_leading_slash_is_the_projects_root_as_in_gitignore() {
    for sandbox in sandboxes() {
        let paths = ["customers.csv", "lib/a", "web/customers.csv"];
        let hide = r#"hide = ["/customers.csv", "/lib"]"#;
        let shown = shown(sandbox, &paths, |world| _ = world.project_config(hide));
        assert_eq!(shown, [HIDDEN, HIDDEN, OPEN]);
    }
}

#[test]
fn a_rule_that_would_have_no_effect_stops_the_job_before_any_request() {
    for (config, words) in [
        ("hide = [\".env\"]\n[reasonix]", "line 1: \"hide\" would be ignored"),
        ("[reasonix]\n[other]\nmax_cost = 0.1", "line 3: \"max_cost\" would be ignored"),
        ("[reasonix.pro]\neffort = \"low\"\nhide = [\"a\"]", "line 3: \"hide\" would be ignored"),
        ("[Reasonix]\nsandbox = \"required\"", "line 2: \"sandbox\" would be ignored"),
        ("[reasonix]\nmax-cost = 0.1", "Write it as max_cost"),
        ("[reasonix]\nhide = [\".env, *.pem\"]", "give each glob its own quotes"),
        ("[reasonix]\nhide = ['keys\\a.pem']", "separate folders with /"),
        ("[reasonix]\nhide = [\"$HOME/notes\"]", "variables are not expanded"),
    ] {
        for file in [".reasonix/config.toml", "../home/.config/reasonix-mcp-server/config.toml"] {
            let world = World::scripted([]);
            world.write(file, config);

            let refusal = world.job(json!({}));

            assert!(refusal.is_error, "{config}");
            assert_has(refusal.text, words);
        }
    }
}

#[test]
fn a_plan_with_a_key_in_the_wrong_place_is_refused() {
    let world = World::scripted([]);
    world.write("plan.toml", "[[tasks]]\nprompt = \"Fix add\"\n\nisolate = true\n");

    let ran = world.cli(&["batch", "plan.toml"]);

    assert_ne!(ran.code, 0);
    assert_has(ran.stderr, "goes above the first [[tasks]]");
}
