//! From NumPy's shapes and axes to rocFFT's lengths, strides and distances.

use hip::interop::Type;
use hip::{Device, Error, ErrorKind, Result};

use crate::element::sealed::Kind;

/// Where an operand's elements lie. No two coincide, and the extent fits an `isize`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout<const N: usize> {
    pub(crate) shape: [usize; N],
    pub(crate) strides: [isize; N],
    /// The number of elements from the first to just past the last.
    pub(crate) extent: usize,
}

pub(crate) fn invalid(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// Checks that `axes` are distinct axes of an array that has `rank`.
pub(crate) fn check_axes(axes: &[usize], rank: usize) -> Result<()> {
    for (index, axis) in axes.iter().enumerate() {
        if *axis >= rank {
            let message = format_args!("an array of {rank} axes has no axis {axis}");
            return Err(Error::new(ErrorKind::OutOfBounds, message));
        }
        if axes[..index].contains(axis) {
            return Err(invalid(format_args!("axis {axis} is named twice")));
        }
    }
    Ok(())
}

impl<const N: usize> Layout<N> {
    /// The layout with `strides`, or the dense row-major one.
    pub(crate) fn new(shape: [usize; N], strides: Option<[isize; N]>) -> Result<Self> {
        let overflow = || {
            let message = format_args!("the size of shape {shape:?} overflows");
            Error::new(ErrorKind::Overflow, message)
        };
        let mut slowest_last: [usize; N] = std::array::from_fn(|index| N - 1 - index);
        let strides = strides.filter(|_| !shape.contains(&0));
        if let Some(strides) = strides {
            slowest_last.sort_by_key(|&axis| strides[axis]);
        }
        let (mut placed, mut extent) = ([0; N], 1isize);
        for axis in slowest_last {
            let steps = isize::try_from(shape[axis].saturating_sub(1)).map_err(|_| overflow())?;
            placed[axis] = strides.map_or(extent, |strides| strides[axis]);
            if steps > 0 && placed[axis] < extent {
                return Err(invalid(format_args!(
                    "the strides {:?} of shape {shape:?} are negative, or make elements overlap",
                    strides.unwrap_or(placed)
                ))
                .with_hint("Plan::run takes an input with any strides, and copies it"));
            }
            // The largest element has 16 bytes, and a distance is at most twice an extent.
            extent = (steps.checked_mul(placed[axis]))
                .and_then(|reach| reach.checked_add(extent))
                .filter(|&extent| extent <= isize::MAX / 32)
                .ok_or_else(overflow)?;
        }
        Ok(Self {
            shape,
            strides: placed,
            extent: if shape.contains(&0) {
                0
            } else {
                extent as usize
            },
        })
    }

    /// The real signal that shares its memory with this dense spectrum, with `len` in each row.
    pub(crate) fn real_overlay(&self, len: usize) -> Result<Self> {
        let (mut shape, mut strides) = (self.shape, self.strides.map(|stride| 2 * stride));
        (shape[N - 1], strides[N - 1]) = (len, 1);
        Self::new(shape, Some(strides))
    }

    /// The same shape with `axes` fastest and no gaps, but for `step` between neighbours.
    pub(crate) fn packed(&self, axes: &[usize], step: usize) -> Result<Self> {
        let batch = (0..N).rev().filter(|axis| !axes.contains(axis));
        let (mut strides, mut next) = ([0; N], step);
        for axis in axes.iter().rev().copied().chain(batch) {
            strides[axis] = next as isize;
            next = next.saturating_mul(self.shape[axis]);
        }
        Self::new(self.shape, Some(strides))
    }

    pub(crate) fn check_shape(&self, what: &str, shape: [usize; N]) -> Result<()> {
        if shape == self.shape {
            return Ok(());
        }
        let planned = self.shape;
        let message =
            format_args!("the {what} has shape {shape:?}, but the plan is for {planned:?}");
        Err(Error::new(ErrorKind::ShapeMismatch, message))
    }

    /// Whether an array of this shape with `strides` has its elements in the same places.
    pub(crate) fn has_strides(&self, strides: [isize; N]) -> bool {
        (0..N).all(|axis| self.shape[axis] == 1 || strides[axis] == self.strides[axis])
    }

    /// Checks that an array has exactly this layout's elements.
    pub(crate) fn check(&self, what: &str, shape: [usize; N], strides: [isize; N]) -> Result<()> {
        self.check_shape(what, shape)?;
        let planned = self.strides;
        if self.extent == 0 || self.has_strides(strides) {
            return Ok(());
        }
        let message =
            format_args!("the {what} has strides {strides:?}, but the plan is for {planned:?}");
        Err(Error::new(ErrorKind::ShapeMismatch, message)
            .with_hint("give them to Transform::input_strides or Transform::output_strides"))
    }
}

/// One operand, in rocFFT's terms.
#[derive(Clone, Debug)]
pub(crate) struct Steps {
    pub(crate) strides: Vec<usize>,
    pub(crate) distance: usize,
}

/// A transform in rocFFT's terms, in which the fastest axis comes first.
#[derive(Debug)]
pub(crate) struct Geometry {
    pub(crate) lengths: Vec<usize>,
    pub(crate) batch: usize,
    pub(crate) signal: Steps,
    pub(crate) spectrum: Steps,
}

impl Geometry {
    /// `axes` are valid and not empty, and the layouts differ in shape only along the last.
    pub(crate) fn new<const N: usize>(
        axes: &[usize],
        is_real: bool,
        signal: &Layout<N>,
        spectrum: &Layout<N>,
    ) -> Result<Self> {
        let shape = signal.shape;
        let mut kept: Vec<usize> = axes.iter().rev().copied().collect();
        // An axis of one element changes nothing, unless it is the one that a real transform halves.
        let keeps_last = is_real || axes.iter().all(|&axis| shape[axis] == 1);
        kept.retain(|&axis| shape[axis] > 1 || keeps_last && Some(&axis) == axes.last());

        let mut others: Vec<usize> = (0..N)
            .filter(|&axis| !axes.contains(&axis) && shape[axis] > 1 && signal.extent > 0)
            .collect();
        others.sort_by_key(|&axis| signal.strides[axis]);
        let steps = |layout: &Layout<N>| {
            let stride = |axis: usize| match shape[axis] {
                1 => 1,
                _ => layout.strides[axis] as usize,
            };
            if others
                .windows(2)
                .any(|pair| stride(pair[1]) != stride(pair[0]) * shape[pair[0]])
            {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    format_args!("the batch axes {others:?} do not make one evenly spaced batch"),
                )
                .with_hint("plan for one index of the outer axis, and run it on each"));
            }
            let spans = kept.iter().map(|&axis| stride(axis) * layout.shape[axis]);
            Ok(Steps {
                strides: kept.iter().map(|&axis| stride(axis)).collect(),
                distance: others
                    .first()
                    .map_or(spans.fold(1, usize::max), |&axis| stride(axis)),
            })
        };
        Ok(Self {
            lengths: kept.iter().map(|&axis| shape[axis]).collect(),
            batch: others.iter().map(|&axis| shape[axis]).product(),
            signal: steps(signal)?,
            spectrum: steps(spectrum)?,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Inverse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Placement {
    InPlace,
    OutOfPlace,
}

/// All that rocFFT needs to know for a plan.
#[derive(Debug)]
pub(crate) struct Request {
    pub(crate) device: Device,
    pub(crate) direction: Direction,
    pub(crate) placement: Placement,
    pub(crate) precision: Type,
    pub(crate) signal: Kind,
    pub(crate) spectrum: Kind,
    pub(crate) factor: f64,
    pub(crate) geometry: Geometry,
}
