//! Updates of a matrix by outer products of vectors.

use hip::storage::Unique;
use hip::{Error, ErrorKind, Result};

use crate::argument::Out;
use crate::defects::MOST_ORDER;
use crate::layout::{orient, require, routine, swap_if};
use crate::level1::common_len;
use crate::signature::{Syr, Syr2};
use crate::structure::{Stored, fill};
use crate::sys::rocblas_fill;
use crate::table::offered;
use crate::{Blas, Field, Hermitian, MatricesMut, Number, Scalar, Square, Symmetric, Vectors};

/// A symmetric or Hermitian matrix that is updated.
struct Target<'a, T> {
    stored: Stored<T, Unique<'a>>,
    upper: bool,
    hermitian: bool,
}

impl<'a, T: Field> Target<'a, T> {
    fn new(stored: impl Square<T, Unique<'a>>, upper: bool, hermitian: bool) -> Self {
        Self {
            stored: stored.into_stored(),
            upper,
            hermitian,
        }
    }

    fn is_packed(&self) -> bool {
        matches!(self.stored, Stored::Packed(_))
    }

    /// Checks it for an update of order `n`, by the kernel of `syr` if `is_syr` is set.
    fn arguments(&self, n: usize, is_syr: bool) -> Result<(rocblas_fill, Out<'_, T>)> {
        self.stored.check_order(n)?;
        if n > MOST_ORDER && (is_syr || self.is_packed()) {
            let message = format_args!("rocBLAS cannot index an order above {MOST_ORDER}");
            return Err(Error::new(ErrorKind::Overflow, message)
                .with_hint("use syrk, herk, syr2k or her2k on full storage"));
        }
        let (upper, lda) = self.stored.plan_half(self.upper, self.hermitian)?;
        Ok((fill(upper), self.stored.argument(lda)?))
    }
}

