//! The public interface as data: the requests, the replies, and the list of tools. The MCP server,
//! the command line and plan files share these, and `service` acts on them.

mod arguments;
pub(crate) mod evidence;
mod moved;
mod reply_limit;
mod request;
mod result;
mod review;
mod status;

pub(crate) use self::arguments::Arguments;
pub(crate) use self::moved::*;
pub(crate) use self::reply_limit::{first_page, to_json};
pub(crate) use self::request::*;
pub(crate) use self::result::*;
pub(crate) use self::review::ReviewReply;
pub(crate) use self::status::*;

/// The answer to `tools/list`.
pub(crate) const TOOLS: &str = include_str!("tools.json");
