//! What the libraries' C functions have in common: their statuses, and handles that are boxes.

/// [`stand_in::entries!`] for a library whose functions need nothing around them.
macro_rules! entries {
    ($sys:ident: $($rest:tt)*) => { stand_in::entries!($sys by $crate::entry::run: $($rest)*) };
}

/// Runs the body of a C function. A status type's default is success.
#[inline]
pub(crate) fn run<S: Default>(_name: &str, body: impl FnOnce() -> Result<(), S>) -> S {
    body().err().unwrap_or_default()
}

/// Defines a library's helpers for pointers, of which it may use only some. Each gives the status
/// `$null` for a null pointer.
macro_rules! pointers {
    ($null:expr) => {
        /// Stores an out-parameter.
        ///
        /// # Safety
        /// `out` is null or writable.
        #[inline]
        #[allow(dead_code)]
        unsafe fn put<T>(out: *mut T, value: T) -> Outcome {
            // SAFETY: the same contract.
            unsafe { crate::hip::put(out, value) }.or(Err($null))
        }

        /// Stores a handle to the value that `make` gives, which runs only if `out` is not null.
        ///
        /// # Safety
        /// `out` is null or writable.
        #[allow(dead_code)]
        unsafe fn create<T, P>(out: *mut *mut P, make: impl FnOnce() -> Outcome<T>) -> Outcome {
            let out = std::ptr::NonNull::new(out).ok_or($null)?;
            let handle = Box::into_raw(Box::new(make()?));
            // SAFETY: it is not null, so the caller vouches for it.
            unsafe { out.write(handle.cast()) };
            Ok(())
        }

        /// [`create`] for a value that starts with its defaults.
        ///
        /// # Safety
        /// `out` is null or writable.
        #[allow(dead_code)]
        unsafe fn create_default<T: Default, P>(out: *mut *mut P) -> Outcome {
            // SAFETY: the same contract.
            unsafe { create(out, || Ok(T::default())) }
        }

        /// The value behind a handle.
        ///
        /// # Safety
        /// `handle` is null, or points to a live `T` that nothing else is using.
        #[inline]
        #[allow(dead_code)]
        unsafe fn object<'a, T>(handle: *const impl Sized) -> Outcome<&'a mut T> {
            // SAFETY: the caller's promise.
            unsafe { handle.cast::<T>().cast_mut().as_mut() }.ok_or($null)
        }

        /// Drops the value behind a handle.
        ///
        /// # Safety
        /// `handle` is null, or a `T` from [`create`] that is never used again.
        #[allow(dead_code)]
        unsafe fn destroy<T, P>(handle: *mut P) -> Outcome {
            // SAFETY: the caller's promise.
            unsafe { object::<T>(handle).map(|value| drop(Box::from_raw(value))) }
        }
    };
}
