//! Keeping some elements, in their order.

use super::rows::{Rows, mismatch, reshaped};
use crate::map::row::ROW;
use crate::map::space::Role;
use crate::map::tape::{self, Trace};
use crate::map::{Expr, Inputs, Outputs};
use crate::{Result, Stream, TensorViewMut};

impl Stream {
    /// Writes the values for which `function` gives `(true, values)` to the start of `outputs`, in
    /// their order, and sets `count` to their number.
    ///
    /// With `None` for `axis`, the outputs are vectors and `count` has one element. Along an axis,
    /// each row is compacted by itself. The outputs then have the inputs' shape but for any length
    /// along that axis, and `count` has an element for each row, as in [`Self::reduce_axis`].
    ///
    /// Values that do not fit are counted and not written. The rest of the outputs stays as it was.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let x = stream.upload(&[5, -2, 7, 0])?;
    /// let (mut kept, mut places, mut count) = (stream.zeros(3)?, stream.zeros(3)?, stream.zeros(1)?);
    /// stream.select(None, &x, (&mut kept, &mut places), &mut count, |x| {
    ///     (x.gt(0), (x, hip::map::index(0)))
    /// })?;
    /// assert_eq!(stream.download(&count)?, [2]);
    /// assert_eq!(stream.download(&kept)?, [5, 7, 0]);
    /// assert_eq!(stream.download(&places)?, [0, 2, 0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::map`]; if there is no such axis.
    #[doc(
        alias = "filter",
        alias = "compact",
        alias = "copy_if",
        alias = "nonzero"
    )]
    pub fn select<I: Inputs, O: Outputs>(
        &self,
        axis: impl Into<Option<usize>>,
        inputs: I,
        outputs: O,
        count: impl Outputs<Values = Expr<usize>>,
        function: impl FnOnce(I::Values) -> (Expr<bool>, O::Values),
    ) -> Result<()> {
        let (axis, trace) = (axis.into(), Trace::begin()?);
        let (keep, values) = function(inputs.load(&trace));
        let rows = Rows::new(&trace, axis)?;
        let (before, total) = ROW.count(keep);
        rows.store(&trace, &outputs, before, Some(keep), values)?;
        rows.launch_counting(self, trace, (inputs, outputs), count, total)
    }

    /// As [`Self::select`], but the other values follow those that are kept, also in their order.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let x = stream.upload(&[5, -2, 7, 0])?;
    /// let (mut parts, mut count) = (stream.zeros(4)?, stream.zeros(1)?);
    /// stream.partition(None, &x, &mut parts, &mut count, |x| (x.gt(0), x))?;
    /// assert_eq!(stream.download(&parts)?, [5, 7, -2, 0]);
    /// assert_eq!(stream.download(&count)?, [2]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Also if the outputs' rows are not as long as the inputs'.
    #[doc(alias = "stable_partition")]
    pub fn partition<I: Inputs, O: Outputs>(
        &self,
        axis: impl Into<Option<usize>>,
        inputs: I,
        outputs: O,
        count: impl Outputs<Values = Expr<usize>>,
        function: impl FnOnce(I::Values) -> (Expr<bool>, O::Values),
    ) -> Result<()> {
        let (axis, trace) = (axis.into(), Trace::begin()?);
        let (keep, values) = function(inputs.load(&trace));
        let rows = Rows::new(&trace, axis)?;
        let (before, total) = ROW.count(keep);
        let place = keep.select(before, total + (ROW.position() - before));
        rows.store(&trace, &outputs, place, None, values)?;
        rows.launch_counting(self, trace, (inputs, outputs), count, total)
    }

    /// As [`Self::select`], but writes after the `count` values that the outputs already have, and
    /// adds to `count`. That goes on when the outputs are full, so it shows the capacity that was
    /// needed.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let x = stream.upload(&[5, -2, 7, 0])?;
    /// let (mut list, mut count) = (stream.zeros(3)?, stream.zeros(1)?);
    /// for factor in [1, 10] {
    ///     stream.append(None, &x, &mut list, &mut count, |x| (x.gt(0), x * factor))?;
    /// }
    /// assert_eq!(stream.download(&list)?, [5, 7, 50]);
    /// assert_eq!(stream.download(&count)?, [4]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::select`].
    pub fn append<'a, I: Inputs, O: Outputs, const N: usize>(
        &self,
        axis: impl Into<Option<usize>>,
        inputs: I,
        outputs: O,
        count: impl Into<TensorViewMut<'a, usize, N>>,
        function: impl FnOnce(I::Values) -> (Expr<bool>, O::Values),
    ) -> Result<()> {
        let (axis, count) = (axis.into(), count.into());
        // One block writes a row's new count while others still need the old one, so they read a copy.
        let old = self.map_new(&count, |count| count)?.into_buffer();
        let trace = Trace::begin()?;
        let (keep, values) = function(inputs.load(&trace));
        let rows = Rows::new(&trace, axis)?;
        let per_row = rows.cut.result_shape();
        if old.len() != per_row.iter().product::<usize>() {
            let own = count.shape();
            return mismatch(format_args!(
                "the rows need counts of shape {per_row:?}, and not {own:?}"
            ));
        }
        let (before, total) = ROW.count(keep);
        let start = Expr::<usize>::wrap(tape::load(reshaped(old.as_slice(), per_row, Role::Input)));
        // Neither sum wraps, whatever the count was.
        let place = start.min(Expr::literal(isize::MAX as usize)) + before;
        rows.store(&trace, &outputs, place, Some(keep), values)?;
        count.store(&trace, start + total.min(!start));
        rows.launch(self, trace, &(inputs, &old, outputs, count))
    }
}
