//! Tools for writing a reference routine: sums that barely round, and bounds for those that do.

use std::f64::consts::SQRT_2;

use num_complex::Complex64;

use crate::Scalar;

/// The largest relative error of `roundings` successive roundings in `T`: (1 + u)ⁿ − 1.
pub fn gamma<T: Scalar>(roundings: usize) -> f64 {
    (roundings as f64 * T::UNIT_ROUNDOFF.ln_1p()).exp_m1()
}

/// Bounds the error of a sum of `terms` products that is computed in `T`, in any order, and then
/// scaled and added to another product. `magnitude` is that whole expression on absolute values.
///
/// A real term meets at most `terms` roundings in the sum and three more: the scale's own, the
/// scaling and the last addition. Each part of a complex sum has twice as many terms, its scaling
/// rounds twice, and the two parts' errors combine to √2 times one. Underflow is not covered.
pub fn dot_bound<T: Scalar>(terms: usize, magnitude: f64) -> f64 {
    if T::IS_COMPLEX {
        SQRT_2 * gamma::<T>(2 * terms + 4) * magnitude
    } else {
        gamma::<T>(terms + 3) * magnitude
    }
}

/// Widens `bound`, the error of a result near `value`, by storing that result in `T` and by the
/// rounding of the reference's own `value`.
pub fn stored_bound<T: Scalar>(value: Complex64, bound: f64) -> f64 {
    bound + (T::UNIT_ROUNDOFF + f64::UNIT_ROUNDOFF) * (value.norm() + bound) + T::SMALLEST
}

/// A sum of products that is as accurate as if it were computed in twice `f64`'s precision.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    re: Part,
    im: Part,
}

impl Sum {
    /// Adds `x * y`.
    pub fn add_product(&mut self, x: Complex64, y: Complex64) {
        self.re.add_product(x.re, y.re);
        // Besides being quicker, this keeps a real infinity from making 0 × ∞.
        if x.im != 0.0 || y.im != 0.0 {
            self.re.add_product(-x.im, y.im);
            self.im.add_product(x.re, y.im);
            self.im.add_product(x.im, y.re);
        }
    }

    /// This sum times `factor`, at the same accuracy.
    #[must_use]
    pub fn scaled(self, factor: Complex64) -> Self {
        let mut scaled = Self::default();
        scaled.add_product(factor, Complex64::new(self.re.sum, self.im.sum));
        if factor.is_finite() {
            scaled.add_product(factor, Complex64::new(self.re.error, self.im.error));
        }
        scaled
    }

    /// The sum, rounded once.
    pub fn value(self) -> Complex64 {
        Complex64::new(self.re.sum + self.re.error, self.im.sum + self.im.error)
    }
}

/// A running sum, and the total of the rounding errors in it.
#[derive(Clone, Copy, Debug, Default)]
struct Part {
    sum: f64,
    error: f64,
}

impl Part {
    fn add_product(&mut self, x: f64, y: f64) {
        let product = x * y;
        let sum = self.sum + product;
        if sum.is_finite() {
            let added = sum - self.sum;
            let addition_error = (self.sum - (sum - added)) + (product - added);
            self.error += addition_error + x.mul_add(y, -product);
        }
        self.sum = sum;
    }
}
