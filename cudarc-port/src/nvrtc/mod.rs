//! Compiling CUDA C++ for the GPU at hand, with hiprtc.

pub(crate) mod dialect;
pub mod safe;

pub use safe::*;

/// The compiler's C types.
pub mod sys {
    #![expect(non_camel_case_types, reason = "the names are CUDA's")]

    crate::status::c_enums! {
        /// A call's status.
        nvrtcResult: u32 {
            NVRTC_SUCCESS = 0,
            NVRTC_ERROR_OUT_OF_MEMORY = 1,
            NVRTC_ERROR_PROGRAM_CREATION_FAILURE = 2,
            NVRTC_ERROR_INVALID_INPUT = 3,
            NVRTC_ERROR_INVALID_PROGRAM = 4,
            NVRTC_ERROR_INVALID_OPTION = 5,
            NVRTC_ERROR_COMPILATION = 6,
            NVRTC_ERROR_BUILTIN_OPERATION_FAILURE = 7,
            NVRTC_ERROR_INTERNAL_ERROR = 11,
        }
    }
}

/// The compiler's error type.
pub mod result {
    use super::sys::nvrtcResult;
    use crate::status::{Class, error_type, status_result};

    error_type!(NvrtcError(nvrtcResult), |error| match Class::of(error) {
        _ if error.kind() == hip::ErrorKind::Compile => nvrtcResult::NVRTC_ERROR_COMPILATION,
        Class::Absent => nvrtcResult::NVRTC_ERROR_PROGRAM_CREATION_FAILURE,
        Class::Invalid => nvrtcResult::NVRTC_ERROR_INVALID_INPUT,
        Class::Memory => nvrtcResult::NVRTC_ERROR_OUT_OF_MEMORY,
        Class::Unsupported => nvrtcResult::NVRTC_ERROR_INVALID_OPTION,
        Class::Other => nvrtcResult::NVRTC_ERROR_INTERNAL_ERROR,
    });
    status_result!(nvrtcResult => NvrtcError);
}
