//! Stable sorts and top-k. These are exact, so they have no error bound.

use std::cmp::Ordering;

use ndarray::{Array, ArrayView, Axis, Dimension, Slice, Zip};

/// The positions that sort `keys`. Equal keys keep their order, `-0.0` equals `0.0`, and NaN comes
/// last in both directions.
///
/// ```
/// use rocm_reference::sorting::argsort;
///
/// let keys = [f32::NAN, 0.0, 2.0, -0.0];
/// assert_eq!(argsort(&keys, false), [1, 3, 2, 0]);
/// assert_eq!(argsort(&keys, true), [2, 1, 3, 0]);
/// ```
pub fn argsort<K: PartialOrd>(keys: &[K], descending: bool) -> Vec<usize> {
    let is_nan = |key: &K| key.partial_cmp(key).is_none();
    let compare = |a: &K, b: &K| -> Ordering {
        match a.partial_cmp(b) {
            Some(order) if descending => order.reverse(),
            Some(order) => order,
            None => is_nan(a).cmp(&is_nan(b)),
        }
    };
    let mut positions = Vec::from_iter(0..keys.len());
    positions.sort_by(|&a, &b| compare(&keys[a], &keys[b]));
    positions
}

/// The first `k` of the indices that [sort](argsort) each row along `axis`. If `k` is the length
/// of that axis, this is a whole sort.
///
/// # Panics
/// If there is no such axis, or it is shorter than `k`.
pub fn top_k<K: PartialOrd + Copy, D: Dimension>(
    keys: ArrayView<'_, K, D>,
    axis: usize,
    k: usize,
    descending: bool,
) -> Array<usize, D> {
    let (axis, mut indices) = (Axis(axis), Array::zeros(keys.raw_dim()));
    Zip::from(indices.lanes_mut(axis))
        .and(keys.lanes(axis))
        .for_each(|mut row, keys| row.assign(&Array::from(argsort(&keys.to_vec(), descending))));
    indices.slice_axis(axis, Slice::from(..k)).to_owned()
}

/// The elements of each row of `values` along `axis` that the same row of `indices` names.
///
/// # Panics
/// If the shapes differ along another axis, or an index is out of bounds.
pub fn take<V: Copy, D: Dimension>(
    values: ArrayView<'_, V, D>,
    axis: usize,
    indices: ArrayView<'_, usize, D>,
) -> Array<V, D> {
    let mut taken = indices.map(|_| None);
    Zip::from(taken.lanes_mut(Axis(axis)))
        .and(indices.lanes(Axis(axis)))
        .and(values.lanes(Axis(axis)))
        .for_each(|mut row, indices, values| row.assign(&indices.map(|&at| Some(values[at]))));
    taken.map(|value| value.expect("every row was filled"))
}
