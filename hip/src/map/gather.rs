//! Reading an array at computed indices.

use std::marker::PhantomData;

use super::operands::{declare, sealed};
use super::program::Op;
use super::tape::Trace;
use super::{Expr, Inputs, Integer, Scalar};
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

/// An array that a closure can read at any index.
#[derive(Clone, Copy, Debug)]
pub struct Table<T, const N: usize> {
    address: Expr<usize>,
    shape: [Expr<usize>; N],
    strides: [Expr<isize>; N],
    element: PhantomData<T>,
}

impl<T: Scalar, const N: usize> Table<T, N> {
    /// The element at `index`, or `default` if that is negative or too large along any axis.
    pub fn get_or<I: Integer>(&self, index: [Expr<I>; N], default: impl Into<Expr<T>>) -> Expr<T> {
        const { assert!(N > 0, "a table has at least one axis") };
        // A negative index becomes one that is larger than any length.
        let along = |axis: usize| {
            let inside = index[axis].cast::<usize>().lt(self.shape[axis]);
            (inside, index[axis].cast::<isize>() * self.strides[axis])
        };
        let (inside, offset) = (1..N)
            .map(along)
            .fold(along(0), |all, one| (all.0 & one.0, all.1 + one.1));
        let default = default.into().value;
        Expr::node(
            Op::Gather,
            &[self.address.value, offset.value, inside.value, default],
        )
    }

    /// The length of each axis.
    pub fn shape(&self) -> [Expr<usize>; N] {
        self.shape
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
            address: self.0.as_raw().expose_provenance().into(),
            shape: self.0.shape().map(Expr::from),
            strides: self.0.strides().map(Expr::from),
            element: PhantomData,
        }
    }
}
