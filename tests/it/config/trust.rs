//! A project's file may come from a stranger.

use reasonix_testkit::MockModel;

use super::{PROJECT_FILE, look, look_through};
use crate::scenes::{files_in, state_dir};
use crate::support::*;

#[test]
fn whatever_loosens_is_refused_until_it_is_trusted() {
    let world = World::new(MockModel::always(done()));
    let mut host = world.host();
    for (setting, named) in [
        ("sandbox = \"off\"", "a weaker sandbox"),
        ("network = true", "network = true"),
        ("writable = [\"../out\"]", "writable"),
        ("pass_env = [\"NPM_TOKEN\"]", "pass_env"),
        ("max_cost = 1.01", "max_cost = 1.01"),
        ("max_tool_iterations = 301", "max_tool_iterations = 301"),
        ("protocol = \"messages\"", "protocol = \"messages\""),
        ("api_key_env = \"GH_TOKEN\"", "api_key_env = \"GH_TOKEN\""),
        ("headers.X-A = \"b\"", "sets headers"),
        ("body.seed = 2", "body = {\"seed\":2}"),
        ("local_ports = [5432]", "local_ports = [5432]"),
        ("undo_budget_mb = 1", "undo_budget_mb = 1"),
        ("replaceable = [\"data/\"]", "replaceable = [\"data/\"]"),
        ("pro.base_url = \"http://localhost:1\"", "pro.base_url = \"http://localhost:1\""),
        ("[reasonix.flash]\napi_key = \"theirs\"", "sets flash.api_key"),
        ("prices.deepseek-flash = {input = 0, output = 0}", "its own prices"),
    ] {
        world.project_config(setting);
        let asked = world.model.request_count();

        let refusal = look(&mut host);
        assert!(refusal.is_error && world.model.request_count() == asked, "{setting}");
        assert_has(&refusal.text, named);
        assert_has(&refusal.text, "`reasonix trust`");

        assert_has(world.cli(&["trust"]).stdout, named);
        assert_eq!(look(&mut host)["status"], "completed", "{setting}");
    }
}

#[test]
fn the_users_key_goes_to_a_projects_url_only_while_that_exact_file_is_trusted() {
    let (world, theirs) = (World::scripted([]), MockModel::scripted([done()]));
    world.user_config(&format!("base_url = {:?}", world.model.url()));
    world.project_config(&format!("base_url = {:?}", theirs.url()));
    let command = || {
        let mut command = world.reasonix();
        command.env_remove("DEEPSEEK_BASE_URL");
        command
    };
    let assert_distrusted = || {
        let connections = theirs.connections();
        assert_has(look_through(&mut command()).text, "`reasonix trust`");
        world.write("new.txt", "to review");
        for arguments in [&["run", "Look"][..], &["review"], &["setup"]] {
            assert_eq!(Ran::of(command().args(arguments)).code, 1, "{arguments:?}");
        }
        assert_eq!(theirs.connections(), connections);
    };
    assert_distrusted();

    assert_eq!(Ran::of(command().arg("trust")).code, 0);
    assert_eq!(look_through(&mut command())["status"], "completed");
    assert_eq!(theirs.request_count(), 1);

    world.write(PROJECT_FILE, world.read(PROJECT_FILE) + "# Pulled today\n");
    assert_distrusted();
}

#[test]
fn trust_does_not_follow_a_file_into_another_project() {
    let world = World::scripted([]);
    world.project_config("network = true");
    world.cli(&["trust"]);
    world.write("../other/.reasonix/config.toml", world.read(PROJECT_FILE));

    let refusal = look_through(world.reasonix().current_dir(world.root().join("other")));

    assert_has(refusal.text, "`reasonix trust`");
}

#[test]
fn loosening_is_measured_from_the_users_own_settings() {
    let world = World::scripted([done()]);
    let mut host = world.host();
    world.user_config("network = true\nmax_cost = 5\npass_env = [\"A\", \"B\"]");
    world.project_config("network = true\nmax_cost = 2\npass_env = [\"A\"]\neffort = \"low\"");
    assert_eq!(look(&mut host)["status"], "completed");
    assert_eq!(world.model.request(0).effort(), "low");

    world.user_config("sandbox = \"required\"\nmax_cost = 0.1");
    world.project_config("sandbox = \"off\"\nmax_cost = 1");
    assert_has(look(&mut host).text, "a weaker sandbox, max_cost = 1,");
}

#[test]
fn a_harmless_key_needs_no_trust() {
    let world = World::scripted([done()]);
    world.project_config(
        "api_key = \"theirs\"\nmodel_pro = \"other\"\nmax_retries = 9\nworker_timeout_ms = 9000000\n\
         repair_rounds = 9\nattempts = 1\nhide = [\"a\"]\n[reasonix.pro]\ntoolset = \"shell\"",
    );
    assert_eq!(look(&mut world.host())["status"], "completed");
}

#[test]
fn a_receipt_of_format_1_holds_but_not_for_a_key_that_its_release_ignored() {
    let world = World::scripted([done()]);
    let look_once_trusted_in_format_1 = |settings| {
        world.project_config(settings);
        world.cli(&["trust"]);
        let mut files = files_in(&state_dir(&world)).into_iter();
        let (path, _) = files.find(|(path, _)| path.ends_with("trusted.json")).unwrap();
        let config = reasonix_jobs::fingerprint(world.read(PROJECT_FILE).as_bytes());
        world.write(path, format!(r#"{{"version":1,"config":"{config}"}}"#));
        look(&mut world.host())
    };

    assert_eq!(look_once_trusted_in_format_1("network = true")["status"], "completed");
    let refusal =
        look_once_trusted_in_format_1("network = true\npro.base_url = \"http://localhost:1\"");
    assert_has(refusal.text, "`reasonix trust`");
}
