//! The reference, checked against NumPy and against its own promises.

mod blas;
mod compare;
mod fft;
mod gemm;
mod inputs;
mod random;
mod scalar;
