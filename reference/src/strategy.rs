//! proptest strategies that favour the cases which GPU code gets wrong.

use ndarray::{Array, Array2, Dimension, Order};
use num_complex::Complex64;
use proptest::prelude::*;
use proptest::sample::select;

use crate::hard::{SIZES, Structure, Values};
use crate::{Layout, Scalar};

/// A length up to `max`: often 0, 1, or next to a power of two, where tiles end.
pub fn extent(max: usize) -> impl Strategy<Value = usize> + Clone {
    let edge = (0..=max.max(1).ilog2(), 0..3usize)
        .prop_map(move |(power, step)| ((1usize << power) - 1 + step).min(max));
    prop_oneof![1 => 0..=max.min(1), 2 => edge, 5 => 0..=max]
}

/// Rows and columns, each an [`extent`].
pub fn shape(max: usize) -> impl Strategy<Value = (usize, usize)> + Clone {
    (extent(max), extent(max))
}

/// A product's `(m, n, k)`, each an [`extent`].
pub fn gemm_shape(max: usize) -> impl Strategy<Value = (usize, usize, usize)> + Clone {
    (extent(max), extent(max), extent(max))
}

/// Either order; packed or padded; at the buffer's start or at an offset that breaks alignment.
pub fn layout() -> impl Strategy<Value = Layout> + Clone {
    let gap = || prop_oneof![Just(0), 1..8usize];
    (
        select(&[Order::RowMajor, Order::ColumnMajor][..]),
        gap(),
        gap(),
    )
        .prop_map(|(order, padding, offset)| Layout::new(order, padding, offset))
}

/// A factor such as `alpha` or `beta`: 0, 1 and −1, which libraries treat apart, or up to 2.
pub fn factor<T: Scalar>() -> impl Strategy<Value = T> + Clone {
    prop_oneof![
        select(&[0.0, 1.0, -1.0][..]).prop_map(T::narrow),
        from_parts(-2.0..2.0)
    ]
}

/// A finite value that is awkward in `T`: a signed zero, a subnormal, a neighbour of 1, an extreme.
pub fn awkward_finite<T: Scalar>() -> impl Strategy<Value = T> + Clone {
    from_parts(signed(finite_edges::<T>()))
}

/// An [`awkward_finite`] value, an infinity or NaN.
pub fn awkward<T: Scalar>() -> impl Strategy<Value = T> + Clone {
    from_parts(signed(
        [finite_edges::<T>(), vec![f64::INFINITY, f64::NAN]].concat(),
    ))
}

/// A size from 1 to 3, or one of the [hard sizes](SIZES) that is at most `max`.
pub fn hard_size(max: usize) -> impl Strategy<Value = usize> + Clone {
    let sizes = [1, 2, 3].into_iter().chain(SIZES);
    select(Vec::from_iter(sizes.filter(|&size| size <= max.max(1))))
}

/// An array of one of the `families` of values, such as [`Values::FINITE`], with a shape from `shape`.
///
/// ```
/// use proptest::prelude::*;
/// use rocm_reference::hard::Values;
/// use rocm_reference::strategy::{hard_array, hard_size};
///
/// proptest!(|(x in hard_array::<f32, _>(Values::FINITE, hard_size(130)))| {
///     prop_assert!(x.iter().all(|x| x.is_finite()));
/// });
/// ```
///
/// # Panics
/// If there is no family.
pub fn hard_array<T: Scalar, D: Dimension>(
    families: impl IntoIterator<Item = Values>,
    shape: impl Strategy<Value: ndarray::IntoDimension<Dim = D>> + Clone,
) -> impl Strategy<Value = Array<T, D>> + Clone {
    (select(Vec::from_iter(families)), shape, any::<u64>())
        .prop_map(|(family, shape, seed)| family.array(shape, seed))
}

/// A matrix of one of the `families`, such as [`Structure::FULL_RANK`], with a shape from `shape`.
///
/// # Panics
/// If there is no family.
pub fn hard_matrix<T: Scalar>(
    families: impl IntoIterator<Item = Structure>,
    shape: impl Strategy<Value = (usize, usize)> + Clone,
) -> impl Strategy<Value = Array2<T>> + Clone {
    (select(Vec::from_iter(families)), shape, any::<u64>())
        .prop_map(|(family, (rows, columns), seed)| family.matrix(rows, columns, seed))
}

fn finite_edges<T: Scalar>() -> Vec<f64> {
    let u = T::UNIT_ROUNDOFF;
    let smallest_normal = T::SMALLEST / (2.0 * u);
    let largest_subnormal = smallest_normal - T::SMALLEST;
    vec![
        0.0,
        1.0,
        1.0 - u,
        1.0 + 2.0 * u,
        u,
        1.0 / u,
        T::SMALLEST,
        largest_subnormal,
        smallest_normal,
        T::LARGEST,
    ]
}

fn signed(magnitudes: Vec<f64>) -> impl Strategy<Value = f64> + Clone {
    (select(magnitudes), any::<bool>()).prop_map(|(x, negate)| if negate { -x } else { x })
}

fn from_parts<T: Scalar>(
    part: impl Strategy<Value = f64> + Clone,
) -> impl Strategy<Value = T> + Clone {
    (part.clone(), part).prop_map(|(re, im)| T::narrow(Complex64::new(re, im)))
}
