//! Hard inputs, judged by NumPy.

use hip::map::{Expr, Float, Number, Sum};
use hip::quantize::{quantize_with_scale, scaled_to_fnuz, scaled_to_ocp};
use hip::{Complex, Complex64, ErrorKind, Matrix, bf16, f16};
use lowp::{F8E4M3, F8E4M3Fnuz};
use rocm_reference::hard::{SIZES, Structure, Values};
use rocm_reference::{Scalar, ndarray::Array1};
use testkit::{Outcome, Test, assert_error, numpy};

use crate::support::{assert_values, stream};

pub(crate) fn tests() -> Vec<Test> {
    vec![
        Test::new("hard::quotients::c32", quotients::<f32>),
        Test::new("hard::quotients::c64", quotients::<f64>),
        Test::new("hard::complex_functions::c32", complex_functions::<f32>),
        Test::new("hard::complex_functions::c64", complex_functions::<f64>),
        Test::new("hard::functions::f16", functions::<f16>),
        Test::new("hard::functions::bf16", functions::<bf16>),
        Test::new("hard::functions::f32", functions::<f32>),
        Test::new("hard::functions::f64", functions::<f64>),
        Test::new("hard::reductions::f16", reductions::<f16>),
        Test::new("hard::reductions::f32", reductions::<f32>),
        Test::new("hard::reductions::f64", reductions::<f64>),
        Test::new("hard::integer_sums", integer_sums),
        Test::new(
            "hard::scaled_fp8_changes_flavour",
            scaled_fp8_changes_flavour,
        ),
        Test::new("hard::scales_that_the_host_refuses", odd_scales),
        Test::new("hard::matrices_have_the_rank_that_they_claim", ranks),
        Test::new("hard::the_judge_can_fail", the_judge_can_fail),
    ]
}

/// Eight values of each family.
fn some<T: Scalar>(families: impl IntoIterator<Item = Values>, seed: u64) -> Vec<T> {
    let arrays = families.into_iter().map(|family| family.array(8, seed));
    arrays.flat_map(Array1::into_iter).collect()
}

