//! Seeds, offsets, orderings and dimensions, and the sequences that platforms share.

use proptest::prelude::any;
use rocm_reference::random::{Sobol, philox};
use rocrand::engine::{self, Philox, Pseudo, Quasi, Seekable, Sobol32, Sobol64, Tunable};
use rocrand::{Generator, ordering};
use testkit::{Outcome, Test, property, recorded};

use crate::{draw, for_engines, stream, words};

pub(crate) fn tests() -> Vec<Test> {
    let lists = [
        for_engines!(seeds: Philox Threefry2x32 Threefry2x64 Threefry4x32 Threefry4x64 Xorwow
            Mrg31k3p Mrg32k3a Lfsr113 Mtgp32 Mt19937),
        for_engines!(offsets: Philox Threefry2x32 Threefry4x32 Xorwow Mrg31k3p Mrg32k3a),
        for_engines!(orderings: Philox Threefry2x64 Xorwow Mrg32k3a Lfsr113 Mtgp32),
        for_engines!(rocrands_values: Philox Threefry2x32 Threefry2x64 Threefry4x32 Threefry4x64),
        for_engines!(points_are_stratified: Sobol32 Sobol64 ScrambledSobol32 ScrambledSobol64),
        vec![
            Test::new("sequences::philox::rocrands_bits", philox_bits),
            Test::new("sequences::lfsr113::seed_words", seed_words),
            Test::new("sequences::xorwow::seeded", seeded),
        ],
        testkit::tests![sobol_is_joe_and_kuos],
    ];
    lists.into_iter().flatten().collect()
}

fn seeds<E: Pseudo>() -> Outcome {
    let generator = &Generator::<E>::new(&stream()?, 11)?;
    let first = words(generator, 9)?;
    assert_ne!(words(generator, 9)?, first);
    for neighbour in [10, 12] {
        generator.set_seed(neighbour)?;
        assert_ne!(words(generator, 9)?, first);
    }
    generator.set_seed(11)?;
    assert_eq!(words(generator, 9)?, first);
    Ok(())
}

fn offsets<E: Pseudo + Seekable>() -> Outcome {
    let generator = &Generator::<E>::new(&stream()?, 11)?;
    let all = words(generator, 40)?;
    generator.set_offset(13)?;
    assert_eq!(words(generator, 27)?, all[13..]);
    generator.set_seed(11)?;
    assert_eq!(words(generator, 5)?, all[13..18]);
    Ok(())
}

fn restarts_with<E: Pseudo>(
    generator: &Generator<E>,
    ordering: impl ordering::Ordering<E> + Copy,
) -> Outcome {
    generator.set_ordering(ordering)?;
    let first = words(generator, 9)?;
    assert_ne!(first, [0; 9]);
    generator.set_ordering(ordering)?;
    assert_eq!(words(generator, 9)?, first);
    Ok(())
}

fn orderings<E: Tunable>() -> Outcome {
    let generator = &Generator::<E>::new(&stream()?, 11)?;
    let standard = words(generator, 9)?;
    restarts_with(generator, ordering::Dynamic)?;
    generator.set_ordering(ordering::Best)?;
    generator.set_ordering(ordering::Legacy)?;
    generator.set_ordering(ordering::Standard)?;
    assert_eq!(words(generator, 9)?, standard);
    Ok(())
}

fn seeded() -> Outcome {
    restarts_with(
        &Generator::<engine::Xorwow>::new(&stream()?, 11)?,
        ordering::Seeded,
    )
}

fn seed_words() -> Outcome {
    let generator = &Generator::<engine::Lfsr113>::new(&stream()?, 11)?;
    let from = |last| {
        generator
            .set_seed_words([900, 901, 902, last])
            .and_then(|()| words(generator, 9))
    };
    let first = from(1000)?;
    assert_ne!(from(2000)?, first);
    assert_eq!(from(1000)?, first);
    Ok(())
}

