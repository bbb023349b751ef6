//! Points what names a checkout at a copy of it instead.

use std::collections::BTreeMap;
use std::env;
use std::path::{Component, Path, PathBuf};

/// A move from one directory to another. Both are absolute.
#[derive(Clone)]
pub struct Relocation {
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Relocation {
    /// The text with the old directory replaced, wherever it is a whole path or the start of one.
    pub fn text(&self, text: &str) -> String {
        let (from, to) = (self.from.to_string_lossy(), self.to.to_string_lossy());
        let (mut moved, mut done) = (String::new(), 0);
        for (start, _) in text.match_indices(&*from) {
            let end = start + from.len();
            if !text[..start].ends_with(is_in_name) && !text[end..].starts_with(is_in_name) {
                moved.extend([&text[done..start], &to]);
                done = end;
            }
        }
        moved + &text[done..]
    }

    /// The path after the move.
    pub fn path(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.from).map_or_else(|_| path.into(), |inside| self.to.join(inside))
    }

    /// The target for a copy of the link at `link`.
    pub fn link_target(&self, link: &Path, target: &Path) -> PathBuf {
        let mut reached = link.with_file_name("");
        for part in target.components() {
            match part {
                Component::ParentDir => drop(reached.pop()),
                part => reached.push(part),
            }
        }
        if target.is_relative() && reached.starts_with(&self.from) {
            target.into()
        } else {
            self.path(&reached)
        }
    }

    /// The variables that name the old directory, such as the `PATH` of an activated virtual
    /// environment, with their new values.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let moved = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            let (name, value) = (name.into_string().ok()?, value.into_string().ok()?);
            let moved = self.text(&value);
            (moved != value).then_some((name, moved))
        };
        env::vars_os().filter_map(moved).collect()
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-+@".contains(c)
}

/// Whether a path means the same in a script with quotes and without.
pub fn is_plain_path(path: &Path) -> bool {
    path.to_str().is_some_and(|path| path.chars().all(|c| is_in_name(c) || c == '/'))
}

/// Whether installers write absolute paths into this file: a launcher, or an editable install's
/// pointer. Elsewhere a short path such as `/app` may mean something else.
pub fn may_name_checkout(file: &Path) -> bool {
    let is = |path: &Path, names: &[&str]| names.iter().any(|name| path.ends_with(name));
    is(file, &["pyvenv.cfg", "direct_url.json", ".modules.yaml"])
        || file.parent().is_some_and(|dir| is(dir, &["bin", ".bin", "Scripts", "site-packages"]))
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use super::*;

    fn relocation() -> Relocation {
        Relocation { from: "/w/app".into(), to: "/copy".into() }
    }

    #[test]
    fn only_the_whole_path_moves() {
        let text = "#!/w/app/bin:/w/app2:/x/w/app 'file:///w/app'";
        assert_eq!(relocation().text(text), "#!/copy/bin:/w/app2:/x/w/app 'file:///copy'");
    }

    #[test]
    fn a_link_leads_into_the_copy_or_to_the_same_place_outside() {
        let link = Path::new("/w/app/node_modules/a");
        let targets = ["../packages/a", "/w/app/packages/a", "../../lib", "/usr/lib"];
        assert_eq!(
            targets.map(|target| relocation().link_target(link, Path::new(target))),
            ["../packages/a", "/copy/packages/a", "/w/lib", "/usr/lib"].map(PathBuf::from)
        );
    }
}
