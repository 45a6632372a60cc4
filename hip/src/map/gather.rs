//! Reading an array at computed indices, and around the current element.

use std::marker::PhantomData;

use super::grid::{Grid, Index, coordinates};
use super::operands::{declare, sealed};
use super::program::{Builtin, Use};
use super::space::{Operand, Role};
use super::tape::{Trace, Value};
use super::{Expr, Inputs, Like, Ranked, Scalar, indices};
use crate::order::Mode;
use crate::work::Submission;
use crate::{Element, Result, TensorView};

/// Makes an input that the closure gets whole, as a [`Table`], whatever its shape.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// let (prices, items) = (stream.upload(&[1.5f32, 4.0])?, stream.upload(&[1, 0, 7, -1])?);
/// let mut bill = stream.zeros(4)?;
/// let inputs = (hip::map::gather(&prices), &items);
/// stream.map(inputs, &mut bill, |(prices, item)| prices.get_or([item], 0.0))?;
/// assert_eq!(stream.download(&bill)?, [4.0, 1.5, 0.0, 0.0]);
/// # Ok(()) }
/// ```
pub fn gather<'a, T: Scalar + Element, const N: usize>(
    array: impl Into<TensorView<'a, T, N>>,
) -> Gather<'a, T, N> {
    Gather(array.into())
}

/// An input from [`gather`].
#[derive(Clone, Copy, Debug)]
pub struct Gather<'a, T: Element, const N: usize>(TensorView<'a, T, N>);

/// What a read past an array's edge gives. The examples continue `a b c d` on both sides.
///
/// An empty array has no edge, and gives zero by every rule but the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Boundary<T> {
    /// This value.
    Constant(T),
    /// `a a | a b c d | d d`.
    Clamp,
    /// `c d | a b c d | a b`.
    Wrap,
    /// `c b | a b c d | c b`, as in NumPy and PyTorch.
    Reflect,
    /// `b a | a b c d | d c`, which SciPy calls reflecting.
    Symmetric,
}

impl<T: Scalar> Boundary<T> {
    fn record(self) -> Rule<T> {
        match self {
            Self::Constant(value) => Rule::Or(value.into()),
            Self::Clamp => Rule::By(Builtin::Clamp),
            Self::Wrap => Rule::By(Builtin::Wrap),
            Self::Reflect => Rule::By(Builtin::Reflect),
            Self::Symmetric => Rule::By(Builtin::Symmetric),
        }
    }
}

/// A [`Boundary`] on the tape.
#[derive(Clone, Copy, Debug)]
enum Rule<T> {
    Or(Expr<T>),
    By(Builtin),
}

/// An array that a closure can read at any index.
#[derive(Clone, Copy, Debug)]
pub struct Table<T, const N: usize> {
    grid: Grid,
    element: PhantomData<T>,
}

impl<T: Scalar, const N: usize> Table<T, N> {
    /// The element at `index`, or `default` if that is negative or too large along any axis.
    pub fn get_or(&self, index: impl Index<N>, default: impl Like<T>) -> Expr<T> {
        self.grid.get_or(&coordinates(index), default.to_expr())
    }

    /// The element at `index`, or what `boundary` says if there is none.
    pub fn get(&self, index: impl Index<N>, boundary: Boundary<T>) -> Expr<T> {
        self.read(&coordinates(index), boundary.record())
    }

    fn read(&self, index: &[Value], rule: Rule<T>) -> Expr<T> {
        match rule {
            Rule::Or(default) => self.grid.get_or(index, default),
            Rule::By(rule) => self.grid.get_by(index, rule),
        }
    }

    /// The length of each axis.
    pub fn shape(&self) -> [Expr<usize>; N] {
        self.grid.shape()
    }

    /// The number of elements, on the host. It suits the limit of a [`range`](super::range).
    pub fn len(&self) -> usize {
        self.grid.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.grid.len == 0
    }
}

impl<T: Element, const N: usize> sealed::Declare for Gather<'_, T, N> {
    fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
        declare(self.0, Mode::Read, work)
    }
}

impl<T: Scalar + Element, const N: usize> Inputs for Gather<'_, T, N> {
    type Values = Table<T, N>;

    fn load(&self, _: &Trace) -> Table<T, N> {
        Table {
            grid: Grid::new(Operand::array(self.0, Role::Input), Use::Read),
            element: PhantomData,
        }
    }
}

/// Makes an input of which the closure gets a [`Window`] on each element, for a stencil or a filter.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// use hip::map::{Boundary, neighbours};
///
/// let u = stream.upload(&[1, 4, 9, 16])?;
/// let curvature = stream.map_new(neighbours(&u, Boundary::Clamp), |u| {
///     u.at([-1]) - 2 * u.at([0]) + u.at([1])
/// })?;
/// assert_eq!(stream.download(&curvature)?, [3, 2, 2, -7]);
/// # Ok(()) }
/// ```
#[doc(alias = "neighbors", alias = "stencil")]
pub fn neighbours<'a, T: Scalar + Element, const N: usize>(
    array: impl Into<TensorView<'a, T, N>>,
    boundary: Boundary<T>,
) -> Neighbours<'a, T, N> {
    Neighbours(gather(array), boundary)
}

/// An input from [`neighbours`].
#[derive(Clone, Copy, Debug)]
pub struct Neighbours<'a, T: Element, const N: usize>(Gather<'a, T, N>, Boundary<T>);

/// An array as it looks from its current element.
#[derive(Clone, Copy, Debug)]
pub struct Window<T, const N: usize> {
    table: Table<T, N>,
    centre: [Expr<isize>; N],
    rule: Rule<T>,
}

impl<T: Scalar, const N: usize> Window<T, N> {
    /// The element that is `offsets` away. They become a part of the kernel's source.
    pub fn at(&self, offsets: [isize; N]) -> Expr<T> {
        self.shifted(offsets.map(Expr::literal))
    }

    /// As [`Self::at`], for offsets that the device computes. They are added to the element's
    /// indices as `isize`, and the sums wrap.
    pub fn shifted(&self, offsets: impl Index<N>) -> Expr<T> {
        let mut index = coordinates(offsets);
        for (offset, centre) in index.iter_mut().zip(self.centre) {
            *offset = (centre + Expr::<isize>::wrap(offset.cast(centre.value.ty))).value;
        }
        self.table.read(&index, self.rule)
    }
}

impl<T: Element, const N: usize> sealed::Declare for Neighbours<'_, T, N> {
    fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
        self.0.declare(work)
    }
}

impl<T: Scalar + Element, const N: usize> Inputs for Neighbours<'_, T, N> {
    type Values = Window<T, N>;

    fn load(&self, trace: &Trace) -> Window<T, N> {
        Window {
            table: self.0.load(trace),
            centre: indices(self.0.0.shape())
                .load(trace)
                .map(Expr::<usize>::cast),
            rule: self.1.record(),
        }
    }
}

impl<T: Scalar + Element, const N: usize> Ranked<N> for Neighbours<'_, T, N> {}
