//! FP8, FP6, FP4 and MX number formats. They need no GPU, and at their core no `std`.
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

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod codec;
mod error;
mod format;
mod scalar;
mod traits;

pub use error::Error;
pub use format::{Encoding, Format};
pub use scalar::{E8M0, F4E2M1, F6E2M3, F6E3M2, F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, MxInt8};
pub use traits::{Element, Fp8, MxElement, Wide};
