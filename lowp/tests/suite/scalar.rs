//! The one-byte types.

use std::cmp::Ordering;
use std::num::FpCategory;

use half::{bf16, f16};
use lowp::{
    E8M0, Element, Error, F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, MxInt8,
};

use crate::support::{Oracle, all, bits, magnitudes};

#[test]
fn formats_match_the_specification() {
    fn parameters<E: Element>() -> (u32, u32, u32, i32, i32, f32, bool) {
        let f = E::FORMAT;
        (
            f.bits(),
            f.exponent_bits(),
            f.mantissa_bits(),
            f.bias(),
            f.emax(),
            f.max(),
            f.is_fnuz(),
        )
    }
    assert_eq!(parameters::<F8E4M3>(), (8, 4, 3, 7, 8, 448.0, false));
    assert_eq!(parameters::<F8E5M2>(), (8, 5, 2, 15, 15, 57344.0, false));
    assert_eq!(parameters::<F8E4M3Fnuz>(), (8, 4, 3, 8, 7, 240.0, true));
    assert_eq!(parameters::<F8E5M2Fnuz>(), (8, 5, 2, 16, 15, 57344.0, true));
    assert_eq!(parameters::<F6E2M3>(), (6, 2, 3, 1, 2, 7.5, false));
    assert_eq!(parameters::<F6E3M2>(), (6, 3, 2, 3, 4, 28.0, false));
    assert_eq!(parameters::<F4E2M1>(), (4, 2, 1, 1, 2, 6.0, false));
    assert_eq!(parameters::<MxInt8>(), (8, 1, 6, 1, 0, 127.0 / 64.0, false));
}

#[test]
fn constants() {
    type E = F8E4M3;
    let values = [
        E::MAX,
        E::MIN,
        E::EPSILON,
        E::MIN_POSITIVE,
        E::MAX_SUBNORMAL,
        E::PI,
    ];
    assert_eq!(
        values.map(E::to_f32),
        [448.0, -448.0, 0.125, 1.0 / 64.0, 7.0 / 512.0, 3.25]
    );
    assert_eq!(
        [E::MAX_EXP, E::MIN_EXP, E::MAX_10_EXP, E::MIN_10_EXP],
        [9, -5, 2, -1]
    );
    assert_eq!(
        [F8E5M2::MAX_EXP, F8E5M2::MIN_EXP],
        [f16::MAX_EXP, f16::MIN_EXP]
    );
    assert_eq!(
        [F8E5M2::MAX_10_EXP, F8E5M2::MIN_10_EXP],
        [f16::MAX_10_EXP, f16::MIN_10_EXP]
    );
    assert_eq!(
        [F8E5M2::INFINITY, F8E5M2::NEG_INFINITY].map(F8E5M2::to_bits),
        [0x7C, 0xFC]
    );
    assert_eq!([E::NAN.to_bits(), F8E4M3Fnuz::NAN.to_bits()], [0x7F, 0x80]);
    assert_eq!(
        [F4E2M1::NEG_ZERO, F4E2M1::EPSILON].map(F4E2M1::to_bits),
        [8, 1]
    );
}

#[test]
fn int8_counts_sixty_fourths() {
    for code in 0..=255 {
        assert_eq!(
            MxInt8::from_bits(code).to_f32(),
            f32::from(code as i8) / 64.0
        );
    }
    assert_eq!(MxInt8::from_f32(-2.0).to_bits() as i8, -127);
}

#[test]
fn nan_and_infinity_follow_the_table() {
    fn specials<E: Element>() -> [u8; 4] {
        [
            f32::INFINITY,
            f32::NEG_INFINITY,
            f32::NAN.abs(),
            -f32::NAN.abs(),
        ]
        .map(|value| {
            let code = E::from_f32(value).to_bits();
            assert_eq!(E::from_f64(value.into()).to_bits(), code);
            assert_eq!(E::from_f32_stochastic(value, u32::MAX).to_bits(), code);
            code
        })
    }
    assert_eq!(specials::<F8E4M3>(), [0x7F, 0xFF, 0x7F, 0xFF]);
    assert_eq!(specials::<F8E5M2>(), [0x7C, 0xFC, 0x7F, 0xFF]);
    assert_eq!(specials::<F8E4M3Fnuz>(), [0x80; 4]);
    assert_eq!(specials::<F8E5M2Fnuz>(), [0x80; 4]);
    assert_eq!(specials::<F6E2M3>(), [0x1F, 0x3F, 0x1F, 0x3F]);
    assert_eq!(specials::<F4E2M1>(), [0x7, 0xF, 0x7, 0xF]);
    assert_eq!(specials::<MxInt8>(), [0x7F, 0x81, 0x7F, 0x81]);
}

