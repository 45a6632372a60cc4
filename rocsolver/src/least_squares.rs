//! Least squares in one call: by QR if the rank is surely full, and otherwise by the SVD.

use hip::map::{Expr, Sum, gather, index};
use hip::{BatchView, BatchViewMut, Complex64, Error, ErrorKind, Result, call};

use crate::defects::reflections::noise;
use crate::dense::{Dense, Part};
use crate::element::Arithmetic;
use crate::handle::{check_info, singular};
use crate::operand::batch;
use crate::range::{Each, Scales, power_near, root};
use crate::shape::{attempt_now, require_system};
use crate::sys::{rocblas_diagonal, rocblas_fill, rocblas_operation, rocblas_side};
use crate::{Input, Number, Output, Solver};

const PLAIN: rocblas_operation = rocblas_operation::rocblas_operation_none;

/// How many random vectors estimate the least singular value. The chance that the estimate is
/// [`MARGIN`] times too large is below 10⁻⁸.
const PROBES: usize = 8;
const MARGIN: f64 = 16.0;

fn convert<A: Number, B: Number>(x: Expr<A>) -> Expr<B> {
    B::from_parts_expr(A::parts_expr(x))
}

fn conjugate<T: Number>(x: Expr<T>) -> Expr<T> {
    let [re, im] = T::parts_expr(x);
    T::from_parts_expr([re, -im])
}

