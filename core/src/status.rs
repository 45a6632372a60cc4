//! Turning a vendor's status code into an [`Error`].

use crate::{Error, ErrorKind, Result, Symbol, VendorStatus};

/// The status type of a C library. Each -sys crate implements it.
pub trait Status: Copy {
    /// The numeric value. In every ROCm library, 0 is a success.
    fn code(self) -> i64;

    /// The C name of the value, unless it is newer than the bindings.
    fn name(self) -> Option<&'static str>;

    /// The kind of failure, or `None` for a success.
    fn failure(self) -> Option<ErrorKind>;

    /// Checks the status that `function` returned.
    ///
    /// # Errors
    /// If it is a failure: an error that names the function, the code and its name.
    #[inline]
    fn check(self, function: &Symbol) -> Result<()> {
        match self.code() {
            0 => Ok(()),
            _ => check_nonzero(self, function),
        }
    }
}

#[cold]
#[inline(never)]
fn check_nonzero(status: impl Status, function: &Symbol) -> Result<()> {
    let Some(kind) = status.failure() else {
        return Ok(());
    };
    let status = VendorStatus {
        library: function.library(),
        function: function.name(),
        code: status.code(),
        name: status.name(),
    };
    Err(Error::from_vendor(kind, status))
}
