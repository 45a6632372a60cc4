//! MIOpen's objects.

use std::ffi::c_int;

use hip::interop::{Handle, output};
use hip::{Error, ErrorKind, Result, call};
use rocm_core::Function;

use crate::sys::{self, miopenStatus_t, miopenTensorLayout_t};
use crate::{Layout, Number};

type Unary<A> = &'static Function<unsafe extern "C" fn(A) -> miopenStatus_t>;

/// An object of MIOpen's, and its destructor.
#[derive(Debug)]
pub(crate) struct Owned<T: 'static>(Handle<T>, Unary<*mut T>);

impl<T> Owned<T> {
    /// # Safety
    /// `raw` is a live object with no other owner, which `destroy` frees.
    pub(crate) unsafe fn adopt(raw: *mut T, destroy: Unary<*mut T>) -> Self {
        Self(Handle::new(raw), destroy)
    }

    /// # Safety
    /// `create` stores a new object that `destroy` frees, or fails.
    pub(crate) unsafe fn with(
        create: impl FnOnce(*mut *mut T) -> Result<()>,
        destroy: Unary<*mut T>,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Ok(Self::adopt(output(create)?, destroy)) }
    }

    /// # Safety
    /// `create` and `destroy` are the constructor and the destructor of `T`.
    pub(crate) unsafe fn new(create: Unary<*mut *mut T>, destroy: Unary<*mut T>) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::with(|out| call!((create)(out)), destroy) }
    }

    pub(crate) fn get(&self) -> *mut T {
        self.0.get()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if let Ok(destroy) = self.1.get() {
            // SAFETY: this is the only owner. What queued work needs is in a `Resource`.
            let _ = hip::interop::check(unsafe { destroy(self.get()) }, self.1);
        }
    }
}

/// Up to 7 numbers as C `int`s, then zeros.
pub(crate) fn ints(numbers: &[usize]) -> Result<[c_int; 7]> {
    let mut ints = [0; 7];
    for (index, &number) in numbers.iter().enumerate() {
        ints[index] = number.try_into().map_err(|_| {
            let message = format_args!("{numbers:?} does not fit MIOpen's 32-bit integers");
            Error::new(ErrorKind::Overflow, message)
        })?;
    }
    Ok(ints)
}

/// The type, shape and layout of a dense tensor.
pub(crate) type Descriptor = Owned<sys::miopenTensorDescriptor>;

impl Descriptor {
    /// An image of 4 or 5 axes.
    pub(crate) fn image<V: Number>(layout: Layout, shape: &[usize]) -> Result<Self> {
        let (lengths, create) = (ints(shape)?, &sys::miopenCreateTensorDescriptor);
        // SAFETY: they are a pair.
        let descriptor = unsafe { Self::new(create, &sys::miopenDestroyTensorDescriptor) }?;
        let layout = match (layout, shape.len()) {
            (Layout::ChannelsFirst, 4) => miopenTensorLayout_t::miopenTensorNCHW,
            (Layout::ChannelsLast, 4) => miopenTensorLayout_t::miopenTensorNHWC,
            (Layout::ChannelsFirst, _) => miopenTensorLayout_t::miopenTensorNCDHW,
            (Layout::ChannelsLast, _) => miopenTensorLayout_t::miopenTensorNDHWC,
        };
        // SAFETY: the lengths come with their number.
        unsafe {
            call!(sys::miopenSetNdTensorDescriptorWithLayout(
                descriptor.get(),
                V::DATA_TYPE,
                layout,
                lengths.as_ptr(),
                shape.len() as c_int
            ))
        }?;
        Ok(descriptor)
    }
}
