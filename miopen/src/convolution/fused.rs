//! A convolution, a bias and an activation as one plan.

use hip::interop::{Handle, Resource, output};
use hip::{Result, Slice, SliceMut, TensorView, TensorViewMut, VectorView, call};

use super::plan::{Pass, Plan};
use super::{Convolution, Described};
use crate::call::Call;
use crate::layout::Form;
use crate::object::{Descriptor, ONE, Owned, ZERO};
use crate::{Activation, Dnn, Layout, Number, shape, sys};

/// A forward [`Convolution`] with a bias and an activation. It is one kernel where MIOpen has one,
/// and otherwise three.
#[derive(Debug)]
#[doc(alias = "miopenFusionPlanDescriptor_t")]
pub struct FusedPlan<T, const N: usize> {
    dnn: Dnn,
    convolution: Convolution<N>,
    output: [usize; N],
    activation: Activation,
    kernels: Kernels<T, N>,
}

#[derive(Debug)]
enum Kernels<T, const N: usize> {
    One(Resource<Fusion>),
    Three(Plan<T, N>),
}

impl<T: Number, const N: usize> FusedPlan<T, N> {
    pub(super) fn new(
        convolution: &Convolution<N>,
        dnn: &Dnn,
        activation: Activation,
    ) -> Result<Self> {
        let output = convolution.output_shape()?;
        shape::elements(&output)?;
        activation.encode()?;
        // MIOpen's kernels do not all look at a clamp or, in NCHW, the groups; none at a transpose.
        let may_fuse = convolution.transposed.is_none()
            && activation.limits().is_none()
            && (convolution.groups == 1 || convolution.layout == Layout::ChannelsLast);
        let fuse = |handle| Fusion::new::<T, N>(handle, convolution, output, activation);
        let kernels = match may_fuse.then(|| dnn.plan(fuse)) {
            Some(Ok(fusion)) => Kernels::One(fusion),
            Some(Err(error)) if error.is_device_fault() => return Err(error),
            _ => Kernels::Three(Plan::new(convolution, dnn, Pass::Forward)?),
        };
        Ok(Self {
            dnn: dnn.clone(),
            convolution: *convolution,
            output,
            activation,
            kernels,
        })
    }

    /// Whether it is one kernel.
    pub fn is_fused(&self) -> bool {
        matches!(self.kernels, Kernels::One(_))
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
        let (x, filter, bias, y) = (x.into(), filter.into(), bias.into(), y.into());
        self.dnn.call("fused convolution", x.shape(), |call| {
            shape::expect(self.convolution.input, &[("x", x.shape())])?;
            shape::expect(self.convolution.filter, &[("filter", filter.shape())])?;
            shape::expect([self.output[1]], &[("bias", bias.shape())])?;
            shape::expect(self.output, &[("y", y.shape())])?;
            let form = Form::<T, N>::of(self.convolution.layout);
            let (x, filter) = (call.input(x, form)?, call.input(filter, form)?);
            let mut y = call.output(y, form)?;
            match &self.kernels {
                Kernels::One(fusion) => {
                    let bias = call.input(bias, Form::<T, 1>::row_major())?;
                    // SAFETY: the shapes are checked, and the operands are in the plan's form.
                    unsafe { fusion.queue(call, [x, filter, bias], y.bytes()?) }?;
                }
                Kernels::Three(plan) => {
                    // If the bias is out of reach, that shows before `y` is written.
                    call.stream().submit()?.read(bias)?;
                    let bias = call.input(bias, Form::<T::Ieee, 1>::row_major())?;
                    // SAFETY: likewise.
                    unsafe { plan.queue(call, [x, filter], y.bytes()?) }?;
                    let sums = form.wrap(y.bytes()?.cast()?, self.output)?;
                    let mut sums = call.update(sums, Form::<T::Ieee, N>::new(form.axes))?;
                    let lengths = form.around_channels(self.output)?;
                    call.add_bias::<T::Ieee>(lengths, bias, sums.bytes()?)?;
                    call.activate_in_place::<T::Ieee>(self.activation, sums.bytes()?)?;
                    sums.finish()?;
                }
            }
            y.finish()
        })
    }
}

