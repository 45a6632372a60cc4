//! The routines whose cuBLAS version has the same parameters, which is all but a few.
//!
//! cuBLAS has few batched forms, so most batches are one call per item.

use std::collections::hash_map::Entry;
use std::ffi::{c_int, c_uint, c_void};

use rocblas_sys::{rocblas_operation, rocblas_status};
use stand_in_rocblas::{Argument, Array, Call, Form, Words, size_of_type};

use super::Outcome;
use super::cublas::{self, CUBLAS, cublasGemmStridedBatchedEx_64, cublasStatus_t};
use super::handle::Handle;
use super::scalar::{Aligned, Scalar};
use crate::cuda::driver::{cuMemcpyAsync, cuStreamSynchronize};

const MISSING: rocblas_status = rocblas_status::rocblas_status_not_implemented;

/// # Safety
/// The arguments meet the contract of their C function.
pub(super) unsafe fn run(call: &Call) -> rocblas_status {
    let body = || {
        // SAFETY: the caller passes its handle.
        let handle = unsafe { Handle::get(call.handle) }?;
        if call.count < 0 {
            return Err(rocblas_status::rocblas_status_invalid_size);
        }
        if handle.in_query || call.count == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe {
            if call.form == Form::Single || call.form == Form::Strided && is_strided(call) {
                return forward(handle, call);
            }
            let (mut one, mut lists) = (call.clone(), Vec::new());
            one.count = 1;
            for argument in call.arguments.iter().filter(|_| call.form == Form::List) {
                lists.push(match argument {
                    Argument::Array(list) => fetch(handle, list, call.count)?,
                    _ => Vec::new(),
                });
            }
            (0..call.count as usize).try_for_each(|item| {
                for (index, &whole) in call.arguments.iter().enumerate() {
                    let list = lists.get(index).map_or(&[][..], Vec::as_slice);
                    one.arguments[index] = select(whole, list, item);
                }
                forward(handle, &one)
            })
        }
    };
    body().err().unwrap_or_default()
}

/// Whether the call goes to one of cuBLAS's strided batches.
fn is_strided(call: &Call) -> bool {
    matches!(call.routine.family, "gemm" | "gemv") && call.form != Form::Single
}

/// Copies a list's addresses to the host.
///
/// # Safety
/// The list has `count` of them.
unsafe fn fetch(handle: &Handle, list: &Array, count: i64) -> Outcome<Vec<*mut c_void>> {
    let mut addresses = vec![std::ptr::null_mut::<c_void>(); count as usize];
    let (to, bytes) = (addresses.as_mut_ptr().cast(), size_of_val(&addresses[..]));
    // SAFETY: both sides have that many bytes, and the copy is over when this returns.
    unsafe {
        cuMemcpyAsync(to, list.start, bytes, handle.stream)
            .check()
            .and_then(|()| cuStreamSynchronize(handle.stream).check())
    }
    .map_err(|_| rocblas_status::rocblas_status_internal_error)?;
    Ok(addresses)
}

/// An argument of a batch as it is for one item.
fn select(argument: Argument, list: &[*mut c_void], item: usize) -> Argument {
    match argument {
        Argument::Array(array) => {
            let bytes = array.stride as isize * (item * size_of_type(array.datatype)) as isize;
            let start = list
                .get(item)
                .copied()
                .unwrap_or(array.start.wrapping_byte_offset(bytes));
            Argument::Array(Array {
                start,
                stride: 0,
                ..array
            })
        }
        Argument::Results(start, datatype) => Argument::Results(
            start.wrapping_byte_add(item * size_of_type(datatype)),
            datatype,
        ),
        other => other,
    }
}

/// cuBLAS's name for a routine.
fn name(call: &Call) -> String {
    let (prefix, family) = (call.routine.prefix, call.routine.family);
    let mut stem = format!("{prefix}{family}");
    // The three letters of a mixed-precision `gemv` are all capitals.
    stem[..if prefix.len() == 3 { 3 } else { 1 }].make_ascii_uppercase();
    let suffix = match family {
        _ if call.is_typed() => "Ex",
        _ if is_strided(call) => "StridedBatched",
        "geam" | "dgmm" | "syrkx" | "herkx" => "",
        _ => "_v2",
    };
    format!("cublas{stem}{suffix}{}", if call.wide { "_64" } else { "" })
}

