//! The raw functions of `cublas`, against their definitions. Every result is exact.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use cudarc::cublas::sys::cublasDiagType_t::*;
use cudarc::cublas::sys::cublasFillMode_t::*;
use cudarc::cublas::sys::cublasOperation_t::{self as Op, CUBLAS_OP_C, CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::sys::cublasPointerMode_t::*;
use cudarc::cublas::sys::cublasSideMode_t::*;
use cudarc::cublas::sys::cublasStatus_t::{self as Status, *};
use cudarc::cublas::{CudaBlas, result, sys};
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaStream, DevicePtrMut};
use half::f16;
use testkit::Outcome;

use crate::numbers::{Number, integers};
use crate::{Result, assert_fails, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    let own = testkit::tests![
        half_products,
        products_of_any_type,
        scalars_on_the_device,
        rejected_arguments,
        a_handle_of_its_own,
        a_graph_replays_a_raw_call,
    ];
    [own, single::tests(), double::tests()]
        .into_iter()
        .flatten()
        .collect()
}

/// The leading dimension of every matrix, which has room for this many columns too.
const LEAD: i32 = 5;
const LEN: usize = 25;
const OPERATIONS: [Op; 3] = [CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C];

/// The offset of an element of a matrix after `op`.
fn at(op: Op, row: usize, column: usize) -> usize {
    match op {
        CUBLAS_OP_N => row + column * LEAD as usize,
        _ => column + row * LEAD as usize,
    }
}

/// The offset of an element of a vector.
fn along(len: usize, step: i32, index: usize) -> usize {
    (if step < 0 { len - 1 - index } else { index }) * step.unsigned_abs() as usize
}

/// `old`, with `new(row, column, old value)` in its first rows and columns.
fn updated(old: &[f64], [m, n]: [usize; 2], new: impl Fn(usize, usize, f64) -> f64) -> Vec<f64> {
    let mut values = old.to_vec();
    for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
        values[at(CUBLAS_OP_N, i, j)] = new(i, j, old[at(CUBLAS_OP_N, i, j)]);
    }
    values
}

/// `2 op(a) op(b) - c`, where `c` is 3×2 and each sum has 4 terms.
fn product([op_a, op_b]: [Op; 2], [a, b, c]: [&[f64]; 3]) -> Vec<f64> {
    updated(c, [3, 2], |i, j, old| {
        2.0 * (0..4)
            .map(|k| a[at(op_a, i, k)] * b[at(op_b, k, j)])
            .sum::<f64>()
            - old
    })
}

fn operands(len: usize) -> [Vec<f64>; 3] {
    [0, 1, 2].map(|seed| integers(len, seed))
}

struct Setup {
    stream: Arc<CudaStream>,
    blas: CudaBlas,
}

impl Setup {
    fn new() -> Result<Self> {
        let stream = stream()?;
        let blas = CudaBlas::new(stream.clone())?;
        Ok(Self { stream, blas })
    }

    /// Gives `call` the handle and the addresses of `values` on the device, and returns the last.
    fn run<T: Number, const N: usize>(
        &self,
        values: [&[f64]; N],
        call: impl FnOnce(sys::cublasHandle_t, [*mut T; N]) -> Status,
    ) -> Result<Vec<f64>> {
        let slices = values.iter().map(|values| T::upload(&self.stream, values));
        let mut slices = slices.collect::<Result<Vec<_>>>()?;
        let lent = Vec::from_iter(slices.iter_mut().map(|it| it.device_ptr_mut(&self.stream)));
        call(
            *self.blas.handle(),
            std::array::from_fn(|it| lent[it].0 as _),
        )
        .result()?;
        drop(lent);
        T::download(&slices[N - 1])
    }
}

fn status(result: std::result::Result<(), result::CublasError>) -> Status {
    result.map_or_else(|error| error.0, |()| CUBLAS_STATUS_SUCCESS)
}

