//! Keeping NaN, infinity and extreme magnitudes away from rocSOLVER.
//!
//! Its norms square elements unscaled, and its searches and sorts take indices from comparisons
//! that NaN would confuse.

use hip::map::Max;
use hip::{BatchView, BatchViewMut, Error, ErrorKind, Order, Result, Stream, Strided, Tensor};

use crate::dense::{Dense, Part};
use crate::{Number, Solver};

/// A matrix whose largest element is within this many binary orders of 1 is left as it is.
const HARMLESS: i32 = 8;

/// For each matrix, the power of two that it was divided by; nothing if none needed that.
pub(crate) struct Scales(Option<Powers>);

/// The reciprocals are exact, so one multiplying kernel serves both ways.
struct Powers {
    plain: Tensor<f64, 3>,
    reciprocal: Tensor<f64, 3>,
}

fn scale<T: Number>(
    stream: &Stream,
    factors: &Tensor<f64, 3>,
    results: BatchViewMut<'_, T>,
) -> Result<()> {
    stream.update(factors, results, |factor, x| T::scale_expr(x, factor))
}

impl Scales {
    fn new(stream: &Stream, powers: &[f64]) -> Result<Self> {
        if powers.iter().all(|&power| power == 1.0) {
            return Ok(Self(None));
        }
        let reciprocals: Vec<_> = powers.iter().map(|power| power.recip()).collect();
        let upload = |values| Tensor::from_slice(stream, [powers.len(), 1, 1], values);
        Ok(Self(Some(Powers {
            plain: upload(powers)?,
            reciprocal: upload(&reciprocals)?,
        })))
    }

    /// Multiplies each matrix of `results` by its power.
    fn multiply<T: Number>(&self, stream: &Stream, results: BatchViewMut<'_, T>) -> Result<()> {
        (self.0.as_ref()).map_or(Ok(()), |by| scale(stream, &by.plain, results))
    }

    pub(crate) fn divide<T: Number>(
        &self,
        stream: &Stream,
        results: BatchViewMut<'_, T>,
    ) -> Result<()> {
        (self.0.as_ref()).map_or(Ok(()), |by| scale(stream, &by.reciprocal, results))
    }
}

impl Solver {
    /// Waits for the largest magnitude of a part in each matrix, with NaN counted as infinity.
    fn largest<T: Number>(&self, a: &Dense<T>) -> Result<Vec<f64>> {
        let (stream, [count, rows, columns]) = (self.stream(), a.shape());
        if a.is_empty() {
            return Ok(Vec::new());
        }
        let each = Strided::new(a.elements(), [count, rows * columns], Order::RowMajor)?;
        self.status().with(stream, count, |mut largest| {
            stream.reduce_axis(Max, 1, each, &mut largest, |x| {
                let [re, im] = T::parts_expr(x);
                (re.is_nan() | im.is_nan()).select(f64::INFINITY, re.abs().max(im.abs()))
            })?;
            stream.download(&largest)
        })
    }

    /// Fails unless the input `a` is finite, and gives the size of each matrix's elements.
    pub(crate) fn screen<T: Number>(&self, a: &Dense<T>) -> Result<Vec<f64>> {
        let largest = self.largest(a)?;
        let Some(batch) = largest.iter().position(|x| x.is_infinite()) else {
            return Ok(largest);
        };
        let message = format_args!("matrix {batch} holds NaN or infinity");
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }

    /// Fails unless `results` of finite input are finite.
    pub(crate) fn check_overflow<T: Number>(&self, results: &Dense<T>) -> Result<()> {
        let Some(batch) = self.largest(results)?.iter().position(|x| x.is_infinite()) else {
            return Ok(());
        };
        let message = format_args!("the factors of matrix {batch} are too large for their type");
        Err(Error::new(ErrorKind::Overflow, message)
            .with_hint("scale the matrix, or use a wider type"))
    }

    /// Copies `part` of a finite `a`, with each matrix's largest element brought near 1.
    pub(crate) fn balanced<T: Number>(
        &self,
        a: BatchView<'_, T>,
        part: Part,
    ) -> Result<(Dense<T>, Scales)> {
        let stream = self.stream();
        let mut a = Dense::copy_of(stream, a, part)?;
        let power = |largest: f64| match largest.log2().floor() as i32 {
            exponent if largest == 0.0 || exponent.abs() <= HARMLESS => 1.0,
            exponent => 2f64.powi(exponent.clamp(-T::MOST_EXPONENT, T::MOST_EXPONENT)),
        };
        let powers: Vec<_> = self.screen(&a)?.into_iter().map(power).collect();
        let scales = Scales::new(stream, &powers)?;
        scales.divide(stream, a.view_mut()?)?;
        Ok((a, scales))
    }

    /// Undoes the balancing in `results`, which grow with the matrix.
    pub(crate) fn unbalance<T: Number>(
        &self,
        scales: &Scales,
        results: &mut Dense<T>,
    ) -> Result<()> {
        scales.multiply(self.stream(), results.view_mut()?)?;
        (scales.0.as_ref()).map_or(Ok(()), |_| self.check_overflow(results))
    }
}
