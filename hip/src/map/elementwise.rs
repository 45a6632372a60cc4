//! Kernels that compute each element by itself.

use super::cache::{BLOCK, Kernel};
use super::operands::sealed::Declare;
use super::space::{PACK_BYTES, Role, Space};
use super::tape::{Tape, Trace};
use super::{Inputs, Outputs};
use crate::{Error, ErrorKind, Result, Stream};

impl Stream {
    /// Sets each element of `outputs` to what `function` makes of the `inputs` there, in one kernel.
    ///
    /// The inputs are broadcast to the outputs' shape by NumPy's rules. See [`map`](crate::map).
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let (x, y) = (stream.upload(&[3.0f32, 5.0])?, stream.upload(&[4.0f32, 12.0])?);
    /// let mut length = stream.zeros(2)?;
    /// stream.map((&x, &y), &mut length, |(x, y)| (x * x + y * y).sqrt())?;
    /// assert_eq!(stream.download(&length)?, [5.0, 13.0]);
    /// # Ok(()) }
    /// ```
    ///
    /// The closure must give the outputs' type.
    ///
    /// # Errors
    /// If the shapes do not agree, the closure breaks one of the [rules](crate::map#rules), or
    /// there is no compiler. Nothing has been written then.
    #[inline]
    pub fn map<I: Inputs, O: Outputs>(
        &self,
        inputs: I,
        outputs: O,
        function: impl FnOnce(I::Values) -> O::Values,
    ) -> Result<()> {
        let trace = Trace::begin()?;
        outputs.store(&trace, function(inputs.load(&trace)));
        launch(self, trace, &(inputs, outputs))
    }

    /// As [`Self::map`], but `function` also gets the outputs' present values.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let (x, mut y) = (stream.upload(&[1, 2])?, stream.upload(&[10, 20])?);
    /// stream.update(&x, &mut y, |x, y| 3 * x + y)?;
    /// assert_eq!(stream.download(&y)?, [13, 26]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::map`].
    #[inline]
    pub fn update<I: Inputs, O: Outputs>(
        &self,
        inputs: I,
        outputs: O,
        function: impl FnOnce(I::Values, O::Values) -> O::Values,
    ) -> Result<()> {
        let trace = Trace::begin()?;
        outputs.store(&trace, function(inputs.load(&trace), outputs.load(&trace)));
        launch(self, trace, &(inputs, outputs))
    }
}

fn launch(stream: &Stream, trace: Trace, operands: &dyn Declare) -> Result<()> {
    let launched = trace.finish(|tape| {
        let pieces = tape.lay_out_dense().map_or_else(|| lay_out(tape), Ok)?;
        if pieces == 0 {
            return Ok(());
        }
        tape.words.push(pieces as u64);
        let kernel = Kernel::of_program(stream.device(), &tape.program)?;
        let mut work = stream.submit()?;
        operands.declare(&mut work)?;
        // SAFETY: the words were laid out for this program. They reach only elements of the
        // operands, which are declared, and no output overlaps itself or another operand.
        unsafe { kernel.launch(&mut work, pieces.div_ceil(BLOCK), &mut tape.words) }
    });
    launched.map_err(|error| error.context("map"))
}

/// Writes the kernel's arguments on the tape, and gives the number of threads that have work.
#[inline(never)]
fn lay_out(tape: &mut Tape) -> Result<usize> {
    let mut outputs = tape
        .operands
        .iter()
        .filter(|operand| operand.role == Role::Output);
    let Some(shape) = outputs.next().map(|first| first.shape) else {
        return Ok(0);
    };
    if let Some(other) = outputs.find(|other| *other.shape != *shape) {
        let message = format_args!("the outputs have shapes {shape:?} and {:?}", other.shape);
        return Err(Error::new(ErrorKind::ShapeMismatch, message));
    }
    for operand in &mut tape.operands {
        operand.broadcast(&shape)?;
    }
    if shape.contains(&0) {
        return Ok(0);
    }
    let space = Space::new(&shape, 0..shape.len(), &tape.operands, Role::Output);
    let width = space.width(&tape.operands, PACK_BYTES);
    let packed = space.is_aligned(&[], &tape.operands, width);
    let width = if packed { width } else { 1 };
    tape.lay_out(&space, &[], width, packed);
    Ok(space.pieces(width))
}
