//! Results that real ROCm gave, signs and pivots included.

use hip::{Complex64, Matrix};
use rocm_reference::sample;
use rocsolver::Solver;
use testkit::{Outcome, Test, recorded};

use crate::support::{Tested, definite, item, solver};

const TOLERANCE: f64 = 1e-12;

pub(crate) fn tests() -> Vec<Test> {
    vec![
        Test::new("recorded::lu::f64", lu),
        Test::new("recorded::factors::f64", factors::<f64>),
        Test::new("recorded::factors::c64", factors::<Complex64>),
        Test::new("recorded::eigenvalues::f64", eigenvalues::<f64>),
        Test::new("recorded::eigenvalues::c64", eigenvalues::<Complex64>),
    ]
}

/// Compares what `routine` writes, for a fixed 3x3 matrix of `T`, to 3 rows of `columns`.
fn check<T: Tested, U: Tested>(
    (family, columns): (&str, usize),
    routine: impl FnOnce(&Solver, &Matrix<T>, &mut Matrix<U>) -> hip::Result<()>,
) -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let a = Matrix::upload(stream, &sample::matrix(3, 3, 5))?;
    let mut out = Matrix::zeros(stream, 3, columns)?;
    routine(&solver, &a, &mut out)?;
    let parts = |z: Complex64| {
        [z.re, z.im]
            .into_iter()
            .take(1 + usize::from(U::IS_COMPLEX))
    };
    let values = stream.download(&out)?.into_iter().map(U::widen);
    let values: Vec<_> = values.flat_map(parts).collect();
    let kind = if T::IS_COMPLEX { "c64" } else { "f64" };
    recorded!(format!("{family}_{kind}"), &values, TOLERANCE)
}

fn lu() -> Outcome {
    check::<f64, f64>(("lu", 3), |solver, a, out| solver.lu(a)?.u(out))
}

fn factors<T: Tested>() -> Outcome {
    let positive =
        |solver: &Solver| Matrix::upload(solver.stream(), &item(&definite::<T>(1, 3, 5), 0));
    check::<T, T>(("cholesky", 3), |solver, _, out| {
        solver.cholesky(&positive(solver)?)?.l(out)
    })?;
    check::<T, T>(("qr", 3), |solver, a, out| solver.qr(a)?.q(out))?;
    check::<T, T>(("least_squares", 3), |solver, a, out| {
        solver.least_squares(a.slice(..2, ..)?, positive(solver)?.slice(..2, ..)?, out)
    })
}

fn eigenvalues<T: Tested>() -> Outcome {
    check::<T, T::Real>(("eigenvalues", 1), |solver, a, out| {
        solver.eigenvalues(a, out.view_mut().index_axis::<1>(1, 0)?)
    })
}
