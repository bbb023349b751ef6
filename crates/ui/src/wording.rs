//! Numbers and names as people read them.

use std::env;
use std::path::Path;
use std::sync::OnceLock;

pub use reasonix_base::dollars;

/// The service's messages name the tools and their arguments. These are the command line's words.
const AT_THE_TERMINAL: &[(&str, &str)] = &[
    ("reasonix_get_status without job_id", "`reasonix jobs`"),
    ("Call reasonix_get_result with wait", "Run `reasonix show ID --wait`"),
    ("Call reasonix_get_result with its job_id and wait", "Run `reasonix show ID --wait`"),
    ("Pass an instruction to steer it", "Add the text to steer it with"),
    (" as cwd", " as --cwd"),
    ("`network` argument", "--network flag"),
    ("max_cost is $", "--max-cost is $"),
    ("model, verify, network and max_cost", "--model, --verify, --network and --max-cost"),
    ("need `network`", "need --network"),
    ("so max_cost counts", "so --max-cost counts"),
    ("outside `write`", "outside --write"),
    (". isolate keeps", ". --isolate keeps"),
    ("resume with update_tests", "resume with --update-tests"),
    ("attempt needs verify", "attempt needs --verify"),
    ("write has a bad glob", "--write has a bad glob"),
];

static PROGRAM: OnceLock<String> = OnceLock::new();

/// Makes [`program`] the name that this process was started under. `main` calls it; tests don't.
pub fn adopt_program_name() {
    let path = env::args_os().next().unwrap_or_default();
    if let Some(name) = Path::new(&path).file_name().and_then(|name| name.to_str()) {
        PROGRAM.get_or_init(|| name.strip_suffix(env::consts::EXE_SUFFIX).unwrap_or(name).into());
    }
}

/// What the user calls this program. Another product has a `reasonix` too, so some rename it.
pub fn program() -> String {
    PROGRAM.get().map_or("reasonix", String::as_str).into()
}

/// One of our own messages, for someone who types commands rather than calls tools.
pub fn for_people(message: &str) -> String {
    let reworded = AT_THE_TERMINAL
        .iter()
        .fold(message.to_owned(), |text, (tool, command)| text.replace(tool, command));
    reworded.replace("`reasonix ", &format!("`{} ", program()))
}

/// `950`, `12.3k`, `4.5M`.
pub fn quantity(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        1000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        999_950..999_950_000 => format!("{:.1}M", number as f64 / 1e6),
        _ => format!("{:.1}G", number as f64 / 1e9),
    }
}

/// `950 B`, `12.3 kB`.
pub fn bytes(number: u64) -> String {
    let text = quantity(number);
    let (digits, prefix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    format!("{digits} {prefix}B")
}

/// `0.4s`, `12s`, `3m05s`, `2h10m`, `4d`.
pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        0..10 => format!("{:.1}s", millis as f64 / 1e3),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ 3600..86_400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// The share of input tokens that hit the cache, such as `87%`.
pub fn hit_rate(usage: &reasonix_llm::Usage) -> String {
    let percent = usage.cached.saturating_mul(100).checked_div(usage.input);
    percent.map_or("-".into(), |percent| format!("{percent}%"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_change_at_their_bounds() {
        assert_eq!([999, 1000, 999_949, 999_950].map(quantity), ["999", "1.0k", "999.9k", "1.0M"]);
        assert_eq!([12, 12_345].map(bytes), ["12 B", "12.3 kB"]);
        assert_eq!(
            [400, 59_999, 185_000, 7_800_000].map(duration),
            ["0.4s", "59s", "3m05s", "2h10m"]
        );
        assert_eq!(
            [Some(0.00042), Some(12.0), None].map(dollars),
            ["$0.0004", "$12.00", "cost unknown"]
        );
    }
}
