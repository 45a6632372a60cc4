//! Draws the Mandelbrot set with one kernel, a loop with an early exit, and checks it on the host.
//!
//! `cargo run --release --example mandelbrot -- [--large] [--out FILE.png]`
//!
//! `--large` takes up to 10,000 steps for each of 4096 x 4096 pixels.
#![forbid(unsafe_code)]

#[path = "../cg/output.rs"]
mod output;
mod picture;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use output::Output;
use rocm::hip::map::{indices, repeat};
use rocm::hip::{Complex32, Device, Matrix, Stream};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: mandelbrot [--large] [--out FILE.png]";

/// The picture's top left corner in the complex plane, and the length of its sides.
const CORNER: Complex32 = Complex32::new(-2.1, 1.4);
const SPAN: f32 = 2.8;

/// The host checks about this many pixels, or all if there are fewer.
const CHECKED: usize = 50_000;

/// For each pixel `c`, how many steps of `z = z² + c` stay within a distance of 2, up to `limit`.
fn escape_times(stream: &Stream, side: usize, limit: usize) -> rocm::Result<Matrix<u32>> {
    stream.map_new(indices([side, side]), |[row, column]| {
        let pixel = column.cast::<f32>().complex(-row.cast::<f32>());
        let c = CORNER + pixel * (SPAN / side as f32);
        let (_, steps) = repeat(limit).fold_while(
            (c, 0u32),
            |(z, _)| z.norm_sqr().le(4.0),
            |(z, steps), _| (z * z + c, steps + 1),
        );
        steps
    })
}

/// The same for one pixel, in plain Rust. The device rounds as the host does, so they agree exactly.
fn escape_time([row, column]: [usize; 2], side: usize, limit: usize) -> usize {
    let c = CORNER + Complex32::new(column as f32, -(row as f32)) * (SPAN / side as f32);
    let orbit = std::iter::successors(Some(c), |z| Some(z * z + c)).take(limit);
    orbit.take_while(|z| z.norm_sqr() <= 4.0).count()
}

/// Black inside the set, and outside it from dark blue to yellow as the escape takes longer.
fn colour(steps: u32, limit: usize) -> [u8; 3] {
    if steps as usize == limit {
        return [0; 3];
    }
    let t = steps as f32 / (steps as f32 + 16.0);
    [300.0 * t * t, 255.0 * t, 70.0 + 400.0 * t * (1.0 - t)].map(|level| level as u8)
}

fn run() -> Outcome {
    let (mut side, mut limit, mut path) = (128, 200, PathBuf::from("mandelbrot.png"));
    let mut words = std::env::args_os().skip(1);
    while let Some(word) = words.next() {
        let missing = || format!("--out needs a file\n{USAGE}");
        match word.to_str() {
            Some("--large") => (side, limit) = (4096, 10_000),
            Some("--out") => path = words.next().ok_or_else(missing)?.into(),
            _ => return Err(format!("there is no option {}\n{USAGE}", word.display()).into()),
        }
    }
    let output = Output::open(&path)?;
    let report = |line: String| Output::report(Some(&output), &line);

    rocm::platform::allow_cpu_fallback();
    let stream = Device::best()?.new_stream()?;
    let start = Instant::now();
    let times = stream.download(&escape_times(&stream, side, limit)?)?;
    let (took, device) = (start.elapsed(), stream.device());
    report(format!(
        "{side} x {side} pixels in {took:.1?}, with any compiling, on {device}"
    ))?;

    for at in (0..times.len()).step_by((times.len() / CHECKED) | 1) {
        let pixel = [at / side, at % side];
        let (actual, expected) = (times[at], escape_time(pixel, side, limit));
        if actual as usize != expected {
            return Err(format!("pixel {pixel:?} took {actual} steps, not {expected}").into());
        }
    }
    let pixels = times.iter().map(|&steps| colour(steps, limit));
    output.write(&picture::png([side, side], pixels)?)?;
    Ok(report(format!("wrote {}", path.display()))?)
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => return ExitCode::SUCCESS,
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
