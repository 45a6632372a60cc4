//! `C = alpha * op(A) + beta * op(B)`, for one matrix.

use std::ffi::c_void;

use hipblaslt_sys::*;
use ndarray::Array2;
use rocm_core::Export;

use super::descriptor::{Layout, Transform};
use super::matrix::Matrix;
use super::{Handle, INVALID, Result, UNSUPPORTED, misuse};
use crate::engine::{self, Work, handle};

pub(super) fn exports() -> Vec<Export> {
    entries!(hipblaslt_sys: hipblasLtMatrixTransform = transform)
}

fn matrix(address: *const c_void, layout: hipblasLtMatrixLayout_t) -> Result<Matrix> {
    let layout: Layout = handle::get(layout)?;
    if layout.count != 1 || !layout.kind.is_float() {
        return Err(UNSUPPORTED);
    }
    Ok(Matrix {
        address: address.expose_provenance(),
        layout,
    })
}

unsafe fn transform(
    raw: hipblasLtHandle_t,
    how: hipblasLtMatrixTransformDesc_t,
    alpha: *const c_void,
    a: *const c_void,
    of_a: hipblasLtMatrixLayout_t,
    beta: *const c_void,
    b: *const c_void,
    of_b: hipblasLtMatrixLayout_t,
    c: *mut c_void,
    of_c: hipblasLtMatrixLayout_t,
    stream: hipStream_t,
) -> Result {
    handle::get::<Handle>(raw)?;
    let (how, c) = (handle::get::<Transform>(how)?, matrix(c, of_c)?);
    let shape = (c.layout.rows, c.layout.columns);
    let (mut terms, mut accesses) = (Vec::new(), vec![c.access(true)]);
    let given = [(alpha, a, of_a), (beta, b, of_b)]
        .into_iter()
        .zip(how.transposed);
    for ((factor, address, layout), transposed) in given.filter(|(it, _)| !it.1.is_null()) {
        let term = matrix(address, layout)?;
        let Layout {
            kind,
            rows,
            columns,
            ..
        } = term.layout;
        let own = if transposed {
            (columns, rows)
        } else {
            (rows, columns)
        };
        if own != shape || kind != c.layout.kind {
            return Err(misuse(
                "the shapes or types differ, which hipBLASLt does not check",
            ));
        }
        // SAFETY: the caller passes a host scalar, or null.
        let factor = unsafe { factor.cast::<f32>().as_ref() }.ok_or(INVALID)?;
        accesses.push(term.access(false));
        terms.push((f64::from(*factor), term, transposed));
    }
    // SAFETY: the engine checks the accesses first, and every shape is C's.
    let run = move || unsafe {
        let scaled = terms
            .iter()
            .map(|(factor, it, transposed)| it.load(0, *transposed) * *factor);
        c.store(
            0,
            scaled
                .fold(Array2::zeros(shape), |sum, term| sum + term)
                .view(),
        );
    };
    // SAFETY: `run` holds only numbers, and touches only `accesses`.
    Ok(engine::enqueue(stream, unsafe {
        Work::new(accesses, run)
    })?)
}
