//! Casts between all the real types.

use hip::map::{Real, index};
use hip::quantize::Narrow;
use hip::{Matrix, Stream, bf16, f16};
use lowp::{F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, MxInt8};
use testkit::{Outcome, Test};

use crate::support::{assert_bits, assert_values, from_bits, noise, stream};

/// Checks a cast from the type `$from` to each primitive, as a function of the values to start from.
macro_rules! from {
    ($from:ty) => {
        from!($from: a i8, b u8, c i16, d u16, e i32, f u32, g i64, h u64; x f32, y f64)
    };
    ($from:ty: $($($name:ident $to:ty),*);*) => {
        |edges| {
            let stream = stream()?;
            let values: Vec<$from> = edges.iter().map(|&edge| edge as $from).collect();
            $($(let mut $name = stream.zeros::<$to>(values.len())?;)*)*
            stream.map(&stream.upload(&values)?, ($(($(&mut $name),*)),*), |value| {
                ($(($(value.cast::<$to>()),*)),*)
            })?;
            $($(
                let expected: Vec<$to> = values.iter().map(|&value| value as $to).collect();
                assert_values(stringify!($to), &stream.download(&$name)?, &expected);
            )*)*
            Ok(())
        }
    };
}

type Check = fn(&[f64]) -> Outcome;

pub(crate) fn tests() -> Vec<Test> {
    let primitives: [(&str, Check); 8] = [
        ("i8", from!(i8)),
        ("u16", from!(u16)),
        ("i32", from!(i32)),
        ("u32", from!(u32)),
        ("i64", from!(i64)),
        ("u64", from!(u64)),
        ("f32", from!(f32)),
        ("f64", from!(f64)),
    ];
    let as_rust_does = primitives.map(|(name, check)| {
        Test::new(format!("casts::from_{name}"), move || {
            check(&Vec::from_iter(edges()))
        })
    });
    let others = testkit::tests![halves_round_once, narrow_types_match_lowp];
    as_rust_does.into_iter().chain(others).collect()
}

/// Each power of two in reach, its neighbours, and what is not a number.
fn edges() -> impl Iterator<Item = f64> {
    let powers = (-2..66).map(|exponent| 2f64.powi(exponent));
    let near = powers.flat_map(|power| [power - 1.0, power.next_down(), power, power + 0.5]);
    near.chain([1e300, 1e-300, f64::INFINITY, f64::NAN])
        .flat_map(|value| [value, -value])
}

/// Checks every finite value, the ties between them, and the doubles next to those ties.
fn check_half<H: Real + std::fmt::Debug>(
    stream: &Stream,
    widen: fn(H) -> f64,
    narrow: fn(f32) -> H,
    finite: u64,
) -> Outcome {
    let step = if testkit::under_runner() { 61 } else { 1 };
    let (mut wide, mut expected) = (Vec::new(), Vec::<H>::new());
    for code in (0..finite - 1)
        .step_by(step)
        .flat_map(|code| [code, code | 0x8000])
    {
        let (low, high) = (widen(from_bits(code)), widen(from_bits(code + 1)));
        let tie = (low + high) / 2.0;
        wide.extend([
            low,
            f64::from_bits(tie.to_bits() - 1),
            tie,
            f64::from_bits(tie.to_bits() + 1),
        ]);
        expected.extend([code, code, code + code % 2, code + 1].map(from_bits::<H>));
    }
    for value in [f32::MAX, f32::NEG_INFINITY, f32::MIN_POSITIVE / 1e6] {
        wide.push(value.into());
        expected.push(narrow(value));
    }
    let (mut rounded, mut back) = (
        stream.zeros::<H>(wide.len())?,
        stream.zeros::<f64>(wide.len())?,
    );
    stream.map(&stream.upload(&wide)?, (&mut rounded, &mut back), |x| {
        (x.cast(), x.cast::<H>().cast())
    })?;
    assert_bits("rounded", &stream.download(&rounded)?, &expected);
    assert_bits(
        "widened",
        &stream.download(&back)?,
        &Vec::from_iter(expected.into_iter().map(widen)),
    );
    Ok(())
}

fn halves_round_once() -> Outcome {
    let stream = stream()?;
    check_half(&stream, f16::to_f64, f16::from_f32, 0x7C00)?;
    check_half(&stream, bf16::to_f64, bf16::from_f32, 0x7F80)
}

fn check_narrow<E: Narrow>(stream: &Stream) -> Outcome {
    let codes: Vec<E> = (0..=255).map(from_bits).collect();
    let ties = codes
        .windows(2)
        .map(|pair| (pair[0].to_f32() + pair[1].to_f32()) / 2.0);
    let mut singles: Vec<f32> = ties
        .flat_map(|tie| [tie.next_down(), tie, tie.next_up()])
        .collect();
    singles.extend(
        [0.0, f32::MAX, f32::INFINITY, f32::NAN]
            .iter()
            .flat_map(|&x| [x, -x]),
    );
    singles.extend((singles.len()..1024).map(|at| from_bits::<f32>(noise(at as u64))));
    let doubles: Vec<f64> = singles
        .iter()
        .map(|&x| f64::from_bits(f64::from(x).to_bits() ^ u64::from(x.is_normal())))
        .collect();

    let single = Matrix::from_slice(stream, [4, 256], &singles)?;
    let double = Matrix::from_slice(stream, [4, 256], &doubles)?;
    let [mut from_single, mut from_double] = [
        Matrix::<E>::zeros(stream, 4, 256)?,
        Matrix::zeros(stream, 4, 256)?,
    ];
    let mut widened = Matrix::<f32>::zeros(stream, 4, 256)?;
    let inputs = (&single, &double, &stream.upload(&codes)?);
    stream.map(
        inputs,
        (&mut from_single, &mut from_double, &mut widened),
        |(single, double, code)| {
            (
                single.cast(),
                double.cast(),
                index(0).eq(0).select(code.cast(), 0.0f32),
            )
        },
    )?;
    let name = E::FORMAT.name();
    assert_bits(
        name,
        &stream.download(&from_single)?,
        &Vec::from_iter(singles.into_iter().map(E::from_f32)),
    );
    assert_bits(
        name,
        &stream.download(&from_double)?,
        &Vec::from_iter(doubles.into_iter().map(E::from_f64)),
    );
    assert_bits(
        name,
        &stream.download(widened.row(0)?)?,
        &Vec::from_iter(codes.into_iter().map(E::to_f32)),
    );
    Ok(())
}

fn narrow_types_match_lowp() -> Outcome {
    let stream = stream()?;
    check_narrow::<F8E4M3>(&stream)?;
    check_narrow::<F8E5M2>(&stream)?;
    check_narrow::<F8E4M3Fnuz>(&stream)?;
    check_narrow::<F8E5M2Fnuz>(&stream)?;
    check_narrow::<F6E2M3>(&stream)?;
    check_narrow::<F6E3M2>(&stream)?;
    check_narrow::<F4E2M1>(&stream)?;
    check_narrow::<MxInt8>(&stream)
}
