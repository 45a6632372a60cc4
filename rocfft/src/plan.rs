//! Plans, and running them.

use std::fmt;
use std::marker::PhantomData;

use hip::{Complex, Element, Error, Order, Result, Stream, TensorView, TensorViewMut};

use crate::element::sealed::{Kind, Stored};
use crate::element::{Format, Planes, Real};
use crate::geometry::{Direction, Layout};
use crate::route::{Route, shared, unique};
use crate::sys;

fn check<T: Element, const N: usize>(
    layout: &Layout<N>,
    what: &str,
    planes: &Planes<TensorViewMut<'_, T, N>>,
) -> Result<()> {
    let mut planes = planes.iter().flatten();
    planes.try_for_each(|plane| layout.check(what, plane.shape(), plane.strides()))
}

/// The real signal with `layout` that lies within a dense `spectrum`.
fn overlay<'a, E: Element, T: Element, const N: usize>(
    layout: &Layout<N>,
    spectrum: TensorViewMut<'a, E, N>,
) -> Result<TensorViewMut<'a, T, N>> {
    let reals = spectrum.into_slice(Order::RowMajor)?.cast()?;
    TensorViewMut::with_strides(reals, layout.shape, layout.strides)
}

fn reals<'a, E: Element, T: Element, const N: usize>(
    layout: &Layout<N>,
    [spectrum, _]: Planes<TensorViewMut<'a, E, N>>,
) -> Result<Planes<TensorViewMut<'a, T, N>>> {
    Ok([spectrum.map(|it| overlay(layout, it)).transpose()?, None])
}

/// A transform from an array of format `I` to another of format `O`, made by a
/// [`Transform`](crate::Transform).
///
/// It runs on the stream that it was made for, owns its work buffer, and can be captured in a
/// graph. Threads can share it.
#[doc(alias = "rocfft_plan")]
pub struct Plan<I, O, const N: usize> {
    route: Route<N>,
    input: Layout<N>,
    output: Layout<N>,
    format: PhantomData<fn(I) -> O>,
}

impl<I: Format, O: Format, const N: usize> Plan<I, O, N> {
    pub(crate) fn new(route: Route<N>, input: Layout<N>, output: Layout<N>) -> Self {
        Self {
            route,
            input,
            output,
            format: PhantomData,
        }
    }

    /// Transforms `input` into `output`, and leaves `input` as it is.
    ///
    /// The input may have any strides, even overlapping ones. It is copied first, unless it has
    /// the planned strides and the library promises to keep it. rocFFT makes no such promise.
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
            if !self.needs_copy(&input) {
                // SAFETY: the types give the formats, the layouts have been checked, and the plan
                // keeps its input.
                return unsafe { self.route.executor.run(input, output) };
            }
            self.run_on_copy(input, output)
        };
        attempt().map_err(|error| self.explain(error))
    }

    /// Whether `input`, which has the planned shape, cannot be transformed where it lies.
    fn needs_copy(&self, input: &Planes<TensorView<'_, I::Element, N>>) -> bool {
        // A library may want real data aligned like complex data, as a copy is.
        let alignment = size_of::<Complex<I::Real>>();
        let fits = |plane: &TensorView<'_, I::Element, N>| {
            self.input.has_strides(plane.strides())
                && plane.as_raw().addr().is_multiple_of(alignment)
        };
        !self.route.executor.keeps_input
            || self.route.is_detour()
            || self.input.extent == 0
            || !input.iter().flatten().all(fits)
    }

    /// Transforms `input` into `output` without a copy, and leaves unspecified values in `input`.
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

    /// The shapes, and the output's strides, have been checked.
    fn run_on_copy(
        &self,
        input: Planes<TensorView<'_, I::Element, N>>,
        output: Planes<TensorViewMut<'_, O::Element, N>>,
    ) -> Result<()> {
        if self.input.extent == 0 {
            return Ok(());
        }
        let operands = &mut (input, output);
        // SAFETY: the types give the formats, and the layouts have been checked.
        unsafe { (self.route).run_on_copy(operands, |it| Ok(it.0), |it| Ok(unique(&mut it.1))) }
    }

    fn execute(
        &self,
        input: Planes<TensorViewMut<'_, I::Element, N>>,
        output: Planes<TensorViewMut<'_, O::Element, N>>,
    ) -> Result<()> {
        check(&self.input, "input", &input)?;
        check(&self.output, "output", &output)?;
        if self.route.is_detour() || self.input.extent == 0 {
            return self.run_on_copy(shared(&input), output);
        }
        // SAFETY: the types give the formats, and the layouts have been checked.
        unsafe { self.route.executor.run(input, output) }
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
        self.route.stream()
    }

    /// The size of its work buffer.
    #[doc(alias = "rocfft_plan_get_work_buffer_size")]
    pub fn workspace_bytes(&self) -> usize {
        self.route.executor.workspace_bytes
    }

    /// rocFFT's plan, valid while this one lives. It is for other layouts than this one's if the
    /// plan [packs its operands](crate#layouts-that-are-copied).
    pub fn as_raw(&self) -> sys::rocfft_plan {
        self.route.executor.as_raw()
    }
}

