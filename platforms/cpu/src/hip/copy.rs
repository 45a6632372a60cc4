//! Copies and fills.

use std::ffi::{c_int, c_uchar, c_ushort, c_void};

use hip_sys::{hipError_t, hipMemcpyKind, hipStream_t};
use rocm_core::Export;

use super::{Result, call, ordinal, require};
use crate::engine::memory::{self, Block};
use crate::engine::{self, Access, Stream, Work, capture};
use crate::report::{ReportKind, report};

pub(super) fn exports() -> Vec<Export> {
    entries!(hip_sys by call:
        hipMemcpy, hipMemcpyAsync, hipMemcpyWithStream, hipMemcpy2DAsync, hipMemcpyPeerAsync,
        hipMemsetAsync, hipMemsetD8Async, hipMemsetD16Async, hipMemsetD32Async, hipMemset2DAsync,
    )
}

/// `height` rows of `width` bytes, to be copied between two pitched places.
#[derive(Clone, Copy)]
struct Transfer {
    to: *mut c_void,
    to_pitch: usize,
    from: *const c_void,
    from_pitch: usize,
    width: usize,
    height: usize,
}

impl Transfer {
    fn linear(to: *mut c_void, from: *const c_void, bytes: usize) -> Self {
        Self {
            to,
            to_pitch: bytes,
            from,
            from_pitch: bytes,
            width: bytes,
            height: 1,
        }
    }

    /// Queues the copy, and waits for it if one side is pageable.
    ///
    /// # Safety
    /// A side that is in no allocation is host memory, valid until the copy has run.
    unsafe fn enqueue(self, kind: hipMemcpyKind, stream: Stream) -> Result {
        if self.width == 0 || self.height == 0 {
            return Ok(());
        }
        require(!self.to.is_null() && !self.from.is_null())?;
        let (from_device, to_device) = device_sides(kind)?;
        let read = Access::read(self.from, self.width).repeat(self.height, self.from_pitch);
        let write = Access::write(self.to, self.width).repeat(self.height, self.to_pitch);
        if self.to.cast_const() != self.from && read.overlaps(&write) {
            report(
                ReportKind::Race,
                format_args!("the {read} overlaps the {write}"),
            );
        }
        let sides = [
            (from_device || memory::find(self.from).is_some()).then_some(read),
            (to_device || memory::find(self.to).is_some()).then_some(write),
        ];
        let accesses: Vec<_> = sides.into_iter().flatten().collect();
        let is_pageable = accesses.len() < 2;
        // SAFETY: the engine checks each side that is not pageable, and the caller the others.
        let work = unsafe { Work::new(accesses, move || self.run()) };
        engine::enqueue(stream, work.on_any_device().with_any_memory())?;
        if is_pageable && !stream.is_capturing()? {
            engine::synchronize(stream)?;
        }
        Ok(())
    }

    /// # Safety
    /// Both sides are valid.
    unsafe fn run(self) {
        for row in 0..self.height {
            // SAFETY: the row is within both sides.
            unsafe {
                let from = self.from.add(row * self.from_pitch);
                from.copy_to(self.to.add(row * self.to_pitch), self.width);
            }
        }
    }
}

/// Whether `kind` says that the source, and the destination, is on a device.
fn device_sides(kind: hipMemcpyKind) -> Result<(bool, bool)> {
    Ok(match kind {
        hipMemcpyKind::hipMemcpyDefault | hipMemcpyKind::hipMemcpyHostToHost => (false, false),
        hipMemcpyKind::hipMemcpyHostToDevice => (false, true),
        hipMemcpyKind::hipMemcpyDeviceToHost => (true, false),
        hipMemcpyKind::hipMemcpyDeviceToDevice | hipMemcpyKind::hipMemcpyDeviceToDeviceNoCU => {
            (true, true)
        }
        _ => return Err(hipError_t::hipErrorInvalidMemcpyDirection),
    })
}

/// A copy that returns when it is done, unless it stays within one device.
unsafe fn blocking_copy(transfer: Transfer, kind: hipMemcpyKind, stream: Stream) -> Result {
    // SAFETY: the same contract.
    unsafe { transfer.enqueue(kind, stream) }?;
    let device = |block: Block| block.kind.is_on_device().then_some(block.device);
    let from = memory::find(transfer.from).and_then(device);
    if from.is_none() || from != memory::find(transfer.to).and_then(device) {
        engine::synchronize(stream)?;
    }
    Ok(())
}

