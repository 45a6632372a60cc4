//! A routine's right answer.

use ndarray::{Array, ArrayView, AsArray, Dimension};
use num_complex::Complex64;

use crate::Scalar;

/// Values, each with the distance that a correct result may lie from it.
#[derive(Clone, Debug)]
pub struct Expected<D: Dimension> {
    values: Array<Complex64, D>,
    bounds: Array<f64, D>,
}

impl<D: Dimension> Expected<D> {
    /// Pairs values with their absolute error bounds.
    ///
    /// # Panics
    /// If the shapes differ.
    #[track_caller]
    pub fn new(values: Array<Complex64, D>, bounds: Array<f64, D>) -> Self {
        assert_eq!(values.shape(), bounds.shape(), "each value needs one bound");
        Self { values, bounds }
    }

    /// Expects exactly these values.
    pub fn exact<'a, T: Scalar>(values: impl AsArray<'a, T, D>) -> Self {
        let values = values.into();
        Self::new(values.mapv(T::widen), Array::zeros(values.raw_dim()))
    }

    /// The values.
    pub fn values(&self) -> ArrayView<'_, Complex64, D> {
        self.values.view()
    }

    /// The absolute error bounds.
    pub fn bounds(&self) -> ArrayView<'_, f64, D> {
        self.bounds.view()
    }

    /// The values, rounded to `T`.
    pub fn rounded<T: Scalar>(&self) -> Array<T, D> {
        self.values.mapv(T::narrow)
    }
}
