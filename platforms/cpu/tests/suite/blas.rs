//! The rocBLAS handle and GEMM.

use std::ptr::{null, null_mut};

use half::f16;
use hip_sys::hipStream_t;
use rocblas_sys::{
    self as sys, rocblas_datatype, rocblas_float_complex, rocblas_gemm_algo, rocblas_handle,
    rocblas_operation, rocblas_pointer_mode, rocblas_status as S,
};
use rocm_cpu::ReportKind;
use testkit::Outcome;

use crate::support::*;

const N: rocblas_operation = rocblas_operation::rocblas_operation_none;
const T: rocblas_operation = rocblas_operation::rocblas_operation_transpose;
const C: rocblas_operation = rocblas_operation::rocblas_operation_conjugate_transpose;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        isolated(known_products),
        isolated(argument_checks),
        cpu_only(operands_and_workspaces_are_tracked),
    ]
}

fn handle(stream: hipStream_t) -> rocblas_handle {
    let handle = out(|handle| ok!(sys::rocblas_create_handle(handle)));
    ok!(sys::rocblas_set_stream(handle, stream));
    handle
}

/// C = A A, for `n` by `n` matrices.
fn square(handle: rocblas_handle, n: i32, a: Pointer, c: Pointer) -> S {
    let (a, c) = (a.cast(), c.cast());
    c!(sys::rocblas_sgemm(
        handle, N, N, n, n, n, &1.0, a, n, a, n, &0.0, c, n
    ))
}

fn known_products() -> Outcome {
    let stream = stream();
    let handle = handle(stream);

    let (a, c) = (upload(&[1f64, 2., -1., 3., 4.]).cast(), upload(&[1f64; 4]));
    ok!(sys::rocblas_dgemm_64(
        handle,
        T,
        N,
        2,
        2,
        2,
        &2.0,
        a,
        3,
        a,
        3,
        &-1.0,
        c.cast(),
        2
    ));
    assert_holds(c, stream, [9f64, 21., 21., 49.]);

    let (a, c) = (upload(&[1f32, 2.]).cast(), upload(&[f32::NAN; 2]));
    let [one, zero] = [1.0, 0.0].map(|x| rocblas_float_complex { x, y: 0.0 });
    ok!(sys::rocblas_cgemm(
        handle,
        C,
        N,
        1,
        1,
        1,
        &one,
        a,
        1,
        a,
        1,
        &zero,
        c.cast(),
        1
    ));
    assert_holds(c, stream, [5f32, 0.]);

    let (half, single) = (
        rocblas_datatype::rocblas_datatype_f16_r,
        rocblas_datatype::rocblas_datatype_f32_r,
    );
    let (a, c, d) = (
        upload(&[3., 4.].map(f16::from_f32)),
        upload(&[f16::ONE]),
        malloc(2),
    );
    let (alpha, beta) = (upload(&[2f32]), upload(&[10f32]));
    let algorithm = rocblas_gemm_algo::rocblas_gemm_algo_standard;
    ok!(sys::rocblas_set_pointer_mode(
        handle,
        rocblas_pointer_mode::rocblas_pointer_mode_device
    ));
    ok!(sys::rocblas_gemm_ex(
        handle, N, N, 1, 1, 2, alpha, a, half, 1, a, half, 2, beta, c, half, 1, d, half, 1, single,
        algorithm, 0, 0
    ));
    assert_holds(d, stream, [f16::from_f32(60.0)]);
    ok!(sys::rocblas_destroy_handle(handle));
    clean()
}

fn argument_checks() -> Outcome {
    let stream = stream();
    let (handle, a, c) = (handle(stream), upload(&[1f32; 4]), upload(&[3f32; 4]));
    let gemm = |operation, [m, k, lda]: [i32; 3], alpha: *const f32, a: Pointer| {
        let (a, c) = (a.cast(), c.cast());
        c!(sys::rocblas_sgemm(
            handle, operation, N, m, 2, k, alpha, a, lda, a, 2, &2.0, c, 2
        ))
    };
    let rows = [
        (
            square(null_mut(), 2, a, c),
            S::rocblas_status_invalid_handle,
        ),
        (
            gemm(rocblas_operation(0), [2, 2, 2], &1.0, a),
            S::rocblas_status_invalid_value,
        ),
        (gemm(N, [-1, 2, 2], &1.0, a), S::rocblas_status_invalid_size),
        (gemm(N, [2, 2, 1], &1.0, a), S::rocblas_status_invalid_size),
        (
            gemm(N, [2, 2, 2], null(), a),
            S::rocblas_status_invalid_pointer,
        ),
        (
            gemm(N, [2, 2, 2], &1.0, null_mut()),
            S::rocblas_status_invalid_pointer,
        ),
        (
            gemm(N, [0, 2, 0], null(), null_mut()),
            S::rocblas_status_success,
        ),
        (
            gemm(N, [2, 2, 2], &0.0, null_mut()),
            S::rocblas_status_success,
        ),
        (
            gemm(N, [2, 0, 2], &1.0, null_mut()),
            S::rocblas_status_success,
        ),
    ];
    assert_eq!(rows.map(|row| row.0), rows.map(|row| row.1));
    assert_holds(c, stream, [12f32; 4]);
    clean()
}

fn operands_and_workspaces_are_tracked() -> Outcome {
    let (first, second) = (stream(), stream());
    let (handle, a, c, d) = (handle(first), malloc(16), malloc(16), malloc(16));
    assert_eq!(square(handle, 3, a, c), S::rocblas_status_invalid_pointer);
    assert_eq!(square(handle, 2, a, a), S::rocblas_status_success);
    assert_reports(&[ReportKind::OutOfRange, ReportKind::Race]);

    ok!(hipDeviceSynchronize());
    assert_eq!(square(handle, 2, a, c), S::rocblas_status_success);
    ok!(sys::rocblas_set_stream(handle, second));
    assert_eq!(square(handle, 2, a, d), S::rocblas_status_success);
    assert_reports(&[ReportKind::Race]);

    let workspace = malloc(64);
    ok!(sys::rocblas_set_workspace(handle, workspace, 64));
    ok!(hipFree(workspace));
    assert_eq!(square(handle, 2, a, c), S::rocblas_status_invalid_pointer);
    ok!(hipSetDevice(1));
    assert_eq!(square(handle, 2, a, c), S::rocblas_status_internal_error);
    assert_reports(&[ReportKind::UseAfterFree, ReportKind::WrongDevice]);
    clean()
}
