//! Works out a file's new text. Nothing here touches the disk.

use crate::Platform;
use crate::client::Shape;
use crate::document::{ConfigDocument, ConfigFormat, DocumentResult};
use crate::part::entry::{self, Owner, SERVER, ServerEntry};
use crate::part::guide::{Guide, Guides};
use crate::part::{ConfigPart, Want, rule};
use crate::plan::FilePlan;
use crate::receipt::Receipt;

/// What one run carries from file to file.
#[derive(Clone)]
pub(crate) struct ConfigEditor {
    pub(crate) command: String,
    pub(crate) platform: Platform,
    pub(crate) guides: Guides,
    /// The names for a client that passes on only the variables that it is told to.
    pub(crate) variables: Vec<String>,
    /// Whether the client at hand was seen to call our tools without asking.
    pub(crate) is_approved: bool,
    /// The key taken out of an entry, for the caller to save.
    pub(crate) found_key: Option<String>,
    /// Every key seen in an entry, to keep out of backups.
    pub(crate) seen_keys: Vec<String>,
    pub(crate) node_roots: Vec<String>,
    pub(crate) notes: Vec<String>,
}

impl ConfigEditor {
    /// `None` stands for no file.
    pub(crate) fn edit(
        &mut self,
        file: &FilePlan,
        old: Option<&str>,
        receipt: &mut Receipt,
    ) -> DocumentResult<Option<String>> {
        if let [(ConfigPart::Guide(guide), want)] = file.parts[..] {
            return Ok(self.guide(file, guide, old, want == Want::Present, receipt));
        }
        let mut document =
            ConfigDocument::parse(old.unwrap_or_default(), ConfigFormat::of(&file.path))?;
        // Parts are removed in the reverse order of adding them, so that each removal restores the
        // layout from before its addition.
        let leaving = file.parts.iter().rev().filter(|(_, want)| *want == Want::Absent);
        let staying = file.parts.iter().filter(|(_, want)| *want != Want::Absent);
        for &(part, want) in leaving.chain(staying) {
            if want != Want::IfThere || is_there(part, &document, receipt) {
                self.part(&mut document, part, want != Want::Absent, receipt)?;
            }
        }
        let new = document.text();
        let is_gone = new.is_empty() && (old.is_none() || receipt.created_file);
        receipt.created_file = !is_gone && (receipt.created_file || old.is_none());
        Ok((!is_gone).then_some(new))
    }

    /// The text to paste by hand when the file cannot be edited.
    pub(crate) fn snippet(&self, file: &FilePlan) -> Option<String> {
        self.clone().edit(file, None, &mut Receipt::default()).ok().flatten()
    }

    fn part(
        &mut self,
        document: &mut ConfigDocument,
        part: ConfigPart,
        wanted: bool,
        receipt: &mut Receipt,
    ) -> DocumentResult {
        self.is_approved |=
            wanted && matches!(part, ConfigPart::Approval(..) | ConfigPart::Rule(_));
        match part {
            ConfigPart::Server(shape) => self.server(document, &shape, wanted, receipt),
            ConfigPart::Approval(shape, setting) if wanted => {
                entry::add_setting(document, &shape, setting)
            }
            ConfigPart::Rule(rule) if wanted => rule::write(document, rule, receipt),
            ConfigPart::Rule(rule) => rule::remove(document, rule, receipt),
            ConfigPart::Hook(hook) if wanted => {
                hook.write(document, &self.command, self.platform, receipt)
            }
            ConfigPart::Hook(hook) => hook.remove(document, receipt),
            ConfigPart::LegacyServer(shape) if is_there(part, document, receipt) => {
                self.server(document, &shape, false, receipt)
            }
            ConfigPart::LegacyHook(hook) => hook.remove_legacy(document, &self.node_roots),
            ConfigPart::Approval(..) | ConfigPart::LegacyServer(_) | ConfigPart::Guide(_) => Ok(()),
        }
    }

    fn server(
        &mut self,
        document: &mut ConfigDocument,
        shape: &Shape,
        wanted: bool,
        receipt: &mut Receipt,
    ) -> DocumentResult {
        let existing = ServerEntry::read(document, shape);
        if let Some(entry) = &existing {
            self.seen_keys.extend(entry.key.clone());
            self.node_roots.extend(entry.node_root());
        }
        match existing {
            None if !wanted => return Ok(()),
            Some(ServerEntry { owner: Owner::Other, .. }) if wanted => {
                return Err(format!(
                    "it already has a different server named `{SERVER}`; rename or remove that one"
                ));
            }
            Some(ServerEntry { owner: Owner::Other, .. }) => return Ok(()),
            Some(ref entry @ ServerEntry { key: Some(ref key), .. })
                if entry.owner == Owner::NodeServer || !wanted =>
            {
                // We can save only one key for the user, and backups have theirs blanked. So a
                // second, different key must stay in its entry.
                if self.found_key.get_or_insert_with(|| key.clone()) == key {
                    entry.remove_key(document)?;
                } else if wanted {
                    self.notes.push("Its entry holds another API key than the other clients', which was left in it.".to_owned());
                } else {
                    return Err(format!(
                        "its entry holds a second API key, which would be lost; keep a copy, delete its {} and try again",
                        entry::KEY_VARIABLE
                    ));
                }
            }
            _ => {}
        }
        if wanted {
            entry::write(document, shape, &self.command, &self.variables, receipt)
        } else {
            entry::remove(document, shape, receipt)?;
            // A file may have an entry in each of two shapes.
            if ServerEntry::read(document, shape).is_some() {
                self.server(document, shape, false, receipt)?;
            }
            Ok(())
        }
    }

    fn guide(
        &mut self,
        file: &FilePlan,
        guide: Guide,
        old: Option<&str>,
        wanted: bool,
        receipt: &mut Receipt,
    ) -> Option<String> {
        if old.is_some_and(|text| !guide.is_ours(text, &self.guides, receipt)) {
            let path = file.path.display();
            self.notes.push(format!("{path} has your own changes, so it was left as it is."));
            return old.map(String::from);
        }
        let new = wanted.then(|| guide.text(&self.guides));
        receipt.written = new.iter().cloned().collect();
        new
    }
}

fn is_there(part: ConfigPart, document: &ConfigDocument, receipt: &Receipt) -> bool {
    let owner = |shape| ServerEntry::read(document, &shape).map(|entry| entry.owner);
    match part {
        ConfigPart::Server(shape) => matches!(owner(shape), Some(Owner::Us | Owner::NodeServer)),
        ConfigPart::LegacyServer(shape) => owner(shape) == Some(Owner::NodeServer),
        ConfigPart::Approval(shape, setting) => entry::has_setting(document, &shape, setting),
        ConfigPart::Rule(rule) => rule::position(document, rule).is_some(),
        ConfigPart::Hook(hook) => hook.is_installed(document, receipt),
        ConfigPart::LegacyHook(_) | ConfigPart::Guide(_) => false,
    }
}
