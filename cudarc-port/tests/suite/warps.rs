//! Code that assumes 32 lanes. A block has 96 threads: one and a half waves of 64.

use cudarc::driver::sys::CUdevice_attribute;
use testkit::Outcome;

use crate::{kernel, run, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        the_size_is_32,
        shuffles,
        votes,
        reductions,
        warps_that_diverge,
        half_a_wave_without_masks
    ]
}

/// An expression, and its value for a thread and the first thread of its warp.
type Case = (&'static str, fn(i64, i64) -> i64);

fn check(cases: &[Case]) -> Outcome {
    let store = |(index, case): (usize, &Case)| format!("data[{index} * 96 + t] = {};\n", case.0);
    let body: String = cases.iter().enumerate().map(store).collect();
    let ptx = kernel(
        "#include <cuda_bf16.h>\n#define ALL 0xffffffff",
        "long long",
        &format!("int all;\n{body}"),
    )?;
    // SAFETY: each thread writes one element for each case.
    let found = unsafe { run(ptx, 96, &vec![-1i64; 96 * cases.len()]) }?;
    for ((expression, value), found) in cases.iter().zip(found.chunks(96)) {
        let expected: Vec<_> = (0..96).map(|t| value(t, t / 32 * 32)).collect();
        assert_eq!(found, expected, "{expression}");
    }
    Ok(())
}

fn the_size_is_32() -> Outcome {
    assert_eq!(
        stream()?
            .context()
            .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
        32
    );
    check(&[("t / warpSize", |t, _| t / 32)])
}

fn shuffles() -> Outcome {
    check(&[
        ("__shfl_sync(ALL, t, 3)", |_, first| first + 3),
        ("__shfl_sync(-1, t, 33, 8)", |t, _| t / 8 * 8 + 1),
        ("__shfl_up_sync(ALL, t, 2)", |t, first| {
            if t - 2 < first { t } else { t - 2 }
        }),
        ("__shfl_down_sync(ALL, t, 16)", |t, first| {
            if t + 16 < first + 32 { t + 16 } else { t }
        }),
        ("__shfl_xor_sync(ALL, t, 8, 8)", |t, _| t & !8),
        ("__shfl_xor_sync(ALL, (long long)t << 33 | t, 1)", |t, _| {
            (t ^ 1) << 33 | (t ^ 1)
        }),
        ("__shfl_xor_sync(ALL, t * 0.5, 16, warpSize) * 2", |t, _| {
            t ^ 16
        }),
        (
            "float(__shfl_xor_sync(ALL, __nv_bfloat16(float(t)), 4))",
            |t, _| t ^ 4,
        ),
    ])
}

fn votes() -> Outcome {
    check(&[
        ("__ballot_sync(ALL, t % 33 == 0)", |_, first| {
            1 << (first / 32)
        }),
        ("__any_sync(ALL, t == 40) != 0", |_, first| {
            (first == 32).into()
        }),
        ("__all_sync(ALL, t != 40) != 0", |_, first| {
            (first != 32).into()
        }),
        ("(__syncwarp(), __syncwarp(ALL), __activemask())", |_, _| {
            0xffff_ffff
        }),
        ("__match_any_sync(ALL, t % 2)", |t, _| {
            0x5555_5555 << (t % 2)
        }),
        ("__match_all_sync(ALL, int(t < 48), &all)", |_, first| {
            if first == 32 { 0 } else { 0xffff_ffff }
        }),
        ("all != 0", |_, first| (first != 32).into()),
    ])
}

fn reductions() -> Outcome {
    check(&[
        ("__reduce_add_sync(ALL, t)", |_, first| 32 * first + 496),
        ("__reduce_add_sync(ALL, t % 4 == 0)", |_, _| 8),
        ("__reduce_min_sync(ALL, t)", |_, first| first),
        ("__reduce_max_sync(ALL, -t)", |_, first| -first),
        ("__reduce_or_sync(ALL, unsigned(t))", |_, first| first | 31),
    ])
}

fn warps_that_diverge() -> Outcome {
    check(&[
        ("t / 32 == 1 ? __shfl_sync(ALL, t, 0) : 0", |_, first| {
            if first == 32 { 32 } else { 0 }
        }),
        ("t % 32 < 4 ? __reduce_add_sync(0xf, t) : 0", |t, first| {
            if t - first < 4 { 4 * first + 6 } else { 0 }
        }),
        ("t % 2 ? __ballot_sync(0xaaaaaaaa, t > 32) : 0", |t, _| {
            if t % 2 == 1 && t > 32 { 0xaaaa_aaaa } else { 0 }
        }),
    ])
}

fn half_a_wave_without_masks() -> Outcome {
    check(&[
        ("__shfl(t, 0)", |_, first| first),
        ("__ballot(t < 33)", |_, first| {
            [0xffff_ffff, 1, 0][first as usize / 32]
        }),
    ])
}
