//! Copying between any two layouts with as few of HIP's linear and pitched copies as will do.

use std::ffi::c_void;

use hip_sys as sys;

use crate::tensor::Layout;
use crate::work::{Place, Submission, Tracker};
use crate::{Device, Error, ErrorKind, Result, call};

/// One end of a copy: the address of the first element, and where the others lie.
pub(super) struct End<'a, T, const N: usize> {
    pub(super) first: *mut T,
    pub(super) layout: &'a Layout<N>,
}

/// An axis of a copy, with strides in bytes.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    from: isize,
    to: isize,
}

const UNIT: Axis = Axis {
    len: 1,
    from: 0,
    to: 0,
};

/// The most rows of one call. HIP's kernel copies 16 per block along a grid's y axis, and gfx12
/// numbers those blocks in 16 bits, so rows past 2^20 would be left out.
const MOST_ROWS: usize = 1 << 19;

/// The devices of a copy from one's memory to another's.
#[derive(Clone, Copy)]
pub(super) struct Peers {
    pub(super) from: Device,
    pub(super) to: Device,
}

/// What one HIP call copies: `rows.len` runs of `width` bytes.
struct Block {
    width: usize,
    rows: Axis,
    peers: Option<Peers>,
    stream: sys::hipStream_t,
}

/// Keeps copies of another device's memory out of a graph. HIP runs a peer copy at once instead
/// of capturing it, and replays a pitched one on that device's null stream, where nothing waits.
pub(super) fn check_capturable(work: &Submission<'_>, memory: &Tracker) -> Result<()> {
    let (own, other) = (work.queue().device, memory.device);
    let on_device = matches!(memory.place, Place::Device | Place::Private);
    if !work.is_captured() || !on_device || own == other {
        return Ok(());
    }
    let message = format_args!("a capture on {own} cannot copy or fill memory on {other}");
    Err(Error::new(ErrorKind::Capture, message).with_hint("do it before or after the replay"))
}

/// Queues a copy between two arrays of the same shape.
///
/// # Safety
/// Until the work is done, `from` stays readable and `to` writable, and nothing else writes them.
/// No element of `to` coincides with another, or with one of `from`.
pub(super) unsafe fn copy<T, const N: usize>(
    work: &Submission<'_>,
    from: End<'_, T, N>,
    to: End<'_, T, N>,
    peers: Option<Peers>,
) -> Result<()> {
    if to.layout.is_empty() {
        return Ok(());
    }
    let (mut source, mut target) = (from.first.cast::<c_void>(), to.first.cast::<c_void>());
    let size = size_of::<T>() as isize;
    let mut axes: [Axis; N] = std::array::from_fn(|axis| match to.layout.shape[axis] {
        1 => UNIT,
        len => Axis {
            len,
            from: from.layout.strides[axis] * size,
            to: to.layout.strides[axis] * size,
        },
    });
    for axis in axes.iter_mut().filter(|axis| axis.to < 0) {
        let last = axis.len as isize - 1;
        source = source.wrapping_byte_offset(last * axis.from);
        target = target.wrapping_byte_offset(last * axis.to);
        (axis.from, axis.to) = (-axis.from, -axis.to);
    }
    axes.sort_by_key(|axis| axis.to);
    for outer in 1..N {
        let (inner, len) = (axes[outer - 1], axes[outer - 1].len as isize);
        let continues = |inner: isize, outer| inner.checked_mul(len) == Some(outer);
        if len > 1 && continues(inner.from, axes[outer].from) && continues(inner.to, axes[outer].to)
        {
            axes[outer] = Axis {
                len: inner.len * axes[outer].len,
                ..inner
            };
            axes[outer - 1] = UNIT;
        }
    }

    let take = |axis: Option<&mut Axis>| axis.map_or(UNIT, |axis| std::mem::replace(axis, UNIT));
    let run = take(
        axes.iter_mut()
            .find(|axis| axis.from == size && axis.to == size),
    );
    let width = run.len * size_of::<T>();
    let pitches = width..=work.queue().device.properties().max_pitch;
    let is_pitch = |stride| usize::try_from(stride).is_ok_and(|stride| pitches.contains(&stride));
    let pitched = axes
        .iter_mut()
        .filter(|axis| peers.is_none() && is_pitch(axis.from) && is_pitch(axis.to));
    let rows = take(pitched.max_by_key(|axis| axis.len));
    if rows.len > 1
        && let Some(recording) = crate::work::recording()
    {
        recording.note_pitched_copy();
    }
    let block = Block {
        width,
        rows,
        peers,
        stream: work.raw_stream(),
    };
    // SAFETY: the blocks along the remaining axes are exactly the elements of both arrays.
    unsafe { block.copy_along(&axes, source, target) }
}

impl Block {
    /// # Safety
    /// As for [`copy`], for a block at every index of `axes`.
    unsafe fn copy_along(&self, axes: &[Axis], from: *mut c_void, to: *mut c_void) -> Result<()> {
        let Some((outer, inner)) = axes.split_last() else {
            // SAFETY: the caller's promise.
            return unsafe { self.copy(from, to) };
        };
        (0..outer.len as isize).try_for_each(|index| {
            let from = from.wrapping_byte_offset(index * outer.from);
            // SAFETY: the caller's promise, for one index of the outer axis.
            unsafe { self.copy_along(inner, from, to.wrapping_byte_offset(index * outer.to)) }
        })
    }

    /// # Safety
    /// As for [`copy`], for one block.
    unsafe fn copy(&self, from: *mut c_void, to: *mut c_void) -> Result<()> {
        let Self {
            width,
            rows,
            peers,
            stream,
        } = *self;
        let kind = sys::hipMemcpyKind::hipMemcpyDefault;
        // SAFETY: the caller's promise; the stream is that of an open submission.
        unsafe {
            match peers {
                Some(peers) => {
                    let (source, target) = (peers.from.as_raw(), peers.to.as_raw());
                    call!(sys::hipMemcpyPeerAsync(
                        to, target, from, source, width, stream
                    ))
                }
                None if rows.len == 1 => call!(sys::hipMemcpyAsync(to, from, width, kind, stream)),
                None => (0..rows.len).step_by(MOST_ROWS).try_for_each(|row| {
                    let (from_pitch, to_pitch) = (rows.from as usize, rows.to as usize);
                    let from = from.wrapping_byte_add(row * from_pitch);
                    let to = to.wrapping_byte_add(row * to_pitch);
                    let height = MOST_ROWS.min(rows.len - row);
                    call!(sys::hipMemcpy2DAsync(
                        to, to_pitch, from, from_pitch, width, height, kind, stream
                    ))
                }),
            }
        }
    }
}
