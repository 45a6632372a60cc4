//! Layer and group norm, which normalise runs of a row-major tensor.

use hip::{Result, TensorView, TensorViewMut, VectorView, VectorViewMut};

use super::{Kind, Problem, Statistics};
use crate::layout::Form;
use crate::shape::{self, invalid};
use crate::{Dnn, Number};

impl<const N: usize> Problem<N> {
    fn layer(axes: usize, shape: [usize; N], epsilon: f32) -> Result<Self> {
        if !(1..=N).contains(&axes) {
            return Err(invalid(format_args!("cannot normalise {axes} of {N} axes")));
        }
        shape::elements(&shape)?;
        let [rows, len, _] = shape::split(&shape, N - axes..N);
        Self::new(Kind::Layer, shape, [rows, 1, len, 1], epsilon)
    }

    fn group(groups: usize, shape: [usize; N], epsilon: f32) -> Result<Self> {
        let [images, channels, area] = Form::<f32, N>::row_major().around_channels(shape)?;
        if groups == 0 || !channels.is_multiple_of(groups) {
            let message = format_args!("{channels} channels do not make {groups} equal groups");
            return Err(invalid(message));
        }
        Self::new(
            Kind::Group,
            shape,
            [images, groups, channels / groups, area],
            epsilon,
        )
    }
}

impl Dnn {
    /// Normalises `x` over its last `axes` axes, then applies a `scale` and a `bias` for each place
    /// in those, in row-major order. It keeps in `saved` what the gradient needs.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors); unless `axes` is from 1 to `N` and `epsilon` is positive.
    #[doc(alias = "miopenLayerNormForward")]
    pub fn layer_norm<'a, T: Number, const N: usize>(
        &self,
        axes: usize,
        x: impl Into<TensorView<'a, T, N>>,
        (scale, bias): (impl Into<VectorView<'a, T>>, impl Into<VectorView<'a, T>>),
        epsilon: f32,
        y: impl Into<TensorViewMut<'a, T, N>>,
        saved: &mut Statistics<T, N>,
    ) -> Result<()> {
        let (x, y, parameters) = (x.into(), y.into(), [scale.into(), bias.into()]);
        self.call("layer_norm", x.shape(), || {
            let problem = Problem::layer(axes, x.shape(), epsilon)?;
            self.normalize(problem, x, (parameters, None), y, saved)
        })
    }

    /// Normalises each image of `x` over each of `groups` groups of channels, then applies each
    /// channel's `scale` and `bias`. It keeps in `saved` what the gradient needs.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors); unless the groups are equal and `epsilon` is positive.
    #[doc(alias = "miopenGroupNormForward", alias = "instance_norm")]
    pub fn group_norm<'a, T: Number, const N: usize>(
        &self,
        groups: usize,
        x: impl Into<TensorView<'a, T, N>>,
        (scale, bias): (impl Into<VectorView<'a, T>>, impl Into<VectorView<'a, T>>),
        epsilon: f32,
        y: impl Into<TensorViewMut<'a, T, N>>,
        saved: &mut Statistics<T, N>,
    ) -> Result<()> {
        let (x, y, parameters) = (x.into(), y.into(), [scale.into(), bias.into()]);
        self.call("group_norm", x.shape(), || {
            let problem = Problem::group(groups, x.shape(), epsilon)?;
            self.normalize(problem, x, (parameters, None), y, saved)
        })
    }

    /// The gradients of the [`Self::layer_norm`] that last filled `saved`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors), or if none has.
    #[doc(alias = "miopenLayerNormBackward")]
    pub fn layer_norm_backward<'a, T: Number, const N: usize>(
        &self,
        saved: &Statistics<T, N>,
        x: impl Into<TensorView<'a, T, N>>,
        scale: impl Into<VectorView<'a, T>>,
        dy: impl Into<TensorView<'a, T, N>>,
        dx: impl Into<TensorViewMut<'a, T, N>>,
        (dscale, dbias): (
            impl Into<VectorViewMut<'a, T>>,
            impl Into<VectorViewMut<'a, T>>,
        ),
    ) -> Result<()> {
        let (x, scale, dy) = (x.into(), scale.into(), dy.into());
        let gradients = (dx.into(), dscale.into(), dbias.into());
        self.call("layer_norm_backward", x.shape(), || {
            self.normalize_backward(Kind::Layer, saved, (x, scale, dy), gradients)
        })
    }

    /// The gradients of the [`Self::group_norm`] that last filled `saved`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors), or if none has.
    pub fn group_norm_backward<'a, T: Number, const N: usize>(
        &self,
        saved: &Statistics<T, N>,
        x: impl Into<TensorView<'a, T, N>>,
        scale: impl Into<VectorView<'a, T>>,
        dy: impl Into<TensorView<'a, T, N>>,
        dx: impl Into<TensorViewMut<'a, T, N>>,
        (dscale, dbias): (
            impl Into<VectorViewMut<'a, T>>,
            impl Into<VectorViewMut<'a, T>>,
        ),
    ) -> Result<()> {
        let (x, scale, dy) = (x.into(), scale.into(), dy.into());
        let gradients = (dx.into(), dscale.into(), dbias.into());
        self.call("group_norm_backward", x.shape(), || {
            self.normalize_backward(Kind::Group, saved, (x, scale, dy), gradients)
        })
    }
}
