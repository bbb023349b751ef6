//! One test for each thing that is known to go wrong in a Seatbelt sandbox.
//!
//! Those that need only a shell and perl run on Linux too, which makes the same promises. The others
//! use the real tool: `cargo test --workspace --test it macos:: -- --include-ignored`.

use std::net::TcpListener;

use reasonix_testkit::Reply;
use serde_json::{Value, json};

use crate::scenes::*;
use crate::support::*;

/// A world whose model runs these commands, and stops.
fn running(commands: &[&str]) -> World {
    World::scripted(commands.iter().map(|it| shell(it)).chain([done()]).collect::<Vec<Reply>>())
}

/// What each command of one job printed. On Linux it runs as on a Mac, without namespaces.
fn outputs(world: &World, arguments: Value) -> Vec<String> {
    Host::under(world, "1").run("Go", arguments);
    tool_results(world)
}

#[track_caller]
fn assert_prints(output: &str, line: &str) {
    assert!(output.lines().any(|it| it == line), "no line {line:?} in:\n{output}");
}

#[test]
fn a_later_command_ends_an_earlier_ones_server() {
    let world = running(&[
        "sleep 600 & echo $! > $TMPDIR/pid",
        "p=$(cat $TMPDIR/pid); kill $p && while kill -0 $p 2>/dev/null; do sleep 0.02; done && echo ended",
    ]);
    assert_prints(&outputs(&world, json!({}))[1], "ended");
}

#[test]
fn a_copy_can_list_the_folders_above_it_and_cannot_write_the_project() {
    let world = running(&[
        "(while [ $PWD != / ]; do cd -P ..; ls > /dev/null || exit; done; echo listed)",
        // The project's path is not in the text, where it would be made the copy's.
        "perl -e 'open F, q(>), shift and print F 1' ~/../project/calc.sh; echo tried",
    ]);
    let outputs = outputs(&world, json!({"isolate": true}));
    assert_prints(&outputs[0], "listed");
    assert_prints(&outputs[1], "tried");
    assert_eq!(world.read("calc.sh"), BROKEN);
}

#[test]
fn renaming_a_folder_takes_no_hidden_file_out_of_its_rule() {
    let world =
        running(&["mv config moved; cat config/key moved/key; mv plain free && echo moved"]);
    world.user_config("hide = [\"config/key\"]").write("config/key", "x y z").write("plain/a", "");
    let output = &outputs(&world, json!({}))[0];
    assert_prints(output, "moved");
    assert!(!output.contains("x y z") && world.exists("config/key"), "{output}");
}

#[test]
fn renaming_a_folder_takes_no_repository_out_of_its_rule() {
    let world = running(&["mv vendor moved; rm -rf vendor/lib/.git moved/lib/.git; echo tried"]);
    by_hand(&world, "git init -q vendor/lib");
    assert_prints(&outputs(&world, json!({}))[0], "tried");
    assert!(["vendor", "moved"].iter().any(|it| world.exists(format!("{it}/lib/.git/HEAD"))));
}

#[test]
fn a_proxy_on_loopback_is_out_of_reach_but_a_commands_own_server_is_not() {
    let [proxy, database] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [proxy, database] = [&proxy, &database].map(|it| it.local_addr().unwrap().port());
    let world = running(&[&format!(
        "perl -MIO::Socket::INET -le '$own = IO::Socket::INET->new(LocalAddr => q(127.0.0.1), Listen => 1);
         print join q( ), map {{ IO::Socket::INET->new(qq(127.0.0.1:$_)) ? q(open) : q(closed) }}
           {proxy}, {database}, $own->sockport'"
    )]);
    world.user_config(&format!("local_ports = [{database}]"));
    assert_prints(&outputs(&world, json!({}))[0], "closed open open");
}

