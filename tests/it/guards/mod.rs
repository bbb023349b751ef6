//! What a worker cannot do to the user's files, machine and key.

#[cfg(unix)]
mod commands;
#[cfg(unix)]
mod files;
mod key;
mod modes;
mod no_sandbox;
mod runaways;
