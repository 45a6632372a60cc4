//! Routines on a matrix and vectors.

use num_complex::Complex64;

use super::level3::{combine, mirrored, product, rank2, solve, times};
use super::routine::{Arguments, Plan, Values};
use super::shape::{PLAIN, Shape};

pub(super) fn plan(arguments: &Arguments) -> Option<Plan> {
    let (family, sizes, options) = (arguments.family, &arguments.sizes, &arguments.options);
    let n = *sizes.first()?;
    let (vector, triangle) = (Shape::vector(n), || Shape::triangle(arguments, n));
    let conjugates = family.starts_with('h') || family == "gerc";
    let outer = move |alpha, x: &Values, y: &Values, a: &Values| {
        let product = times(x, &mirrored(y, conjugates));
        combine(alpha, &product, Complex64::ONE, a)
    };
    Some(match family {
        "gemv" | "gbmv" => {
            let a = match sizes[..] {
                [m, n, below, above] => Shape::band(m, n, below, above),
                _ => Shape::matrix(n, sizes[1]),
            };
            let (x, y) = if options[0] == PLAIN {
                (sizes[1], n)
            } else {
                (n, sizes[1])
            };
            // As in BLAS, an empty matrix leaves y alone.
            let y = if x == 0 {
                Shape::vector(y)
            } else {
                Shape::vector(y).output()
            };
            product([a.through(options[0]), Shape::vector(x), y])
        }
        "symv" | "hemv" | "sbmv" | "hbmv" | "spmv" | "hpmv" => {
            product([triangle(), vector, vector.output()])
        }
        "trmv" | "tbmv" | "tpmv" => {
            Plan::new([triangle().through(options[1]), vector.output()], |_, v| {
                v[1] = times(&v[0], &v[1])
            })
        }
        "trsv" | "tbsv" | "tpsv" => {
            let a = triangle().through(options[1]);
            Plan::new([a, vector.output()], move |_, v| {
                v[1] = solve(Complex64::ONE, &v[0], a.is_upper(), &v[1])
            })
        }
        "ger" | "geru" | "gerc" => {
            let shapes = [
                vector,
                Shape::vector(sizes[1]),
                Shape::matrix(n, sizes[1]).output(),
            ];
            Plan::new(shapes, move |f, v| v[2] = outer(f[0], &v[0], &v[1], &v[2]))
        }
        "syr" | "her" | "spr" | "hpr" => Plan::new([vector, triangle().output()], move |f, v| {
            v[1] = outer(f[0], &v[0], &v[0], &v[1])
        }),
        "syr2" | "her2" | "spr2" | "hpr2" => {
            Plan::new([vector, vector, triangle().output()], move |f, v| {
                v[2] = rank2([f[0], Complex64::ONE], v, conjugates);
            })
        }
        _ => return None,
    })
}
