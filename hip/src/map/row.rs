//! Kernels that reduce or scan each row, and use the result.

use std::marker::PhantomData;

use super::axes::{Axes, PerRow};
use super::fresh::{NewArrays, allocate};
use super::program::{Collective, Op};
use super::reducer::{self, parameter};
use super::tape::{self, Trace};
use super::tiling::launch;
use super::values::SEAL;
use super::{
    Expr, Float, Fold, Inputs, Integer, IntoExpr, Max, Min, Numbers, Ordered, Outputs, Ranked,
    Reducer, Scalar, Sum,
};
use crate::{Result, Stream};

/// The row that the current element is in, for the closure of [`Stream::map_rows`].
///
/// Every element of the row takes part in a reduction or a scan, so neither can be written inside
/// a loop or a branch on the device. The order of their operations depends only on the closure,
/// and the shapes, strides and types.
#[derive(Debug)]
pub struct Row(PhantomData<*const ()>);

/// Only what launches a row kernel may lend it. It is not `Sync`, because another thread may be
/// recording a kernel that has no rows.
pub(super) const ROW: Row = Row(PhantomData);

impl Row {
    /// The number of elements.
    pub fn len(&self) -> Expr<usize> {
        Expr::node(Op::RowLength, &[])
    }

    /// The current element's index in the row.
    pub fn position(&self) -> Expr<usize> {
        reducer::position()
    }

    /// Records a collective, and gives its state. That has the types of the results.
    fn collect<V, R: Reducer<V>>(&self, collective: Collective, reducer: R, value: V) -> R::State {
        let state = R::lift(SEAL, value);
        let bytes = reducer::record(reducer, state);
        tape::push(Op::Collective(collective), super::Type::Bool, &[]);
        tape::record(|tape| {
            tape.needs.collectives += 1;
            tape.needs.scanned += if collective == Collective::Reduce {
                0
            } else {
                bytes / 2
            };
            tape.needs.single |= collective == Collective::Count;
            Ok(())
        });
        state
    }

    /// Combines the `value` of every element of the row. All of them get the result.
    pub fn reduce<V, R: Reducer<V>>(&self, reducer: R, value: V) -> R::Output {
        let state = self.collect(Collective::Reduce, reducer, value);
        R::finish(SEAL, parameter(Op::Right, state))
    }

    /// Combines the `value` of this element and of all before it, in their order.
    pub fn scan<V, R: Reducer<V>>(&self, reducer: R, value: V) -> R::Output {
        self.running(true, reducer, value)
    }

    /// As [`Self::scan`], without this element. The first gets the reducer's identity.
    pub fn exclusive_scan<V, R: Reducer<V>>(&self, reducer: R, value: V) -> R::Output {
        self.running(false, reducer, value)
    }

    fn running<V, R: Reducer<V>>(&self, is_inclusive: bool, reducer: R, value: V) -> R::Output {
        let commutes = R::ATOMIC.is_some();
        let state = self.collect(
            Collective::Scan {
                is_inclusive,
                commutes,
            },
            reducer,
            value,
        );
        R::finish(SEAL, parameter(Op::Left, state))
    }

    /// For how many elements before this one `condition` holds, and for how many in the whole row.
    pub fn count(&self, condition: Expr<bool>) -> (Expr<usize>, Expr<usize>) {
        let state = self.collect(Collective::Count, Sum, condition.cast::<usize>());
        (parameter(Op::Left, state), parameter(Op::Right, state))
    }

    /// The [`Sum`] over the row.
    pub fn sum<V: Numbers>(&self, value: V) -> V {
        self.reduce(Sum, value)
    }

    /// The mean over the row. That of a half type is found in `f32`.
    pub fn mean<T: Float>(&self, value: Expr<T>) -> Expr<T> {
        match size_of::<T>() {
            2 => self.mean(value.cast::<f32>()).cast(),
            _ => self.sum(value) / self.len().cast::<T>(),
        }
    }

    /// The [`Min`] over the row.
    pub fn min<T: Ordered>(&self, value: Expr<T>) -> Expr<T> {
        self.reduce(Min, value)
    }

    /// The [`Max`] over the row.
    pub fn max<T: Ordered>(&self, value: Expr<T>) -> Expr<T> {
        self.reduce(Max, value)
    }

