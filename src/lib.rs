//! Safe numerical computing on AMD GPUs, over the installed libraries of ROCm 7.0 to 10.2.
//!
//! This package re-exports the crates of the project, each of which also works alone. Start with
//! [`hip`] for devices, memory and kernels. [`lowp`] has the FP8, FP6, FP4 and MX types.
//!
//! ```
//! use rocm::hip::Device;
//!
//! # fn main() -> rocm::Result<()> {
//! # rocm::platform::allow_cpu_fallback();
//! let stream = Device::best()?.new_stream()?;
//! let x = stream.upload(&[1.0f32, 2.0, 3.0])?;
//! let mut squares = stream.zeros(3)?;
//! stream.map(&x, &mut squares, |x| x * x)?;
//! assert_eq!(stream.sum(&squares)?, 14.0);
//! # Ok(()) }
//! ```
//!
//! | feature | adds |
//! | --- | --- |
//! | `rocblas`, `hipblaslt`, `rocsolver`, `rocfft`, `rocrand`, `rocsparse`, `rccl`, `miopen`, `amdsmi` | that library |
//! | `half` | `f16` and `bf16` in `hip` and `rocblas`; the other libraries always have them |
//! | `full` | all of those |
//! | `ndarray`, `sprs` | conversions with those crates |
//! | `zstd` | checks of the kernels in compressed code objects |
//! | `reference` | CPU mathematics and error bounds to test against |
//! | `proptest` | `reference`, with its strategies for property tests |
//! | `cpu`, `nvidia` | a stand-in [`platform`] for machines with no AMD GPU |

#[cfg(feature = "amdsmi")]
pub use amdsmi;
pub use hip;
pub use hip::{Error, ErrorKind, Library, Result, VendorStatus, platform};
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
