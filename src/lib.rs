//! Safe numerical computing on AMD GPUs.

#[cfg(feature = "amdsmi")]
pub use amdsmi;
pub use hip;
pub use hip::{Error, ErrorKind, Result, platform};
#[cfg(feature = "hipblaslt")]
pub use hipblaslt;
pub use lowp;
#[cfg(feature = "miopen")]
pub use miopen;
#[cfg(feature = "rccl")]
pub use rccl;
#[cfg(feature = "rocblas")]
pub use rocblas;
#[cfg(feature = "rocfft")]
pub use rocfft;
#[cfg(feature = "reference")]
pub use rocm_reference as reference;
#[cfg(feature = "rocrand")]
pub use rocrand;
#[cfg(feature = "rocsolver")]
pub use rocsolver;
#[cfg(feature = "rocsparse")]
pub use rocsparse;
