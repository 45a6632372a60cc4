//! Scans, compaction, runs, histograms, binary search and scatter, on one row.
//!
//! Only the sums of floats have an error bound. For an array with several axes, apply these to
//! each of its lanes.
//!
//! ```
//! use rocm_reference::primitives::{histogram, run_lengths, scan, select};
//!
//! assert_eq!(scan(&[3, 1, 4], |a, b| a + b), [3, 4, 8]);
//! assert_eq!(select(&[3, 1, 4], |x| x > 2), [3, 4]);
//! assert_eq!(run_lengths(&[7, 7, 2]), [(7, 2), (2, 1)]);
//! assert_eq!(histogram(&[0.0, 0.5, 1.0, f64::NAN], &[0.0, 0.5, 1.0]), [1, 2]);
//! ```

use std::ops::RangeInclusive;

use ndarray::Ix1;
use num_complex::Complex64;

use crate::rounding::{gamma, stored_bound};
use crate::{Expected, Scalar};

/// The combination of each value with all before it.
pub fn scan<T: Copy>(values: &[T], combine: impl Fn(T, T) -> T) -> Vec<T> {
    let mut results = values.to_vec();
    for at in 1..results.len() {
        results[at] = combine(results[at - 1], results[at]);
    }
    results
}

/// As [`scan`], but each result leaves its own value out, and the first is `identity`.
pub fn exclusive_scan<T: Copy>(values: &[T], identity: T, combine: impl Fn(T, T) -> T) -> Vec<T> {
    let results = std::iter::once(identity).chain(scan(values, combine));
    results.take(values.len()).collect()
}

fn segments<T: Copy>(flagged: &[(bool, T)]) -> impl Iterator<Item = Vec<T>> {
    let segments = flagged.chunk_by(|_, &(is_head, _)| !is_head);
    segments.map(|segment| segment.iter().map(|&(_, value)| value).collect())
}

/// As [`scan`], but starts again at each value whose flag is set.
pub fn segmented_scan<T: Copy>(flagged: &[(bool, T)], combine: impl Fn(T, T) -> T) -> Vec<T> {
    (segments(flagged).flat_map(|segment| scan(&segment, &combine))).collect()
}

/// As [`exclusive_scan`], but starts again at each value whose flag is set.
pub fn exclusive_segmented_scan<T: Copy>(
    flagged: &[(bool, T)],
    identity: T,
    combine: impl Fn(T, T) -> T,
) -> Vec<T> {
    (segments(flagged).flat_map(|segment| exclusive_scan(&segment, identity, &combine))).collect()
}

/// The values for which `keep` holds. An append adds these to its list.
pub fn select<T: Copy>(values: &[T], keep: impl Fn(T) -> bool) -> Vec<T> {
    values.iter().copied().filter(|&it| keep(it)).collect()
}

/// The values for which `keep` holds and then the others, and the number of the former.
pub fn partition<T: Copy>(values: &[T], keep: impl Fn(T) -> bool) -> (Vec<T>, usize) {
    let (kept, rest) = (select(values, &keep), select(values, |it| !keep(it)));
    ([&kept[..], &rest].concat(), kept.len())
}

fn is_nan<K: PartialEq>(key: &K) -> bool {
    key.ne(key)
}

/// The first key of each run of equal ones, and the combination of the run's values. All NaNs count
/// as equal.
pub fn reduce_by_key<K: Copy + PartialEq, T: Copy>(
    pairs: &[(K, T)],
    combine: impl Fn(T, T) -> T,
) -> Vec<(K, T)> {
    let runs = pairs.chunk_by(|(a, _), (b, _)| a == b || is_nan(a) && is_nan(b));
    let add = |(key, total), &(_, value): &(K, T)| (key, combine(total, value));
    runs.map(|run| run[1..].iter().fold(run[0], add)).collect()
}

/// The first key of each run, as in [`reduce_by_key`], and the run's length.
pub fn run_lengths<K: Copy + PartialEq>(keys: &[K]) -> Vec<(K, usize)> {
    let ones = Vec::from_iter(keys.iter().map(|&key| (key, 1)));
    reduce_by_key(&ones, |a, b| a + b)
}

/// The first key of each run, as in [`reduce_by_key`].
pub fn unique<K: Copy + PartialEq>(keys: &[K]) -> Vec<K> {
    run_lengths(keys).into_iter().map(|(key, _)| key).collect()
}

