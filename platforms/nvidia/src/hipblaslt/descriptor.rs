//! Descriptors, and their attributes' numbers in the two libraries.

use std::ffi::{c_uint, c_void};
use std::ptr::null_mut;

use hipblaslt_sys::*;
use rocm_core::Export;

use super::cublaslt::*;
use super::{INVALID, Outcome, UNSUPPORTED, create, create_default, destroy, object};

const BF16: c_uint = 14;

pub(super) fn exports() -> Vec<Export> {
    entries!(hipblaslt_sys:
        hipblasLtMatrixLayoutCreate, hipblasLtMatrixLayoutSetAttribute,
        hipblasLtMatrixLayoutDestroy = destroy::<Layout, _>,
        hipblasLtMatmulDescCreate, hipblasLtMatmulDescSetAttribute,
        hipblasLtMatmulDescDestroy = destroy::<Operation, _>,
        hipblasLtMatmulPreferenceCreate = create_default::<Preference, _>,
        hipblasLtMatmulPreferenceSetAttribute,
        hipblasLtMatmulPreferenceDestroy = destroy::<Preference, _>,
        hipblasLtMatrixTransformDescCreate,
        hipblasLtMatrixTransformDescSetAttribute, hipblasLtMatrixTransformDescDestroy,
    )
}

/// What a `hipblasLtMatrixLayout_t` points to.
pub(super) struct Layout {
    pub own: Object,
    /// For FP8, which cuBLASLt does not take as C: the same in bf16. Otherwise null.
    pub widened: Object,
}

/// What a `hipblasLtMatmulDesc_t` points to.
pub(super) struct Operation {
    pub own: Object,
    /// The pointers that it holds, by hipBLASLt's attribute number.
    pub addresses: [usize; 15],
}

/// What a `hipblasLtMatmulPreference_t` points to.
#[derive(Default)]
pub(super) struct Preference {
    pub workspace: u64,
}

impl Layout {
    /// # Safety
    /// `raw` is null or live.
    pub(super) unsafe fn get<'a>(raw: hipblasLtMatrixLayout_t) -> Outcome<&'a Self> {
        // SAFETY: the caller's promise.
        unsafe { raw.cast::<Self>().as_ref() }.ok_or(INVALID)
    }

    fn objects(&self) -> impl Iterator<Item = Object> {
        [self.own, self.widened]
            .into_iter()
            .filter(|it| !it.is_null())
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        for it in self.objects() {
            // SAFETY: it is live, and this layout's own.
            let _ = unsafe { cublasLtMatrixLayoutDestroy(it) };
        }
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        // SAFETY: it is null or live, and its own.
        let _ = unsafe { cublasLtMatmulDescDestroy(self.own) };
    }
}

/// # Safety
/// `value` is null or readable for `len` bytes.
unsafe fn read<T>(value: *const c_void, len: usize) -> Outcome<T> {
    if value.is_null() || len < size_of::<T>() {
        return Err(INVALID);
    }
    // SAFETY: the caller's promise; `T` is an integer.
    Ok(unsafe { value.cast::<T>().read_unaligned() })
}

/// The types that the two libraries share have the same numbers.
fn element(code: c_uint) -> Outcome<c_uint> {
    matches!(code, 0 | 2 | 3 | 10 | BF16 | 28 | 29)
        .then_some(code)
        .ok_or(UNSUPPORTED)
}

fn transposition(code: c_uint) -> Outcome<c_uint> {
    code.checked_sub(111).filter(|&it| it <= 2).ok_or(INVALID)
}

unsafe fn hipblasLtMatrixLayoutCreate(
    out: *mut hipblasLtMatrixLayout_t,
    kind: hipDataType,
    rows: u64,
    columns: u64,
    lead: i64,
) -> Outcome {
    // SAFETY: each call gets a place for its result.
    unsafe {
        let mut it = Layout {
            own: null_mut(),
            widened: null_mut(),
        };
        cublasLtMatrixLayoutCreate(&raw mut it.own, element(kind.0)?, rows, columns, lead)
            .check()?;
        if matches!(kind.0, 28 | 29) {
            cublasLtMatrixLayoutCreate(&raw mut it.widened, BF16, rows, columns, lead).check()?;
        }
        create(out, || Ok(it))
    }
}

