//! The tour's `rccl` stop: a sum over all GPUs.

use rocm::hip::{Device, Stream};
use rocm::rccl::{self, Collectives, Communicator, Reduction};
use rocm::reference::{collective, sample};

use crate::Outcome;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let mut streams = vec![stream.clone()];
    for device in Device::all()? {
        if device != stream.device()
            && device.properties().arch == stream.device().properties().arch
        {
            streams.push(device.new_stream()?);
        }
    }
    let ranks = Communicator::all(&streams)?;
    let input = |rank: &Communicator| sample::vector::<f32>(64, rank.rank() as u64).to_vec();
    let inputs = Vec::from_iter(ranks.iter().map(input));
    let mut buffers = Vec::new();
    for (stream, input) in streams.iter().zip(&inputs) {
        buffers.push((stream.upload(input)?, stream.zeros(input.len())?));
    }

    rccl::group(|group| {
        let mut members = ranks.iter().zip(&mut buffers);
        members.try_for_each(|(rank, (input, sums))| {
            group.on(rank).all_reduce(&*input, sums, Reduction::Sum)
        })
    })?;

    for (rank, (_, sums)) in ranks.iter().zip(&buffers) {
        rank.synchronize()?;
        let found = rank.stream().download(sums)?;
        if let Some(index) = collective::first_mismatch(&found, &inputs, collective::Reduction::Sum)
        {
            return Err(format!("element {index} is wrong on {rank:?}").into());
        }
    }
    Ok(format!("summed 64 elements over {} rank(s)", ranks.len()))
}
