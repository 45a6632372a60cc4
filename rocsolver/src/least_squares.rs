//! Least squares in one call.

use hip::{Result, call};

use crate::dense::Part;
use crate::shape::{attempt_now, require_system};
use crate::solver::{check_info, singular};
use crate::sys::rocblas_operation;
use crate::{Input, Number, Output, Solver};

impl Solver {
    /// Finds the x that minimises ‖ax − b‖, for each column of `b`. If `a` has more columns than
    /// rows, that is the shortest x with ax = b.
    ///
    /// `a` must have full rank. To use a tall `a` again, keep its [`Solver::qr`].
    ///
    /// # Errors
    /// [`Singular`](hip::ErrorKind::Singular) for the first matrix whose triangular factor has
    /// exactly zero on its diagonal, and the [common ones](crate#errors).
    #[doc(alias = "gels", alias = "lstsq")]
    pub fn least_squares<'a, T: Number>(
        &self,
        a: impl Input<'a, T>,
        b: impl Input<'a, T>,
        x: impl Output<'a, T>,
    ) -> Result<()> {
        let (a, b, x) = (a.batch()?, b.batch()?, x.batch()?);
        attempt_now("least squares", a.shape(), || {
            require_system(a.shape(), b.shape(), x.shape())?;
            let (mut copy, scales) = self.balanced(a, Part::All)?;
            self.solve_with(a.shape(), Some(b), x, |sides| {
                scales.divide(self.stream(), sides.view_mut()?)?;
                let (a, [count, m, n]) = (copy.raw(), copy.sizes());
                let (b, k) = (sides.raw(), sides.sizes()[2]);
                let plain = rocblas_operation::rocblas_operation_none;
                let writes = [copy.bytes_mut()?, sides.bytes_mut()?];
                // SAFETY: both are declared, `b` has max(m, n) rows, and each matrix has a code.
                let info = self.run_for_status(
                    (count, count as usize),
                    writes,
                    |handle, (first, count), info| unsafe {
                        let (a, b) = (a.skip(first), b.skip(first));
                        match count {
                            1 => call!((T::TABLE.gels)(
                                handle, plain, m, n, k, a.at, a.leading, b.at, b.leading, info
                            )),
                            _ => call!((T::TABLE.gels_batch)(
                                handle, plain, m, n, k, a.at, a.leading, a.stride, b.at, b.leading,
                                b.stride, info, count
                            )),
                        }
                    },
                )?;
                check_info(&info, singular)
            })
        })
    }
}
