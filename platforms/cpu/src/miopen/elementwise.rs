//! Activation, softmax, and operations on two tensors.

use std::ffi::c_void;

use miopen_sys::{
    miopenActivationDescriptor_t, miopenActivationMode_t as Mode, miopenHandle_t,
    miopenSoftmaxAlgorithm_t, miopenSoftmaxMode_t, miopenTensorDescriptor_t as Desc,
    miopenTensorOp_t,
};
use rocm_core::{Export, exports};
use rocm_reference::nn::{Activation, Combination, Softmax};

use super::tensor::{Tensor, Values, launch, values};
use super::{ABSENT, BAD, Result, Status, factor, rely_on, require, unscaled};
use crate::engine::handle;
use crate::entry::entry;

pub(super) fn exports() -> Vec<Export> {
    let own = exports!(miopen_sys:
        miopenSetActivationDescriptor, miopenActivationForward, miopenActivationBackward,
        miopenSoftmaxForward_V2, miopenSoftmaxBackward_V2, miopenOpTensor,
    );
    [own, objects()].concat()
}

objects! {
    Option<Activation>:
        miopenCreateActivationDescriptor, miopenDestroyActivationDescriptor,
        miopenActivationDescriptor_t;
}

pub(super) fn activation(mode: Mode, [alpha, beta, gamma]: [f64; 3]) -> Result<Activation> {
    Ok(match mode {
        Mode::miopenActivationPASTHRU => Activation::Identity,
        Mode::miopenActivationLOGISTIC => Activation::Sigmoid,
        Mode::miopenActivationTANH if (alpha, beta) == (1.0, 1.0) => Activation::Tanh,
        Mode::miopenActivationRELU => Activation::Relu,
        Mode::miopenActivationSOFTRELU => Activation::Softplus,
        Mode::miopenActivationABS => Activation::Abs,
        Mode::miopenActivationPOWER => Activation::Power {
            shift: alpha,
            scale: beta,
            exponent: gamma,
        },
        Mode::miopenActivationCLIPPEDRELU => Activation::Clamp(0.0, alpha),
        Mode::miopenActivationLEAKYRELU => Activation::LeakyRelu(alpha),
        Mode::miopenActivationELU => Activation::Elu(alpha),
        Mode::miopenActivationCLAMP => Activation::Clamp(alpha, beta),
        _ => return Err(ABSENT),
    })
}

extern "C" fn miopenSetActivationDescriptor(
    raw: miopenActivationDescriptor_t,
    mode: Mode,
    alpha: f64,
    beta: f64,
    gamma: f64,
) -> Status {
    entry("miopenSetActivationDescriptor", || {
        let new = Some(activation(mode, [alpha, beta, gamma])?);
        Ok(handle::configure(raw, |old| *old = new)?)
    })
}

fn activation_of(
    raw: miopenActivationDescriptor_t,
    tensors: &[Desc],
) -> Result<(Activation, Tensor)> {
    let activation = handle::get::<Option<Activation>>(raw)?.ok_or(BAD)?;
    if matches!(activation, Activation::Clamp(low, _) if low != 0.0) {
        // As in real MIOpen, where that kernel does not compile.
        return Err(Status::miopenStatusUnknownError);
    }
    let tensor = Tensor::same(tensors)?.plain()?;
    rely_on(
        (2..=5).contains(&tensor.shape.len()),
        "activation needs 2 to 5 axes",
    )?;
    Ok((activation, tensor))
}

unsafe extern "C" fn miopenActivationForward(
    handle: miopenHandle_t,
    raw: miopenActivationDescriptor_t,
    alpha: *const c_void,
    x_desc: Desc,
    x: *const c_void,
    beta: *const c_void,
    y_desc: Desc,
    y: *mut c_void,
) -> Status {
    entry("miopenActivationForward", || {
        // SAFETY: the caller passes two factors.
        unsafe { unscaled(alpha, beta) }?;
        let (activation, t) = activation_of(raw, &[x_desc, y_desc])?;
        launch(handle, [t.at(x)], [t.at(y)], move |[x]| {
            [values(&activation.forward(&x))]
        })
    })
}

unsafe extern "C" fn miopenActivationBackward(
    handle: miopenHandle_t,
    raw: miopenActivationDescriptor_t,
    alpha: *const c_void,
    y_desc: Desc,
    y: *const c_void,
    dy_desc: Desc,
    dy: *const c_void,
    x_desc: Desc,
    x: *const c_void,
    beta: *const c_void,
    dx_desc: Desc,
    dx: *mut c_void,
) -> Status {
    entry("miopenActivationBackward", || {
        // SAFETY: the caller passes two factors.
        unsafe { unscaled(alpha, beta) }?;
        let (activation, t) = activation_of(raw, &[y_desc, dy_desc, x_desc, dx_desc])?;
        launch(
            handle,
            [t.at(x), t.at(y), t.at(dy)],
            [t.at(dx)],
            move |[x, y, mut dy]| {
                // As in real MIOpen.
                if matches!(activation, Activation::Power { .. }) {
                    dy.fill(1.0);
                }
                [values(&activation.backward(&x, &y, &dy))]
            },
        )
    })
}

