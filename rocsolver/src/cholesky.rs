//! Cholesky's factorisation.

use std::fmt;

use hip::{BatchView, BatchViewMut, Error, ErrorKind, Result, call};

use crate::dense::{Dense, Part};
use crate::shape::{Shown, attempt, attempt_now, require, require_square};
use crate::solver::{Sides, check_info};
use crate::sys::rocblas_fill;
use crate::{Determinant, Input, Number, Output, Solver};

const NAME: &str = "the Cholesky factorisation";
const LOWER: rocblas_fill = rocblas_fill::rocblas_fill_lower;

/// A = LLᴴ for a positive definite matrix, or for each of a batch; see [`Solver::cholesky`].
pub struct Cholesky<T> {
    solver: Solver,
    /// It is zero above the diagonal.
    l: Dense<T>,
}

fn indefinite(batch: usize, order: usize) -> Error {
    let message = format_args!(
        "matrix {batch} is not positive definite: its leading {order}x{order} block is not"
    );
    Error::new(ErrorKind::NotPositiveDefinite { batch, order }, message)
        .with_hint("check its lower triangle, add to its diagonal, or use Solver::lu")
}

impl Solver {
    /// Factorises symmetric or Hermitian positive definite matrices. Only the lower triangle and
    /// the real part of the diagonal count.
    ///
    /// # Errors
    /// [`ErrorKind::NotPositiveDefinite`] for the first matrix that is not, and the
    /// [common ones](crate#errors).
    #[doc(alias = "potrf", alias = "posv")]
    pub fn cholesky<'a, T: Number>(&self, a: impl Input<'a, T>) -> Result<Cholesky<T>> {
        let a = a.batch()?;
        attempt_now(NAME, a.shape(), || {
            require_square(a.shape())?;
            let (solver, l) = (self.clone(), Dense::zeros(self.stream(), a.shape())?);
            Cholesky { solver, l }.factorise(a)
        })
    }
}

impl<T: Number> Cholesky<T> {
    /// Factorises another `a` of the same shape in the same memory. A graph that captured a solve
    /// goes on with the new factor.
    ///
    /// # Errors
    /// As for [`Solver::cholesky`].
    pub fn refactor<'a>(self, a: impl Input<'a, T>) -> Result<Self> {
        let a = a.batch()?;
        attempt_now(NAME, a.shape(), || {
            require("a", a.shape(), [self.l.shape()])?;
            self.factorise(a)
        })
    }

    fn factorise(mut self, input: BatchView<'_, T>) -> Result<Self> {
        let Self { solver, l } = &mut self;
        if l.is_empty() {
            return Ok(self);
        }
        Part::Hermitian.copy(solver.stream(), input, l.view_mut()?)?;
        solver.screen(l)?;
        let (a, [count, n, _]) = (l.raw(), l.sizes());
        // SAFETY: `a` is declared and has these sizes, and there is a code for each matrix.
        let info = solver.run_for_status(
            (count, count as usize),
            [l.bytes_mut()?],
            |handle, (first, count), info| unsafe {
                let a = a.skip(first);
                match count {
                    1 => call!((T::TABLE.potrf)(handle, LOWER, n, a.at, a.leading, info)),
                    _ => call!((T::TABLE.potrf_batch)(
                        handle, LOWER, n, a.at, a.leading, a.stride, info, count
                    )),
                }
            },
        )?;
        check_info(&info, indefinite)?;
        solver.check_overflow(l)?;
        Ok(self)
    }

    /// Queues the solution of ax = b, for each column of `b`. A graph can capture it.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    #[doc(alias = "potrs")]
    pub fn solve<'a>(&self, b: impl Input<'a, T>, x: impl Output<'a, T>) -> Result<()> {
        self.substitute(Some(b.batch()?), x.batch()?)
    }

    /// Queues the inverse, with both of its triangles.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    #[doc(alias = "potri")]
    pub fn inverse<'a>(&self, inverse: impl Output<'a, T>) -> Result<()> {
        self.substitute(None, inverse.batch()?)
    }

    fn substitute(&self, b: Option<BatchView<'_, T>>, x: BatchViewMut<'_, T>) -> Result<()> {
        let potrs = |sides: &mut Sides<'_, T>| {
            let (a, b, [count, n, k]) = (self.l.raw(), sides.raw(), sides.sizes());
            // SAFETY: both are declared, and `solve_with` has matched their sizes.
            (self.solver).run(
                count,
                &[self.l.bytes()?],
                [sides.bytes_mut()?],
                |handle, (first, count)| unsafe {
                    let (a, b) = (a.skip(first), b.skip(first));
                    match count {
                        1 => call!((T::TABLE.potrs)(
                            handle, LOWER, n, k, a.at, a.leading, b.at, b.leading
                        )),
                        _ => call!((T::TABLE.potrs_batch)(
                            handle, LOWER, n, k, a.at, a.leading, a.stride, b.at, b.leading,
                            b.stride, count
                        )),
                    }
                },
            )
        };
        attempt("solving with the Cholesky factor", self.l.shape(), || {
            self.solver.solve_with(self.l.shape(), b, x, potrs)
        })
    }

    /// Waits for the determinant.
    ///
    /// # Errors
    /// Unless there is just one matrix, and the [common ones](crate#errors).
    pub fn determinant(&self) -> Result<Determinant<T>> {
        Determinant::only(self.l.shape(), || self.determinants())
    }

    /// Waits for the determinant of each matrix.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    pub fn determinants(&self) -> Result<Vec<Determinant<T>>> {
        let of_l = Determinant::of_triangles(self.solver.stream(), &self.l, self.l.shape())?;
        Ok(of_l.into_iter().map(Determinant::squared).collect())
    }

    /// Queues a copy of L.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    pub fn l<'a>(&self, l: impl Output<'a, T>) -> Result<()> {
        self.solver.copy_factor("L", &self.l, Part::All, l.batch()?)
    }
}

impl<T: Number> fmt::Debug for Cholesky<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{NAME} of {}", Shown(self.l.shape()))
    }
}
