//! The tree of jobs.

use anstyle::Style;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use reasonix_ui::terminal::{ACCENT, BOLD, DIM, PLAIN, clip, harmless, style};
use reasonix_ui::units::{duration, hit_rate};
use unicode_width::UnicodeWidthStr;

use super::span;
use crate::row::Row;
use crate::state::State;

const GAP: usize = 2;
const MARK: usize = 2;
const STATE: usize = 10;
const FIGURES: usize = 21;
const ID: usize = 22;

/// The widths of the columns that vary. One of 0 is left out.
struct Columns {
    task: usize,
    /// The state and the action share it, so that one long state doesn't narrow every row.
    status: usize,
    figures: usize,
    id: usize,
}

impl Columns {
    fn fitting(width: usize) -> Self {
        let figures = if width >= 58 { FIGURES } else { 0 };
        let id = if width >= 140 { ID } else { 0 };
        let fixed: usize = [figures, id].iter().filter(|it| **it > 0).map(|it| it + GAP).sum();
        let free = width.saturating_sub(MARK + fixed + GAP);
        let status = if free >= 44 { STATE + GAP + (free - STATE - GAP) * 9 / 20 } else { STATE };
        Self { task: free.saturating_sub(status), status, figures, id }
    }

    fn line(&self, mark: &str, cells: [(Style, String); 5]) -> Line<'static> {
        let state = cells[1].1.width().clamp(STATE, self.status);
        let action = self.status.saturating_sub(state + GAP);
        let state = if action == 0 { self.status } else { state };
        let widths = [self.task, state, action, self.figures, self.id];
        let shown = cells.into_iter().zip(widths).filter(|(_, width)| *width > 0);
        let padded = shown.map(|((style, text), width)| {
            let text = harmless(&text);
            let text = clip(&text, width);
            span(
                style,
                &format!("{text}{}", " ".repeat((width + GAP).saturating_sub(text.width()))),
            )
        });
        [span(ACCENT.bold(), &format!("{mark:MARK$}"))].into_iter().chain(padded).collect()
    }
}

fn figures(time: &str, cost: &str, cache: &str) -> String {
    format!("{time:>6} {cost:>8} {cache:>5}")
}

pub(super) fn draw(frame: &mut Frame, state: &mut State, area: Rect) {
    let room = usize::from(area.height).saturating_sub(1).max(1);
    let selected = state.position().unwrap_or(0);
    let top = state.top_row.clamp((selected + 1).saturating_sub(room), selected);
    let top = top.min(state.rows.len().saturating_sub(room));
    state.top_row = top;
    let end = state.rows.len().min(top + room);
    let columns = Columns::fitting(area.width.into());

    let titles = ["TASK", "STATE", "NOW", &figures("TIME", "COST", "CACHE"), "ID"];
    let heading = columns.line("", titles.map(|title| (DIM, title.into())));
    let lines = (top..end).map(|number| {
        let (mark, style) = match number {
            _ if number == selected => ("›", BOLD),
            _ if number == top && top > 0 => ("↑", PLAIN),
            _ if number + 1 == end && end < state.rows.len() => ("↓", PLAIN),
            _ => ("", PLAIN),
        };
        columns.line(mark, cells(&state.rows[number], style))
    });
    for (line, area) in [heading].into_iter().chain(lines).zip(area.rows()) {
        frame.render_widget(line, area);
    }
}

fn cells(row: &Row, style: Style) -> [(Style, String); 5] {
    let cost = style::cost(row.usage.and_then(|usage| usage.cost_usd));
    let cache = hit_rate(&row.usage.unwrap_or_default());
    [
        (style, format!("{}{}", row.branch, row.task)),
        row.state.clone(),
        (if row.is_live { style } else { DIM }, row.action.clone()),
        (
            style,
            if row.has_job {
                figures(&duration(row.elapsed_ms), &cost, &cache)
            } else {
                String::new()
            },
        ),
        (DIM, if row.has_job { row.id.to_string() } else { String::new() }),
    ]
}
