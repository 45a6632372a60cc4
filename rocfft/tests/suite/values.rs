//! Results against the reference.

use hip::{Complex, Complex64, Order, Stream, Tensor, f16};
use ndarray::Array3;
use proptest::prelude::*;
use proptest::sample::select;
use rocfft::{Norm, Planar, Real, Transform};
use rocm_reference::{Scalar, check_close, fft, sample};
use testkit::{Outcome, property, recorded};

use crate::case::{Case, DENSE, KINDS, Kind, Mode, Placed, Spread};
use crate::stream;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        single,
        single_complex,
        single_real_at_an_odd_length,
        double,
        half,
        half_any_length,
        half_real,
        large_primes,
        every_kind_at_a_prime,
        empty_batch,
        padded,
        any_strides,
        column_major,
        lengths_of_one,
        long_single,
        long_double,
        four_axes,
        overlapping_windows,
        planar_complex,
        planar_real,
        recorded_from_rocm,
    ]
}

const LENGTHS: &[usize] = &[2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16];
const POWERS: &[usize] = &[2, 4, 8];

/// Transforms of the trailing axes of dense arrays. A batch may be empty.
fn cases(lengths: &'static [usize]) -> impl Strategy<Value = Case> {
    let norms = [
        Norm::Backward,
        Norm::Ortho,
        Norm::Forward,
        Norm::None,
        Norm::Factor(-0.3),
    ];
    (
        (
            0..3usize,
            [select(lengths), select(lengths), select(lengths)],
        ),
        prop_oneof![1 => Just(0), 9 => 1..4usize],
        select(&KINDS[..]),
        select(&[Mode::Preserving, Mode::Overwriting, Mode::InPlace][..]),
        select(norms.to_vec()),
    )
        .prop_map(|((first, mut shape), batch, kind, mode, norm)| {
            shape[..first].fill(batch);
            let case = Case::new(shape, &[0, 1, 2][first..], kind, mode);
            Case { norm, ..case }
        })
}

fn single() -> Outcome {
    property(96, cases(LENGTHS), |case| case.check::<f32>())
}

/// The part of [`single`] that an emulator gets right.
fn single_complex() -> Outcome {
    property(48, cases(&[2, 3, 4, 8]), |case| {
        let kind = match case.kind {
            Kind::Fft | Kind::Rfft => Kind::Fft,
            Kind::Ifft | Kind::Irfft => Kind::Ifft,
        };
        Case { kind, ..case }.check::<f32>()
    })
}

fn single_real_at_an_odd_length() -> Outcome {
    Case::new([1, 2, 9], &[2], Kind::Rfft, Mode::Preserving).check::<f32>()
}

fn double() -> Outcome {
    property(96, cases(LENGTHS), |case| case.check::<f64>())
}

fn half() -> Outcome {
    property(32, cases(POWERS), |case| case.check::<f16>())
}

fn half_any_length() -> Outcome {
    property(32, cases(&[3, 5, 6, 7]), |case| case.check::<f16>())
}

fn half_real() -> Outcome {
    let case = Case::new([2, 2, 4], &[1, 2], Kind::Rfft, Mode::Preserving);
    Case {
        norm: Norm::None,
        ..case
    }
    .check::<f16>()
}

/// rocFFT has no kernel for a factor above 17, and turns to Bluestein's method.
fn large_primes() -> Outcome {
    Case::new([1, 1, 19], &[2], Kind::Fft, Mode::Preserving).check::<f32>()?;
    property(32, cases(&[2, 3, 19, 23]), |case| case.check_layout())
}

fn every_kind_at_a_prime() -> Outcome {
    let case = |kind| Case::new([1, 3, 7], &[2], kind, Mode::Preserving);
    KINDS
        .into_iter()
        .try_for_each(|kind| case(kind).check::<f64>())
}

fn empty_batch() -> Outcome {
    Case::new([2, 0, 4], &[2], Kind::Fft, Mode::Preserving).check::<f32>()
}

/// Each case has one batch axis, so any strides will do.
fn spread_out(count: u32, spread: impl Strategy<Value = Spread> + Clone) -> Outcome {
    let strategy = (cases(&[2, 4, 5, 6, 8]), [spread.clone(), spread]);
    // Each case compiles several kernels.
    let count = if testkit::under_runner() { 32 } else { count };
    property(count, strategy, |(mut case, spreads)| {
        if case.axes.len() == 1 {
            case.shape[0] = 1;
        }
        Case { spreads, ..case }.check_layout()
    })
}

