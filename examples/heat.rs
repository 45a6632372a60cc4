//! Heat flows out of a square plate whose edges are kept cold: a five-point stencil with no
//! `unsafe`, replayed as a graph, and checked against the analytic solution.
//!
//! `--large` takes 20,000 steps on 2049 x 2049 points.
#![forbid(unsafe_code)]

use std::f64::consts::PI;
use std::time::Instant;

use rocm::hip::map::{Expr, Max, index, indices};
use rocm::hip::{Device, Matrix, Stream};

/// The time step over the square of the spacing. Above 1/4 the scheme is unstable.
const RATE: f64 = 0.2;

/// One step in time. The neighbours of the inner points are four shifted views of the plate.
fn step(stream: &Stream, now: &Matrix<f64>, next: &mut Matrix<f64>) -> rocm::Result<()> {
    let inner = now.rows() - 2;
    let from = |row, column| now.slice(row..row + inner, column..column + inner);
    let points = [
        from(1, 1)?,
        from(0, 1)?,
        from(2, 1)?,
        from(1, 0)?,
        from(1, 2)?,
    ];
    let next = next.slice_mut(1..=inner, 1..=inner)?;
    stream.map(points, next, |[here, north, south, west, east]| {
        here + RATE * (north + south + west + east - 4.0 * here)
    })
}

/// The solution of `du/dt = ∇²u` on the unit square that starts as `sin(πx) sin(πy)`.
fn exact(spacing: f64, time: f64) -> Expr<f64> {
    let wave = |axis| (index(axis).cast::<f64>() * (PI * spacing)).sin();
    wave(0) * wave(1) * exact_centre(time)
}

fn exact_centre(time: f64) -> f64 {
    (-2.0 * PI * PI * time).exp()
}

/// The device's own figure for the largest error is believed only if it is above zero, since the
/// scheme is never exact, and the host finds the centre right too.
fn is_right(largest_error: f64, centre_error: f64, bound: f64) -> bool {
    0.0 < largest_error && largest_error <= bound && centre_error.abs() <= bound
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (points, steps) = match std::env::args().nth(1).as_deref() {
        None => (33, 100),
        Some("--large") => (2049, 20_000),
        Some(other) => {
            return Err(format!("{other} is not an option; the only one is --large").into());
        }
    };
    rocm::platform::allow_cpu_fallback();
    let device = Device::best()?;
    let stream = device.new_stream()?;
    let spacing = 1.0 / (points - 1) as f64;

    let mut plate = stream.map_new(indices([points; 2]), |_| exact(spacing, 0.0))?;
    let mut spare = Matrix::zeros(&stream, points, points)?;
    let two_steps = stream.capture(|| {
        step(&stream, &plate, &mut spare)?;
        step(&stream, &spare, &mut plate)
    })?;

    let start = Instant::now();
    (0..steps / 2).try_for_each(|_| two_steps.replay(&stream))?;
    stream.synchronize()?;
    let took = start.elapsed();

    let time = f64::from(steps) * RATE * spacing * spacing;
    let error = stream.reduce(Max, &plate, |heat| (heat - exact(spacing, time)).abs())?;
    let centre = stream.max(&plate)?;
    // The scheme's error is at most the time by the largest truncation error of a step.
    let bound = time * PI.powi(4) * spacing * spacing * (2.0 * RATE + 1.0 / 6.0);
    println!("{steps} steps on {points} x {points} points in {took:.1?} on {device}");
    println!("the centre cooled from 1 to {centre:.6}");
    println!("the largest error is {error:.2e}, and the bound {bound:.2e}");
    if is_right(error, centre - exact_centre(time), bound) {
        Ok(())
    } else {
        Err("the solution is wrong".into())
    }
}

#[test]
fn only_small_measured_errors_pass() {
    assert!(is_right(0.5, -0.5, 1.0));
    for wrong in [2.0, -2.0, f64::NEG_INFINITY, f64::INFINITY, f64::NAN] {
        assert!(!is_right(wrong, 0.5, 1.0) && !is_right(0.5, wrong, 1.0));
    }
    assert!(!is_right(0.0, 0.5, 1.0));
}
