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
    let random = Generator::<Philox>::new(stream, 2026)?;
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

/// Checks a price from `count` paths, and its standard error, since a huge one excuses any price.
fn check(price: f64, error: f64, count: usize) -> Outcome {
    // The payoff varies less than the stock does.
    let most = SPOT * ((VOLATILITY * VOLATILITY * YEARS).exp_m1() / count as f64).sqrt();
    if !(0.0..=most).contains(&error) {
        return Err(format!("the standard error is not between 0 and {most:.4}").into());
    }
    if (price - closed_form()).abs() <= STANDARD_ERRORS * error {
        return Ok(());
    }
    Err(format!("the prices are more than {STANDARD_ERRORS} standard errors apart").into())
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
    check(price, error, batches * paths)
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => return ExitCode::SUCCESS,
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}

#[test]
fn only_a_close_price_with_a_likely_error_passes() {
    let passes = |off: f64, error| check(closed_form() + off, error, 10_000).is_ok();
    assert!(passes(0.5, 0.2));
    for wrong in [5.0, f64::NEG_INFINITY, f64::INFINITY, f64::NAN] {
        assert!(!passes(wrong, 0.2) && !passes(0.5, wrong), "{wrong}");
    }
}
