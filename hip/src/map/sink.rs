//! Writing arrays at computed indices, atomically.

use std::marker::PhantomData;

use super::grid::{Grid, Index, coordinates};
use super::operands::{declare, sealed};
use super::program::{Op, Use};
use super::scalar::Type;
use super::space::{Operand, Role};
use super::tape::{self, Trace};
use super::{Expr, Inputs, Integer, Like, Ordered, Real, Scalar, Stored};
use crate::element::Field;
use crate::order::Mode;
use crate::work::Submission;
use crate::{Element, Result, TensorViewMut, VectorViewMut};

/// An integer of 32 or 64 bits, whose sum is the same in any order.
#[diagnostic::on_unimplemented(
    message = "`add_into` takes integers of 32 or 64 bits, and not `{Self}`",
    note = "a sum of floats depends on the order of the threads: `Stream::scatter` gives a reproducible one, and `add_unordered` a faster one"
)]
pub trait Counter: Integer {}

macro_rules! counters {
    ($($counter:ty),*) => {$(impl Counter for $counter {})*};
}

counters!(i32, u32, i64, u64, isize, usize);

macro_rules! sinks {
    ($($(#[$doc:meta])* $name:ident: $bound:ident, $mode:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name<'a, T: $bound, const N: usize>(array: impl Into<TensorViewMut<'a, T, N>>) -> Scatter<'a, T, N> {
            Scatter::new(array.into(), Use::$mode)
        }
    )*};
}

sinks! {
    /// Makes a [`Sink`] that adds values to the elements of `array`. The sums wrap.
    add_into: Counter, Add;
    /// Makes a [`Sink`] that lowers the elements of `array` to values. NaN spreads, and −0 is below 0.
    min_into: Ordered, Min;
    /// Makes a [`Sink`] that raises the elements of `array` to values. NaN spreads, and 0 is above −0.
    max_into: Ordered, Max;
    /// Makes a [`Sink`] that adds floats to the elements of `array`, in an order that varies from run
    /// to run, and so with roundings that do. [`Stream::scatter`](crate::Stream::scatter) is reproducible.
    add_unordered: Field, Add;
    /// Makes a [`Sink`] that stores values in `array`. If several meet in an element, any one of them
    /// stays, whole. [`Stream::scatter`](crate::Stream::scatter) is reproducible.
    store_unordered: Real, Overwrite;
}

/// An input of which the closure gets a [`Sink`].
#[derive(Debug)]
pub struct Scatter<'a, T: Element, const N: usize> {
    array: TensorViewMut<'a, T, N>,
    mode: Use,
}

impl<'a, T: Element, const N: usize> Scatter<'a, T, N> {
    /// The device has the operation of `mode` for `T`.
    pub(super) fn new(array: TensorViewMut<'a, T, N>, mode: Use) -> Self {
        Self { array, mode }
    }
}

/// An array that a closure can write at any index, and cannot read.
///
/// It comes from [`add_into`], [`min_into`], [`max_into`], [`add_unordered`] or
/// [`store_unordered`], which says what becomes of the values. Those go among the inputs of any
/// kernel, or of [`Stream::for_each`](crate::Stream::for_each) if there is no other output.
#[derive(Clone, Copy, Debug)]
pub struct Sink<T, const N: usize> {
    grid: Grid,
    element: PhantomData<T>,
}

impl<T: Scalar, const N: usize> Sink<T, N> {
    /// Gives `value` to the element at `index`. If there is no such element, nothing is written.
    pub fn put(&self, index: impl Index<N>, value: impl Like<T>) {
        self.grid
            .put(&coordinates(index), None, value.to_expr().value);
    }

    /// The length of each axis.
    pub fn shape(&self) -> [Expr<usize>; N] {
        self.grid.shape()
    }
}

impl<T: Element, const N: usize> sealed::Declare for Scatter<'_, T, N> {
    fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
        declare(self.array.view(), Mode::Write, work)
    }
}

impl<T: Stored, const N: usize> Inputs for Scatter<'_, T, N> {
    type Values = Sink<T, N>;

    fn load(&self, _: &Trace) -> Sink<T, N> {
        Sink {
            grid: Grid::new(Operand::array(self.array.view(), Role::Output), self.mode),
            element: PhantomData,
        }
    }
}

/// Makes an input of which the closure gets a [`List`], which grows in an order that varies from run
/// to run. [`Stream::append`](crate::Stream::append) keeps the order.
///
/// The one element of `count` says how many of the `values` there are. It goes on counting when
/// they are full, so it then shows how much room was needed.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// use hip::map::{append_unordered, repeat};
///
/// let numbers = stream.upload(&[6usize, 7])?;
/// let (mut divisors, mut count) = (stream.zeros::<usize>(8)?, stream.zeros(1)?);
/// stream.for_each((&numbers, append_unordered(&mut divisors, &mut count)), |(n, divisors)| {
///     repeat(10).for_each(|d| (n % d).eq(0).then(|| divisors.push(d)));
/// })?;
/// assert_eq!(stream.download(&count)?, [6]);
/// # Ok(()) }
/// ```
pub fn append_unordered<'a, T: Stored>(
    values: impl Into<VectorViewMut<'a, T>>,
    count: impl Into<VectorViewMut<'a, usize>>,
) -> Append<'a, T> {
    Append((
        Scatter::new(values.into(), Use::Place),
        Scatter::new(count.into(), Use::Place),
    ))
}

/// An input from [`append_unordered`].
#[derive(Debug)]
pub struct Append<'a, T: Element>((Scatter<'a, T, 1>, Scatter<'a, usize, 1>));

/// An array that a closure can add elements to.
#[derive(Clone, Copy, Debug)]
pub struct List<T> {
    values: Sink<T, 1>,
    count: Grid,
}

impl<T: Scalar> List<T> {
    /// Counts `value`, and stores it if there is room.
    pub fn push(&self, value: impl Like<T>) {
        tape::record(|_| {
            (self.count.len == 1)
                .then_some(())
                .ok_or(super::fault::Fault::Count)
        });
        let place = tape::effect(Op::Reserve, Type::U64, &[self.count.array]);
        self.values.put(Expr::<u64>::wrap(place), value);
    }
}

impl<T: Element> sealed::Declare for Append<'_, T> {
    fn declare(&self, work: &mut Submission<'_>) -> Result<()> {
        self.0.declare(work)
    }
}

impl<T: Stored> Inputs for Append<'_, T> {
    type Values = List<T>;

    fn load(&self, trace: &Trace) -> List<T> {
        let (values, count) = self.0.load(trace);
        List {
            values,
            count: count.grid,
        }
    }
}
