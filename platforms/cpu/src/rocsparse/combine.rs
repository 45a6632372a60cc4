//! Sparse results: SpGEMM and SpGEAM.

use std::collections::BTreeMap;
use std::ffi::c_void;

use num_complex::Complex64;
use rocm_core::Export;
use rocsparse_sys::*;

use super::array::{factor, times};
use super::handle::{Queue, free};
use super::matrix::{Matrix, Operation};
use super::{
    INVALID_SIZE, INVALID_VALUE, NOT_IMPLEMENTED, Result, ask_for_workspace, option, require,
    workspace,
};
use crate::engine::Access;
use crate::engine::handle::{self, Object};
use crate::entry::{create_default, put};
use crate::report::{ReportKind, report};

pub(super) fn exports() -> Vec<Export> {
    entries!(rocsparse_sys:
        rocsparse_spgemm = spgemm,
        rocsparse_create_spgeam_descr = create_default::<Spgeam, _, _>,
        rocsparse_destroy_spgeam_descr = |raw| free::<Spgeam>(raw),
        rocsparse_spgeam_set_input = set_input,
        rocsparse_spgeam_get_output = get_output,
        rocsparse_spgeam_buffer_size = spgeam_size,
        rocsparse_spgeam = spgeam,
    )
}

/// `alpha * a * b` if there is no beta, and otherwise `alpha * a + beta * b`.
#[derive(Clone, Copy)]
struct Combination {
    a: Matrix,
    b: Matrix,
    alpha: Complex64,
    beta: Option<Complex64>,
}

impl Combination {
    fn accesses(&self, buffer: *mut c_void) -> Vec<Access> {
        [
            &self.a.accesses(false)[..],
            &self.b.accesses(false),
            &[workspace(buffer)],
        ]
        .concat()
    }

    /// # Safety
    /// The operands are in live memory.
    unsafe fn rows(&self) -> Vec<BTreeMap<usize, Complex64>> {
        // SAFETY: the caller's promise.
        let [a, b] = [self.a, self.b].map(|matrix| unsafe { matrix.rows(Operation::default()) });
        let combine = |row: usize| {
            let scaled = match self.beta {
                Some(beta) => vec![(self.alpha, &a[row]), (beta, &b[row])],
                None => a[row]
                    .iter()
                    .map(|&(inner, value, _)| (times(self.alpha, value), &b[inner]))
                    .collect(),
            };
            let mut sums = BTreeMap::new();
            for (scale, entries) in scaled {
                for &(column, value, _) in entries {
                    *sums.entry(column).or_default() += times(scale, value);
                }
            }
            sums
        };
        (0..a.len()).map(combine).collect()
    }

    fn count(self, queue: Queue, buffer: *mut c_void) -> Result<usize> {
        // SAFETY: it reads only the operands.
        unsafe {
            queue.ask(self.accesses(buffer), move || {
                self.rows().iter().map(BTreeMap::len).sum()
            })
        }
    }

    fn compute(self, queue: Queue, c: Matrix, buffer: *mut c_void) -> Result {
        let written = [
            c.outer.access(true),
            c.inner.access(true),
            c.values.access(true),
        ];
        // SAFETY: it reads the operands, and writes no more entries than `c` has room for.
        unsafe {
            queue.run(
                self.accesses(buffer).into_iter().chain(written),
                move || {
                    let (rows, mut at) = (self.rows(), 0);
                    if rows.iter().map(BTreeMap::len).sum::<usize>() != c.inner.len {
                        return report(
                            ReportKind::OutOfRange,
                            "the result has another number of entries",
                        );
                    }
                    c.outer.set(0, 0);
                    for (row, entries) in rows.into_iter().enumerate() {
                        for (column, value) in entries {
                            c.inner.set(at, column);
                            c.values.set(at, value);
                            at += 1;
                        }
                        c.outer.set(row + 1, at);
                    }
                },
            )
        }?;
        queue.wait()
    }
}

unsafe fn spgemm(
    library: rocsparse_handle,
    of_a: rocsparse_operation,
    of_b: rocsparse_operation,
    alpha: *const c_void,
    a: rocsparse_const_spmat_descr,
    b: rocsparse_const_spmat_descr,
    beta: *const c_void,
    d: rocsparse_const_spmat_descr,
    result: rocsparse_spmat_descr,
    compute: rocsparse_datatype,
    _: rocsparse_spgemm_alg,
    stage: rocsparse_spgemm_stage,
    bytes: *mut usize,
    buffer: *mut c_void,
) -> Result {
    let (queue, a, b) = (
        Queue::of(library)?,
        Matrix::csr(a, compute)?,
        Matrix::csr(b, compute)?,
    );
    let (c, _) = (Matrix::csr(result, compute)?, Matrix::csr(d, compute)?);
    [of_a, of_b]
        .into_iter()
        .try_for_each(Operation::require_plain)?;
    require(beta.is_null(), NOT_IMPLEMENTED)?;
    require(
        a.shape[1] == b.shape[0] && c.shape == [a.shape[0], b.shape[1]],
        INVALID_SIZE,
    )?;
    let product = Combination {
        a,
        b,
        // SAFETY: the caller passes the factor.
        alpha: unsafe { factor(alpha, compute) }?,
        beta: None,
    };
    match stage {
        // SAFETY: the caller passes a place for the result.
        rocsparse_spgemm_stage::rocsparse_spgemm_stage_buffer_size => unsafe {
            ask_for_workspace(bytes)
        },
        rocsparse_spgemm_stage::rocsparse_spgemm_stage_nnz => {
            let count = product.count(queue, buffer)?;
            let note =
                |c: &mut Matrix| (c.inner.len, c.values.len, c.is_analysed) = (count, count, true);
            Ok(handle::with(result, note)?)
        }
        rocsparse_spgemm_stage::rocsparse_spgemm_stage_compute => {
            require(c.is_analysed, INVALID_VALUE)?;
            product.compute(queue, c, buffer)
        }
        _ => Err(NOT_IMPLEMENTED),
    }
}

