//! A command's step: the difference between two snapshots.

use super::others::names;
use super::{Ending, Findings, Latest, Site, moves};
use crate::error::Result;
use crate::git::Git;
use crate::path::RelPath;
use crate::snapshot::{Difference, Entry, Kind, Scan, is_a_tools, litter};
use crate::store::blob::Blob;
use crate::store::log::Change;
use crate::store::node::{Node, is_program};

const LARGE: &str = "very large or unreadable files and folders that a command changed";

/// Files that steer a test run by being there, which `.gitignore` must not hide.
const STEERING: [&[u8]; 4] = [b"conftest.py", b"pytest.ini", b"sitecustomize.py", b"GNUmakefile"];

pub(super) fn measure(
    site: &Site,
    owner: u64,
    ending: Ending,
    script: &str,
    latest: &Latest,
) -> Result<(Findings, Option<Scan>)> {
    let mut findings = Findings::default();
    let lost_snapshot = !site.snapshots.exists(owner);
    if lost_snapshot || (ending == Ending::Orphaned && !site.root().is_dir()) {
        let what = if lost_snapshot {
            "a command whose snapshot was deleted"
        } else {
            "a command whose tree is gone"
        };
        findings.cannot_cover(what, &RelPath::new("anything that it changed"));
        return Ok((findings, None));
    }
    let scan = site.snapshots.rescan(owner)?;
    let mut importer = Importer { site, latest, git: None };
    let differences = scan.differences();
    let gone = differences.iter().filter(|difference| moves::is_beyond_recall(difference));
    let gone: Vec<_> = gone.map(|difference| difference.path.clone()).collect();
    for difference in differences {
        if !is_a_tools_doing(&difference, script) {
            judge(difference, &mut importer, &mut findings)?;
        }
    }
    moves::spare_arrivals(site, &scan, &gone, latest, &mut findings);
    if site.snapshots.tree.is_copy() {
        findings.moved_away = moves::departures(&findings.changes, script);
    }
    Ok((findings, Some(scan)))
}

/// Editors and watchers write in their ignored folders while a command runs, so there the command
/// answers only for what is gone, for modes, for what it names and for what it edits in place.
fn is_a_tools_doing(Difference { path, old, new }: &Difference, script: &str) -> bool {
    let edits_in_place = || ["sed -i", "perl -i", "perl -pi"].iter().any(|it| script.contains(it));
    let Some(now) = new else { return false };
    old.as_ref().is_none_or(|old| old.mode == now.mode && !edits_in_place())
        && old.iter().chain(new).all(|entry| entry.ignored)
        && !names(script, path)
        && path.ancestors().any(|dir| is_a_tools(dir.name()))
}

fn judge(
    Difference { path, old, new }: Difference,
    importer: &mut Importer,
    findings: &mut Findings,
) -> Result<()> {
    let ignored = old.iter().chain(&new).all(|entry| entry.ignored);
    let is = |entry: &Option<Entry>, kinds: &[Kind]| {
        entry.as_ref().is_some_and(|entry| kinds.contains(&entry.kind))
    };
    if is(&old, &[Kind::Sealed]) && !litter::is_cache(path.name()) && path.name() != b".reasonix" {
        let what = if path.is_reserved() {
            "repositories that were moved or removed"
        } else {
            "ignored folders that a command removed"
        };
        findings.cannot_cover(what, &path);
    }
    let unkept = [Kind::Large, Kind::Bulk];
    if is(&old, &unkept) || (is(&new, &unkept) && !ignored) {
        findings.cannot_cover(LARGE, &path);
    }

    let mut before = old.as_ref().and_then(Entry::node);
    let mut after = new.as_ref().and_then(Entry::node);
    if is(&old, &[Kind::Large]) && is(&new, &[Kind::File]) {
        // Calling this a new file would have undo delete it.
        return Ok(());
    }
    for node in [&mut before, &mut after].into_iter().flatten() {
        let Some(blob) = node.blob() else { continue };
        let Some(copy) = importer.import(&path, blob)? else {
            findings
                .cannot_cover("files whose old contents vanished from the git repository", &path);
            return Ok(());
        };
        *node = node.moved(|_| Ok(copy))?;
    }
    if is(&new, &[Kind::Large])
        && let Some(blob) = before.as_ref().and_then(Node::blob)
    {
        findings.cannot_cover(LARGE, &path);
        findings.stranded.push((path, blob.clone()));
    } else if before != after {
        // Builds make and rewrite ignored files all the time. Losing one, or a change to settings,
        // is news.
        let is_news = path.name().starts_with(b".env")
            || (after.is_none() && !is_program(&before) && !litter::is_output(path.name()));
        let is_built = path.ancestors().any(|dir| litter::is_output_dir(dir.name()));
        let is_listed = (before.is_some() && is_news) || STEERING.contains(&path.name());
        let quiet = ignored && (is_built || !is_listed);
        findings.changes.push(Change { quiet, ..Change::new(path, before, after) });
    }
    Ok(())
}

/// Copies contents into the job's log, from the cache or from the user's repository.
struct Importer<'a> {
    site: &'a Site,
    latest: &'a Latest,
    git: Option<Git>,
}

impl Importer<'_> {
    fn import(&mut self, path: &RelPath, blob: &Blob) -> Result<Option<Blob>> {
        let Site { pack, snapshots, .. } = self.site;
        if let Some(saved) = self.latest.get(path).filter(|saved| *saved == blob) {
            return Ok(Some(saved.clone()));
        }
        if blob.at != Blob::ELSEWHERE {
            return pack.import(&snapshots.pack, blob).map(Some);
        }
        let git = match &mut self.git {
            Some(git) => git,
            none => none.insert(Git::start(&snapshots.tree.project, &["cat-file", "--batch"])?),
        };
        let Some(len) = git.request_blob(&blob.id.to_string()) else { return Ok(None) };
        Ok(Some(pack.append(&mut git.output, len)?).filter(|copy| copy == blob))
    }
}
