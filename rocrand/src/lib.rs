//! Safe random numbers on AMD's rocRAND.

pub use rocrand_sys as sys;