fn quotients<R: Float>() -> Outcome
where
    Complex<R>: Number + Scalar,
{
    let stream = stream()?;
    let [mut a, mut b] = [1, 2].map(|seed| some::<Complex<R>>(Values::FINITE, seed));
    a.push(Scalar::narrow(Complex64::new(3e-24, 4e-24)));
    b.push(Scalar::narrow(1e-24));
    let above = Matrix::from_slice(&stream, [a.len(), 1], &a)?;
    let mut ratios = Matrix::zeros(&stream, a.len(), b.len())?;
    stream.map((&above, &stream.upload(&b)?), &mut ratios, |(a, b)| a / b)?;
    let ratios = stream.download(&ratios)?;
    numpy!(ratios, a, b; "
        want = (a[:, None] / b).ravel()
        close(ratios, want, 4 * u * abs(want))")
}

fn complex_functions<R: Float>() -> Outcome
where
    Complex<R>: Number + Scalar,
{
    let stream = stream()?;
    let mut z = some::<Complex<R>>(Values::FINITE, 1);
    let edge = Complex::<R>::LARGEST.ln() + 1.0;
    z.extend(
        [(edge, 1.5), (edge, 0.0), (-edge, 1.0)]
            .map(|(re, im)| Complex::<R>::narrow(Complex64::new(re, im))),
    );
    let (mut exp, mut ln) = (stream.zeros(z.len())?, stream.zeros(z.len())?);
    stream.map(&stream.upload(&z)?, [&mut exp, &mut ln], |z| {
        [z.exp(), z.ln()]
    })?;
    numpy!(z, exp = stream.download(&exp)?, ln = stream.download(&ln)?; "
        for part in np.real, np.imag:
            close(part(exp), part(np.exp(z)), 8 * u * abs(part(np.exp(z))))
            close(part(ln), part(np.log(z)), 8 * u * (1 + abs(part(np.log(z)))))")
}

/// The bound is OpenCL's for its least accurate function, which the device libraries keep.
fn functions<T: Float + Scalar>() -> Outcome {
    let stream = stream()?;
    let [x, y] = [1, 2].map(|seed| some::<T>(Values::all(), seed));
    let y = Vec::from_iter(y.iter().cycle().step_by(7).take(x.len()).copied());
    let operands = [&stream.upload(&x)?, &stream.upload(&y)?];
    macro_rules! judge {
        ($($method:ident($($y:ident)?) $numpy:literal),*) => {{
            let mut results = [$($numpy),*].map(|_| stream.zeros::<T>(x.len()).unwrap());
            stream.map(operands, results.each_mut(), |[x, _other]: [Expr<T>; 2]| {
                [$(x.$method($({ let $y = _other; $y })?)),*]
            })?;
            for (result, want) in results.iter().zip([$($numpy),*]) {
                let code = format!("close(got, {want}, 32 * u * abs({want}))");
                numpy!(got = stream.download(result)?, x, y; code)?;
            }
        }};
    }
    judge!(sqrt() "np.sqrt(x)", cbrt() "np.cbrt(x)", exp() "np.exp(x)", exp2() "np.exp2(x)",
        exp_m1() "np.expm1(x)", ln() "np.log(x)", ln_1p() "np.log1p(x)", log2() "np.log2(x)",
        log10() "np.log10(x)", sin() "np.sin(x)", cos() "np.cos(x)", tan() "np.tan(x)",
        asin() "np.arcsin(x)", acos() "np.arccos(x)", atan() "np.arctan(x)", sinh() "np.sinh(x)",
        cosh() "np.cosh(x)", tanh() "np.tanh(x)");
    judge!(erf() "scipy.special.erf(double(x))",
        normal_quantile() "scipy.special.ndtri(double(x))", powf(y) "x ** y", atan2(y) "np.arctan2(x, y)", hypot(y) "np.hypot(x, y)");
    Ok(())
}

fn reductions<T: Float + Scalar>() -> Outcome {
    let stream = stream()?;
    for (family, len) in Values::all().zip(SIZES.into_iter().rev()) {
        let x = family.array::<T, _>(len, 4).to_vec();
        let on_device = &stream.upload(&x)?;
        let ends = [stream.min(on_device)?, stream.max(on_device)?];
        let places = vec![stream.argmin(on_device)?, stream.argmax(on_device)?];
        // Partial sums of the largest values may overflow, as they do in NumPy.
        numpy!(x, ends, places, total = [stream.sum(on_device)?]; "
            close(ends, [x.min(), x.max()])
            assert list(places) == [x.argmin(), x.argmax()]
            if not max(largest, 1e38) < abs(x).sum() < np.inf:
                close(total[0], x.sum(), len(x) * min(u, 2.0**-24) * abs(x).sum())")?;
    }
    Ok(())
}

fn integer_sums() -> Outcome {
    let stream = stream()?;
    let bytes = stream.upload(&[200u8, 100])?;
    assert_error(
        stream.sum(&bytes),
        ErrorKind::Overflow,
        &["does not fit u8", "cast"],
    );
    assert_eq!(stream.sum(bytes.slice(..1)?)?, 200);
    assert_eq!(stream.reduce(Sum, &bytes, |x| x.cast::<u32>())?, 300);
    let on_device = stream.reduce_into(Sum, &bytes, &mut stream.zeros(1)?, |x| x);
    assert_error(on_device, ErrorKind::Overflow, &["could overflow u8"]);

    let words = stream.upload(&[i32::MIN, -1, 2])?;
    assert_eq!(stream.sum(&words)?, i32::MIN + 1);
    assert_error(stream.sum(words.slice(..2)?), ErrorKind::Overflow, &["i32"]);
    Ok(())
}

fn scaled_fp8_changes_flavour() -> Outcome {
    let stream = stream()?;
    let codes = Vec::from_iter((0..=u8::MAX).map(F8E4M3::from_bits));
    let (mut ocp, mut fnuz) = (stream.upload(&codes)?, stream.zeros(256)?);
    let mut scales = stream.upload(&[1.0, 0.3])?;
    scaled_to_fnuz(&stream, &ocp, &mut scales, &mut fnuz)?;
    assert_eq!(stream.download(&scales)?, [2.0, 0.6]);
    let after = Vec::from_iter(stream.download(&fnuz)?.iter().map(|it| 2.0 * it.to_f32()));
    let before = Vec::from_iter(codes.iter().map(|it| it.to_f32()));
    assert_values("FNUZ", &after[..128], &before[..128]);
    assert_values("FNUZ", &after[129..], &before[129..]);
    assert_eq!(
        [after[0x7E], after[0x7A], after[0x78], after[128]],
        [448.0, 320.0, 256.0, 0.0]
    );

    stream.fill(&mut ocp, F8E4M3::ONE)?;
    scaled_to_ocp(&stream, &fnuz, &mut scales, &mut ocp)?;
    assert_eq!(stream.download(&scales)?, [1.0, 0.3]);
    assert_eq!(stream.download(&ocp)?[..127], codes[..127]);

    let ends = stream.upload(&[F8E4M3Fnuz::MAX, F8E4M3Fnuz::from_bits(1)])?;
    let refusal = scaled_to_ocp(&stream, &ends, &mut scales, ocp.slice_mut(..2)?);
    assert_error(refusal, ErrorKind::InvalidArgument, &["exactly"]);
    scaled_to_ocp(&stream, ends.slice(..1)?, &mut scales, ocp.slice_mut(..1)?)?;
    assert_eq!(stream.download(&scales)?, [1.0, 0.3]);
    assert_eq!(
        stream.download(&ocp)?[..2],
        [F8E4M3::from_f32(240.0), codes[1]]
    );
    Ok(())
}

fn odd_scales() -> Outcome {
    let stream = stream()?;
    let tiny = f32::from_bits(1);
    for (value, scale, code) in [
        (3.0 * tiny, tiny, 3.0),
        (6.0, -2.0, -3.0),
        (6.0, 0.0, 448.0),
        (6.0, f32::NAN, f32::NAN),
    ] {
        let (value, scale) = (stream.upload(&[value])?, stream.upload(&[scale])?);
        let mut out = stream.zeros::<F8E4M3>(1)?;
        quantize_with_scale(&stream, &value, &scale, &mut out)?;
        assert_values("code", &[stream.download(&out)?[0].to_f32()], &[code]);
    }
    Ok(())
}

fn ranks() -> Outcome {
    for family in Structure::all() {
        for (rows, columns) in [(1, 1), (2, 2), (3, 40), (40, 3), (33, 33), (130, 130)] {
            let a = family.matrix::<Complex64>(rows, columns, 5);
            numpy!(a, full = Structure::FULL_RANK.contains(&family); "
                assert (np.linalg.matrix_rank(double(a)) == min(a.shape)) == full
                assert not full or np.linalg.cond(double(a)) < 10")?;
        }
    }
    Ok(())
}

fn the_judge_can_fail() -> Outcome {
    numpy!(x = f32::INFINITY; "close(x, 2 * largest)")?;
    for (x, want) in [
        (1.001, "1"),
        (f32::NAN, "1"),
        (1.0, "np.nan"),
        (f32::MAX, "np.inf"),
        (f32::INFINITY, "largest / 2"),
        (f32::NEG_INFINITY, "2 * largest"),
    ] {
        let verdict = numpy!(x; format!("close(x, {want}, 1e-4)"));
        assert!(
            format!("{verdict:?}").contains("are wrong"),
            "{x} passes for {want}"
        );
    }
    Ok(())
}
