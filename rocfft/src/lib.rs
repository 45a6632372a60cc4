//! Safe Fourier transforms on AMD's rocFFT, with NumPy's conventions.
//!
//! A [`Transform`] describes an array and the axes to transform. It makes a [`Plan`] or an
//! [`InPlacePlan`], which is slow to make and quick to run.
//!
//! ```
//! use hip::Complex32;
//! use rocfft::Transform;
//!
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! let stream = hip::Device::best()?.new_stream()?;
//! let signal = stream.upload(&[1.0f32, 0.0, -1.0, 0.0])?;
//! let mut spectrum = stream.zeros::<Complex32>(3)?;
//!
//! let rfft = Transform::new([4]).rfft::<f32>(&stream)?;
//! rfft.run(&signal, &mut spectrum)?;
//!
//! let peak = stream.download(&spectrum)?[1];
//! assert!((peak - 2.0).norm() < 1e-6);
//! assert_eq!(rocfft::rfftfreq(4, 0.5)[1], 0.5);
//! # Ok(()) }
//! ```
//!
//! rocFFT may overwrite the input of any transform. [`Plan::run`] therefore works on a copy, and
//! [`Plan::run_overwriting`] saves that copy by borrowing the input mutably.

mod format;
mod frequency;
mod geometry;
mod plan;
mod transform;
mod vendor;

pub use format::{ComplexFormat, Format, Planar, Real};
pub use frequency::{fftfreq, fftshift, ifftshift, rfftfreq};
pub use plan::{InPlacePlan, Plan};
pub use rocfft_sys as sys;
pub use transform::{Norm, Transform};
pub use vendor::version;
