//! The tour's `rocsparse` stop: a sparse matrix times a vector.

use rocm::hip::Stream;
use rocm::reference::sparse::{Entries, spmv};
use rocm::reference::{check_close, sample};
use rocm::rocsparse::{CsrMatrix, Operation, Sparse};

use crate::Outcome;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let (rows, columns) = (53, 41);
    let entries = Entries::<f32>::sample([rows, columns], 0.1, 1);
    let x = sample::vector::<f32>(columns, 2).to_vec();
    let a = CsrMatrix::<f32>::from_triplets(stream, entries.shape(), entries.triplets())?;
    let mut y = stream.zeros(rows)?;

    let plan = Sparse::new(stream)?.plan_spmv(Operation::Plain, &a)?;
    plan.run(1.0, &a, &stream.upload(&x)?, 0.0, &mut y)?;

    let expected = spmv(1.0, &entries, &x, 0.0, &vec![0.0f32; rows]);
    check_close(&stream.download(&y)?, &expected)?;
    Ok(format!("multiplied a {} by a vector", a.structure()))
}
