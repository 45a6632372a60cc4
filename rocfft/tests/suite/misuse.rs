//! Bad requests, and failures of the vendor.

use hip::ErrorKind::{Capture, InvalidArgument, OutOfBounds, Overflow, ShapeMismatch, Unsupported};
use hip::{Complex32, Device, Matrix};
use rocfft::{Norm, Transform};
use testkit::{Outcome, assert_error};

use crate::stream;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        bad_descriptions,
        operands_must_match_the_plan,
        planning_during_capture,
        cpu_only(the_input_is_ruined_only_if_given_up),
        cpu_only(another_device),
        cpu_only(failures_leak_nothing),
        cpu_only(failed_planning_releases_the_cache),
        cpu_only(the_copy_is_allocated_once),
    ]
}

fn bad_descriptions() -> Outcome {
    let stream = stream()?;
    let plain = || Transform::new([2, 3, 4]);
    for (transform, kind, words) in [
        (plain().axes([]), InvalidArgument, "one, two or three"),
        (plain().axes([1, 3]), OutOfBounds, "no axis 3"),
        (plain().axes(0..), OutOfBounds, "no axis 3"),
        (plain().axes([1, 1]), InvalidArgument, "twice"),
        (plain().axes([1]), Unsupported, "evenly spaced"),
        (
            plain().norm(Norm::Factor(f64::NAN)),
            InvalidArgument,
            "not finite",
        ),
        (
            plain().input_strides([12, 3, 1]),
            InvalidArgument,
            "overlap",
        ),
        (
            plain().output_strides([12, 4, 0]),
            InvalidArgument,
            "overlap",
        ),
        (
            plain().output_strides([12, 4, -1]),
            InvalidArgument,
            "negative",
        ),
        (
            plain().input_strides([isize::MAX, 4, 1]),
            Overflow,
            "overflows",
        ),
        (
            Transform::new([2, 0, 4]),
            InvalidArgument,
            "axis 1 is empty",
        ),
        (Transform::new([1 << 30; 3]), Overflow, "overflows"),
        (Transform::new([1, 1, usize::MAX]), Overflow, "overflows"),
    ] {
        assert_error(transform.fft::<f32>(&stream), kind, &[words]);
    }
    assert_error(
        Transform::new([2; 4]).fft::<f32>(&stream),
        InvalidArgument,
        &["Transform::axes"],
    );
    for (transform, words) in [
        (plain().output_strides([12, 4, 1]), "no output strides"),
        (plain().input_strides([12, 4, 1]), "takes no strides"),
        (plain().axes([0]), "last axis"),
    ] {
        assert_error(
            transform.forward_in_place::<f32>(&stream),
            InvalidArgument,
            &[words],
        );
    }
    Ok(())
}

fn operands_must_match_the_plan() -> Outcome {
    let stream = stream()?;
    let plan = Transform::new([8]).rfft::<f32>(&stream)?;
    let (mut x, mut y) = (stream.full(16, 1.0)?, stream.zeros::<Complex32>(5)?);
    let short = plan.run(x.slice(..7)?, &mut y);
    assert_error(short, ShapeMismatch, &["input", "[7]", "[8]"]);
    let short = plan.run_overwriting(x.slice_mut(..8)?, y.slice_mut(..4)?);
    assert_error(short, ShapeMismatch, &["output", "[4]", "[5]"]);
    let spaced = plan.run_overwriting(hip::VectorViewMut::from(&mut x).step_by(0, 2)?, &mut y);
    assert_error(spaced, ShapeMismatch, &["strides [2]", "input_strides"]);
    let backwards = plan.run(x.slice(..8)?, hip::VectorViewMut::from(&mut y).flip(0)?);
    assert_error(backwards, ShapeMismatch, &["strides [-1]"]);
    assert_eq!(stream.download(&x)?, [1.0; 16]);
    assert_eq!(stream.download(&y)?, [Complex32::ZERO; 5]);

    let plan = Transform::new([2, 8])
        .axes([1])
        .forward_in_place::<f32>(&stream)?;
    let mut unpadded = Matrix::zeros(&stream, 2, 4)?;
    assert_error(
        plan.run(&mut unpadded),
        ShapeMismatch,
        &["[2, 4]", "[2, 5]"],
    );
    assert_error(plan.signal(&mut unpadded), ShapeMismatch, &["[2, 5]"]);
    Ok(())
}

