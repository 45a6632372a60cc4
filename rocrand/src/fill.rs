//! Filling memory from a distribution.

use hip::interop::{is_capturing, refuse_during_capture};
use hip::map::{self, Expr};
use hip::{Element, Error, ErrorKind, Result, SliceMut, call};

use crate::defects::{OVERRUNS, in_aligned_parts, standard_normal};
use crate::element::{Bits, Distribution, Float, generate};
use crate::engine::Engine;
use crate::engine::sealed::State;
use crate::handle::{Generator, Sequence, invalid, launching};
use crate::sys;

/// The largest mean whose samples fit a `u32` by thousands of standard deviations.
const MAX_LAMBDA: f64 = 4e9;

/// What makes a normal or log-normal value of a standard one.
fn shape<T: Float>(is_log: bool, mean: T, deviation: T) -> impl FnOnce(Expr<T>) -> Expr<T> {
    move |standard| {
        let normal = standard.mul_add(deviation, mean);
        if is_log { normal.exp() } else { normal }
    }
}

impl<E: Engine> Generator<E> {
    /// Fills `output` with random bits.
    ///
    /// # Errors
    /// See [`Generator`].
    #[doc(alias = "rocrand_generate", alias = "rocrand_generate_long_long")]
    #[doc(alias = "rocrand_generate_char", alias = "rocrand_generate_short")]
    pub fn bits<'a, T: Bits<E>>(&self, output: impl Into<SliceMut<'a, T>>) -> Result<()> {
        let output = output.into();
        // SAFETY: `fill` passes a locked generator and `len` writable elements.
        let generate = |raw, start, len| unsafe { call!((T::GENERATE)(raw, start, len)) };
        Self::fill(&*self.lock()?, "bits", output, generate)
    }

    /// Fills `output` with uniform values above 0, up to and including 1.
    ///
    /// # Errors
    /// See [`Generator`].
    #[doc(alias = "rocrand_generate_uniform")]
    pub fn uniform<'a, T: Float>(&self, output: impl Into<SliceMut<'a, T>>) -> Result<()> {
        self.floats("uniform", Distribution::Uniform, output.into())
    }

    /// Fills `output` with normal values that have a `mean` and a standard `deviation`.
    ///
    /// # Errors
    /// See [`Generator`]. Also if a parameter is not finite, or the deviation is negative.
    #[doc(alias = "rocrand_generate_normal")]
    pub fn normal<'a, T: Float>(
        &self,
        mean: T,
        deviation: T,
        output: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        self.shaped(false, mean, deviation, output.into())
    }

    /// Fills `output` with values whose logarithms have a `mean` and a standard `deviation`, and
    /// are normal.
    ///
    /// # Errors
    /// As for [`normal`](Self::normal).
    #[doc(alias = "rocrand_generate_log_normal")]
    pub fn log_normal<'a, T: Float>(
        &self,
        mean: T,
        deviation: T,
        output: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        self.shaped(true, mean, deviation, output.into())
    }

    /// Fills `output` with Poisson counts whose mean is `lambda`. Above 4000 they are rounded
    /// normal values.
    ///
    /// A change of `lambda` waits for this generator's earlier work.
    ///
    /// # Errors
    /// See [`Generator`]. Also unless `lambda` is above 0 and at most 4 × 10⁹, if it has a fraction
    /// and lies between 3990 and 4000, where rocRAND overruns its table, and during graph capture.
    #[doc(alias = "rocrand_generate_poisson")]
    pub fn poisson<'a>(&self, lambda: f64, output: impl Into<SliceMut<'a, u32>>) -> Result<()> {
        let output = output.into();
        if !(lambda > 0.0 && lambda <= MAX_LAMBDA) {
            return Err(invalid(format_args!(
                "a Poisson mean is above 0 and at most {MAX_LAMBDA:e}, not {lambda:?}"
            )));
        }
        if OVERRUNS.contains(&lambda) && lambda.fract() != 0.0 {
            let message =
                format_args!("rocRAND can overrun its table at a Poisson mean of {lambda}");
            return Err(Error::new(ErrorKind::Unsupported, message)
                .with_hint("add the counts of two fills, each with half the mean"));
        }
        if E::STATE == State::Quasi && lambda > OVERRUNS.end {
            let normal = shape(false, lambda, lambda.sqrt());
            return self.invert_through(output, |standard| normal(standard).round());
        }
        // rocRAND builds its table in a host callback that frees its own argument.
        refuse_during_capture("a Poisson fill")?;
        // It also compares `lambda` with that of the last table built, not the last one queued.
        let mut sequence = self.lock()?;
        if sequence.lambda.is_some_and(|last| last != lambda) {
            sequence.handle.resource().wait()?;
        }
        sequence.lambda = Some(lambda);
        Self::fill(&sequence, "Poisson", output, |raw, start, len| {
            // SAFETY: `fill` passes a locked generator and `len` writable elements.
            unsafe { call!(sys::rocrand_generate_poisson(raw, start, len, lambda)) }
        })
    }

    fn shaped<T: Float>(
        &self,
        is_log: bool,
        mean: T,
        deviation: T,
        mut output: SliceMut<'_, T>,
    ) -> Result<()> {
        let what = if is_log { "log-normal" } else { "normal" };
        let (centre, spread): (f64, f64) = (mean.into(), deviation.into());
        if !(centre.is_finite() && spread.is_finite() && spread >= 0.0) {
            return Err(invalid(format_args!(
                "a {what} fill needs a finite mean and a finite deviation that is not negative, \
                 not {centre} and {spread}"
            )));
        }
        if E::STATE != State::Quasi {
            let distribution = match is_log {
                false => Distribution::Normal(centre, spread),
                true => Distribution::LogNormal(centre, spread),
            };
            return self.floats(what, distribution, output);
        }
        if size_of::<T>() == 2 {
            return self.invert_through(output, shape(is_log, centre as f32, spread as f32));
        }
        self.uniform(&mut output)?;
        let shape = shape(is_log, mean, deviation);
        (self.stream()).update((), output, |(), p| shape(standard_normal(p)))
    }

    /// Fills `output` with what `shape` makes of standard normal values of the wider type `W`.
    fn invert_through<W: Float, T: map::Real>(
        &self,
        output: SliceMut<'_, T>,
        shape: impl FnOnce(Expr<W>) -> Expr<W>,
    ) -> Result<()> {
        // SAFETY: the fill writes every element, or fails before the map reads any.
        let mut uniform = unsafe { self.stream().uninit::<W>(output.len()) }?;
        self.uniform(&mut uniform)?;
        (self.stream()).map(&uniform, output, |p| shape(standard_normal(p)).cast())
    }

    fn floats<T: Float>(
        &self,
        what: &str,
        distribution: Distribution,
        output: SliceMut<'_, T>,
    ) -> Result<()> {
        // SAFETY: `fill` passes a locked generator and `len` writable elements.
        let generate = |raw, start, len| unsafe { generate(raw, distribution, start, len) };
        Self::fill(&*self.lock()?, what, output, generate)
    }

    /// Calls `generate` with the generator bound to the stream of a submission that has `output`.
    fn fill<T: Element>(
        sequence: &Sequence,
        what: &str,
        output: SliceMut<'_, T>,
        generate: impl Fn(sys::rocrand_generator, *mut T, usize) -> Result<()>,
    ) -> Result<()> {
        let (len, handle) = (output.len(), &sequence.handle);
        let attempt = || {
            if E::STATE != State::Device && is_capturing() {
                let message =
                    "this engine keeps its place on the host, so a replay would repeat itself";
                let hint = "capture Xorwow, Mrg31k3p, Mrg32k3a, Lfsr113 or Mtgp32, or fill before \
                            each replay";
                return Err(Error::new(ErrorKind::Capture, message).with_hint(hint));
            }
            let count = sequence.settings.dimensions.unwrap_or(1);
            if !len.is_multiple_of(count as usize) {
                let message = format_args!("the length is no multiple of the {count} dimensions");
                return Err(Error::new(ErrorKind::ShapeMismatch, message));
            }
            if len == 0 {
                return Ok(());
            }
            let mut call = handle.submit()?;
            let start = call.work.write(output)?;
            let part = |start, len| generate(handle.as_raw(), start, len);
            launching(handle.stream().device(), || match E::STATE {
                State::Counter => in_aligned_parts(start, len, part),
                _ => part(start, len),
            })
        };
        attempt().map_err(|error: Error| {
            let element = std::any::type_name::<T>();
            error.context(format_args!("{}'s {what} fill of {len} {element}", E::NAME))
        })
    }
}
