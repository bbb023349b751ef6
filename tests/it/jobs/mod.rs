//! A job's life: who can see it, how it stops, and how it goes on.

pub(crate) mod rig;

mod cancel;
mod disk;
mod gc;
mod hosts;
mod long;
#[cfg(unix)]
mod migration;
mod queue;
mod resume;
mod steering;
#[cfg(unix)]
mod stored;
