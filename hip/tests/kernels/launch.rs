//! Launches: their limits, their order, and what they keep alive.

use std::time::Duration;

use hip::kernel::{Compiler, In, LaunchConfig, Out};
use hip::{Device, ErrorKind, Matrix, Order, Result};
use testkit::{CountingAllocator, Outcome, Test, assert_error, skip, tests};

use crate::support::{ADD, load, load_add, load_with};

pub(crate) fn tests() -> Vec<Test> {
    tests![
        slices_and_arrays,
        untyped,
        extended_launches_are_captured,
        empty_grid,
        past_the_limits,
        too_many_threads,
        occupancy,
        timed,
        ordered_across_streams,
        everything_dropped_at_once,
        graphs_keep_the_module,
        loading_beside_a_capture,
        another_device,
        no_allocation,
    ]
}

fn four() -> LaunchConfig {
    LaunchConfig::for_elements(4)
}

fn slices_and_arrays() -> Outcome {
    let (stream, add) = load_add()?;
    let mut x = stream.upload(&[1.0, 2.0, 3.0, 4.0, 0.0, 0.0])?;
    let mut matrix = Matrix::new(stream.full(4, 10.0)?, [2, 2], Order::RowMajor)?;
    let (front, back) = x.split_at_mut(4)?;
    // SAFETY: each argument has as many elements as the last one says.
    unsafe {
        add.launch(&stream, four(), (front.slice(2..)?, &matrix, back, 2))?;
        add.launch(&stream, four(), (&x, x.slice(2..)?, &mut matrix, 4))?;
    }
    assert_eq!(stream.download(&matrix)?, [4.0, 6.0, 16.0, 18.0]);
    Ok(())
}

fn untyped() -> Outcome {
    let (stream, module) = load(ADD)?;
    let add = module.raw_function("add")?;
    let (x, mut sum) = (stream.full(4, 1.5f32)?, stream.zeros::<f32>(4)?);
    let mut work = stream.submit()?;
    let (mut input, mut output, mut count) = (work.read(&x)?, work.write(&mut sum)?, 3u32);
    let (input, output) = ((&raw mut input).cast(), (&raw mut output).cast());
    let mut arguments = [input, input, output, (&raw mut count).cast()];
    // SAFETY: the arguments fit the kernel and are declared, and a short list is refused.
    unsafe {
        let short = add.launch(&mut work, &four(), &mut arguments[..3]);
        assert_error(short, ErrorKind::InvalidArgument, &["4 arguments, not 3"]);
        add.launch(&mut work, &four(), &mut arguments)?;
    }
    drop(work);
    assert_eq!(stream.download(&sum)?, [3.0, 3.0, 3.0, 0.0]);
    Ok(())
}

fn extended_launches_are_captured() -> Outcome {
    let (stream, module) = load(ADD)?;
    let add = module.raw_function("add")?;
    let (x, mut sum) = (stream.full(4, 1.5f32)?, stream.zeros::<f32>(4)?);
    let graph = stream.capture(|| {
        let mut work = stream.submit()?;
        let (mut input, mut output, mut count) = (work.read(&x)?, work.write(&mut sum)?, 4u32);
        let (input, output) = ((&raw mut input).cast(), (&raw mut output).cast());
        let mut arguments = [input, input, output, (&raw mut count).cast()];
        // SAFETY: the arguments fit the kernel and are declared, and an attribute is refused.
        unsafe {
            let other =
                add.launch_extended(&mut work, &four(), &[Default::default()], &mut arguments);
            assert_error(other, ErrorKind::Capture, &["attributes"]);
            add.launch_extended(&mut work, &four(), &[], &mut arguments)
        }
    })?;
    assert_eq!(graph.node_count()?, 1);
    assert_eq!(stream.download(&sum)?, [0.0; 4]);
    graph.replay(&stream)?;
    assert_eq!(stream.download(&sum)?, [3.0; 4]);
    Ok(())
}

