//! A convolution that is ready to run.

use std::ptr;

use hip::interop::{Resource, allocating};
use hip::{Result, TensorView, TensorViewMut, call};

use super::Convolution;
use super::search::{BACKWARD_DATA, BACKWARD_WEIGHTS, Direction, FORWARD, Searcher, Solver};
use crate::descriptor::Described;
use crate::layout::Form;
use crate::operand::declare;
use crate::{Algorithm, Dnn, Number, defects, shape};

#[derive(Clone, Copy, Debug)]
pub(super) enum Pass {
    Forward,
    InputGradient,
    FilterGradient,
}

/// One pass of a [`Convolution`], with its kernel chosen and compiled. It runs on the stream of
/// the [`Dnn`] that it was made with.
#[derive(Debug)]
pub struct Plan<T, const N: usize> {
    pub(super) dnn: Dnn,
    chosen: Resource<(Described, Solver)>,
    direction: &'static Direction,
    /// Whether MIOpen takes the inputs the other way round.
    swapped: bool,
    /// Whether MIOpen works on copies in `f32`.
    widens: bool,
    form: Form<T, N>,
    /// The names and shapes of the two inputs and the output.
    operands: [(&'static str, [usize; N]); 3],
}

impl<const N: usize> Convolution<N> {
    /// Plans `run(x, filter, y)`.
    ///
    /// # Errors
    /// As for [`Self::output_shape`]; if a tensor has 2 GiB or more, or a batch 2²⁴ channels or
    /// rows in all; if MIOpen has no kernel for it; during graph capture.
    #[doc(alias = "miopenConvolutionForward")]
    pub fn forward<T: Number>(&self, dnn: &Dnn) -> Result<Plan<T, N>> {
        Plan::new(self, dnn, Pass::Forward).map_err(|error| self.explain(error))
    }

    /// Plans `run(dy, filter, dx)`.
    ///
    /// # Errors
    /// As for [`Self::forward`].
    #[doc(alias = "miopenConvolutionBackwardData")]
    pub fn input_gradient<T: Number>(&self, dnn: &Dnn) -> Result<Plan<T, N>> {
        Plan::new(self, dnn, Pass::InputGradient).map_err(|error| self.explain(error))
    }

    /// Plans `run(dy, x, dfilter)`.
    ///
    /// # Errors
    /// As for [`Self::forward`].
    #[doc(alias = "miopenConvolutionBackwardWeights")]
    pub fn filter_gradient<T: Number>(&self, dnn: &Dnn) -> Result<Plan<T, N>> {
        Plan::new(self, dnn, Pass::FilterGradient).map_err(|error| self.explain(error))
    }
}

impl<T: Number, const N: usize> Plan<T, N> {
    pub(super) fn new(convolution: &Convolution<N>, dnn: &Dnn, pass: Pass) -> Result<Self> {
        let (x, w, y) = (
            convolution.input,
            convolution.filter,
            convolution.output_shape()?,
        );
        let operands = match pass {
            Pass::Forward => [("x", x), ("filter", w), ("y", y)],
            Pass::InputGradient => [("dy", y), ("filter", w), ("dx", x)],
            Pass::FilterGradient => [("dy", y), ("x", x), ("dfilter", w)],
        };
        let (direction, swapped) = match (pass, convolution.transposed.is_some()) {
            (Pass::Forward, false) | (Pass::InputGradient, true) => (&FORWARD, true),
            (Pass::InputGradient, false) | (Pass::Forward, true) => (&BACKWARD_DATA, false),
            (Pass::FilterGradient, transposed) => (&BACKWARD_WEIGHTS, transposed),
        };
        let (shapes, stride) = (convolution.shapes(y), convolution.stride);
        let unfolds_wrongly = defects::unfolds_wrongly(shapes, stride, convolution.dilation);
        let mut widens = false;
        let chosen = dnn.plan(|handle| {
            let choose = |problem: Described| {
                let searcher = Searcher {
                    handle,
                    direction,
                    problem: &problem,
                    avoids_gemm: !ptr::eq(direction, &BACKWARD_DATA) && unfolds_wrongly,
                };
                let solver = searcher.choose(convolution.search, &dnn.stream().device())?;
                Ok((problem, solver))
            };
            let chosen = choose(convolution.describe::<T>(y)?)?;
            widens = matches!(pass, Pass::FilterGradient)
                && defects::sums_narrowly::<T>(chosen.1.algorithm, x[0]);
            match widens {
                true => choose(convolution.describe::<f32>(y)?),
                false => Ok(chosen),
            }
        })?;
        Ok(Self {
            dnn: dnn.clone(),
            chosen,
            direction,
            swapped,
            widens,
            form: Form::of(convolution.layout),
            operands,
        })
    }

    /// Queues the pass, which overwrites `output`.
    ///
    /// | made by | `first` | `second` | `output` |
    /// | --- | --- | --- | --- |
    /// | [`Convolution::forward`] | `x` | `filter` | `y` |
    /// | [`Convolution::input_gradient`] | `dy` | `filter` | `dx` |
    /// | [`Convolution::filter_gradient`] | `dy` | `x` | `dfilter` |
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors).
    #[doc(alias = "miopenConvolutionForwardImmediate")]
    pub fn run<'a>(
        &self,
        first: impl Into<TensorView<'a, T, N>>,
        second: impl Into<TensorView<'a, T, N>>,
        output: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (first, second, output) = (first.into(), second.into(), output.into());
        self.dnn.call("convolution", first.shape(), || {
            self.queue([first, second], output)
        })
    }

