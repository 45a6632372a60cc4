//! Tensor descriptors, and work on tensors.

use std::ffi::{c_int, c_void};

use half::{bf16, f16};
use miopen_sys::{
    miopenDataType_t, miopenHandle_t, miopenTensorDescriptor_t, miopenTensorLayout_t,
};
use ndarray::{ArrayD, Dimension, IxDyn};
use rocm_core::Export;
use rocm_reference::{Expected, Scalar};

use super::{ABSENT, Result, numbers, rely_on, require, stream_of};
use crate::engine::{self, Access, Work, handle};
use crate::entry::{create_default, destroy};

pub(super) fn exports() -> Vec<Export> {
    entries!(miopen_sys:
        miopenCreateTensorDescriptor = create_default::<Tensor, _, _>,
        miopenDestroyTensorDescriptor = destroy::<Tensor, _, _>,
        miopenSetNdTensorDescriptorWithLayout,
    )
}

impl handle::Object for Tensor {
    const KIND: &'static str = "miopenTensorDescriptor_t";
}

pub(super) type Values = ArrayD<f64>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Element {
    #[default]
    F32,
    F16,
    Bf16,
    U8,
}

impl Element {
    pub(super) fn round(self, value: f64) -> f64 {
        match self {
            Self::F16 => f16::narrow(value).into(),
            Self::Bf16 => bf16::narrow(value).into(),
            _ => (value as f32).into(),
        }
    }

    pub(super) fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
        }
    }
}

/// A dense tensor, which is the only kind that the safe crate describes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Tensor {
    pub(super) element: Element,
    pub(super) shape: Vec<usize>,
    pub(super) channels_last: bool,
}

impl Tensor {
    pub(super) fn get(raw: miopenTensorDescriptor_t) -> Result<Self> {
        let tensor = handle::get::<Self>(raw)?;
        require(!tensor.shape.is_empty()).map(|()| tensor)
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub(super) fn at(&self, address: *const c_void) -> Operand {
        Operand {
            tensor: self.clone(),
            address: address.cast_mut().cast(),
        }
    }

    /// Each element's offset in bytes, in row-major order.
    fn offsets(&self) -> impl Iterator<Item = usize> {
        let (size, last) = (self.element.size(), self.channels_last);
        let channels = self.shape.get(1).copied().unwrap_or(1);
        let area: usize = self.shape.iter().skip(2).product();
        (0..self.len()).map(move |at| match last {
            true => {
                size * ((at / area / channels * area + at % area) * channels + at / area % channels)
            }
            false => size * at,
        })
    }
}

#[derive(Clone)]
pub(super) struct Operand {
    tensor: Tensor,
    address: *mut u8,
}

impl Operand {
    /// Scratch memory of which the routine needs `needed` bytes.
    pub(super) fn workspace(address: *mut c_void, given: usize, needed: usize) -> Result<Self> {
        rely_on(given >= needed, "the workspace is too small")?;
        let bytes = Tensor {
            element: Element::U8,
            shape: vec![given],
            channels_last: false,
        };
        Ok(bytes.at(address))
    }

    fn bytes(&self) -> usize {
        self.tensor.len() * self.tensor.element.size()
    }

    /// # Safety
    /// Its bytes are readable.
    unsafe fn load(&self) -> Values {
        let load = |offset| {
            // SAFETY: the caller's promise.
            unsafe {
                let at = self.address.add(offset);
                match self.tensor.element {
                    Element::F32 => at.cast::<f32>().read_unaligned().into(),
                    Element::F16 => at.cast::<f16>().read_unaligned().into(),
                    Element::Bf16 => at.cast::<bf16>().read_unaligned().into(),
                    Element::U8 => at.read().into(),
                }
            }
        };
        let values = self.tensor.offsets().map(load).collect();
        Values::from_shape_vec(IxDyn(&self.tensor.shape), values).expect("the lengths agree")
    }

