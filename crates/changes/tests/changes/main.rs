//! The crate as its callers see it, on real files, a real shell and a real git.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a fixture that fails should fail its test")]

mod backup;
mod clones;
mod diffs;
mod durability;
mod fixture;
mod ignored;
mod isolation;
mod names;
mod neighbours;
mod operations;
mod output;
mod random;
mod review;
mod rewind;
mod shadow;
mod tracking;
mod undo;
mod watched;
