//! The singular value decomposition.

use hip::{BatchView, BatchViewMut, Error, ErrorKind, Result, call};

use crate::defects::{MOST_VALUES, bordered};
use crate::dense::{Dense, Part, set_identity};
use crate::element::Arithmetic;
use crate::handle::{check_info, not_converged};
use crate::operand::{batch, lists};
use crate::range::Each;
use crate::shape::{attempt_now, require};
use crate::sys::{rocblas_svect, rocblas_workmode};
use crate::{Input, Number, Output, Solver};

impl Solver {
    /// Finds a = u·diag(values)·vh, with the k = min(m, n) values from the largest.
    ///
    /// The shapes choose the thin or the full factors: `u` is m×k or m×m, and `vh` is k×n or n×n.
    ///
    /// # Errors
    /// [`ErrorKind::NotConverged`], [`ErrorKind::Overflow`] if k is over 18,918, and the
    /// [common ones](crate#errors).
    #[doc = reference!("gesvd")]
    #[doc(alias = "gesvd")]
    pub fn svd<'a, T: Number>(
        &self,
        a: impl Input<'a, T>,
        u: impl Output<'a, T>,
        values: impl Output<'a, T::Real>,
        vh: impl Output<'a, T>,
    ) -> Result<()> {
        self.decompose(batch(a)?, lists(values)?, Some([batch(u)?, batch(vh)?]))
    }

    /// As [`Self::svd`], but finds only the values, which is faster.
    ///
    /// # Errors
    /// As for [`Self::svd`].
    #[doc(alias = "svdvals")]
    pub fn singular_values<'a, T: Number>(
        &self,
        a: impl Input<'a, T>,
        values: impl Output<'a, T::Real>,
    ) -> Result<()> {
        self.decompose(batch(a)?, lists(values)?, None)
    }

    fn decompose<T: Number>(
        &self,
        a: BatchView<'_, T>,
        values: BatchViewMut<'_, T::Real>,
        mut vectors: Option<[BatchViewMut<'_, T>; 2]>,
    ) -> Result<()> {
        let (stream, [count, m, n]) = (self.stream(), a.shape());
        attempt_now("the singular value decomposition", a.shape(), || {
            let (k, mut shapes) = (m.min(n), [[count, 0, 0]; 2]);
            if k > MOST_VALUES {
                let message = format_args!("rocSOLVER finds at most {MOST_VALUES} singular values");
                return Err(Error::new(ErrorKind::Overflow, message));
            }
            require("the list of values", values.shape(), [[count, k, 1]])?;
            if let Some([u, vh]) = &mut vectors {
                require("u", u.shape(), [[count, m, k], [count, m, m]])?;
                require("vh", vh.shape(), [[count, k, n], [count, n, n]])?;
                self.check_writable(u)
                    .and_then(|()| self.check_writable(vh))?;
                shapes = [u.shape(), vh.shape()];
            }
            let is_for_values_alone = vectors.is_none();
            let mut outputs = vectors.into_iter().flatten();
            if a.is_empty() {
                return outputs.try_for_each(|factor| set_identity(stream, factor));
            }
            let border = usize::from(k > 1 && k % 2 == 1);
            for shape in shapes.iter_mut().filter(|shape| shape[1] > 0) {
                *shape = [count, shape[1] + border, shape[2] + border];
            }
            let copying = (Part::All, Each::Matrix);
            let ((factors, mut found), scales) =
                self.reflect(a, copying, |mut copy, attempt| {
                    attempt.prepare(stream, &mut copy, is_for_values_alone)?;
                    let norms = self.squared_norms(&copy, Part::All)?;
                    if border == 1 {
                        copy = bordered(stream, &copy)?;
                    }
                    let mut factors = [
                        Dense::zeros(stream, shapes[0])?,
                        Dense::zeros(stream, shapes[1])?,
                    ];
                    let mut found = self.gesvd(&mut copy, &mut factors)?;
                    if border == 1 {
                        let rest =
                            Dense::copy_of(stream, found.view()?.narrow(1, 1..)?, Part::All)?;
                        found = rest;
                    }
                    let vectors = [factors[0].view()?.transpose(), factors[1].view()?];
                    self.check_spectrum(attempt, (&norms, m.max(n)), &found, vectors)?;
                    Ok((factors, found))
                })?;
            self.unbalance(&scales, &mut found)?;
            Part::All.copy(stream, found.view()?, values)?;
            (outputs.zip(&factors)).try_for_each(|(to, from)| {
                let from = from.view()?.narrow(1, border..)?.narrow(2, border..)?;
                Part::All.copy(stream, from, to)
            })
        })
    }

    /// Each factor is thin, full, or empty if it is not wanted.
    fn gesvd<T: Number>(
        &self,
        matrices: &mut Dense<T>,
        [left, right]: &mut [Dense<T>; 2],
    ) -> Result<Dense<T::Real>> {
        let [count, m, n] = matrices.sizes();
        let job = |vectors: i32| match vectors {
            0 => rocblas_svect::rocblas_svect_none,
            _ if vectors == m.min(n) => rocblas_svect::rocblas_svect_singular,
            _ => rocblas_svect::rocblas_svect_all,
        };
        let (job_u, job_v) = (job(left.sizes()[2]), job(right.sizes()[1]));
        let list = || Dense::zeros(self.stream(), [count as usize, m.min(n) as usize, 1]);
        let (mut values, mut off_diagonal): (Dense<T::Real>, Dense<T::Real>) = (list()?, list()?);
        let (a, u, v, s, e) = (
            matrices.raw(),
            left.raw(),
            right.raw(),
            values.raw(),
            off_diagonal.raw(),
        );
        let writes = [
            matrices.bytes_mut()?,
            left.bytes_mut()?,
            right.bytes_mut()?,
            values.bytes_mut()?,
            off_diagonal.bytes_mut()?,
        ];
        let mode = rocblas_workmode::rocblas_outofplace;
        // SAFETY: all five are declared, the jobs follow from the factors' sizes, and each matrix
        // has two lists of min(m, n) and a code.
        let info = self.run_for_status(
            (count, count as usize),
            writes,
            |handle, (first, count), info| unsafe {
                let [a, u, v] = [&a, &u, &v].map(|it| it.skip(first));
                let (s, e) = (s.skip(first), e.skip(first));
                match count {
                    1 => call!((T::table().gesvd)(
                        handle, job_u, job_v, m, n, a.at, a.leading, s.at, u.at, u.leading, v.at,
                        v.leading, e.at, mode, info
                    )),
                    _ => call!((T::table().gesvd_batch)(
                        handle, job_u, job_v, m, n, a.at, a.leading, a.stride, s.at, s.stride,
                        u.at, u.leading, u.stride, v.at, v.leading, v.stride, e.at, e.stride, mode,
                        info, count
                    )),
                }
            },
        )?;
        check_info(&info, not_converged).map(|()| values)
    }
}
