//! Cholesky's factorisation.

use std::fmt;

use hip::{BatchView, BatchViewMut, Error, ErrorKind, Result, call};

use crate::defects::block_side;
use crate::dense::{Dense, Part, Raw};
use crate::element::{Arithmetic, C};
use crate::handle::check_info;
use crate::operand::batch;
use crate::range::{Each, Scales, power_to_eliminate, root};
use crate::shape::{Shown, attempt, attempt_now, require, require_square};
use crate::sys::{rocblas_diagonal, rocblas_fill, rocblas_handle, rocblas_operation, rocblas_side};
use crate::{Determinant, Input, Number, Output, Solver};

const NAME: &str = "the Cholesky factorisation";
const LOWER: rocblas_fill = rocblas_fill::rocblas_fill_lower;

/// A = LLᴴ for a positive definite matrix, or for each of a batch; see [`Solver::cholesky`].
pub struct Cholesky<T> {
    solver: Solver,
    /// It is zero above the diagonal.
    l: Dense<T>,
    /// What `l` was divided by, and so the matrix twice.
    scales: Scales,
}

fn divide_twice<T: Number>(
    solver: &Solver,
    scales: &Scales,
    to: BatchViewMut<'_, T>,
) -> Result<()> {
    scales.apply(solver.stream(), (to, true), |x, by| {
        T::scale_expr(x, by * by)
    })
}

fn indefinite(batch: usize, order: usize) -> Error {
    let message = format_args!(
        "matrix {batch} is not positive definite: its leading {order}x{order} block is not"
    );
    Error::new(ErrorKind::NotPositiveDefinite { batch, order }, message)
        .with_hint("check its lower triangle, add to its diagonal, or use Solver::lu")
}

/// One step of the factorisation by recursive halving. It factorises a diagonal block. That ends
/// a first half, so it then solves for the rows below that half, and updates the second.
///
/// # Safety
/// `a` is `count` declared matrices of order `n`, in which `block` starts, and `info` has a code
/// for each.
unsafe fn step<T: Number>(
    handle: rocblas_handle,
    a: &Raw<C<T>>,
    [count, n, side]: [i32; 3],
    block: i32,
    info: *mut i32,
) -> Result<()> {
    let (lead, stride) = (a.leading, a.stride);
    let at = |row: i32, column: i32| a.at.wrapping_add((row + column * lead) as usize);
    let (start, end) = (block * side, n.min((block + 1) * side));
    let (diagonal, order) = (at(start, start), end - start);
    // SAFETY: the block is within each matrix.
    unsafe {
        match count {
            1 => call!((T::table().potrf)(
                handle, LOWER, order, diagonal, lead, info
            )),
            _ => call!((T::table().potrf_batch)(
                handle, LOWER, order, diagonal, lead, stride, info, count
            )),
        }
    }?;
    if end == n {
        return Ok(());
    }
    let half = side << (block + 1).trailing_zeros();
    let (rows, left) = (half.min(n - end), end - half);
    let (first, below, second) = (at(left, left), at(end, left), at(end, end));
    let (right, stored, plain) = (
        rocblas_side::rocblas_side_right,
        rocblas_diagonal::rocblas_diagonal_non_unit,
        rocblas_operation::rocblas_operation_none,
    );
    // A complex factor starts with its real part, so these serve as real ones too.
    let factors = [1.0, -1.0].map(|it: f64| T::from_wide(it.into()));
    let [one, minus_one] = factors.each_ref().map(std::ptr::from_ref);
    // SAFETY: the three parts are within each matrix and apart, and the factors are read at once.
    unsafe {
        #[rustfmt::skip]
        call!((T::table().trsm_batch)(
            handle, right, LOWER, T::ADJOINT, stored, rows, half, one.cast(), first, lead, stride,
            below, lead, stride, count
        ))?;
        call! {(T::table().herk_batch)(
            handle, LOWER, plain, rows, half, minus_one.cast(), below, lead, stride, one.cast(),
            second, lead, stride, count
        )}
    }
}

