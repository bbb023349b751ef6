//! Takes the terminal over, and gives it back however the program ends.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::{env, panic};

use anyhow::{Context, Result, ensure};
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use reasonix_ui::terminal::is_screen;
use signal_hook::consts::TERM_SIGNALS;

use super::draw;
use super::state::State;

/// The terminal, in raw mode and on its alternate screen.
pub(super) struct Screen {
    /// Its own `drop` only shows the cursor, and panics if the terminal has been closed.
    terminal: ManuallyDrop<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
    has_colour: bool,
    is_taken: Arc<AtomicBool>,
    has_panicked: Arc<AtomicBool>,
    /// The signal that asked us to end, or 0.
    signal: Arc<AtomicUsize>,
}

impl Screen {
    pub(super) fn take() -> Result<Self> {
        ensure!(
            has_terminal(),
            "watch needs a terminal. In a script or a pipe, use `reasonix jobs` and `reasonix logs -f ID`."
        );
        let backend = CrosstermBackend::new(BufWriter::new(io::stdout()));
        let screen = Self {
            terminal: ManuallyDrop::new(ratatui::Terminal::new(backend)?),
            has_colour: env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
            is_taken: Arc::new(AtomicBool::new(true)),
            has_panicked: Arc::default(),
            signal: Arc::default(),
        };
        for &signal in TERM_SIGNALS.iter().chain(HANG_UP) {
            signal_hook::flag::register_usize(signal, screen.signal.clone(), signal as usize)?;
        }
        let (is_taken, has_panicked) = (screen.is_taken.clone(), screen.has_panicked.clone());
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            has_panicked.store(true, Ordering::Relaxed);
            restore(&is_taken);
            report(panic);
        }));
        terminal::enable_raw_mode().context("Cannot set up the terminal")?;
        execute!(io::stdout(), EnterAlternateScreen)?;
        // Old Windows consoles lack this, and deliver a paste as keys.
        let _ = execute!(io::stdout(), EnableBracketedPaste);
        Ok(screen)
    }

    /// False after a signal, a panic on any thread, or the terminal's closing.
    pub(super) fn is_ours(&self) -> bool {
        self.is_taken.load(Ordering::Relaxed)
            && self.signal.load(Ordering::Relaxed) == 0
            && has_terminal()
    }

    pub(super) fn draw(&mut self, state: &mut State) -> io::Result<()> {
        self.terminal.draw(|frame| draw::frame(frame, state, self.has_colour)).map(drop)
    }

    pub(super) fn give_back(&self) {
        restore(&self.is_taken);
    }

    /// Dies of the signal that came, if one did, as whoever sent it expects.
    pub(super) fn end(self) -> Result<()> {
        self.give_back();
        match self.signal.load(Ordering::Relaxed) {
            0 => {}
            signal => signal_hook::low_level::emulate_default_handler(signal as i32)?,
        }
        ensure!(!self.has_panicked.load(Ordering::Relaxed), "watch crashed. The jobs go on.");
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.give_back();
    }
}

#[cfg(unix)]
const HANG_UP: &[i32] = &[signal_hook::consts::SIGHUP];
#[cfg(not(unix))]
const HANG_UP: &[i32] = &[];

fn has_terminal() -> bool {
    io::stdin().is_terminal() && is_screen(&io::stdout())
}

/// Only once: leaving the alternate screen twice would put the cursor back over later output.
fn restore(is_taken: &AtomicBool) {
    if is_taken.swap(false, Ordering::Relaxed) {
        let _ = execute!(io::stdout(), DisableBracketedPaste);
        let _ = execute!(io::stdout(), LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}
