//! Safe neural-network primitives on AMD's MIOpen.

pub use miopen_sys as sys;
