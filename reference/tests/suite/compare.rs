use ndarray::{Array2, array};
use rocm_reference::{Expected, Scalar, check_close};

#[test]
fn the_worst_element_is_the_furthest_beyond_its_bound() {
    let values = array![[1.0, 2.0], [3.0, 4.0]];
    let expected = Expected::new(values.mapv(f64::widen), array![[0.5, 1.0], [0.01, 0.0]]);
    let message = check_close(&array![[1.5, 9.0], [3.5, 4.0]], &expected)
        .unwrap_err()
        .to_string();
    let start = "2 of 4 elements are wrong; the worst, at [1, 0], is 3.5 where 3.0 is expected";
    assert!(message.starts_with(start), "{message}");
    let message = check_close(&Array2::<f64>::zeros((4, 1)), &expected)
        .unwrap_err()
        .to_string();
    assert_eq!(message, "the shape is [4, 1], but [2, 2] is expected");
}

#[test]
fn values_that_are_not_finite_match_only_themselves() {
    let values = [1.0, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    for (i, found) in values.into_iter().enumerate() {
        for (j, value) in values.into_iter().enumerate() {
            let close = check_close(&[found], &Expected::exact(&[value])).is_ok();
            assert_eq!(close, i == j, "{found} and {value}");
        }
    }
}
