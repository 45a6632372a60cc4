//! Finding devices, and what they say about themselves.

use hip::{Device, ErrorKind, Limit, Priority};
use rocm_cpu::Pose;
use testkit::{Outcome, assert_error};

use crate::support::{stream, two_devices};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        versions_are_read_from_text,
        properties_are_plausible,
        free_memory_is_part_of_the_total,
        a_missing_ordinal_names_the_range,
        cpu_only(best_skips_an_integrated_gpu),
        cpu_only(an_unknown_architecture_works),
        cpu_only(no_device_is_an_error),
        isolated(hidden_devices_are_named)
            .env("HIP_VISIBLE_DEVICES", "-1")
            .env("CUDA_VISIBLE_DEVICES", "-1"),
        events_time_work,
        priorities_are_kept,
        isolated(limits_read_back),
        attributes_of_hip_7,
        scratch_limits_of_hip_7,
        ranges_nest_and_refuse_nul,
        two_devices_survive_foreign_code_switching,
        two_devices_need_peer_access_except_to_copy,
        types_cross_threads,
    ]
}

fn properties_are_plausible() -> Outcome {
    let device = Device::best()?;
    let properties = device.properties();
    assert!(matches!(properties.wave_size, 32 | 64), "{properties:?}");
    assert!(properties.target.starts_with(&properties.arch) && !properties.arch.contains(':'));
    assert!(properties.compute_units > 0 && properties.max_threads_per_block >= 256);
    let wave = device.attribute(hip::sys::hipDeviceAttribute_t::hipDeviceAttributeWarpSize)?;
    assert_eq!(wave.cast_unsigned(), properties.wave_size);
    assert_eq!(hip::runtime_version()?.0, 7);
    assert_eq!(Device::new(device.ordinal())?, device);
    Ok(())
}

fn free_memory_is_part_of_the_total() -> Outcome {
    let memory = Device::best()?.memory_info()?;
    assert!(0 < memory.free && memory.free <= memory.total, "{memory:?}");
    Ok(())
}

fn a_missing_ordinal_names_the_range() -> Outcome {
    assert_error(Device::new(99), ErrorKind::NoDevice, &["device 99", "0 to"]);
    Ok(())
}

fn best_skips_an_integrated_gpu() -> Outcome {
    rocm_cpu::pose(&[Pose::gfx942().integrated(), Pose::gfx1201()]);
    assert_eq!(Device::best()?.ordinal(), 1);
    Ok(())
}

fn an_unknown_architecture_works() -> Outcome {
    rocm_cpu::pose(&[Pose::new("gfx9999")]);
    let stream = stream()?;
    assert_eq!(stream.device().properties().arch, "gfx9999");
    assert_eq!(stream.download(&stream.upload(&[1, 2])?)?, [1, 2]);
    Ok(())
}

fn no_device_is_an_error() -> Outcome {
    rocm_cpu::pose(&[]);
    assert_eq!(Device::count()?, 0);
    assert_error(Device::best(), ErrorKind::NoDevice, &[]);
    assert_error(Device::all(), ErrorKind::NoDevice, &[]);
    Ok(())
}

fn hidden_devices_are_named() -> Outcome {
    let error = Device::best().unwrap_err();
    assert!(error.to_string().contains("_VISIBLE_DEVICES"), "{error}");
    Ok(())
}

fn events_time_work() -> Outcome {
    let stream = stream()?;
    let start = stream.record()?;
    let _zeros = stream.zeros::<u8>(1 << 16)?;
    let end = stream.record()?;
    assert!(end.duration_since(&start)? > std::time::Duration::ZERO);
    assert!(start.duration_since(&end)?.is_zero());
    assert!(end.is_done()? && stream.is_done()?);
    Ok(())
}

fn priorities_are_kept() -> Outcome {
    let device = Device::best()?;
    let priority = |asked| device.new_stream_with_priority(asked)?.priority();
    assert_eq!(priority(Priority::High)?, Priority::High);
    assert_eq!(priority(Priority::Normal)?, Priority::Normal);
    assert!(priority(Priority::Low)? <= Priority::Normal);
    Ok(())
}

fn limits_read_back() -> Outcome {
    let device = Device::best()?;
    device.set_limit(Limit::StackSize, 2048)?;
    assert_eq!(device.limit(Limit::StackSize)?, 2048);
    let error = device.set_limit(Limit::ScratchMax, 1).unwrap_err();
    assert!(error.message().contains("ScratchMax"), "{error}");
    Ok(())
}

