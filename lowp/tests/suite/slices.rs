//! Slice conversion, and quantisation with `f32` scales.

use half::{bf16, f16};
use lowp::{Element, Error, F4E2M1, F8E4M3, F8E4M3Fnuz, F8E5M2, Wide};

use crate::support::{all, bits, codes, on_every_path, values};

#[test]
fn every_source_type_matches_the_scalar_conversion() {
    fn check<W: Wide + Into<f64>>(inputs: Vec<W>) {
        let expected: Vec<_> = inputs.iter().map(|&x| F8E5M2::from_f64(x.into())).collect();
        on_every_path(|path| {
            let mut out = vec![F8E5M2::ZERO; inputs.len()];
            lowp::convert(&inputs, &mut out).unwrap();
            assert!(codes(&out) == codes(&expected), "{path}");
        });
    }
    check((0..=u16::MAX).map(f16::from_bits).collect());
    check((0..=u16::MAX).map(bf16::from_bits).collect());
    check(vec![1.125f64.next_up(), 1.125, 1e300, -1e-300, f64::NAN]);
    for len in (0..70).chain([300_001]) {
        check(values(len));
    }
}

#[test]
fn widening_is_exact() {
    fn check<E: Element>() {
        fn to<E: Element, W: Wide + Default + Into<f64>>() {
            let elements: Vec<E> = all().collect();
            let mut out = vec![W::default(); elements.len()];
            lowp::widen(&elements, &mut out).unwrap();
            for (element, wide) in elements.iter().zip(out) {
                assert_eq!(bits(wide.into() as f32), bits(element.to_f32()));
            }
        }
        on_every_path(|_| {
            [to::<E, f32>, to::<E, f64>, to::<E, f16>, to::<E, bf16>]
                .iter()
                .for_each(|to| to())
        });
    }
    for_each!(element, check());
}

#[test]
fn transcoding_matches_the_scalar_conversion() {
    let ocp: Vec<F8E4M3> = all().collect();
    let mut fnuz = [F8E4M3Fnuz::ZERO; 256];
    lowp::transcode(&ocp, &mut fnuz).unwrap();
    assert_eq!(
        codes(&fnuz),
        ocp.iter()
            .map(|x| x.to_fnuz().to_bits())
            .collect::<Vec<_>>()
    );
}

#[test]
fn scaled_quantisation_follows_the_documented_order() {
    fn check<E: Element>(rows: usize, columns: usize) {
        let inputs = values(rows * columns);
        let (mut scales, mut elements, mut restored) = (Vec::new(), Vec::new(), Vec::new());
        for row in inputs.chunks(columns) {
            let scale = row.iter().fold(0f32, |max, x| max.max(x.abs())) / E::FORMAT.max();
            let quantized = row.iter().map(|x| E::from_f32(x * (1.0 / scale)));
            restored.extend(quantized.clone().map(|element| element.to_f32() * scale));
            elements.extend(quantized);
            scales.push(scale);
        }
        on_every_path(|path| {
            let (mut out, mut back) = (vec![E::default(); inputs.len()], vec![0f32; inputs.len()]);
            let mut out_scales = vec![0.0; rows];
            if rows == 1 {
                out_scales[0] = lowp::quantize_per_tensor(&inputs, &mut out).unwrap();
                lowp::dequantize_per_tensor(&out, out_scales[0], &mut back).unwrap();
            } else {
                lowp::quantize_per_row(&inputs, columns, &mut out, &mut out_scales).unwrap();
                lowp::dequantize_per_row(&out, columns, &out_scales, &mut back).unwrap();
            }
            assert!(
                out_scales == scales && codes(&out) == codes(&elements) && back == restored,
                "{path}"
            );
        });
    }
    for_each!(element, check(1, 1001));
    for_each!(element, check(7, 131));
    check::<F8E4M3>(1, 270_001);
    check::<F8E4M3>(270, 1001);
}

