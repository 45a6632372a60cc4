//! Numbers that carry a bound on their rounding error.

use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Neg, Sub};

use ndarray::{Array, ArrayView, Dimension};
use num_complex::Complex64;

use crate::rounding::{gamma, stored_bound};
use crate::{Expected, Scalar};

/// An exact value, and a bound on the error of the same computation in `W`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounded<W> {
    pub(super) value: f64,
    pub(super) error: f64,
    working: PhantomData<W>,
}

impl<W: Scalar> Bounded<W> {
    pub(super) fn new(value: f64, error: f64) -> Self {
        Self {
            value,
            error,
            working: PhantomData,
        }
    }

    pub(super) fn exact(value: f64) -> Self {
        Self::new(value, 0.0)
    }

    /// A parameter, which is rounded to `W` before use.
    pub(super) fn given(value: f64) -> Self {
        Self::exact(value).rounded::<W>(1)
    }

    pub(super) fn magnitude(self) -> f64 {
        self.value.abs() + self.error
    }

    /// After `count` more roundings in `U`, and the reference's own.
    pub(super) fn rounded<U: Scalar>(self, count: usize) -> Self {
        let relative = gamma::<U>(count) + gamma::<f64>(count);
        let error = self.error + relative * self.magnitude() + U::SMALLEST;
        Self::new(self.value, error)
    }

    /// The sum in any order.
    pub(super) fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        let (mut total, mut magnitude, mut count) = (Self::exact(0.0), 0.0, 0);
        for term in terms {
            total.value += term.value;
            total.error += term.error;
            magnitude += term.magnitude();
            count += 1;
        }
        total.error += (gamma::<W>(count) + gamma::<f64>(count)) * magnitude;
        total
    }

    /// A monotonic function that does not round.
    pub(super) fn map(self, function: impl Fn(f64) -> f64) -> Self {
        let value = function(self.value);
        let reach = |end: f64| (function(end) - value).abs();
        let error = reach(self.value - self.error).max(reach(self.value + self.error));
        Self::new(value, error)
    }

    /// A monotonic function that is within `ulps` in `f32`, and within two in the 16-bit types.
    pub(super) fn call(self, ulps: usize, function: impl Fn(f64) -> f64) -> Self {
        let ulps = if size_of::<W>() == 2 { 2 } else { ulps };
        self.map(function).rounded::<W>(2 * ulps)
    }

    pub(super) fn exp(self) -> Self {
        self.call(3, f64::exp)
    }

    pub(super) fn ln(self) -> Self {
        self.call(3, |x| x.clamp(0.0, f64::INFINITY).ln())
    }

    pub(super) fn sqrt(self) -> Self {
        self.call(3, |x| x.clamp(0.0, f64::INFINITY).sqrt())
    }
}

impl<W: Scalar> Neg for Bounded<W> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.value, self.error)
    }
}

impl<W: Scalar> Add for Bounded<W> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.value + other.value, self.error + other.error).rounded::<W>(1)
    }
}

impl<W: Scalar> Sub for Bounded<W> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<W: Scalar> Mul for Bounded<W> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let error = self.error * other.magnitude() + other.error * self.value.abs();
        Self::new(self.value * other.value, error).rounded::<W>(1)
    }
}

impl<W: Scalar> Div for Bounded<W> {
    type Output = Self;

    /// As a product with a reciprocal, which is how a GPU may do it.
    fn div(self, other: Self) -> Self {
        if other.error >= other.value.abs() {
            return Self::new(self.value / other.value, f64::INFINITY);
        }
        self * other.call(2, f64::recip)
    }
}

/// The elements in row-major order.
pub(super) fn flat<T: Scalar, D: Dimension>(array: &ArrayView<'_, T, D>) -> Vec<f64> {
    array.iter().map(|element| element.widen().re).collect()
}

/// Results in row-major order, once they are stored in `T`.
pub(super) fn stored<T: Scalar, W: Scalar, D: Dimension>(
    shape: D,
    results: impl IntoIterator<Item = Bounded<W>>,
) -> Expected<D> {
    let pair = |result: Bounded<W>| {
        let value = Complex64::from(result.value);
        (value, stored_bound::<T>(value, result.error))
    };
    let (values, bounds) = results.into_iter().map(pair).unzip();
    let fits = "there is a result for each element";
    Expected::new(
        Array::from_shape_vec(shape.clone(), values).expect(fits),
        Array::from_shape_vec(shape, bounds).expect(fits),
    )
}
