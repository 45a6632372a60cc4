//! Timing rivals against each other.

use std::time::Instant;

use crate::{Gpu, Outcome};

/// A name, and one call of what it stands for.
pub(crate) type Rival<'a> = (&'a str, &'a mut dyn FnMut() -> Outcome);

/// How to time a comparison.
#[derive(Clone, Copy)]
pub(crate) struct Method {
    rounds: usize,
    calls: u32,
    until_done: bool,
}

impl Method {
    /// The host's time to queue a call. The batches are short, so the queue never fills.
    pub(crate) const ENQUEUE: Self = Self {
        rounds: 400,
        calls: 200,
        until_done: false,
    };

    /// The time until the device has finished, over `rounds` batches of `calls`.
    pub(crate) const fn finished(rounds: usize, calls: u32) -> Self {
        Self {
            rounds,
            calls,
            until_done: true,
        }
    }
}

pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Prints each rival's median seconds per call, and its median ratio to the first rival within
/// a round, and returns the seconds. They take turns, so that drift hits all alike.
pub(crate) fn compare(
    gpu: &Gpu,
    title: &str,
    method: Method,
    rivals: &mut [Rival<'_>],
) -> Outcome<Vec<f64>> {
    let warm_up = method.rounds.div_ceil(10);
    let mut times = vec![Vec::new(); rivals.len()];
    for round in 0..warm_up + method.rounds {
        for turn in 0..rivals.len() {
            let index = (round + turn) % rivals.len();
            let start = Instant::now();
            (0..method.calls).try_for_each(|_| rivals[index].1())?;
            let queued = start.elapsed();
            gpu.context.synchronize()?;
            let took = if method.until_done {
                start.elapsed()
            } else {
                queued
            };
            if round >= warm_up {
                times[index].push(took.as_secs_f64() / f64::from(method.calls));
            }
        }
    }
    println!("{title}");
    let medians: Vec<f64> = times.iter().cloned().map(median).collect();
    for (((name, _), own), seconds) in rivals.iter().zip(&times).zip(&medians) {
        let ratio = median(
            own.iter()
                .zip(&times[0])
                .map(|(own, first)| own / first)
                .collect(),
        );
        println!("  {name:<28}{:>12.3} us{ratio:>9.3}x", seconds * 1e6);
    }
    Ok(medians)
}
