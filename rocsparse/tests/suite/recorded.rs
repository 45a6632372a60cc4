//! Outputs of real ROCm, which the stand-ins must give too.

use hip::{Matrix, Result, Stream};
use rocm_reference::sparse::Entries;
use rocsparse::Diagonal::Stored;
use rocsparse::Operation::{Plain, Transpose};
use rocsparse::Triangle::Upper;
use rocsparse::{CsrMatrix, EllMatrix, SparseVector};
use testkit::{Outcome, Test, recorded};

use crate::support::{open, upload, vector};

const TOLERANCE: f64 = 1e-13;

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        products,
        spgemm,
        spgeam,
        triangular,
        factors,
        tridiagonal,
        vectors
    ]
}

fn matrix(stream: &Stream, seed: u64) -> Result<CsrMatrix<f64>> {
    upload(stream, &Entries::dominant(5, 0.4, seed))
}

fn listed(stream: &Stream, a: &CsrMatrix<f64>) -> Result<Vec<f64>> {
    let triplets = a.to_triplets(stream)?.into_iter();
    Ok(triplets
        .flat_map(|(row, column, value)| [(row * 10 + column) as f64, value])
        .collect())
}

fn products() -> Outcome {
    let (stream, sparse) = open()?;
    let (mut a, x) = (matrix(&stream, 1)?, vector(&stream, 5, 2)?.1);
    let b = Matrix::new(vector(&stream, 10, 3)?.1, [5, 2], hip::Order::ColumnMajor)?;
    let mut c = b.to_dense(&stream, hip::Order::RowMajor)?;
    sparse
        .plan_sddmm(&b, c.t(), &a)?
        .run(2.0, &b, c.t(), 0.5, &mut a)?;
    sparse
        .plan_spmm(Transpose, &a, &b, &c)?
        .run(2.0, &a, &b, 0.5, &mut c)?;
    let (ell, mut y): (EllMatrix<f64>, _) = (a.convert(&stream)?, vector(&stream, 5, 4)?.1);
    sparse
        .plan_spmv(Plain, &ell)?
        .run(2.0, &ell, &x, 0.5, &mut y)?;
    recorded!(
        "products",
        &[stream.download(&c)?, stream.download(&y)?].concat(),
        TOLERANCE
    )
}

fn spgemm() -> Outcome {
    let (stream, sparse) = open()?;
    let c = sparse.spgemm(2.0, &matrix(&stream, 1)?, &matrix(&stream, 2)?)?;
    recorded!("spgemm", &listed(&stream, &c)?, TOLERANCE)
}

fn spgeam() -> Outcome {
    let (stream, sparse) = open()?;
    let c = sparse.spgeam(2.0, &matrix(&stream, 1)?, -1.0, &matrix(&stream, 2)?)?;
    recorded!("spgeam", &listed(&stream, &c)?, TOLERANCE)
}

fn triangular() -> Outcome {
    let (stream, sparse) = open()?;
    let (a, b, mut x) = (
        matrix(&stream, 1)?,
        vector(&stream, 5, 2)?.1,
        stream.zeros(5)?,
    );
    sparse
        .plan_spsv(Upper, Stored, Transpose, &a)?
        .solve(2.0, &a, &b, &mut x)?;
    recorded!("triangular", &stream.download(&x)?, TOLERANCE)
}

fn factors() -> Outcome {
    let (stream, sparse) = open()?;
    let a = matrix(&stream, 1)?;
    let (lu, l) = (
        sparse.plan_ilu0(&a)?.factor(&a)?,
        sparse.plan_ic0(&a)?.factor(&a)?,
    );
    recorded!(
        "factors",
        &[stream.download(lu.values())?, stream.download(l.values())?].concat(),
        TOLERANCE
    )
}

fn tridiagonal() -> Outcome {
    let (stream, sparse) = open()?;
    let (bands, mut b) = (
        vector(&stream, 13, 1)?.1,
        Matrix::from_slice(&stream, [5, 1], &[1.0; 5])?,
    );
    sparse.plan_tridiagonal(5, 1)?.run(
        bands.slice(..4)?,
        bands.slice(4..9)?,
        bands.slice(9..)?,
        &mut b,
    )?;
    recorded!("tridiagonal", &stream.download(&b)?, TOLERANCE)
}

fn vectors() -> Outcome {
    let (stream, sparse) = open()?;
    let (mut x, mut y) = (
        SparseVector::<f64>::from_pairs(&stream, 5, [(1, 0.3), (4, -0.7)])?,
        vector(&stream, 5, 1)?.1,
    );
    sparse.axpby(2.0, &x, 0.5, &mut y)?;
    sparse.rot(0.6, 0.8, &mut x, &mut y)?;
    recorded!(
        "vectors",
        &[stream.download(&y)?, vec![sparse.dot(&x, &y)?]].concat(),
        TOLERANCE
    )
}
