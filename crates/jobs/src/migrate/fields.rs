//! The JSON of formats 1 and 2, rewritten as that of format 3. What is current is left alone, as a
//! journal of format 1 may end with events of format 2.

use std::collections::HashSet;

use reasonix_base::FORMAT;
use reasonix_changes::{ChangeKind, ChangeLine, Detail};
use serde_json::{Value, json};

/// Upgrades a record, or a line of a journal.
pub(super) fn upgrade(fields: &mut Value) {
    if let Some(version) = fields.get_mut("version") {
        *version = FORMAT.into();
    }
    fields.get_mut("spec").into_iter().for_each(upgrade_spec);
    fields.get_mut("event").into_iter().for_each(upgrade_event);
    if fields.get("state").is_some() {
        upgrade_record(fields);
    }
}

/// Format 1 had `isolate`, and a child worked in the copy of its root.
fn upgrade_spec(spec: &mut Value) {
    let Some(work) = spec.get("mode").cloned() else { return };
    let owner = spec.pointer("/origin/child/root").unwrap_or(&spec["id"]);
    spec["tree"] =
        if spec["isolate"] == true { json!({"copy_of": owner}) } else { json!("project") };
    spec["work"] = work;
}

fn upgrade_event(event: &mut Value) {
    // Format 1 had an event for each severity of remark, with a sentence in it.
    for severity in ["warning", "suspicion", "breach"] {
        if let Some(sentence) = event.get(severity) {
            *event = json!({"remark": remark(severity, sentence)});
        }
    }
    event.get_mut("remark").into_iter().for_each(upgrade_remark);
    event.get_mut("ended").into_iter().for_each(upgrade_result);
    event.pointer_mut("/member/member").into_iter().for_each(upgrade_member);
}

fn upgrade_record(record: &mut Value) {
    record.pointer_mut("/state/ended/ending").into_iter().for_each(upgrade_result);
    if record.get("remarks").is_none() {
        let mut remarks = Vec::new();
        for (list, severity) in [("suspicions", "suspicion"), ("warnings", "warning")] {
            let sentences = record[list].as_array().into_iter().flatten();
            remarks.extend(sentences.map(|sentence| remark(severity, sentence)));
        }
        record["remarks"] = remarks.into();
    }
    items(record, "remarks").for_each(upgrade_remark);
    items(record, "members").for_each(upgrade_member);
}

/// Format 2 marked a task while it was being written. The log now knows of that.
fn upgrade_member(member: &mut Value) {
    if member["standing"] == "landing" {
        member["standing"] = "working".into();
    }
}

/// Format 2 had a kind of note for the sentences in a patch of format 1.
fn upgrade_remark(remark: &mut Value) {
    if let Some(sentence) = remark.pointer("/kind/tree/changes/stored") {
        remark["kind"] = json!({"text": sentence});
    }
}

/// Format 1 had each change as a line of text, in the order of `touched`.
fn upgrade_result(result: &mut Value) {
    let paths = result["touched"].as_array().cloned().unwrap_or_default();
    for (line, path) in items(result, "changes").zip(paths) {
        if let Some(change) = line.as_str().zip(path.as_str()).and_then(parse_change) {
            *line = json!(change);
        }
    }
}

/// Reads a line such as `M a.sh +1 -1 (mode 644 to 755)`. The path may hold any of that.
fn parse_change((line, path): (&str, &str)) -> Option<ChangeLine> {
    let (letter, rest) = line.split_once(' ')?;
    let kind = match letter {
        "A" => ChangeKind::Added,
        "D" => ChangeKind::Deleted,
        _ => ChangeKind::Modified,
    };
    let words: Vec<_> =
        rest.strip_prefix(path)?.split([' ', '(', ')']).filter(|it| !it.is_empty()).collect();
    let count =
        |sign| words.iter().find_map(|word| word.strip_prefix(sign)?.parse().ok()).unwrap_or(0);
    let mode = |digits| u32::from_str_radix(digits, 8).ok();
    let detail = match words[..] {
        [.., "binary"] => Some(Detail::Binary),
        [.., "symlink"] => Some(Detail::Symlink),
        [.., "mode", old, "to", new] => Some(Detail::Mode { old: mode(old)?, new: mode(new)? }),
        _ => None,
    };
    Some(ChangeLine { kind, path: path.into(), added: count('+'), removed: count('-'), detail })
}

fn remark(severity: &str, sentence: &Value) -> Value {
    json!({"kind": {"text": sentence}, "severity": severity})
}

/// The lines of a job's log of changes, as those of a patch with only the steps that `is_own` picks.
pub(super) fn upgrade_patch(lines: Vec<Value>, is_own: impl Fn(u64) -> bool) -> Vec<Value> {
    // Format 1 listed paths beside its steps: those that a check had shown to be built, and those
    // that undo must leave since they may be the only copy of something.
    let [built, spared] = ["/step/built", "/step/spared"].map(|list| {
        let lists = lines.iter().filter_map(|line| line.pointer(list)?.as_array());
        lists.flatten().cloned().collect::<HashSet<_>>()
    });
    let ended: HashSet<_> = lines.iter().filter_map(step_id).collect();
    let mut patch = vec![json!({"version": FORMAT})];
    for mut line in lines {
        if let Some(id) = step_id(&line) {
            if let Some(changes) = line["step"]["changes"].as_array_mut() {
                changes.retain(|change| !spared.contains(&change["path"]));
            }
            let changes = items(&mut line["step"], "changes");
            changes
                .filter(|it| built.contains(&it["path"]))
                .for_each(|it| it["quiet"] = true.into());
            upgrade_facts(&mut line["step"]);
            patch.extend(is_own(id).then_some(line));
        } else if let Some(begin) = line.get_mut("begin") {
            // Format 1 began a file tool's step with all its old bytes.
            let before = begin.pointer("/action/write/before").and_then(Value::as_array).cloned();
            if begin["id"].as_u64().is_some_and(|id| ended.contains(&id)) {
                continue;
            }
            let Some(before) = before else {
                begin["is_check"] = (begin["action"]["command"]["is_check"] == true).into();
                patch.push(line);
                continue;
            };
            patch.extend(before.iter().zip(1..).map(|(pair, number)| {
                let change = json!({"path": pair[0], "before": pair[1]});
                json!({"intent": {"number": number, "change": change, "by": "tool"}})
            }));
        } else if line.get("intent").is_some() {
            patch.push(line);
        }
    }
    patch
}

