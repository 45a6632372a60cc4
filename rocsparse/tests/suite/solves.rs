//! Solves and factorisations, against the reference.

use hip::{Complex32 as C32, Complex64 as C64, ErrorKind, Matrix};
use ndarray::Axis;
use rocm_reference::sparse::{self, Entries};
use rocm_reference::{Scalar, check_close, sample};
use rocsparse::Diagonal::{Stored, Unit};
use rocsparse::Operation::Plain;
use rocsparse::Triangle::{Lower, Upper};
use rocsparse::{CsrMatrix, Index, Number};
use testkit::{Outcome, Test, assert_error};

use crate::support::{OPERATIONS, apply, csr, for_cases, instances, open, padded, upload, vector};

pub(crate) fn tests() -> Vec<Test> {
    let mut tests = instances! { "solves":
        triangular: <f32, i32> <f64, i64> <C64, i32>;
        factors: <f32> <f64> <C32> <C64>;
        tridiagonal: <f32> <f64> <C32> <C64>;
    };
    tests.extend(testkit::tests![
        a_solve_names_its_zero_pivot,
        a_solve_sees_new_values,
        a_factorisation_names_its_bad_pivot,
        a_factorisation_names_a_negative_complex_pivot,
        a_factorisation_ends_when_a_row_fills_its_table,
        tridiagonal_solves_pivot,
        a_singular_tridiagonal_matrix_is_an_error,
        tridiagonal_solves_take_many_columns,
        a_factorisation_that_overflows_is_an_error,
    ]);
    tests
}

fn triangular<T: Number + Scalar, I: Index>() -> Outcome {
    let (stream, sparse) = open()?;
    let mut turn = 0;
    for_cases::<T>(24, |case| {
        turn += 1;
        let (triangle, diagonal) = ([Lower, Upper][turn % 2], [Stored, Unit][turn / 4 % 2]);
        let (operation, [order, _, columns], [alpha, _]) =
            (OPERATIONS[(turn + 2) % 3], case.sizes, case.factors::<T>());
        // The other triangle is stored and must be ignored. A unit diagonal is stored in part.
        let stored = Entries::<T>::dominant(order, case.density, case.seed);
        let stored = stored.filter(|i, j| i != j || diagonal == Stored || i % 2 == 0);
        let half = stored.filter(|i, j| {
            if i == j {
                diagonal == Stored
            } else {
                (j < i) == (triangle == Lower)
            }
        });
        let ones = (0..order)
            .filter(|_| diagonal == Unit)
            .map(|at| (at, at, T::narrow(1.0)));
        let read = apply(
            operation,
            &Entries::new([order; 2], half.triplets().chain(ones)),
        );
        let a: CsrMatrix<T, I> = upload(&stream, &stored)?;

        let ((b, on_device), mut x) = (vector::<T>(&stream, order, 1)?, stream.zeros(order)?);
        sparse
            .plan_spsv(triangle, diagonal, operation, &a)?
            .solve(alpha, &a, &on_device, &mut x)?;
        let column = |values| ndarray::Array1::from_vec(values).insert_axis(Axis(1));
        check_close(
            &column(stream.download(&x)?),
            &sparse::solve_triangular(alpha, &read, &column(b)),
        )?;

        let b = sample::matrix::<T>(order, columns, 2);
        let (on_device, mut x) = (
            padded(&stream, &b, case.order(0))?,
            padded(&stream, &b, case.order(1))?,
        );
        let plan = sparse.plan_spsm(triangle, diagonal, operation, &a, &on_device, &x)?;
        plan.solve(alpha, &a, &on_device, &mut x)?;
        check_close(
            &x.download(&stream)?,
            &sparse::solve_triangular(alpha, &read, &b),
        )
        .map_err(|mismatch| {
            format!("SpSM, {triangle:?}, {diagonal:?}, {operation:?}: {mismatch}").into()
        })
    })
}