const COUNT: &str = r#"extern "C" __global__ void __launch_bounds__(128) count(unsigned *out) {
        __shared__ unsigned ones[256];
        ones[threadIdx.x] = 1;
        __syncthreads();
        atomicAdd(out, ones[blockDim.x - 1 - threadIdx.x]);
    }"#;

/// How many threads a launch ran.
fn count_threads(config: LaunchConfig) -> Result<u32> {
    let (stream, module) = load(COUNT)?;
    let (count, mut out) = (module.function::<(Out<u32>,)>("count")?, stream.zeros(1)?);
    // SAFETY: the kernel updates one element, in any block that it is allowed.
    unsafe { count.launch(&stream, config, (&mut out,)) }?;
    Ok(stream.download(&out)?[0])
}

fn empty_grid() -> Outcome {
    assert_eq!(count_threads(LaunchConfig::new([3, 0], 64))?, 0);
    Ok(())
}

fn past_the_limits() -> Outcome {
    let (new, limits) = (LaunchConfig::new, Device::best()?.properties());
    let room = limits.shared_memory_per_block - 1024;
    let tall = limits.max_grid_size[1].saturating_add(1);
    for (config, words) in [
        (new([1, 1], [129, 1]), ["[129, 1, 1]", "1 to 128 threads"]),
        (new([1, 1], [16, 16]), ["[16, 16, 1]", "1 to 128 threads"]),
        (new([1, 1], [1 << 16; 2]), ["65536", "1 to 128 threads"]),
        (new([1, 1], [0, 1]), ["[0, 1, 1]", "1 to 128 threads"]),
        (new([1, tall], [1, 1]), ["launching count", "grid of"]),
        (
            new([1, 1], [1, 1]).shared_memory(room + 1),
            ["shared", "1024"],
        ),
    ] {
        assert_error(count_threads(config), ErrorKind::InvalidArgument, &words);
    }
    assert_eq!(
        count_threads(new([2, 1], [128, 1]).shared_memory(room))?,
        256
    );
    Ok(())
}

fn too_many_threads() -> Outcome {
    for config in [
        LaunchConfig::new(1 << 25, 128),
        LaunchConfig::new((1 << 25) + 1, 128),
    ] {
        assert_error(count_threads(config), ErrorKind::Overflow, &["2^32"]);
    }
    let (stream, add) = load_add()?;
    let nothing = (std::ptr::null(), std::ptr::null(), std::ptr::null_mut(), 0);
    for count in [1 << 32, (1 << 40) + 4, usize::MAX] {
        // SAFETY: with no elements the kernel touches nothing.
        let refused = unsafe { add.launch(&stream, LaunchConfig::for_elements(count), nothing) };
        assert_error(refused, ErrorKind::Overflow, &["2^32"]);
    }
    Ok(())
}

fn occupancy() -> Outcome {
    let (stream, module) = load(COUNT)?;
    let (count, device) = (module.raw_function("count")?, stream.device().properties());
    let light = count.active_blocks(128, 0)?;
    let heavy = count.active_blocks(128, count.attributes().max_dynamic_shared_memory)?;
    assert!(1 <= heavy && heavy < light, "{heavy} and {light}");
    let (blocks, threads) = count.best_occupancy(0)?;
    assert!((1..=128).contains(&threads) && blocks >= device.compute_units);
    let too_large = count.active_blocks(129, 0);
    assert_error(too_large, ErrorKind::InvalidArgument, &["128"]);
    Ok(())
}

fn timed() -> Outcome {
    let (stream, add) = load_add()?;
    let (x, mut sum) = (stream.full(600, 2.0)?, stream.zeros(600)?);
    let config = LaunchConfig::for_elements(600);
    // SAFETY: each buffer has 600 elements.
    let took = unsafe { add.time(&stream, config, (&x, &x, &mut sum, 600)) }?;
    assert!(took > Duration::ZERO);
    assert_eq!(stream.download(&sum)?, [4.0; 600]);
    Ok(())
}

