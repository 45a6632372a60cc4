//! Fits a linear model by gradient descent, with the samples shared out among processes.
//!
//! Run it alone, or as `mpirun -n 4 data_parallel`, under `srun`, or under `torchrun --no-python`.
//! Each rank checks that it has the weights that one process finds on the host.
//!
//! `--large` takes more samples, `--steps N` sets the number of steps, and `--timeout SECONDS`
//! how long to wait for another rank.
#![forbid(unsafe_code)]

use std::time::Duration;

use ndarray::{Array1, Array2, Axis};
use rocm::hip::Matrix;
use rocm::hip::map::Sum;
use rocm::rccl::{Collectives, Communicator, Reduction};
use rocm::reference::{rounding::gamma, sample};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: data_parallel [--large] [--steps N] [--timeout SECONDS]";

struct Options {
    samples: usize,
    features: usize,
    steps: usize,
    timeout: Duration,
}

fn options() -> Outcome<Options> {
    let mut options = Options {
        samples: 64,
        features: 4,
        steps: 12,
        timeout: Duration::from_secs(300),
    };
    let mut words = std::env::args().skip(1);
    while let Some(word) = words.next() {
        let mut number = || {
            words
                .next()
                .and_then(|word| word.parse::<u32>().ok())
                .ok_or(USAGE)
        };
        match word.as_str() {
            "--large" => (options.samples, options.features) = (1 << 17, 128),
            "--steps" => options.steps = number()? as usize,
            "--timeout" => options.timeout = Duration::from_secs(number()?.into()),
            _ => return Err(USAGE.into()),
        }
    }
    Ok(options)
}

/// The weights after `steps` steps, each with this rank's share of the samples.
fn train(
    world: &Communicator,
    x: &Array2<f64>,
    y: &Array1<f64>,
    steps: usize,
) -> Outcome<Vec<f64>> {
    let (stream, (samples, features)) = (world.stream(), x.dim());
    let [first, end] = [0, 1].map(|next| samples * (world.rank() + next) / world.size());
    let rows = Vec::from_iter(x.slice_axis(Axis(0), (first..end).into()).iter().copied());
    let x = Matrix::from_slice(stream, [end - first, features], &rows)?;
    let y = Matrix::from_slice(stream, [end - first, 1], &y.to_vec()[first..end])?;
    let mut guesses = Matrix::<f64>::zeros(stream, end - first, 1)?;
    let mut weights = stream.zeros::<f64>(features)?;
    let mut gradient = stream.zeros::<f64>(features)?;

    for step in 0..steps {
        stream.reduce_axis(Sum, 1, (&x, &weights), &mut guesses, |(x, weight)| {
            x * weight
        })?;
        stream.reduce_axis(
            Sum,
            0,
            (&x, &guesses, &y),
            &mut gradient,
            |(x, guess, y)| x * (guess - y),
        )?;
        world.all_reduce_in_place(&mut gradient, Reduction::PreMulSum(1.0 / samples as f64))?;
        stream.update(&gradient, &mut weights, |gradient, weight| {
            weight - gradient
        })?;
        if step == 0 {
            world.synchronize()?;
            println!("{world:?} is training in process {}", std::process::id());
        }
    }
    world.synchronize()?;
    Ok(stream.download(&weights)?)
}

fn main() -> Outcome<()> {
    let Options {
        samples,
        features,
        steps,
        timeout,
    } = options()?;
    rocm::platform::allow_cpu_fallback();
    let world = Communicator::builder().timeout(timeout).join_env()?;

    let x = sample::matrix::<f64>(samples, features, 1);
    let y = x.dot(&sample::vector::<f64>(features, 2));
    let weights = Array1::from(train(&world, &x, &y, steps)?);

    let mut alone = Array1::<f64>::zeros(features);
    for _ in 0..steps {
        alone -= &(x.t().dot(&(x.dot(&alone) - &y)) / samples as f64);
    }
    // No step magnifies an earlier error. Each adds, on either side, the rounding of sums whose
    // terms average less than three times the number of features.
    let each = gamma::<f64>(samples + features + 4) * 3.0 * (features as f64).powf(1.5);
    let distance = (&weights - &alone).pow2().sum().sqrt();
    if distance.is_nan() || distance > 2.0 * steps as f64 * each {
        return Err(format!("{world:?} is {distance:e} away from one process's result").into());
    }
    let loss = (x.dot(&weights) - &y).pow2().sum() / y.pow2().sum();
    println!("{world:?} reached one process's result, to {distance:.1e}, with loss {loss:.6e}");
    Ok(())
}