fn a_solve_names_its_zero_pivot() -> Outcome {
    let (stream, sparse) = open()?;
    let missing = csr(
        &stream,
        &[[1.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 1.0]],
    )?;
    assert_error(
        sparse.plan_spsv(Lower, Stored, Plain, &missing),
        ErrorKind::ZeroPivot { row: 1 },
        &["row 1"],
    );

    let zero =
        CsrMatrix::<f64>::from_triplets(&stream, [3, 3], [(0, 0, 1.0), (1, 1, 1.0), (2, 2, 0.0)])?;
    let (b, mut x) = (
        Matrix::from_slice(&stream, [3, 1], &[1.0; 3])?,
        Matrix::zeros(&stream, 3, 1)?,
    );
    let pivot = ErrorKind::ZeroPivot { row: 2 };
    let plan = sparse.plan_spsv(Upper, Stored, Plain, &zero)?;
    assert_error(
        plan.solve(1.0, &zero, b.column(0)?, x.column_mut(0)?),
        pivot,
        &["SpSV", "row 2"],
    );
    let plan = sparse.plan_spsm(Upper, Stored, Plain, &zero, &b, &x)?;
    assert_error(
        plan.solve(1.0, &zero, &b, &mut x),
        pivot,
        &["SpSM", "row 2"],
    );
    assert_eq!(stream.download(&x)?, [0.0; 3]);
    Ok(())
}

fn a_solve_sees_new_values() -> Outcome {
    let (stream, sparse) = open()?;
    let first = csr(&stream, &[[2.0, 0.0], [1.0, 4.0]])?;
    let (b, mut x) = (
        Matrix::from_slice(&stream, [2, 2], &[8.0; 4])?,
        Matrix::zeros(&stream, 2, 2)?,
    );
    let by_vector = sparse.plan_spsv(Lower, Stored, rocsparse::Operation::Transpose, &first)?;
    let by_matrix = sparse.plan_spsm(Lower, Stored, Plain, &first, &b, &x)?;
    let second = CsrMatrix::new(first.into_parts().0, stream.upload(&[1.0, 3.0, 2.0])?)?;
    by_vector.solve(1.0, &second, b.row(0)?, x.row_mut(0)?)?;
    assert_eq!(stream.download(x.row(0)?)?, [-4.0, 4.0]);
    by_matrix.solve(1.0, &second, &b, &mut x)?;
    assert_eq!(stream.download(&x)?, [8.0, 8.0, -8.0, -8.0]);
    Ok(())
}

fn factors<T: Number + Scalar>() -> Outcome {
    let (stream, sparse) = open()?;
    for_cases::<T>(8, |case| {
        let hermitian = Entries::<T>::dominant(case.sizes[0], case.density, case.seed);
        let a = upload(&stream, &hermitian)?;
        let l = sparse.plan_ic0(&a)?.factor(&a)?;
        assert_eq!(l.structure(), a.structure());
        check_close(&stream.download(l.values())?, &sparse::ic0(&hermitian))?;

        let unsymmetric = hermitian.filter(|i, j| i == j || (2 * i + j) % 5 != 0);
        let a = upload(&stream, &unsymmetric)?;
        let plan = sparse.plan_ilu0(&a)?;
        for _ in 0..2 {
            check_close(
                &stream.download(plan.factor(&a)?.values())?,
                &sparse::ilu0(&unsymmetric),
            )?;
        }
        Ok(())
    })
}

