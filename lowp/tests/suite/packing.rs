//! Dense storage.

use lowp::{Element, Error, F4E2M1, F6E2M3, PackedVec};

use crate::support::{codes, on_every_path, random};

/// Packs one bit at a time.
pub(crate) fn bit_stream<E: Element>(elements: &[E]) -> Vec<u8> {
    let bits: Vec<u8> = elements
        .iter()
        .flat_map(|element| (0..E::FORMAT.bits()).map(|bit| element.to_bits() >> bit & 1))
        .collect();
    bits.chunks(8)
        .map(|byte| byte.iter().rfold(0, |high, bit| high << 1 | bit))
        .collect()
}

#[test]
fn elements_form_a_little_endian_bit_stream() {
    fn check<E: Element>(len: usize) {
        let elements: Vec<_> = random()
            .take(len)
            .map(|bits| E::from_bits(bits as u8))
            .collect();
        let expected = bit_stream(&elements);
        on_every_path(|path| {
            let (mut bytes, mut back) = (vec![0xFF; expected.len()], vec![E::default(); len]);
            lowp::pack(&elements, &mut bytes).unwrap();
            lowp::unpack(&bytes, &mut back).unwrap();
            assert!(
                bytes == expected && codes(&back) == codes(&elements),
                "{path}, {len}"
            );
        });
        let packed = PackedVec::from_slice(&elements);
        assert!(packed.as_bytes() == expected && packed == elements.iter().copied().collect());
        assert!(PackedVec::from_bytes(len, &expected).unwrap() == packed);
        assert!(codes(&packed.iter().collect::<Vec<_>>()) == codes(&packed.to_vec()));
        assert!(packed.get(len).is_none());
    }
    for len in (0..70).chain([255, 256, 1000]) {
        for_each!([F8E4M3 F6E3M2 F4E2M1], check(len));
    }
    for_each!([F6E2M3 F4E2M1], check(270_001));
}

#[test]
fn setting_an_element_leaves_its_neighbours() {
    for index in 0..9 {
        let mut elements = [F6E2M3::MIN; 9];
        let mut packed = PackedVec::from_slice(&elements);
        elements[index] = F6E2M3::from_bits(0b010010);
        packed.set(index, elements[index]);
        assert_eq!(packed.as_bytes(), bit_stream(&elements));
    }
}

#[test]
fn bad_bytes_are_refused() {
    let error = lowp::pack(&[F6E2M3::ONE; 5], &mut [0; 3]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "expected 4 packed bytes, but the slice has 3"
    );
    assert!(lowp::unpack(&[0; 3], &mut [F4E2M1::ONE; 4]).is_err());
    assert!(matches!(
        PackedVec::<F4E2M1>::from_bytes(1, &[0x11]),
        Err(Error::Padding { .. })
    ));
    assert!(matches!(
        PackedVec::<F6E2M3>::from_bytes(usize::MAX, &[]),
        Err(Error::Length { .. })
    ));
}