    /// Stores `values` in row-major order. If they run out, the rest is ruined.
    ///
    /// # Safety
    /// Its bytes are writable.
    unsafe fn store(&self, values: Vec<f64>) {
        if values.len() < self.tensor.len() {
            // SAFETY: the caller's promise.
            unsafe { self.address.write_bytes(0xff, self.bytes()) };
        }
        for (offset, value) in self.tensor.offsets().zip(values) {
            // SAFETY: the caller's promise.
            unsafe {
                let at = self.address.add(offset);
                match self.tensor.element {
                    Element::F32 => at.cast::<f32>().write_unaligned(value as f32),
                    Element::F16 => at.cast::<f16>().write_unaligned(f16::narrow(value)),
                    Element::Bf16 => at.cast::<bf16>().write_unaligned(bf16::narrow(value)),
                    Element::U8 => at.write(value as u8),
                }
            }
        }
    }
}

/// The reference's values in row-major order.
pub(super) fn values<D: Dimension>(expected: &Expected<D>) -> Vec<f64> {
    expected.values().iter().map(|value| value.re).collect()
}

/// Queues `compute` on the handle's stream. It gives each output's values in row-major order.
pub(super) fn launch<const R: usize, const W: usize>(
    handle: miopenHandle_t,
    reads: [Operand; R],
    writes: [Operand; W],
    compute: impl Fn([Values; R]) -> [Vec<f64>; W] + Send + 'static,
) -> Result {
    let stream = stream_of(handle)?;
    rely_on(!stream.is_capturing()?, "MIOpen cannot be captured")?;
    let read = reads.iter().map(|it| Access::read(it.address, it.bytes()));
    let written = writes
        .iter()
        .map(|it| Access::write(it.address, it.bytes()));
    let accesses = Vec::from_iter(read.chain(written).chain([Access::handle(handle)]));
    // SAFETY: the closure touches only the operands, which are its accesses.
    let work = unsafe {
        Work::new(accesses, move || {
            let results = compute(reads.each_ref().map(|operand| operand.load()));
            for (operand, values) in writes.iter().zip(results) {
                operand.store(values);
            }
        })
    };
    Ok(engine::enqueue(stream, work)?)
}

/// # Safety
/// `lengths` is null or has `rank` elements.
unsafe fn set(
    raw: miopenTensorDescriptor_t,
    element: miopenDataType_t,
    (lengths, rank): (*const c_int, c_int),
    channels_last: bool,
) -> Result {
    let element = match element {
        miopenDataType_t::miopenFloat => Element::F32,
        miopenDataType_t::miopenHalf => Element::F16,
        miopenDataType_t::miopenBFloat16 => Element::Bf16,
        _ => return Err(ABSENT),
    };
    // SAFETY: the caller's promise.
    let shape = unsafe { numbers(lengths, rank, 1) }?;
    let count = shape.iter().copied().fold(1, usize::saturating_mul);
    rely_on(count <= i32::MAX as usize, "kernels index with 32 bits")?;
    let tensor = Tensor {
        element,
        shape,
        channels_last,
    };
    Ok(handle::configure(raw, |old: &mut Tensor| *old = tensor)?)
}

unsafe fn miopenSetNdTensorDescriptorWithLayout(
    raw: miopenTensorDescriptor_t,
    element: miopenDataType_t,
    layout: miopenTensorLayout_t,
    lengths: *const c_int,
    rank: c_int,
) -> Result {
    let (axes, channels_last) = match layout {
        miopenTensorLayout_t::miopenTensorNCHW => (4, false),
        miopenTensorLayout_t::miopenTensorNHWC => (4, true),
        miopenTensorLayout_t::miopenTensorNCDHW => (5, false),
        miopenTensorLayout_t::miopenTensorNDHWC => (5, true),
        _ => return Err(ABSENT),
    };
    require(rank == axes)?;
    // SAFETY: the caller passes that many lengths.
    unsafe { set(raw, element, (lengths, rank), channels_last) }
}
