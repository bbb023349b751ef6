//! Where a job works when the call has no `cwd`.

use std::path::Path;

use reasonix_testkit::{McpClient, MockModel, STATELESS, Scratch, ToolResult};

use super::*;

const START: &str = "reasonix_start_task";

/// Where VS Code starts a server that is registered for the user.
fn editor_folder(world: &World) -> std::path::PathBuf {
    world.write("../editor/code", "").write("../editor/resources/app/package.json", "{}");
    world.root().join("editor")
}

fn server_in(world: &World, directory: &Path, client: &str) -> McpClient {
    McpClient::spawn(world.reasonix().arg("serve").current_dir(directory)).named(client)
}

fn start_in(world: &World, directory: &Path, client: &str, arguments: Value) -> ToolResult {
    let mut host = server_in(world, directory, client);
    host.handshake("2025-11-25");
    host.call(START, arguments)
}

fn roots(directories: &[&Path]) -> Value {
    let uri = |path: &&Path| format!("file://{}", path.display()).replace(' ', "%20");
    json!({"roots": directories.iter().map(|it| json!({"uri": uri(it)})).collect::<Vec<_>>()})
}

/// A call from a host with no handshake, which is asked for its roots by the first reply.
fn start_with_roots(world: &World, directory: &Path, roots: Value) -> ToolResult {
    let mut host = server_in(world, directory, "any");
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientCapabilities": {"roots": {}},
    });
    let mut call = json!({"name": START, "arguments": task(), "_meta": meta});
    let question = host.request("tools/call", call.clone())["result"].take();
    assert_eq!(question["inputRequests"]["roots"]["method"], "roots/list", "{question}");
    call["inputResponses"] = json!({"roots": roots});
    let repeated = host.send("tools/call", call);
    host.finish_call(repeated)
}

#[test]
fn a_hosts_root_wins_over_where_it_started_the_server() {
    let world = World::scripted([fix(), done()]);
    let tree = worktree(&world);

    let result = start_with_roots(&world, &world.project(), roots(&[&tree]));

    assert_eq!(result["cwd"], json!(tree));
    assert_eq!([world.read(tree.join("calc.sh")), world.read("calc.sh")], [FIXED, BROKEN]);
}

#[test]
fn so_does_the_workspace_that_codex_names() {
    let world = World::scripted([fix(), done()]);
    let (tree, mut host) = (worktree(&world), world.host());
    let meta = json!({"x-codex-turn-metadata": {"workspaces": {tree.to_str().unwrap(): {}}}});

    let call = host.send("tools/call", json!({"name": START, "arguments": task(), "_meta": meta}));

    assert_eq!(host.finish_call(call)["cwd"], json!(tree));
}

#[test]
fn of_several_roots_only_the_one_that_it_started_in_is_assumed() {
    let world = World::scripted([fix(), done()]);
    let (editor, tree) = (editor_folder(&world), worktree(&world));
    let both = roots(&[&tree, &world.project()]);

    let refused = start_with_roots(&world, &editor, both.clone());
    assert!(refused.is_error && world.model.request_count() == 0);
    assert_has(refused.text, tree.to_str().unwrap());

    assert_eq!(start_with_roots(&world, &world.project(), both)["cwd"], json!(world.project()));
}

#[test]
fn a_host_with_a_handshake_is_asked_directly_and_need_not_answer() {
    let world = World::scripted([fix(), done()]);
    let mut host = server_in(&world, &editor_folder(&world), "any");
    host.request("initialize", json!({"capabilities": {"roots": {}}}));

    assert_has(host.call(START, task()).text, "no sign of being a project");

    let call = host.start_call(START, task());
    // The server numbers its requests from 0. An answer that comes before the question is dropped.
    let answer = json!({"jsonrpc": "2.0", "id": 1, "result": roots(&[&world.project()])});
    reasonix_testkit::wait_until("the call has a reply", || {
        host.send_line(answer.to_string());
        host.has_reply(call)
    });
    assert_eq!(host.finish_call(call)["cwd"], json!(world.project()));
}

#[test]
fn an_editors_own_folder_is_refused_until_the_call_says_where() {
    let world = World::scripted([fix(), done()]);
    world.write("../Code.app/Contents/MacOS/Electron", "").write("../libs/libffmpeg.so", "");
    let others = ["Code.app/Contents/MacOS", "libs"].map(|path| world.root().join(path));
    let editor = editor_folder(&world);

    for folder in others.iter().chain([&editor]) {
        let refused = start_in(&world, folder, "any", task());
        assert!(refused.is_error, "{folder:?}");
        assert_has(refused.text, "absolute path as cwd");
    }
    assert_eq!(world.model.request_count(), 0);

    let mut arguments = task();
    arguments["cwd"] = json!(world.project());
    assert_eq!(start_in(&world, &editor, "Cline", arguments)["outcome"], "verified");
}

#[test]
fn a_plain_folder_is_enough_unless_an_editor_may_have_chosen_it() {
    let world = World::on(Scratch::without_git(), MockModel::always(done()));
    world.write("notes.txt", "a plan");
    let start =
        |client| start_in(&world, &world.project(), client, json!({"prompt": "Read", "wait": 50}));

    assert_eq!(start("codex-mcp-client")["cwd"], json!(world.project()));
    assert!(start("Visual Studio Code").is_error);

    world.write("main.py", "");
    assert_eq!(start("Visual Studio Code")["cwd"], json!(world.project()));
}
