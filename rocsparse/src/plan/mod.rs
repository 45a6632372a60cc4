//! Analyses that are made once and run often.

mod analysis;
mod factor;
mod sddmm;
mod spmm;
mod spmv;
mod triangular;
mod tridiagonal;

pub use factor::FactorPlan;
pub use sddmm::SddmmPlan;
pub use spmm::SpmmPlan;
pub use spmv::SpmvPlan;
pub use triangular::{SpsmPlan, SpsvPlan};
pub use tridiagonal::TridiagonalPlan;