fn philox_bits() -> Outcome {
    let generator = &Generator::<Philox>::new(&stream()?, 0)?;
    property(
        64,
        (any::<u64>(), any::<u64>(), 0..70usize, 0..70usize),
        |(seed, offset, a, b)| {
            generator.set_seed(seed)?;
            generator.set_offset(offset)?;
            let found = [words(generator, a)?, words(generator, b)?].concat();
            let expected = (0..a + b).map(|index| philox(seed, u128::from(offset) + index as u128));
            assert_eq!(found, expected.collect::<Vec<_>>());
            Ok(())
        },
    )
}

/// One fill after another, of odd lengths, so that each also shows how far the last one went.
fn rocrands_values<E: Pseudo + Seekable>() -> Outcome {
    fn wide<T: Into<f64>>(values: Vec<T>) -> Vec<f64> {
        values.into_iter().map(Into::into).collect()
    }
    let generator = &Generator::<E>::new(&stream()?, 0x0123_4567_89ab_cdef)?;
    generator.set_offset((1 << 40) + 3)?;
    let engine = std::any::type_name::<E>()
        .rsplit(':')
        .next()
        .unwrap()
        .to_lowercase();
    let exact = [
        wide(words(generator, 7)?),
        wide(draw::<E, u8>(generator, 19, |own, out| own.bits(out))?),
        wide(draw::<E, u16>(generator, 5, |own, out| own.bits(out))?),
        wide(draw::<E, f32>(generator, 5, |own, out| own.uniform(out))?),
        wide(draw::<E, f64>(generator, 5, |own, out| own.uniform(out))?),
        wide(draw::<E, hip::f16>(generator, 5, |own, out| {
            own.uniform(out)
        })?),
    ];
    recorded!(format!("{engine}_exact"), &exact.concat(), 0.0)?;
    // Single precision uses the GPU's fast sine.
    let mut close = vec![
        wide(draw(generator, 5, |own, out| own.normal(1.0f32, 2.0, out))?),
        wide(draw(generator, 5, |own, out| own.normal(1.0f64, 2.0, out))?),
        wide(draw(generator, 5, |own, out| {
            own.log_normal(0.0f32, 0.5, out)
        })?),
        wide(draw(generator, 5, |own, out| {
            own.log_normal(0.0f64, 0.5, out)
        })?),
    ];
    if engine == "threefry2x32" {
        // Its doubles come from rocRAND's own approximation of the quantile.
        close = close.into_iter().step_by(2).collect();
    }
    recorded!(format!("{engine}_normal"), &close.concat(), 1e-5)
}

fn sobol_is_joe_and_kuos() -> Outcome {
    let (stream, sobol) = (stream()?, Sobol::new(16));
    let narrow = &Generator::<Sobol32>::with_dimensions(&stream, 1)?;
    let wide = &Generator::<Sobol64>::with_dimensions(&stream, 1)?;
    property(
        32,
        (1..=16usize, 0..1u64 << 31, 0..20u64),
        |(dimensions, offset, points)| {
            narrow.set_dimensions(dimensions)?;
            wide.set_dimensions(dimensions)?;
            narrow.set_offset(offset)?;
            wide.set_offset(offset)?;
            for first in [offset, offset + points] {
                let places = (0..dimensions)
                    .flat_map(|axis| (first..first + points).map(move |at| (at, axis)));
                let expected: Vec<_> = places
                    .map(|(at, axis)| sobol.coordinate(at, axis))
                    .collect();
                assert_eq!(
                    draw::<_, u64>(wide, expected.len(), |own, out| own.bits(out))?,
                    expected
                );
                let expected: Vec<_> = expected.iter().map(|bits| (bits >> 32) as u32).collect();
                assert_eq!(words(narrow, expected.len())?, expected);
            }
            Ok(())
        },
    )
}

fn points_are_stratified<E: Quasi>() -> Outcome {
    let generator = &Generator::<E>::with_dimensions(&stream()?, 40)?;
    let values = draw::<E, f64>(generator, 40 * 64, |own, out| own.uniform(out))?;
    for coordinates in values.chunks(64) {
        let mut cells: Vec<_> = coordinates.iter().map(|x| (x * 64.0) as u32).collect();
        cells.sort_unstable();
        assert!(cells.into_iter().eq(0..64));
    }
    Ok(())
}
