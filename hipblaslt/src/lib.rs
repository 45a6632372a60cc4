//! Safe matrix products with epilogues and small floats on AMD's hipBLASLt.

pub use hipblaslt_sys as sys;