fn padded() -> Outcome {
    let spread = |(step, padding)| Spread {
        step,
        padding,
        offset: 2,
        ..DENSE
    };
    spread_out(48, (1..3usize, select(&[0, 2][..])).prop_map(spread))
}

fn any_strides() -> Outcome {
    let spread = (
        Just([0, 1, 2]).prop_shuffle(),
        0..3usize,
        1..4usize,
        0..3usize,
    );
    let spread = spread.prop_map(|(fastest_first, offset, step, padding)| Spread {
        fastest_first,
        offset,
        step,
        padding,
    });
    spread_out(96, spread)
}

fn column_major() -> Outcome {
    Case::new([1, 6, 5], &[1], Kind::Rfft, Mode::Preserving).check_layout()?;
    let spreads = [Spread {
        fastest_first: [0, 1, 2],
        ..DENSE
    }; 2];
    for (axes, kind) in [([1, 2], Kind::Ifft), ([2, 1], Kind::Rfft)] {
        let case = Case::new([1, 6, 5], &axes, kind, Mode::Overwriting);
        Case { spreads, ..case }.check_layout()?;
    }
    Ok(())
}

fn lengths_of_one() -> Outcome {
    Case::new([1, 3, 1], &[2], Kind::Fft, Mode::Preserving).check::<f32>()?;
    Case::new([1, 4, 1], &[1, 2], Kind::Rfft, Mode::InPlace).check_layout()?;
    Case::new([1, 1, 1], &[0, 1, 2], Kind::Irfft, Mode::Overwriting).check_layout()?;
    Case::new([4, 1, 4], &[0, 1, 2], Kind::Ifft, Mode::Overwriting).check_layout()
}

fn long_single() -> Outcome {
    long::<f32>()
}

fn long_double() -> Outcome {
    long::<f64>()
}

/// Long enough for several kernels and a work buffer. A pure tone has a known spectrum.
fn long<T: Real + Scalar>() -> Outcome
where
    Complex<T>: Scalar,
{
    let (stream, len, tone) = (stream()?, 10_000, 1234);
    let turn = |j: usize| std::f64::consts::TAU * (j * tone % len) as f64 / len as f64;
    let wave: Vec<_> = (0..len)
        .map(|j| Complex::<T>::narrow(Complex::cis(turn(j))))
        .collect();
    let (wave, mut spectrum) = (stream.upload(&wave)?, stream.zeros(len)?);
    Transform::new([len])
        .norm(Norm::Forward)
        .fft::<T>(&stream)?
        .run(
            hip::VectorView::from(&wave),
            hip::VectorViewMut::from(&mut spectrum),
        )?;
    // The reference's bound: 16 + 2 levels, and one for the input's rounding, of a unit spectrum.
    let bound = 19.0 * 6.66 * T::UNIT_ROUNDOFF;
    for (k, value) in stream.download(&spectrum)?.into_iter().enumerate() {
        let value: Complex64 = value.widen();
        assert!(
            (value - f64::from(k == tone)).norm() <= bound,
            "{value} at {k}"
        );
    }
    Ok(())
}

fn four_axes() -> Outcome {
    let (stream, shape) = (stream()?, [2, 4, 2, 4]);
    let values = sample::array::<Complex64, _>(shape, 3);
    let mut data = Tensor::from_slice(&stream, shape, values.as_slice().unwrap())?;
    let transform = Transform::new(shape).axes(1..4);
    transform
        .forward_in_place::<Complex64>(&stream)?
        .run(&mut data)?;
    let result = ndarray::Array4::from_shape_vec(shape, stream.download(&data)?)?;
    Ok(check_close(&result, &fft::fft(&values, &[1, 2, 3], 1.0))?)
}

