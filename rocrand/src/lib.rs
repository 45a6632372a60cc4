//! Safe random numbers on AMD's rocRAND.
//!
//! A [`Generator`] fills device memory of any length. Its [`engine`] is part of its type, so a
//! setting or an output that the engine lacks does not compile.
//!
//! ```
//! use rocrand::Generator;
//! use rocrand::engine::{Philox, Sobol32};
//!
//! # fn main() -> hip::Result<()> {
//! # hip::platform::allow_cpu_fallback();
//! let stream = hip::Device::best()?.new_stream()?;
//! let mut values = stream.zeros::<f32>(1001)?;
//!
//! let random = Generator::<Philox>::new(&stream, 42)?;
//! random.normal(10.0, 0.5, &mut values)?;
//! let mean = stream.download(&values)?.iter().sum::<f32>() / 1001.0;
//! assert!((mean - 10.0).abs() < 0.1);
//!
//! // Four points in the plane: all the first coordinates, then all the second ones.
//! let mut points = stream.zeros::<u32>(8)?;
//! Generator::<Sobol32>::with_dimensions(&stream, 2)?.bits(&mut points)?;
//! let quarters: Vec<_> = stream.download(&points)?.iter().map(|bits| bits >> 30).collect();
//! assert_eq!(quarters, [0, 2, 3, 1, 0, 2, 1, 3]);
//! # Ok(()) }
//! ```

mod defects;
mod element;
pub mod engine;
mod fill;
mod handle;
pub mod ordering;
mod settings;

pub use element::{Bits, Float};
pub use handle::{Generator, version};
pub use hip;
pub use rocrand_sys as sys;
