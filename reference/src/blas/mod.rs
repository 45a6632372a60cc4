//! Dense linear algebra.
//!
//! Routines on structured matrices are these on the matrices that they stand for:
//!
//! | BLAS | reference |
//! | --- | --- |
//! | `symv`, `hemm`, `trmm`, `gbmv` | [`gemv`] or [`gemm`] of [`symmetric`], [`hermitian`], [`triangular`] or [`banded`] |
//! | `syr`, `herk`, `syrkx`, `gemmt` | [`ger`] or [`gemm`], kept [`within`] a triangle |
//! | `syr2`, `her2k` | [`rank2`], kept [`within`] a triangle |
//! | `trsv`, `trtri` | [`trsm`] of one column, or of the identity |
//! | `gerc`, `dotc` | [`ger`] or [`dot`] with a [`conjugate`] |

mod gemm;
mod matrix;
mod rotation;
mod structure;
mod vector;

pub use gemm::{gemm, gemm_in};
pub use matrix::{geam, gemv, ger, min_plus, plus_min, rank2, scale_rows, trsm};
pub use rotation::{modified_rotation, rot, rotg, rotmg};
pub use structure::{
    Triangle, band_storage, banded, conjugate, hermitian, packed_storage, symmetric, triangular,
    within,
};
pub use vector::{asum, axpy, dot, iamax, iamin, nrm2, scal};
