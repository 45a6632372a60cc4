//! Outputs of real rocBLAS, so that the stand-ins are not only compared with the reference.

use hip::{Matrix, Order, Vector};
use rocblas::{Band, Banded, Blas, Hermitian, Packed, Side, Symmetric, Triangular, adjoint};
use rocm_reference::sample;
use testkit::{Outcome, Test, recorded};

use crate::data::c64;

const ALPHA: c64 = c64::new(0.5, -1.5);
const BETA: c64 = c64::new(-0.25, 0.75);

/// Inputs, and outputs that are recorded whether a routine writes them or not.
struct Operands {
    a: Matrix<c64>,
    b: Matrix<c64>,
    x: Vector<c64>,
    c: Matrix<c64>,
    y: Vector<c64>,
    packed: Vector<c64>,
}

type Routine = fn(&Blas, &mut Operands) -> hip::Result<()>;

#[rustfmt::skip]
const ROUTINES: &[(&str, Routine)] = &[
    ("axpy", |blas, o| blas.axpy(ALPHA, o.x.view().flip(0)?, &mut o.y)),
    ("rot", |blas, o| blas.rot(0.6, BETA, o.c.row_mut(1)?, &mut o.y)),
    ("reductions", |blas, o| {
        let sizes = c64::new(blas.nrm2(&o.x)?, blas.asum(&o.x)?);
        let indices = [blas.iamax(&o.x)?, blas.iamin(&o.x)?].map(|it| it.unwrap() as f64);
        let values = [blas.dotc(&o.x, &o.y)?, sizes, c64::new(indices[0], indices[1])];
        blas.stream().upload_into(&values, &mut o.y)
    }),
    ("gemv", |blas, o| blas.gemv(ALPHA, adjoint(&o.a), &o.x, BETA, &mut o.y)),
    ("gbmv", |blas, o| blas.gbmv(ALPHA, Banded::new(&o.a, 3, 2), &o.x, BETA, &mut o.y)),
    ("hbmv", |blas, o| blas.hemv(ALPHA, Hermitian::upper(Band(o.a.slice(..2, ..)?)), &o.x, BETA, &mut o.y)),
    ("tpsv", |blas, o| blas.trsv(Triangular::lower(Packed(&o.packed)).adjoint(), &mut o.y)),
    ("gerc", |blas, o| blas.gerc(ALPHA, &o.x, &o.y, &mut o.c)),
    ("hpr2", |blas, o| blas.her2(ALPHA, &o.x, &o.y, Hermitian::upper(Packed(&mut o.packed)))),
    ("gemm", |blas, o| blas.gemm(ALPHA, adjoint(&o.a), o.b.t(), BETA, &mut o.c)),
    ("hemm", |blas, o| blas.hemm(Side::Right, ALPHA, Hermitian::lower(&o.a), &o.b, BETA, &mut o.c)),
    ("syrk", |blas, o| blas.syrk(ALPHA, o.a.t(), BETA, Symmetric::upper(&mut o.c))),
    ("her2k", |blas, o| blas.her2k(ALPHA, &o.a, &o.b, 0.5, Hermitian::lower(&mut o.c))),
    ("trmm", |blas, o| blas.trmm(Side::Left, ALPHA, Triangular::upper(&o.a).unit_diagonal(), &o.b, &mut o.c)),
    ("trsm", |blas, o| blas.trsm(Side::Right, ALPHA, Triangular::lower(&o.a).transpose(), &mut o.c)),
    ("geam", |blas, o| blas.geam(ALPHA, adjoint(&o.a), BETA, &o.b, &mut o.c)),
    ("dgmm", |blas, o| blas.dgmm(Side::Right, o.x.view().flip(0)?, &o.a, &mut o.c)),
];

pub(crate) fn tests() -> Vec<Test> {
    let test =
        |&(name, routine)| Test::new(format!("recorded::{name}"), move || replay(name, routine));
    ROUTINES.iter().map(test).collect()
}

fn replay(name: &str, routine: Routine) -> Outcome {
    let (stream, blas) = crate::start()?;
    let upload = |len, seed| stream.upload(&sample::vector::<c64>(len, seed).to_vec());
    let matrix = |seed| Matrix::new(upload(9, seed)?, [3, 3], Order::ColumnMajor);
    let vector = |len, seed| upload(len, seed).map(Vector::from);
    let mut o = Operands {
        a: matrix(1)?,
        b: matrix(2)?,
        x: vector(3, 3)?,
        c: matrix(4)?,
        y: vector(3, 5)?,
        packed: vector(6, 6)?,
    };
    routine(&blas, &mut o)?;
    let outputs = [
        stream.download(&o.c)?,
        stream.download(&o.y)?,
        stream.download(&o.packed)?,
    ]
    .concat();
    recorded!(name, bytemuck::cast_slice(&outputs), 1e-12)
}
