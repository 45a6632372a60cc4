//! The ways around rocBLAS's defects. All were seen in rocBLAS 5.2 (ROCm 7.2.4) or in AMD's reports
//! about it. No release is known to be free of them, so every version takes these detours.
//!
//! | defect | detour |
//! | --- | --- |
//! | `nrm2` squares its elements unscaled, and in their own type | [`measure`] |
//! | `iamax` and `iamin` lose elements beside a NaN, and overflow on complex ones | [`measure`] |
//! | `rot` and `bf16`'s `axpy` round their products to 16 bits | [`routines`] |
//! | `rotg` overflows; `rotmg` does too, is wrong when it rescales twice, and can hang | [`routines`] |
//! | `gemv` and `symv` make NaN of an infinity | [`gemv`] |
//! | `min_plus` of `f64` is rounded to `f32` | [`routines`] |
//! | triangular solves multiply by reciprocals of the diagonal, which overflow | [`solve`] |
//! | large products drop tiles, and some read past an input | [`products`] |
//! | large batches, large orders of `syr`, and a race in `trsm` | the items below |

pub(crate) mod gemv;
mod launch;
pub(crate) mod measure;
pub(crate) mod products;
mod routines;
pub(crate) mod solve;

use crate::layout::Layout;

/// The most items in one call. A grid holds 65,535, and with more, several of rocBLAS's kernels
/// skip items or write past the workspace.
pub const MOST_ITEMS: usize = 65_520;

/// The largest n for which n (n + 1) fits 32 bits. The kernels of `syr` and of the packed updates
/// compute that in an `int`, in the `_64` functions too, and then write outside the matrix.
pub(crate) const MOST_ORDER: usize = 46_340;

/// Whether `trsm` of a list may end on a diagonal block of one element, with the right-hand sides
/// in several waves. Those then read that element from shared memory without waiting for it.
pub(crate) fn may_race([a, _, c]: &[Layout; 3]) -> bool {
    a.len() % 8 == 1 && c.shape.iter().all(|len| (33..=340).contains(len))
}
