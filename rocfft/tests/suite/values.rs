//! Results against the reference.

use hip::{Buffer, Complex, Complex32, Element, Order, Stream, Tensor, TensorViewMut, f16};
use ndarray::{Array3, Ix3};
use proptest::prelude::*;
use proptest::sample::select;
use rocfft::{Norm, Planar, Real, Transform};
use rocm_reference::{Expected, Scalar, check_close, fft, sample};
use testkit::{Outcome, property, recorded};

use crate::stream;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        single,
        double,
        half,
        half_any_length,
        large_primes,
        padded,
        any_strides,
        column_major,
        lengths_of_one,
        long,
        four_axes,
        overlapping_windows,
        planar_complex,
        planar_real,
        recorded_from_rocm,
    ]
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Fft,
    Ifft,
    Rfft,
    Irfft,
}

const KINDS: [Kind; 4] = [Kind::Fft, Kind::Ifft, Kind::Rfft, Kind::Irfft];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Preserving,
    Overwriting,
    InPlace,
}

/// How an array lies in its buffer.
#[derive(Clone, Copy, Debug)]
struct Spread {
    fastest_first: [usize; 3],
    offset: usize,
    step: usize,
    padding: usize,
}

const DENSE: Spread = Spread {
    fastest_first: [2, 1, 0],
    offset: 0,
    step: 1,
    padding: 0,
};

#[derive(Clone, Debug)]
struct Case {
    shape: [usize; 3],
    axes: Vec<usize>,
    kind: Kind,
    mode: Mode,
    norm: Norm,
    spreads: [Spread; 2],
}

/// An array amid sentinels, which show a stray write.
struct Placed<T> {
    buffer: Buffer<T>,
    shape: [usize; 3],
    strides: [isize; 3],
    offset: usize,
}

impl<T: Element + Scalar> Placed<T> {
    fn new(stream: &Stream, values: &Array3<T>, spread: Spread) -> hip::Result<Self> {
        let shape = values.dim().into();
        let (mut strides, mut next) = ([0; 3], spread.step);
        for axis in spread.fastest_first {
            strides[axis] = next as isize;
            next *= values.shape()[axis].max(1) + spread.padding;
        }
        let mut all = vec![T::narrow(77.0); spread.offset + next + 8];
        for ((i, j, k), &value) in values.indexed_iter() {
            let [a, b, c] = strides.map(isize::unsigned_abs);
            all[spread.offset + i * a + j * b + k * c] = value;
        }
        Ok(Self {
            buffer: stream.upload(&all)?,
            shape,
            strides,
            offset: spread.offset,
        })
    }

    fn view(&mut self) -> hip::Result<TensorViewMut<'_, T, 3>> {
        TensorViewMut::with_strides(
            self.buffer.slice_mut(self.offset..)?,
            self.shape,
            self.strides,
        )
    }

    /// The values, if all the sentinels are intact.
    fn read(&self, stream: &Stream) -> hip::Result<Array3<T>> {
        let (mut all, sentinel) = (stream.download(&self.buffer)?, T::narrow(77.0));
        let [a, b, c] = self.strides.map(isize::unsigned_abs);
        let values = Array3::from_shape_fn(self.shape, |(i, j, k)| {
            std::mem::replace(&mut all[self.offset + i * a + j * b + k * c], sentinel)
        });
        assert!(all.iter().all(|&x| x == sentinel), "a gap was written");
        Ok(values)
    }
}

impl Case {
    fn new(shape: [usize; 3], axes: &[usize], kind: Kind, mode: Mode) -> Self {
        Self {
            shape,
            axes: axes.to_vec(),
            kind,
            mode,
            norm: Norm::Backward,
            spreads: [DENSE; 2],
        }
    }

    fn transform(&self) -> Transform<3> {
        Transform::new(self.shape)
            .axes(self.axes.clone())
            .norm(self.norm)
    }

