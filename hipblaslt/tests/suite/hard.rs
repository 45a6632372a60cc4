//! Hard inputs, judged by NumPy.

use hip::quantize::{MxMatrix, Wide};
use hip::{Matrix, bf16, f16};
use hipblaslt::{Activation, BlasLt, Float, Matmul, MxPath};
use lowp::{F4E2M1, F6E2M3, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, MxElement, MxInt8};
use ndarray::{Array1, Array2};
use rocm_core::{Platform, platform};
use rocm_reference::Scalar;
use rocm_reference::hard::{Structure, Values};
use testkit::{Failure, Outcome, Test, numpy};

use crate::case::{Laid, Real, columns, context, rows, widen};

pub(crate) fn tests() -> Vec<Test> {
    use Activation::{Gelu, Relu, Swish};
    let mut tests = testkit::tests![fp8, int8, mx];
    let mut add = |name: String, test: Box<dyn FnOnce() -> Outcome + Send>| {
        tests.push(Test::new(format!("hard::{name}"), test));
    };
    for (name, it) in [
        ("plain", None),
        ("relu", Some(Relu)),
        ("gelu", Some(Gelu)),
        ("swish", Some(Swish)),
    ] {
        add(
            format!("f32::{name}"),
            Box::new(move || product::<f32, f32>(it)),
        );
        add(
            format!("f16::{name}"),
            Box::new(move || product::<f16, f16>(it)),
        );
        add(
            format!("bf16::{name}"),
            Box::new(move || product::<bf16, bf16>(it)),
        );
    }
    add(
        "f16::widened".into(),
        Box::new(|| product::<f16, f32>(None)),
    );
    add(
        "bf16::widened".into(),
        Box::new(|| product::<bf16, f32>(None)),
    );
    add("f32::transform".into(), Box::new(transform::<f32>));
    add("f16::transform".into(), Box::new(transform::<f16>));
    add("bf16::transform".into(), Box::new(transform::<bf16>));
    tests
}

/// Runs `check` on every case, and fails with all that NumPy rejects.
fn each<C: std::fmt::Debug + Copy>(
    cases: impl IntoIterator<Item = C>,
    check: impl Fn(C) -> Outcome,
) -> Outcome {
    let mut failures = Vec::new();
    for case in cases {
        match check(case) {
            Err(it) if format!("{it:?}").contains("AssertionError") => {
                failures.push(format!("{case:?}: {it:?}"))
            }
            other => other?,
        }
    }
    match failures.is_empty() {
        true => Ok(()),
        false => Err(failures.join("\n").into()),
    }
}

fn on_cpu() -> Result<bool, Failure> {
    Ok(platform::current()?.platform() == Platform::Cpu)
}

