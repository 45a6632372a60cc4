//! Discrete Fourier transforms, summed term by term, with NumPy's conventions.
//!
//! Each takes the axes to transform and a `factor` for the result. NumPy's default is 1 forwards
//! and 1/n backwards.
//!
//! # The bound
//! Each level of a radix-2 FFT adds a relative error of at most (1 + 4√2)u, in the 2-norm of one
//! whole transform (Higham, *Accuracy and Stability of Numerical Algorithms*, theorem 24.2). No
//! element can be further off than the whole. A prime factor p counts as ⌈log₂ p⌉ levels. A length
//! with a factor above 17 counts as the three transforms, four times as long, of Bluestein's
//! method. Two more levels cover real data and the scaling. Underflow is covered, overflow is not.

use std::f64::consts::{FRAC_PI_2, SQRT_2};

use ndarray::{Array, ArrayView, AsArray, Axis, Dimension, Slice};
use num_complex::Complex64;

use crate::rounding::Sum;
use crate::{Expected, Scalar};

/// The forward transform of `signal`.
///
/// # Panics
/// If there is no such axis.
pub fn fft<'a, T: Scalar, D: Dimension>(
    signal: impl AsArray<'a, T, D>,
    axes: &[usize],
    factor: f64,
) -> Expected<D> {
    bounded::<T, D>(
        transform(signal.into().mapv(T::widen), axes, -1.0),
        axes,
        factor,
    )
}

/// The inverse transform of `spectrum`.
///
/// # Panics
/// If there is no such axis.
pub fn ifft<'a, T: Scalar, D: Dimension>(
    spectrum: impl AsArray<'a, T, D>,
    axes: &[usize],
    factor: f64,
) -> Expected<D> {
    bounded::<T, D>(
        transform(spectrum.into().mapv(T::widen), axes, 1.0),
        axes,
        factor,
    )
}

/// The forward transform of a real `signal`, with only the non-negative frequencies along the
/// last of `axes`.
///
/// # Panics
/// If `axes` is empty, or names an axis that is missing or empty.
pub fn rfft<'a, T: Scalar, D: Dimension>(
    signal: impl AsArray<'a, T, D>,
    axes: &[usize],
    factor: f64,
) -> Expected<D> {
    let (whole, last) = (fft(signal, axes, factor), last_axis(axes));
    let half = Slice::from(..=whole.values().len_of(last) / 2);
    Expected::new(
        whole.values().slice_axis(last, half).to_owned(),
        whole.bounds().slice_axis(last, half).to_owned(),
    )
}

/// The real signal, with `len` elements along the last of `axes`, whose half `spectrum` is given.
///
/// # Panics
/// If `axes` is empty or names a missing axis, or the last has not `len / 2 + 1` elements.
pub fn irfft<'a, T: Scalar, D: Dimension>(
    spectrum: impl AsArray<'a, T, D>,
    axes: &[usize],
    len: usize,
    factor: f64,
) -> Expected<D> {
    let (spectrum, last): (ArrayView<'_, T, D>, _) = (spectrum.into(), last_axis(axes));
    assert_eq!(
        spectrum.len_of(last),
        len / 2 + 1,
        "the half spectrum of {len} points"
    );
    let half = transform(spectrum.mapv(T::widen), &axes[..axes.len() - 1], 1.0);
    let mut shape = half.raw_dim();
    shape[last.index()] = len;
    let mut whole = Array::zeros(shape);
    for (mut whole, half) in whole.lanes_mut(last).into_iter().zip(half.lanes(last)) {
        for (k, value) in whole.iter_mut().enumerate() {
            *value = half.get(k).copied().unwrap_or_else(|| half[len - k].conj());
        }
    }
    let signal = transform(whole, &[last.index()], 1.0).mapv(|z| z.re.into());
    bounded::<T, D>(signal, axes, factor)
}

fn last_axis(axes: &[usize]) -> Axis {
    Axis(*axes.last().expect("a real transform needs an axis"))
}

/// exp(2πi k / n), from an angle within an eighth of a turn so that it barely rounds.
fn root_of_unity(k: usize, n: usize) -> Complex64 {
    let quarters = (8 * k + n) / (2 * n);
    let rest = (4 * k) as f64 - (quarters * n) as f64;
    Complex64::cis(FRAC_PI_2 * rest / n as f64) * Complex64::I.powu(quarters as u32)
}

fn transform<D: Dimension>(
    mut values: Array<Complex64, D>,
    axes: &[usize],
    sign: f64,
) -> Array<Complex64, D> {
    for &axis in axes {
        let n = values.len_of(Axis(axis));
        let roots = (0..n).map(|k| root_of_unity(k, n));
        let roots: Vec<_> = roots.map(|z| Complex64::new(z.re, sign * z.im)).collect();
        for mut lane in values.lanes_mut(Axis(axis)) {
            let terms = lane.to_vec();
            for (k, result) in lane.iter_mut().enumerate() {
                let mut sum = Sum::default();
                for (j, &term) in terms.iter().enumerate() {
                    sum.add_product(term, roots[j * k % n]);
                }
                *result = sum.value();
            }
        }
    }
    values
}

/// How many radix-2 levels an FFT of `len` points rounds like.
fn levels(len: usize) -> u32 {
    let ceil_log2 = |n: usize| n.next_power_of_two().ilog2();
    let (mut rest, mut levels) = (len.max(1), 0);
    for prime in [2, 3, 5, 7, 11, 13, 17] {
        while rest.is_multiple_of(prime) {
            rest /= prime;
            levels += ceil_log2(prime);
        }
    }
    if rest == 1 {
        levels
    } else {
        3 * ceil_log2(4 * len)
    }
}

fn bounded<T: Scalar, D: Dimension>(
    unscaled: Array<Complex64, D>,
    axes: &[usize],
    factor: f64,
) -> Expected<D> {
    let lengths = axes.iter().map(|&axis| unscaled.len_of(Axis(axis)));
    let levels = f64::from(2 + lengths.clone().map(levels).sum::<u32>());
    let underflow = levels * lengths.product::<usize>() as f64 * T::SMALLEST;
    let relative = levels * (1.0 + 4.0 * SQRT_2) * T::UNIT_ROUNDOFF;

    let mut energy = unscaled.mapv(|z| z.norm_sqr());
    for &axis in axes {
        for mut lane in energy.lanes_mut(Axis(axis)) {
            let sum = lane.sum();
            lane.fill(sum);
        }
    }
    let bound = |energy: f64| (relative * energy.sqrt() + underflow) * factor.abs() + T::SMALLEST;
    Expected::new(unscaled.mapv(|z| z * factor), energy.mapv(bound))
}
