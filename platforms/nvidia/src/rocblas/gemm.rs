//! General matrix products.

use std::ffi::{c_int, c_uint, c_void};

use rocblas_sys::{
    rocblas_datatype, rocblas_double_complex, rocblas_float_complex, rocblas_gemm_algo,
    rocblas_handle, rocblas_operation, rocblas_status,
};
use rocm_core::Export;

use super::cublas::{self, cublasHandle_t, cublasStatus_t, routines};
use super::handle::Handle;
use super::scalar::Scalar;
use super::{Outcome, present};

const DEFAULT_ALGORITHM: c_int = -1;

pub(super) fn exports() -> Vec<Export> {
    entries!(rocblas_sys:
        rocblas_sgemm = gemm, rocblas_sgemm_64 = gemm,
        rocblas_dgemm = gemm, rocblas_dgemm_64 = gemm,
        rocblas_cgemm = gemm, rocblas_cgemm_64 = gemm,
        rocblas_zgemm = gemm, rocblas_zgemm_64 = gemm,
        rocblas_gemm_ex = gemm_ex, rocblas_gemm_ex_64 = gemm_ex,
    )
}

#[rustfmt::skip]
type GemmFn<T, I> = unsafe extern "C" fn(
    cublasHandle_t, c_uint, c_uint, I, I, I,
    *const T, *const T, I, *const T, I, *const T, *mut T, I,
) -> cublasStatus_t;

routines! {
    Gemm: GemmFn {
        f32 => cublasSgemm_v2, cublasSgemm_v2_64;
        f64 => cublasDgemm_v2, cublasDgemm_v2_64;
        rocblas_float_complex => cublasCgemm_v2, cublasCgemm_v2_64;
        rocblas_double_complex => cublasZgemm_v2, cublasZgemm_v2_64;
    }
}

/// The element type of a routine that is told its types at run time.
type Any = u8;

#[rustfmt::skip]
type GemmExFn<T, I> = unsafe extern "C" fn(
    cublasHandle_t, c_uint, c_uint, I, I, I,
    *const T, *const T, c_uint, I, *const T, c_uint, I, *const T, *mut T, c_uint, I, c_uint, c_int,
) -> cublasStatus_t;

routines! {
    GemmEx: GemmExFn {
        Any => cublasGemmEx, cublasGemmEx_64;
    }
}

/// An index type: `i32`, or `i64` in the `_64` functions.
trait Index: Copy + Ord + From<i32> {}
impl Index for i32 {}
impl Index for i64 {}

/// A product's arguments as rocBLAS takes them, in the order A, B, C.
struct Request<I> {
    operations: [rocblas_operation; 2],
    sizes: [I; 3],
    matrices: [*const c_void; 3],
    leading: [I; 3],
    alpha: *const c_void,
    beta: *const c_void,
    scalar_bytes: usize,
}

/// The arguments that cuBLAS takes differently.
struct Product<I> {
    operations: [c_uint; 2],
    k: I,
    leading: [I; 2],
    alpha: Scalar,
    beta: Scalar,
}

impl<I: Index> Request<I> {
    /// Checks the arguments in rocBLAS's order. An empty C leaves nothing to do.
    ///
    /// # Safety
    /// In host mode, each scalar is null or readable.
    #[inline]
    unsafe fn check(self, handle: &Handle) -> Outcome<Option<Product<I>>> {
        let (zero, one) = (I::from(0), I::from(1));
        let ([m, n, k], [a, b, c], [lda, ldb, ldc]) = (self.sizes, self.matrices, self.leading);
        let operations = [
            cublas::operation(self.operations[0])?,
            cublas::operation(self.operations[1])?,
        ];
        let [plain_a, plain_b] = self
            .operations
            .map(|it| it == rocblas_operation::rocblas_operation_none);
        let (rows_a, rows_b) = (if plain_a { m } else { k }, if plain_b { k } else { n });
        if m.min(n).min(k) < zero || lda < rows_a || ldb < rows_b || ldc < m {
            return Err(rocblas_status::rocblas_status_invalid_size);
        }
        if m == zero || n == zero || handle.in_query {
            return Ok(None);
        }
        // SAFETY: the caller vouches for the scalars.
        let scalar = |address| unsafe { Scalar::new(handle, address, self.scalar_bytes) };
        let beta = scalar(self.beta)?;
        present(c)?;
        // With no terms to add, rocBLAS scales C and never reads alpha, A or B.
        let alpha = if k == zero { beta } else { scalar(self.alpha)? };
        let k = if alpha.is_known_zero() { zero } else { k };
        if k != zero {
            present(a).and(present(b))?;
        }
        let leading = [lda.max(one), ldb.max(one)];
        Ok(Some(Product {
            operations,
            k,
            leading,
            alpha,
            beta,
        }))
    }
}

