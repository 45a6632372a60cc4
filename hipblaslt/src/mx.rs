//! Products of MX matrices.

use std::fmt;
use std::marker::PhantomData;

use hip::quantize::{MxMatrix, Wide};
use hip::{Error, ErrorKind, Matrix, MatrixView, MatrixViewMut, Order, Result, Stream, bf16, f16};
use hipblaslt_sys::hipDataType;
use lowp::{Element, F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E5M2, MxElement};

use crate::defects::extremes;
use crate::defects::split::Split;
use crate::element::{Type, Typed};
use crate::launch::{Launcher, Pointers};
use crate::layout::Layout;
use crate::problem::{Problem, Scales};
use crate::{BlasLt, Float, Matmul, Number, Plan};

const BLOCK: usize = 32;

/// How an [`MxPlan`] multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MxPath {
    /// By hipBLASLt's block scaling. It needs gfx950, FP8, FP6 or FP4 elements, a dense result,
    /// `m` and `n` that are multiples of 16, and rows of a multiple of 4 blocks. The result can have
    /// up to 65,536 rows and columns, and 2 GiB.
    #[doc(alias = "HIPBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0")]
    Native,
    /// By dequantising both inputs to `bf16` at each run. The plan holds those two matrices. Rows with
    /// a value outside that type's range are then multiplied again, in `f64`.
    Dequantized,
}

/// A plan for `d = a * bᵀ`, where `a` is an `m × k` and `b` an `n × k` MX matrix.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// use hip::{Matrix, quantize::MxMatrix};
///
/// let values = Matrix::from_slice(&stream, [1, 4], &[1.0f32, 2.0, 3.0, 4.0])?;
/// let x = MxMatrix::<lowp::F8E4M3>::quantize(&stream, &values)?;
/// let weights = MxMatrix::<lowp::F4E2M1>::quantize(&stream, &values)?;
/// let mut y = Matrix::<f32>::zeros(&stream, 1, 1)?;
///
/// let mut plan = hipblaslt::BlasLt::new(&stream)?.plan_mx(&x, &weights, &y)?;
/// plan.run(&x, &weights, &mut y)?;
/// assert_eq!(stream.download(&y)?, [30.0]);
/// # Ok(()) }
/// ```
pub struct MxPlan<A, B, D> {
    operands: Operands,
    stream: Stream,
    route: Route<D>,
    /// Whether a graph has its matrices. A replay could come between the steps of a run.
    is_in_graph: bool,
    types: PhantomData<fn(A, B)>,
}

enum Route<D> {
    Native(Launcher),
    Direct(Plan<bf16, bf16, D>, [Matrix<bf16>; 2]),
    /// No kernel turns `bf16` into `f16`, so the result passes through `f32`.
    Widened(Plan<bf16, bf16, f32>, [Matrix<bf16>; 2], Matrix<f32>),
}

impl<D> Route<D> {
    /// Replaces its matrices with new ones.
    fn renew(&mut self, stream: &Stream) -> Result<()> {
        fn renew<T: Number>(stream: &Stream, matrix: &mut Matrix<T>) -> Result<()> {
            Matrix::zeros(stream, matrix.rows(), matrix.columns()).map(|new| *matrix = new)
        }
        let inputs = match self {
            Self::Native(_) => return Ok(()),
            Self::Direct(_, inputs) => inputs,
            Self::Widened(_, inputs, wide) => renew(stream, wide).map(|()| inputs)?,
        };
        inputs.iter_mut().try_for_each(|it| renew(stream, it))
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Operands {
    a: [usize; 2],
    b: [usize; 2],
    d: Layout,
}

impl Operands {
    fn of<A: MxElement, B: MxElement>(a: &MxMatrix<A>, b: &MxMatrix<B>, d: Layout) -> Self {
        Self {
            a: [a.rows(), a.columns()],
            b: [b.rows(), b.columns()],
            d,
        }
    }

    /// The problem for hipBLASLt's block scaling, or why there is none.
    fn native<A: MxElement, B: MxElement>(&self, stream: &Stream) -> Result<Problem> {
        let properties = stream.device().properties();
        if !properties.has_mx() {
            return Err(refusal(format_args!(
                "native MX needs gfx950, not {}",
                properties.arch
            )));
        }
        let (Some(a), Some(b)) = (native_type::<A>(), native_type::<B>()) else {
            return Err(refusal(format_args!("hipBLASLt has no MXINT8")));
        };
        // The padding of a row is zero, so it can take part.
        let ([m, k], n) = (self.a, self.b[0]);
        let k = k.next_multiple_of(BLOCK);
        if !(m.is_multiple_of(16) && n.is_multiple_of(16) && k.is_multiple_of(4 * BLOCK)) {
            return Err(refusal(format_args!(
                "m and n must be multiples of 16, and k of 128"
            )));
        }
        // The kernels ignore leading dimensions.
        let is_dense = |order| self.d.in_order(order).is_some_and(|it| it.lead == it.rows);
        if !is_dense(Order::RowMajor) && !is_dense(Order::ColumnMajor) {
            return Err(refusal(format_args!("the result must be dense")));
        }
        let lead = k.cast_signed();
        let (a, b) = (
            Layout::new(a, [1, m, k], [0, lead, 1]),
            Layout::new(b, [1, k, n], [0, 1, lead]),
        );
        let mut problem = Problem::new(a, b, self.d);
        problem.scales = Scales::Blocks;
        problem.scale_lens = [Some(m * (k / BLOCK)), Some(n * (k / BLOCK)), None, None];
        Ok(problem)
    }
}

impl fmt::Display for Operands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            a: [m, k],
            b: [n, other_k],
            d,
        } = self;
        write!(
            f,
            "MX matmul of {m}x{k} and the transpose of {n}x{other_k} into {d}"
        )
    }
}

