//! Householder's QR.

use std::fmt;

use hip::interop::Lock;
use hip::{BatchView, BatchViewMut, Error, ErrorKind, Result, call};

use crate::defects::reflections::Attempt;
use crate::dense::{Dense, Part, set_identity};
use crate::element::Arithmetic;
use crate::operand::batch;
use crate::pivots::Pivots;
use crate::range::{Each, Scales};
use crate::shape::{Shape, Shown, attempt_now, require, require_square};
use crate::sys::rocblas_side;
use crate::{Determinant, Input, Number, Output, Solver};

const NAME: &str = "the QR factorisation";

/// A = QR for an m×n matrix, or for each of a batch; see [`Solver::qr`].
pub struct Qr<T> {
    solver: Solver,
    shape: Shape,
    /// rocSOLVER writes to them while it applies them.
    reflectors: Lock<Reflectors<T>>,
    /// It has min(m, n) rows. With no swaps it is its own LU factorisation, which is how
    /// rocSOLVER's substitution is reached.
    r: Dense<T>,
    /// What the columns of `r` were divided by; and that [split](Scales::split) for a solve.
    scales: Scales,
    split: [Scales; 2],
    no_swaps: Pivots,
    /// The first matrix with a column that depends on those before it, and that column.
    dependent: Option<(usize, usize)>,
}

struct Reflectors<T> {
    vectors: Dense<T>,
    scalars: Dense<T>,
}

impl Solver {
    /// Factorises matrices of any shape and rank by Householder reflections.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    #[doc = reference!("geqrf")]
    #[doc(alias = "geqrf")]
    pub fn qr<'a, T: Number>(&self, a: impl Input<'a, T>) -> Result<Qr<T>> {
        let (a, stream) = (batch(a)?, self.stream());
        let shape @ [count, m, n] = a.shape();
        attempt_now(NAME, shape, || {
            let (k, copying) = (m.min(n), (Part::All, Each::Column));
            let ((reflectors, lost), scales) = self.reflect(a, copying, |vectors, attempt| {
                let scalars = Dense::zeros(stream, [count, k, 1])?;
                let mut reflectors = Reflectors { vectors, scalars };
                let lost = reflectors.factorise(self, attempt)?;
                Ok((reflectors, lost))
            })?;
            let top = reflectors.vectors.view()?.narrow(1, ..k)?;
            let r = Dense::copy_of(stream, top, Part::Upper)?;
            self.check_unscaled(&r, (&scales, Each::Column))?;
            let dependent =
                (0..lost.len()).find(|&at| lost[at] || scales.power(at / k, at % k) == 0.0);
            Ok(Qr {
                solver: self.clone(),
                shape,
                reflectors: Lock::new("the factorisation", reflectors),
                r,
                split: scales.split(stream, count)?,
                scales,
                no_swaps: Pivots::identity(stream, count, k)?,
                dependent: dependent.map(|at| (at / k, at % k)),
            })
        })
    }
}

impl<T: Number> Reflectors<T> {
    /// Gives, for each step, whether only rounding errors were left of its column.
    fn factorise(&mut self, solver: &Solver, attempt: Attempt) -> Result<Vec<bool>> {
        if self.vectors.is_empty() {
            return Ok(Vec::new());
        }
        attempt.prepare(solver.stream(), &mut self.vectors, false)?;
        let (a, tau, [count, m, n]) =
            (self.vectors.raw(), self.scalars.raw(), self.vectors.sizes());
        let writes = [self.vectors.bytes_mut()?, self.scalars.bytes_mut()?];
        // SAFETY: both are declared, and there are min(m, n) scalars for each matrix.
        solver.run(count, &[], writes, |handle, (first, count)| unsafe {
            let (a, tau) = (a.skip(first), tau.skip(first));
            match count {
                1 => call!((T::table().geqrf)(handle, m, n, a.at, a.leading, tau.at)),
                _ => call!((T::table().geqrf_batch)(
                    handle, m, n, a.at, a.leading, a.stride, tau.at, tau.stride, count
                )),
            }
        })?;
        solver.check_reflections(attempt, &self.vectors, &mut self.scalars)
    }

    /// Multiplies `sides`, which have m rows, by Qᴴ.
    fn apply_adjoint(&mut self, solver: &Solver, sides: &mut Dense<T>) -> Result<()> {
        let (a, tau, c) = (self.vectors.raw(), self.scalars.raw(), sides.raw());
        let ([count, m, columns], k) = (sides.sizes(), self.scalars.sizes()[1]);
        let writes = [
            self.vectors.bytes_mut()?,
            self.scalars.bytes_mut()?,
            sides.bytes_mut()?,
        ];
        let left = rocblas_side::rocblas_side_left;
        solver.run(count, &[], writes, |handle, (first, count)| {
            // SAFETY: all three are declared, and `solve_with` has matched their sizes.
            (first..first + count).try_for_each(|i| unsafe {
                call! {(T::table().ormqr)(
                    handle, left, T::ADJOINT, m, columns, k, a.skip(i).at, a.leading,
                    tau.skip(i).at, c.skip(i).at, c.leading
                )}
            })
        })
    }

