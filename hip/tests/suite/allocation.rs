//! Making buffers, and failing to.

use hip::{Batch, Complex64, Device, ErrorKind, Matrix, PinnedBuffer, bf16, f16};
use testkit::{Outcome, assert_error};

use crate::support::stream;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        elements_of_every_kind_round_trip,
        empty_buffers_work,
        sizes_that_wrap_are_errors,
        a_handled_failure_leaves_nothing_behind,
        cpu_only(plain_allocation_is_the_default),
        contiguous_memory_works,
        casts_keep_the_bytes,
    ]
}

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Particle {
    position: [f32; 3],
    charge: i16,
    flags: [u8; 2],
}

fn round_trip<T: hip::Element + PartialEq + std::fmt::Debug>(value: T) -> Outcome {
    let stream = stream()?;
    assert_eq!(stream.download(&stream.zeros::<T>(5)?)?, [T::zeroed(); 5]);
    assert_eq!(stream.download(&stream.full(37, value)?)?, [value; 37]);
    assert_eq!(
        stream.download(&stream.upload(&[T::zeroed(), value])?)?,
        [T::zeroed(), value]
    );
    Ok(())
}

fn elements_of_every_kind_round_trip() -> Outcome {
    round_trip(200u8)?;
    round_trip([1u8, 2, 3])?;
    round_trip(f16::from_f32(1.5))?;
    round_trip(bf16::from_f32(-3.0))?;
    round_trip(0.1f32)?;
    round_trip(0.1f64)?;
    round_trip(Complex64::new(1.0, -2.0))?;
    round_trip(Particle {
        position: [1.0, 2.0, 3.0],
        charge: -1,
        flags: [4, 5],
    })
}

fn empty_buffers_work() -> Outcome {
    let stream = stream()?;
    let (empty, mut other) = (stream.upload::<f64>(&[])?, stream.zeros(0)?);
    stream.copy(&empty, &mut other)?;
    assert!(stream.download(&other)?.is_empty());
    assert!(
        PinnedBuffer::<f64>::zeros(&stream.device(), 0)?
            .read()?
            .is_empty()
    );
    assert!(
        stream
            .download(Matrix::<f32>::zeros(&stream, 0, 7)?.t())?
            .is_empty()
    );
    Ok(())
}

fn sizes_that_wrap_are_errors() -> Outcome {
    let stream = stream()?;
    let wraps = usize::MAX / 8 + 2;
    assert_error(
        stream.zeros::<f64>(wraps),
        ErrorKind::Overflow,
        &["8 bytes"],
    );
    assert_error(stream.zeros::<u8>(usize::MAX), ErrorKind::Overflow, &[]);
    assert_error(
        PinnedBuffer::<f64>::zeros(&stream.device(), wraps),
        ErrorKind::Overflow,
        &[],
    );
    assert_error(
        Matrix::<u8>::zeros(&stream, 1 << 32, 1 << 32),
        ErrorKind::Overflow,
        &["shape"],
    );
    assert_error(
        Batch::<u8>::zeros(&stream, 0, 1 << 40, 1 << 40),
        ErrorKind::Overflow,
        &[],
    );
    let one = hip::Vector::<f64>::zeros(&stream, 1)?;
    assert_error(
        stream.download(one.broadcast([1 << 62])?),
        ErrorKind::OutOfMemory,
        &["host"],
    );
    Ok(())
}

fn a_handled_failure_leaves_nothing_behind() -> Outcome {
    let stream = stream()?;
    let error = stream.zeros::<u8>(1 << 50).unwrap_err();
    assert_eq!(
        error.vendor_status().and_then(|status| status.name),
        Some("hipErrorOutOfMemory")
    );
    assert!(!error.is_device_fault());
    assert_error::<()>(
        Err(error),
        ErrorKind::OutOfMemory,
        &["hipMalloc", "1125899906842624", "free"],
    );
    // SAFETY: it takes no arguments.
    let last = unsafe { hip::sys::hipPeekAtLastError.get()?() };
    assert_eq!(last, hip::sys::hipError_t::hipSuccess);
    assert_eq!(stream.download(&stream.full(2, 1u8)?)?, [1, 1]);
    Ok(())
}

fn plain_allocation_is_the_default() -> Outcome {
    drop(Device::best()?.new_stream()?.zeros::<u8>(8)?);
    let calls = [
        "hipMalloc",
        "hipFree",
        "hipMallocAsync",
        "hipMallocFromPoolAsync",
    ];
    assert_eq!(calls.map(rocm_cpu::calls), [1, 1, 0, 0]);
    Ok(())
}

fn contiguous_memory_works() -> Outcome {
    let stream = stream()?;
    assert_eq!(
        stream.download(&stream.zeros_contiguous::<u16>(3)?)?,
        [0; 3]
    );
    Ok(())
}

fn casts_keep_the_bytes() -> Outcome {
    let stream = stream()?;
    let bytes = stream.upload(&[1.0f32, 2.0])?.cast::<u8>()?;
    assert_eq!(
        stream.download(bytes.slice(4..)?.cast::<u32>()?)?,
        [2.0f32.to_bits()]
    );
    assert_error(
        bytes.slice(1..5)?.cast::<u32>(),
        ErrorKind::InvalidArgument,
        &["aligned"],
    );
    assert_error(
        bytes.slice(..6)?.cast::<u32>(),
        ErrorKind::InvalidArgument,
        &["6 bytes"],
    );
    Ok(())
}
