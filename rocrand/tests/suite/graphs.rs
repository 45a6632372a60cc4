//! Capture and replay.

use hip::ErrorKind::Capture;
use rocrand::engine::{Mtgp32, Philox, Pseudo, Sobol32};
use rocrand::{Generator, sys};
use testkit::{Outcome, Test, assert_error};

use crate::{for_engines, stream, words};

pub(crate) fn tests() -> Vec<Test> {
    let lists = [
        for_engines!(replays_give_new_numbers: Xorwow Mrg31k3p Mrg32k3a Lfsr113 Mtgp32),
        for_engines!(capture_is_refused: Philox Threefry4x32 Mt19937),
        testkit::tests![other_refusals, a_captured_counter_would_repeat],
    ];
    lists.into_iter().flatten().collect()
}

fn replays_give_new_numbers<E: Pseudo>() -> Outcome {
    let (own, other) = (stream()?, stream()?);
    let (generator, mut buffer) = (Generator::<E>::new(&own, 5)?, own.zeros::<u32>(33)?);
    let graph = own.capture(|| generator.bits(&mut buffer))?;
    assert_eq!(own.download(&buffer)?, [0; 33]);

    // The replay and the plain fill share the state, on different streams.
    graph.replay(&other)?;
    let mut seen = words(&generator, 33)?;
    seen.extend(own.download(&buffer)?);
    generator.set_seed(5)?;
    drop(generator);
    for stream in [&own, &other] {
        graph.replay(stream)?;
        seen.extend(own.download(&buffer)?);
    }
    seen.sort_unstable();
    seen.dedup();
    assert_eq!(seen.len(), 4 * 33);
    Ok(())
}

fn capture_is_refused<E: Pseudo>() -> Outcome {
    let stream = stream()?;
    let (generator, mut buffer) = (Generator::<E>::new(&stream, 5)?, stream.zeros::<u32>(8)?);
    assert_error(
        stream.capture(|| generator.bits(&mut buffer)),
        Capture,
        &["repeat", "Xorwow"],
    );
    assert_error(stream.capture(|| generator.set_seed(1)), Capture, &[]);
    assert_ne!(words(&generator, 8)?, [0; 8]);
    Ok(())
}

fn other_refusals() -> Outcome {
    let stream = stream()?;
    let (twister, mut buffer) = (Generator::<Mtgp32>::new(&stream, 5)?, stream.zeros(8)?);
    assert_error(
        stream.capture(|| twister.poisson(3.0, &mut buffer)),
        Capture,
        &["Poisson"],
    );
    let sobol = Generator::<Sobol32>::with_dimensions(&stream, 2)?;
    assert_error(
        stream.capture(|| sobol.bits(&mut buffer)),
        Capture,
        &["repeat"],
    );
    let created = stream.capture(|| Generator::<Philox>::new(&stream, 1).map(drop));
    assert_error(created, Capture, &["creating"]);
    Ok(())
}

/// The reason for the refusal, shown with the C interface.
fn a_captured_counter_would_repeat() -> Outcome {
    let stream = stream()?;
    let (generator, mut buffer) = (
        Generator::<Philox>::new(&stream, 5)?,
        stream.zeros::<u32>(8)?,
    );
    let graph = stream.capture(|| {
        let (mut work, raw) = (stream.submit()?, generator.as_raw());
        let start = work.write(&mut buffer)?;
        // SAFETY: the generator outlives the graph, and the output has 8 elements.
        unsafe {
            hip::call!(sys::rocrand_set_stream(raw, work.raw_stream()))?;
            hip::call!(sys::rocrand_generate(raw, start, 8))
        }
    })?;
    let replay = || {
        graph
            .replay(&stream)
            .and_then(|()| stream.download(&buffer))
    };
    let first = replay()?;
    assert_ne!(first, [0; 8]);
    assert_eq!(replay()?, first);
    Ok(())
}
