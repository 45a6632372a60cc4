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
    target: Option<f64>,
}

impl Method {
    /// Batches that are short enough never to fill the queue.
    pub(crate) const ENQUEUE: Self = Self::queued(1000, 200);

    /// The host's time to queue a call, over `rounds` batches of `calls`.
    pub(crate) const fn queued(rounds: usize, calls: u32) -> Self {
        Self {
            until_done: false,
            ..Self::finished(rounds, calls)
        }
    }

    /// The time until the device has finished, over `rounds` batches of `calls`.
    pub(crate) const fn finished(rounds: usize, calls: u32) -> Self {
        Self {
            rounds,
            calls,
            until_done: true,
            target: None,
        }
    }

    /// The second rival should take at most `ratio` times as long as the first.
    pub(crate) const fn target(mut self, ratio: f64) -> Self {
        self.target = Some(ratio);
        self
    }

    /// Each rival's seconds per call in each round.
    pub(crate) fn sample(self, gpu: &Gpu, rivals: &mut [Rival<'_>]) -> Outcome<Vec<Vec<f64>>> {
        take_turns(self.rounds, rivals.len(), |rival| {
            self.time(gpu, rivals[rival].1)
        })
    }

    /// The seconds per call in one batch.
    pub(crate) fn time(self, gpu: &Gpu, call: &mut dyn FnMut() -> Outcome) -> Outcome<f64> {
        let start = Instant::now();
        (0..self.calls).try_for_each(|_| call())?;
        let queued = start.elapsed();
        gpu.context.synchronize()?;
        let took = match self.until_done {
            true => start.elapsed(),
            false => queued,
        };
        Ok(took.as_secs_f64() / f64::from(self.calls))
    }
}

/// Numbers from 0 to 1, never 0, that are the same in every run.
pub(crate) fn uniform(mut state: u64) -> impl FnMut() -> f32 {
    move || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        ((state >> 40) + 1) as f32 / (1 << 24) as f32
    }
}

/// What `time` gives for each rival in each round, after some rounds of warming up. Each round is
/// shuffled, so that drift, and whatever one leaves behind for the next, hits all alike.
pub(crate) fn take_turns(
    rounds: usize,
    rivals: usize,
    mut time: impl FnMut(usize) -> Outcome<f64>,
) -> Outcome<Vec<Vec<f64>>> {
    let (warm_up, mut random) = (rounds.div_ceil(10), uniform(1));
    let (mut order, mut times) = (Vec::from_iter(0..rivals), vec![Vec::new(); rivals]);
    for round in 0..warm_up + rounds {
        order.sort_by_cached_key(|_| random().to_bits());
        for &rival in &order {
            let seconds = time(rival)?;
            if round >= warm_up {
                times[rival].push(seconds);
            }
        }
    }
    Ok(times)
}

/// Times `rivals` in turns and records the result. The first is the yardstick, and the second is
/// this project.
pub(crate) fn compare(gpu: &Gpu, title: &str, method: Method, rivals: &mut [Rival<'_>]) -> Outcome {
    let times = method.sample(gpu, rivals)?;
    let names = Vec::from_iter(rivals.iter().map(|rival| rival.0));
    gpu.results.record(title, method.target, &names, &times);
    Ok(())
}
