//! Elementwise kernels and reductions from Rust closures.
