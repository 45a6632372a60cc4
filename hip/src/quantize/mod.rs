//! Quantising and dequantising on the device, with the very bits that [`lowp`] gives on the host.
//!
//! It works on every device, whatever [FP8 flavour](crate::Properties::fp8) its matrix units
//! have. Scales stay on the device and no quantiser waits, so graphs can capture them.
//!
//! ```
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! # let stream = hip::Device::best()?.new_stream()?;
//! let x = stream.upload(&[896f32, -3.0])?;
//! let (mut codes, mut scale) = (stream.zeros::<lowp::F8E4M3>(2)?, stream.zeros(1)?);
//! hip::quantize::quantize_per_tensor(&stream, &x, &mut codes, &mut scale)?;
//! assert_eq!(stream.download(&scale)?, [2.0]);
//! assert_eq!(stream.download(&codes)?[1].to_f32(), -1.5);
//! # Ok(()) }
//! ```
//!
//! For a conversion with no scale, [`cast`](crate::map::Expr::cast) in a map.

mod blocks;
mod flavor;
mod hardware;
mod mx;
mod scaled;

pub use flavor::{scaled_to_fnuz, scaled_to_ocp};
pub use hardware::Fp8Flavor;
pub use mx::MxMatrix;
pub use scaled::{
    dequantize_per_row, dequantize_per_tensor, quantize_per_row, quantize_per_tensor,
    quantize_with_scale,
};

use crate::map::{Float, Real};

/// A type that the device quantises from and dequantises to: `f32`, `f16` or `bf16`.
pub trait Wide: Float + lowp::Wide {}

impl Wide for f32 {}
#[cfg(feature = "half")]
impl Wide for crate::f16 {}
#[cfg(feature = "half")]
impl Wide for crate::bf16 {}

/// A type that the device quantises to: any [`lowp::Element`].
pub trait Narrow: Real + lowp::Element {}

impl<E: Real + lowp::Element> Narrow for E {}
