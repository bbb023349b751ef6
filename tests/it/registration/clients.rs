//! What happens to the clients' files.

use reasonix_testkit::McpClient;

use super::*;

const ZED: &str = "../home/.config/zed/settings.json";
const COMMENTED: &str = "// Mine\r\n{\r\n\t\"context_servers\": {\r\n\t\t\"other\": {\"command\": \"x\"}, // keep\r\n\t},\r\n}";

fn row<'a>(rows: &'a Value, client: &str) -> &'a Value {
    rows.as_array().unwrap().iter().find(|row| row["client"] == client).unwrap()
}

#[test]
fn registering_twice_adds_one_entry_and_unregistering_brings_the_bytes_back() {
    let world = World::scripted([]);
    world.write(ZED, COMMENTED);

    assert_has(run(&world, &["register"]).stdout, "Zed: registered");
    let again = run(&world, &["register"]);

    assert_has(&again.stdout, "Zed: already registered");
    assert!(!again.stdout.contains("Restart"));
    assert_eq!(world.read(ZED).matches("\"reasonix\":").count(), 1);
    assert_has(world.read(ZED), "// keep");

    let removed = run(&world, &["unregister"]);
    assert_eq!(removed.stdout, "Zed: unregistered\n  updated ~/.config/zed/settings.json\n");
    assert_eq!(world.read(ZED), COMMENTED);
    assert_has(run(&world, &["unregister"]).stdout, "nothing to remove");
}

#[test]
fn the_entry_and_the_hooks_start_this_binary() {
    let world = World::scripted([]);
    fs::create_dir(world.home().join(".claude")).unwrap();

    assert_eq!(run(&world, &["register"]).code, 0);

    let entry = &json_in(&world, "../home/.claude.json")["mcpServers"]["reasonix"];
    let arguments = entry["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
    let mut server = world.command(entry["command"].as_str().unwrap());
    let tools = McpClient::connect(server.args(arguments)).tools();
    let subagent = world.read("../home/.claude/agents/reasonix-rescue.md");
    for name in subagent.lines().find_map(|it| it.strip_prefix("tools: ")).unwrap().split(", ") {
        let (server, name) = name.rsplit_once("__").unwrap();
        assert!(["mcp__reasonix", "mcp__plugin_reasonix_reasonix"].contains(&server), "{server}");
        assert!(tools.iter().any(|tool| tool["name"] == name), "{name}");
    }
    let hooks = &json_in(&world, "../home/.claude/settings.json")["hooks"];
    for event in ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"] {
        let line = hooks[event][0]["hooks"][0]["command"].as_str().unwrap();
        let ran = Ran::of(world.command("sh").args(["-c", line]).stdin(Stdio::null()));
        assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.as_str()), (0, "", ""));
    }
}

#[test]
fn a_config_that_does_not_parse_is_left_with_a_snippet_and_the_rest_are_done() {
    let world = World::scripted([]);
    world.write(CURSOR, "{\"mcpServers\": ").write(ZED, "{}");

    let ran = run(&world, &["register"]);

    assert_eq!(ran.code, 1);
    for words in ["Cursor: failed", "by hand", "\"mcpServers\"", BINARY, "Zed: registered"] {
        assert_has(&ran.stdout, words);
    }
    assert_eq!(world.read(CURSOR), "{\"mcpServers\": ");
    assert_has(run(&world, &["status"]).stdout, "broken");
}

#[test]
fn a_dry_run_writes_nothing() {
    let world = World::scripted([]);
    world.write(CURSOR, "{}");
    let before = files_under(world.root());

    let ran = run(&world, &["register", "--dry-run"]);

    assert_has(ran.stdout, "Cursor: would be registered\n  update ~/.cursor/mcp.json");
    assert_eq!(files_under(world.root()), before);
}

#[test]
fn the_json_keeps_the_originals_fields() {
    let world = World::scripted([]);
    world.write(CURSOR, "{}");
    let json = |command| run(&world, &[command, "--json"]).json();

    let first = json("register");
    assert_eq!(row(&first, "Cursor")["status"], "registered");
    assert_eq!(row(&first, "Kimi Code")["status"], "skipped");
    assert!(row(&first, "Kimi Code")["reason"].is_string());
    assert_eq!(row(&json("register"), "Cursor")["status"], "already_registered");

    let status = json("status");
    assert_eq!(row(&status, "Cursor")["registered"], true);
    assert_eq!(row(&status, "Cursor")["configPath"], json!(world.home().join(".cursor/mcp.json")));
    assert_eq!(row(&status, "Project-level MCP")["registered"], false);

    assert_eq!(row(&json("unregister"), "Cursor")["status"], "unregistered");
    assert_eq!(row(&json("unregister"), "Cursor")["status"], "not_registered");
}

#[test]
fn a_client_that_is_missing_unknown_or_unfit_is_explained() {
    let world = World::scripted([]);
    for (arguments, code, words) in [
        (&["register"][..], 0, "Name one with --client"),
        (&["register", "--client", "emacs"], 2, "claude-code"),
        (&["register", "--client", "cline", "--project"], 1, "leave out --project"),
    ] {
        let ran = run(&world, arguments);
        assert_eq!(ran.code, code, "{ran:?}");
        assert_has(ran.stdout + &ran.stderr, words);
    }
}

#[test]
fn the_gate_is_installed_in_other_clients_only_while_it_is_on() {
    let world = World::scripted([]);
    let hooks = "../home/.cursor/hooks.json";
    let early = run(&world, &["setup", "--enable-review-gate"]);
    assert_has(early.stdout, "The review gate is on.");
    assert_has(early.stderr, "Run `reasonix register`");

    run(&world, &["register", "--client", "cursor"]);
    assert_has(world.read(hooks), "hook stop --client cursor");

    assert_has(run(&world, &["setup", "--disable-review-gate"]).stdout, "The review gate is off.");
    assert!(!world.exists(hooks));
    assert_eq!(run(&world, &["setup", "--enable-review-gate"]).stderr, "");
    assert!(world.exists(hooks));
}

#[test]
fn the_other_products_directory_is_never_written() {
    let world = World::scripted([fix(), done()]);
    world.write(
        "../home/.reasonix/config.toml",
        "default_model = \"x\"\n[agent]\napi_key = \"y\"\n",
    );
    let before = files_under(&world.home().join(".reasonix"));

    assert_eq!(run(&world, &["register", "--client", "claude-code"]).code, 0);
    assert_eq!(run(&world, &["setup", "--enable-review-gate"]).code, 0);
    assert_eq!(world.job(json!({"verify": VERIFY}))["outcome"], "verified");
    assert_eq!(run(&world, &["unregister"]).code, 0);

    assert_eq!(files_under(&world.home().join(".reasonix")), before);
}
