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
use crate::launch::Launcher;
use crate::layout::{Layout, Pointers};
use crate::problem::{Problem, Scales};
use crate::{BlasLt, Float, Matmul, Plan};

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
    /// By dequantising both inputs to `bf16` temporaries at each run. Rows with a value
    /// outside that type's range are then multiplied again, in `f64`.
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
/// let plan = hipblaslt::BlasLt::new(&stream)?.plan_mx(&x, &weights, &y)?;
/// plan.run(&x, &weights, &mut y)?;
/// assert_eq!(stream.download(&y)?, [30.0]);
/// # Ok(()) }
/// ```
pub struct MxPlan<A, B, D> {
    operands: Operands,
    context: BlasLt,
    route: Route<D>,
    types: PhantomData<fn(A, B)>,
}

enum Route<D> {
    Native(Launcher),
    Direct(Plan<bf16, bf16, D>),
    /// No kernel turns `bf16` into `f16`, so the result passes through `f32`.
    Widened(Plan<bf16, bf16, f32>),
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
        let mut problem = dense_inputs([a, b], [m, n, k], self.d);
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

/// The product of a dense `m × k` matrix and the transpose of a dense `n × k` one, of these types.
fn dense_inputs([a, b]: [Type; 2], [m, n, k]: [usize; 3], d: Layout) -> Problem {
    let a = Layout::row_major(a, [1, m, k]);
    Problem::new(a, Layout::new(b, [1, k, n], [0, 1, k.cast_signed()]), d)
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
            context: self.clone(),
            route,
            types: PhantomData,
        })
    }

    fn route<A: MxElement, B: MxElement, D: Float>(
        &self,
        path: MxPath,
        it: &Operands,
    ) -> Result<Route<D>> {
        hip::interop::refuse_during_capture("planning a matmul")?;
        let (stream, [m, k], [n, other_k]) = (self.stream(), it.a, it.b);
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
        let problem = |d| dense_inputs([bf16::ELEMENT; 2], [m, n, k], d);
        if D::ELEMENT != f16::ELEMENT {
            return Plan::new(self, problem(it.d)).map(Route::Direct);
        }
        let wide = Layout::row_major(f32::ELEMENT, [1, m, n]);
        Plan::new(self, problem(wide)).map(Route::Widened)
    }
}

fn dequantize<E: MxElement>(stream: &Stream, matrix: &MxMatrix<E>) -> Result<Matrix<bf16>> {
    let shape = [matrix.rows(), matrix.columns()];
    // SAFETY: dequantising writes every element.
    let mut wide = unsafe { Matrix::uninit(stream, shape, Order::RowMajor) }?;
    matrix.dequantize_into(stream, &mut wide).map(|()| wide)
}

impl<A: MxElement, B: MxElement, D: Float + Wide> MxPlan<A, B, D> {
    /// How it multiplies.
    pub fn path(&self) -> MxPath {
        match self.route {
            Route::Native(_) => MxPath::Native,
            _ => MxPath::Dequantized,
        }
    }

    /// Queues `d = a * bᵀ`. It can be captured in a graph, which keeps any dequantised matrices.
    ///
    /// # Errors
    /// Unless the operands have the planned shapes and strides, and are on the stream's device.
    /// Also if memory for the dequantised matrices runs out.
    pub fn run<'a>(
        &self,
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

    fn queue(&self, a: &MxMatrix<A>, b: &MxMatrix<B>, mut d: MatrixViewMut<'_, D>) -> Result<()> {
        let stream = self.context.stream();
        let prepare = || {
            let (a, b) = (dequantize(stream, a)?, dequantize(stream, b)?);
            extremes::kernel::<A, B, D>(stream).map(|kernel| (a, b, kernel))
        };
        let kernel = match &self.route {
            Route::Direct(plan) => {
                let (a, b, kernel) = prepare()?;
                plan.run(Matmul::new(&a, b.t(), &mut d))?;
                kernel
            }
            Route::Widened(plan) => {
                let (a, b, kernel) = prepare()?;
                let wide = plan.run_new(Matmul::product(&a, b.t()))?;
                stream.map(&wide, &mut d, |x| x.cast::<D>())?;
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

                let mut call = self.context.handle.submit()?;
                let work = &mut call.work;
                let mut pointers = Pointers {
                    a: work.read(a.element_bytes())?.cast(),
                    b: work.read(b.element_bytes())?.cast(),
                    d: work.write(d)?.cast(),
                    ..Pointers::NULL
                };
                pointers.c = pointers.d;
                pointers.scales[0] = work.read(a.scale_bytes())?.cast();
                pointers.scales[1] = work.read(b.scale_bytes())?.cast();
                // SAFETY: the launcher is this handle's, and the operands were just declared. They have
                // the planned shapes and layout, which fix an `MxMatrix`'s elements and scales.
                return unsafe { launcher.launch(&mut call, [1f32, 0.0], pointers) };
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
