//! Joining a job that a launcher has started.

mod address;
mod job;
mod launcher;
mod rendezvous;
mod socket;
#[cfg(test)]
mod tests;
mod variables;

pub use job::Job;
pub use launcher::Launcher;
