//! LU with partial pivoting.

use std::fmt;

use hip::{BatchView, BatchViewMut, Result, call};

use crate::defects::{may_be_a_missed_pivot, may_race};
use crate::dense::{Dense, Part};
use crate::element::Arithmetic;
use crate::handle::{check_info, singular};
use crate::operand::batch;
use crate::pivots::Pivots;
use crate::range::{Each, Scales, power_to_eliminate};
use crate::shape::{Shown, attempt, attempt_now, require, require_square};
use crate::{Determinant, Input, Number, Output, Solver};

const NAME: &str = "the LU factorisation";

/// PA = LU for a square matrix, or for each of a batch; see [`Solver::lu`].
///
/// It owns its factors and its pivots, and hands out only copies.
pub struct Lu<T> {
    solver: Solver,
    /// Those of the matrices as they were scaled.
    factors: Dense<T>,
    scales: Scales,
    pivots: Pivots,
}

impl Solver {
    /// Factorises square matrices by Gaussian elimination with partial pivoting.
    ///
    /// # Errors
    /// [`Singular`](hip::ErrorKind::Singular) for the first matrix with a pivot of exactly zero,
    /// and the [common ones](crate#errors).
    #[doc = reference!("getrf")]
    #[doc(alias = "getrf", alias = "gesv")]
    pub fn lu<'a, T: Number>(&self, a: impl Input<'a, T>) -> Result<Lu<T>> {
        let a = batch(a)?;
        attempt_now(NAME, a.shape(), || {
            require_square(a.shape())?;
            let lu = Lu {
                solver: self.clone(),
                factors: Dense::zeros(self.stream(), a.shape())?,
                scales: Scales::settable(self.stream(), a.shape())?,
                pivots: Pivots::identity(self.stream(), a.shape()[0], a.shape()[1])?,
            };
            lu.factorise(a)
        })
    }
}

