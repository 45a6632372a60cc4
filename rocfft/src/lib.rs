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
//!
//! # Layouts that are copied
//!
//! ROCm 7's rocFFT gets these wrong, so their plans copy the input and the output through
//! packed temporary arrays:
//!
//! - contiguous real rows of even length that are an odd number of elements apart, or that make
//!   planes with gaps between them;
//! - interleaved complex signals of over 1024 points, whose length has a prime factor above 17;
//! - real planes of 108 × 108 or 54 × 216, except in `f64`;
//! - before ROCm 7.2, an inverse along several axes whose real rows have two elements;
//! - a small real transform along several axes, if it is planned while a plan lives that has the
//!   same lengths once real rows are halved. To avoid that, plan the real one first.
//!
//! An `f16` transform that is scaled, or whose length has a prime factor above 17, is copied too,
//! and computed in `f32`.

mod defects;
mod descriptor;
mod element;
mod frequency;
mod geometry;
mod handle;
mod plan;
mod route;
mod transform;

pub use element::{ComplexFormat, Format, Planar, Real};
pub use frequency::{fftfreq, fftshift, ifftshift, rfftfreq};
pub use handle::version;
pub use hip;
pub use plan::{InPlacePlan, Plan};
pub use rocfft_sys as sys;
pub use transform::{Norm, Transform};
