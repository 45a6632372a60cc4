//! Fusion plans of a convolution, a bias and an activation. As in a build of MIOpen without
//! Composable Kernel, only `f32` in NCHW has kernels.

use std::ffi::c_void;
use std::ptr;

use miopen_sys::{
    miopenActivationMode_t, miopenConvFwdAlgorithm_t, miopenConvolutionDescriptor_t,
    miopenFusionDirection_t, miopenFusionOpDescriptor_t as Step, miopenFusionPlanDescriptor_t,
    miopenHandle_t, miopenOperatorArgs_t, miopenTensorDescriptor_t as Desc,
};
use rocm_core::{Export, exports};
use rocm_reference::nn::Convolution;

use super::convolution::Settings;
use super::elementwise::activation;
use super::tensor::{Element, Operand, Tensor, launch, values, vector};
use super::{BAD, Result, Status, rely_on, require, stream_of, unscaled};
use crate::engine::handle::{self, Object};
use crate::entry::{entry, put, put_with};

const NO_KERNEL: Status = Status::miopenStatusUnsupportedOp;

pub(super) fn exports() -> Vec<Export> {
    let own = exports!(miopen_sys:
        miopenCreateFusionPlan, miopenDestroyFusionPlan, miopenCreateOpConvForward,
        miopenCreateOpBiasForward, miopenCreateOpActivationForward, miopenCompileFusionPlan,
        miopenFusionPlanGetWorkSpaceSize, miopenSetOpArgsConvForward, miopenSetOpArgsBiasForward,
        miopenSetOpArgsActivForward, miopenExecuteFusionPlan, miopenExecuteFusionPlan_v2,
    );
    [own, objects()].concat()
}

objects! {
    Arguments: miopenCreateOperatorArgs, miopenDestroyOperatorArgs, miopenOperatorArgs_t;
}

#[derive(Clone, Default)]
struct Plan {
    x: Tensor,
    /// With its filter and output.
    convolution: Option<(Convolution, Tensor, Tensor)>,
    bias: Option<Tensor>,
    mode: Option<miopenActivationMode_t>,
    is_compiled: bool,
}

impl Object for Plan {
    const KIND: &'static str = "miopenFusionPlanDescriptor_t";
}

impl Plan {
    fn steps(&self) -> usize {
        let steps = [
            self.convolution.is_some(),
            self.bias.is_some(),
            self.mode.is_some(),
        ];
        steps.into_iter().map(usize::from).sum()
    }

    /// A filter of one element in space needs none.
    fn workspace(&self) -> usize {
        let is_wide = |(_, w, _): &(_, Tensor, _)| w.shape[2..].iter().any(|&len| len > 1);
        usize::from(self.convolution.as_ref().is_some_and(is_wide)) * self.x.len()
    }
}

/// The addresses of the filter and the bias, and the activation's parameters.
#[derive(Clone, Default)]
struct Arguments {
    addresses: [usize; 2],
    parameters: Option<[f64; 3]>,
}

/// Adds step `index`. A step's handle is its number from 1.
///
/// # Safety
/// `out` is null or writable.
unsafe fn add(
    raw: miopenFusionPlanDescriptor_t,
    index: usize,
    out: *mut Step,
    change: impl FnOnce(&mut Plan) -> Result,
) -> Result {
    let mut plan = handle::get::<Plan>(raw)?;
    if plan.steps() != index {
        return Err(NO_KERNEL);
    }
    change(&mut plan)?;
    handle::configure(raw, |old| *old = plan)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { put(out, ptr::without_provenance_mut(index + 1)) }?)
}

unsafe extern "C" fn miopenCreateFusionPlan(
    out: *mut miopenFusionPlanDescriptor_t,
    direction: miopenFusionDirection_t,
    x: Desc,
) -> Status {
    entry("miopenCreateFusionPlan", || {
        require(direction == miopenFusionDirection_t::miopenVerticalFusion)?;
        let plan = Plan {
            x: Tensor::get(x)?,
            ..Plan::default()
        };
        // SAFETY: the caller passes an out-parameter.
        Ok(unsafe { put_with(out, || handle::create(plan)) }?)
    })
}

