//! Vectors, matrices, batches and tensors: memory with a shape.

mod convert;
mod declare;
mod layout;
mod matrix;
mod strided;

pub(crate) use layout::Layout;
pub use layout::Order;
pub use strided::Strided;

use crate::storage::{Owned, Shared, Unique};

/// An array of `N` axes that owns its device memory. Its methods are [`Strided`]'s.
pub type Tensor<T, const N: usize> = Strided<T, Owned, N>;
/// A borrowed array of `N` axes.
pub type TensorView<'a, T, const N: usize> = Strided<T, Shared<'a>, N>;
/// A mutably borrowed array of `N` axes.
pub type TensorViewMut<'a, T, const N: usize> = Strided<T, Unique<'a>, N>;

/// A vector that owns its device memory.
pub type Vector<T> = Tensor<T, 1>;
/// A borrowed vector, with any stride.
pub type VectorView<'a, T> = TensorView<'a, T, 1>;
/// A mutably borrowed vector.
pub type VectorViewMut<'a, T> = TensorViewMut<'a, T, 1>;

/// A matrix that owns its device memory. Its axes are rows, then columns.
pub type Matrix<T> = Tensor<T, 2>;
/// A borrowed matrix, with any strides.
pub type MatrixView<'a, T> = TensorView<'a, T, 2>;
/// A mutably borrowed matrix.
pub type MatrixViewMut<'a, T> = TensorViewMut<'a, T, 2>;

/// Matrices of one shape that own their device memory. The axes are matrices, rows, columns.
pub type Batch<T> = Tensor<T, 3>;
/// A borrowed batch of matrices.
pub type BatchView<'a, T> = TensorView<'a, T, 3>;
/// A mutably borrowed batch of matrices.
pub type BatchViewMut<'a, T> = TensorViewMut<'a, T, 3>;
