//! Internal to reasonix-mcp-server: confined commands and process trees.
//!
//! [`Sandbox::run`] starts the current executable again as a helper. The helper confines itself,
//! runs the shell, and ends every descendant when the shell exits or its own stdin closes.

#![allow(unsafe_code, reason = "this crate holds the project's system calls")]

mod capture;
mod command;
mod environment;
mod error;
mod helper;
mod hint;
mod layout;
mod level;
mod memory;
mod observer;
mod paths;
mod policy;
mod process;
mod repositories;
mod sandbox;
#[cfg(any(target_os = "macos", all(test, unix)))]
mod seatbelt;
mod watch;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
#[cfg(unix)]
mod unix;

pub use command::{Command, Exit, Output};
pub use error::{Error, Result};
pub use helper::run_helper_if_asked;
pub use layout::tmp_in;
pub use level::{Level, probe};
pub use memory::release_memory;
pub use observer::{Observer, Write};
pub use paths::{PROTECTED, credential_paths};
pub use policy::{Mode, Policy, View};
pub use process::{Detached, ProcessId, spawn_detached};
pub use sandbox::Sandbox;
