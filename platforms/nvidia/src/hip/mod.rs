//! The HIP runtime on the CUDA driver. Modules and launches are in [`crate::hiprtc`].
//!
//! The caller of each export keeps the C contract of the HIP function of its name.

mod copy;
mod device;
mod event;
mod graph;
mod memory;
mod pool;
mod properties;
mod status;
mod stream;

use rocm_core::Export;

pub(crate) use status::{Outcome, answer, on_device, put};

pub(crate) fn exports() -> Vec<Export> {
    [
        copy::exports(),
        device::exports(),
        event::exports(),
        graph::exports(),
        memory::exports(),
        pool::exports(),
        properties::exports(),
        status::exports(),
        stream::exports(),
    ]
    .concat()
}

/// Defines HIP functions that are a driver function with the same arguments and contract.
macro_rules! forward {
    ($($name:ident => $driver:ident($($argument:ident: $type:ty),* $(,)?);)*) => {$(
        unsafe extern "C" fn $name($($argument: $type),*) -> hip_sys::hipError_t {
            // SAFETY: the caller keeps HIP's contract, which is also the driver's.
            $crate::hip::on_device(|| unsafe { $driver($($argument),*) }.check())
        }
    )*};
}
pub(crate) use forward;
