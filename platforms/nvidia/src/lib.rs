//! The ROCm C interface on CUDA's libraries.
