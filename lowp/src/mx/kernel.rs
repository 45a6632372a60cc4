//! Quantises and dequantises rows of blocks.

use super::block::{encode, largest_magnitude};
use super::{MX_BLOCK_LEN, ScaleRule};
use crate::convert::fill;
use crate::pack::{pack_kernel, unpack_kernel};
use crate::path::{JOB_LEN, run};
use crate::scaled::dequantizer;
use crate::{E8M0, MxElement, Wide};

/// The blocks that go through each step together, so that one's latency hides behind the others'.
const TILE: usize = 8;

pub(super) const fn block_bytes<E: MxElement>() -> usize {
    E::FORMAT.packed_len(MX_BLOCK_LEN)
}

/// How a matrix is cut into jobs, and those into runs: stretches with no padding inside.
struct Plan {
    run_len: usize,
    run_blocks: usize,
    job_len: usize,
    job_blocks: usize,
}

impl Plan {
    fn new(len: usize, cols: usize) -> Self {
        let unbroken = cols.is_multiple_of(MX_BLOCK_LEN) || len <= cols;
        let run_len = if unbroken { JOB_LEN } else { cols };
        let run_blocks = run_len.div_ceil(MX_BLOCK_LEN);
        let runs = JOB_LEN.div_ceil(run_len);
        Self {
            run_len,
            run_blocks,
            job_len: runs * run_len,
            job_blocks: runs * run_blocks,
        }
    }
}

pub(super) fn quantize<W: Wide, E: MxElement>(
    values: &[W],
    cols: usize,
    rule: ScaleRule,
    bytes: &mut [u8],
    scales: &mut [u8],
) {
    let plan = Plan::new(values.len(), cols);
    let jobs = values
        .chunks(plan.job_len)
        .zip(bytes.chunks_mut(plan.job_blocks * block_bytes::<E>()))
        .zip(scales.chunks_mut(plan.job_blocks));
    run(
        jobs,
        #[inline(always)]
        |((values, bytes), scales)| {
            let runs = values
                .chunks(plan.run_len)
                .zip(bytes.chunks_mut(plan.run_blocks * block_bytes::<E>()))
                .zip(scales.chunks_mut(plan.run_blocks));
            for ((values, bytes), scales) in runs {
                quantize_run::<W, E>(values, rule, bytes, scales);
            }
        },
    );
}

#[inline(always)]
fn quantize_run<W: Wide, E: MxElement>(
    values: &[W],
    rule: ScaleRule,
    bytes: &mut [u8],
    scales: &mut [u8],
) {
    let mut elements = [[E::default(); MX_BLOCK_LEN]; TILE];
    let mut padded;
    let tiles = values
        .chunks(TILE * MX_BLOCK_LEN)
        .zip(bytes.chunks_mut(TILE * block_bytes::<E>()))
        .zip(scales.chunks_mut(TILE));
    for ((mut values, bytes), scales) in tiles {
        if !values.len().is_multiple_of(MX_BLOCK_LEN) {
            padded = [W::store(0.0); TILE * MX_BLOCK_LEN];
            padded[..values.len()].copy_from_slice(values);
            values = &padded;
        }
        let (blocks, _) = values.as_chunks();
        for (block, scale) in blocks.iter().zip(&mut *scales) {
            *scale = rule.scale::<E>(largest_magnitude(block)).to_bits();
        }
        for ((block, &scale), out) in blocks.iter().zip(&*scales).zip(&mut elements) {
            encode(block, E8M0::from_bits(scale), out);
        }
        pack_kernel(elements[..scales.len()].as_flattened(), bytes);
    }
}

pub(super) fn dequantize<E: MxElement, W: Wide>(
    bytes: &[u8],
    scales: &[u8],
    cols: usize,
    out: &mut [W],
) {
    let plan = Plan::new(out.len(), cols);
    let jobs = out
        .chunks_mut(plan.job_len)
        .zip(bytes.chunks(plan.job_blocks * block_bytes::<E>()))
        .zip(scales.chunks(plan.job_blocks));
    run(
        jobs,
        #[inline(always)]
        |((out, bytes), scales)| {
            let mut blocks = bytes.chunks_exact(block_bytes::<E>()).zip(scales);
            let mut elements = [E::default(); MX_BLOCK_LEN];
            for run in out.chunks_mut(plan.run_len) {
                for (out, (bytes, &scale)) in run.chunks_mut(MX_BLOCK_LEN).zip(&mut blocks) {
                    unpack_kernel(bytes, &mut elements);
                    fill(&elements, out, dequantizer(E8M0::from_bits(scale).to_f32()));
                }
            }
        },
    );
}
