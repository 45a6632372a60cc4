//! Collectives, on the `rccl` crate.

mod queue;
pub mod safe;

pub use safe::*;

/// NCCL's C types.
pub mod sys {
    #![expect(non_camel_case_types, reason = "the names are NCCL's")]

    crate::status::c_enums! {
        /// A call's status.
        ncclResult_t: u32 {
            ncclSuccess = 0,
            ncclUnhandledCudaError = 1,
            ncclSystemError = 2,
            ncclInternalError = 3,
            ncclInvalidArgument = 4,
            ncclInvalidUsage = 5,
            ncclRemoteError = 6,
            ncclInProgress = 7,
        }
        /// The type of the elements.
        ncclDataType_t: u32 {
            ncclInt8 = 0,
            ncclUint8 = 1,
            ncclInt32 = 2,
            ncclUint32 = 3,
            ncclInt64 = 4,
            ncclUint64 = 5,
            ncclFloat16 = 6,
            ncclFloat32 = 7,
            ncclFloat64 = 8,
            ncclBfloat16 = 9,
        }
    }
}

/// NCCL's results, and groups of operations.
pub mod result {
    pub use super::queue::{group_end, group_start};
    use super::sys::ncclResult_t;
    use crate::status::{Class, error_type};

    error_type!(NcclError(ncclResult_t), |error| match Class::of(error) {
        Class::Invalid => ncclResult_t::ncclInvalidArgument,
        Class::Unsupported => ncclResult_t::ncclInvalidUsage,
        Class::Absent | Class::Memory | Class::Other => ncclResult_t::ncclSystemError,
    });

    /// How a call succeeded. The port gives only [`Self::Success`].
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub enum NcclStatus {
        /// The operation is queued, or in its group.
        Success,
        /// The call is still running.
        InProgress,
        /// The end of C's enum.
        NumResults,
    }
}
