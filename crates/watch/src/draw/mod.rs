//! From the state to the screen.

mod detail;
mod footer;
mod pages;
mod tree;

use anstyle::{AnsiColor, Effects, Style};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::{Color, Modifier};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;
use reasonix_base::{count, dollars};
use reasonix_ui::terminal::{ACCENT, BOLD, DIM, PLAIN, harmless};

use super::pager::Pager;
use super::state::{Mode, State};

/// From this width on, the transcript and the diff stand side by side.
const WIDE: u16 = 120;
const SMALLEST: (u16, u16) = (30, 8);

/// Fits the state's scrolling to the frame, and draws it.
pub(super) fn frame(frame: &mut Frame, state: &mut State, has_colour: bool) {
    let whole = frame.area();
    if whole.width < SMALLEST.0 || whole.height < SMALLEST.1 {
        return frame.render_widget(span(PLAIN, "Too small. q quits."), whole);
    }
    state.shows_both_panes = whole.width >= WIDE;
    let area = whole.inner(Margin::new(1, 0));
    let footer_height = footer::fit(state, area);
    let [title, body, footer] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(footer_height),
    ])
    .areas(area);

    draw_title(frame, state, title);
    if matches!(state.mode, Mode::Help) {
        pages::keys(frame, body);
    } else if !state.rows.is_empty() {
        let rows = state.rows.len().min(usize::from(area.height / 3 - 1).max(2)) as u16;
        let [tree, detail] =
            Layout::vertical([Constraint::Length(rows + 1), Constraint::Fill(1)]).areas(body);
        tree::draw(frame, state, tree);
        detail::draw(frame, state, detail);
    } else if state.has_listed {
        pages::welcome(frame, body);
    }
    footer::draw(frame, state, footer);

    if !has_colour {
        frame.buffer_mut().set_style(whole, Color::Reset);
    }
}

fn draw_title(frame: &mut Frame, state: &State, area: Rect) {
    let roots = || state.rows.iter().filter(|row| row.is_root());
    let (jobs, live) = (roots().count(), roots().filter(|row| row.is_live).count());
    let cost = roots().filter_map(|row| row.usage?.cost_usd).reduce(|sum, cost| sum + cost);
    let latest = if jobs >= state.focus().roots { "latest " } else { "" };
    let mut totals = Vec::new();
    totals.extend((live > 0).then(|| span(ACCENT, &format!("{live} at work  "))));
    totals.extend((jobs > 0).then(|| span(DIM, &format!("{latest}{}", count(jobs as u64, "job")))));
    totals.extend(cost.map(|cost| span(PLAIN, &format!("  {}", dollars(Some(cost))))));
    let name = Line::from_iter([span(BOLD, "reasonix  "), span(PLAIN, &state.scope)]);
    draw_ends(frame, name, totals.into(), area);
}

/// Draws at both ends of a line. Where they would meet, the left one is cut.
fn draw_ends(frame: &mut Frame, left: Line, right: Line, area: Rect) {
    let widths = [Constraint::Fill(1), Constraint::Length(right.width() as u16)];
    let [left_area, right_area] = Layout::horizontal(widths).spacing(1).areas(area);
    frame.render_widget(left, left_area);
    frame.render_widget(right, right_area);
}

fn draw_pager(frame: &mut Frame, pager: &Pager, area: Rect) {
    let lines = pager
        .visible()
        .map(|pieces| Line::from_iter(pieces.map(|(style, text)| span(style, &text))));
    frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()), area);
}

/// Text in one of the command line's styles. All text reaches the screen through here.
fn span(style: Style, text: &str) -> Span<'static> {
    let colour = match style.get_fg_color() {
        Some(anstyle::Color::Ansi(AnsiColor::Red)) => Color::Red,
        Some(anstyle::Color::Ansi(AnsiColor::Green)) => Color::Green,
        Some(anstyle::Color::Ansi(AnsiColor::Yellow)) => Color::Yellow,
        Some(anstyle::Color::Ansi(AnsiColor::Cyan)) => Color::Cyan,
        _ => Color::Reset,
    };
    let mut modifier = Modifier::empty();
    modifier.set(Modifier::BOLD, style.get_effects().contains(Effects::BOLD));
    modifier.set(Modifier::DIM, style.get_effects().contains(Effects::DIMMED));
    modifier.set(Modifier::REVERSED, style.get_effects().contains(Effects::INVERT));
    Span::styled(harmless(text).replace(['\n', '\t'], " "), (colour, modifier))
}
