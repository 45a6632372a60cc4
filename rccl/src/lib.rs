//! Safe multi-GPU collectives on AMD's RCCL.

pub use rccl_sys as sys;
