//! Safe GPU readings from AMD SMI.

pub use amdsmi_sys as sys;
