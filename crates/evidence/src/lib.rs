//! Internal to reasonix-mcp-server: what a job's tests show. Nothing here does any I/O.

pub mod patterns;

pub use patterns::{Change, Finding, Kind, inspect, is_installed, is_relevant};
