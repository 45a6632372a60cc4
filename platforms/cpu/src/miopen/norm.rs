//! Batch, layer and group norm.

use std::ffi::c_void;

use miopen_sys::{
    miopenBatchNormMode_t, miopenHandle_t, miopenNormMode_t, miopenTensorDescriptor_t as Desc,
};
use ndarray::Array1;
use rocm_core::{Export, exports};
use rocm_reference::nn::Norm;

use super::tensor::{Element, Operand, Tensor, launch, values, vector};
use super::{ABSENT, Result, Status, rely_on, require, stream_of, unscaled};
use crate::entry::{entry, put};

pub(super) fn exports() -> Vec<Export> {
    exports!(miopen_sys:
        miopenBatchNormalizationForwardInference_V2, miopenBatchNormalizationForwardTraining_V2,
        miopenBatchNormalizationBackward_V2, miopenLayerNormForward, miopenLayerNormBackward,
        miopenGetLayerNormBackwardWorkspaceSize, miopenGroupNormForward,
    )
}

/// A norm with its tensors: an image, a parameter and a statistic.
struct Problem {
    norm: Norm,
    image: Tensor,
    parameter: Tensor,
    statistic: Tensor,
}

impl Problem {
    fn batch(mode: miopenBatchNormMode_t, images: &[Desc], vectors: [Desc; 4]) -> Result<Self> {
        if mode != miopenBatchNormMode_t::miopenBNSpatial {
            return Err(ABSENT);
        }
        let (image, parameter) = (Tensor::same(images)?, Tensor::same(&vectors)?);
        rely_on(
            image.shape.len() == 4,
            "MIOpen may call exit unless there are 4 axes",
        )?;
        let fits =
            parameter.element == Element::F32 && parameter.shape == [1, image.shape[1], 1, 1];
        rely_on(fits, "each channel needs an f32 in each parameter")?;
        Ok(Self {
            norm: Norm::Batch,
            image,
            statistic: parameter.clone(),
            parameter,
        })
    }

    /// `sizes` gives the norm of a shape, and the lengths of its parameters and statistics.
    fn rows(
        [images, parameters, statistics]: [&[Desc]; 3],
        sizes: impl FnOnce(&[usize]) -> Result<(Norm, [usize; 2])>,
    ) -> Result<Self> {
        let (image, parameter) = (Tensor::same(images)?, Tensor::same(parameters)?);
        let (statistic, (norm, lengths)) = (Tensor::same(statistics)?, sizes(&image.shape)?);
        require([parameter.element, statistic.element] == [image.element; 2])?;
        rely_on(!image.channels_last, "this norm needs row-major tensors")?;
        let fits = [parameter.len(), statistic.len()] == lengths;
        rely_on(fits, "a parameter or a statistic has the wrong length")?;
        Ok(Self {
            norm,
            image,
            parameter,
            statistic,
        })
    }

    fn layer(tensors: [&[Desc]; 3], axis: i32) -> Result<Self> {
        Self::rows(tensors, |shape| {
            require((0..shape.len() as i32).contains(&axis))?;
            let (outer, inner) = shape.split_at(axis as usize);
            Ok((
                Norm::Layer(inner.len()),
                [inner, outer].map(|axes| axes.iter().product()),
            ))
        })
    }

    /// Only a layer's gradient has one, and only if it has more rows than a row has elements.
    fn workspace(&self) -> usize {
        let is_tall = self.statistic.len() > self.parameter.len();
        usize::from(is_tall) * 2 * self.parameter.len() * self.image.element.size()
    }

    fn forward(
        &self,
        handle: miopenHandle_t,
        (mode, epsilon): (miopenNormMode_t, f64),
        [x, scale, bias]: [*const c_void; 3],
        [y, mean, inverse]: [*mut c_void; 3],
    ) -> Result {
        let (norm, len) = (self.norm, self.parameter.len());
        let (parameter, is_affine) = match mode {
            miopenNormMode_t::MIOPEN_WEIGHT_BIAS => (self.parameter.clone(), true),
            miopenNormMode_t::MIOPEN_ELEMENTWISE_AFFINE => {
                (Tensor::row_major(Element::U8, &[0]), false)
            }
            _ => return Err(ABSENT),
        };
        let reads = [self.image.at(x), parameter.at(scale), parameter.at(bias)];
        let writes = [
            self.image.at(y),
            self.statistic.at(mean),
            self.statistic.at(inverse),
        ];
        launch(handle, reads, writes, move |[x, scale, bias]| {
            let (scale, bias) = match is_affine {
                true => (vector(scale), vector(bias)),
                false => (Array1::ones(len), Array1::zeros(len)),
            };
            let all = norm.forward(&x, (&scale, &bias), epsilon);
            [
                values(&all.y),
                values(&all.mean),
                values(&all.inverse_deviation),
            ]
        })
    }

