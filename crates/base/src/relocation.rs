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
        if cfg!(windows) {
            return moved_on_windows(text, &from, &to);
        }
        replace_paths(text, text.match_indices(&*from), |_| to.to_string())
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

/// Windows takes a path in any case and with either slash, and scripts have further spellings.
fn moved_on_windows(text: &str, from: &str, to: &str) -> String {
    let for_bash = |path: &str| match path.split_once(':') {
        Some((drive, rest)) => format!("/{}{rest}", drive.to_lowercase()).replace('\\', "/"),
        None => path.replace('\\', "/"),
    };
    let escaped = |path: &str| path.replace(' ', "\\ ");
    let mut spellings: Vec<(String, String)> = vec![
        (from.into(), to.into()),
        (escaped(from), to.into()),
        (from.replace('\\', r"\\"), to.replace('\\', r"\\")),
        (for_bash(from), for_bash(to)),
        (escaped(&for_bash(from)), for_bash(to)),
    ];
    spellings.dedup();
    // Each byte keeps its place.
    let folded = |text: &str| text.to_ascii_lowercase().replace('\\', "/");
    spellings.iter().fold(text.to_owned(), |text, (from, to)| {
        let with_its_slashes =
            |old: &str| if old.contains('/') { to.replace('\\', "/") } else { to.clone() };
        replace_paths(&text, folded(&text).match_indices(&folded(from)), with_its_slashes)
    })
}

/// Replaces those of the `matches` in `text` that are no part of a longer name.
fn replace_paths<'a>(
    text: &str,
    matches: impl Iterator<Item = (usize, &'a str)>,
    new: impl Fn(&str) -> String,
) -> String {
    let (mut moved, mut done) = (String::new(), 0);
    for (start, found) in matches {
        let end = start + found.len();
        if !text[..start].ends_with(is_in_name) && !text[end..].starts_with(is_in_name) {
            moved.extend([&text[done..start], &new(&text[start..end])]);
            done = end;
        }
    }
    moved + &text[done..]
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "._-+@".contains(c)
}

/// Whether a path means the same in a script with quotes and without.
pub fn is_plain_path(path: &Path) -> bool {
    let others = if cfg!(windows) { r"/\:~" } else { "/" };
    path.to_str().is_some_and(|path| path.chars().all(|c| is_in_name(c) || others.contains(c)))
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
    fn each_spelling_of_a_windows_path_moves_and_keeps_its_style() {
        for (old, new) in [
            (r#"cd "c:\my SRC\app\lib""#, r#"cd "D:\copy\lib""#),
            ("'C:/My src/app'", "'D:/copy'"),
            (r"open('C:\\My src\\app\\a')", r"open('D:\\copy\\a')"),
            (r"cd C:/My\ src/app; cd /c/My\ src/app", "cd D:/copy; cd /d/copy"),
            ("'/c/My src/app/a' 'C:/My src/app2'", "'/d/copy/a' 'C:/My src/app2'"),
        ] {
            assert_eq!(moved_on_windows(old, r"C:\My src\app", r"D:\copy"), new);
        }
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
