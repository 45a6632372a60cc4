//! C functions that resolve on first use.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::{Library, Result, platform};

static RESOLVED: Mutex<Vec<(Library, &'static str)>> = Mutex::new(Vec::new());

/// Every function that this process has resolved so far, in order of first use.
pub fn resolved_symbols() -> Vec<(Library, &'static str)> {
    RESOLVED
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .clone()
}

/// A C function's name and address, without its signature.
#[derive(Debug)]
pub struct Symbol {
    library: Library,
    name: &'static str,
    since: Option<&'static str>,
    address: AtomicPtr<c_void>,
}

impl Symbol {
    /// The library that exports it.
    pub fn library(&self) -> Library {
        self.library
    }

    /// Its exported name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The ROCm release that added it, where that is known to be later than 7.0.
    pub fn since(&self) -> Option<&'static str> {
        self.since
    }

    /// Its address on this process's platform.
    ///
    /// # Errors
    /// If the platform, the library or the function is missing.
    #[inline]
    pub fn address(&self) -> Result<*mut c_void> {
        let address = self.address.load(Ordering::Acquire);
        if address.is_null() {
            self.resolve()
        } else {
            Ok(address)
        }
    }

    #[cold]
    fn resolve(&self) -> Result<*mut c_void> {
        let address = platform::resolve(self)?.as_ptr();
        if self.address.swap(address, Ordering::AcqRel).is_null() {
            let mut resolved = RESOLVED.lock().unwrap_or_else(PoisonError::into_inner);
            resolved.push((self.library, self.name));
        }
        Ok(address)
    }
}

/// A C function of pointer type `F`. The -sys crates hold one static of this type per function.
pub struct Function<F> {
    symbol: Symbol,
    signature: PhantomData<F>,
}

impl<F: Copy> Function<F> {
    /// Declares a function, with the ROCm release that added it if that is later than 7.0.
    ///
    /// # Safety
    /// `F` is an `unsafe extern "C" fn` pointer type, and the signature of `name` in `library`.
    pub const unsafe fn new(
        library: Library,
        name: &'static str,
        since: Option<&'static str>,
    ) -> Self {
        let address = AtomicPtr::new(std::ptr::null_mut());
        Self {
            symbol: Symbol {
                library,
                name,
                since,
                address,
            },
            signature: PhantomData,
        }
    }

    /// The function pointer. After the first call this is one atomic load.
    ///
    /// # Errors
    /// If the platform, the library or the function is missing.
    #[inline]
    pub fn get(&self) -> Result<F> {
        let address = self.symbol.address()?;
        // SAFETY: the address is not null, libraries are never unloaded, and `new`'s caller
        // vouched that `F` is this function's pointer type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }

    /// Pairs this function with a stand-in platform's version of it. The compiler checks that
    /// their signatures agree.
    pub fn export(&self, implementation: F) -> Export {
        // SAFETY: `new`'s caller vouched that `F` is a function pointer.
        let address = unsafe { std::mem::transmute_copy(&implementation) };
        Export {
            name: self.symbol.name,
            address,
        }
    }
}

impl<F> Deref for Function<F> {
    type Target = Symbol;

    fn deref(&self) -> &Symbol {
        &self.symbol
    }
}

impl<F> fmt::Debug for Function<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.symbol.fmt(f)
    }
}

/// A stand-in platform's version of one C function; see [`Function::export`].
#[derive(Clone, Copy, Debug)]
pub struct Export {
    pub(crate) name: &'static str,
    pub(crate) address: unsafe extern "C" fn(),
}

impl Export {
    /// The exported name of the function that it stands in for.
    pub fn name(&self) -> &'static str {
        self.name
    }
}

/// Builds a stand-in platform's table of [`Export`]s for one -sys crate.
///
/// `exports!(hip_sys: hipMalloc, hipFree)` exports the functions of those names in scope, and
/// `rocblas_sgemm = gemm::<f32>` exports another function under a C name.
#[macro_export]
macro_rules! exports {
    ($sys:ident: $($name:ident $(= $function:expr)?),* $(,)?) => {
        ::std::vec![$($sys::$name.export($crate::exports!(@pick $name $($function)?))),*]
    };
    (@pick $name:ident) => { $name };
    (@pick $name:ident $function:expr) => { $function };
}
