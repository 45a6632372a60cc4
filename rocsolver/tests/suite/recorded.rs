//! Results that real ROCm gave, signs and pivots included.

use hip::{Complex64, Matrix};
use rocm_reference::sample;
use testkit::{Outcome, Test, recorded};

use crate::support::{definite, item, solver};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![every_family]
}

fn every_family() -> Outcome {
    let solver = solver()?;
    let stream = solver.stream();
    let a = Matrix::upload(stream, &sample::matrix::<Complex64>(3, 3, 5))?;
    let positive = Matrix::upload(stream, &item(&definite::<Complex64>(1, 3, 5), 0))?;
    let (mut out, mut values) = (Matrix::zeros(stream, 3, 3)?, stream.zeros(3)?);
    let mut check = |name: &str, routine: &dyn Fn(&mut Matrix<Complex64>) -> hip::Result<()>| {
        routine(&mut out)?;
        let parts: Vec<_> = (stream.download(&out)?.iter())
            .flat_map(|z| [z.re, z.im])
            .collect();
        recorded!(name, &parts, 1e-12)
    };
    check("lu", &|out| solver.lu(&a)?.u(out))?;
    check("cholesky", &|out| solver.cholesky(&positive)?.l(out))?;
    check("qr", &|out| solver.qr(&a)?.q(out))?;
    check("least_squares", &|out| {
        solver.least_squares(a.slice(..2, ..)?, positive.slice(..2, ..)?, out)
    })?;
    solver.eigenvalues(&a, &mut values)?;
    recorded!("eigenvalues", &stream.download(&values)?, 1e-12)?;
    solver.singular_values(&a, &mut values)?;
    recorded!("singular_values", &stream.download(&values)?, 1e-12)
}
