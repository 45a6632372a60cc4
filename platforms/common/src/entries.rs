//! C functions made from Rust functions that return a `Result`.

use std::ptr::NonNull;

use rocm_core::{Export, Function};

/// Builds a table of exports from Rust functions that take the C functions' arguments and return
/// `Result<(), Status>`.
///
/// `entries!(hip_sys by call: hipMalloc, hipFree = free)` exports `hipMalloc` and `free` under the
/// names on the left. Each C function returns `call(name, body)`, where `body` runs the Rust one.
#[macro_export]
macro_rules! entries {
    ($sys:ident by $enter:path: $($name:ident $(= $body:expr)?),* $(,)?) => {
        ::std::vec![$($crate::Signature::export_with(&$sys::$name, |arguments| {
            let function = &$sys::$name;
            let body = $crate::Signature::body(function, $crate::entries!(@pick $name $($body)?));
            // SAFETY: only the C function runs this closure, and its caller keeps the C contract.
            let run = || unsafe { $crate::Signature::apply(function, body, arguments) };
            $enter(stringify!($name), run)
        })),*]
    };
    (@pick $name:ident) => { $name };
    (@pick $name:ident $body:expr) => { $body };
}

/// The signature of a C function that returns a status, for [`entries!`].
pub trait Signature {
    /// Its arguments, as a tuple.
    type Arguments;
    /// What it returns.
    type Status;
    /// A pointer to a Rust function with those arguments, whose error is a status.
    type Body;

    /// Coerces a function or a closure to that pointer.
    fn body(&self, body: Self::Body) -> Self::Body {
        body
    }

    /// Calls `body`.
    ///
    /// # Errors
    /// Those of `body`.
    ///
    /// # Safety
    /// The arguments meet its contract.
    unsafe fn apply(&self, body: Self::Body, with: Self::Arguments) -> Result<(), Self::Status>;

    /// Exports a C function that calls `run`, which must capture nothing.
    fn export_with<R: Fn(Self::Arguments) -> Self::Status + Copy + Sync>(&self, run: R) -> Export;
}

/// Implements [`Signature`] for functions with these arguments, and with each shorter list.
macro_rules! signatures {
    () => { signatures!(@one); };
    ($first:ident $($rest:ident)*) => {
        signatures!(@one $first $($rest)*);
        signatures!($($rest)*);
    };
    (@one $($A:ident)*) => {
        #[allow(non_snake_case)]
        impl<S, $($A),*> Signature for Function<unsafe extern "C" fn($($A),*) -> S> {
            type Arguments = ($($A,)*);
            type Status = S;
            type Body = unsafe fn($($A),*) -> Result<(), S>;

            #[inline]
            unsafe fn apply(&self, body: Self::Body, ($($A,)*): ($($A,)*)) -> Result<(), S> {
                // SAFETY: the caller's promise.
                unsafe { body($($A),*) }
            }

            fn export_with<R: Fn(($($A,)*)) -> S + Copy + Sync>(&self, _: R) -> Export {
                unsafe extern "C" fn function<R: Fn(($($A,)*)) -> S, S, $($A),*>($($A: $A),*) -> S {
                    const { assert!(size_of::<R>() == 0) };
                    // SAFETY: `R` has no bytes and is `Copy`, so any aligned address holds a copy
                    // of the value that `export_with` was given.
                    let run = unsafe { NonNull::<R>::dangling().as_ref() };
                    run(($($A,)*))
                }
                self.export(function::<R, S, $($A),*>)
            }
        }
    };
}

signatures!(A0 A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19 A20 A21 A22 A23);
