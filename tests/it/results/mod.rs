//! What a result says, and that it is true.

mod changes;
mod crossing;
mod meanwhile;
mod proof;
mod python;
mod repairs;
mod rust;
mod size;
mod suite;
mod suspicion;
mod verification;
