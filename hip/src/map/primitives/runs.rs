//! Runs of equal neighbours.

use super::rows::{Rows, mismatch};
use super::scan::Segmented;
use crate::map::program::Op;
use crate::map::reducer::parameter;
use crate::map::row::ROW;
use crate::map::tape::Trace;
use crate::map::values::SEAL;
use crate::map::{Expr, Inputs, Number, Outputs, Reducer, Sum, Table, gather};
use crate::{Result, Stream, TensorView};

/// The current element's key, among its neighbours.
pub(super) struct Key<K, const N: usize> {
    pub(super) own: Expr<K>,
    all: Table<K, N>,
}

impl<K: Number, const N: usize> Key<K, N> {
    /// The launch must declare `keys`.
    pub(super) fn load(trace: &Trace, keys: TensorView<'_, K, N>) -> Self {
        Self {
            own: keys.load(trace),
            all: gather(keys).load(trace),
        }
    }

    /// Whether it starts a run.
    pub(super) fn is_head(&self, rows: &Rows) -> Expr<bool> {
        self.ends_run(rows, false)
    }

    /// Whether it ends a run.
    pub(super) fn is_tail(&self, rows: &Rows) -> Expr<bool> {
        self.ends_run(rows, true)
    }

    /// Whether the next key in the row, or else the previous one, is different or missing.
    fn ends_run(&self, rows: &Rows, forwards: bool) -> Expr<bool> {
        let mut index: [_; N] = std::array::from_fn(|axis| rows.coordinate(axis));
        let (shape, one) = (self.all.shape(), Expr::literal(1usize));
        // The index counts like an odometer, and a carry out of the slowest axis leaves the row.
        let mut carries = Expr::literal(true);
        for axis in rows.cut.row_axes().rev() {
            let (at, last) = (index[axis], shape[axis] - one);
            let (edge, wrapped, next) = match forwards {
                true => (last, Expr::zero(), at + one),
                false => (Expr::zero(), last, at - one),
            };
            index[axis] = carries.select(at.eq(edge).select(wrapped, next), at);
            carries &= at.eq(edge);
        }
        let (own, other) = (self.own, self.all.get_or(index, self.own));
        carries | (own.ne(other) & (own.eq(own) | other.eq(other)))
    }
}

impl Stream {
    /// Writes the first of each run of equal neighbours among `keys` to `unique`, and sets `count` to
    /// the number of runs. Sorted keys thus lose their duplicates. All NaNs count as equal.
    ///
    /// The shapes are as for [`Self::select`].
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let keys = stream.upload(&[7, 7, 2, 7])?;
    /// let (mut unique, mut count) = (stream.zeros(4)?, stream.zeros(1)?);
    /// stream.unique(None, &keys, &mut unique, &mut count)?;
    /// assert_eq!(stream.download(&unique)?, [7, 2, 7, 0]);
    /// assert_eq!(stream.download(&count)?, [3]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::select`].
    #[doc(alias = "dedup", alias = "unique_consecutive")]
    pub fn unique<'a, K: Number, const N: usize>(
        &self,
        axis: impl Into<Option<usize>>,
        keys: impl Into<TensorView<'a, K, N>>,
        unique: impl Outputs<Values = Expr<K>>,
        count: impl Outputs<Values = Expr<usize>>,
    ) -> Result<()> {
        let (axis, keys, trace) = (axis.into(), keys.into(), Trace::begin()?);
        let key = Key::load(&trace, keys);
        let rows = Rows::new(&trace, axis)?;
        let is_head = key.is_head(&rows);
        let (before, total) = ROW.count(is_head);
        rows.store(&trace, &unique, before, Some(is_head), key.own)?;
        rows.launch_counting(self, trace, (keys, unique), count, total)
    }

    /// As [`Self::unique`], and also writes the length of each run.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let keys = stream.upload(&[7, 7, 2, 7])?;
    /// let (mut unique, mut lengths, mut count) = (stream.zeros(3)?, stream.zeros(3)?, stream.zeros(1)?);
    /// stream.run_lengths(None, &keys, (&mut unique, &mut lengths), &mut count)?;
    /// assert_eq!(stream.download(&unique)?, [7, 2, 7]);
    /// assert_eq!(stream.download(&lengths)?, [2, 1, 1]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::select`].
    #[doc(alias = "run_length_encode")]
    pub fn run_lengths<'a, K: Number, const N: usize>(
        &self,
        axis: impl Into<Option<usize>>,
        keys: impl Into<TensorView<'a, K, N>>,
        (unique, lengths): (
            impl Outputs<Values = Expr<K>>,
            impl Outputs<Values = Expr<usize>>,
        ),
        count: impl Outputs<Values = Expr<usize>>,
    ) -> Result<()> {
        let one = |_| Expr::literal(1usize);
        self.reduce_by_key(Sum, axis, (keys, ()), (unique, lengths), count, one)
    }

    /// As [`Self::unique`], and also combines what `function` makes of the elements of each run, in
    /// their order, into `results`. The `inputs` are broadcast to the keys' shape.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let (day, sales) = (stream.upload(&[1, 1, 4])?, stream.upload(&[2.0f32, 0.5, 3.0])?);
    /// let (mut days, mut totals, mut count) = (stream.zeros(2)?, stream.zeros(2)?, stream.zeros(1)?);
    /// let outputs = (&mut days, &mut totals);
    /// stream.reduce_by_key(hip::map::Sum, None, (&day, &sales), outputs, &mut count, |(_, x)| x)?;
    /// assert_eq!(stream.download(&days)?, [1, 4]);
    /// assert_eq!(stream.download(&totals)?, [2.5, 3.0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::select`] and [`Self::scan`].
    pub fn reduce_by_key<'a, K: Number, I: Inputs, V, R: Reducer<V>, const N: usize>(
        &self,
        reducer: R,
        axis: impl Into<Option<usize>>,
        (keys, inputs): (impl Into<TensorView<'a, K, N>>, I),
        (unique, results): (
            impl Outputs<Values = Expr<K>>,
            impl Outputs<Values = R::Output>,
        ),
        count: impl Outputs<Values = Expr<usize>>,
        function: impl FnOnce((Expr<K>, I::Values)) -> V,
    ) -> Result<()> {
        let (axis, keys, trace) = (axis.into(), keys.into(), Trace::begin()?);
        let key = Key::load(&trace, keys);
        let value = function((key.own, inputs.load(&trace)));
        let rows = Rows::new(&trace, axis)?;
        let (own, shape) = (keys.shape(), rows.cut.shape);
        if own != *shape {
            return mismatch(format_args!(
                "the keys have shape {own:?}, but the inputs {shape:?}"
            ));
        }
        // One scan both numbers the runs and combines them.
        let is_head = key.is_head(&rows);
        let (heads, state) = ROW.scan(Segmented(reducer), (is_head.cast::<usize>(), value));
        let (total, run) = (parameter(Op::Right, heads), heads - Expr::literal(1usize));
        let (is_tail, result) = (key.is_tail(&rows), R::finish(SEAL, state));
        rows.store(&trace, &unique, run, Some(is_head), key.own)?;
        rows.store(&trace, &results, run, Some(is_tail), result)?;
        rows.launch_counting(self, trace, (keys, inputs, unique, results), count, total)
    }
}