    fn factor(&self) -> f64 {
        let points: f64 = self
            .axes
            .iter()
            .map(|&axis| self.shape[axis] as f64)
            .product();
        match (self.norm, matches!(self.kind, Kind::Fft | Kind::Rfft)) {
            (Norm::Backward, false) | (Norm::Forward, true) => 1.0 / points,
            (Norm::Ortho, _) => 1.0 / points.sqrt(),
            (Norm::Factor(factor), _) => factor,
            _ => 1.0,
        }
    }

    fn check<T: Real + Scalar>(&self) -> Outcome
    where
        Complex<T>: Scalar,
    {
        let (stream, axes, factor) = (&stream()?, &self.axes[..], self.factor());
        let complex = sample::array::<Complex<T>, Ix3>(self.shape, 1);
        let real = sample::array::<T, Ix3>(self.shape, 2);
        let last = axes[axes.len() - 1];
        let half = || fft::rfft(&real, axes, 1.0).rounded::<Complex<T>>();
        let expected = match self.kind {
            Kind::Fft => fft::fft(&complex, axes, factor),
            Kind::Ifft => fft::ifft(&complex, axes, factor),
            Kind::Rfft => fft::rfft(&real, axes, factor),
            Kind::Irfft => fft::irfft(&half(), axes, self.shape[last], factor),
        };
        match (self.kind, self.mode) {
            (Kind::Fft | Kind::Ifft, Mode::InPlace) => {
                let mut data = Placed::new(stream, &complex, self.spreads[0])?;
                let transform = self.transform().input_strides(data.strides);
                let plan = match self.kind {
                    Kind::Fft => transform.forward_in_place::<Complex<T>>(stream)?,
                    _ => transform.inverse_in_place(stream)?,
                };
                plan.run(data.view()?)?;
                Ok(check_close(&data.read(stream)?, &expected)?)
            }
            (Kind::Rfft, Mode::InPlace) if last == 2 => {
                let plan = self.transform().forward_in_place::<T>(stream)?;
                let mut data = Placed::new(stream, &Array3::default(plan.shape()), DENSE)?;
                stream.upload_into(real.as_slice().unwrap(), plan.signal(data.view()?)?)?;
                plan.run(data.view()?)?;
                Ok(check_close(&data.read(stream)?, &expected)?)
            }
            (Kind::Irfft, Mode::InPlace) if last == 2 => {
                let plan = self.transform().inverse_in_place::<T>(stream)?;
                let mut data = Placed::new(stream, &half(), DENSE)?;
                plan.run(data.view()?)?;
                data.read(stream)?;
                let signal = stream.download(plan.signal(data.view()?)?)?;
                Ok(check_close(
                    &Array3::from_shape_vec(self.shape, signal)?,
                    &expected,
                )?)
            }
            (Kind::Fft, _) => self.apart(stream, &complex, &expected, Transform::fft::<T>),
            (Kind::Ifft, _) => self.apart(stream, &complex, &expected, Transform::ifft::<T>),
            (Kind::Rfft, _) => self.apart(stream, &real, &expected, Transform::rfft::<T>),
            (Kind::Irfft, _) => self.apart(stream, &half(), &expected, Transform::irfft::<T>),
        }
    }

    fn apart<I: Single, O: Single>(
        &self,
        stream: &Stream,
        values: &Array3<I>,
        expected: &Expected<Ix3>,
        plan: fn(&Transform<3>, &Stream) -> hip::Result<rocfft::Plan<I, O, 3>>,
    ) -> Outcome {
        let mut input = Placed::new(stream, values, self.spreads[0])?;
        let zeros = Array3::<O>::default(expected.values().dim());
        let mut output = Placed::new(stream, &zeros, self.spreads[1])?;
        let transform = self.transform().input_strides(input.strides);
        let plan = plan(&transform.output_strides(output.strides), stream)?;
        if self.mode == Mode::Preserving {
            plan.run(I::shared(input.view()?), O::unique(output.view()?))?;
            assert_eq!(input.read(stream)?, values, "the input changed");
        } else {
            plan.run_overwriting(I::unique(input.view()?), O::unique(output.view()?))?;
            input.read(stream)?;
        }
        Ok(check_close(&output.read(stream)?, expected)?)
    }
}

