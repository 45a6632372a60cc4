//! Every routine on hard inputs, judged by NumPy and SciPy.

mod products;
mod solves;

use hip::Stream;
use rocm_reference::Scalar;
use rocsparse::format::Format;
use rocsparse::{SparseMatrix, Value};
use testkit::numpy::Literal;
use testkit::{Outcome, Test};

pub(crate) fn tests() -> Vec<Test> {
    [products::tests(), solves::tests()]
        .into_iter()
        .flatten()
        .collect()
}

/// A sparse matrix that `numpy!` passes as one of SciPy's, with its stored zeros.
struct Scipy(String);

impl Scipy {
    fn of<F: Format, T: Value + Scalar>(
        stream: &Stream,
        a: &SparseMatrix<F, T>,
    ) -> hip::Result<Self> {
        let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) =
            a.to_triplets(stream)?.into_iter().collect();
        let (values, shape) = (values.literal(), a.shape());
        Ok(Self(format!(
            "scipy.sparse.csr_array(({values}, ({rows:?}, {columns:?})), shape=tuple({shape:?}))"
        )))
    }
}

impl Literal for Scipy {
    fn literal(&self) -> String {
        self.0.clone()
    }
}

/// Checks every case, and names all that fail.
fn each<C: std::fmt::Debug + Clone>(
    cases: impl IntoIterator<Item = C>,
    mut check: impl FnMut(C) -> Outcome,
) -> Outcome {
    testkit::numpy!(unused = 0; "pass")?;
    let failure = |case: C| Some(format!("{case:?}: {:?}", check(case.clone()).err()?));
    let failures = Vec::from_iter(cases.into_iter().filter_map(failure));
    match failures.is_empty() {
        true => Ok(()),
        false => Err(failures.join("\n").into()),
    }
}
