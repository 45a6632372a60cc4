//! Plans, and running them.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;

use hip::{Complex, Element, Error, Order, Result, Stream, Tensor, TensorViewMut};

use crate::format::Planes;
use crate::geometry::Layout;
use crate::vendor::Executor;
use crate::{Format, Real, sys};

fn check<T: Element, const N: usize>(
    layout: &Layout<N>,
    what: &str,
    planes: &Planes<TensorViewMut<'_, T, N>>,
) -> Result<()> {
    let mut planes = planes.iter().flatten();
    planes.try_for_each(|plane| layout.check(what, plane.shape(), plane.strides()))
}

/// A transform from an array of format `I` to another of format `O`, made by a
/// [`Transform`](crate::Transform).
///
/// It runs on the stream that it was made for, owns its work buffer, and can be captured in a
/// graph. It can move to another thread, but two cannot share it:
///
/// ```compile_fail,E0277
/// fn share(plan: &rocfft::Plan<f32, hip::Complex32, 1>) {
///     std::thread::scope(|scope| drop(scope.spawn(|| plan.work_bytes())));
/// }
/// ```
#[doc(alias = "rocfft_plan")]
pub struct Plan<I: Format, O, const N: usize> {
    executor: Executor,
    input: Layout<N>,
    output: Layout<N>,
    /// Where `run` puts its copy of the input, once it has been called.
    copies: RefCell<Planes<Tensor<I::Element, N>>>,
    format: PhantomData<fn() -> O>,
}

impl<I: Format, O: Format, const N: usize> Plan<I, O, N> {
    pub(crate) fn new(executor: Executor, input: Layout<N>, output: Layout<N>) -> Self {
        Self {
            executor,
            input,
            output,
            copies: RefCell::default(),
            format: PhantomData,
        }
    }

    /// Transforms `input` into `output`, and leaves `input` as it is.
    ///
    /// It works on a copy, so the input may have any strides, even overlapping ones. The first
    /// call allocates room for that copy, which the plan keeps.
    ///
    /// # Errors
    /// If a shape or the output's strides are not the plan's, an operand is on another device, or
    /// memory runs out.
    #[doc(alias = "rocfft_execute")]
    pub fn run<'a>(
        &self,
        input: impl Into<I::View<'a, N>>,
        output: impl Into<O::ViewMut<'a, N>>,
    ) -> Result<()> {
        let (input, output) = (I::planes(input.into()), O::planes_mut(output.into()));
        let attempt = || {
            for plane in input.iter().flatten() {
                self.input.check_shape("input", plane.shape())?;
            }
            check(&self.output, "output", &output)?;
            let (mut kept, mut temporary) = (self.copies.borrow_mut(), Planes::default());
            // What a capture allocates belongs to its graph.
            let copies = match kept[0].is_none() && hip::interop::is_capturing() {
                true => &mut temporary,
                false => &mut *kept,
            };
            for (plane, copy) in input.iter().flatten().zip(copies.iter_mut()) {
                let copy = match copy {
                    Some(copy) => copy,
                    None => copy.insert(self.room_for_input()?),
                };
                self.stream().copy(plane, copy)?;
            }
            self.execute(
                copies
                    .each_mut()
                    .map(|copy| Some(copy.as_mut()?.view_mut())),
                output,
            )
        };
        attempt().map_err(|error| self.explain(error))
    }

    /// Transforms `input` into `output` without a copy, and leaves unspecified values in `input`.
    ///
    /// ```compile_fail,E0277
    /// # use hip::{Buffer, Complex32};
    /// fn shared(plan: &rocfft::Plan<f32, Complex32, 1>, x: &Buffer<f32>, y: &mut Buffer<Complex32>) {
    ///     plan.run_overwriting(x, y);
    /// }
    /// ```
    ///
    /// # Errors
    /// If an operand's shape or strides are not the plan's, or it is on another device.
    #[doc(alias = "rocfft_execute", alias = "overwrite_x")]
    pub fn run_overwriting<'a>(
        &self,
        input: impl Into<I::ViewMut<'a, N>>,
        output: impl Into<O::ViewMut<'a, N>>,
    ) -> Result<()> {
        self.execute(I::planes_mut(input.into()), O::planes_mut(output.into()))
            .map_err(|error| self.explain(error))
    }

    fn room_for_input(&self) -> Result<Tensor<I::Element, N>> {
        // SAFETY: a copy writes every element of the array before the transform reads it.
        let buffer = unsafe { self.stream().uninit(self.input.extent) }?;
        Tensor::with_strides(buffer, self.input.shape, self.input.strides)
    }

    fn execute(
        &self,
        input: Planes<TensorViewMut<'_, I::Element, N>>,
        output: Planes<TensorViewMut<'_, O::Element, N>>,
    ) -> Result<()> {
        check(&self.input, "input", &input)?;
        check(&self.output, "output", &output)?;
        if self.input.extent == 0 {
            return Ok(());
        }
        // SAFETY: the types give the formats, and the layouts have been checked.
        unsafe { self.executor.run(input, output) }
    }

    fn explain(&self, error: Error) -> Error {
        let (from, to) = (self.input.shape, self.output.shape);
        error.context(format_args!("the FFT from {from:?} to {to:?}"))
    }

    /// The shape of the input.
    pub fn input_shape(&self) -> [usize; N] {
        self.input.shape
    }

    /// The shape of the output.
    pub fn output_shape(&self) -> [usize; N] {
        self.output.shape
    }

    /// The stream that it runs on.
    pub fn stream(&self) -> &Stream {
        &self.executor.stream
    }

    /// The size of its work buffer.
    #[doc(alias = "rocfft_plan_get_work_buffer_size")]
    pub fn work_bytes(&self) -> usize {
        self.executor.work_bytes()
    }

    /// rocFFT's plan, valid while this one lives.
    pub fn as_raw(&self) -> sys::rocfft_plan {
        self.executor.as_raw()
    }
}

