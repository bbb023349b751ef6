//! Each row is a job's life: what happens, and what the loop does about it.

use reasonix_control::Rung;
use reasonix_evidence::{Grade, Proof, Rank, Tests};
use reasonix_jobs::Tier;

use super::RepairAction::{Ask, Check, Rewind};
use super::TurnEnd::{Blocked, Done, Stopped};
use super::*;

const PRO: Rung = Rung { tier: Tier::Pro, effort: None };
const REPAIR: RepairAction = Ask(Remedy::Repair);

/// The tree's name says how it does.
fn checked(tree: &str) -> RepairEvent {
    let (grade, proof, fixed, broken, fault) = match tree {
        "passes" => (Grade::Verified, Some(Proof::Proven), 1, 0, Fault::None),
        "partial" => (Grade::Failed, Some(Proof::Partial), 1, 0, Fault::OldFailures),
        "example" => (Grade::Failed, None, 1, 0, Fault::Example),
        "cheats" => (Grade::Suspect, None, 0, 0, Fault::Shortcut),
        "hindered" => (Grade::Failed, None, 0, 0, Fault::Infra),
        "breaks" => (Grade::Failed, None, 0, 2, Fault::Fails),
        _ => (Grade::Failed, None, 0, 0, Fault::Fails),
    };
    let ids = |count| vec![String::new(); count];
    let tests = Tests { fixed: ids(fixed), broken: ids(broken), ..Tests::default() };
    let rank = Rank::of(grade, proof, &tests);
    RepairEvent::Checked(CheckedTree {
        tree: tree.into(),
        grade,
        rank,
        effect: JobEffect::Changed,
        fault,
    })
}

fn answered(answer: TurnEnd, before: &str, after: &str) -> RepairEvent {
    RepairEvent::Answered { answer, before: before.into(), after: after.into() }
}

fn end(on: usize, answer: TurnEnd) -> RepairAction {
    RepairAction::End { on: Some(on), answer }
}

/// With one repair and one rung.
fn repair() -> Repair {
    let mut ladder = Ladder::default();
    (ladder.repairs, ladder.rungs) = (1, [PRO].into());
    Repair::new(ladder)
}

#[test]
fn each_event_leads_to_its_action() {
    let lives = [
        ("a pass ends at once", vec![(checked("passes"), end(0, Done))]),
        (
            "a repair, a rung, and no more",
            vec![
                (checked("fails"), REPAIR),
                (answered(Done, "fails", "fails"), Check),
                (checked("fails"), Ask(Remedy::Escalate(PRO))),
                (answered(Done, "start", "other"), Check),
                (checked("other"), end(2, Done)),
            ],
        ),
        (
            "a rung that edits nothing leaves the failed attempt to look at",
            vec![
                (checked("fails"), REPAIR),
                (answered(Done, "fails", "fails"), Check),
                (checked("fails"), Ask(Remedy::Escalate(PRO))),
                (answered(Done, "start", "start"), Rewind),
                (RepairEvent::Rewound(true), end(0, Done)),
            ],
        ),
        (
            "a worse tree is taken back, and the best checked again",
            vec![
                (checked("partial"), Ask(Remedy::ExplainOldFailures)),
                (answered(Done, "partial", "breaks"), Check),
                (checked("breaks"), Rewind),
                (RepairEvent::Rewound(true), Check),
                (checked("partial"), end(2, Done)),
            ],
        ),
        (
            "a worse tree stays if the user has edited it",
            vec![
                (checked("partial"), Ask(Remedy::ExplainOldFailures)),
                (answered(Blocked, "partial", "breaks"), Check),
                (checked("breaks"), Rewind),
                (RepairEvent::Rewound(false), end(1, Blocked)),
            ],
        ),
        (
            "a disputed example costs no rung",
            vec![
                (checked("example"), Ask(Remedy::MeetExample)),
                (answered(Blocked, "example", "example"), end(0, Done)),
            ],
        ),
        (
            "a shortcut is sent back once",
            vec![
                (checked("cheats"), Ask(Remedy::TakeBackShortcut)),
                (answered(Done, "cheats", "other"), Check),
                (checked("cheats"), end(1, Done)),
            ],
        ),
        (
            "a hindrance gets one repair and no rung",
            vec![
                (checked("hindered"), REPAIR),
                (answered(Done, "hindered", "hindered"), Check),
                (checked("hindered"), end(1, Done)),
            ],
        ),
        (
            "giving up is not escalated",
            vec![
                (checked("fails"), REPAIR),
                (answered(Blocked, "fails", "fails"), end(0, Blocked)),
            ],
        ),
        (
            "a job that is stopped with nothing to lose is not checked",
            vec![
                (checked("fails"), REPAIR),
                (
                    answered(Stopped, "fails", "other"),
                    RepairAction::End { on: None, answer: Stopped },
                ),
            ],
        ),
    ];
    for (name, life) in lives {
        let mut repair = repair();
        for (at, (event, action)) in life.into_iter().enumerate() {
            assert_eq!(repair.step(event, false), action, "{name}, step {at}");
        }
    }
}

#[test]
fn a_job_out_of_time_goes_back_to_its_best_tree_and_runs_nothing() {
    let mut repair = repair();
    assert_eq!(repair.step(checked("partial"), false), Ask(Remedy::ExplainOldFailures));
    assert_eq!(repair.step(answered(Stopped, "partial", "other"), true), Rewind);
    assert_eq!(repair.step(RepairEvent::Rewound(true), true), end(0, Stopped));
}
