//! Scans, compaction, runs, histograms, binary search and scatter, written in the kernel language.

mod histogram;
mod rows;
mod runs;
mod scan;
mod scatter;
mod search;
mod select;

pub use scatter::{Combiner, Store};
pub use search::Side;
