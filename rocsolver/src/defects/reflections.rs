//! Householder reflections that rocSOLVER gets wrong, in QR, eigenproblems and the SVD.
//!
//! - A column that needs no reflection gets τ = 0. Blocks of reflections are applied with 1/τ, which
//!   is NaN if τ is complex: <https://github.com/ROCm/rocm-libraries/pull/8168>, and
//!   <https://github.com/jax-ml/jax/pull/36909>.
//! - A column's squares are summed unscaled. If the sum is subnormal, the reflection is not unitary.
//!   What rounding leaves of a matrix of low rank shrinks to that size within a few steps.
//!
//! Both take a matrix with an exact structure. So each result is checked, in a pass over it, and
//! one that fails is found again from a matrix whose last bits have been disturbed.

use hip::map::{Expr, Sum, index};
use hip::{BatchView, Complex64, ErrorKind, Order, Result, Stream, Strided};

use crate::dense::{Dense, Part};
use crate::element::{Arithmetic, square};
use crate::handle::not_converged;
use crate::range::{Each, Scales, power_near};
use crate::{Number, Solver};

/// It is far below the rounding errors of a balanced matrix, and its square is far from subnormal.
fn negligible<T: Number>() -> f64 {
    2f64.powi(-T::MOST_EXPONENT * 11 / 32)
}

/// Three numbers between −1 and 1 that look random, and depend only on an element's place.
pub(crate) fn noise() -> [Expr<f64>; 3] {
    let mut bits = ((index(1) << 32) + index(2) + 1).cast::<u64>();
    for _ in 0..3 {
        bits *= 0x9E37_79B9_7F4A_7C15;
        bits = bits ^ (bits >> 32);
    }
    [0, 21, 42].map(|shift| ((bits >> shift) & 0x1F_FFFF).cast::<f64>() / 1_048_575.5 - 1.0)
}

/// One of the two attempts at a factorisation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attempt {
    Plain,
    Disturbed,
}

impl Attempt {
    /// Disturbs a balanced matrix off its diagonal, if this is the second attempt.
    ///
    /// Values alone show less of a bad reflection than vectors do. So for them, both attempts also
    /// drop the negligible elements there, which could make one.
    pub(crate) fn prepare<T: Number>(
        self,
        stream: &Stream,
        a: &mut Dense<T>,
        is_for_values_alone: bool,
    ) -> Result<()> {
        if self == Self::Plain && !is_for_values_alone {
            return Ok(());
        }
        let (floor, amount) = (negligible::<T>(), f64::from(self == Self::Disturbed));
        stream.update((), a.view_mut()?, |(), x| {
            let [relative, re, im] = noise().map(|it| it * amount);
            let factor = square(x)
                .lt(floor * floor)
                .select(0.0, relative * T::EPSILON + 1.0);
            let added = T::from_parts_expr([re * floor, im * floor]);
            index(1)
                .eq(index(2))
                .select(x, T::scale_expr(x, factor) + added)
        })
    }

    /// How far rounding may move the square of a norm, after `steps` on vectors of `len`. Failing
    /// the first attempt only costs time, so that is judged more strictly.
    fn tolerance<T: Number>(self, steps: usize, len: usize) -> f64 {
        let strictness = if self == Self::Plain { 4.0 } else { 64.0 };
        strictness * T::EPSILON * (8.0 + steps as f64 + (len as f64).sqrt())
    }
}

impl Solver {
    /// Gives what `factorise` makes of a balanced copy of `a`. It starts with [`Attempt::prepare`],
    /// and fails with `NotConverged` if its result does not pass its checks.
    pub(crate) fn reflect<T: Number, R>(
        &self,
        a: BatchView<'_, T>,
        copying: (Part, Each),
        factorise: impl Fn(Dense<T>, Attempt) -> Result<R>,
    ) -> Result<(R, Scales)> {
        let attempt = |attempt| {
            // Noise alone would be too small a matrix. So in the second attempt, what is all zero
            // counts as zero times the identity.
            let power = |largest| match attempt == Attempt::Disturbed && largest == 0.0 {
                true => 0.0,
                false => power_near::<T>(largest),
            };
            let (mut copy, scales) = self.balanced(a, copying, power)?;
            if attempt == Attempt::Disturbed {
                scales.apply(self.stream(), (copy.view_mut()?, false), |x, power| {
                    (power.eq(0.0) & index(1).eq(index(2))).select(T::from_wide(1.0.into()), x)
                })?;
            }
            Ok((factorise(copy, attempt)?, scales))
        };
        attempt(Attempt::Plain).or_else(|error: hip::Error| match error.kind() {
            ErrorKind::NotConverged { .. } => attempt(Attempt::Disturbed),
            _ => Err(error),
        })
    }

