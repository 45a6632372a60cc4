//! Routines on matrices.

use num_complex::Complex64;
use rocblas_sys::{rocblas_geam_ex_operation, rocblas_side};
use rocm_reference::blas::{self, Triangle};

use super::routine::{Arguments, Plan, Values};
use super::shape::Shape;

const ONE: Complex64 = Complex64::ONE;

/// `factor * x`. A real factor leaves the parts apart, so that an infinity makes no NaN.
pub(super) fn scaled(factor: Complex64, x: &Values) -> Values {
    x.mapv(|x| {
        if factor.im == 0.0 {
            x * factor.re
        } else {
            x * factor
        }
    })
}

/// A matrix product, in which real matrices are likewise kept real.
pub(super) fn times(a: &Values, b: &Values) -> Values {
    match a.iter().chain(b).all(|x| x.im == 0.0) {
        true => (a.mapv(|x| x.re).dot(&b.mapv(|x| x.re))).mapv(Complex64::from),
        false => a.dot(b),
    }
}

/// `alpha * x + beta * y`, without the terms whose factor is zero.
pub(super) fn combine(alpha: Complex64, x: &Values, beta: Complex64, y: &Values) -> Values {
    let terms = [(alpha, x), (beta, y)]
        .into_iter()
        .filter(|term| term.0 != Complex64::ZERO);
    terms.fold(Values::zeros(y.dim()), |sum, (factor, x)| {
        sum + scaled(factor, x)
    })
}

/// The transpose, or the adjoint.
pub(super) fn mirrored(x: &Values, conjugates: bool) -> Values {
    x.t().mapv(|x| if conjugates { x.conj() } else { x })
}

/// The last array becomes alpha times the first two, plus beta times the third.
pub(super) fn product(shapes: impl Into<Vec<Shape>>) -> Plan {
    let plan = Plan::new(shapes, |f, v| {
        v[v.len() - 2] = combine(f[0], &times(&v[0], &v[1]), f[1], &v[2])
    });
    Plan {
        scaled: true,
        ..plan
    }
}

pub(super) fn rank2([alpha, beta]: [Complex64; 2], v: &[Values], conjugates: bool) -> Values {
    let half = times(&v[0], &mirrored(&v[1], conjugates));
    let half = combine(alpha, &half, Complex64::ZERO, &half);
    combine(ONE, &(mirrored(&half, conjugates) + half), beta, &v[2])
}

pub(super) fn solve(alpha: Complex64, a: &Values, upper: bool, b: &Values) -> Values {
    if alpha == Complex64::ZERO {
        return Values::zeros(b.dim());
    }
    let half = if upper {
        Triangle::Upper
    } else {
        Triangle::Lower
    };
    blas::trsm(alpha, a, half, b).values().to_owned()
}

pub(super) fn plan(arguments: &Arguments) -> Option<Plan> {
    let (family, options) = (arguments.family, &arguments.options);
    let size = |index: usize| arguments.sizes.get(index).copied().unwrap_or(0);
    let (m, n, k) = (size(0), size(1), size(2));
    let (general, conjugates) = (Shape::matrix(m, n), family.starts_with('h'));
    let left = !arguments.has(rocblas_side::rocblas_side_right.0);
    let order = if left { m } else { n };
    let triangle = |order| Shape::triangle(arguments, order);
    let sided = move |a: &Values, b: &Values| if left { times(a, b) } else { times(b, a) };
    // In the routines that write a triangle, m is its order and n the inner size.
    let tall = || Shape::after(options[1], m, n);
    Some(match family {
        "gemm" | "geam_ex" => {
            let mut shapes = vec![
                Shape::after(options[0], m, k),
                Shape::after(options[1], k, n),
            ];
            shapes.extend((arguments.arrays.len() == 4).then_some(general.replaceable()));
            shapes.push(general.output());
            match family {
                "gemm" => product(shapes),
                _ => semiring(shapes, arguments.others[0]),
            }
        }
        "gemmt" => product([tall(), Shape::after(options[2], n, m), triangle(m).output()]),
        "symm" | "hemm" => Plan::new([triangle(order), general, general.output()], move |f, v| {
            v[2] = combine(f[0], &sided(&v[0], &v[1]), f[1], &v[2]);
        }),
        "syrk" | "herk" | "syrkx" | "herkx" => {
            let last = arguments.arrays.len() - 1;
            let shapes = [vec![tall(); last], vec![triangle(m).output()]].concat();
            Plan::new(shapes, move |f, v| {
                let product = times(&v[0], &mirrored(&v[last - 1], conjugates));
                v[last] = combine(f[0], &product, f[1], &v[last]);
            })
        }
        "syr2k" | "her2k" => Plan::new([tall(), tall(), triangle(m).output()], move |f, v| {
            v[2] = rank2([f[0], f[1]], v, conjugates);
        }),
        "trmm" => {
            let shapes = [
                triangle(order).through(options[2]),
                general.replaceable(),
                general.output(),
            ];
            Plan::new(shapes, move |f, v| {
                v[2] = combine(f[0], &sided(&v[0], &v[1]), Complex64::ZERO, &v[2])
            })
        }
        "trsm" => {
            let a = triangle(order).through(options[2]);
            Plan::new([a, general.output()], move |f, v| {
                let t = |x: &Values| mirrored(x, false);
                v[1] = match left {
                    true => solve(f[0], &v[0], a.is_upper(), &v[1]),
                    false => t(&solve(f[0], &t(&v[0]), !a.is_upper(), &t(&v[1]))),
                };
            })
        }
        "trtri" => {
            let a = triangle(m);
            Plan::new([a, Shape::matrix(m, m).output()], move |_, v| {
                v[1] = solve(ONE, &v[0], a.is_upper(), &Values::eye(m));
            })
        }
        "geam" => {
            let [a, b] = [0, 1].map(|index| Shape::after(options[index], m, n).replaceable());
            Plan::new([a, b, general.output()], |f, v| {
                v[2] = combine(f[0], &v[0], f[1], &v[1])
            })
        }
        "dgmm" => Plan::new(
            [
                general.replaceable(),
                Shape::vector(order),
                general.output(),
            ],
            move |_, v| {
                v[2] = &v[0] * &if left { v[1].view() } else { v[1].t() };
            },
        ),
        _ => return None,
    })
}

fn semiring(shapes: Vec<Shape>, operation: i64) -> Plan {
    let least = rocblas_geam_ex_operation::rocblas_geam_ex_operation_min_plus;
    Plan::new(shapes, move |f, v| {
        let result = match operation == least.0.into() {
            true => blas::min_plus(f[0], &v[0], &v[1], f[1], &v[2]),
            false => blas::plus_min(f[0], &v[0], &v[1], f[1], &v[2]),
        };
        v[3] = result.values().to_owned();
    })
}
