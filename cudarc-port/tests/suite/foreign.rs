//! `DevicePtr` and `DevicePtrMut` are safe to implement, so no implementation may break memory.

use std::marker::PhantomData;
use std::sync::Arc;

use cudarc::cublas::{Asum, AsumConfig, CudaBlas};
use cudarc::cufft::{CudaFft, sys::cufftType, sys::float2};
use cudarc::curand::CudaRng;
use cudarc::driver::{
    CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, DeviceSlice, SyncOnDrop, result,
};
use cudarc::nccl::{Comm, ReduceOp};
use testkit::Outcome;

use crate::guarantees::capture;
use crate::{assert_fails, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        a_string_is_not_overwritten,
        libraries_refuse_the_host_s_memory,
        pinned_and_unified_memory_need_a_borrow,
        bools_are_checked,
        types_with_rules_are_kept_apart,
        an_address_ends_with_its_slice,
        a_bare_address_is_ordered_and_kept_alive,
        raw_allocations_are_reachable_until_freed,
        operands_do_not_overlap,
    ]
}

const UNKNOWN: &[&str] = &["not device memory of numbers that the port gave out"];

/// `len` elements at any address.
struct Bare<T> {
    address: u64,
    len: usize,
    stream: Arc<CudaStream>,
    marker: PhantomData<T>,
}

fn bare<T>(stream: &Arc<CudaStream>, address: u64, len: usize) -> Bare<T> {
    Bare {
        address,
        len,
        stream: stream.clone(),
        marker: PhantomData,
    }
}

impl<T> DeviceSlice<T> for Bare<T> {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

impl<T> DevicePtr<T> for Bare<T> {
    fn device_ptr<'a>(&'a self, _: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        (self.address, SyncOnDrop::Sync(None))
    }
}

impl<T> DevicePtrMut<T> for Bare<T> {
    fn device_ptr_mut<'a>(&'a mut self, _: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        (self.address, SyncOnDrop::Sync(None))
    }
}

/// One `T`, `offset` bytes into a slice of `U`, with that slice's guard.
struct Cast<'s, T, U> {
    inner: &'s mut CudaSlice<U>,
    offset: u64,
    marker: PhantomData<T>,
}

fn cast<T, U>(inner: &mut CudaSlice<U>, offset: u64) -> Cast<'_, T, U> {
    Cast {
        inner,
        offset,
        marker: PhantomData,
    }
}

impl<T, U> DeviceSlice<T> for Cast<'_, T, U> {
    fn len(&self) -> usize {
        1
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.inner.stream()
    }
}

impl<T, U> DevicePtr<T> for Cast<'_, T, U> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        let (address, guard) = self.inner.device_ptr(stream);
        (address + self.offset, guard)
    }
}

impl<T, U> DevicePtrMut<T> for Cast<'_, T, U> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        let (address, guard) = self.inner.device_ptr_mut(stream);
        (address + self.offset, guard)
    }
}

fn a_string_is_not_overwritten() -> Outcome {
    let (stream, text) = (stream()?, String::from("text"));
    let mut target = bare::<u8>(&stream, text.as_ptr() as u64, 4);
    assert_fails(stream.memcpy_htod(&[0xff; 4], &mut target), UNKNOWN);
    assert_fails(
        stream.memcpy_dtod(&stream.clone_htod(&[0xff; 4])?, &mut target),
        UNKNOWN,
    );
    assert_fails(stream.memset_zeros(&mut target), UNKNOWN);
    assert_fails(stream.clone_dtoh(&target), UNKNOWN);
    assert_fails(stream.clone_dtod(&target), UNKNOWN);
    assert_fails(stream.memcpy_dtoh(&target, &mut [0; 4]), UNKNOWN);
    stream.synchronize()?;
    assert_eq!(text, "text");
    Ok(())
}

fn libraries_refuse_the_host_s_memory() -> Outcome {
    let (stream, values) = (stream()?, [1.0f32; 4]);
    let mut host = bare::<f32>(&stream, values.as_ptr() as u64, 4);
    assert_fails(
        CudaRng::new(1, stream.clone())?.fill_with_uniform(&mut host),
        UNKNOWN,
    );
    let rank = Comm::from_devices(vec![stream.clone()])?.remove(0);
    assert_fails(rank.all_reduce_in_place(&mut host, &ReduceOp::Sum), UNKNOWN);
    let plan = CudaFft::plan_1d(4, cufftType::CUFFT_R2C, 1, stream.clone())?;
    assert_fails(
        plan.exec_r2c(&host, &mut stream.alloc_zeros::<float2>(3)?),
        UNKNOWN,
    );
    let blas = CudaBlas::new(stream.clone())?;
    // SAFETY: there are 4 elements.
    assert_fails(
        unsafe { blas.asum(AsumConfig { n: 4, incx: 1 }, &host, &mut 0.0) },
        UNKNOWN,
    );
    Ok(())
}

fn pinned_and_unified_memory_need_a_borrow() -> Outcome {
    let stream = stream()?;
    let context = stream.context();
    // SAFETY: zero bytes are a `u32`.
    let (pinned, unified) = unsafe {
        (
            context.alloc_pinned::<u32>(1)?,
            context.alloc_unified::<u32>(1, true)?,
        )
    };
    let addresses = [pinned.as_ptr()? as u64, unified.device_ptr(&stream).0];
    let lent = [pinned.as_slice()?, unified.as_slice()?];
    for address in addresses {
        assert_fails(
            stream.memcpy_htod(&[7u32], &mut bare(&stream, address, 1)),
            UNKNOWN,
        );
    }
    assert_eq!(lent, [[0]; 2]);
    Ok(())
}

