//! References to pinned and unified memory, while graphs that use it are launched.

use std::sync::Arc;

use cudarc::driver::{
    CudaGraph, CudaSlice, CudaStream, DeviceRepr, PinnedHostSlice, PushKernelArg, ValidAsZeroBits,
};
use testkit::Outcome;

use crate::guarantees::capture;
use crate::{Result, assert_fails, block, kernel, load, stream};

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        a_launch_leaves_a_shared_reference_as_it_is,
        a_launch_leaves_a_mutable_reference_as_it_is,
        a_loop_feeds_a_graph_and_reads_it,
        a_graph_updates_unified_memory_in_place,
        a_write_after_the_launch_is_an_error,
        other_work_sees_what_was_written,
        a_launch_takes_only_numbers_from_a_loan,
        only_a_living_graph_costs_a_copy,
        snapshots_are_bounded,
    ]
}

fn pinned<T: DeviceRepr + ValidAsZeroBits>(
    stream: &CudaStream,
    len: usize,
) -> Result<PinnedHostSlice<T>> {
    // SAFETY: zero bytes are a `T`.
    Ok(unsafe { stream.context().alloc_pinned_with_flags(len, 0) }?)
}

/// A slice that holds 1, and a graph that copies it to pinned memory.
fn download(stream: &Arc<CudaStream>) -> Result<(CudaSlice<u32>, PinnedHostSlice<u32>, CudaGraph)> {
    let (slice, mut host) = (stream.clone_htod(&[1])?, pinned(stream, 1)?);
    let graph = capture(stream, || Ok(stream.memcpy_dtoh(&slice, &mut host)?))?;
    Ok((slice, host, graph))
}

/// A slice, and a graph that copies pinned memory to it.
fn upload<T: DeviceRepr + ValidAsZeroBits>(
    stream: &Arc<CudaStream>,
) -> Result<(CudaSlice<T>, PinnedHostSlice<T>, CudaGraph)> {
    let (mut slice, host) = (stream.alloc_zeros(1)?, pinned(stream, 1)?);
    let graph = capture(stream, || Ok(stream.memcpy_htod(&host, &mut slice)?))?;
    Ok((slice, host, graph))
}

fn a_launch_leaves_a_shared_reference_as_it_is() -> Outcome {
    let stream = stream()?;
    let (mut slice, host, graph) = download(&stream)?;
    let before = host.as_slice()?;
    graph.launch()?;
    let between = host.as_slice()?;
    stream.memcpy_htod(&[2], &mut slice)?;
    graph.as_hip().replay(stream.as_hip())?;
    assert_eq!([before, between, host.as_slice()?], [[0], [1], [2]]);
    Ok(())
}

fn a_launch_leaves_a_mutable_reference_as_it_is() -> Outcome {
    let stream = stream()?;
    let (_slice, mut host, graph) = download(&stream)?;
    let values = host.as_mut_slice()?;
    values[0] = 9;
    graph.launch()?;
    stream.synchronize()?;
    assert_eq!(values, [9]);
    assert_eq!(host.as_slice()?, [1]);
    Ok(())
}

fn a_loop_feeds_a_graph_and_reads_it() -> Outcome {
    let stream = stream()?;
    let (mut input, mut output) = (pinned::<u32>(&stream, 2)?, pinned(&stream, 2)?);
    let mut slice = stream.alloc_zeros(2)?;
    let graph = capture(&stream, || {
        stream.memcpy_htod(&input, &mut slice)?;
        Ok(stream.memcpy_dtoh(&slice, &mut output)?)
    })?;
    for step in 1..20 {
        input.as_mut_slice()?[1] += 1;
        graph.launch()?;
        assert_eq!(output.as_slice()?, [0, step]);
    }
    input.as_mut_slice()?[0] = 5;
    drop(input);
    graph.launch()?;
    assert_eq!(output.as_slice()?, [5, 19]);
    Ok(())
}

