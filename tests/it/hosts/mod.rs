//! What real hosts need of us.

mod directory;
mod resuming;
mod tools;
mod turns;

use serde_json::{Value, json};

use crate::gate::{answer_of, start_hook};
use crate::support::*;

/// What a hook prints for this input, or null.
#[track_caller]
fn hook(world: &World, event: &str, input: Value) -> Value {
    answer_of(start_hook(world, &["hook", event], input.to_string().as_bytes()))
}

/// A worktree where Claude Code puts them: inside the checkout.
fn worktree(world: &World) -> std::path::PathBuf {
    world.git(&["worktree", "add", "--quiet", "--detach", ".claude/worktrees/w 1"]);
    world.path(".claude/worktrees/w 1")
}

fn task() -> Value {
    json!({"prompt": "Fix add", "verify": VERIFY, "wait": 50})
}
