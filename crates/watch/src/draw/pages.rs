//! The pages of fixed text: the welcome and the keys.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::{Line, Text};
use reasonix_base::program;
use reasonix_ui::terminal::{ACCENT, BOLD, DIM, PLAIN};

use super::span;

const KEYS: [(&str, &str); 11] = [
    ("↑ ↓  k j", "Select a job"),
    ("Tab  ← →", "Switch between its transcript and its diff"),
    ("PgUp PgDn  b Space", "Scroll by a page"),
    ("K J", "Scroll by a line"),
    ("Home End  g G", "Go to the start, or to the end and follow"),
    ("s", "Steer a job at work, or resume an ended one"),
    ("c", "Cancel it and its children; its changes stay"),
    ("u", "Undo its changes, and keep later edits"),
    ("a", "Apply the changes of an isolated or undone job"),
    ("?", "Show these keys"),
    ("q", "Quit; the jobs go on"),
];

pub(super) fn keys(frame: &mut Frame, area: Rect) {
    let line = |(keys, meaning)| span(ACCENT, &format!("{keys:20}")) + span(PLAIN, meaning);
    draw_centred(frame, KEYS.map(line).into_iter().collect(), area);
}

pub(super) fn welcome(frame: &mut Frame, area: Rect) {
    let lines = [
        (BOLD, "No jobs yet. They appear here as they start.".into()),
        (PLAIN, String::new()),
        (PLAIN, "Ask your agent to hand a task to reasonix, or in another terminal:".into()),
        (PLAIN, String::new()),
        (ACCENT, format!("  {} run \"Fix the failing test\" --verify \"make test\"", program())),
        (PLAIN, String::new()),
        (DIM, format!("{} watch --all shows the jobs of every project.", program())),
    ];
    let lines = lines.iter().map(|(style, text)| Line::from(span(*style, text)));
    draw_centred(frame, lines.collect(), area);
}

fn draw_centred(frame: &mut Frame, text: Text, area: Rect) {
    let [width, height] = [text.width(), text.height()].map(|it| Constraint::Length(it as u16));
    frame.render_widget(text, area.centered(width, height));
}
