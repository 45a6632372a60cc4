//! Triangular solves.
//!
//! cuSPARSE copies the values in its analysis, and rocSPARSE reads them in each solve, so each
//! solve here starts by bringing that copy up to date.

use std::ffi::c_int;

use rocm_core::Export;
use rocsparse_sys::*;

use super::cusparse::*;
use super::descriptor::{Matrix, State};
use super::{DEFAULT, INVALID_VALUE, Memory, Outcome, object, put};

const ALL_VALUES: c_int = 0;

pub(super) fn exports() -> Vec<Export> {
    entries!(rocsparse_sys: rocsparse_spsv, rocsparse_spsm)
}

unsafe fn rocsparse_spsv(
    handle: rocsparse_handle,
    of_a: rocsparse_operation,
    alpha: Ref,
    a: rocsparse_const_spmat_descr,
    b: rocsparse_const_dnvec_descr,
    x: rocsparse_dnvec_descr,
    compute: rocsparse_datatype,
    _: rocsparse_spsv_alg,
    stage: rocsparse_spsv_stage,
    bytes: *mut usize,
    _: Raw,
) -> Outcome {
    // SAFETY: the caller keeps rocSPARSE's contract, and the workspace has the size asked for.
    unsafe {
        let (handle, a, b, x) = (handle.cast(), object::<Matrix>(a)?, b.cast(), x.cast());
        let (of_a, compute, mut needed) = (operation(of_a)?, datatype(compute)?, 0);
        match stage {
            rocsparse_spsv_stage::rocsparse_spsv_stage_buffer_size => put(bytes, 0),
            rocsparse_spsv_stage::rocsparse_spsv_stage_preprocess => {
                let state = a
                    .state
                    .insert(State::new(
                        cusparseSpSV_createDescr,
                        cusparseSpSV_destroyDescr,
                    )?)
                    .0;
                cusparseSpSV_bufferSize(
                    handle,
                    of_a,
                    alpha,
                    a.raw,
                    b,
                    x,
                    compute,
                    DEFAULT,
                    state,
                    &mut needed,
                )
                .check()?;
                a.memory = vec![Memory::new(needed)?];
                cusparseSpSV_analysis(
                    handle,
                    of_a,
                    alpha,
                    a.raw,
                    b,
                    x,
                    compute,
                    DEFAULT,
                    state,
                    a.memory[0].0,
                )
                .check()
            }
            _ => {
                let state = a.state.as_ref().ok_or(INVALID_VALUE)?.0;
                cusparseSpSV_updateMatrix(handle, state, a.values, ALL_VALUES).check()?;
                cusparseSpSV_solve(handle, of_a, alpha, a.raw, b, x, compute, DEFAULT, state)
                    .check()
            }
        }
    }
}

unsafe fn rocsparse_spsm(
    handle: rocsparse_handle,
    of_a: rocsparse_operation,
    of_b: rocsparse_operation,
    alpha: Ref,
    a: rocsparse_const_spmat_descr,
    b: rocsparse_const_dnmat_descr,
    x: rocsparse_dnmat_descr,
    compute: rocsparse_datatype,
    _: rocsparse_spsm_alg,
    stage: rocsparse_spsm_stage,
    bytes: *mut usize,
    _: Raw,
) -> Outcome {
    // SAFETY: as for `rocsparse_spsv`.
    unsafe {
        let (op_a, op_b, sums) = (operation(of_a)?, operation(of_b)?, datatype(compute)?);
        let (a, handle, b, x) = (object::<Matrix>(a)?, handle.cast(), b.cast(), x.cast());
        if stage == rocsparse_spsm_stage::rocsparse_spsm_stage_buffer_size {
            return put(bytes, 0);
        }
        if stage == rocsparse_spsm_stage::rocsparse_spsm_stage_compute {
            let state = a.state.as_ref().ok_or(INVALID_VALUE)?.0;
            cusparseSpSM_updateMatrix(handle, state, a.values, ALL_VALUES).check()?;
            return cusparseSpSM_solve(
                handle, op_a, op_b, alpha, a.raw, b, x, sums, DEFAULT, state,
            )
            .check();
        }
        let (state, mut needed) = (
            a.state
                .insert(State::new(
                    cusparseSpSM_createDescr,
                    cusparseSpSM_destroyDescr,
                )?)
                .0,
            0,
        );
        cusparseSpSM_bufferSize(
            handle,
            op_a,
            op_b,
            alpha,
            a.raw,
            b,
            x,
            sums,
            DEFAULT,
            state,
            &mut needed,
        )
        .check()?;
        a.memory = vec![Memory::new(needed)?];
        cusparseSpSM_analysis(
            handle,
            op_a,
            op_b,
            alpha,
            a.raw,
            b,
            x,
            sums,
            DEFAULT,
            state,
            a.memory[0].0,
        )
        .check()
    }
}
