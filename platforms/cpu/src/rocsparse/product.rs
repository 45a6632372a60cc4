//! Products with dense operands: SpMV, SpMM and SDDMM.

use std::ffi::c_void;

use num_complex::Complex64;
use rocm_core::Export;
use rocsparse_sys::*;

use super::array::{factor, summed_in, times};
use super::dense::Dense;
use super::handle::{Queue, free};
use super::matrix::{Format, Matrix, Operation};
use super::{
    INVALID_SIZE, INVALID_VALUE, NOT_IMPLEMENTED, Result, WORKSPACE, ask_for_workspace, option,
    require, workspace,
};
use crate::engine::Access;
use crate::engine::handle::{self, Object};
use crate::entry::create_default;

pub(super) fn exports() -> Vec<Export> {
    entries!(rocsparse_sys:
        rocsparse_create_spmv_descr = create_default::<Spmv, _, _>,
        rocsparse_destroy_spmv_descr = |raw| free::<Spmv>(raw),
        rocsparse_spmv_set_input = set_input,
        rocsparse_v2_spmv_buffer_size = spmv_size,
        rocsparse_v2_spmv = spmv,
        rocsparse_spmm = spmm,
        rocsparse_sddmm_buffer_size = sddmm_size,
        rocsparse_sddmm_preprocess = sddmm::<false>,
        rocsparse_sddmm = sddmm::<true>,
    )
}

/// C = alpha op(A) B + beta C.
struct Product {
    operation: Operation,
    a: Matrix,
    b: Dense,
    c: Dense,
    /// Whether rows are padded with a zero in the first column, as in rocSPARSE's SpMM.
    pads: bool,
}

impl Product {
    fn check(self, compute: rocsparse_datatype) -> Result<Self> {
        let Self {
            operation, a, b, c, ..
        } = &self;
        let (input, [rows, inner]) = (a.values.datatype, operation.place(a.shape));
        let types = [b.values.datatype, c.values.datatype, compute];
        require(
            types == [input, summed_in(input), summed_in(input)],
            NOT_IMPLEMENTED,
        )?;
        require(
            !(operation.transposes && matches!(a.format, Format::Bsr { .. })),
            NOT_IMPLEMENTED,
        )?;
        require(
            b.shape[0] == inner && c.shape == [rows, b.shape[1]],
            INVALID_SIZE,
        )?;
        Ok(self)
    }

    /// # Safety
    /// Each factor is null or valid.
    unsafe fn enqueue(
        self,
        queue: Queue,
        factors: [*const c_void; 2],
        hidden: Vec<Access>,
    ) -> Result {
        let Self {
            operation,
            a,
            b,
            c,
            pads,
        } = self;
        // SAFETY: the caller's promise.
        let [alpha, beta] = factors.map(|start| unsafe { factor(start, c.values.datatype) });
        let (alpha, beta) = (alpha?, beta?);
        // SAFETY: it touches what is declared below, within the shapes that have been checked.
        let run = move || unsafe {
            for k in 0..c.shape[1] {
                let x = Vec::from_iter((0..b.shape[0]).map(|row| b.values.get(b.at(row, k))));
                let mut sums = vec![Complex64::ZERO; c.shape[0]];
                let (x, y) = (x.as_slice(), sums.as_mut_slice());
                a.visit(|place, at| {
                    let [row, column] = operation.place(place);
                    y[row] += times(operation.value(a.values.get(at)), x[column]);
                    if pads {
                        y[row] += 0.0 * x[0];
                    }
                });
                for (row, sum) in sums.into_iter().enumerate() {
                    c.values.update(c.at(row, k), times(alpha, sum), beta);
                }
            }
        };
        let accesses = a
            .accesses(false)
            .into_iter()
            .chain([b.access(false), c.access(true)]);
        // SAFETY: see above.
        unsafe { queue.run(accesses.chain(hidden), run) }
    }
}

#[derive(Clone, Copy, Default)]
struct Spmv {
    /// The algorithm, the operation, and the types of the factors and the sums.
    inputs: [Option<u32>; 4],
    is_analysed: bool,
}

impl Object for Spmv {
    const KIND: &'static str = "rocSPARSE SpMV descriptor";
}

unsafe fn set_input(
    _: rocsparse_handle,
    raw: rocsparse_spmv_descr,
    input: rocsparse_spmv_input,
    start: *const c_void,
    bytes: usize,
    _: *mut rocsparse_error,
) -> Result {
    require(input.0 < 4, NOT_IMPLEMENTED)?;
    // SAFETY: the caller passes that many bytes.
    let value = unsafe { option(start, bytes) }?;
    Ok(handle::with(raw, |spmv: &mut Spmv| {
        spmv.inputs[input.0 as usize] = Some(value)
    })?)
}

unsafe fn spmv_size(
    _: rocsparse_handle,
    _: rocsparse_spmv_descr,
    _: rocsparse_const_spmat_descr,
    _: rocsparse_const_dnvec_descr,
    _: rocsparse_const_dnvec_descr,
    _: rocsparse_v2_spmv_stage,
    bytes: *mut usize,
    _: *mut rocsparse_error,
) -> Result {
    // SAFETY: the caller passes a place for the result.
    unsafe { ask_for_workspace(bytes) }
}

