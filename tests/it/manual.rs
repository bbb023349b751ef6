//! The manual says what the binary does.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::json;

use crate::support::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub(crate) fn page(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

#[test]
fn the_page_of_commands_is_their_help() {
    let world = World::scripted([]);
    let overview = world.cli(&["--help"]).stdout;
    let groups = overview.lines().take_while(|line| *line != "Options:");
    let entries = groups.filter(|line| line.starts_with("  "));
    let commands = entries.map(|line| line.split_whitespace().next().unwrap());

    let mut expected = format!(
        "# Commands\n\nThis page is generated from `reasonix --help`.\n\n```text\n{overview}```\n"
    );
    for command in commands {
        let help = world.cli(&[command, "-h"]).stdout;
        let own = help.split("\n\n").filter(|section| !section.starts_with("Global options:"));
        let own = own.collect::<Vec<_>>().join("\n\n");
        expected += &format!("\n## {command}\n\n```text\n{}\n```\n", own.trim_end());
    }
    let expected: String = expected.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();

    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(root().join("docs/reference/commands.md"), &expected).unwrap();
    }
    assert!(page("docs/reference/commands.md") == expected, "rerun this test with UPDATE_DOCS=1");
}

#[test]
fn the_page_of_tools_has_every_tool_argument_and_field() {
    let world = World::scripted([fix(), done()]);
    let manual = page("docs/reference/tools.md");

    for tool in world.host().tools() {
        let arguments = tool["inputSchema"]["properties"].as_object().unwrap().keys();
        let arguments: Vec<_> = arguments.map(|name| format!("`{name}`")).collect();
        let name = tool["name"].as_str().unwrap();
        assert_has(&manual, &format!("| `{name}` | {} |", arguments.join(", ")));
    }
    let result = world.job(json!({"verify": VERIFY}));
    for name in result.json.as_object().unwrap().keys() {
        assert_has(&manual, &format!("`{name}`"));
    }
    for name in world.model.request(0).tool_names() {
        assert_has(page("docs/internals/worker.md"), &format!("`{name}`"));
    }
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let in_dir = |dir: &str| fs::read_dir(root().join(dir)).unwrap().map(|it| it.unwrap().path());
    let pages = ["", "docs", "docs/reference", "docs/internals"].into_iter().flat_map(in_dir);
    let pages: Vec<PathBuf> = pages.filter(|it| it.extension() == Some("md".as_ref())).collect();
    assert!(pages.len() > 5);

    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_sound = target.exists() && (anchor.is_empty() || has_heading(&target, anchor));
            assert!(is_sound, "{} links to {link}", page.display());
        }
    }
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let slug = |heading: &str| {
        let kept = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        kept.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let text = fs::read_to_string(page).unwrap();
    text.lines().filter(|line| line.starts_with('#')).any(|heading| slug(heading) == anchor)
}