/// cuBLAS's value for an operation, triangle, diagonal or side.
fn option(option: u32) -> Outcome<c_uint> {
    match option {
        // Lower, non-unit and left.
        122 | 131 | 141 => Ok(0),
        121 | 132 | 142 => Ok(1),
        _ => cublas::operation(rocblas_operation(option)),
    }
}

/// Makes one call of cuBLAS, for a single item or a strided batch that it has a function for.
///
/// # Safety
/// As for [`run`].
unsafe fn forward(handle: &mut Handle, call: &Call) -> Outcome {
    // No routine has more than two factors.
    let mut copies = [Scalar::Host(Aligned::default()); 2];
    let mut copies = copies.iter_mut();
    let (mut words, mut result, mut for_host) = (Words::new(), Aligned::default(), None);
    words.push(handle.cublas as i64);
    for argument in &call.arguments {
        match *argument {
            Argument::Option(value) => words.push(option(value)?.into()),
            Argument::Size(value) | Argument::Other(value) => words.push(value),
            Argument::Factor(address, datatype) => {
                let copy = copies.next().ok_or(MISSING)?;
                // SAFETY: the caller's promise.
                *copy = unsafe { Scalar::new(handle, address, size_of_type(datatype)) }?;
                words.push(copy.as_ptr::<c_void>() as i64);
            }
            Argument::Type(datatype) => words.push(cublas::data_type(datatype)?.into()),
            Argument::Results(start, datatype) if handle.scalars_on_host() => {
                for_host = Some((start.cast::<u8>(), size_of_type(datatype)));
                words.push(&raw mut result as i64);
            }
            Argument::Results(start, _) => words.push(start as i64),
            Argument::Array(array) => {
                words.push(array.start as i64);
                if call.is_typed() {
                    words.push(cublas::data_type(array.datatype)?.into());
                }
                words.extend(array.lead);
                words.extend(is_strided(call).then_some(array.stride));
            }
        }
    }
    if call.is_typed() && call.routine.family == "gemm" {
        // SAFETY: the caller's promise.
        return unsafe { gemm_ex(call, &words) };
    }
    words.extend(is_strided(call).then_some(call.count));
    let address = match handle.functions.entry(call.name()) {
        Entry::Occupied(known) => *known.get(),
        Entry::Vacant(new) => *new.insert(CUBLAS.address(&name(call)).ok_or(MISSING)?.as_ptr()),
    };
    let form = if is_strided(call) {
        Form::Strided
    } else {
        Form::Single
    };
    // SAFETY: cuBLAS's function has the parameters of this entry point, with other enumerators.
    let status = unsafe { call.routine.entry(form, call.wide).call(address, &words) };
    cublasStatus_t(status.ok_or(MISSING)?.0).check()?;
    if let Some((start, bytes)) = for_host {
        super::present(start)?;
        // SAFETY: the caller passes a place for the result, which is no larger than `result`.
        unsafe { start.copy_from_nonoverlapping((&raw const result).cast(), bytes) };
    }
    Ok(())
}

/// A batch of `gemm_ex`, whose D must be C, with no solution or flag chosen.
///
/// # Safety
/// As for [`run`].
#[rustfmt::skip]
unsafe fn gemm_ex(call: &Call, words: &[i64]) -> Outcome {
    const DEFAULT_ALGORITHM: c_int = -1;
    let (&[
        handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, stride_a, b, b_type, ldb, stride_b,
        beta, c, c_type, ldc, stride_c, ref d @ .., _, _, 0, 0,
    ], &[.., Argument::Type(compute), _, _, _]) = (words, &call.arguments[..]) else {
        return Err(MISSING);
    };
    if d != [c, c_type, ldc, stride_c] {
        return Err(MISSING);
    }
    // SAFETY: the caller's promise.
    unsafe {
        cublasGemmStridedBatchedEx_64(
            handle as _, op_a as _, op_b as _, m, n, k, alpha as _,
            a as _, a_type as _, lda, stride_a, b as _, b_type as _, ldb, stride_b, beta as _,
            c as _, c_type as _, ldc, stride_c, call.count,
            cublas::compute_type(compute)?.0, DEFAULT_ALGORITHM,
        )
    }.check()
}
