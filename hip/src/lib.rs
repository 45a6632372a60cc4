//! Safe devices, streams, memory, kernels and graphs on AMD's HIP runtime.
//!
//! Work is queued on a [`Stream`]. Whatever it uses stays alive until it is done, and work on a
//! [`Buffer`] happens in the order that the borrows allowed, on any stream and thread.
//!
//! ```
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! let device = hip::Device::best()?;
//! let (first, second) = (device.new_stream()?, device.new_stream()?);
//!
//! let x = first.upload(&[1.0f32, 2.0, 3.0])?;
//! let mut y = second.zeros::<f32>(3)?;
//! second.copy(&x, &mut y)?;
//! drop(x);
//! assert_eq!(first.download(&y)?, [1.0, 2.0, 3.0]);
//! # Ok(()) }
//! ```
//!
//! | feature | adds |
//! | --- | --- |
//! | `half` | `f16` and `bf16` |
//! | `ndarray` | `upload` and `download` between a [`Tensor`] and that crate's arrays |
//! | `zstd` | the checks of kernels' signatures in compressed code objects |
//! | `cpu`, `nvidia` | a stand-in [`platform`]; a library crate needs its own feature of that name |

mod allocator;
mod callback;
mod device;
pub mod element;
mod event;
mod format;
mod future;
mod graph;
mod installed;
pub mod interop;
pub mod kernel;
mod limits;
pub mod map;
mod memory;
mod order;
mod pool;
pub mod quantize;
mod queue;
mod runtime;
mod settings;
mod stream;
mod sync;
mod tensor;
pub mod trace;
mod transfer;
mod work;

pub use allocator::MemoryInfo;
pub use bytemuck;
pub use device::{Device, Properties};
pub use event::Event;
pub use future::Pending;
pub use graph::{Capture, Graph};
#[cfg(feature = "half")]
pub use half::{bf16, f16};
pub use hip_sys as sys;
pub use limits::Limit;
pub use lowp;
pub use memory::{
    Advice, Buffer, Element, HostMut, HostRef, Location, ManagedBuffer, PinnedBuffer, Slice,
    SliceMut, Span, storage,
};
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use num_complex::{Complex, Complex32, Complex64};
pub use pool::{MemoryPool, PoolUsage};
pub use rocm_core::{Error, ErrorKind, Library, Platform, Result, VendorStatus};
pub use runtime::{platform, runtime_version};
pub use stream::{Priority, Stream};
pub use tensor::{
    Batch, BatchView, BatchViewMut, Matrix, MatrixView, MatrixViewMut, Order, Strided, Tensor,
    TensorView, TensorViewMut, Vector, VectorView, VectorViewMut,
};