fn planning_during_capture() -> Outcome {
    let stream = stream()?;
    let planned = stream.capture(|| Transform::new([8]).rfft::<f32>(&stream).map(drop));
    assert_error(planned, Capture, &["planning"]);
    Ok(())
}

fn the_input_is_ruined_only_if_given_up() -> Outcome {
    let stream = stream()?;
    let plan = Transform::new([8]).rfft::<f32>(&stream)?;
    let (mut x, mut y) = (stream.full(8, 1.0)?, stream.zeros(5)?);
    plan.run(&x, &mut y)?;
    assert_eq!(stream.download(&x)?, [1.0; 8]);
    plan.run_overwriting(&mut x, &mut y)?;
    assert!(stream.download(&x)?.iter().all(|x| x.is_nan()));
    Ok(())
}

fn another_device() -> Outcome {
    rocm_cpu::pose(&[rocm_cpu::Pose::gfx942(), rocm_cpu::Pose::gfx942()]);
    let (here, there) = (Device::new(0)?.new_stream()?, Device::new(1)?.new_stream()?);
    let plan = Transform::new([6]).rfft::<f32>(&here)?;
    let (mut x, mut y) = (here.full(6, 1.0)?, there.zeros(4)?);
    assert_error(
        plan.run_overwriting(&mut x, &mut y),
        hip::ErrorKind::WrongDevice,
        &[],
    );
    let mut y = here.zeros(4)?;
    there.synchronize()?;
    plan.run(&x, &mut y)?;
    assert_eq!(here.download(&y)?[0].re, 6.0);
    Ok(())
}

fn failures_leak_nothing() -> Outcome {
    let stream = stream()?;
    let (x, mut y) = (stream.full(6, 1.0f32)?, stream.zeros(4)?);
    let mut job = || Transform::new([6]).rfft::<f32>(&stream)?.run(&x, &mut y);
    for call in [
        "rocfft_setup",
        "rocfft_plan_description_create",
        "rocfft_plan_description_set_data_layout",
        "rocfft_plan_description_set_scale_factor",
        "rocfft_plan_create",
        "rocfft_execution_info_create",
        "rocfft_plan_get_work_buffer_size",
        "rocfft_execution_info_set_work_buffer",
        "rocfft_execution_info_set_stream",
        "rocfft_execute",
    ] {
        rocm_cpu::fail_call(call, 0, 1);
        assert_error(job(), hip::ErrorKind::Vendor, &[call, "[6]"]);
    }
    job()?;
    stream.synchronize()?;
    let leaks = format!("{:?}", rocm_cpu::leaks());
    assert!(!leaks.contains("rocFFT"), "{leaks}");
    assert_eq!(rocm_cpu::calls("rocfft_setup"), 2);
    Ok(())
}

fn failed_planning_releases_the_cache() -> Outcome {
    let stream = stream()?;
    drop(stream.zeros::<u8>(4096)?);
    rocm_cpu::fail_call("rocfft_plan_create", 0, 1);
    Transform::new([8]).rfft::<f32>(&stream)?;
    assert_eq!(rocm_cpu::calls("rocfft_plan_create"), 2);
    assert_eq!(stream.device().memory_info()?.cached, 0);
    Ok(())
}

fn the_copy_is_allocated_once() -> Outcome {
    let stream = stream()?;
    let plan = Transform::new([6]).rfft::<f32>(&stream)?;
    let (mut x, mut y) = (stream.full(6, 1.0)?, stream.zeros(4)?);
    let mut both = || {
        plan.run(&x, &mut y)
            .and_then(|()| plan.run_overwriting(&mut x, &mut y))
    };
    both()?;
    let before = rocm_cpu::calls("hipMalloc");
    both()?;
    assert_eq!(rocm_cpu::calls("hipMalloc"), before);
    Ok(())
}
