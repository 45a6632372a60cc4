//! Symbolic values, and their operators.

use std::fmt;
use std::marker::PhantomData;
use std::ops;

use super::program::{Builtin, Op};
use super::space::Operand;
use super::tape::{self, Value};
use super::{Bits, Factor, Integer, Like, Number, Ordered, Real, Scalar};
use crate::{Complex32, Complex64};

/// A value of type `T` that the device will compute, once for each element.
///
/// It has the operators of `T` and its common methods, and wherever one of them takes another
/// `Expr<T>`, a plain `T` will do, or anything else that is [`Like`] one. Comparisons are methods that give an `Expr<bool>`, and
/// [`select`](Self::select) stands in for `if`. It is valid only in the closure that made it.
///
/// Types never mix without a [`cast`](Self::cast), and an `Expr` cannot move to another thread.
#[derive(Clone, Copy)]
#[must_use]
pub struct Expr<T> {
    pub(super) value: Value,
    element: PhantomData<T>,
}

/// The current element's index along `axis`: of the outputs in a map, of the inputs in a reduction.
///
/// If there is no such axis, the call that runs the closure fails.
pub fn index(axis: usize) -> Expr<usize> {
    Expr::wrap(tape::load(Operand::index(axis)))
}

impl<T: Scalar> From<T> for Expr<T> {
    /// Makes `value` an argument of the kernel.
    #[inline]
    fn from(value: T) -> Self {
        Self::wrap(tape::scalar(T::TYPE, value.to_words()))
    }
}

impl<T: Scalar> Expr<T> {
    /// The symbolic form of `value`. Generic code makes a float with it: `Expr::<T>::new(0.5)`.
    pub fn new(value: impl Like<T>) -> Self {
        value.to_expr()
    }

    /// Zero, or `false`.
    pub fn zero() -> Self {
        Self::wrap(tape::literal(T::TYPE, 0))
    }

    /// Makes `value` a part of the kernel's source. It has at most 64 bits.
    pub(super) fn literal(value: T) -> Self {
        const { assert!(size_of::<T>() <= 8) };
        Self::wrap(tape::literal(T::TYPE, value.to_words()[0]))
    }

    /// `value` has the type `T`, unless this is a reducer's state, which may be wider.
    #[inline]
    pub(super) fn wrap(value: Value) -> Self {
        Self {
            value,
            element: PhantomData,
        }
    }

    #[inline]
    pub(super) fn node(op: Op, arguments: &[Value]) -> Self {
        Self::wrap(tape::push(op, T::TYPE, arguments))
    }

    #[inline]
    pub(super) fn unary<U: Scalar>(self, function: Builtin) -> Expr<U> {
        Expr::node(Op::Builtin(function), &[self.value])
    }

    #[inline]
    pub(super) fn binary<U: Scalar>(self, function: Builtin, other: Self) -> Expr<U> {
        Expr::node(Op::Builtin(function), &[self.value, other.value])
    }

    /// Both types are complex, or neither is.
    #[inline]
    pub(super) fn convert<U: Scalar>(self) -> Expr<U> {
        Expr::wrap(self.value.cast(U::TYPE))
    }
}

impl<T: Real> Expr<T> {
    /// Converts it as `as` does: a float goes to an integer by truncating and saturating, and NaN
    /// to zero. The half types round to nearest-even, and `lowp`'s as by its `from_f64`; an
    /// integer goes to either by way of `f64`.
    pub fn cast<U: Real>(self) -> Expr<U> {
        self.convert()
    }
}

impl Expr<bool> {
    /// One if it is true, and zero if not.
    pub fn cast<U: Real>(self) -> Expr<U> {
        self.convert()
    }

    /// `then` where it is true, and `otherwise` where it is not.
    #[doc(alias = "where", alias = "if")]
    pub fn select<T: Scalar>(
        self,
        then: impl IntoExpr<Scalar = T>,
        otherwise: impl IntoExpr<Scalar = T>,
    ) -> Expr<T> {
        let (then, otherwise) = (then.into_expr(), otherwise.into_expr());
        Expr::node(Op::Select, &[self.value, then.value, otherwise.value])
    }
}

/// An [`Expr`] or a plain [`Scalar`], where nothing else tells its type.
pub trait IntoExpr: sealed::Sealed {
    /// The type of the value.
    type Scalar: Scalar;

    /// The symbolic value.
    fn into_expr(self) -> Expr<Self::Scalar>;
}

mod sealed {
    pub trait Sealed {}
}

impl<T: Scalar> sealed::Sealed for T {}
impl<T: Scalar> sealed::Sealed for Expr<T> {}

impl<T: Scalar> IntoExpr for T {
    type Scalar = T;

    fn into_expr(self) -> Expr<T> {
        self.into()
    }
}

impl<T: Scalar> IntoExpr for Expr<T> {
    type Scalar = T;

    fn into_expr(self) -> Self {
        self
    }
}

impl<T: Number> Expr<T> {
    /// `self == other`.
    pub fn eq(self, other: impl Like<T>) -> Expr<bool> {
        self.binary(Builtin::Equal, other.to_expr())
    }

