//! Kernels that compute each element by itself.

use std::sync::Arc;

use super::cache::{BLOCK, Kernel};
use super::fresh::{NewArrays, allocate};
use super::operands::sealed::Declare;
use super::program::{Driver, Use};
use super::scalar::Type;
use super::space::{PACK_BYTES, Role, Shape, Space, check_outputs_agree, common_shape};
use super::tape::{Tape, Trace};
use super::{Inputs, Outputs, Ranked};
use crate::{Result, Stream};

static DRIVER: Driver = Driver {
    name: "map",
    constants: &[],
    source: include_str!("device/map.hip"),
};

/// The shared memory for a block's private copies of the arrays that it combines values into.
const PRIVATE_BYTES: usize = 32 << 10;
/// The blocks for each compute unit when they have such copies, each of which must be merged.
const PRIVATE_BLOCKS_PER_UNIT: usize = 8;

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

    /// As [`Self::map`], into new row-major arrays, which are never zeroed.
    ///
    /// They have the shape that the inputs broadcast to, and the first input's number of axes. A
    /// tuple or an array of values gives one of arrays, and a `bool` gives a [`Mask`](super::Mask).
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let x = stream.upload(&[1.0f32, 4.0])?;
    /// let (half, root) = stream.map_new(&x, |x| (x * 0.5, x.sqrt()))?;
    /// assert_eq!(stream.download(&half)?, [0.5, 2.0]);
    /// assert_eq!(stream.download(&root)?, [1.0, 2.0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Also if a later input has more axes than the first, or memory runs out.
    pub fn map_new<I: Ranked<N>, V: NewArrays<N>, const N: usize>(
        &self,
        inputs: I,
        function: impl FnOnce(I::Values) -> V,
    ) -> Result<V::Arrays> {
        let trace = Trace::begin()?;
        let values = function(inputs.load(&trace));
        // SAFETY: the map stores every element, and the arrays are dropped if it fails.
        let mut arrays = unsafe { allocate::<V, N>(self, &trace.shape()?) }?;
        values.store(&trace, &mut arrays);
        let operands = (inputs, arrays);
        launch(self, trace, &operands).map(|()| operands.1)
    }

    /// Runs `function` for each element of the `inputs`, for what it [scatters](super::Sink).
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let (dice, mut counts) = (stream.upload(&[2, 0, 2, 9])?, stream.zeros::<u32>(3)?);
    /// stream.for_each((&dice, hip::map::add_into(&mut counts)), |(die, counts)| counts.put(die, 1))?;
    /// assert_eq!(stream.download(&counts)?, [1, 0, 2]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::map`].
    pub fn for_each<I: Inputs>(&self, inputs: I, function: impl FnOnce(I::Values)) -> Result<()> {
        self.map(inputs, (), function)
    }
}

pub(super) fn launch(stream: &Stream, trace: Trace, operands: &dyn Declare) -> Result<()> {
    let launched = trace.finish(|tape| Prepared::new(stream, tape)?.launch(stream, tape, operands));
    launched.map_err(|error| error.context("map"))
}

/// A map that has been checked and compiled: its kernel and its blocks, unless it has no elements.
pub(super) struct Prepared(Option<(Arc<Kernel>, usize)>);

impl Prepared {
    #[inline]
    pub(super) fn new(stream: &Stream, tape: &mut Tape) -> Result<Self> {
        let pieces = tape.lay_out_dense().unwrap_or_else(|| lay_out(tape))?;
        if pieces == 0 {
            return Ok(Self(None));
        }
        tape.drive(&DRIVER, &[]);
        tape.words.push(pieces as u64);
        let mut blocks = pieces.div_ceil(BLOCK);
        if tape.program.arrays.iter().any(|array| array.private > 0) {
            let compute_units = stream.device().properties().compute_units as usize;
            blocks = blocks.min(compute_units * PRIVATE_BLOCKS_PER_UNIT);
        }
        let kernel = Kernel::of_program(stream.device(), &tape.program)?;
        Ok(Self(Some((kernel, blocks))))
    }

    /// Nothing has been recorded on `tape` since [`Self::new`].
    #[inline]
    pub(super) fn launch(
        self,
        stream: &Stream,
        tape: &mut Tape,
        operands: &dyn Declare,
    ) -> Result<()> {
        let Some((kernel, blocks)) = self.0 else {
            return Ok(());
        };
        let mut work = stream.submit()?;
        operands.declare(&mut work)?;
        // SAFETY: `new` laid the words out for this kernel. They reach only elements of the
        // operands, which are declared, and no output overlaps itself or another operand.
        unsafe { kernel.launch(&mut work, blocks, &mut tape.words) }
    }
}

/// The shape that is walked, and the operands whose order in memory the walk follows.
fn walked(tape: &Tape) -> Result<(Shape, Role)> {
    let mut outputs = (tape.operands.iter()).filter(|operand| operand.role == Role::Output);
    let Some(shape) = outputs.next().map(|first| first.shape) else {
        return Ok((common_shape(&tape.operands)?, Role::Input));
    };
    outputs.try_for_each(|other| check_outputs_agree(&shape, &other.shape))?;
    Ok((shape, Role::Output))
}

/// Writes the kernel's arguments on the tape, and gives the number of pieces.
#[inline(never)]
fn lay_out(tape: &mut Tape) -> Result<usize> {
    let (shape, role) = walked(tape)?;
    for operand in &mut tape.operands {
        operand.broadcast(&shape)?;
    }
    if shape.contains(&0) {
        return Ok(0);
    }
    privatise(tape, shape.iter().product());
    let space = Space::new(&shape, 0..shape.len(), &tape.operands, role);
    // With no output to wait for, a thread keeps more loads in flight.
    let bytes = if role == Role::Output {
        PACK_BYTES
    } else {
        2 * PACK_BYTES
    };
    let width = if tape.is_single() {
        1
    } else {
        space.width(&tape.operands, bytes)
    };
    let packed = space.is_aligned(&[], &tape.operands, width);
    let width = if packed { width } else { 1 };
    tape.lay_out(&space, &[], width, packed)?;
    Ok(space.pieces(width))
}

/// Gives each block its own copy of every small array that many `elements` are combined into,
/// since threads that meet in shared memory wait much less.
fn privatise(tape: &mut Tape, elements: usize) {
    let mut free = PRIVATE_BYTES;
    for (array, operand) in tape.program.arrays.iter_mut().zip(&tape.arrays) {
        let len: usize = operand.shape.iter().product();
        let suits = matches!(array.mode, Use::Add | Use::Min | Use::Max)
            && operand.dense
            && array.ty != Type::C32
            && matches!(array.ty.size(), 4 | 8)
            && len <= elements / 16;
        let private = len.max(BLOCK).next_power_of_two();
        if suits && let Some(rest) = free.checked_sub(private.saturating_mul(array.ty.size())) {
            (array.private, free) = (private as u16, rest);
        }
    }
}
