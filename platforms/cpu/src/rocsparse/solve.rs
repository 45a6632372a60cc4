//! Triangular solves.

use std::ffi::c_void;

use num_complex::Complex64;
use rocm_core::Export;
use rocsparse_sys::*;

use super::array::factor;
use super::dense::Dense;
use super::handle::Queue;
use super::matrix::{Matrix, Operation};
use super::product::analyse;
use super::{
    INVALID_POINTER, INVALID_SIZE, INVALID_VALUE, NOT_IMPLEMENTED, Result, ask_for_workspace,
    require, workspace,
};
use crate::engine::{Access, handle};

pub(super) fn exports() -> Vec<Export> {
    entries!(rocsparse_sys: rocsparse_spsv = spsv, rocsparse_spsm = spsm)
}

/// op(A) X = alpha B.
struct Triangular {
    operation: rocsparse_operation,
    alpha: *const c_void,
    a: rocsparse_const_spmat_descr,
    dense: [Dense; 2],
    compute: rocsparse_datatype,
}

impl Triangular {
    /// Runs a stage. SpSV and SpSM number theirs alike.
    ///
    /// # Safety
    /// The factor is null or valid, and so is `bytes`.
    unsafe fn stage(
        self,
        queue: Queue,
        stage: u32,
        bytes: *mut usize,
        buffer: *mut c_void,
    ) -> Result {
        let (a, operation, [b, x]) = (
            Matrix::csr(self.a, self.compute)?,
            Operation::decode(self.operation)?,
            self.dense,
        );
        require(
            [b, x]
                .iter()
                .all(|dense| dense.values.datatype == self.compute),
            NOT_IMPLEMENTED,
        )?;
        require(
            a.shape == [b.shape[0]; 2] && b.shape == x.shape,
            INVALID_SIZE,
        )?;
        let accesses = [
            b.access(false),
            x.access(true),
            workspace(buffer),
            Access::handle(self.a.cast_mut()),
        ];
        match stage {
            // SAFETY: the caller's promise.
            1 => unsafe { ask_for_workspace(bytes) },
            2 => {
                analyse(queue, &a, buffer)?;
                Ok(handle::with(self.a, |a: &mut Matrix| a.is_analysed = true)?)
            }
            // SAFETY: the caller's promise, and the work stays within what it declares.
            3 => unsafe {
                require(a.is_analysed, INVALID_POINTER)?;
                let alpha = factor(self.alpha, self.compute)?;
                queue.run(accesses.into_iter().chain(a.accesses(false)), move || {
                    substitute(operation, alpha, &a, &b, &x)
                })
            },
            _ => Err(INVALID_VALUE),
        }
    }
}

/// # Safety
/// The operands are in live memory, and their shapes agree.
unsafe fn substitute(operation: Operation, alpha: Complex64, a: &Matrix, b: &Dense, x: &Dense) {
    // SAFETY: the caller's promise.
    let (rows, backwards) = (
        unsafe { a.rows(operation) },
        a.is_upper != operation.transposes,
    );
    for (k, step) in ndarray::indices((x.shape[1], rows.len())) {
        let row = if backwards {
            rows.len() - 1 - step
        } else {
            step
        };
        // As in rocSPARSE, a missing or zero diagonal entry counts as one.
        let mut pivot = Complex64::ONE;
        // SAFETY: the caller's promise.
        unsafe {
            let mut rest = alpha * b.values.get(b.at(row, k));
            for &(column, value, _) in &rows[row] {
                if column != row && (column > row) == backwards {
                    rest -= value * x.values.get(x.at(column, k));
                } else if column == row && !a.has_unit_diagonal && value != Complex64::ZERO {
                    pivot = value;
                }
            }
            x.values
                .set(x.at(row, k), divide(rest, pivot, a.values.datatype));
        }
    }
}

/// A quotient, which is NaN where rocSPARSE's would be wrong. That multiplies by the reciprocal of
/// a real divisor, and by that of the squared magnitude of a complex one.
pub(super) fn divide(
    dividend: Complex64,
    divisor: Complex64,
    datatype: rocsparse_datatype,
) -> Complex64 {
    let (inverted, largest) = match datatype {
        rocsparse_datatype::rocsparse_datatype_f32_r => (divisor.norm(), f32::MAX.into()),
        rocsparse_datatype::rocsparse_datatype_f32_c => (divisor.norm_sqr(), f32::MAX.into()),
        rocsparse_datatype::rocsparse_datatype_f64_c => (divisor.norm_sqr(), f64::MAX),
        _ => (divisor.norm(), f64::MAX),
    };
    if inverted.max(inverted.recip()) > largest {
        f64::NAN.into()
    } else if divisor.im == 0.0 {
        dividend / divisor.re
    } else {
        dividend.fdiv(divisor)
    }
}

unsafe fn spsv(
    library: rocsparse_handle,
    operation: rocsparse_operation,
    alpha: *const c_void,
    a: rocsparse_const_spmat_descr,
    b: rocsparse_const_dnvec_descr,
    x: rocsparse_dnvec_descr,
    compute: rocsparse_datatype,
    _: rocsparse_spsv_alg,
    stage: rocsparse_spsv_stage,
    bytes: *mut usize,
    buffer: *mut c_void,
) -> Result {
    let solve = Triangular {
        operation,
        alpha,
        a,
        dense: [handle::get(b)?, handle::get(x)?],
        compute,
    };
    // SAFETY: the caller passes the factor, and in the first stage a place for the size.
    unsafe { solve.stage(Queue::of(library)?, stage.0, bytes, buffer) }
}

unsafe fn spsm(
    library: rocsparse_handle,
    operation: rocsparse_operation,
    of_b: rocsparse_operation,
    alpha: *const c_void,
    a: rocsparse_const_spmat_descr,
    b: rocsparse_const_dnmat_descr,
    x: rocsparse_dnmat_descr,
    compute: rocsparse_datatype,
    _: rocsparse_spsm_alg,
    stage: rocsparse_spsm_stage,
    bytes: *mut usize,
    buffer: *mut c_void,
) -> Result {
    Operation::require_plain(of_b)?;
    let (queue, dense) = (Queue::of(library)?, [handle::get(b)?, handle::get(x)?]);
    // SAFETY: as for `spsv`.
    unsafe {
        Triangular {
            operation,
            alpha,
            a,
            dense,
            compute,
        }
        .stage(queue, stage.0, bytes, buffer)
    }
}
