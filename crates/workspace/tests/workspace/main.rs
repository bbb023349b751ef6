//! The workspace, against real files.
#![cfg(test)]

mod confinement;
mod edits;
mod fixture;
mod names;
mod operations;
mod property;
mod search;
