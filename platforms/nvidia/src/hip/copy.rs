//! Copies and fills. Addresses are unified, so a copy's direction follows from them.

use std::ffi::{c_int, c_void};

use hip_sys::{hipError_t, hipMemcpyKind, hipStream_t};
use rocm_core::Export;

use super::{Outcome, on_device};
use crate::cuda::context::primary;
use crate::cuda::driver::*;

pub(super) fn exports() -> Vec<Export> {
    rocm_core::exports!(hip_sys:
        hipMemcpyAsync, hipMemcpyWithStream, hipMemcpy2DAsync, hipMemcpyPeerAsync, hipMemsetAsync,
        hipMemsetD8Async, hipMemsetD16Async, hipMemsetD32Async, hipMemset2DAsync,
    )
}

/// Queues `work`, unless it is on no elements.
#[inline]
fn unless_empty(count: usize, work: impl FnOnce() -> Outcome) -> hipError_t {
    on_device(|| if count == 0 { Ok(()) } else { work() })
}

fn check_kind(kind: hipMemcpyKind) -> Outcome {
    match kind {
        hipMemcpyKind::hipMemcpyDefault
        | hipMemcpyKind::hipMemcpyHostToHost
        | hipMemcpyKind::hipMemcpyHostToDevice
        | hipMemcpyKind::hipMemcpyDeviceToHost
        | hipMemcpyKind::hipMemcpyDeviceToDevice => Ok(()),
        hipMemcpyKind::hipMemcpyDeviceToDeviceNoCU => Err(hipError_t::hipErrorNotSupported),
        _ => Err(hipError_t::hipErrorInvalidMemcpyDirection),
    }
}

