//! Numbers as people read them.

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
    use reasonix_base::dollars;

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
