//! Linux: namespaces where they are permitted, Landlock and seccomp.

mod processes;

use std::ffi::OsStr;

pub(crate) use processes::{kill, own_executable, signal_tree, start_time};

use crate::command::Exit;
use crate::error::{Context, Result};
use crate::helper::Request;
use crate::level::Mechanism;
use crate::unix;
pub(crate) use crate::unix::spawn_intermediate;

pub(crate) fn probe() -> Mechanism {
    Mechanism::Unconfined("this build has no confinement".into())
}

pub(crate) fn run_mode_if_asked(_mode: &OsStr) {}

pub(crate) fn clean_up(_request: &Request) {}

pub(crate) fn run(request: &Request) -> Result<Exit> {
    unix::prepare_helper();
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))
        .context("adopt orphans in", "the helper")?;
    unix::supervise(unix::shell(request, &[])?, || ())
}
