//! The `hip` crate's guarantees, behind cudarc's signatures.

use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult, CUstreamCaptureMode};
use cudarc::driver::{
    CudaGraph, CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, DriverError,
    PushKernelArg, SyncOnDrop, result,
};
use testkit::Outcome;

use crate::{Result, assert_fails, block, kernel, load, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        short_copies_are_errors,
        a_longer_target_keeps_its_tail,
        small_uploads_are_taken_at_once,
        small_uploads_do_not_wait,
        ranges_never_wrap,
        streams_take_turns_with_tracking_off,
        raw_work_is_ordered_by_its_guard,
        pinned_reads_wait,
        unified_reads_wait,
        a_shared_unified_view_is_not_written,
        graphs_keep_their_slices_and_kernels,
        a_capture_refuses_plain_host_memory,
        launches_check_their_arguments,
        an_empty_slice_is_a_null_pointer,
        foreign_pointers_are_checked,
        views_of_one_variable_do_not_overlap_in_a_copy,
        no_name_of_a_variable_ends_the_process,
        leaked_slices_can_be_freed,
        errors_name_their_cause,
        cpu_only(launches_record_no_events),
    ]
}

pub(crate) fn capture(
    stream: &Arc<CudaStream>,
    work: impl FnOnce() -> Outcome,
) -> Result<CudaGraph> {
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    let recorded = work();
    let graph = stream.end_capture(sys::CUgraphInstantiate_flags(0))?;
    recorded.map(|()| graph.expect("a capture gives a graph"))
}

fn short_copies_are_errors() -> Outcome {
    let stream = stream()?;
    let (long, mut short) = (
        stream.clone_htod(&[1u32; 4])?,
        stream.clone_htod(&[7u32; 3])?,
    );
    let words = ["INVALID_VALUE", "4 elements has room for 3"];
    assert_fails(stream.memcpy_dtod(&long, &mut short), &words);
    assert_fails(stream.memcpy_htod(&[1; 4], &mut short), &words);
    assert_fails(stream.memcpy_dtoh(&long, &mut [0; 3]), &words);
    assert_eq!(stream.clone_dtoh(&short)?, [7; 3]);
    assert_fails(stream.alloc_zeros::<u64>(usize::MAX / 4), &["overflows"]);
    Ok(())
}

fn a_longer_target_keeps_its_tail() -> Outcome {
    let stream = stream()?;
    let (slice, mut host) = (stream.clone_htod(&[1u16, 2, 3, 4])?, [9; 4]);
    stream.memcpy_dtoh(&slice.slice(1..3), &mut host)?;
    assert_eq!(host, [2, 3, 9, 9]);
    Ok(())
}

fn ranges_never_wrap() -> Outcome {
    let slice = stream()?.alloc_zeros::<u64>(4)?;
    assert!(slice.try_slice(..=usize::MAX).is_none() && slice.try_slice(5..).is_none());
    assert!(slice.try_slice(1 << 61..(1 << 61) + 1).is_none());
    // SAFETY: the view is not used.
    assert!(unsafe { slice.transmute::<u64>(1 << 61) }.is_none());
    assert_eq!(
        slice
            .as_view()
            .chunks_exact(2)
            .map(|it| it.len())
            .collect::<Vec<_>>(),
        [2, 2]
    );
    Ok(())
}

fn streams_take_turns_with_tracking_off() -> Outcome {
    let (first, second) = (stream()?, stream()?);
    // SAFETY: the port asks for nothing.
    unsafe { first.context().disable_event_tracking() };
    let twice = load(&first, kernel("", "int", "data[t] *= 2;")?)?;
    let mut slice = first.clone_htod(&[1, 2])?;
    for stream in [&first, &second, &first] {
        // SAFETY: the kernel updates 2 elements.
        unsafe {
            stream
                .launch_builder(&twice)
                .arg(&mut slice)
                .launch(block(2))
        }?;
    }
    assert_eq!(second.clone_dtoh(&slice)?, [8, 16]);
    Ok(())
}

