//! Tensors between guards.

use hip::{Buffer, Device, Stream, TensorView, TensorViewMut};
use miopen::{Dnn, Layout};
use ndarray::{Array, Array1, ArrayD, Dimension, IxDyn};
use rocm_reference::{Expected, Scalar, check_close, sample};
use testkit::{Failure, Outcome};

pub(crate) const LAYOUTS: [Layout; 2] = [Layout::ChannelsFirst, Layout::ChannelsLast];

/// The number of NaNs on each side of a tensor.
const GUARD: usize = 256;

pub(crate) trait Number: miopen::Number + Scalar {}

impl<T: miopen::Number + Scalar> Number for T {}

/// Lists generic tests once for each element type.
macro_rules! each_type {
    ($($test:ident),* $(,)?) => {{
        let module = module_path!().rsplit("::").next().unwrap();
        let name = |test, element| format!("{module}::{test}_{element}");
        vec![$(
            testkit::Test::new(name(stringify!($test), "f32"), $test::<f32>),
            testkit::Test::new(name(stringify!($test), "f16"), $test::<hip::f16>),
            testkit::Test::new(name(stringify!($test), "bf16"), $test::<hip::bf16>),
        )*]
    }};
}
pub(crate) use each_type;

pub(crate) fn dnn() -> hip::Result<Dnn> {
    Dnn::new(&Device::best()?.new_stream()?)
}

/// A tensor between NaNs, which show a stray read or write.
pub(crate) struct Guarded<T, const N: usize> {
    stream: Stream,
    buffer: Buffer<T>,
    shape: [usize; N],
    layout: Layout,
}

impl<T: Number, const N: usize> Guarded<T, N> {
    pub(crate) fn new(dnn: &Dnn, layout: Layout, values: &ArrayD<T>) -> hip::Result<Self> {
        let guard = [T::narrow(f64::NAN); GUARD];
        let inside = values.view().permuted_axes(Self::axes(layout));
        let all = Vec::from_iter(guard.iter().chain(inside).chain(&guard).copied());
        Ok(Self {
            stream: dnn.stream().clone(),
            buffer: dnn.stream().upload(&all)?,
            shape: values.shape().try_into().unwrap(),
            layout,
        })
    }

    /// Values between -1 and 1.
    pub(crate) fn random(
        dnn: &Dnn,
        layout: Layout,
        shape: [usize; N],
        seed: u64,
    ) -> hip::Result<Self> {
        Self::new(dnn, layout, &sample::array(IxDyn(&shape), seed))
    }

    /// NaNs, for a routine to replace.
    pub(crate) fn blank(dnn: &Dnn, layout: Layout, shape: [usize; N]) -> hip::Result<Self> {
        Self::new(
            dnn,
            layout,
            &ArrayD::from_elem(IxDyn(&shape), T::narrow(f64::NAN)),
        )
    }

    /// The axes from the outermost.
    fn axes(layout: Layout) -> Vec<usize> {
        match layout {
            Layout::ChannelsLast if N > 2 => [0].into_iter().chain(2..N).chain([1]).collect(),
            _ => (0..N).collect(),
        }
    }

    pub(crate) fn read(&self) -> ArrayD<T> {
        let all = self.stream.download(&self.buffer).unwrap();
        let (inside, axes) = (&all[GUARD..all.len() - GUARD], Self::axes(self.layout));
        let mut guards = all[..GUARD].iter().chain(&all[all.len() - GUARD..]);
        assert!(guards.all(|guard| guard.widen().is_nan()), "a stray write");
        let mut values = ArrayD::default(IxDyn(&self.shape));
        let places = values.view_mut().permuted_axes(axes).into_iter();
        places
            .zip(inside)
            .for_each(|(place, &value)| *place = value);
        values
    }

    pub(crate) fn vector(&self) -> Array1<T> {
        self.read().into_iter().collect()
    }

    #[track_caller]
    pub(crate) fn check<D: Dimension>(&self, expected: &Expected<D>) -> Outcome {
        let (found, place): (Array<T, D>, _) = (
            self.read().into_dimensionality()?,
            std::panic::Location::caller(),
        );
        let what = format!("{place}: {:?} {:?}", self.layout, self.shape);
        check_close(&found, expected)
            .map_err(|mismatch| Failure::from(format!("{what}: {mismatch}")))
    }

    /// A few of its values.
    pub(crate) fn excerpt(&self) -> Vec<f64> {
        let values = self.read();
        let step = values.len().div_ceil(6);
        values.iter().step_by(step).map(|x| x.widen().re).collect()
    }
}

impl<'a, T: Number, const N: usize> From<&'a Guarded<T, N>> for TensorView<'a, T, N> {
    fn from(it: &'a Guarded<T, N>) -> Self {
        let inside = it.buffer.slice(GUARD..it.buffer.len() - GUARD).unwrap();
        it.layout.wrap(inside, it.shape).unwrap()
    }
}

impl<'a, T: Number, const N: usize> From<&'a mut Guarded<T, N>> for TensorViewMut<'a, T, N> {
    fn from(it: &'a mut Guarded<T, N>) -> Self {
        let inside = it.buffer.slice_mut(GUARD..it.buffer.len() - GUARD).unwrap();
        it.layout.wrap(inside, it.shape).unwrap()
    }
}

/// In `f32`, compares `excerpts` with what real MIOpen gave.
pub(crate) fn replay<T>(name: &str, excerpts: &[Vec<f64>]) -> Outcome {
    match size_of::<T>() {
        4 => testkit::recorded!(name, &excerpts.concat(), 1e-4),
        _ => Ok(()),
    }
}

/// The cases to try with `T`. Each compiles kernels that differ from those of `f32` only in their
/// casts, so the CPU device takes just two for a 16-bit type.
pub(crate) fn cases_for<T, C>(
    all: impl IntoIterator<Item = C>,
) -> impl Iterator<Item = (usize, C)> {
    let is_cpu = hip::platform::current().is_ok_and(|it| it.platform() == hip::Platform::Cpu);
    let count = if is_cpu && size_of::<T>() == 2 {
        2
    } else {
        usize::MAX
    };
    all.into_iter().take(count).enumerate()
}

/// Each activation, with the reference's.
pub(crate) fn activations() -> Vec<(miopen::Activation, rocm_reference::nn::Activation)> {
    use miopen::Activation as Ours;
    use rocm_reference::nn::Activation as Theirs;
    vec![
        (Ours::Relu, Theirs::Relu),
        (Ours::Tanh, Theirs::Tanh),
        (Ours::Identity, Theirs::Identity),
        (Ours::Sigmoid, Theirs::Sigmoid),
        (Ours::LeakyRelu(0.25), Theirs::LeakyRelu(0.25)),
        (Ours::Elu(1.5), Theirs::Elu(1.5)),
        (Ours::Clamp(0.0, 0.5), Theirs::Clamp(0.0, 0.5)),
        (Ours::Clamp(-0.25, 0.5), Theirs::Clamp(-0.25, 0.5)),
        (Ours::Softplus, Theirs::Softplus),
        (Ours::Abs, Theirs::Abs),
        (
            Ours::Power {
                shift: 1.5,
                scale: 0.75,
                exponent: 2.5,
            },
            Theirs::Power {
                shift: 1.5,
                scale: 0.75,
                exponent: 2.5,
            },
        ),
    ]
}
