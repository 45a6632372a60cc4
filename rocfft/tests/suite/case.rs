//! One transform, laid out amid sentinels and checked against the reference.

use hip::{Buffer, Complex, Element, Stream, TensorViewMut};
use ndarray::{Array3, Ix3};
use rocfft::{Norm, Real, Transform};
use rocm_reference::{Expected, Scalar, check_close, fft, sample};
use testkit::Outcome;

use crate::stream;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Fft,
    Ifft,
    Rfft,
    Irfft,
}

pub(crate) const KINDS: [Kind; 4] = [Kind::Fft, Kind::Ifft, Kind::Rfft, Kind::Irfft];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mode {
    Preserving,
    Overwriting,
    InPlace,
}

/// How an array lies in its buffer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spread {
    pub(crate) fastest_first: [usize; 3],
    pub(crate) offset: usize,
    pub(crate) step: usize,
    pub(crate) padding: usize,
}

pub(crate) const DENSE: Spread = Spread {
    fastest_first: [2, 1, 0],
    offset: 0,
    step: 1,
    padding: 0,
};

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) shape: [usize; 3],
    pub(crate) axes: Vec<usize>,
    pub(crate) kind: Kind,
    pub(crate) mode: Mode,
    pub(crate) norm: Norm,
    pub(crate) spreads: [Spread; 2],
}

/// An array amid sentinels, which show a stray write.
pub(crate) struct Placed<T> {
    buffer: Buffer<T>,
    shape: [usize; 3],
    strides: [isize; 3],
    offset: usize,
}

impl<T: Element + Scalar> Placed<T> {
    pub(crate) fn new(stream: &Stream, values: &Array3<T>, spread: Spread) -> hip::Result<Self> {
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

    pub(crate) fn view(&mut self) -> hip::Result<TensorViewMut<'_, T, 3>> {
        TensorViewMut::with_strides(
            self.buffer.slice_mut(self.offset..)?,
            self.shape,
            self.strides,
        )
    }

    /// The values, if all the sentinels are intact.
    pub(crate) fn read(&self, stream: &Stream) -> hip::Result<Array3<T>> {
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
    pub(crate) fn new(shape: [usize; 3], axes: &[usize], kind: Kind, mode: Mode) -> Self {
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

    pub(crate) fn check<T: Real + Scalar>(&self) -> Outcome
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

    /// For a case that is about layout. An emulator is right at more lengths in double precision.
    pub(crate) fn check_layout(&self) -> Outcome {
        if testkit::under_runner() {
            self.check::<f64>()
        } else {
            self.check::<f32>()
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
