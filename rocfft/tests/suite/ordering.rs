//! Streams, threads, drops and graphs.

use hip::{Buffer, Complex32, Stream};
use ndarray::Array1;
use rocfft::{InPlacePlan, Plan, Transform};
use rocm_reference::{check_close, fft, sample};
use testkit::Outcome;

use crate::stream;

/// No power of two, so that the CPU device's plan has a work buffer.
const LEN: usize = 3;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        other_streams_and_drops,
        another_thread,
        threads_share_a_plan,
        graphs_own_the_plan,
        isolated(forgotten)
    ]
}

fn plan(stream: &Stream) -> hip::Result<Plan<Complex32, Complex32, 1>> {
    Transform::new([LEN]).ifft(stream)
}

fn input(seed: u64) -> Vec<Complex32> {
    sample::vector(LEN, seed).to_vec()
}

fn check(stream: &Stream, output: &Buffer<Complex32>, seed: u64) -> Outcome {
    let expected = fft::ifft(&input(seed), &[0], 1.0 / LEN as f64);
    Ok(check_close(
        &Array1::from(stream.download(output)?),
        &expected,
    )?)
}

fn other_streams_and_drops() -> Outcome {
    let (own, other) = (stream()?, stream()?);
    let (plan, source) = (plan(&own)?, other.upload(&input(1))?);
    let (mut x, mut y) = (other.zeros(LEN)?, other.zeros(LEN)?);
    other.copy(&source, &mut x)?;
    plan.run_overwriting(&mut x, &mut y)?;
    other.fill(&mut x, Complex32::ZERO)?;
    check(&other, &y, 1)?;

    other.fill(&mut y, Complex32::ZERO)?;
    plan.run(&source, &mut y)?;
    drop((plan, source, own));
    check(&other, &y, 1)
}

fn another_thread() -> Outcome {
    let stream = stream()?;
    let (plan, x, mut y) = (
        plan(&stream)?,
        stream.upload(&input(2))?,
        stream.zeros(LEN)?,
    );
    let worker = std::thread::spawn(move || plan.run(&x, &mut y).map(|()| y));
    check(&stream, &worker.join().unwrap()?, 2)
}

const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(Plan<f32, Complex32, 1>, InPlacePlan<f32, 1>)>();
};

fn threads_share_a_plan() -> Outcome {
    let (stream, plan) = (&stream()?, &plan(&stream()?)?);
    let run = |seed| {
        let (x, mut y) = (stream.upload(&input(seed))?, stream.zeros(LEN)?);
        (0..5).try_for_each(|_| plan.run(&x, &mut y)).map(|()| y)
    };
    let outputs = std::thread::scope(|scope| {
        let threads = [8, 9].map(|seed| (seed, scope.spawn(move || run(seed))));
        threads.map(|(seed, thread)| (seed, thread.join().unwrap()))
    });
    (outputs.into_iter()).try_for_each(|(seed, y)| check(stream, &y?, seed))
}

fn graphs_own_the_plan() -> Outcome {
    let (own, other) = (stream()?, stream()?);
    let (plan, mut x, mut y) = (plan(&own)?, own.upload(&input(3))?, own.zeros(LEN)?);
    let cold = own.capture(|| plan.run(&x, &mut y))?;
    assert_eq!(own.download(&y)?, [Complex32::ZERO; LEN]);
    plan.run(&x, &mut y)?;
    check(&own, &y, 3)?;
    let warm = own.capture(|| plan.run(&x, &mut y))?;
    drop(plan);
    for (graph, seed) in [(&cold, 4), (&warm, 5), (&cold, 6)] {
        own.upload_into(&input(seed), &mut x)?;
        graph.replay(&other)?;
        check(&own, &y, seed)?;
    }
    Ok(())
}

fn forgotten() -> Outcome {
    let stream = stream()?;
    let (plan, x, mut y) = (
        plan(&stream)?,
        stream.upload(&input(7))?,
        stream.zeros(LEN)?,
    );
    plan.run(&x, &mut y)?;
    std::mem::forget(plan);
    check(&stream, &y, 7)
}
