//! Batch, layer and group norm.

mod batch;
mod layer;

use std::marker::PhantomData;

use hip::{Buffer, Result, Slice, TensorView, TensorViewMut, VectorView, VectorViewMut};

use crate::kernel::{Layer, Sets, Words};
use crate::layout::Form;
use crate::operand::{Input, Output};
use crate::shape::{self, invalid};
use crate::{Dnn, Layout, Number};

const FILE: &str = include_str!("norm.hip");
/// The size of the device's `Normal`.
const NORMAL_BYTES: usize = 16;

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
        Ok(Self {
            kind,
            shape,
            lengths,
            epsilon,
        })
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

    /// The form in which the kernels take tensors like `x`, and in it the elements of each channel.
    fn channel_sets<T: Number>(&self, x: &TensorView<'_, T, N>) -> (Form<T, N>, Sets) {
        let ([images, .., area], channels) = (self.lengths, self.channels());
        let (layout, lengths) = match Layout::of(x) {
            Some(last @ Layout::ChannelsLast) if self.kind == Kind::Batch => {
                (last, [images * area, channels, 1])
            }
            _ => (Layout::ChannelsFirst, [images, channels, area]),
        };
        (Form::of(layout), Sets::new(lengths, [true, false, true]))
    }

    /// Likewise, with the elements that share each mean.
    fn sets<T: Number>(&self, x: &TensorView<'_, T, N>) -> (Form<T, N>, Sets) {
        let (form, channels) = self.channel_sets(x);
        let rows = Sets::new(self.lengths, [false, false, true, true]);
        match self.kind {
            Kind::Batch => (form, channels),
            Kind::Layer => (form, rows),
            Kind::Group => (form, rows.in_runs_of(self.lengths[3])),
        }
    }

    /// The device's `Shape`.
    fn words(&self) -> Words {
        let size = self.lengths.iter().product::<usize>() / self.means();
        let floats = [(size as f64).recip(), self.epsilon.into()];
        *Words::new().divisors(&self.lengths[1..]).floats(&floats)
    }
}

/// The mean and variance that batch norm gathers in training, for use in inference.
#[derive(Debug)]
pub struct Running<'a> {
    momentum: f32,
    mean: VectorViewMut<'a, f32>,
    variance: VectorViewMut<'a, f32>,
}

impl<'a> Running<'a> {
    /// Moves each by the fraction `momentum` towards the batch's mean and unbiased variance.
    pub fn new(
        momentum: f32,
        mean: impl Into<VectorViewMut<'a, f32>>,
        variance: impl Into<VectorViewMut<'a, f32>>,
    ) -> Self {
        Self {
            momentum,
            mean: mean.into(),
            variance: variance.into(),
        }
    }

    fn check(&self, channels: usize) -> Result<()> {
        let momentum = self.momentum;
        if !(0.0..=1.0).contains(&momentum) {
            return Err(invalid(format_args!(
                "the momentum {momentum} is not in 0..=1"
            )));
        }
        let shapes = [
            ("mean", self.mean.shape()),
            ("variance", self.variance.shape()),
        ];
        shape::expect([channels], &shapes)
    }
}

/// What a norm keeps for its gradient: its problem, and the means and deviations that it found.
///
/// `S` is `f32` for batch norm, and the element type for the others. The gradient uses a copy that
/// is not rounded to `S`. It starts empty, and reuses its memory from one pass to the next.
#[derive(Debug)]
pub struct Statistics<S, const N: usize> {
    /// The buffers hold the means, the inverse deviations, and the device's `Normal`s.
    saved: Option<(Problem<N>, [Buffer<u8>; 3])>,
    element: PhantomData<S>,
}

impl<S, const N: usize> Default for Statistics<S, N> {
    fn default() -> Self {
        Self {
            saved: None,
            element: PhantomData,
        }
    }
}

impl<S: Number, const N: usize> Statistics<S, N> {
    /// The mean of each channel, row, or image's group, once a norm has filled it.
    pub fn mean(&self) -> Option<Slice<'_, S>> {
        self.saved.as_ref()?.1[0].as_slice().cast().ok()
    }

    /// Likewise, each `1 / sqrt(variance + epsilon)`.
    pub fn inverse_deviation(&self) -> Option<Slice<'_, S>> {
        self.saved.as_ref()?.1[1].as_slice().cast().ok()
    }

    /// What a norm of `kind` saved, if the `operands` have its shape.
    fn saved(&self, kind: Kind, operands: [[usize; N]; 3]) -> Result<(Problem<N>, Slice<'_, u8>)> {
        let saved = self.saved.as_ref().filter(|it| it.0.kind == kind);
        let (problem, [.., normals]) = saved.ok_or_else(|| {
            shape::unfilled(match kind {
                Kind::Batch => "batch_norm_training",
                Kind::Layer => "layer_norm",
                Kind::Group => "group_norm",
            })
        })?;
        let [x, dy, dx] = operands;
        shape::expect(problem.shape, &[("x", x), ("dy", dy), ("dx", dx)])?;
        Ok((*problem, normals.as_slice()))
    }
}

