//! Matrix products.

use std::ffi::c_void;

use ndarray::Array2;
use num_complex::Complex64;
use rocblas_sys::{
    rocblas_datatype, rocblas_double_complex, rocblas_float_complex, rocblas_gemm_algo,
    rocblas_handle, rocblas_operation, rocblas_status,
};
use rocm_core::{Export, exports};

use super::Result;
use super::handle::Handle;
use super::operand::{Matrix, Scalar, Type};
use crate::engine::{self, Work, capture, handle};
use crate::entry::entry;
use crate::report::{ReportKind, report};

pub(super) fn exports() -> Vec<Export> {
    exports!(rocblas_sys:
        rocblas_sgemm = gemm::<f32, i32>,
        rocblas_dgemm = gemm::<f64, i32>,
        rocblas_cgemm = gemm::<rocblas_float_complex, i32>,
        rocblas_zgemm = gemm::<rocblas_double_complex, i32>,
        rocblas_gemm_ex = gemm_ex::<i32>,
        rocblas_sgemm_64 = gemm::<f32, i64>,
        rocblas_dgemm_64 = gemm::<f64, i64>,
        rocblas_cgemm_64 = gemm::<rocblas_float_complex, i64>,
        rocblas_zgemm_64 = gemm::<rocblas_double_complex, i64>,
        rocblas_gemm_ex_64 = gemm_ex::<i64>,
    )
}

