//! Source code as tokens: just enough reading to find tests, conditions and literals.

pub(crate) mod lexer;
pub(crate) mod tokens;
