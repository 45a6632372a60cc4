//! Reductions.

use std::ptr;

use hip::interop::output;
use hip::map::Expr;
use hip::{Result, TensorView, TensorViewMut, VectorViewMut, call};

use crate::call::Call;
use crate::layout::Form;
use crate::object::{Descriptor, ONE, Owned, ZERO};
use crate::sys::{self, miopenReduceTensorOp_t as Op};
use crate::{Dnn, Number, shape};

/// What is made of the elements along some axes. A NaN among them gives NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "miopenReduceTensorOp_t")]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// Their mean.
    Mean,
    /// Their product.
    Product,
    /// The least. If all are +∞, MIOpen may give the greatest finite `f32`.
    Min,
    /// The greatest. If all are −∞, MIOpen may give the lowest finite `f32`.
    Max,
    /// The greatest magnitude.
    MaxAbs,
    /// The sum of the magnitudes.
    Norm1,
    /// The root of the sum of the squares.
    Norm2,
}

impl Reduction {
    fn describe(self) -> Result<Owned<sys::miopenReduceTensorDescriptor>> {
        let op = match self {
            Self::Sum => Op::MIOPEN_REDUCE_TENSOR_ADD,
            Self::Mean => Op::MIOPEN_REDUCE_TENSOR_AVG,
            Self::Product => Op::MIOPEN_REDUCE_TENSOR_MUL,
            Self::Min => Op::MIOPEN_REDUCE_TENSOR_MIN,
            Self::Max => Op::MIOPEN_REDUCE_TENSOR_MAX,
            Self::MaxAbs => Op::MIOPEN_REDUCE_TENSOR_AMAX,
            Self::Norm1 => Op::MIOPEN_REDUCE_TENSOR_NORM1,
            Self::Norm2 => Op::MIOPEN_REDUCE_TENSOR_NORM2,
        };
        // SAFETY: the functions are a pair, and the descriptor is alive.
        unsafe {
            let create = &sys::miopenCreateReduceTensorDescriptor;
            let reduction = Owned::new(create, &sys::miopenDestroyReduceTensorDescriptor)?;
            call!(sys::miopenSetReduceTensorDescriptor(
                reduction.get(),
                op,
                sys::miopenDataType_t::miopenFloat,
                sys::miopenNanPropagation_t::MIOPEN_PROPAGATE_NAN,
                sys::miopenReduceTensorIndices_t::MIOPEN_REDUCE_TENSOR_NO_INDICES,
                sys::miopenIndicesType_t::MIOPEN_32BIT_INDICES
            ))?;
            Ok(reduction)
        }
    }
}

/// Describes the input and the output, with neighbouring axes joined if both stay or both go.
fn describe<V: Number, const N: usize>(
    whole: [usize; N],
    part: [usize; N],
) -> Result<[Descriptor; 2]> {
    const { assert!(N <= 6, "a reduction has at most 6 axes") };
    let (mut from, mut to, mut rank) = ([1; 6], [1; 6], 0);
    for (whole, part) in whole.into_iter().zip(part).filter(|&(whole, _)| whole > 1) {
        if rank == 0 || (to[rank - 1] == 1) != (part == 1) {
            rank += 1;
        }
        from[rank - 1] *= whole;
        to[rank - 1] *= part;
    }
    // MIOpen wants an axis to reduce, if only one of length 1.
    rank += usize::from(from == to);
    let describe = |shape: [usize; 6]| Descriptor::row_major::<V>(&shape[..rank]);
    Ok([describe(from)?, describe(to)?])
}

fn sign(x: Expr<f32>) -> Expr<f32> {
    x.gt(0.0).cast::<f32>() - x.lt(0.0).cast::<f32>()
}

impl Dnn {
    /// Reduces `x` along the axes on which `y` has length 1. It computes in `f32`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors).
    #[doc(alias = "miopenReduceTensor")]
    pub fn reduce<'a, T: Number, const N: usize>(
        &self,
        reduction: Reduction,
        x: impl Into<TensorView<'a, T, N>>,
        y: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        self.call("reduce", x.shape(), |call| {
            shape::expect_part("y", y.shape(), x.shape())?;
            shape::elements(&x.shape())?;
            call.reduce(reduction, x, y, Form::<T::Ieee, N>::like(&x))
        })
    }

    /// The gradient `dx` of [`Self::reduce`]. Equal extremes share theirs equally, and that of
    /// `|0|` is 0.
    ///
    /// # Errors
    /// As for that.
    pub fn reduce_backward<'a, T: Number, const N: usize>(
        &self,
        reduction: Reduction,
        x: impl Into<TensorView<'a, T, N>>,
        dy: impl Into<TensorView<'a, T, N>>,
        dx: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (x, dy, dx) = (x.into(), dy.into(), dx.into());
        self.call("reduce_backward", x.shape(), |call| {
            shape::expect(x.shape(), &[("dx", dx.shape())])?;
            shape::expect_part("dy", dy.shape(), x.shape())?;
            shape::elements(&x.shape())?;
            call.reduce_backward(reduction, x, dy, dx)
        })
    }

    /// The gradient of [`Self::add_bias`]: the sum of each channel of `dy`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors).
    #[doc(alias = "miopenConvolutionBackwardBias")]
    pub fn bias_gradient<'a, T: Number, const N: usize>(
        &self,
        dy: impl Into<TensorView<'a, T, N>>,
        dbias: impl Into<VectorViewMut<'a, T>>,
    ) -> Result<()> {
        let (dy, dbias) = (dy.into(), dbias.into());
        self.call("bias_gradient", dy.shape(), |call| {
            let form = Form::<T::Ieee, N>::like(&dy);
            let around = form.around_channels(dy.shape())?;
            shape::expect([around[1]], &[("dbias", dbias.shape())])?;
            let flat = Form::<T::Ieee, 3>::row_major();
            let dy = flat.wrap(call.input(dy, form)?.cast()?, around)?;
            let dbias = dbias.insert_axis::<2>(0)?.insert_axis(2)?;
            call.reduce(Reduction::Sum, dy, dbias, flat)
        })
    }
}

