//! The four kinds of descriptor. Attributes go by their numbers in ROCm 7.0's header.

use std::ffi::c_void;

use hipblaslt_sys::*;
use rocm_core::Export;

use super::matrix::Kind;
use super::{INVALID, Result, UNSUPPORTED};
use crate::engine::handle::{self, Object};
use crate::entry::{create, create_default, destroy};

/// A matrix layout, which is column-major.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub(super) struct Layout {
    pub kind: Kind,
    pub rows: usize,
    pub columns: usize,
    pub lead: usize,
    pub count: usize,
    pub stride: usize,
}

/// A matmul descriptor. Pointers are exposed addresses, and zero if unset.
#[derive(Clone, Copy, Default, Hash)]
pub(super) struct Operation {
    pub compute: hipblasComputeType_t,
    pub transposed: [bool; 2],
    pub epilogue: u32,
    pub bias: usize,
    pub bias_kind: Option<Kind>,
    /// Those of A, B, C and D.
    pub scales: [usize; 4],
    pub scale_modes: [u32; 2],
    pub aux: usize,
    pub aux_lead: usize,
    pub aux_stride: usize,
    pub amax: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Preference {
    pub workspace: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Transform {
    pub transposed: [bool; 2],
}

macro_rules! objects {
    ($($type:ty: $kind:literal;)*) => {$(
        impl Object for $type {
            const KIND: &'static str = $kind;
        }
    )*};
}

objects! {
    Layout: "hipBLASLt matrix layout";
    Operation: "hipBLASLt matmul descriptor";
    Preference: "hipBLASLt preference";
    Transform: "hipBLASLt transform descriptor";
}

pub(super) fn exports() -> Vec<Export> {
    entries!(hipblaslt_sys:
        hipblasLtMatrixLayoutCreate = create_layout,
        hipblasLtMatrixLayoutSetAttribute = set_layout,
        hipblasLtMatrixLayoutDestroy = destroy::<Layout, _, _>,
        hipblasLtMatmulDescCreate = create_operation,
        hipblasLtMatmulDescSetAttribute = set_operation,
        hipblasLtMatmulDescDestroy = destroy::<Operation, _, _>,
        hipblasLtMatmulPreferenceCreate = create_default::<Preference, _, _>,
        hipblasLtMatmulPreferenceSetAttribute = set_preference,
        hipblasLtMatmulPreferenceDestroy = destroy::<Preference, _, _>,
        hipblasLtMatrixTransformDescCreate = create_transform,
        hipblasLtMatrixTransformDescSetAttribute = set_transform,
        hipblasLtMatrixTransformDescDestroy = destroy::<Transform, _, _>,
    )
}

/// The bytes of an attribute.
#[derive(Clone, Copy)]
struct Value<'a>(&'a [u8]);

impl Value<'_> {
    fn word(self) -> Result<u32> {
        Ok(u32::from_ne_bytes(*self.0.first_chunk().ok_or(INVALID)?))
    }

    fn address(self) -> Result<usize> {
        Ok(usize::from_ne_bytes(*self.0.first_chunk().ok_or(INVALID)?))
    }

    fn size(self) -> Result<usize> {
        size(i64::from_ne_bytes(*self.0.first_chunk().ok_or(INVALID)?))
    }

    fn transposed(self) -> Result<bool> {
        match self.word()? {
            111 => Ok(false),
            112 => Ok(true),
            _ => Err(INVALID),
        }
    }
}

fn size(value: impl TryInto<usize>) -> Result<usize> {
    value.try_into().or(Err(INVALID))
}

