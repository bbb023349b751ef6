//! How the worker's tools suit real models.

mod commands;
mod context;
mod reach;
mod rewrites;
mod toolsets;
