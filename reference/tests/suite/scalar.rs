use half::{bf16, f16};
use rocm_reference::Scalar;

fn rounds_once<T: Scalar>() {
    let round = |x: f64| T::narrow(x).widen().re;
    let u = T::UNIT_ROUNDOFF;
    for sign in [1.0, -1.0] {
        assert_eq!(round(sign * (1.0 + u)), sign);
        assert_eq!(round(sign * (1.0 + u).next_up()), sign * (1.0 + 2.0 * u));
        assert_eq!(
            round(sign * (1.0 + 3.0 * u).next_down()),
            sign * (1.0 + 2.0 * u)
        );
        assert_eq!(round(sign * (1.0 + 3.0 * u)), sign * (1.0 + 4.0 * u));
    }
    assert_eq!(round(T::SMALLEST / 2.0), 0.0);
    assert_eq!(round((T::SMALLEST / 2.0).next_up()), T::SMALLEST);
    assert_eq!(round(f64::MIN_POSITIVE), 0.0);
    assert_eq!(round(T::LARGEST), T::LARGEST);
    assert_eq!(round(T::LARGEST * (1.0 + u)), f64::INFINITY);
    assert!(round(f64::NAN).is_nan());
}

#[test]
fn narrowing_rounds_once_to_nearest_even() {
    rounds_once::<f16>();
    rounds_once::<bf16>();
    rounds_once::<f32>();
}
