//! Random numbers, on the `rocrand` crate.

pub mod result;
pub mod safe;

pub use safe::*;

/// cuRAND's C types.
pub mod sys {
    #![expect(non_camel_case_types, reason = "the names are CUDA's")]

    /// The type that the traits of [`result`](super::result) are for, in bounds.
    pub type curandGenerator_t = *mut curandGenerator_st;

    /// What a [`curandGenerator_t`] seems to point to.
    #[derive(Debug)]
    pub enum curandGenerator_st {}

    crate::status::c_enums! {
        /// A call's status.
        curandStatus | curandStatus_t: u32 {
            CURAND_STATUS_SUCCESS = 0,
            CURAND_STATUS_NOT_INITIALIZED = 101,
            CURAND_STATUS_ALLOCATION_FAILED = 102,
            CURAND_STATUS_TYPE_ERROR = 103,
            CURAND_STATUS_OUT_OF_RANGE = 104,
            CURAND_STATUS_LENGTH_NOT_MULTIPLE = 105,
            CURAND_STATUS_LAUNCH_FAILURE = 201,
            CURAND_STATUS_INITIALIZATION_FAILED = 203,
            CURAND_STATUS_ARCH_MISMATCH = 204,
            CURAND_STATUS_INTERNAL_ERROR = 999,
        }
    }
}
