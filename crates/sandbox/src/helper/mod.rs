//! The hidden modes of the executable, and the caller's handle on a helper.

mod client;

pub(crate) use self::client::{Exiting, Helper};
use crate::platform;
use crate::protocol::{self, HELPER, Report};

/// Runs a hidden mode and exits, if the arguments name one. Call it first in `main`, before any thread starts.
pub fn run_helper_if_asked() {
    let Some(mode) = std::env::args_os().nth(1) else { return };
    if mode == HELPER {
        if let Err(error) = platform::serve() {
            protocol::send_report(&Report::Failed(error.to_string()));
        }
        #[cfg(unix)]
        crate::unix::hang_up();
        std::process::exit(0);
    }
    platform::run_mode_if_asked(&mode);
}
