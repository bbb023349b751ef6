//! `reasonix eval`.