fn product<T: Real + Scalar, D: Real + Float + Scalar>(activation: Option<Activation>) -> Outcome {
    let (stream, context) = context()?;
    let mut cases = Vec::from_iter(Values::all().map(|it| (it, None, [16; 3], [0.75, -1.25])));
    if activation.is_none() {
        cases.push((Values::NaN, None, [16; 3], [0.0, 0.0]));
        cases.extend(Structure::all().map(|it| (Values::NaN, Some(it), [16; 3], [1.0, 0.0])));
        let shapes = [[33, 31, 34], [65, 63, 66], [129, 16, 127], [16, 257, 258]];
        let shapes = shapes.into_iter().take(if on_cpu()? { 1 } else { 4 });
        for values in [Values::LargeMean, Values::Masked] {
            cases.extend(shapes.clone().map(|it| (values, None, it, [1.0, 1.0])));
        }
    }
    each(cases, |(values, structure, [m, n, k], [alpha, beta])| {
        // A mask times positive numbers is −∞ throughout, so any padding that it meets shows as NaN.
        let second = if values == Values::Masked {
            Values::Constant
        } else {
            Values::Ordinary
        };
        let a = structure.map_or_else(|| values.array::<T, _>((m, k), 1), |it| it.matrix(m, k, 1));
        let (b, c) = (
            second.array::<T, _>((k, n), 2),
            values.array::<D, _>((m, n), 3),
        );
        let bias = Values::Ordinary
            .array::<D, _>(n, 4)
            .mapv(|it| match values {
                Values::Small | Values::Subnormal => D::default(),
                _ => it,
            });
        let (left, right) = (
            Laid::new(&stream, &a, rows())?,
            Laid::new(&stream, &b, columns())?,
        );
        let (mut d, vector) = (Matrix::upload(&stream, &c)?, stream.upload(&bias.to_vec())?);
        let matmul = Matmul::new(left.view()?, right.view()?, &mut d)
            .alpha(alpha)
            .accumulate(beta)
            .bias(&vector);
        context.run(activation.into_iter().fold(matmul, Matmul::activation))?;
        let function = match activation {
            None => "x",
            Some(Activation::Relu) => "np.fmax(x, 0)",
            Some(Activation::Gelu) => {
                "x * scipy.special.expit(np.sqrt(8 / np.pi) * (x + 0.044715 * x**3))"
            }
            Some(_) => "x * scipy.special.expit(x)",
        };
        let curved = matches!(activation, Some(Activation::Gelu | Activation::Swish));
        numpy!(d = d.download(&stream)?, a, b, c, bias, alpha, beta, curved, plain = activation.is_none(); format!("
            by = lambda factor, term: factor * term if factor else np.zeros_like(term)
            finite = lambda it: np.where(np.isfinite(it), abs(it), 0)
            x = by(alpha, a @ b) + by(beta, c) + bias
            size = finite(a) @ abs(b) + 1.25 * finite(c) + abs(bias)
            bound = (len(b) + 4) * (2.0**-23 * size + 2.0**-149) + curved * (2.0**-10 * abs(x) + 2.0**-126)
            # A partial sum may overflow f32 where the magnitudes do, and an activation can hide that.
            kept = (size < 2.0**127) | np.isfinite(d) & plain
            close(d[kept], ({function})[kept], bound[kept])"))
    })
}

fn transform<T: Real + Float + Scalar>() -> Outcome {
    let (stream, context) = context()?;
    let shapes = [(33, 65), (129, 3), (3, 257)].into_iter().cycle();
    each(Values::all().zip(shapes), |(values, shape)| {
        let [a, b] = [1, 2].map(|seed| values.array::<T, _>(shape, seed));
        let (first, second) = (
            Laid::new(&stream, &a, rows())?,
            Laid::new(&stream, &b, columns())?,
        );
        let mut c = Matrix::<T>::zeros(&stream, shape.0, shape.1)?;
        context.transform_sum(0.75, first.view()?, -0.5, second.view()?, &mut c)?;
        numpy!(c = c.download(&stream)?, a, b; "close(c, 0.75 * a - 0.5 * b, 2.0**-23 * (abs(a) + abs(b)) + 2.0**-149)")
    })
}

/// Every code of a type, infinities and NaN too, each times a power of two and extreme scales.
fn every_code<T: Real + lowp::Element, E: Real>(context: &BlasLt) -> Outcome {
    let stream = context.stream();
    let zero = <T as Real>::from_f64(0.0);
    let a = Array2::from_shape_fn((256, 16), |(i, j)| {
        if i % 16 == j {
            T::from_bits(i as u8)
        } else {
            zero
        }
    });
    let b = Array2::from_shape_fn((16, 16), |(i, j)| {
        E::from_f64(2f64.powi((i + j) as i32 % 12 - 6))
    });
    let (left, right) = (
        Laid::new(stream, &a, rows())?,
        Laid::new(stream, &b, columns())?,
    );
    each([[1.0f32, 1.0], [3e30, 5e-31], [3e-20, 5e-10]], |[p, q]| {
        let (mut d, scales) = (
            Matrix::<f32>::zeros(stream, 256, 16)?,
            [p, q].map(|it| stream.upload(&[it])),
        );
        let [of_a, of_b] = scales;
        context.run(Matmul::new(left.view()?, right.view()?, &mut d).scales(&of_a?, &of_b?))?;
        numpy!(d = d.download(stream)?, a = widen(&a), b = widen(&b), p, q; "
            want = a @ b * p * q
            close(d, want, 4 * u * abs(want))")
    })
}

fn fp8() -> Outcome {
    let (_, context) = context()?;
    if crate::fp8::is_fnuz(&context) {
        every_code::<F8E4M3Fnuz, F8E4M3Fnuz>(&context)?;
        return every_code::<F8E5M2Fnuz, F8E4M3Fnuz>(&context);
    }
    every_code::<F8E4M3, F8E4M3>(&context)?;
    every_code::<F8E5M2, F8E4M3>(&context)
}

/// Sums of the largest products, which are odd and beyond 2²⁴.
fn int8() -> Outcome {
    const K: usize = 1056;
    let (stream, context) = context()?;
    let a = Array2::from_shape_fn((16, K), |(i, l)| {
        if l <= i {
            0
        } else {
            [127i8, -128, -127][i % 3]
        }
    });
    let (on_device, mut d) = (
        Matrix::upload(&stream, &a)?,
        Matrix::<i32>::zeros(&stream, 16, 16)?,
    );
    context.run(Matmul::new(&on_device, on_device.t(), &mut d))?;
    numpy!(d = stream.download(&d)?, a = a.mapv(f64::from); "assert (d == (a @ a.T).ravel()).all()")
}

/// Rows at both ends of the scales' range, beside ordinary and zero ones.
fn mx_extremes<A: MxElement, B: MxElement, D: Real + Float + Wide + Scalar>(
    context: &BlasLt,
) -> Outcome {
    fn input<E: MxElement>(seed: u64) -> Result<(lowp::MxMatrix<E>, Array2<f64>), Failure> {
        let values = Values::Ordinary.array::<f32, _>(16 * 64, seed).to_vec();
        let unit = lowp::MxMatrix::<E>::quantize(&values, 16, 64)?;
        let scales =
            Array1::from_shape_fn(32, |at| [127u8, 0, 254, 3, 120, 250, 127, 16][at / 2 % 8]);
        let with =
            |scales: &[u8]| lowp::MxMatrix::<E>::from_bytes(16, 64, unit.element_bytes(), scales);
        let elements = with(&[127; 32])?.dequantize();
        let exact =
            |(i, l)| f64::from(elements[i * 64 + l]) * 2f64.powi(i32::from(scales[2 * i]) - 127);
        Ok((
            with(&scales.to_vec())?,
            Array2::from_shape_fn((16, 64), exact),
        ))
    }
    let (stream, (left, a), (right, b)) = (context.stream(), input::<A>(1)?, input::<B>(2)?);
    let (left, right) = (
        MxMatrix::upload(stream, &left)?,
        MxMatrix::upload(stream, &right)?,
    );
    let mut d = Matrix::<D>::zeros(stream, 16, 16)?;
    context
        .plan_mx_by(MxPath::Dequantized, &left, &right, &d)?
        .run(&left, &right, &mut d)?;
    numpy!(d = d.download(stream)?, a, b; "
        size = abs(a) @ abs(b.T)
        # Where only a partial sum overflows f32, the inputs are within the range of bf16.
        kept = (size < 2.0**127) | np.isfinite(d)
        close(d[kept], (a @ b.T)[kept], (64 * (2.0**-24 * size + 2.0**-149))[kept])")
}

fn mx() -> Outcome {
    let (_, context) = context()?;
    mx_extremes::<F8E4M3, F4E2M1, f32>(&context)?;
    mx_extremes::<F6E2M3, F8E5M2, bf16>(&context)?;
    mx_extremes::<MxInt8, lowp::F6E3M2, f16>(&context)
}
