//! The kit for wrapping a C library, under this crate's guarantees.
//!
//! The library crates are built on it, and so can a wrapper of yours be. To queue work, open a
//! [`Submission`], take each operand's pointer from it, make the C call on its stream, and drop it.
//!
//! ```
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! # let stream = hip::Device::best()?.new_stream()?;
//! let mut bytes = stream.zeros::<u8>(4)?;
//!
//! let mut work = stream.submit()?;
//! let pointer = work.write(&mut bytes)?;
//! // SAFETY: `pointer` is writable for 4 bytes by work queued on this submission's stream.
//! unsafe { hip::call!(hip::sys::hipMemsetAsync(pointer.cast(), 7, 4, work.raw_stream())) }?;
//! drop(work);
//!
//! assert_eq!(stream.download(&bytes)?, [7; 4]);
//! # Ok(()) }
//! ```
//!
//! # The pieces
//!
//! | to | use |
//! | --- | --- |
//! | call a C function and check its status | [`call!`](crate::call), and [`output`] for an out-parameter |
//! | own a C object | [`Object`], in a [`Resource`] if queued work needs it |
//! | bind the library's handle to a stream | [`StreamHandle`] |
//! | share other state, such as a plan's | [`Lock`] |
//! | get scratch memory | [`Stream::uninit`](crate::Stream::uninit) in each call |
//! | get pinned memory for a result | [`staging_buffer`] in each call |
//! | let the library allocate | [`allocating`] |
//! | take an argument | `impl Into<TensorView>` for one rank, [`IntoView`] for several |
//! | name a set of element types | [`element`](crate::element) |
//! | check that the library has kernels for the GPU | [`KernelFiles`], [`check_built_in_kernels`] |
//! | notice a launch that failed | [`check_launches`] |
//! | make a call that blocks | [`refuse_during_capture`] first |
//! | make a call in which the library frees memory | hold what [`await_freeing`] gives |
//!
//! Scratch memory needs no bookkeeping. The allocator gives the same block to the next call with
//! no wait, and a graph owns the blocks that were allocated while it was captured. Keep a buffer
//! in a handle or plan only if the library remembers its address or its contents, and then use it
//! within one submission, because a graph's replay may come between two.
//!
//! Convert a user's arguments before any lock or check, since their `From` may run any code.
//!
//! # The skeleton of a library crate
//!
//! | file | holds |
//! | --- | --- |
//! | `handle.rs` | the handle, `version`, and the way out to raw calls |
//! | `element.rs` | the element types, and the C functions or constants for each |
//! | `descriptor.rs` | the library's other objects |
//! | one for each family of routines | their checks and calls, and their plans |
//! | `defects.rs` or `defects/` | the detours around the library's defects |
//!
//! A handle is `Clone`, `Send` and `Sync`. A plan is `Send` and `Sync`, and its `run` takes `&self`
//! and queues work on the stream that it was made for.
//!
//! ```
//! use hip::interop::{Binding, Object, StreamHandle};
//! use hip::{Result, SliceMut, Stream, call, sys};
//!
//! /// HIP's own memory pool stands in for a library's handle here.
//! #[derive(Clone, Debug)]
//! struct Filler(StreamHandle<sys::ihipMemPoolHandle_t>);
//!
//! impl Filler {
//!     fn new(stream: &Stream) -> Result<Self> {
//!         let mut settings = sys::hipMemPoolProps::default();
//!         settings.allocType = sys::hipMemAllocationType::hipMemAllocationTypePinned;
//!         settings.location.type_ = sys::hipMemLocationType::hipMemLocationTypeDevice;
//!         // SAFETY: the two functions are a pair, and the settings are alive.
//!         let create = || unsafe {
//!             Object::new(|out| call!(sys::hipMemPoolCreate(out, &settings)), &sys::hipMemPoolDestroy)
//!         };
//!         StreamHandle::new(stream, "the filler", Binding::PerCall, (), create).map(Self)
//!     }
//!
//!     fn fill<'a>(&self, value: u8, bytes: impl Into<SliceMut<'a, u8>>) -> Result<()> {
//!         let bytes = bytes.into();
//!         let (len, mut call) = (bytes.len(), self.0.submit()?);
//!         let (start, stream) = (call.work.write(bytes)?, call.work.raw_stream());
//!         // SAFETY: `start` is writable for `len` bytes by work on that stream.
//!         unsafe { call!(sys::hipMemsetAsync(start.cast(), value.into(), len, stream)) }
//!     }
//! }
//! # hip::platform::allow_cpu_fallback();
//! # let stream = hip::Device::best()?.new_stream()?;
//! # let mut bytes = stream.zeros::<u8>(2)?;
//! # Filler::new(&stream)?.fill(9, &mut bytes)?;
//! # assert_eq!(stream.download(&bytes)?, [9; 2]);
//! # Ok::<(), hip::Error>(())
//! ```

mod handle;
mod operand;

pub use handle::{Binding, HandleCall, HandleGuard, SetStream, StreamHandle};
pub use operand::{Borrow, IntoView};

pub use crate::allocator::allocating;
pub use crate::installed::{KernelFiles, check_built_in_kernels, check_launches, no_kernels};
pub use crate::memory::{alias, assume_unique, staging_buffer};
pub use crate::queue::guards::{
    DeferFrees, Freeing, await_freeing, is_capturing, refuse_during_capture,
};
pub use crate::runtime::{Handle, output, parse_version, split_version};
pub use crate::sync::{Lock, LockGuard};
pub use crate::work::{Destroy, Object, Resource, Submission};

// For `call!` and this project's library crates, and no part of the interface.
#[doc(hidden)]
pub use crate::installed::check_archives;
#[doc(hidden)]
pub use crate::map::{
    cache::{BLOCK, Cache as KernelCache, Kernel},
    scalar::Type,
    source::{PRELUDE, narrow_type},
};
#[doc(hidden)]
pub use crate::memory::{Purpose, lend};
#[doc(hidden)]
pub use crate::queue::poison::{poison, take_poison};
#[doc(hidden)]
pub use crate::runtime::{Callable, check, explain_missing_kernels, function};
#[doc(hidden)]
pub use crate::transfer::try_collect;
