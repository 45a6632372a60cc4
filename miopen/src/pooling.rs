//! Pooling.

use std::ffi::c_void;
use std::sync::Arc;

use hip::interop::{BLOCK, Kernel, KernelCache, Submission, Type};
use hip::{Buffer, Device, Result, TensorView, TensorViewMut};

use crate::kernel::{Words, source};
use crate::layout::Form;
use crate::operand::declare;
use crate::shape::{self, invalid};
use crate::{Dnn, Layout, Number};

/// What a window of pooling gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PoolingMode {
    /// The largest element, or NaN if there is one. Its gradient goes to the first of equals, or
    /// to the last NaN.
    Max,
    /// The mean of the elements that are not padding.
    Average,
    /// The mean, with padding counted as zeros.
    AverageWithPadding,
}

/// Pooling of images of `N` axes, 4 or 5. Its lists have one number for each axis of space.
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
}

/// A pooling of one shape, which has been checked, and the layout of all its tensors.
#[derive(Clone, Copy, Debug)]
struct Problem<const N: usize> {
    pooling: Pooling<N>,
    input: [usize; N],
    output: [usize; N],
    layout: Layout,
}

impl<const N: usize> Problem<N> {
    /// The size of the winners' places.
    fn bytes(&self) -> usize {
        let is_max = self.pooling.mode == PoolingMode::Max;
        usize::from(is_max) * self.output.iter().product::<usize>() * size_of::<u32>()
    }

    /// Queues the pooling, or its gradient if it is `backward`.
    ///
    /// # Safety
    /// The addresses are declared on `work`, and are those of what is read, what is written, and
    /// the winners. The first two are tensors of the kernel's type with this pass's shapes, in the
    /// layout. The last has [`Self::bytes`], or may be null in the forward pass.
    unsafe fn queue(
        &self,
        (kernel, backward): (&Kernel, bool),
        work: &mut Submission<'_>,
        addresses: [*mut c_void; 3],
    ) -> Result<()> {
        let (from, to) = match backward {
            false => (self.input, self.output),
            true => (self.output, self.input),
        };
        let Pooling {
            mode,
            window,
            stride,
            padding,
        } = self.pooling;
        let inner = if self.layout == Layout::ChannelsLast {
            to[1]
        } else {
            1
        };
        let (count, mut words) = (to.iter().product(), Words::new());
        words.integers(&[count, mode as usize]).divisors(&[inner]);
        for axis in (2..N).rev() {
            words.divisors(&[to[axis], stride[axis]]);
            words.integers(&[from[axis], window[axis], padding[axis]]);
        }
        words.addresses(&addresses);
        // SAFETY: the words are the kernel's `Arguments`, with the caller's promise.
        unsafe { kernel.launch(work, count.div_ceil(BLOCK), words.as_mut()) }
    }
}

fn kernel<T: Number, const N: usize>(device: Device, backward: bool) -> Result<Arc<Kernel>> {
    static KERNELS: KernelCache<(Type, usize, bool)> = KernelCache::new();
    KERNELS.get(device, &(T::TYPE, N, backward), || {
        let (element, rank) = (T::TYPE, N - 2);
        let constants = format_args!(
            "using T = {element:?};\nconstexpr int RANK = {rank};\n\
             constexpr bool BACKWARD = {backward};"
        );
        source(constants, &[include_str!("pooling.hip")])
    })
}

/// What [`Dnn::pool_training`] keeps for the gradient: its problem, and where each maximum was.
///
/// It starts empty, and reuses its memory from one pass to the next.
#[derive(Debug, Default)]
pub struct PoolingIndices<const N: usize>(Option<(Problem<N>, Buffer<u8>)>);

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
        self.call("pool", x.shape(), || self.queue_pool(pooling, x, y, None))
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
        self.call("pool_training", x.shape(), || {
            self.queue_pool(pooling, x, y, Some(saved))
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
        self.call("pool_backward", dy.shape(), || {
            let (problem, indices) = saved
                .0
                .as_ref()
                .ok_or_else(|| shape::unfilled("pool_training"))?;
            shape::expect(problem.output, &[("dy", dy.shape())])?;
            shape::expect(problem.input, &[("dx", dx.shape())])?;
            let kernel = kernel::<T, N>(self.stream().device(), true)?;
            let form = Form::of(problem.layout);
            let (dy, mut dx) = (self.input(dy, form)?, self.output(dx, form)?);
            let (reads, mut work) = ([dy.bytes(), indices.as_slice()], self.stream().submit()?);
            let ([from, indices], [to]) = declare(&mut work, reads, [Some(dx.bytes()?)])?;
            // SAFETY: the tensors have the problem's shapes and layout, and the indices are its own.
            unsafe { problem.queue((&kernel, true), &mut work, [from, to, indices]) }?;
            drop(work);
            dx.finish()
        })
    }

    fn queue_pool<T: Number, const N: usize>(
        &self,
        pooling: Pooling<N>,
        x: TensorView<'_, T, N>,
        y: TensorViewMut<'_, T, N>,
        mut saved: Option<&mut PoolingIndices<N>>,
    ) -> Result<()> {
        let problem = Problem {
            pooling,
            input: x.shape(),
            output: pooling.output_shape(x.shape())?,
            layout: Layout::of(&x).unwrap_or_default(),
        };
        shape::expect(problem.output, &[("y", y.shape())])?;
        let kernel = kernel::<T, N>(self.stream().device(), false)?;
        let form = Form::of(problem.layout);
        let (x, mut y) = (self.input(x, form)?, self.output(y, form)?);
        let old = saved.as_mut().map(|saved| saved.0.take().map(|it| it.1));
        let mut buffer = old
            .map(|old| self.reserve(old, problem.bytes()))
            .transpose()?;
        let writes = [Some(y.bytes()?), buffer.as_mut().map(Buffer::as_slice_mut)];
        let mut work = self.stream().submit()?;
        let ([from], [to, indices]) = declare(&mut work, [x.bytes()], writes)?;
        // SAFETY: the tensors have the problem's shapes and layout, and the indices its size or none.
        unsafe { problem.queue((&kernel, false), &mut work, [from, to, indices]) }?;
        drop(work);
        if let Some(saved) = saved {
            saved.0 = Some(problem).zip(buffer);
        }
        y.finish()
    }
}