    /// Waits for the sum of `term` along each row of each matrix.
    fn sums<T: Number>(
        &self,
        a: BatchView<'_, T>,
        term: impl FnOnce(Expr<T>) -> Expr<f64>,
    ) -> Result<Vec<f64>> {
        let (stream, [count, rows, _]) = (self.stream(), a.shape());
        self.fetch(count * rows, |sums| {
            let sums = Strided::new(sums, [count, rows], Order::RowMajor)?;
            stream.reduce_axis(Sum, 2, a, sums, term)
        })
    }

    /// Waits for the square of each matrix's Frobenius norm, given `part` of it.
    pub(crate) fn squared_norms<T: Number>(&self, a: &Dense<T>, part: Part) -> Result<Vec<f64>> {
        let [count, m, n] = a.shape();
        let whole = Strided::new(a.elements(), [count, 1, m * n], Order::RowMajor)?;
        self.sums(whole, |x| match part {
            Part::Hermitian => {
                let place = index(2) - index(2) / (m + 1) * (m + 1);
                let is_above = (place + index(2) / (m + 1)).ge(m);
                square(x) * place.eq(0).select(1.0, is_above.select(0.0, 2.0))
            }
            _ => square(x),
        })
    }

    /// Fails unless `values` have the `squared_norms` of their matrices, whose longer side is
    /// `len`, and each row of `vectors` has length 1.
    pub(crate) fn check_spectrum<'a, T: Number>(
        &self,
        attempt: Attempt,
        (squared_norms, len): (&[f64], usize),
        values: &Dense<T::Real>,
        vectors: impl IntoIterator<Item = BatchView<'a, T>>,
    ) -> Result<()> {
        let [count, k, _] = values.shape();
        let check = |found: Vec<f64>, steps, expected: &dyn Fn(usize) -> f64| {
            let tolerance = attempt.tolerance::<T>(steps, len);
            let is_right = |at: usize| (found[at] - expected(at)).abs() <= tolerance * expected(at);
            let wrong = (0..found.len()).find(|&at| !is_right(at));
            wrong.map_or(Ok(()), |at| Err(not_converged(at * count / found.len(), 0)))
        };
        check(self.squared_norms(values, Part::All)?, k, &|at| {
            squared_norms[at]
        })?;
        (vectors.into_iter().filter(|it| !it.is_empty()))
            .try_for_each(|it| check(self.sums(it, square)?, k, &|_| 1.0))
    }

    /// Fails unless each reflection of a QR factorisation is unitary, and replaces τ = 0 with a
    /// negligible τ. It gives, for each step, whether only rounding errors were left of its column.
    pub(crate) fn check_reflections<T: Number>(
        &self,
        attempt: Attempt,
        vectors: &Dense<T>,
        scalars: &mut Dense<T>,
    ) -> Result<Vec<bool>> {
        let (stream, [count, m, _], k) = (self.stream(), vectors.shape(), scalars.shape()[1]);
        let inputs = (vectors.view()?.narrow(2, ..k)?, scalars.view()?.transpose());
        let lost = (T::EPSILON * (4.0 + (k as f64).sqrt())).powi(2);
        // The real part is |τ|²‖v‖² − 2 Re τ, and the imaginary one `lost` ‖r‖² − |r's last|².
        let sums: Vec<Complex64> = self.fetch(count * k, |sums| {
            let sums = Strided::new(sums, [count, k], Order::RowMajor)?;
            stream.reduce_axis(Sum, 1, inputs, sums, |(x, tau)| {
                let (x, zero) = (square(x), Expr::from(0.0));
                let on = (square(tau) - T::parts_expr(tau)[0] * 2.0).complex(-x);
                let (below, above) = ((square(tau) * x).complex(zero), zero.complex(x * lost));
                (index(1).gt(index(2))).select(below, index(1).eq(index(2)).select(on, above))
            })
        })?;
        let is_right =
            |sum: &Complex64| sum.is_finite() && sum.re.abs() <= attempt.tolerance::<T>(0, m);
        if let Some(at) = sums.iter().position(|sum| !is_right(sum)) {
            return Err(not_converged(at / k, 0));
        }
        let least = T::from_wide(negligible::<T>().into());
        stream.update((), scalars.view_mut()?, |(), tau| {
            tau.eq(T::default()).select(least, tau)
        })?;
        Ok(sums.iter().map(|sum| sum.im >= 0.0).collect())
    }
}
