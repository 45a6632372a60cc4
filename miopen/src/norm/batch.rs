//! Batch norm.

use hip::{Result, TensorView, TensorViewMut, VectorView, VectorViewMut};

use super::{FILE, Kind, Problem, Running, Statistics};
use crate::kernel::Layer;
use crate::layout::Form;
use crate::shape::{self, invalid};
use crate::{Dnn, Number};

impl<const N: usize> Problem<N> {
    fn batch(shape: [usize; N], epsilon: f32) -> Result<Self> {
        let [images, channels, area] = Form::<f32, N>::row_major().around_channels(shape)?;
        Self::new(Kind::Batch, shape, [images, 1, channels, area], epsilon)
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
        self.call("batch_norm", x.shape(), || {
            shape::expect(x.shape(), &[("y", y.shape())])?;
            let problem = Problem::batch(x.shape(), epsilon)?;
            let (form, sets) = problem.sets(&x);
            let inputs = [
                self.input(x, form)?,
                self.parameter(&problem, "scale", scale)?,
                self.parameter(&problem, "bias", bias)?,
                self.parameter(&problem, "mean", mean)?,
                self.parameter(&problem, "variance", variance)?,
            ];
            let (mut y, mut layer) = (self.output(y, form)?, Layer::new("Inference", FILE));
            layer.gathers = false;
            let operands = (&inputs, [Some(y.bytes()?)]);
            // SAFETY: these are `Inference::Own`. The tensors are in the form of `sets`, and the
            // vectors have an element for each set.
            unsafe { self.run_sets::<T, f32, _, _>(layer, sets, operands, problem.words()) }?;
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
        self.call("batch_norm_training", x.shape(), || {
            let problem = Problem::batch(x.shape(), epsilon)?;
            if x.len() == problem.channels() {
                return Err(invalid("a channel of one element has no variance"));
            }
            self.normalize(problem, x, ([scale, bias], running), y, saved)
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
        self.call("batch_norm_backward", x.shape(), || {
            self.normalize_backward(Kind::Batch, saved, (x, scale, dy), (dx, dscale, dbias))
        })
    }
}