/// Checks a product and a batch of two, each in `sys` and in `result`.
macro_rules! check_products {
    ($T:ty: $c_one:ident, $one:ident, $c_batch:ident, $batch:ident) => {{
        let (setup, [a, b, c]) = (Setup::new()?, operands(2 * LEN));
        let (alpha, beta, step) = (&<$T>::of(2.0), &<$T>::of(-1.0), LEN as i64);
        for ops @ [p, q] in [[CUBLAS_OP_N, CUBLAS_OP_T], [CUBLAS_OP_C, CUBLAS_OP_N]] {
            let first = product(ops, [&a, &b, &c]);
            let both = [&first[..LEN], &product(ops, [&a[LEN..], &b, &c[LEN..]])].concat();
            for (form, wanted) in [&first, &first, &both, &both].into_iter().enumerate() {
                // SAFETY: each operand holds two matrices, a step apart.
                let found = setup.run::<$T, 3>([&a, &b, &c], |h, [a, b, c]| unsafe {
                    let l = LEAD;
                    match form {
                        0 => sys::$c_one(h, p, q, 3, 2, 4, alpha, a, l, b, l, beta, c, l),
                        1 => status(result::$one(
                            h, p, q, 3, 2, 4, alpha, a, l, b, l, beta, c, l,
                        )),
                        2 => sys::$c_batch(
                            h, p, q, 3, 2, 4, alpha, a, l, step, b, l, 0, beta, c, l, step, 2,
                        ),
                        _ => status(result::$batch(
                            h, p, q, 3, 2, 4, alpha, a, l, step, b, l, 0, beta, c, l, step, 2,
                        )),
                    }
                })?;
                assert_eq!(&found, wanted, "form {form} with {ops:?}");
            }
        }
        Ok(())
    }};
}

