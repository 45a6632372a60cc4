//! The order of a tensor's axes in memory.

use std::cmp::Reverse;
use std::marker::PhantomData;

use hip::storage::Storage;
use hip::{Element, Order, Result, Span, Stream, Strided, Tensor};

use crate::shape;

/// How an image lies in memory. Its shape is `[batch, channels, (depth,) height, width]` in both.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// let pixels = stream.upload(&[1.0f32, 10.0, 2.0, 20.0])?;
/// let image = miopen::Layout::ChannelsLast.wrap(pixels, [1, 2, 1, 2])?;
/// assert_eq!(stream.download(&image)?, [1.0, 2.0, 10.0, 20.0]);
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "miopenTensorLayout_t")]
pub enum Layout {
    /// NCHW or NCDHW, which is row-major.
    #[default]
    #[doc(alias = "NCHW", alias = "NCDHW")]
    ChannelsFirst,
    /// NHWC or NDHWC.
    #[doc(alias = "NHWC", alias = "NDHWC")]
    ChannelsLast,
}

impl Layout {
    /// Allocates a tensor of zeros in this layout.
    ///
    /// # Errors
    /// If memory runs out.
    pub fn zeros<T: Element, const N: usize>(
        self,
        stream: &Stream,
        shape: [usize; N],
    ) -> Result<Tensor<T, N>> {
        let form = Form::<T, N>::of(self);
        Tensor::zeros_with_order(stream, form.arrange(shape), Order::RowMajor)?
            .permute(form.places())
    }

    /// Gives a shape to a buffer or slice whose elements are in this layout.
    ///
    /// # Errors
    /// If the shape has another number of elements.
    pub fn wrap<T: Element, S: Storage, const N: usize>(
        self,
        elements: Span<T, S>,
        shape: [usize; N],
    ) -> Result<Strided<T, S, N>> {
        Form::of(self).wrap(elements, shape)
    }

    /// The layout that `tensor` is dense in, if any: the first, if both fit.
    pub fn of<T: Element, S: Storage, const N: usize>(tensor: &Strided<T, S, N>) -> Option<Self> {
        [Self::ChannelsFirst, Self::ChannelsLast]
            .into_iter()
            .find(|&layout| Form::<T, N>::of(layout).is_order_of(tensor))
    }
}

/// How a kernel is to see an operand: dense elements of `V`, with these axes from the outermost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Form<V, const N: usize> {
    pub(crate) axes: [usize; N],
    element: PhantomData<V>,
}

impl<V: Element, const N: usize> Form<V, N> {
    pub(crate) fn new(axes: [usize; N]) -> Self {
        Self {
            axes,
            element: PhantomData,
        }
    }

    pub(crate) fn row_major() -> Self {
        Self::new(std::array::from_fn(|axis| axis))
    }

    pub(crate) fn of(layout: Layout) -> Self {
        let mut form = Self::row_major();
        if layout == Layout::ChannelsLast && N > 2 {
            form.axes[1..].rotate_left(1);
        }
        form
    }

    /// The order that `tensor` has in memory.
    pub(crate) fn like<T: Element, S: Storage>(tensor: &Strided<T, S, N>) -> Self {
        let (mut form, strides) = (Self::row_major(), tensor.strides());
        form.axes
            .sort_unstable_by_key(|&axis| (Reverse(strides[axis].unsigned_abs()), axis));
        form
    }

    /// The lengths from the outermost.
    pub(crate) fn arrange(self, shape: [usize; N]) -> [usize; N] {
        self.axes.map(|axis| shape[axis])
    }

    /// Where each axis is in this order.
    pub(crate) fn places(self) -> [usize; N] {
        let mut places = [0; N];
        for (place, axis) in self.axes.into_iter().enumerate() {
            places[axis] = place;
        }
        places
    }

    /// The numbers of elements before, along and after the channels of an unchecked shape.
    pub(crate) fn around_channels(self, shape: [usize; N]) -> Result<[usize; 3]> {
        const { assert!(N >= 2, "the channels are axis 1") };
        shape::elements(&shape)?;
        let place = self.places()[1];
        Ok(shape::split(&self.arrange(shape), place..place + 1))
    }

    pub(crate) fn is_order_of<T: Element, S: Storage>(self, tensor: &Strided<T, S, N>) -> bool {
        let arranged = tensor.view().permute(self.axes);
        arranged.is_ok_and(|view| view.is_dense(Order::RowMajor))
    }

    pub(crate) fn wrap<S: Storage>(
        self,
        elements: Span<V, S>,
        shape: [usize; N],
    ) -> Result<Strided<V, S, N>> {
        Strided::new(elements, self.arrange(shape), Order::RowMajor)?.permute(self.places())
    }
}