#[test]
fn scaled_quantisation_at_the_extremes() {
    fn quantize<const N: usize>(values: [f32; N]) -> (f32, [u8; N]) {
        let mut out = [F8E4M3::ZERO; N];
        (
            lowp::quantize_per_tensor(&values, &mut out).unwrap(),
            out.map(F8E4M3::to_bits),
        )
    }
    assert_eq!(quantize([]), (1.0, []));
    assert_eq!(quantize([0.0, -0.0]), (1.0, [0, 0x80]));
    assert_eq!(
        quantize([f32::NAN.abs(), f32::NEG_INFINITY, 896.0]),
        (2.0, [0x7F, 0xFF, 0x7E])
    );
    assert_eq!(
        quantize([f32::MIN_POSITIVE / 2.0]),
        (f32::MIN_POSITIVE, [0x30])
    );
    assert_eq!(quantize([f32::MIN]), (f32::MAX / 448.0, [0xFE]));

    for (value, code) in [
        (f32::MAX, 0x7E),
        (-2.0, 0xFE),
        (f32::INFINITY, 0x7F),
        (-f32::NAN.abs(), 0xFF),
    ] {
        for position in 0..33 {
            let (mut inputs, mut expected) = ([0.0; 33], [0; 33]);
            (inputs[position], expected[position]) = (value, code);
            on_every_path(|path| {
                let mut out = [F8E4M3::ONE; 33];
                lowp::quantize_with_scale(&inputs, 1e-35, &mut out).unwrap();
                assert_eq!(codes(&out), expected, "{path}");
            });
        }
    }

    let mut scales = [0.0; 2];
    lowp::quantize_per_row::<f32, F8E4M3>(&[], 0, &mut [], &mut scales).unwrap();
    assert_eq!(scales, [1.0; 2]);
    lowp::dequantize_per_row::<F8E4M3, f32>(&[], 0, &scales, &mut []).unwrap();
}

#[test]
fn bad_arguments_are_refused_and_nothing_is_written() {
    let (mut out, mut scales) = ([F4E2M1::ONE; 4], [9.0; 2]);
    let error = lowp::convert(&[0f32; 3], &mut out).unwrap_err();
    assert_eq!(error.to_string(), "expected 3 outputs, but the slice has 4");
    let error = lowp::quantize_per_row(&[0f32; 4], 3, &mut out, &mut scales).unwrap_err();
    assert_eq!(error.to_string(), "expected 6 values, but the slice has 4");
    let error = lowp::quantize_per_row(&[0f32; 4], usize::MAX, &mut out, &mut scales);
    assert!(matches!(error, Err(Error::TooLarge { .. })));
    assert!(lowp::quantize_per_row(&[0f32; 6], 3, &mut out, &mut scales).is_err());
    assert!(lowp::dequantize_per_row(&out, 2, &scales, &mut [0f32; 5]).is_err());
    for scale in [0.0, -1.0, 1e-40, f32::INFINITY, f32::NAN] {
        let result = lowp::quantize_with_scale(&[0f32; 4], scale, &mut out);
        assert!(matches!(result, Err(Error::Scale(_))));
    }
    assert_eq!((out, scales), ([F4E2M1::ONE; 4], [9.0; 2]));
}

#[test]
fn the_largest_f32_comes_back_finite() {
    fn check<E: Element>() {
        let (mut code, mut back) = ([E::default()], [0f32]);
        let scale = lowp::quantize_per_tensor(&[f32::MAX], &mut code).unwrap();
        lowp::dequantize_per_tensor(&code, scale, &mut back).unwrap();
        let top = f32::MAX.next_down()..=f32::MAX;
        assert!(top.contains(&back[0]), "{}: {back:?}", E::FORMAT.name());
    }
    check::<F8E4M3>();
    check::<F8E4M3Fnuz>();
    check::<F8E5M2>();
    check::<F4E2M1>();
    check::<lowp::MxInt8>();
}
