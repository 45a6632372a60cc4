//! The handle, and the descriptors of operands.

use std::ffi::c_int;
use std::ptr::null_mut;

use hip_sys::hipStream_t;
use rocm_core::Export;
use rocsparse_sys::*;

use super::cusparse::*;
use super::{INVALID_VALUE, Memory, Outcome, Status, destroy, object, put};
use crate::cuda::{context, driver};

/// The release of rocSPARSE whose interface this is.
const VERSION: c_int = 400_002;

pub(super) fn exports() -> Vec<Export> {
    entries!(rocsparse_sys:
        rocsparse_create_handle, rocsparse_destroy_handle, rocsparse_set_stream, rocsparse_get_version,
        rocsparse_create_dnvec_descr, rocsparse_dnvec_set_values, rocsparse_destroy_dnvec_descr,
        rocsparse_create_dnmat_descr, rocsparse_dnmat_set_values, rocsparse_destroy_dnmat_descr,
        rocsparse_create_spvec_descr, rocsparse_destroy_spvec_descr,
        rocsparse_create_csr_descr = create_compressed::<true>,
        rocsparse_create_csc_descr = create_compressed::<false>,
        rocsparse_create_coo_descr, rocsparse_create_bsr_descr, rocsparse_create_ell_descr,
        rocsparse_destroy_spmat_descr, rocsparse_spmat_set_values, rocsparse_csr_set_pointers,
        rocsparse_spmat_get_size, rocsparse_spmat_set_attribute,
        rocsparse_axpby, rocsparse_gather, rocsparse_scatter, rocsparse_rot,
    )
}

/// Defines rocSPARSE functions that are one call each, under the same contract.
macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) = $call:expr;)*) => {$(
        unsafe fn $name($($argument: $type),*) -> Outcome {
            // SAFETY: the caller keeps rocSPARSE's contract, which is cuSPARSE's too.
            unsafe { $call }.check()
        }
    )*};
}

forward! {
    fn rocsparse_destroy_handle(handle: rocsparse_handle) = cusparseDestroy(handle.cast());
    fn rocsparse_set_stream(handle: rocsparse_handle, stream: hipStream_t) = cusparseSetStream(handle.cast(), stream);

    fn rocsparse_create_dnvec_descr(out: *mut rocsparse_dnvec_descr, len: i64, values: Raw, kind: rocsparse_datatype) =
        cusparseCreateDnVec(out.cast(), len, aligned(values), datatype(kind)?);
    fn rocsparse_dnvec_set_values(x: rocsparse_dnvec_descr, values: Raw) = cusparseDnVecSetValues(x.cast(), aligned(values));
    fn rocsparse_destroy_dnvec_descr(x: rocsparse_const_dnvec_descr) = cusparseDestroyDnVec(x.cast());

    fn rocsparse_create_dnmat_descr(
        out: *mut rocsparse_dnmat_descr, m: i64, n: i64, leading: i64, values: Raw,
        kind: rocsparse_datatype, order: rocsparse_order,
    ) = cusparseCreateDnMat(out.cast(), m, n, leading, aligned(values), datatype(kind)?, major(order.0));
    fn rocsparse_dnmat_set_values(a: rocsparse_dnmat_descr, values: Raw) = cusparseDnMatSetValues(a.cast(), values);
    fn rocsparse_destroy_dnmat_descr(a: rocsparse_const_dnmat_descr) = cusparseDestroyDnMat(a.cast());

    fn rocsparse_create_spvec_descr(
        out: *mut rocsparse_spvec_descr, len: i64, count: i64, indices: Raw, values: Raw,
        index: rocsparse_indextype, base: rocsparse_index_base, kind: rocsparse_datatype,
    ) = cusparseCreateSpVec(out.cast(), len, count, aligned(indices), aligned(values), index.0, base.0, datatype(kind)?);
    fn rocsparse_destroy_spvec_descr(x: rocsparse_const_spvec_descr) = cusparseDestroySpVec(x.cast());

    fn rocsparse_csr_set_pointers(a: rocsparse_spmat_descr, offsets: Raw, columns: Raw, values: Raw) =
        cusparseCsrSetPointers(Matrix::with_values(a, values)?.raw, offsets, columns, values);
    fn rocsparse_spmat_set_values(a: rocsparse_spmat_descr, values: Raw) =
        cusparseSpMatSetValues(Matrix::with_values(a, aligned(values))?.raw, aligned(values));
    fn rocsparse_spmat_get_size(a: rocsparse_const_spmat_descr, m: *mut i64, n: *mut i64, count: *mut i64) =
        cusparseSpMatGetSize(object::<Matrix>(a)?.raw, m, n, count);
    fn rocsparse_spmat_set_attribute(a: rocsparse_spmat_descr, attribute: rocsparse_spmat_attribute, value: Ref, bytes: usize) =
        cusparseSpMatSetAttribute(object::<Matrix>(a)?.raw, attribute.0, value, bytes);

    fn rocsparse_axpby(handle: rocsparse_handle, alpha: Ref, x: rocsparse_const_spvec_descr, beta: Ref, y: rocsparse_dnvec_descr) =
        cusparseAxpby(handle.cast(), alpha, x.cast(), beta, y.cast());
    fn rocsparse_gather(handle: rocsparse_handle, y: rocsparse_const_dnvec_descr, x: rocsparse_spvec_descr) =
        cusparseGather(handle.cast(), y.cast(), x.cast());
    fn rocsparse_scatter(handle: rocsparse_handle, x: rocsparse_const_spvec_descr, y: rocsparse_dnvec_descr) =
        cusparseScatter(handle.cast(), x.cast(), y.cast());
    fn rocsparse_rot(handle: rocsparse_handle, c: Ref, s: Ref, x: rocsparse_spvec_descr, y: rocsparse_dnvec_descr) =
        cusparseRot(handle.cast(), c, s, x.cast(), y.cast());
}

