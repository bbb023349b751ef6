//! Test runners, and finding a project's own.

#[cfg(unix)]
mod auto;
mod real;