#[test]
fn poetrys_environment_is_found_in_library_caches_and_from_a_copy() {
    let world = running(&["echo $POETRY_VIRTUALENVS_PATH; basename \"$VIRTUAL_ENV\""]);
    let name = "app-$(printf %s \"$PWD\" | perl -MDigest::SHA=sha256_base64 -ne 'print sha256_base64 $_' | tr +/ -_ | cut -c-8)";
    by_hand(
        &world,
        &format!(
            "name={name}; mkdir -p ~/Library/Caches/pypoetry/virtualenvs; cd ~/Library/Caches/pypoetry/virtualenvs
             mkdir $name-py3.11 $name-py3.13 other-AAAAAAAA-py3.11; printf '[%s]\\nminor = \"3.11\"\\n' $name > envs.toml"
        ),
    );

    let output = &outputs(&world, json!({"isolate": true}))[0];

    let lines: Vec<_> = output.lines().collect();
    assert!(lines[0].ends_with("/Library/Caches/pypoetry/virtualenvs"), "{output}");
    assert!(lines[1].starts_with("app-") && lines[1].ends_with("-py3.11"), "{output}");
}

#[cfg(target_os = "macos")]
mod only_there {
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn ps_runs() {
        let world = running(&["/bin/ps -p $$ -o pid= > /dev/null && echo ran"]);
        assert_prints(&outputs(&world, json!({}))[0], "ran");
    }

    #[test]
    fn other_programs_sockets_in_tmp_stay_closed() {
        let dir = tempfile::tempdir_in("/tmp").unwrap();
        let _server = UnixListener::bind(dir.path().join("socket")).unwrap();
        let connect = "perl -MIO::Socket::UNIX -le 'print IO::Socket::UNIX->new(shift) ? q(open) : q(closed)'";
        let world = running(&[&format!("{connect} {}/socket", dir.path().display())]);
        assert_prints(&outputs(&world, json!({}))[0], "closed");
    }

    #[test]
    #[ignore = "needs a JDK"]
    fn a_jvm_is_attached_to_and_reaches_its_own_server() {
        let world = running(&["java -Djdk.attach.allowAttachSelf=true Attach.java"]);
        world.write(
            "Attach.java",
            r#"public class Attach {
                public static void main(String[] arguments) throws Exception {
                    com.sun.tools.attach.VirtualMachine.attach("" + ProcessHandle.current().pid()).detach();
                    new java.net.Socket("127.0.0.1", new java.net.ServerSocket(0).getLocalPort());
                    System.out.println("attached");
                }
            }"#,
        );
        assert_prints(&outputs(&world, json!({}))[0], "attached");
    }

    #[test]
    #[ignore = "needs dotnet"]
    fn dotnet_builds_several_projects_at_once() {
        let world = running(&["dotnet build --no-restore -m:2 && echo built"]);
        by_hand(
            &world,
            "dotnet new sln && for p in a b; do dotnet new classlib -o $p && dotnet sln add $p || exit; done",
        );
        assert_prints(&outputs(&world, json!({}))[0], "built");
    }

    #[test]
    #[ignore = "needs bun"]
    fn bun_runs_a_script_in_a_copy() {
        let world = running(&["bun run hello"]);
        world.write("package.json", r#"{"scripts": {"hello": "echo hello"}}"#);
        assert_prints(&outputs(&world, json!({"isolate": true}))[0], "hello");
    }

    #[test]
    #[ignore = "needs poetry"]
    fn poetry_runs_in_the_projects_environment() {
        let world = running(&["poetry run python -c 'import installed'"]);
        world.write("pyproject.toml", "[tool.poetry]\npackage-mode = false\n");
        by_hand(
            &world,
            r#"poetry install && echo 'print("found")' > "$(echo "$(poetry env info -p)"/lib/*/site-packages)/installed.py""#,
        );
        assert_prints(&outputs(&world, json!({"isolate": true}))[0], "found");
    }

    #[test]
    #[ignore = "needs python3 with grpcio"]
    fn grpc_reaches_its_own_server_as_localhost() {
        let world = running(&["python3 ping.py"]);
        world.write(
            "ping.py",
            "import concurrent.futures, grpc
server = grpc.server(concurrent.futures.ThreadPoolExecutor())
port = server.add_insecure_port('localhost:0')
server.start()
grpc.channel_ready_future(grpc.insecure_channel(f'localhost:{port}')).result(timeout=30)
print('reached')
",
        );
        assert_prints(&outputs(&world, json!({}))[0], "reached");
    }
}
