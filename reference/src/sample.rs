//! Seeded inputs. A seed gives the same values on every machine and in every release.

use ndarray::{Array, Array1, Array2, Dimension, IntoDimension};
use num_complex::Complex64;

use crate::Scalar;

/// An array whose elements, or both their parts, are uniform between −1 and 1.
pub fn array<T: Scalar, D: Dimension>(
    shape: impl IntoDimension<Dim = D>,
    seed: u64,
) -> Array<T, D> {
    let mut state = seed;
    Array::from_shape_simple_fn(shape.into_dimension(), || {
        T::narrow(Complex64::new(uniform(&mut state), uniform(&mut state)))
    })
}

/// A row-major matrix of such elements.
pub fn matrix<T: Scalar>(rows: usize, columns: usize, seed: u64) -> Array2<T> {
    array((rows, columns), seed)
}

/// A vector of such elements.
pub fn vector<T: Scalar>(len: usize, seed: u64) -> Array1<T> {
    array(len, seed)
}

/// A row-major matrix of whole numbers from `-limit` to `limit`. Small ones multiply and add
/// without rounding, so results can be compared exactly.
pub fn integers<T: Scalar>(rows: usize, columns: usize, limit: u16, seed: u64) -> Array2<T> {
    let whole = |x: f64| (x * (f64::from(limit) + 0.5) + 0.5).floor();
    matrix::<Complex64>(rows, columns, seed)
        .mapv(|z| T::narrow(Complex64::new(whole(z.re), whole(z.im))))
}

/// One step of SplitMix64, scaled to [−1, 1).
fn uniform(state: &mut u64) -> f64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mut bits = *state;
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^= bits >> 31;
    (bits >> 11) as f64 * f64::EPSILON - 1.0
}
