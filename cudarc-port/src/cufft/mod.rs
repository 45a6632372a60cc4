//! Fourier transforms, on the `rocfft` crate.

pub mod safe;

pub use safe::*;

/// cuFFT's C types.
pub mod sys {
    #![expect(non_camel_case_types, reason = "the names are CUDA's")]

    /// A complex number of single precision.
    #[repr(C, align(8))]
    #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
    pub struct float2 {
        /// The real part.
        pub x: f32,
        /// The imaginary part.
        pub y: f32,
    }

    /// A complex number of double precision.
    #[repr(C, align(16))]
    #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
    pub struct double2 {
        /// The real part.
        pub x: f64,
        /// The imaginary part.
        pub y: f64,
    }

    pub use {double2 as cufftDoubleComplex, float2 as cufftComplex};

    /// A real number of single precision.
    pub type cufftReal = f32;
    /// A real number of double precision.
    pub type cufftDoubleReal = f64;

    crate::status::c_enums! {
        /// What a transform takes and gives: real or complex, and D or Z in double precision.
        cufftType_t | cufftType: u32 {
            CUFFT_C2C = 0x29,
            CUFFT_R2C = 0x2a,
            CUFFT_C2R = 0x2c,
            CUFFT_Z2Z = 0x69,
            CUFFT_D2Z = 0x6a,
            CUFFT_Z2D = 0x6c,
        }
        /// A call's status.
        cufftResult_t | cufftResult: u32 {
            CUFFT_SUCCESS = 0,
            CUFFT_INVALID_PLAN = 1,
            CUFFT_ALLOC_FAILED = 2,
            CUFFT_INVALID_TYPE = 3,
            CUFFT_INVALID_VALUE = 4,
            CUFFT_INTERNAL_ERROR = 5,
            CUFFT_EXEC_FAILED = 6,
            CUFFT_SETUP_FAILED = 7,
            CUFFT_INVALID_SIZE = 8,
            CUFFT_NOT_SUPPORTED = 16,
        }
    }
}

/// cuFFT's error type.
pub mod result {
    use super::sys::cufftResult;
    use crate::status::{Class, error_type, status_result};

    error_type!(CufftError(cufftResult), |error| match Class::of(error) {
        Class::Absent => cufftResult::CUFFT_SETUP_FAILED,
        Class::Invalid => cufftResult::CUFFT_INVALID_VALUE,
        Class::Memory => cufftResult::CUFFT_ALLOC_FAILED,
        Class::Unsupported => cufftResult::CUFFT_NOT_SUPPORTED,
        Class::Other => cufftResult::CUFFT_EXEC_FAILED,
    });
    status_result!(cufftResult => CufftError);
}
