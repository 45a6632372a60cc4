//! Random and quasi-random sequences, and a test of whether samples follow a distribution.
//!
//! ```
//! use rocm_reference::random::{Distribution, philox, threshold};
//!
//! let samples: Vec<f64> = (0..4000).map(|index| f64::from(philox(7, index))).collect();
//! let distance = Distribution::Bits { width: 32 }.distance(&samples);
//! assert!(distance <= threshold(samples.len(), 1e-6));
//! ```

mod distribution;
mod sequence;

pub use distribution::{Distribution, threshold};
pub use sequence::{Sobol, philox};
