//! Describing a transform, and planning it.

use hip::interop::Type;
use hip::{Complex, Result, Stream};

use crate::descriptor::Executor;
use crate::element::sealed::Kind;
use crate::element::{ComplexFormat, Format, Real};
use crate::geometry::{Direction, Geometry, Layout, Placement, Request, check_axes, invalid};
use crate::plan::{InPlacePlan, Plan};
use crate::route::{Route, Staging};

/// How results are scaled, where n is the number of points in one transform. The first three
/// are NumPy's `norm`, under which an inverse undoes a forward transform.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse is divided by n.
    #[default]
    Backward,
    /// Both directions are divided by √n.
    Ortho,
    /// The forward transform is divided by n.
    Forward,
    /// Neither is scaled, as in rocFFT, cuFFT and FFTW. In `f16` that is the fastest, because a
    /// scaled transform is computed in `f32`.
    None,
    /// The result is multiplied by this finite number. Except in `f64`, it is zero or within the
    /// normal range of `f32`.
    #[doc(alias = "rocfft_plan_description_set_scale_factor")]
    Factor(f64),
}

impl Norm {
    fn factor(self, direction: Direction, points: f64) -> Result<f64> {
        Ok(match (self, direction) {
            (Self::Backward, Direction::Inverse) | (Self::Forward, Direction::Forward) => {
                points.recip()
            }
            (Self::Ortho, _) => points.sqrt().recip(),
            (Self::Factor(factor), _) if factor.is_finite() => factor,
            (Self::Factor(factor), _) => {
                return Err(invalid(format_args!("the factor {factor} is not finite")));
            }
            _ => 1.0,
        })
    }
}

/// The description of a transform of an array with `N` axes, from which plans are made.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// use rocfft::{Norm, Transform};
///
/// // np.fft.rfft2(images, norm="ortho"), for ten images.
/// let images = Transform::new([10, 4, 6]).axes([1, 2]).norm(Norm::Ortho);
/// assert_eq!(images.rfft::<f32>(&stream)?.output_shape(), [10, 4, 4]);
/// # Ok(()) }
/// ```
///
/// # Errors
/// Making a plan fails
///
/// - unless the axes are one, two or three distinct ones, none of them empty;
/// - if strides are negative or make elements overlap;
/// - if an array spans 2³² elements, or 2³⁰ when a length has a prime factor above 17;
/// - if the other axes cannot be walked with one stride, as when the middle one of three is
///   transformed;
/// - if the platform lacks the transform, if memory runs out, and during graph capture.
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "rocfft_plan_description", alias = "rocfft_plan_create")]
pub struct Transform<const N: usize> {
    shape: [usize; N],
    axes: Vec<usize>,
    norm: Norm,
    input_strides: Option<[isize; N]>,
    output_strides: Option<[isize; N]>,
}

impl<const N: usize> Transform<N> {
    /// A transform along all axes of a dense row-major array, scaled as in NumPy.
    ///
    /// `shape` is the signal's, for the inverse too. A real signal's spectrum has `n / 2 + 1`
    /// elements along the last transformed axis.
    pub fn new(shape: [usize; N]) -> Self {
        Self {
            shape,
            axes: (0..N).collect(),
            norm: Norm::default(),
            input_strides: None,
            output_strides: None,
        }
    }

    /// Transforms only along `axes`. The others make a batch.
    pub fn axes(mut self, axes: impl IntoIterator<Item = usize>) -> Self {
        // One more than can be valid is enough for the error.
        self.axes = axes.into_iter().take(N + 1).collect();
        self
    }

    /// Chooses the scaling.
    pub fn norm(mut self, norm: Norm) -> Self {
        self.norm = norm;
        self
    }

    /// Plans for an input, or in-place data, with these [`strides`](hip::Strided::strides).
    #[doc(alias = "rocfft_plan_description_set_data_layout")]
    pub fn input_strides(mut self, strides: [isize; N]) -> Self {
        self.input_strides = Some(strides);
        self
    }

