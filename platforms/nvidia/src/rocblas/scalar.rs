//! Scalar arguments, such as alpha and beta.

use std::ffi::c_void;

use super::handle::Handle;
use super::{Outcome, present};

/// The bytes of a scalar of any type, aligned as CUDA's complex types are.
#[repr(align(16))]
#[derive(Clone, Copy, Default)]
pub(super) struct Aligned([u8; 16]);

/// A scalar argument. One on the host is copied, since cuBLAS asks for more alignment than rocBLAS.
#[derive(Clone, Copy)]
pub(super) enum Scalar {
    Host(Aligned),
    Device(*const c_void),
}

impl Scalar {
    /// Takes the scalar of `bytes` bytes at `address`, by the handle's pointer mode.
    ///
    /// # Safety
    /// In host mode, `address` is null or readable for `bytes`.
    #[inline]
    pub(super) unsafe fn new(
        handle: &Handle,
        address: *const c_void,
        bytes: usize,
    ) -> Outcome<Self> {
        present(address)?;
        if !handle.scalars_on_host() {
            return Ok(Self::Device(address));
        }
        let mut value = [0; 16];
        // SAFETY: it is not null, so the caller vouches for it.
        value[..bytes]
            .copy_from_slice(unsafe { std::slice::from_raw_parts(address.cast(), bytes) });
        Ok(Self::Host(Aligned(value)))
    }

    /// Whether it is on the host and all of its bits are zero.
    #[inline]
    pub(super) fn is_known_zero(&self) -> bool {
        matches!(self, Self::Host(Aligned(bytes)) if *bytes == [0; 16])
    }

    /// The pointer to give cuBLAS, valid while `self` stays where it is.
    #[inline]
    pub(super) fn as_ptr<T>(&self) -> *const T {
        match self {
            Self::Host(value) => value.0.as_ptr().cast(),
            Self::Device(address) => address.cast(),
        }
    }
}
