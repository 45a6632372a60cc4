//! Counting values in bins.
//!
//! An even bin is estimated by one multiplication. The host bounds the error of that estimate, and
//! only a value that is so close to an edge is compared with the edge itself.

use std::ops::RangeInclusive;

use super::rows::{Rows, mismatch};
use super::search::partition_point;
use crate::map::elementwise::Prepared;
use crate::map::program::Use;
use crate::map::space::{Operand, Role};
use crate::map::tape::Trace;
use crate::map::{Counter, Expr, Float, Inputs, Ordered, Type, gather};
use crate::{Error, ErrorKind, Result, Stream, TensorViewMut, VectorView};

/// The largest error of an estimate, in bins, with which the nearest edge settles the bin.
const MAX_ERROR: f64 = 0.25;

/// The distance from one to the next `W`, which is `f32` or `f64`.
fn epsilon<W: Float>() -> f64 {
    match W::TYPE {
        Type::F32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}

/// A bound on the error, in bins, of an estimate that takes up to four roundings in `W`.
fn estimate_error<W: Float>(bins: usize) -> f64 {
    3.0 * epsilon::<W>() * bins as f64
}

/// The bin of a value that lies `estimate` bins from the first edge, give or take `error`, which is
/// below [`MAX_ERROR`]. `is_below` compares the value exactly with the edge of some number.
fn settle<W: Float>(
    estimate: Expr<W>,
    error: f64,
    bins: usize,
    is_below: impl FnOnce(Expr<u64>) -> Expr<bool>,
) -> Expr<usize> {
    // Adding this rounds to an integer, and leaves it in the low bits, with no slow conversion.
    let shift = Expr::<W>::new(epsilon::<W>().recip());
    let shifted = estimate + shift;
    let (edge, beyond) = (
        shifted.to_bits() - shift.to_bits(),
        estimate - (shifted - shift),
    );
    let is_close = beyond.abs().le(Expr::<W>::new(error));
    let is_below = is_close.branch(|| is_below(edge.cast()), || beyond.lt(Expr::<W>::zero()));
    let last = Expr::from(bins - 1).cast::<W::Unsigned>();
    (edge - is_below.cast::<W::Unsigned>()).min(last).cast()
}

/// The bin of `x`, which is in the range from `low` to `low + width`. The edges are exact fractions.
fn integer_bin<T: Ordered>(x: Expr<T>, low: Expr<T>, width: u64, bins: usize) -> Expr<usize> {
    if width == 0 {
        return Expr::from(bins - 1);
    }
    let offset = x.cast::<u64>() - low.cast::<u64>();
    // The products wrap, but so close to an edge their difference is less than half the width.
    let is_below = |edge: Expr<u64>| (offset * bins as u64 - edge * width).cast::<i64>().lt(0);
    let scale = bins as f64 / width as f64;
    match estimate_error::<f32>(bins) {
        error if error < MAX_ERROR => {
            let offset: Expr<f32> = match size_of::<T>() {
                8 => offset.cast(),
                _ => offset.cast::<u32>().cast(),
            };
            settle(offset * scale, error, bins, is_below)
        }
        _ => {
            let error = estimate_error::<f64>(bins);
            settle(offset.cast::<f64>() * scale, error, bins, is_below)
        }
    }
}

/// The bin of `x`, which is in the range. The edges are those of NumPy's `linspace`, rounded to `W`.
fn float_bin<W: Float>(x: Expr<W>, [low, high]: [f64; 2], bins: usize) -> Expr<usize> {
    // In this unit the step neither overflows nor is subnormal.
    let unit = match high - low {
        f64::INFINITY => 2.0,
        width if width < 1e-270 && width > 0.0 => 0.5f64.powi(200),
        _ => 1.0,
    };
    let (start, step) = (low / unit, (high / unit - low / unit) / bins as f64);
    let is_below = |edge: Expr<u64>| x.lt(((edge.cast::<f64>() * step + start) * unit).cast::<W>());

    let (scale, largest) = (bins as f64 / (high - low), low.abs().max(high.abs()));
    let is_ordinary = |value: f64| match W::TYPE {
        Type::F32 => (1e-30..1e30).contains(&value),
        _ => (1e-260..1e260).contains(&value),
    };
    let edge_error = (epsilon::<W>() + 4.0 * f64::EPSILON) * largest * scale;
    let error = estimate_error::<W>(bins) + edge_error;
    if is_ordinary(high - low) && is_ordinary(scale) && error < MAX_ERROR {
        let estimate = (x - Expr::<W>::new(low)) * Expr::<W>::new(scale);
        return settle(estimate, error, bins, is_below);
    }
    partition_point(Expr::from(bins - 1), bins, |bin| {
        !is_below(bin.cast::<u64>() + 1)
    })
}

/// The value of an integer.
fn integer<T: Ordered>(value: T) -> i128 {
    let (bits, spare) = (value.to_words()[0], 64 - 8 * size_of::<T>());
    match T::TYPE.is_signed() {
        true => ((bits << spare).cast_signed() >> spare).into(),
        false => bits.into(),
    }
}

/// The value of a float.
fn float<T: Ordered>(value: T) -> f64 {
    let bits = value.to_words()[0];
    match T::TYPE {
        #[cfg(feature = "half")]
        Type::F16 => half::f16::from_bits(bits as u16).into(),
        #[cfg(feature = "half")]
        Type::Bf16 => half::bf16::from_bits(bits as u16).into(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// Whether `x` is in the range, and if so its bin.
fn even_bin<T: Ordered>(
    x: Expr<T>,
    ends: [T; 2],
    bins: usize,
) -> Result<(Expr<bool>, Expr<usize>)> {
    let refuse = |ends: &dyn std::fmt::Debug| {
        let message = format_args!("the ends of a range must be finite and in order, not {ends:?}");
        Error::new(ErrorKind::InvalidArgument, message)
    };
    let [low, high] = ends.map(Expr::from);
    let bin = if T::TYPE.is_integer() {
        let ends = ends.map(integer);
        let width = u64::try_from(ends[1] - ends[0]).map_err(|_| refuse(&ends))?;
        integer_bin(x, low, width, bins)
    } else {
        let ends = ends.map(float);
        if ends.iter().any(|end| !end.is_finite()) || ends[0] > ends[1] {
            return Err(refuse(&ends));
        }
        match T::TYPE {
            Type::F64 => float_bin(x.cast::<f64>(), ends, bins),
            _ => float_bin(x.cast::<f32>(), ends, bins),
        }
    };
    Ok((x.ge(low) & x.le(high), bin))
}

impl Stream {
    /// Cuts `range` into as many even bins as `counts` has, and sets each count to the number of
    /// values from `function` in its bin.
    ///
    /// A bin includes its lower edge, and the last one also its upper edge. NaN and values outside
    /// the range are left out. For integers the edges are exact fractions. For floats they are those
    /// of NumPy's `linspace`, rounded to `f32` unless the values are `f64`.
    ///
    /// With `None` for `axis`, `counts` is a vector. Along an axis each row has its own histogram, and
    /// `counts` has the inputs' shape but for the bins along that axis.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let x = stream.upload(&[0.1f32, 0.25, 0.3, 1.0, 7.0])?;
    /// let mut counts = stream.zeros::<u32>(4)?;
    /// stream.histogram(0.0..=1.0, None, &x, &mut counts, |x| x)?;
    /// assert_eq!(stream.download(&counts)?, [1, 2, 0, 1]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`Self::map`]; if there is no such axis or no bin; if the range is reversed or not
    /// finite; if a row has more elements than a `C` can count.
    #[doc(alias = "histc", alias = "bincount")]
    pub fn histogram<'a, T: Ordered, I: Inputs, C: Counter, const N: usize>(
        &self,
        range: RangeInclusive<T>,
        axis: impl Into<Option<usize>>,
        inputs: I,
        counts: impl Into<TensorViewMut<'a, C, N>>,
        function: impl FnOnce(I::Values) -> Expr<T>,
    ) -> Result<()> {
        let ends = [*range.start(), *range.end()];
        self.count_bins(axis.into(), inputs, counts.into(), function, |x, bins| {
            even_bin(x, ends, bins)
        })
    }

    /// As [`Self::histogram`], with the bins that lie between ascending `edges`. If they do not ascend,
    /// a value is counted in any one bin or in none.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let (ages, edges) = (stream.upload(&[4, 18, 40, 120])?, stream.upload(&[0, 18, 65, 120])?);
    /// let mut counts = stream.zeros::<u32>(3)?;
    /// stream.histogram_with_edges(&edges, None, &ages, &mut counts, |age| age)?;
    /// assert_eq!(stream.download(&counts)?, [1, 2, 1]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// Also unless there is one edge more than there are bins.
    pub fn histogram_with_edges<'a, T: Ordered, I: Inputs, C: Counter, const N: usize>(
        &self,
        edges: impl Into<VectorView<'a, T>>,
        axis: impl Into<Option<usize>>,
        inputs: I,
        counts: impl Into<TensorViewMut<'a, C, N>>,
        function: impl FnOnce(I::Values) -> Expr<T>,
    ) -> Result<()> {
        self.count_bins(
            axis.into(),
            (inputs, gather(edges)),
            counts.into(),
            |(inputs, edges)| (function(inputs), edges),
            |(x, edges), bins| {
                let (needed, given) = (bins + 1, edges.len());
                if needed != given {
                    return mismatch(format_args!(
                        "{bins} bins need {needed} edges, and not {given}"
                    ));
                }
                let edge = |number: Expr<usize>| edges.get_or(number, x);
                let bin = partition_point(Expr::from(bins - 1), bins, |bin| edge(bin + 1).le(x));
                Ok((x.ge(edge(Expr::zero())) & x.le(edge(bins.into())), bin))
            },
        )
    }

    /// `locate` gets a value and the number of bins, and gives whether it is in a bin, and in which.
    fn count_bins<I: Inputs, V, C: Counter, const N: usize>(
        &self,
        axis: Option<usize>,
        inputs: I,
        mut counts: TensorViewMut<'_, C, N>,
        function: impl FnOnce(I::Values) -> V,
        locate: impl FnOnce(V, usize) -> Result<(Expr<bool>, Expr<usize>)>,
    ) -> Result<()> {
        let trace = Trace::begin()?;
        let value = function(inputs.load(&trace));
        let rows = Rows::new(&trace, axis)?;
        let (bins, len) = (rows.capacity(&counts.shape())?, rows.len());
        if bins == 0 {
            return mismatch(format_args!("a histogram needs at least one bin"));
        }
        if len as i128 > integer(C::GREATEST) {
            let message = format_args!("{len} values could overflow a count of 32 bits");
            return Err(Error::new(ErrorKind::Overflow, message).with_hint("count in u64"));
        }
        let (is_inside, bin) = locate(value, bins)?;
        let output = (Operand::array(counts.view(), Role::Output), Use::Add);
        let one = Expr::literal(1u32).cast::<C>();
        rows.put(output, bin, Some(is_inside), one.value);
        // The counts are cleared last, so that a call that is refused leaves them as they are.
        let prepared = trace.inspect(|tape| Prepared::new(self, tape))?;
        inputs.declare(&mut self.submit()?)?;
        self.fill(&mut counts, C::from_words([0; 2]))?;
        trace.finish(|tape| prepared.launch(self, tape, &(inputs, counts)))
    }
}
