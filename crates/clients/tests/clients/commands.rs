use reasonix_clients::{RegisterOptions, register, stable_command, stable_path};

use crate::Machine;

#[test]
fn a_binary_in_a_runners_cache_is_copied_out() {
    let machine = Machine::new();
    let lasting = ".local/share/reasonix-mcp-server/bin/reasonix";
    for cached in [
        ".npm/_npx/1f/node_modules/x/reasonix",
        ".cache/pnpm/dlx/a/reasonix",
        "tmp/bunx-501-x/reasonix",
    ] {
        machine.write(cached, cached);
        assert_eq!(stable_path(&machine.path(cached), &machine.env), machine.path(lasting));
        assert_eq!(
            stable_command(&machine.path(cached), &machine.env).unwrap(),
            machine.path(lasting)
        );
        assert_eq!(machine.read(lasting), cached);
    }
}

#[cfg(unix)]
#[test]
fn a_link_on_the_path_is_preferred_if_it_is_to_this_binary() {
    let mut machine = Machine::new();
    machine.write("another/reasonix", "another product");
    machine.env.variables.insert(
        "PATH".into(),
        std::env::join_paths([machine.path("another"), machine.path("")]).unwrap(),
    );
    assert_eq!(stable_command(&machine.command, &machine.env).unwrap(), machine.command);
    std::os::unix::fs::symlink(&machine.command, machine.path("reasonix")).unwrap();
    assert_eq!(stable_command(&machine.command, &machine.env).unwrap(), machine.path("reasonix"));
}

#[test]
fn a_relative_command_is_refused() {
    let error = register(
        &Machine::new().env,
        &RegisterOptions { command: "reasonix".into(), ..RegisterOptions::default() },
    )
    .err()
    .unwrap();
    assert!(error.to_string().contains("absolute"), "{error}");
}