    pub(super) fn queue(
        &self,
        [first, second]: [TensorView<'_, T, N>; 2],
        mut output: TensorViewMut<'_, T, N>,
    ) -> Result<()> {
        let shapes = [first.shape(), second.shape(), output.shape()];
        for ((name, wanted), found) in self.operands.into_iter().zip(shapes) {
            shape::expect(wanted, &[(name, found)])?;
        }
        if !self.widens {
            // SAFETY: the shapes have been checked.
            unsafe { self.launch([first, second], output.view_mut()) }?;
            return defects::restore_infinities(self.dnn.stream(), self.solution_id(), output);
        }
        self.dnn.check_reach(&mut output)?;
        let (stream, form) = (self.dnn.stream(), Form::<f32, N>::new(self.form.axes));
        let [a, b, c] = shapes.map(|shape| self.dnn.temporary(shape, form));
        let (mut a, mut b, mut c) = (a?, b?, c?);
        stream.map(first, &mut a, |x| x.cast())?;
        stream.map(second, &mut b, |x| x.cast())?;
        // SAFETY: the copies have the shapes that were checked.
        unsafe { self.launch([a.view(), b.view()], c.view_mut()) }?;
        stream.map(&c, output, |x| x.cast())
    }

    /// # Safety
    /// The operands have the planned shapes, and `V` is `f32` if the plan widens, or else `T`.
    unsafe fn launch<V: Number>(
        &self,
        [first, second]: [TensorView<'_, V, N>; 2],
        output: TensorViewMut<'_, V, N>,
    ) -> Result<()> {
        let form = Form::new(self.form.axes);
        let mut inputs = [self.dnn.input(first, form)?, self.dnn.input(second, form)?];
        let mut output = self.dnn.output(output, form)?;
        if self.swapped {
            inputs.reverse();
        }
        let (problem, solver) = &*self.chosen;
        let ([a, b, c], conv) = (
            (self.direction.tensors)(problem),
            problem.convolution.as_raw(),
        );
        let (run, bytes, id) = (self.direction.run, solver.workspace, solver.id);
        // The pass overwrites its output, so it can be repeated.
        allocating(|| {
            let (reads, writes) = (
                inputs.each_ref().map(|it| it.bytes()),
                [Some(output.bytes()?)],
            );
            let mut call = self.dnn.submit(bytes)?;
            let ([x, y], [z]) = declare(&mut call.work, reads, writes)?;
            let workspace = match bytes {
                0 => ptr::null_mut(),
                _ => call.workspace(|workspace| workspace)?.cast(),
            };
            let handle = call.handle.as_raw();
            // SAFETY: the caller's promise. The workspace has the size that MIOpen gave.
            unsafe { call!((run)(handle, a, x, b, y, conv, c, z, workspace, bytes, id)) }
        })?;
        output.finish()
    }

    /// How its kernel works.
    pub fn algorithm(&self) -> Algorithm {
        self.chosen.1.algorithm
    }

    /// The bytes of the [`Dnn`]'s workspace that its kernel needs.
    pub fn workspace_bytes(&self) -> usize {
        self.chosen.1.workspace
    }

    /// MIOpen's number for its solver, as the `Immediate` functions take it.
    pub fn solution_id(&self) -> u64 {
        self.chosen.1.id
    }
}
