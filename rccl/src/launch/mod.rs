//! Joining a job that a launcher has started.

mod job;
mod rendezvous;
mod socket;
#[cfg(test)]
mod tests;

pub use job::{Job, Launcher};
