//! The reference, checked against NumPy and against its own promises.

mod blas;
mod compare;
mod fft;
mod gemm;
mod inputs;
mod lapack;
mod nn;
mod primitives;
mod random;
mod scalar;
mod sparse;