fn raw_work_is_ordered_by_its_guard() -> Outcome {
    let (first, second) = (stream()?, stream()?);
    let mut slice = first.alloc_zeros::<u8>(4)?;
    let (address, guard) = slice.device_ptr_mut(&second);
    // Only the guard's end can tell that work came after this.
    second.synchronize()?;
    // SAFETY: the slice has 4 bytes, and is lent to this stream.
    unsafe { result::memset_d8_async(address, 5, 4, second.cu_stream()) }?;
    drop(guard);
    assert_eq!(first.clone_dtoh(&slice)?, [5; 4]);
    Ok(())
}

fn small_uploads_are_taken_at_once() -> Outcome {
    let stream = stream()?;
    load(&stream, kernel("", "int", "")?)?;
    for len in [1, 7, 8, 255, 256, 257] {
        let mut values = Vec::from_iter((1..=len).map(|it| it as u8));
        let expected = [&[0][..], &values, &vec![0; 299 - len]].concat();
        let mut target = stream.alloc_zeros::<u8>(300)?;
        stream.memcpy_htod(&values, &mut target.slice_mut(1..))?;
        values.fill(9);
        assert_eq!(stream.fork()?.clone_dtoh(&target)?, expected);
    }
    Ok(())
}

/// A wait for the stream would outlast the callback's timeout.
fn small_uploads_do_not_wait() -> Outcome {
    let stream = stream()?;
    load(&stream, kernel("", "int", "")?)?;
    let (release, held) = std::sync::mpsc::channel();
    let (report, released) = std::sync::mpsc::channel();
    let mut target = stream.clone_htod(&[0usize; 4])?;
    let hold = move || _ = report.send(held.recv_timeout(std::time::Duration::from_secs(20)));
    stream.as_hip().enqueue_callback(hold)?;
    stream.memcpy_htod(&[1, 2, 3, 4], &mut target)?;
    release.send(()).ok();
    assert_eq!(stream.clone_dtoh(&target)?, [1, 2, 3, 4]);
    assert_eq!(released.recv()?, Ok(()));
    Ok(())
}

fn pinned_reads_wait() -> Outcome {
    let stream = stream()?;
    let mut slice = stream.clone_htod(&[1u32, 2])?;
    // SAFETY: zero bytes are a `u32`.
    let mut pinned = unsafe { stream.context().alloc_pinned::<u32>(2) }?;
    stream.memcpy_dtoh(&slice, &mut pinned)?;
    assert_eq!(pinned.as_slice()?, [1, 2]);

    pinned.as_mut_slice()?.fill(3);
    stream.memcpy_htod(&pinned, &mut slice)?;
    pinned.as_mut_slice()?.fill(4);
    assert_eq!(stream.clone_dtoh(&slice)?, [3, 3]);

    let graph = capture(&stream, || Ok(stream.memcpy_dtoh(&slice, &mut pinned)?))?;
    graph.launch()?;
    assert_eq!(pinned.as_slice()?, [3, 3]);
    Ok(())
}

fn unified_reads_wait() -> Outcome {
    let stream = stream()?;
    // SAFETY: zero bytes are a `u32`.
    let mut unified = unsafe { stream.context().alloc_unified::<u32>(3, true) }?;
    stream.memcpy_dtod(&stream.clone_htod(&[5, 6])?, &mut unified.slice_mut(1..))?;
    assert_eq!(unified.as_slice()?, [0, 5, 6]);
    Ok(())
}

fn a_shared_unified_view_is_not_written() -> Outcome {
    let stream = stream()?;
    // SAFETY: zero bytes are a `u32`.
    let unified = unsafe { stream.context().alloc_unified::<u32>(1, true) }?;
    assert_fails(
        stream.memcpy_dtoh(&stream.clone_htod(&[5])?, &mut unified.as_view()),
        &["slice_mut"],
    );
    Ok(())
}

