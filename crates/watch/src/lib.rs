//! `reasonix watch`: a live view of the jobs.
//!
//! Three threads send [`Update`]s: the keyboard, the `feed` that reads jobs, and the current
//! `action`. This one folds them into the `state` and draws it, so it never waits for a disk.

mod action;
mod draw;
mod editor;
mod feed;
mod input;
mod pager;
mod row;
mod screen;
mod state;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use ratatui::crossterm::event;
use reasonix_service::Service;
use reasonix_ui::terminal::Terminal;

use self::feed::Feed;
use self::screen::Screen;
use self::state::{State, Update};

/// How soon a signal is noticed.
const MAX_WAIT_FOR_UPDATE: Duration = Duration::from_millis(200);

/// Shows the project's jobs, or everyone's, until the user leaves. `first` is selected at the start.
pub fn run(service: Service, all: bool, first: Option<&str>) -> Result<()> {
    let first = first.map(|id| service.find_loosely(id)).transpose()?;
    let project = first.as_ref().map(|job| job.spec.project.clone()).or_else(|| service.project());
    let project = if all { None } else { project };
    let mut state = State::new(project.as_deref(), first.as_ref().map(|job| job.id().clone()));
    let mut screen = Screen::take()?;

    let service = Arc::new(service);
    let (sender, updates) = mpsc::channel();
    let pinned = first.map(|job| job.spec.root().clone());
    let feed = Feed::new(service.clone(), project, pinned, sender.clone()).spawn(state.focus());
    let keyboard = sender.clone();
    thread::spawn(move || {
        while event::read().is_ok_and(|event| keyboard.send(Update::Input(event)).is_ok()) {}
    });

    let has_left = AtomicBool::new(false);
    // The scope outlasts an action, so that leaving never cuts an undo in half.
    let shown = thread::scope(|scope| {
        let mut show = || -> Result<()> {
            let mut focus = state.focus();
            screen.draw(&mut state)?;
            while !state.is_over && screen.is_ours() {
                let Ok(next) = updates.recv_timeout(MAX_WAIT_FOR_UPDATE) else { continue };
                for update in [next].into_iter().chain(updates.try_iter()) {
                    if let Some(action) = state.update(update) {
                        let (service, sender, has_left) = (&service, &sender, &has_left);
                        scope.spawn(move || {
                            sender.send(Update::Done(action.perform(service, has_left))).is_ok()
                        });
                    }
                }
                screen.draw(&mut state)?;
                if focus != state.focus() {
                    focus = state.focus();
                    let _ = feed.send(focus.clone());
                }
            }
            Ok(())
        };
        let shown = show();
        has_left.store(true, Ordering::Relaxed);
        screen.give_back();
        shown
    });
    for update in updates.try_iter() {
        if let Update::Done(report) = update {
            Terminal::stdout().lines(&report.lines)?;
        }
    }
    screen.end().and(shown)
}