fn overlapping_windows() -> Outcome {
    let (stream, samples) = (stream()?, sample::vector::<f64>(16, 4));
    let signal = stream.upload(samples.as_slice().unwrap())?;
    let windows = hip::MatrixView::with_strides(signal.as_slice(), [3, 8], [4, 1])?;
    let plan = Transform::new([3, 8]).axes([1]).rfft::<f64>(&stream)?;
    let mut spectra = Tensor::zeros_with_order(&stream, plan.output_shape(), Order::RowMajor)?;
    plan.run(windows, &mut spectra)?;
    let windows = ndarray::Array2::from_shape_fn((3, 8), |(i, j)| samples[4 * i + j]);
    let result = ndarray::Array2::from_shape_vec((3, 5), stream.download(&spectra)?)?;
    Ok(check_close(&result, &fft::rfft(&windows, &[1], 1.0))?)
}

fn split(stream: &Stream, values: &Array3<Complex64>) -> hip::Result<[Placed<f64>; 2]> {
    let re = Placed::new(stream, &values.mapv(|z| z.re), DENSE)?;
    Ok([re, Placed::new(stream, &values.mapv(|z| z.im), DENSE)?])
}

fn join(stream: &Stream, re: &Placed<f64>, im: &Placed<f64>) -> hip::Result<Array3<Complex64>> {
    Ok(re.read(stream)?.mapv(Complex64::from) + im.read(stream)?.mapv(|im| Complex64::I * im))
}

fn planar_complex() -> Outcome {
    let (stream, shape) = (&stream()?, [1, 2, 6]);
    let (transform, values) = (Transform::new(shape).axes([2]), sample::array(shape, 5));
    let [mut re, mut im] = split(stream, &values)?;
    let mut output = Placed::new(stream, &Array3::default(shape), DENSE)?;
    let plan = transform.forward::<Planar<f64>, Complex64>(stream)?;
    plan.run([re.view()?.into(), im.view()?.into()], output.view()?)?;
    check_close(&output.read(stream)?, &fft::fft(&values, &[2], 1.0))?;

    let plan = transform.inverse_in_place::<Planar<f64>>(stream)?;
    plan.run([re.view()?, im.view()?])?;
    Ok(check_close(
        &join(stream, &re, &im)?,
        &fft::ifft(&values, &[2], 1.0 / 6.0),
    )?)
}

fn planar_real() -> Outcome {
    let (stream, shape) = (&stream()?, [1, 2, 5]);
    let (transform, values) = (Transform::new(shape).axes([2]), sample::array(shape, 6));
    let mut signal = Placed::<f64>::new(stream, &values, DENSE)?;
    let [mut re, mut im] = split(stream, &Array3::default([1, 2, 3]))?;
    let plan = transform.forward::<f64, Planar<f64>>(stream)?;
    plan.run_overwriting(signal.view()?, [re.view()?, im.view()?])?;
    let spectrum = join(stream, &re, &im)?;
    check_close(&spectrum, &fft::rfft(&values, &[2], 1.0))?;

    let plan = transform.inverse::<Planar<f64>, f64>(stream)?;
    plan.run_overwriting([re.view()?, im.view()?], signal.view()?)?;
    Ok(check_close(
        &signal.read(stream)?,
        &fft::irfft(&spectrum, &[2], 5, 0.2),
    )?)
}

fn recorded_from_rocm() -> Outcome {
    let (stream, shape) = (stream()?, [3, 4]);
    let transform = Transform::new(shape).norm(Norm::Ortho);
    let parts =
        |values: Vec<Complex64>| values.iter().flat_map(|z| [z.re, z.im]).collect::<Vec<_>>();
    let values = sample::array::<f64, _>(shape, 7);
    let mut signal = Tensor::from_slice(&stream, shape, values.as_slice().unwrap())?;
    let mut spectrum = Tensor::zeros_with_order(&stream, [3, 3], Order::RowMajor)?;
    transform
        .rfft::<f64>(&stream)?
        .run(&signal, &mut spectrum)?;
    recorded!("rfft2", &parts(stream.download(&spectrum)?), 1e-14)?;
    transform
        .irfft::<f64>(&stream)?
        .run(&spectrum, &mut signal)?;
    recorded!("irfft2", &stream.download(&signal)?, 1e-14)?;
    let plan = Transform::new([3, 3])
        .axes([1])
        .inverse_in_place::<Complex64>(&stream)?;
    plan.run(&mut spectrum)?;
    recorded!("ifft", &parts(stream.download(&spectrum)?), 1e-14)
}
