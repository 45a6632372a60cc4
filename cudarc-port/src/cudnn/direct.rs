//! A convolution by its definition, in a kernel of our own.

use hip::interop::{BLOCK, KernelCache, PRELUDE, Type};
use hip::map::Float;
use hip::{Result, Stream};

use super::problem::{Job, Pass};

/// Queues `job`, which has 4 or 5 axes.
pub(super) fn run<T: Float, const N: usize>(stream: &Stream, job: Job<'_, T, N>) -> Result<()> {
    static KERNELS: KernelCache<(Type, Pass)> = KernelCache::new();
    let (pass, window, element) = (job.pass, job.window, T::TYPE);
    let kernel = KERNELS.get(stream.device(), &(element, pass), || {
        format!(
            "{PRELUDE}namespace rocm {{\nusing T = {element:?};\n\
             enum Pass {{ Forward, InputGradient, FilterGradient }};\n\
             constexpr Pass PASS = {pass:?};\n}}\n{}",
            include_str!("direct.hip")
        )
    })?;

    let ([first, second], output) = (job.inputs, job.output);
    let (blocks, mut work) = (output.len().div_ceil(BLOCK), stream.submit()?);
    let operands = [
        (first.shape(), first.strides(), work.read(first)?),
        (second.shape(), second.strides(), work.read(second)?),
        (
            output.shape(),
            output.strides(),
            work.write(output)?.cast_const(),
        ),
    ];
    let mut words = Vec::new();
    // An image of 4 axes gets a last one of length 1.
    for (shape, strides, start) in pass.tensors(operands) {
        words.push(start.expose_provenance() as u64);
        words.extend((0..5).map(|axis| shape.get(axis).map_or(1, |&len| len as u64)));
        words.extend((0..5).map(|axis| strides.get(axis).map_or(0, |&step| step as u64)));
    }
    for (list, absent) in [
        (&window.padding, 0),
        (&window.stride, 1),
        (&window.dilation, 1),
    ] {
        words.extend((0..3).map(|axis| list.get(axis).map_or(absent, |&number| number as u64)));
    }
    words.push(window.groups as u64);
    words.extend(job.factors.map(f64::to_bits));
    // SAFETY: the words are the kernel's `Arguments`, and its three tensors are declared. A job's
    // batches and channels agree, and the kernel tests each place in space against the shape.
    unsafe { kernel.launch(&mut work, blocks, &mut words) }
}
