//! The workspace, against real files.
#![cfg(test)]

mod confinement;
mod edits;
mod fixture;
mod operations;
mod property;
mod search;
