//! Bad requests, drops, other streams and threads, and failures of the vendor.

use hip::Device;
use hip::ErrorKind::{InvalidArgument, Overflow, ShapeMismatch, Vendor, WrongDevice};
use rocrand::Generator;
use rocrand::engine::{Philox, Sobol32, Xorwow};
use testkit::{Outcome, assert_error};

use crate::{stream, words};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        bad_parameters,
        bad_dimensions,
        other_streams_threads_and_drops,
        clones_on_threads_share_one_sequence,
        isolated(forgotten),
        cpu_only(another_device),
        cpu_only(failures_lose_nothing),
        cpu_only(a_lack_of_memory_releases_the_cache),
    ]
}

fn bad_parameters() -> Outcome {
    let stream = stream()?;
    let generator = &Generator::<Philox>::new(&stream, 3)?;
    let (mut reals, mut counts) = (stream.zeros::<f32>(4)?, stream.zeros(4)?);
    for (mean, deviation) in [(f32::NAN, 1.0), (0.0, -1.0), (0.0, f32::INFINITY)] {
        assert_error(
            generator.normal(mean, deviation, &mut reals),
            InvalidArgument,
            &["finite"],
        );
        assert_error(
            generator.log_normal(mean, deviation, &mut reals),
            InvalidArgument,
            &["log-normal"],
        );
    }
    for lambda in [0.0, -1.0, f64::NAN, 1e10] {
        assert_error(
            generator.poisson(lambda, &mut counts),
            InvalidArgument,
            &["above 0"],
        );
    }
    assert_error(
        generator.poisson(3999.5, &mut counts),
        hip::ErrorKind::Unsupported,
        &["overrun"],
    );
    assert_eq!(stream.download(&reals)?, [0.0; 4]);
    assert_eq!(
        words(generator, 4)?,
        words(&Generator::<Philox>::new(&stream, 3)?, 4)?
    );
    Ok(())
}

fn bad_dimensions() -> Outcome {
    let stream = stream()?;
    for count in [0, 20_001, (1 << 32) + 1] {
        let created = Generator::<Sobol32>::with_dimensions(&stream, count);
        assert_error(
            created,
            InvalidArgument,
            &["1 to 20000", &count.to_string()],
        );
    }
    let sobol = &Generator::<Sobol32>::with_dimensions(&stream, 3)?;
    assert_error(sobol.set_dimensions(0), InvalidArgument, &[]);
    assert_error(sobol.set_offset(1 << 32), Overflow, &["32 bits"]);
    assert_error(words(sobol, 7), ShapeMismatch, &["7 u32", "3 dimensions"]);
    assert_eq!(words(sobol, 6)?, [0, 1 << 31].repeat(3));
    Ok(())
}

fn other_streams_threads_and_drops() -> Outcome {
    let (own, other) = (stream()?, stream()?);
    let generator = Generator::<Philox>::new(&own, 3)?;
    let expected = words(&generator, 50)?;
    generator.set_seed(3)?;
    let mut buffer = other.full(50, 1u32)?;
    drop(own);
    std::thread::scope(|scope| {
        let target = &mut buffer;
        scope.spawn(move || generator.bits(target)).join().unwrap()
    })?;
    assert_eq!(other.download(&buffer)?, expected);
    Ok(())
}

const _: () = {
    const fn shareable<T: Clone + Send + Sync>() {}
    shareable::<Generator<Xorwow>>();
};

fn clones_on_threads_share_one_sequence() -> Outcome {
    let generator = Generator::<Philox>::new(&stream()?, 3)?;
    let mut expected = [words(&generator, 8)?, words(&generator, 8)?];
    generator.clone().set_seed(3)?;
    let threads =
        [generator.clone(), generator].map(|it| std::thread::spawn(move || words(&it, 8)));
    let mut found = threads.map(|thread| thread.join().unwrap().unwrap());
    expected.sort_unstable();
    found.sort_unstable();
    assert_eq!(found, expected);
    Ok(())
}

fn forgotten() -> Outcome {
    let stream = stream()?;
    let (sobol, mut buffer) = (
        Generator::<Sobol32>::with_dimensions(&stream, 1)?,
        stream.zeros(2)?,
    );
    sobol.bits::<u32>(&mut buffer)?;
    std::mem::forget(sobol);
    assert_eq!(stream.download(&buffer)?, [0, 1 << 31]);
    Ok(())
}

fn another_device() -> Outcome {
    rocm_cpu::pose(&[rocm_cpu::Pose::gfx942(), rocm_cpu::Pose::gfx942()]);
    let (here, there) = (Device::new(0)?.new_stream()?, Device::new(1)?.new_stream()?);
    let sobol = &Generator::<Sobol32>::with_dimensions(&here, 1)?;
    assert_error(sobol.bits(&mut there.zeros::<u32>(2)?), WrongDevice, &[]);
    assert_error(
        Generator::<Sobol32>::with_dimensions(&there, 1),
        WrongDevice,
        &["tables"],
    );
    Generator::<Xorwow>::new(&there, 1)?;
    assert_eq!(words(sobol, 2)?, [0, 1 << 31]);
    Ok(())
}

fn failures_lose_nothing() -> Outcome {
    let stream = stream()?;
    let generator = Generator::<Xorwow>::new(&stream, 3)?;
    let expected = words(&generator, 4)?;
    generator.set_seed(3)?;
    for call in [
        "rocrand_create_generator",
        "rocrand_set_stream",
        "rocrand_set_seed",
        "rocrand_initialize_generator",
    ] {
        rocm_cpu::fail_call(call, 0, 108);
        assert_error(generator.set_seed(4), Vendor, &[call, "Xorwow"]);
    }
    rocm_cpu::fail_call("rocrand_generate", 0, 108);
    let mut buffer = stream.zeros::<u32>(4)?;
    assert_error(
        stream.capture(|| generator.bits(&mut buffer)),
        Vendor,
        &["4 u32"],
    );
    assert_eq!(words(&generator, 4)?, expected);
    drop(generator);
    stream.synchronize()?;
    let leaks = format!("{:?}", rocm_cpu::leaks());
    assert!(!leaks.contains("rocRAND"), "{leaks}");
    Ok(())
}

fn a_lack_of_memory_releases_the_cache() -> Outcome {
    let stream = stream()?;
    let status = rocrand::sys::rocrand_status::ROCRAND_STATUS_ALLOCATION_FAILED.0;
    let create = || {
        rocm_cpu::fail_call("rocrand_initialize_generator", 0, status);
        Generator::<Xorwow>::new(&stream, 3)
    };
    assert_error(create(), hip::ErrorKind::OutOfMemory, &["Xorwow"]);
    drop(stream.zeros::<u8>(4096)?);
    create()?;
    assert_eq!(stream.device().memory_info()?.cached, 0);
    Ok(())
}
