//! Writing a part of an array, at a position that is on the device.

use super::elementwise::launch;
use super::grid::{Grid, coordinates};
use super::operands::try_pair;
use super::program::Use;
use super::space::{MAX_RANK, Operand, Shape, check_axis, check_outputs_agree};
use super::tape::{self, Trace, Value};
use super::{Expr, Inputs, Integer, Outputs};
use crate::{Error, ErrorKind, Result, Stream};

/// The length of `shape` along the axis that has `later` axes after it, by NumPy's rules.
fn len_from_end(shape: &Shape, later: usize) -> usize {
    shape.iter().nth_back(later).copied().unwrap_or(1)
}

impl Stream {
    /// As [`Self::map`], but sets only the indices along `axis` that start at `position`, as many as
    /// the inputs have there. No other element is touched, so a graph can add a row to a cache on
    /// each replay.
    ///
    /// `position` is an array that broadcasts to the inputs, and has one index along `axis`: one
    /// integer, or one for each member of a batch. Nothing is written for a negative position, or
    /// past the outputs' end.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let mut cache = hip::Matrix::zeros(&stream, 3, 2)?;
    /// let (row, position) = (stream.upload(&[7, 8])?, stream.upload(&[1u32])?);
    /// stream.map_at(0, &position, &row, &mut cache, |x| x)?;
    /// assert_eq!(stream.download(&cache)?, [0, 0, 7, 8, 0, 0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Also if there is no such axis, or `position` has several indices along it.
    #[doc(alias = "dynamic_update_slice", alias = "index_copy")]
    pub fn map_at<P: Integer, I: Inputs, O: Outputs>(
        &self,
        axis: usize,
        position: impl Inputs<Values = Expr<P>>,
        inputs: I,
        outputs: O,
        function: impl FnOnce(I::Values) -> O::Values,
    ) -> Result<()> {
        let trace = Trace::begin()?;
        let [first] = coordinates(position.load(&trace));
        let (first, positions) = (
            Expr::<u64>::wrap(first.cast(super::Type::U64)),
            trace.shape()?,
        );
        let values = function(inputs.load(&trace));
        let given = trace.shape()?;
        let mut whole = None::<Shape>;
        let place = |output: Operand, value: Value| {
            let shape = *whole.get_or_insert(output.shape);
            check_axis(&shape, axis)?;
            let later = shape.len() - 1 - axis;
            let len = |(at, &len)| {
                if at == axis {
                    len_from_end(&given, later)
                } else {
                    len
                }
            };
            let slab: Shape = shape.iter().enumerate().map(len).collect();
            check_outputs_agree(&shape, &output.shape)?;
            if len_from_end(&positions, later) != 1 {
                let message = format_args!(
                    "the positions have shape {positions:?}, with several along axis {axis}"
                );
                return Err(Error::new(ErrorKind::ShapeMismatch, message));
            }
            // Inputs with more indices than the slab would write an element twice.
            Operand::coordinate(given, 0).broadcast(&slab)?;

            let mut index = [value; MAX_RANK];
            for (at, coordinate) in index.iter_mut().enumerate().take(slab.len()) {
                *coordinate = tape::load(Operand::coordinate(slab, at));
            }
            index[axis] = (first + Expr::wrap(index[axis])).value;
            let does_not_wrap = first.lt(shape[axis] as u64);
            Grid::new(output, Use::Place).put(&index[..slab.len()], Some(does_not_wrap), value);
            Ok(())
        };
        try_pair(&outputs, &trace, values, place).map_err(|error| error.context("map_at"))?;
        launch(self, trace, &(position, inputs, outputs))
    }
}
