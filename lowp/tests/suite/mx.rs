//! MX blocks, vectors and matrices.

use half::bf16;
use lowp::{
    E8M0, Error, F4E2M1, F6E2M3, F8E4M3, MxBlock, MxElement, MxMatrix, MxVector, ScaleRule,
};

use crate::packing::bit_stream;
use crate::support::{Oracle, bits, codes, on_every_path, random, values};

const RULES: [ScaleRule; 2] = [ScaleRule::Ocp, ScaleRule::RoundUp];

/// Finds the scale by trying each in turn.
fn search_scale<E: MxElement>(rule: ScaleRule, amax: f64) -> i32 {
    let fits = |&exponent: &i32| match rule {
        ScaleRule::Ocp => amax < 2f64.powi(exponent + E::FORMAT.emax() + 1),
        _ => amax <= 2f64.powi(exponent) * f64::from(E::FORMAT.max()),
    };
    (-127..127).find(fits).unwrap_or(127)
}

#[test]
fn blocks_follow_the_rules_over_the_whole_range() {
    fn check<E: MxElement>() {
        let oracle = Oracle::new::<E>();
        let (mut random, max) = (random(), E::FORMAT.max().to_bits() & 0x7F_FFFF);
        for (exponent, mantissa) in
            (0..255).flat_map(|e| [0, max, max + 1, 0x7F_FFFF].map(|m| (e, m)))
        {
            let amax = f32::from_bits(exponent << 23 | mantissa);
            let mut inputs = [-amax; 32];
            inputs[1..].fill_with(|| {
                amax * (random.next().unwrap() as i32 as f32 / 2f32.powi(31)).powi(5)
            });
            for rule in RULES {
                let block = MxBlock::<E>::quantize_with(&inputs, rule);
                let scale = search_scale::<E>(rule, amax.into());
                assert_eq!(block.scale().exponent(), Some(scale), "{rule:?} {amax:e}");
                let expected = inputs.map(|x| oracle.round(f64::from(x) / 2f64.powi(scale), true));
                assert_eq!(codes(block.elements()), expected, "{rule:?} {amax:e}");
                on_every_path(|path| {
                    let same = MxVector::<E>::quantize_with(&inputs, rule)
                        .block(0)
                        .unwrap();
                    assert_eq!(same.scale(), block.scale(), "{path} {rule:?} {amax:e}");
                    assert_eq!(codes(same.elements()), expected, "{path} {rule:?} {amax:e}");
                });
            }
        }
    }
    for_each!(mx, check());
}

#[test]
fn a_block_with_nan_or_infinity_is_all_nan() {
    fn check<E: MxElement>() {
        for (special, rule) in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY]
            .into_iter()
            .flat_map(|x| RULES.map(|r| (x, r)))
        {
            let mut inputs = [-1.0; 96];
            inputs[40] = special;
            on_every_path(|_| {
                let vector = MxVector::<E>::quantize_with(&inputs, rule);
                let block = vector.block(1).unwrap();
                assert_eq!(
                    (block.scale().to_bits(), codes(block.elements())),
                    (0xFF, vec![0; 32])
                );
                for (i, value) in vector.dequantize().into_iter().enumerate() {
                    assert_eq!(bits(value), bits(if i / 32 == 1 { f32::NAN } else { -1.0 }));
                }
            });
        }
    }
    for_each!(mx, check());
}

