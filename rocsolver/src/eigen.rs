//! Symmetric and Hermitian eigenproblems.

use hip::{BatchView, BatchViewMut, Result, call};

use crate::dense::{Dense, Part};
use crate::element::Arithmetic;
use crate::handle::{check_info, not_converged};
use crate::operand::{batch, lists};
use crate::range::Each;
use crate::shape::{attempt_now, require, require_square};
use crate::sys::{rocblas_evect, rocblas_fill};
use crate::{Input, Number, Output, Solver};

impl Solver {
    /// Finds the eigenvalues, from the least, and orthonormal eigenvectors, as columns, of
    /// symmetric or Hermitian matrices. Only the lower triangle and the real part of the diagonal
    /// count.
    ///
    /// The values are real, whatever the matrix is.
    ///
    /// # Errors
    /// [`NotConverged`](hip::ErrorKind::NotConverged), and the [common ones](crate#errors).
    #[doc = reference!("syevd")]
    #[doc(alias = "syevd", alias = "heevd", alias = "eigh")]
    pub fn eigen<'a, T: Number>(
        &self,
        a: impl Input<'a, T>,
        values: impl Output<'a, T::Real>,
        vectors: impl Output<'a, T>,
    ) -> Result<()> {
        self.diagonalise(batch(a)?, lists(values)?, Some(batch(vectors)?))
    }

    /// As [`Self::eigen`], but finds only the values, which is faster.
    ///
    /// # Errors
    /// As for [`Self::eigen`].
    #[doc(alias = "eigvalsh")]
    pub fn eigenvalues<'a, T: Number>(
        &self,
        a: impl Input<'a, T>,
        values: impl Output<'a, T::Real>,
    ) -> Result<()> {
        self.diagonalise(batch(a)?, lists(values)?, None)
    }

    fn diagonalise<T: Number>(
        &self,
        a: BatchView<'_, T>,
        values: BatchViewMut<'_, T::Real>,
        mut vectors: Option<BatchViewMut<'_, T>>,
    ) -> Result<()> {
        let (stream, shape @ [count, n, _]) = (self.stream(), a.shape());
        attempt_now("the eigendecomposition", shape, || {
            require_square(shape)?;
            require("the list of values", values.shape(), [[count, n, 1]])?;
            let mut job = rocblas_evect::rocblas_evect_none;
            if let Some(vectors) = &mut vectors {
                require("the matrix of vectors", vectors.shape(), [shape])?;
                self.check_writable(vectors)?;
                job = rocblas_evect::rocblas_evect_original;
            }
            if a.is_empty() {
                return Ok(());
            }
            let copying = (Part::Hermitian, Each::Matrix);
            let ((copy, mut found), scales) = self.reflect(a, copying, |mut copy, attempt| {
                attempt.prepare(stream, &mut copy, vectors.is_none())?;
                let norms = self.squared_norms(&copy, Part::Hermitian)?;
                let found = self.syevd(job, &mut copy)?;
                let columns = vectors.is_some().then_some(copy.view()?.transpose());
                self.check_spectrum(attempt, (&norms, n), &found, columns)?;
                Ok((copy, found))
            })?;
            self.unbalance(&scales, &mut found)?;
            Part::All.copy(stream, found.view()?, values)?;
            vectors.map_or(Ok(()), |vectors| {
                Part::All.copy(stream, copy.view()?, vectors)
            })
        })
    }

    fn syevd<T: Number>(
        &self,
        job: rocblas_evect,
        square: &mut Dense<T>,
    ) -> Result<Dense<T::Real>> {
        let [count, n, _] = square.sizes();
        let list = || Dense::zeros(self.stream(), [count as usize, n as usize, 1]);
        let (mut values, mut off_diagonal): (Dense<T::Real>, Dense<T::Real>) = (list()?, list()?);
        let (a, d, e, lower) = (
            square.raw(),
            values.raw(),
            off_diagonal.raw(),
            rocblas_fill::rocblas_fill_lower,
        );
        let writes = [
            square.bytes_mut()?,
            values.bytes_mut()?,
            off_diagonal.bytes_mut()?,
        ];
        // SAFETY: all three are declared, and each matrix has two lists of n and a code.
        let info = self.run_for_status(
            (count, count as usize),
            writes,
            |handle, (first, count), info| unsafe {
                let (a, d, e) = (a.skip(first), d.skip(first), e.skip(first));
                match count {
                    1 => call!((T::table().syevd)(
                        handle, job, lower, n, a.at, a.leading, d.at, e.at, info
                    )),
                    _ => call!((T::table().syevd_batch)(
                        handle, job, lower, n, a.at, a.leading, a.stride, d.at, d.stride, e.at,
                        e.stride, info, count
                    )),
                }
            },
        )?;
        check_info(&info, not_converged).map(|()| values)
    }
}
