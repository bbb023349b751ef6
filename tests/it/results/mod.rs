//! What a result says, and that it is true.

mod changes;
mod size;
mod suspicion;
mod verification;
