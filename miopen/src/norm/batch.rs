//! Batch norm.

use hip::storage::Storage;
use hip::{Result, Slice, Strided, TensorView, TensorViewMut, VectorView, VectorViewMut, call};

use super::{Kind, Problem, Statistics};
use crate::call::Call;
use crate::layout::Form;
use crate::object::{Descriptor, ONE, ZERO};
use crate::shape::{self, invalid};
use crate::sys::{self, miopenBatchNormMode_t};
use crate::{Dnn, Layout, Number};

const SPATIAL: miopenBatchNormMode_t = miopenBatchNormMode_t::miopenBNSpatial;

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

impl<const N: usize> Problem<N> {
    fn batch(shape: [usize; N], epsilon: f32) -> Result<Self> {
        let [images, channels, area] = Form::<f32, N>::row_major().around_channels(shape)?;
        Self::new(Kind::Batch, shape, [images, 1, channels, area], epsilon)
    }

    /// The layout in which MIOpen sums the channels of `x` rightly, and whether that takes `f32`.
    fn route<T: Number, S: Storage>(&self, x: &Strided<T, S, N>) -> (Layout, bool) {
        let [_, _, channels, area] = self.lengths;
        // The NCHW kernels add up four elements at a time, even across the end of a channel.
        let layout = match area > 1 && !area.is_multiple_of(4) {
            true => Layout::ChannelsLast,
            false => Layout::of(x).unwrap_or_default(),
        };
        // The 16-bit NHWC kernels keep partial sums in pairs of four channels. An odd four overlaps.
        (layout, layout == Layout::ChannelsLast && channels % 8 == 4)
    }

    /// The form of `layout`, then the descriptors of an image and of a parameter.
    ///
    /// Images always have 4 axes: given 5 in a layout that it does not know, MIOpen calls `exit`.
    fn describe<V: Number>(&self, layout: Layout) -> Result<(Form<V, N>, [Descriptor; 2])> {
        let [images, _, channels, area] = self.lengths;
        let image = Descriptor::image::<V>(layout, &[images, channels, area, 1])?;
        let parameter = Descriptor::image::<f32>(layout, &[1, channels, 1, 1])?;
        Ok((Form::of(layout), [image, parameter]))
    }
}

impl Dnn {
    /// Batch norm for inference: `y = scale * (x - mean) / sqrt(variance + epsilon) + bias`, with
    /// one of each for each channel, the axis 1.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors), or unless `epsilon` is positive.
    #[doc(alias = "miopenBatchNormalizationForwardInference_V2")]
    pub fn batch_norm<'a, T: Number, const N: usize>(
        &self,
        x: impl Into<TensorView<'a, T, N>>,
        (scale, bias): (
            impl Into<VectorView<'a, f32>>,
            impl Into<VectorView<'a, f32>>,
        ),
        (mean, variance): (
            impl Into<VectorView<'a, f32>>,
            impl Into<VectorView<'a, f32>>,
        ),
        epsilon: f32,
        y: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        let [scale, bias, mean, variance] =
            [scale.into(), bias.into(), mean.into(), variance.into()];
        self.call("batch_norm", x.shape(), |call| {
            shape::expect(x.shape(), &[("y", y.shape())])?;
            let problem = Problem::batch(x.shape(), epsilon)?;
            let (form, descriptors) = problem.describe::<T>(Layout::of(&x).unwrap_or_default())?;
            let ([t, p], epsilon) = (descriptors.each_ref().map(Descriptor::get), epsilon.into());
            let inputs = [
                call.parameter(&problem, "scale", scale)?,
                call.parameter(&problem, "bias", bias)?,
                call.parameter(&problem, "mean", mean)?,
                call.parameter(&problem, "variance", variance)?,
                call.input(x, form)?,
            ];
            let mut y = call.output(y, form)?;
            call.run(inputs, [y.bytes()?], |handle, inputs, [y]| {
                let [scale, bias, mean, variance, x] = inputs;
                // SAFETY: the operands are as described. Only `y` is written.
                unsafe {
                    call!(sys::miopenBatchNormalizationForwardInference_V2(
                        handle, SPATIAL, ONE, ZERO, t, x, t, y, p, p, p, p, scale, bias, mean,
                        variance, epsilon
                    ))
                }
            })?;
            y.finish()
        })
    }

    /// Batch norm by the mean and variance of each channel of `x` itself. It updates `running`,
    /// and keeps in `saved` what [`Self::batch_norm_backward`] needs.
    ///
    /// # Errors
    /// As for [`Self::batch_norm`]; if a channel has only one element; if the momentum is not from
    /// 0 to 1.
    #[doc(alias = "miopenBatchNormalizationForwardTraining_V2")]
    pub fn batch_norm_training<'a, T: Number, const N: usize>(
        &self,
        x: impl Into<TensorView<'a, T, N>>,
        (scale, bias): (
            impl Into<VectorView<'a, f32>>,
            impl Into<VectorView<'a, f32>>,
        ),
        running: Option<Running<'a>>,
        epsilon: f32,
        y: impl Into<TensorViewMut<'a, T, N>>,
        saved: &mut Statistics<f32, N>,
    ) -> Result<()> {
        let (x, y, scale, bias) = (x.into(), y.into(), scale.into(), bias.into());
        self.call("batch_norm_training", x.shape(), |call| {
            shape::expect(x.shape(), &[("y", y.shape())])?;
            let problem = Problem::batch(x.shape(), epsilon)?;
            if x.len() == problem.channels() {
                return Err(invalid("a channel of one element has no variance"));
            }
            let ((layout, widens), inputs) = (problem.route(&x), (x, scale, bias));
            match widens {
                true => call.batch::<T, f32, N>(problem, layout, inputs, running, y, saved),
                false => call.batch::<T, T, N>(problem, layout, inputs, running, y, saved),
            }
        })
    }

    /// The gradients of the [`Self::batch_norm_training`] that last filled `saved`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors), or if none has.
    #[doc(alias = "miopenBatchNormalizationBackward_V2")]
    pub fn batch_norm_backward<'a, T: Number, const N: usize>(
        &self,
        saved: &Statistics<f32, N>,
        x: impl Into<TensorView<'a, T, N>>,
        scale: impl Into<VectorView<'a, f32>>,
        dy: impl Into<TensorView<'a, T, N>>,
        dx: impl Into<TensorViewMut<'a, T, N>>,
        (dscale, dbias): (
            impl Into<VectorViewMut<'a, f32>>,
            impl Into<VectorViewMut<'a, f32>>,
        ),
    ) -> Result<()> {
        let (x, dy, dx) = (x.into(), dy.into(), dx.into());
        let (scale, dscale, dbias) = (scale.into(), dscale.into(), dbias.into());
        self.call("batch_norm_backward", x.shape(), |call| {
            let shapes = [x.shape(), dy.shape(), dx.shape()];
            let (problem, statistics) = saved.saved(Kind::Batch, shapes)?;
            let ((layout, widens), inputs) = (problem.route(&x), (x, scale, dy));
            let outputs = (dx, dscale, dbias);
            match widens {
                true => {
                    call.batch_backward::<T, f32, N>(problem, layout, statistics, inputs, outputs)
                }
                false => {
                    call.batch_backward::<T, T, N>(problem, layout, statistics, inputs, outputs)
                }
            }
        })
    }
}

