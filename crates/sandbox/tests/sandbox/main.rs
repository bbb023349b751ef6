//! Runs real commands in the sandbox. Every test runs twice: with namespaces, and with them forced off.
//!
//! Each runs in a process of its own, with a scratch home directory.

#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "tests")]

#[cfg(target_os = "linux")]
#[path = "."]
mod linux {
    pub(crate) mod actors;
    mod caches;
    mod commands;
    mod files;
    mod fixture;
    mod isolation;
    mod network;
    mod processes;
    pub(crate) mod runner;
    mod secrets;
    mod session;
    mod toolchains;
    mod writes;
}

fn main() {
    reasonix_sandbox::run_helper_if_asked();
    #[cfg(target_os = "linux")]
    {
        linux::actors::act_if_asked();
        linux::runner::run();
    }
}
