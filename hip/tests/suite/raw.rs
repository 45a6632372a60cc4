//! Handles in and out.

use hip::interop::output;
use hip::{Buffer, Device, ErrorKind, PinnedBuffer, Stream, call, sys};
use testkit::Outcome;

use crate::support::stream;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        buffers_go_out_and_come_back,
        foreign_streams_are_ordered_like_ours,
        c_code_can_wait_for_an_event,
        buffers_export_as_dma_bufs,
    ]
}

fn buffers_go_out_and_come_back() -> Outcome {
    let [a, b] = crate::support::streams()?;
    let device = a.device();
    let (start, len) = a.full(4, 7u32)?.into_raw().map_err(|(_, error)| error)?;
    // SAFETY: the memory is ours and idle, and the borrow ends before it is owned again.
    let owned = unsafe {
        let mut borrowed = Buffer::borrow_raw(&device, start.add(1), 2);
        b.fill(&mut borrowed, 8)?;
        borrowed.into_raw().map_err(|(_, error)| error)?;
        Buffer::from_raw(&device, start, len)
    };
    assert_eq!(a.download(&owned)?, [7, 8, 8, 7]);

    let pinned = PinnedBuffer::from_slice(&device, &[1u8, 2])?;
    let (start, len) = pinned.into_raw().map_err(|(_, error)| error)?;
    // SAFETY: the memory is ours, idle, and from `hipHostMalloc`.
    let pinned = unsafe { PinnedBuffer::from_raw(&device, start, len) };
    assert_eq!(*pinned.read()?, [1, 2]);
    Ok(())
}

fn foreign_streams_are_ordered_like_ours() -> Outcome {
    let ours = stream()?;
    let device = ours.device();
    // SAFETY: on success the call has written its one output.
    let create = || unsafe { output(|out| call!(sys::hipStreamCreateWithFlags(out, 0))) };
    let lent = create()?;
    // SAFETY: the streams are of this device, and `lent` is destroyed after its borrower.
    let foreign = unsafe {
        let null = Stream::borrow_raw(&device, std::ptr::null_mut());
        [
            Stream::from_raw(&device, create()?),
            Stream::borrow_raw(&device, lent),
            null,
        ]
    };
    let mut buffer = ours.zeros::<u32>(3)?;
    let deferring = hip::interop::DeferFrees::begin();
    for (stream, element) in foreign.into_iter().zip(buffer.chunks_mut(1)?) {
        stream.fill(element, 1)?;
    }
    // SAFETY: the stream is ours again.
    unsafe { call!(sys::hipStreamDestroy(lent)) }?;
    drop(deferring);
    assert_eq!(ours.download(&buffer)?, [1; 3]);
    Ok(ours.synchronize()?)
}

fn c_code_can_wait_for_an_event() -> Outcome {
    let stream = stream()?;
    let (source, mut pinned) = (
        stream.full(4, 1u8)?,
        PinnedBuffer::zeros(&stream.device(), 4)?,
    );
    stream.copy(&source, &mut pinned)?;
    let event = stream.record()?;
    // SAFETY: the event is alive, and once it has happened the copy is done.
    let first =
        unsafe { call!(sys::hipEventSynchronize(event.as_raw())).map(|()| *pinned.as_raw()) }?;
    assert_eq!(first, 1);
    Ok(())
}

fn buffers_export_as_dma_bufs() -> Outcome {
    let buffer = Device::best()?.new_stream()?.zeros::<u8>(1 << 21)?;
    // SAFETY: the descriptor goes to nobody.
    match unsafe { buffer.export_dma_buf() } {
        Err(error) if error.kind() == ErrorKind::Unsupported => testkit::skip(error),
        descriptor => {
            assert!(std::fs::File::from(descriptor?).metadata()?.len() >= 1 << 21);
            Ok(())
        }
    }
}