/// MIOpen sees the images, whose shapes have been checked, as elements of `V` in `layout`.
impl Call<'_> {
    fn batch<T: Number, V: Number, const N: usize>(
        &mut self,
        problem: Problem<N>,
        layout: Layout,
        (x, scale, bias): (
            TensorView<'_, T, N>,
            VectorView<'_, f32>,
            VectorView<'_, f32>,
        ),
        running: Option<Running<'_>>,
        y: TensorViewMut<'_, T, N>,
        saved: &mut Statistics<f32, N>,
    ) -> Result<()> {
        let (form, descriptors) = problem.describe::<V>(layout)?;
        let ([t, p], epsilon) = (
            descriptors.each_ref().map(Descriptor::get),
            problem.epsilon.into(),
        );
        let inputs = [
            self.parameter(&problem, "scale", scale)?,
            self.parameter(&problem, "bias", bias)?,
            self.input(x, form)?,
        ];
        let (mut momentum, mut gathered) = (0.0, None);
        if let Some(running) = running {
            running.check(problem.channels())?;
            let form = Form::<f32, 1>::row_major();
            momentum = running.momentum.into();
            gathered = Some([
                self.update(running.mean, form)?,
                self.update(running.variance, form)?,
            ]);
        }
        let [means, variances] = match &mut gathered {
            Some([mean, variance]) => [mean.bytes()?, variance.bytes()?],
            None => [self.workspace(0)?, self.workspace(0)?],
        };
        let mut y = self.output(y, form)?;
        saved.fill(self.stream(), problem, |[mean, inverse]| {
            let writes = [y.bytes()?, means, variances, mean, inverse];
            self.run(inputs, writes, |handle, [scale, bias, x], writes| {
                let [y, means, variances, mean, inverse] = writes;
                // SAFETY: the operands are as described, but the running ones may be null.
                unsafe {
                    call!(sys::miopenBatchNormalizationForwardTraining_V2(
                        handle, SPATIAL, ONE, ZERO, t, x, t, y, p, p, p, p, scale, bias, momentum,
                        means, variances, epsilon, mean, inverse
                    ))
                }
            })
        })?;
        gathered
            .into_iter()
            .flatten()
            .try_for_each(|vector| vector.finish())?;
        y.finish()
    }

    fn batch_backward<T: Number, V: Number, const N: usize>(
        &mut self,
        problem: Problem<N>,
        layout: Layout,
        [mean, inverse]: [Slice<'_, u8>; 2],
        (x, scale, dy): (
            TensorView<'_, T, N>,
            VectorView<'_, f32>,
            TensorView<'_, T, N>,
        ),
        (dx, dscale, dbias): (
            TensorViewMut<'_, T, N>,
            VectorViewMut<'_, f32>,
            VectorViewMut<'_, f32>,
        ),
    ) -> Result<()> {
        let (form, descriptors) = problem.describe::<V>(layout)?;
        let [t, p] = descriptors.each_ref().map(Descriptor::get);
        let scale = self.parameter(&problem, "scale", scale)?;
        let [mut dscale, mut dbias] = self.parameter_gradients(&problem, dscale, dbias)?;
        let inputs = [
            self.input(x, form)?,
            self.input(dy, form)?,
            scale,
            mean,
            inverse,
        ];
        let (mut dx, epsilon) = (self.output(dx, form)?, problem.epsilon.into());
        let writes = [dx.bytes()?, dscale.bytes()?, dbias.bytes()?];
        self.run(inputs, writes, |handle, inputs, [dx, dscale, dbias]| {
            let [x, dy, scale, mean, inverse] = inputs;
            // SAFETY: the operands are as described, and the statistics are this problem's.
            unsafe {
                call!(sys::miopenBatchNormalizationBackward_V2(
                    handle, SPATIAL, ONE, ZERO, ONE, ZERO, t, x, t, dy, t, dx, p, p, p, p, scale,
                    dscale, dbias, epsilon, mean, inverse
                ))
            }
        })?;
        dscale.finish()?;
        dbias.finish()?;
        dx.finish()
    }
}
