//! The tour's `rocblas` stop: a matrix product.

use ndarray::Array2;
use rocm::hip::{Matrix, Stream};
use rocm::reference::{check_close, gemm, sample};
use rocm::rocblas::Blas;

use crate::Outcome;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let (m, n, k) = (48, 32, 40);
    let a = sample::matrix::<f32>(m, k, 1);
    let b = sample::matrix::<f32>(n, k, 2);
    let (on_device_a, on_device_b) = (Matrix::upload(stream, &a)?, Matrix::upload(stream, &b)?);

    let c = Blas::new(stream)?.gemm_new(1.0, &on_device_a, on_device_b.t())?;

    let expected = gemm(1.0, &a, b.t(), 0.0, &Array2::<f32>::zeros((m, n)));
    check_close(&c.download(stream)?, &expected)?;
    Ok(format!("multiplied {m}x{k} by {k}x{n} in f32"))
}
