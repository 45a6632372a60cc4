//! The operands of one product.

use std::fmt;

use hip::interop::Submission;
use hip::map::Max;
use hip::{Buffer, Error, ErrorKind, Result, Slice, SliceMut, Stream, TensorView, TensorViewMut};

use crate::defects::split::{self, Split};
use crate::layout::{Layout, Pointers};
use crate::problem::{Activation, Aux, Problem, Scales, Sums, Vector, VectorRole};
use crate::{Float, Number};

/// An operand that some epilogues read and others write.
enum Access<R, W> {
    Read(R),
    Write(W),
}

type Bytes<'a> = Access<Result<Slice<'a, u8>>, Result<SliceMut<'a, u8>>>;

/// The operands of `d = activation(alpha * a * b + beta * c + bias)`.
///
/// They are matrices (`N` is 2) or batches (3), row- or column-major, with any leading dimension.
/// To use one matrix for a whole batch, [`broadcast`](hip::Strided::broadcast) it. Nothing is
/// checked or queued until it is given to [`BlasLt::plan`](crate::BlasLt::plan) or
/// [`Plan::run`](crate::Plan::run).
///
/// The result cannot be an input too, except through [`accumulate`](Self::accumulate).
#[must_use]
pub struct Matmul<'a, A, B, D: Number, const N: usize = 2> {
    pub(crate) problem: Problem,
    pub(crate) alpha: D::Factor,
    pub(crate) beta: D::Factor,
    pub(crate) a: TensorView<'a, A, N>,
    b: TensorView<'a, B, N>,
    c: Option<TensorView<'a, D, N>>,
    /// It has the problem's layout. A [`Self::product`] has none until it is run.
    pub(crate) d: Option<TensorViewMut<'a, D, N>>,
    /// A bias or its gradient as bytes, since its type is free.
    vector: Option<Bytes<'a>>,
    aux: Option<Access<TensorView<'a, D, N>, TensorViewMut<'a, D, N>>>,
    /// Those of `a`, `b`, `c` and `d`.
    scales: [Option<Slice<'a, f32>>; 4],
    amax: Option<SliceMut<'a, f32>>,
}

impl<'a, A: Number, B: Number, D: Number, const N: usize> Matmul<'a, A, B, D, N> {
    /// `d = a * b`, where `a` is `m × k` and `b` is `k × n`.
    pub fn new(
        a: impl Into<TensorView<'a, A, N>>,
        b: impl Into<TensorView<'a, B, N>>,
        d: impl Into<TensorViewMut<'a, D, N>>,
    ) -> Self {
        Self::with_result(a.into(), b.into(), Some(d.into()))
    }

    /// `a * b`, for [`Plan::run_new`](crate::Plan::run_new), which allocates a row-major `d`.
    pub fn product(a: impl Into<TensorView<'a, A, N>>, b: impl Into<TensorView<'a, B, N>>) -> Self {
        Self::with_result(a.into(), b.into(), None)
    }

    fn with_result(
        a: TensorView<'a, A, N>,
        b: TensorView<'a, B, N>,
        d: Option<TensorViewMut<'a, D, N>>,
    ) -> Self {
        let (of_a, of_b) = (Layout::of(&a), Layout::of(&b));
        let dense = || Layout::row_major(D::ELEMENT, [of_a.shape[0], of_a.shape[1], of_b.shape[2]]);
        Self {
            problem: Problem::new(of_a, of_b, d.as_ref().map_or_else(dense, Layout::of)),
            alpha: 1.into(),
            beta: 0.into(),
            a,
            b,
            c: None,
            d,
            vector: None,
            aux: None,
            scales: [None; 4],
            amax: None,
        }
    }

    /// Multiplies the product by `alpha`, which may differ from run to run.
    pub fn alpha(mut self, alpha: D::Factor) -> Self {
        self.alpha = alpha;
        self
    }