/// Declares the tests of one type's functions.
macro_rules! real {
    ($module:ident, $T:ty: $asum:ident $nrm2:ident $dot:ident $scal:ident $axpy:ident $copy:ident
     $gemv:ident $syrk:ident $trsm:ident $geam:ident $dgmm:ident $c_one:ident $c_batch:ident,
     $result_asum:ident $result_gemv:ident $one:ident $batch:ident) => {
        mod $module {
            use super::*;

            pub(super) fn tests() -> Vec<testkit::Test> {
                testkit::tests![sums, nrm2, updates, gemv, gemm, syrk, trsm, geam, dgmm]
            }

            fn sums() -> Outcome {
                let (setup, mut found) = (Setup::new()?, [9.0; 7]);
                let [a, b, c, d, e, f, g] = found.each_mut();
                // SAFETY: `x` has 5 elements, and the results are on the host.
                setup.run::<$T, 1>([&[1.0, -2.0, -3.0, 4.0, 5.0]], |h, [x]| unsafe {
                    sys::$asum(h, 3, x, 2, a).result().unwrap();
                    result::$result_asum(h, 5, x, 1, b).unwrap();
                    sys::$asum(h, 3, x, -1, c).result().unwrap();
                    sys::$dot(h, 3, x, 2, x, -1, d).result().unwrap();
                    sys::$dot(h, 5, x, 1, x.add(1), 0, e).result().unwrap();
                    sys::$dot(h, -1, null(), 1, null(), 1, f).result().unwrap();
                    sys::$asum(h, 3, x, 0, g)
                })?;
                assert_eq!(found, [9.0, 15.0, 0.0, 8.0, -10.0, 0.0, 0.0]);
                Ok(())
            }

            fn nrm2() -> Outcome {
                let mut found = 0.0;
                // SAFETY: `x` has 3 elements, and the result is on the host.
                let call = |h, [x]: [*mut $T; 1]| unsafe { sys::$nrm2(h, 2, x, 2, &raw mut found) };
                Setup::new()?.run([&[3.0, 7.0, -4.0]], call)?;
                assert_eq!(found, 5.0);
                Ok(())
            }

            fn updates() -> Outcome {
                let setup = Setup::new()?;
                let both: [&[f64]; 2] = [&[1.0, 2.0, 3.0], &[10.0, 20.0, 30.0]];
                // SAFETY: each call stays within 3 elements of each vector.
                let found = unsafe {[
                    setup.run::<$T, 2>(both, |h, [x, y]| sys::$axpy(h, 2, &3.0, x, -1, y, 2))?,
                    setup.run::<$T, 2>(both, |h, [x, y]| sys::$axpy(h, 3, &3.0, x, 0, y, 1))?,
                    setup.run::<$T, 2>(both, |h, [x, y]| sys::$copy(h, 2, x, 2, y, -1))?,
                    setup.run::<$T, 2>(both, |h, [_, y]| sys::$scal(h, 2, &0.5, y, 2))?,
                    setup.run::<$T, 2>(both, |h, [_, y]| sys::$scal(h, 2, &0.5, y, -1))?,
                ]};
                let wanted = [
                    [16.0, 20.0, 33.0], [13.0, 23.0, 33.0],
                    [3.0, 1.0, 30.0], [5.0, 20.0, 15.0], [10.0, 20.0, 30.0],
                ];
                assert_eq!(found, wanted);
                Ok(())
            }

            fn gemv() -> Outcome {
                let (setup, [a, x, y]) = (Setup::new()?, operands(LEN));
                for op in OPERATIONS {
                    let [m, n] = if op == CUBLAS_OP_N { [3, 4] } else { [4, 3] };
                    let mut wanted = y.clone();
                    for i in 0..m {
                        let sum: f64 = (0..n).map(|j| a[at(op, i, j)] * x[along(n, -2, j)]).sum();
                        wanted[3 * i] = 2.0 * sum - y[3 * i];
                    }
                    // SAFETY: each operand has 25 elements.
                    let found = setup.run::<$T, 3>([&a, &x, &y], |h, [a, x, y]| unsafe {
                        // With no columns, beta does not scale `y`.
                        sys::$gemv(h, op, 3, 0, &2.0, a, LEAD, x, 1, &7.0, y, 1).result().unwrap();
                        status(result::$result_gemv(h, op, 3, 4, &2.0, a, LEAD, x, -2, &-1.0, y, 3))
                    })?;
                    assert_eq!(found, wanted, "{op:?}");
                }
                Ok(())
            }

            fn gemm() -> Outcome {
                check_products!($T: $c_one, $one, $c_batch, $batch)
            }

            fn syrk() -> Outcome {
                let (setup, [a, _, c]) = (Setup::new()?, operands(LEN));
                for (op, uplo) in triangles() {
                    let wanted = updated(&c, [3, 3], |i, j, old| {
                        let sum: f64 = (0..4).map(|k| a[at(op, i, k)] * a[at(op, j, k)]).sum();
                        if is_in(uplo, i, j) { 2.0 * sum - old } else { old }
                    });
                    // SAFETY: each operand has 25 elements.
                    let found = setup.run::<$T, 2>([&a, &c], |h, [a, c]| unsafe {
                        sys::$syrk(h, uplo, op, 3, 4, &2.0, a, LEAD, &-1.0, c, LEAD)
                    })?;
                    assert_eq!(found, wanted, "{op:?} {uplo:?}");
                }
                Ok(())
            }

            fn trsm() -> Outcome {
                let (setup, [a, x, _]) = (Setup::new()?, operands(LEN));
                let a = updated(&a, [4, 4], |i, j, old| if i == j { 2.0 } else { old });
                let sides = [CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT];
                let diagonals = [CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT];
                let kinds = sides.map(|side| diagonals.map(|diag| (side, diag))).concat();
                for ((op, uplo), &(side, diag)) in
                    triangles().flat_map(|it| kinds.iter().map(move |kind| (it, kind)))
                {
                    let factor = |i, j| match if op == CUBLAS_OP_N { (i, j) } else { (j, i) } {
                        _ if i == j && diag == CUBLAS_DIAG_UNIT => 1.0,
                        (row, column) if is_in(uplo, row, column) => a[at(op, i, j)],
                        _ => 0.0,
                    };
                    let known = |i, j| x[at(CUBLAS_OP_N, i, j)];
                    let b = updated(&x, [3, 4], |i, j, _| match side {
                        CUBLAS_SIDE_LEFT => (0..3).map(|k| factor(i, k) * known(k, j) / 2.0).sum(),
                        CUBLAS_SIDE_RIGHT => (0..4).map(|k| known(i, k) * factor(k, j) / 2.0).sum(),
                    });
                    // SAFETY: each operand has 25 elements.
                    let found = setup.run::<$T, 2>([&a, &b], |h, [a, b]| unsafe {
                        sys::$trsm(h, side, uplo, op, diag, 3, 4, &2.0, a, LEAD, b, LEAD)
                    })?;
                    assert_eq!(found, x, "{side:?} {uplo:?} {op:?} {diag:?}");
                }
                Ok(())
            }

            fn geam() -> Outcome {
                let (setup, [a, b, c]) = (Setup::new()?, operands(LEN));
                let (plain, l) = (CUBLAS_OP_N, LEAD);
                for op in OPERATIONS {
                    let wanted = |other: &[f64], beta: f64| updated(&c, [3, 4], |i, j, _| {
                        2.0 * a[at(op, i, j)] + beta * other[at(plain, i, j)]
                    });
                    let add = |beta, pick: fn([*mut $T; 3]) -> *mut $T| {
                        // SAFETY: each operand has 25 elements, and a null one has a factor of 0.
                        setup.run([&a, &b, &c], |h, all @ [a, _, c]: [*mut $T; 3]| unsafe {
                            sys::$geam(h, op, plain, 3, 4, &2.0, a, l, beta, pick(all), l, c, l)
                        })
                    };
                    assert_eq!(add(&3.0, |all| all[1])?, wanted(&b, 3.0));
                    assert_eq!(add(&3.0, |all| all[2])?, wanted(&c, 3.0));
                    assert_eq!(add(&0.0, |_| null_mut())?, wanted(&b, 0.0));
                }
                Ok(())
            }

            fn dgmm() -> Outcome {
                let (setup, [a, x, c]) = (Setup::new()?, operands(LEN));
                let (left, right) = (CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT);
                for (side, step, in_place) in [(left, 2, false), (right, -1, true), (left, 0, true)] {
                    let wanted = updated(&c, [3, 4], |i, j, old| {
                        let index = if side == left { along(3, step, i) } else { along(4, step, j) };
                        x[index] * if in_place { old } else { a[at(CUBLAS_OP_N, i, j)] }
                    });
                    // SAFETY: each operand has 25 elements.
                    let found = setup.run::<$T, 3>([&a, &x, &c], |h, [a, x, c]| unsafe {
                        sys::$dgmm(h, side, 3, 4, if in_place { c } else { a }, LEAD, x, step, c, LEAD)
                    })?;
                    assert_eq!(found, wanted, "{side:?} {step}");
                }
                Ok(())
            }
        }
    };
}