    fn backward(
        &self,
        handle: miopenHandle_t,
        [x, dy, scale, mean, inverse]: [*const c_void; 5],
        [dx, dscale, dbias]: [*mut c_void; 3],
        workspace: Operand,
    ) -> Result {
        let (norm, t, p, s) = (self.norm, &self.image, &self.parameter, &self.statistic);
        let reads = [t.at(x), t.at(dy), p.at(scale), s.at(mean), s.at(inverse)];
        let writes = [t.at(dx), p.at(dscale), p.at(dbias), workspace];
        launch(
            handle,
            reads,
            writes,
            move |[x, dy, scale, mean, inverse]| {
                let by = norm.backward(&x, &vector(scale), (&vector(mean), &vector(inverse)), &dy);
                [
                    values(&by.x),
                    values(&by.scale),
                    values(&by.bias),
                    Vec::new(),
                ]
            },
        )
    }
}

unsafe extern "C" fn miopenBatchNormalizationForwardInference_V2(
    handle: miopenHandle_t,
    mode: miopenBatchNormMode_t,
    alpha: *mut c_void,
    beta: *mut c_void,
    x_desc: Desc,
    x: *const c_void,
    y_desc: Desc,
    y: *mut c_void,
    scale_desc: Desc,
    bias_desc: Desc,
    mean_desc: Desc,
    variance_desc: Desc,
    scale: *mut c_void,
    bias: *mut c_void,
    mean: *mut c_void,
    variance: *mut c_void,
    epsilon: f64,
) -> Status {
    entry("miopenBatchNormalizationForwardInference_V2", || {
        // SAFETY: the caller passes two factors.
        unsafe { unscaled(alpha, beta) }?;
        let vectors = [scale_desc, bias_desc, mean_desc, variance_desc];
        let problem = Problem::batch(mode, &[x_desc, y_desc], vectors)?;
        let (t, p) = (problem.image, problem.parameter);
        let reads = [t.at(x), p.at(scale), p.at(bias), p.at(mean), p.at(variance)];
        launch(handle, reads, [t.at(y)], move |[x, vectors @ ..]| {
            let [scale, bias, mean, variance] = &vectors.map(vector);
            [values(&Norm::Batch.inference(
                &x,
                (scale, bias),
                (mean, variance),
                epsilon,
            ))]
        })
    })
}

unsafe extern "C" fn miopenBatchNormalizationForwardTraining_V2(
    handle: miopenHandle_t,
    mode: miopenBatchNormMode_t,
    alpha: *mut c_void,
    beta: *mut c_void,
    x_desc: Desc,
    x: *const c_void,
    y_desc: Desc,
    y: *mut c_void,
    scale_desc: Desc,
    bias_desc: Desc,
    mean_desc: Desc,
    inverse_desc: Desc,
    scale: *mut c_void,
    bias: *mut c_void,
    momentum: f64,
    running_mean: *mut c_void,
    running_variance: *mut c_void,
    epsilon: f64,
    mean: *mut c_void,
    inverse: *mut c_void,
) -> Status {
    entry("miopenBatchNormalizationForwardTraining_V2", || {
        // SAFETY: the caller passes two factors.
        unsafe { unscaled(alpha, beta) }?;
        let vectors = [scale_desc, bias_desc, mean_desc, inverse_desc];
        let problem = Problem::batch(mode, &[x_desc, y_desc], vectors)?;
        let settings = (miopenNormMode_t::MIOPEN_WEIGHT_BIAS, epsilon);
        problem.forward(handle, settings, [x, scale, bias], [y, mean, inverse])?;
        if running_mean.is_null() || running_variance.is_null() {
            return Ok(());
        }
        let [means, variances] =
            [running_mean, running_variance].map(|it| problem.statistic.at(it));
        let reads = [problem.image.at(x), means.clone(), variances.clone()];
        launch(
            handle,
            reads,
            [means, variances],
            move |[x, mean, variance]| {
                let new = Norm::Batch.running(&x, (&vector(mean), &vector(variance)), momentum);
                [values(&new.0), values(&new.1)]
            },
        )
    })
}

unsafe extern "C" fn miopenBatchNormalizationBackward_V2(
    handle: miopenHandle_t,
    mode: miopenBatchNormMode_t,
    alpha: *const c_void,
    beta: *const c_void,
    parameter_alpha: *const c_void,
    parameter_beta: *const c_void,
    x_desc: Desc,
    x: *const c_void,
    dy_desc: Desc,
    dy: *const c_void,
    dx_desc: Desc,
    dx: *mut c_void,
    scale_desc: Desc,
    bias_desc: Desc,
    mean_desc: Desc,
    inverse_desc: Desc,
    scale: *const c_void,
    dscale: *mut c_void,
    dbias: *mut c_void,
    _epsilon: f64,
    mean: *const c_void,
    inverse: *const c_void,
) -> Status {
    entry("miopenBatchNormalizationBackward_V2", || {
        // SAFETY: the caller passes four factors.
        unsafe { unscaled(alpha, beta).and(unscaled(parameter_alpha, parameter_beta)) }?;
        let vectors = [scale_desc, bias_desc, mean_desc, inverse_desc];
        let problem = Problem::batch(mode, &[x_desc, dy_desc, dx_desc], vectors)?;
        let none = Operand::workspace(std::ptr::null_mut(), 0, 0)?;
        problem.backward(
            handle,
            [x, dy, scale, mean, inverse],
            [dx, dscale, dbias],
            none,
        )
    })
}