    /// Adds `beta * c`, where `c` has the shape and order of `d`.
    pub fn plus(mut self, beta: D::Factor, c: impl Into<TensorView<'a, D, N>>) -> Self {
        self.problem.c = Layout::of(self.c.insert(c.into()));
        self.beta = beta;
        self
    }

    /// Adds `beta` times what `d` holds, in place of any `c`.
    pub fn accumulate(mut self, beta: D::Factor) -> Self {
        (self.beta, self.c, self.problem.c) = (beta, None, self.problem.d);
        self
    }

    /// Adds `bias[j]` to column `j` of a row-major `d`, as a linear layer does.
    pub fn bias<T: Float>(self, bias: impl Into<Slice<'a, T>>) -> Self {
        self.with_bias(VectorRole::ColumnBias, bias.into())
    }

    /// Adds `bias[i]` to row `i` of a column-major `d`.
    pub fn row_bias<T: Float>(self, bias: impl Into<Slice<'a, T>>) -> Self {
        self.with_bias(VectorRole::RowBias, bias.into())
    }

    fn with_bias<T: Float>(mut self, role: VectorRole, bias: Slice<'a, T>) -> Self {
        self.problem.set_vector(Vector {
            role,
            element: T::ELEMENT,
            len: bias.len(),
        });
        self.vector = Some(Access::Read(bias.cast()));
        self
    }

    /// Applies `activation` after the bias.
    pub fn activation(mut self, activation: Activation) -> Self {
        self.problem.activation = Some(activation);
        self
    }

    /// Also stores the input of [`Activation::Gelu`], with the shape and order of `d`.
    #[doc(alias = "HIPBLASLT_EPILOGUE_GELU_AUX")]
    pub fn aux_output(mut self, aux: impl Into<TensorViewMut<'a, D, N>>) -> Self {
        let aux = aux.into();
        self.problem.set_aux(Aux {
            layout: Layout::of(&aux),
            is_output: true,
        });
        self.aux = Some(Access::Write(aux));
        self
    }

    /// Multiplies the result by GELU's slope at `aux`, which a forward pass stored.
    #[doc(alias = "HIPBLASLT_EPILOGUE_DGELU")]
    pub fn gelu_gradient(mut self, aux: impl Into<TensorView<'a, D, N>>) -> Self {
        let aux = aux.into();
        self.problem.set_aux(Aux {
            layout: Layout::of(&aux),
            is_output: false,
        });
        self.aux = Some(Access::Read(aux));
        self
    }

    /// Also stores `sums`, which are the gradient of a bias. Not for batches.
    #[doc(alias("HIPBLASLT_EPILOGUE_BGRADA", "HIPBLASLT_EPILOGUE_BGRADB"))]
    pub fn bias_gradient<T: Float>(mut self, sums: Sums, out: impl Into<SliceMut<'a, T>>) -> Self {
        let (role, out) = (VectorRole::Gradient(sums), out.into());
        self.problem.set_vector(Vector {
            role,
            element: T::ELEMENT,
            len: out.len(),
        });
        self.vector = Some(Access::Write(out.cast()));
        self
    }

    /// Multiplies `a` and `b` each by one number on the device, as FP8 data needs.
    pub fn scales(self, a: impl Into<Slice<'a, f32>>, b: impl Into<Slice<'a, f32>>) -> Self {
        self.with_scales(Scales::Scalar, a.into(), b.into())
    }

    /// Multiplies row `i` of `a` by `rows[i]`, and column `j` of `b` by `columns[j]`. Not for
    /// batches.
    #[doc(alias = "HIPBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F")]
    pub fn outer_scales(
        self,
        rows: impl Into<Slice<'a, f32>>,
        columns: impl Into<Slice<'a, f32>>,
    ) -> Self {
        self.with_scales(Scales::Outer, rows.into(), columns.into())
    }

    fn with_scales(mut self, mode: Scales, a: Slice<'a, f32>, b: Slice<'a, f32>) -> Self {
        self.problem.scales = mode;
        self.with_scale(0, a).with_scale(1, b)
    }

