//! A convolution, a bias and an activation as one plan.

use hip::{Result, TensorView, TensorViewMut, VectorView};

use super::Convolution;
use super::plan::{Pass, Plan};
use crate::combine::add_bias;
use crate::{Activation, Dnn, Number, shape};

/// A forward [`Convolution`], and one more kernel for both a bias and an activation.
#[derive(Debug)]
#[doc(alias = "miopenFusionPlanDescriptor_t")]
pub struct FusedPlan<T, const N: usize> {
    plan: Plan<T, N>,
    channels: usize,
    activation: Activation,
}

impl<const N: usize> Convolution<N> {
    /// Plans `run(x, filter, bias, y)`: `activation` of the convolution plus each channel's bias.
    ///
    /// # Errors
    /// As for [`Self::forward`] and [`Dnn::activate`].
    #[doc(alias = "miopenConvolutionBiasActivationForward")]
    pub fn fused<T: Number>(&self, dnn: &Dnn, activation: Activation) -> Result<FusedPlan<T, N>> {
        FusedPlan::new(self, dnn, activation).map_err(|error| self.explain(error))
    }
}

impl<T: Number, const N: usize> FusedPlan<T, N> {
    fn new(convolution: &Convolution<N>, dnn: &Dnn, activation: Activation) -> Result<Self> {
        activation.check()?;
        Ok(Self {
            channels: convolution.output_shape()?[1],
            plan: Plan::new(convolution, dnn, Pass::Forward)?,
            activation,
        })
    }

    /// Whether the bias and the activation are in the convolution's own kernel. That is so for no
    /// release of MIOpen up to 3.5, whose fused activations are wrong at infinities and NaN.
    pub fn is_fused(&self) -> bool {
        false
    }

    /// Queues `y = activation(convolution(x, filter) + bias)`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors).
    #[doc(alias = "miopenExecuteFusionPlan")]
    pub fn run<'a>(
        &self,
        x: impl Into<TensorView<'a, T, N>>,
        filter: impl Into<TensorView<'a, T, N>>,
        bias: impl Into<VectorView<'a, T>>,
        y: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (x, filter, bias, mut y) = (x.into(), filter.into(), bias.into(), y.into());
        self.plan.dnn.call("fused convolution", x.shape(), || {
            shape::expect([self.channels], &[("bias", bias.shape())])?;
            // If the bias is out of reach, that shows before `y` is written.
            self.plan.dnn.stream().submit()?.read(bias)?;
            self.plan.queue([x, filter], y.view_mut())?;
            add_bias(self.plan.dnn.stream(), bias, self.activation, y)
        })
    }
}
