//! Running one product with any options, and checking it against the reference.

use std::sync::LazyLock;

use hip::{Buffer, ErrorKind, MatrixView, MatrixViewMut, Stream, bf16, f16};
use hipblaslt::{Activation, BlasLt, Float, Matmul, Number, Sums};
use lowp::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};
use ndarray::{Array1, Array2, Axis, Ix2, Order, arr0};
use rocm_reference::matmul::Fused;
use rocm_reference::{Expected, Layout, Scalar, check_close, sample};
use testkit::{Failure, Outcome};

/// A context, or a skip if this install has no kernels for the GPU.
pub(crate) fn context() -> Result<(Stream, BlasLt), Failure> {
    // A handle clears megabytes of scratch, which takes an emulator many seconds, so there the tests share one.
    static SHARED: LazyLock<hip::Result<BlasLt>> = LazyLock::new(create);
    fn create() -> hip::Result<BlasLt> {
        BlasLt::new(&hip::Device::best()?.new_stream()?)
    }
    match if testkit::under_runner() {
        SHARED.clone()
    } else {
        create()
    } {
        Err(error) if error.kind() == ErrorKind::MissingKernels => testkit::skip(error),
        context => Ok(context.map(|it| (it.stream().clone(), it))?),
    }
}

/// A floating-point element as the reference needs it.
pub(crate) trait Real: Number<Factor = f32> {
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
    fn expect(result: &Fused) -> Expected<Ix2>;
}

macro_rules! reals {
    ($($wide:ty),*; $($small:ty),*) => {
        $(impl Real for $wide {
            fn from_f64(value: f64) -> Self { Self::narrow(value) }
            fn to_f64(self) -> f64 { self.into() }
            fn expect(result: &Fused) -> Expected<Ix2> { result.stored::<Self>() }
        })*
        $(impl Real for $small {
            fn from_f64(value: f64) -> Self { lowp::Element::from_f64(value) }
            fn to_f64(self) -> f64 { self.to_f32().into() }
            fn expect(result: &Fused) -> Expected<Ix2> {
                result.saturated(<Self as lowp::Element>::FORMAT)
            }
        })*
    };
}

reals!(f32, f16, bf16; F8E4M3, F8E5M2, F8E4M3Fnuz, F8E5M2Fnuz);

/// Inputs: quarters from -1 to 1 if `coarse`, which every type holds and sums exactly.
pub(crate) fn values<T: Real>(shape: (usize, usize), seed: u64, coarse: bool) -> Array2<T> {
    let exact = match coarse {
        true => sample::integers::<f64>(shape.0, shape.1, 4, seed) / 4.0,
        false => sample::matrix::<f64>(shape.0, shape.1, seed),
    };
    exact.mapv(T::from_f64)
}

pub(crate) fn widen<T: Real>(values: &Array2<T>) -> Array2<f64> {
    values.mapv(T::to_f64)
}

const FILLER: f64 = 48.0;

/// A matrix on the device, with filler around it.
pub(crate) struct Laid<T> {
    buffer: Buffer<T>,
    pub before: Array2<f64>,
    layout: Layout,
}

impl<T: Real> Laid<T> {
    pub(crate) fn new(stream: &Stream, values: &Array2<T>, layout: Layout) -> hip::Result<Self> {
        let buffer = stream.upload(&layout.store(values, T::from_f64(FILLER)))?;
        Ok(Self {
            buffer,
            before: widen(values),
            layout,
        })
    }

    fn geometry(&self) -> ([usize; 2], [isize; 2]) {
        let (down, across) = self.layout.strides(self.before.dim());
        (self.before.dim().into(), [down as isize, across as isize])
    }

    pub(crate) fn view(&self) -> hip::Result<MatrixView<'_, T>> {
        let (shape, strides) = self.geometry();
        MatrixView::with_strides(self.buffer.slice(self.layout.offset()..)?, shape, strides)
    }

    pub(crate) fn view_mut(&mut self) -> hip::Result<MatrixViewMut<'_, T>> {
        let (shape, strides) = self.geometry();
        MatrixViewMut::with_strides(
            self.buffer.slice_mut(self.layout.offset()..)?,
            shape,
            strides,
        )
    }

    /// Its values, after checking that the filler around them is intact.
    pub(crate) fn read(&self, stream: &Stream) -> Result<Array2<f64>, Failure> {
        let stored = Vec::from_iter(stream.download(&self.buffer)?.into_iter().map(T::to_f64));
        let values = self.layout.load(&stored, self.before.dim());
        assert_eq!(
            self.layout.store(&values, FILLER),
            stored,
            "the padding was written"
        );
        Ok(values)
    }
}