impl Solver {
    /// Factorises symmetric or Hermitian positive definite matrices. Only the lower triangle and
    /// the real part of the diagonal count.
    ///
    /// # Errors
    /// [`ErrorKind::NotPositiveDefinite`] for the first matrix that is not, and the
    /// [common ones](crate#errors).
    #[doc = reference!("potrf")]
    #[doc(alias = "potrf", alias = "posv")]
    pub fn cholesky<'a, T: Number>(&self, a: impl Input<'a, T>) -> Result<Cholesky<T>> {
        let a = batch(a)?;
        attempt_now(NAME, a.shape(), || {
            require_square(a.shape())?;
            let (solver, l) = (self.clone(), Dense::zeros(self.stream(), a.shape())?);
            let scales = Scales::settable(self.stream(), a.shape())?;
            Cholesky { solver, l, scales }.factorise(a)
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
        let a = batch(a)?;
        attempt_now(NAME, a.shape(), || {
            require("a", a.shape(), [self.l.shape()])?;
            self.factorise(a)
        })
    }

    fn factorise(mut self, input: BatchView<'_, T>) -> Result<Self> {
        if !self.l.is_empty() {
            let outcome = self.eliminate(input);
            self.l.poison_unless(self.solver.stream(), outcome)?;
        }
        Ok(self)
    }

    fn eliminate(&mut self, input: BatchView<'_, T>) -> Result<()> {
        let Self { solver, l, scales } = self;
        Part::Hermitian.copy(solver.stream(), input, l.view_mut()?)?;
        let powers =
            (solver.check_finite(l, Each::Matrix)?.into_iter()).map(power_to_eliminate::<T>);
        scales.set(solver.stream(), powers.map(root).collect())?;
        divide_twice(solver, scales, l.view_mut()?)?;
        let (a, [count, n, _]) = (l.raw(), l.sizes());
        let (items, side) = (count as usize, block_side(solver, n)?);
        let blocks = (n + side - 1) / side;
        let steps = |handle, (first, count): (i32, i32), info: *mut i32| {
            (0..blocks).try_for_each(|block| {
                let info = info.wrapping_add(block as usize * items);
                // SAFETY: `a` is declared and has these sizes, and each block has its codes.
                unsafe { step::<T>(handle, &a.skip(first), [count, n, side], block, info) }
            })
        };
        let lengths = (count, items * blocks as usize);
        let codes = solver.run_for_status(lengths, [l.bytes_mut()?], steps)?;
        let first_failure = |item: usize| {
            let code = |block: i32| codes[block as usize * items + item];
            let failed = (0..blocks).find(|&block| code(block) != 0);
            failed.map_or(0, |block| block * side + code(block))
        };
        let info: Vec<_> = (0..items).map(first_failure).collect();
        check_info(&info, indefinite)?;
        solver.check_overflow(l, (scales, Each::Matrix), false)?;
        Ok(())
    }

    /// Queues the solution of ax = b, for each column of `b`. A graph can capture it.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    #[doc(alias = "potrs")]
    pub fn solve<'a>(&self, b: impl Input<'a, T>, x: impl Output<'a, T>) -> Result<()> {
        self.substitute(Some(batch(b)?), batch(x)?)
    }

    /// Queues the inverse, with both of its triangles.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    #[doc(alias = "potri")]
    pub fn inverse<'a>(&self, inverse: impl Output<'a, T>) -> Result<()> {
        self.substitute(None, batch(inverse)?)
    }

    fn substitute(&self, b: Option<BatchView<'_, T>>, x: BatchViewMut<'_, T>) -> Result<()> {
        let potrs = |sides: &mut Dense<T>| {
            divide_twice(&self.solver, &self.scales, sides.view_mut()?)?;
            let (a, b, [count, n, k]) = (self.l.raw(), sides.raw(), sides.sizes());
            // SAFETY: both are declared, and `solve_with` has matched their sizes.
            (self.solver).run(
                count,
                &[self.l.bytes()?],
                [sides.bytes_mut()?],
                |handle, (first, count)| unsafe {
                    let (a, b) = (a.skip(first), b.skip(first));
                    match count {
                        1 => call!((T::table().potrs)(
                            handle, LOWER, n, k, a.at, a.leading, b.at, b.leading
                        )),
                        _ => call!((T::table().potrs_batch)(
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
        let l = (&self.l, &self.scales);
        let of_l = Determinant::of_triangles(self.solver.stream(), l, self.l.shape())?;
        Ok(of_l.into_iter().map(Determinant::squared).collect())
    }

    /// Queues a copy of L.
    ///
    /// # Errors
    /// The [common ones](crate#errors).
    pub fn l<'a>(&self, l: impl Output<'a, T>) -> Result<()> {
        let mut l = batch(l)?;
        (self.solver).copy_factor("L", &self.l, Part::All, l.view_mut())?;
        self.scales.multiply(self.solver.stream(), l)
    }
}

impl<T: Number> fmt::Debug for Cholesky<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{NAME} of {}", Shown(self.l.shape()))
    }
}
