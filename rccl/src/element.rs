//! Element types, and ways to combine them.

use hip::map::Real;
use hip::quantize::Fp8Flavor;
use hip::{Device, Error, ErrorKind, Result, Slice, bf16, f16};
use lowp::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};

use crate::sys::ncclDataType_t;

mod sealed {
    pub trait Sealed {
        const RAW: crate::sys::ncclDataType_t;
        const NAME: &str;
        /// For FP8, whether it is of the FNUZ flavour.
        const FNUZ: Option<bool>;
    }
}

/// An element that RCCL knows: `i8`, `u8`, `i32`, `u32`, `i64`, `u64`, `f16`, `bf16`, `f32`,
/// `f64`, and `lowp`'s FP8 types. To move any other, [`cast`](hip::Span::cast) it to `u8`.
///
/// A GPU has one flavour of FP8: FNUZ on gfx942, and OCP elsewhere. The other is an error.
#[doc(alias = "ncclDataType_t")]
pub trait Number: Real + sealed::Sealed {}

macro_rules! numbers {
    ($($type:ident: $raw:ident, $fnuz:expr;)*) => {$(
        impl Number for $type {}

        impl sealed::Sealed for $type {
            const RAW: ncclDataType_t = ncclDataType_t::$raw;
            const NAME: &str = stringify!($type);
            const FNUZ: Option<bool> = $fnuz;
        }
    )*};
}

numbers! {
    i8: ncclInt8, None;
    u8: ncclUint8, None;
    i32: ncclInt32, None;
    u32: ncclUint32, None;
    i64: ncclInt64, None;
    u64: ncclUint64, None;
    f16: ncclFloat16, None;
    bf16: ncclBfloat16, None;
    f32: ncclFloat32, None;
    f64: ncclFloat64, None;
    F8E4M3: ncclFloat8e4m3, Some(false);
    F8E5M2: ncclFloat8e5m2, Some(false);
    F8E4M3Fnuz: ncclFloat8e4m3, Some(true);
    F8E5M2Fnuz: ncclFloat8e5m2, Some(true);
}

/// Fails if `device` would read `T`'s bits as another format.
pub(crate) fn check_flavour<T: Number>(device: Device) -> Result<()> {
    let fnuz = device.properties().fp8() == Some(Fp8Flavor::Fnuz);
    if T::FNUZ != Some(!fnuz) {
        return Ok(());
    }
    let (flavour, types) = match fnuz {
        true => ("FNUZ", "F8E4M3Fnuz or F8E5M2Fnuz"),
        false => ("OCP", "F8E4M3 or F8E5M2"),
    };
    let message = format_args!("FP8 on {device} is of the {flavour} flavour");
    Err(Error::new(ErrorKind::Unsupported, message).with_hint(format_args!("use {types}")))
}

/// How the ranks' elements are combined. Integer sums and products wrap, as NumPy's `+` and `*` do.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[doc(alias = "ncclRedOp_t")]
pub enum Reduction<'a, T: Number> {
    /// The sum.
    Sum,
    /// The product.
    Product,
    /// The least. As in `f32::min`, a NaN loses to any number.
    Min,
    /// The greatest. A NaN loses to any number.
    Max,
    /// The sum divided by the number of ranks, towards zero for integers, which are added up in
    /// 64 bits.
    Average,
    /// The sum, after each rank has multiplied its elements by a factor of its own.
    #[doc(alias = "ncclRedOpCreatePreMulSum")]
    PreMulSum(T),
    /// As [`Self::PreMulSum`], with the factor in a slice of one element, which is read when the
    /// operation runs.
    PreMulSumOnDevice(Slice<'a, T>),
}

impl<T: Number> Reduction<'_, T> {
    /// What to ask of RCCL for `size` ranks. On gfx942 its kernel that scales a single rank's FP8
    /// is missing, and HIP ends the process for that.
    pub(crate) fn among(self, size: usize) -> Result<Self> {
        match self {
            _ if size > 1 => Ok(self),
            Self::Average => Ok(Self::Sum),
            Self::PreMulSum(_) | Self::PreMulSumOnDevice(_) if T::FNUZ == Some(true) => {
                let message = "RCCL cannot pre-multiply FNUZ FP8 on a single rank";
                Err(Error::new(ErrorKind::Unsupported, message)
                    .with_hint("scale it with Stream::map"))
            }
            _ => Ok(self),
        }
    }
}
