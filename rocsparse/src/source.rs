//! Arrays that a matrix or vector is built from.

use std::borrow::Cow;

use hip::storage::Storage;
use hip::{Buffer, Element, Result, Slice, Span, Stream};

/// An array on the host or on a device: a reference to a slice, array, `Vec` or buffer.
///
/// What is built from it has a copy of its own.
#[derive(Debug)]
pub struct Source<'a, T: Element>(Place<'a, T>);

#[derive(Debug)]
enum Place<'a, T: Element> {
    Host(&'a [T]),
    Device(Slice<'a, T>),
}

impl<'a, T: Element> Source<'a, T> {
    /// Indices are validated and uploaded from this one copy, so nothing can change them between.
    pub(crate) fn on_host(self, stream: &Stream) -> Result<Cow<'a, [T]>> {
        match self.0 {
            Place::Host(values) => Ok(Cow::Borrowed(values)),
            Place::Device(values) => stream.download(values).map(Cow::Owned),
        }
    }

    pub(crate) fn copy_to_device(self, stream: &Stream) -> Result<Buffer<T>> {
        match self.0 {
            Place::Host(values) => stream.upload(values),
            Place::Device(values) => {
                // SAFETY: the copy writes every element.
                let mut copy = unsafe { stream.uninit(values.len()) }?;
                stream.copy(values, &mut copy)?;
                Ok(copy)
            }
        }
    }
}

impl<'a, T: Element> From<&'a [T]> for Source<'a, T> {
    fn from(values: &'a [T]) -> Self {
        Self(Place::Host(values))
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for Source<'a, T> {
    fn from(values: &'a [T; N]) -> Self {
        Self(Place::Host(values))
    }
}

impl<'a, T: Element> From<&'a Vec<T>> for Source<'a, T> {
    fn from(values: &'a Vec<T>) -> Self {
        Self(Place::Host(values))
    }
}

impl<'a, T: Element> From<Slice<'a, T>> for Source<'a, T> {
    fn from(values: Slice<'a, T>) -> Self {
        Self(Place::Device(values))
    }
}

impl<'a, T: Element, S: Storage> From<&'a Span<T, S>> for Source<'a, T> {
    fn from(values: &'a Span<T, S>) -> Self {
        Self(Place::Device(values.into()))
    }
}
