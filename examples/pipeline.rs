//! Uploads, computes and downloads chunks on three streams, so that copies overlap compute.
//!
//! The same loop runs on one stream and on three. It has no events for ordering: each chunk's
//! work follows its memory. Timing events then show how much of the work overlapped.
#![forbid(unsafe_code)]

use std::time::Duration;

use rocm::hip::map::Expr;
use rocm::hip::{Buffer, Device, Event, PinnedBuffer, Stream};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const CHUNKS: usize = 8;

/// Steps of a random number generator per element, about as slow as copying that element.
const STEPS: usize = 200;

/// When a stage of one chunk started and ended.
type Interval = (Event, Event);

fn timed(stream: &Stream, work: impl FnOnce() -> rocm::Result<()>) -> rocm::Result<Interval> {
    let start = stream.record()?;
    work()?;
    Ok((start, stream.record()?))
}

struct Job {
    input: PinnedBuffer<u32>,
    on_device: Buffer<u32>,
    output: PinnedBuffer<u32>,
    steps: usize,
}

impl Job {
    /// Returns the total time, and the time during which a kernel ran beside a later upload.
    fn run(&mut self, [up, compute, down]: [&Stream; 3]) -> Outcome<(Duration, Duration)> {
        // An earlier run's results must not pass for this one's.
        self.output.write()?.fill(0);
        up.fill(&mut self.on_device, 0)?;
        let (size, steps) = (self.input.len() / CHUNKS, self.steps);
        let (mut uploads, mut kernels) = (Vec::new(), Vec::new());
        let start = up.record()?;
        let chunks = self
            .on_device
            .chunks_mut(size)?
            .zip(self.output.chunks_mut(size)?);
        for (index, (mut chunk, output)) in chunks.enumerate() {
            let input = self.input.slice(index * size..(index + 1) * size)?;
            let upload = timed(up, || up.copy(input, &mut chunk))?;
            // Only so that the interval starts when the kernel can.
            compute.wait(&upload.1)?;
            kernels.push(timed(compute, || {
                compute.update((), &mut chunk, |(), x| {
                    let [shift, factor, one] = [7u32, 69_069, 1].map(Expr::from);
                    (0..steps).fold(x, |x, _| (x ^ (x >> shift)) * factor + one)
                })
            })?);
            down.copy(&chunk, output)?;
            uploads.push(upload);
        }
        let total = down.record()?.duration_since(&start)?;

        let since_start = |(begin, end): &Interval| -> rocm::Result<_> {
            Ok(begin.duration_since(&start)?..end.duration_since(&start)?)
        };
        let mut overlap = Duration::ZERO;
        for kernel in &kernels {
            for upload in &uploads {
                let (a, b) = (since_start(kernel)?, since_start(upload)?);
                overlap += a.end.min(b.end).saturating_sub(a.start.max(b.start));
            }
        }
        self.check()?;
        Ok((total, overlap))
    }

    fn check(&self) -> Outcome<()> {
        let step = |x: u32, _| (x ^ (x >> 7)).wrapping_mul(69_069).wrapping_add(1);
        let (input, output) = (self.input.read()?, self.output.read()?);
        let mut sample = (0..input.len()).step_by(input.len().div_ceil(100_003));
        match sample.find(|&i| output[i] != (0..self.steps).fold(input[i], step)) {
            Some(index) => Err(format!("element {index} is wrong").into()),
            None => Ok(()),
        }
    }
}

fn main() -> Outcome<()> {
    let (len, steps) = match std::env::args().nth(1).as_deref() {
        None => (CHUNKS * 64, 4),
        Some("--large") => (CHUNKS << 24, STEPS),
        Some(other) => return Err(format!("unknown option {other}; there is only --large").into()),
    };
    rocm::platform::allow_cpu_fallback();
    let device = Device::best()?;
    let [a, b, c] = [
        device.new_stream()?,
        device.new_stream()?,
        device.new_stream()?,
    ];
    let mut job = Job {
        input: PinnedBuffer::from_slice(&device, &Vec::from_iter(0..len as u32))?,
        on_device: a.zeros(len)?,
        output: PinnedBuffer::zeros(&device, len)?,
        steps,
    };

    println!("{len} elements in {CHUNKS} chunks on {device}");
    job.run([&a, &a, &a])?; // Compiles the kernel.
    for (name, streams) in [
        ("one stream", [&a, &a, &a]),
        ("three streams", [&a, &b, &c]),
    ] {
        let (total, overlap) = job.run(streams)?;
        println!("{name:<14}{total:>10.2?}, of which kernels ran beside uploads for {overlap:.2?}");
    }
    Ok(())
}
