//! The driver's safe layer.

mod address;
mod context;
mod convert;
mod element;
mod event;
mod graph;
mod host;
mod launch;
mod module;
#[cfg(feature = "nvrtc")]
mod on_demand;
mod operand;
mod pointer;
mod repr;
mod slice;
mod small;
mod stream;
mod transfer;
mod unified;
mod view;

pub use super::result::DriverError;
pub(super) use address::{list_raw, reclaim};
pub use context::CudaContext;
pub(super) use context::trim_pool;
pub use event::CudaEvent;
pub use graph::CudaGraph;
pub use host::{HostSlice, PinnedHostSlice};
pub use launch::{LaunchArgs, LaunchConfig, PushKernelArg};
pub use module::{CudaFunction, CudaModule};
#[allow(unused_imports, reason = "only some libraries need it")]
pub(crate) use operand::{Operand, input, output, overlap};
pub use pointer::{DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};
pub use repr::{DeviceRepr, ValidAsZeroBits};
pub use slice::{Allocation, CudaSlice, Global};
pub use stream::CudaStream;
pub use unified::{Unified, UnifiedSlice, UnifiedView, UnifiedViewMut};
pub use view::{CudaView, CudaViewMut, View, ViewMut};