    /// Plans for an output with these [`strides`](hip::Strided::strides).
    pub fn output_strides(mut self, strides: [isize; N]) -> Self {
        self.output_strides = Some(strides);
        self
    }

    /// Plans a complex forward transform.
    ///
    /// # Errors
    /// See [`Transform`].
    #[doc(alias = "fft2", alias = "fftn")]
    pub fn fft<T: Real>(&self, stream: &Stream) -> Result<Plan<Complex<T>, Complex<T>, N>> {
        self.forward(stream)
    }

    /// Plans a complex inverse transform.
    ///
    /// # Errors
    /// See [`Transform`].
    #[doc(alias = "ifft2", alias = "ifftn")]
    pub fn ifft<T: Real>(&self, stream: &Stream) -> Result<Plan<Complex<T>, Complex<T>, N>> {
        self.inverse(stream)
    }

    /// Plans the transform of a real signal to the non-negative half of its spectrum.
    ///
    /// # Errors
    /// See [`Transform`].
    #[doc(alias = "rfft2", alias = "rfftn")]
    pub fn rfft<T: Real>(&self, stream: &Stream) -> Result<Plan<T, Complex<T>, N>> {
        self.forward(stream)
    }

    /// Plans the inverse of [`rfft`](Self::rfft).
    ///
    /// As in NumPy, what no real signal could give is ignored. Along one axis, that is the
    /// imaginary parts at zero and at the Nyquist frequency.
    ///
    /// # Errors
    /// See [`Transform`].
    #[doc(alias = "irfft2", alias = "irfftn")]
    pub fn irfft<T: Real>(&self, stream: &Stream) -> Result<Plan<Complex<T>, T, N>> {
        self.inverse(stream)
    }

    /// Plans a forward transform between any two formats of one precision, planar ones included.
    ///
    /// # Errors
    /// See [`Transform`].
    pub fn forward<I: Format, O: ComplexFormat<Real = I::Real>>(
        &self,
        stream: &Stream,
    ) -> Result<Plan<I, O, N>> {
        let (route, signal, spectrum) =
            self.plan::<I, O>(stream, Direction::Forward, Placement::OutOfPlace)?;
        Ok(Plan::new(route, signal, spectrum))
    }

    /// Plans an inverse transform between any two formats of one precision.
    ///
    /// # Errors
    /// See [`Transform`].
    pub fn inverse<I: ComplexFormat, O: Format<Real = I::Real>>(
        &self,
        stream: &Stream,
    ) -> Result<Plan<I, O, N>> {
        let (route, signal, spectrum) =
            self.plan::<O, I>(stream, Direction::Inverse, Placement::OutOfPlace)?;
        Ok(Plan::new(route, spectrum, signal))
    }

    /// Plans a transform that replaces a signal of format `S` with its spectrum.
    ///
    /// # Errors
    /// See [`Transform`]. Also if output strides are set, and for a real signal if any strides
    /// are set or the last transformed axis is not the array's last.
    pub fn forward_in_place<S: Format>(&self, stream: &Stream) -> Result<InPlacePlan<S, N>> {
        let (route, signal, spectrum) =
            self.plan::<S, S::Spectrum>(stream, Direction::Forward, Placement::InPlace)?;
        Ok(InPlacePlan::new(route, signal, spectrum))
    }

    /// Plans a transform that replaces a spectrum with its signal, of format `S`.
    ///
    /// # Errors
    /// As for [`forward_in_place`](Self::forward_in_place).
    pub fn inverse_in_place<S: Format>(&self, stream: &Stream) -> Result<InPlacePlan<S, N>> {
        let (route, signal, spectrum) =
            self.plan::<S, S::Spectrum>(stream, Direction::Inverse, Placement::InPlace)?;
        Ok(InPlacePlan::new(route, signal, spectrum))
    }

