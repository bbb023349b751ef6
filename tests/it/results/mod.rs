//! What a result says, and that it is true.

mod absent;
mod changes;
mod checks;
mod control;
mod crossing;
mod examples;
mod meanwhile;
mod proof;
mod python;
mod real_tree;
mod reinstall;
mod repairs;
mod rerouting;
mod rust;
mod size;
mod suite;
mod suspicion;
mod unchecked;
mod verification;
