//! Level 1 routines that write vectors.

use hip::Result;

use crate::argument::Arguments;
use crate::layout::{Layout, require, routine};
use crate::signature::Scal;
use crate::{Blas, Field, Float, Number, Scalar, Vectors, VectorsMut};

/// The length of two vectors that must have the same.
pub(crate) fn common_len(x: &Layout, y: &Layout) -> Result<usize> {
    require(x.len() == y.len(), "the vectors must have one length").map(|()| x.len())
}

impl Blas {
    /// `y = alpha x + y`. If `alpha` is zero, `x` is not read.
    ///
    /// # Errors
    /// If the lengths differ.
    #[doc = reference!("level-1", "axpy")]
    #[doc(alias = "rocblas_saxpy", alias = "rocblas_axpy_ex")]
    pub fn axpy<'a, T: Float>(
        &self,
        alpha: impl Into<Scalar<'a, T::Factor>>,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        let (alpha, x, y) = (alpha.into(), x.into(), y.into());
        routine("axpy", &[x.layout, y.layout], || {
            let n = common_len(&x.layout, &y.layout)?;
            let (alpha, x, y) = (alpha.factor(), x.vector()?, y.vector()?);
            let Some(table) = T::AXPY else {
                // SAFETY: only a 16-bit type has no table, and both vectors have `n` elements.
                return unsafe { self.own_pairs::<T>(n, (x, y, alpha, ()).roles()) };
            };
            // SAFETY: both vectors have `n` elements.
            unsafe { self.run(table, (n, alpha, x, y)) }
        })
    }

    /// `x = alpha x`. A NaN stays, even if `alpha` is zero.
    ///
    /// # Errors
    /// If a factor on the device is not one element.
    #[doc = reference!("level-1", "scal")]
    #[doc(alias = "rocblas_sscal", alias = "rocblas_scal_ex")]
    pub fn scal<'a, T: Float>(
        &self,
        alpha: impl Into<Scalar<'a, T::Factor>>,
        x: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        self.scale(T::SCAL, alpha.into(), x.into())
    }

    /// `x = alpha x`, for a real `alpha`.
    ///
    /// # Errors
    /// If a factor on the device is not one element.
    #[doc = reference!("level-1", "scal")]
    #[doc(alias = "rocblas_csscal")]
    pub fn scal_real<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T::Real>>,
        x: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        self.scale(T::SCAL_REAL, alpha.into(), x.into())
    }

    fn scale<F: Number, T: Number>(
        &self,
        table: Scal<F, T>,
        alpha: Scalar<'_, F>,
        x: VectorsMut<'_, T>,
    ) -> Result<()> {
        routine("scal", &[x.layout], || {
            let arguments = (x.layout.len(), alpha.factor(), x.unordered()?);
            // SAFETY: the length is the vector's own.
            unsafe { self.run(table, arguments) }
        })
    }

    /// `y = x`.
    ///
    /// # Errors
    /// If the lengths differ.
    #[doc = reference!("level-1", "copy")]
    #[doc(alias = "rocblas_scopy")]
    pub fn copy<'a, T: Field>(
        &self,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        routine("copy", &[x.layout, y.layout], || {
            let n = common_len(&x.layout, &y.layout)?;
            // SAFETY: both vectors have `n` elements.
            unsafe { self.run(T::COPY, (n, x.vector()?, y.vector()?)) }
        })
    }

    /// Exchanges the elements of `x` and `y`.
    ///
    /// # Errors
    /// If the lengths differ.
    #[doc = reference!("level-1", "swap")]
    #[doc(alias = "rocblas_sswap")]
    pub fn swap<'a, T: Field>(
        &self,
        x: impl Into<VectorsMut<'a, T>>,
        y: impl Into<VectorsMut<'a, T>>,
    ) -> Result<()> {
        let (x, y) = (x.into(), y.into());
        routine("swap", &[x.layout, y.layout], || {
            let n = common_len(&x.layout, &y.layout)?;
            // SAFETY: both vectors have `n` elements.
            unsafe { self.run(T::SWAP, (n, x.vector()?, y.vector()?)) }
        })
    }
}
