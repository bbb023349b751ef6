//! Internal to reasonix-mcp-server: what a job's tests show. Nothing here does any I/O.

pub mod patterns;
mod proof;
pub mod results;

pub use patterns::{Change, Finding, Kind, inspect, is_installed, is_relevant};
pub use proof::{Proof, Tests};
