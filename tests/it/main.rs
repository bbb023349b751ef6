//! End-to-end tests: the real binary, real files and commands, and a scripted model.

#![cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, unused_imports, reason = "some tests need Linux")
)]
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod savings;
mod scenes;
mod support;

mod main_job;

mod config;
mod live;
mod logs;
mod money;
mod protocol;
mod provider;
mod worker;

mod crashes;
mod delegation;
mod jobs;
mod plans;

mod guards;
mod isolation;
#[cfg(unix)]
mod macos;
mod names;
mod ownership;
mod results;
mod runners;
mod secrets;
mod shortcuts;
mod toolchains;
mod undo;

mod gate;
mod hosts;
mod registration;
mod review;

mod eval;
mod terminal;

mod first_day;
mod manual;

#[cfg(windows)]
mod windows;
