//! Solves Poisson's equation ∇²u = f on a periodic square with FFTs, checks u against the analytic
//! solution, and draws it.
//!
//! `cargo run --release --example poisson -- [--large] [--out FILE.png]`
#![forbid(unsafe_code)]

#[path = "cg/output.rs"]
mod output;
#[path = "mandelbrot/picture.rs"]
mod picture;

use std::f64::consts::TAU;
use std::path::PathBuf;
use std::process::ExitCode;

use output::Output;
use rocm::hip::map::{Expr, Max, index, indices};
use rocm::hip::{Complex64, Device, Matrix, Stream};
use rocm::rocfft::{Transform, fftfreq, rfftfreq};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: poisson [--large] [--out FILE.png]";

/// The solution's Fourier series has converged by 64 points, so only rounding is left.
const TOLERANCE: f64 = 1e-11;

/// The mean of [`exact`], which the equation leaves open: the square of Bessel's I₀(1).
const MEAN: f64 = 1.602_922_806_807_963;

/// The coordinates of each element of an `n` by `n` grid over [0, 2π)².
fn position(n: usize) -> (Expr<f64>, Expr<f64>) {
    let along = |axis| index(axis).cast::<f64>() * (TAU / n as f64);
    (along(1), along(0))
}

fn exact((x, y): (Expr<f64>, Expr<f64>)) -> Expr<f64> {
    (x.sin() + (y * 2.0).cos()).exp()
}

/// The Laplacian of [`exact`].
fn source((x, y): (Expr<f64>, Expr<f64>)) -> Expr<f64> {
    let along_x = x.cos().powi(2) - x.sin();
    let along_y = ((y * 2.0).sin().powi(2) - (y * 2.0).cos()) * 4.0;
    exact((x, y)) * (along_x + along_y)
}

/// Replaces f with the solution whose mean is zero.
fn solve(stream: &Stream, field: &mut Matrix<f64>) -> Outcome {
    let n = field.rows();
    let transform = Transform::new([n, n]);
    let (forward, inverse) = (
        transform.rfft::<f64>(stream)?,
        transform.irfft::<f64>(stream)?,
    );
    let kx = stream.upload(&rfftfreq(n, 1.0 / n as f64))?;
    let ky = Matrix::from_slice(stream, [n, 1], &fftfreq(n, 1.0 / n as f64))?;
    let mut spectrum = Matrix::<Complex64>::zeros(stream, n, kx.len())?;

    forward.run_overwriting(&mut *field, &mut spectrum)?;
    stream.update((&kx, &ky), &mut spectrum, |(kx, ky), mode| {
        let k2 = kx * kx + ky * ky;
        mode.scale(k2.gt(0.0).select(-k2.recip(), 0.0))
    })?;
    Ok(inverse.run_overwriting(&mut spectrum, field)?)
}

/// Rounding always leaves some error, so none at all means that nothing was measured.
fn is_rounding(error: f64) -> bool {
    0.0 < error && error <= TOLERANCE
}

/// A PNG of the field, from dark blue at its lowest to yellow at its highest.
fn draw(stream: &Stream, field: &Matrix<f64>) -> Outcome<Vec<u8>> {
    let values = stream.download(field)?;
    let low = values.iter().copied().fold(f64::INFINITY, f64::min);
    let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let colour = |value: &f64| {
        let t = (value - low) / (high - low);
        [255.0 * t, 20.0 + 220.0 * t.sqrt(), 110.0 - 60.0 * t].map(|level| level as u8)
    };
    picture::png(field.shape(), values.iter().map(colour))
}

fn run() -> Outcome {
    let (mut n, mut path) = (64, PathBuf::from("poisson.png"));
    let mut words = std::env::args_os().skip(1);
    while let Some(word) = words.next() {
        match word.to_str() {
            Some("--large") => n = 2048,
            Some("--out") => {
                path = words
                    .next()
                    .ok_or(format!("--out needs a file\n{USAGE}"))?
                    .into()
            }
            _ => return Err(format!("there is no option {}\n{USAGE}", word.display()).into()),
        }
    }
    let output = Output::open(&path)?;
    let report = |line: String| Output::report(Some(&output), &line);

    rocm::platform::allow_cpu_fallback();
    let stream = Device::best()?.new_stream()?;
    let mut field = stream.map_new(indices([n, n]), |_| source(position(n)))?;
    solve(&stream, &mut field)?;

    let error = stream.reduce(Max, &field, |u| (u + MEAN - exact(position(n))).abs())?;
    let device = stream.device();
    report(format!(
        "{n} x {n} points on {device}: the largest error is {error:.1e}"
    ))?;
    if !is_rounding(error) {
        return Err(format!("the error is not between 0 and {TOLERANCE:e}").into());
    }
    output.write(&draw(&stream, &field)?)?;
    Ok(report(format!("wrote {}", path.display()))?)
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => return ExitCode::SUCCESS,
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}

#[test]
fn only_a_small_measured_error_passes() {
    assert!(is_rounding(1e-14));
    for error in [1e-10, 0.0, f64::NEG_INFINITY, f64::INFINITY, f64::NAN] {
        assert!(!is_rounding(error), "{error}");
    }
}