impl Solver {
    /// Finds the shortest x that minimises ‖ax − b‖, for each column of `b`, as NumPy's `lstsq` does.
    ///
    /// `a` may have any shape and rank. Singular values of at most max(m, n) × `f64::EPSILON` times
    /// the largest count as zero. To use a tall `a` of full rank again, keep its [`Solver::qr`].
    ///
    /// # Errors
    /// The [common ones](crate#errors), and those of [`Solver::svd`] if the rank is in doubt.
    #[doc = reference!("gels")]
    #[doc(alias = "gels", alias = "lstsq", alias = "pinv")]
    pub fn least_squares<'a, T: Number>(
        &self,
        a: impl Input<'a, T>,
        b: impl Input<'a, T>,
        x: impl Output<'a, T>,
    ) -> Result<()> {
        self.check_and_fit(batch(a)?, batch(b)?, batch(x)?, None)
            .map(drop)
    }

    /// As [`Self::least_squares`], but gives the rank of each matrix. With a `cutoff`, singular
    /// values of at most that times the largest count as zero.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// # let solver = rocsolver::Solver::new(&stream)?;
    /// let a = hip::Matrix::from_slice(&stream, [3, 2], &[1.0f32, 1.0, 2.0, 2.0, 3.0, 3.0])?;
    /// let (b, mut x) = (stream.upload(&[1.0, 0.0, 0.0])?, stream.zeros(2)?);
    /// assert_eq!(solver.least_squares_with_ranks(&a, &b, &mut x, None)?, [1]);
    /// assert_eq!(stream.download(&x)?, [1.0 / 28.0; 2]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Also if `cutoff` is negative or NaN.
    #[doc(alias = "gelsd", alias = "rcond", alias = "matrix_rank")]
    pub fn least_squares_with_ranks<'a, T: Number>(
        &self,
        a: impl Input<'a, T>,
        b: impl Input<'a, T>,
        x: impl Output<'a, T>,
        cutoff: Option<f64>,
    ) -> Result<Vec<usize>> {
        let a = batch(a)?;
        let ([count, m, n], ranks) = (
            a.shape(),
            self.check_and_fit(a, batch(b)?, batch(x)?, cutoff)?,
        );
        ranks.map_or_else(
            || hip::interop::try_collect((0..count).map(|_| m.min(n))),
            Ok,
        )
    }

    /// It gives the ranks, unless QR has shown that all are full.
    fn check_and_fit<T: Number>(
        &self,
        a: BatchView<'_, T>,
        b: BatchView<'_, T>,
        x: BatchViewMut<'_, T>,
        cutoff: Option<f64>,
    ) -> Result<Option<Vec<usize>>> {
        let shape @ [_, m, n] = a.shape();
        attempt_now("least squares", shape, || {
            require_system(shape, b.shape(), x.shape())?;
            match cutoff.unwrap_or(m.max(n) as f64 * f64::EPSILON) {
                cutoff @ 0.0.. => self.fit(a, b, x, cutoff),
                cutoff => {
                    let message = format_args!("the cutoff is {cutoff}, but must be 0 or more");
                    Err(Error::new(ErrorKind::InvalidArgument, message))
                }
            }
        })
    }

    fn fit<T: Number>(
        &self,
        a: BatchView<'_, T>,
        b: BatchView<'_, T>,
        mut x: BatchViewMut<'_, T>,
        cutoff: f64,
    ) -> Result<Option<Vec<usize>>> {
        // With no right-hand side, QR would not run, and so not tell the rank.
        if a.is_empty() || !x.is_empty() {
            match self.fit_by_qr(a, b, x.view_mut(), cutoff) {
                Err(error) if matches!(error.kind(), ErrorKind::Singular { .. }) => {}
                done => return done.map(|()| None),
            }
        }
        if T::IS_DOUBLE {
            self.fit_by_svd(a, b, x, cutoff).map(Some)
        } else if T::HAS_IMAGINARY_PART {
            self.fit_widened::<T, Complex64>([a, b], x, cutoff)
        } else {
            self.fit_widened::<T, f64>([a, b], x, cutoff)
        }
    }

    /// Single precision cannot tell a small singular value from its own rounding errors.
    fn fit_widened<T: Number, Wide: Number>(
        &self,
        [a, b]: [BatchView<'_, T>; 2],
        x: BatchViewMut<'_, T>,
        cutoff: f64,
    ) -> Result<Option<Vec<usize>>> {
        let stream = self.stream();
        let widen = |narrow: BatchView<'_, T>| {
            let mut wide = Dense::<Wide>::zeros(stream, narrow.shape())?;
            stream.map(narrow, wide.view_mut()?, convert).map(|()| wide)
        };
        let (a, b, mut found) = (widen(a)?, widen(b)?, Dense::zeros(stream, x.shape())?);
        let ranks = self.fit(a.view()?, b.view()?, found.view_mut()?, cutoff)?;
        stream.map(found.view()?, x, convert).map(|()| ranks)
    }

    /// Fails with `Singular` unless every matrix surely has full rank, and every solution is finite.
    fn fit_by_qr<T: Number>(
        &self,
        a: BatchView<'_, T>,
        b: BatchView<'_, T>,
        x: BatchViewMut<'_, T>,
        cutoff: f64,
    ) -> Result<()> {
        let ([_, m, n], mut sizes) = (a.shape(), Vec::new());
        let (mut copy, scales) = self.balanced(a, (Part::All, Each::Matrix), |largest| {
            let power = power_near::<T>(largest);
            sizes.push(largest / power);
            power
        })?;
        // Relative to the largest element, these bound the cutoff and the errors of QR.
        let limit = (cutoff * (m.min(n) as f64).sqrt()).max(4.0 * T::EPSILON);
        let limit = MARGIN * limit * (m.max(n) as f64).sqrt();
        self.solve_with(a.shape(), Some(b), x, |sides| {
            scales.divide(self.stream(), sides.view_mut()?)?;
            self.gels(&mut copy, sides)?;
            let (least, largest) = (
                self.least_values(&copy)?,
                self.largest(sides, Each::Matrix)?,
            );
            let is_sure = |at: usize| least[at] > limit * sizes[at] && largest[at].is_finite();
            let doubtful = (0..sizes.len()).find(|&at| !is_sure(at));
            doubtful.map_or(Ok(()), |batch| Err(singular(batch, 1)))
        })
    }

    fn gels<T: Number>(&self, matrices: &mut Dense<T>, sides: &mut Dense<T>) -> Result<()> {
        let (a, [count, m, n]) = (matrices.raw(), matrices.sizes());
        let (b, k) = (sides.raw(), sides.sizes()[2]);
        let writes = [matrices.bytes_mut()?, sides.bytes_mut()?];
        // SAFETY: both are declared, `b` has max(m, n) rows, and each matrix has a code.
        let info = self.run_for_status(
            (count, count as usize),
            writes,
            |handle, (first, count), info| unsafe {
                let (a, b) = (a.skip(first), b.skip(first));
                match count {
                    1 => call!((T::table().gels)(
                        handle, PLAIN, m, n, k, a.at, a.leading, b.at, b.leading, info
                    )),
                    _ => call!((T::table().gels_batch)(
                        handle, PLAIN, m, n, k, a.at, a.leading, a.stride, b.at, b.leading,
                        b.stride, info, count
                    )),
                }
            },
        )?;
        check_info(&info, singular)
    }

    /// Estimates the least singular value of each triangle that gels has left, from how much a
    /// solve with it lengthens random vectors. Its diagonal alone can hide a small one.
    fn least_values<T: Number>(&self, factors: &Dense<T>) -> Result<Vec<f64>> {
        let (stream, [count, m, n]) = (self.stream(), factors.sizes());
        let mut probes = Dense::zeros(stream, [count as usize, m.min(n) as usize, PROBES])?;
        stream.map((), probes.view_mut()?, |()| {
            T::from_parts_expr([noise()[0], 0.0.into()])
        })?;
        let fill = match m >= n {
            true => rocblas_fill::rocblas_fill_upper,
            false => rocblas_fill::rocblas_fill_lower,
        };
        let (a, b, one) = (factors.raw(), probes.raw(), T::from_wide(1.0.into()));
        let (reads, writes) = ([factors.bytes()?], [probes.bytes_mut()?]);
        // SAFETY: both are declared, each matrix starts with a triangle of as many rows as its
        // probes have, and the factor is read at once.
        self.run(count, &reads, writes, |handle, (first, count)| unsafe {
            let (a, b) = (a.skip(first), b.skip(first));
            call! {(T::table().trsm_batch)(
                handle, rocblas_side::rocblas_side_left, fill, PLAIN,
                rocblas_diagonal::rocblas_diagonal_non_unit, m.min(n), PROBES as i32,
                std::ptr::from_ref(&one).cast(), a.at, a.leading, a.stride, b.at, b.leading,
                b.stride, count
            )}
        })?;
        // An element of a probe has a variance of a third.
        let squares = self.squared_norms(&probes, Part::All)?.into_iter();
        Ok(squares
            .map(|it| (PROBES as f64 / 3.0 / it).sqrt())
            .collect())
    }

    /// x = VΣ⁺Uᴴb, for an `a` that is not empty.
    fn fit_by_svd<T: Number>(
        &self,
        a: BatchView<'_, T>,
        b: BatchView<'_, T>,
        x: BatchViewMut<'_, T>,
        cutoff: f64,
    ) -> Result<Vec<usize>> {
        let (stream, [count, m, n], columns) = (self.stream(), a.shape(), b.shape()[2]);
        let (a, scales) = self.balanced(a, (Part::All, Each::Matrix), power_near::<T>)?;
        let (k, zeros) = (m.min(n), |rows, columns| {
            Dense::<T>::zeros(stream, [count, rows, columns])
        });
        let (mut u, mut vh) = (zeros(m, k)?, zeros(k, n)?);
        let mut values = Dense::<T::Real>::zeros(stream, [count, k, 1])?;
        self.svd(a.view()?, u.view_mut()?, values.view_mut()?, vh.view_mut()?)?;
        let mut weights = Dense::<f64>::zeros(stream, [count, k, 1])?;
        let inputs = (values.view()?, gather(values.view()?));
        stream.map(inputs, weights.view_mut()?, |(value, all)| {
            let largest = all.get_or([index(0), 0.into(), 0.into()], T::Real::default());
            let [value, largest] = [value, largest].map(convert::<_, f64>);
            value.gt(largest * cutoff).select(value.recip(), 0.0)
        })?;
        let ranks = self.fetch(count, |ranks| {
            let weights = weights.view()?.index_axis::<2>(2, 0)?;
            stream.reduce_axis(Sum, 1, weights, ranks, |it| it.gt(0.0).cast::<usize>())
        })?;
        if x.is_empty() {
            return Ok(ranks);
        }

        let mut b = Dense::copy_of(stream, b, Part::All)?;
        let powers =
            Vec::from_iter((self.largest(&b, Each::Column)?.into_iter()).map(power_near::<T>));
        Scales::new(stream, count, powers.clone())?.divide(stream, b.view_mut()?)?;
        let (mut along, mut found) = (zeros(k, columns)?, zeros(n, columns)?);
        self.multiply_adjoint(&u, &b, &mut along)?;
        stream.update(weights.view()?, along.view_mut()?, |weight, x| {
            T::scale_expr(x, weight)
        })?;
        self.multiply_adjoint(&vh, &along, &mut found)?;
        // The ratio of two powers may be out of range, but its root is not.
        for half in [root, |power| power / root(power)] {
            let ratio = |(at, &power)| half(power) / half(scales.power(at / columns, 0));
            let ratios = powers.iter().enumerate().map(ratio).collect();
            Scales::new(stream, count, ratios)?.multiply(stream, found.view_mut()?)?;
        }
        Part::All.copy(stream, found.view()?, x).map(|()| ranks)
    }

    /// c = aᴴb. Its time is small beside that of the SVD.
    fn multiply_adjoint<T: Number>(
        &self,
        a: &Dense<T>,
        b: &Dense<T>,
        c: &mut Dense<T>,
    ) -> Result<()> {
        let inputs = (
            a.view()?.insert_axis::<4>(3)?,
            b.view()?.insert_axis::<4>(2)?,
        );
        (self.stream()).reduce_axis(Sum, 1, inputs, c.view_mut()?, |(a, b)| conjugate(a) * b)
    }
}
