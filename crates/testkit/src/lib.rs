//! Internal to reasonix-mcp-server: the validating mock model, an MCP client and fixtures.
//!
//! ```text
//! let model = MockModel::scripted([
//!     Reply::call("edit_file", json!({"path": "calc.py", "search": "-", "replace": "+"})),
//!     Reply::text("Fixed add()."),
//! ]);
//! let scratch = Scratch::with_git().using(&model);
//! scratch.write("calc.py", "def add(a, b): return a - b\n").commit("Start");
//!
//! let mut host = McpClient::connect(scratch.command(BINARY).arg("serve"));
//! let result = host.call("reasonix_start_task", json!({"prompt": "Fix add()", "wait": 30}));
//!
//! assert_eq!(result["status"], "completed");
//! assert!(model.request(1).extends(&model.request(0)));
//! ```
//!
//! Whatever goes wrong here panics, with what a person needs to see why.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod mcp;
mod model;
mod processes;
mod scratch;
mod wait;

pub use mcp::{McpClient, Pending, REVISIONS, STATELESS, ToolResult};
pub use model::{Gate, MockModel, Reply, Request, Tokens};
pub use scratch::{FAKE_KEY, Scratch};
pub use wait::{wait_for, wait_until};
