//! Literals for any float, complex numbers beside real ones, the bits of floats, and `rsqrt`.

use std::fmt::Debug;

use hip::map::{Expr, Float};
use hip::{Complex32, Complex64, bf16, f16};
use testkit::{Outcome, Test};

use crate::support::{assert_bits, assert_values, from_bits, noise, stream};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        literals_suit_any_float,
        literals_can_come_first,
        complex_numbers_meet_real_ones,
        complex_casts_round_each_part,
        bits_pass_unchanged,
        reciprocal_roots_are_accurate,
    ]
}

fn literals_suit_any_float() -> Outcome {
    fn check<T: Float + Debug + Into<f64>>(round: fn(f64) -> T) -> Outcome {
        let (stream, host) = (stream()?, [-3.7, 0.3, 0.1, 1000.0].map(round));
        let actual = stream.map_new(&stream.upload(&host)?, |x| {
            x.gt(0.1).select(x * 0.5 + 0.1, Expr::<T>::new(0.7) - x)
        })?;
        let rounded = |x: f64| round(x).into();
        let expected = host.map(|x| match x.into() {
            x if x > rounded(0.1) => round(x * 0.5 + rounded(0.1)),
            x => round(rounded(0.7) - x),
        });
        assert_bits("values", &stream.download(&actual)?, &expected);
        Ok(())
    }
    check(f16::from_f64)?;
    check(bf16::from_f64)?;
    check(|x| x as f32)?;
    check(|x| x)
}

fn literals_can_come_first() -> Outcome {
    let (stream, host) = (stream()?, [-3.0f32, 0.25, 40.0]);
    let (a, b) = (
        stream.upload(&host.map(f16::from_f32))?,
        stream.upload(&host.map(bf16::from_f32))?,
    );
    let (a, b) = stream.map_new((&a, &b), |(a, b)| (1.0 - 0.5 * a, 1.0 - 0.5 * b))?;
    let expected = host.map(|x| 1.0 - 0.5 * x);
    assert_eq!(stream.download(&a)?, expected.map(f16::from_f32));
    assert_eq!(stream.download(&b)?, expected.map(bf16::from_f32));
    Ok(())
}

fn complex_numbers_meet_real_ones() -> Outcome {
    let (stream, factors) = (stream()?, [3.0f32, -0.0, 0.1]);
    // A product with `r + 0i` would turn the last one's imaginary part into NaN.
    let host =
        [(1.5, -2.0), (0.3, 7.0), (f32::INFINITY, 1.0)].map(|(re, im)| Complex32::new(re, im));
    let (z, r) = (stream.upload(&host)?, stream.upload(&factors)?);
    let (actual, wide) = stream.map_new((&z, &r), |(z, r)| {
        ([z * r, z * 0.3, z / (r + 2.0)], z.cast::<Complex64>() * 0.3)
    })?;
    let operations: [fn(Complex32, f32) -> Complex32; 3] =
        [|z, r| z * r, |z, _| z * 0.3, |z, r| z / (r + 2.0)];
    for (actual, operation) in actual.iter().zip(operations) {
        let expected = Vec::from_iter((0..3).map(|at| operation(host[at], factors[at])));
        assert_bits("narrow", &stream.download(actual)?, &expected);
    }
    let expected = host.map(|z| Complex64::new(z.re.into(), z.im.into()) * 0.3);
    assert_bits("wide", &stream.download(&wide)?, &expected);
    Ok(())
}

fn complex_casts_round_each_part() -> Outcome {
    let stream = stream()?;
    let host = [(0.1, -1e300), (1e-42, -0.0), (1.0 + 0.5f64.powi(24), 1e-60)]
        .map(|(re, im)| Complex64::new(re, im));
    let (narrow, wide) = stream.map_new(&stream.upload(&host)?, |z| {
        let narrow = z.cast::<Complex32>();
        (narrow, narrow.cast::<Complex64>())
    })?;
    let expected = host.map(|z| Complex32::new(z.re as f32, z.im as f32));
    assert_bits("narrow", &stream.download(&narrow)?, &expected);
    let expected = expected.map(|z| Complex64::new(z.re.into(), z.im.into()));
    assert_bits("wide", &stream.download(&wide)?, &expected);
    Ok(())
}

/// Signalling NaNs and subnormal numbers are among them.
fn bits_pass_unchanged() -> Outcome {
    fn check<T: Float<Unsigned: Debug> + Debug>(infinity: u64) -> Outcome {
        let stream = stream()?;
        let bits = Vec::from_iter(
            [0, 1, infinity, infinity + 1, !0]
                .into_iter()
                .chain((0..60).map(noise)),
        );
        let floats = Vec::from_iter(bits.iter().map(|&it| from_bits::<T>(it)));
        let integers = Vec::from_iter(bits.iter().map(|&it| from_bits::<T::Unsigned>(it)));
        let inputs = (&stream.upload(&floats)?, &stream.upload(&integers)?);
        let (to, from) = stream.map_new(inputs, |(x, bits)| {
            (x.to_bits(), Expr::<T>::from_bits(bits))
        })?;
        assert_bits("to_bits", &stream.download(&to)?, &integers);
        assert_bits("from_bits", &stream.download(&from)?, &floats);
        Ok(())
    }
    check::<f16>(f16::INFINITY.to_bits().into())?;
    check::<bf16>(bf16::INFINITY.to_bits().into())?;
    check::<f32>(f32::INFINITY.to_bits().into())?;
    check::<f64>(f64::INFINITY.to_bits())
}

fn reciprocal_roots_are_accurate() -> Outcome {
    let stream = stream()?;
    let host = [
        0.0,
        -0.0,
        f32::INFINITY,
        -1.0,
        f32::NAN,
        0.3,
        2.0,
        1e30,
        1e-42,
    ];
    let (single, double) = stream.map_new(&stream.upload(&host)?, |x| {
        (x.rsqrt().cast::<f64>(), x.cast::<f64>().rsqrt())
    })?;
    let exact = host.map(|x| 1.0 / f64::from(x).sqrt());
    for (actual, epsilon) in [(single, f32::EPSILON.into()), (double, f64::EPSILON)] {
        let actual = stream.download(&actual)?;
        assert_values("special values", &actual[..5], &exact[..5]);
        for (actual, exact) in actual.into_iter().zip(exact).skip(5) {
            assert!(
                (actual - exact).abs() <= 3.0 * epsilon * exact,
                "{actual} is not {exact}"
            );
        }
    }
    Ok(())
}