    fn with_scale(mut self, operand: usize, scale: Slice<'a, f32>) -> Self {
        self.problem.scale_lens[operand] = Some(scale.len());
        self.scales[operand] = Some(scale);
        self
    }

    /// Multiplies an FP8 `c` by one number on the device.
    pub fn c_scale(self, scale: impl Into<Slice<'a, f32>>) -> Self {
        self.with_scale(2, scale.into())
    }

    /// Multiplies an FP8 result by one number on the device, just before it is rounded.
    pub fn output_scale(self, scale: impl Into<Slice<'a, f32>>) -> Self {
        self.with_scale(3, scale.into())
    }

    /// Also stores the result's largest magnitude, taken before the output scale, in one element.
    pub fn amax(mut self, out: impl Into<SliceMut<'a, f32>>) -> Self {
        self.problem.amax_len = Some(self.amax.insert(out.into()).len());
        self
    }

    /// Lets `f32` inputs be cut to TF32's 11 significant bits, if the GPU has kernels for that.
    #[doc(alias("HIPBLAS_COMPUTE_32F_FAST_TF32", "xf32"))]
    pub fn allow_tf32(mut self) -> Self {
        self.problem.tf32 = true;
        self
    }

    /// Whether a second run would give another result.
    pub(crate) fn reads_its_result(&self) -> bool {
        self.c.is_none() && self.beta != 0.into()
    }

    /// Stores what no single part of `split` knows: the sums of `d`, and the largest of `maxima`.
    pub(crate) fn join(
        &mut self,
        stream: &Stream,
        split: &Split,
        maxima: Option<&Buffer<f32>>,
    ) -> Result<()> {
        if let (Some(sums), Some(d), Some(Access::Write(Ok(out)))) =
            (split.sums_of_d(), &self.d, &mut self.vector)
        {
            split::sum(stream, sums, d.view(), out.as_slice_mut())?;
        }
        let mut both = maxima.into_iter().zip(&mut self.amax);
        both.try_for_each(|(maxima, amax)| stream.reduce_into(Max, maxima, amax, |it| it))
    }

    /// Declares every operand to `work`, and gives their addresses.
    pub(crate) fn declare<'w>(&'w mut self, work: &mut Submission<'w>) -> Result<Pointers> {
        let mut pointers = Pointers {
            a: work.read(self.a)?.cast(),
            b: work.read(self.b)?.cast(),
            d: work.write(self.d.as_mut().ok_or_else(no_result)?)?.cast(),
            ..Pointers::NULL
        };
        pointers.c = match &self.c {
            Some(c) => work.read(c)?.cast(),
            None => pointers.d,
        };
        pointers.vector = match &mut self.vector {
            Some(Access::Read(bias)) => work.read(bias.clone()?)?.cast(),
            Some(Access::Write(sums)) => work.write(sums.as_mut().map_err(|e| e.clone())?)?.cast(),
            None => pointers.vector,
        };
        pointers.aux = match &mut self.aux {
            Some(Access::Read(aux)) => work.read(*aux)?.cast(),
            Some(Access::Write(aux)) => work.write(aux)?.cast(),
            None => pointers.aux,
        };
        for (scale, pointer) in self.scales.iter().zip(&mut pointers.scales) {
            if let Some(scale) = scale {
                *pointer = work.read(scale)?.cast();
            }
        }
        if let Some(amax) = &mut self.amax {
            pointers.amax = work.write(amax)?.cast();
        }
        Ok(pointers)
    }
}

pub(crate) fn no_result() -> Error {
    Error::new(ErrorKind::InvalidArgument, "it has no result to write")
        .with_hint("give it to run_new, or name a result with Matmul::new")
}

impl<A, B, D: Number, const N: usize> fmt::Debug for Matmul<'_, A, B, D, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.problem)
    }
}
