//! The factorisations against NumPy's and SciPy's, and the checks against wrong results.

use ndarray::{Array1, Array2, arr0};
use num_complex::Complex64;
use rocm_reference::{Expected, assert_close, lapack};

type Wide = Array2<Complex64>;

const CASES: usize = 5;
const SQUARE_CASES: usize = 2;

fn load(case: usize, name: &str) -> Wide {
    let start = format!("{case} {name} ");
    let mut lines = include_str!("../data/lapack.txt").lines();
    let line = lines.find_map(|line| line.strip_prefix(&start)).unwrap();
    let numbers: Vec<f64> = line.split(' ').map(|word| word.parse().unwrap()).collect();
    let elements = numbers[2..].chunks(2).map(|z| Complex64::new(z[0], z[1]));
    Wide::from_shape_vec(
        (numbers[0] as usize, numbers[1] as usize),
        elements.collect(),
    )
    .unwrap()
}

fn list(case: usize, name: &str) -> Array1<Complex64> {
    load(case, name).row(0).to_owned()
}

/// Both sides take the same steps on small, well-conditioned matrices of elements near 1.
#[track_caller]
fn assert_same(ours: &Wide, theirs: Wide) {
    let bounds = theirs.mapv(|_| 64.0 * f64::EPSILON);
    assert_close(ours, &Expected::new(theirs, bounds));
}

#[test]
fn factors_are_lapacks() {
    for case in 0..CASES {
        let (packed, scalars) = lapack::householder(&load(case, "a"));
        assert_same(&packed, load(case, "householder"));
        assert_same(
            &Array1::from(scalars).insert_axis(ndarray::Axis(0)),
            load(case, "tau"),
        );
        assert_same(
            &lapack::cholesky(&load(case, "h")).unwrap(),
            load(case, "cholesky"),
        );
        assert_eq!(lapack::cholesky(&-load(case, "h")), Err(1));
    }
    for case in 0..SQUARE_CASES {
        let (packed, swaps) = lapack::lu(&load(case, "a"));
        assert_same(&packed, load(case, "lu"));
        assert_eq!(
            swaps,
            list(case, "swaps").mapv(|row| row.re as usize).to_vec()
        );
    }
}

#[test]
fn numpys_values_are_expected() {
    for case in 0..CASES {
        let (a, b) = (load(case, "a"), load(case, "b"));
        let expected = lapack::least_squares(&a, &b);
        assert_close(&load(case, "lstsq"), &expected);
        assert!(expected.bounds().iter().all(|&bound| bound < 1e-9));
        assert_close(&list(case, "s"), &lapack::singular_values(&a));
        assert_close(&list(case, "w"), &lapack::eigenvalues(&load(case, "h")));
        if case < SQUARE_CASES {
            assert_close(&arr0(list(case, "det")[0]), &lapack::determinant(&a));
        }
    }
}

#[test]
fn its_own_decompositions_pass() {
    let deficient = [Wide::zeros((3, 2)), Wide::ones((3, 4))];
    for a in (0..CASES).map(|case| load(case, "a")).chain(deficient) {
        for full in [false, true] {
            let (u, values, vh) = lapack::svd(&a, full);
            lapack::check_svd(&a, &u, &values, &vh).unwrap();
        }
        let h = -lapack::adjoint(&a).dot(&a);
        let (values, vectors) = lapack::eigen(&h);
        lapack::check_eigen(&h, &values, &vectors).unwrap();
    }
}

/// `check` accepts `right`, and refuses it with any one element a little off, or NaN.
#[track_caller]
fn assert_sharp<E>(right: Wide, check: impl Fn(&Wide) -> Result<(), E>) {
    assert!(check(&right).is_ok());
    for at in ndarray::indices(right.dim()) {
        for change in [1e-8, f64::NAN] {
            let mut wrong = right.clone();
            wrong[at] += change;
            assert!(check(&wrong).is_err(), "{change} at {at:?} passed");
        }
    }
}

#[test]
fn checks_tell_numpys_results_from_wrong_ones() {
    for case in 0..CASES {
        let [a, h, q, r, u, vh, v] =
            ["a", "h", "q", "r", "u", "vh", "v"].map(|name| load(case, name));
        assert_sharp(load(case, "cholesky"), |l| lapack::check_cholesky(&h, l));
        assert_sharp(q.clone(), |q| lapack::check_qr(&a, q, &r));
        assert_sharp(r, |r| lapack::check_qr(&a, &q, r));
        assert_sharp(u.clone(), |u| {
            lapack::check_svd(&a, u, &list(case, "s"), &vh)
        });
        assert_sharp(vh.clone(), |vh| {
            lapack::check_svd(&a, &u, &list(case, "s"), vh)
        });
        assert_sharp(load(case, "s"), |s| {
            lapack::check_svd(&a, &u, &s.row(0), &vh)
        });
        assert_sharp(v, |v| lapack::check_eigen(&h, &list(case, "w"), v));
    }
    for case in 0..SQUARE_CASES {
        let [a, b, packed] = ["a", "b", "lu"].map(|name| load(case, name));
        assert_sharp(load(case, "lstsq"), |x| lapack::check_solution(&a, x, &b));
        let mut rows: Vec<_> = (0..a.nrows()).collect();
        for (step, row) in list(case, "swaps").iter().enumerate() {
            rows.swap(step, row.re as usize);
        }
        let (l, u) = (packed.tril(-1) + Wide::eye(a.nrows()), packed.triu(0));
        assert_sharp(l.clone(), |l| lapack::check_lu(&a, &rows, l, &u));
        assert_sharp(u, |u| lapack::check_lu(&a, &rows, &l, u));
    }
}