fn triangles() -> impl Iterator<Item = (Op, sys::cublasFillMode_t)> {
    let halves = [CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER];
    OPERATIONS
        .into_iter()
        .flat_map(move |op| halves.map(|uplo| (op, uplo)))
}

fn is_in(uplo: sys::cublasFillMode_t, row: usize, column: usize) -> bool {
    row == column || (row < column) == (uplo == CUBLAS_FILL_MODE_UPPER)
}

real!(single, f32: cublasSasum_v2 cublasSnrm2_v2 cublasSdot_v2 cublasSscal_v2 cublasSaxpy_v2
    cublasScopy_v2 cublasSgemv_v2 cublasSsyrk_v2 cublasStrsm_v2 cublasSgeam cublasSdgmm
    cublasSgemm_v2 cublasSgemmStridedBatched, sasum sgemv sgemm sgemm_strided_batched);
real!(double, f64: cublasDasum_v2 cublasDnrm2_v2 cublasDdot_v2 cublasDscal_v2 cublasDaxpy_v2
    cublasDcopy_v2 cublasDgemv_v2 cublasDsyrk_v2 cublasDtrsm_v2 cublasDgeam cublasDdgmm
    cublasDgemm_v2 cublasDgemmStridedBatched, dasum dgemv dgemm dgemm_strided_batched);