pub(crate) fn rows() -> Layout {
    Layout::new(Order::RowMajor, 0, 0)
}

pub(crate) fn columns() -> Layout {
    Layout::new(Order::ColumnMajor, 0, 0)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Extra {
    Plus(f32),
    Accumulate(f32),
    Bias,
    Apply(Activation),
    AuxOutput,
    GeluGradient,
    Gradient(Sums),
    Scales,
    OuterScales,
    CScale,
    OutputScale(f32),
    Amax,
    Tf32,
}

#[derive(Clone, Debug)]
pub(crate) struct Case {
    /// `m`, `n` and `k`.
    pub shape: (usize, usize, usize),
    /// Those of `a`, `b` and `d`.
    pub layouts: [Layout; 3],
    pub alpha: f32,
    /// In the order in which they apply.
    pub extras: Vec<Extra>,
}

impl Case {
    /// A linear layer with each order of the result, in sizes that every library takes.
    pub(crate) fn layers(extras: &[Extra]) -> [Self; 2] {
        [rows(), columns()].map(|d| Self {
            shape: (16, 48, 32),
            layouts: [rows(), columns(), d],
            alpha: 0.75,
            extras: extras.to_vec(),
        })
    }

    /// Runs it with a bias or gradient of `V`, checks every output, and gives the result.
    pub(crate) fn check<A: Real, B: Real, D: Real, V: Real + Float + Scalar>(
        &self,
        context: &BlasLt,
    ) -> Result<Array2<f64>, Failure> {
        let (stream, (m, n, k)) = (context.stream(), self.shape);
        let [of_a, of_b, of_d] = self.layouts;
        // FP8 and TF32 units keep fewer bits than f32 does.
        let coarse = size_of::<A>().min(size_of::<B>()) == 1 || self.extras.contains(&Extra::Tf32);
        let a = Laid::new(stream, &values::<A>((m, k), 1, coarse), of_a)?;
        let b = Laid::new(stream, &values::<B>((k, n), 2, coarse), of_b)?;
        let c = Laid::new(
            stream,
            &values::<D>((m, n), 3, false),
            Layout::new(of_d.order(), 16, 0),
        )?;
        let mut d = Laid::new(stream, &values::<D>((m, n), 4, false), of_d)?;
        let mut aux = Laid::new(
            stream,
            &values::<D>((m, n), 5, false),
            Layout::new(of_d.order(), 8, 0),
        )?;

        let gradient = self.extras.iter().find_map(|extra| match extra {
            Extra::Gradient(sums) => Some(*sums),
            _ => None,
        });
        let per_row = gradient.map_or(of_d.order().is_column_major(), |sums| {
            matches!(sums, Sums::RowsOfA | Sums::RowsOfD)
        });
        let bias = values::<V>(if per_row { (m, 1) } else { (1, n) }, 6, false);
        let mut vector = stream.upload(bias.as_slice().ok_or("not dense")?)?;
        let outer = self.extras.contains(&Extra::OuterScales);
        let factors =
            |shape, seed| values::<f32>(if outer { shape } else { (1, 1) }, seed, false) + 1.5;
        let scales = [factors((m, 1), 7), factors((1, n), 8)];
        let upload = |values: &Array2<f32>| stream.upload(&Vec::from_iter(values.iter().copied()));
        let (scale_a, scale_b) = (upload(&scales[0])?, upload(&scales[1])?);
        let output_scale = self.extras.iter().find_map(|extra| match extra {
            Extra::OutputScale(scale) => Some(*scale),
            _ => None,
        });
        let singles = stream.upload(&[0.5, output_scale.unwrap_or(1.0)])?;
        let mut amax = stream.upload(&[0.0f32])?;

        let (old_d, old_aux) = (d.before.clone(), aux.before.clone());
        let mut matmul = Matmul::new(a.view()?, b.view()?, d.view_mut()?).alpha(self.alpha);
        let mut result = Fused::product(&a.before, &b.before).times(&arr0(self.alpha.into()));
        let (mut free_vector, mut free_aux) = (Some(&mut vector), Some(aux.view_mut()?));
        let (mut free_amax, mut aux_output, mut largest) = (Some(&mut amax), None, None);
        let c_scale = if self.extras.contains(&Extra::CScale) {
            0.5
        } else {
            1.0
        };
        for &extra in &self.extras {
            let twice = "an operand is used twice";
            (matmul, result) = match extra {
                Extra::Plus(beta) => (
                    matmul.plus(beta, c.view()?),
                    result.plus(&(&c.before * f64::from(beta) * c_scale)),
                ),
                Extra::Accumulate(beta) => (
                    matmul.accumulate(beta),
                    result.plus(&(&old_d * f64::from(beta))),
                ),
                Extra::Bias => {
                    let vector = &*free_vector.take().ok_or(twice)?;
                    let matmul = if per_row {
                        matmul.row_bias(vector)
                    } else {
                        matmul.bias(vector)
                    };
                    (matmul, result.plus(&widen(&bias)))
                }
                Extra::Apply(it @ Activation::Relu) => (matmul.activation(it), result.relu()),
                Extra::Apply(it @ Activation::Gelu) => (matmul.activation(it), result.gelu()),
                Extra::Apply(it) => (matmul.activation(it), result.swish()),
                Extra::AuxOutput => {
                    aux_output = Some(D::expect(&result));
                    (matmul.aux_output(free_aux.take().ok_or(twice)?), result)
                }
                Extra::GeluGradient => {
                    let matmul = matmul.gelu_gradient(free_aux.take().ok_or(twice)?);
                    (matmul, result.gelu_gradient(&old_aux))
                }
                Extra::Gradient(sums) => (
                    matmul.bias_gradient(sums, free_vector.take().ok_or(twice)?),
                    result,
                ),
                Extra::Scales | Extra::OuterScales => {
                    let attach = if outer {
                        Matmul::outer_scales
                    } else {
                        Matmul::scales
                    };
                    let result = result.times(&widen(&scales[0])).times(&widen(&scales[1]));
                    (attach(matmul, &scale_a, &scale_b), result)
                }
                Extra::CScale => (matmul.c_scale(singles.slice(..1)?), result),
                Extra::OutputScale(scale) => (
                    matmul.output_scale(singles.slice(1..)?),
                    result.times(&arr0(scale.into())),
                ),
                Extra::Amax => {
                    largest = Some(result.amax());
                    (matmul.amax(free_amax.take().ok_or(twice)?), result)
                }
                Extra::Tf32 => (matmul.allow_tf32(), result),
            };
        }
        context.run(matmul)?;

        let (found, in_aux) = (d.read(stream)?, aux.read(stream)?);
        let named = |what: &'static str| move |why| format!("{what} of {self:?}: {why}");
        check_close(&found, &D::expect(&result)).map_err(named("d"))?;
        if let Some(expected) = aux_output {
            check_close(&in_aux, &expected).map_err(named("aux"))?;
        }
        if let Some(expected) = largest {
            check_close(&Array1::from(stream.download(&amax)?), &expected)
                .map_err(named("amax"))?;
        }
        if let Some(sums) = gradient {
            let ones = |rows, columns| Array2::ones((rows, columns));
            let terms = match sums {
                Sums::RowsOfA => Fused::product(&a.before, &ones(k, 1)),
                Sums::ColumnsOfB => Fused::product(&ones(1, k), &b.before),
                _ => result,
            };
            let expected = terms.sums::<V>(Axis(per_row.into()));
            check_close(&Array1::from(stream.download(&vector)?), &expected)
                .map_err(named("sums"))?;
        }
        Ok(found)
    }
}

/// Checks a linear layer with each list of extras, and with each order of the result.
pub(crate) fn check_layers<A: Real, B: Real, D: Real, V: Real + Float + Scalar>(
    context: &BlasLt,
    lists: &[&[Extra]],
) -> Outcome {
    let mut cases = lists.iter().flat_map(|extras| Case::layers(extras));
    cases.try_for_each(|case| case.check::<A, B, D, V>(context).map(drop))
}
