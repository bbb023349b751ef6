//! What a run is given so that it names every test.

use std::collections::HashMap;
use std::path::Path;

use reasonix_evidence::results::Naming;

fn environment(user: &[(&str, &str)]) -> HashMap<&'static str, String> {
    let variable = |name: &str| user.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
    let saved =
        |path: &Path| (path == Path::new("go.env")).then(|| "A=b\nGOFLAGS=-tags=db\n".into());
    Naming::new(Path::new("my \"reports\""), variable, saved).env.into_iter().collect()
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
