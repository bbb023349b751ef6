//! The view's screens and keys, driven by updates alone.

use anyhow::anyhow;
use insta::assert_snapshot;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::style::Color;
use reasonix_api::Move;
use reasonix_jobs::{JobId, Placement, Tier};
use reasonix_llm::Usage;
use reasonix_service::{Speaker, TranscriptEntry};
use reasonix_ui::terminal::{BAD, GOOD};
use unicode_width::UnicodeWidthStr;

use super::action::{Action, Report, Verb};
use super::draw;
use super::row::Row;
use super::state::{State, Update};

const DIFF: &str =
    "--- a/cart.py\n+++ b/cart.py\n@@ -1 +1 @@\n-\ttotal = 0\r\n+\ttotal = 合计\x1b[2J\r\n";

fn id(number: usize) -> JobId {
    format!("task-mk3v9q{number:02}-7f2a-x1c").parse().unwrap()
}

fn row(number: usize, branch: &str, task: &str, state: &str, action: &str) -> Row {
    Row {
        id: id(number),
        member: None,
        has_job: true,
        branch: branch.into(),
        task: task.into(),
        state: (GOOD, state.into()),
        action: action.into(),
        is_live: state == "running",
        tier: Tier::Flash,
        elapsed_ms: 65_000,
        usage: Some(Usage {
            input: 12_000,
            cached: 10_440,
            output: 900,
            cost_usd: Some(0.0031),
            estimated: false,
            ..Usage::default()
        }),
        files: 1,
        placement: if state.ends_with("held") { Placement::Held } else { Placement::Applied },
    }
}

fn rows() -> Vec<Row> {
    vec![
        row(1, "", "Add type hints to every module of the shop", "running", "Delegating"),
        row(2, "├ ", "Annotate cart.py", "unverified", "Changed 1 file"),
        row(3, "└ ", "Annotate \x1b[31mprices.py", "running", "Running mypy --strict prices.py"),
        row(4, "", "把整个项目的说明文档翻译成中文", "unverified, held", "Changed 1 file"),
        row(5, "", "Fix the leap year test", "verified", "Changed 1 file"),
    ]
}

struct View(State);

impl View {
    fn of(rows: Vec<Row>) -> Self {
        let mut state = State::new(Some("/shop".as_ref()), None);
        state.update(Update::Rows(rows));
        Self(state)
    }

    fn busy() -> Self {
        let mut view = Self::of(rows());
        view.hear("", Speaker::Host, "Add type hints to every module of the shop");
        view.hear("", Speaker::Model, &"两个模块互不依赖，可以分别处理。".repeat(3));
        view.hear("2", Speaker::Call, "run_command mypy --strict prices.py");
        view.hear("2", Speaker::Result, "\x1b]0;title\x07Found 1 error\n[exit code 1]");
        view.0.update(Update::Diff { visit: view.0.focus().visit, diff: Ok(DIFF.into()) });
        view
    }

    fn hear(&mut self, child: &str, speaker: Speaker, text: &str) {
        let entries =
            vec![TranscriptEntry { job: id(1), child: child.into(), speaker, text: text.into() }];
        self.0.update(Update::Transcript { visit: self.0.focus().visit, entries, error: None });
    }

    fn press(&mut self, key: impl Into<KeyEvent>) -> Option<Action> {
        self.0.update(Update::Input(Event::Key(key.into())))
    }

    /// Returns the last action that the keys set off.
    fn keys(&mut self, keys: &str) -> Option<Action> {
        keys.chars().fold(None, |action, key| self.press(KeyCode::Char(key)).or(action))
    }

    fn paste(&mut self, text: &str) -> Option<Action> {
        self.0.update(Update::Input(Event::Paste(text.into())))
    }

    fn buffer(&mut self, width: u16, height: u16, has_colour: bool) -> Buffer {
        let mut terminal = ratatui::Terminal::new(TestBackend::new(width, height)).unwrap();
        terminal.draw(|frame| draw::frame(frame, &mut self.0, has_colour)).unwrap().buffer.clone()
    }

    fn sized(&mut self, width: u16, height: u16) -> String {
        let buffer = self.buffer(width, height, true);
        let line = |y| {
            let mut line = String::new();
            while line.width() < width.into() {
                line += buffer[(line.width() as u16, y)].symbol();
            }
            line.trim_end().to_owned() + "\n"
        };
        (0..height).map(line).collect()
    }

    fn screen(&mut self) -> String {
        self.sized(80, 24)
    }

    #[track_caller]
    fn assert_shows(&mut self, words: &str) {
        let screen = self.screen();
        assert!(screen.contains(words), "expected {words:?} in:\n{screen}");
    }
}

#[test]
fn screens() {
    assert_snapshot!("empty", View::of(Vec::new()).screen());
    let mut view = View::busy();
    assert_snapshot!("transcript", view.screen());
    assert_snapshot!("wide", view.sized(150, 20));
    assert_snapshot!("narrow", view.sized(44, 12));
    view.press(KeyCode::Tab);
    view.keys("c");
    assert_snapshot!("diff_and_question", view.screen());
    view.keys("n?");
    assert_snapshot!("keys", view.screen());
}

