//! MIOpen's descriptors. They live on the host, and queued work does not need them.

use std::ffi::c_int;

use hip::interop::{Object, Type};
use hip::{Error, ErrorKind, Result, call};

use crate::sys::{self, miopenDataType_t, miopenTensorLayout_t};
use crate::{Layout, Number};

/// A convolution, and its input, filter and output.
#[derive(Debug)]
pub(crate) struct Described {
    pub convolution: Object<sys::miopenConvolutionDescriptor>,
    pub x: Descriptor,
    pub w: Descriptor,
    pub y: Descriptor,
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
pub(crate) type Descriptor = Object<sys::miopenTensorDescriptor>;

/// Describes an image of 4 or 5 axes.
pub(crate) fn image<T: Number>(layout: Layout, shape: &[usize]) -> Result<Descriptor> {
    let element = const {
        match T::TYPE {
            Type::F32 => miopenDataType_t::miopenFloat,
            Type::F16 => miopenDataType_t::miopenHalf,
            Type::Bf16 => miopenDataType_t::miopenBFloat16,
            _ => panic!("MIOpen has no such element"),
        }
    };
    let lengths = ints(shape)?;
    // SAFETY: the two functions are a pair.
    let descriptor = unsafe {
        let create = |out| call!(sys::miopenCreateTensorDescriptor(out));
        Object::new(create, &sys::miopenDestroyTensorDescriptor)
    }?;
    let layout = match (layout, shape.len()) {
        (Layout::ChannelsFirst, 4) => miopenTensorLayout_t::miopenTensorNCHW,
        (Layout::ChannelsLast, 4) => miopenTensorLayout_t::miopenTensorNHWC,
        (Layout::ChannelsFirst, _) => miopenTensorLayout_t::miopenTensorNCDHW,
        (Layout::ChannelsLast, _) => miopenTensorLayout_t::miopenTensorNDHWC,
    };
    // SAFETY: the lengths come with their number.
    unsafe {
        call!(sys::miopenSetNdTensorDescriptorWithLayout(
            descriptor.as_raw(),
            element,
            layout,
            lengths.as_ptr(),
            shape.len() as c_int
        ))
    }?;
    Ok(descriptor)
}
