//! What arrays of any rank can do.

use std::fmt;
use std::ops::{Range, RangeBounds};
use std::sync::Arc;

use super::{Layout, Order};
use crate::memory::resolve_range;
use crate::runtime::Handle;
use crate::storage::{Owned, Storage, StorageMut, Unique};
use crate::work::Tracker;
use crate::{Complex, Device, Element, Error, ErrorKind, Result, Span, TensorView, TensorViewMut};

/// An array of `N` axes over memory that a device can use: a [`Vector`](crate::Vector),
/// [`Matrix`](crate::Matrix), [`Batch`](crate::Batch) or [`Tensor`](crate::Tensor), or a view.
///
/// Slicing, flipping and transposing cost nothing. Methods that take `self` chain, and work on
/// owned arrays and both kinds of view; start with [`view`](Self::view) or
/// [`view_mut`](Self::view_mut) to keep the original.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// let matrix = hip::Matrix::from_slice(&stream, [2, 3], &[1, 2, 3, 4, 5, 6])?;
/// assert_eq!(stream.download(matrix.t())?, [1, 4, 2, 5, 3, 6]);
/// assert_eq!(stream.download(matrix.view().narrow(1, 1..)?.flip(0)?)?, [5, 6, 2, 3]);
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
pub struct Strided<T, S, const N: usize> {
    /// It holds every element, and may hold those of a sibling view in between.
    pub(crate) span: Span<T, S>,
    /// No two elements coincide if `S` is mutable.
    pub(crate) layout: Layout<N>,
}

impl<T: Element, S: Storage, const N: usize> Strided<T, S, N> {
    /// Gives all of a buffer or slice a dense shape.
    ///
    /// # Errors
    /// If the shape has another number of elements.
    pub fn new(span: Span<T, S>, shape: [usize; N], order: Order) -> Result<Self> {
        let layout = Layout::dense(shape, order)?;
        if layout.len() != span.len() {
            let message = format_args!("{} elements do not make shape {shape:?}", span.len());
            return Err(Error::new(ErrorKind::ShapeMismatch, message));
        }
        Ok(Self { span, layout })
    }

