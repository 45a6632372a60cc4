//! FP8, FP6, FP4 and MX number formats. They need no GPU, and at their core no `std`.
//!
//! ```
//! use lowp::{F4E2M1, F8E4M3, MxVector};
//!
//! assert_eq!(F8E4M3::from_f32(3.3).to_f32(), 3.25);
//! assert_eq!(F8E4M3::from_f32(1e6), F8E4M3::MAX);
//!
//! let weights = MxVector::<F4E2M1>::quantize(&[0.11f32, -0.4, 0.75]);
//! assert_eq!(weights.dequantize(), [0.125, -0.375, 0.75]);
//! ```
//!
//! | for | see |
//! | --- | --- |
//! | code that is generic over the types | [`Element`], [`Fp8`], [`MxElement`], [`Format`] |
//! | slices | [`convert()`], [`widen`], [`transcode`] |
//! | one scale for a tensor or a row | [`quantize_per_tensor`], [`quantize_per_row`] |
//! | scaled FP8 for a GPU of the other flavour | [`scaled_to_fnuz`], [`scaled_to_ocp`] |
//! | one scale for 32 values | [`MxBlock`], `MxVector`, `MxMatrix` |
//! | dense FP6 and FP4 | [`pack()`], `PackedVec` |
//!
//! # NaN and infinity
//!
//! Conversions round to nearest-even, once. Values out of range go as they do in HIP:
//!
//! | type | `MAX` | too large | too large, unsaturated | infinity | NaN |
//! | --- | --- | --- | --- | --- | --- |
//! | [`F8E4M3`] | 448 | ±`MAX` | NaN | NaN | NaN |
//! | [`F8E5M2`] | 57344 | ±`MAX` | ±∞ | ±∞ | NaN |
//! | [`F8E4M3Fnuz`] | 240 | ±`MAX` | NaN | NaN | NaN |
//! | [`F8E5M2Fnuz`] | 57344 | ±`MAX` | NaN | NaN | NaN |
//! | [`F6E2M3`] | 7.5 | ±`MAX` | | ±`MAX` | ±`MAX` |
//! | [`F6E3M2`] | 28 | ±`MAX` | | ±`MAX` | ±`MAX` |
//! | [`F4E2M1`] | 6 | ±`MAX` | | ±`MAX` | ±`MAX` |
//! | [`MxInt8`] | 127/64 | ±`MAX` | | ±`MAX` | ±`MAX` |
//!
//! An MX block that is given a NaN or an infinity reads back as 32 NaNs, whatever its element type.
//!
//! # Features
//!
//! No feature, instruction set or number of threads changes a result.
//!
//! | feature | adds |
//! | --- | --- |
//! | `std` (default) | `alloc`, and AVX2 or AVX-512 chosen at run time |
//! | `alloc` | `MxVector`, `MxMatrix` and `PackedVec` |
//! | `half` (default) | conversions with `f16` and `bf16` |
//! | `bytemuck` | `Pod` for the one-byte types and [`MxBlock`] |
//! | `serde` | `Serialize` and `Deserialize` |
//! | `num-traits` | `Num`, `Bounded` and the casts |
//! | `rayon` | large slices are spread over the current thread pool |

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod codec;
mod convert;
mod error;
mod flavor;
mod format;
#[cfg(feature = "half")]
mod halves;
mod mx;
mod pack;
#[cfg(feature = "alloc")]
mod packed_vec;
mod path;
mod scalar;
mod scaled;
#[cfg(all(feature = "serde", feature = "alloc"))]
mod stored;
mod traits;

pub use convert::{convert, convert_unsaturated, transcode, widen};
pub use error::Error;
#[doc(hidden)]
pub use flavor::{flavor_factors, inexact};
pub use flavor::{scaled_to_fnuz, scaled_to_ocp};
pub use format::{Encoding, Format};
#[cfg(feature = "half")]
pub use half::{bf16, f16};
pub use mx::{MX_BLOCK_LEN, MxBlock, ScaleRule};
#[cfg(feature = "alloc")]
pub use mx::{MxMatrix, MxVector};
pub use pack::{pack, unpack};
#[cfg(feature = "alloc")]
pub use packed_vec::PackedVec;
#[doc(hidden)]
pub use path::Path;
pub use scalar::{E8M0, F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, MxInt8};
pub use scaled::{
    amax, dequantize_per_row, dequantize_per_tensor, quantize_per_row, quantize_per_tensor,
    quantize_with_scale, scale_for,
};
pub use traits::{Element, Fp8, MxElement, Wide};
