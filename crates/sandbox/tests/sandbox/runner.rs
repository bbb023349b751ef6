//! Lists the tests, and runs each in a fresh process.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use reasonix_sandbox::{Mode, probe};

use super::fixture::{Fixture, KEY};
use super::{
    caches, commands, files, isolation, network, processes, secrets, session, toolchains, writes,
};

pub(super) struct Test {
    pub(super) name: &'static str,
    pub(super) body: fn(Fixture),
    pub(super) needs: Needs,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needs {
    Nothing,
    /// Ignored on a system that lacks the mechanism under test.
    Confinement,
    /// Ignored unless asked for: these need python3, pytest, npm, uv or go on the PATH.
    Programs,
}

macro_rules! tests {
    ($($needs:ident: $($body:ident),+;)+) => {
        pub(super) const TESTS: &[super::runner::Test] = &[$($(super::runner::Test {
            name: concat!(module_path!(), "::", stringify!($body)),
            body: $body,
            needs: super::runner::Needs::$needs,
        },)+)+];
    };
}
pub(super) use tests;

pub(crate) fn run() -> ! {
    let groups = [
        caches::TESTS,
        session::TESTS,
        writes::TESTS,
        commands::TESTS,
        files::TESTS,
        isolation::TESTS,
        network::TESTS,
        processes::TESTS,
        secrets::TESTS,
        toolchains::TESTS,
    ];
    let tests = groups.into_iter().flatten();
    if let [_, mode, name, root] = &env::args().collect::<Vec<_>>()[..]
        && mode == "test"
    {
        (tests.into_iter().find(|test| test.name == name).unwrap().body)(Fixture::new(root.into()));
        std::process::exit(0);
    }

    let mut trials = Vec::new();
    for (variant, level) in [("namespaces", level(false)), ("landlock", level(true))] {
        for test in tests.clone() {
            let name = format!("{variant}::{}", test.name.trim_start_matches("sandbox::linux::"));
            let ignored = test.needs == Needs::Programs
                || (test.needs == Needs::Confinement && level != variant);
            trials.push(
                Trial::test(name, move || in_own_process(test, variant == "landlock"))
                    .with_ignored_flag(ignored),
            );
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

pub(super) fn print_level() {
    let level = probe(Mode::Auto);
    print!("{}", if level.has_mount_view() && !level.is_full() { "partial" } else { level.name() });
}

fn this_program(no_namespaces: bool) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env("REASONIX_NO_NAMESPACES", if no_namespaces { "1" } else { "0" });
    command
}

fn level(no_namespaces: bool) -> String {
    String::from_utf8(this_program(no_namespaces).args(["act", "level"]).output().unwrap().stdout)
        .unwrap()
}

fn in_own_process(test: &Test, no_namespaces: bool) -> Result<(), Failed> {
    let scratch = tempfile::tempdir()?;
    let root = scratch.path().canonicalize()?;
    fs::create_dir(root.join("home"))?;
    let mut command = this_program(no_namespaces);
    command.args(["test", test.name]).arg(&root).env("HOME", root.join("home"));
    command.env("INNOCENT_NAME", format!("Bearer {KEY}")).env("SERVICE_TOKEN", "token-of-the-host");
    for name in [
        "XDG_CONFIG_HOME",
        "XDG_CACHE_HOME",
        "CARGO_HOME",
        "CARGO_TARGET_DIR",
        "GOPATH",
        "GOMODCACHE",
        "XDG_DATA_HOME",
        "GOCACHE",
        "UV_CACHE_DIR",
        "npm_config_cache",
        "VIRTUAL_ENV",
        "CI",
        "NO_COLOR",
    ] {
        command.env_remove(name);
    }
    if let (None, Some(home)) = (env::var_os("RUSTUP_HOME"), env::home_dir()) {
        command.env("RUSTUP_HOME", Path::new(&home).join(".rustup"));
    }
    let output = command.output()?;
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}
