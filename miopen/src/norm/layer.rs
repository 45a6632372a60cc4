//! Layer and group norm, which normalise runs of a row-major tensor.

use hip::interop::output;
use hip::{
    ErrorKind, Result, Slice, SliceMut, TensorView, TensorViewMut, VectorView, VectorViewMut, call,
};

use super::{Kind, Problem, Statistics};
use crate::call::Call;
use crate::layout::Form;
use crate::object::Descriptor;
use crate::shape::{self, invalid};
use crate::sys::{self, miopenNormMode_t as Mode};
use crate::{Dnn, Number};

/// The first axis that is normalised, in the descriptors of [`Problem::rows`].
const AXIS: i32 = 4;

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

    /// Describes the input as a row for each mean, then a row, then the means. The input has 5
    /// axes, because MIOpen logs a warning for each call with fewer than 4.
    fn rows<T: Number>(&self) -> Result<[Descriptor; 3]> {
        let (rows, len) = (self.means(), self.lengths[2] * self.lengths[3]);
        let describe = Descriptor::row_major::<T>;
        Ok([
            describe(&[rows, 1, 1, 1, len])?,
            describe(&[len])?,
            describe(&[rows])?,
        ])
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
        self.call("layer_norm", x.shape(), |call| {
            let problem = Problem::layer(axes, x.shape(), epsilon)?;
            call.normalize(problem, x, parameters, y, saved)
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
        self.call("group_norm", x.shape(), |call| {
            let problem = Problem::group(groups, x.shape(), epsilon)?;
            call.normalize(problem, x, parameters, y, saved)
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
        self.call("layer_norm_backward", x.shape(), |call| {
            call.normalize_backward(Kind::Layer, saved, (x, scale, dy), gradients)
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
        self.call("group_norm_backward", x.shape(), |call| {
            call.normalize_backward(Kind::Group, saved, (x, scale, dy), gradients)
        })
    }
}

impl Call<'_> {
    fn normalize<T: Number, const N: usize>(
        &mut self,
        problem: Problem<N>,
        x: TensorView<'_, T, N>,
        [scale, bias]: [VectorView<'_, T>; 2],
        y: TensorViewMut<'_, T, N>,
        saved: &mut Statistics<T, N>,
    ) -> Result<()> {
        shape::expect(x.shape(), &[("y", y.shape())])?;
        let scale = self.parameter(&problem, "scale", scale)?;
        let bias = self.parameter(&problem, "bias", bias)?;
        let form = Form::<T, N>::row_major();
        let (x, mut y) = (self.input(x, form)?, self.output(y, form)?);
        saved.fill(self.stream(), problem, |[mean, inverse]| {
            let (inputs, writes) = ([x, scale, bias], [y.bytes()?, mean, inverse]);
            match problem.kind {
                // These are the only shapes that MIOpen's group norm takes.
                Kind::Group if problem.means() >= 32 && problem.lengths[2] < 64 => {
                    self.groups::<T, N>(&problem, inputs, writes)
                }
                _ => self.rows::<T, N>(&problem, inputs, writes),
            }
        })?;
        y.finish()
    }

    /// MIOpen's group norm of `[x, scale, bias]` into `[y, mean, inverse deviation]`.
    fn groups<T: Number, const N: usize>(
        &self,
        problem: &Problem<N>,
        inputs: [Slice<'_, u8>; 3],
        writes: [SliceMut<'_, u8>; 3],
    ) -> Result<()> {
        let ([images, groups, _, area], channels) = (problem.lengths, problem.channels());
        let describe = Descriptor::row_major::<T>;
        let image = describe(&[images, channels, area, 1])?;
        let (parameter, means) = (describe(&[channels])?, describe(&[images, groups])?);
        let (t, p, m) = (image.get(), parameter.get(), means.get());
        let (mode, groups, epsilon) = (Mode::MIOPEN_WEIGHT_BIAS, groups as u64, problem.epsilon);
        // SAFETY: the operands are as described.
        self.run(
            inputs,
            writes,
            |handle, [x, scale, bias], [y, mean, inverse]| unsafe {
                call!(sys::miopenGroupNormForward(
                    handle, mode, t, x, p, scale, p, bias, groups, epsilon, t, y, m, mean, m,
                    inverse
                ))
            },
        )
    }

    /// Likewise by MIOpen's layer norm. The parameters of groups are applied afterwards.
    fn rows<T: Number, const N: usize>(
        &self,
        problem: &Problem<N>,
        [x, scale, bias]: [Slice<'_, u8>; 3],
        [mut y, mean, inverse]: [SliceMut<'_, u8>; 3],
    ) -> Result<()> {
        let (descriptors, is_layer) = (problem.rows::<T>()?, problem.kind == Kind::Layer);
        let ([t, p, m], epsilon) = (descriptors.each_ref().map(Descriptor::get), problem.epsilon);
        let mode = if is_layer {
            Mode::MIOPEN_WEIGHT_BIAS
        } else {
            Mode::MIOPEN_ELEMENTWISE_AFFINE
        };
        let writes = [y.as_slice_mut(), mean, inverse];
        self.run(
            [x, scale, bias],
            writes,
            |handle, [x, scale, bias], [y, mean, inverse]| {
                let [scale, bias] = if is_layer { [scale, bias] } else { [x, x] };
                // SAFETY: the operands are as described; `x` is at least a row long.
                unsafe {
                    call!(sys::miopenLayerNormForward(
                        handle, mode, t, x, p, scale, p, bias, epsilon, AXIS, t, y, m, mean, m,
                        inverse
                    ))
                }
            },
        )?;
        if is_layer {
            return Ok(());
        }
        let (form, channels) = (Form::<T, 3>::row_major(), problem.channels());
        let y = form.wrap(
            y.cast()?,
            [problem.lengths[0], channels, problem.lengths[3]],
        )?;
        let scale = form.wrap(scale.cast()?, [1, channels, 1])?;
        let bias = form.wrap(bias.cast()?, [1, channels, 1])?;
        self.stream()
            .update((scale, bias), y, |(scale, bias), y| y.mul_add(scale, bias))
    }

    fn normalize_backward<'a, T: Number, const N: usize>(
        &mut self,
        kind: Kind,
        saved: &Statistics<T, N>,
        (x, scale, dy): (
            TensorView<'a, T, N>,
            VectorView<'a, T>,
            TensorView<'a, T, N>,
        ),
        (dx, dscale, dbias): (
            TensorViewMut<'a, T, N>,
            VectorViewMut<'a, T>,
            VectorViewMut<'a, T>,
        ),
    ) -> Result<()> {
        let (problem, [mean, inverse]) = saved.saved(kind, [x.shape(), dy.shape(), dx.shape()])?;
        let scale = self.parameter(&problem, "scale", scale)?;
        let [mut dscale, mut dbias] = self.parameter_gradients(&problem, dscale, dbias)?;
        let form = Form::<T, N>::row_major();
        let inputs = [
            self.input(x, form)?,
            self.input(dy, form)?,
            scale,
            mean,
            inverse,
        ];
        let mut dx = self.output(dx, form)?;
        let mut writes = [dx.bytes()?, dscale.bytes()?, dbias.bytes()?];
        let is_absent = |kind| matches!(kind, ErrorKind::MissingSymbol | ErrorKind::Unsupported);
        let borrowed = writes.each_mut().map(|bytes| bytes.as_slice_mut());
        // MIOpen's gradients of the parameters go astray in a partial last block of 256 threads.
        let len = problem.channels();
        let suits = kind == Kind::Layer && (len <= 256 || len.is_multiple_of(256));
        match suits.then(|| self.rows_backward::<T, N>(&problem, inputs, borrowed)) {
            Some(Ok(())) => {}
            Some(Err(error)) if !is_absent(error.kind()) => return Err(error),
            // MIOpen has no gradient of group norm, and its older versions none of layer norm.
            _ => self.groups_backward::<T>(problem.lengths, inputs, writes)?,
        }
        dscale.finish()?;
        dbias.finish()?;
        dx.finish()
    }

    /// MIOpen's gradients, of `[x, dy, scale, mean, inverse deviation]` into `[dx, dscale, dbias]`.
    fn rows_backward<T: Number, const N: usize>(
        &mut self,
        problem: &Problem<N>,
        inputs: [Slice<'_, u8>; 5],
        [dx, dscale, dbias]: [SliceMut<'_, u8>; 3],
    ) -> Result<()> {
        let (descriptors, mode) = (problem.rows::<T>()?, Mode::MIOPEN_WEIGHT_BIAS);
        let [t, p, m] = descriptors.each_ref().map(Descriptor::get);
        // SAFETY: the descriptors are alive, and on success the call has written its one output.
        let bytes = self.ask(|handle| unsafe {
            output(|out| {
                call!(sys::miopenGetLayerNormBackwardWorkspaceSize(
                    handle, mode, t, t, p, m, m, AXIS, t, p, p, out
                ))
            })
        })?;
        let writes = [dx, dscale, dbias, self.workspace(bytes)?];
        self.run(
            inputs,
            writes,
            |handle, inputs, [dx, dscale, dbias, workspace]| {
                let [x, dy, scale, mean, inverse] = inputs;
                // SAFETY: the operands are as described, and MIOpen gave the workspace's size.
                unsafe {
                    call!(sys::miopenLayerNormBackward(
                        handle, mode, workspace, bytes, t, dy, t, x, p, scale, m, mean, m, inverse,
                        AXIS, t, dx, p, dscale, p, dbias
                    ))
                }
            },
        )
    }
}
