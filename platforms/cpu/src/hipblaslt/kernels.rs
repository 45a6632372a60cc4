//! Which problems each architecture has kernels for.
//!
//! gfx12's rules are those of ROCm 7.2.4's kernel files. gfx942's follow the names of the tuning
//! files in hipBLASLt's source, and gfx950's are the same with OCP FP8 and MX.

use super::matmul::{Activation, Problem, Scaling, Vector};
use super::matrix::Kind::{
    self, Bf16, E2M1, E2M3, E3M2, E4M3, E4M3Fnuz, E5M2, E5M2Fnuz, F16, F32, I8, I32,
};

/// Whether hipBLASLt has a kernel for `problem` on `processor`.
pub(super) fn has_kernel(processor: &str, problem: &Problem) -> bool {
    let [a, b, c, d] = problem.matrices.map(|matrix| matrix.layout.kind);
    let is_instinct = matches!(processor, "gfx942" | "gfx950");
    let fp8: &[Kind] = match processor {
        "gfx942" => &[E4M3Fnuz, E5M2Fnuz],
        "gfx950" | "gfx1200" | "gfx1201" => &[E4M3, E5M2],
        _ => &[],
    };
    if c != d || problem.is_integer != (a == I8) {
        return false;
    }
    if problem.scaling == Scaling::Blocks {
        return processor == "gfx950" && has_mx_kernel(problem);
    }
    let (small_a, small_b, small_d) = (fp8.contains(&a), fp8.contains(&b), fp8.contains(&d));
    let is_mixed = is_instinct && ([a, b] == [F16, fp8[0]] || [a, b] == [fp8[0], F16]);
    let types = match a {
        _ if small_a && small_b => d.is_float() || small_d,
        _ if is_mixed => matches!(d, F16 | F32),
        I8 => b == I8 && matches!(d, I8 | I32),
        _ => a.is_float() && b == a && (d == a || d == F32),
    };
    let is_uniform = a.is_float() && [b, d] == [a; 2];
    let scaling = match problem.scaling {
        Scaling::Outer => {
            let along_k = problem.transposed == [true, false];
            fp8.first() == Some(&a) && b == a && d == Bf16 && along_k
        }
        Scaling::Scalar => small_a || small_b,
        _ => true,
    };
    let vector = problem.vector.is_none_or(|(role, matrix)| {
        let kind = matrix.layout.kind;
        let fits = kind == F32
            || kind == d && d.is_float()
            || kind == a && a.is_float()
            || small_a && kind.is_float() && (small_d || d == F32);
        fits && a != I8 && (role == Vector::Bias || is_instinct && is_uniform)
    });
    let aux = match (problem.aux, problem.activation) {
        (None, _) => true,
        (_, Activation::GeluGradient) => is_instinct && is_uniform,
        _ => is_uniform && (is_instinct || a == F16),
    };
    let scales_result = problem.scales[2..].iter().any(Option::is_some);
    types
        && scaling
        && vector
        && aux
        && (!scales_result || small_d || small_a && !is_instinct)
        && (problem.amax.is_none() || is_instinct && small_d)
        && (!problem.tf32 || is_instinct && is_uniform && a == F32)
}

fn has_mx_kernel(problem: &Problem) -> bool {
    let [a, b, _, d] = problem.matrices.map(|matrix| matrix.layout);
    let is_mx = |kind| matches!(kind, E4M3 | E5M2 | E2M3 | E3M2 | E2M1);
    let is_plain = problem.vector.is_none() && problem.activation == Activation::None;
    is_mx(a.kind)
        && is_mx(b.kind)
        && d.kind.is_float()
        && is_plain
        && problem.transposed == [true, false]
        && d.count == 1
        && d.rows.is_multiple_of(16)
        && d.columns.is_multiple_of(16)
        && a.rows.is_multiple_of(128)
}