/// A format whose operand is one array of itself.
trait Single: rocfft::Format + Element + Scalar {
    fn shared(view: TensorViewMut<'_, Self, 3>) -> Self::View<'_, 3>;
    fn unique(view: TensorViewMut<'_, Self, 3>) -> Self::ViewMut<'_, 3>;
}

impl<T: Element + Scalar> Single for T
where
    for<'a> T: rocfft::Format<
            View<'a, 3> = hip::TensorView<'a, T, 3>,
            ViewMut<'a, 3> = TensorViewMut<'a, T, 3>,
        >,
{
    fn shared(view: TensorViewMut<'_, Self, 3>) -> Self::View<'_, 3> {
        view.into()
    }

    fn unique(view: TensorViewMut<'_, Self, 3>) -> Self::ViewMut<'_, 3> {
        view
    }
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

fn double() -> Outcome {
    property(48, cases(LENGTHS), |case| case.check::<f64>())
}

fn half() -> Outcome {
    property(32, cases(POWERS), |case| case.check::<f16>())
}

fn half_any_length() -> Outcome {
    property(32, cases(&[3, 5, 6, 7]), |case| case.check::<f16>())
}

/// rocFFT has no kernel for a factor above 17, and turns to Bluestein's method.
fn large_primes() -> Outcome {
    property(32, cases(&[2, 3, 19, 23]), |case| case.check::<f32>())
}

/// Each case has one batch axis, so any strides will do.
fn spread_out(count: u32, spread: impl Strategy<Value = Spread> + Clone) -> Outcome {
    let strategy = (cases(&[2, 4, 5, 6, 8]), [spread.clone(), spread]);
    property(count, strategy, |(mut case, spreads)| {
        if case.axes.len() == 1 {
            case.shape[0] = 1;
        }
        Case { spreads, ..case }.check::<f32>()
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
    Case::new([1, 6, 5], &[1], Kind::Rfft, Mode::Preserving).check::<f32>()?;
    let spreads = [Spread {
        fastest_first: [0, 1, 2],
        ..DENSE
    }; 2];
    for (axes, kind) in [([1, 2], Kind::Ifft), ([2, 1], Kind::Rfft)] {
        let case = Case::new([1, 6, 5], &axes, kind, Mode::Overwriting);
        Case { spreads, ..case }.check::<f32>()?;
    }
    Ok(())
}

fn lengths_of_one() -> Outcome {
    Case::new([1, 3, 1], &[2], Kind::Fft, Mode::Preserving).check::<f32>()?;
    Case::new([1, 4, 1], &[1, 2], Kind::Rfft, Mode::InPlace).check::<f32>()?;
    Case::new([1, 1, 1], &[0, 1, 2], Kind::Irfft, Mode::Overwriting).check::<f32>()?;
    Case::new([4, 1, 4], &[0, 1, 2], Kind::Ifft, Mode::Overwriting).check::<f32>()
}

/// Long enough for several kernels and a work buffer. A pure tone has a known spectrum.
fn long() -> Outcome {
    let (stream, len, tone) = (stream()?, 10_000, 1234);
    let turn = |j: usize| std::f64::consts::TAU * (j * tone % len) as f64 / len as f64;
    let wave: Vec<_> = (0..len)
        .map(|j| Complex32::narrow(Complex::cis(turn(j))))
        .collect();
    let (wave, mut spectrum) = (stream.upload(&wave)?, stream.zeros(len)?);
    Transform::new([len])
        .norm(Norm::Forward)
        .fft(&stream)?
        .run(&wave, &mut spectrum)?;
    // The reference's bound: 16 + 2 levels, and one for the input's rounding, of a unit spectrum.
    let bound = 19.0 * 6.66 * f32::EPSILON / 2.0;
    for (k, value) in stream.download(&spectrum)?.into_iter().enumerate() {
        assert!(
            (value - f32::from(k == tone)).norm() <= bound,
            "{value} at {k}"
        );
    }
    Ok(())
}

fn four_axes() -> Outcome {
    let (stream, shape) = (stream()?, [2, 4, 2, 4]);
    let values = sample::array::<Complex32, _>(shape, 3);
    let mut data = Tensor::from_slice(&stream, shape, values.as_slice().unwrap())?;
    let transform = Transform::new(shape).axes(1..4);
    transform
        .forward_in_place::<Complex32>(&stream)?
        .run(&mut data)?;
    let result = ndarray::Array4::from_shape_vec(shape, stream.download(&data)?)?;
    Ok(check_close(&result, &fft::fft(&values, &[1, 2, 3], 1.0))?)
}

fn overlapping_windows() -> Outcome {
    let (stream, samples) = (stream()?, sample::vector::<f32>(16, 4));
    let signal = stream.upload(samples.as_slice().unwrap())?;
    let windows = hip::MatrixView::with_strides(signal.as_slice(), [3, 8], [4, 1])?;
    let plan = Transform::new([3, 8]).axes([1]).rfft::<f32>(&stream)?;
    let mut spectra = Tensor::zeroed(&stream, plan.output_shape(), Order::RowMajor)?;
    plan.run(windows, &mut spectra)?;
    let windows = ndarray::Array2::from_shape_fn((3, 8), |(i, j)| samples[4 * i + j]);
    let result = ndarray::Array2::from_shape_vec((3, 5), stream.download(&spectra)?)?;
    Ok(check_close(&result, &fft::rfft(&windows, &[1], 1.0))?)
}

fn split(stream: &Stream, values: &Array3<Complex32>) -> hip::Result<[Placed<f32>; 2]> {
    let re = Placed::new(stream, &values.mapv(|z| z.re), DENSE)?;
    Ok([re, Placed::new(stream, &values.mapv(|z| z.im), DENSE)?])
}

fn join(stream: &Stream, re: &Placed<f32>, im: &Placed<f32>) -> hip::Result<Array3<Complex32>> {
    Ok(re.read(stream)?.mapv(Complex32::from) + im.read(stream)?.mapv(|im| Complex32::I * im))
}

fn planar_complex() -> Outcome {
    let (stream, shape) = (&stream()?, [1, 2, 6]);
    let (transform, values) = (Transform::new(shape).axes([2]), sample::array(shape, 5));
    let [mut re, mut im] = split(stream, &values)?;
    let mut output = Placed::new(stream, &Array3::default(shape), DENSE)?;
    let plan = transform.forward::<Planar<f32>, Complex32>(stream)?;
    plan.run([re.view()?.into(), im.view()?.into()], output.view()?)?;
    check_close(&output.read(stream)?, &fft::fft(&values, &[2], 1.0))?;

    let plan = transform.inverse_in_place::<Planar<f32>>(stream)?;
    plan.run([re.view()?, im.view()?])?;
    Ok(check_close(
        &join(stream, &re, &im)?,
        &fft::ifft(&values, &[2], 1.0 / 6.0),
    )?)
}

fn planar_real() -> Outcome {
    let (stream, shape) = (&stream()?, [1, 2, 5]);
    let (transform, values) = (Transform::new(shape).axes([2]), sample::array(shape, 6));
    let mut signal = Placed::<f32>::new(stream, &values, DENSE)?;
    let [mut re, mut im] = split(stream, &Array3::default([1, 2, 3]))?;
    let plan = transform.forward::<f32, Planar<f32>>(stream)?;
    plan.run_overwriting(signal.view()?, [re.view()?, im.view()?])?;
    let spectrum = join(stream, &re, &im)?;
    check_close(&spectrum, &fft::rfft(&values, &[2], 1.0))?;

    let plan = transform.inverse::<Planar<f32>, f32>(stream)?;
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
        |values: Vec<hip::Complex64>| values.iter().flat_map(|z| [z.re, z.im]).collect::<Vec<_>>();
    let values = sample::array::<f64, _>(shape, 7);
    let mut signal = Tensor::from_slice(&stream, shape, values.as_slice().unwrap())?;
    let mut spectrum = Tensor::zeroed(&stream, [3, 3], Order::RowMajor)?;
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
        .inverse_in_place::<hip::Complex64>(&stream)?;
    plan.run(&mut spectrum)?;
    recorded!("ifft", &parts(stream.download(&spectrum)?), 1e-14)
}
