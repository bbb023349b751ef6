//! Maven and Gradle settings that skip tests or ignore their failures.

use super::{Settings, squeeze};
use crate::code::tokens::Tokens;
use crate::command::Verify;
use crate::paths::Language;

pub(super) fn pom(text: &str, _: &Verify) -> Settings {
    let mut parts = text.split("<!--");
    let mut xml = parts.next().unwrap_or_default().to_owned();
    xml.extend(parts.filter_map(|part| Some(part.split_once("-->")?.1)));
    let mut settings = Settings::new();
    let mut collect = |xml: &str, tags: &[&str]| {
        for tag in tags {
            for value in elements(xml, tag).filter(|value| value.trim() != "false") {
                settings.entry((*tag).to_owned()).or_default().extend(value.split_whitespace());
            }
        }
    };
    collect(
        &xml,
        &[
            "skipTests",
            "skipITs",
            "maven.test.skip",
            "maven.test.failure.ignore",
            "testFailureIgnore",
            "testSourceDirectory",
            "testExcludes",
        ],
    );
    for plugin in elements(&xml, "plugin")
        .filter(|plugin| plugin.contains("surefire") || plugin.contains("failsafe"))
    {
        collect(
            plugin,
            &[
                "skip",
                "skipExec",
                "excludes",
                "includes",
                "test",
                "groups",
                "excludedGroups",
                "phase",
            ],
        );
    }
    settings
}

fn elements<'a>(xml: &'a str, tag: &str) -> impl Iterator<Item = &'a str> {
    let close = format!("</{tag}>");
    let parts: Vec<&str> = xml.split(&format!("<{tag}>")).skip(1).collect();
    parts.into_iter().filter_map(move |part| Some(part.split_once(&close)?.0))
}

pub(super) fn gradle(text: &str, _: &Verify) -> Settings {
    const SWITCHES: [&str; 10] = [
        "enabled",
        "isEnabled",
        "onlyIf",
        "ignoreFailures",
        "exclude",
        "include",
        "excludeTestsMatching",
        "includeTestsMatching",
        "excludeTags",
        "includeTags",
    ];
    let tokens = Tokens::new(text, Language::JavaScript);
    let about_tests =
        |i: usize| tokens.has(tokens.statement_start(i)..i, &["test", "Test", "\"test"]);
    let mut settings = Settings::new();
    for i in 0..tokens.len() {
        let name = tokens.at(i);
        if name == "excludedTaskNames"
            || SWITCHES.contains(&name) && (about_tests(i) || tokens.enclosing(i).any(about_tests))
        {
            settings
                .entry(name.to_owned())
                .or_default()
                .push_str(&tokens.essence(i..tokens.statement_end(i)).join(" "));
        }
    }
    settings
}

pub(super) fn flags(text: &str, _: &Verify) -> Settings {
    let steers = |line: &&str| {
        let line = line.to_lowercase();
        !line.starts_with('#')
            && (line.contains("-dtest")
                || line.contains("dryrun")
                || line.contains("test") && (line.contains("skip") || line.contains("ignore")))
    };
    text.lines().filter(steers).map(|line| (squeeze(line), String::new())).collect()
}
