//! Reads and edits a config file. An error names the line but never quotes it: it may hold the key.

use std::fs;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use reasonix_base::{closest, restrictions};
use reasonix_base::{create_private_dir, one_line, replace_private_file};
use reasonix_jobs::Tier;
use toml_edit::{Document, Item, TableLike, Value};

use super::in_force::{Config, TIERS};
use super::keys::{self, ConfigKey};
use super::value::{Setting, is_placeholder};

const TABLE: &str = "reasonix";
const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A config file that parses.
pub(super) struct ConfigFile {
    pub(super) path: PathBuf,
    document: Document<String>,
    /// Another product owns the rest of the file.
    is_shared: bool,
}

/// A key of `[reasonix]`, or of a tier's table in it.
pub(super) struct ConfigEntry<'a> {
    /// With its tier: `pro.base_url`.
    pub(super) name: String,
    /// `None` if there is no such key.
    pub(super) key: Option<&'static ConfigKey>,
    tier: Option<Tier>,
    item: &'a Item,
    span: Option<Range<usize>>,
}

impl ConfigEntry<'_> {
    /// The entry for a person to consent to. What may be a secret is only named.
    pub(super) fn shown(&self) -> String {
        let is_secret = self.name.ends_with("api_key") || self.name.ends_with("headers");
        let value = Setting::new(self.item, "", Path::new("")).json();
        match value {
            Ok(value) if !is_secret => one_line(&format!("{} = {value}", self.name), 200),
            _ => self.name.clone(),
        }
    }
}

impl ConfigFile {
    /// Reads one of our files, if it exists.
    pub(super) fn read(path: &Path) -> Result<Option<Self>> {
        read_text(path)?.map(|text| Self::parse(path, text)).transpose()
    }

    /// Reads a file that another product owns. It is ignored unless it has our table.
    pub(super) fn read_shared(path: &Path) -> Result<Option<Self>> {
        let is_our_header = |line: &str| {
            let name = line.trim().strip_prefix('[').map(str::trim_start);
            let rest = name.and_then(|name| name.strip_prefix(TABLE));
            rest.is_some_and(|rest| rest.trim_start().starts_with([']', '.']))
        };
        let text = read_text(path).ok().flatten().filter(|text| text.lines().any(is_our_header));
        let mut file = text.map(|text| Self::parse(path, text)).transpose()?;
        file.iter_mut().for_each(|file| file.is_shared = true);
        Ok(file)
    }

    fn parse(path: &Path, text: String) -> Result<Self> {
        match Document::parse(text.clone()).or_else(|error| with_slash_comments(&text).ok_or(error))
        {
            Ok(document) => Ok(Self { path: path.to_owned(), document, is_shared: false }),
            Err(error) => bail!(
                "{}: {}. {}",
                place(path, &text, error.span()),
                error.message().trim().replace('\n', "; "),
                advice(&text, error.span())
            ),
        }
    }

    pub(super) fn text(&self) -> &str {
        self.document.raw()
    }

    /// The `api_key` of `[reasonix]` itself, whether or not it is in use.
    pub(super) fn api_key(&self) -> Option<String> {
        let key = self.document.get(TABLE)?.get("api_key")?.as_str()?.trim();
        (!is_placeholder(key)).then(|| key.into())
    }