impl Dnn {
    /// A vector with one element for each of a problem's channels.
    fn parameter<'a, P: Number, const N: usize>(
        &self,
        problem: &Problem<N>,
        name: &str,
        vector: VectorView<'a, P>,
    ) -> Result<Input<'a>> {
        shape::expect([problem.channels()], &[(name, vector.shape())])?;
        self.input(vector, Form::<P, 1>::row_major())
    }

    fn normalize<T: Number, P: Number, const N: usize>(
        &self,
        problem: Problem<N>,
        x: TensorView<'_, T, N>,
        ([scale, bias], running): ([VectorView<'_, P>; 2], Option<Running<'_>>),
        y: TensorViewMut<'_, T, N>,
        saved: &mut Statistics<P, N>,
    ) -> Result<()> {
        shape::expect(x.shape(), &[("y", y.shape())])?;
        let scale = self.parameter(&problem, "scale", scale)?;
        let bias = self.parameter(&problem, "bias", bias)?;
        let (mut momentum, mut moved) = (0.0, None);
        if let Some(running) = running {
            running.check(problem.channels())?;
            momentum = running.momentum.into();
            moved = Some([
                self.update(running.mean, Form::row_major())?,
                self.update(running.variance, Form::row_major())?,
            ]);
        }
        let [means, variances] = match &mut moved {
            Some([mean, variance]) => [mean.bytes()?, variance.bytes()?].map(Some),
            None => [None, None],
        };
        let (form, sets) = problem.sets(&x);
        let (x, mut y) = (self.input(x, form)?, self.output(y, form)?);

        let mut old = saved.saved.take().into_iter().flat_map(|it| it.1);
        let sizes = [size_of::<P>(), size_of::<P>(), NORMAL_BYTES];
        let [a, b, c] = sizes.map(|each| self.reserve(old.next(), problem.means() * each));
        let mut buffers = [a?, b?, c?];
        let [mean, inverse, normals] = buffers.each_mut().map(|it| Some(it.as_slice_mut()));
        let writes = [Some(y.bytes()?), normals, mean, inverse, means, variances];
        let name = match problem.kind {
            Kind::Batch => "Norm<Kind::Batch>",
            Kind::Layer => "Norm<Kind::Layer>",
            Kind::Group => "Norm<Kind::Group>",
        };
        let (layer, numbers) = (Layer::new(name, FILE), *problem.words().floats(&[momentum]));
        // SAFETY: these are `Norm::Own`. The tensors are in the form of `sets`, the parameters have
        // an element for each channel, and the statistics one for each set.
        unsafe { self.run_sets::<T, P, _, _>(layer, sets, (&[x, scale, bias], writes), numbers) }?;
        saved.saved = Some((problem, buffers));
        moved.into_iter().flatten().try_for_each(Output::finish)?;
        y.finish()
    }

    fn normalize_backward<T: Number, P: Number, const N: usize>(
        &self,
        kind: Kind,
        saved: &Statistics<P, N>,
        (x, scale, dy): (
            TensorView<'_, T, N>,
            VectorView<'_, P>,
            TensorView<'_, T, N>,
        ),
        (dx, dscale, dbias): (
            TensorViewMut<'_, T, N>,
            VectorViewMut<'_, P>,
            VectorViewMut<'_, P>,
        ),
    ) -> Result<()> {
        let (problem, normals) = saved.saved(kind, [x.shape(), dy.shape(), dx.shape()])?;
        let scale = self.parameter(&problem, "scale", scale)?;
        let shapes = [("dscale", dscale.shape()), ("dbias", dbias.shape())];
        shape::expect([problem.channels()], &shapes)?;
        let ((form, sets), (_, channels)) = (problem.sets(&x), problem.channel_sets(&x));
        let reads = [
            self.input(x, form)?,
            self.input(dy, form)?,
            scale,
            Input::Own(normals),
        ];
        let mut dx = self.output(dx, form)?;
        let mut dscale = self.output(dscale, Form::row_major())?;
        let mut dbias = self.output(dbias, Form::row_major())?;

        let mut run = |layer, sets| {
            let operands = (
                &reads,
                [dx.bytes()?, dscale.bytes()?, dbias.bytes()?].map(Some),
            );
            // SAFETY: these are `Gradient::Own`. The tensors are in the form of `sets`, the vectors
            // have an element for each channel, and the `Normal`s are this problem's.
            unsafe { self.run_sets::<T, P, _, _>(layer, sets, operands, problem.words()) }
        };
        let name = match kind {
            Kind::Batch => "InputGradient<Kind::Batch>",
            Kind::Layer => "InputGradient<Kind::Layer>",
            Kind::Group => "InputGradient<Kind::Group>",
        };
        run(Layer::gradient(name, FILE), sets)?;
        if kind != Kind::Batch {
            let mut layer = Layer::gradient("ParameterGradient", FILE);
            layer.applies = false;
            run(layer, channels.in_runs_of(problem.lengths[3]))?;
        }
        dscale.finish()?;
        dbias.finish()?;
        dx.finish()
    }
}