/// A C type that has a `gemm` of its own.
trait Plain {
    const TYPE: Type;
    /// The function's name with 32-bit and with 64-bit sizes.
    const NAMES: [&'static str; 2];
}

impl Plain for f32 {
    const TYPE: Type = Type::F32;
    const NAMES: [&'static str; 2] = ["rocblas_sgemm", "rocblas_sgemm_64"];
}

impl Plain for f64 {
    const TYPE: Type = Type::F64;
    const NAMES: [&'static str; 2] = ["rocblas_dgemm", "rocblas_dgemm_64"];
}

impl Plain for rocblas_float_complex {
    const TYPE: Type = Type::C32;
    const NAMES: [&'static str; 2] = ["rocblas_cgemm", "rocblas_cgemm_64"];
}

impl Plain for rocblas_double_complex {
    const TYPE: Type = Type::C64;
    const NAMES: [&'static str; 2] = ["rocblas_zgemm", "rocblas_zgemm_64"];
}

fn name_for<I>([narrow, wide]: [&'static str; 2]) -> &'static str {
    if size_of::<I>() == size_of::<i64>() {
        wide
    } else {
        narrow
    }
}

/// The arguments of D = alpha op(A) op(B) + beta C.
struct Arguments {
    operations: [rocblas_operation; 2],
    /// m, n and k.
    sizes: [i64; 3],
    /// Alpha and beta.
    scalars: [*const c_void; 2],
    compute: Type,
    /// The address, type and leading dimension of A, B, C and D.
    matrices: [(*const c_void, Type, i64); 4],
}

struct Product {
    sizes: [usize; 3],
    scalars: [Scalar; 2],
    matrices: [Matrix; 4],
}

impl Arguments {
    /// Checks the arguments in rocBLAS's order, and queues the product.
    ///
    /// # Safety
    /// In host pointer mode, each scalar is null or valid.
    unsafe fn enqueue(self, raw: rocblas_handle) -> Result {
        let handle = handle::get::<Handle>(raw)?;
        handle.reserve(raw, 0)?;
        let ([m, n, k], [a, b, c, d]) = (self.sizes, self.matrices);
        let plain = rocblas_operation::rocblas_operation_none;
        if c.0 == d.0 && c.2 != d.2 {
            return Err(rocblas_status::rocblas_status_invalid_size);
        }
        let a = Matrix::new(a, self.operations[0], [m, k])?;
        let b = Matrix::new(b, self.operations[1], [k, n])?;
        let (c, d) = (
            Matrix::new(c, plain, [m, n])?,
            Matrix::new(d, plain, [m, n])?,
        );
        if m == 0 || n == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        let scalar =
            |pointer| unsafe { Scalar::new(pointer, self.compute, handle.device_pointers) };
        let beta = scalar(self.scalars[1])?;
        let alpha = match k {
            0 => Scalar::Host(Complex64::ZERO),
            _ => scalar(self.scalars[0])?,
        };
        let factors = if alpha.is_known_zero() {
            &[][..]
        } else {
            &[a, b]
        };
        let addend = (!beta.is_known_zero() && c.start != d.start).then_some(&c);
        let inputs = || factors.iter().chain(addend);
        if d.start.is_null() || inputs().any(|matrix| matrix.start.is_null()) {
            return Err(rocblas_status::rocblas_status_invalid_pointer);
        }
        if handle.device_pointers {
            // rocBLAS fetches the scalars with a blocking copy.
            capture::forbid_on(handle.stream)?;
        }
        let mut accesses: Vec<_> = inputs().map(Matrix::read).collect();
        let output = d.write();
        if let Some(input) = accesses.iter().find(|input| input.overlaps(&output)) {
            report(
                ReportKind::Race,
                format_args!("the {input} overlaps the {output}"),
            );
        }
        accesses.extend([output, handle.workspace(raw)]);
        accesses.extend(alpha.read().into_iter().chain(beta.read()));
        let product = Product {
            sizes: self.sizes.map(|size| size as usize),
            scalars: [alpha, beta],
            matrices: [a, b, c, d],
        };
        // SAFETY: it holds only pointers and numbers, and reads no operand whose factor is zero.
        let work = unsafe { Work::new(accesses, move || product.run()) };
        Ok(engine::enqueue(handle.stream, work)?)
    }
}

impl Product {
    /// # Safety
    /// The scalars and D are in live memory, as is each input whose factor is not zero.
    unsafe fn run(&self) {
        let ([m, n, k], [a, b, c, d]) = (self.sizes, &self.matrices);
        // SAFETY: the caller's promise.
        let [alpha, beta] = self.scalars.map(|scalar| unsafe { scalar.get() });
        let load = |matrix: &Matrix, shape, factor| match factor {
            Complex64::ZERO => Array2::zeros(shape),
            // SAFETY: the caller's promise, and the shape is the matrix's own.
            _ => Array2::from_shape_fn(shape, |(i, j)| unsafe { matrix.get(i, j) }),
        };
        let k = if alpha == Complex64::ZERO { 0 } else { k };
        let (a, b) = (load(a, (m, k), alpha), load(b, (k, n), alpha));
        let product = rocm_reference::gemm(alpha, &a, &b, beta, &load(c, (m, n), beta));
        for ((i, j), &value) in product.values().indexed_iter() {
            // SAFETY: as above.
            unsafe { d.set(i, j, value) };
        }
    }
}

unsafe extern "C" fn gemm<T: Plain, I: Into<i64>>(
    handle: rocblas_handle,
    op_a: rocblas_operation,
    op_b: rocblas_operation,
    m: I,
    n: I,
    k: I,
    alpha: *const T,
    a: *const T,
    lda: I,
    b: *const T,
    ldb: I,
    beta: *const T,
    c: *mut T,
    ldc: I,
) -> rocblas_status {
    entry(name_for::<I>(T::NAMES), || {
        let matrix = |start: *const T, leading: I| (start.cast(), T::TYPE, leading.into());
        let c = matrix(c, ldc);
        let arguments = Arguments {
            operations: [op_a, op_b],
            sizes: [m, n, k].map(Into::into),
            scalars: [alpha.cast(), beta.cast()],
            compute: T::TYPE,
            matrices: [matrix(a, lda), matrix(b, ldb), c, c],
        };
        // SAFETY: the same contract.
        unsafe { arguments.enqueue(handle) }
    })
}

/// Whether rocBLAS multiplies `input` into `output` with this `compute` type.
fn is_supported(input: Type, output: Type, compute: Type) -> bool {
    match (input, compute) {
        (Type::F16 | Type::Bf16, Type::F32) => output == input || output == Type::F32,
        (Type::Bf16, _) => false,
        _ => input == output && input == compute,
    }
}

unsafe extern "C" fn gemm_ex<I: Into<i64>>(
    handle: rocblas_handle,
    op_a: rocblas_operation,
    op_b: rocblas_operation,
    m: I,
    n: I,
    k: I,
    alpha: *const c_void,
    a: *const c_void,
    a_type: rocblas_datatype,
    lda: I,
    b: *const c_void,
    b_type: rocblas_datatype,
    ldb: I,
    beta: *const c_void,
    c: *const c_void,
    c_type: rocblas_datatype,
    ldc: I,
    d: *mut c_void,
    d_type: rocblas_datatype,
    ldd: I,
    compute: rocblas_datatype,
    _algorithm: rocblas_gemm_algo,
    _solution: i32,
    _flags: u32,
) -> rocblas_status {
    entry(
        name_for::<I>(["rocblas_gemm_ex", "rocblas_gemm_ex_64"]),
        || {
            let (input, output) = (Type::decode(a_type)?, Type::decode(d_type)?);
            let compute = Type::decode(compute)?;
            if a_type != b_type || c_type != d_type || !is_supported(input, output, compute) {
                return Err(rocblas_status::rocblas_status_not_implemented);
            }
            let arguments = Arguments {
                operations: [op_a, op_b],
                sizes: [m, n, k].map(Into::into),
                scalars: [alpha, beta],
                compute,
                matrices: [
                    (a, input, lda.into()),
                    (b, input, ldb.into()),
                    (c, output, ldc.into()),
                    (d, output, ldd.into()),
                ],
            };
            // SAFETY: the same contract.
            unsafe { arguments.enqueue(handle) }
        },
    )
}