extern "C" fn miopenDestroyFusionPlan(raw: miopenFusionPlanDescriptor_t) -> Status {
    entry("miopenDestroyFusionPlan", || {
        Ok(handle::destroy::<Plan>(raw)?)
    })
}

unsafe extern "C" fn miopenCreateOpConvForward(
    raw: miopenFusionPlanDescriptor_t,
    out: *mut Step,
    conv: miopenConvolutionDescriptor_t,
    w: Desc,
) -> Status {
    let change = |plan: &mut Plan| {
        let w = Tensor::get(w)?;
        let (convolution, y) = handle::get::<Settings>(conv)?.apply(&plan.x, &w)?;
        plan.convolution = Some((convolution, w, y));
        Ok(())
    };
    // SAFETY: the caller passes an out-parameter.
    entry("miopenCreateOpConvForward", || unsafe {
        add(raw, 0, out, change)
    })
}

unsafe extern "C" fn miopenCreateOpBiasForward(
    raw: miopenFusionPlanDescriptor_t,
    out: *mut Step,
    bias: Desc,
) -> Status {
    let change = |plan: &mut Plan| {
        let (bias, (_, _, y)) = (Tensor::get(bias)?, plan.convolution.as_ref().ok_or(BAD)?);
        let fits = bias.is_part_of(y) && [bias.len(), bias.shape[1]] == [y.shape[1]; 2];
        plan.bias = Some(bias);
        rely_on(fits, "each channel needs one bias")
    };
    // SAFETY: the caller passes an out-parameter.
    entry("miopenCreateOpBiasForward", || unsafe {
        add(raw, 1, out, change)
    })
}

unsafe extern "C" fn miopenCreateOpActivationForward(
    raw: miopenFusionPlanDescriptor_t,
    out: *mut Step,
    mode: miopenActivationMode_t,
) -> Status {
    let change = |plan: &mut Plan| {
        plan.mode = Some(mode);
        Ok(())
    };
    // SAFETY: the caller passes an out-parameter.
    entry("miopenCreateOpActivationForward", || unsafe {
        add(raw, 2, out, change)
    })
}

extern "C" fn miopenCompileFusionPlan(
    handle: miopenHandle_t,
    raw: miopenFusionPlanDescriptor_t,
) -> Status {
    entry("miopenCompileFusionPlan", || {
        stream_of(handle)?;
        handle::configure(raw, |plan: &mut Plan| {
            let x = &plan.x;
            let is_plain = x.element == Element::F32 && !x.channels_last && x.shape.len() == 4;
            plan.is_compiled = is_plain && plan.steps() == 3;
            plan.is_compiled.then_some(()).ok_or(NO_KERNEL)
        })?
    })
}

unsafe extern "C" fn miopenFusionPlanGetWorkSpaceSize(
    handle: miopenHandle_t,
    raw: miopenFusionPlanDescriptor_t,
    out: *mut usize,
    _: miopenConvFwdAlgorithm_t,
) -> Status {
    entry("miopenFusionPlanGetWorkSpaceSize", || {
        stream_of(handle)?;
        // SAFETY: the caller passes an out-parameter.
        Ok(unsafe { put(out, handle::get::<Plan>(raw)?.workspace()) }?)
    })
}

/// Sets the arguments of step `index`.
///
/// # Safety
/// The factors are null or point to `f32`s.
unsafe fn set(
    raw: miopenOperatorArgs_t,
    (step, index): (Step, usize),
    [alpha, beta]: [*const c_void; 2],
    change: impl FnOnce(&mut Arguments),
) -> Result {
    rely_on(step.addr() == index + 1, "the step is of another kind")?;
    // SAFETY: the caller's promise.
    unsafe { unscaled(alpha, beta) }?;
    Ok(handle::configure(raw, change)?)
}