fn refusal(why: fmt::Arguments<'_>) -> Error {
    Error::new(ErrorKind::Unsupported, why).with_hint("MxPath::Dequantized has no such limit")
}

fn native_type<E: MxElement>() -> Option<Type> {
    let types = [
        (F8E4M3::FORMAT, hipDataType::HIP_R_8F_E4M3),
        (F8E5M2::FORMAT, hipDataType::HIP_R_8F_E5M2),
        (F6E2M3::FORMAT, hipDataType::HIP_R_6F_E2M3),
        (F6E3M2::FORMAT, hipDataType::HIP_R_6F_E3M2),
        (F4E2M1::FORMAT, hipDataType::HIP_R_4F_E2M1),
    ];
    let (format, raw) = types.into_iter().find(|(format, _)| *format == E::FORMAT)?;
    Some(Type {
        raw,
        name: format.name(),
    })
}

impl BlasLt {
    /// Plans `d = a * bᵀ` for MX matrices of these shapes: natively if hipBLASLt can, and
    /// otherwise by dequantising. [`MxPlan::path`] says which.
    ///
    /// # Errors
    /// If the shapes do not agree, memory runs out, or during graph capture.
    pub fn plan_mx<'a, A: MxElement, B: MxElement, D: Float + Wide>(
        &self,
        a: &MxMatrix<A>,
        b: &MxMatrix<B>,
        d: impl Into<MatrixView<'a, D>>,
    ) -> Result<MxPlan<A, B, D>> {
        let d = d.into();
        match self.plan_mx_by(MxPath::Native, a, b, d) {
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                self.plan_mx_by(MxPath::Dequantized, a, b, d)
            }
            plan => plan,
        }
    }

    /// As [`Self::plan_mx`], by `path` or not at all.
    ///
    /// # Errors
    /// Also [`ErrorKind::Unsupported`], with the reason, if that path is closed.
    pub fn plan_mx_by<'a, A: MxElement, B: MxElement, D: Float + Wide>(
        &self,
        path: MxPath,
        a: &MxMatrix<A>,
        b: &MxMatrix<B>,
        d: impl Into<MatrixView<'a, D>>,
    ) -> Result<MxPlan<A, B, D>> {
        let operands = Operands::of(a, b, Layout::of(&d.into()));
        let route = self
            .route::<A, B, D>(path, &operands)
            .map_err(|error| error.context(operands))?;
        Ok(MxPlan {
            operands,
            stream: self.stream.clone(),
            route,
            is_in_graph: false,
            types: PhantomData,
        })
    }

    fn route<A: MxElement, B: MxElement, D: Float>(
        &self,
        path: MxPath,
        it: &Operands,
    ) -> Result<Route<D>> {
        hip::interop::refuse_during_capture("planning a matmul")?;
        let (stream, [m, k], [n, other_k]) = (&self.stream, it.a, it.b);
        if k != other_k || it.d.shape != [1, m, n] {
            return Err(
                Error::new(ErrorKind::ShapeMismatch, "the shapes do not agree")
                    .with_hint("a is m x k, b is n x k and d is m x n"),
            );
        }
        if path == MxPath::Native {
            let problem = it.native::<A, B>(stream)?;
            // A part of the result would not be dense.
            if Split::of(&problem, size_of::<D>())?.is_some() {
                return Err(refusal(format_args!(
                    "the result is too large for one kernel"
                )));
            }
            let launcher = Launcher::new(self, problem)?;
            let empty = || Error::new(ErrorKind::Unsupported, "an empty product has no kernel");
            return launcher.map(Route::Native).ok_or_else(empty);
        }
        let inputs = [Matrix::zeros(stream, m, k)?, Matrix::zeros(stream, n, k)?];
        let problem = |d| Problem::new(Layout::of(&inputs[0]), Layout::of(&inputs[1].t()), d);
        Ok(if D::ELEMENT == f16::ELEMENT {
            let wide = Matrix::zeros(stream, m, n)?;
            Route::Widened(Plan::new(self, problem(Layout::of(&wide)))?, inputs, wide)
        } else {
            Route::Direct(Plan::new(self, problem(it.d))?, inputs)
        })
    }
}

