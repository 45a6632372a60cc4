//! Copy bandwidth and GEMM rate.

use std::time::{Duration, Instant};

use rocm::amdsmi::Bytes;
use rocm::hip::{Matrix, PinnedBuffer, Stream, f16};
use rocm::rocblas::{Blas, Multiply};
use serde::{Deserialize, Serialize};

use super::{Result, check};
use crate::library::Library;
use crate::report::Benchmark;

/// How long one size is repeated for. The size stops growing once a single run takes a quarter.
const SPAN: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Bench {
    Upload,
    Download,
    Copy,
    SingleGemm,
    HalfGemm,
}

impl Bench {
    pub(crate) const ALL: &[Self] = &[
        Self::Upload,
        Self::Download,
        Self::Copy,
        Self::SingleGemm,
        Self::HalfGemm,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Upload => "copy from pinned memory",
            Self::Download => "copy to pinned memory",
            Self::Copy => "copy on the GPU",
            Self::SingleGemm => "f32 GEMM",
            Self::HalfGemm => "f16 GEMM",
        }
    }

    pub(crate) fn library(self) -> Library {
        match self {
            Self::Upload | Self::Download | Self::Copy => Library::Hip,
            Self::SingleGemm | Self::HalfGemm => Library::Rocblas,
        }
    }

    pub(super) fn run(self, stream: &Stream) -> Result<Benchmark> {
        // Other programs may be using the GPU.
        let budget = stream.device().memory_info()?.free / 4;
        let (size, rate, unit) = if self.library() == Library::Hip {
            let (bytes, seconds) = grow(1 << 16, (budget / 2).min(1 << 29), |bytes| {
                self.copy(stream, bytes)
            })?;
            (
                Bytes(bytes as u64).to_string(),
                bytes as f64 / seconds / 1e9,
                "GB/s",
            )
        } else {
            let blas = Blas::new(stream)?;
            let (side, seconds) = grow(32, (budget / 12).isqrt().min(8192), |side| match self {
                Self::HalfGemm => gemm::<f16>(&blas, stream, side),
                _ => gemm::<f32>(&blas, stream, side),
            })?;
            (
                format!("n = {side}"),
                2.0 * (side as f64).powi(3) / seconds / 1e12,
                "TFLOP/s",
            )
        };
        let (gpu, name, unit) = (stream.device().ordinal(), self.name().into(), unit.into());
        Ok(Benchmark {
            gpu,
            name,
            size,
            rate,
            unit,
        })
    }

    fn copy(self, stream: &Stream, bytes: usize) -> Result<Duration> {
        let mut on_gpu = stream.zeros::<u8>(bytes)?;
        if let Self::Copy = self {
            let source = stream.zeros::<u8>(bytes)?;
            return time(stream, || stream.copy(&source, &mut on_gpu));
        }
        let mut pinned = PinnedBuffer::<u8>::zeros(&stream.device(), bytes)?;
        time(stream, || match self {
            Self::Upload => stream.copy(&pinned, &mut on_gpu),
            _ => stream.copy(&on_gpu, &mut pinned),
        })
    }
}

/// Doubles the size up to `largest`, or until it is slow. Gives the last size and its seconds.
fn grow(
    mut size: usize,
    largest: usize,
    time: impl Fn(usize) -> Result<Duration>,
) -> Result<(usize, f64)> {
    loop {
        let taken = time(size)?;
        if taken >= SPAN / 4 || 2 * size > largest {
            return Ok((size, taken.as_secs_f64()));
        }
        size *= 2;
    }
}

/// The mean time of `work`, after one run that loads its kernels.
fn time(stream: &Stream, mut work: impl FnMut() -> rocm::Result<()>) -> Result<Duration> {
    let mut mean = |runs: u32| -> Result<Duration> {
        let start = Instant::now();
        (0..runs).try_for_each(|_| work())?;
        stream.synchronize()?;
        Ok(start.elapsed() / runs)
    };
    mean(1)?;
    let once = mean(1)?;
    match SPAN.div_duration_f64(once).min(20.0) as u32 {
        0 | 1 => Ok(once),
        runs => mean(runs),
    }
}

fn gemm<T>(blas: &Blas, stream: &Stream, side: usize) -> Result<Duration>
where
    T: Multiply<Factor = f32> + From<i8> + Into<f64>,
{
    // Scattered small integers, so that the result can be checked exactly.
    let value = |at: usize| ((at as u32).wrapping_mul(0x9E37_79B9) >> 16) as i8 % 3;
    let values = Vec::from_iter((0..side * side).map(|at| T::from(value(at))));
    let a = Matrix::from_slice(stream, [side, side], &values)?;
    let b = Matrix::from_slice(stream, [side, side], &values)?;
    let corner: f64 = (0..side)
        .map(|k| f64::from(value(k) * value(k * side)))
        .sum();
    // It starts far from the result, so that a product which writes nothing fails.
    let mut c = Matrix::<T>::zeros(stream, side, side)?;
    stream.fill(&mut c, T::from(if corner > 0.0 { -1 } else { 1 }))?;
    let taken = time(stream, || blas.gemm(1.0, &a, &b, 0.0, &mut c))?;

    // The sum is exact, and is rounded once to at least 11 bits.
    check(
        &stream.download(c.slice(..1, ..1)?)?,
        &[corner],
        corner.abs() / 2048.0,
    )?;
    Ok(taken)
}
