//! Sparse vectors, against the reference.

use hip::{Complex32 as C32, Complex64 as C64, f16};
use rocm_reference::sparse::{self, Entries};
use rocm_reference::{Scalar, check_close};
use rocsparse::{Index, Real, SparseVector, Value};
use testkit::{Outcome, Test};

use crate::support::{Case, for_cases, instances, open, vector};

pub(crate) fn tests() -> Vec<Test> {
    instances! { "vectors":
        routines: <f32, i32> <f64, i64> <C32, i64> <C64, i32> <f16, i32>;
        rotation: <f32, i64> <f64, i32>;
    }
}

/// A sparse vector, as a column and on the device.
fn column<T: Value + Scalar, I: Index>(
    stream: &hip::Stream,
    case: Case,
) -> hip::Result<(Entries<T>, SparseVector<T, I>)> {
    let entries = Entries::sample([case.sizes[0], 1], case.density, case.seed);
    let pairs = entries.triplets().map(|(index, _, value)| (index, value));
    let vector = SparseVector::from_pairs(stream, case.sizes[0], pairs)?;
    Ok((entries, vector))
}

fn routines<T: Value<Factor: Scalar> + Scalar, I: Index>() -> Outcome {
    let (stream, sparse) = open()?;
    for_cases::<T>(32, |case| {
        let (entries, mut x) = column::<T, I>(&stream, case)?;
        let ((y, mut dense), [alpha, beta]) =
            (vector::<T>(&stream, x.dimension(), 1)?, case.factors());
        let product = |row: Entries<T>| sparse::spmv(1.0, &row, &y, 0.0, &[T::Factor::default()]);
        check_close(&[sparse.dot(&x, &dense)?], &product(entries.transpose()))?;
        check_close(&[sparse.dotc(&x, &dense)?], &product(entries.adjoint()))?;

        sparse.axpby(alpha, &x, beta, &mut dense)?;
        let mut sum = stream.download(&dense)?;
        // The scaled `y` is stored, and so rounded to `T`, before `x` is added.
        let exact = sparse::spmv(alpha, &entries, &[T::narrow(1.0)], beta, &y);
        let stored = ndarray::Array1::from_iter(
            y.iter()
                .map(|y| T::UNIT_ROUNDOFF * (beta.widen() * y.widen()).norm()),
        );
        check_close(
            &sum,
            &rocm_reference::Expected::new(exact.values().to_owned(), stored + exact.bounds()),
        )?;

        let (before, at) = (x.to_pairs(&stream)?, entries.positions());
        let mut other = stream.upload(&y)?;
        sparse.gather(&dense, &mut x)?;
        assert_eq!(
            x.to_pairs(&stream)?,
            Vec::from_iter(at.iter().map(|&(at, _)| (at, sum[at])))
        );
        sparse.scatter(
            &SparseVector::<T, I>::from_pairs(&stream, y.len(), before.clone())?,
            &mut other,
        )?;
        sum.clone_from(&y);
        before.iter().for_each(|&(at, value)| sum[at] = value);
        assert_eq!(stream.download(&other)?, sum);
        Ok(())
    })
}

fn rotation<T: Real + Scalar, I: Index>() -> Outcome {
    let (stream, sparse) = open()?;
    for_cases::<T>(32, |case| {
        let (entries, mut x) = column::<T, I>(&stream, case)?;
        let (mut y, mut dense) = vector::<T>(&stream, x.dimension(), 1)?;
        let [c, s, minus] = [0.6, 0.8, -0.8].map(T::narrow);
        sparse.rot(c, s, &mut x, &mut dense)?;
        let rotation = Entries::new([2, 2], [(0, 0, c), (0, 1, s), (1, 0, minus), (1, 1, c)]);
        let found = stream.download(&dense)?;
        for ((at, _, old), new) in entries.triplets().zip(stream.download(x.values())?) {
            check_close(
                &[new, found[at]],
                &sparse::spmv(1.0, &rotation, &[old, y[at]], 0.0, &[c; 2]),
            )?;
            y[at] = found[at];
        }
        assert_eq!(found, y);
        Ok(())
    })
}
