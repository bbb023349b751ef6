//! Internal to reasonix-mcp-server: confined commands and process trees.
//!
//! A [`Sandbox`] resolves a [`Policy`] to a layout of real paths, and runs commands in a helper: the
//! current executable, started again. The helper confines and starts each shell, and ends every
//! descendant when its own stdin closes. On Linux a guard in the calling process sees the commands'
//! system calls first, and tells an [`Observer`] of each write.

#![allow(unsafe_code, reason = "this crate holds the project's system calls")]

mod capture;
mod command;
mod directory;
mod duties;
mod environment;
mod error;
mod helper;
mod hint;
mod layout;
mod level;
mod memory;
mod observer;
mod obstacle;
mod policy;
mod probe;
mod process;
mod protected;
mod protocol;
mod sandbox;
#[cfg(any(target_os = "macos", all(test, unix)))]
mod seatbelt;
mod syscall;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod platform;
#[cfg(unix)]
mod unix;

pub use command::{Command, Exit, Output};
pub use directory::plain_name;
pub use error::{Error, Result};
pub use helper::run_helper_if_asked;
pub use layout::paths::{PROTECTED, credential_paths};
pub use layout::tmp_in;
pub use level::Level;
pub use memory::release_memory;
pub use observer::{Observer, Write};
pub use obstacle::Obstacle;
pub use policy::{Mode, Policy, View};
pub use probe::probe;
pub use process::{Detached, ProcessId, may_end_with_host, spawn_detached};
pub use sandbox::Sandbox;
pub use syscall::{Progress, Syscall};
