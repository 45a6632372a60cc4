//! A device's adjustable limits.

use hip_sys as sys;

use crate::queue::guards::NoCapture;
use crate::runtime::output;
use crate::{Device, Result, call};

/// A per-device amount of memory, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "hipLimit_t")]
pub enum Limit {
    /// Each thread's stack, for kernels whose need is not known when they are compiled.
    StackSize,
    /// The heap behind `malloc` in kernels.
    MallocHeapSize,
    /// The scratch memory that may stay assigned to a queue between launches.
    Scratch,
    /// The least that [`Self::Scratch`] can be. It cannot be set.
    ScratchMin,
    /// The most that [`Self::Scratch`] can be. It cannot be set.
    ScratchMax,
}

impl Limit {
    fn as_raw(self) -> sys::hipLimit_t {
        match self {
            Self::StackSize => sys::hipLimit_t::hipLimitStackSize,
            Self::MallocHeapSize => sys::hipLimit_t::hipLimitMallocHeapSize,
            Self::Scratch => sys::hipLimit_t::hipExtLimitScratchCurrent,
            Self::ScratchMin => sys::hipLimit_t::hipExtLimitScratchMin,
            Self::ScratchMax => sys::hipLimit_t::hipExtLimitScratchMax,
        }
    }
}

impl Device {
    /// The value of a limit.
    ///
    /// # Errors
    /// If the device has no such limit.
    #[doc(alias = "hipDeviceGetLimit")]
    pub fn limit(&self, limit: Limit) -> Result<usize> {
        self.make_current()?;
        // SAFETY: on success the call has written its one output.
        let value = unsafe { output(|out| call!(sys::hipDeviceGetLimit(out, limit.as_raw()))) };
        value.map_err(|error| error.context(format_args!("reading {limit:?} of {self}")))
    }

    /// Changes a limit.
    ///
    /// # Errors
    /// If the device has no such limit or refuses the value, or during graph capture.
    #[doc(alias = "hipDeviceSetLimit")]
    pub fn set_limit(&self, limit: Limit, bytes: usize) -> Result<()> {
        let _no_capture = NoCapture::enter("Device::set_limit")?;
        self.make_current()?;
        // SAFETY: it takes integers only.
        let set = unsafe { call!(sys::hipDeviceSetLimit(limit.as_raw(), bytes)) };
        set.map_err(|error| error.context(format_args!("setting {limit:?} of {self} to {bytes}")))
    }
}
