//! Owning an object of a C library.

use std::fmt;

use rocm_core::{Function, Status};

use crate::allocator::allocating;
use crate::runtime::{Handle, output};
use crate::{Result, call};

/// A -sys function that destroys a `T`, such as `&sys::rocsparse_destroy_handle`.
pub trait Destroy<T>: Sync {
    /// Calls the function, and ignores its status.
    ///
    /// # Safety
    /// `raw` is alive, and nothing uses it afterwards.
    unsafe fn destroy(&self, raw: *mut T);
}

macro_rules! destructors {
    ($($pointer:ty),*) => {$(
        impl<T, S: Status> Destroy<T> for Function<unsafe extern "C" fn($pointer) -> S>
        where
            Self: Sync,
        {
            unsafe fn destroy(&self, raw: *mut T) {
                // SAFETY: the caller's promise.
                let _ = unsafe { call!((self)(raw)) };
            }
        }
    )*};
}

destructors!(*mut T, *const T);

/// The owner of a C library's object, which a drop destroys at once.
///
/// That suits a descriptor, which lives on the host. Put an object that queued work needs, or
/// whose destructor frees device memory, in a [`Resource`](super::Resource).
pub struct Object<T: 'static> {
    raw: Handle<T>,
    destroy: &'static dyn Destroy<T>,
}

impl<T> Object<T> {
    /// Makes an object with a call that has an out-parameter. The call is [`allocating`], so it
    /// may be made twice.
    ///
    /// # Errors
    /// Those of `create`.
    ///
    /// # Safety
    /// If `create` succeeds, it has stored a new object that `destroy` frees.
    #[inline]
    pub unsafe fn new(
        mut create: impl FnMut(*mut *mut T) -> Result<()>,
        destroy: &'static dyn Destroy<T>,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { allocating(|| output(&mut create)).map(|raw| Self::from_raw(raw, destroy)) }
    }

    /// Takes over an object.
    ///
    /// # Safety
    /// `raw` is alive, has no other owner, and is freed by `destroy`.
    #[inline]
    pub unsafe fn from_raw(raw: *mut T, destroy: &'static dyn Destroy<T>) -> Self {
        let raw = Handle::new(raw);
        Self { raw, destroy }
    }

    /// The pointer that C functions take, valid while `self` lives.
    #[inline]
    pub fn as_raw(&self) -> *mut T {
        self.raw.get()
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        // SAFETY: the constructors' callers promised that `self` is its only owner.
        unsafe { self.destroy.destroy(self.as_raw()) }
    }
}

impl<T> fmt::Debug for Object<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_raw().fmt(f)
    }
}

// `destroy` is a static with no state but a resolved address, which a panic cannot tear.
impl<T> std::panic::UnwindSafe for Object<T> {}
impl<T> std::panic::RefUnwindSafe for Object<T> {}
