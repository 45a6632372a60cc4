//! Filling memory from a distribution.

use hip::interop::{check, function, refuse_during_capture};
use hip::map::Expr;
use hip::{Element, Error, ErrorKind, Result, SliceMut, call};

use crate::engine::Engine;
use crate::engine::sealed::State;
use crate::generator::invalid;
use crate::vendor::launching;
use crate::{Bits, Float, Generator, sys};

/// The largest mean whose samples fit a `u32` by thousands of standard deviations.
const MAX_LAMBDA: f64 = 4e9;

/// rocRAND has room for the Poisson table of a mean of 4000. Those of some fractional means in
/// this range are one entry longer, and overrun it.
const OVERRUNS: std::ops::Range<f64> = 3990.0..4000.0;

/// Cuts a range where it reaches multiples of 8, 16 and 32 bytes.
///
/// Philox and Threefry store vectors of those sizes. If elements come before the first, their
/// threads miscount them, and repeat numbers within the fill or in the next.
fn in_aligned_parts<T>(
    mut start: *mut T,
    mut len: usize,
    generate: impl Fn(*mut T, usize) -> Result<()>,
) -> Result<()> {
    for bytes in [8, 16, 32] {
        let head = start.addr().wrapping_neg() % bytes / size_of::<T>();
        if (1..len).contains(&head) {
            generate(start, head)?;
            (start, len) = (start.wrapping_add(head), len - head);
        }
    }
    generate(start, len)
}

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
    pub fn bits<'a, T: Bits<E>>(&mut self, output: impl Into<SliceMut<'a, T>>) -> Result<()> {
        self.fill("bits", output.into(), |raw, start, len| {
            // SAFETY: `fill` passes a live generator and `len` writable elements.
            check(
                unsafe { function(T::GENERATE)?(raw, start, len) },
                T::GENERATE,
            )
        })
    }

    /// Fills `output` with uniform values above 0, up to and including 1.
    ///
    /// # Errors
    /// See [`Generator`].
    #[doc(alias = "rocrand_generate_uniform")]
    pub fn uniform<'a, T: Float>(&mut self, output: impl Into<SliceMut<'a, T>>) -> Result<()> {
        self.fill("uniform", output.into(), |raw, start, len| {
            // SAFETY: `fill` passes a live generator and `len` writable elements.
            check(
                unsafe { function(T::UNIFORM)?(raw, start.cast(), len) },
                T::UNIFORM,
            )
        })
    }

    /// Fills `output` with normal values that have a `mean` and a standard `deviation`.
    ///
    /// # Errors
    /// See [`Generator`]. Also if a parameter is not finite, or the deviation is negative.
    #[doc(alias = "rocrand_generate_normal")]
    pub fn normal<'a, T: Float>(
        &mut self,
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
        &mut self,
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
    pub fn poisson<'a>(&mut self, lambda: f64, output: impl Into<SliceMut<'a, u32>>) -> Result<()> {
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
        if self.lambda.is_some_and(|last| last != lambda) {
            self.vendor.wait()?;
        }
        self.lambda = Some(lambda);
        self.fill("Poisson", output, |raw, start, len| {
            // SAFETY: `fill` passes a live generator and `len` writable elements.
            unsafe { call!(sys::rocrand_generate_poisson(raw, start, len, lambda)) }
        })
    }

    fn shaped<T: Float>(
        &mut self,
        is_log: bool,
        mean: T,
        deviation: T,
        output: SliceMut<'_, T>,
    ) -> Result<()> {
        let (what, generate) = match is_log {
            false => ("normal", T::NORMAL),
            true => ("log-normal", T::LOG_NORMAL),
        };
        let (centre, spread): (f64, f64) = (mean.into(), deviation.into());
        if !(centre.is_finite() && spread.is_finite() && spread >= 0.0) {
            return Err(invalid(format_args!(
                "a {what} fill needs a finite mean and a finite deviation that is not negative, \
                 not {centre} and {spread}"
            )));
        }
        if E::STATE == State::Quasi {
            return match size_of::<T>() {
                2 => self.invert_through(output, shape(is_log, centre as f32, spread as f32)),
                _ => self.invert_in_place(output, shape(is_log, mean, deviation)),
            };
        }
        self.fill(what, output, |raw, start, len| {
            let call = function(generate)?;
            // SAFETY: `fill` passes a live generator and `len` writable elements.
            check(
                unsafe { call(raw, start.cast(), len, mean.raw(), deviation.raw()) },
                generate,
            )
        })
    }

    /// Calls `generate` with the generator bound to the stream of a submission that has `output`.
    fn fill<T: Element>(
        &mut self,
        what: &str,
        output: SliceMut<'_, T>,
        generate: impl Fn(sys::rocrand_generator, *mut T, usize) -> Result<()>,
    ) -> Result<()> {
        let (len, raw) = (output.len(), self.as_raw());
        // SAFETY: the generator is alive and borrowed mutably, and is bound to a capture's stream
        // only while the submission is open.
        let bind = |stream| unsafe { call!(sys::rocrand_set_stream(raw, stream)) };
        let attempt = || {
            self.check_fill(len)?;
            if len == 0 {
                return Ok(());
            }
            let mut work = self.stream.submit()?;
            work.mutates(&self.vendor)?;
            let start = work.write(output)?;
            let part = |start, len| generate(raw, start, len);
            let generate = || {
                launching(self.stream.device(), || match E::STATE {
                    State::Counter => in_aligned_parts(start, len, part),
                    _ => part(start, len),
                })
            };
            if !work.is_captured() {
                return generate();
            }
            let outcome = bind(work.raw_stream()).and_then(|()| generate());
            outcome.and(bind(self.stream.as_raw()))
        };
        attempt().map_err(|error: Error| {
            let element = std::any::type_name::<T>();
            error.context(format_args!("{}'s {what} fill of {len} {element}", E::NAME))
        })
    }

    pub(crate) fn check_fill(&self, len: usize) -> Result<()> {
        if E::STATE != State::Device && hip::interop::is_capturing() {
            let message =
                "this engine keeps its place on the host, so a replay would repeat itself";
            return Err(Error::new(ErrorKind::Capture, message).with_hint(
                "capture Xorwow, Mrg31k3p, Mrg32k3a, Lfsr113 or Mtgp32, or fill before each replay",
            ));
        }
        match self.settings.dimensions {
            Some(count) if !len.is_multiple_of(count as usize) => Err(Error::new(
                ErrorKind::ShapeMismatch,
                format_args!("the length is no multiple of the {count} dimensions"),
            )),
            _ => Ok(()),
        }
    }
}
