//! Quantises a linear layer to each small format, multiplies by it, and prints size and error.
//!
//! `quantize FILE.safetensors TENSOR` takes the weights from a model. With no arguments they are
//! generated, and `--large` generates more. The inputs are random, and are quantised alike.
#![forbid(unsafe_code)]

mod checkpoint;
mod layer;

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::ExitCode;

use layer::Layer;
use ndarray::Array2;
use rocm::hip::{Device, Stream};
use rocm::reference::sample;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: quantize [FILE.safetensors TENSOR | --large]";
/// The rows of the inputs.
const TOKENS: usize = 16;

/// Values with a bell-shaped distribution.
fn random(rows: usize, columns: usize, seed: u64) -> Array2<f32> {
    let uniform = |part| sample::matrix::<f32>(rows, columns, 3 * seed + part);
    uniform(0) + uniform(1) + uniform(2)
}

fn load(path: &Path, name: &str) -> Outcome<Array2<f32>> {
    checkpoint::read_matrix(File::open(path)?, name)
}

/// Makes sure that products, which are summed in `f32`, neither overflow nor underflow.
///
/// A power of two brings the largest weight between 2⁻³⁰ and 2³¹; its exponent is returned. Weights
/// that are still below 2⁻⁹⁰ become zero, which is far too little to show in a printed error.
fn bring_into_range(weights: &mut Array2<f32>) -> i32 {
    let largest = weights.fold(0f32, |largest, weight| largest.max(weight.abs()));
    if largest == 0.0 {
        return 0;
    }
    let exponent = f64::from(largest).log2().floor() as i32;
    let shift = exponent.clamp(-30, 30) - exponent;
    let (factor, least) = (2f32.powi(shift), 2f32.powi(-90));
    weights.mapv_inplace(|weight| match weight * factor {
        scaled if scaled.abs() < least => 0.0,
        scaled => scaled,
    });
    shift
}

fn report(stream: &Stream, mut weights: Array2<f32>) -> Outcome {
    let ((rows, columns), device) = (weights.dim(), stream.device());
    println!("{rows}x{columns} weights and {TOKENS} random inputs, on {device}");
    let shift = bring_into_range(&mut weights);
    if shift != 0 {
        println!("the weights are multiplied by 2^{shift}, to keep products in the range of f32");
    }
    Layer::new(stream, &random(TOKENS, columns, 2), &weights)?.compare_formats()
}

fn run(arguments: &[OsString]) -> Outcome {
    let weights = match arguments {
        [] => random(32, 128, 1),
        [option] if option == "--large" => random(4096, 4096, 1),
        [option] if option == "--help" || option == "-h" => {
            println!("{USAGE}");
            return Ok(());
        }
        [path, name] => load(path.as_ref(), &name.to_string_lossy())
            .map_err(|error| format!("{}: {error}", path.display()))?,
        _ => return Err(USAGE.into()),
    };
    rocm::platform::allow_cpu_fallback();
    report(&Device::best()?.new_stream()?, weights)
}

fn main() -> ExitCode {
    match run(&Vec::from_iter(std::env::args_os().skip(1))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("quantize: {error}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Array2, Device, Outcome, bring_into_range, random, report};

    #[test]
    fn scaling_is_exact_and_spares_ordinary_weights() {
        let ordinary = random(2, 32, 1);
        for (exponent, shift) in [(0, 0), (100, -71), (-100, 69)] {
            let mut weights = &ordinary * 2f32.powi(exponent);
            assert_eq!(bring_into_range(&mut weights), shift);
            assert_eq!(weights, &ordinary * 2f32.powi(exponent + shift));
        }
    }

    #[test]
    fn any_finite_weights_work() -> Outcome {
        // Not every install has hipBLASLt's kernels.
        rocm::platform::select(rocm::hip::Platform::Cpu)?;
        let (stream, ordinary) = (Device::best()?.new_stream()?, random(8, 32, 1) / 3.0);
        let ladder = ndarray::array![[1e38, 1e25, 1e12, 1.0, 1e-12, 1e-25, 1e-38, 1e-43]];
        let scaled = [f32::MAX, 1e-38, 1e-43].map(|scale| &ordinary * scale);
        let constant = [0.0, 0.3, f32::MIN, 1e-45].map(|it| Array2::from_elem((8, 32), it));
        let mixed = [1.0, 1e-38].map(|scale| &ordinary * &ladder.t() * scale);
        let mut all = scaled.into_iter().chain(constant).chain(mixed);
        all.try_for_each(|weights| report(&stream, weights))
    }
}