/// Format 2 had `facts`, from which the notes were derived.
fn upgrade_facts(step: &mut Value) {
    let Some(facts) = step.as_object_mut().and_then(|it| it.remove("facts")) else { return };
    let (mut notes, mut patched) = (Vec::new(), Vec::new());
    let naming = |kind: &str, path: &Value| json!({kind: {"first": [path], "more": 0}});
    for fact in facts.as_array().into_iter().flatten() {
        let Some((kind, it)) = fact.as_object().and_then(|it| it.iter().next()) else {
            notes.push(fact.clone());
            continue;
        };
        match kind.as_str() {
            "patched" => patched.push(it.clone()),
            "wrote" if it["kind"] == "shared" => notes.push(naming("not_applied", &it["path"])),
            "wrote" => notes.push(naming("built", &it["path"])),
            "installed" if it["in_copy"] == true => {
                notes.push(naming("installed_in_copy", &it["folder"]));
            }
            "installed" => notes.push(naming(kind, &it["folder"])),
            "set_aside" => notes.push(json!({kind: it["dir"]})),
            "refused" => notes.push(json!({kind: it["cause"]})),
            _ => notes.push(naming(kind, it)),
        }
    }
    (step["notes"], step["patched"]) = (notes.into(), patched.into());
}

pub(super) fn step_id(line: &Value) -> Option<u64> {
    line.pointer("/step/id")?.as_u64()
}

fn items<'a>(object: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use reasonix_changes::{Note, RelPath};

    use super::*;
    use crate::{Event, Severity};

    fn upgraded(event: Value) -> Event {
        let mut line = json!({"event": event});
        upgrade(&mut line);
        serde_json::from_value(line["event"].take()).unwrap()
    }

    #[test]
    fn the_changes_of_format_1_read_as_they_were_shown() {
        let lines = [
            "M a +2 (b).sh +1 -10 (mode 644 to 755)",
            "A logo.png (binary)",
            "D link -1 (symlink)",
        ];
        let touched = ["a +2 (b).sh", "logo.png", "link"];
        let result =
            json!({"conclusion": "verified", "output": "", "changes": lines, "touched": touched});

        let event = upgraded(json!({"ended": result}));

        assert!(matches!(&event, Event::Ended(result) if result.change_lines() == lines));
        assert_eq!(upgraded(json!(event)), event, "a current event is left alone");
    }

    #[test]
    fn the_sentences_of_format_1_keep_their_weight() {
        let Event::Remark(remark) = upgraded(json!({"breach": "a: patched."})) else { panic!() };
        assert_eq!((remark.severity, remark.to_string()), (Severity::Breach, "a: patched.".into()));
    }

    #[test]
    fn each_fact_of_format_2_becomes_its_note() {
        let facts = json!([
            {"wrote": {"path": "target", "kind": "build"}},
            {"wrote": {"path": "data", "kind": "shared"}},
            {"installed": {"folder": ".venv", "in_copy": false}},
            {"installed": {"folder": "node_modules", "in_copy": true}},
            {"patched": "node_modules/a.js"},
            {"unkept": "a"},
            {"changed_by_check": "b"},
            {"changed_after_death": "c"},
            {"set_aside": {"path": "c", "dir": "/earlier"}},
            {"refused": {"cause": "the disk is full"}},
            "unmeasured",
        ]);

        let patch = upgrade_patch(vec![json!({"step": {"id": 1, "facts": facts}})], |_| true);

        let step = &patch[1]["step"];
        let notes: Vec<Note> = serde_json::from_value(step["notes"].clone()).unwrap();
        let path = |path: &str| RelPath::from_path(path.as_ref()).into();
        let expected = [
            Note::Built(path("target")),
            Note::NotApplied(path("data")),
            Note::Installed(path(".venv")),
            Note::InstalledInCopy(path("node_modules")),
            Note::Unkept(path("a")),
            Note::ChangedByCheck(path("b")),
            Note::ChangedAfterDeath(path("c")),
            Note::SetAside("/earlier".into()),
            Note::Refused("the disk is full".into()),
            Note::Unmeasured,
        ];
        assert_eq!(notes, expected);
        assert_eq!(step["patched"], json!(["node_modules/a.js"]));
    }

    #[test]
    fn a_tools_step_that_format_1_left_open_becomes_intents() {
        let begin =
            |id| json!({"begin": {"id": id, "action": {"write": {"before": [["a", null]]}}}});

        let patch = upgrade_patch(vec![begin(1), json!({"step": {"id": 1}}), begin(2)], |_| true);

        let change = json!({"path": "a", "before": null});
        assert_eq!(patch[2..], [json!({"intent": {"number": 1, "change": change, "by": "tool"}})]);
    }
}