#[test]
fn a_matrix_is_its_padded_blocks_in_order() {
    fn check<E: MxElement>(rows: usize, columns: usize, rule: ScaleRule) {
        let mut inputs = values(rows * columns);
        inputs
            .iter_mut()
            .zip(random())
            .take(2000)
            .skip(500)
            .for_each(|(x, bits)| *x = f32::from_bits(bits));
        let (mut blocks, mut restored) = (Vec::new(), Vec::new());
        for values in inputs.chunks(columns.max(1)).flat_map(|row| row.chunks(32)) {
            let padded = std::array::from_fn(|i| values.get(i).copied().unwrap_or(0.0));
            let block = MxBlock::<E>::quantize_with(&padded, rule);
            restored.extend(block.dequantize().map(bits).iter().take(values.len()));
            blocks.push(block);
        }
        let scales: Vec<_> = blocks.iter().map(|block| block.scale().to_bits()).collect();
        let bytes: Vec<_> = blocks
            .iter()
            .flat_map(|block| bit_stream(block.elements()))
            .collect();
        let expected = MxMatrix::<E>::from_bytes(rows, columns, &bytes, &scales).unwrap();
        on_every_path(|path| {
            let mut matrix =
                MxMatrix::<E>::quantize(&vec![-1f32; inputs.len()], rows, columns).unwrap();
            matrix.requantize(&inputs, rule).unwrap();
            assert!(
                matrix.element_bytes() == bytes && matrix.scale_bytes() == scales,
                "{path} {rows} x {columns}"
            );
            assert!(
                matrix
                    .dequantize()
                    .into_iter()
                    .map(bits)
                    .eq(restored.iter().copied()),
                "{path}"
            );
        });
        for (i, &value) in restored.iter().enumerate().step_by(7) {
            assert_eq!(
                expected.get(i / columns, i % columns).map(bits),
                Some(value)
            );
        }
        assert!(expected.get(rows, 0).is_none() && expected.get(0, columns).is_none());
        assert!(
            expected.block(rows, 0).is_none() && expected.block(0, columns.div_ceil(32)).is_none()
        );
    }
    for (rows, columns) in [
        (0, 0),
        (0, 5),
        (5, 0),
        (1, 1),
        (3, 31),
        (3, 32),
        (4, 33),
        (1, 3001),
        (5, 600),
        (9, 256),
    ] {
        for rule in RULES {
            for_each!(mx, check(rows, columns, rule));
        }
    }
    check::<F6E2M3>(1, 200_001, ScaleRule::Ocp);
    check::<F4E2M1>(201, 1001, ScaleRule::Ocp);
    check::<F8E4M3>(2, 66_001, ScaleRule::Ocp);
}

#[test]
fn other_wide_types_go_through_f32() {
    let brains: Vec<_> = values(100).into_iter().map(bf16::from_f32).collect();
    let floats: Vec<f32> = brains.iter().map(|&x| x.into()).collect();
    let vector = MxVector::<F8E4M3>::quantize(&brains);
    assert_eq!(vector, MxVector::quantize(&floats));
    let mut out = [bf16::ZERO; 100];
    vector.dequantize_into(&mut out).unwrap();
    assert_eq!(out.map(f32::from)[..], vector.dequantize());
}

#[test]
fn a_product_out_of_range_is_infinite() {
    assert_eq!(
        MxBlock::new(E8M0::MAX, [F4E2M1::MIN; 32]).dequantize(),
        [f32::NEG_INFINITY; 32]
    );
}

#[test]
fn bad_parts_are_refused() {
    type Matrix = MxMatrix<F6E2M3>;
    let message = |result: Result<Matrix, Error>| result.unwrap_err().to_string();
    assert_eq!(
        message(Matrix::quantize(&[0f32; 5], 2, 3)),
        "expected 6 values, but the slice has 5"
    );
    assert_eq!(
        message(Matrix::from_bytes(2, 3, &[0; 64], &[0; 2])),
        "expected 48 element bytes, but the slice has 64"
    );
    assert_eq!(
        message(Matrix::from_bytes(2, 3, &[0; 48], &[0])),
        "expected 2 scale bytes, but the slice has 1"
    );
    for (rows, columns) in [(usize::MAX, 1), (1, usize::MAX)] {
        assert!(matches!(
            Matrix::from_bytes(rows, columns, &[], &[]),
            Err(Error::TooLarge { .. })
        ));
    }
    for bit in 0..24 * 8 {
        let mut bytes = [0; 48];
        bytes[24 + bit / 8] = 1 << (bit % 8);
        let result = Matrix::from_bytes(2, 3, &bytes, &[0; 2]);
        assert_eq!(
            matches!(result, Err(Error::Padding { row: 1, .. })),
            bit >= 18
        );
    }
    let mut vector = MxVector::<F4E2M1>::quantize(&[1f32; 3]);
    assert!(vector.requantize(&[2f32; 4], ScaleRule::Ocp).is_err());
    assert!(vector.dequantize_into(&mut [0f32; 4]).is_err());
    assert_eq!(vector.dequantize(), [1.0; 3]);
}
