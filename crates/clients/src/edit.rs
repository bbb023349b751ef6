//! Works out a file's new text. Nothing here touches the disk.

use crate::Platform;
use crate::client::Shape;
use crate::document::{Document, Format, Outcome};
use crate::part::entry::{self, Entry, Owner, SERVER};
use crate::plan::{FilePlan, Part};
use crate::receipt::Receipt;

const SUBAGENT: &str = include_str!("reasonix-rescue.md");
/// Names a skill that only the Node server's subagent had.
const LEGACY_SUBAGENT_MARK: &str = "reasonix-task-forwarder";

/// What one run carries from file to file.
#[derive(Clone)]
pub(crate) struct Editor {
    pub(crate) command: String,
    pub(crate) platform: Platform,
    /// The key taken out of an entry, for the caller to save.
    pub(crate) found_key: Option<String>,
    /// Every key seen in an entry, to keep out of backups.
    pub(crate) seen_keys: Vec<String>,
    pub(crate) node_roots: Vec<String>,
    pub(crate) notes: Vec<String>,
}

impl Editor {
    /// `None` stands for no file.
    pub(crate) fn edit(
        &mut self,
        file: &FilePlan,
        old: Option<&str>,
        receipt: &mut Receipt,
    ) -> Outcome<Option<String>> {
        if let [(Part::Subagent, wanted)] = file.parts[..] {
            return Ok(self.subagent(file, old, wanted, receipt));
        }
        let mut document = Document::parse(old.unwrap_or_default(), Format::of(&file.path))?;
        // Parts leave in the reverse of the order that they came in, so that each finds the layout that it left.
        let leaving = file.parts.iter().rev().filter(|(_, wanted)| !wanted);
        for &(part, wanted) in leaving.chain(file.parts.iter().filter(|(_, wanted)| *wanted)) {
            match part {
                Part::Server(shape) => self.server(&mut document, &shape, wanted, receipt)?,
                Part::LegacyServer(shape)
                    if Entry::read(&document, &shape)
                        .is_some_and(|entry| entry.owner == Owner::NodeServer) =>
                {
                    self.server(&mut document, &shape, false, receipt)?;
                }
                Part::Hook(hook) if wanted => {
                    hook.write(&mut document, &self.command, self.platform, receipt)?
                }
                Part::HookIfAny(hook) if hook.is_installed(&document, receipt) => {
                    hook.write(&mut document, &self.command, self.platform, receipt)?
                }
                Part::Hook(hook) => hook.remove(&mut document, receipt)?,
                Part::LegacyHook(hook) => hook.remove_legacy(&mut document, &self.node_roots)?,
                Part::LegacyServer(_) | Part::HookIfAny(_) | Part::Subagent => {}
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

    fn server(
        &mut self,
        document: &mut Document,
        shape: &Shape,
        wanted: bool,
        receipt: &mut Receipt,
    ) -> Outcome {
        let existing = Entry::read(document, shape);
        if let Some(entry) = &existing {
            self.seen_keys.extend(entry.key.clone());
            self.node_roots.extend(entry.node_root());
        }
        match existing {
            None if !wanted => return Ok(()),
            Some(Entry { owner: Owner::Other, .. }) if wanted => {
                return Err(format!(
                    "it already has a different server named `{SERVER}`; rename or remove that one"
                ));
            }
            Some(Entry { owner: Owner::Other, .. }) => return Ok(()),
            Some(ref entry @ Entry { key: Some(ref key), .. })
                if entry.owner == Owner::NodeServer || !wanted =>
            {
                // Only one key can be handed back, and backups hold none, so any other must stay where it is.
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
            entry::write(document, shape, &self.command, receipt)
        } else {
            entry::remove(document, shape, receipt)
        }
    }

    fn subagent(
        &mut self,
        file: &FilePlan,
        old: Option<&str>,
        wanted: bool,
        receipt: &mut Receipt,
    ) -> Option<String> {
        let is_ours = |text: &str| {
            let text = text.replace("\r\n", "\n");
            text == SUBAGENT
                || receipt.written.contains(&text)
                || text.contains(LEGACY_SUBAGENT_MARK)
        };
        if old.is_some_and(|text| !is_ours(text)) {
            self.notes.push(format!(
                "{} has your own changes, so it was left as it is.",
                file.path.display()
            ));
            return old.map(String::from);
        }
        receipt.written = wanted.then(|| SUBAGENT.to_owned()).into_iter().collect();
        wanted.then(|| SUBAGENT.to_owned())
    }
}
