//! Notices a model that goes round in circles.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use reasonix_llm::ParsedCall;

/// The longest cycle that is noticed, in turns.
const MEMORY: usize = 8;

/// Turns in a row that brought nothing new, at which the model is warned and then stopped.
const NUDGE_AT: [u32; 2] = [2, 5];
const STOP_AT: u32 = 7;

/// What to do after a turn.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Response {
    GoOn,
    Nudge,
    Stop,
}

/// The recent turns. Running the same test after each new edit is progress, and is let be.
#[derive(Default)]
pub(crate) struct Repetition {
    turn: DefaultHasher,
    has_failure: bool,
    recent: VecDeque<u64>,
    /// The states of the tree after repeated turns.
    trees: VecDeque<u64>,
    stale_turns: u32,
}

impl Repetition {
    pub(crate) fn observe(&mut self, call: &ParsedCall, result: &Result<String, String>) {
        let arguments = call.arguments.as_ref().ok().map(|it| serde_json::json!(it).to_string());
        // A failure's text is left out, as it often differs only in a time or a process id.
        (&call.name, arguments, result.as_ref().ok()).hash(&mut self.turn);
        self.has_failure |= result.is_err();
    }

    /// `tree` hashes the job's files. It is called only if a successful turn repeats, which is
    /// still progress if it leaves the files in a new state.
    pub(crate) fn end_turn<T: Hash>(&mut self, tree: impl FnOnce() -> T) -> Response {
        let turn = std::mem::take(&mut self.turn).finish();
        let has_failure = std::mem::take(&mut self.has_failure);
        let is_stale = recurs(&mut self.recent, turn) && (has_failure || !self.is_new(tree()));
        self.stale_turns = if is_stale { self.stale_turns + 1 } else { 0 };
        match self.stale_turns {
            STOP_AT.. => Response::Stop,
            turns if NUDGE_AT.contains(&turns) => Response::Nudge,
            _ => Response::GoOn,
        }
    }

    fn is_new(&mut self, tree: impl Hash) -> bool {
        let (is_first, mut hasher) = (self.trees.is_empty(), DefaultHasher::new());
        tree.hash(&mut hasher);
        !recurs(&mut self.trees, hasher.finish()) && !is_first
    }
}

/// Remembers an item, and returns whether it was among the recent ones already.
fn recurs(recent: &mut VecDeque<u64>, item: u64) -> bool {
    let is_known = recent.contains(&item);
    recent.push_front(item);
    recent.truncate(MEMORY);
    is_known
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stops_at(turns: impl Iterator<Item = (String, Result<String, String>)>) -> Option<usize> {
        let mut repetition = Repetition::default();
        turns.take(50).position(|(name, result)| {
            let call = ParsedCall { id: "id".into(), name, arguments: Ok(serde_json::Map::new()) };
            repetition.observe(&call, &result);
            repetition.end_turn(|| ()) == Response::Stop
        })
    }

    #[test]
    fn a_failing_call_or_a_cycle_is_stopped() {
        assert_eq!(stops_at((0..).map(|n| ("test".into(), Err(format!("took {n} ms"))))), Some(7));
        assert_eq!(
            stops_at((0..).map(|n| (format!("step {}", n % 3), Ok("same".into())))),
            Some(9)
        );
    }

    #[test]
    fn new_edits_or_new_output_are_progress() {
        let edit_then_test = |n| if n % 2 == 0 { format!("edit {n}") } else { "test".into() };
        assert_eq!(stops_at((0..).map(|n| (edit_then_test(n), Err("failed".into())))), None);
        assert_eq!(stops_at((0..).map(|n| ("poll".into(), Ok(format!("{n}%"))))), None);
    }
}