    /// The first `columns` of Q, from min(m, n) to m of them.
    fn expand(&mut self, solver: &Solver, columns: usize) -> Result<Dense<T>> {
        let (stream, [count, m, n]) = (solver.stream(), self.vectors.shape());
        let (mut q, k) = (Dense::zeros(stream, [count, m, columns])?, m.min(n));
        if self.vectors.is_empty() {
            return set_identity(stream, q.view_mut()?).map(|()| q);
        }
        let from = self.vectors.view()?.narrow(2, ..k)?;
        Part::All.copy(stream, from, q.view_mut()?.narrow(2, ..k)?)?;
        let (a, tau, [count, m, columns]) = (q.raw(), self.scalars.raw(), q.sizes());
        let writes = [q.bytes_mut()?, self.scalars.bytes_mut()?];
        solver.run(count, &[], writes, |handle, (first, count)| {
            // SAFETY: both are declared, and there are k scalars for each matrix.
            (first..first + count).try_for_each(|i| unsafe {
                call! {(T::table().orgqr)(
                    handle, m, columns, k as i32, a.skip(i).at, a.leading, tau.skip(i).at
                )}
            })
        })?;
        Ok(q)
    }
}

impl<T: Number> Qr<T> {
    /// Queues the x that minimises ‖ax − b‖, for each column of `b`. If `a` is square, that solves
    /// ax = b.
    ///
    /// # Errors
    /// If m < n; [`ErrorKind::Singular`] if a column is a combination of those before it, to
    /// within rounding; and the [common ones](crate#errors).
    #[doc(alias = "ormqr", alias = "unmqr")]
    pub fn solve<'a>(&self, b: impl Input<'a, T>, x: impl Output<'a, T>) -> Result<()> {
        self.substitute(Some(batch(b)?), batch(x)?)
    }

    /// Queues the inverse of a square matrix.
    ///
    /// # Errors
    /// As for [`Self::solve`].
    pub fn inverse<'a>(&self, inverse: impl Output<'a, T>) -> Result<()> {
        self.substitute(None, batch(inverse)?)
    }

    fn substitute(&self, b: Option<BatchView<'_, T>>, x: BatchViewMut<'_, T>) -> Result<()> {
        let (solver, [_, m, n]) = (&self.solver, self.shape);
        attempt_now("solving with the QR factors", self.shape, || {
            if b.is_none() {
                require_square(self.shape)?;
            } else if m < n {
                let error = Error::new(ErrorKind::ShapeMismatch, "it has more columns than rows");
                return Err(error.with_hint("Solver::least_squares finds the shortest solution"));
            }
            if let Some((batch, index)) = self.dependent {
                let message = format_args!(
                    "matrix {batch} lacks full rank: column {index} depends on those before it"
                );
                return Err(Error::new(ErrorKind::Singular { batch, index }, message)
                    .with_hint("Solver::least_squares finds the shortest solution"));
            }
            let (stream, [whole, columns]) = (solver.stream(), &self.split);
            let mut reflectors = self.reflectors.lock()?;
            solver.solve_with(self.shape, b, x, |sides| {
                whole.divide(stream, sides.view_mut()?)?;
                reflectors.apply_adjoint(solver, sides)?;
                self.no_swaps.solve(solver, &self.r, sides)?;
                columns.divide(stream, sides.view_mut()?.narrow(1, ..n)?.transpose())
            })
        })
    }

    /// Waits for the determinant, which may be zero.
    ///
    /// # Errors
    /// Unless there is just one matrix and it is square, and the [common ones](crate#errors).
    pub fn determinant(&self) -> Result<Determinant<T>> {
        Determinant::only(self.shape, || self.determinants())
    }

    /// Waits for the determinant of each matrix.
    ///
    /// # Errors
    /// Unless they are square, and the [common ones](crate#errors).
    pub fn determinants(&self) -> Result<Vec<Determinant<T>>> {
        let (stream, n) = (self.solver.stream(), self.shape[2]);
        let mut determinants =
            Determinant::of_triangles(stream, (&self.r, &self.scales), self.shape)?;
        let scalars = stream.download(self.reflectors.lock()?.scalars.elements())?;
        for (at, tau) in scalars.into_iter().map(T::to_wide).enumerate() {
            // It is negligible for a step that did nothing, and otherwise at least 1.
            if tau.norm() > 0.5 {
                // A unitary I − τvvᴴ has the determinant −τ/τ̄.
                let phase = tau / tau.norm();
                determinants[at / n] = determinants[at / n].times(-phase * phase);
            }
        }
        Ok(determinants)
    }

    /// Queues Q: all of it if `q` is m×m, or the part that multiplies R if `q` is m×min(m, n).
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    #[doc(alias = "orgqr", alias = "ungqr")]
    pub fn q<'a>(&self, q: impl Output<'a, T>) -> Result<()> {
        let (q, [count, m, n]) = (batch(q)?, self.shape);
        attempt_now("forming the factor Q", self.shape, || {
            require("Q", q.shape(), [[count, m, m.min(n)], [count, m, m]])?;
            let formed = self.reflectors.lock()?.expand(&self.solver, q.shape()[2])?;
            Part::All.copy(self.solver.stream(), formed.view()?, q)
        })
    }

    /// Queues a copy of R, which is min(m, n)×n.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    pub fn r<'a>(&self, r: impl Output<'a, T>) -> Result<()> {
        let mut r = batch(r)?;
        (self.solver).copy_factor("R", &self.r, Part::All, r.view_mut())?;
        self.scales.multiply(self.solver.stream(), r)
    }
}

impl<T: Number> fmt::Debug for Qr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{NAME} of {}", Shown(self.shape))
    }
}
