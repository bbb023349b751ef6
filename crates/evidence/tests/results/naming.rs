//! What a run is given so that it names every test.

use std::collections::HashMap;
use std::path::Path;

use reasonix_evidence::results::{Focus, Naming};

fn environment(user: &[(&str, &str)]) -> HashMap<&'static str, String> {
    let variable = |name: &str| user.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
    let saved =
        |path: &Path| (path == Path::new("go.env")).then(|| "A=b\nGOFLAGS=-tags=db\n".into());
    Naming::new(Path::new("my \"reports\""), &Focus::default(), variable, saved)
        .env
        .into_iter()
        .collect()
}

#[test]
#[cfg(unix)]
fn the_users_options_stay_and_have_the_last_word() {
    let env =
        environment(&[("PYTEST_ADDOPTS", "--junitxml=mine"), ("NODE_OPTIONS", "--import tsx")]);
    assert_eq!(
        env["PYTEST_ADDOPTS"],
        r#"--junitxml="my \"reports\"/pytest.xml" -o junit_family=xunit1 --junitxml=mine"#
    );
    assert_eq!(
        env["NODE_OPTIONS"],
        r#"--import tsx --require "my \"reports\"/reasonix-naming.cjs""#
    );
}

#[test]
fn gos_saved_flags_apply_unless_the_variable_hides_them() {
    assert_eq!(environment(&[("GOENV", "go.env")])["GOFLAGS"], "-test.v=true -tags=db");
    assert_eq!(
        environment(&[("GOENV", "go.env"), ("GOFLAGS", "-race")])["GOFLAGS"],
        "-test.v=true -race"
    );
}

#[test]
#[cfg(unix)]
fn phpunit_gets_its_flag_only_where_it_is_the_program() {
    let flag = r#" --log-junit "r/phpunit.xml""#;
    for (command, expected) in [
        ("vendor/bin/phpunit tests", format!("vendor/bin/phpunit{flag} tests")),
        ("cd app && phpunit", format!("cd app && phpunit{flag}")),
        ("grep phpunit composer.json", "grep phpunit composer.json".into()),
        ("phpunit --log-junit mine.xml", "phpunit --log-junit mine.xml".into()),
    ] {
        assert_eq!(Naming::command(command, Path::new("r")), expected);
    }
}