unsafe fn spmv(
    library: rocsparse_handle,
    raw: rocsparse_spmv_descr,
    alpha: *const c_void,
    a: rocsparse_const_spmat_descr,
    x: rocsparse_const_dnvec_descr,
    beta: *const c_void,
    y: rocsparse_dnvec_descr,
    stage: rocsparse_v2_spmv_stage,
    bytes: usize,
    buffer: *mut c_void,
    _: *mut rocsparse_error,
) -> Result {
    let (queue, spmv) = (Queue::of(library)?, handle::get::<Spmv>(raw)?);
    let [Some(_), Some(operation), Some(scalars), Some(compute)] = spmv.inputs else {
        return Err(INVALID_VALUE);
    };
    require(scalars == compute, NOT_IMPLEMENTED)?;
    require(bytes >= WORKSPACE, INVALID_SIZE)?;
    let operation = Operation::decode(rocsparse_operation_(operation))?;
    let product = Product {
        operation,
        a: handle::get(a)?,
        b: handle::get(x)?,
        c: handle::get(y)?,
        pads: false,
    };
    let product = product.check(rocsparse_datatype_(compute))?;
    let analyses = stage == rocsparse_v2_spmv_stage::rocsparse_v2_spmv_stage_analysis;
    require(analyses != spmv.is_analysed, INVALID_VALUE)?;
    if analyses {
        analyse(queue, &product.a, buffer)?;
        return Ok(handle::with(raw, |spmv: &mut Spmv| {
            spmv.is_analysed = true
        })?);
    }
    // SAFETY: the caller passes the factors.
    unsafe {
        product.enqueue(
            queue,
            [alpha, beta],
            vec![workspace(buffer), Access::scratch(raw)],
        )
    }
}

/// What every analysis does: it follows the indices, writes the workspace, and blocks.
pub(super) fn analyse(queue: Queue, a: &Matrix, buffer: *mut c_void) -> Result {
    let (a, accesses) = (
        *a,
        [
            a.outer.access(false),
            a.inner.access(false),
            workspace(buffer),
        ],
    );
    // SAFETY: it reads only the indices.
    unsafe { queue.ask(accesses, move || a.visit(|_, _| {})) }.map(drop)
}

unsafe fn spmm(
    library: rocsparse_handle,
    of_a: rocsparse_operation,
    of_b: rocsparse_operation,
    alpha: *const c_void,
    a: rocsparse_const_spmat_descr,
    b: rocsparse_const_dnmat_descr,
    beta: *const c_void,
    c: rocsparse_dnmat_descr,
    compute: rocsparse_datatype,
    _: rocsparse_spmm_alg,
    stage: rocsparse_spmm_stage,
    bytes: *mut usize,
    buffer: *mut c_void,
) -> Result {
    let (queue, operation) = (Queue::of(library)?, Operation::decode(of_a)?);
    Operation::require_plain(of_b)?;
    let a: Matrix = handle::get(a)?;
    let product = Product {
        operation,
        a,
        b: handle::get(b)?,
        c: handle::get(c)?,
        pads: operation.transposes == (a.format == Format::Csc),
    }
    .check(compute)?;
    require(product.a.format != Format::Ell, NOT_IMPLEMENTED)?;
    // SAFETY: the caller passes the factors, and in the first stage a place for the size.
    unsafe {
        match stage {
            rocsparse_spmm_stage::rocsparse_spmm_stage_buffer_size => ask_for_workspace(bytes),
            rocsparse_spmm_stage::rocsparse_spmm_stage_preprocess => {
                analyse(queue, &product.a, buffer)
            }
            _ => product.enqueue(queue, [alpha, beta], vec![workspace(buffer)]),
        }
    }
}

unsafe fn sddmm_size(
    _: rocsparse_handle,
    _: rocsparse_operation,
    _: rocsparse_operation,
    _: *const c_void,
    _: rocsparse_const_dnmat_descr,
    _: rocsparse_const_dnmat_descr,
    _: *const c_void,
    _: rocsparse_spmat_descr,
    _: rocsparse_datatype,
    _: rocsparse_sddmm_alg,
    bytes: *mut usize,
) -> Result {
    // SAFETY: the caller passes a place for the result.
    unsafe { ask_for_workspace(bytes) }
}

unsafe fn sddmm<const COMPUTES: bool>(
    library: rocsparse_handle,
    of_a: rocsparse_operation,
    of_b: rocsparse_operation,
    alpha: *const c_void,
    a: rocsparse_const_dnmat_descr,
    b: rocsparse_const_dnmat_descr,
    beta: *const c_void,
    c: rocsparse_spmat_descr,
    compute: rocsparse_datatype,
    _: rocsparse_sddmm_alg,
    buffer: *mut c_void,
) -> Result {
    let (queue, c) = (Queue::of(library)?, Matrix::csr(c, compute)?);
    let (a, b): (Dense, Dense) = (handle::get(a)?, handle::get(b)?);
    [of_a, of_b]
        .into_iter()
        .try_for_each(Operation::require_plain)?;
    let input = a.values.datatype;
    require(
        b.values.datatype == input && summed_in(input) == compute,
        NOT_IMPLEMENTED,
    )?;
    require(
        a.shape[1] == b.shape[0] && c.shape == [a.shape[0], b.shape[1]],
        INVALID_SIZE,
    )?;
    if !COMPUTES {
        return analyse(queue, &c, buffer);
    }
    let accesses = [a.access(false), b.access(false), workspace(buffer)];
    // SAFETY: the caller passes the factors, and the work stays within what it declares.
    unsafe {
        let (alpha, beta) = (factor(alpha, compute)?, factor(beta, compute)?);
        queue.run(accesses.into_iter().chain(c.accesses(true)), move || {
            c.visit(|[row, column], at| {
                let term = |k| times(a.values.get(a.at(row, k)), b.values.get(b.at(k, column)));
                let sum: Complex64 = (0..a.shape[1]).map(term).sum();
                // As in rocSPARSE, the old value is read even if beta is zero.
                c.values
                    .set(at, times(alpha, sum) + times(beta, c.values.get(at)));
            });
        })
    }
}