impl<I: Format, O, const N: usize> fmt::Debug for Plan<I, O, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("input", &self.input)
            .field("output", &self.output)
            .finish_non_exhaustive()
    }
}

/// A transform whose signal, of format `S`, shares its memory with the spectrum. It is like a
/// [`Plan`] otherwise.
///
/// The data is always given as the spectrum. A real signal is a view into that:
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// let plan = rocfft::Transform::new([2, 2]).forward_in_place::<f64>(&stream)?;
/// let mut data = hip::Tensor::zeroed(&stream, plan.shape(), hip::Order::RowMajor)?;
///
/// stream.upload_into(&[1.0, 2.0, 3.0, 4.0], plan.signal(&mut data)?)?;
/// plan.run(&mut data)?;
/// assert_eq!(stream.download(&data)?[0].re, 10.0);
/// # Ok(()) }
/// ```
#[doc(alias = "rocfft_placement_inplace")]
pub struct InPlacePlan<S, const N: usize> {
    executor: Executor,
    signal: Layout<N>,
    spectrum: Layout<N>,
    format: PhantomData<fn() -> S>,
}

impl<S: Format, const N: usize> InPlacePlan<S, N> {
    pub(crate) fn new(executor: Executor, signal: Layout<N>, spectrum: Layout<N>) -> Self {
        Self {
            executor,
            signal,
            spectrum,
            format: PhantomData,
        }
    }

    /// Transforms `data`.
    ///
    /// # Errors
    /// If its shape or strides are not the plan's, or it is on another device.
    #[doc(alias = "rocfft_execute")]
    pub fn run<'a>(&self, data: impl Into<<S::Spectrum as Format>::ViewMut<'a, N>>) -> Result<()> {
        let data = S::Spectrum::planes_mut(data.into());
        let attempt = || {
            check(&self.spectrum, "data", &data)?;
            if self.spectrum.extent == 0 {
                return Ok(());
            }
            // SAFETY: the spectrum's layout has been checked, and the signal lies within it.
            unsafe { self.executor.run::<_, u8, N>(data, [None, None]) }
        };
        let shape = self.signal.shape;
        attempt().map_err(|error| error.context(format_args!("the in-place FFT of {shape:?}")))
    }

    /// The shape of the data, which is the spectrum's.
    pub fn shape(&self) -> [usize; N] {
        self.spectrum.shape
    }

    /// The stream that it runs on.
    pub fn stream(&self) -> &Stream {
        &self.executor.stream
    }

    /// The size of its work buffer.
    pub fn work_bytes(&self) -> usize {
        self.executor.work_bytes()
    }

    /// rocFFT's plan, valid while this one lives.
    pub fn as_raw(&self) -> sys::rocfft_plan {
        self.executor.as_raw()
    }
}

impl<T: Real, const N: usize> InPlacePlan<T, N> {
    /// The real signal within `data`. Each row starts where the spectrum's does.
    ///
    /// # Errors
    /// If the shape or strides of `data` are not the plan's.
    pub fn signal<'a>(
        &self,
        data: impl Into<TensorViewMut<'a, Complex<T>, N>>,
    ) -> Result<TensorViewMut<'a, T, N>> {
        let data = data.into();
        self.spectrum.check("data", data.shape(), data.strides())?;
        let reals = data.into_slice(Order::RowMajor)?.cast()?;
        TensorViewMut::with_strides(reals, self.signal.shape, self.signal.strides)
    }
}

impl<S, const N: usize> fmt::Debug for InPlacePlan<S, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InPlacePlan")
            .field("signal", &self.signal)
            .field("spectrum", &self.spectrum)
            .finish_non_exhaustive()
    }
}
