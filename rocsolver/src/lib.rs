//! Safe dense solvers on AMD's rocSOLVER.

pub use rocsolver_sys as sys;
