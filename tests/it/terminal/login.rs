//! `reasonix login`, with the key on stdin. `screen` has it typed.

use super::*;

const KEY: &str = "sk-the-right-key-0123";
const CONFIG: &str = "../home/.config/reasonix-mcp-server/config.toml";

fn world() -> World {
    World::new(MockModel::always(done()).requiring_key(KEY))
}

fn login(world: &World, input: &str) -> Ran {
    world.write("../key", input);
    script(world, "unset DEEPSEEK_API_KEY; $R login < ../key")
}

#[test]
fn a_good_key_replaces_the_earlier_one_and_the_next_job_uses_it() {
    let world = world();
    world.user_config("# Mine\napi_key = \"sk-the-earlier-key\"\nmax_cost = 0.5");

    let ran = login(&world, &format!("\u{feff} {KEY}\r\n"));

    assert_eq!((ran.code, world.model.request_count()), (0, 0), "{ran:?}");
    insta::assert_snapshot!(steady(&world, &(ran.stderr + &ran.stdout)));
    assert_has(world.read(CONFIG), &format!("# Mine\napi_key = \"{KEY}\"\nmax_cost = 0.5"));
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(world.path(CONFIG).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert_eq!(script(&world, "unset DEEPSEEK_API_KEY; $R run Go").code, 0);
}

#[test]
fn a_key_that_is_wrong_or_absent_changes_nothing() {
    let world = world();
    world.user_config("api_key = \"sk-the-earlier-key\"");
    let before = world.read(CONFIG);
    for (input, cause) in [
        ("sk-wrong-key\n", "rejected the API key"),
        ("", "No key was given"),
        ("密钥", "not a key"),
    ] {
        let ran = login(&world, input);
        assert_eq!((ran.code, last_line(&ran.stderr)), (1, "To save a key: reasonix login"));
        assert_has(&ran.stderr, cause);
        assert!(!ran.stderr.contains("sk-"), "{ran:?}");
        assert_eq!(world.read(CONFIG), before);
    }
}

#[test]
fn it_says_when_the_saved_key_would_not_be_used() {
    let world = world();
    let ran = script(&world, &format!("echo {KEY} | $R login"));
    assert_has(ran.stdout, "DEEPSEEK_API_KEY holds another key");

    world.user_config("api_key_env = \"OTHER_KEY\"");
    assert_has(login(&world, KEY).stderr, "api_key_env = \"OTHER_KEY\"");
    assert!(!world.read(CONFIG).contains(KEY));
}

#[test]
fn a_server_that_takes_any_key_is_not_said_to_accept_this_one() {
    let ran = login(&World::scripted([]), KEY);
    assert_eq!(
        (ran.code, last_line(&ran.stdout)),
        (0, "To test it with a few tokens: reasonix setup")
    );
}
