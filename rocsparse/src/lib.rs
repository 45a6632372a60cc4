//! Safe sparse linear algebra on AMD's rocSPARSE.

pub use rocsparse_sys as sys;