    /// Lays a shape over a buffer or slice, with strides in elements. The element at the lowest
    /// address is the span's first, so an axis with a negative stride starts at its far end.
    ///
    /// # Errors
    /// If it reaches past the end, or if it is mutable and its axes overlap or interleave.
    pub fn with_strides(span: Span<T, S>, shape: [usize; N], strides: [isize; N]) -> Result<Self> {
        let layout = Layout::strided(shape, strides)?;
        let described = format_args!("shape {shape:?} with strides {strides:?}");
        let (needed, len) = (layout.extent().end, span.len());
        if needed > len {
            let message = format_args!("{described} needs {needed} elements, but there are {len}");
            return Err(Error::new(ErrorKind::OutOfBounds, message));
        }
        if S::MUTABLE && !layout.is_disjoint() {
            let message = format_args!("{described} overlaps itself, so it cannot be written");
            return Err(Error::new(ErrorKind::InvalidArgument, message)
                .with_hint("make a read-only view of it from as_slice()"));
        }
        Ok(Self { span, layout })
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> [usize; N] {
        self.layout.shape
    }

    /// The distance, in elements, between neighbours along each axis. It means nothing for an
    /// axis of one element, or in an empty array.
    #[inline]
    pub fn strides(&self) -> [isize; N] {
        self.layout.strides
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether it has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// Whether its elements lie in `order` with no gaps.
    pub fn is_dense(&self, order: Order) -> bool {
        self.layout.is_dense(order)
    }

    /// The device that its memory was allocated on or through.
    pub fn device(&self) -> Device {
        self.span.device()
    }

    /// The address of the element whose indices are all zero. C code that uses it bypasses
    /// ordering; take it from [`Stream::submit`](crate::Stream::submit) to keep that.
    #[inline]
    pub fn as_raw(&self) -> *mut T {
        self.span.as_raw().wrapping_add(self.layout.offset)
    }

    #[inline]
    pub(crate) fn tracker(&self) -> &Arc<Tracker> {
        self.span.tracker()
    }

    /// The addresses from its lowest byte to just past its highest.
    #[inline]
    pub(crate) fn address_range(&self) -> Range<usize> {
        let (start, extent) = (self.span.as_raw().addr(), self.layout.extent());
        start + extent.start * size_of::<T>()..start + extent.end * size_of::<T>()
    }

    /// `layout` has only elements of this array, and each once if `S` is mutable.
    #[inline]
    pub(super) fn relaid<const M: usize>(self, layout: Layout<M>) -> Strided<T, S, M> {
        Strided {
            span: self.span,
            layout,
        }
    }

    fn check_axis(&self, axis: usize) -> Result<usize> {
        self.layout.shape.get(axis).copied().ok_or_else(|| {
            let message = format_args!("shape {:?} has no axis {axis}", self.shape());
            Error::new(ErrorKind::OutOfBounds, message)
        })
    }

    /// Borrows it.
    #[inline]
    pub fn view(&self) -> Strided<T, S::Shared<'_>, N> {
        Strided {
            span: self.span.as_slice(),
            layout: self.layout,
        }
    }

    /// Keeps the indices in `range` along `axis`.
    ///
    /// # Errors
    /// If there is no such axis or the range does not fit.
    pub fn narrow(mut self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = resolve_range(range, self.check_axis(axis)?, format_args!("axis {axis}"))?;
        self.layout.narrow(axis, range);
        Ok(self)
    }

    /// Keeps every `step`th index along `axis`, from the first.
    ///
    /// # Errors
    /// If there is no such axis or the step is zero.
    pub fn step_by(mut self, axis: usize, step: usize) -> Result<Self> {
        self.check_axis(axis)?;
        if step == 0 {
            return Err(Error::new(ErrorKind::InvalidArgument, "the step is zero"));
        }
        self.layout.step_by(axis, step);
        Ok(self)
    }

    /// Reverses `axis`.
    ///
    /// # Errors
    /// If there is no such axis.
    pub fn flip(mut self, axis: usize) -> Result<Self> {
        self.check_axis(axis)?;
        self.layout.flip(axis);
        Ok(self)
    }

    /// Reorders the axes: the new axis `i` is the old `axes[i]`.
    ///
    /// # Errors
    /// Unless `axes` names each axis once.
    pub fn permute(self, axes: [usize; N]) -> Result<Self> {
        if !(0..N).all(|axis| axes.contains(&axis)) {
            let message = format_args!("{axes:?} is not a permutation of {N} axes");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        let layout = self.layout.select(axes);
        Ok(self.relaid(layout))
    }

    /// Keeps one index along `axis`, and removes that axis. `M` is `N - 1`.
    ///
    /// # Errors
    /// If there is no such axis or index.
    pub fn index_axis<const M: usize>(self, axis: usize, index: usize) -> Result<Strided<T, S, M>> {
        const { assert!(M + 1 == N, "index_axis removes one axis") };
        let kept = self.narrow(axis, index..=index)?;
        let layout = kept
            .layout
            .select(std::array::from_fn(|new| new + usize::from(new >= axis)));
        Ok(kept.relaid(layout))
    }

    /// Adds an axis of one element before `axis`. `M` is `N + 1`.
    ///
    /// # Errors
    /// If `axis` is more than `N`.
    pub fn insert_axis<const M: usize>(self, axis: usize) -> Result<Strided<T, S, M>> {
        const { assert!(M == N + 1, "insert_axis adds one axis") };
        if axis != N {
            self.check_axis(axis)?;
        }
        let mut layout = Layout {
            offset: self.layout.offset,
            shape: [1; M],
            strides: [0; M],
        };
        for old in 0..N {
            let new = old + usize::from(old >= axis);
            (layout.shape[new], layout.strides[new]) = (self.shape()[old], self.strides()[old]);
        }
        Ok(self.relaid(layout))
    }

    /// Gives a dense row-major array another shape.
    ///
    /// # Errors
    /// If it is not one, or the number of elements differs.
    pub fn reshape<const M: usize>(self, shape: [usize; M]) -> Result<Strided<T, S, M>> {
        let layout = Layout::dense(shape, Order::RowMajor)?;
        let attempt = format_args!("reshaping {:?} to {shape:?}", self.shape());
        if layout.len() != self.len() {
            let error = Error::new(ErrorKind::ShapeMismatch, "the numbers of elements differ");
            return Err(error.context(attempt));
        }
        self.require_dense(Order::RowMajor)
            .map_err(|error| error.context(attempt))?;
        let offset = self.layout.offset;
        Ok(self.relaid(Layout { offset, ..layout }))
    }

    fn require_dense(&self, order: Order) -> Result<()> {
        if self.is_dense(order) {
            return Ok(());
        }
        let (shape, strides) = (self.shape(), self.strides());
        let message = format_args!(
            "shape {shape:?} with strides {strides:?} is not dense in {order:?} order"
        );
        Err(
            Error::new(ErrorKind::InvalidArgument, message).with_hint(format_args!(
                "copy it with to_dense(&stream, Order::{order:?})"
            )),
        )
    }

    fn dense_span<R>(&self, storage: R, order: Order) -> Result<Span<T, R>> {
        self.require_dense(order)?;
        Ok(Span {
            storage,
            start: Handle::new(self.as_raw()),
            len: self.len(),
        })
    }

    /// Borrows its elements as a slice.
    ///
    /// # Errors
    /// Unless it is dense in `order`.
    pub fn as_slice(&self, order: Order) -> Result<Span<T, S::Shared<'_>>> {
        self.dense_span(self.span.storage.share(), order)
    }

    /// Borrows it as a larger shape by NumPy's rules: axes are matched from the last, and
    /// missing ones and those of one element repeat.
    ///
    /// # Errors
    /// If the shapes do not match that way.
    pub fn broadcast<const M: usize>(
        &self,
        shape: [usize; M],
    ) -> Result<Strided<T, S::Shared<'_>, M>> {
        let mismatch = || {
            let message = format_args!("shape {:?} does not broadcast to {shape:?}", self.shape());
            Error::new(ErrorKind::ShapeMismatch, message)
        };
        let added = M.checked_sub(N).ok_or_else(mismatch)?;
        let mut layout = Layout::strided(shape, [0; M])?;
        for (axis, (len, stride)) in self.shape().into_iter().zip(self.strides()).enumerate() {
            match len {
                1 => {}
                _ if len == shape[added + axis] => layout.strides[added + axis] = stride,
                _ => return Err(mismatch()),
            }
        }
        layout.offset = self.layout.offset;
        Ok(self.view().relaid(layout))
    }
}

