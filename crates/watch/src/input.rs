//! What each key does.

use std::mem;

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use reasonix_api::Move;
use reasonix_base::count;
use reasonix_ui::terminal::DOUBTFUL;

use super::action::{Action, Verb};
use super::editor;
use super::state::{Mode, Pane, State};

/// Changes the state as an event asks, and returns the action that it sets off.
pub(super) fn handle(state: &mut State, event: Event) -> Option<Action> {
    match (event, &mut state.mode) {
        (Event::Paste(text), Mode::Typing { editor, .. }) => editor::paste(editor, &text),
        (Event::Key(key), _) if key.kind != KeyEventKind::Release => return press(state, key),
        _ => {}
    }
    None
}

/// The letter that was pressed with Ctrl. Windows reports AltGr, which types, as Ctrl and Alt.
fn control(key: KeyEvent) -> Option<char> {
    if key.modifiers == KeyModifiers::CONTROL { key.code.as_char() } else { None }
}

fn press(state: &mut State, key: KeyEvent) -> Option<Action> {
    if state.notice.lines_below() > 0
        && matches!(state.mode, Mode::Browsing)
        && key.code == KeyCode::PageDown
    {
        state.notice.turn(1);
        return None;
    }
    let had_notice = !mem::take(&mut state.notice).is_empty();
    match mem::replace(&mut state.mode, Mode::Browsing) {
        Mode::Browsing if had_notice && key.code == KeyCode::Esc => {}
        Mode::Browsing => browse(state, key),
        Mode::Help => {}
        Mode::Confirming { action, .. } => {
            let is_yes = matches!(key.code, KeyCode::Char('y' | 'Y')) && control(key).is_none();
            return is_yes.then_some(action);
        }
        Mode::Typing { .. } if key.code == KeyCode::Esc || control(key) == Some('c') => {}
        Mode::Typing { job, editor } if key.code == KeyCode::Enter => {
            let (text, is_live) =
                (String::from(editor), state.row().is_some_and(|row| row.is_live));
            // With no text an ended job just goes on, but there is nothing to tell a live one.
            let is_empty = is_live && text.trim().is_empty();
            return (!is_empty).then_some(Action { job, verb: Verb::Tell(text) });
        }
        Mode::Typing { job, mut editor } => {
            editor::press(&mut editor, key);
            state.mode = Mode::Typing { job, editor };
        }
    }
    None
}

fn browse(state: &mut State, key: KeyEvent) {
    match (control(key), key.code) {
        (Some('c'), _) | (None, KeyCode::Char('q') | KeyCode::Esc) => state.is_over = true,
        (Some('b' | 'u'), _) | (None, KeyCode::PageUp | KeyCode::Char('b')) => {
            state.pager().turn(-1)
        }
        (Some('f' | 'd'), _) | (None, KeyCode::PageDown | KeyCode::Char(' ')) => {
            state.pager().turn(1)
        }
        (Some(_), _) => {}
        (_, KeyCode::Up | KeyCode::Char('k')) => state.step(-1),
        (_, KeyCode::Down | KeyCode::Char('j')) => state.step(1),
        (_, KeyCode::Char('K')) => state.pager().scroll(-1),
        (_, KeyCode::Char('J')) => state.pager().scroll(1),
        (_, KeyCode::Home | KeyCode::Char('g')) => state.pager().scroll(isize::MIN),
        (_, KeyCode::End | KeyCode::Char('G')) => state.pager().scroll(isize::MAX),
        (_, KeyCode::Left) => state.pane = Pane::Transcript,
        (_, KeyCode::Right) => state.pane = Pane::Diff,
        (_, KeyCode::Tab | KeyCode::BackTab | KeyCode::Char('d')) => {
            state.pane = if state.pane == Pane::Diff { Pane::Transcript } else { Pane::Diff };
        }
        (_, KeyCode::Char('?')) => state.mode = Mode::Help,
        (_, KeyCode::Char(letter @ ('c' | 's' | 'r' | 'u' | 'a'))) => match begin(state, letter) {
            Ok(mode) => state.mode = mode,
            Err(refusal) => state.say(&[(DOUBTFUL, refusal.into())]),
        },
        _ => {}
    }
}

/// The question that an action's key asks, or why the action doesn't fit the selected job.
fn begin(state: &mut State, letter: char) -> Result<Mode, &'static str> {
    if state.running.is_some() {
        return Err("The last action is still under way.");
    }
    let row = state.row().ok_or("There is no job yet.")?;
    let (job, files) = (row.id.clone(), count(row.files, "file"));
    let (verb, question) = match letter {
        _ if !row.has_job => return Err("This task has not started. Select its batch instead."),
        's' | 'r' => return Ok(Mode::Typing { job, editor: mem::take(&mut state.unsent).into() }),
        'c' if row.is_live => (Verb::Cancel, format!("Cancel {job}? Its changes stay.")),
        'c' => return Err("This job has already ended."),
        _ if row.is_live => return Err("This job is still at work. Wait for it, or cancel it."),
        _ if row.files == 0 => return Err("This job changed nothing."),
        'u' if row.can_undo() => {
            (Verb::Move(Move::Undo), format!("Undo the changes of {job} to {files}?"))
        }
        'u' => return Err("This job's changes are not in the project. Press a to apply them."),
        _ if row.can_apply() => {
            (Verb::Move(Move::Apply), format!("Apply the changes of {job} to {files}?"))
        }
        _ => return Err("This job's changes are in the project. Press u to undo them."),
    };
    Ok(Mode::Confirming { action: Action { job, verb }, question })
}
