//! Reads one value, in any of the ways that people write it.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use reasonix_base::PathGlobs;
use reasonix_jobs::Tier;
use serde_json::Value as Json;
use toml_edit::{Item, TableLike};

/// What is wrong with a value, as the end of a sentence that starts with its key.
pub(super) type Problem = String;

/// A value from a file or a variable.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    item: &'a Item,
    /// The file or variable that it stands in.
    pub(super) source: &'a str,
    /// What a relative path in it is relative to.
    base: &'a Path,
    /// The tier whose table it stands in.
    pub(super) tier: Option<Tier>,
}

impl<'a> Setting<'a> {
    pub(super) fn new(item: &'a Item, source: &'a str, base: &'a Path) -> Self {
        Self { item, source, base, tier: None }
    }

    /// The same value, as one tier's.
    pub(super) fn of(self, tier: Tier) -> Self {
        Self { tier: Some(tier), ..self }
    }

    pub(super) fn text(&self) -> Result<&'a str, Problem> {
        intact(self.item.as_str().ok_or("must be text in quotes")?)
    }

    pub(super) fn text_if_any(&self) -> Result<Option<String>, Problem> {
        self.text().map(|text| (!text.is_empty()).then(|| text.into()))
    }

    pub(super) fn parse<T: FromStr<Err: Display>>(&self) -> Result<T, Problem> {
        self.text()?.parse().map_err(|cause| format!("is wrong: {cause}"))
    }

    pub(super) fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Problem> {
        let text = self.item.as_str().unwrap_or_default().trim();
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        found.map(|&(_, choice)| choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| format!("{name:?}")).collect();
            format!("must be one of {}", names.join(", "))
        })
    }

    pub(super) fn flag(&self) -> Result<bool, Problem> {
        let quoted = || self.choice(&[("true", true), ("false", false)]).ok();
        self.item.as_bool().or_else(quoted).ok_or_else(|| "must be true or false".into())
    }

    fn number(&self) -> Option<f64> {
        let whole = || self.item.as_integer().map(|number| number as f64);
        let quoted = || self.item.as_str()?.trim().parse().ok();
        self.item.as_float().or_else(whole).or_else(quoted).filter(|number| number.is_finite())
    }

    pub(super) fn dollars(&self) -> Result<f64, Problem> {
        self.number()
            .filter(|dollars| *dollars >= 0.0)
            .ok_or_else(|| "must be an amount of US dollars with no sign, such as 0.5".into())
    }

    pub(super) fn count(&self, range: RangeInclusive<u32>) -> Result<u32, Problem> {
        let (least, most) = range.into_inner();
        let fits = |n: &f64| n.fract() == 0.0 && (f64::from(least)..=f64::from(most)).contains(n);
        let count = self.number().filter(fits).map(|number| number as u32);
        count.ok_or_else(|| format!("must be a whole number from {least} to {most}"))
    }

    pub(super) fn milliseconds(&self) -> Result<Duration, Problem> {
        let count = self.count(1..=u32::MAX).map_err(|problem| problem + " (milliseconds)")?;
        Ok(Duration::from_millis(count.into()))
    }

    /// A list of texts. One text alone is a list of one.
    fn texts(&self) -> Result<Vec<&'a str>, Problem> {
        let texts = match self.item.as_array() {
            Some(values) => values.iter().map(|value| value.as_str()).collect(),
            None => self.item.as_str().map(|text| vec![text]),
        };
        let texts = texts.ok_or(r#"must be a list of texts, such as ["a", "b"]"#)?;
        texts.into_iter().filter(|text| !text.trim().is_empty()).map(intact).collect()
    }

    pub(super) fn parse_each<T: FromStr<Err: Display>>(&self) -> Result<Vec<T>, Problem> {
        let parsed: Result<_, T::Err> = self.texts()?.into_iter().map(str::parse).collect();
        parsed.map_err(|cause| format!("is wrong: {cause}"))
    }

    /// A list of globs, each of which can match something.
    pub(super) fn globs(&self) -> Result<Vec<String>, Problem> {
        let globs = self.parse_each()?;
        PathGlobs::new(&globs, self.base).map_err(|cause| format!("is wrong: {cause}"))?;
        Ok(globs)
    }

    /// A list of TCP ports. One port alone is a list of one.
    pub(super) fn ports(&self) -> Result<Vec<u16>, Problem> {
        let items = match self.item.as_array() {
            Some(values) => values.iter().cloned().map(Item::Value).collect(),
            None => vec![self.item.clone()],
        };
        let port = |item| Setting { item, ..*self }.count(1..=65_535).ok()?.try_into().ok();
        let ports: Option<_> = items.iter().map(port).collect();
        ports.ok_or_else(|| "must be a list of ports from 1 to 65535, such as [5432]".into())
    }

    /// The value, of any type, as JSON.
    pub(super) fn json(&self) -> Result<Json, Problem> {
        let value = self.item.clone().into_value().map_err(|_| "has no value")?;
        to_json(&value)
    }

    pub(super) fn paths(&self) -> Result<Vec<PathBuf>, Problem> {
        Ok(self.texts()?.into_iter().map(|text| self.base.join(expand_home(text))).collect())
    }

    /// The keys and values of a table.
    pub(super) fn entries(&self) -> Option<impl Iterator<Item = (&'a str, Setting<'a>)>> {
        let table: &'a dyn TableLike = self.item.as_table_like()?;
        let outer = *self;
        Some(table.iter().map(move |(key, item)| (key, Setting { item, ..outer })))
    }
}

fn to_json(value: &toml_edit::Value) -> Result<Json, Problem> {
    use toml_edit::Value as Toml;
    Ok(match value {
        Toml::String(text) => intact(text.value()).map(|_| text.value().as_str())?.into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) if number.value().is_finite() => (*number.value()).into(),
        Toml::Float(_) => return Err("holds a number that JSON doesn't have".into()),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(date) => date.value().to_string().into(),
        Toml::Array(items) => items.iter().map(to_json).collect::<Result<_, _>>()?,
        Toml::InlineTable(table) => {
            let fields = table.iter().map(|(name, value)| Ok((name, to_json(value)?)));
            fields.collect::<Result<_, Problem>>()?
        }
    })
}

/// A comment in a legacy encoding does no harm, but a command or a path would be misread.
fn intact(text: &str) -> Result<&str, Problem> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err("holds text that is not UTF-8. Save the file as UTF-8".into());
    }
    Ok(text.trim())
}

/// A variable's value, unless it is empty or a `${...}` that a client left unexpanded.
pub fn variable(name: &str) -> Option<String> {
    let text = std::env::var(name).ok().map(|text| text.trim().to_owned());
    text.filter(|text| !is_placeholder(text))
}

pub(super) fn is_placeholder(text: &str) -> bool {
    text.is_empty() || text.starts_with('$') || text == "sk-your-deepseek-api-key-here"
}

/// A path in which a leading `~` is the home directory, as no shell has expanded it for us.
pub fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
