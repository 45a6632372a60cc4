//! Convolutions and their gradients, on the `miopen` crate.
//!
//! MIOpen chooses the algorithm, whichever one is named. A slower kernel of this crate takes what
//! MIOpen does not: `f64`, a problem that it refuses, a call during graph capture, and every call
//! on a platform that has no MIOpen.

mod descriptor;
mod direct;
mod engine;
mod problem;
pub mod safe;
pub mod sys;

pub use safe::*;

/// The error type.
pub mod result {
    use super::sys::cudnnStatus_t;
    use crate::status::{Class, error_type, status_result};

    error_type!(CudnnError(cudnnStatus_t), |error| match Class::of(error) {
        Class::Absent => cudnnStatus_t::CUDNN_STATUS_NOT_INITIALIZED,
        Class::Invalid => cudnnStatus_t::CUDNN_STATUS_BAD_PARAM,
        Class::Memory => cudnnStatus_t::CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,
        Class::Unsupported => cudnnStatus_t::CUDNN_STATUS_NOT_SUPPORTED,
        Class::Other => cudnnStatus_t::CUDNN_STATUS_EXECUTION_FAILED,
    });
    status_result!(cudnnStatus_t => CudnnError);
}