fn graphs_keep_their_slices_and_kernels() -> Outcome {
    let stream = stream()?;
    let add = load(&stream, kernel("", "int", "data[t] += 1;")?)?;
    let (mut counter, mut copy) = (stream.clone_htod(&[10])?, stream.alloc_zeros::<i32>(1)?);
    let graph = capture(&stream, || {
        // SAFETY: the kernel updates 1 element.
        unsafe {
            stream
                .launch_builder(&add)
                .arg(&mut counter)
                .launch(block(1))
        }?;
        Ok(stream.memcpy_dtod(&counter.try_clone()?, &mut copy)?)
    })?;
    drop((counter, add));
    // This would get the counter's memory, if that were free.
    let other = stream.clone_htod(&[-100])?;
    graph.launch().and(graph.launch())?;
    assert_eq!(
        [stream.clone_dtoh(&copy)?, stream.clone_dtoh(&other)?],
        [[12], [-100]]
    );
    Ok(())
}

fn a_capture_refuses_plain_host_memory() -> Outcome {
    let stream = stream()?;
    let mut slice = stream.clone_htod(&[1u8])?;
    let graph = capture(&stream, || {
        assert_fails(
            stream.memcpy_htod(&[2], &mut slice),
            &["CAPTURE_UNSUPPORTED", "PinnedHostSlice"],
        );
        let (address, _guard) = slice.device_ptr_mut(&stream);
        // SAFETY: the slice has 1 byte, and is lent to this stream.
        Ok(unsafe { result::memset_d8_async(address, 3, 1, stream.cu_stream()) }?)
    })?;
    assert_eq!(stream.clone_dtoh(&slice)?, [1]);
    graph.launch()?;
    assert_eq!(stream.clone_dtoh(&slice)?, [3]);
    Ok(())
}

fn launches_check_their_arguments() -> Outcome {
    let stream = stream()?;
    let idle = load(&stream, kernel("", "int", "")?)?;
    // SAFETY: the kernel does nothing.
    unsafe {
        assert_fails(
            stream.launch_builder(&idle).launch(block(1)),
            &["takes 1 arguments, not 0"],
        );
        assert_fails(
            stream.launch_builder(&idle).arg(&0u32).launch(block(1)),
            &["argument 1", "only 4 bytes"],
        );
        assert_fails(
            stream
                .launch_builder(&idle)
                .arg(&0usize)
                .launch(block(2048)),
            &["a block of"],
        );
        stream
            .launch_builder(&idle)
            .arg(&0usize)
            .arg(&1u8)
            .launch(block(1))?;
    }
    Ok(stream.synchronize()?)
}

fn an_empty_slice_is_a_null_pointer() -> Outcome {
    let stream = stream()?;
    let empty = stream.null::<f32>()?;
    assert_eq!(empty.device_ptr(&stream).0, 0);
    assert!(stream.clone_dtoh(&empty.try_clone()?)?.is_empty());
    Ok(())
}

/// Another crate's slice: `len` elements from the start of one of ours.
struct Foreign {
    inner: CudaSlice<u32>,
    len: usize,
    /// Whether it passes on the guard of `inner`, or waits.
    forwards: bool,
}

impl DeviceSlice<u32> for Foreign {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.inner.stream()
    }
}

impl DevicePtr<u32> for Foreign {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        let (address, guard) = self.inner.device_ptr(stream);
        (
            address,
            if self.forwards {
                guard
            } else {
                SyncOnDrop::sync_stream(stream)
            },
        )
    }
}

impl DevicePtrMut<u32> for Foreign {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.device_ptr(stream)
    }
}