    /// `self != other`.
    pub fn ne(self, other: impl Like<T>) -> Expr<bool> {
        !self.eq(other)
    }
}

impl<T: Ordered> Expr<T> {
    /// `self < other`.
    pub fn lt(self, other: impl Like<T>) -> Expr<bool> {
        self.binary(Builtin::Less, other.to_expr())
    }

    /// `self <= other`.
    pub fn le(self, other: impl Like<T>) -> Expr<bool> {
        self.binary(Builtin::LessOrEqual, other.to_expr())
    }

    /// `self > other`.
    pub fn gt(self, other: impl Like<T>) -> Expr<bool> {
        other.to_expr().lt(self)
    }

    /// `self >= other`.
    pub fn ge(self, other: impl Like<T>) -> Expr<bool> {
        other.to_expr().le(self)
    }

    /// The smaller of the two. If one is NaN, it is the other, as with [`f32::min`].
    pub fn min(self, other: impl Like<T>) -> Self {
        self.binary(Builtin::Min, other.to_expr())
    }

    /// The larger of the two. If one is NaN, it is the other, as with [`f32::max`].
    pub fn max(self, other: impl Like<T>) -> Self {
        self.binary(Builtin::Max, other.to_expr())
    }

    /// `low` if it is below that, or else `high` if it is above that. NaN stays NaN.
    pub fn clamp(self, low: impl Like<T>, high: impl Like<T>) -> Self {
        let (low, high) = (low.to_expr(), high.to_expr());
        self.lt(low).select(low, self.gt(high).select(high, self))
    }

    /// The magnitude. The most negative integer stays as it is.
    pub fn abs(self) -> Self {
        self.unary(Builtin::Abs)
    }
}

impl<T: Number> ops::Neg for Expr<T> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Builtin::Neg)
    }
}

impl<T: Bits> ops::Not for Expr<T> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Builtin::Not)
    }
}

macro_rules! operators {
    ($bound:ident $other:ident $types:tt: $($name:ident $method:ident $assign:ident $assign_method:ident $function:ident),*) => {$(
        impl<T: $bound, R: $other<T>> ops::$name<R> for Expr<T> {
            type Output = Self;

            #[inline]
            fn $method(self, other: R) -> Self {
                Factor::apply_to(other, Builtin::$function, self)
            }
        }

        impl<T: $bound, R: $other<T>> ops::$assign<R> for Expr<T> {
            #[inline]
            fn $assign_method(&mut self, other: R) {
                *self = ops::$name::$method(*self, other);
            }
        }

        operators!(@scalar_first $name $method $types);
    )*};
    (@scalar_first $name:ident $method:ident [$($(#[$gate:meta])? $scalar:ty),*]) => {$(
        $(#[$gate])?
        impl ops::$name<Expr<Self>> for $scalar {
            type Output = Expr<Self>;

            #[inline]
            fn $method(self, other: Expr<Self>) -> Expr<Self> {
                ops::$name::$method(Expr::from(self), other)
            }
        }
    )*};
}

operators! {
    Number Like [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64, Complex32, Complex64,
        #[cfg(feature = "half")] half::f16, #[cfg(feature = "half")] half::bf16]:
    Add add AddAssign add_assign Add,
    Sub sub SubAssign sub_assign Sub
}
operators! {
    Number Factor [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64, Complex32, Complex64,
        #[cfg(feature = "half")] half::f16, #[cfg(feature = "half")] half::bf16]:
    Mul mul MulAssign mul_assign Mul,
    Div div DivAssign div_assign Div
}
operators! {
    Ordered Like [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64,
        #[cfg(feature = "half")] half::f16, #[cfg(feature = "half")] half::bf16]:
    Rem rem RemAssign rem_assign Rem
}
operators! {
    Bits Like [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, bool]:
    BitAnd bitand BitAndAssign bitand_assign And,
    BitOr bitor BitOrAssign bitor_assign Or,
    BitXor bitxor BitXorAssign bitxor_assign Xor
}
operators! {
    Integer Like [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize]:
    Shl shl ShlAssign shl_assign Shl,
    Shr shr ShrAssign shr_assign Shr
}

/// A literal on the left of a half type. For `f32` it would make `2.0 * x` ambiguous.
#[cfg(feature = "half")]
macro_rules! literal_first {
    ($half:ty: $($name:ident $method:ident),*) => {$(
        impl ops::$name<Expr<$half>> for f64 {
            type Output = Expr<$half>;

            #[inline]
            fn $method(self, other: Expr<$half>) -> Expr<$half> {
                ops::$name::$method(Expr::<$half>::new(self), other)
            }
        }
    )*};
}

#[cfg(feature = "half")]
literal_first!(half::f16: Add add, Sub sub, Mul mul, Div div, Rem rem);
#[cfg(feature = "half")]
literal_first!(half::bf16: Add add, Sub sub, Mul mul, Div div, Rem rem);

impl<T> fmt::Debug for Expr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr<{}>", std::any::type_name::<T>())
    }
}
