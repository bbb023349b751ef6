//! What the first message says about the project.

use std::ops::ControlFlow;
use std::path::Path;

use reasonix_workspace::TreeLimits;

use crate::Toolbox;
use crate::files::browse::render_tree;
use crate::output::page::Page;

const MAP_LIMIT: usize = 1_500;
const MAP_ROW: usize = 320;
const MAP_WORK: TreeLimits = TreeLimits { depth: 4, directories: 32, width: 1_000, entries: 3_000 };
const GUIDELINES_LIMIT: usize = 16_000;

impl Toolbox {
    /// About 1.5 KB on the project's top directories, a line each. The work doesn't grow with the project.
    pub fn project_map(&self) -> String {
        let tree = self.workspace.tree(".", MAP_WORK);
        tree.map(|(listings, cut)| render_tree(&listings, cut, MAP_LIMIT, MAP_ROW))
            .unwrap_or_default()
    }

    /// The name and text of the nearest AGENTS.md, else CLAUDE.md, from the job's directory up to `project`.
    /// For an isolated job, `project` is the real project.
    pub fn guidelines(&self, project: &Path) -> Option<(String, String)> {
        let root = self.workspace.root();
        let project = dunce::canonicalize(project).unwrap_or_else(|_| project.to_owned());
        let levels = root.strip_prefix(&project).map_or(0, |below| below.iter().count());
        let top = root.ancestors().nth(levels)?;
        let names = (0..=levels)
            .flat_map(|up| ["AGENTS.md", "CLAUDE.md"].map(|name| "../".repeat(up) + name));
        names.into_iter().find_map(|name| Some((name.clone(), self.guideline_text(&name, top)?)))
    }

    fn guideline_text(&self, name: &str, project: &Path) -> Option<String> {
        let file = self.workspace.open_text(name).ok()?;
        // This is sent unasked, so a stranger's link must not choose some other file of the user's.
        if !self.workspace.root().join(&file.path).starts_with(project) {
            return None;
        }
        let mut page = Page::new(GUIDELINES_LIMIT);
        let scanned = file.scan(0..GUIDELINES_LIMIT, |line| {
            if page.push(line.text) {
                return ControlFlow::Continue(());
            }
            page.note(&format!("[Cut here. Read on in {name} from line {}.]", line.number));
            ControlFlow::Break(())
        });
        scanned.ok().map(|_| page.finish()).filter(|text| !text.trim().is_empty())
    }
}