    /// The route to rocFFT, and the layouts of the signal and the spectrum.
    fn plan<Signal: Format, Spectrum: Format>(
        &self,
        stream: &Stream,
        direction: Direction,
        placement: Placement,
    ) -> Result<(Route<N>, Layout<N>, Layout<N>)> {
        let is_real = Signal::KIND == Kind::Real;
        let request = |[signal, spectrum]: &[Layout<N>; 2], placement, precision| {
            let mut geometry = Geometry::new(&self.axes, is_real, signal, spectrum)?;
            if is_real && placement == Placement::InPlace {
                // rocFFT wants this even of a batch of one.
                geometry.signal.distance = 2 * geometry.spectrum.distance;
            }
            let points = geometry.lengths.iter().map(|&len| len as f64).product();
            let request = Request {
                device: stream.device(),
                direction,
                placement,
                precision,
                signal: Signal::KIND,
                spectrum: Spectrum::KIND,
                factor: self.norm.factor(direction, points)?,
                geometry,
            };
            let extent = signal.extent.max(spectrum.extent);
            request.check_factor()?;
            request.check_extent(extent).map(|()| request)
        };
        let attempt = || {
            let (signal, spectrum) = self.layouts(is_real, direction, placement)?;
            let (mut layouts, mut staging) = ([signal, spectrum], Staging::Direct);
            let packed = |step| -> Result<_> {
                Ok([
                    signal.packed(&self.axes, step)?,
                    spectrum.packed(&self.axes, 1)?,
                ])
            };
            let mut first = request(&layouts, placement, Signal::PRECISION)?;
            if first.needs_single_precision() {
                (layouts, staging) = (packed(1)?, Staging::Widened);
                first = request(&layouts, Placement::OutOfPlace, Type::F32)?;
            }
            let executor = Executor::new(stream, |live| {
                let Some(step) = first.detour(live) else {
                    return Ok(first);
                };
                (layouts, staging) = (packed(step)?, staging.max(Staging::Packed));
                request(&layouts, Placement::OutOfPlace, first.precision)
            })?;
            if direction == Direction::Inverse {
                layouts.reverse();
            }
            let route = Route {
                executor,
                direction,
                staging,
                layouts,
            };
            Ok((route, signal, spectrum))
        };
        attempt().map_err(|error: hip::Error| {
            error.context(format_args!(
                "the FFT of {} with shape {:?} along axes {:?}",
                std::any::type_name::<Signal>(),
                self.shape,
                self.axes
            ))
        })
    }

    fn layouts(
        &self,
        is_real: bool,
        direction: Direction,
        placement: Placement,
    ) -> Result<(Layout<N>, Layout<N>)> {
        check_axes(&self.axes, N)?;
        let ([last] | [_, last] | [_, _, last]) = self.axes[..] else {
            return Err(invalid("one, two or three axes can be transformed")
                .with_hint("choose them with Transform::axes"));
        };
        if let Some(axis) = self.axes.iter().find(|&&axis| self.shape[axis] == 0) {
            return Err(invalid(format_args!("axis {axis} is empty")));
        }
        let mut halved = self.shape;
        if is_real {
            halved[last] = halved[last] / 2 + 1;
        }
        let (input, output) = (self.input_strides, self.output_strides);
        let (signal, spectrum) = match (placement, direction) {
            (Placement::OutOfPlace, Direction::Forward) => (input, output),
            (Placement::OutOfPlace, Direction::Inverse) => (output, input),
            _ if output.is_some() => {
                return Err(invalid("an in-place transform has no output strides")
                    .with_hint("the input strides serve for both"));
            }
            _ if !is_real => (input, input),
            _ if input.is_some() || last != N - 1 => {
                return Err(invalid(
                    "a real in-place transform takes no strides, and ends with the last axis",
                )
                .with_hint("transform out of place"));
            }
            _ => {
                let spectrum = Layout::new(halved, None)?;
                return Ok((spectrum.real_overlay(self.shape[last])?, spectrum));
            }
        };
        Ok((
            Layout::new(self.shape, signal)?,
            Layout::new(halved, spectrum)?,
        ))
    }
}
