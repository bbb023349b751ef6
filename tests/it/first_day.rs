//! What a newcomer types from the README and the manual works, and what they quote is real.

use std::env;
use std::fs::{self, File};
use std::path::Path;

use reasonix_testkit::{FAKE_KEY, MockModel, Scratch};
use regex::Regex;

use crate::manual::page;
use crate::support::*;

/// These build Reasonix itself. The test run, `.ci/run` and `trials/install.sh` cover them.
const BUILDS: [&str; 3] = ["cargo install", "cargo demo", "cargo test --workspace"];

/// The lines of a page's `sh` blocks, in order.
fn shell_lines(path: &str) -> Vec<String> {
    let blocks = Regex::new(r"(?ms)^```sh\n(.*?)^```").unwrap();
    let text = page(path).replace('\r', "");
    let blocks: String = blocks.captures_iter(&text).map(|block| block[1].to_owned()).collect();
    let is_build = |line: &&str| BUILDS.iter().any(|build| line.starts_with(build));
    blocks.lines().filter(|line| !is_build(line)).map(String::from).collect()
}

/// Types a page's commands into one shell, and the key when `login` asks for it. Each command must
/// succeed, or fail if its comment says so.
fn follow(world: &World, path: &str) -> String {
    let fails = Regex::new(r"^(.*?) +# fails.*").unwrap();
    let lines = shell_lines(path).into_iter();
    let script: String =
        lines.map(|line| format!("{}\n", fails.replace(&line, "if $1; then exit 1; fi"))).collect();
    let inherited = env::var_os("PATH").unwrap();
    let ours = Path::new(BINARY).parent().unwrap().to_owned();
    let path = env::join_paths([ours].into_iter().chain(env::split_paths(&inherited))).unwrap();
    let typed = world.root().join("typed");
    world.write(&typed, format!("{FAKE_KEY}\n"));

    let mut shell = world.command("sh");
    shell.env("PATH", path).env_remove("DEEPSEEK_API_KEY").stdin(File::open(typed).unwrap());
    let ran = Ran::of(shell.args(["-exc", &script]));
    assert_eq!(ran.code, 0, "{}\n{}", ran.stdout, ran.stderr);
    ran.stdout
}

/// An empty folder, on a machine that has Claude Code.
fn newcomer(model: MockModel) -> World {
    let world = World::on(Scratch::without_git(), model.requiring_key(FAKE_KEY));
    world.write(world.home().join(".claude.json"), "{}");
    world
}

#[test]
fn getting_started_leads_to_a_proven_fix_its_undo_and_the_bill() {
    let rule = "year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)";
    let world = newcomer(MockModel::scripted([edit("src/lib.rs", "year % 4 == 0", rule), done()]));

    let printed = follow(&world, "docs/getting-started.md");

    for words in ["Claude Code: registered", "Ready", "verified", "Proven", rule, "undone"] {
        assert_has(&printed, words);
    }
    assert!(!world.read("leap/src/lib.rs").contains(rule));
}

#[test]
fn the_readme_leads_to_a_saved_key_and_a_registered_server() {
    let world = newcomer(MockModel::scripted([]));

    follow(&world, "README.md");

    assert_has(world.read(world.home().join(".claude.json")), "reasonix");
    let config = world.home().join(".config/reasonix-mcp-server/config.toml");
    assert_has(world.read(config), FAKE_KEY);
}

#[test]
fn the_chinese_readme_has_the_same_commands() {
    let commands = |path| -> Vec<String> {
        let uncommented = |line: String| line.split('#').next().unwrap().trim().to_owned();
        shell_lines(path).into_iter().map(uncommented).collect()
    };
    assert_eq!(commands("README.zh-CN.md"), commands("README.md"));
}

#[test]
fn every_message_in_troubleshooting_is_in_the_binary() {
    let binary = fs::read(BINARY).unwrap();
    let texts = binary.split(|byte| !matches!(byte, b' '..=b'~'));
    let prose = texts.filter(|text| text.len() > 8 && text.contains(&b' '));
    let prose: String = prose.map(|text| String::from_utf8_lossy(text) + "\n").collect();

    let page = page("docs/troubleshooting.md");
    let tables = page.split("| Message |").skip(1);
    let rows = tables.flat_map(|table| table.lines().skip(2).take_while(|row| !row.is_empty()));
    let first_cells = rows.map(|row| row.split('|').nth(1).unwrap());
    let quoted: Vec<_> = first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();

    assert!(quoted.len() > 20, "{quoted:?}");
    let missing: Vec<_> = quoted.iter().filter(|words| !prose.contains(**words)).collect();
    assert!(missing.is_empty(), "no message says {missing:?}");
}
