//! Finds the principal components of points near a plane, and checks them on the host.
//!
//! `--large` takes 100,000 points of 32 features.

#![forbid(unsafe_code)]

use ndarray::Axis;
use rocm::hip::map::Sum;
use rocm::hip::{Device, Matrix, Vector};
use rocm::reference::rounding::gamma;
use rocm::reference::{Expected, check_close, lapack, sample};
use rocm::rocsolver::Solver;

const HIDDEN: usize = 2;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (points, features) = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => (40, 5),
        [option] if option == "--large" => (100_000, 32),
        _ => return Err("usage: pca [--large]".into()),
    };
    rocm::platform::allow_cpu_fallback();
    let stream = Device::best()?.new_stream()?;
    let solver = Solver::new(&stream)?;

    let plane = sample::matrix::<f64>(points, HIDDEN, 1).dot(&sample::matrix(HIDDEN, features, 2));
    let noisy = plane + 0.01 * sample::matrix::<f64>(points, features, 3) + 5.0;
    let mut data = Matrix::upload(&stream, &noisy)?;

    let means = stream.reduce_new(Sum, &[0], &data, |x| x / points as f64)?;
    stream.update(&means, &mut data, |mean, x| x - mean)?;

    // The rows of `axes` are the components, and `scores` says where each point lies along them.
    let mut scores = Matrix::zeros(&stream, points, features)?;
    let mut spreads = Vector::zeros(&stream, features)?;
    let mut axes = Matrix::zeros(&stream, features, features)?;
    solver.svd(&data, &mut scores, &mut spreads, &mut axes)?;

    let (spreads, axes) = (spreads.download(&stream)?, axes.download(&stream)?);
    let shares = spreads.pow2() / spreads.pow2().sum();
    for (share, axis) in shares.iter().zip(axes.rows()).take(HIDDEN + 1) {
        println!(
            "{:6.2}% of the variance lies along {axis:.3}",
            100.0 * share
        );
    }

    let (centred, scores) = (data.download(&stream)?, scores.download(&stream)?);
    let exact = &noisy - noisy.sum_axis(Axis(0)) / points as f64;
    // The device and the host each round a mean and a difference, of values below 8.
    let bounds = exact.mapv(|_| 2.0 * 8.0 * gamma::<f64>(points + 2));
    check_close(&centred, &Expected::new(exact.mapv(Into::into), bounds))?;
    lapack::check_svd(&centred, &scores, &spreads, &axes)?;
    if shares.iter().take(HIDDEN).sum::<f64>() < 0.99 {
        return Err("the leading components miss the plane".into());
    }
    Ok(())
}