fn foreign_pointers_are_checked() -> Outcome {
    let stream = stream()?;
    let inner = stream.slice_from_hip(stream.as_hip().upload(&[1, 2, 3])?);
    let mut foreign = Foreign {
        inner,
        len: 2,
        forwards: true,
    };
    assert_eq!(stream.clone_dtoh(&foreign)?, [1, 2]);
    assert_fails(stream.memset_zeros(&mut foreign), &["only reads"]);
    foreign.len = 4;
    assert_fails(
        stream.clone_dtoh(&foreign),
        &["16 bytes", "outside the slice"],
    );

    (foreign.len, foreign.forwards) = (2, false);
    stream.memset_zeros(&mut foreign)?;
    assert_eq!(stream.clone_dtoh(&foreign.inner)?, [0, 0, 3]);
    foreign.len = 1 << 24;
    assert_fails(
        stream.memset_zeros(&mut foreign),
        &["past the end of their allocation"],
    );
    Ok(())
}

fn views_of_one_variable_do_not_overlap_in_a_copy() -> Outcome {
    let (first, second) = (stream()?, stream()?);
    let code = kernel(
        "__device__ unsigned char table[4];",
        "int",
        "data[t] = table[t];",
    )?;
    let module = first.context().load_module(code)?;
    let (mut one, other) = (
        module.get_global("table", &first)?,
        module.get_global("table", &second)?,
    );
    first.memcpy_htod(&[1, 2, 3, 4], &mut one)?;
    assert_fails(
        first.memcpy_dtod(&other.slice(..3), &mut one.slice_mut(1..)),
        &["overlap"],
    );
    first.memcpy_dtod(&other.slice(..2), &mut one.slice_mut(2..))?;
    assert_eq!(second.clone_dtoh(&other)?, [1, 2, 1, 2]);
    Ok(())
}

fn no_name_of_a_variable_ends_the_process() -> Outcome {
    let stream = stream()?;
    let head = "extern __device__ const unsigned char table[2] = {1, 2};\n\
        extern __device__ const unsigned char *const start = table;";
    let module = (stream.context()).load_module(kernel(head, "int", "data[t] = table[t];")?)?;
    for name in ["table", "start"] {
        let mut constant = module.get_global(name, &stream)?;
        stream.memset_zeros(&mut constant)?;
        assert_eq!(stream.clone_dtoh(&constant.slice(..2))?, [0, 0]);
    }
    for name in ["kernel.kd", "hip_cpu_state", "_DYNAMIC"] {
        assert_fails(module.get_global(name, &stream), &["NOT_FOUND", name]);
    }
    Ok(())
}

fn leaked_slices_can_be_freed() -> Outcome {
    let stream = stream()?;
    let (address, mut host) = (stream.clone_htod(&[4u8, 5])?.leak(), [0u8; 2]);
    // SAFETY: the memory has 2 bytes, and is ours.
    unsafe {
        result::memcpy_dtoh_async(&mut host, address, stream.cu_stream())?;
        stream.synchronize()?;
        result::free_sync(address)?;
    }
    assert_eq!(host, [4, 5]);
    Ok(())
}

fn errors_name_their_cause() -> Outcome {
    let error = cudarc::driver::CudaContext::new(99).unwrap_err();
    assert_eq!(error, DriverError(CUresult::CUDA_ERROR_INVALID_DEVICE));
    assert_eq!(hip::Error::from(error).kind(), hip::ErrorKind::NoDevice);

    let stream = stream()?;
    stream.context().record_err::<()>(Err(error));
    let elsewhere = std::thread::scope(|scope| {
        scope
            .spawn(|| stream.synchronize().map_err(|it| it.to_string()))
            .join()
    });
    assert_fails(elsewhere.unwrap(), &["INVALID_DEVICE", "no device 99"]);
    Ok(stream.synchronize()?)
}

fn launches_record_no_events() -> Outcome {
    let stream = stream()?;
    let (idle, mut slice) = (
        load(&stream, kernel("", "int", "")?)?,
        stream.alloc_zeros::<i32>(1)?,
    );
    let before = rocm_cpu::total_calls();
    // SAFETY: the kernel does nothing.
    unsafe {
        stream
            .launch_builder(&idle)
            .arg(&mut slice)
            .launch(block(1))
    }?;
    // The launch, and a check of the current device.
    assert_eq!(rocm_cpu::total_calls() - before, 2);
    Ok(())
}