#[rustfmt::skip]
unsafe fn gemm<T: Gemm<I>, I: Index>(
    handle: rocblas_handle, op_a: rocblas_operation, op_b: rocblas_operation, m: I, n: I, k: I,
    alpha: *const T, a: *const T, lda: I, b: *const T, ldb: I, beta: *const T, c: *mut T, ldc: I,
) -> Outcome {
    let request = Request {
        operations: [op_a, op_b],
        sizes: [m, n, k],
        matrices: [a.cast(), b.cast(), c.cast()],
        leading: [lda, ldb, ldc],
        alpha: alpha.cast(),
        beta: beta.cast(),
        scalar_bytes: size_of::<T>(),
    };
    // SAFETY: the caller passes its handle, its scalars, and matrices of these sizes.
    unsafe {
        let handle = Handle::get(handle)?;
        let Some(product) = request.check(handle)? else { return Ok(()) };
        let Product { operations: [op_a, op_b], k, leading: [lda, ldb], alpha, beta } = product;
        T::routine()?(
            handle.cublas, op_a, op_b, m, n, k,
            alpha.as_ptr(), a, lda, b, ldb, beta.as_ptr(), c, ldc,
        ).check()
    }
}

/// D must be C, and no solution or flag may be chosen.
#[rustfmt::skip]
unsafe fn gemm_ex<I: Index>(
    handle: rocblas_handle, op_a: rocblas_operation, op_b: rocblas_operation, m: I, n: I, k: I,
    alpha: *const c_void,
    a: *const c_void, a_type: rocblas_datatype, lda: I,
    b: *const c_void, b_type: rocblas_datatype, ldb: I,
    beta: *const c_void,
    c: *const c_void, c_type: rocblas_datatype, ldc: I,
    d: *mut c_void, d_type: rocblas_datatype, ldd: I,
    compute_type: rocblas_datatype, algorithm: rocblas_gemm_algo, solution: i32, flags: u32,
) -> Outcome
where
    Any: GemmEx<I>,
{
    // SAFETY: the caller passes its handle.
    let handle = unsafe { Handle::get(handle) }?;
    let (compute_type, scalar_bytes) = cublas::compute_type(compute_type)?;
    let request = Request {
        operations: [op_a, op_b],
        sizes: [m, n, k],
        matrices: [a, b, d],
        leading: [lda, ldb, ldc.min(ldd)],
        alpha,
        beta,
        scalar_bytes,
    };
    // SAFETY: the caller passes scalars of the compute type.
    let Some(product) = unsafe { request.check(handle) }? else { return Ok(()) };
    let Product { operations: [op_a, op_b], k, leading: [lda, ldb], alpha, beta } = product;
    let chosen = algorithm != rocblas_gemm_algo::rocblas_gemm_algo_standard && solution != 0;
    if (c, c_type, ldc) != (d.cast_const(), d_type, ldd) || chosen || flags != 0 {
        return Err(rocblas_status::rocblas_status_not_implemented);
    }
    // SAFETY: the caller passes matrices of these sizes and types.
    unsafe {
        Any::routine()?(
            handle.cublas, op_a, op_b, m, n, k,
            alpha.as_ptr(),
            a.cast(), cublas::data_type(a_type)?, lda,
            b.cast(), cublas::data_type(b_type)?, ldb,
            beta.as_ptr(),
            d.cast(), cublas::data_type(d_type)?, ldd,
            compute_type, DEFAULT_ALGORITHM,
        ).check()
    }
}