fn half_products() -> Outcome {
    check_products!(f16: cublasHgemm, hgemm, cublasHgemmStridedBatched, hgemm_strided_batched)
}

#[rustfmt::skip]
fn products_of_any_type() -> Outcome {
    let (setup, [a, b, c]) = (Setup::new()?, operands(LEN));
    let [alpha, beta] = [&2f32, &-1.0].map(|x| std::ptr::from_ref(x).cast());
    let (half, sums) = (sys::cudaDataType::CUDA_R_16F, sys::cublasComputeType_t::CUBLAS_COMPUTE_32F);
    let (ops @ [p, q], algo) = ([CUBLAS_OP_T, CUBLAS_OP_N], sys::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT);
    let once = product(ops, [&a, &b, &c]);
    // SAFETY: each operand has 25 elements of `f16`, and the factors are `f32`.
    let twice = setup.run::<f16, 3>([&a, &b, &c], |h, [a, b, c]| unsafe {
        sys::cublasGemmEx(
            h, p, q, 3, 2, 4, alpha, a.cast(), half, LEAD, b.cast(), half, LEAD,
            beta, c.cast(), half, LEAD, sums, algo,
        ).result().unwrap();
        sys::cublasGemmStridedBatchedEx(
            h, p, q, 3, 2, 4, alpha, b.cast(), half, LEAD, 0, a.cast(), half, LEAD, 0,
            beta, c.cast(), half, LEAD, 0, 1, sums, algo,
        )
    })?;
    assert_eq!(twice, product(ops, [&b, &a, &once]));
    Ok(())
}

fn scalars_on_the_device() -> Outcome {
    let mut mode = CUBLAS_POINTER_MODE_HOST;
    // SAFETY: `x` has 2 elements, and `results` has 3.
    let found =
        Setup::new()?.run::<f32, 2>([&[3.0, -4.0], &[0.0; 3]], |h, [x, results]| unsafe {
            sys::cublasSetPointerMode_v2(h, CUBLAS_POINTER_MODE_DEVICE)
                .result()
                .unwrap();
            sys::cublasGetPointerMode_v2(h, &raw mut mode)
                .result()
                .unwrap();
            sys::cublasSdot_v2(h, 2, x, 1, x, 1, results)
                .result()
                .unwrap();
            sys::cublasSscal_v2(h, 2, results, x, 1).result().unwrap();
            sys::cublasSasum_v2(h, 2, x, 1, results.add(1))
                .result()
                .unwrap();
            sys::cublasSnrm2_v2(h, 2, x, 1, results.add(2))
        })?;
    assert_eq!(
        (found, mode),
        (vec![25.0, 175.0, 125.0], CUBLAS_POINTER_MODE_DEVICE)
    );
    Ok(())
}

