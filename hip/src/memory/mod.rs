//! Contiguous memory that devices can use.

mod alias;
mod allocate;
mod host;
mod lend;
mod managed;
mod pinned;
mod raw;
mod span;
pub mod storage;

pub use alias::{alias, assume_unique};
pub(crate) use allocate::byte_len;
pub use allocate::staging_buffer;
pub use host::{HostMut, HostRef};
pub use lend::{Purpose, lend};
pub use managed::{Advice, Location, ManagedBuffer};
pub(crate) use span::resolve_range;
pub use span::{Buffer, PinnedBuffer, Slice, SliceMut, Span};

/// A type that device memory can hold: any [`bytemuck::Pod`].
///
/// That covers the integers and floats, `f16` and `bf16` (with the `half` feature),
/// [`Complex`](crate::Complex), arrays, and your own `#[repr(C)]` structs that derive `Pod`.
/// Every bit pattern must be a value, so `bool`, enums and references are ruled out.
pub trait Element: bytemuck::Pod + Send + Sync {}

impl<T: bytemuck::Pod + Send + Sync> Element for T {}
