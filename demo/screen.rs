//! How the demo looks.

use anstream::println;
use anstyle::{AnsiColor, Style};
use serde_json::Value;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

pub(crate) fn heading(text: &str) {
    println!("\n{BOLD}{text}{BOLD:#}");
}

pub(crate) fn line(text: &str) {
    println!("   {text}");
}

pub(crate) fn aside(text: &str) {
    println!("   {DIM}{text}{DIM:#}");
}

/// Something that happened during the job.
pub(crate) fn event(source: &str, text: &str) {
    let style = if source == "progress" { DIM } else { Style::new() };
    println!("   {CYAN}{source:<9}{CYAN:#}{style}{text}{style:#}");
}

/// One run of the project's tests.
pub(crate) fn tests(passed: usize, failed: usize) {
    let style = if failed == 0 { GREEN } else { RED };
    println!("   $ cargo test    {style}{passed} passed, {failed} failed{style:#}");
}

/// Some fields of an object, a line each.
pub(crate) fn fields(object: &Value, names: &[&str]) {
    for name in names {
        let mut label = *name;
        for text in describe(&object[name]).lines() {
            let style = match (*name, text.as_bytes()) {
                ("outcome" | "proof", _) => GREEN.bold(),
                ("diff", [b'-', b'-', b'-', ..] | [b'+', b'+', b'+', ..] | [b'@', ..]) => DIM,
                ("diff", [b'+', ..]) => GREEN,
                ("diff", [b'-', ..]) => RED,
                _ => Style::new(),
            };
            println!("   {CYAN}{label:<9}{CYAN:#}{style}{text}{style:#}");
            label = "";
        }
    }
}

fn describe(value: &Value) -> String {
    let parts: Vec<_> = match value {
        Value::String(text) => return text.clone(),
        Value::Array(items) => items.iter().map(describe).collect(),
        Value::Object(fields) => {
            let numbers = fields.iter().filter(|(_, value)| value.is_number());
            numbers.map(|(name, number)| format!("{name} {number}")).collect()
        }
        other => return other.to_string(),
    };
    parts.join(", ")
}
