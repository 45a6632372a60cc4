//! Products.

use std::ptr::null_mut;

use rocm_core::Export;
use rocsparse_sys::*;

use super::cusparse::*;
use super::descriptor::{Matrix, State};
use super::{
    DEFAULT, INVALID_VALUE, Memory, NOT_IMPLEMENTED, Outcome, create_default, destroy, object, put,
};

pub(super) fn exports() -> Vec<Export> {
    entries!(rocsparse_sys:
        rocsparse_create_spmv_descr = create_default::<Spmv, _>,
        rocsparse_destroy_spmv_descr = destroy::<Spmv, _>, rocsparse_spmv_set_input,
        rocsparse_v2_spmv_buffer_size, rocsparse_v2_spmv, rocsparse_spmm, rocsparse_spgemm,
        rocsparse_spvv,
        rocsparse_sddmm_buffer_size = sddmm::<usize, 0>,
        rocsparse_sddmm_preprocess = sddmm::<std::ffi::c_void, 1>,
        rocsparse_sddmm = sddmm::<std::ffi::c_void, 2>,
    )
}

/// What a `rocsparse_spmv_descr` points to.
#[derive(Default)]
struct Spmv {
    /// The algorithm, which cuSPARSE chooses itself, the operation, and the types of the factors
    /// and the sums.
    inputs: [u32; 4],
    analysis: Option<Memory>,
}

unsafe fn rocsparse_spmv_set_input(
    _: rocsparse_handle,
    spmv: rocsparse_spmv_descr,
    input: rocsparse_spmv_input,
    value: Ref,
    bytes: usize,
    _: *mut rocsparse_error,
) -> Outcome {
    // SAFETY: the caller passes its descriptor, and that many bytes.
    unsafe {
        let slot = object::<Spmv>(spmv)?
            .inputs
            .get_mut(input.0 as usize)
            .ok_or(NOT_IMPLEMENTED)?;
        if value.is_null() || bytes != size_of_val(slot) {
            return Err(INVALID_VALUE);
        }
        *slot = value.cast::<u32>().read_unaligned();
        Ok(())
    }
}

unsafe fn rocsparse_v2_spmv_buffer_size(
    _: rocsparse_handle,
    _: rocsparse_spmv_descr,
    _: rocsparse_const_spmat_descr,
    _: rocsparse_const_dnvec_descr,
    _: rocsparse_const_dnvec_descr,
    _: rocsparse_v2_spmv_stage,
    bytes: *mut usize,
    _: *mut rocsparse_error,
) -> Outcome {
    // SAFETY: the caller passes an out-parameter.
    unsafe { put(bytes, 0) }
}

unsafe fn rocsparse_v2_spmv(
    handle: rocsparse_handle,
    spmv: rocsparse_spmv_descr,
    alpha: Ref,
    a: rocsparse_const_spmat_descr,
    x: rocsparse_const_dnvec_descr,
    beta: Ref,
    y: rocsparse_dnvec_descr,
    stage: rocsparse_v2_spmv_stage,
    _: usize,
    _: Raw,
    _: *mut rocsparse_error,
) -> Outcome {
    // SAFETY: the caller keeps rocSPARSE's contract, and the workspace has the size asked for.
    unsafe {
        let (spmv, a) = (object::<Spmv>(spmv)?, object::<Matrix>(a)?.raw);
        let ([_, of_a, factors, sums], handle, x, y) =
            (spmv.inputs, handle.cast(), x.cast(), y.cast());
        if factors != sums {
            return Err(NOT_IMPLEMENTED);
        }
        let (of_a, compute) = (
            operation(rocsparse_operation_(of_a))?,
            datatype(rocsparse_datatype_(sums))?,
        );
        if stage == rocsparse_v2_spmv_stage::rocsparse_v2_spmv_stage_compute {
            let buffer = spmv.analysis.as_ref().ok_or(INVALID_VALUE)?.0;
            return cusparseSpMV(handle, of_a, alpha, a, x, beta, y, compute, DEFAULT, buffer)
                .check();
        }
        let mut bytes = 0;
        cusparseSpMV_bufferSize(
            handle, of_a, alpha, a, x, beta, y, compute, DEFAULT, &mut bytes,
        )
        .check()?;
        let buffer = spmv.analysis.insert(Memory::new(bytes)?).0;
        // Preprocessing only saves time, and older releases lack it.
        match cusparseSpMV_preprocess(handle, of_a, alpha, a, x, beta, y, compute, DEFAULT, buffer)
            .check()
        {
            Err(NOT_IMPLEMENTED) => Ok(()),
            outcome => outcome,
        }
    }
}

unsafe fn rocsparse_spmm(
    handle: rocsparse_handle,
    of_a: rocsparse_operation,
    of_b: rocsparse_operation,
    alpha: Ref,
    a: rocsparse_const_spmat_descr,
    b: rocsparse_const_dnmat_descr,
    beta: Ref,
    c: rocsparse_dnmat_descr,
    compute: rocsparse_datatype,
    _: rocsparse_spmm_alg,
    stage: rocsparse_spmm_stage,
    bytes: *mut usize,
    buffer: Raw,
) -> Outcome {
    // SAFETY: the caller keeps rocSPARSE's contract, which is cuSPARSE's too.
    unsafe {
        let (of_a, of_b, compute) = (operation(of_a)?, operation(of_b)?, datatype(compute)?);
        let (handle, a, b, c) = (handle.cast(), object::<Matrix>(a)?.raw, b.cast(), c.cast());
        match stage {
            rocsparse_spmm_stage::rocsparse_spmm_stage_buffer_size => cusparseSpMM_bufferSize(
                handle, of_a, of_b, alpha, a, b, beta, c, compute, DEFAULT, bytes,
            )
            .check(),
            rocsparse_spmm_stage::rocsparse_spmm_stage_preprocess => Ok(()),
            _ => cusparseSpMM(
                handle, of_a, of_b, alpha, a, b, beta, c, compute, DEFAULT, buffer,
            )
            .check(),
        }
    }
}

