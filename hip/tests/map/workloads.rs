//! The work that the `programs` benchmarks time, and whose kernels must not spill registers.

use super::hip::lowp::F8E4M3;
use super::hip::map::{Expr, Float, Sum, gather, indices, random, repeat};
use super::hip::quantize::quantize_per_row;
use super::hip::{Matrix, Result, Stream, Vector, bf16};

/// One call of some work, with its arrays.
pub(crate) type Call = Box<dyn FnMut() -> Result<()>>;

pub(crate) struct Workload {
    pub(crate) name: &'static str,
    /// What its sizes are is up to the workload.
    pub(crate) shape: [usize; 2],
    pub(crate) prepare: fn(Stream, [usize; 2]) -> Result<Call>,
}

macro_rules! workloads {
    ($($name:literal: $prepare:expr, $($shape:expr),+;)*) => {
        &[$($(Workload { name: $name, shape: $shape, prepare: $prepare },)+)*]
    };
}

pub(crate) const WORKLOADS: &[Workload] = workloads! {
    "scan f32": scan::<f32>, [1, 1 << 26], [65_536, 1000], [1, 1_234_567], [40_000, 777];
    "softmax bf16": softmax::<bf16>, [32_768, 2048], [64, 150_000];
    "softmax f32": softmax::<f32>, [4_000_000, 3], [300_000, 100], [4096, 8000], [32, 1_000_000];
    "rms_norm bf16": rms_norm::<bf16>, [32_768, 2048], [3000, 5120];
    "fp8_by_row bf16": fp8_by_row, [32_768, 2048];
    "all_pairs f32": all_pairs, [4, 32_768], [4, 5000];
    "all_pairs_loop f32": all_pairs_loop, [4, 32_768];
};

/// Numbers from zero to one.
fn uniform<T: Float>(stream: &Stream, shape: [usize; 2]) -> Result<Matrix<T>> {
    stream.map_new(indices(shape), |at| random(1, at).uniform::<T>())
}

fn scan<T: Float>(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    let x = uniform::<T>(&stream, shape)?;
    Ok(Box::new(move || {
        stream.map_rows_new(&x, |row, x| row.scan(Sum, x)).map(drop)
    }))
}

fn softmax<T: Float>(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    let x = uniform::<T>(&stream, shape)?;
    Ok(Box::new(move || {
        let weights = stream.map_rows_new(&x, |row, x| {
            let x = x.cast::<f32>();
            let e = (x - row.max(x)).exp();
            (e * row.sum(e).recip()).cast::<T>()
        });
        weights.map(drop)
    }))
}

fn rms_norm<T: Float>(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    let (x, gain) = (
        uniform::<T>(&stream, shape)?,
        uniform::<T>(&stream, [1, shape[1]])?,
    );
    Ok(Box::new(move || {
        let normed = stream.map_rows_new((&x, &gain), |row, (x, gain)| {
            let x = x.cast::<f32>();
            (x * (row.mean(x * x) + 1e-6).rsqrt() * gain.cast::<f32>()).cast::<T>()
        });
        normed.map(drop)
    }))
}

fn fp8_by_row(stream: Stream, [rows, len]: [usize; 2]) -> Result<Call> {
    let x = uniform::<bf16>(&stream, [rows, len])?;
    let (mut codes, mut scales) = (
        Matrix::<F8E4M3>::zeros(&stream, rows, len)?,
        Vector::zeros(&stream, rows)?,
    );
    Ok(Box::new(move || {
        quantize_per_row(&stream, &x, &mut codes, &mut scales)
    }))
}

/// The softened pull on a body at `own` of one whose position and mass are `other`.
fn pull(own: [Expr<f32>; 3], other: [Expr<f32>; 4]) -> [Expr<f32>; 3] {
    let apart = [0, 1, 2].map(|axis| other[axis] - own[axis]);
    let square = apart
        .iter()
        .fold(Expr::from(1e-4), |sum, d| d.mul_add(*d, sum));
    let inverse = square.rsqrt();
    let strength = other[3] * inverse * inverse * inverse;
    apart.map(|d| d * strength)
}

fn all_pairs(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    let bodies = uniform::<f32>(&stream, shape)?;
    Ok(Box::new(move || {
        let row = |at| bodies.slice(at..=at, ..);
        let others = [row(0)?, row(1)?, row(2)?, row(3)?];
        let own = [0, 1, 2].map(|at| others[at].transpose());
        let forces = stream.reduce_new(Sum, &[1], (own, others), |(own, other)| pull(own, other));
        forces.map(drop)
    }))
}

fn all_pairs_loop(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    let bodies = uniform::<f32>(&stream, shape)?;
    Ok(Box::new(move || {
        let own = [bodies.row(0)?, bodies.row(1)?, bodies.row(2)?];
        let forces = stream.map_new((own, gather(&bodies)), |(own, all)| {
            repeat(shape[1]).fold([0.0; 3], |sums, j| {
                let pull = pull(own, [0, 1, 2, 3].map(|part| all.get_or((part, j), 0.0)));
                [0, 1, 2].map(|axis| sums[axis] + pull[axis])
            })
        });
        forces.map(drop)
    }))
}
