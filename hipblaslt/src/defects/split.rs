//! Cutting a large result into parts that hipBLASLt's kernels get right.
//!
//! - They miscount their tiles from a size of 98,304:
//!   <https://github.com/ROCm/rocm-libraries/pull/11961>.
//! - They drop stores 2 GiB into the result: <https://github.com/ROCm/hipBLASLt/issues/2299>.
//! - A grid on gfx12 holds 65,535 matrices.

use std::ffi::c_void;

use hip::map::Sum;
use hip::{Order, Result, SliceMut, Stream, Strided, TensorView, bf16, f16};

use crate::element::{Type, Typed};
use crate::layout::{Layout, Pointers};
use crate::problem::{Problem, Scales, VectorRole};
use crate::{Number, Sums};

/// The most matrices, rows and columns of a part.
const MOST: [usize; 3] = [65_520, 1 << 16, 1 << 16];
const MOST_BYTES: usize = 1 << 31;
/// Parts start at multiples of this where they can, which keeps tiles whole and addresses aligned.
const GRAIN: usize = 256;

/// How a problem is cut. Each array here is matrices, rows and columns of the result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Split {
    whole: Problem,
    /// The shape of all parts but the last along each axis.
    step: [usize; 3],
}

impl Split {
    /// Checks `problem`, whose result has elements of `bytes`, and gives `None` if it needs no cut.
    pub(crate) fn of(problem: &Problem, bytes: usize) -> Result<Option<Self>> {
        let Some(lowered) = problem.lower()? else {
            return Ok(None);
        };
        let like_d = lowered.matrices[2..].iter().chain(&lowered.aux);
        let lead = like_d.fold(1, |lead, it| it.lead.max(lead));
        let (mut most, outer) = (MOST, if lowered.swapped { 1 } else { 2 });
        most[outer] = (MOST_BYTES / (lead * bytes)).clamp(1, most[outer]);
        let step = std::array::from_fn(|axis| match problem.d.shape[axis] {
            len if len <= most[axis] => len,
            len => {
                // Even parts spare the last from being too small to fill the GPU.
                let limit = 1 << most[axis].ilog2();
                let even = len.div_ceil(len.div_ceil(limit));
                even.next_multiple_of(GRAIN).min(limit)
            }
        });
        let whole = *problem;
        Ok((step != whole.d.shape).then_some(Self { whole, step }))
    }

    /// Where each part starts, and its shape. The first is the largest.
    pub(crate) fn parts(self) -> impl ExactSizeIterator<Item = ([usize; 3], [usize; 3])> {
        let (shape, step) = (self.whole.d.shape, self.step);
        let [deep, down, across] = [0, 1, 2].map(|axis| shape[axis].div_ceil(step[axis]));
        (0..deep * down * across).map(move |index| {
            let place = [index / across / down, index / across % down, index % across];
            let first = [0, 1, 2].map(|axis| place[axis] * step[axis]);
            (
                first,
                [0, 1, 2].map(|axis| step[axis].min(shape[axis] - first[axis])),
            )
        })
    }

    /// The type of the sums of `d`, if there are any, and the axis from the end that they go along.
    /// The parts leave them out.
    pub(crate) fn sums_of_d(&self) -> Option<(Type, usize)> {
        let vector = self.whole.vector?;
        match vector.role {
            VectorRole::Gradient(Sums::RowsOfD) => Some((vector.element, 1)),
            VectorRole::Gradient(Sums::ColumnsOfD) => Some((vector.element, 2)),
            _ => None,
        }
    }

    /// The problem of a part with this shape.
    pub(crate) fn problem(&self, shape @ [count, m, n]: [usize; 3]) -> Problem {
        let (mut part, k) = (self.whole, self.whole.a.shape[2]);
        (part.a, part.b) = (
            part.a.narrowed([count, m, k]),
            part.b.narrowed([count, k, n]),
        );
        (part.c, part.d) = (part.c.narrowed(shape), part.d.narrowed(shape));
        if let Some(aux) = &mut part.aux {
            aux.layout = aux.layout.narrowed(shape);
        }
        part.vector = part.vector.filter(|_| self.sums_of_d().is_none());
        if let Some(vector) = &mut part.vector {
            vector.len = shape[vector.role.axis()];
        }
        if part.scales == Scales::Outer {
            part.scale_lens[..2].copy_from_slice(&[Some(m), Some(n)]);
        }
        part
    }

    /// Moves the whole's pointers to the part that starts at `first`. `bytes` are the sizes of the
    /// elements of `a`, `b` and `d`.
    pub(crate) fn shift(&self, to: &mut Pointers, first: [usize; 3], bytes: [usize; 3]) {
        let (whole, [item, row, column]) = (&self.whole, first);
        let moved = |start: *const c_void, layout: Layout, first, bytes: usize| {
            start.wrapping_byte_offset(layout.offset(first) * bytes.cast_signed())
        };
        to.a = moved(to.a, whole.a, [item, row, 0], bytes[0]);
        to.b = moved(to.b, whole.b, [item, 0, column], bytes[1]);
        to.c = moved(to.c, whole.c, first, bytes[2]);
        to.d = moved(to.d, whole.d, first, bytes[2]).cast_mut();
        if let Some(aux) = whole.aux {
            to.aux = moved(to.aux, aux.layout, first, bytes[2]);
        }
        if let Some(vector) = whole.vector {
            let bytes = if vector.element == f32::ELEMENT { 4 } else { 2 };
            to.vector = to
                .vector
                .wrapping_byte_add(first[vector.role.axis()] * bytes);
        }
        if whole.scales == Scales::Outer {
            for (scale, first) in to.scales.iter_mut().zip([row, column]) {
                *scale = scale.wrapping_byte_add(first * size_of::<f32>());
            }
        }
    }
}

/// Stores what [`Split::sums_of_d`] describes in the bytes of `out`.
pub(crate) fn sum<D: Number, const N: usize>(
    stream: &Stream,
    (element, from_end): (Type, usize),
    d: TensorView<'_, D, N>,
    out: SliceMut<'_, u8>,
) -> Result<()> {
    let (axis, mut shape) = (N - from_end, d.shape());
    shape[axis] = 1;
    macro_rules! as_type {
        ($type:ty) => {{
            let out = Strided::new(out.cast::<$type>()?, shape, Order::RowMajor)?;
            stream.reduce_axis(Sum, axis, d, out, |d| d.cast::<$type>())
        }};
    }
    match element {
        f16::ELEMENT => as_type!(f16),
        bf16::ELEMENT => as_type!(bf16),
        _ => as_type!(f32),
    }
}
