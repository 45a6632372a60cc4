//! CUDA functions that resolve on first use.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

use super::SharedLibrary;

/// The address of one function in a [`SharedLibrary`].
pub(crate) struct Symbol {
    library: &'static SharedLibrary,
    name: &'static str,
    address: AtomicPtr<c_void>,
}

impl Symbol {
    pub(crate) const fn new(library: &'static SharedLibrary, name: &'static str) -> Self {
        Self {
            library,
            name,
            address: AtomicPtr::new(ptr::null_mut()),
        }
    }

    /// The function, unless it or its library is missing. After the first call this is one load.
    ///
    /// # Safety
    /// `F` is the function's pointer type.
    #[inline]
    pub(crate) unsafe fn get<F: Copy>(&self) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        let known = NonNull::new(self.address.load(Ordering::Acquire));
        let address = known.or_else(|| self.resolve())?;
        // SAFETY: the caller vouches for the type, and libraries are never closed.
        Some(unsafe { std::mem::transmute_copy(&address) })
    }

    #[cold]
    fn resolve(&self) -> Option<NonNull<c_void>> {
        let address = self.library.address(self.name)?;
        self.address.store(address.as_ptr(), Ordering::Release);
        Some(address)
    }
}

/// Declares functions of one [`SharedLibrary`] under their exported names, `_v2` included.
///
/// The first line names the library, the type that all of the functions return, and the value that
/// one returns when it is missing. Each becomes an `unsafe fn` with the C function's contract.
///
/// ```text
/// functions! {
///     DRIVER -> CUresult, missing CUresult::NOT_SUPPORTED;
///     fn cuInit(flags: c_uint);
/// }
/// ```
macro_rules! functions {
    (
        $library:ident -> $output:ty, missing $missing:expr;
        $($(#[$attribute:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?);)*
    ) => {$(
        $(#[$attribute])*
        #[inline]
        #[allow(clippy::unused_unit)]
        pub(crate) unsafe fn $name($($argument: $type),*) -> $output {
            static SYMBOL: $crate::cuda::Symbol =
                $crate::cuda::Symbol::new(&$library, stringify!($name));
            // SAFETY: the table gives the C signature, and the caller keeps the C contract.
            unsafe {
                match SYMBOL.get::<unsafe extern "C" fn($($type),*) -> $output>() {
                    Some(function) => function($($argument),*),
                    None => $missing,
                }
            }
        }
    )*};
}
pub(crate) use functions;
