//! Pooling.

use std::ffi::{c_int, c_void};

use hip::interop::output;
use hip::{Result, TensorView, TensorViewMut, call};

use crate::call::{Call, Slot};
use crate::layout::Form;
use crate::object::{Descriptor, ONE, Owned, ZERO, ints};
use crate::shape::{self, invalid};
use crate::sys::{self, miopenPoolingMode_t, miopenPoolingWorkspaceIndexMode_t};
use crate::{Dnn, Number};

/// MIOpen gives each plane, and up to each 8 rows, a block along an axis of the grid that has only
/// 16 bits on gfx12. A multiple of 8 keeps the parts of a tensor aligned.
const MOST_BLOCKS: usize = (1 << 16) - 8;

/// What a window of pooling gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PoolingMode {
    /// The largest element. Its gradient goes to the first of equals.
    Max,
    /// The mean of the elements that are not padding.
    Average,
    /// The mean, with padding counted as zeros.
    AverageWithPadding,
}

/// Pooling of images of `N` axes, 4 or 5. Its lists have one number for each axis of space:
///
/// ```compile_fail,E0080
/// let flat = miopen::Pooling::<5>::new(miopen::PoolingMode::Max, [2, 2]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "miopenPoolingDescriptor_t")]
pub struct Pooling<const N: usize> {
    mode: PoolingMode,
    window: [usize; N],
    stride: [usize; N],
    padding: [usize; N],
}

impl<const N: usize> Pooling<N> {
    /// Windows that lie side by side, with no padding.
    pub fn new<const S: usize>(mode: PoolingMode, window: [usize; S]) -> Self {
        let window = shape::in_space(window);
        Self {
            mode,
            window,
            stride: window,
            padding: [0; N],
        }
    }

    /// Sets the step between windows.
    #[must_use]
    pub fn stride<const S: usize>(mut self, stride: [usize; S]) -> Self {
        self.stride = shape::in_space(stride);
        self
    }

    /// Sets the padding at both ends of each axis, which is at most half of the window.
    #[must_use]
    pub fn padding<const S: usize>(mut self, padding: [usize; S]) -> Self {
        self.padding = shape::in_space(padding);
        self
    }

    /// The shape of the output. Windows that would reach past the padding are left out.
    ///
    /// # Errors
    /// If a window or step is zero, the padding is too wide, or the window does not fit.
    #[doc(alias = "miopenGetPoolingNdForwardOutputDim")]
    pub fn output_shape(&self, input: [usize; N]) -> Result<[usize; N]> {
        shape::elements(&input)?;
        let mut output = input;
        for axis in 2..N {
            let (window, padding) = (self.window[axis], self.padding[axis]);
            if padding > window / 2 {
                let message = format_args!("padding {padding} is over half of window {window}");
                return Err(invalid(message));
            }
            output[axis] = shape::places(input[axis], window, self.stride[axis], padding)?;
        }
        shape::elements(&self.window[2..])?;
        shape::elements(&output).map(|_| output)
    }

