//! The port under cudarc's own name, since `[patch]` ignores a package of any other.

pub use port::*;
