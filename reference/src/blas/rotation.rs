//! Plane rotations.

use ndarray::{Array1, AsArray, Ix1};
use num_complex::Complex64;

use super::matrix::sums;
use super::vector::column;
use crate::rounding::{dot_bound, stored_bound};
use crate::{Expected, Scalar};

/// The new `x` and `y` when each pair is multiplied by a 2×2 `matrix`, given by rows.
///
/// For `rot` that is `[[c, s], [-conj(s), c]]`, and for `rotm` a [`modified_rotation`].
///
/// # Panics
/// If the lengths differ.
#[track_caller]
pub fn rot<'x, 'y, T: Scalar>(
    matrix: [[Complex64; 2]; 2],
    x: impl AsArray<'x, T>,
    y: impl AsArray<'y, T>,
) -> [Expected<Ix1>; 2] {
    let (x, y) = (x.into(), y.into());
    assert_eq!(x.len(), y.len(), "rot: the lengths differ");
    matrix.map(|[p, q]| {
        column(&sums::<T, _>((x.len(), 1), |i, _| {
            [
                [Complex64::ONE, p, x[i].widen()],
                [Complex64::ONE, q, y[i].widen()],
            ]
        }))
    })
}

/// Values that are each a product of powers of the inputs and of one sum of positive terms, so
/// that `roundings` bounds their relative error.
fn relative<T: Scalar>(values: Array1<Complex64>, roundings: usize) -> Expected<Ix1> {
    // The same count covers the reference's own arithmetic.
    let bound = |x: f64| dot_bound::<T>(roundings, x) + dot_bound::<Complex64>(roundings, x);
    let bounds = values.mapv(|x| stored_bound::<T>(x, bound(x.norm())));
    Expected::new(values, bounds)
}

/// The `[r, c, s]` of the rotation that takes `(a, b)` to `(r, 0)`.
///
/// A real `r` has the sign of the larger input. A complex one has the direction of `a`, or is `b`
/// if `a` is zero, where libraries differ.
pub fn rotg<T: Scalar>(a: T, b: T) -> Expected<Ix1> {
    let (a, b) = (a.widen(), b.widen());
    let norm = a.norm().hypot(b.norm());
    let lead = if T::IS_COMPLEX || a.norm() > b.norm() {
        a
    } else {
        b
    };
    let values = match lead / lead.norm() {
        _ if norm == 0.0 => [a, Complex64::ONE, b],
        _ if a == Complex64::ZERO => [b, a, Complex64::ONE],
        sign => [
            sign * norm,
            ((a / sign).re / norm).into(),
            sign * b.conj() / norm,
        ],
    };
    // Scaling, two squares, their sum, a root, scaling back and a division.
    relative::<T>(Array1::from_iter(values), 8)
}

/// The matrix, by rows, that the five parameters of `rotm` stand for.
pub fn modified_rotation<T: Scalar>(parameters: [T; 5]) -> [[Complex64; 2]; 2] {
    let [flag, h11, h21, h12, h22] = parameters.map(T::widen);
    let (zero, one) = (Complex64::ZERO, Complex64::ONE);
    match flag.re {
        -2.0 => [[one, zero], [zero, one]],
        0.0 => [[one, h12], [h21, one]],
        ..0.0 => [[h11, h12], [h21, h22]],
        _ => [[h11, one], [-one, h22]],
    }
}

/// The new `[d1, d2, x1]` of `rotmg`, and then its matrix by rows, for finite real inputs. The
/// bounds are for positive `d1` and `d2`.
pub fn rotmg<T: Scalar>(d1: T, d2: T, x1: T, y1: T) -> Expected<Ix1> {
    /// BLAS keeps each weight within the square of this factor of 1.
    const STEP: f64 = 4096.0;
    let [d1, d2, x1, y1] = [d1, d2, x1, y1].map(|x| x.widen().re);
    let (p1, p2) = (d1 * x1, d2 * y1);
    let (mut d, mut x, mut h) = ([0.0; 2], 0.0, [[0.0; 2]; 2]);
    if d1 >= 0.0 && p2 == 0.0 {
        let unchanged = [d1, d2, x1, 1.0, 0.0, 0.0, 1.0];
        return Expected::exact(&unchanged[..]);
    } else if d1 >= 0.0 && (p1 * x1).abs() > (p2 * y1).abs() {
        let u = 1.0 + p2 / p1 * (y1 / x1);
        (d, x, h) = ([d1 / u, d2 / u], x1 * u, [[1.0, p2 / p1], [-y1 / x1, 1.0]]);
    } else if d1 >= 0.0 && d2 >= 0.0 {
        let u = 1.0 + p1 / p2 * (x1 / y1);
        (d, x, h) = ([d2 / u, d1 / u], y1 * u, [[p1 / p2, 1.0], [-1.0, x1 / y1]]);
    }
    for (row, weight) in d.iter_mut().enumerate() {
        while weight.is_normal() && weight.abs().log2().abs() >= 2.0 * STEP.log2() {
            let scale = if weight.abs() > 1.0 {
                STEP
            } else {
                STEP.recip()
            };
            *weight /= scale * scale;
            h[row] = h[row].map(|it| it * scale);
            x *= if row == 0 { scale } else { 1.0 };
        }
    }
    let values = [d[0], d[1], x, h[0][0], h[0][1], h[1][0], h[1][1]];
    // Two products, two quotients, their product, a sum and a last quotient.
    relative::<T>(values.into_iter().map(Complex64::from).collect(), 7)
}