/// cuSPARSE checks the alignment of an empty array too, whose address can be a small number.
#[inline]
fn aligned(start: Raw) -> Raw {
    const WIDEST: usize = 16;
    start.map_addr(|address| if address == 0 { 0 } else { address.max(WIDEST) })
}

/// rocSPARSE's orders and block directions both have rows first.
fn major(order: u32) -> c_int {
    if order == 0 { ROW_MAJOR } else { COLUMN_MAJOR }
}

unsafe fn rocsparse_create_handle(out: *mut rocsparse_handle) -> Outcome {
    context::current_device().or(Err(Status::rocsparse_status_internal_error))?;
    // SAFETY: the caller passes an out-parameter.
    unsafe { cusparseCreate(out.cast()) }.check()
}

unsafe fn rocsparse_get_version(_: rocsparse_handle, out: *mut c_int) -> Outcome {
    // SAFETY: the caller passes an out-parameter.
    unsafe { put(out, VERSION) }
}

/// A cuSPARSE object, and the function that destroys it.
pub(super) struct State(pub Raw, unsafe fn(Raw) -> cusparseStatus_t);

impl State {
    /// # Safety
    /// The two functions are a pair.
    pub(super) unsafe fn new(
        create: unsafe fn(*mut Raw) -> cusparseStatus_t,
        destroy: unsafe fn(Raw) -> cusparseStatus_t,
    ) -> Outcome<Self> {
        let mut raw = null_mut();
        // SAFETY: `raw` is writable.
        unsafe { create(&mut raw) }
            .check()
            .map(|()| Self(raw, destroy))
    }
}

impl Drop for State {
    fn drop(&mut self) {
        // SAFETY: the object is ours, and this is its destructor.
        let _ = unsafe { (self.1)(self.0) };
    }
}

/// What a `rocsparse_spmat_descr` points to.
pub(super) struct Matrix {
    pub raw: Raw,
    pub values: Raw,
    /// The analysis of a solve with it, or of the product that it is the result of.
    pub state: Option<State>,
    pub memory: Vec<Memory>,
}

impl Matrix {
    /// # Safety
    /// `out` is null or writable, and `create` writes a descriptor if it succeeds.
    unsafe fn create(
        out: *mut rocsparse_spmat_descr,
        values: Raw,
        create: impl FnOnce(*mut Raw, &mut Vec<Memory>) -> Outcome<cusparseStatus_t>,
    ) -> Outcome {
        let (mut raw, mut memory) = (null_mut(), Vec::new());
        // SAFETY: the caller's promise.
        unsafe { put(out, null_mut()) }?;
        create(&mut raw, &mut memory)?.check()?;
        let matrix = Box::new(Self {
            raw,
            values,
            state: None,
            memory,
        });
        // SAFETY: as above.
        unsafe { put(out, Box::into_raw(matrix).cast()) }
    }

    /// # Safety
    /// As for [`object`].
    #[inline]
    unsafe fn with_values<'a>(raw: rocsparse_spmat_descr, values: Raw) -> Outcome<&'a mut Self> {
        // SAFETY: the caller's promise.
        let matrix = unsafe { object::<Self>(raw) }?;
        matrix.values = values;
        Ok(matrix)
    }
}

impl Drop for Matrix {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        let _ = unsafe { cusparseDestroySpMat(self.raw) };
    }
}

