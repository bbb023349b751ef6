//! `reasonix eval`: replays a repository's history as tasks, and scores the results.