/// MIOpen's compiled plan.
#[derive(Debug)]
struct Fusion {
    plan: Owned<sys::miopenFusionPlanDescriptor>,
    problem: Described,
    /// The convolution, the bias and the activation, which the plan owns.
    steps: [Handle<sys::miopenFusionOpDescriptor>; 3],
    parameters: [f64; 3],
    workspace: usize,
}

impl Fusion {
    fn new<T: Number, const N: usize>(
        handle: sys::miopenHandle_t,
        convolution: &Convolution<N>,
        shape: [usize; N],
        activation: Activation,
    ) -> Result<Self> {
        let (problem, (mode, parameters)) =
            (convolution.describe::<T>(shape)?, activation.encode()?);
        let bias: [usize; N] = std::array::from_fn(|axis| if axis == 1 { shape[1] } else { 1 });
        let bias = Descriptor::image::<T>(convolution.layout, &bias)?;
        let (conv, x, w) = (problem.convolution.get(), problem.x.get(), problem.w.get());
        let vertical = sys::miopenFusionDirection_t::miopenVerticalFusion;
        let direct = sys::miopenConvFwdAlgorithm_t::miopenConvolutionFwdAlgoDirect;
        // SAFETY: the descriptors are alive, the plan is ours to destroy, and on success each call
        // has written its one output. MIOpen allocates any tensors that it times kernels on.
        unsafe {
            let create = |out| call!(sys::miopenCreateFusionPlan(out, vertical, x));
            let plan = Owned::with(create, &sys::miopenDestroyFusionPlan)?;
            let raw = plan.get();
            let steps = [
                output(|out| call!(sys::miopenCreateOpConvForward(raw, out, conv, w)))?,
                output(|out| call!(sys::miopenCreateOpBiasForward(raw, out, bias.get())))?,
                output(|out| call!(sys::miopenCreateOpActivationForward(raw, out, mode)))?,
            ];
            call!(sys::miopenCompileFusionPlan(handle, raw))?;
            // A version that cannot be given a workspace has no kernels that need one.
            let workspace = match sys::miopenExecuteFusionPlan_v2.get() {
                Ok(_) => output(|out| {
                    call!(sys::miopenFusionPlanGetWorkSpaceSize(
                        handle, raw, out, direct
                    ))
                })?,
                Err(_) => 0,
            };
            Ok(Self {
                plan,
                problem,
                steps: steps.map(Handle::new),
                parameters,
                workspace,
            })
        }
    }

    /// # Safety
    /// The input, filter, bias and output have the planned shapes and form.
    unsafe fn queue(
        &self,
        call: &mut Call<'_>,
        inputs: [Slice<'_, u8>; 3],
        y: SliceMut<'_, u8>,
    ) -> Result<()> {
        let (plan, from, to) = (self.plan.get(), self.problem.x.get(), self.problem.y.get());
        let [convolve, add, activate] = self.steps.map(Handle::get);
        let ([alpha, beta, gamma], bytes) = (self.parameters, self.workspace);
        let writes = [y, call.workspace(bytes)?];
        // SAFETY: the caller's promise. The workspace has the size that MIOpen gave, and a
        // `Resource` destroys the plan only when the device is idle.
        call.run(
            inputs,
            writes,
            |handle, [x, w, bias], [y, workspace]| unsafe {
                let arguments = Owned::new(
                    &sys::miopenCreateOperatorArgs,
                    &sys::miopenDestroyOperatorArgs,
                )?;
                let args = arguments.get();
                call!(sys::miopenSetOpArgsConvForward(
                    args, convolve, ONE, ZERO, w
                ))?;
                call!(sys::miopenSetOpArgsBiasForward(args, add, ONE, ZERO, bias))?;
                call!(sys::miopenSetOpArgsActivForward(
                    args, activate, ONE, ZERO, alpha, beta, gamma
                ))?;
                match bytes {
                    0 => call!(sys::miopenExecuteFusionPlan(
                        handle, plan, from, x, to, y, args
                    )),
                    _ => call!(sys::miopenExecuteFusionPlan_v2(
                        handle, plan, from, x, to, y, args, workspace, bytes
                    )),
                }
            },
        )
    }
}
