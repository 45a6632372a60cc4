//! Prices a European call option by simulation, and checks it against Black and Scholes's formula.
//!
//! `cargo run --release --example monte_carlo -- [--large]`
#![forbid(unsafe_code)]

use std::process::ExitCode;

use rocm::hip::map::{Expr, Sum};
use rocm::hip::{Device, Stream};
use rocm::reference::random::Distribution;
use rocm::rocrand::Generator;
use rocm::rocrand::engine::Philox;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const SPOT: f64 = 100.0;
const STRIKE: f64 = 105.0;
const RATE: f64 = 0.05;
const VOLATILITY: f64 = 0.2;
const YEARS: f64 = 1.5;

/// A correct estimate is further off than this many standard errors for one seed in a million.
const STANDARD_ERRORS: f64 = 4.9;

fn closed_form() -> f64 {
    let normal = Distribution::Normal {
        mean: 0.0,
        deviation: 1.0,
    };
    let spread = VOLATILITY * YEARS.sqrt();
    let d1 = ((SPOT / STRIKE).ln() + RATE * YEARS) / spread + spread / 2.0;
    SPOT * normal.cdf(d1) - STRIKE * (-RATE * YEARS).exp() * normal.cdf(d1 - spread)
}

/// Today's value of the option, if the stock ends at `growth` times its price.
fn payoff(growth: Expr<f32>) -> Expr<f64> {
    (growth.cast::<f64>() * SPOT - STRIKE).max(0.0) * (-RATE * YEARS).exp()
}

/// The mean payoff over `batches` of `paths`, and its standard error.
fn simulate(stream: &Stream, batches: usize, paths: usize) -> Outcome<(f64, f64)> {
    let mut random = Generator::<Philox>::new(stream, 2026)?;
    let mut growth = stream.zeros(paths)?;
    let drift = (RATE - VOLATILITY * VOLATILITY / 2.0) * YEARS;
    let deviation = VOLATILITY * YEARS.sqrt();
    let (mut sum, mut squares) = (0.0, 0.0);
    for _ in 0..batches {
        random.log_normal(drift as f32, deviation as f32, &mut growth)?;
        sum += stream.reduce(Sum, &growth, payoff)?;
        squares += stream.reduce(Sum, &growth, |growth| payoff(growth).powi(2))?;
    }
    let count = (batches * paths) as f64;
    let mean = sum / count;
    Ok((
        mean,
        ((squares / count - mean * mean) / (count - 1.0)).sqrt(),
    ))
}

fn run() -> Outcome {
    let (batches, paths) = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => (1, 1 << 15),
        [word] if word == "--large" => (16, 1 << 24),
        _ => return Err("usage: monte_carlo [--large]".into()),
    };

    rocm::platform::allow_cpu_fallback();
    let stream = Device::best()?.new_stream()?;
    let ((price, error), exact) = (simulate(&stream, batches, paths)?, closed_form());
    println!("{} paths on {}", batches * paths, stream.device());
    println!("simulated   {price:.4} ± {error:.4}\nclosed form {exact:.4}");
    if (price - exact).abs() <= STANDARD_ERRORS * error {
        return Ok(());
    }
    Err(format!("they are more than {STANDARD_ERRORS} standard errors apart").into())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => return ExitCode::SUCCESS,
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
