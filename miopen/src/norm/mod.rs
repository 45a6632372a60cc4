//! Batch, layer and group norm.

mod batch;
mod gradient;
mod layer;

use std::marker::PhantomData;

use hip::{Result, Slice, SliceMut, Stream, VectorView, VectorViewMut};

pub use batch::Running;

use crate::Number;
use crate::call::{Call, Output, Slot};
use crate::layout::Form;
use crate::shape::{self, invalid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Batch,
    Layer,
    Group,
}

/// A norm of one shape, which has been checked.
#[derive(Clone, Copy, Debug)]
struct Problem<const N: usize> {
    kind: Kind,
    shape: [usize; N],
    /// The input as `[images, groups, channels in a group, elements in a channel]`.
    lengths: [usize; 4],
    epsilon: f32,
}

impl<const N: usize> Problem<N> {
    fn new(kind: Kind, shape: [usize; N], lengths: [usize; 4], epsilon: f32) -> Result<Self> {
        if !(epsilon > 0.0 && epsilon.is_finite()) {
            return Err(invalid(format_args!(
                "epsilon {epsilon} is not a positive number"
            )));
        }
        let problem = Self {
            kind,
            shape,
            lengths,
            epsilon,
        };
        shape::rows("means in a norm", problem.means()).map(|_| problem)
    }

    /// The number of scales, and of biases.
    fn channels(&self) -> usize {
        self.lengths[1] * self.lengths[2]
    }

    fn means(&self) -> usize {
        match self.kind {
            Kind::Batch => self.channels(),
            Kind::Layer | Kind::Group => self.lengths[0] * self.lengths[1],
        }
    }
}

/// What a norm keeps for its gradient: its problem, and the means and deviations that it found.
///
/// `S` is `f32` for batch norm, and the element type for the others. It starts empty, and reuses
/// its memory from one pass to the next.
#[derive(Debug)]
pub struct Statistics<S, const N: usize> {
    problem: Option<Problem<N>>,
    /// The means, and the inverse deviations.
    slots: [Slot; 2],
    element: PhantomData<S>,
}

impl<S, const N: usize> Default for Statistics<S, N> {
    fn default() -> Self {
        Self {
            problem: None,
            slots: Default::default(),
            element: PhantomData,
        }
    }
}

impl<S: Number, const N: usize> Statistics<S, N> {
    /// The mean of each channel, row, or image's group, once a norm has filled it.
    pub fn mean(&self) -> Option<Slice<'_, S>> {
        self.bytes()?[0].cast().ok()
    }

    /// Likewise, each `1 / sqrt(variance + epsilon)`.
    pub fn inverse_deviation(&self) -> Option<Slice<'_, S>> {
        self.bytes()?[1].cast().ok()
    }

    fn bytes(&self) -> Option<[Slice<'_, u8>; 2]> {
        let bytes = self.problem?.means() * size_of::<S>();
        Some([self.slots[0].get(bytes)?, self.slots[1].get(bytes)?])
    }

    /// Lets `write` store the statistics of `problem`. If that fails, nothing is saved.
    fn fill(
        &mut self,
        stream: &Stream,
        problem: Problem<N>,
        write: impl FnOnce([SliceMut<'_, u8>; 2]) -> Result<()>,
    ) -> Result<()> {
        self.problem = None;
        let ([mean, inverse], bytes) = (&mut self.slots, problem.means() * size_of::<S>());
        write([mean.take(stream, bytes)?, inverse.take(stream, bytes)?])?;
        self.problem = Some(problem);
        Ok(())
    }

    /// What a norm of `kind` saved, if the `operands` have its shape.
    fn saved(
        &self,
        kind: Kind,
        operands: [[usize; N]; 3],
    ) -> Result<(Problem<N>, [Slice<'_, u8>; 2])> {
        let problem = self.problem.filter(|problem| problem.kind == kind);
        let (problem, statistics) = problem.zip(self.bytes()).ok_or_else(|| {
            shape::unfilled(match kind {
                Kind::Batch => "batch_norm_training",
                Kind::Layer => "layer_norm",
                Kind::Group => "group_norm",
            })
        })?;
        let [x, dy, dx] = operands;
        shape::expect(problem.shape, &[("x", x), ("dy", dy), ("dx", dx)])?;
        Ok((problem, statistics))
    }
}

/// Vectors with one element for each of a problem's channels.
impl<'s> Call<'s> {
    fn parameter<'a, P: Number, const N: usize>(
        &mut self,
        problem: &Problem<N>,
        name: &str,
        vector: VectorView<'a, P>,
    ) -> Result<Slice<'a, u8>>
    where
        's: 'a,
    {
        shape::expect([problem.channels()], &[(name, vector.shape())])?;
        self.input(vector, Form::<P, 1>::row_major())
    }

    fn parameter_gradients<'a, P: Number, const N: usize>(
        &mut self,
        problem: &Problem<N>,
        dscale: VectorViewMut<'a, P>,
        dbias: VectorViewMut<'a, P>,
    ) -> Result<[Output<'a, P, P, 1>; 2]>
    where
        's: 'a,
    {
        let shapes = [("dscale", dscale.shape()), ("dbias", dbias.shape())];
        shape::expect([problem.channels()], &shapes)?;
        let form = Form::row_major();
        Ok([self.output(dscale, form)?, self.output(dbias, form)?])
    }
}