fn a_factorisation_names_its_bad_pivot() -> Outcome {
    let (stream, sparse) = open()?;
    let missing = csr(&stream, &[[1.0, 1.0], [1.0, 0.0]])?;
    assert_error(
        sparse.plan_ilu0(&missing),
        ErrorKind::ZeroPivot { row: 1 },
        &["no diagonal"],
    );

    let mut a = csr(
        &stream,
        &[[1.0, 0.0, 0.0], [0.0, 1.0, 2.0], [0.0, 2.0, 4.0]],
    )?;
    let (ilu0, ic0) = (sparse.plan_ilu0(&a)?, sparse.plan_ic0(&a)?);
    assert_error(
        ilu0.factor(&a),
        ErrorKind::ZeroPivot { row: 2 },
        &["ILU0", "row 2"],
    );
    assert_error(
        ic0.factor(&a),
        ErrorKind::ZeroPivot { row: 2 },
        &["IC0", "row 2"],
    );
    assert_eq!(stream.download(a.values())?, [1.0, 1.0, 2.0, 2.0, 4.0]);

    stream.upload_into(&[1.0, 1.0, 2.0, 2.0, 3.0], a.values_mut())?;
    assert_error(
        ic0.factor(&a),
        ErrorKind::NotPositiveDefinite { batch: 0, order: 3 },
        &["row 2"],
    );
    stream.upload_into(&[1.0, 1.0, 2.0, 2.0, 8.0], a.values_mut())?;
    assert_eq!(
        stream.download(ilu0.factor(&a)?.values())?,
        [1.0, 1.0, 2.0, 2.0, 4.0]
    );
    assert_eq!(
        stream.download(ic0.factor(&a)?.values())?,
        [1.0, 1.0, 2.0, 2.0, 2.0]
    );
    Ok(())
}

/// A fused product of `z` and its conjugate is not quite real. The CPU device's is, so the second
/// case gives the pivot that flaw by hand.
fn a_factorisation_names_a_negative_complex_pivot() -> Outcome {
    let (stream, sparse) = open()?;
    let z = C64::new(1.1, 0.7);
    for last in [C64::ONE, C64::new(1.0, 1e-17)] {
        let entries = [(0, 0, C64::ONE), (1, 0, z), (1, 1, last)];
        let a = CsrMatrix::<C64>::from_triplets(&stream, [2, 2], entries)?;
        assert_error(
            sparse.plan_ic0(&a)?.factor(&a),
            ErrorKind::NotPositiveDefinite { batch: 0, order: 2 },
            &["row 1"],
        );
    }
    Ok(())
}

/// The last row has one entry for each thread of a wave, and lacks a column of row 1.
fn a_factorisation_ends_when_a_row_fills_its_table() -> Outcome {
    let (stream, sparse) = open()?;
    let last = stream.device().properties().wave_size as usize;
    let mut entries = vec![(0, 0, 4.0), (1, 0, 6.0), (1, 1, 13.0)];
    entries.extend((2..last).map(|at| (at, at, 4.0)));
    entries.extend((1..last).map(|column| (last, column, 2.0)));
    entries.push((last, last, (last + 24) as f32));
    let a = CsrMatrix::<f32>::from_triplets(&stream, [last + 1; 2], entries)?;
    let plan = sparse.plan_ic0(&a)?;
    let expected = [
        &[2.0, 3.0][..],
        &vec![2.0; last - 1],
        &vec![1.0; last - 1],
        &[5.0],
    ]
    .concat();
    for _ in 0..2 {
        let l = plan.factor(&a)?;
        assert_eq!(l.structure(), a.structure());
        assert_eq!(stream.download(l.values())?, expected);
    }
    Ok(())
}

fn tridiagonal<T: Number + Scalar>() -> Outcome {
    let (stream, sparse) = open()?;
    for_cases::<T>(12, |case| {
        let [order, _, columns] = case.sizes;
        let band = |seed| vector::<T>(&stream, order.saturating_sub(1), seed);
        let (lower, upper) = (band(case.seed)?, band(!case.seed)?);
        let diagonal = sample::vector::<T>(order, 3)
            .mapv(|d| T::narrow(d.widen() + 5.0))
            .to_vec();
        let b = sample::matrix::<T>(order, columns, 4);
        let mut x = padded(&stream, &b, case.order(0))?;
        sparse.plan_tridiagonal(order, columns)?.run(
            &lower.1,
            &stream.upload(&diagonal)?,
            &upper.1,
            &mut x,
        )?;
        Ok(check_close(
            &x.download(&stream)?,
            &sparse::solve_tridiagonal([&lower.0, &diagonal, &upper.0], &b),
        )?)
    })
}

