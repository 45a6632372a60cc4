//! Operations on two tensors.

use std::ptr;

use hip::map::Expr;
use hip::{Result, Slice, SliceMut, TensorView, TensorViewMut, VectorView, call};

use crate::call::Call;
use crate::layout::Form;
use crate::object::Descriptor;
use crate::sys::{self, miopenTensorOp_t as Op};
use crate::{Dnn, Number, Reduction, shape};

/// What is made of two elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "miopenTensorOp_t")]
pub enum Combination {
    /// Their sum.
    Add,
    /// Their product.
    Multiply,
    /// The lesser.
    Min,
    /// The greater.
    Max,
}

/// The numbers of elements before, in and after the axes of `whole` that `part` has too, if those
/// are next to each other.
fn around<const N: usize>(part: [usize; N], whole: [usize; N]) -> Option<[usize; 3]> {
    let start = part.iter().position(|&len| len > 1).unwrap_or(0);
    let end = part
        .iter()
        .rposition(|&len| len > 1)
        .map_or(0, |last| last + 1);
    (part[start..end] == whole[start..end]).then(|| shape::split(&whole, start..end))
}

impl Dnn {
    /// `c = combine(alpha * a, beta * b) + gamma * c`, where `b` repeats along its axes of
    /// length 1. A `gamma` of 0 ignores what `c` held.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors).
    #[doc(alias = "miopenOpTensor")]
    pub fn combine<'a, T: Number, const N: usize>(
        &self,
        combination: Combination,
        (alpha, a): (f32, impl Into<TensorView<'a, T, N>>),
        (beta, b): (f32, impl Into<TensorView<'a, T, N>>),
        (gamma, c): (f32, impl Into<TensorViewMut<'a, T, N>>),
    ) -> Result<()> {
        let (a, b, c) = (a.into(), b.into(), c.into());
        self.call("combine", a.shape(), |call| {
            shape::expect(a.shape(), &[("c", c.shape())])?;
            shape::expect_part("b", b.shape(), a.shape())?;
            let (len, form) = (shape::elements(&a.shape())?, Form::<T::Ieee, N>::like(&c));
            let (b, lengths) = match around(form.arrange(b.shape()), form.arrange(a.shape())) {
                Some(lengths) => (b, lengths),
                None => (b.broadcast(a.shape())?, [1, len, 1]),
            };
            let inputs = [call.input(a, form)?, call.input(b, form)?];
            let mut c = match gamma {
                0.0 => call.output(c, form)?,
                _ => call.update(c, form)?,
            };
            let operation = Operation::new::<T::Ieee>(combination, [alpha, beta, gamma], lengths)?;
            // SAFETY: the operands are as described.
            call.run(inputs, [c.bytes()?], |handle, [a, b], [c]| unsafe {
                operation.queue(handle, [a, b, c])
            })?;
            c.finish()
        })
    }

    /// The gradients `da` and `db` of [`Self::combine`]. In a tie, `b` gets it.
    ///
    /// # Errors
    /// As for that.
    pub fn combine_backward<'a, T: Number, const N: usize>(
        &self,
        combination: Combination,
        (alpha, a): (f32, impl Into<TensorView<'a, T, N>>),
        (beta, b): (f32, impl Into<TensorView<'a, T, N>>),
        dc: impl Into<TensorView<'a, T, N>>,
        da: impl Into<TensorViewMut<'a, T, N>>,
        db: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (a, b, dc, da, mut db) = (a.into(), b.into(), dc.into(), da.into(), db.into());
        self.call("combine_backward", a.shape(), |call| {
            shape::expect(a.shape(), &[("dc", dc.shape()), ("da", da.shape())])?;
            shape::expect_part("b", b.shape(), a.shape())?;
            shape::expect(b.shape(), &[("db", db.shape())])?;
            shape::elements(&a.shape())?;
            call.check_reach(&mut db)?;
            let form = Form::<f32, N>::like(&da);
            let mut terms = call.temporary(a.shape(), form)?;
            call.stream()
                .map([a, b, dc], (da, &mut terms), |operands| {
                    let [a, b, dc] = operands.map(|operand| operand.cast::<f32>());
                    let (a, b) = (alpha * a, beta * b);
                    let choose = |first: Expr<bool>| (first.select(dc, 0.0), first.select(0.0, dc));
                    let (by_a, by_b) = match combination {
                        Combination::Add => (dc, dc),
                        Combination::Multiply => (dc * b, dc * a),
                        Combination::Min => choose(a.lt(b)),
                        Combination::Max => choose(a.gt(b)),
                    };
                    ((alpha * by_a).cast(), beta * by_b)
                })?;
            call.reduce(Reduction::Sum, terms.view(), db, form)
        })
    }

    /// Adds to each channel of `y`, its axis 1, that channel's `bias`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors).
    #[doc(alias = "miopenConvolutionForwardBias")]
    pub fn add_bias<'a, T: Number, const N: usize>(
        &self,
        bias: impl Into<VectorView<'a, T>>,
        y: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (bias, y) = (bias.into(), y.into());
        self.call("add_bias", y.shape(), |call| {
            let form = Form::<T::Ieee, N>::like(&y);
            let lengths = form.around_channels(y.shape())?;
            shape::expect([lengths[1]], &[("bias", bias.shape())])?;
            let bias = call.input(bias, Form::<T::Ieee, 1>::row_major())?;
            let mut y = call.update(y, form)?;
            call.add_bias::<T::Ieee>(lengths, bias, y.bytes()?)?;
            y.finish()
        })
    }
}

impl Call<'_> {
    /// `y` has elements of `V` in the shape `lengths`, and `bias` one for each along the middle.
    pub(crate) fn add_bias<V: Number>(
        &self,
        lengths: [usize; 3],
        bias: Slice<'_, u8>,
        y: SliceMut<'_, u8>,
    ) -> Result<()> {
        let operation = Operation::new::<V>(Combination::Add, [1.0, 1.0, 0.0], lengths)?;
        // SAFETY: the operands are as described, and each element is read before it is written.
        self.run([bias], [y], |handle, [bias], [y]| unsafe {
            operation.queue(handle, [y, bias, y])
        })
    }
}

/// `miopenOpTensor` in one of two shapes: `b` as large as `c`, or a bias for its channels. Some of
/// MIOpen's kernels for the others skip elements or ignore strides.
struct Operation {
    op: Op,
    factors: [f32; 3],
    whole: Descriptor,
    part: Descriptor,
}

impl Operation {
    fn new<V: Number>(
        combination: Combination,
        factors: [f32; 3],
        lengths: [usize; 3],
    ) -> Result<Self> {
        let op = match combination {
            Combination::Add => Op::miopenTensorOpAdd,
            Combination::Multiply => Op::miopenTensorOpMul,
            Combination::Min => Op::miopenTensorOpMin,
            Combination::Max => Op::miopenTensorOpMax,
        };
        let (whole, part) = match lengths {
            [1, len, 1] => ([1, 1, 1, len], [1, 1, 1, len]),
            [outer, len, inner] => ([outer, len, inner, 1], [1, len, 1, 1]),
        };
        Ok(Self {
            op,
            factors,
            whole: Descriptor::row_major::<V>(&whole)?,
            part: Descriptor::row_major::<V>(&part)?,
        })
    }

    /// # Safety
    /// The operands are declared, and as described.
    unsafe fn queue(
        &self,
        handle: sys::miopenHandle_t,
        [a, b, c]: [*mut std::ffi::c_void; 3],
    ) -> Result<()> {
        let [alpha, beta, gamma] = self.factors.each_ref().map(|f| ptr::from_ref(f).cast());
        let (op, whole, part) = (self.op, self.whole.get(), self.part.get());
        // SAFETY: the caller's promise.
        unsafe {
            call!(sys::miopenOpTensor(
                handle, op, alpha, whole, a, beta, part, b, gamma, whole, c
            ))
        }
    }
}