/// `STAGE` counts the size query, the analysis and the product.
unsafe fn sddmm<Last, const STAGE: u8>(
    handle: rocsparse_handle,
    of_a: rocsparse_operation,
    of_b: rocsparse_operation,
    alpha: Ref,
    a: rocsparse_const_dnmat_descr,
    b: rocsparse_const_dnmat_descr,
    beta: Ref,
    c: rocsparse_spmat_descr,
    compute: rocsparse_datatype,
    _: rocsparse_sddmm_alg,
    last: *mut Last,
) -> Outcome {
    // SAFETY: the caller keeps rocSPARSE's contract, which is cuSPARSE's too.
    unsafe {
        let (op_a, op_b, sums) = (operation(of_a)?, operation(of_b)?, datatype(compute)?);
        let (handle, a, b, c) = (handle.cast(), a.cast(), b.cast(), object::<Matrix>(c)?.raw);
        if STAGE == 0 {
            return cusparseSDDMM_bufferSize(
                handle,
                op_a,
                op_b,
                alpha,
                a,
                b,
                beta,
                c,
                sums,
                DEFAULT,
                last.cast(),
            )
            .check();
        }
        let stage = if STAGE == 1 {
            cusparseSDDMM_preprocess
        } else {
            cusparseSDDMM
        };
        stage(
            handle,
            op_a,
            op_b,
            alpha,
            a,
            b,
            beta,
            c,
            sums,
            DEFAULT,
            last.cast(),
        )
        .check()
    }
}

/// cuSPARSE multiplies when it counts, so the operands must not change before the last stage.
unsafe fn rocsparse_spgemm(
    handle: rocsparse_handle,
    of_a: rocsparse_operation,
    of_b: rocsparse_operation,
    alpha: Ref,
    a: rocsparse_const_spmat_descr,
    b: rocsparse_const_spmat_descr,
    beta: Ref,
    _: rocsparse_const_spmat_descr,
    c: rocsparse_spmat_descr,
    compute: rocsparse_datatype,
    _: rocsparse_spgemm_alg,
    stage: rocsparse_spgemm_stage,
    bytes: *mut usize,
    _: Raw,
) -> Outcome {
    // SAFETY: the caller keeps rocSPARSE's contract, and each workspace has the size asked for.
    unsafe {
        if !beta.is_null() {
            return Err(NOT_IMPLEMENTED);
        }
        let (handle, zero) = (handle.cast(), 0u128);
        let (of_a, of_b, zero, compute) = (
            operation(of_a)?,
            operation(of_b)?,
            (&raw const zero).cast(),
            datatype(compute)?,
        );
        let (a, b, c) = (
            object::<Matrix>(a)?.raw,
            object::<Matrix>(b)?.raw,
            object::<Matrix>(c)?,
        );
        match stage {
            rocsparse_spgemm_stage::rocsparse_spgemm_stage_buffer_size => put(bytes, 0),
            rocsparse_spgemm_stage::rocsparse_spgemm_stage_nnz => {
                let state = c
                    .state
                    .insert(State::new(
                        cusparseSpGEMM_createDescr,
                        cusparseSpGEMM_destroyDescr,
                    )?)
                    .0;
                for step in [cusparseSpGEMM_workEstimation, cusparseSpGEMM_compute] {
                    let (mut bytes, product) = (0, c.raw);
                    let run = |bytes, buffer| {
                        step(
                            handle, of_a, of_b, alpha, a, b, zero, product, compute, DEFAULT,
                            state, bytes, buffer,
                        )
                        .check()
                    };
                    run(&raw mut bytes, null_mut())?;
                    c.memory.push(Memory::new(bytes)?);
                    run(&raw mut bytes, c.memory[c.memory.len() - 1].0)?;
                }
                Ok(())
            }
            rocsparse_spgemm_stage::rocsparse_spgemm_stage_compute => {
                let state = c.state.as_ref().ok_or(INVALID_VALUE)?.0;
                cusparseSpGEMM_copy(
                    handle, of_a, of_b, alpha, a, b, zero, c.raw, compute, DEFAULT, state,
                )
                .check()
            }
            _ => Err(NOT_IMPLEMENTED),
        }
    }
}

unsafe fn rocsparse_spvv(
    handle: rocsparse_handle,
    of_x: rocsparse_operation,
    x: rocsparse_const_spvec_descr,
    y: rocsparse_const_dnvec_descr,
    sum: Raw,
    compute: rocsparse_datatype,
    bytes: *mut usize,
    buffer: Raw,
) -> Outcome {
    // SAFETY: the caller keeps rocSPARSE's contract, which is cuSPARSE's too.
    unsafe {
        let (handle, of_x, compute) = (handle.cast(), operation(of_x)?, datatype(compute)?);
        match buffer.is_null() {
            true => cusparseSpVV_bufferSize(handle, of_x, x.cast(), y.cast(), sum, compute, bytes)
                .check(),
            false => cusparseSpVV(handle, of_x, x.cast(), y.cast(), sum, compute, buffer).check(),
        }
    }
}