fn a_graph_updates_unified_memory_in_place() -> Outcome {
    let stream = stream()?;
    let add = load(&stream, kernel("", "int", "data[t] += 1;")?)?;
    // SAFETY: zero bytes are an `i32`.
    let mut unified = unsafe { stream.context().alloc_unified::<i32>(1, true) }?;
    let graph = capture(&stream, || {
        // SAFETY: the kernel updates 1 element.
        unsafe {
            stream
                .launch_builder(&add)
                .arg(&mut unified)
                .launch(block(1))
        }?;
        Ok(())
    })?;
    let values = unified.as_mut_slice()?;
    values[0] = 10;
    graph.launch().and(graph.launch())?;
    stream.synchronize()?;
    assert_eq!(values, [10]);
    let earlier = unified.as_slice()?;
    graph.launch()?;
    assert_eq!([earlier, unified.as_slice()?], [[12], [13]]);
    Ok(())
}

fn a_write_after_the_launch_is_an_error() -> Outcome {
    let stream = stream()?;
    let (slice, mut host, graph) = upload::<u32>(&stream)?;
    let values = host.as_mut_slice()?;
    values[0] = 1;
    graph.launch()?;
    values[0] = 2;
    assert_eq!(stream.clone_dtoh(&slice)?, [1]);
    assert_fails(host.as_slice(), &["came after a graph's launch"]);
    assert_eq!(host.as_slice()?, [1]);
    Ok(())
}

fn other_work_sees_what_was_written() -> Outcome {
    let stream = stream()?;
    let (_slice, mut host, _graph) = upload::<u32>(&stream)?;
    for value in 1..4 {
        host.as_mut_slice()?[0] = value;
        assert_eq!(stream.clone_dtoh(&stream.clone_htod(&host)?)?, [value]);
    }
    host.as_mut_slice()?[0] = 7;
    assert_eq!(*hip::PinnedBuffer::from(host).read()?, [7]);
    Ok(())
}

fn a_launch_takes_only_numbers_from_a_loan() -> Outcome {
    #[derive(Debug, PartialEq)]
    #[repr(u16)]
    enum Step {
        Stay = 0,
        Jump = 0x101,
    }
    // SAFETY: it is a `u16`.
    unsafe impl DeviceRepr for Step {}
    // SAFETY: zero is `Stay`.
    unsafe impl ValidAsZeroBits for Step {}

    let stream = stream()?;
    let (slice, mut host, graph) = upload::<Step>(&stream)?;
    host.as_mut_slice()?[0] = Step::Jump;
    assert_fails(graph.launch(), &["not plain numbers", "call as_slice"]);
    assert_eq!(stream.clone_dtoh(&slice)?, [Step::Stay]);
    host.as_slice()?;
    graph.launch()?;
    assert_eq!(stream.clone_dtoh(&slice)?, [Step::Jump]);
    Ok(())
}

fn only_a_living_graph_costs_a_copy() -> Outcome {
    let stream = stream()?;
    let (_slice, mut host, graph) = download(&stream)?;
    let (memory, snapshot) = (host.as_ptr()?, host.as_slice()?.as_ptr());
    assert!(snapshot != memory && snapshot == host.as_slice()?.as_ptr());
    drop(graph);
    assert_eq!(host.as_slice()?.as_ptr(), memory);
    assert_eq!(host.as_mut_slice()?.as_ptr(), memory);

    let (_slice, host, _graph) = upload::<u32>(&stream)?;
    assert_eq!(host.as_slice()?.as_ptr(), host.as_ptr()?);
    Ok(())
}

fn snapshots_are_bounded() -> Outcome {
    let stream = stream()?;
    let (mut slice, mut host) = (stream.alloc_zeros::<u8>(1)?, pinned(&stream, 64 << 20)?);
    let graph = capture(&stream, || Ok(stream.memcpy_dtoh(&slice, &mut host)?))?;
    for step in 0..=16 {
        stream.memcpy_htod(&[step], &mut slice)?;
        graph.launch()?;
        match step {
            16 => assert_fails(host.as_slice(), &["16 snapshots", "as_mut_ptr"]),
            _ => assert_eq!(host.as_slice()?[0], step),
        }
    }
    host.as_mut_ptr()?;
    assert_eq!(host.as_slice()?[0], 16);
    Ok(())
}