unsafe fn hipblasLtMatrixLayoutSetAttribute(
    raw: hipblasLtMatrixLayout_t,
    attribute: hipblasLtMatrixLayoutAttribute_t,
    value: *const c_void,
    len: usize,
) -> Outcome {
    // SAFETY: the layout is live, and the batch's count and stride have one type in both.
    unsafe {
        let attribute = *[5, 6].get(attribute.0 as usize).ok_or(UNSUPPORTED)?;
        let mut objects = Layout::get(raw)?.objects();
        objects
            .try_for_each(|it| cublasLtMatrixLayoutSetAttribute(it, attribute, value, len).check())
    }
}

unsafe fn hipblasLtMatmulDescCreate(
    out: *mut hipblasLtMatmulDesc_t,
    compute: hipblasComputeType_t,
    scalar: hipDataType,
) -> Outcome {
    // SAFETY: each call gets a place for its result.
    unsafe {
        let compute = match compute {
            hipblasComputeType_t::HIPBLAS_COMPUTE_32F => 68,
            hipblasComputeType_t::HIPBLAS_COMPUTE_32I => 72,
            hipblasComputeType_t::HIPBLAS_COMPUTE_32F_FAST_TF32 => 77,
            _ => return Err(UNSUPPORTED),
        };
        let mut own = null_mut();
        cublasLtMatmulDescCreate(&raw mut own, compute, element(scalar.0)?).check()?;
        let it = Operation {
            own,
            addresses: [0; 15],
        };
        create(out, || Ok(it))
    }
}

unsafe fn hipblasLtMatmulDescSetAttribute(
    raw: hipblasLtMatmulDesc_t,
    attribute: hipblasLtMatmulDescAttributes_t,
    value: *const c_void,
    len: usize,
) -> Outcome {
    // SAFETY: the descriptor is live and the caller's alone, and `value` has `len` bytes.
    unsafe {
        let it = object::<Operation>(raw)?;
        let (setter, word) = (cublasLtMatmulDescSetAttribute, read::<c_uint>(value, len)?);
        let pointer = match attribute.0 {
            operand @ (0 | 1) => return set(setter, it.own, 3 + operand, transposition(word)?),
            // Swish and later epilogues are AMD's own, and ReLU's aux output is a bit mask here.
            2 if word > 512 || word & 130 == 130 => return Err(UNSUPPORTED),
            2 => return set(setter, it.own, 7, word),
            4 => return set(setter, it.own, 26, element(word)?),
            aux @ (11 | 12) => return set(setter, it.own, aux + 1, read::<i64>(value, len)?),
            // Block scales are tiled differently here.
            mode @ (31 | 32) if matches!(word, 0 | 3) => return set(setter, it.own, mode, word),
            3 => 8,
            scale @ 5..=8 => scale + 12,
            10 => 11,
            14 => 21,
            _ => return Err(UNSUPPORTED),
        };
        let address = read::<usize>(value, len)?;
        it.addresses[attribute.0 as usize] = address;
        set(setter, it.own, pointer, address)
    }
}

unsafe fn hipblasLtMatmulPreferenceSetAttribute(
    raw: hipblasLtMatmulPreference_t,
    attribute: hipblasLtMatmulPreferenceAttributes_t,
    value: *const c_void,
    len: usize,
) -> Outcome {
    // SAFETY: the preference is live and the caller's alone, and `value` has `len` bytes.
    unsafe {
        let it = object::<Preference>(raw)?;
        match attribute.0 {
            1 => read(value, len).map(|bytes| it.workspace = bytes),
            _ => Err(UNSUPPORTED),
        }
    }
}

unsafe fn hipblasLtMatrixTransformDescCreate(
    out: *mut hipblasLtMatrixTransformDesc_t,
    scalar: hipDataType,
) -> Outcome {
    // SAFETY: the contract is the same.
    unsafe { cublasLtMatrixTransformDescCreate(out.cast(), element(scalar.0)?) }.check()
}

unsafe fn hipblasLtMatrixTransformDescSetAttribute(
    raw: hipblasLtMatrixTransformDesc_t,
    attribute: hipblasLtMatrixTransformDescAttributes_t,
    value: *const c_void,
    len: usize,
) -> Outcome {
    // SAFETY: the descriptor is live, and `value` has `len` bytes.
    unsafe {
        let setter = cublasLtMatrixTransformDescSetAttribute;
        match attribute.0 {
            operand @ (2 | 3) => set(
                setter,
                raw.cast(),
                operand,
                transposition(read(value, len)?)?,
            ),
            _ => Err(UNSUPPORTED),
        }
    }
}

unsafe fn hipblasLtMatrixTransformDescDestroy(raw: hipblasLtMatrixTransformDesc_t) -> Outcome {
    // SAFETY: the contract is the same.
    unsafe { cublasLtMatrixTransformDescDestroy(raw.cast()) }.check()
}
