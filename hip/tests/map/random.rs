//! Counter-based random numbers.

use hip::map::{Float, indices, random};
use hip::{bf16, f16};
use rocm_reference::random::{Distribution, philox, threshold};
use testkit::{Outcome, Test};

use crate::support::{noise, stream};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        bits_are_philox,
        uniform_numbers_are_the_top_bits,
        normal_numbers_in_single_precision,
        normal_numbers_in_double_precision,
    ]
}

/// The reference's counters have 126 bits.
fn draw(seed: u64, low: u64, high: u64) -> u64 {
    let first = 4 * (u128::from(high) << 64 | u128::from(low));
    u64::from(philox(seed, first)) | u64::from(philox(seed, first + 1)) << 32
}

fn bits_are_philox() -> Outcome {
    let stream = stream()?;
    let host = [0, 1, -1, i32::MIN, i32::MAX];
    let lows = stream.upload(&host)?;
    for (seed, high) in [(0, 0), (u64::MAX, 1), (noise(1), noise(2) >> 2)] {
        let bits = stream.map_new(&lows, |low| random(seed, (low, high)).bits())?;
        assert_eq!(
            stream.download(&bits)?,
            host.map(|low| draw(seed, low as u64, high))
        );
    }
    Ok(())
}

fn uniform_numbers_are_the_top_bits() -> Outcome {
    const LEN: usize = 2000;
    let stream = stream()?;
    let drawn = stream.map_new(indices([LEN]), |[i]| {
        let draw = random(9, (i, 3));
        [
            draw.uniform::<bf16>().cast(),
            draw.uniform::<f16>().cast(),
            draw.uniform::<f32>().cast(),
            draw.uniform::<f64>(),
        ]
    })?;
    for (drawn, digits) in drawn.iter().zip([8, 11, 24, 53]) {
        let samples = stream.download(drawn)?;
        let top = |at| (draw(9, at, 3) >> (64 - digits)) as f64 * 0.5f64.powi(digits);
        assert_eq!(
            samples,
            Vec::from_iter((0..LEN as u64).map(top)),
            "{digits} digits"
        );
        assert!(Distribution::Uniform.distance(&samples) <= threshold(LEN, 1e-6));
    }
    Ok(())
}

fn normal_numbers_in_single_precision() -> Outcome {
    check_normal::<f32>()
}

fn normal_numbers_in_double_precision() -> Outcome {
    check_normal::<f64>()
}

fn check_normal<T: Float + Into<f64>>() -> Outcome {
    let (stream, len) = (
        stream()?,
        if testkit::under_runner() {
            2000
        } else {
            50_000
        },
    );
    let drawn = stream.map_new(indices([len]), |[i]| random(5, (i, 0)).normal::<T>())?;
    let samples = Vec::from_iter(stream.download(&drawn)?.into_iter().map(T::into));
    let normal = Distribution::Normal {
        mean: 0.0,
        deviation: 1.0,
    };
    assert!(normal.distance(&samples) <= threshold(len, 1e-6));
    // That test hardly sees the tails, so each number is also taken back to its probability.
    for (at, sample) in (0..).zip(samples) {
        let (wanted, actual) = (
            draw(5, at, 0) as f64 * 0.5f64.powi(65),
            normal.cdf(-sample.abs()),
        );
        assert!(
            (actual - wanted).abs() <= 1e-4 * wanted,
            "{sample} for {wanted}"
        );
    }
    Ok(())
}
