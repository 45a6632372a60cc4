//! Threads that work together: shared memory, barriers, waves and atomics.

use hip::Device;
use hip::kernel::{LaunchConfig, Out};
use testkit::{Outcome, Test, assert_error, skip, tests};

use crate::support::{load, run};

pub(crate) fn tests() -> Vec<Test> {
    tests![
        shuffles,
        votes,
        partial_waves,
        static_shared_memory,
        dynamic_shared_memory,
        barriers_that_count,
        atomics,
        cooperative_launch,
        cpu_only(waves_of_32).env("ROCM_RS_CPU_DEVICES", "gfx1201"),
        cpu_only(waves_of_64).env("ROCM_RS_CPU_DEVICES", "gfx942"),
    ]
}

fn wave_size() -> hip::Result<usize> {
    Ok(Device::best()?.properties().wave_size as usize)
}

fn with_waves_of(lanes: usize) -> Outcome {
    assert_eq!(wave_size()?, lanes);
    shuffles().and_then(|()| votes())?;
    partial_waves()
}

fn waves_of_32() -> Outcome {
    with_waves_of(32)
}

fn waves_of_64() -> Outcome {
    with_waves_of(64)
}

fn shuffles() -> Outcome {
    let source = r#"extern "C" __global__ void test(int *all) {
        int t = threadIdx.x, *out = all + 8 * t, sum = t;
        for (int by = warpSize / 2; by > 0; by /= 2) sum += __shfl_xor(sum, by);
        out[0] = warpSize;
        out[1] = sum;
        out[2] = __shfl(t, 3);
        out[3] = __shfl_up(t, 2);
        out[4] = __shfl_down(t, 5);
        out[5] = __shfl_down(t, 1, 8);
        out[6] = __shfl_xor(t + 1e15, 1) - 1e15;
        out[7] = __shfl_sync(~0ull, float(t), 1, 16);
    }"#;
    let wave = wave_size()?;
    let rows = run(source, LaunchConfig::new(1, 128), &[[0u32; 8]; 128])?;
    for (t, row) in rows.iter().enumerate() {
        let (lane, base) = (t % wave, t / wave * wave);
        let expected = [
            wave,
            (base..base + wave).sum(),
            base + 3,
            if lane < 2 { t } else { t - 2 },
            if lane + 5 >= wave { t } else { t + 5 },
            if t % 8 == 7 { t } else { t + 1 },
            t ^ 1,
            t / 16 * 16 + 1,
        ];
        assert_eq!(row.map(|value| value as usize), expected, "thread {t}");
    }
    Ok(())
}

fn votes() -> Outcome {
    let source = r#"extern "C" __global__ void test(unsigned long long *all) {
        unsigned long long t = threadIdx.x, *out = all + 4 * t;
        out[0] = __ballot(t % 3 == 0);
        out[1] = __any(t == 70);
        out[2] = __all(t != 5);
        out[3] = __lane_id();
    }"#;
    let wave = wave_size()? as u64;
    let rows = run(source, LaunchConfig::new(1, 128), &[[0u64; 4]; 128])?;
    for (t, row) in (0..).zip(rows) {
        let thirds = (0..wave).filter(|lane| (t / wave * wave + lane).is_multiple_of(3));
        let ballot = thirds.map(|lane| 1 << lane).sum();
        let with = |other: u64| u64::from(t / wave == other / wave);
        assert_eq!(row, [ballot, with(70), 1 - with(5), t % wave], "thread {t}");
    }
    Ok(())
}

fn partial_waves() -> Outcome {
    let source = r#"extern "C" __global__ void test(unsigned *all) {
        unsigned t = threadIdx.x, value = t;
        if (t == 19) return;
        if (t < 8) value = __shfl_xor_sync(0xffull, value, 7);
        all[t] = 100 * __popcll(__ballot(1)) + value;
    }"#;
    let values = run(source, LaunchConfig::new(1, 20), &[0u32; 20])?;
    let expected = (0..19).map(|t| 1900 + if t < 8 { 7 - t } else { t });
    assert_eq!(values, expected.chain([0]).collect::<Vec<_>>());
    Ok(())
}

fn static_shared_memory() -> Outcome {
    let source = r#"extern "C" __global__ void test(int *values) {
        __shared__ int part[256];
        int *mine = values + 256 * blockIdx.x, t = threadIdx.x;
        part[t] = mine[t];
        for (int half = 128; half > 0; half /= 2) {
            __syncthreads();
            if (t < half) part[t] += part[t + half];
        }
        __syncthreads();
        mine[t] = part[0];
    }"#;
    let input: Vec<i32> = (0..768).map(|i| i * i % 101).collect();
    let sums = input.chunks(256).flat_map(|c| [c.iter().sum::<i32>(); 256]);
    let output = run(source, LaunchConfig::new(3, 256), &input)?;
    assert_eq!(output, sums.collect::<Vec<_>>());
    Ok(())
}

