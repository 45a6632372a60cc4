//! Routines on vectors.

use ndarray::ArrayView1;
use num_complex::Complex64;
use rocm_reference::{Expected, blas};

use super::level3::{combine, scaled};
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
    let reduce = |result: fn(ArrayView1<'_, Complex64>) -> Complex64| {
        Plan::new([alone], move |_, v| {
            let result = result(v[0].column(0));
            v[1].fill(result);
        })
    };
    Some(match arguments.family {
        "axpy" => Plan::new([input, output], |f, v| {
            v[1] = combine(f[0], &v[0], Complex64::ONE, &v[1])
        }),
        "scal" => Plan::new([alone.output()], |f, v| v[0] = scaled(f[0], &v[0])),
        "copy" => Plan::new([input, output], |_, v| v[1] = v[0].clone()),
        "swap" => Plan::new([output, output], |_, v| v.swap(0, 1)),
        "dot" | "dotu" => Plan::new([input, input], |_, v| v[2] = v[0].t().dot(&v[1])),
        "dotc" => Plan::new([input, input], |_, v| {
            v[2] = blas::conjugate(v[0].t()).dot(&v[1])
        }),
        "nrm2" => reduce(|x| blas::nrm2(x).values()[()]),
        "asum" => reduce(|x| blas::asum(x).values()[()]),
        "amax" => reduce(|x| from_one(blas::iamax(x))),
        "amin" => reduce(|x| from_one(blas::iamin(x))),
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
        "rotg" if arguments.is_complex() => Plan::new([output; 4], |_, v| {
            spread(&blas::rotg(v[0][(0, 0)], v[1][(0, 0)]), [0, 2, 3], v);
        }),
        "rotg" => Plan::new([output; 4], |_, v| real_rotg(v)),
        "rotmg" => Plan::new(
            [output, output, output, input, Shape::vector(5).output()],
            |_, v| rotmg(v),
        ),
        _ => return None,
    })
}

fn from_one(index: Option<usize>) -> Complex64 {
    index.map_or(0.0, |index| index as f64 + 1.0).into()
}

fn rotate(matrix: [[Complex64; 2]; 2], v: &mut [Values]) {
    [v[0], v[1]] = matrix.map(|[p, q]| scaled(p, &v[0]) + scaled(q, &v[1]));
}

/// Puts the first three values into the operands with these indices.
fn spread(values: &Expected<ndarray::Ix1>, operands: [usize; 3], v: &mut [Values]) {
    std::iter::zip(operands, values.values()).for_each(|(index, &value)| v[index].fill(value));
}

fn real_rotg(v: &mut [Values]) {
    let (a, b) = (v[0][(0, 0)].re, v[1][(0, 0)].re);
    spread(&blas::rotg(a, b), [0, 2, 3], v);
    // BLAS leaves one number in b from which c and s can be recovered.
    let z = match (v[2][(0, 0)].re, v[3][(0, 0)].re) {
        (_, s) if a.abs() > b.abs() || b == 0.0 => s,
        (0.0, _) => 1.0,
        (c, _) => c.recip(),
    };
    v[1].fill(z.into());
}

fn rotmg(v: &mut [Values]) {
    let [d1, d2, x1, y1] = std::array::from_fn(|index| v[index][(0, 0)].re);
    let found = blas::rotmg(d1, d2, x1, y1);
    spread(&found, [0, 1, 2], v);
    let [h11, h12, h21, h22] = std::array::from_fn(|index| found.values()[3 + index].re);
    let flag = match [h11, h12, h21, h22] {
        [1.0, 0.0, 0.0, 1.0] => -2.0,
        [1.0, _, _, 1.0] => 0.0,
        [_, 1.0, -1.0, _] => 1.0,
        _ => -1.0,
    };
    std::iter::zip(&mut v[4], [flag, h11, h21, h12, h22]).for_each(|(to, from)| *to = from.into());
}