#[test]
fn any_keys_at_any_size_draw_no_control_code() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut view = View::busy();
    for (width, height) in [0, 1, 30, 31, 60, 80, 120]
        .into_iter()
        .flat_map(|width| (0..14).map(move |height| (width, height)))
    {
        view.keys(&random.choice(Vec::from_iter("jkJKgGbd sc?ua文".chars())).unwrap().to_string());
        view.paste("a\x1b[0m\r\n文\t");
        if random.u8(..6) == 0 {
            view.press(KeyCode::Esc);
        }
        let buffer = view.buffer(width, height, true);
        assert!(buffer.content.iter().all(|cell| !cell.symbol().contains(char::is_control)));
    }
}

#[test]
fn without_colour_no_cell_has_any() {
    let is_plain = |buffer: Buffer| buffer.content.iter().all(|cell| cell.fg == Color::Reset);
    assert!(is_plain(View::busy().buffer(150, 24, false)));
    assert!(!is_plain(View::busy().buffer(150, 24, true)));
}

#[test]
fn the_transcript_follows_its_end_unless_scrolled() {
    let mut view = View::of(rows());
    (0..50).for_each(|step| view.hear("", Speaker::Model, &format!("step {step}.")));
    view.assert_shows("step 49.");

    view.press(KeyCode::PageUp);
    view.hear("", Speaker::Model, "step 50.");
    view.assert_shows("step 37.\n ↑↓");
    view.assert_shows("↓ 13 more");

    view.press(KeyCode::End);
    view.hear("", Speaker::Model, "step 51.");
    view.assert_shows("step 51.");
}

#[test]
fn only_a_yes_cancels_undoes_or_applies() {
    let moves = [
        ("c", 1, Verb::Cancel),
        ("jjja", 4, Verb::Move(Move::Apply)),
        ("jjjju", 5, Verb::Move(Move::Undo)),
    ];
    for (keys, job, verb) in moves {
        assert_eq!(View::busy().keys(&format!("{keys}ny")), None);
        let mut view = View::busy();
        assert_eq!(view.keys(keys), None);
        assert_eq!(view.paste("y"), None);
        assert_eq!(view.keys("y"), Some(Action { job: id(job), verb }));
    }
}

#[test]
fn a_key_that_does_not_fit_the_job_says_why() {
    let refusals = [
        ("u", "still at work"),
        ("jc", "already ended"),
        ("jjju", "Press a"),
        ("jjjja", "Press u"),
        ("cyc", "under way"),
    ];
    for (keys, why) in refusals {
        let mut view = View::busy();
        view.keys(keys);
        view.assert_shows(why);
    }
}

#[test]
fn a_question_keeps_its_job_while_the_list_changes() {
    let mut view = View::busy();
    view.keys("c");
    view.0.update(Update::Rows(vec![row(9, "", "Another", "running", "Thinking")]));
    assert_eq!(view.keys("y").unwrap().job, id(1));
}

#[test]
fn steering_takes_chinese_pastes_and_edits() {
    let mut view = View::busy();
    view.keys("s请用英文 quick");
    view.press(KeyEvent::new(KeyCode::Char('w'), KeyModifiers::CONTROL));
    for key in [KeyCode::Left, KeyCode::Left, KeyCode::Backspace, KeyCode::Char('中'), KeyCode::End]
    {
        view.press(key);
    }
    assert_eq!(view.paste("one\rtwo"), None);
    view.assert_shows("Steer: 请用中文 one↵two");
    assert_eq!(view.press(KeyCode::Enter).unwrap().verb, Verb::Tell("请用中文 one\ntwo".into()));
}

#[test]
fn text_that_could_not_be_sent_is_offered_again() {
    let mut view = View::busy();
    view.keys("jsGo on");
    view.press(KeyCode::Enter);
    let lines = vec![(BAD, "error: No API key.".into())];
    view.0.update(Update::Done(Report { lines, has_failed: true, started: None }));
    view.assert_shows("error: No API key.");
    view.keys("s");
    view.assert_shows("Resume: Go on");
}

#[test]
fn a_long_report_can_be_read_to_its_end() {
    let mut view = View::busy();
    let lines = (0..20).map(|number| (BAD, format!("conflict {number}."))).collect();
    view.0.update(Update::Done(Report { lines, ..Report::default() }));
    view.assert_shows("PgDn more");
    view.press(KeyCode::PageDown);
    view.assert_shows("conflict 19.");
}

#[test]
fn the_selection_stays_with_its_job_and_moves_to_a_resumed_one() {
    let mut view = View::busy();
    let with = |new| [vec![row(new, "", "New", "running", "Thinking")], rows()].concat();
    view.0.update(Update::Rows(with(8)));
    assert_eq!(view.0.focus().job, Some(id(1)));

    view.0.update(Update::Done(Report { started: Some(id(9)), ..Report::default() }));
    view.0.update(Update::Rows(with(9)));
    assert_eq!(view.0.focus().job, Some(id(9)));
}

#[test]
fn text_read_for_an_earlier_selection_is_dropped() {
    let mut view = View::busy();
    let visit = view.0.focus().visit;
    view.keys("jk");
    view.0.update(Update::Transcript { visit, entries: Vec::new(), error: Some(anyhow!("stale")) });
    assert!(view.0.transcript.is_empty());
}

#[test]
fn more_jobs_are_asked_for_as_the_selection_moves_down() {
    let mut view =
        View::of((0..100).map(|n| row(n, "", &format!("Job {n}."), "verified", "")).collect());
    assert_eq!(view.0.focus().roots, 100);
    view.keys(&"j".repeat(60));
    view.assert_shows("› Job 60.");
    assert_eq!(view.0.focus().roots, 200);
}