unsafe extern "C" fn miopenSetOpArgsConvForward(
    raw: miopenOperatorArgs_t,
    step: Step,
    alpha: *const c_void,
    beta: *const c_void,
    w: *const c_void,
) -> Status {
    // SAFETY: the caller passes two factors.
    entry("miopenSetOpArgsConvForward", || unsafe {
        set(raw, (step, 0), [alpha, beta], |it| {
            it.addresses[0] = w.expose_provenance()
        })
    })
}

unsafe extern "C" fn miopenSetOpArgsBiasForward(
    raw: miopenOperatorArgs_t,
    step: Step,
    alpha: *const c_void,
    beta: *const c_void,
    bias: *const c_void,
) -> Status {
    // SAFETY: the caller passes two factors.
    entry("miopenSetOpArgsBiasForward", || unsafe {
        set(raw, (step, 1), [alpha, beta], |it| {
            it.addresses[1] = bias.expose_provenance()
        })
    })
}

unsafe extern "C" fn miopenSetOpArgsActivForward(
    raw: miopenOperatorArgs_t,
    step: Step,
    alpha: *const c_void,
    beta: *const c_void,
    first: f64,
    second: f64,
    third: f64,
) -> Status {
    // SAFETY: the caller passes two factors.
    entry("miopenSetOpArgsActivForward", || unsafe {
        set(raw, (step, 2), [alpha, beta], |it| {
            it.parameters = Some([first, second, third])
        })
    })
}

fn execute(
    handle: miopenHandle_t,
    (raw, arguments): (miopenFusionPlanDescriptor_t, miopenOperatorArgs_t),
    [(x_desc, x), (y_desc, y)]: [(Desc, *const c_void); 2],
    (workspace, bytes): (*mut c_void, usize),
) -> Result {
    let (plan, arguments) = (
        handle::get::<Plan>(raw)?,
        handle::get::<Arguments>(arguments)?,
    );
    require(plan.is_compiled)?;
    let workspace = Operand::workspace(workspace, bytes, plan.workspace())?;
    let ((convolution, filter, output), bias) = plan.convolution.zip(plan.bias).ok_or(BAD)?;
    require(Tensor::get(x_desc)? == plan.x && Tensor::get(y_desc)? == output)?;
    let activation = activation(plan.mode.ok_or(BAD)?, arguments.parameters.ok_or(BAD)?)?;
    let [w, b] = arguments.addresses.map(ptr::with_exposed_provenance);
    let reads = [plan.x.at(x), filter.at(w), bias.at(b)];
    launch(
        handle,
        reads,
        [output.at(y), workspace],
        move |[x, w, bias]| {
            [
                values(&convolution.fused(&x, &w, &vector(bias), activation)),
                Vec::new(),
            ]
        },
    )
}

extern "C" fn miopenExecuteFusionPlan(
    handle: miopenHandle_t,
    raw: miopenFusionPlanDescriptor_t,
    x_desc: Desc,
    x: *const c_void,
    y_desc: Desc,
    y: *mut c_void,
    arguments: miopenOperatorArgs_t,
) -> Status {
    entry("miopenExecuteFusionPlan", || {
        execute(
            handle,
            (raw, arguments),
            [(x_desc, x), (y_desc, y)],
            (ptr::null_mut(), 0),
        )
    })
}

extern "C" fn miopenExecuteFusionPlan_v2(
    handle: miopenHandle_t,
    raw: miopenFusionPlanDescriptor_t,
    x_desc: Desc,
    x: *const c_void,
    y_desc: Desc,
    y: *mut c_void,
    arguments: miopenOperatorArgs_t,
    workspace: *mut c_void,
    bytes: usize,
) -> Status {
    entry("miopenExecuteFusionPlan_v2", || {
        execute(
            handle,
            (raw, arguments),
            [(x_desc, x), (y_desc, y)],
            (workspace, bytes),
        )
    })
}