#[test]
fn f64_rounds_once() {
    fn check<E: Element>() {
        let oracle = Oracle::new::<E>();
        let steps = magnitudes::<E>();
        let ties = steps.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        for tie in ties.chain([1e-300, 1e-46, 1e39, 1e300]) {
            for value in [tie.next_down(), tie, tie.next_up()]
                .into_iter()
                .flat_map(|x| [x, -x])
            {
                assert_eq!(
                    E::from_f64(value).to_bits(),
                    oracle.round(value, true),
                    "{value:e}"
                );
            }
        }
    }
    for_each!(element, check());
    assert_eq!(F8E4M3::from_f64_unsaturated(464.0), F8E4M3::MAX);
    assert!(F8E4M3::from_f64_unsaturated(464f64.next_up()).is_nan());
}

#[test]
fn halves_round_once_and_hold_every_value() {
    let oracle = Oracle::new::<F8E5M2Fnuz>();
    for code in 0..=u16::MAX {
        let (half, brain) = (f16::from_bits(code), bf16::from_bits(code));
        assert_eq!(
            F8E5M2Fnuz::from_f16(half).to_bits(),
            oracle.round(half.into(), true)
        );
        assert_eq!(
            F8E5M2Fnuz::from_bf16(brain).to_bits(),
            oracle.round(brain.into(), true)
        );
    }
    for element in all::<F8E5M2Fnuz>() {
        assert_eq!(bits(element.to_f16().into()), bits(element.into()));
        assert_eq!(bits(element.to_bf16().into()), bits(element.into()));
    }
}

#[test]
fn stochastic_rounding_goes_up_for_its_share_of_random_numbers() {
    fn check<E: Element>() {
        for pair in magnitudes::<E>().windows(2) {
            for sign in [1.0, -1.0] {
                let [low, high] = [pair[0], pair[1]].map(|value| sign * value as f32);
                let round = |value, random| E::from_f32_stochastic(value, random).to_f32();
                assert_eq!([round(low, 0), round(low, u32::MAX)], [low; 2]);
                for eighths in 1..8u32 {
                    let value = low + (high - low) * eighths as f32 / 8.0;
                    let first_up = (8 - eighths) << 29;
                    let rounded = [0, first_up - 1, first_up, u32::MAX].map(|r| round(value, r));
                    assert_eq!(
                        rounded,
                        [low, low, high, high],
                        "{} {value}",
                        E::FORMAT.name()
                    );
                }
            }
        }
        assert_eq!(
            E::from_f32_stochastic(f32::MAX, u32::MAX).to_f32(),
            E::FORMAT.max()
        );
    }
    for_each!(element, check());
}

#[test]
fn flavours_convert_by_value() {
    assert_eq!(F8E4M3::ONE.to_fnuz().to_bits(), 0x40);
    assert_eq!(F8E4M3::MIN.to_fnuz(), F8E4M3Fnuz::MIN);
    assert_eq!(F8E4M3Fnuz::from_ocp(F8E4M3::NEG_ZERO).to_bits(), 0);
    assert!(F8E5M2::INFINITY.to_fnuz().is_nan() && F8E4M3Fnuz::NAN.to_ocp().is_nan());
    assert_eq!(F8E4M3::from_fnuz(F8E4M3Fnuz::from_bits(3)).to_bits(), 2);
    for element in all::<F8E5M2>().filter(|element| element.is_finite()) {
        assert_eq!(element.to_fnuz().to_ocp(), element);
    }
}

