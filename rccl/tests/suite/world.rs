//! Ranks that one thread drives.

use std::time::Duration;

use hip::{Buffer, Device, Element, Result};
use rccl::{Communicator, Member};

/// A rank for each of the first `count` devices.
pub(crate) fn connect(
    count: usize,
    timeout: impl Into<Option<Duration>>,
) -> Result<Vec<Communicator>> {
    let streams = (0..count).map(|ordinal| Device::new(ordinal)?.new_stream());
    let streams = streams.collect::<Result<Vec<_>>>()?;
    Communicator::builder().timeout(timeout).all(&streams)
}

/// Two ranks.
pub(crate) fn pair(timeout: Duration) -> Result<[Communicator; 2]> {
    Ok(connect(2, timeout)?.try_into().expect("there are two"))
}

/// Runs one operation on `ranks` as a group. Each rank's two buffers start as `input` and
/// `output` give them for its number, and the second ones are returned.
pub(crate) fn run<T: Element>(
    ranks: &[Communicator],
    input: impl Fn(usize) -> Vec<T>,
    output: impl Fn(usize) -> Vec<T>,
    operation: impl for<'a> Fn(Member<'_, 'a>, usize, &'a Buffer<T>, &'a mut Buffer<T>) -> Result<()>,
) -> Result<Vec<Vec<T>>> {
    let mut buffers = Vec::new();
    for rank in ranks {
        let (stream, number) = (rank.stream(), rank.rank());
        buffers.push((
            stream.upload(&input(number))?,
            stream.upload(&output(number))?,
        ));
    }
    rccl::group(|group| {
        let mut members = ranks.iter().zip(&mut buffers);
        members.try_for_each(|(rank, (from, to))| operation(group.on(rank), rank.rank(), from, to))
    })?;
    let fetch = |(rank, (_, output)): (&Communicator, &(_, Buffer<T>))| {
        rank.synchronize()?;
        rank.stream().download(output)
    };
    ranks.iter().zip(&buffers).map(fetch).collect()
}