/// The first and the last index at which `value` could go in `sorted`, which ascends and has any
/// NaN last.
pub fn search_sorted<K: PartialOrd>(sorted: &[K], value: &K) -> [usize; 2] {
    let precedes = |a: &K, b: &K| a < b || !is_nan(a) && is_nan(b);
    let smaller = sorted.iter().filter(|it| precedes(it, value)).count();
    let larger = sorted.iter().filter(|it| precedes(value, it)).count();
    [smaller, sorted.len() - larger]
}

/// The number of values in each bin between ascending `edges`. A bin includes its lower edge, and
/// the last one also its upper edge.
///
/// # Panics
/// If there are fewer than two edges.
pub fn histogram<K: PartialOrd>(values: &[K], edges: &[K]) -> Vec<usize> {
    let bins = edges.len() - 1;
    let mut counts = vec![0; bins];
    for value in values {
        if (&edges[0]..=&edges[bins]).contains(&value) {
            counts[edges[1..bins].partition_point(|edge| edge <= value)] += 1;
        }
    }
    counts
}

/// The edges of even bins of integers of up to 64 bits. Each is the least integer that is not below
/// the exact fraction.
pub fn integer_edges(range: RangeInclusive<i128>, bins: usize) -> Vec<i128> {
    let (width, bins) = (range.end().abs_diff(*range.start()), bins as u128);
    let edge = |number: u128| range.start() + (number * width).div_ceil(bins).cast_signed();
    (0..=bins).map(edge).collect()
}

/// The edges of even bins of floats: those of NumPy's `linspace`, rounded to `T`, which is `f64` for
/// values of that type and otherwise `f32`. Unlike NumPy's, the step neither overflows nor underflows.
pub fn float_edges<T: Scalar>(range: RangeInclusive<f64>, bins: usize) -> Vec<T> {
    let (low, high) = range.into_inner();
    let unit = match low.abs().max(high.abs()) {
        largest if largest > 1e300 => 4.0,
        largest if largest < 1e-200 => 0.5f64.powi(300),
        _ => 1.0,
    };
    let step = (high / unit - low / unit) / bins as f64;
    let inner = (1..bins).map(|number| (number as f64 * step + low / unit) * unit);
    let edges = std::iter::once(low).chain(inner).chain([high]);
    edges.map(T::narrow).collect()
}

/// `output`, after each value in turn has been combined into the element at its index. An index out
/// of range does nothing.
pub fn scatter<T: Copy>(output: &[T], pairs: &[(usize, T)], combine: impl Fn(T, T) -> T) -> Vec<T> {
    let mut output = output.to_vec();
    for &(index, value) in pairs {
        if let Some(element) = output.get_mut(index) {
            *element = combine(*element, value);
        }
    }
    output
}

/// A sum, and what its error bound is made of.
#[derive(Clone, Copy)]
struct Total {
    value: Complex64,
    magnitude: f64,
    additions: usize,
}

impl Total {
    fn of<T: Scalar>(term: &T) -> Self {
        Self {
            value: term.widen(),
            magnitude: term.widen().l1_norm(),
            additions: 0,
        }
    }

    fn add(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            magnitude: self.magnitude + other.magnitude,
            additions: self.additions + other.additions + 1,
        }
    }

    /// The bounds allow for any order in `T`'s accumulator, and for the roundings made here.
    fn expect<T: Scalar>(totals: &[Self]) -> Expected<Ix1> {
        let bound = |it: &Self| {
            let relative = gamma::<T::Accumulator>(it.additions) + gamma::<f64>(it.additions);
            stored_bound::<T>(it.value, relative * it.magnitude)
        };
        let values = totals.iter().map(|it| it.value).collect();
        Expected::new(values, totals.iter().map(bound).collect())
    }
}

/// The [`scan`] that adds floats up, in any grouping.
pub fn running_sums<T: Scalar>(values: &[T]) -> Expected<Ix1> {
    let terms = Vec::from_iter(values.iter().map(Total::of));
    Total::expect::<T>(&scan(&terms, Total::add))
}

/// The [`scatter`] that adds floats up, in any order.
pub fn scattered_sums<T: Scalar>(output: &[T], pairs: &[(usize, T)]) -> Expected<Ix1> {
    let output = Vec::from_iter(output.iter().map(Total::of));
    let pairs = Vec::from_iter(pairs.iter().map(|(at, value)| (*at, Total::of(value))));
    Total::expect::<T>(&scatter(&output, &pairs, Total::add))
}