fn bools_are_checked() -> Outcome {
    let stream = stream()?;
    let (mut bytes, mut flags) = (stream.clone_htod(&[1u8, 2])?, stream.clone_htod(&[false])?);
    let words = ["the byte 2, which is no bool"];
    assert_eq!(stream.clone_dtoh(&cast::<bool, _>(&mut bytes, 0))?, [true]);
    assert_fails(stream.clone_dtoh(&cast::<bool, _>(&mut bytes, 1)), &words);
    assert_fails(
        stream.memcpy_dtod(&cast::<bool, _>(&mut bytes, 1), &mut flags),
        &words,
    );
    let address = bytes.device_ptr(&stream).0;
    assert_fails(
        stream.clone_dtoh(&bare::<bool>(&stream, address, 2)),
        &words,
    );
    assert_fails(
        stream.clone_dtoh(&bare::<[bool; 2]>(&stream, address, 1)),
        &["known to be a [bool; 2]"],
    );

    let (words, address) = (["known to be a bool"], flags.device_ptr(&stream).0);
    assert_fails(stream.memcpy_htod(&[2u8], &mut cast(&mut flags, 0)), &words);
    assert_fails(
        stream.memcpy_htod(&[2u8], &mut bare(&stream, address, 1)),
        &words,
    );
    stream.memcpy_htod(&[true], &mut bare(&stream, address, 1))?;
    assert_eq!(stream.clone_dtoh(&cast::<u8, _>(&mut flags, 0))?, [1]);
    Ok(())
}

fn types_with_rules_are_kept_apart() -> Outcome {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(u16)]
    enum Side {
        Left = 1,
        Right = 2,
    }
    // SAFETY: it is a `u16`.
    unsafe impl DeviceRepr for Side {}

    let stream = stream()?;
    let mut sides = stream.clone_htod(&[Side::Left, Side::Right])?;
    let mut numbers = stream.clone_htod(&[9u16, 9])?;
    let words = ["known to be a", "Side"];
    assert_eq!(
        stream.clone_dtoh(&cast::<Side, _>(&mut sides, 2))?,
        [Side::Right]
    );
    assert_fails(stream.clone_dtoh(&cast::<Side, _>(&mut sides, 1)), &words);
    assert_fails(stream.clone_dtoh(&cast::<Side, _>(&mut numbers, 0)), &words);
    assert_fails(
        stream.memset_zeros(&mut cast::<u16, _>(&mut sides, 0)),
        &words,
    );
    let address = sides.device_ptr(&stream).0;
    assert_fails(
        stream.memcpy_htod(&[Side::Left], &mut bare(&stream, address, 1)),
        UNKNOWN,
    );
    stream.memcpy_htod(&[Side::Right], &mut cast(&mut numbers, 0))?;
    assert_eq!(
        stream.clone_dtoh(&cast::<[[u8; 2]; 2], _>(&mut numbers, 0))?,
        [[[2, 0], [9, 0]]]
    );
    assert_fails(
        stream.clone_dtoh(&bare::<[Side; 0]>(&stream, 0, 1)),
        &["no size"],
    );
    Ok(())
}

fn an_address_ends_with_its_slice() -> Outcome {
    let stream = stream()?;
    let slice = stream.clone_htod(&[1u32, 2])?;
    let second = bare::<u32>(&stream, slice.device_ptr(&stream).0 + 4, 1);
    assert_eq!(stream.clone_dtoh(&second)?, [2]);
    let buffer = hip::Buffer::from(slice);
    assert_fails(stream.clone_dtoh(&second), UNKNOWN);
    drop(buffer);
    Ok(())
}

fn a_bare_address_is_ordered_and_kept_alive() -> Outcome {
    let (first, second) = (stream()?, stream()?);
    let (mut slice, mut copy) = (first.clone_htod(&[1u32])?, first.alloc_zeros::<u32>(1)?);
    let same = bare::<u32>(&first, slice.device_ptr(&first).0, 1);
    first.memcpy_dtod(&first.clone_htod(&[2])?, &mut slice)?;
    assert_eq!(second.clone_dtoh(&same)?, [2]);

    let graph = capture(&first, || Ok(first.memcpy_dtod(&same, &mut copy)?))?;
    drop(slice);
    // This would get the slice's memory, if that were free.
    let _other = first.clone_htod(&[100u32])?;
    graph.launch()?;
    assert_eq!(first.clone_dtoh(&copy)?, [2]);
    Ok(())
}

fn raw_allocations_are_reachable_until_freed() -> Outcome {
    let stream = stream()?;
    // SAFETY: it is written before it is read.
    let allocated = unsafe { result::malloc_sync(8) }?;
    for address in [allocated, stream.alloc_zeros::<u8>(8)?.leak()] {
        let mut raw = bare::<f32>(&stream, address, 2);
        stream.memcpy_htod(&[1.0, 2.0], &mut raw)?;
        assert_eq!(stream.clone_dtoh(&raw)?, [1.0, 2.0]);
        assert_fails(
            stream.clone_dtoh(&bare::<f32>(&stream, address, 3)),
            &["past the end"],
        );
        // SAFETY: it is ours, and idle.
        unsafe { result::free_sync(address) }?;
        assert_fails(stream.clone_dtoh(&raw), UNKNOWN);
    }
    Ok(())
}

fn operands_do_not_overlap() -> Outcome {
    let stream = stream()?;
    let mut slice = stream.clone_htod(&[1u32, 2, 3])?;
    let tail = bare::<u32>(&stream, slice.device_ptr(&stream).0 + 4, 2);
    assert_fails(stream.memcpy_dtod(&tail, &mut slice), &["overlap"]);
    let rank = Comm::from_devices(vec![stream.clone()])?.remove(0);
    assert_fails(
        rank.all_reduce(&tail, &mut slice, &ReduceOp::Sum),
        &["overlap"],
    );
    Ok(())
}