fn softmax(
    algorithm: miopenSoftmaxAlgorithm_t,
    mode: miopenSoftmaxMode_t,
    tensors: &[Desc],
) -> Result<(Softmax, Tensor)> {
    let tensor = Tensor::same(tensors)?.plain()?;
    rely_on(tensor.shape.len() == 4, "softmax needs 4 axes")?;
    let fits = tensor.shape[..2].iter().all(|&len| len < 1 << 23);
    rely_on(fits, "softmax multiplies the first two lengths in 24 bits")?;
    match algorithm {
        _ if mode != miopenSoftmaxMode_t::MIOPEN_SOFTMAX_MODE_CHANNEL => Err(ABSENT),
        miopenSoftmaxAlgorithm_t::MIOPEN_SOFTMAX_ACCURATE => Ok((Softmax::Probabilities, tensor)),
        miopenSoftmaxAlgorithm_t::MIOPEN_SOFTMAX_LOG => Ok((Softmax::Logarithms, tensor)),
        _ => Err(ABSENT),
    }
}

unsafe extern "C" fn miopenSoftmaxForward_V2(
    handle: miopenHandle_t,
    alpha: *const c_void,
    x_desc: Desc,
    x: *const c_void,
    beta: *const c_void,
    y_desc: Desc,
    y: *mut c_void,
    algorithm: miopenSoftmaxAlgorithm_t,
    mode: miopenSoftmaxMode_t,
) -> Status {
    entry("miopenSoftmaxForward_V2", || {
        // SAFETY: the caller passes two factors.
        unsafe { unscaled(alpha, beta) }?;
        let (kind, t) = softmax(algorithm, mode, &[x_desc, y_desc])?;
        launch(handle, [t.at(x)], [t.at(y)], move |[x]| {
            [values(&kind.forward(1, &x))]
        })
    })
}

unsafe extern "C" fn miopenSoftmaxBackward_V2(
    handle: miopenHandle_t,
    alpha: *const c_void,
    y_desc: Desc,
    y: *const c_void,
    dy_desc: Desc,
    dy: *const c_void,
    beta: *const c_void,
    dx_desc: Desc,
    dx: *mut c_void,
    algorithm: miopenSoftmaxAlgorithm_t,
    mode: miopenSoftmaxMode_t,
) -> Status {
    entry("miopenSoftmaxBackward_V2", || {
        // SAFETY: the caller passes two factors.
        unsafe { unscaled(alpha, beta) }?;
        let (kind, t) = softmax(algorithm, mode, &[y_desc, dy_desc, dx_desc])?;
        launch(handle, [t.at(y), t.at(dy)], [t.at(dx)], move |[y, dy]| {
            [values(&kind.backward(1, &y, &dy))]
        })
    })
}

unsafe extern "C" fn miopenOpTensor(
    handle: miopenHandle_t,
    op: miopenTensorOp_t,
    alpha: *const c_void,
    a_desc: Desc,
    a: *const c_void,
    beta: *const c_void,
    b_desc: Desc,
    b: *const c_void,
    gamma: *const c_void,
    c_desc: Desc,
    c: *mut c_void,
) -> Status {
    entry("miopenOpTensor", || {
        // SAFETY: the caller passes three factors.
        let (alpha, beta, gamma) = unsafe { (factor(alpha)?, factor(beta)?, factor(gamma)?) };
        let combination = match op {
            miopenTensorOp_t::miopenTensorOpAdd => Combination::Add,
            miopenTensorOp_t::miopenTensorOpMul => Combination::Multiply,
            miopenTensorOp_t::miopenTensorOpMin => Combination::Min,
            miopenTensorOp_t::miopenTensorOpMax => Combination::Max,
            _ => return Err(BAD),
        };
        let (whole, part) = (
            Tensor::same(&[a_desc, c_desc])?.plain()?,
            Tensor::get(b_desc)?.plain()?,
        );
        require(whole.shape.len() <= 5 && part.is_part_of(&whole))?;
        let reads = [whole.at(a), part.at(b), whole.at(c)];
        launch(
            handle,
            reads,
            [whole.at(c)],
            move |[a, b, c]: [Values; 3]| {
                [values(&combination.forward(
                    (alpha, &a),
                    (beta, &b),
                    (gamma, &c),
                ))]
            },
        )
    })
}