impl<'s> Call<'s> {
    /// The shapes have been checked.
    pub(crate) fn reduce<X: Number, Y: Number, V: Number, const N: usize>(
        &mut self,
        reduction: Reduction,
        x: TensorView<'_, X, N>,
        y: TensorViewMut<'_, Y, N>,
        form: Form<V, N>,
    ) -> Result<()> {
        // Beyond this length MIOpen stores partial results, in the type of its input.
        let picks = matches!(
            reduction,
            Reduction::Min | Reduction::Max | Reduction::MaxAbs
        );
        if size_of::<V>() < size_of::<f32>() && x.len() / y.len() > 1024 && !picks {
            return self.reduce(reduction, x, y, Form::<f32, N>::like(&x));
        }
        let tensors = describe::<V, N>(form.arrange(x.shape()), form.arrange(y.shape()))?;
        let reduction = reduction.describe()?;
        let (r, from, to) = (reduction.get(), tensors[0].get(), tensors[1].get());
        // SAFETY: the descriptors are alive, and on success the call has written its one output.
        let bytes = self.ask(|handle| unsafe {
            output(|out| {
                call!(sys::miopenGetReductionWorkspaceSize(
                    handle, r, from, to, out
                ))
            })
        })?;
        let (x, mut y) = (self.input(x, form)?, self.output(y, form)?);
        let writes = [y.bytes()?, self.workspace(bytes)?];
        let no_indices = ptr::null_mut();
        // SAFETY: the operands are as described, and the workspace has the size that MIOpen gave.
        self.run([x], writes, |handle, [x], [y, workspace]| unsafe {
            call!(sys::miopenReduceTensor(
                handle, r, no_indices, 0, workspace, bytes, ONE, from, x, ZERO, to, y
            ))
        })?;
        y.finish()
    }

    /// A temporary of `shape` that holds the reduction of `x`.
    fn reduced<X: Number, const N: usize>(
        &mut self,
        reduction: Reduction,
        x: TensorView<'_, X, N>,
        shape: [usize; N],
    ) -> Result<TensorView<'s, f32, N>> {
        let form = Form::<f32, N>::like(&x);
        let mut y = self.temporary(shape, form)?;
        self.reduce(reduction, x, y.view_mut(), form)?;
        Ok(y.into())
    }

    /// MIOpen has no gradients of reductions, so these are maps between its reductions.
    fn reduce_backward<T: Number, const N: usize>(
        &mut self,
        reduction: Reduction,
        x: TensorView<'_, T, N>,
        dy: TensorView<'_, T, N>,
        dx: TensorViewMut<'_, T, N>,
    ) -> Result<()> {
        let (stream, part, form) = (self.stream(), dy.shape(), Form::<f32, N>::like(&x));
        match reduction {
            Reduction::Sum | Reduction::Mean => {
                let count = if reduction == Reduction::Mean {
                    x.len() / dy.len()
                } else {
                    1
                };
                stream.map(dy, dx, |dy| (dy.cast::<f32>() / count as f32).cast())
            }
            Reduction::Norm1 => stream.map((x, dy), dx, |(x, dy)| sign(x.cast()).cast::<T>() * dy),
            Reduction::Norm2 => {
                let y = self.reduced(reduction, x, part)?;
                stream.map((x, y, dy), dx, |(x, y, dy)| {
                    let slope = y.eq(0.0).select(0.0, x.cast::<f32>() / y);
                    (slope * dy.cast::<f32>()).cast()
                })
            }
            Reduction::Min | Reduction::Max | Reduction::MaxAbs => {
                let y = self.reduced(reduction, x, part)?;
                let mut hits = self.temporary(x.shape(), form)?;
                stream.map((x, y), &mut hits, |(x, y)| match x.cast::<f32>() {
                    x if reduction == Reduction::MaxAbs => x.abs().eq(y).select(sign(x), 0.0),
                    x => x.eq(y).cast(),
                })?;
                let ties = self.reduced(Reduction::Norm1, hits.view(), part)?;
                stream.map((&hits, ties, dy), dx, |(hit, ties, dy)| {
                    (hit * dy.cast::<f32>() / ties.max(1.0)).cast()
                })
            }
            Reduction::Product => {
                let mut factors = self.temporary(x.shape(), form)?;
                let mut zeros = self.temporary(x.shape(), form)?;
                stream.map(x, (&mut factors, &mut zeros), |x| {
                    let x = x.cast::<f32>();
                    (x.eq(0.0).select(1.0, x), x.eq(0.0).cast())
                })?;
                let product = self.reduced(reduction, factors.view(), part)?;
                let count = self.reduced(Reduction::Norm1, zeros.view(), part)?;
                let inputs = [factors.view(), zeros.view(), product, count];
                stream.map((inputs, dy), dx, |([factor, zero, product, count], dy)| {
                    let others = count.eq(zero).select(product / factor, 0.0);
                    (others * dy.cast::<f32>()).cast()
                })
            }
        }
    }
}