fn dynamic_shared_memory() -> Outcome {
    let source = r#"
        template <class T> __device__ T *scratch() {
            extern __shared__ __align__(16) unsigned char bytes[];
            return reinterpret_cast<T *>(bytes);
        }
        extern __shared__ double same[];
        extern "C" __global__ void test(double *values) {
            __shared__ double offset;
            if (threadIdx.x == 0) offset = 0.5;
            scratch<double>()[threadIdx.x] = values[threadIdx.x];
            __syncthreads();
            values[threadIdx.x] = same[blockDim.x - 1 - threadIdx.x] + offset;
        }"#;
    let input: Vec<f64> = (0..100).map(f64::from).collect();
    let output = run(source, LaunchConfig::new(1, 100).shared_memory(800), &input)?;
    let reversed: Vec<_> = input.iter().rev().map(|x| x + 0.5).collect();
    assert_eq!(output, reversed);
    Ok(())
}

fn barriers_that_count() -> Outcome {
    let source = r#"extern "C" __global__ void test(int *all) {
        int t = threadIdx.x, *out = all + 5 * t;
        out[0] = __syncthreads_count(t % 4 == 0);
        out[1] = __syncthreads_and(t < 99) != 0;
        out[2] = __syncthreads_and(t < 100) != 0;
        out[3] = __syncthreads_or(t == 99) != 0;
        out[4] = __syncthreads_or(t == 100) != 0;
    }"#;
    let rows = run(source, LaunchConfig::new(1, 100), &[[-1i32; 5]; 100])?;
    assert_eq!(rows, [[25, 0, 1, 1, 0]; 100]);
    Ok(())
}

fn atomics() -> Outcome {
    let source = r#"extern "C" __global__ void test(unsigned *out) {
        unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
        atomicAdd(out, t);
        atomicMax(out + 1, t);
        atomicMin((int *)out + 2, -int(t));
        atomicOr(out + 3, 1u << t % 5);
        atomicInc(out + 4, 6u);
        atomicAdd((float *)out + 5, 0.5f);
        if (atomicCAS(out + 6, 0u, 9u) == 0) atomicAdd(out + 7, 1u);
    }"#;
    let out = run(source, LaunchConfig::new(2, 100), &[0u32; 8])?;
    let (least, halves) = ((-199i32).cast_unsigned(), 100f32.to_bits());
    assert_eq!(out, [19900, 199, least, 31, 200 % 7, halves, 9, 1]);
    Ok(())
}

fn cooperative_launch() -> Outcome {
    let source = r#"#include <hip/hip_cooperative_groups.h>
        extern "C" __global__ void test(int *values) {
            __shared__ int kept[64];
            auto grid = cooperative_groups::this_grid();
            int t = grid.thread_rank();
            kept[threadIdx.x] = 1000 * blockIdx.x;
            values[t] = t;
            grid.sync();
            int other = values[grid.size() - 1 - t];
            grid.sync();
            values[t] = other + kept[63 - threadIdx.x];
        }"#;
    if !Device::best()?.properties().cooperative_launch {
        return skip("the device has no cooperative launches");
    }
    let config = LaunchConfig::new(3, 64).cooperative();
    let expected: Vec<i32> = (0..192).map(|t| 191 - t + t / 64 * 1000).collect();
    assert_eq!(run(source, config, &[0i32; 192])?, expected);

    let (stream, module) = load(source)?;
    let test = module.function::<(Out<i32>,)>("test")?;
    let mut values = stream.zeros::<i32>(192)?;
    let mut work = stream.submit()?;
    let mut pointer = work.write(&mut values)?;
    let arguments = &mut [(&raw mut pointer).cast()];
    // SAFETY: there is a value for each thread.
    unsafe {
        test.untyped()
            .launch_extended(&mut work, &config, &[], arguments)
    }?;
    drop(work);
    assert_eq!(stream.download(&values)?, expected);

    let units = stream.device().properties().compute_units;
    let blocks = test.untyped().active_blocks(64, 0)? * units + 1;
    let mut values = stream.zeros::<i32>(64 * blocks as usize)?;
    let config = LaunchConfig::new(blocks, 64).cooperative();
    // SAFETY: there is a value for each thread.
    let refused = unsafe { test.launch(&stream, config, (&mut values,)) };
    assert_error(refused, hip::ErrorKind::InvalidArgument, &["at once"]);
    Ok(())
}
