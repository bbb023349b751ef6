//! Reads the findings in an answer, and checks where they point.

use std::path::{Component, Path};

use reasonix_base::one_line;
use reasonix_jobs::{AboutJob, Finding};
use serde_json::{Map, Value};

use crate::check::citations::count_lines;

const MAX_FINDINGS: usize = 50;

/// Every JSON object in the answer that describes a risk, however it is wrapped.
pub(super) fn read(answer: &str) -> Vec<Finding> {
    let objects = answer.match_indices('{').take(1000).filter_map(|(start, _)| {
        serde_json::Deserializer::from_str(&answer[start..]).into_iter().next()?.ok()
    });
    objects.filter_map(|object| finding(&object)).take(MAX_FINDINGS).collect()
}

fn finding(object: &Map<String, Value>) -> Option<Finding> {
    let text = |key: &str| object.get(key)?.as_str().map(|text| one_line(text, 600));
    let number = |key: &str| {
        let value = object.get(key)?;
        let leading = || value.as_str()?.trim().split(['-', '%', ',']).next()?.parse().ok();
        value.as_f64().or_else(leading)
    };
    let in_words = || match text("confidence")?.to_lowercase().as_str() {
        "high" => Some(0.9),
        "medium" => Some(0.6),
        "low" => Some(0.3),
        _ => None,
    };
    let fraction = number("confidence").map(|it| if it > 1.0 { it / 100.0 } else { it });
    let named = text("file").unwrap_or_default();
    let cited = named.rsplit_once(':').and_then(|(file, lines)| {
        Some((file, lines.split('-').next()?.parse().ok().filter(|line: &f64| line.is_finite())?))
    });
    let (file, line) = cited.map_or((named.as_str(), None), |(file, line)| (file, Some(line)));
    Some(Finding {
        risk: text("risk")?,
        file: (!file.is_empty()).then(|| file.to_owned()),
        line: number("line").or(line).filter(|line| *line >= 1.0).map(|line| line as u64),
        why: text("why").unwrap_or_default(),
        impact: text("impact").unwrap_or_default(),
        fix: text("fix").unwrap_or_default(),
        confidence: fraction.map(|it| it.clamp(0.0, 1.0)).or_else(in_words),
    })
}

/// The files that a finding may point at.
pub(super) struct ReviewedFiles<'a> {
    pub(super) project: &'a Path,
    /// Where the files are: the project, or a private copy of it.
    pub(super) tree: &'a Path,
    /// The files of the change, deleted ones included.
    pub(super) changed: &'a [String],
}

impl ReviewedFiles<'_> {
    /// Keeps only as much of a finding's location as exists. Returns a warning if that is less.
    pub(super) fn locate(&self, finding: &mut Finding) -> Option<AboutJob> {
        let (named, line) = (finding.file.take(), finding.line.take());
        let named = named?;
        let Some(file) = self.meant_by(&named) else {
            return Some(AboutJob::FindingHasNoFile { file: named.clone() });
        };
        finding.file = Some(file.to_owned());
        let line = line?;
        // A deleted file has no lines to point at, which is not the reviewer's fault.
        let lines = count_lines(&self.tree.join(file), line)?;
        finding.line = Some(line).filter(|line| *line <= lines);
        (lines < line).then(|| AboutJob::FindingPastEnd { file: file.into(), line })
    }

    /// Models copy the prefixes of a diff's paths, and drop leading directories.
    fn meant_by<'a>(&'a self, named: &'a str) -> Option<&'a str> {
        let relative = Path::new(named).strip_prefix(self.project).ok().and_then(Path::to_str);
        let unprefixed = ["./", "a/", "b/"].into_iter().filter_map(|it| named.strip_prefix(it));
        let exists = |file: &&str| {
            Path::new(file).components().all(|it| matches!(it, Component::Normal(_)))
                && (self.changed.iter().any(|it| it == file) || self.tree.join(file).is_file())
        };
        [named].into_iter().chain(relative).chain(unprefixed).find(exists).or_else(|| {
            let mut alike = self.changed.iter().filter(|path| Path::new(path).ends_with(named));
            alike.next().filter(|_| alike.next().is_none()).map(String::as_str)
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn findings_are_read_however_they_are_wrapped() {
        let findings = super::read(
            r#"BLOCK: x {not json}
            {"findings": [{"file": "a.py", "line": "12-14", "risk": "r {1}", "confidence": "80%"},
            {"risk": "s", "confidence": "High"}, {"file": "b.py:3-4", "risk": "t"}]}"#,
        );
        let read: Vec<_> =
            findings.iter().map(|it| (it.file.as_deref(), it.line, it.confidence)).collect();
        assert_eq!(
            read,
            [
                (Some("a.py"), Some(12), Some(0.8)),
                (None, None, Some(0.9)),
                (Some("b.py"), Some(3), None)
            ]
        );
    }
}
