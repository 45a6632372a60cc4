//! The tour's `rocsolver` stop: a linear system.

use rocm::hip::{Matrix, Stream};
use rocm::reference::{lapack, sample};
use rocm::rocsolver::Solver;

use crate::Outcome;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let (n, sides) = (16, 3);
    let a = sample::matrix::<f64>(n, n, 1);
    let b = sample::matrix::<f64>(n, sides, 2);
    let mut x = Matrix::zeros(stream, n, sides)?;

    let lu = Solver::new(stream)?.lu(&Matrix::upload(stream, &a)?)?;
    lu.solve(&Matrix::upload(stream, &b)?, &mut x)?;

    lapack::check_solution(&a, &x.download(stream)?, &b)?;
    Ok(format!("solved {n} equations by LU in f64"))
}
