//! The work that the `programs` benchmarks time, and whose kernels must not spill registers.

use super::hip::lowp::F8E4M3;
use super::hip::map::{
    Direction, Expr, Float, Ordered, Random, Sum, TopK, gather, indices, random, repeat,
};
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
    "scan u32": scan::<u32>, [1, 1 << 26];
    "scan f64": scan::<f64>, [1, 30_000_001];
    "sort f32": sort::<f32>, [1, 1 << 26], [1, 1_234_567];
    "sort u32": sort::<u32>, [1, 1 << 26];
    "sort f64": sort::<f64>, [1, 10_000_001];
    "sort_with_indices f32": sort_with_indices::<f32>, [1, 1 << 26], [65_536, 1000], [300_000, 100], [1, 3000];
    "sort_with_indices bf16": sort_with_indices::<bf16>, [64, 150_000];
    "select f32": select::<f32>, [1, 1 << 26], [1, 1_234_567];
    "select bf16": select::<bf16>, [1, 30_000_001];
    "histogram f32": histogram::<f32>, [1, 1 << 26], [1, 1_234_567];
    "histogram f64": histogram::<f64>, [1, 30_000_001];
    "top_50 f32": top_50::<f32>, [256, 150_000], [1, 150_000], [20_000, 777];
    "top_50 bf16": top_50::<bf16>, [32, 50_257];
    "softmax bf16": softmax::<bf16>, [32_768, 2048], [64, 150_000];
    "softmax f32": softmax::<f32>, [4_000_000, 3], [300_000, 100], [4096, 8000], [32, 1_000_000];
    "rms_norm bf16": rms_norm::<bf16>, [32_768, 2048], [3000, 5120];
    "fp8_by_row bf16": fp8_by_row, [32_768, 2048];
    "all_pairs f32": all_pairs, [4, 32_768], [4, 5000];
    "all_pairs_loop f32": all_pairs_loop, [4, 32_768];
};

trait Sample: Ordered {
    /// A float from zero to one, or any integer.
    fn sample(random: Random) -> Expr<Self>;
}

macro_rules! samples {
    ($($float:ty),*) => {$(
        impl Sample for $float {
            fn sample(random: Random) -> Expr<Self> {
                random.uniform()
            }
        }
    )*};
}

samples!(bf16, f32, f64);

impl Sample for u32 {
    fn sample(random: Random) -> Expr<Self> {
        random.bits().cast()
    }
}

fn uniform<T: Sample>(stream: &Stream, shape: [usize; 2]) -> Result<Matrix<T>> {
    stream.map_new(indices(shape), |at| T::sample(random(1, at)))
}

/// Calls `work` on random numbers, and drops the new arrays that it gives.
fn on_random<T: Sample, R>(
    stream: Stream,
    shape: [usize; 2],
    mut work: impl FnMut(&Stream, &Matrix<T>) -> Result<R> + 'static,
) -> Result<Call> {
    let x = uniform(&stream, shape)?;
    Ok(Box::new(move || work(&stream, &x).map(drop)))
}

fn scan<T: Sample>(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    on_random::<T, _>(stream, shape, |stream, x| stream.scan_new(Sum, 1, x, |x| x))
}

fn sort<T: Sample>(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    on_random::<T, _>(stream, shape, |stream, x| {
        stream.sorted(Direction::Ascending, 1, x)
    })
}

fn sort_with_indices<T: Sample>(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    on_random::<T, _>(stream, shape, |stream, x| {
        stream.sorted_with_indices(Direction::Ascending, 1, x)
    })
}

fn top_50<T: Sample>(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    on_random::<T, _>(stream, shape, |stream, x| {
        stream.top_k(TopK::Largest(50), 1, x)
    })
}

fn select<T: Sample + Float>(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    let (mut kept, mut count) = (stream.zeros(shape[1])?, stream.zeros(1)?);
    on_random::<T, _>(stream, shape, move |stream, x| {
        stream.select(None, x, &mut kept, &mut count, |x| (x.lt(0.5), x))
    })
}

fn histogram<T: Sample + From<u8>>(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    let mut counts = stream.zeros::<u32>(256)?;
    on_random::<T, _>(stream, shape, move |stream, x| {
        stream.histogram(0.into()..=1.into(), None, x, &mut counts, |x| x)
    })
}

fn softmax<T: Sample>(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    on_random::<T, _>(stream, shape, |stream, x| {
        stream.map_rows_new(x, |row, x| {
            let x = x.cast::<f32>();
            let e = (x - row.max(x)).exp();
            (e * row.sum(e).recip()).cast::<T>()
        })
    })
}

fn rms_norm<T: Sample>(stream: Stream, shape: [usize; 2]) -> Result<Call> {
    let gain = uniform::<T>(&stream, [1, shape[1]])?;
    on_random::<T, _>(stream, shape, move |stream, x| {
        stream.map_rows_new((x, &gain), |row, (x, gain)| {
            let x = x.cast::<f32>();
            (x * (row.mean(x * x) + 1e-6).rsqrt() * gain.cast::<f32>()).cast::<T>()
        })
    })
}

fn fp8_by_row(stream: Stream, [rows, len]: [usize; 2]) -> Result<Call> {
    let (mut codes, mut scales) = (
        Matrix::<F8E4M3>::zeros(&stream, rows, len)?,
        Vector::zeros(&stream, rows)?,
    );
    on_random::<bf16, _>(stream, [rows, len], move |stream, x| {
        quantize_per_row(stream, x, &mut codes, &mut scales)
    })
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
