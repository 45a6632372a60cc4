//! Every engine's fills against their distributions.
//!
//! Each check is a Kolmogorov–Smirnov test at a significance of 10⁻⁶. There are fewer than 1000, so
//! a correct library fails the suite for less than one seed in a thousand.

use std::collections::HashSet;

use hip::{Element, SliceMut, f16};
use rocm_reference::Scalar;
use rocm_reference::random::{Distribution, threshold};
use rocrand::engine::{Engine, Pseudo, Quasi};
use rocrand::{Bits, Float, Generator};
use testkit::{Outcome, Test};

use crate::{draw, for_engines, stream};

const SIGNIFICANCE: f64 = 1e-6;

pub(crate) fn tests() -> Vec<Test> {
    macro_rules! every_engine {
        ($($name:literal: $check:expr,)+) => {[$(
            for_engines!($name, |E| $check(&pseudo::<E>()?), Philox Threefry2x32
                Threefry2x64 Threefry4x32 Threefry4x64 Xorwow Mrg31k3p Mrg32k3a Lfsr113 Mtgp32 Mt19937),
            for_engines!($name, |E| $check(&quasi::<E>()?),
                Sobol32 Sobol64 ScrambledSobol32 ScrambledSobol64),
        )+]};
    }
    let special = [
        for_engines!("wide", |E| pseudo::<E>()?.bits::<u64>(), Threefry2x64 Threefry4x64),
        for_engines!("wide", |E| quasi::<E>()?.bits::<u64>(), Sobol64 ScrambledSobol64),
        for_engines!(any_length_and_alignment: Philox Threefry4x64 Xorwow Mtgp32 Mt19937),
        for_engines!(unaligned_fills_do_not_repeat: Philox Threefry2x32 Threefry4x32),
        testkit::tests![the_mean_can_change_back_and_forth],
    ];
    let common = every_engine! {
        "words": Subject::bits::<u32>, "narrow": Subject::narrow, "poisson": poisson,
        "single": Subject::floats::<f32>, "double": Subject::floats::<f64>,
        "half": Subject::floats::<f16>,
    };
    common.into_iter().chain(special).flatten().collect()
}

/// A generator, and whether neighbouring values should be independent.
struct Subject<E>(Generator<E>, bool);

fn pseudo<E: Pseudo>() -> hip::Result<Subject<E>> {
    Ok(Subject(Generator::new(&stream()?, 0x5eed_0123_4567)?, true))
}

fn quasi<E: Quasi>() -> hip::Result<Subject<E>> {
    Ok(Subject(Generator::with_dimensions(&stream()?, 1)?, false))
}

/// Odd, so that it ends with part of a pair.
fn count() -> usize {
    if testkit::under_runner() {
        4099
    } else {
        16_411
    }
}

fn assert_follows(samples: &[f64], distribution: Distribution, rounding: f64) {
    let limit = threshold(samples.len(), SIGNIFICANCE) + rounding;
    let distance = distribution.distance(samples);
    assert!(
        distance <= limit,
        "{distribution:?} is {distance} away, and the limit is {limit}"
    );
}

impl<E: Engine> Subject<E> {
    fn bits<T: Bits<E> + Into<u64>>(&self) -> Outcome {
        let values = draw(&self.0, count(), |generator, out| generator.bits::<T>(out))?;
        let values: Vec<_> = values.into_iter().map(|bits| bits.into() as f64).collect();
        let width = 8 * size_of::<T>() as u8;
        assert_follows(&values, Distribution::Bits { width }, 0.0);
        Ok(())
    }

    fn narrow(&self) -> Outcome {
        self.bits::<u8>().and_then(|()| self.bits::<u16>())
    }

    fn floats<T: Float + Scalar>(&self) -> Outcome {
        let (mean, deviation) = (0.5, 0.75);
        let (centre, spread) = (T::narrow(mean), T::narrow(deviation));
        for distribution in [
            Distribution::Uniform,
            Distribution::Normal { mean, deviation },
            Distribution::LogNormal { mean, deviation },
        ] {
            let values = draw(&self.0, count(), |generator, out| match distribution {
                Distribution::Uniform => generator.uniform(out),
                Distribution::Normal { .. } => generator.normal(centre, spread, out),
                _ => generator.log_normal(centre, spread, out),
            })?;
            let values: Vec<f64> = values.into_iter().map(Into::into).collect();
            if distribution == Distribution::Uniform {
                assert!(values.iter().all(|&x| x > 0.0 && x <= 1.0));
            }
            // A value takes fewer than 8 roundings, and each moves its probability by less than u.
            let rounding = 8.0 * T::UNIT_ROUNDOFF;
            assert_follows(&values, distribution, rounding);
            if self.1 {
                // The larger of two independent probabilities has a uniform square.
                let larger = |pair: &[f64]| distribution.cdf(pair[0].max(pair[1])).powi(2);
                let squares: Vec<_> = values.chunks_exact(2).map(larger).collect();
                assert_follows(&squares, Distribution::Uniform, 2.0 * rounding);
            }
        }
        Ok(())
    }
}

