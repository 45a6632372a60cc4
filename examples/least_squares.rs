//! Fits a cubic to noisy points, and checks the coefficients on the host.
//!
//! `--large` fits a million points.

#![forbid(unsafe_code)]

use ndarray::{Array1, Array2, Axis, array};
use rocm::hip::{Device, Matrix, Vector};
use rocm::reference::{check_close, lapack, sample};
use rocm::rocsolver::Solver;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let points = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => 50,
        [option] if option == "--large" => 1_000_000,
        _ => return Err("usage: least_squares [--large]".into()),
    };
    rocm::platform::allow_cpu_fallback();
    let stream = Device::best()?.new_stream()?;
    let solver = Solver::new(&stream)?;

    // Each row holds the powers of one point's t.
    let (truth, t) = (
        array![1.0, -2.0, 0.5, 3.0],
        Array1::linspace(-1.0f64, 1.0, points),
    );
    let powers = Array2::from_shape_fn((points, truth.len()), |(i, j)| t[i].powi(j as i32));
    let y = powers.dot(&truth) + 0.01 * sample::vector::<f64>(points, 1);

    let (a, b) = (
        Matrix::upload(&stream, &powers)?,
        Vector::upload(&stream, &y)?,
    );
    let mut x = Vector::zeros(&stream, truth.len())?;
    solver.least_squares(&a, &b, &mut x)?;
    let fitted = x.download(&stream)?;

    println!("{points} points near {truth} give {fitted:.4}");
    let expected = lapack::least_squares(&powers, &y.insert_axis(Axis(1)));
    Ok(check_close(&fitted.insert_axis(Axis(1)), &expected)?)
}