fn ordered_across_streams() -> Outcome {
    let (first, add) = load_add()?;
    let second = first.device().new_stream()?;
    let (mut a, mut b) = (first.full(4, 1.0)?, second.zeros(4)?);
    for _ in 0..5 {
        // SAFETY: each buffer has 4 elements.
        unsafe {
            add.launch(&second, four(), (&a, &a, &mut b, 4))?;
            add.launch(&first, four(), (&b, &b, &mut a, 4))?;
        }
    }
    second.fill(&mut b, 0.0)?;
    assert_eq!(second.download(&a)?, [1024.0; 4]);
    Ok(())
}

fn everything_dropped_at_once() -> Outcome {
    let (stream, add) = load_add()?;
    let (x, mut sum) = (stream.full(4, 3.0)?, stream.zeros(4)?);
    // SAFETY: each buffer has 4 elements.
    unsafe { add.launch(&stream, four(), (&x, &x, &mut sum, 4)) }?;
    drop((add, stream, x));
    assert_eq!(sum.device().new_stream()?.download(&sum)?, [6.0; 4]);
    Ok(())
}

fn graphs_keep_the_module() -> Outcome {
    let stream = Device::best()?.new_stream()?;
    let (mut x, mut sum) = (stream.zeros(4)?, stream.zeros(4)?);
    let graph = stream.capture(|| {
        let (_, module) = load_with(&Compiler::new().cache(false), ADD)?;
        let add = module.function::<(In<f32>, In<f32>, Out<f32>, u32)>("add")?;
        // SAFETY: each buffer has 4 elements.
        unsafe {
            let timed = add.time(&stream, four(), (&x, &x, &mut sum, 4));
            assert_error(timed, ErrorKind::Capture, &["Function::time"]);
            let together = add.launch(&stream, four().cooperative(), (&x, &x, &mut sum, 4));
            assert_error(together, ErrorKind::Capture, &["cooperative"]);
            add.launch(&stream, four(), (&x, &x, &mut sum, 4))
        }
    })?;
    stream.synchronize()?;
    for value in [1.0, 5.0] {
        stream.fill(&mut x, value)?;
        graph.replay(&stream)?;
        assert_eq!(stream.download(&sum)?, [2.0 * value; 4]);
    }
    Ok(())
}

fn loading_beside_a_capture() -> Outcome {
    let stream = Device::best()?.new_stream()?;
    let mut x = stream.zeros::<f32>(4)?;
    let graph = stream.capture(|| {
        stream.fill(&mut x, 7.0)?;
        let loaded = std::thread::spawn(|| load_add().map(drop)).join();
        loaded.expect("loading does not panic")
    })?;
    graph.replay(&stream)?;
    assert_eq!(stream.download(&x)?, [7.0; 4]);
    Ok(())
}

fn another_device() -> Outcome {
    let (stream, add) = load_add()?;
    let Some(other) = Device::all()?.into_iter().find(|d| *d != stream.device()) else {
        return skip("there is one device");
    };
    let there = other.new_stream()?;
    let (x, mut sum) = (there.zeros(4)?, there.zeros(4)?);
    for stream in [&stream, &there] {
        // SAFETY: each buffer has 4 elements.
        let refused = unsafe { add.launch(stream, four(), (&x, &x, &mut sum, 4)) };
        assert_error(refused, ErrorKind::WrongDevice, &[]);
    }
    Ok(())
}

fn no_allocation() -> Outcome {
    let (stream, add) = load_add()?;
    let (x, y, mut sum) = (stream.zeros(4)?, stream.zeros(4)?, stream.zeros(4)?);
    // SAFETY: each buffer has 4 elements.
    let mut launch = || unsafe { add.launch(&stream, four(), (&x, &y, &mut sum, 4)) };
    launch()?;
    let before = CountingAllocator::allocations();
    assert!(before > 0, "nothing is counted");
    (0..50).try_for_each(|_| launch())?;
    assert_eq!(CountingAllocator::allocations(), before);
    Ok(())
}