impl<T: Element, S: StorageMut, const N: usize> Strided<T, S, N> {
    /// Borrows it mutably.
    #[inline]
    pub fn view_mut(&mut self) -> TensorViewMut<'_, T, N> {
        Strided {
            span: self.span.as_slice_mut(),
            layout: self.layout,
        }
    }

    /// Borrows its elements as a mutable slice.
    ///
    /// # Errors
    /// Unless it is dense in `order`.
    pub fn as_slice_mut(&mut self, order: Order) -> Result<crate::SliceMut<'_, T>> {
        self.dense_span(Unique(self.tracker()), order)
    }
}

impl<'a, T: Element, const N: usize> TensorViewMut<'a, T, N> {
    /// Splits it into the indices before `index` along `axis`, and the rest.
    ///
    /// # Errors
    /// If there is no such axis or `index` is past its end.
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let twin = Self {
            span: self.span.with(Unique(self.span.storage.0)),
            layout: self.layout,
        };
        Ok((twin.narrow(axis, ..index)?, self.narrow(axis, index..)?))
    }

    /// As [`Self::as_slice_mut`], but for as long as this view's own borrow.
    ///
    /// # Errors
    /// Unless it is dense in `order`.
    pub fn into_slice(self, order: Order) -> Result<crate::SliceMut<'a, T>> {
        self.dense_span(Unique(self.span.storage.0), order)
    }
}

impl<T: Element, S: Storage, const N: usize> Strided<Complex<T>, S, N> {
    /// The real parts, and the layout of the imaginary parts in the same span.
    fn parts(self) -> Result<(Strided<T, S, N>, Layout<N>)> {
        let part = |index| Layout {
            offset: 2 * self.layout.offset + index * usize::from(!self.layout.is_empty()),
            shape: self.layout.shape,
            // Only the meaningless stride of an axis of one element can wrap.
            strides: self.layout.strides.map(|stride| stride.wrapping_mul(2)),
        };
        let (layout, imaginary) = (part(0), part(1));
        let span = self.span.cast()?;
        Ok((Strided { span, layout }, imaginary))
    }
}

impl<'a, T: Element, const N: usize> TensorView<'a, Complex<T>, N> {
    /// Views of the real and the imaginary parts.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let stream = hip::Device::best()?.new_stream()?;
    /// let z = hip::Matrix::from_slice(&stream, [1, 1], &[hip::Complex32::new(3.0, 4.0)])?;
    /// let [_, im] = z.view().split_complex()?;
    /// assert_eq!(stream.download(im)?, [4.0]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// If `T` has no bytes.
    #[doc(alias = "real", alias = "imag")]
    pub fn split_complex(self) -> Result<[TensorView<'a, T, N>; 2]> {
        let (real, layout) = self.parts()?;
        Ok([real, Strided { layout, ..real }])
    }
}

impl<'a, T: Element, const N: usize> TensorViewMut<'a, Complex<T>, N> {
    /// Mutable views of the real and the imaginary parts.
    ///
    /// # Errors
    /// If `T` has no bytes.
    pub fn split_complex(self) -> Result<[TensorViewMut<'a, T, N>; 2]> {
        let (real, layout) = self.parts()?;
        let span = real.span.with(Unique(real.span.storage.0));
        Ok([real, Strided { span, layout }])
    }
}

impl<T: Element, M, const N: usize> Strided<T, Owned<M>, N> {
    /// The whole buffer underneath, with any elements that the array leaves out.
    pub fn into_buffer(self) -> Span<T, Owned<M>> {
        self.span
    }
}

impl<T: Element, S: Storage, const N: usize> fmt::Debug for Strided<T, S, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "shape {:?}, strides {:?}, over {:?}",
            self.shape(),
            self.strides(),
            self.span
        )
    }
}
