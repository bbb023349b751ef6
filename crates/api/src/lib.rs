//! The public interface as data: the requests, the replies, and the list of tools. The MCP server,
//! the command line and plan files share these, and `service` acts on them.

mod arguments;
pub mod evidence;
mod moved;
mod reply_limit;
mod request;
mod result;
mod review;
mod status;

pub use self::arguments::Arguments;
pub use self::moved::*;
pub use self::reply_limit::{first_page, to_json};
pub use self::request::*;
pub use self::result::*;
pub use self::review::ReviewReply;
pub use self::status::*;

/// The answer to `tools/list`.
pub const TOOLS: &str = include_str!("tools.json");
