//! The conversions that let a routine take `&buffer`, `&matrix`, `&mut matrix` or a view.

use super::{Layout, Strided};
use crate::storage::{Storage, StorageMut};
use crate::{Element, Slice, SliceMut, Span, TensorView, TensorViewMut, VectorView, VectorViewMut};

impl<T: Element, S: Storage> From<Span<T, S>> for Strided<T, S, 1> {
    #[inline]
    fn from(span: Span<T, S>) -> Self {
        Self {
            layout: Layout {
                offset: 0,
                shape: [span.len()],
                strides: [1],
            },
            span,
        }
    }
}

impl<'a, T: Element, S: Storage> From<&'a Span<T, S>> for VectorView<'a, T> {
    #[inline]
    fn from(span: &'a Span<T, S>) -> Self {
        Slice::from(span).into()
    }
}

impl<'a, T: Element, S: StorageMut> From<&'a mut Span<T, S>> for VectorViewMut<'a, T> {
    #[inline]
    fn from(span: &'a mut Span<T, S>) -> Self {
        SliceMut::from(span).into()
    }
}

impl<'a, T: Element, S: Storage, const N: usize> From<&'a Strided<T, S, N>>
    for TensorView<'a, T, N>
{
    #[inline]
    fn from(array: &'a Strided<T, S, N>) -> Self {
        Self {
            span: Slice::from(&array.span),
            layout: array.layout,
        }
    }
}

impl<'a, T: Element, S: StorageMut, const N: usize> From<&'a mut Strided<T, S, N>>
    for TensorViewMut<'a, T, N>
{
    #[inline]
    fn from(array: &'a mut Strided<T, S, N>) -> Self {
        array.view_mut()
    }
}

impl<'a, T: Element, const N: usize> From<TensorViewMut<'a, T, N>> for TensorView<'a, T, N> {
    #[inline]
    fn from(view: TensorViewMut<'a, T, N>) -> Self {
        Self {
            span: view.span.into(),
            layout: view.layout,
        }
    }
}