impl<I, O, const N: usize> fmt::Debug for Plan<I, O, N> {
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
/// let mut data = hip::Tensor::zeros_with_order(&stream, plan.shape(), hip::Order::RowMajor)?;
///
/// stream.upload_into(&[1.0, 2.0, 3.0, 4.0], plan.signal(&mut data)?)?;
/// plan.run(&mut data)?;
/// assert_eq!(stream.download(&data)?[0].re, 10.0);
/// # Ok(()) }
/// ```
#[doc(alias = "rocfft_placement_inplace")]
pub struct InPlacePlan<S, const N: usize> {
    route: Route<N>,
    signal: Layout<N>,
    spectrum: Layout<N>,
    format: PhantomData<fn() -> S>,
}

impl<S: Format, const N: usize> InPlacePlan<S, N> {
    pub(crate) fn new(route: Route<N>, signal: Layout<N>, spectrum: Layout<N>) -> Self {
        Self {
            route,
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
            if self.route.is_detour() {
                return self.take_detour(data);
            }
            // SAFETY: the spectrum's layout has been checked, and the signal lies within it.
            unsafe { (self.route.executor).run::<_, u8, N>(data, [None, None]) }
        };
        let shape = self.signal.shape;
        attempt().map_err(|error| error.context(format_args!("the in-place FFT of {shape:?}")))
    }

    /// `data` has been checked, and is not empty.
    fn take_detour<E: Stored>(&self, mut data: Planes<TensorViewMut<'_, E, N>>) -> Result<()> {
        let (route, data, signal) = (&self.route, &mut data, &self.signal);
        // SAFETY: the types give the formats, and a real signal is picked with its own layout.
        unsafe {
            match (S::KIND, route.direction) {
                (Kind::Real, Direction::Forward) => {
                    route.run_on_copy(
                        data,
                        |it| {
                            Ok(reals::<_, S::Real, N>(signal, unique(it))?
                                .map(|it| it.map(Into::into)))
                        },
                        |it| Ok(unique(it)),
                    )
                }
                (Kind::Real, Direction::Inverse) => route.run_on_copy(
                    data,
                    |it| Ok(shared(it)),
                    |it| reals::<_, S::Real, N>(signal, unique(it)),
                ),
                _ => route.run_on_copy(data, |it| Ok(shared(it)), |it| Ok(unique(it))),
            }
        }
    }

    /// The shape of the data, which is the spectrum's.
    pub fn shape(&self) -> [usize; N] {
        self.spectrum.shape
    }

    /// The stream that it runs on.
    pub fn stream(&self) -> &Stream {
        self.route.stream()
    }

    /// The size of its work buffer.
    pub fn workspace_bytes(&self) -> usize {
        self.route.executor.workspace_bytes
    }

    /// rocFFT's plan, valid while this one lives. It is for other layouts than this one's if the
    /// plan [packs its operands](crate#layouts-that-are-copied).
    pub fn as_raw(&self) -> sys::rocfft_plan {
        self.route.executor.as_raw()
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
        overlay(&self.signal, data)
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
