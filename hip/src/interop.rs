//! Calling C code with this crate's streams and buffers, under this crate's guarantees.
//!
//! The library crates are built on this module, and so can a wrapper of yours be. Open a
//! [`Submission`], take each operand's pointer from it, make the C call on its stream, and drop
//! it. A C object that queued work needs lives in a [`Resource`], and one that threads share
//! in a [`Lock`].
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

pub use crate::graph::{is_capturing, refuse_during_capture};
pub use crate::lock::{Lock, LockGuard};
pub use crate::memory::{alias, assume_unique};
pub use crate::order::{DeferFrees, Resource, Submission};
pub use crate::runtime::{Handle, output};

// For `call!` and this project's library crates, and no part of the interface.
#[doc(hidden)]
pub use crate::installed::{
    KernelFiles, check_archives, check_built_in_kernels, check_launches, no_kernels,
};
#[doc(hidden)]
pub use crate::map::{
    cache::{BLOCK, Cache as KernelCache, Kernel},
    scalar::Type,
    source::{PRELUDE, narrow_type},
};
#[doc(hidden)]
pub use crate::memory::{Purpose, lend};
#[doc(hidden)]
pub use crate::order::reaper::{Freeing, await_freeing};
#[doc(hidden)]
pub use crate::order::spoilage::{spoil_results, take_spoilage};
#[doc(hidden)]
pub use crate::runtime::{Callable, check, explain_missing_kernels, function, parse_version};
#[doc(hidden)]
pub use crate::transfer::try_collect;
