//! What rocSOLVER gets wrong, and the ways round it. ROCm 7.2 has rocSOLVER 3.32.
//!
//! | defect | versions | way round |
//! | --- | --- | --- |
//! | Cholesky's kernel races between waves | before 3.34 | [`block_side`] |
//! | the kernel for batches of LU races between waves | before 3.33 | [`may_race`] |
//! | LU's kernel for panels can miss the largest pivot | all known | [`may_be_a_missed_pivot`] |
//! | gesvd overruns a list if the number of values is odd | all known | [`bordered`] |
//! | gesvd's limit on its steps overflows | all known | [`MOST_VALUES`] |
//! | complex reflections that do nothing give NaN, and short ones are not unitary | all known | [`reflections`] |
//! | norms and reciprocals overflow | all known | [`range`](crate::range) |

pub(crate) mod reflections;

use hip::{Error, ErrorKind, Result, Stream};

use crate::dense::{Dense, Part};
use crate::element::Arithmetic;
use crate::{Number, Solver, version};

/// The order of the diagonal blocks that rocSOLVER is given. Before 3.34, its kernel can scale a
/// column wrongly where that reaches into a second wave, and still reports success:
/// <https://github.com/ROCm/rocm-libraries/pull/10909>.
pub(crate) fn block_side(solver: &Solver, n: i32) -> Result<i32> {
    let wave = solver.wave_size();
    let may_race = n > wave && version()? < (3, 34, 0);
    Ok(if may_race { wave } else { n })
}

/// Whether a batch of order `n` can meet the kernel for small matrices with one matrix in two
/// waves. Before rocSOLVER 3.33, those can choose different pivots. The `_64` function never uses it.
/// See <https://github.com/ROCm/rocm-libraries/pull/3743>.
pub(crate) fn may_race(solver: &Solver, n: i32) -> Result<bool> {
    let harmless = if solver.wave_size() >= 64 { 64 } else { 4 };
    Ok(n > harmless && version()? < (3, 33, 0))
}

/// The most that a part of an element of LU's L may be. Partial pivoting keeps it to √2.
pub(crate) const MOST_MULTIPLIER: f64 = 2.0;

/// Whether LU can have failed by a bad choice of pivot, which the `_64` function never makes.
///
/// In the kernel for panels, the thread of the last pivot's row searches with that pivot's size,
/// and so drops the smaller candidates that reach it. The next best is mostly as good. If not, it
/// is zero, or leaves a multiplier above [`MOST_MULTIPLIER`], which counts as an overflow.
pub(crate) fn may_be_a_missed_pivot(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::Singular { .. } | ErrorKind::Overflow
    )
}

/// Twice the norm that a balanced matrix of under 2³¹ elements can have.
const CORNER: f64 = (1 << 26) as f64;

/// The most singular values. rocSOLVER keeps its limit on the steps, 6k², in an `i32`. Past that it
/// may make no step, and report that the iteration did not converge.
pub(crate) const MOST_VALUES: usize = (i32::MAX / 6).isqrt() as usize;

/// Puts a row and a column before each balanced matrix, which are zero but for [`CORNER`]. That is
/// then the first singular value, and the factors are the old ones with such a border.
///
/// rocSOLVER's list of diagonal blocks holds k / 2 of them. An odd k can need one more, and it then
/// takes the bounds of that block from whatever follows the list.
pub(crate) fn bordered<T: Number>(stream: &Stream, a: &Dense<T>) -> Result<Dense<T>> {
    let [count, m, n] = a.shape();
    let mut larger = Dense::zeros(stream, [count, m + 1, n + 1])?;
    let rest = larger.view_mut()?.narrow(1, 1..)?.narrow(2, 1..)?;
    Part::All.copy(stream, a.view()?, rest)?;
    let corners = larger.view_mut()?.narrow(1, ..1)?.narrow(2, ..1)?;
    stream.map((), corners, |()| T::from_wide(CORNER.into()).into())?;
    Ok(larger)
}
