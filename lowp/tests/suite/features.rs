//! Support for other crates' traits.

#[cfg(feature = "bytemuck")]
#[test]
fn any_byte_is_a_value() {
    use crate::support::{bits, on_every_path};
    use lowp::{Element, PackedVec};

    fn check<E: Element>() {
        let bytes: Vec<u8> = (0..=255).collect();
        let raw: &[E] = bytemuck::cast_slice(&bytes);
        let clean: Vec<E> = bytes.iter().map(|&byte| E::from_bits(byte)).collect();
        on_every_path(|_| {
            let mut out = [0f32; 256];
            lowp::widen(raw, &mut out).unwrap();
            assert!(
                out.map(bits)
                    .into_iter()
                    .eq(clean.iter().map(|x| bits(x.to_f32())))
            );
            assert_eq!(
                PackedVec::from_slice(raw).as_bytes(),
                crate::packing::bit_stream(&clean)
            );
        });
    }
    for_each!(element, check());
    assert_eq!(
        bytemuck::bytes_of(&lowp::MxBlock::<lowp::F4E2M1>::default()).len(),
        33
    );
}

#[cfg(feature = "serde")]
#[test]
fn serde_round_trips_and_validates() {
    use lowp::{F4E2M1, F6E2M3, F6E3M2, MxBlock, MxMatrix, MxVector, PackedVec};
    use serde::{Serialize, de::DeserializeOwned};

    fn round_trip<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(
        value: T,
    ) -> String {
        let text = serde_json::to_string(&value).unwrap();
        assert_eq!(serde_json::from_str::<T>(&text).unwrap(), value);
        text
    }
    fn refused<T: DeserializeOwned>(text: &str, cause: &str) {
        let error = serde_json::from_str::<T>(text).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let values = crate::support::values(66);
    assert_eq!(round_trip(F4E2M1::MIN), "15");
    refused::<F4E2M1>("16", "the codes of F4E2M1 end at 15");
    round_trip(MxBlock::<F4E2M1>::quantize(&[3.0; 32]));
    round_trip(PackedVec::from_slice(&[F6E2M3::MAX; 5]));
    let vector = round_trip(MxVector::<F6E2M3>::quantize(&values));
    refused::<PackedVec<F6E2M3>>(&vector, "number of scales is 3");

    let text = round_trip(MxMatrix::<F6E2M3>::quantize(&values, 2, 33).unwrap());
    refused::<MxMatrix<F6E3M2>>(&text, "element type is F6E2M3, not F6E3M2");
    refused::<MxVector<F6E2M3>>(&text, "number of rows is 2");
    refused::<MxMatrix<F6E2M3>>(
        &text.replace(r#""version":1"#, r#""version":2"#),
        "version is 2",
    );
    refused::<MxMatrix<F6E2M3>>(&text.replace(r#""rows":2"#, r#""rows":3"#), "element bytes");
}

#[cfg(feature = "num-traits")]
#[test]
fn num_traits_serve_generic_code() {
    use lowp::{E8M0, Error, F6E3M2, F8E4M3};
    use num_traits::{AsPrimitive, Bounded, Num, ToPrimitive, cast};

    fn squares<T: Num + Copy>(values: [T; 2]) -> T {
        values
            .iter()
            .fold(T::zero(), |sum, &value| sum + value * value)
    }
    assert_eq!(
        squares([2, 3].map(|n| cast::<i32, F8E4M3>(n).unwrap())).to_i32(),
        Some(13)
    );
    assert_eq!(AsPrimitive::<F6E3M2>::as_(1000u32), F6E3M2::max_value());
    assert_eq!(AsPrimitive::<i8>::as_(F8E4M3::MIN), i8::MIN);
    assert_eq!((F8E4M3::NAN.to_i32(), E8M0::MAX.to_u64()), (None, None));
    assert_eq!(F8E4M3::from_str_radix("1", 10), Ok(F8E4M3::ONE));
    assert_eq!(F8E4M3::from_str_radix("1", 16), Err(Error::Radix(16)));
}
