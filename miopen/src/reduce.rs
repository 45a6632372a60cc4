//! Reductions.

use hip::map::Expr;
use hip::{Result, SliceMut, TensorView, TensorViewMut, VectorViewMut};

use crate::kernel::{Layer, Sets, Words};
use crate::layout::Form;
use crate::operand::Input;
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
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The greatest magnitude.
    MaxAbs,
    /// The sum of the magnitudes.
    Norm1,
    /// The root of the sum of the squares.
    Norm2,
}

fn sign(x: Expr<f32>) -> Expr<f32> {
    x.gt(0.0).cast::<f32>() - x.lt(0.0).cast::<f32>()
}

impl Dnn {
    /// Reduces `x` along the axes on which `y` has length 1. No partial result overflows.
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
        self.call("reduce", x.shape(), || {
            shape::expect_part("y", y.shape(), x.shape())?;
            shape::elements(&x.shape())?;
            self.queue_reduce(reduction, x, y)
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
        self.call("reduce_backward", x.shape(), || {
            shape::expect(x.shape(), &[("dx", dx.shape())])?;
            shape::expect_part("dy", dy.shape(), x.shape())?;
            shape::elements(&x.shape())?;
            self.queue_reduce_backward(reduction, x, dy, dx)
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
        self.call("bias_gradient", dy.shape(), || {
            let form = Form::<T, N>::like(&dy);
            let around = form.around_channels(dy.shape())?;
            shape::expect([around[1]], &[("dbias", dbias.shape())])?;
            let flat = Form::<T, 3>::row_major();
            let dy = self.input(dy, form)?;
            let dy = flat.wrap(dy.bytes().cast()?, around)?;
            let dbias = dbias.insert_axis::<2>(0)?.insert_axis(2)?;
            self.queue_reduce(Reduction::Sum, dy, dbias)
        })
    }
}

/// The shapes have been checked.
impl Dnn {
    pub(crate) fn queue_reduce<T: Number, P: Number, const N: usize>(
        &self,
        reduction: Reduction,
        x: TensorView<'_, T, N>,
        y: TensorViewMut<'_, P, N>,
    ) -> Result<()> {
        let form = Form::<T, N>::like(&x);
        let shapes = [x.shape(), y.shape()].map(|shape| form.arrange(shape));
        let (x, mut y) = (self.input(x, form)?, self.output(y, Form::new(form.axes))?);
        let inputs = [x.bytes(), x.bytes().slice(..0)?].map(Input::Own);
        let operands = (&inputs, [None, Some(y.bytes()?)]);
        // SAFETY: `x` and `y` are in `form`, and the operands of a gradient are null.
        unsafe { self.run_reduction::<T, P, N>(reduction, shapes, operands) }?;
        y.finish()
    }

    fn queue_reduce_backward<T: Number, const N: usize>(
        &self,
        reduction: Reduction,
        x: TensorView<'_, T, N>,
        dy: TensorView<'_, T, N>,
        dx: TensorViewMut<'_, T, N>,
    ) -> Result<()> {
        let (stream, size) = (self.stream(), (x.len() / dy.len()) as f32);
        match reduction {
            Reduction::Sum => stream.map(dy, dx, |dy| dy),
            Reduction::Mean => stream.map(dy, dx, |dy| (dy.cast::<f32>() / size).cast()),
            Reduction::Norm1 => stream.map((x, dy), dx, |(x, dy)| sign(x.cast()).cast::<T>() * dy),
            _ => {
                let form = Form::<T, N>::like(&x);
                let shapes = [x.shape(), dy.shape()].map(|shape| form.arrange(shape));
                let inputs = [self.input(x, form)?, self.input(dy, form)?];
                let mut dx = self.output(dx, form)?;
                let operands = (&inputs, [Some(dx.bytes()?), None]);
                // SAFETY: `x`, `dy` and `dx` are in `form`, and `y` is absent.
                unsafe { self.run_reduction::<T, T, N>(reduction, shapes, operands) }?;
                dx.finish()
            }
        }
    }

    /// # Safety
    /// The operands are `([x, dy], [dx, y])`, aligned and row-major, with `x` and `dx` of `T` in
    /// the shape `whole`, and the others of `P` in `part`. Any but `x` may be empty or absent.
    unsafe fn run_reduction<T: Number, P: Number, const N: usize>(
        &self,
        reduction: Reduction,
        [whole, part]: [[usize; N]; 2],
        operands: (&[Input<'_>; 2], [Option<SliceMut<'_, u8>>; 2]),
    ) -> Result<()> {
        let name = match reduction {
            Reduction::Sum | Reduction::Mean | Reduction::Norm1 | Reduction::Norm2 => "Total",
            Reduction::Min | Reduction::Max | Reduction::MaxAbs => "Extreme",
            Reduction::Product => "Product",
        };
        let mut layer = Layer::new(name, include_str!("reduce.hip"));
        layer.applies = operands.1[0].is_some();
        let sets = Sets::new(whole, part.map(|len| len == 1));
        let size = (0..N).map(|axis| whole[axis] / part[axis]).product();
        let numbers = *Words::new().integers(&[reduction as usize, size]);
        // SAFETY: with the caller's promise, these are `Reducing::Own`.
        unsafe { self.run_sets::<T, P, _, _>(layer, sets, operands, numbers) }
    }
}
