//! The ways around hipBLASLt's defects. ROCm 7.2.4 has them all, and AMD's fixes are later or not
//! yet released, so every version takes these detours.
//!
//! | defect | detour |
//! | --- | --- |
//! | the cache of searches ignores the type of the bias | [`tagged`] |
//! | kernels for gfx12 read past an input | [`along_k`] |
//! | large results get wrong tiles, or lose stores | [`split`] |
//! | `bf16` lacks the range of MX | [`extremes`] |

pub(crate) mod extremes;
pub(crate) mod split;

use hip::{Order, bf16, f16};

use crate::element::{Type, Typed};
use crate::layout::Layout;
use crate::problem::Problem;

/// A workspace limit whose last two bits name the type of the bias. hipBLASLt caches searches for
/// the whole process, by a key that has the limit but not that type, and a kernel that was found
/// for another type leaves the bias out.
pub(crate) fn tagged(limit: usize, bias: Option<Type>) -> u64 {
    let types = [f32::ELEMENT, f16::ELEMENT, bf16::ELEMENT];
    let index = types.iter().position(|&it| Some(it) == bias);
    ((limit & !3) | index.map_or(0, |index| index + 1)) as u64
}

/// The same product with a dense row-major `a`, if it could read out of bounds as it is.
///
/// On gfx12, the kernels for 8- and 16-bit inputs of which neither is contiguous along `k` load
/// whole tiles, past the end of an input too: <https://github.com/ROCm/rocm-libraries/issues/7992>.
pub(crate) fn along_k(problem: &Problem, arch: &str) -> Option<Problem> {
    let is_only = |layout: Layout, order, other| {
        layout.in_order(order).is_some() && layout.in_order(other).is_none()
    };
    let over_reads = arch.starts_with("gfx12")
        && ![f32::ELEMENT, i32::ELEMENT].contains(&problem.a.element)
        && is_only(problem.a, Order::ColumnMajor, Order::RowMajor)
        && is_only(problem.b, Order::RowMajor, Order::ColumnMajor);
    let [_, m, k] = problem.a.shape;
    let strides = [m.checked_mul(k)?, k, 1].map(usize::cast_signed);
    let a = Layout::new(problem.a.element, problem.a.shape, strides);
    over_reads.then_some(Problem { a, ..*problem })
}
