//! The selected job: its figures, its transcript and its diff.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use reasonix_base::count;
use reasonix_ui::terminal::{ACCENT, DIM, DOUBTFUL, style};

use super::{draw_pager, span};
use crate::state::{Pane, State};

pub(super) fn draw(frame: &mut Frame, state: &mut State, area: Rect) {
    let Some(row) = state.row() else { return };
    let heights = [
        Constraint::Length(u16::from(area.height > 10)),
        Constraint::Length(1),
        Constraint::Fill(1),
    ];
    let [_, figures, texts] = Layout::vertical(heights).areas(area);
    let tokens = row.usage.as_ref().map(style::tokens).unwrap_or_default();
    frame.render_widget(span(DIM, &format!("{}  {}  {tokens}", row.id, row.tier.name())), figures);

    let diff = match row.files {
        0 => "Diff".into(),
        files => format!("Diff: {}", count(files, "file")),
    };
    let tab = |pane, title: &str| {
        span(if pane == state.pane { ACCENT.bold().invert() } else { DIM }, &format!(" {title} "))
    };
    let (transcript, diff) = (tab(Pane::Transcript, "Transcript"), tab(Pane::Diff, &diff));
    if state.shows_both_panes {
        let halves = [Constraint::Fill(11), Constraint::Fill(9)];
        let [left, right] = Layout::horizontal(halves).spacing(2).areas(texts);
        draw_pane(frame, state, Pane::Transcript, vec![transcript], left);
        draw_pane(frame, state, Pane::Diff, vec![diff], right);
    } else {
        draw_pane(frame, state, state.pane, vec![transcript, diff], texts);
    }
}

fn draw_pane(frame: &mut Frame, state: &mut State, pane: Pane, tabs: Vec<Span>, area: Rect) {
    let [bar, text] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let pager = if pane == Pane::Diff { &mut state.diff } else { &mut state.transcript };
    pager.fit(text.as_size());
    draw_pager(frame, pager, text);

    let below = match (pager.lines_below(), pane) {
        (0, _) => Span::default(),
        (lines, Pane::Diff) => span(DIM, &format!(" ↓ {lines} more")),
        (lines, Pane::Transcript) => span(DOUBTFUL, &format!(" ↓ {lines} more; End follows")),
    };
    let used: usize = tabs.iter().chain([&below]).map(Span::width).sum();
    let rule = span(DIM, &"─".repeat(usize::from(bar.width).saturating_sub(used)));
    frame.render_widget(tabs.into_iter().chain([rule, below]).collect::<Line>(), bar);
}