unsafe fn hipMemcpy(
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
    kind: hipMemcpyKind,
) -> Result {
    capture::forbid_always().or(Err(hipError_t::hipErrorStreamCaptureImplicit))?;
    // SAFETY: the same contract.
    unsafe { blocking_copy(Transfer::linear(to, from, bytes), kind, Stream::default()) }
}

unsafe fn hipMemcpyWithStream(
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> Result {
    super::stream::check_may_wait(stream)?;
    // SAFETY: the same contract.
    unsafe { blocking_copy(Transfer::linear(to, from, bytes), kind, stream.into()) }
}

unsafe fn hipMemcpyAsync(
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> Result {
    let transfer = Transfer::linear(to, from, bytes);
    // SAFETY: the same contract.
    unsafe { transfer.enqueue(kind, stream.into()) }
}

unsafe fn hipMemcpy2DAsync(
    to: *mut c_void,
    to_pitch: usize,
    from: *const c_void,
    from_pitch: usize,
    width: usize,
    height: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> Result {
    let pitches = width.max(1)..c_int::MAX as usize;
    if !pitches.contains(&to_pitch) || !pitches.contains(&from_pitch) {
        return Err(hipError_t::hipErrorInvalidPitchValue);
    }
    let transfer = Transfer {
        to,
        to_pitch,
        from,
        from_pitch,
        width,
        height,
    };
    // SAFETY: the same contract.
    unsafe { transfer.enqueue(kind, stream.into()) }
}

fn hipMemcpyPeerAsync(
    to: *mut c_void,
    to_device: c_int,
    from: *const c_void,
    from_device: c_int,
    bytes: usize,
    stream: hipStream_t,
) -> Result {
    for (pointer, device) in [(to.cast_const(), to_device), (from, from_device)] {
        let device = ordinal(device)?;
        if memory::find(pointer).is_some_and(|b| b.kind.is_on_device() && b.device != device) {
            report(
                ReportKind::WrongDevice,
                format_args!("{pointer:p} is not on device {device}"),
            );
        }
    }
    let kind = hipMemcpyKind::hipMemcpyDeviceToDevice;
    // SAFETY: with this kind, the engine checks both sides.
    unsafe { Transfer::linear(to, from, bytes).enqueue(kind, stream.into()) }
}

/// Queues a fill of `height` rows, `pitch` bytes apart, with `width` copies of `value` each.
fn fill<T: Copy + 'static>(
    to: *mut c_void,
    value: T,
    [width, height, pitch]: [usize; 3],
    stream: hipStream_t,
) -> Result {
    if width == 0 || height == 0 {
        return Ok(());
    }
    require(!to.is_null())?;
    let access = Access::write(to.cast::<T>(), width).repeat(height, pitch);
    let (size, row_bytes) = (size_of::<T>(), width.saturating_mul(size_of::<T>()));
    let run = move || {
        for row in 0..height {
            // SAFETY: the engine has checked the row, whose filled part doubles with each copy.
            unsafe {
                let row = to.add(row * pitch);
                row.cast::<T>().write_unaligned(value);
                let mut filled = size;
                while filled < row_bytes {
                    let step = filled.min(row_bytes - filled);
                    row.copy_to_nonoverlapping(row.add(filled), step);
                    filled += step;
                }
            }
        }
    };
    // SAFETY: it holds only a pointer and numbers, and writes just what `access` says.
    let work = unsafe { Work::new([access], run) };
    Ok(engine::enqueue(stream, work.on_any_device())?)
}

fn hipMemsetAsync(to: *mut c_void, value: c_int, bytes: usize, stream: hipStream_t) -> Result {
    fill(to, value as u8, [bytes, 1, 0], stream)
}

fn hipMemsetD8Async(to: *mut c_void, value: c_uchar, count: usize, stream: hipStream_t) -> Result {
    fill(to, value, [count, 1, 0], stream)
}

fn hipMemsetD16Async(
    to: *mut c_void,
    value: c_ushort,
    count: usize,
    stream: hipStream_t,
) -> Result {
    fill(to, value, [count, 1, 0], stream)
}

fn hipMemsetD32Async(to: *mut c_void, value: c_int, count: usize, stream: hipStream_t) -> Result {
    fill(to, value, [count, 1, 0], stream)
}

fn hipMemset2DAsync(
    to: *mut c_void,
    pitch: usize,
    value: c_int,
    width: usize,
    height: usize,
    stream: hipStream_t,
) -> Result {
    require(width <= pitch)?;
    fill(to, value as u8, [width, height, pitch], stream)
}