    /// Our keys, in the file's order.
    pub(super) fn entries(&self) -> Vec<ConfigEntry<'_>> {
        fn collect<'a>(
            table: &'a dyn TableLike,
            tier: Option<(Tier, &str)>,
            all: &mut Vec<ConfigEntry<'a>>,
        ) {
            for (name, item) in table.iter() {
                let inner = TIERS.iter().find(|it| it.1 == name && tier.is_none());
                if let Some((&(tier, name, _), table)) = inner.zip(item.as_table_like()) {
                    collect(table, Some((tier, name)), all);
                    continue;
                }
                all.push(ConfigEntry {
                    name: tier.map_or(name.into(), |(_, tier)| format!("{tier}.{name}")),
                    key: keys::find(name, tier.map(|(tier, _)| tier)),
                    tier: tier.map(|(tier, _)| tier),
                    span: table.key(name).and_then(toml_edit::Key::span),
                    item,
                });
            }
        }
        let mut all = Vec::new();
        if let Some(table) = self.document.get(TABLE).and_then(Item::as_table_like) {
            collect(table, None, &mut all);
        }
        all
    }

    /// Sets what the file sets. Relative paths in it start from `base`.
    pub(super) fn apply(&self, config: &mut Config, base: &Path) -> Result<()> {
        self.ensure_no_restriction_is_lost(self.document.as_table(), &[])?;
        if !self.is_shared {
            config.warnings.extend(self.strays());
        }
        let source = self.path.display().to_string();
        for ConfigEntry { name, key, tier, item, span } in self.entries() {
            let place = || place(&self.path, self.text(), span.clone());
            let value = Setting::new(item, &source, base);
            match key {
                Some(key) => (key.set)(config, &tier.map_or(value, |tier| value.of(tier)))
                    .map_err(|it| anyhow!("{}: {name} {}.", place(), it.trim_end_matches('.')))?,
                None if name == "version" => {
                    if value.count(0..=u32::MAX) != Ok(VERSION) {
                        bail!(
                            "{}: this reasonix reads config version {VERSION}. Upgrade it.",
                            place()
                        );
                    }
                }
                // In TOML every key after `[reasonix.pro]` belongs to that table, which is easily
                // overlooked.
                None if let Some((_, own)) = name.split_once('.')
                    && keys::find(own, None).is_some() =>
                {
                    let advice = format!("It goes under [{TABLE}], above any tier's table.");
                    config.warnings.push(format!("{}: {name:?} is ignored. {advice}", place()));
                }
                None => {
                    let own = name.rsplit('.').next().unwrap_or_default();
                    let guess =
                        closest(own, keys::names(tier)).map(|it| format!(" Did you mean {it}?"));
                    let (place, guess) = (place(), guess.unwrap_or_default());
                    config
                        .warnings
                        .push(format!("{place}: unknown key {name:?} is ignored.{guess}"))
                }
            }
        }
        Ok(())
    }

    /// Refuses a restricting key that would be ignored: one that is misspelt, or under the wrong header.
    fn ensure_no_restriction_is_lost(&self, table: &dyn TableLike, path: &[&str]) -> Result<()> {
        let tier = TIERS.iter().find(|it| path == [TABLE, it.1]).map(|it| it.0);
        let has_our_keys = path == [TABLE] || tier.is_some();
        for (name, item) in table.iter() {
            let is_in_use = has_our_keys && keys::find(name, tier).is_some();
            if self.is_shared && path.is_empty() && name != TABLE {
                continue;
            }
            let of_array = item.as_array_of_tables().into_iter().flatten();
            let mut inner: Vec<&dyn TableLike> = of_array.map(|it| it as _).collect();
            // A key can't end up inside `body = { ... }` by mistake, so an inline table may hold
            // any name.
            inner.extend(item.as_table_like().filter(|_| item.is_table() || !is_in_use));
            for inner in inner {
                self.ensure_no_restriction_is_lost(inner, &[path, &[name]].concat())?;
            }
            // An ignored `network = true` loosens nothing. And a valid key that only resembles a
            // restriction is not a misspelling.
            let meant = restrictions::meant_by(name, keys::RESTRICTIONS)
                .filter(|meant| *meant != "network" || item.as_bool() != Some(true))
                .filter(|meant| *meant == name || keys::find(name, None).is_none());
            if let Some(meant) = meant.filter(|_| !is_in_use && item.is_value()) {
                bail!(
                    "{}: {name:?} would be ignored here, so no job runs. Write it as {meant}, right \
                     under [{TABLE}] and above any other table.",
                    place(&self.path, self.text(), table.key(name).and_then(toml_edit::Key::span))
                );
            }
        }
        Ok(())
    }

    /// Warnings of what seems to be meant for us, and stands outside our table.
    fn strays(&self) -> impl Iterator<Item = String> {
        let is_stray = |&(name, item): &(&str, &Item)| match item.as_table_like() {
            Some(_) if name == TABLE => false,
            Some(table) => {
                name.to_lowercase().starts_with(TABLE)
                    || table.iter().any(|(key, _)| keys::find(key, None).is_some())
            }
            None => item.is_value() || name.to_lowercase().starts_with(TABLE),
        };
        self.document.iter().filter(is_stray).map(|(name, _)| {
            let span = self.document.key(name).and_then(toml_edit::Key::span);
            let place = place(&self.path, self.text(), span);
            format!("{place}: {name:?} is ignored. Keys go under [{TABLE}].")
        })
    }
}

/// Sets a key in the file at `path`, which ends up readable by its owner alone.
pub(super) fn set_key(path: &Path, key: &str, mut value: Value) -> Result<()> {
    let mut document = match ConfigFile::read(path)? {
        Some(file) if file.text().contains(char::REPLACEMENT_CHARACTER) => {
            bail!("{} is not UTF-8, so an edit would damage it. Save it as UTF-8.", path.display())
        }
        Some(file) => file.document.into_mut(),
        None => format!("[{TABLE}]\nversion = {VERSION}\n").parse()?,
    };
    let table = document.entry(TABLE).or_insert_with(toml_edit::table).as_table_like_mut();
    let table = table.with_context(|| format!("{}: {TABLE} must be a table", path.display()))?;
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, value.into())),
    }
    // People keep their config in a dotfiles repository, behind a link that must stay one.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    create_private_dir(path.parent().unwrap_or(&path))?;
    Ok(replace_private_file(&path, document.to_string().as_bytes())?)
}

pub(super) fn read_text(path: &Path) -> Result<Option<String>> {
    let failed = || format!("Cannot read {}", path.display());
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Ok(found) if !found.is_file() || found.len() > MAX_FILE_BYTES => {
            bail!("{}: a config must be a regular file of at most 1 MiB.", failed())
        }
        _ => {
            // Windows editors add a byte order mark, and PowerShell writes UTF-16.
            let bytes = fs::read(path).with_context(failed)?;
            Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
        }
    }
}

/// The original also took lines that start with `//` as comments.
fn with_slash_comments(text: &str) -> Option<Document<String>> {
    let mark = |line: &str| if line.trim_start().starts_with("//") { "#" } else { "" };
    Document::parse(text.split_inclusive('\n').flat_map(|line| [mark(line), line]).collect()).ok()
}

/// Text that was pasted from a page or typed in Chinese often looks right and is not.
fn advice(text: &str, span: Option<Range<usize>>) -> String {
    let line = text.lines().nth(line_number(text, span) - 1).unwrap_or_default();
    match line.chars().find(|c| "\u{a0}\u{200b}\u{3000}“”‘’＝，".contains(*c)) {
        Some(c) => {
            format!("That line has U+{:04X}, which only looks like ASCII. Retype it.", c as u32)
        }
        None => "Correct that line: the file is TOML, in which text goes in quotes.".into(),
    }
}

fn place(path: &Path, text: &str, span: Option<Range<usize>>) -> String {
    format!("{}, line {}", path.display(), line_number(text, span))
}

fn line_number(text: &str, span: Option<Range<usize>>) -> usize {
    let before = text.bytes().take(span.map_or(0, |span| span.start));
    before.filter(|byte| *byte == b'\n').count() + 1
}