#[derive(Clone, Copy, Default)]
struct Spgeam {
    /// The algorithm, the types of the factors and the sums, and the two operations.
    options: [Option<u32>; 5],
    /// The addresses of alpha and beta.
    factors: [usize; 2],
    count: Option<usize>,
}

impl Object for Spgeam {
    const KIND: &'static str = "rocSPARSE SpGEAM descriptor";
}

unsafe fn set_input(
    _: rocsparse_handle,
    raw: rocsparse_spgeam_descr,
    input: rocsparse_spgeam_input,
    start: *const c_void,
    bytes: usize,
    _: *mut rocsparse_error,
) -> Result {
    handle::with(raw, |spgeam: &mut Spgeam| {
        match input.0 as usize {
            // SAFETY: the caller passes that many bytes.
            at @ 0..5 => spgeam.options[at] = Some(unsafe { option(start, bytes) }?),
            5..7 if bytes != size_of::<usize>() => return Err(INVALID_SIZE),
            at @ 5..7 => spgeam.factors[at - 5] = start.expose_provenance(),
            _ => return Err(INVALID_VALUE),
        }
        Ok(())
    })?
}

unsafe fn get_output(
    _: rocsparse_handle,
    raw: rocsparse_spgeam_descr,
    _: rocsparse_spgeam_output,
    out: *mut c_void,
    bytes: usize,
    _: *mut rocsparse_error,
) -> Result {
    require(bytes == size_of::<i64>(), INVALID_SIZE)?;
    let count = handle::get::<Spgeam>(raw)?.count.ok_or(INVALID_VALUE)?;
    // SAFETY: the caller passes that many bytes.
    Ok(unsafe { put(out.cast(), count as i64) }?)
}

unsafe fn spgeam_size(
    _: rocsparse_handle,
    _: rocsparse_spgeam_descr,
    _: rocsparse_const_spmat_descr,
    _: rocsparse_const_spmat_descr,
    _: rocsparse_const_spmat_descr,
    _: rocsparse_spgeam_stage,
    bytes: *mut usize,
    _: *mut rocsparse_error,
) -> Result {
    // SAFETY: the caller passes a place for the result.
    unsafe { ask_for_workspace(bytes) }
}

unsafe fn spgeam(
    library: rocsparse_handle,
    raw: rocsparse_spgeam_descr,
    a: rocsparse_const_spmat_descr,
    b: rocsparse_const_spmat_descr,
    c: rocsparse_spmat_descr,
    stage: rocsparse_spgeam_stage,
    _: usize,
    buffer: *mut c_void,
    _: *mut rocsparse_error,
) -> Result {
    let (queue, spgeam) = (Queue::of(library)?, handle::get::<Spgeam>(raw)?);
    let [
        Some(_),
        Some(scalars),
        Some(compute),
        Some(of_a),
        Some(of_b),
    ] = spgeam.options
    else {
        return Err(INVALID_VALUE);
    };
    [of_a, of_b]
        .map(rocsparse_operation_)
        .into_iter()
        .try_for_each(Operation::require_plain)?;
    let (scalars, compute) = (rocsparse_datatype_(scalars), rocsparse_datatype_(compute));
    let (a, b) = (Matrix::csr(a, compute)?, Matrix::csr(b, compute)?);
    require(a.shape == b.shape, INVALID_SIZE)?;
    match stage {
        rocsparse_spgeam_stage::rocsparse_spgeam_stage_analysis => {
            let count = Combination {
                a,
                b,
                alpha: Complex64::ONE,
                beta: Some(Complex64::ONE),
            }
            .count(queue, buffer)?;
            Ok(handle::with(raw, |spgeam: &mut Spgeam| {
                spgeam.count = Some(count)
            })?)
        }
        rocsparse_spgeam_stage::rocsparse_spgeam_stage_compute => {
            let c = Matrix::csr(c, compute)?;
            require(spgeam.count.is_some(), INVALID_VALUE)?;
            require(c.shape == a.shape, INVALID_SIZE)?;
            // SAFETY: the caller keeps the factors at the addresses that it gave.
            let [alpha, beta] = spgeam
                .factors
                .map(|at| unsafe { factor(std::ptr::with_exposed_provenance(at), scalars) });
            Combination {
                a,
                b,
                alpha: alpha?,
                beta: Some(beta?),
            }
            .compute(queue, c, buffer)
        }
        _ => Err(NOT_IMPLEMENTED),
    }
}