#[rustfmt::skip]
fn rejected_arguments() -> Outcome {
    let (setup, [a, _, c]) = (Setup::new()?, operands(LEN));
    let invalid = |status: Status, cause| {
        assert_fails(status.result(), &[cause]);
        assert_eq!(status, CUBLAS_STATUS_INVALID_VALUE);
    };
    let (n, t, one, left) = (CUBLAS_OP_N, CUBLAS_OP_T, &1.0, CUBLAS_SIDE_LEFT);
    let (lower, full) = (CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_FULL);
    // SAFETY: both operands have 25 elements, and each other pointer is null or on the host.
    let found = setup.run::<f32, 2>([&a, &c], |h, [a, c]| unsafe {
        invalid(sys::cublasSgemm_v2(h, t, n, 2, 2, 3, one, a, 2, a, 3, one, c, 2), "lda is 2");
        invalid(sys::cublasSgemm_v2(h, n, n, 2, 2, 3, one, a, 2, a, 2, one, c, 2), "ldb is 2");
        invalid(sys::cublasSgemm_v2(h, n, n, 0, 2, 3, one, a, 1, a, 3, one, c, 0), "ldc is 0");
        invalid(sys::cublasSgemm_v2(h, n, n, 2, 2, -1, one, a, 2, a, 2, one, c, 2), "is -1");
        invalid(sys::cublasSgemv_v2(h, t, 3, 2, one, a, 2, a, 1, one, c, 1), "lda is 2");
        invalid(sys::cublasSgemv_v2(h, n, 2, 2, one, a, 2, a, 0, one, c, 1), "incx is 0");
        invalid(sys::cublasSsyrk_v2(h, full, n, 2, 2, one, a, 2, one, c, 2), "one triangle");
        invalid(sys::cublasStrsm_v2(h, left, lower, n, CUBLAS_DIAG_UNIT, 3, 2, one, a, 2, c, 3), "lda is 2");
        invalid(sys::cublasSgeam(h, t, n, 2, 2, one, c, 2, one, a, 2, c, 2), "a is c");
        invalid(sys::cublasSdgmm(h, left, -2, 2, a, 2, a, 1, c, 2), "m is -2");
        invalid(sys::cublasSaxpy_v2(h, 2, null(), a, 1, c, 1), "alpha is 0x0");
        invalid(sys::cublasSaxpy_v2(h, 2, one, null(), 1, c, 1), "x is 0x0");
        invalid(sys::cublasSdot_v2(h, 2, a, 1, a, 1, null_mut()), "result");
        assert_eq!(sys::cublasSscal_v2(null_mut(), 2, one, c, 1), CUBLAS_STATUS_NOT_INITIALIZED);
        CUBLAS_STATUS_SUCCESS
    })?;
    assert_eq!(found, c);
    Ok(())
}

fn a_handle_of_its_own() -> Outcome {
    let setup = Setup::new()?;
    let (mut handle, mut streams) = (null_mut(), [setup.stream.cu_stream(), null_mut()]);
    let (mut mode, tf32) = (
        sys::cublasMath_t::CUBLAS_DEFAULT_MATH,
        sys::cublasMath_t::CUBLAS_TF32_TENSOR_OP_MATH,
    );
    // SAFETY: `x` has 2 elements, the results are on the host, and the stream outlives the handle.
    let found = setup.run::<f32, 1>([&[1.0, 2.0]], |_, [x]| unsafe {
        sys::cublasCreate_v2(&raw mut handle).result().unwrap();
        sys::cublasGetStream_v2(handle, &raw mut streams[0])
            .result()
            .unwrap();
        sys::cublasSetMathMode(handle, tf32).result().unwrap();
        sys::cublasSetStream_v2(handle, setup.stream.cu_stream())
            .result()
            .unwrap();
        sys::cublasGetStream_v2(handle, &raw mut streams[1])
            .result()
            .unwrap();
        sys::cublasGetMathMode(handle, &raw mut mode)
            .result()
            .unwrap();
        sys::cublasSscal_v2(handle, 2, &3.0, x, 1).result().unwrap();
        sys::cublasDestroy_v2(handle)
    })?;
    assert_eq!(found, [3.0, 6.0]);
    assert_eq!(
        (streams, mode),
        ([null_mut(), setup.stream.cu_stream()], tf32)
    );
    Ok(())
}

fn a_graph_replays_a_raw_call() -> Outcome {
    let (setup, mode) = (
        Setup::new()?,
        CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL,
    );
    let stream = &setup.stream;
    let found = setup.run::<f32, 1>([&[1.0, 2.0]], |h, [x]| {
        stream.begin_capture(mode).unwrap();
        // SAFETY: `x` has 2 elements until the replays are done, and the stream is the handle's.
        let queued = unsafe {
            result::set_stream(h, stream.cu_stream()).unwrap();
            sys::cublasSscal_v2(h, 2, &3.0, x, 1)
        };
        let graph = stream
            .end_capture(CUgraphInstantiate_flags(0))
            .unwrap()
            .unwrap();
        graph.launch().and_then(|()| graph.launch()).unwrap();
        queued
    })?;
    assert_eq!(found, [9.0, 18.0]);
    Ok(())
}
