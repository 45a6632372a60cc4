//! Safe dense linear algebra on AMD's rocBLAS.

pub use rocblas_sys as sys;
