//! Ways to pass without doing the task.
