//! How the worker's tools suit real models.

mod commands;
mod context;
#[cfg(unix)]
mod reach;
mod rewrites;
mod toolsets;