unsafe fn rocsparse_destroy_spmat_descr(a: rocsparse_const_spmat_descr) -> Outcome {
    // SAFETY: the caller gives up a live descriptor.
    unsafe { destroy::<Matrix, _>(a.cast_mut()) }
}

unsafe fn create_compressed<const BY_ROWS: bool>(
    out: *mut rocsparse_spmat_descr,
    m: i64,
    n: i64,
    count: i64,
    offsets: Raw,
    indices: Raw,
    values: Raw,
    offset: rocsparse_indextype,
    index: rocsparse_indextype,
    base: rocsparse_index_base,
    kind: rocsparse_datatype,
) -> Outcome {
    let create = if BY_ROWS {
        cusparseCreateCsr
    } else {
        cusparseCreateCsc
    };
    let (indices, values) = (aligned(indices), aligned(values));
    // SAFETY: the caller passes an out-parameter, and the call only notes the rest.
    unsafe {
        Matrix::create(out, values, |raw, _| {
            Ok(create(
                raw,
                m,
                n,
                count,
                offsets,
                indices,
                values,
                offset.0,
                index.0,
                base.0,
                datatype(kind)?,
            ))
        })
    }
}

unsafe fn rocsparse_create_coo_descr(
    out: *mut rocsparse_spmat_descr,
    m: i64,
    n: i64,
    count: i64,
    rows: Raw,
    columns: Raw,
    values: Raw,
    index: rocsparse_indextype,
    base: rocsparse_index_base,
    kind: rocsparse_datatype,
) -> Outcome {
    let [rows, columns, values] = [rows, columns, values].map(aligned);
    // SAFETY: the caller passes an out-parameter, and the call only notes the rest.
    unsafe {
        Matrix::create(out, values, |raw, _| {
            Ok(cusparseCreateCoo(
                raw,
                m,
                n,
                count,
                rows,
                columns,
                values,
                index.0,
                base.0,
                datatype(kind)?,
            ))
        })
    }
}

unsafe fn rocsparse_create_bsr_descr(
    out: *mut rocsparse_spmat_descr,
    m: i64,
    n: i64,
    blocks: i64,
    direction: rocsparse_direction,
    side: i64,
    offsets: Raw,
    columns: Raw,
    values: Raw,
    offset: rocsparse_indextype,
    index: rocsparse_indextype,
    base: rocsparse_index_base,
    kind: rocsparse_datatype,
) -> Outcome {
    let (columns, values) = (aligned(columns), aligned(values));
    // SAFETY: the caller passes an out-parameter, and the calls only note the rest.
    unsafe {
        if side == 1 {
            return create_compressed::<true>(
                out, m, n, blocks, offsets, columns, values, offset, index, base, kind,
            );
        }
        Matrix::create(out, values, |raw, _| {
            let (kind, order) = (datatype(kind)?, major(direction.0));
            Ok(cusparseCreateBsr(
                raw, m, n, blocks, side, side, offsets, columns, values, offset.0, index.0, base.0,
                kind, order,
            ))
        })
    }
}

/// ELL is sliced ELL with one slice.
unsafe fn rocsparse_create_ell_descr(
    out: *mut rocsparse_spmat_descr,
    m: i64,
    n: i64,
    columns: Raw,
    values: Raw,
    width: i64,
    index: rocsparse_indextype,
    base: rocsparse_index_base,
    kind: rocsparse_datatype,
) -> Outcome {
    let (columns, values) = (aligned(columns), aligned(values));
    let create = |raw, memory: &mut Vec<Memory>| {
        let (slots, first) = (
            m.checked_mul(width).ok_or(INVALID_VALUE)?,
            i64::from(base.0),
        );
        let ends = match index {
            rocsparse_indextype::rocsparse_indextype_i64 => [first, first + slots],
            _ => [first | (first + slots) << 32, 0],
        };
        memory.push(Memory::new(size_of_val(&ends))?);
        let (offsets, stream) = (memory[0].0, null_mut());
        // SAFETY: the copy fits, and is done before `ends` goes. The last call only notes its arguments.
        unsafe {
            driver::cuMemcpyAsync(offsets, ends.as_ptr().cast(), size_of_val(&ends), stream)
                .check()
                .and(driver::cuStreamSynchronize(stream).check())
                .or(Err(Status::rocsparse_status_internal_error))?;
            Ok(cusparseCreateSlicedEll(
                raw,
                m,
                n,
                slots,
                slots,
                m.max(1),
                offsets,
                columns,
                values,
                index.0,
                index.0,
                base.0,
                datatype(kind)?,
            ))
        }
    };
    // SAFETY: the caller passes an out-parameter.
    unsafe { Matrix::create(out, values, create) }
}
