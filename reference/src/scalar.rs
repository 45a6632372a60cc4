//! The element types.

use std::fmt::Debug;

use half::{bf16, f16};
use num_complex::{Complex, Complex32, Complex64};

mod sealed {
    pub trait Sealed {}
}

/// A floating-point element: `f16`, `bf16`, `f32`, `f64`, `Complex<f16>`, `Complex32` or
/// `Complex64`.
///
/// For a complex type the constants describe each part.
pub trait Scalar:
    sealed::Sealed + Copy + Debug + Default + PartialEq + Send + Sync + 'static
{
    /// The type in which GPU libraries sum these: `f32` for the 16-bit types, otherwise itself.
    type Accumulator: Scalar;

    /// Whether it has an imaginary part.
    const IS_COMPLEX: bool;
    /// The largest relative error of rounding to nearest: half the machine epsilon.
    const UNIT_ROUNDOFF: f64;
    /// The smallest positive value, which is subnormal.
    const SMALLEST: f64;
    /// The largest finite value.
    const LARGEST: f64;

    /// The same value, exactly.
    fn widen(self) -> Complex64;

    /// The nearest value to an `f64` or `Complex64`, ties to even. A real type drops the
    /// imaginary part.
    fn narrow(value: impl Into<Complex64>) -> Self;
}

/// Rounds to odd, so that rounding the result again to fewer bits equals rounding once.
fn to_odd_f32(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value {
        return nearest;
    }
    let rounded_away = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(rounded_away)) | 1)
}

macro_rules! real {
    ($($type:ty: $accumulator:ty, $smallest:expr, $largest:expr, $narrow:expr;)*) => {$(
        impl sealed::Sealed for $type {}

        impl Scalar for $type {
            type Accumulator = $accumulator;

            const IS_COMPLEX: bool = false;
            const UNIT_ROUNDOFF: f64 = 1.0 / (1u64 << <$type>::MANTISSA_DIGITS) as f64;
            const SMALLEST: f64 = $smallest;
            const LARGEST: f64 = $largest;

            fn widen(self) -> Complex64 {
                f64::from(self).into()
            }

            fn narrow(value: impl Into<Complex64>) -> Self {
                $narrow(value.into().re)
            }
        }
    )*};
}

real! {
    f16: f32, f16::from_bits(1).to_f64_const(), f16::MAX.to_f64_const(), |x| f16::from_f32(to_odd_f32(x));
    bf16: f32, bf16::from_bits(1).to_f64_const(), bf16::MAX.to_f64_const(), |x| bf16::from_f32(to_odd_f32(x));
    f32: f32, f32::from_bits(1) as f64, f32::MAX as f64, |x| x as f32;
    f64: f64, f64::from_bits(1), f64::MAX, |x| x;
}

impl sealed::Sealed for Complex<f16> {}
impl sealed::Sealed for Complex32 {}
impl sealed::Sealed for Complex64 {}

impl<R: Scalar> Scalar for Complex<R>
where
    Self: sealed::Sealed,
{
    type Accumulator = Self;

    const IS_COMPLEX: bool = true;
    const UNIT_ROUNDOFF: f64 = R::UNIT_ROUNDOFF;
    const SMALLEST: f64 = R::SMALLEST;
    const LARGEST: f64 = R::LARGEST;

    fn widen(self) -> Complex64 {
        Complex::new(self.re.widen().re, self.im.widen().re)
    }

    fn narrow(value: impl Into<Complex64>) -> Self {
        let value = value.into();
        Complex::new(R::narrow(value.re), R::narrow(value.im))
    }
}
