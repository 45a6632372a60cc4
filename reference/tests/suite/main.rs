//! The reference, checked against NumPy and against its own promises.

mod compare;
mod fft;
mod gemm;
mod inputs;
mod random;
mod scalar;
