//! What a worker cannot do to the user's files, machine and key.

mod commands;
mod files;
mod key;
mod modes;
mod no_sandbox;
mod runaways;