    /// Gives every element the `value` of the one at `position`, which is the same for the whole
    /// row. It is zero if there is no such element.
    #[doc(alias = "broadcast")]
    pub fn at<T: Scalar>(
        &self,
        position: impl IntoExpr<Scalar: Integer>,
        value: Expr<T>,
    ) -> Expr<T> {
        type Found<T> = (Expr<bool>, Expr<T>);
        let found = Fold::new((false, T::from_words([0; 2])), |a: Found<T>, b| {
            (a.0 | b.0, a.0.select(a.1, b.1))
        });
        let is_here = self.position().eq(position.into_expr().cast::<usize>());
        self.reduce(found, (is_here, is_here.select(value, Expr::zero())))
            .1
    }
}

impl Stream {
    /// As [`Self::map`], but `function` can also reduce and scan along the last axis, through its [`Row`].
    ///
    /// An output has the inputs' shape, or else one element for each row, with the last axis left
    /// out or of length one. A row of a few thousand elements is read once, and stays in registers.
    /// A longer one is read again for each reduction or scan.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let scores = hip::Matrix::from_slice(&stream, [2, 2], &[3.0f32, 3.0, 0.0, 1000.0])?;
    /// let mut weights = hip::Matrix::zeros(&stream, 2, 2)?;
    /// stream.map_rows(&scores, &mut weights, |row, x| {
    ///     let e = (x - row.max(x)).exp();
    ///     e / row.sum(e)
    /// })?;
    /// assert_eq!(stream.download(&weights)?, [0.5, 0.5, 0.0, 1.0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Also if an output has one element for each row, and the rows are empty or its value varies
    /// along them.
    pub fn map_rows<I: Inputs, O: Outputs>(
        &self,
        inputs: I,
        outputs: O,
        function: impl FnOnce(&Row, I::Values) -> O::Values,
    ) -> Result<()> {
        let trace = Trace::begin()?;
        outputs.store(&trace, function(&ROW, inputs.load(&trace)));
        launch(self, trace, Axes::Last, PerRow::Either, &(inputs, outputs))
    }

    /// As [`Self::map_rows`], but `function` also gets the outputs' present values, and all of them
    /// have whole rows.
    ///
    /// # Errors
    /// As for [`Self::map`].
    pub fn update_rows<I: Inputs, O: Outputs>(
        &self,
        inputs: I,
        outputs: O,
        function: impl FnOnce(&Row, I::Values, O::Values) -> O::Values,
    ) -> Result<()> {
        let trace = Trace::begin()?;
        outputs.store(
            &trace,
            function(&ROW, inputs.load(&trace), outputs.load(&trace)),
        );
        launch(self, trace, Axes::Last, PerRow::All, &(inputs, outputs))
    }

    /// As [`Self::map_rows`], into new arrays with whole rows.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let x = hip::Matrix::from_slice(&stream, [2, 2], &[1.0f32, 3.0, 10.0, 20.0])?;
    /// let centred = stream.map_rows_new(&x, |row, x| x - row.mean(x))?;
    /// assert_eq!(stream.download(&centred)?, [-1.0, 1.0, -5.0, 5.0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::map_new`].
    pub fn map_rows_new<I: Ranked<N>, V: NewArrays<N>, const N: usize>(
        &self,
        inputs: I,
        function: impl FnOnce(&Row, I::Values) -> V,
    ) -> Result<V::Arrays> {
        self.rows_new(Axes::Last, inputs, function)
    }

    pub(super) fn rows_new<I: Ranked<N>, V: NewArrays<N>, const N: usize>(
        &self,
        axes: Axes<'_>,
        inputs: I,
        function: impl FnOnce(&Row, I::Values) -> V,
    ) -> Result<V::Arrays> {
        let trace = Trace::begin()?;
        let values = function(&ROW, inputs.load(&trace));
        // SAFETY: the kernel stores every element, and the arrays are dropped if it fails.
        let mut arrays = unsafe { allocate::<V, N>(self, &trace.shape()?) }?;
        values.store(&trace, &mut arrays);
        let operands = (inputs, arrays);
        launch(self, trace, axes, PerRow::All, &operands).map(|()| operands.1)
    }
}
