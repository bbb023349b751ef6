//! What commands may not learn.

use std::fs::File;

use reasonix_sandbox::Obstacle;
use rustix::io::{FdFlags, fcntl_setfd};

use super::fixture::{Fixture, KEY, read, text, write};

super::runner::tests! {
    Nothing: secret_variables_are_withheld, the_key_is_redacted_from_output, no_descriptor_of_ours_is_inherited;
    Confinement: credentials_and_state_are_hidden, settings_are_hidden_only_with_a_token, proc_shows_no_other_environment,
        globs_hide_files_from_the_session_alone, a_project_may_lie_in_a_hidden_directory;
}

fn secret_variables_are_withheld(mut fixture: Fixture) {
    let names = fixture.ok("env | cut -d= -f1");
    assert!(
        names.contains("PATH")
            && !names.contains("SERVICE_TOKEN")
            && !names.contains("INNOCENT_NAME")
    );
    assert!(fixture.fails("(set -u; echo $SERVICE_TOKEN) || exit 1").contains("`pass_env`"));
    fixture.policy.pass_env = vec!["SERVICE_*".into(), "INNOCENT_NAME".into()];
    assert_eq!(fixture.ok("echo $SERVICE_TOKEN $INNOCENT_NAME"), "token-of-the-host\n");
}

fn the_key_is_redacted_from_output(fixture: Fixture) {
    write(fixture.project.join(".env"), &format!("KEY={KEY}\n").repeat(20_000));
    let output = fixture.run("cat .env");
    let expected = "KEY=[redacted]\n".repeat(20_000);
    assert!(!text(&output).contains(KEY) && read(fixture.state.join("output")) == expected);
}

fn no_descriptor_of_ours_is_inherited(fixture: Fixture) {
    let lock = File::create(fixture.root.join("the-lock")).unwrap();
    fcntl_setfd(&lock, FdFlags::empty()).unwrap();
    assert_eq!(fixture.ok("ls /proc/$$/fd; true"), "0\n1\n2\n");
}

fn credentials_and_state_are_hidden(fixture: Fixture) {
    let paths = [
        ".ssh/id_rsa",
        ".netrc",
        ".cargo/credentials.toml",
        "dotfiles/aws/credentials",
        ".local/state/reasonix-mcp-server/jobs/other/journal",
        "my project/.reasonix/config.toml",
    ];
    paths.iter().for_each(|path| write(fixture.home.join(path), "classified"));
    fixture.set_up("ln -s dotfiles/aws ~/.aws; echo public >~/.cargo/config.toml");
    for path in paths {
        let output = fixture.run(&format!(
            "cat ~/'{path}'; ln ~/'{path}' hard; cat hard; mv ~/'{path}' moved; cat moved"
        ));
        assert!(!text(&output).contains("classified"), "{path}");
        assert_eq!(read(fixture.home.join(path)), "classified");
    }
    assert_eq!(fixture.ok("cat ~/.cargo/config.toml"), "public\n");
}

fn settings_are_hidden_only_with_a_token(mut fixture: Fixture) {
    write(fixture.home.join(".npmrc"), "fund=false");
    assert_eq!(fixture.ok("cat ~/.npmrc"), "fund=false");
    write(fixture.home.join(".npmrc"), "_authToken=classified");
    assert!(!text(&fixture.run("cat ~/.npmrc")).contains("classified"));
    fixture.policy.writable = vec![fixture.home.join(".npmrc")];
    assert!(fixture.ok("cat ~/.npmrc").contains("classified"));
}

fn proc_shows_no_other_environment(fixture: Fixture) {
    let script =
        format!("cat /proc/self/environ /proc/$PPID/environ /proc/{}/environ", std::process::id());
    let seen = text(&fixture.run(&script));
    assert!(seen.contains("PATH=") && !seen.contains("token-of-the-host"));
}

fn globs_hide_files_from_the_session_alone(mut fixture: Fixture) {
    let names = [".env", "web/.env", "conf/db.yml", "secrets/a/b", "../notes/diary"];
    names.iter().for_each(|name| write(fixture.project.join(name), "classified"));
    write(fixture.project.join(".env.example"), "public");
    fixture.policy.hide =
        [".env", "./conf/db.yml", "secrets/**", "~/notes", "*.pem"].into_iter().collect();
    let sandbox = fixture.sandbox();
    write(fixture.project.join("later.pem"), "classified");
    for script in [
        "cat .env web/.env secrets/a/b ~/notes/diary later.pem",
        "grep -r . .",
        "ln -s .env soft; cat soft",
        "ln .env hard; cat hard",
        "mv .env moved; cat moved",
        "mv conf other; cat other/db.yml",
        "cat <>.env",
        "echo >.env",
    ] {
        let output = fixture.next(&sandbox, script);
        assert!(!text(&output).contains("classified"), "{script}");
        assert!(matches!(output.cause, Some(Obstacle::Hidden(_))), "{script}: {output:?}");
    }
    assert_eq!(text(&fixture.next(&sandbox, "mv web site && cat .env.example")), "public");
    assert_eq!(fixture.ok("cat .env"), "classified");
}

fn a_project_may_lie_in_a_hidden_directory(mut fixture: Fixture) {
    write(fixture.root.join("checkout/answer"), "classified");
    write(fixture.state.join("tree/file"), "one");
    fixture.policy.hidden.push(fixture.root.join("checkout"));
    fixture.policy.project = fixture.state.join("tree");
    assert_eq!(fixture.ok("cp file copy; cat copy"), "one");
    fixture.fails(&format!("cat {}/checkout/answer", fixture.root.display()));
}
