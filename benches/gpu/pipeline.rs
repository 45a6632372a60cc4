//! The `pipeline` example's uploads, kernels and downloads, on one stream and on three.

use rocm::hip::map::Expr;
use rocm::hip::{PinnedBuffer, Stream};

use crate::measure::{Method, compare};
use crate::{Gpu, Outcome};

const CHUNK: usize = 1 << 24;
const LEN: usize = 8 * CHUNK;

fn pipeline(gpu: &Gpu, [up, compute, down]: [&Stream; 3]) -> Outcome<impl FnMut() -> Outcome> {
    let input = PinnedBuffer::<u32>::zeros(&gpu.device, LEN)?;
    let (mut on_device, mut output) = (up.zeros(LEN)?, PinnedBuffer::zeros(&gpu.device, LEN)?);
    Ok(move || {
        for start in (0..LEN).step_by(CHUNK) {
            let range = || start..start + CHUNK;
            let mut chunk = on_device.slice_mut(range())?;
            up.copy(input.slice(range())?, &mut chunk)?;
            compute.update((), &mut chunk, |(), x| {
                let [shift, factor, one] = [7u32, 69_069, 1].map(Expr::from);
                (0..200).fold(x, |x, _| (x ^ (x >> shift)) * factor + one)
            })?;
            down.copy(&chunk, output.slice_mut(range())?)?;
        }
        Ok(())
    })
}

pub(crate) fn run(gpu: &Gpu) -> Outcome {
    let (a, b, c) = (
        &gpu.stream,
        &gpu.device.new_stream()?,
        &gpu.device.new_stream()?,
    );
    compare(
        gpu,
        "pipeline of 512 MiB",
        Method::finished(20, 1),
        &mut [
            ("one stream", &mut pipeline(gpu, [a, a, a])?),
            ("three streams", &mut pipeline(gpu, [a, b, c])?),
        ],
    )
}
