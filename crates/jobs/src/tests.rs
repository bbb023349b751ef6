use std::fs;
use std::io::Write;
use std::time::Duration;

use reasonix_changes::{ChangeKind, ChangeLine};
use reasonix_llm::{Bill, Message, ToolCall};
use tempfile::TempDir;

use crate::*;

struct Fixture {
    dir: TempDir,
    store: Store,
}

impl Fixture {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        fs::create_dir(dir.path().join("project")).unwrap();
        Self { store: Store::at(dir.path().join("state")), dir }
    }

    fn spec(&self) -> Spec {
        let project = self.dir.path().join("project");
        Spec::new("Fix it".into(), project.clone(), project, 1.0)
    }

    fn start(&self, spec: Spec) -> (JobId, JobWriter) {
        let id = spec.id.clone();
        let writer = JobWriter::create(&self.store, spec).unwrap();
        writer.publish().unwrap();
        writer.emit(&Event::Started).unwrap();
        (id, writer)
    }

    fn finished(&self, spec: Spec, changes: &[&str]) -> JobId {
        let (id, writer) = self.start(spec);
        let mut result = JobResult::new(Outcome::Unverified, "Done".into(), None);
        result.changes = changes
            .iter()
            .map(|path| ChangeLine {
                kind: ChangeKind::Added,
                path: path.to_string(),
                added: 1,
                removed: 0,
                detail: None,
            })
            .collect();
        writer.emit(&Event::Ended(result)).unwrap();
        id
    }

    fn append_to_journal(&self, id: &JobId, text: &str) {
        let path = self.store.job(id).file("journal.jsonl");
        fs::OpenOptions::new().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn sweep_everything(&self) -> Swept {
        let nothing = Retention { age: Duration::ZERO, bytes: 0 };
        self.store.sweep(nothing, false, |id| self.store.record(id, None)).unwrap()
    }
}

fn call(id: &str) -> ToolCall {
    ToolCall { id: id.into(), name: "run_command".into(), arguments: "{}".into() }
}

#[test]
fn ids_sort_by_time_and_cannot_name_another_path() {
    let at = |nanos| JobId::generate(jiff::Timestamp::new(1_798_175_486, nanos).unwrap());
    assert!(at(999_998) < at(999_999) && at(999_999) < at(1_000_000));
    assert!(at(223_000_000).as_str().starts_with("task-my2j991r-"));
    for text in ["", "../x", "a/b", "a.json", "a b", &"x".repeat(65)] {
        assert!(text.parse::<JobId>().is_err(), "{text}");
    }
}

#[test]
fn a_job_is_alive_while_its_writer_is() {
    let fixture = Fixture::new();
    let (id, writer) = fixture.start(fixture.spec());
    assert!(fixture.store.job(&id).is_alive());
    drop(writer);
    assert!(!fixture.store.job(&id).is_alive());
}

#[test]
fn a_torn_last_line_is_dropped_and_overwritten() {
    let fixture = Fixture::new();
    let (id, writer) = fixture.start(fixture.spec());
    drop(writer);
    fixture.append_to_journal(
        &id,
        r#"{"at":"2026-12-25T05:11:26Z","event":{"warning":"a long one, cu"#,
    );
    JobWriter::amend(&fixture.store, &id).unwrap().emit(&Event::Verifying).unwrap();
    let events = fixture.store.job(&id).events().unwrap().map(|entry| entry.unwrap().event);
    assert_eq!(events.collect::<Vec<_>>(), [Event::Started, Event::Verifying]);
}

#[test]
fn damage_elsewhere_is_an_error_that_names_the_line() {
    let fixture = Fixture::new();
    let id = fixture.finished(fixture.spec(), &[]);
    fixture.append_to_journal(&id, "garbage\n");
    let record = fixture.store.record(&id, None).unwrap().unwrap();
    let error = fixture.store.history(&record).unwrap_err().to_string();
    assert!(error.contains("journal.jsonl is damaged at line 4"), "{error}");
}

