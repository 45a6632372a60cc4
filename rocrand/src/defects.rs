//! Normal values from a quasi-random engine.
//!
//! rocRAND 4 inverts the normal distribution by a formula that is up to 0.2% off, in `f64` too, and
//! that gives 0 for the outermost points. A quasi-Monte Carlo estimate then converges to a wrong
//! value. So these fills take uniform values, and invert them in a map.

use hip::map::{self, Expr};
use hip::{Result, SliceMut};

use crate::engine::Engine;
use crate::{Float, Generator};

impl<E: Engine> Generator<E> {
    /// Fills `output` with what `shape` makes of standard normal values.
    pub(crate) fn invert_in_place<T: Float>(
        &mut self,
        mut output: SliceMut<'_, T>,
        shape: impl FnOnce(Expr<T>) -> Expr<T>,
    ) -> Result<()> {
        self.uniform(&mut output)?;
        self.stream.update((), output, |(), p| shape(standard(p)))
    }

    /// The same, for an output that cannot hold the uniform values `W`.
    pub(crate) fn invert_through<W: Float, T: map::Real>(
        &mut self,
        output: SliceMut<'_, T>,
        shape: impl FnOnce(Expr<W>) -> Expr<W>,
    ) -> Result<()> {
        self.check_fill(output.len())?;
        // SAFETY: the fill writes every element, or fails before the map reads any.
        let mut uniform = unsafe { self.stream.uninit::<W>(output.len()) }?;
        self.uniform(&mut uniform)?;
        self.stream
            .map(&uniform, output, |p| shape(standard(p)).cast())
    }
}

/// A uniform value may be 1, which stands for those that round to it.
fn standard<T: Float>(probability: Expr<T>) -> Expr<T> {
    probability.min(T::BELOW_ONE).normal_quantile()
}