impl<T: Number> Lu<T> {
    /// Factorises another `a` of the same shape in the same memory. A graph that captured a solve
    /// goes on with the new factors.
    ///
    /// # Errors
    /// As for [`Solver::lu`].
    pub fn refactor<'a>(self, a: impl Input<'a, T>) -> Result<Self> {
        let a = batch(a)?;
        attempt_now(NAME, a.shape(), || {
            require("a", a.shape(), [self.factors.shape()])?;
            self.factorise(a)
        })
    }

    fn factorise(mut self, input: BatchView<'_, T>) -> Result<Self> {
        if self.factors.is_empty() {
            return Ok(self);
        }
        let [count, n, _] = self.factors.sizes();
        let is_wide = count > 1 && may_race(&self.solver, n)?;
        let outcome = match self.eliminate(input, is_wide) {
            Err(error) if !is_wide && may_be_a_missed_pivot(&error) => self.eliminate(input, true),
            done => done,
        };
        self.factors.poison_unless(self.solver.stream(), outcome)?;
        Ok(self)
    }

    /// With `is_wide` it calls the `_64` function, which is slower, but has neither faulty kernel.
    fn eliminate(&mut self, input: BatchView<'_, T>, is_wide: bool) -> Result<()> {
        let (solver, factors) = (&self.solver, &mut self.factors);
        Part::All.copy(solver.stream(), input, factors.view_mut()?)?;
        let powers = solver
            .check_finite(factors, Each::Matrix)?
            .into_iter()
            .map(power_to_eliminate::<T>);
        self.scales.set(solver.stream(), powers.collect())?;
        self.scales.divide(solver.stream(), factors.view_mut()?)?;
        let (a, [count, n, _], [items, order, _]) = (factors.raw(), factors.sizes(), input.shape());
        let getrf = |handle, (first, count), info: *mut i32| {
            let (a, before) = (a.skip(first), first as usize);
            let found = info.wrapping_add(items - before + before * order);
            // SAFETY: `a` is declared, and the status holds the codes and then the pivots.
            unsafe {
                match count {
                    1 => call!((T::table().getrf)(
                        handle, n, n, a.at, a.leading, found, info
                    )),
                    _ => call! {(T::table().getrf_batch)(
                        handle, n, n, a.at, a.leading, a.stride, found, n.into(), info, count
                    )},
                }
            }
        };
        let getrf_64 = |handle, (first, count): (i32, i32), info: *mut i64| {
            let (a, before, n) = (a.skip(first), first as usize, i64::from(n));
            let found = info.wrapping_add(items - before + before * order);
            // SAFETY: as above.
            unsafe {
                call! {(T::table().getrf_batch_64)(
                    handle, n, n, a.at, n, a.stride, found, n, info, count.into()
                )}
            }
        };
        let (lengths, writes) = ((count, items * (1 + order)), [factors.bytes_mut()?]);
        let status: Vec<i32> = if is_wide {
            let wide = solver.run_for_status(lengths, writes, getrf_64)?;
            let narrow = |it: i64| i32::try_from(it).unwrap_or(i32::MAX);
            wide.into_iter().map(narrow).collect()
        } else {
            solver.run_for_status(lengths, writes, getrf)?
        };
        solver.check_overflow(factors, (&self.scales, Each::Matrix), true)?;
        check_info(&status[..items], singular)?;
        self.pivots.set(solver.stream(), &status[items..])
    }

    /// Queues the solution of ax = b, for each column of `b`. A graph can capture it.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    #[doc(alias = "getrs")]
    pub fn solve<'a>(&self, b: impl Input<'a, T>, x: impl Output<'a, T>) -> Result<()> {
        self.substitute(Some(batch(b)?), batch(x)?)
    }

    /// Queues the inverse. To apply it, [`Self::solve`] is faster and more accurate.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    #[doc(alias = "getri")]
    pub fn inverse<'a>(&self, inverse: impl Output<'a, T>) -> Result<()> {
        self.substitute(None, batch(inverse)?)
    }

    fn substitute(&self, b: Option<BatchView<'_, T>>, x: BatchViewMut<'_, T>) -> Result<()> {
        let Self {
            solver,
            factors,
            scales,
            pivots,
        } = self;
        attempt("solving with the LU factors", factors.shape(), || {
            solver.solve_with(factors.shape(), b, x, |sides| {
                scales.divide(solver.stream(), sides.view_mut()?)?;
                pivots.solve(solver, factors, sides)
            })
        })
    }

    /// Waits for the determinant.
    ///
    /// # Errors
    /// Unless there is just one matrix, and the [common ones](crate#errors).
    pub fn determinant(&self) -> Result<Determinant<T>> {
        Determinant::only(self.factors.shape(), || self.determinants())
    }

    /// Waits for the determinant of each matrix.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    pub fn determinants(&self) -> Result<Vec<Determinant<T>>> {
        let u = (&self.factors, &self.scales);
        let of_u = Determinant::of_triangles(self.solver.stream(), u, self.factors.shape())?;
        let signed = |(item, of_u): (usize, Determinant<T>)| {
            (self.pivots.swaps(item)).fold(of_u, |all, _| all.times((-1.0).into()))
        };
        hip::interop::try_collect(of_u.into_iter().enumerate().map(signed))
    }

    /// Queues a copy of L, which has ones on its diagonal, and no part of an element above 2.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    pub fn l<'a>(&self, l: impl Output<'a, T>) -> Result<()> {
        self.solver
            .copy_factor("L", &self.factors, Part::UnitLower, batch(l)?)
    }

    /// Queues a copy of U.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    pub fn u<'a>(&self, u: impl Output<'a, T>) -> Result<()> {
        let mut u = batch(u)?;
        (self.solver).copy_factor("U", &self.factors, Part::Upper, u.view_mut())?;
        self.scales.multiply(self.solver.stream(), u)
    }

    /// For each row of LU, the row of A that it equals; for a batch, one matrix after the other.
    #[doc(alias = "ipiv", alias = "pivots")]
    pub fn permutation(&self) -> Vec<usize> {
        let [count, n, _] = self.factors.shape();
        let mut all = Vec::from_iter((0..count * n).map(|at| at % n));
        for (item, rows) in all.chunks_mut(n.max(1)).enumerate() {
            self.pivots.swaps(item).for_each(|(a, b)| rows.swap(a, b));
        }
        all
    }
}

impl<T: Number> fmt::Debug for Lu<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{NAME} of {}", Shown(self.factors.shape()))
    }
}
