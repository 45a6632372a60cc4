//! Factors such as alpha and beta.

use hip::storage::Storage;
use hip::{Result, Slice, Span};

use crate::argument::Factor;
use crate::call::check_factor;
use crate::{Number, Vectors};

/// A factor: a plain number, or a buffer or slice of one element on the device.
///
/// One on the device is read when the work runs, so it can be an earlier routine's result. The
/// factors of one call are all on the host or all on the device.
#[derive(Debug)]
#[doc(alias = "rocblas_set_pointer_mode")]
pub struct Scalar<'a, T>(Place<'a, T>);

#[derive(Debug)]
enum Place<'a, T> {
    Host(T),
    Device(Vectors<'a, T>),
}

impl<T: Number> Scalar<'_, T> {
    /// Checks its length early, for a routine that queues other work first.
    pub(crate) fn check(&self) -> Result<()> {
        match &self.0 {
            Place::Host(_) => Ok(()),
            Place::Device(value) => check_factor(&value.layout),
        }
    }

    pub(crate) fn is_zero_on_host(&self) -> bool {
        matches!(self.0, Place::Host(value) if value == T::default())
    }

    #[inline]
    pub(crate) fn factor(&self) -> Factor<'_, T> {
        match &self.0 {
            Place::Host(value) => Factor::host(value),
            Place::Device(value) => Factor::device(value.array()),
        }
    }
}

impl<T: Number> From<T> for Scalar<'_, T> {
    #[inline]
    fn from(value: T) -> Self {
        Self(Place::Host(value))
    }
}

impl<'a, T: Number> From<Slice<'a, T>> for Scalar<'a, T> {
    fn from(value: Slice<'a, T>) -> Self {
        Self(Place::Device(value.into()))
    }
}

impl<'a, T: Number, S: Storage> From<&'a Span<T, S>> for Scalar<'a, T> {
    fn from(value: &'a Span<T, S>) -> Self {
        Slice::from(value).into()
    }
}
