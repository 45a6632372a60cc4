//! Routines on vectors.

use num_complex::Complex64;
use rocm_reference::blas;

use super::level3::{combine, mirrored, scaled, times};
use super::routine::{Arguments, Plan, Values};
use super::shape::Shape;

pub(super) fn plan(arguments: &Arguments) -> Option<Plan> {
    let n = arguments.sizes.first().copied().unwrap_or(1);
    let (input, output) = (Shape::vector(n), Shape::vector(n).output());
    // Routines on one vector take a negative increment to mean an empty one.
    let alone = Shape::vector(if arguments.arrays[0].lead < Some(0) {
        0
    } else {
        n
    });
    Some(match arguments.family {
        "axpy" => Plan::new([input, output], |f, v| {
            v[1] = combine(f[0], &v[0], Complex64::ONE, &v[1])
        }),
        "scal" => Plan::new([alone.output()], |f, v| v[0] = scaled(f[0], &v[0])),
        "copy" => Plan::new([input, output], |_, v| v[1] = v[0].clone()),
        "swap" => Plan::new([output, output], |_, v| v.swap(0, 1)),
        family @ ("dot" | "dotu" | "dotc") => Plan::new([input, input], move |_, v| {
            v[2] = times(&mirrored(&v[0], family == "dotc"), &v[1])
        }),
        "asum" => Plan::new([alone], |_, v| {
            let sum = blas::asum(v[0].column(0)).values()[()];
            v[1].fill(sum);
        }),
        "rot" => Plan::new([output, output], |f, v| {
            let c = f[0].re.into();
            rotate([[c, f[1]], [-f[1].conj(), c]], v);
        }),
        "rotm" => Plan::new([output, output, Shape::vector(5)], |_, v| {
            rotate(
                blas::modified_rotation(std::array::from_fn(|i| v[2][(i, 0)])),
                v,
            );
        }),
        _ => return None,
    })
}

fn rotate(matrix: [[Complex64; 2]; 2], v: &mut [Values]) {
    [v[0], v[1]] = matrix.map(|[p, q]| scaled(p, &v[0]) + scaled(q, &v[1]));
}
