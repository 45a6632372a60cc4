//! Keeping NaN, infinity and extreme magnitudes away from rocSOLVER.
//!
//! Its norms square elements unscaled, it divides by multiplying with a reciprocal, and its
//! searches and sorts take indices from comparisons that NaN would confuse.

use hip::interop::is_capturing;
use hip::map::{Expr, Max, index};
use hip::{BatchView, BatchViewMut, Error, ErrorKind, Order, Result, Stream, Strided, Tensor};

use crate::defects::MOST_MULTIPLIER;
use crate::dense::{Dense, Part};
use crate::element::Arithmetic;
use crate::shape::Shape;
use crate::{Number, Solver};

/// What has its largest element within these binary orders is left as it is. The eigensolver has
/// absolute tolerances, which a small matrix would fall under.
const HARMLESS: std::ops::RangeInclusive<i32> = -1..=8;

/// What has a scale of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Each {
    Matrix,
    Column,
}

/// The power of two that each matrix or column of a batch was divided by.
#[derive(Default)]
pub(crate) struct Scales {
    powers: Vec<f64>,
    /// The powers and their reciprocals, which are exact. All may be left out if they are 1.
    device: Option<[Tensor<f64, 3>; 2]>,
}

/// The power of two that brings `largest` near 1.
pub(crate) fn power_near<T: Number>(largest: f64) -> f64 {
    match largest.log2().floor() as i32 {
        _ if largest == 0.0 || largest.is_infinite() => 1.0,
        exponent if HARMLESS.contains(&exponent) => 1.0,
        exponent => 2f64.powi(exponent.clamp(-T::MOST_EXPONENT, T::MOST_EXPONENT)),
    }
}

/// What to divide a matrix by for LU or Cholesky. Dividing can lose its small elements, so a large one
/// is divided only until its elements can grow by 2²⁶.
pub(crate) fn power_to_eliminate<T: Number>(largest: f64) -> f64 {
    let (near, limit) = (power_near::<T>(largest), 2f64.powi(T::MOST_EXPONENT - 26));
    match near < limit.sqrt().recip() {
        true => near,
        false => (near / limit).max(1.0),
    }
}

/// A power of two near the root of another.
pub(crate) fn root(power: f64) -> f64 {
    2f64.powi(power.log2().round() as i32 / 2)
}

impl Scales {
    /// `powers` are for each of `count` matrices, or for each of their columns.
    pub(crate) fn new(stream: &Stream, count: usize, powers: Vec<f64>) -> Result<Self> {
        if powers.iter().all(|&power| power == 1.0) {
            return Ok(Self {
                powers,
                device: None,
            });
        }
        let mut scales = Self::ones(stream, [count, powers.len() / count])?;
        scales.set(stream, powers).map(|()| scales)
    }

    /// A 1 for each matrix, in memory that a graph can capture, so that replays follow [`Self::set`].
    pub(crate) fn settable(stream: &Stream, [count, order, _]: Shape) -> Result<Self> {
        match count.min(order) {
            0 => Ok(Self::default()),
            _ => Self::ones(stream, [count, 1]),
        }
    }

    fn ones(stream: &Stream, [count, each]: [usize; 2]) -> Result<Self> {
        let ones = || {
            let ones = stream.full(count * each, 1.0)?;
            Strided::new(ones, [count, 1, each], Order::RowMajor)
        };
        Ok(Self {
            powers: Vec::new(),
            device: Some([ones()?, ones()?]),
        })
    }

    pub(crate) fn set(&mut self, stream: &Stream, powers: Vec<f64>) -> Result<()> {
        let changes = self.is_needed() || powers.iter().any(|&power| power != 1.0);
        if let (Some([plain, reciprocal]), true) = (&mut self.device, changes) {
            let recip = |&power: &f64| if power == 0.0 { 1.0 } else { power.recip() };
            stream.upload_into(&powers, plain)?;
            stream.upload_into(&Vec::from_iter(powers.iter().map(recip)), reciprocal)?;
        }
        self.powers = powers;
        Ok(())
    }

    fn is_needed(&self) -> bool {
        is_capturing() || self.powers.iter().any(|&power| power != 1.0)
    }

    /// The power of a column of the matrix `item`.
    pub(crate) fn power(&self, item: usize, column: usize) -> f64 {
        let each = self.device.as_ref().map_or(1, |[it, _]| it.shape()[2]);
        *(self.powers.get(item * each + column % each)).unwrap_or(&1.0)
    }