unsafe extern "C" fn hipMemcpyAsync(
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> hipError_t {
    unless_empty(bytes, || {
        check_kind(kind)?;
        // SAFETY: the caller keeps both ranges valid until the copy is done.
        unsafe { cuMemcpyAsync(to, from, bytes, stream) }.check()
    })
}

unsafe extern "C" fn hipMemcpyWithStream(
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> hipError_t {
    unless_empty(bytes, || {
        check_kind(kind)?;
        // SAFETY: both ranges are valid during this call, which outlasts the copy. In a capture
        // the wait fails and invalidates it, so no graph keeps the addresses.
        unsafe {
            cuMemcpyAsync(to, from, bytes, stream).check()?;
            cuStreamSynchronize(stream).check()
        }
    })
}

unsafe extern "C" fn hipMemcpyPeerAsync(
    to: *mut c_void,
    to_device: c_int,
    from: *const c_void,
    from_device: c_int,
    bytes: usize,
    stream: hipStream_t,
) -> hipError_t {
    unless_empty(bytes, || {
        let (to_context, from_context) = (primary(to_device)?, primary(from_device)?);
        // SAFETY: the caller keeps both ranges valid until the copy is done.
        unsafe {
            if to_device == from_device {
                cuMemcpyAsync(to, from, bytes, stream).check()
            } else {
                cuMemcpyPeerAsync(to, to_context, from, from_context, bytes, stream).check()
            }
        }
    })
}

/// Splits `height` rows into bands that the driver's 32-bit pitches and heights can describe, as
/// pairs of the first row and the number of rows. A band of one row needs no pitch.
fn bands(pitch: usize, height: usize) -> impl Iterator<Item = (usize, usize)> {
    const LIMIT: usize = i32::MAX as usize;
    let step = if pitch > LIMIT { 1 } else { LIMIT };
    (0..height)
        .step_by(step)
        .map(move |first| (first, step.min(height - first)))
}

/// Checks that rows do not overlap, and that no offset into them overflows.
fn check_rows(pitch: usize, width: usize, height: usize) -> Outcome {
    if width > pitch {
        return Err(hipError_t::hipErrorInvalidPitchValue);
    }
    let last = pitch.checked_mul(height.saturating_sub(1));
    let end = last.and_then(|last| last.checked_add(width));
    end.map(drop).ok_or(hipError_t::hipErrorInvalidValue)
}

unsafe extern "C" fn hipMemcpy2DAsync(
    to: *mut c_void,
    to_pitch: usize,
    from: *const c_void,
    from_pitch: usize,
    width: usize,
    height: usize,
    kind: hipMemcpyKind,
    stream: hipStream_t,
) -> hipError_t {
    unless_empty(width.min(height), || {
        check_kind(kind)?;
        check_rows(to_pitch, width, height)?;
        check_rows(from_pitch, width, height)?;
        let pitch = to_pitch.max(from_pitch);
        bands(pitch, height).try_for_each(|(first, height)| {
            let to = to.wrapping_byte_add(first * to_pitch);
            let from = from.wrapping_byte_add(first * from_pitch);
            if height == 1 || pitch == width {
                // SAFETY: the caller keeps these rows valid, and there are no gaps between them.
                return unsafe { cuMemcpyAsync(to, from, width * height, stream) }.check();
            }
            let (source, destination) = (Rows::new(from, from_pitch), Rows::new(to, to_pitch));
            let copy = CUDA_MEMCPY2D {
                source,
                destination,
                width,
                height,
            };
            // SAFETY: the caller keeps these rows valid until the copy is done.
            unsafe { cuMemcpy2DAsync_v2(&copy, stream) }.check()
        })
    })
}

unsafe extern "C" fn hipMemset2DAsync(
    to: *mut c_void,
    pitch: usize,
    value: c_int,
    width: usize,
    height: usize,
    stream: hipStream_t,
) -> hipError_t {
    unless_empty(width.min(height), || {
        check_rows(pitch, width, height)?;
        bands(pitch, height).try_for_each(|(first, height)| {
            let to = to.wrapping_byte_add(first * pitch);
            // SAFETY: the caller keeps these rows valid until the fill is done.
            unsafe {
                if height == 1 || pitch == width {
                    cuMemsetD8Async(to, value as u8, width * height, stream).check()
                } else {
                    cuMemsetD2D8Async(to, pitch, value as u8, width, height, stream).check()
                }
            }
        })
    })
}

/// Each row is a HIP fill, the type of its value, and the driver's fill.
macro_rules! fills {
    ($($name:ident($type:ty) => $driver:ident;)*) => {$(
        unsafe extern "C" fn $name(
            to: *mut c_void,
            value: $type,
            count: usize,
            stream: hipStream_t,
        ) -> hipError_t {
            // SAFETY: the caller keeps the range valid until the fill is done.
            unless_empty(count, || unsafe { $driver(to, value as _, count, stream) }.check())
        }
    )*};
}

fills! {
    hipMemsetAsync(c_int) => cuMemsetD8Async;
    hipMemsetD8Async(u8) => cuMemsetD8Async;
    hipMemsetD16Async(u16) => cuMemsetD16Async;
    hipMemsetD32Async(c_int) => cuMemsetD32Async;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_cover_every_row_within_the_drivers_limits() {
        let limit = i32::MAX as usize;
        let split = |pitch, height| bands(pitch, height).collect::<Vec<_>>();
        assert_eq!(split(limit, 5), [(0, 5)]);
        assert_eq!(split(limit + 1, 2), [(0, 1), (1, 1)]);
        assert_eq!(split(2, limit + 3), [(0, limit), (limit, 3)]);
    }

    #[test]
    fn overlapping_and_overflowing_rows_are_refused() {
        assert_eq!(
            check_rows(3, 4, 2),
            Err(hipError_t::hipErrorInvalidPitchValue)
        );
        assert_eq!(
            check_rows(usize::MAX, 1, 2),
            Err(hipError_t::hipErrorInvalidValue)
        );
        assert_eq!(check_rows(usize::MAX, 1, 1), Ok(()));
    }
}
