//! The mathematics of real and complex symbolic values.

use std::f64::consts::LN_2;

use super::program::{Builtin, Math, Op};
use super::{ComplexNumber, Expr, Float, Like, Number};
use crate::Complex;

macro_rules! functions {
    ($($(#[$doc:meta])* $method:ident($($other:ident),*) $function:ident)*) => {$(
        $(#[$doc])*
        pub fn $method(self, $($other: impl Like<T>),*) -> Self {
            Self::node(Op::Math(Math::$function), &[self.value, $($other.to_expr().value),*])
        }
    )*};
}

impl<T: Float> Expr<T> {
    functions! {
        /// The square root.
        sqrt() Sqrt
        /// One divided by the square root, which is much faster than doing both.
        rsqrt() Rsqrt
        /// The cube root.
        cbrt() Cbrt
        /// `e` to this power.
        exp() Exp
        /// Two to this power.
        exp2() Exp2
        /// `exp() - 1`, accurate near zero.
        exp_m1() Expm1
        /// The natural logarithm.
        ln() Log
        /// `(1 + self).ln()`, accurate near zero.
        ln_1p() Log1p
        /// The logarithm to base 2.
        log2() Log2
        /// The logarithm to base 10.
        log10() Log10
        /// The sine.
        sin() Sin
        /// The cosine.
        cos() Cos
        /// The tangent.
        tan() Tan
        /// The arcsine.
        asin() Asin
        /// The arccosine.
        acos() Acos
        /// The arctangent.
        atan() Atan
        /// The hyperbolic sine.
        sinh() Sinh
        /// The hyperbolic cosine.
        cosh() Cosh
        /// The hyperbolic tangent.
        tanh() Tanh
        /// The error function.
        erf() Erf
        /// The value that a standard normal variable stays below with this probability.
        #[doc(alias = "ndtri", alias = "normcdfinv")]
        normal_quantile() Normcdfinv
        /// Rounds down to an integer.
        floor() Floor
        /// Rounds up to an integer.
        ceil() Ceil
        /// Rounds towards zero to an integer.
        trunc() Trunc
        /// Rounds to the nearest integer, and halves away from zero.
        round() Round
        /// Rounds to the nearest integer, and halves to an even one.
        round_ties_even() Rint
        /// Raises it to `power`.
        powf(power) Pow
        /// The angle of the point (`x`, `self`).
        atan2(x) Atan2
        /// The length of the vector (`self`, `other`).
        hypot(other) Hypot
        /// Its magnitude with the sign of `sign`.
        copysign(sign) Copysign
        /// `self * factor + term`, fused. Nothing else is.
        mul_add(factor, term) Fma
    }

    fn literal_one() -> Self {
        Expr::literal(1f32).cast()
    }

    /// Its bits, as [`f32::to_bits`] gives them.
    pub fn to_bits(self) -> Expr<T::Unsigned> {
        Expr::node(Op::Reinterpret, &[self.value])
    }

    /// The float that has these bits.
    pub fn from_bits(bits: impl Like<T::Unsigned>) -> Self {
        Self::node(Op::Reinterpret, &[bits.to_expr().value])
    }

    /// One divided by it.
    pub fn recip(self) -> Self {
        Self::literal_one() / self
    }

    /// Raises it to `power` by repeated multiplication. Each power makes a kernel of its own.
    pub fn powi(self, power: i32) -> Self {
        let magnitude = power.unsigned_abs();
        let Some(highest) = magnitude.checked_ilog2() else {
            return Self::literal_one();
        };
        let product = (0..highest).rev().fold(self, |product, bit| {
            let square = product * product;
            if magnitude >> bit & 1 == 1 {
                square * self
            } else {
                square
            }
        });
        if power < 0 { product.recip() } else { product }
    }

    /// Whether it is NaN.
    pub fn is_nan(self) -> Expr<bool> {
        self.ne(self)
    }

    /// Whether it is infinite.
    pub fn is_infinite(self) -> Expr<bool> {
        self.abs().eq(T::GREATEST)
    }

    /// Whether it is neither infinite nor NaN.
    pub fn is_finite(self) -> Expr<bool> {
        self.abs().lt(T::GREATEST)
    }
}

impl<T: Float> Expr<T>
where
    Complex<T>: Number,
{
    /// The complex number with this real part and the imaginary part `im`.
    pub fn complex(self, im: impl Like<T>) -> Expr<Complex<T>> {
        self.binary(Builtin::MakeComplex, im.to_expr())
    }

    /// The point at this angle on the unit circle.
    pub fn cis(self) -> Expr<Complex<T>> {
        self.cos().complex(self.sin())
    }
}

impl<T: Float> Expr<Complex<T>>
where
    Complex<T>: Number,
{
    /// The real part.
    pub fn re(self) -> Expr<T> {
        self.unary(Builtin::Real)
    }

    /// The imaginary part.
    pub fn im(self) -> Expr<T> {
        self.unary(Builtin::Imaginary)
    }

    /// Converts each part, to give a [`Complex32`](crate::Complex32) or a [`Complex64`](crate::Complex64).
    pub fn cast<U: ComplexNumber>(self) -> Expr<U> {
        self.convert()
    }

    /// The complex conjugate.
    pub fn conj(self) -> Self {
        self.re().complex(-self.im())
    }

    /// Multiplies it by a real number.
    pub fn scale(self, factor: impl Like<T>) -> Self {
        super::Factor::apply_to(Like::<T>::to_expr(factor), Builtin::Mul, self)
    }

    /// The magnitude.
    pub fn norm(self) -> Expr<T> {
        self.re().hypot(self.im())
    }

    /// The square of the magnitude.
    pub fn norm_sqr(self) -> Expr<T> {
        self.re().powi(2) + self.im().powi(2)
    }

    /// The angle, from −π to π.
    pub fn arg(self) -> Expr<T> {
        self.im().atan2(self.re())
    }

    /// `e` to this power.
    pub fn exp(self) -> Self {
        let (re, im, one) = (self.re(), self.im(), Expr::<T>::new(1.0));
        // A part may be finite where the magnitude is not, so a large one is applied in halves.
        let is_large = re.gt(64.0);
        let first = is_large.select(re * 0.5, re).exp();
        let z = im.cis().scale(first).scale(is_large.select(first, one));
        z.re().complex(im.eq(0.0).select(im, z.im()))
    }

    /// The principal natural logarithm.
    pub fn ln(self) -> Self {
        // The magnitude may overflow or be subnormal where its logarithm is ordinary.
        let larger = self.re().abs().max(self.im().abs());
        let pick = |if_large: f64, if_small: f64, otherwise: f64| {
            let is_small = larger.lt(1e-30);
            let rest = is_small.select(Expr::<T>::new(if_small), Expr::<T>::new(otherwise));
            let is_large = larger.gt(1e30);
            is_large.select(Expr::<T>::new(if_large), rest)
        };
        let scaled = self.scale(pick(0.5, (1u64 << 60) as f64, 1.0));
        (scaled.norm().ln() + pick(LN_2, -60.0 * LN_2, 0.0)).complex(self.arg())
    }
}
