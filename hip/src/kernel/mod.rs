//! Compiling, loading and launching your own kernels.
