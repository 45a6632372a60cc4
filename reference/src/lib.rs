//! Plain CPU mathematics for testing GPU code.
//!
//! Each routine computes in higher precision and returns what is [`Expected`]: the values, and for
//! each one a bound on the rounding error of any correct implementation. There is no tolerance to
//! choose.
//!
//! ```
//! use ndarray::Array2;
//! use rocm_reference::{assert_close, gemm, sample};
//!
//! let a = sample::matrix::<f32>(5, 40, 1);
//! let b = sample::matrix::<f32>(40, 3, 2);
//! let expected = gemm(1.0, &a, &b, 0.0, &Array2::<f32>::zeros((5, 3)));
//! assert_close(&a.dot(&b), &expected);
//! ```
//!
//! [`hard`] has the inputs on which numerical code goes wrong. The `proptest` feature adds
//! `strategy`, which draws those, and shapes and layouts, for property tests.

pub mod blas;
pub mod collective;
mod compare;
mod expected;
pub mod fft;
pub mod hard;
pub mod lapack;
mod layout;
pub mod matmul;
pub mod nn;
pub mod primitives;
pub mod random;
pub mod rounding;
pub mod sample;
mod scalar;
pub mod sorting;
pub mod sparse;
#[cfg(feature = "proptest")]
pub mod strategy;

pub use blas::gemm;
pub use compare::{Mismatch, assert_close, check_close};
pub use expected::Expected;
pub use half::{bf16, f16};
pub use layout::Layout;
pub use lowp;
pub use ndarray;
pub use num_complex::{Complex, Complex32, Complex64};
pub use scalar::Scalar;