fn tridiagonal_solves_pivot() -> Outcome {
    let (stream, sparse) = open()?;
    for (lower, diagonal, upper) in [
        (1.0, &[0.0, 0.0, 1.0][..], 1.0),
        (1.0, &[1.0; 3], 1.0),
        (0.7, &[0.1, 2.1 + 1e-14, 1.3, 1.7], 0.3),
    ] {
        let n = diagonal.len();
        let x = |at: usize| if at > n { 0.0 } else { at as f64 };
        let row = |i: usize| lower * x(i) + diagonal[i] * x(i + 1) + upper * x(i + 2);
        let mut b = Matrix::from_slice(&stream, [n, 1], &Vec::from_iter((0..n).map(row)))?;
        let (lower, upper) = (stream.full(n - 1, lower)?, stream.full(n - 1, upper)?);
        let plan = sparse.plan_tridiagonal(n, 1)?;
        plan.run(&lower, &stream.upload(diagonal)?, &upper, &mut b)?;
        for (i, found) in stream.download(&b)?.into_iter().enumerate() {
            assert!((found - x(i + 1)).abs() < 1e-13, "{diagonal:?}: {found}");
        }
    }
    Ok(())
}

/// A Laplacian with free ends. The order of a parallel elimination rounds its zero pivot away.
fn a_singular_tridiagonal_matrix_is_an_error() -> Outcome {
    let (stream, sparse) = open()?;
    for n in [2, 7, 100, 3001] {
        let singular = Vec::from_iter((0..n).map(|at| if at % (n - 1) == 0 { 1f32 } else { 2.0 }));
        let (singular, regular) = (stream.upload(&singular)?, stream.full(n, 3.0)?);
        let (side, plan) = (stream.full(n - 1, -1.0)?, sparse.plan_tridiagonal(n, 1)?);
        let mut b = Matrix::from_slice(&stream, [n, 1], &vec![1.0; n])?;
        let (batch, index) = (0, n - 1);
        let kind = ErrorKind::Singular { batch, index };
        assert_error(
            plan.run(&side, &singular, &side, &mut b),
            kind,
            &["singular"],
        );
        assert_eq!(stream.download(&b)?, vec![1.0; n]);
        plan.check()?;

        let graph = stream.capture(|| plan.run(&side, &singular, &side, &mut b))?;
        for is_replayed in [false, true] {
            match is_replayed {
                true => graph.replay(&stream)?,
                false => plan.enqueue(&side, &singular, &side, &mut b)?,
            }
            assert!(stream.download(&b)?.iter().all(|x| x.is_nan()));
            stream.fill(&mut b, 1.0)?;
            plan.enqueue(&side, &regular, &side, &mut b)?;
            plan.run(&side, &regular, &side, &mut b)?;
            assert!(stream.download(&b)?.iter().all(|x| x.is_finite()));
            assert_error(plan.check(), kind, &["tridiagonal"]);
            plan.check()?;
        }
    }
    Ok(())
}

fn tridiagonal_solves_take_many_columns() -> Outcome {
    let (stream, sparse) = open()?;
    let columns = if testkit::under_runner() { 300 } else { 70_000 };
    let b = Vec::from_iter((0..2 * columns).map(|at| at as f32));
    let mut x = Matrix::from_slice(&stream, [2, columns], &b)?;
    let (one, zeros) = (stream.upload(&[1.0])?, stream.zeros(2)?);
    (sparse.plan_tridiagonal(2, columns)?).run(&one, &zeros, &one, &mut x)?;
    assert!(stream.download(&x)? == [&b[columns..], &b[..columns]].concat());
    Ok(())
}

fn a_factorisation_that_overflows_is_an_error() -> Outcome {
    let (stream, sparse) = open()?;
    let a = csr(&stream, &[[1e-200, 1e200], [1e200, 1.0]])?;
    assert_error(
        sparse.plan_ilu0(&a)?.factor(&a),
        ErrorKind::Overflow,
        &["row 1"],
    );
    Ok(())
}
