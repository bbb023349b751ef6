//! The line in which an instruction is typed. `tui_input` does the editing; this adds pastes, line
//! breaks, and a safe way to show them.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use reasonix_ui::terminal::harmless;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

pub(super) fn press(input: &mut Input, key: KeyEvent) {
    match (key.modifiers, key.code) {
        (KeyModifiers::CONTROL, KeyCode::Char('j')) => input.handle(InputRequest::InsertChar('\n')),
        (KeyModifiers::CONTROL, KeyCode::Char('d')) => input.handle(InputRequest::DeleteNextChar),
        _ => input.handle_event(&Event::Key(key)),
    };
}

/// Inserts the text in one step, as a paste may be long. Terminals paste a line break as CR.
pub(super) fn paste(input: &mut Input, text: &str) {
    let (old, cursor) = (input.value(), input.cursor());
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let new = old.chars().take(cursor).chain(text.chars()).chain(old.chars().skip(cursor));
    *input = Input::new(new.collect()).with_cursor(cursor + text.chars().count());
}

/// The text from as far back as leaves the cursor within `width`, and the cursor's column.
pub(super) fn view(input: &Input, width: usize) -> (String, usize) {
    let text = harmless(input.value()).replace('\n', "↵").replace('\t', " ");
    let starting_at = |skipped: usize| {
        let visible = text.chars().skip(skipped).take(4 * width).collect();
        Input::new(visible).with_cursor(input.cursor() - skipped)
    };
    let mut candidates = (input.cursor().saturating_sub(width)..=input.cursor()).map(starting_at);
    let shown = candidates.find(|it| it.visual_cursor() < width).unwrap_or_default();
    (shown.value().into(), shown.visual_cursor())
}
