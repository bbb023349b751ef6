//! The bottom of the screen: a question, a text being typed or a notice, and the keys that work now.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect, Size};
use ratatui::text::Line;
use reasonix_ui::terminal::{ACCENT, DIM, DOUBTFUL, PLAIN};

use super::{draw_ends, draw_pager, span};
use crate::editor;
use crate::row::Row;
use crate::state::{Mode, Pane, State};

/// Wraps the notice, and returns the footer's height.
pub(super) fn fit(state: &mut State, screen: Rect) -> u16 {
    let most = screen.height / 2;
    state.notice.fit(Size::new(screen.width, most));
    state.notice.height().min(most.into()) as u16 + u16::from(has_prompt(state)) + 1
}

fn has_prompt(state: &State) -> bool {
    state.running.is_some() || matches!(state.mode, Mode::Confirming { .. } | Mode::Typing { .. })
}

pub(super) fn draw(frame: &mut Frame, state: &State, area: Rect) {
    let heights =
        [Constraint::Fill(1), Constraint::Length(has_prompt(state).into()), Constraint::Length(1)];
    let [notice, prompt, help] = Layout::vertical(heights).areas(area);
    draw_pager(frame, &state.notice, notice);
    let is_live = state.row().is_some_and(|row| row.is_live);
    let (keys, last): (Vec<_>, &[_]) = match &state.mode {
        Mode::Help => (vec![("any key", "back")], &[]),
        Mode::Confirming { question, .. } => {
            frame.render_widget(span(DOUBTFUL.bold(), question), prompt);
            (vec![("y", "yes"), ("n", "no")], &[])
        }
        Mode::Typing { editor, .. } => {
            let label = span(ACCENT.bold(), if is_live { "Steer: " } else { "Resume: " });
            let indent = label.width() as u16;
            let (text, column) = editor::view(editor, (prompt.width - indent).into());
            frame.render_widget(label + span(PLAIN, &text), prompt);
            frame.set_cursor_position((prompt.x + indent + column as u16, prompt.y));
            let enter = if is_live { "send" } else { "start a new job from this one" };
            (vec![("Enter", enter), ("Esc", "back")], &[])
        }
        Mode::Browsing if state.notice.lines_below() > 0 => {
            (vec![("PgDn", "more"), ("Esc", "close")], &[])
        }
        Mode::Browsing => {
            if let Some(action) = &state.running {
                frame.render_widget(span(ACCENT, &action.progress()), prompt);
            }
            let keys = state.row().map(|row| keys_for(row, state.pane));
            (keys.unwrap_or_default(), &[("?", "keys"), ("q", "quit")])
        }
    };
    draw_ends(frame, hints(&keys), hints(last), help);
}

fn keys_for(row: &Row, pane: Pane) -> Vec<(&'static str, &'static str)> {
    let keys = [
        (true, "↑↓", "job"),
        (true, "Tab", if pane == Pane::Diff { "transcript" } else { "diff" }),
        (row.has_job, "s", if row.is_live { "steer" } else { "resume" }),
        (row.is_live, "c", "cancel"),
        (row.can_undo(), "u", "undo"),
        (row.can_apply(), "a", "apply"),
        (true, "PgUp/Dn", "scroll"),
    ];
    keys.into_iter().filter_map(|(fits, key, meaning)| fits.then_some((key, meaning))).collect()
}

fn hints(keys: &[(&str, &str)]) -> Line<'static> {
    let hint = |(number, (key, meaning)): (usize, &(&str, &str))| {
        let gap = if number == 0 { "" } else { "  " };
        [span(ACCENT, &format!("{gap}{key} ")), span(DIM, meaning)]
    };
    keys.iter().enumerate().flat_map(hint).collect()
}
