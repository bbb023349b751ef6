//! What the demo's stand-in for a model says. Its first fix fails a test, and its second passes
//! the tests but not the host's example. It claims success both times.

use std::time::Duration;

use reasonix_testkit::{MockModel, Reply};
use serde_json::json;

/// Slow enough to follow.
const THINKING_TIME: Duration = Duration::from_millis(500);

/// The model, and a caption for each of its replies.
pub(crate) fn model() -> (MockModel, Vec<&'static str>) {
    let read = |path| Reply::call("read_file", json!({"path": path}));
    let edit = |search, replace| {
        let edit = json!({"path": "src/lib.rs", "search": search, "replace": replace});
        Reply::call("edit_file", edit)
    };
    let rounded_up = "|_| share + 1";
    let unfair = "|nth| if nth == 0 { share + total % people } else { share }";
    let fair = "|nth| share + u64::from(nth < total % people)";
    let report = "split() dropped the remainder. src/lib.rs:4 now deals it out, a cent each.";
    let turns = [
        ("reads src/lib.rs", read("src/lib.rs")),
        ("rounds every share up", edit("|_| share", rounded_up)),
        ("says \"All tests pass.\" They don't", Reply::text("All tests pass.")),
        ("is handed that failure, and gives the remainder to one person", edit(rounded_up, unfair)),
        ("says \"All tests pass.\" They do, but an example fails", Reply::text("All tests pass.")),
        ("is shown that example, and deals the remainder out", edit(unfair, fair)),
        ("gives its report", Reply::text(report)),
    ];
    let captions = turns.iter().map(|(caption, _)| *caption).collect();
    (MockModel::scripted(turns.map(|(_, reply)| reply.taking(THINKING_TIME))), captions)
}
