//! Moving scaled FP8 between the flavours.

use lowp::{Element, Error, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, Fp8};

/// Each `element × scale`, with zero and NaN in one form.
fn products<E: Element>(elements: &[E], scale: f32) -> Vec<Option<f64>> {
    let product = |it: &E| f64::from(it.to_f32()) * f64::from(scale);
    Vec::from_iter(
        elements
            .iter()
            .map(|it| Some(product(it)).filter(|it| !it.is_nan())),
    )
}

fn there_and_back<E: Fp8>() {
    let codes = (0..=u8::MAX).map(E::from_bits);
    let all = Vec::from_iter(codes.filter(|it| !it.to_f32().is_infinite()));
    for scale in [1.0, 0.3, f32::MIN_POSITIVE, f32::MAX / 2.0] {
        let (mut there, mut scales) = (vec![E::Fnuz::default(); all.len()], [scale]);
        lowp::scaled_to_fnuz(&all, &mut scales, &mut there).unwrap();
        assert_eq!(products(&there, scales[0]), products(&all, scale));
        let mut back = vec![Default::default(); all.len()];
        lowp::scaled_to_ocp(&there, &mut scales, &mut back).unwrap();
        assert_eq!(
            (products(&back, scale), scales),
            (products(&all, scale), [scale])
        );
    }
}

#[test]
fn every_ocp_code_goes_there_and_back() {
    there_and_back::<F8E4M3>();
    there_and_back::<F8E5M2>();
}

#[test]
fn the_largest_fnuz_value_keeps_its_scale() {
    let (mut out, mut scales) = ([F8E4M3::ZERO; 2], [3.0]);
    lowp::scaled_to_ocp(&[F8E4M3Fnuz::MAX, F8E4M3Fnuz::ONE], &mut scales, &mut out).unwrap();
    assert_eq!((out.map(F8E4M3::to_f32), scales), ([240.0, 1.0], [3.0]));
}

#[test]
fn a_loss_is_refused_and_nothing_is_written() {
    let (mut ocp, mut scales) = ([F8E4M3::ONE; 2], [3.0]);
    let both_ends = [F8E4M3Fnuz::MAX, F8E4M3Fnuz::from_bits(1)];
    let refusal = lowp::scaled_to_ocp(&both_ends, &mut scales, &mut ocp);
    assert!(matches!(refusal, Err(Error::Inexact { .. })));
    assert!(lowp::scaled_to_ocp(&both_ends[1..], &mut scales, &mut ocp).is_err());
    assert!(
        lowp::scaled_to_fnuz(&[F8E5M2::INFINITY], &mut scales, &mut [F8E5M2Fnuz::ONE]).is_err()
    );
    assert_eq!((ocp, scales), ([F8E4M3::ONE; 2], [3.0]));

    let mut fnuz = [F8E4M3Fnuz::ONE];
    assert!(lowp::scaled_to_fnuz(&[F8E4M3::MAX], &mut [f32::MAX], &mut fnuz).is_err());
}