fn attributes_of_hip_7() -> Outcome {
    let device = Device::best()?;
    assert!((1..=16).contains(&device.xcc_count()?));
    assert!(device.pci_chip_id()? > 0);
    Ok(())
}

fn scratch_limits_of_hip_7() -> Outcome {
    let device = Device::best()?;
    let (least, most) = match device.limit(Limit::ScratchMax) {
        Err(error) if error.kind() == ErrorKind::Unsupported => return testkit::skip(error),
        most => (device.limit(Limit::ScratchMin)?, most?),
    };
    assert!((least..=most).contains(&device.limit(Limit::Scratch)?));
    Ok(())
}

fn ranges_nest_and_refuse_nul() -> Outcome {
    let range = hip::trace::Range::start("outer")?;
    assert_eq!(hip::trace::scope("a", || hip::trace::scope("b", || 5))??, 5);
    hip::trace::mark("instant")?;
    std::thread::spawn(move || drop(range)).join().unwrap();
    assert_error(
        hip::trace::mark("a\0b"),
        ErrorKind::InvalidArgument,
        &["NUL"],
    );
    Ok(())
}

fn two_devices_survive_foreign_code_switching() -> Outcome {
    let [first, second] = two_devices()?;
    let stream = first.new_stream()?;
    // SAFETY: it takes an integer only.
    let switch = || unsafe { hip::call!(hip::sys::hipSetDevice(second.as_raw())) };
    switch()?;
    let mut buffer = stream.zeros::<u32>(4)?;
    switch()?;
    stream.fill(&mut buffer, 3)?;
    switch()?;
    assert_eq!(stream.download(&buffer)?, [3; 4]);

    switch()?;
    drop(buffer);
    // SAFETY: on success the call has written its one output.
    let current = unsafe { hip::interop::output(|out| hip::call!(hip::sys::hipGetDevice(out))) }?;
    assert_eq!(
        current,
        second.as_raw(),
        "a drop leaves the current device alone"
    );
    Ok(())
}

fn two_devices_need_peer_access_except_to_copy() -> Outcome {
    let [first, second] = two_devices()?;
    let (near, far) = (first.new_stream()?, second.new_stream()?);
    let here = hip::Matrix::from_slice(&near, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    let mut there = hip::Matrix::<i32>::zeros(&far, 2, 3)?;
    near.copy(here.slice(.., 1..)?, there.slice_mut(.., ..2)?)?;
    assert_eq!(far.download(&there)?, [2, 3, 0, 5, 6, 0]);

    assert_error(
        near.fill(&mut there, 1),
        ErrorKind::WrongDevice,
        &["device 1", "peer"],
    );
    first.enable_peer_access(&second)?;
    first.enable_peer_access(&second)?;
    near.fill(&mut there, 1)?;
    assert_eq!(far.download(&there)?, [1; 6]);
    assert_error(
        far.record()?.duration_since(&near.record()?),
        ErrorKind::WrongDevice,
        &[],
    );
    Ok(())
}

fn types_cross_threads() -> Outcome {
    fn shared<T: Send + Sync>() {}
    shared::<(
        Device,
        hip::Stream,
        hip::Event,
        hip::Graph,
        hip::MemoryPool,
        hip::Error,
    )>();
    shared::<(
        hip::Buffer<f32>,
        hip::PinnedBuffer<u8>,
        hip::ManagedBuffer<u8>,
        hip::Batch<f32>,
    )>();
    shared::<(
        hip::SliceMut<'_, u8>,
        hip::MatrixView<'_, u8>,
        hip::HostMut<'_, u8>,
    )>();
    shared::<hip::Pending<Vec<f32>>>();
    let stream = stream()?;
    let buffer = std::thread::scope(|scope| scope.spawn(|| stream.upload(&[7])).join().unwrap())?;
    assert_eq!(stream.download(&buffer)?, [7]);
    Ok(())
}

fn versions_are_read_from_text() -> Outcome {
    use hip::interop::parse_version;
    assert_eq!(parse_version(b"5.2.10.8f3a\x009")?, (5, 2, 10));
    for text in [&b""[..], b"5.2", b"5.2\0.1", b"v5.2.0", b"5.2.99999999999"] {
        assert!(parse_version(text).is_err(), "{text:?}");
    }
    Ok(())
}
