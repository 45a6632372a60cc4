//! Testing a GPU function of your own against the CPU reference, on any machine.
//!
//! The reference brings the error bound, and proptest the shapes. `--large` tries larger ones.
#![forbid(unsafe_code)]

use ndarray::Array2;
use proptest::test_runner::{Config, TestRunner};
use rocm::hip::{Device, Matrix};
use rocm::reference::{check_close, gemm, sample};
use rocm::rocblas::Blas;

/// The function under test: the product of a matrix's transpose with the matrix.
fn gram(blas: &Blas, a: &Array2<f32>) -> rocm::Result<Array2<f32>> {
    let on_device = Matrix::upload(blas.stream(), a)?;
    let product = blas.gemm_new(1.0, on_device.t(), &on_device)?;
    product.download(blas.stream())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    rocm::platform::allow_cpu_fallback();
    let blas = Blas::new(&Device::best()?.new_stream()?)?;
    let large = std::env::args().any(|argument| argument == "--large");
    let (cases, most) = if large { (256, 200usize) } else { (8, 20) };

    let mut runner = TestRunner::new(Config {
        failure_persistence: None,
        ..Config::with_cases(cases)
    });
    runner.run(&(0..=most, 0..=most, 0u64..), |(rows, columns, seed)| {
        let a = sample::matrix::<f32>(rows, columns, seed);
        let zeros = Array2::<f32>::zeros((columns, columns));
        let expected = gemm(1.0, a.t(), &a, 0.0, &zeros);
        Ok(check_close(&gram(&blas, &a)?, &expected)?)
    })?;
    println!("{cases} cases agree with the reference");
    Ok(())
}