    /// Changes each element of `to`, given its power or that power's reciprocal, unless all are 1.
    pub(crate) fn apply<T: Number>(
        &self,
        stream: &Stream,
        (to, is_reciprocal): (BatchViewMut<'_, T>, bool),
        change: impl FnOnce(Expr<T>, Expr<f64>) -> Expr<T>,
    ) -> Result<()> {
        match &self.device {
            Some(factors) if self.is_needed() => {
                stream.update(&factors[usize::from(is_reciprocal)], to, |by, x| {
                    change(x, by)
                })
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn multiply<T: Number>(
        &self,
        stream: &Stream,
        to: BatchViewMut<'_, T>,
    ) -> Result<()> {
        self.apply(stream, (to, false), T::scale_expr)
    }

    pub(crate) fn divide<T: Number>(&self, stream: &Stream, to: BatchViewMut<'_, T>) -> Result<()> {
        self.apply(stream, (to, true), T::scale_expr)
    }

    /// Factors the powers of columns into one for each matrix, in their middle, and the rest.
    pub(crate) fn split(&self, stream: &Stream, count: usize) -> Result<[Self; 2]> {
        let (mut middles, mut rest) = (Vec::new(), Vec::new());
        for powers in (self.powers).chunks((self.powers.len() / count.max(1)).max(1)) {
            let ends = [f64::min, f64::max].map(|pick| {
                let scaled = powers.iter().copied().filter(|&power| power > 0.0);
                scaled.reduce(pick).map_or(1.0, root)
            });
            middles.push(ends[0] * ends[1]);
            rest.extend(powers.iter().map(|power| power / (ends[0] * ends[1])));
        }
        Ok([
            Self::new(stream, count, middles)?,
            Self::new(stream, count, rest)?,
        ])
    }
}

impl Solver {
    /// Waits for the largest magnitude of a part in `each`, with NaN counted as infinity.
    pub(crate) fn largest<T: Number>(&self, a: &Dense<T>, each: Each) -> Result<Vec<f64>> {
        self.measure(a, each, false)
    }

    /// With `has_pivots`, a subnormal number on the diagonal counts as infinity too, and so does
    /// one above [`MOST_MULTIPLIER`] below it.
    fn measure<T: Number>(&self, a: &Dense<T>, each: Each, has_pivots: bool) -> Result<Vec<f64>> {
        let (stream, [count, rows, columns]) = (self.stream(), a.shape());
        if a.is_empty() {
            return Ok(Vec::new());
        }
        let shape = match each {
            Each::Matrix => [count, rows * columns],
            Each::Column => [count * columns, rows],
        };
        let groups = Strided::new(a.elements(), shape, Order::RowMajor)?;
        self.fetch(shape[0], |largest| {
            stream.reduce_axis(Max, 1, groups, largest, |x| {
                let [re, im] = T::parts_expr(x);
                let (size, mut is_bad) = (re.abs().max(im.abs()), re.is_nan() | im.is_nan());
                if has_pivots {
                    let is_subnormal = size.gt(0.0) & size.lt(2f64.powi(T::MOST_EXPONENT).recip());
                    let column = index(1) / rows;
                    let row = index(1) - column * rows;
                    is_bad |= is_subnormal & row.eq(column);
                    is_bad |= size.gt(MOST_MULTIPLIER) & row.gt(column);
                }
                is_bad.select(f64::INFINITY, size)
            })
        })
    }

    /// Fails unless the input `a` is finite, and gives the size of the elements of `each`.
    pub(crate) fn check_finite<T: Number>(&self, a: &Dense<T>, each: Each) -> Result<Vec<f64>> {
        let largest = self.largest(a, each)?;
        let Some(at) = largest.iter().position(|x| x.is_infinite()) else {
            return Ok(largest);
        };
        let batch = at / (largest.len() / a.shape()[0]);
        let message = format_args!("matrix {batch} holds NaN or infinity");
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }

    /// Fails unless `results` of finite input are finite once their `scales` are undone. With
    /// `has_pivots`, they are LU's, and must have fit pivots too.
    pub(crate) fn check_overflow<T: Number>(
        &self,
        results: &Dense<T>,
        (scales, each): (&Scales, Each),
        has_pivots: bool,
    ) -> Result<()> {
        let largest = self.measure(results, each, has_pivots)?;
        let width = (largest.len() / results.shape()[0].max(1)).max(1);
        let overflows = |(at, size): (usize, &f64)| {
            let size = size * scales.power(at / width, at % width);
            !T::from_wide(size.into()).to_wide().is_finite()
        };
        let Some(at) = largest.iter().enumerate().position(overflows) else {
            return Ok(());
        };
        let or = if has_pivots {
            ", or a pivot too small,"
        } else {
            ""
        };
        let batch = at / width;
        let message =
            format_args!("the factors of matrix {batch} are too large{or} for their type");
        Err(Error::new(ErrorKind::Overflow, message)
            .with_hint("scale the matrix, or use a wider type"))
    }

    /// Copies `part` of a finite `a`, and divides `each` by the `power` of its largest element.
    pub(crate) fn balanced<T: Number>(
        &self,
        a: BatchView<'_, T>,
        (part, each): (Part, Each),
        power: impl FnMut(f64) -> f64,
    ) -> Result<(Dense<T>, Scales)> {
        let stream = self.stream();
        let mut a = Dense::copy_of(stream, a, part)?;
        let powers = self
            .check_finite(&a, each)?
            .into_iter()
            .map(power)
            .collect();
        let scales = Scales::new(stream, a.shape()[0], powers)?;
        scales.divide(stream, a.view_mut()?)?;
        Ok((a, scales))
    }

    /// Fails if `results`, which are finite, overflow once their `scales` are undone.
    pub(crate) fn check_unscaled<T: Number>(
        &self,
        results: &Dense<T>,
        scales: (&Scales, Each),
    ) -> Result<()> {
        match scales.0.is_needed() {
            true => self.check_overflow(results, scales, false),
            false => Ok(()),
        }
    }

    /// Undoes the balancing in `results`, which grow with the matrix.
    pub(crate) fn unbalance<T: Number>(
        &self,
        scales: &Scales,
        results: &mut Dense<T>,
    ) -> Result<()> {
        self.check_unscaled(results, (scales, Each::Matrix))?;
        scales.multiply(self.stream(), results.view_mut()?)
    }
}