/// # Safety
/// `value` is null or readable for `len` bytes.
unsafe fn set<T: Object, P>(
    raw: *mut P,
    (value, len): (*const c_void, usize),
    change: impl FnOnce(&mut T, Value<'_>) -> Result,
) -> Result {
    if value.is_null() {
        return Err(INVALID);
    }
    // SAFETY: the caller's promise. Reading a pointer's bytes leaves its address.
    let value = Value(unsafe { std::slice::from_raw_parts(value.cast(), len) });
    handle::configure(raw, |descriptor| change(descriptor, value))?
}

unsafe fn create_layout(
    out: *mut hipblasLtMatrixLayout_t,
    kind: hipDataType,
    rows: u64,
    columns: u64,
    lead: i64,
) -> Result {
    let make = || {
        let (kind, rows, columns) = (Kind::decode(kind.0)?, size(rows)?, size(columns)?);
        Ok(Layout {
            kind,
            rows,
            columns,
            lead: size(lead)?,
            count: 1,
            stride: 0,
        })
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { create(out, make) }
}

unsafe fn set_layout(
    raw: hipblasLtMatrixLayout_t,
    attribute: hipblasLtMatrixLayoutAttribute_t,
    value: *const c_void,
    len: usize,
) -> Result {
    let change = |layout: &mut Layout, value: Value<'_>| {
        match attribute.0 {
            0 => layout.count = size(value.word()?.cast_signed())?,
            1 => layout.stride = value.size()?,
            _ => return Err(UNSUPPORTED),
        }
        Ok(())
    };
    // SAFETY: the caller passes that many bytes.
    unsafe { set(raw, (value, len), change) }
}

unsafe fn create_operation(
    out: *mut hipblasLtMatmulDesc_t,
    compute: hipblasComputeType_t,
    scalar: hipDataType,
) -> Result {
    let make = || match (compute.0, Kind::decode(scalar.0)?) {
        (2 | 6, Kind::F32) | (9, Kind::I32) => Ok(Operation {
            compute,
            epilogue: 1,
            ..Operation::default()
        }),
        _ => Err(UNSUPPORTED),
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { create(out, make) }
}

unsafe fn set_operation(
    raw: hipblasLtMatmulDesc_t,
    attribute: hipblasLtMatmulDescAttributes_t,
    value: *const c_void,
    len: usize,
) -> Result {
    let change = |it: &mut Operation, value: Value<'_>| {
        match attribute.0 as usize {
            operand @ (0 | 1) => it.transposed[operand] = value.transposed()?,
            2 => it.epilogue = value.word()?,
            3 => it.bias = value.address()?,
            4 => it.bias_kind = Some(Kind::decode(value.word()?)?),
            number @ 5..=8 => it.scales[number - 5] = value.address()?,
            10 => it.aux = value.address()?,
            11 => it.aux_lead = value.size()?,
            12 => it.aux_stride = value.size()?,
            14 => it.amax = value.address()?,
            number @ (31 | 32) => it.scale_modes[number - 31] = value.word()?,
            _ => return Err(UNSUPPORTED),
        }
        Ok(())
    };
    // SAFETY: the caller passes that many bytes.
    unsafe { set(raw, (value, len), change) }
}

unsafe fn set_preference(
    raw: hipblasLtMatmulPreference_t,
    attribute: hipblasLtMatmulPreferenceAttributes_t,
    value: *const c_void,
    len: usize,
) -> Result {
    let change = |it: &mut Preference, value: Value<'_>| match attribute.0 {
        1 => value.address().map(|bytes| it.workspace = bytes),
        _ => Err(UNSUPPORTED),
    };
    // SAFETY: the caller passes that many bytes.
    unsafe { set(raw, (value, len), change) }
}

unsafe fn create_transform(
    out: *mut hipblasLtMatrixTransformDesc_t,
    scalar: hipDataType,
) -> Result {
    let make = || match Kind::decode(scalar.0)? {
        Kind::F32 => Ok(Transform::default()),
        _ => Err(UNSUPPORTED),
    };
    // SAFETY: the caller passes a place for the result.
    unsafe { create(out, make) }
}

unsafe fn set_transform(
    raw: hipblasLtMatrixTransformDesc_t,
    attribute: hipblasLtMatrixTransformDescAttributes_t,
    value: *const c_void,
    len: usize,
) -> Result {
    let change = |it: &mut Transform, value: Value<'_>| match attribute.0 as usize {
        number @ (2 | 3) => value
            .transposed()
            .map(|flag| it.transposed[number - 2] = flag),
        _ => Err(UNSUPPORTED),
    };
    // SAFETY: the caller passes that many bytes.
    unsafe { set(raw, (value, len), change) }
}
