//! Test runners, and finding a project's own.

mod auto;
mod real;