#[test]
fn a_torn_record_is_rebuilt_and_a_newer_one_is_refused() {
    let fixture = Fixture::new();
    let job = fixture.store.job(&fixture.finished(fixture.spec(), &["a"]));
    let whole = job.record().unwrap();
    fs::write(job.file("record.json"), "").unwrap();
    assert_eq!(job.record().unwrap(), whole);
    fs::write(job.file("record.json"), r#"{"version":99}"#).unwrap();
    assert!(matches!(job.record(), Err(Error::Newer { version: 99, .. })));
}

#[test]
fn history_answers_the_calls_that_a_crash_left_open() {
    let fixture = Fixture::new();
    let (_, writer) = fixture.start(fixture.spec());
    let turn = Message::assistant("", vec![call("a"), call("b")]);
    for message in [turn, Message::tool("a", "ok"), Message::user("Go on")] {
        writer.emit(&Event::Message(message)).unwrap();
    }
    let history = fixture.store.history(&writer.record()).unwrap();
    assert!(matches!(&history[2], Message::Tool { tool_call_id, content }
        if tool_call_id == "b" && content.starts_with("Interrupted, outcome unknown")));
    assert_eq!(history[3], Message::user("Go on"));
}

#[test]
fn an_instruction_is_either_read_or_refused() {
    let fixture = Fixture::new();
    let (id, _writer) = fixture.start(fixture.spec());
    let inbox = fixture.store.job(&id).inbox();
    assert!(inbox.post("first").unwrap() && inbox.post("second").unwrap());
    assert!(!inbox.close());
    let mut read = Vec::new();
    let take = |text: &str| {
        read.push(text.to_owned());
        Ok(())
    };
    inbox.drain(take).unwrap();
    assert_eq!(read, ["first", "second"]);
    assert!(inbox.close());
    assert!(!inbox.post("late").unwrap());
}

#[test]
fn slots_go_to_the_oldest_job_and_a_child_borrows_its_parents() {
    let fixture = Fixture::new();
    let take = |ticket: Ticket| ticket.wait(&|| true).unwrap();
    let enqueue = |spec: &Spec| fixture.store.enqueue(spec, 1).unwrap();
    let (first, second) = (fixture.spec(), fixture.spec());
    let (parent, _writer) = fixture.start(first.clone());

    let oldest = enqueue(&first);
    assert!(take(enqueue(&second)).is_none(), "the slot is free, but not its turn");
    let slot = take(oldest).unwrap();
    assert!(take(enqueue(&second)).is_none(), "the slot is taken");

    let child = first.derive(Origin::Child { root: parent.clone(), parent, depth: 1 });
    let loan = take(enqueue(&child)).unwrap();
    assert!(take(enqueue(&child)).is_none(), "siblings take turns");
    drop((loan, slot));
    assert!(take(enqueue(&second)).is_some());
}

#[test]
fn a_sweep_spares_live_jobs_unapplied_work_and_the_ledger() {
    let fixture = Fixture::new();
    let (live, writer) = fixture.start(fixture.spec());
    let origin = Origin::Child { parent: live.clone(), root: live.clone(), depth: 1 };
    let child = fixture.finished(fixture.spec().derive(origin), &[]);
    let held = fixture.finished(fixture.spec().isolated(), &["a"]);
    fixture.finished(fixture.spec(), &["b"]);
    writer.emit(&Event::Billed(Bill { input: 7, ..Bill::default() })).unwrap();

    assert_eq!(fixture.sweep_everything().unapplied, std::slice::from_ref(&held));
    let project = fixture.spec().project;
    assert_eq!(fixture.store.ids(Some(&project)), [held.clone(), child, live]);

    writer.emit(&Event::Ended(JobResult::new(Outcome::Verified, String::new(), None))).unwrap();
    drop(writer);
    assert_eq!(fixture.sweep_everything().removed, 2);
    assert_eq!(fixture.store.ids(Some(&project)), [held]);
    let mut items = Vec::new();
    assert_eq!(fixture.store.read_ledger(|line| items.push(line.item)).unwrap(), 0);
    assert!(matches!(
        items[..],
        [spending::LedgerItem::Billed(Bill { input: 7, .. }), spending::LedgerItem::Verified]
    ));
}

#[cfg(unix)]
#[test]
fn the_export_does_not_follow_a_link_out_of_the_project() {
    let fixture = Fixture::new();
    let elsewhere = fixture.dir.path().join("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    std::os::unix::fs::symlink(&elsewhere, fixture.spec().project.join(".reasonix")).unwrap();
    fixture.finished(fixture.spec(), &[]);
    assert_eq!(fs::read_dir(elsewhere).unwrap().count(), 0);
}
