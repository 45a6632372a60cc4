//! Stable sorts and top-k.
//!
//! Each is a [`Task`](task::Task) on rows of keys, which one of three algorithms does. A row that
//! fits in shared memory takes a merge sort, the first few keys of a longer one are selected in one
//! pass over it, and everything else takes a radix sort.

mod array;
mod dispatch;
mod keys;
mod merge;
mod methods;
mod order;
mod radix;
mod request;
mod task;

pub use order::{Direction, TopK};
