//! Histograms and searches, against results from NumPy 2.4.

use rocm_reference::primitives::{float_edges, histogram, integer_edges, search_sorted};

#[test]
fn tenths_fall_in_numpys_bins() {
    let doubles = Vec::from_iter((0..=10).map(|tenths| f64::from(tenths) / 10.0));
    let counts = histogram(&doubles, &float_edges(0.0..=1.0, 10));
    assert_eq!(counts, [1, 1, 2, 0, 1, 2, 1, 0, 1, 2]);
    let singles = Vec::from_iter(doubles.iter().map(|&x| x as f32));
    let counts = histogram(&singles, &float_edges(0.0..=1.0, 10));
    assert_eq!(counts, [1, 1, 1, 1, 1, 1, 1, 1, 1, 2]);
}

#[test]
fn integers_fall_in_numpys_bins() {
    let counts = histogram(&Vec::from_iter(-3..15), &integer_edges(0..=10, 7));
    assert_eq!(counts, [2, 1, 2, 1, 2, 1, 2]);
}

#[test]
fn a_search_puts_nan_where_numpy_does() {
    let sorted = [1.0, 2.0, 2.0, f64::NAN];
    assert_eq!(search_sorted(&sorted, &2.0), [1, 3]);
    assert_eq!(search_sorted(&sorted, &f64::NAN), [3, 4]);
}