    fn describe<V: Number>(&self, input: [usize; N]) -> Result<Described> {
        if N == 4 {
            shape::at_most("rows in an image to pool", input[2], 8 * MOST_BLOCKS)?;
        }
        let x = Descriptor::row_major::<V>(&input)?;
        let y = Descriptor::row_major::<V>(&self.output_shape(input)?)?;
        let mode = match self.mode {
            PoolingMode::Max => miopenPoolingMode_t::miopenPoolingMax,
            PoolingMode::Average => miopenPoolingMode_t::miopenPoolingAverage,
            PoolingMode::AverageWithPadding => miopenPoolingMode_t::miopenPoolingAverageInclusive,
        };
        let (window, padding) = (ints(&self.window[2..])?, ints(&self.padding[2..])?);
        let stride = ints(&self.stride[2..])?;
        let (index_type, index_mode) = (
            sys::miopenIndexType_t::miopenIndexUint32,
            miopenPoolingWorkspaceIndexMode_t::miopenPoolingWorkspaceIndexImage,
        );
        // SAFETY: the functions are a pair, and the lists come with their length.
        unsafe {
            let create = &sys::miopenCreatePoolingDescriptor;
            let pooling = Owned::new(create, &sys::miopenDestroyPoolingDescriptor)?;
            let raw = pooling.get();
            call!(sys::miopenSetNdPoolingDescriptor(
                raw,
                mode,
                N as c_int - 2,
                window.as_ptr(),
                padding.as_ptr(),
                stride.as_ptr()
            ))?;
            call!(sys::miopenSetPoolingIndexType(raw, index_type))?;
            call!(sys::miopenSetPoolingWorkSpaceIndexMode(raw, index_mode))?;
            let bytes =
                output(|out| call!(sys::miopenPoolingGetWorkSpaceSizeV2(raw, y.get(), out)))?;
            Ok(Described {
                pooling,
                x,
                y,
                bytes,
            })
        }
    }

    /// Gives `queue` each part of `whole` that fits one launch, with its addresses. Those are of
    /// what is shaped like the input, what is shaped like the output, and the indices, if any.
    fn in_parts<V: Number>(
        &self,
        (input, whole): ([usize; N], &Described),
        [x, y, indices]: [*mut c_void; 3],
        queue: impl Fn(&Described, [*mut c_void; 3]) -> Result<()>,
    ) -> Result<()> {
        let planes = input[0] * input[1];
        if planes <= MOST_BLOCKS {
            return queue(whole, [x, y, indices]);
        }
        let [from, to] =
            [input, self.output_shape(input)?].map(|shape| shape[2..].iter().product::<usize>());
        let index = if indices.is_null() {
            0
        } else {
            size_of::<u32>()
        };
        let steps = [
            (x, from * size_of::<V>()),
            (y, to * size_of::<V>()),
            (indices, to * index),
        ];
        (0..planes).step_by(MOST_BLOCKS).try_for_each(|first| {
            let mut part = input;
            (part[0], part[1]) = (1, MOST_BLOCKS.min(planes - first));
            let addresses = steps.map(|(start, step)| start.wrapping_byte_add(first * step));
            queue(&self.describe::<V>(part)?, addresses)
        })
    }
}

struct Described {
    pooling: Owned<sys::miopenPoolingDescriptor>,
    x: Descriptor,
    y: Descriptor,
    /// The size of the indices.
    bytes: usize,
}

/// What [`Dnn::pool_training`] keeps for the gradient: its problem, and where each maximum was.
///
/// It starts empty, and reuses its memory from one pass to the next.
#[derive(Debug, Default)]
pub struct PoolingIndices<const N: usize> {
    /// The pooling, the input's shape, and the size of the indices.
    problem: Option<(Pooling<N>, [usize; N], usize)>,
    indices: Slot,
}

