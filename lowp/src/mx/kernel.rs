//! Quantises and dequantises rows of blocks.

use super::block::{encode, largest_magnitude};
use super::{MX_BLOCK_LEN, ScaleRule};
use crate::convert::fill;
use crate::pack::{pack_kernel, unpack_kernel};
use crate::path::{JOB_LEN, Path, TILE, run};
use crate::scaled::dequantizer;
use crate::{E8M0, MxElement, Wide};

const TILE_LEN: usize = TILE * MX_BLOCK_LEN;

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
    fn new(len: usize, columns: usize) -> Self {
        let unbroken = columns.is_multiple_of(MX_BLOCK_LEN) || len <= columns;
        let run_len = if unbroken { JOB_LEN } else { columns };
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
    columns: usize,
    rule: ScaleRule,
    bytes: &mut [u8],
    scales: &mut [u8],
) {
    let plan = Plan::new(values.len(), columns);
    let jobs = values
        .chunks(plan.job_len)
        .zip(bytes.chunks_mut(plan.job_blocks * block_bytes::<E>()))
        .zip(scales.chunks_mut(plan.job_blocks));
    run(
        jobs,
        #[inline(always)]
        |path, ((values, bytes), scales)| {
            let runs = values
                .chunks(plan.run_len)
                .zip(bytes.chunks_mut(plan.run_blocks * block_bytes::<E>()))
                .zip(scales.chunks_mut(plan.run_blocks));
            for ((values, bytes), scales) in runs {
                quantize_run::<W, E>(path, values, rule, bytes, scales);
            }
        },
    );
}

#[inline(always)]
fn quantize_run<W: Wide, E: MxElement>(
    path: Path,
    values: &[W],
    rule: ScaleRule,
    bytes: &mut [u8],
    scales: &mut [u8],
) {
    let tile_bytes = TILE * block_bytes::<E>();
    let (tiles, rest) = values.as_chunks::<TILE_LEN>();
    let (bytes, rest_bytes) = bytes.split_at_mut(tiles.len() * tile_bytes);
    let (scales, rest_scales) = scales.split_at_mut(tiles.len() * TILE);
    let outputs = bytes
        .chunks_exact_mut(tile_bytes)
        .zip(scales.chunks_exact_mut(TILE));
    for (tile, (bytes, scales)) in tiles.iter().zip(outputs) {
        quantize_tile::<W, E>(path, tile, rule, bytes, scales);
    }
    if !rest.is_empty() {
        let mut padded = [W::store(0.0); TILE_LEN];
        padded[..rest.len()].copy_from_slice(rest);
        quantize_tile::<W, E>(path, &padded, rule, rest_bytes, rest_scales);
    }
}

/// Quantises as many of a tile's blocks as fit in the outputs.
#[inline(always)]
fn quantize_tile<W: Wide, E: MxElement>(
    path: Path,
    tile: &[W; TILE_LEN],
    rule: ScaleRule,
    bytes: &mut [u8],
    scales: &mut [u8],
) {
    let (blocks, _) = tile.as_chunks();
    let (mut tile_scales, mut factors) = ([E8M0::ONE; TILE], [0.0; TILE]);
    if let Some(largest) = path.largest_magnitudes(tile) {
        fill(
            &largest,
            &mut tile_scales,
            #[inline(always)]
            |amax| rule.scale::<E>(amax),
        );
    } else {
        for (block, scale) in blocks.iter().zip(&mut tile_scales) {
            // Hiding the address keeps the compiler from vectorising across blocks, with gathers.
            *scale = rule.scale::<E>(largest_magnitude(core::hint::black_box(block)));
        }
    }
    fill(&tile_scales, scales, E8M0::to_bits);
    fill(
        &tile_scales,
        &mut factors,
        #[inline(always)]
        |scale| scale.recip().to_f32(),
    );
    let outputs = bytes.chunks_exact_mut(block_bytes::<E>());
    for ((block, &factor), bytes) in blocks.iter().zip(&factors).zip(outputs) {
        encode_block::<W, E>(path, block, factor, bytes);
    }
}

#[inline(always)]
fn encode_block<W: Wide, E: MxElement>(
    path: Path,
    block: &[W; MX_BLOCK_LEN],
    factor: f32,
    bytes: &mut [u8],
) {
    if !factor.is_nan()
        && let Some(packed) = path.encode_packed::<W, E>(block, factor)
    {
        bytes.copy_from_slice(&packed[..block_bytes::<E>()]);
    } else {
        let mut elements = [E::default(); MX_BLOCK_LEN];
        encode(block, factor, &mut elements);
        pack_kernel(&elements, bytes);
    }
}

pub(super) fn dequantize<E: MxElement, W: Wide>(
    bytes: &[u8],
    scales: &[u8],
    columns: usize,
    out: &mut [W],
) {
    let plan = Plan::new(out.len(), columns);
    let jobs = out
        .chunks_mut(plan.job_len)
        .zip(bytes.chunks(plan.job_blocks * block_bytes::<E>()))
        .zip(scales.chunks(plan.job_blocks));
    run(
        jobs,
        #[inline(always)]
        |_, ((out, bytes), scales)| {
            let runs = out
                .chunks_mut(plan.run_len)
                .zip(bytes.chunks(plan.run_blocks * block_bytes::<E>()))
                .zip(scales.chunks(plan.run_blocks));
            for ((out, bytes), scales) in runs {
                dequantize_run::<E, W>(bytes, scales, out);
            }
        },
    );
}

#[inline(always)]
fn dequantize_run<E: MxElement, W: Wide>(bytes: &[u8], scales: &[u8], out: &mut [W]) {
    let mut elements = [[E::default(); MX_BLOCK_LEN]; TILE];
    let tiles = out
        .chunks_mut(TILE_LEN)
        .zip(bytes.chunks(TILE * block_bytes::<E>()))
        .zip(scales.chunks(TILE));
    for ((out, bytes), scales) in tiles {
        unpack_kernel(bytes, elements[..scales.len()].as_flattened_mut());
        for ((out, block), &scale) in out.chunks_mut(MX_BLOCK_LEN).zip(&elements).zip(scales) {
            fill(block, out, dequantizer(E8M0::from_bits(scale).to_f32()));
        }
    }
}
