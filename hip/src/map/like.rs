//! What can stand where an [`Expr`] is expected.
//!
//! The implementations are cut so that `y + x` still tells the compiler the type of `y`.

use super::program::Builtin;
use super::scalar::sealed::Plain;
use super::{Expr, Float, Number, Scalar};
use crate::{Complex, Complex32, Complex64};

/// What can stand for an `Expr<T>`: one itself, or a plain `T`.
///
/// For any [`Float`], a generic one included, so can a plain `f64` such as `0.5`. It is rounded to
/// `T` on the host.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot stand for an `Expr<{T}>`",
    note = "types never mix in a kernel: convert one with `cast`"
)]
pub trait Like<T> {
    /// The symbolic value.
    fn to_expr(self) -> Expr<T>;
}

impl<T> Like<T> for Expr<T> {
    #[inline]
    fn to_expr(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Plain> Like<T> for T {
    #[inline]
    fn to_expr(self) -> Expr<T> {
        self.into()
    }
}

impl<T: Float> Like<T> for f64 {
    #[inline]
    fn to_expr(self) -> Expr<T> {
        T::rounded(self).into()
    }
}

/// What an `Expr<T>` can be multiplied and divided by: anything that is [`Like`] one, and for a
/// complex number also a real number of the same precision, plain or symbolic.
#[diagnostic::on_unimplemented(
    message = "an `Expr<{T}>` cannot be multiplied or divided by `{Self}`",
    note = "types never mix in a kernel: convert one with `cast`"
)]
pub trait Factor<T> {
    /// `function(left, self)`.
    #[doc(hidden)]
    fn apply_to(self, function: Builtin, left: Expr<T>) -> Expr<T>;
}

#[diagnostic::do_not_recommend]
impl<T: Scalar, L: Like<T>> Factor<T> for L {
    #[inline]
    fn apply_to(self, function: Builtin, left: Expr<T>) -> Expr<T> {
        left.binary(function, self.to_expr())
    }
}

/// Each part meets the real number by itself, so an infinite part gives no NaN in the other.
impl<T: Float> Factor<Complex<T>> for Expr<T>
where
    Complex<T>: Number,
{
    fn apply_to(self, function: Builtin, left: Expr<Complex<T>>) -> Expr<Complex<T>> {
        let apply = |part: Self| part.binary::<T>(function, self);
        apply(left.re()).complex(apply(left.im()))
    }
}

macro_rules! parts {
    ($($real:ty: $complex:ty),*) => {$(
        impl Factor<$complex> for $real {
            fn apply_to(self, function: Builtin, left: Expr<$complex>) -> Expr<$complex> {
                Expr::from(self).apply_to(function, left)
            }
        }
    )*};
}

parts!(f32: Complex32, f64: Complex64);