impl<A: MxElement, B: MxElement, D: Float + Wide> MxPlan<A, B, D> {
    /// How it multiplies.
    pub fn path(&self) -> MxPath {
        match self.route {
            Route::Native(_) => MxPath::Native,
            _ => MxPath::Dequantized,
        }
    }

    /// Queues `d = a * bᵀ`. It can be captured in a graph, which keeps any dequantised matrices, so
    /// the next run outside one allocates others.
    ///
    /// # Errors
    /// Unless the operands have the planned shapes and strides, and are on the stream's device.
    pub fn run<'a>(
        &mut self,
        a: &MxMatrix<A>,
        b: &MxMatrix<B>,
        d: impl Into<MatrixViewMut<'a, D>>,
    ) -> Result<()> {
        let d = d.into();
        let given = Operands::of(a, b, Layout::of(&d));
        if given != self.operands {
            let message = format_args!("{given}: the plan is for an {}", self.operands);
            return Err(Error::new(ErrorKind::ShapeMismatch, message));
        }
        self.queue(a, b, d).map_err(|error| error.context(given))
    }

    fn queue(
        &mut self,
        a: &MxMatrix<A>,
        b: &MxMatrix<B>,
        mut d: MatrixViewMut<'_, D>,
    ) -> Result<()> {
        let (stream, capturing) = (&self.stream, hip::interop::is_capturing());
        if self.is_in_graph && !capturing {
            self.route.renew(stream)?;
        }
        self.is_in_graph = capturing;
        let dequantize = |[wide_a, wide_b]: &mut [Matrix<bf16>; 2]| {
            a.dequantize_into(stream, wide_a)?;
            b.dequantize_into(stream, wide_b)?;
            extremes::kernel::<A, B, D>(stream)
        };
        let kernel = match &mut self.route {
            Route::Direct(plan, inputs) => {
                let kernel = dequantize(inputs)?;
                plan.run(Matmul::new(&inputs[0], inputs[1].t(), &mut d))?;
                kernel
            }
            Route::Widened(plan, inputs, wide) => {
                let kernel = dequantize(inputs)?;
                plan.run(Matmul::new(&inputs[0], inputs[1].t(), &mut *wide))?;
                stream.map(&*wide, &mut d, |x| x.cast::<D>())?;
                kernel
            }
            Route::Native(launcher) => {
                // Nothing may be written if an input is out of reach.
                let mut work = stream.submit()?;
                work.read(a.element_bytes())
                    .and(work.read(b.element_bytes()))?;
                drop(work);
                // The kernels multiply C by beta even if that is zero, so an old NaN would stay.
                stream.fill(&mut d, D::zeroed())?;

                let mut work = stream.submit()?;
                let mut pointers = Pointers {
                    a: work.read(a.element_bytes())?.cast(),
                    b: work.read(b.element_bytes())?.cast(),
                    d: work.write(d)?.cast(),
                    ..Pointers::NULL
                };
                pointers.c = pointers.d;
                pointers.scales[0] = work.read(a.scale_bytes())?.cast();
                pointers.scales[1] = work.read(b.scale_bytes())?.cast();
                // SAFETY: the operands were just declared. An `MxMatrix` of the planned shape has
                // the planned elements and scales, and `d` has the planned layout.
                return unsafe { launcher.launch(&mut work, [1f32, 0.0], pointers) };
            }
        };
        // SAFETY: the kernel is for these types, and the shapes are the plan's, which agree.
        unsafe { extremes::correct(stream, &kernel, (a, b), d) }
    }
}

impl<A, B, D> fmt::Debug for MxPlan<A, B, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "plan for an {}", self.operands)
    }
}
