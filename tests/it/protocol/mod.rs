//! The MCP server, as hosts meet it.

mod arguments;
mod session;
mod waiting;

const START: &str = "reasonix_start_task";
const STATUS: &str = "reasonix_get_status";
const RESULT: &str = "reasonix_get_result";
