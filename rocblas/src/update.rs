//! Updates of a matrix by outer products of vectors.

use hip::storage::Unique;
use hip::{Error, ErrorKind, Result};

use crate::call::{Argument, size};
use crate::defects::MOST_ORDER;
use crate::layout::{orient, require, routine, swap_if};
use crate::level1::common_len;
use crate::structure::{Stored, fill};
use crate::table::{Table, offered};
use crate::{Blas, Field, Hermitian, MatricesMut, Number, Scalar, Square, Symmetric, Vectors};

/// A symmetric or Hermitian matrix that is updated.
struct Target<'a, T> {
    stored: Stored<T, Unique<'a>>,
    upper: bool,
    hermitian: bool,
    /// The routine for full and for packed storage.
    tables: (Table, Option<Table>),
}

impl Blas {
    /// `a = alpha x yᵀ + a`.
    ///
    /// # Errors
    /// Unless the lengths are m and n, and `a` is m×n with contiguous rows or columns.
    #[doc(alias = "rocblas_sger", alias = "geru")]
    pub fn ger<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<Vectors<'a, T>>,
        a: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        self.outer::<T, false>(alpha.into(), x.into(), y.into(), a.into())
    }

    /// `a = alpha x yᴴ + a`.
    ///
    /// # Errors
    /// As for [`Self::ger`], and if a complex `a` is not column-major.
    #[doc(alias = "rocblas_cgerc")]
    pub fn gerc<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<Vectors<'a, T>>,
        a: impl Into<MatricesMut<'a, T>>,
    ) -> Result<()> {
        self.outer::<T, true>(alpha.into(), x.into(), y.into(), a.into())
    }

    fn outer<T: Field, const CONJUGATE: bool>(
        &self,
        mut alpha: Scalar<'_, T>,
        mut x: Vectors<'_, T>,
        mut y: Vectors<'_, T>,
        mut a: MatricesMut<'_, T>,
    ) -> Result<()> {
        let (name, table) = match CONJUGATE {
            true => ("gerc", &T::GERC),
            false => ("ger", &T::GER),
        };
        routine(name, &[x.layout, y.layout, a.layout], || {
            let (m, n) = (x.layout.len(), y.layout.len());
            require(
                a.layout.shape == [m, n],
                "lengths m and n need an m x n matrix",
            )?;
            let needs = "contiguous columns, or contiguous rows if nothing is conjugated";
            let (flip, lda) = orient(needs, |flip| {
                let possible = !(flip && CONJUGATE && T::IS_COMPLEX);
                Some((
                    flip,
                    a.layout.transpose_if(flip).lead().filter(|_| possible)?,
                ))
            })?;
            let ((m, x), (n, y)) = swap_if(flip, (m, x.vector()?), (n, y.vector()?));
            let arguments = &mut [size(m), size(n), alpha.argument(), x, y, a.matrix(lda)];
            // SAFETY: the sizes are those of the stored matrix, and the vectors agree with them.
            unsafe { self.run(table, arguments) }
        })
    }

    /// `a = alpha x xᵀ + a`, in full or [`Packed`](crate::Packed) storage.
    ///
    /// # Errors
    /// If the sizes differ, or the order is above 46,340.
    #[doc(alias = "rocblas_ssyr", alias = "spr")]
    pub fn syr<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vectors<'a, T>>,
        a: Symmetric<impl Square<T, Unique<'a>>>,
    ) -> Result<()> {
        let a = Target {
            stored: a.stored.into_stored(),
            upper: a.upper,
            hermitian: false,
            tables: (T::SYR, Some(T::SYR_PACKED)),
        };
        // SAFETY: the tables are for these types and one vector.
        unsafe { self.update("syr", alpha.into(), x.into(), None, a) }
    }

    /// `a = alpha x xᴴ + a`, in full or [`Packed`](crate::Packed) storage.
    ///
    /// # Errors
    /// If the sizes differ, or a complex matrix is not column-major. If the order is above
    /// 46,340, unless the matrix is complex and in full storage.
    #[doc(alias = "rocblas_cher", alias = "hpr")]
    pub fn her<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T::Real>>,
        x: impl Into<Vectors<'a, T>>,
        a: Hermitian<impl Square<T, Unique<'a>>>,
    ) -> Result<()> {
        let a = Target {
            stored: a.stored.into_stored(),
            upper: a.upper,
            hermitian: true,
            tables: (T::HER, Some(T::HER_PACKED)),
        };
        // SAFETY: the tables are for these types and one vector.
        unsafe { self.update("her", alpha.into(), x.into(), None, a) }
    }

    /// `a = alpha x yᵀ + alpha y xᵀ + a`, in full or [`Packed`](crate::Packed) storage.
    ///
    /// # Errors
    /// If the sizes differ, or a packed matrix is complex or of an order above 46,340.
    #[doc(alias = "rocblas_ssyr2", alias = "spr2")]
    pub fn syr2<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<Vectors<'a, T>>,
        a: Symmetric<impl Square<T, Unique<'a>>>,
    ) -> Result<()> {
        let a = Target {
            stored: a.stored.into_stored(),
            upper: a.upper,
            hermitian: false,
            tables: (T::SYR2, T::SYR2_PACKED),
        };
        // SAFETY: the tables are for these types and two vectors.
        unsafe { self.update("syr2", alpha.into(), x.into(), Some(y.into()), a) }
    }

    /// `a = alpha x yᴴ + conj(alpha) y xᴴ + a`, in full or [`Packed`](crate::Packed) storage.
    ///
    /// # Errors
    /// If the sizes differ, or a complex matrix is not column-major. If a packed matrix's order
    /// is above 46,340.
    #[doc(alias = "rocblas_cher2", alias = "hpr2")]
    pub fn her2<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<Vectors<'a, T>>,
        a: Hermitian<impl Square<T, Unique<'a>>>,
    ) -> Result<()> {
        let a = Target {
            stored: a.stored.into_stored(),
            upper: a.upper,
            hermitian: true,
            tables: (T::HER2, Some(T::HER2_PACKED)),
        };
        // SAFETY: the tables are for these types and two vectors.
        unsafe { self.update("her2", alpha.into(), x.into(), Some(y.into()), a) }
    }

    /// # Safety
    /// The target's tables are of an update with this `alpha` and as many vectors.
    unsafe fn update<T: Field, F: Number>(
        &self,
        name: &str,
        mut alpha: Scalar<'_, F>,
        mut x: Vectors<'_, T>,
        mut y: Option<Vectors<'_, T>>,
        mut a: Target<'_, T>,
    ) -> Result<()> {
        let second = y.as_ref().map_or(x.layout, |y| y.layout);
        let layouts = [x.layout, second, a.stored.layout()];
        routine(name, &layouts[usize::from(y.is_none())..], || {
            let n = common_len(&x.layout, &second)?;
            a.stored.check_order(n)?;
            let table = match a.stored {
                Stored::Full(_) => &a.tables.0,
                _ => offered::<T>(&a.tables.1)?,
            };
            let is_syr = y.is_none() && !(a.hermitian && T::IS_COMPLEX);
            if n > MOST_ORDER && (is_syr || matches!(a.stored, Stored::Packed(_))) {
                let message = format_args!("rocBLAS cannot index an order above {MOST_ORDER}");
                return Err(Error::new(ErrorKind::Overflow, message)
                    .with_hint("use syrk, herk, syr2k or her2k on full storage"));
            }
            let (upper, lda) = a.stored.plan_half(a.upper, a.hermitian)?;
            let y = y.as_mut().map_or(Ok(Argument::Absent), Vectors::vector)?;
            let [_, a] = a.stored.arguments(lda)?;
            let arguments = &mut [fill(upper), size(n), alpha.argument(), x.vector()?, y, a];
            // SAFETY: the table is for this storage, which is no band and has order `n`.
            unsafe { self.run(table, arguments) }
        })
    }
}
