//! Element types and reduction operators.

use std::ffi::c_void;

use half::{bf16, f16};
use lowp::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};
use rccl_sys::{ncclComm_t, ncclDataType_t, ncclRedOp_t, ncclScalarResidence_t};
use rocm_core::Export;
use rocm_reference::collective::{self, Number, Reduction};

use super::communicator::{Rank, ready};
use super::{INVALID, Result};
use crate::entry::put;
use crate::{lock, pose};

pub(super) fn exports() -> Vec<Export> {
    entries!(rccl_sys: ncclRedOpCreatePreMulSum, ncclRedOpDestroy)
}

/// An element type, as one device reads it.
#[derive(Clone, Copy)]
pub(super) struct Type {
    pub name: &'static str,
    pub size: usize,
    /// Combines the ranks' bytes. With an operator that is not built in, a factor comes first.
    pub combine: fn(&[Vec<u8>], ncclRedOp_t) -> Vec<u8>,
}

impl Type {
    pub(super) fn decode(raw: ncclDataType_t, device: usize) -> Result<Self> {
        let fnuz = pose::devices()[device].processor().starts_with("gfx94");
        Ok(match raw {
            ncclDataType_t::ncclInt8 => Self::of::<i8>(),
            ncclDataType_t::ncclUint8 => Self::of::<u8>(),
            ncclDataType_t::ncclInt32 => Self::of::<i32>(),
            ncclDataType_t::ncclUint32 => Self::of::<u32>(),
            ncclDataType_t::ncclInt64 => Self::of::<i64>(),
            ncclDataType_t::ncclUint64 => Self::of::<u64>(),
            ncclDataType_t::ncclFloat16 => Self::of::<f16>(),
            ncclDataType_t::ncclBfloat16 => Self::of::<bf16>(),
            ncclDataType_t::ncclFloat32 => Self::of::<f32>(),
            ncclDataType_t::ncclFloat64 => Self::of::<f64>(),
            ncclDataType_t::ncclFloat8e4m3 if fnuz => Self::of::<F8E4M3Fnuz>(),
            ncclDataType_t::ncclFloat8e5m2 if fnuz => Self::of::<F8E5M2Fnuz>(),
            ncclDataType_t::ncclFloat8e4m3 => Self::of::<F8E4M3>(),
            ncclDataType_t::ncclFloat8e5m2 => Self::of::<F8E5M2>(),
            _ => return Err(INVALID),
        })
    }

    fn of<T: Number>() -> Self {
        Self {
            name: std::any::type_name::<T>()
                .rsplit(':')
                .next()
                .unwrap_or_default(),
            size: size_of::<T>(),
            combine: combine::<T>,
        }
    }
}

fn combine<T: Number>(messages: &[Vec<u8>], op: ncclRedOp_t) -> Vec<u8> {
    // SAFETY: the chunk has the size of a `Number`, for which any bytes are valid.
    let element = |bytes: &[u8]| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() };
    let elements = |bytes: &Vec<u8>| bytes.chunks_exact(size_of::<T>()).map(element).collect();
    let mut inputs: Vec<Vec<T>> = messages.iter().map(elements).collect();
    let weights: Vec<T>;
    let reduction = match op {
        ncclRedOp_t::ncclSum => Reduction::Sum,
        ncclRedOp_t::ncclProd => Reduction::Product,
        ncclRedOp_t::ncclMin => Reduction::Min,
        ncclRedOp_t::ncclMax => Reduction::Max,
        ncclRedOp_t::ncclAvg => Reduction::Average,
        _ => {
            weights = inputs.iter_mut().map(|input| input.remove(0)).collect();
            Reduction::Weighted(&weights)
        }
    };
    let is_integer = T::nearest(0.5).as_f64() == 0.0;
    let result = if op == ncclRedOp_t::ncclAvg && is_integer && size_of::<T>() < 8 {
        // RCCL divides a sum that has already wrapped.
        let sums = collective::reduce(&inputs, Reduction::Sum);
        let share = |sum: T| T::nearest(sum.as_f64() / inputs.len() as f64);
        sums.into_iter().map(share).collect()
    } else {
        collective::reduce(&inputs, reduction)
    };
    // SAFETY: a `Number` has no padding.
    unsafe { std::slice::from_raw_parts(result.as_ptr().cast(), size_of_val(&*result)) }.to_vec()
}

/// The factor of a pre-multiplied sum.
#[derive(Clone)]
pub(super) struct Factor {
    datatype: ncclDataType_t,
    /// Its bytes, unless it is on the device.
    pub value: Vec<u8>,
    pub on_device: Option<*const u8>,
}

// SAFETY: the pointer is to device memory, which only queued work reads.
unsafe impl Send for Factor {}

impl Rank {
    /// The factor of `op`, unless it is built in.
    pub(super) fn factor(
        &self,
        op: ncclRedOp_t,
        datatype: ncclDataType_t,
    ) -> Result<Option<Factor>> {
        if op.0 < ncclRedOp_t::ncclNumOps.0 {
            return Ok(None);
        }
        let factor = self
            .factors
            .get(&op.0)
            .filter(|factor| factor.datatype == datatype);
        factor.cloned().ok_or(INVALID).map(Some)
    }
}

unsafe fn ncclRedOpCreatePreMulSum(
    out: *mut ncclRedOp_t,
    scalar: *mut c_void,
    datatype: ncclDataType_t,
    residence: ncclScalarResidence_t,
    raw: ncclComm_t,
) -> Result {
    let shared = ready(raw)?;
    let mut rank = lock(&shared);
    let (size, scalar) = (
        Type::decode(datatype, rank.device)?.size,
        scalar.cast_const().cast(),
    );
    let (value, on_device) = match residence {
        _ if std::ptr::eq(scalar, std::ptr::null()) => return Err(INVALID),
        ncclScalarResidence_t::ncclScalarDevice => (Vec::new(), Some(scalar)),
        // SAFETY: the caller passes one element.
        _ => (
            unsafe { std::slice::from_raw_parts(scalar, size) }.to_vec(),
            None,
        ),
    };
    let last = rank.factors.keys().next_back();
    let op = last.map_or(ncclRedOp_t::ncclNumOps.0, |last| last + 1);
    // SAFETY: the caller passes a place for the result.
    unsafe { put(out, ncclRedOp_t(op)) }?;
    rank.factors.insert(
        op,
        Factor {
            datatype,
            value,
            on_device,
        },
    );
    Ok(())
}

fn ncclRedOpDestroy(op: ncclRedOp_t, raw: ncclComm_t) -> Result {
    let factor = lock(&*ready(raw)?).factors.remove(&op.0);
    factor.map(drop).ok_or(INVALID)
}
