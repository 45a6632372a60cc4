//! Hard inputs, judged by NumPy.

use hip::{Complex, Element, ErrorKind, Order, Tensor, f16};
use ndarray::Array3;
use rocfft::{Norm, Planar, Real, Transform};
use rocm_reference::Scalar;
use rocm_reference::hard::{SIZES, Values};
use testkit::{Outcome, Test, assert_error, numpy, under_runner};

use crate::case::{DENSE, Placed};
use crate::stream;

pub(crate) fn tests() -> Vec<Test> {
    let mut tests = testkit::tests![
        a_long_half_precision_inverse,
        planar_spectra_of_no_real_signal,
        factors_past_single_precision
    ];
    tests.extend([
        Test::new("hard::values::f16", values::<f16>),
        Test::new("hard::values::f32", values::<f32>),
        Test::new("hard::values::f64", values::<f64>),
        Test::new("hard::sizes::f32", sizes::<f32>),
        Test::new("hard::sizes::f64", sizes::<f64>),
        Test::new("hard::several_axes", several_axes),
    ]);
    tests
}

/// The bound is that of `rocm_reference::fft`, for at most 40 levels. Sums within a factor of n of
/// the largest value overflow in NumPy too, as does all that an infinity or NaN reaches.
const JUDGE: &str = "
    axes = tuple(axes)
    lengths = [shape[axis] for axis in axes]
    want = getattr(np.fft, name)(x, lengths, axes, norm)
    size = np.sqrt((abs(want) ** 2).sum(axes, keepdims=True))
    reach = abs(x).sum(axes, keepdims=True) * np.prod(lengths)
    bound = 40 * (u * size + np.sqrt(np.prod(lengths)) * smallest)
    in_single = u > 1e-5 and norm != 'backward'
    at_risk = ~(reach < (np.finfo('f').max if in_single else largest))
    finite = np.isfinite(x).all(axes, keepdims=True)
    close(np.where(at_risk & ~np.isfinite(y) | ~finite, want, y), want, bound)
    assert (np.isfinite(y).all(axes) <= np.isfinite(want).all(axes) | ~finite.all(axes) & (name == 'irfftn')).all()";

/// Runs a plan on each family, and has NumPy's function `name` judge it.
fn check<I: Element + Scalar, O: Element + Scalar>(
    (name, norm): (&str, &str),
    (shape, axes): ([usize; 3], &[usize]),
    [from, to]: [[usize; 3]; 2],
    families: &[Values],
    run: impl Fn(hip::TensorViewMut<'_, I, 3>, hip::TensorViewMut<'_, O, 3>) -> hip::Result<()>,
) -> Outcome {
    let stream = stream()?;
    for family in families {
        let x = family.array::<I, _>(from, 3);
        let mut output = Placed::new(&stream, &Array3::<O>::default(to), DENSE)?;
        run(Placed::new(&stream, &x, DENSE)?.view()?, output.view()?)?;
        let code = format!("\n    name, norm = {name:?}, {norm:?}{JUDGE}");
        numpy!(y = output.read(&stream)?, x, shape = shape.to_vec(), axes = axes.to_vec(); code)
            .map_err(|why| format!("{name} of {family:?} {shape:?}, {norm}: {why:?}"))?;
    }
    Ok(())
}

/// All four transforms. No spectrum here is that of a real signal.
fn transforms<T: Real + Scalar>(
    shape: [usize; 3],
    axes: &[usize],
    (norm, word): (Norm, &str),
    families: &[Values],
) -> Outcome
where
    Complex<T>: Scalar,
{
    let stream = stream()?;
    let transform = Transform::new(shape).axes(axes.to_vec()).norm(norm);
    macro_rules! each {
        ($($method:ident $name:literal,)*) => {$(
            let plan = transform.$method::<T>(&stream)?;
            let shapes = [plan.input_shape(), plan.output_shape()];
            check(($name, word), (shape, axes), shapes, families, |x, y| plan.run_overwriting(x, y))?;
        )*};
    }
    each!(fft "fftn", ifft "ifftn", rfft "rfftn", irfft "irfftn",);
    Ok(())
}

const BACKWARD: (Norm, &str) = (Norm::Backward, "backward");

fn values<T: Real + Scalar>() -> Outcome
where
    Complex<T>: Scalar,
{
    let all = Vec::from_iter(Values::all());
    transforms::<T>([1, 2, 64], &[2], BACKWARD, &all)?;
    transforms::<T>([1, 2, 38], &[2], (Norm::Ortho, "ortho"), &all)
}

fn sizes<T: Real + Scalar>() -> Outcome
where
    Complex<T>: Scalar,
{
    let step = if under_runner() { 3 } else { 1 };
    let families = [Values::LargeMean, Values::Large];
    (SIZES.into_iter().step_by(step))
        .try_for_each(|len| transforms::<T>([1, 2, len], &[2], BACKWARD, &families))
}

fn several_axes() -> Outcome {
    let cases: [(_, &[usize]); 4] = [
        ([2, 6, 8], &[1, 2]),
        ([3, 4, 6], &[0, 1, 2]),
        ([4, 3, 5], &[0, 1, 2]),
        ([1, 6, 5], &[2, 1]),
    ];
    (cases.into_iter())
        .try_for_each(|(shape, axes)| transforms::<f64>(shape, axes, BACKWARD, &[Values::Ordinary]))
}

/// The sum, 2²⁵, overflows `f16`, and the factor is too small for it.
fn a_long_half_precision_inverse() -> Outcome {
    let (stream, len) = (stream()?, 1 << 10);
    let value = Complex::new(f16::from_f32(32_768.0), f16::ZERO);
    let plan = Transform::new([len]).norm(Norm::Factor(0.5f64.powi(25)));
    let mut data = stream.full(len, value)?;
    plan.inverse_in_place::<Complex<f16>>(&stream)?
        .run(&mut data)?;
    let mut impulse = vec![Complex::new(f16::ZERO, f16::ZERO); len];
    impulse[0].re = f16::ONE;
    assert_eq!(stream.download(&data)?, impulse);
    Ok(())
}

fn planar_spectra_of_no_real_signal() -> Outcome {
    let stream = stream()?;
    let plan = Transform::new([4]).inverse::<Planar<f16>, f16>(&stream)?;
    let part = |values: [f32; 3]| {
        Tensor::new(
            stream.upload(&values.map(f16::from_f32))?,
            [3],
            Order::RowMajor,
        )
    };
    let (re, im) = (part([4.0, 0.0, 8.0])?, part([7.0, 2.0, f32::NAN])?);
    let mut signal = stream.zeros(4)?;
    plan.run([re.view(), im.view()], &mut signal)?;
    numpy!(y = stream.download(&signal)?; "close(y, np.fft.irfft([4 + 7j, 2j, 8 + 9j]))")
}

fn factors_past_single_precision() -> Outcome {
    for factor in [1e-40, -1e39] {
        let transform = Transform::new([4]).norm(Norm::Factor(factor));
        assert_error(
            transform.fft::<f32>(&stream()?),
            ErrorKind::InvalidArgument,
            &["f64"],
        );
        transform.fft::<f64>(&stream()?)?;
    }
    Ok(())
}
