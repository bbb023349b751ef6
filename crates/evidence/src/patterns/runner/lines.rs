//! The lines about tests in a build file of any syntax: Make, Gradle, Maven or INI.

use super::{RunnerSettings, squeeze};
use crate::command::Verify;

/// A line counts if it, or the rule or section that it is under, names tests or a goal of `verify`.
pub(super) fn about_tests(text: &str, verify: &Verify) -> RunnerSettings {
    let goals = verify.arguments_of(&["make", "gmake", "just"]).concat();
    let is_about_tests = |line: &str| {
        let line = line.to_lowercase();
        let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
        line.replace("latest", "").contains("test")
            || words.any(|word| matches!(word, "check" | "skip" | "shell") || goals.contains(&word))
    };
    let mut settings = RunnerSettings::new();
    let (mut heading, mut is_in_section) = ("", false);
    for line in text.lines().map(str::trim_end) {
        let code = line.trim_start();
        // A new dependency or `.PHONY` target doesn't change how tests run.
        let is_listing =
            [".PHONY", "<scope>", "testImplementation"].iter().any(|it| code.starts_with(it));
        if code.is_empty() || code.starts_with(['#', ';']) || code.starts_with("//") || is_listing {
            continue;
        }
        is_in_section |= line.starts_with('[');
        if line.starts_with('[') || !is_in_section && line == code {
            heading = line;
        }
        let key = if is_about_tests(heading) { heading } else { code };
        if is_about_tests(key) {
            settings.entry(squeeze(key)).or_default().push_str(&squeeze(code));
        }
    }
    settings
}