fn assert_poisson(counts: Vec<u32>, lambda: f64) {
    // What the normal approximation can be off by (Berry–Esseen, with the constant for Poisson).
    let approximation = if lambda > 4000.0 {
        0.31 / lambda.sqrt()
    } else {
        0.0
    };
    let counts: Vec<_> = counts.into_iter().map(f64::from).collect();
    assert_follows(&counts, Distribution::Poisson { lambda }, approximation);
}

fn poisson<E: Engine>(subject: &Subject<E>) -> Outcome {
    for lambda in [0.3, 37.5, 6000.0] {
        let counts = draw(&subject.0, count(), |generator, out| {
            generator.poisson(lambda, out)
        })?;
        assert_poisson(counts, lambda);
    }
    Ok(())
}

fn the_mean_can_change_back_and_forth() -> Outcome {
    let (stream, means) = (stream()?, [2.0, 300.0, 2.0]);
    let generator = Generator::<rocrand::engine::Philox>::new(&stream, 1)?;
    let mut counts = stream.zeros(3 * count())?;
    generator.poisson(2.0, &mut counts)?;
    stream.synchronize()?;
    for (lambda, part) in means.into_iter().zip(counts.chunks_mut(count())?) {
        generator.poisson(lambda, part)?;
    }
    for (lambda, part) in means
        .into_iter()
        .zip(stream.download(&counts)?.chunks(count()))
    {
        assert_poisson(part.to_vec(), lambda);
    }
    Ok(())
}

/// Checks that a fill writes all of a range and nothing else, over several backgrounds in case a
/// value happens to equal one.
fn fills_exactly<E: Engine, T: Element + PartialEq>(
    generator: &Generator<E>,
    (start, len): (usize, usize),
    backgrounds: &[T],
    fill: impl Fn(&Generator<E>, SliceMut<'_, T>) -> hip::Result<()>,
) -> Outcome {
    let (stream, mut written) = (generator.stream().clone(), vec![false; start + len + 40]);
    for &background in backgrounds {
        let mut buffer = stream.full(written.len(), background)?;
        fill(generator, buffer.slice_mut(start..start + len)?)?;
        for (written, value) in written.iter_mut().zip(stream.download(&buffer)?) {
            *written |= value != background;
        }
    }
    let wrong =
        (0..written.len()).find(|index| written[*index] != (start..start + len).contains(index));
    assert_eq!(wrong, None, "in a fill of {}", std::any::type_name::<T>());
    Ok(())
}

fn unaligned_fills_do_not_repeat<E: Pseudo>() -> Outcome {
    let generator = &pseudo::<E>()?.0;
    let stream = generator.stream().clone();
    let (mut bytes, mut normals) = (stream.zeros::<u8>(128)?, stream.zeros::<f32>(16)?);
    generator.bits(bytes.slice_mut(1..64)?)?;
    generator.bits(bytes.slice_mut(64..)?)?;
    generator.normal(0.0, 1.0, normals.slice_mut(3..)?)?;
    let (bytes, normals) = (stream.download(&bytes)?, stream.download(&normals)?);
    assert_eq!(HashSet::<&[u8]>::from_iter(bytes.windows(4)).len(), 125);
    let normals = normals[3..].iter().map(|value| value.to_bits());
    assert_eq!(HashSet::<u32>::from_iter(normals).len(), 13);
    Ok(())
}

fn any_length_and_alignment<E: Pseudo>() -> Outcome {
    let generator = &pseudo::<E>()?.0;
    testkit::property(
        48,
        (0..18usize, rocm_reference::strategy::extent(70)),
        |range| {
            fills_exactly(generator, range, &[0u8, 1, 2, 3], |generator, out| {
                generator.bits(out)
            })?;
            fills_exactly(generator, range, &[-1.0f32], |generator, out| {
                generator.uniform(out)
            })?;
            fills_exactly(generator, range, &[99.0f32], |generator, out| {
                generator.normal(0.0, 1.0, out)
            })?;
            fills_exactly(generator, range, &[-1.0f64], |generator, out| {
                generator.log_normal(0.0, 1.0, out)
            })
        },
    )
}
