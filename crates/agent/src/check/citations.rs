//! Checks the `path:line` references in a model's answer against the tree.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use reasonix_evidence::citations;
use reasonix_jobs::AboutCheck;

use super::project::matching_paths;

const MAX_REPORTED_CITATIONS: usize = 5;

/// A warning for each cited line that doesn't exist. Files in `changed` may have had it before.
pub(super) fn check(answer: &str, cwd: &Path, tree: &Path, changed: &[&str]) -> Vec<AboutCheck> {
    let warn = |(path, line): (&str, u64)| {
        // Chinese has no spaces, so the words before a path may have been taken as its start.
        let after_prose = path.rsplit(|c: char| !c.is_ascii() || c == ':').next().unwrap_or(path);
        let mut files = matching_paths(path, cwd, tree);
        if files.is_empty() && after_prose != path {
            files = matching_paths(after_prose, cwd, tree);
        }
        let lines = files.iter().filter_map(|file| count_lines(file, line)).max();
        let is_sound = match lines {
            Some(lines) => lines >= line,
            None => changed.iter().any(|deleted| deleted.ends_with(path)),
        };
        (!is_sound).then(|| AboutCheck::BadCitation { cited: path.into(), line, lines })
    };
    citations::find(answer).into_iter().filter_map(warn).take(MAX_REPORTED_CITATIONS).collect()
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
            super::check(answer, tree.path(), tree.path(), &["old.py"])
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
