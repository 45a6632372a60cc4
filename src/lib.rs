//! Safe numerical computing on AMD GPUs.

pub use hip;
pub use hip::{Error, ErrorKind, Result, platform};
pub use lowp;
#[cfg(feature = "reference")]
pub use rocm_reference as reference;
#[cfg(feature = "rocblas")]
pub use rocblas;
#[cfg(feature = "hipblaslt")]
pub use hipblaslt;
#[cfg(feature = "rocfft")]
pub use rocfft;
#[cfg(feature = "rocrand")]
pub use rocrand;
#[cfg(feature = "rocsparse")]
pub use rocsparse;
#[cfg(feature = "rocsolver")]
pub use rocsolver;
#[cfg(feature = "rccl")]
pub use rccl;
#[cfg(feature = "miopen")]
pub use miopen;
#[cfg(feature = "amdsmi")]
pub use amdsmi;
