//! Checks the `path:line` references in a model's answer against the tree.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use reasonix_jobs::AboutCheck;
use regex::Regex;

const MOST_CHECKED: usize = 40;
const MOST_REPORTED: usize = 5;
const MOST_FILES_SEARCHED: usize = 200_000;

/// Without a directory, only these endings tell a file from a host and its port.
const SOURCE_ENDINGS: &str = "c cc cjs cpp cs css go h hpp html java js json jsx kt lua md mjs php \
    py pyi rb rs scala sh sql swift toml ts tsx txt vue xml yaml yml";

static CITATION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"([\w./@+:\\-]*[\w\])]\.([A-Za-z][A-Za-z0-9]{0,9})):([0-9]{1,9})").ok()
});

/// A warning for each cited line that doesn't exist. Files in `changed` may have had it before.
pub(crate) fn check(answer: &str, cwd: &Path, tree: &Path, changed: &[String]) -> Vec<AboutCheck> {
    // Most answers cite nothing, and needn't pay for the regex.
    let may_cite = answer.as_bytes().windows(2).any(|it| it[0] == b':' && it[1].is_ascii_digit());
    let Some(pattern) = may_cite.then(|| CITATION.as_ref()).flatten() else { return Vec::new() };
    let cited: BTreeSet<(&str, u64)> = (pattern.captures_iter(answer))
        .filter_map(|found| {
            let (_, [path, ending, line]) = found.extract();
            is_file_name(path, ending).then_some((path, line.parse().ok()?))
        })
        .take(MOST_CHECKED)
        .collect();
    let warn = |(path, line): (&str, u64)| {
        let candidates = candidates(path, cwd, tree);
        let lines = match candidates.iter().filter_map(|file| count_lines(file, line)).max() {
            Some(lines) if lines >= line => return None,
            Some(lines) => Some(lines),
            None if changed.iter().any(|deleted| deleted.ends_with(path)) => return None,
            None => None,
        };
        Some(AboutCheck::BadCitation { cited: path.into(), line, lines })
    };
    cited.into_iter().filter_map(warn).take(MOST_REPORTED).collect()
}

fn is_file_name(path: &str, ending: &str) -> bool {
    !path.contains("://")
        && (path.contains('/') || SOURCE_ENDINGS.split(' ').any(|it| it == ending))
}

/// The files that a path could mean. Models drop leading directories, and Chinese has no spaces,
/// so the words before a path may have been taken as its start.
fn candidates(path: &str, cwd: &Path, tree: &Path) -> Vec<PathBuf> {
    let after_prose = path.rsplit(|c: char| !c.is_ascii() || c == ':').next().unwrap_or(path);
    let direct = [path, after_prose].into_iter().flat_map(|it| [cwd.join(it), tree.join(it)]);
    let found: Vec<_> = direct.filter(|file| file.is_file()).collect();
    if !found.is_empty() {
        return found;
    }
    let walk = ignore::WalkBuilder::new(tree).build().take(MOST_FILES_SEARCHED).flatten();
    let files = walk.map(ignore::DirEntry::into_path);
    files.filter(|file| file.to_string_lossy().ends_with(after_prose)).take(20).collect()
}

/// A regular file's lines, counted no further than `enough`.
pub(crate) fn count_lines(path: &Path, enough: u64) -> Option<u64> {
    let mut file = BufReader::new(path.is_file().then(|| File::open(path).ok())??);
    let mut lines = 0;
    while lines < enough && file.skip_until(b'\n').ok()? > 0 {
        lines += 1;
    }
    Some(lines)
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn warns_of_missing_files_and_lines_and_nothing_else() {
        let tree = tempfile::tempdir().unwrap();
        fs::create_dir(tree.path().join("src")).unwrap();
        fs::write(tree.path().join("src/core.py"), "a\nb\nc").unwrap();
        let check = |answer| {
            super::check(answer, tree.path(), tree.path(), &["old.py".into()])
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
        };

        let sound = "See `src/core.py:3`, core.py:1-2, 问题在src/core.py:2 and old.py:7. It calls \
            https://example.com:8080/a.py:9, db.internal:5432 and 127.0.0.1:80 at 10:30.";
        assert_eq!(check(sound), [""; 0]);
        assert_eq!(
            check("(src/options.py:88) and src/core.py:4."),
            [
                "The answer cites src/core.py:4, but that file has 3 lines.",
                "The answer cites src/options.py:88, which doesn't exist.",
            ]
        );
    }
}
