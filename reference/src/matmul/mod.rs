//! Matrix products with scales and epilogues, as hipBLASLt fuses them.

use std::f64::consts::FRAC_2_PI;

use ndarray::{Array1, Array2, ArrayView2, AsArray, Axis, Dimension, Ix1, Ix2, Zip};
use num_complex::Complex64;

use crate::rounding::{dot_bound, gamma, stored_bound};
use crate::{Expected, Scalar};

/// The error allowed in `tanh` and the logistic function: twice that of GPUs' fast instruction.
const CURVE_ERROR: f64 = 1.0 / 1024.0;
/// More than the steepest slope of GELU and of Swish.
const STEEPEST: f64 = 1.13;
const GELU_CUBIC: f64 = 0.044715;

/// A product that is summed in `f32`, and the steps after it, with a running bound on the error.
///
/// Inputs are `f64`, which holds every element type exactly. Factors and terms are broadcast by
/// NumPy's rules, so a vector has one element for each column.
///
/// ```
/// use ndarray::{arr0, array};
/// use rocm_reference::{assert_close, matmul::Fused};
///
/// let product = Fused::product(&array![[1.0, 2.0]], &array![[3.0, -3.0], [4.0, -4.0]]);
/// let expected = product.times(&arr0(2.0)).plus(&array![1.0, 1.0]).relu().stored::<f32>();
/// assert_close(&array![[23.0f32, 0.0]], &expected);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Fused {
    values: Array2<f64>,
    bounds: Array2<f64>,
}

impl Fused {
    /// `a * b`, summed in any order.
    ///
    /// # Panics
    /// If the shapes do not agree.
    pub fn product<'a, 'b>(a: impl AsArray<'a, f64, Ix2>, b: impl AsArray<'b, f64, Ix2>) -> Self {
        let (a, b) = (a.into(), b.into());
        let (k, magnitudes) = (a.ncols(), a.abs().dot(&b.abs()));
        let underflow = k as f64 * <f32 as Scalar>::SMALLEST;
        Self {
            values: a.dot(&b),
            bounds: magnitudes.mapv(|magnitude| dot_bound::<f32>(k, magnitude) + underflow),
        }
    }

