//! C enums, and error types that hold one and yet explain themselves.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::thread::LocalKey;

use hip::{Error, ErrorKind};

thread_local! {
    /// The cause of the thread's latest failure with each status, by the status's name.
    static CAUSES: RefCell<BTreeMap<&'static str, Error>> = const { RefCell::new(BTreeMap::new()) };
}

pub(crate) fn remember(status: &'static str, cause: Error) {
    // A thread that is ending prints the status alone.
    let _ = CAUSES.try_with(|causes| causes.borrow_mut().insert(status, cause));
}

pub(crate) fn cause(status: &str) -> Option<Error> {
    CAUSES
        .try_with(|causes| causes.borrow().get(status).cloned())
        .ok()?
}

pub(crate) fn invalid(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

pub(crate) fn unsupported(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

/// Uses a thread-local. A thread that is ending may have lost it, and a panic there would abort.
pub(crate) fn local<T, R>(
    key: &'static LocalKey<RefCell<T>>,
    work: impl FnOnce(&mut T) -> R,
) -> hip::Result<R> {
    key.try_with(|value| work(&mut value.borrow_mut()))
        .map_err(|_| unsupported("a thread that is ending has no groups or captures"))
}

/// A size that C passes as a signed integer.
pub(crate) fn size(value: impl Into<i128>, what: &str) -> hip::Result<usize> {
    let value = value.into();
    let fits = isize::try_from(value)
        .ok()
        .and_then(|value| value.try_into().ok());
    fits.ok_or_else(|| invalid(format_args!("{what} is {value}, which is not a size")))
}

/// An error type of cudarc's. It has no `From<hip::Error>`, since a second conversion would stop
/// `?` from inferring types in users' closures.
pub(crate) trait Status {
    /// The error for `cause`, which the thread remembers.
    fn of(cause: Error) -> Self;
}

/// Turns a result of ours into one of cudarc's.
pub(crate) trait WithStatus<T> {
    fn status<E: Status>(self) -> Result<T, E>;
}

impl<T> WithStatus<T> for hip::Result<T> {
    #[inline]
    fn status<E: Status>(self) -> Result<T, E> {
        self.map_err(E::of)
    }
}

/// Declares C enums as Rust ones, which is what cudarc's users match on.
macro_rules! c_enums {
    ($($(#[$meta:meta])* $name:ident $(| $alias:ident)*: $repr:ty {
        $($variant:ident = $value:expr),* $(,)?
    })*) => {$(
        $(#[$meta])*
        #[repr($repr)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $(
                #[doc = concat!("The constant of this name in CUDA, ", stringify!($value), ".")]
                $variant = $value,
            )*
        }

        #[allow(dead_code, reason = "only some enums are statuses")]
        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(crate) fn c_name(self) -> &'static std::ffi::CStr {
                let name = match self {
                    $(Self::$variant => concat!(stringify!($variant), "\0")),*
                };
                std::ffi::CStr::from_bytes_until_nul(name.as_bytes()).unwrap_or_default()
            }

            pub(crate) fn name(self) -> &'static str {
                self.c_name().to_str().unwrap_or_default()
            }
        }

        $(pub use self::$name as $alias;)*
    )*};
}

/// Declares the error type of a library. `$classify` gives the status for a `&hip::Error`.
macro_rules! error_type {
    ($name:ident($status:ty), $classify:expr) => {
        /// A failure's status. See [the crate's page](crate#errors) for its cause.
        #[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
        #[error("{self:?}")]
        pub struct $name(pub $status);

        impl $name {
            /// The error with `status`, which was caused by `cause`.
            pub(crate) fn new(status: $status, cause: hip::Error) -> Self {
                $crate::status::remember(status.name(), cause);
                Self(status)
            }
        }

        impl $crate::status::Status for $name {
            fn of(cause: hip::Error) -> Self {
                let classify: fn(&hip::Error) -> $status = $classify;
                Self::new(classify(&cause), cause)
            }
        }

        impl From<$name> for hip::Error {
            fn from(error: $name) -> Self {
                let name = error.0.name();
                $crate::status::cause(name)
                    .unwrap_or_else(|| Self::new(hip::ErrorKind::Vendor, name))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({:?})", stringify!($name), self.0)?;
                $crate::status::cause(self.0.name()).map_or(Ok(()), |cause| write!(f, ": {cause}"))
            }
        }
    };
}

/// Gives a status whose success is 0 its `result` method.
macro_rules! status_result {
    ($status:ty => $error:ident) => {
        impl $status {
            /// Turns any status but success into an error.
            pub fn result(self) -> std::result::Result<(), $error> {
                if self as u32 == 0 {
                    Ok(())
                } else {
                    Err($error(self))
                }
            }
        }
    };
}

pub(crate) use {c_enums, error_type, status_result};

/// The groups of causes that every library has a status for.
#[derive(Clone, Copy)]
pub(crate) enum Class {
    Absent,
    Invalid,
    Memory,
    Unsupported,
    Other,
}

impl Class {
    pub(crate) fn of(error: &Error) -> Self {
        use ErrorKind::*;
        match error.kind() {
            LibraryNotFound | UnsupportedVersion | PlatformUnavailable | NoDevice => Self::Absent,
            InvalidArgument | ShapeMismatch | OutOfBounds | Overflow | WrongDevice => Self::Invalid,
            OutOfMemory => Self::Memory,
            Unsupported | MissingSymbol | MissingKernels | Capture => Self::Unsupported,
            _ => Self::Other,
        }
    }
}
