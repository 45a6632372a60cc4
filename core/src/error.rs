//! The one error type of all `rocm` crates.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use crate::Library;

/// The result of a fallible call in any `rocm` crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong, for programs that react to an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A library is not installed, or could not be opened.
    LibraryNotFound,
    /// A library is installed in a version that these crates cannot use.
    UnsupportedVersion,
    /// The installed version of a library lacks a function.
    MissingSymbol,
    /// The platform asked for is unknown, not built in, or absent from this machine.
    PlatformUnavailable,
    /// There is no such device, or it cannot be reached.
    NoDevice,
    /// A library or code object has no kernels for the device.
    MissingKernels,
    /// The platform, device or library does not offer the operation.
    Unsupported,
    /// An argument is not acceptable.
    InvalidArgument,
    /// The operands' shapes or lengths do not agree, or their shapes or strides are not a plan's.
    ShapeMismatch,
    /// An index, range or stride reaches outside its memory, or an array has no such axis.
    OutOfBounds,
    /// A size does not fit the integer type that has to hold it.
    Overflow,
    /// An operand lives on another device than the stream.
    WrongDevice,
    /// Memory ran out.
    OutOfMemory,
    /// The call is not allowed during graph capture, or the capture failed.
    Capture,
    /// Something else holds what the call needs.
    Busy,
    /// Device code did not compile.
    Compile,
    /// A deadline passed.
    Timeout,
    /// A file or connection failed.
    Io,
    /// The device faulted. Every later call on it fails; only a new process recovers.
    DeviceFault,
    /// Any other failure that a vendor library reported; see [`Error::vendor_status`].
    Vendor,
    /// A matrix is singular.
    Singular {
        /// Which matrix of the batch, from 0.
        batch: usize,
        /// The first zero on the factor's diagonal, from 0.
        index: usize,
    },
    /// A matrix is not positive definite.
    NotPositiveDefinite {
        /// Which matrix of the batch, from 0.
        batch: usize,
        /// The order of the first leading minor that is not positive.
        order: usize,
    },
    /// An iteration did not converge.
    NotConverged {
        /// Which matrix of the batch, from 0.
        batch: usize,
    },
    /// A sparse factorisation or solve met a missing or zero diagonal entry.
    ZeroPivot {
        /// Its row, from 0.
        row: usize,
    },
}

/// The status that a vendor function returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VendorStatus {
    /// The function's library.
    pub library: Library,
    /// The function's C name.
    pub function: &'static str,
    /// The numeric status.
    pub code: i64,
    /// The status's C name, unless it is newer than the bindings.
    pub name: Option<&'static str>,
}

impl fmt::Display for VendorStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.unwrap_or("an unknown status");
        write!(f, "{} returned {name} ({})", self.function, self.code)
    }
}

/// A failure: what was attempted, why it failed, and what to do about it.
///
/// `Debug` prints the same text as `Display`, so `fn main() -> Result<()>` reads well. If another
/// error caused it, that one's text is part of the message, and
/// [`source`](std::error::Error::source) gives the error itself, to be downcast.
#[derive(Clone)]
pub struct Error(Box<Details>);

// A derived `source` would give the `Arc`, which cannot be downcast to the cause.
impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_ref()?.0.as_ref())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.hint()
            .map_or(Ok(()), |hint| write!(f, "\n  help: {hint}"))
    }
}

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    vendor: Option<VendorStatus>,
    /// It is only ever read, so a panic cannot leave it half changed.
    source: Option<Arc<AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>>>,
}

impl Error {
    /// An error of `kind`, where `message` names the cause.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            hint: None,
            vendor: None,
            source: None,
        }))
    }

    /// An error of `kind` with the message of `cause`, which becomes its
    /// [`source`](std::error::Error::source).
    #[cold]
    pub fn caused_by(
        kind: ErrorKind,
        cause: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        let mut error = Self::new(kind, &cause);
        error.0.source = Some(Arc::new(AssertUnwindSafe(Box::new(cause))));
        error
    }

    #[cold]
    pub(crate) fn from_vendor(kind: ErrorKind, status: VendorStatus) -> Self {
        let mut error = Self::new(kind, status);
        error.0.vendor = Some(status);
        error
    }

    /// Puts what was being attempted, such as a routine and its shapes, before the message.
    #[must_use]
    #[cold]
    pub fn context(mut self, attempt: impl fmt::Display) -> Self {
        self.0.message = format!("{attempt}: {}", self.0.message);
        self
    }

    /// Says what the user can do about it, replacing any earlier hint.
    #[must_use]
    #[cold]
    pub fn with_hint(mut self, hint: impl fmt::Display) -> Self {
        self.0.hint = Some(hint.to_string());
        self
    }

    /// Changes the kind, for a caller that knows more than the vendor's status tells.
    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The attempt and the cause, without the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The vendor function that failed and its status, if one did.
    pub fn vendor_status(&self) -> Option<VendorStatus> {
        self.0.vendor
    }

    /// Whether the device faulted. After any other error it can still be used.
    pub fn is_device_fault(&self) -> bool {
        self.0.kind == ErrorKind::DeviceFault
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;
    use std::io;
    use std::panic::{RefUnwindSafe, UnwindSafe};

    use super::{Error, ErrorKind, Result};

    #[test]
    fn the_cause_is_printed_and_can_be_downcast() {
        fn copy<T: Clone + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>(error: &T) -> T {
            error.clone()
        }
        let cause = io::Error::new(io::ErrorKind::StorageFull, "the disk is full");
        let error = Error::caused_by(ErrorKind::Io, cause).context("saving");
        let error = copy(&error.with_hint("free some"));
        assert_eq!(
            error.to_string(),
            "saving: the disk is full\n  help: free some"
        );
        let cause: &io::Error = error.source().unwrap().downcast_ref().unwrap();
        assert_eq!(cause.kind(), io::ErrorKind::StorageFull);
        assert!(Error::new(ErrorKind::Io, "no cause").source().is_none());
        assert_eq!(size_of::<Result<()>>(), size_of::<usize>());
    }
}
