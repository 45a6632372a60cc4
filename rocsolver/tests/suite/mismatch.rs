//! Shapes that do not fit never reach the vendor.

use hip::{Batch, ErrorKind, Result};
use proptest::prelude::*;
use rocm_reference::sample;
use testkit::{Outcome, Test, assert_error};

use crate::support::{definite, solver};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        cpu_only(any_wrong_length_is_refused),
        cpu_only(the_wrong_kind_of_matrix_is_refused)
    ]
}

fn assert_refused(routine: impl FnOnce() -> Result<()>) {
    let before = rocm_cpu::thread_calls();
    let outcome = routine();
    assert_eq!(rocm_cpu::thread_calls(), before, "the vendor was called");
    assert_error(outcome, ErrorKind::ShapeMismatch, &[]);
}

type Routine<'a> = &'a dyn Fn(&mut [Batch<f64>]) -> Result<()>;

/// Each routine gets operands that fit, and then ones with one axis of one operand changed.
fn any_wrong_length_is_refused() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let sizes = (1..3usize, 1..4usize, 0..3usize, 1..3usize);
    let change = (0..12usize, 0..3usize, prop_oneof![Just(0), 6..9usize]);
    testkit::property(
        48,
        (sizes, change),
        |((count, n, extra, sides), (which, axis, len))| {
            let (m, square) = (n + extra, [count, n, n]);
            let a = Batch::upload(stream, &definite::<f64>(count, n, 1))?;
            let tall = Batch::upload(stream, &sample::array([count, m, n], 1))?;
            let (lu, cholesky, qr) = (solver.lu(&a)?, solver.cholesky(&a)?, solver.qr(&tall)?);
            let square_qr = solver.qr(&a)?;
            let (b, x, list) = ([count, m, sides], [count, n, sides], [count, n, 1]);
            let routines: [(&[[usize; 3]], Routine<'_>); 16] = [
                (&[x, x], &|o| two(o, |b, x| lu.solve(&*b, x))),
                (&[x, x], &|o| two(o, |b, x| cholesky.solve(&*b, x))),
                (&[b, x], &|o| two(o, |b, x| qr.solve(&*b, x))),
                (&[b, x], &|o| {
                    two(o, |b, x| solver.least_squares(&tall, &*b, x))
                }),
                (&[square], &|o| lu.inverse(&mut o[0])),
                (&[square], &|o| lu.l(&mut o[0])),
                (&[square], &|o| lu.u(&mut o[0])),
                (&[square], &|o| cholesky.inverse(&mut o[0])),
                (&[square], &|o| cholesky.l(&mut o[0])),
                (&[square], &|o| square_qr.inverse(&mut o[0])),
                (&[square], &|o| qr.r(&mut o[0])),
                (&[[count, m, n]], &|o| qr.q(&mut o[0])),
                (&[list], &|o| solver.eigenvalues(&a, &mut o[0])),
                (&[list, square], &|o| {
                    two(o, |values, vectors| solver.eigen(&a, values, vectors))
                }),
                (&[list], &|o| solver.singular_values(&tall, &mut o[0])),
                (&[[count, m, m], list, square], &|o| {
                    let (u, rest) = o.split_at_mut(1);
                    two(rest, |values, vh| solver.svd(&tall, &mut u[0], values, vh))
                }),
            ];
            let zeros =
                |&[count, rows, columns]: &[usize; 3]| Batch::zeros(stream, count, rows, columns);
            for (shapes, routine) in routines {
                let mut operands = shapes.iter().map(zeros).collect::<Result<Vec<_>>>()?;
                routine(&mut operands)?;
                let mut wrong = shapes[which % shapes.len()];
                wrong[axis] = len;
                operands[which % shapes.len()] = zeros(&wrong)?;
                assert_refused(|| routine(&mut operands));
            }
            Ok(())
        },
    )
}

fn two(
    operands: &mut [Batch<f64>],
    routine: impl FnOnce(&mut Batch<f64>, &mut Batch<f64>) -> Result<()>,
) -> Result<()> {
    let (first, second) = operands.split_at_mut(1);
    routine(&mut first[0], &mut second[0])
}

fn the_wrong_kind_of_matrix_is_refused() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let wide = Batch::upload(stream, &sample::array::<f64, _>([2, 2, 3], 1))?;
    let square = Batch::upload(stream, &definite::<f64>(2, 2, 1))?;
    let (mut x, mut values) = (
        Batch::zeros(stream, 2, 3, 2)?,
        Batch::zeros(stream, 2, 2, 1)?,
    );
    let (qr, lu) = (solver.qr(&wide)?, solver.lu(&square)?);
    assert_refused(|| solver.lu(&wide).map(drop));
    assert_refused(|| solver.cholesky(&wide).map(drop));
    assert_refused(|| solver.eigenvalues(&wide, &mut values));
    assert_refused(|| qr.solve(&square, &mut x));
    assert_refused(|| qr.inverse(&mut x));
    assert_refused(|| qr.determinants().map(drop));
    assert_refused(|| lu.determinant().map(drop));
    let (one, kind) = (square.matrix(0)?, ErrorKind::ShapeMismatch);
    assert_error(lu.refactor(one), kind, &["must be 2 matrices of 2x2"]);
    assert_error(solver.cholesky(&square)?.refactor(one), kind, &["a is 2x2"]);
    Ok(())
}
