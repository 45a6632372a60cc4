//! What rocSPARSE gets wrong, and the detours around it. Each is in rocSPARSE 4.2 (ROCm 7.2), and no
//! version is known to be free of it, so all are taken always.
//!
//! | defect | detour |
//! | --- | --- |
//! | gtsv chooses pivots among 1×1 and 2×2 diagonal blocks, so it gives NaN or loses most digits on some well-conditioned matrices, and it reports no singular one | [`TridiagonalPlan`](crate::TridiagonalPlan) has a kernel of its own |
//! | SpMM pads rows with zeros, which it multiplies by the first rows of B, so that NaN or infinity there spreads to rows that do not use it | [`padding`] |
//! | triangular solves take a zero on the diagonal for one, and divide wrongly by subnormal numbers and by very large or small complex ones | [`substitution`] |
//! | ILU0 and IC0 divide in that way too, and report no overflow; IC0 goes on after a negative pivot | [`factors`] |
//! | IC0 is wrong for complex matrices, and can hang on real ones | [`mirror`] |

pub(crate) mod factors;
pub(crate) mod mirror;
pub(crate) mod padding;
pub(crate) mod substitution;
