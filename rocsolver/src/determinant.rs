//! Determinants that do not overflow.

use std::f64::consts::LN_2;
use std::marker::PhantomData;

use hip::{Complex64, Error, ErrorKind, Result, Stream};

use crate::Number;
use crate::dense::Dense;
use crate::element::Arithmetic;
use crate::range::Scales;
use crate::shape::{Shape, Shown, attempt_now, require_square};

/// A determinant, which may lie far outside the range of `T`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Determinant<T> {
    /// The value is this times two to the `exponent`.
    fraction: Complex64,
    exponent: i64,
    element: PhantomData<T>,
}

/// Multiplies by a power of two in three steps, each of which `f64` can hold.
fn shift(value: Complex64, exponent: i64) -> Complex64 {
    let exponent = exponent.clamp(-3000, 3000) as i32;
    let third = 2f64.powi(exponent / 3);
    value * 2f64.powi(exponent - exponent / 3 * 2) * third * third
}

/// A fraction near 1 or zero, and an exponent.
fn split(value: Complex64) -> (Complex64, i64) {
    let size = value.re.abs().max(value.im.abs());
    let exponent = if size == 0.0 { 0 } else { size.log2() as i64 };
    (shift(value, -exponent), exponent)
}

impl<T: Number> Determinant<T> {
    /// Its value, which is infinite or zero if `T` cannot hold it.
    pub fn value(&self) -> T {
        T::from_wide(shift(self.fraction, self.exponent))
    }

    /// Its value divided by its magnitude, or zero.
    pub fn sign(&self) -> T {
        T::from_wide(self.fraction / self.fraction.norm().max(f64::MIN_POSITIVE))
    }

    /// The natural logarithm of its magnitude.
    #[doc(alias = "slogdet", alias = "logdet")]
    pub fn ln_abs(&self) -> f64 {
        self.fraction.norm().ln() + self.exponent as f64 * LN_2
    }

    pub(crate) fn times(mut self, factor: Complex64) -> Self {
        let (factor, first) = split(factor);
        let second;
        (self.fraction, second) = split(self.fraction * factor);
        self.exponent += first + second;
        self
    }

    pub(crate) fn squared(mut self) -> Self {
        self.exponent *= 2;
        self.times(self.fraction)
    }

    /// The determinants of `triangles`, which are scaled factors of matrices of shape `of`.
    pub(crate) fn of_triangles(
        stream: &Stream,
        (triangles, scales): (&Dense<T>, &Scales),
        of: Shape,
    ) -> Result<Vec<Self>> {
        attempt_now("the determinant", of, || {
            require_square(of)?;
            let ([count, n, _], diagonals) = (of, triangles.diagonals(stream)?);
            let one = Self {
                fraction: Complex64::ONE,
                exponent: 0,
                element: PhantomData,
            };
            let product = |item: usize| {
                (0..n).fold(one, |all, at| {
                    let pivot = diagonals[item * n + at].to_wide();
                    all.times(pivot).times(scales.power(item, at).into())
                })
            };
            hip::interop::try_collect((0..count).map(product))
        })
    }

    /// The only one of the `determinants` of matrices of shape `of`.
    pub(crate) fn only(
        of: Shape,
        determinants: impl FnOnce() -> Result<Vec<Self>>,
    ) -> Result<Self> {
        if of[0] == 1 {
            return Ok(determinants()?[0]);
        }
        let message = format!("{} have no single determinant", Shown(of));
        Err(Error::new(ErrorKind::ShapeMismatch, message).with_hint("call determinants()"))
    }
}
