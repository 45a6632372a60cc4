//! Damaged text and damaged serialised values.

use lowp::{E8M0, Element};

#[test]
fn fuzz_numbers() {
    /// What is read can be written, and reads the same again.
    fn read<E: Element>(text: &str, accepted: &mut bool) {
        if let Ok(value) = text.parse::<E>() {
            let again: E = value.to_string().parse().unwrap();
            assert!(again == value || value.to_f32().is_nan());
            *accepted = true;
        }
    }

    let seeds = ["-1.5e-3", "448", "+.25E+310", "NaN", "-infinity"];
    fuzz::run(&seeds, fuzz::SMALL, |bytes| {
        let text = String::from_utf8_lossy(bytes);
        let mut accepted = text.parse::<E8M0>().is_ok();
        for_each!(element, read(&text, &mut accepted));
        accepted
    });
}

#[cfg(feature = "serde")]
#[test]
fn fuzz_containers() {
    use lowp::{F4E2M1, F6E2M3, MxBlock, MxMatrix, MxVector, PackedVec};
    use serde_json::{from_slice, to_vec};

    let values = [0.5f32, -3.0, 7.0, 1e9];
    let seeds = [
        to_vec(&MxMatrix::<F4E2M1>::quantize(&values, 2, 2).unwrap()),
        to_vec(&MxMatrix::<F4E2M1>::quantize::<f32>(&[], 0, 5).unwrap()),
        to_vec(&MxMatrix::<F4E2M1>::quantize::<f32>(&[], 5, 0).unwrap()),
        to_vec(&MxVector::<F6E2M3>::quantize(&values)),
        to_vec(&PackedVec::from_slice(&[F6E2M3::MAX; 5])),
        to_vec(&MxBlock::<F4E2M1>::quantize(&[3.0; 32])),
    ];
    fuzz::run(&seeds.map(Result::unwrap), fuzz::SMALL, |text| {
        let matrix = from_slice(text).map(|read: MxMatrix<F4E2M1>| {
            let last = read.get(read.rows().wrapping_sub(1), read.columns().wrapping_sub(1));
            assert_eq!(read.dequantize().is_empty(), last.is_none());
        });
        let vector = from_slice(text)
            .map(|read: MxVector<F6E2M3>| assert_eq!(read.dequantize().len(), read.len()));
        let packed =
            from_slice(text).map(|read: PackedVec<F6E2M3>| assert!(read.iter().eq(read.to_vec())));
        let block = from_slice(text).map(|read: MxBlock<F4E2M1>| _ = read.dequantize());
        [matrix, vector, packed, block].iter().any(Result::is_ok)
    });
}
