//! Safe Fourier transforms on AMD's rocFFT.

pub use rocfft_sys as sys;
