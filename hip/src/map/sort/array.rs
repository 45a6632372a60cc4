//! Arrays of any element type and rank, and the kernel that moves their elements.

use std::ops::Range;
use std::sync::Arc;

use crate::map::space::{Operand, Role};
use crate::map::{BLOCK, Cache, PRELUDE, Type};
use crate::order::{Access, Mode};
use crate::work::{Submission, Tracker};
use crate::{Buffer, Element, Result, Stream, TensorView};

/// A view whose element type and rank are known only at run time.
#[derive(Clone)]
pub(super) struct Array<'a> {
    tracker: &'a Arc<Tracker>,
    range: Range<usize>,
    address: usize,
    /// The bytes of an element.
    pub(super) size: usize,
    pub(super) shape: Vec<usize>,
    /// In bytes.
    strides: Vec<isize>,
}

/// The strides of a row-major array, in the units of `size`.
fn dense_strides(shape: &[usize], size: usize) -> Vec<isize> {
    let elements = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    let stride = |axis| elements(axis).saturating_mul(size) as isize;
    (0..shape.len()).map(stride).collect()
}

impl<'a> Array<'a> {
    pub(super) fn of<T: Element, const N: usize>(view: TensorView<'a, T, N>) -> Self {
        let bytes = |stride: isize| stride.wrapping_mul(size_of::<T>() as isize);
        Self {
            tracker: view.span.storage.0,
            range: view.address_range(),
            address: view.as_raw().expose_provenance(),
            size: size_of::<T>(),
            shape: view.shape().into(),
            strides: view.strides().map(bytes).into(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Makes `axis`, if there is one, the last, so that the rows follow in row-major order.
    pub(super) fn along(mut self, axis: Option<usize>) -> Self {
        if let Some(axis) = axis {
            self.shape[axis..].rotate_left(1);
            self.strides[axis..].rotate_left(1);
        }
        self
    }

    pub(super) fn is_dense(&self) -> bool {
        let dense = dense_strides(&self.shape, self.size);
        (0..dense.len()).all(|axis| self.shape[axis] == 1 || self.strides[axis] == dense[axis])
    }

    /// The bytes of the widest integer, up to 8, that every element is made of and aligned for.
    pub(super) fn unit(&self) -> usize {
        1 << (self.address | self.size | 8).trailing_zeros()
    }

    /// It as a kernel's input of unsigned integers. It is aligned for those, and has at most 8 axes.
    pub(super) fn operand(&self) -> Operand {
        let ty = [Type::U8, Type::U16, Type::U32, Type::U64][self.size.ilog2() as usize];
        let stride = |axis| {
            self.strides
                .get(axis)
                .map_or(0, |bytes| bytes / self.size as isize)
        };
        Operand {
            address: self.address,
            shape: self.shape.iter().copied().collect(),
            strides: std::array::from_fn(stride),
            ..Operand::single(Role::Input, ty)
        }
    }

    pub(super) fn check_reachable(&self, stream: &Stream) -> Result<()> {
        self.tracker.check_reachable(stream.device())
    }

    /// Declares it on `work`, and gives its address.
    pub(super) fn declare(&self, work: &mut Submission<'_>, mode: Mode) -> Result<u64> {
        self.tracker.check_reachable(work.queue().device)?;
        let range = self.range.clone();
        work.declare(self.tracker, &Access { range, mode })?;
        Ok(self.address as u64)
    }
}

/// As [`Array::declare`], with a null address for no array.
pub(super) fn declare(
    array: Option<&Array<'_>>,
    work: &mut Submission<'_>,
    mode: Mode,
) -> Result<u64> {
    array.map_or(Ok(0), |array| array.declare(work, mode))
}

/// A dense array that lives for one call. It has no value until a kernel has written it.
pub(super) struct Scratch {
    words: Buffer<u64>,
    size: usize,
    shape: Vec<usize>,
}

impl Scratch {
    /// An array of `shape`, whose elements have `size` bytes.
    pub(super) fn new(stream: &Stream, shape: &[usize], size: usize) -> Result<Self> {
        let bytes = shape.iter().fold(size, |all, &len| all.saturating_mul(len));
        Ok(Self {
            // SAFETY: only kernels reach it, and each launch promises to read what has a value.
            words: unsafe { stream.uninit(bytes.div_ceil(8)) }?,
            size,
            shape: shape.into(),
        })
    }

    /// One like `array`, unless that is dense itself.
    pub(super) fn unless_dense(stream: &Stream, array: Option<&Array<'_>>) -> Result<Option<Self>> {
        let strided = array.filter(|array| !array.is_dense());
        let scratch = strided.map(|array| Self::new(stream, &array.shape, array.size));
        scratch.transpose()
    }

    pub(super) fn array(&self) -> Array<'_> {
        Array {
            size: self.size,
            shape: self.shape.clone(),
            strides: dense_strides(&self.shape, self.size),
            ..Array::of((&self.words).into())
        }
    }
}

/// An axis of the kernel that moves elements. Each stride is in bytes.
struct Axis {
    length: usize,
    to: isize,
    from: isize,
    position: isize,
}

/// Copies `from` to `to`.
///
/// # Safety
/// They have one shape and size of element, and are not empty. `from` has a value, and `to` may be
/// written.
pub(super) unsafe fn copy(stream: &Stream, from: &Array<'_>, to: &Array<'_>) -> Result<()> {
    let axes = (0..to.shape.len()).map(|axis| Axis {
        length: to.shape[axis],
        to: to.strides[axis],
        from: from.strides[axis],
        position: 0,
    });
    // SAFETY: the axes are those of both arrays.
    unsafe { launch(stream, axes.collect(), from, None, to) }
}

/// Fills each of the `rows` of `to` with the elements at `positions` in that row of `from`.
///
/// # Safety
/// All are dense and not empty. `positions` has a `usize` for each element of `to`, which is less
/// than the length of a row of `from`. `from` has a value, and `to` may be written.
pub(super) unsafe fn gather(
    stream: &Stream,
    rows: usize,
    from: &Array<'_>,
    positions: &Array<'_>,
    to: &Array<'_>,
) -> Result<()> {
    let pitch = |array: &Array<'_>| (array.len() / rows * array.size) as isize;
    let axes = vec![
        Axis {
            length: rows,
            to: pitch(to),
            from: pitch(from),
            position: pitch(positions),
        },
        Axis {
            length: to.len() / rows,
            to: to.size as isize,
            from: 0,
            position: positions.size as isize,
        },
    ];
    // SAFETY: the axes reach the start of each row of `from`, and the positions stay in it.
    unsafe { launch(stream, axes, from, Some(positions), to) }
}

/// # Safety
/// The `axes`, with the `positions` added to `from`, reach only elements of the arrays.
unsafe fn launch(
    stream: &Stream,
    mut axes: Vec<Axis>,
    from: &Array<'_>,
    positions: Option<&Array<'_>>,
    to: &Array<'_>,
) -> Result<()> {
    static KERNELS: Cache<[usize; 2]> = Cache::new();
    let unit = from.unit().min(to.unit());
    axes.push(Axis {
        length: to.size / unit,
        to: unit as isize,
        from: unit as isize,
        position: 0,
    });
    axes.sort_by_key(|axis| (axis.length == 1, axis.to.unsigned_abs()));
    axes.truncate(axes.iter().filter(|axis| axis.length > 1).count().max(1));
    let kernel = KERNELS.get(stream.device(), &[unit, axes.len()], || {
        let (bits, rank, driver) = (8 * unit, axes.len(), include_str!("device/move.hip"));
        format!("{PRELUDE}namespace rocm {{\nusing Unit = U{bits};\nconstexpr int RANK = {rank};\n}}\n{driver}")
    })?;

    let units = to.len() * (to.size / unit);
    let mut work = stream.submit()?;
    let mut words = vec![
        from.declare(&mut work, Mode::Read)?,
        declare(positions, &mut work, Mode::Read)?,
        to.declare(&mut work, Mode::Write)?,
        to.size as u64,
        units as u64,
    ];
    for axis in axes {
        let fields = [axis.length as isize, axis.to, axis.from, axis.position];
        words.extend(fields.map(|field| field as u64));
    }
    // SAFETY: the words are the kernel's `Arguments`, and the caller's arrays are declared.
    unsafe { kernel.launch(&mut work, units.div_ceil(BLOCK), &mut words) }
}
