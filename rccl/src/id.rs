//! The name under which ranks meet.

use std::fmt;

use hip::interop::output;
use hip::{Result, call};

use crate::{defects, sys};

/// The name under which the ranks of a new communicator meet.
///
/// One process makes it, and hands its bytes to the others for
/// [`Communicator::join`](crate::Communicator::join). It serves one communicator.
#[derive(Clone, Copy, PartialEq, Eq)]
#[doc(alias = "ncclUniqueId")]
pub struct UniqueId([u8; Self::LEN]);

impl UniqueId {
    /// Its length in bytes.
    pub const LEN: usize = sys::NCCL_UNIQUE_ID_BYTES as usize;

    /// Makes a new one. This process has to live until all ranks have joined.
    ///
    /// # Errors
    /// If RCCL cannot be loaded, refuses to start, or finds no network interface.
    #[doc(alias = "ncclGetUniqueId")]
    pub fn new() -> Result<Self> {
        // SAFETY: on success the call has written its one output.
        let raw = unsafe { output(|out| call!(sys::ncclGetUniqueId(out))) };
        let raw = defects::explain(raw)?;
        Ok(Self(raw.internal.map(|byte| byte.to_ne_bytes()[0])))
    }

    /// The one that gave these bytes.
    pub fn from_bytes(bytes: [u8; Self::LEN]) -> Self {
        Self(bytes)
    }

    /// Its bytes, to send to another process.
    pub fn as_bytes(&self) -> &[u8; Self::LEN] {
        &self.0
    }

    /// The C value.
    pub fn as_raw(&self) -> sys::ncclUniqueId {
        let internal = self.0.map(|byte| std::ffi::c_char::from_ne_bytes([byte]));
        sys::ncclUniqueId { internal }
    }
}

/// The bytes admit their holder to the communicator, so they are not shown.
impl fmt::Debug for UniqueId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UniqueId").finish_non_exhaustive()
    }
}
