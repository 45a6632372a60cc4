//! Products that go to a new array, in memory that held NaN.

use hip::{Batch, ErrorKind, Matrix, Stream, Tensor, bf16};
use rocblas::Number;
use testkit::{Outcome, Test, assert_error, tests};

use crate::start;

pub(crate) fn tests() -> Vec<Test> {
    tests![gemm, gemv, no_terms_give_zeros, wrong_shapes_give_no_array]
}

/// Leaves a dropped buffer of set bits for `product` to reuse, and checks its result.
#[track_caller]
fn check<T: Number + std::fmt::Debug, const N: usize>(
    stream: &Stream,
    (shape, expected): ([usize; N], &[T]),
    product: impl FnOnce() -> hip::Result<Tensor<T, N>>,
) -> Outcome {
    let dirty = stream.full(size_of_val(expected), u8::MAX)?.as_raw();
    let result = product()?;
    assert_eq!(result.as_raw().cast(), dirty, "the memory is not reused");
    assert_eq!(result.shape(), shape);
    assert_eq!(stream.download(&result)?, expected);
    Ok(())
}

const VALUES: [f32; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];

fn gemm() -> Outcome {
    let (stream, blas) = start()?;
    let a = Matrix::from_slice(&stream, [2, 3], &VALUES)?;
    let top = a.slice(..1, ..)?;
    check(&stream, ([2, 1], &[28.0, 64.0]), || {
        blas.gemm_new(2.0, &a, top.t())
    })?;
    check(&stream, ([2, 1], &[0.0; 2]), || {
        blas.gemm_new(0.0, &a, top.t())
    })?;
    let rows = Batch::from_slice(&stream, [2, 1, 3], &VALUES)?;
    check(&stream, ([2, 1, 2], &[14.0, 32.0, 32.0, 77.0]), || {
        blas.gemm_new(1.0, &rows, a.t())
    })?;
    check(&stream, ([2, 1, 1], &[14.0, 77.0]), || {
        blas.gemm_new(1.0, &rows, rows.t())
    })?;
    let narrow = Matrix::from_slice(&stream, [2, 3], &VALUES.map(bf16::from_f32))?;
    check(&stream, ([2, 2], &[14.0f32, 32.0, 32.0, 77.0]), || {
        blas.gemm_new(1.0, &narrow, narrow.t())
    })
}

fn gemv() -> Outcome {
    let (stream, blas) = start()?;
    let a = Matrix::from_slice(&stream, [2, 3], &VALUES)?;
    let x = stream.upload(&[1.0f32, -1.0])?;
    check(&stream, ([2], &[28.0, 64.0]), || {
        blas.gemv_new(2.0, &a, a.row(0)?)
    })?;
    check(&stream, ([3], &[-3.0; 3]), || blas.gemv_new(1.0, a.t(), &x))?;
    check(&stream, ([2], &[0.0; 2]), || {
        blas.gemv_new(0.0, &a, a.row(0)?)
    })?;
    check(&stream, ([2, 1], &[14.0, 32.0]), || {
        blas.gemv_new(1.0, a.slice(..1, ..)?, &a)
    })
}

fn no_terms_give_zeros() -> Outcome {
    fn of<T: rocblas::Multiply<Factor = f32> + std::fmt::Debug>(blas: &rocblas::Blas) -> Outcome {
        let (stream, zeros) = (blas.stream(), [T::default(); 18]);
        let batch = Batch::<T>::zeros(stream, 2, 3, 0)?;
        let a = batch.matrix(0)?;
        check(stream, ([3, 3], &zeros[..9]), || {
            blas.gemm_new(1.0, a, a.t())
        })?;
        check(stream, ([2, 3, 3], &zeros), || {
            blas.gemm_new(1.0, &batch, batch.t())
        })?;
        check(stream, ([3], &zeros[..3]), || {
            blas.gemv_new(1.0, a, a.row(0)?)
        })?;
        check(stream, ([3, 3], &zeros[..9]), || blas.gemv_new(1.0, a, a))
    }
    let (_, blas) = start()?;
    of::<f32>(&blas)?;
    of::<bf16>(&blas)
}

/// With an empty batch, a product that went ahead would write nothing.
fn wrong_shapes_give_no_array() -> Outcome {
    let (stream, blas) = start()?;
    let a = Matrix::<f32>::zeros(&stream, 2, 3)?;
    let none = Batch::<f32>::zeros(&stream, 0, 3, 3)?;
    let two = Batch::<f32>::zeros(&stream, 2, 3, 3)?;
    let mismatch = ErrorKind::ShapeMismatch;
    assert_error(blas.gemm_new(1.0, &a, &a), mismatch, &["m x k"]);
    assert_error(blas.gemm_new(1.0, &a, &none), mismatch, &["each item"]);
    assert_error(blas.gemm_new(1.0, &two, &none), mismatch, &["gemm"]);
    assert_error(blas.gemv_new(1.0, a.t(), a.row(0)?), mismatch, &["lengths"]);
    assert_error(blas.gemv_new(1.0, &none, a.row(0)?), mismatch, &["gemv"]);
    Ok(())
}