    /// Multiplies each element: by `alpha`, or by the scale of an operand or of the result.
    ///
    /// # Panics
    /// If `factors` does not broadcast.
    pub fn times<'a, D: Dimension>(self, factors: impl AsArray<'a, f64, D>) -> Self {
        self.step(factors, |x, bound, factor| {
            (x * factor, bound * factor.abs())
        })
    }

    /// Adds to each element: `beta * c`, or a bias.
    ///
    /// # Panics
    /// If `terms` does not broadcast.
    pub fn plus<'a, D: Dimension>(self, terms: impl AsArray<'a, f64, D>) -> Self {
        // The term may be a rounded product of three, and additions may come in any order.
        let rounding = gamma::<f32>(3);
        self.step(terms, |x, bound, term| {
            (x + term, bound + rounding * (x.abs() + term.abs()))
        })
    }

    /// Applies `max(x, 0)`.
    pub fn relu(mut self) -> Self {
        self.values.mapv_inplace(|x| x.max(0.0));
        self
    }

    /// Applies GELU in its `tanh` approximation.
    pub fn gelu(self) -> Self {
        self.gate(|x| 0.5 * (1.0 + gelu_tanh(x)))
    }

    /// Applies `x / (1 + exp(-x))`.
    pub fn swish(self) -> Self {
        self.gate(|x| 1.0 / (1.0 + (-x).exp()))
    }

    fn gate(self, gate: impl Fn(f64) -> f64) -> Self {
        self.step(&ndarray::arr0(0.0), |x, bound, _| {
            (
                x * gate(x),
                STEEPEST * bound + 0.5 * CURVE_ERROR * (x.abs() + bound),
            )
        })
    }

    /// Multiplies each element by GELU's slope at that of `aux`.
    ///
    /// # Panics
    /// If `aux` does not broadcast.
    pub fn gelu_gradient<'a>(self, aux: impl AsArray<'a, f64, Ix2>) -> Self {
        self.step(aux, |x, bound, at| {
            let tanh = gelu_tanh(at);
            let inner = at * FRAC_2_PI.sqrt() * (1.0 + 3.0 * GELU_CUBIC * at * at);
            let slope = 0.5 * (1.0 + tanh + inner * (1.0 - tanh * tanh));
            let slope_error = CURVE_ERROR * (0.5 + inner.abs());
            (
                x * slope,
                bound * slope.abs() + slope_error * (x.abs() + bound),
            )
        })
    }

    /// Maps each value, its bound and its operand to a new value and bound, and rounds once.
    fn step<'a, D: Dimension>(
        mut self,
        operands: impl AsArray<'a, f64, D>,
        step: impl Fn(f64, f64, f64) -> (f64, f64),
    ) -> Self {
        let each = Zip::from(&mut self.values).and(&mut self.bounds);
        each.and_broadcast(operands.into())
            .for_each(|x, bound, &operand| {
                (*x, *bound) = step(*x, *bound, operand);
                *bound = stored_bound::<f32>((*x).into(), *bound);
            });
        self
    }

    /// The values before any rounding.
    pub fn values(&self) -> ArrayView2<'_, f64> {
        self.values.view()
    }

    /// What is expected once it is stored as `T`.
    pub fn stored<T: Scalar>(&self) -> Expected<Ix2> {
        expect::<T, _>(&self.values, &self.bounds)
    }

    /// What is expected once it is stored, with saturation, in a small float of `format`.
    pub fn saturated(&self, format: lowp::Format) -> Expected<Ix2> {
        let max = f64::from(format.max());
        let roundoff = 0.5f64.powi(format.mantissa_bits().cast_signed() + 1);
        let least_normal = 2f64.powi(format.emin());
        let values = self.values.mapv(|x| x.clamp(-max, max));
        let bounds = (Zip::from(&values).and(&self.bounds))
            .map_collect(|x, bound| bound + roundoff * (x.abs() + bound).max(least_normal));
        Expected::new(values.mapv(Complex64::from), bounds)
    }

    /// The largest magnitude, as one `f32`.
    pub fn amax(&self) -> Expected<Ix1> {
        let largest =
            |all: &Array2<f64>| Array1::from_elem(1, all.fold(0.0, |it, x| x.abs().max(it)));
        expect::<f32, _>(&largest(&self.values), &largest(&self.bounds))
    }

    /// The sums along `axis`, stored as `T`. The terms may have been stored as `T` first.
    pub fn sums<T: Scalar>(&self, axis: Axis) -> Expected<Ix1> {
        let terms = self.stored::<T>();
        let magnitudes = (self.values.abs() + terms.bounds()).sum_axis(axis);
        let rounding = gamma::<f32>(self.values.len_of(axis));
        let bounds = terms.bounds().sum_axis(axis) + magnitudes * rounding;
        expect::<T, _>(&self.values.sum_axis(axis), &bounds)
    }
}

fn gelu_tanh(x: f64) -> f64 {
    (FRAC_2_PI.sqrt() * x * (1.0 + GELU_CUBIC * x * x)).tanh()
}

fn expect<T: Scalar, D: Dimension>(
    values: &ndarray::Array<f64, D>,
    bounds: &ndarray::Array<f64, D>,
) -> Expected<D> {
    let values = values.mapv(Complex64::from);
    let bounds = Zip::from(&values)
        .and(bounds)
        .map_collect(|&x, &it| stored_bound::<T>(x, it));
    Expected::new(values, bounds)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::Fused;

    fn at(x: f64) -> Fused {
        Fused::product(&array![[x]], &array![[1.0]])
    }

    #[test]
    fn activations_have_their_known_values() {
        assert!((at(1.0).gelu().values()[(0, 0)] - 0.841_191_990_6).abs() < 1e-9);
        assert!((at(1.0).swish().values()[(0, 0)] - 0.731_058_578_6).abs() < 1e-9);
    }

    #[test]
    fn the_gradient_is_the_slope_of_gelu() {
        for x in [-3.0, -0.7, 0.0, 0.4, 2.0] {
            let gelu = |x| at(x).gelu().values()[(0, 0)];
            let slope = (gelu(x + 1e-6) - gelu(x - 1e-6)) / 2e-6;
            assert!((at(1.0).gelu_gradient(&array![[x]]).values()[(0, 0)] - slope).abs() < 1e-8);
        }
    }
}