#[test]
fn e5m2_behaves_as_the_top_byte_of_f16() {
    let half = |element: F8E5M2| f16::from_bits(u16::from(element.to_bits()) << 8);
    for a in all::<F8E5M2>() {
        assert_eq!(a.classify(), half(a).classify());
        assert_eq!(a.is_sign_negative(), half(a).is_sign_negative());
        assert_eq!(bits(a.signum().into()), bits(half(a).signum().into()));
        for b in all::<F8E5M2>() {
            assert_eq!(a.partial_cmp(&b), half(a).partial_cmp(&half(b)));
            assert_eq!(a.total_cmp(&b), half(a).total_cmp(&half(b)));
            assert_eq!(a == b, half(a) == half(b));
        }
    }
}

#[test]
fn signs_and_extremes() {
    type E = F8E4M3Fnuz;
    assert_eq!([(-E::ZERO).to_bits(), E::NAN.abs().to_bits()], [0, 0x80]);
    assert_eq!(
        [E::MIN.abs(), E::MAX.copysign(E::NEG_ONE)],
        [E::MAX, E::MIN]
    );
    assert_eq!(
        [
            E::NAN.max(E::ONE),
            E::ONE.min(E::NAN),
            E::MAX.clamp(E::ZERO, E::ONE)
        ],
        [E::ONE; 3]
    );
    assert!(E::NAN.clamp(E::ZERO, E::ONE).is_nan());
    assert_eq!(E::NAN.total_cmp(&E::MAX), Ordering::Greater);
    assert_eq!(F4E2M1::from_f32(0.5).classify(), FpCategory::Subnormal);
}

#[test]
fn arithmetic_rounds_once() {
    let oracle = Oracle::new::<F8E5M2>();
    let finite = all::<F8E5M2>().filter(|element| element.is_finite() && element.to_f32() != 0.0);
    for a in finite.clone() {
        for b in finite.clone() {
            let (x, y) = (a.to_f64(), b.to_f64());
            let exact = [x + y, x - y, x * y, x / y, x % y].map(|value| oracle.round(value, true));
            assert_eq!(
                [a + b, a - b, a * b, a / b, a % b].map(F8E5M2::to_bits),
                exact
            );
        }
    }
}

#[test]
fn text_round_trips() {
    fn check<E: Element>() {
        for element in all::<E>().filter(|element| element.to_f32() != -2.0) {
            let parsed: E = element.to_string().parse().unwrap();
            assert_eq!(bits(parsed.to_f32()), bits(element.to_f32()));
        }
    }
    for_each!(element, check());
    for scale in (0..=255).map(E8M0::from_bits) {
        assert_eq!(
            scale.to_string().parse::<E8M0>().unwrap().to_bits(),
            scale.to_bits()
        );
    }
    let max = F8E4M3::MAX;
    assert_eq!(
        format!("{max:6.1} {max:?} {max:e} {max:#x} {max:b}"),
        " 448.0 448.0 4.48e2 0x7e 1111110"
    );
}

#[test]
fn text_that_cannot_be_held_is_refused() {
    assert_eq!("-1e999".parse(), Ok(F8E4M3::MIN));
    assert!(matches!("1,5".parse::<F8E4M3>(), Err(Error::Parse(_))));
    assert_eq!(
        "nan".parse::<F4E2M1>().unwrap_err().to_string(),
        "F4E2M1 cannot hold NaN"
    );
    assert_eq!(
        "inf".parse::<F8E4M3>().unwrap_err().to_string(),
        "F8E4M3 cannot hold inf"
    );
    assert_eq!(
        "-2".parse::<E8M0>().unwrap_err().to_string(),
        "E8M0 cannot hold -2"
    );
}

#[test]
fn e8m0() {
    let inputs = [
        1.0,
        1.49,
        1.5,
        0.0,
        -0.0,
        f32::MAX,
        f32::MIN_POSITIVE / 2.0,
        -1.0,
        f32::INFINITY,
    ];
    assert_eq!(
        inputs.map(|x| E8M0::from_f32(x).to_bits()),
        [127, 127, 128, 0, 0, 254, 0, 255, 255]
    );
    for exponent in -127..=127 {
        let scale = E8M0::from_exponent(exponent);
        assert_eq!(
            (scale.exponent(), scale.recip().exponent()),
            (Some(exponent), Some(-exponent))
        );
    }
    assert_eq!(
        [i32::MIN, i32::MAX].map(E8M0::from_exponent),
        [E8M0::MIN, E8M0::MAX]
    );
    assert_eq!(E8M0::NAN.recip().exponent(), None);
}