extern "C" fn miopenLayerNormForward(
    handle: miopenHandle_t,
    mode: miopenNormMode_t,
    x_desc: Desc,
    x: *const c_void,
    scale_desc: Desc,
    scale: *const c_void,
    bias_desc: Desc,
    bias: *const c_void,
    epsilon: f32,
    axis: i32,
    y_desc: Desc,
    y: *mut c_void,
    mean_desc: Desc,
    mean: *mut c_void,
    inverse_desc: Desc,
    inverse: *mut c_void,
) -> Status {
    entry("miopenLayerNormForward", || {
        let tensors: [&[Desc]; 3] = [
            &[x_desc, y_desc],
            &[scale_desc, bias_desc],
            &[mean_desc, inverse_desc],
        ];
        let problem = Problem::layer(tensors, axis)?;
        problem.forward(
            handle,
            (mode, epsilon.into()),
            [x, scale, bias],
            [y, mean, inverse],
        )
    })
}

extern "C" fn miopenGroupNormForward(
    handle: miopenHandle_t,
    mode: miopenNormMode_t,
    x_desc: Desc,
    x: *const c_void,
    scale_desc: Desc,
    scale: *const c_void,
    bias_desc: Desc,
    bias: *const c_void,
    groups: u64,
    epsilon: f32,
    y_desc: Desc,
    y: *mut c_void,
    mean_desc: Desc,
    mean: *mut c_void,
    inverse_desc: Desc,
    inverse: *mut c_void,
) -> Status {
    entry("miopenGroupNormForward", || {
        let (parameters, statistics) = ([scale_desc, bias_desc], [mean_desc, inverse_desc]);
        let problem = Problem::rows([&[x_desc, y_desc], &parameters, &statistics], |shape| {
            let groups = groups as usize;
            require(shape.len() >= 3 && groups > 0 && shape[1].is_multiple_of(groups))?;
            match shape[0] * groups {
                means if means < 32 || shape[1] / groups >= 64 => Err(ABSENT),
                means => Ok((Norm::Group(groups), [shape[1], means])),
            }
        })?;
        problem.forward(
            handle,
            (mode, epsilon.into()),
            [x, scale, bias],
            [y, mean, inverse],
        )
    })
}

unsafe extern "C" fn miopenGetLayerNormBackwardWorkspaceSize(
    handle: miopenHandle_t,
    _: miopenNormMode_t,
    dy: Desc,
    x: Desc,
    scale: Desc,
    mean: Desc,
    inverse: Desc,
    axis: i32,
    dx: Desc,
    dscale: Desc,
    dbias: Desc,
    out: *mut usize,
) -> Status {
    entry("miopenGetLayerNormBackwardWorkspaceSize", || {
        stream_of(handle)?;
        let problem = Problem::layer(
            [&[dy, x, dx], &[scale, dscale, dbias], &[mean, inverse]],
            axis,
        )?;
        // SAFETY: the caller passes an out-parameter.
        Ok(unsafe { put(out, problem.workspace()) }?)
    })
}

extern "C" fn miopenLayerNormBackward(
    handle: miopenHandle_t,
    mode: miopenNormMode_t,
    workspace: *mut c_void,
    bytes: usize,
    dy_desc: Desc,
    dy: *const c_void,
    x_desc: Desc,
    x: *const c_void,
    scale_desc: Desc,
    scale: *const c_void,
    mean_desc: Desc,
    mean: *const c_void,
    inverse_desc: Desc,
    inverse: *const c_void,
    axis: i32,
    dx_desc: Desc,
    dx: *mut c_void,
    dscale_desc: Desc,
    dscale: *mut c_void,
    dbias_desc: Desc,
    dbias: *mut c_void,
) -> Status {
    entry("miopenLayerNormBackward", || {
        if mode != miopenNormMode_t::MIOPEN_WEIGHT_BIAS {
            return Err(ABSENT);
        }
        let (images, parameters) = (
            [dy_desc, x_desc, dx_desc],
            [scale_desc, dscale_desc, dbias_desc],
        );
        let problem = Problem::layer([&images, &parameters, &[mean_desc, inverse_desc]], axis)?;
        let len = Tensor::get(scale_desc)?.len();
        rely_on(
            len <= 256 || len.is_multiple_of(256),
            "a partial last block of threads leaves gradients unwritten",
        )?;
        let workspace = Operand::workspace(workspace, bytes, problem.workspace())?;
        problem.backward(
            handle,
            [x, dy, scale, mean, inverse],
            [dx, dscale, dbias],
            workspace,
        )
    })
}
