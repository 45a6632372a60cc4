//! Binary search.

use crate::map::{Expr, Inputs, Integer, IntoExpr, Like, Ordered, Outputs, Table};
use crate::map::{gather, indices, repeat};
use crate::{Result, Stream, TensorView};

/// Where a search puts a value among the elements that equal it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// Before them, so the result is the number of smaller elements.
    #[doc(alias = "lower_bound")]
    Left,
    /// After them, so the result also counts the equal ones.
    #[doc(alias = "upper_bound")]
    Right,
}

/// The first number below `len` for which `holds` fails, or else `len`, which is at most `limit`.
pub(super) fn partition_point(
    len: Expr<usize>,
    limit: usize,
    holds: impl FnOnce(Expr<usize>) -> Expr<bool>,
) -> Expr<usize> {
    let (steps, one) = (usize::BITS - limit.leading_zeros(), Expr::literal(1usize));
    let (first, _) = repeat(steps as usize).fold_while(
        (Expr::<usize>::zero(), len),
        |(low, high)| low.lt(high),
        |(low, high), _| {
            let middle = (low + high) >> one;
            let holds = holds(middle);
            (holds.select(middle + one, low), holds.select(high, middle))
        },
    );
    first
}

/// Whether `a` comes before `b` in an ascending sort, which puts NaN last.
fn precedes<T: Ordered>(a: Expr<T>, b: Expr<T>) -> Expr<bool> {
    a.eq(a) & !b.le(a)
}

impl<T: Ordered, const N: usize> Table<T, N> {
    /// Searches the row along the last axis that has the element at `index`.
    fn search(&self, side: Side, mut index: [Expr<usize>; N], value: Expr<T>) -> Expr<usize> {
        const { assert!(N > 0, "a sorted array has at least one axis") };
        partition_point(self.shape()[N - 1], self.len(), |at| {
            index[N - 1] = at;
            let element = self.get_or(index, value);
            match side {
                Side::Left => precedes(element, value),
                Side::Right => !precedes(value, element),
            }
        })
    }
}

impl<T: Ordered> Table<T, 1> {
    /// The index at which `value` would go in this ascending table, as [`Stream::search_sorted`]
    /// finds it.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::{Side, gather};
    ///
    /// let (limits, rates) = (stream.upload(&[10, 100])?, stream.upload(&[3, 2, 1])?);
    /// let amounts = stream.upload(&[5, 10, 500])?;
    /// let inputs = (&amounts, gather(&limits), gather(&rates));
    /// let prices = stream.map_new(inputs, |(amount, limits, rates)| {
    ///     amount * rates.get_or(limits.search_sorted(Side::Right, amount), 0)
    /// })?;
    /// assert_eq!(stream.download(&prices)?, [15, 20, 500]);
    /// # Ok(()) }
    /// ```
    pub fn search_sorted(&self, side: Side, value: impl Like<T>) -> Expr<usize> {
        self.search(side, [Expr::zero()], value.to_expr())
    }
}

impl<T: Ordered> Table<T, 2> {
    /// The index at which `value` would go in the ascending `row`. It is zero if there is no such row.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// use hip::map::{Side, gather};
    ///
    /// let cumulative = hip::Matrix::from_slice(&stream, [2, 2], &[0.9f32, 1.0, 0.2, 1.0])?;
    /// let states = stream.upload(&[0, 1])?;
    /// let next = stream.map_new((&states, gather(&cumulative)), |(state, cumulative)| {
    ///     cumulative.search_sorted_row(Side::Right, state, 0.5)
    /// })?;
    /// assert_eq!(stream.download(&next)?, [0, 1]);
    /// # Ok(()) }
    /// ```
    pub fn search_sorted_row(
        &self,
        side: Side,
        row: impl IntoExpr<Scalar: Integer>,
        value: impl Like<T>,
    ) -> Expr<usize> {
        let row = row.into_expr().cast::<usize>();
        let found = self.search(side, [row; 2], value.to_expr());
        row.lt(self.shape()[0]).select(found, Expr::zero())
    }
}

impl Stream {
    /// Sets each element of `places` to the index at which what `function` makes of the `inputs` there
    /// would go in `sorted`, which ascends and has any NaN last.
    ///
    /// If `sorted` has several axes, each row along its last one serves the same row of `places`, and
    /// its other axes broadcast. If it is not sorted, each result is some index up to its length.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let (sorted, x) = (stream.upload(&[1, 3, 3, 8])?, stream.upload(&[3, 0, 9])?);
    /// let mut places = stream.zeros(3)?;
    /// stream.search_sorted(hip::map::Side::Left, &sorted, &x, &mut places, |x| x)?;
    /// assert_eq!(stream.download(&places)?, [1, 0, 4]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::map`].
    #[doc(alias = "searchsorted", alias = "bucketize", alias = "binary_search")]
    pub fn search_sorted<'a, T: Ordered, I: Inputs, const N: usize>(
        &self,
        side: Side,
        sorted: impl Into<TensorView<'a, T, N>>,
        inputs: I,
        places: impl Outputs<Values = Expr<usize>>,
        function: impl FnOnce(I::Values) -> Expr<T>,
    ) -> Result<()> {
        let sorted = sorted.into();
        let mut rows = sorted.shape();
        rows[N - 1] = 1;
        let inputs = (inputs, gather(sorted), indices(rows));
        self.map(inputs, places, |(inputs, sorted, row)| {
            sorted.search(side, row, function(inputs))
        })
    }
}