impl Dnn {
    /// Pools `x`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors) and [`Pooling::output_shape`].
    #[doc(alias = "miopenPoolingForward")]
    pub fn pool<'a, T: Number, const N: usize>(
        &self,
        pooling: Pooling<N>,
        x: impl Into<TensorView<'a, T, N>>,
        y: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        self.call("pool", x.shape(), |call| call.pool(pooling, x, y, None))
    }

    /// Pools `x`, and keeps in `saved` what [`Self::pool_backward`] needs.
    ///
    /// # Errors
    /// As for [`Self::pool`].
    pub fn pool_training<'a, T: Number, const N: usize>(
        &self,
        pooling: Pooling<N>,
        x: impl Into<TensorView<'a, T, N>>,
        y: impl Into<TensorViewMut<'a, T, N>>,
        saved: &mut PoolingIndices<N>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        self.call("pool_training", x.shape(), |call| {
            call.pool(pooling, x, y, Some(saved))
        })
    }

    /// The gradient `dx` of the pooling that last filled `saved`.
    ///
    /// # Errors
    /// As for [any routine](Dnn#errors), or if none has.
    #[doc(alias = "miopenPoolingBackward")]
    pub fn pool_backward<'a, T: Number, const N: usize>(
        &self,
        saved: &PoolingIndices<N>,
        dy: impl Into<TensorView<'a, T, N>>,
        dx: impl Into<TensorViewMut<'a, T, N>>,
    ) -> Result<()> {
        let (dy, dx) = (dy.into(), dx.into());
        self.call("pool_backward", dy.shape(), |call| {
            let unfilled = || shape::unfilled("pool_training");
            let (pooling, input, bytes) = saved.problem.ok_or_else(unfilled)?;
            let indices = saved.indices.get(bytes).ok_or_else(unfilled)?;
            shape::expect(pooling.output_shape(input)?, &[("dy", dy.shape())])?;
            shape::expect(input, &[("dx", dx.shape())])?;
            let described = pooling.describe::<T::Ieee>(input)?;
            let form = Form::<T::Ieee, N>::row_major();
            let (dy, mut dx) = (call.input(dy, form)?, call.output(dx, form)?);
            call.run(
                [dy, indices],
                [dx.bytes()?],
                |handle, [dy, indices], [dx]| {
                    let (whole, addresses) = ((input, &described), [dx, dy, indices]);
                    pooling.in_parts::<T::Ieee>(whole, addresses, |part, [dx, dy, indices]| {
                        let (p, x, y) = (part.pooling.get(), part.x.get(), part.y.get());
                        // SAFETY: the operands are as described, and the indices are this problem's.
                        // The forward pass's tensors are not read, so their gradients stand in.
                        unsafe {
                            call!(sys::miopenPoolingBackward(
                                handle, p, ONE, y, dy, y, dy, x, dx, ZERO, x, dx, indices
                            ))
                        }
                    })
                },
            )?;
            dx.finish()
        })
    }
}

impl Call<'_> {
    fn pool<T: Number, const N: usize>(
        &mut self,
        pooling: Pooling<N>,
        x: TensorView<'_, T, N>,
        y: TensorViewMut<'_, T, N>,
        saved: Option<&mut PoolingIndices<N>>,
    ) -> Result<()> {
        let input = x.shape();
        shape::expect(pooling.output_shape(input)?, &[("y", y.shape())])?;
        let described = pooling.describe::<T::Ieee>(input)?;
        // MIOpen would transpose NHWC itself, in the workspace that also holds the indices.
        let form = Form::<T::Ieee, N>::row_major();
        let (x, mut y) = (self.input(x, form)?, self.output(y, form)?);
        let has_indices = saved.is_some() && pooling.mode == PoolingMode::Max;
        let bytes = if has_indices { described.bytes } else { 0 };
        let (mut problem, indices) = match saved {
            Some(saved) => {
                saved.problem = None;
                let indices = saved.indices.take(self.stream(), bytes)?;
                (Some(&mut saved.problem), indices)
            }
            None => (None, self.workspace(0)?),
        };
        self.run([x], [y.bytes()?, indices], |handle, [x], [y, indices]| {
            let (whole, addresses) = ((input, &described), [x, y, indices]);
            pooling.in_parts::<T::Ieee>(whole, addresses, |part, [x, y, indices]| {
                let (p, from, to) = (part.pooling.get(), part.x.get(), part.y.get());
                let bytes = if has_indices { part.bytes } else { 0 };
                // SAFETY: the operands are as described, and MIOpen gave the indices' size.
                unsafe {
                    call!(sys::miopenPoolingForward(
                        handle,
                        p,
                        ONE,
                        from,
                        x,
                        ZERO,
                        to,
                        y,
                        has_indices,
                        indices,
                        bytes
                    ))
                }
            })
        })?;
        if let Some(problem) = &mut problem {
            **problem = Some((pooling, input, bytes));
        }
        y.finish()
    }
}
