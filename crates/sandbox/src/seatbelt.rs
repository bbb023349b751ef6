//! Seatbelt.