impl Blas {
    /// `a = alpha x yᵀ + a`.
    ///
    /// # Errors
    /// Unless the lengths are m and n, and `a` is m×n with contiguous rows or columns.
    #[doc = reference!("level-2", "ger")]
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
    #[doc = reference!("level-2", "ger")]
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
        alpha: Scalar<'_, T>,
        x: Vectors<'_, T>,
        y: Vectors<'_, T>,
        a: MatricesMut<'_, T>,
    ) -> Result<()> {
        let (name, table) = match CONJUGATE {
            true => ("gerc", T::GERC),
            false => ("ger", T::GER),
        };
        routine(name, &[x.layout, y.layout, a.layout], || {
            let (m, n) = (x.layout.len(), y.layout.len());
            require(
                a.layout.shape == [m, n],
                "lengths m and n need an m x n matrix",
            )?;
            let needs = "contiguous columns, or contiguous rows if nothing is conjugated";
            let (flip, lda) = orient(needs, |flip| {
                let possible = !(flip && CONJUGATE && T::COMPLEX);
                Some((
                    flip,
                    a.layout.transpose_if(flip).lead().filter(|_| possible)?,
                ))
            })?;
            let ((m, x), (n, y)) = swap_if(flip, (m, x.vector()?), (n, y.vector()?));
            let arguments = (m, n, alpha.factor(), x, y, a.matrix(lda));
            // SAFETY: the sizes are those of the stored matrix, and the vectors agree with them.
            unsafe { self.run(table, arguments) }
        })
    }

    /// `a = alpha x xᵀ + a`, in full or [`Packed`](crate::Packed) storage.
    ///
    /// # Errors
    /// If the sizes differ, or the order is above 46,340.
    #[doc = reference!("level-2", "syr")]
    #[doc(alias = "rocblas_ssyr", alias = "spr")]
    pub fn syr<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vectors<'a, T>>,
        a: Symmetric<impl Square<T, Unique<'a>>>,
    ) -> Result<()> {
        let a = Target::new(a.stored, a.upper, false);
        let tables = [T::SYR, T::SYR_PACKED];
        self.rank_1("syr", tables, alpha.into(), x.into(), a)
    }

    /// `a = alpha x xᴴ + a`, in full or [`Packed`](crate::Packed) storage.
    ///
    /// # Errors
    /// If the sizes differ, or a complex matrix is not column-major. If the order is above
    /// 46,340, unless the matrix is complex and in full storage.
    #[doc = reference!("level-2", "her")]
    #[doc(alias = "rocblas_cher", alias = "hpr")]
    pub fn her<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T::Real>>,
        x: impl Into<Vectors<'a, T>>,
        a: Hermitian<impl Square<T, Unique<'a>>>,
    ) -> Result<()> {
        let a = Target::new(a.stored, a.upper, true);
        let tables = [T::HER, T::HER_PACKED];
        self.rank_1("her", tables, alpha.into(), x.into(), a)
    }

    /// `a = alpha x yᵀ + alpha y xᵀ + a`, in full or [`Packed`](crate::Packed) storage.
    ///
    /// # Errors
    /// If the sizes differ, or a packed matrix is complex or of an order above 46,340.
    #[doc = reference!("level-2", "syr2")]
    #[doc(alias = "rocblas_ssyr2", alias = "spr2")]
    pub fn syr2<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<Vectors<'a, T>>,
        a: Symmetric<impl Square<T, Unique<'a>>>,
    ) -> Result<()> {
        let a = Target::new(a.stored, a.upper, false);
        let tables = (T::SYR2, T::SYR2_PACKED);
        self.rank_2("syr2", tables, alpha.into(), (x.into(), y.into()), a)
    }

    /// `a = alpha x yᴴ + conj(alpha) y xᴴ + a`, in full or [`Packed`](crate::Packed) storage.
    ///
    /// # Errors
    /// If the sizes differ, or a complex matrix is not column-major. If a packed matrix's order
    /// is above 46,340.
    #[doc = reference!("level-2", "her2")]
    #[doc(alias = "rocblas_cher2", alias = "hpr2")]
    pub fn her2<'a, T: Field>(
        &self,
        alpha: impl Into<Scalar<'a, T>>,
        x: impl Into<Vectors<'a, T>>,
        y: impl Into<Vectors<'a, T>>,
        a: Hermitian<impl Square<T, Unique<'a>>>,
    ) -> Result<()> {
        let a = Target::new(a.stored, a.upper, true);
        let tables = (T::HER2, Some(T::HER2_PACKED));
        self.rank_2("her2", tables, alpha.into(), (x.into(), y.into()), a)
    }

    /// The tables are for full and for packed storage.
    fn rank_1<T: Field, F: Number>(
        &self,
        name: &str,
        tables: [Syr<F, T>; 2],
        alpha: Scalar<'_, F>,
        x: Vectors<'_, T>,
        a: Target<'_, T>,
    ) -> Result<()> {
        routine(name, &[x.layout, a.stored.layout()], || {
            let (n, table) = (x.layout.len(), tables[usize::from(a.is_packed())]);
            let (fill, a) = a.arguments(n, !(a.hermitian && T::COMPLEX))?;
            // SAFETY: the table is for this storage, which is no band and has order `n`.
            unsafe { self.run(table, (fill, n, alpha.factor(), x.vector()?, a)) }
        })
    }

    fn rank_2<T: Field>(
        &self,
        name: &str,
        (full, packed): (Syr2<T>, Option<Syr2<T>>),
        alpha: Scalar<'_, T>,
        (x, y): (Vectors<'_, T>, Vectors<'_, T>),
        a: Target<'_, T>,
    ) -> Result<()> {
        routine(name, &[x.layout, y.layout, a.stored.layout()], || {
            let n = common_len(&x.layout, &y.layout)?;
            let table = if a.is_packed() { packed } else { Some(full) };
            let (fill, a) = a.arguments(n, false)?;
            let arguments = (fill, n, alpha.factor(), x.vector()?, y.vector()?, a);
            // SAFETY: the table is for this storage, which is no band and has order `n`.
            unsafe { self.run(offered::<T, _>(table)?, arguments) }
        })
    }
}
