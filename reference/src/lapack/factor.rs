//! Factorisations that take a fixed number of steps, stored as LAPACK stores them.

use ndarray::{Array1, Array2, ArrayRef2, s};
use num_complex::Complex64;

use super::{Wide, inner, norm, widen};
use crate::Scalar;

/// Gaussian elimination with partial pivoting of a square matrix: L, less its unit diagonal, and U
/// in one matrix, and for each step the row that it swapped in. A singular matrix leaves a zero
/// on the diagonal.
pub fn lu<T: Scalar>(a: &ArrayRef2<T>) -> (Array2<Complex64>, Vec<usize>) {
    assert!(a.is_square());
    let (n, mut a, mut swaps) = (a.nrows(), widen(a), Vec::new());
    for k in 0..n {
        let size = |row: usize| a[(row, k)].l1_norm();
        let pivot = (k..n).fold(
            k,
            |best, row| if size(row) > size(best) { row } else { best },
        );
        swaps.push(pivot);
        (0..n).for_each(|j| a.swap((k, j), (pivot, j)));
        if a[(k, k)] == Complex64::ZERO {
            continue;
        }
        for i in k + 1..n {
            a[(i, k)] = divide(a[(i, k)], a[(k, k)]);
            for j in k + 1..n {
                a[(i, j)] = a[(i, j)] - a[(i, k)] * a[(k, j)];
            }
        }
    }
    (a, swaps)
}

/// x / y, without squaring y.
fn divide(x: Complex64, y: Complex64) -> Complex64 {
    x * (y.conj() / y.norm()) / y.norm()
}

/// The lower triangular L with LLᴴ = `a`, of which only the lower triangle is read.
///
/// # Errors
/// The order of the first leading minor that is not positive.
pub fn cholesky<T: Scalar>(a: &ArrayRef2<T>) -> Result<Array2<Complex64>, usize> {
    assert!(a.is_square());
    let mut l = Wide::zeros(a.dim());
    for j in 0..a.nrows() {
        for i in j..a.nrows() {
            let rest = a[(i, j)].widen() - inner(&l.slice(s![j, ..j]), &l.slice(s![i, ..j]));
            l[(i, j)] = match i == j {
                true if rest.re > 0.0 => rest.re.sqrt().into(),
                true => return Err(j + 1),
                false => rest / l[(j, j)].re,
            };
        }
    }
    Ok(l)
}

/// Overwrites `b` with the solution of tx = b, reading only the lower or the upper triangle of `t`.
pub fn substitute(t: &ArrayRef2<Complex64>, lower: bool, b: &mut ArrayRef2<Complex64>) {
    let n = b.nrows();
    assert_eq!(t.dim(), (n, n));
    for mut x in b.columns_mut() {
        for step in 0..n {
            let i = if lower { step } else { n - 1 - step };
            let known = if lower { 0..i } else { i + 1..n };
            let sum: Complex64 = known.map(|j| t[(i, j)] * x[j]).sum();
            x[i] = divide(x[i] - sum, t[(i, i)]);
        }
    }
}

/// Householder's QR: R with the reflectors' vectors below it, and their scalars τ.
///
/// Q is the product of the reflectors I − τvvᴴ, where each v starts with a 1 on the diagonal.
pub fn householder<T: Scalar>(a: &ArrayRef2<T>) -> (Array2<Complex64>, Vec<Complex64>) {
    let (mut a, mut scalars) = (widen(a), Vec::new());
    for k in 0..a.nrows().min(a.ncols()) {
        let (column, mut rest) = a.multi_slice_mut((s![k.., k..=k], s![k.., k + 1..]));
        let (mut column, mut tau) = (column, Complex64::ZERO);
        let alpha = column[(0, 0)];
        if alpha.im != 0.0 || norm(column.iter().skip(1)) != 0.0 {
            let beta = -norm(&column).copysign(alpha.re);
            tau = (beta - alpha) / beta;
            column.mapv_inplace(|x| divide(x, alpha - beta));
            column[(0, 0)] = beta.into();
            reflect(&column, &[tau], true, &mut rest);
        }
        scalars.push(tau);
    }
    (a, scalars)
}

/// Multiplies `c` from the left by the Q that [`householder`] gave, or by its adjoint.
pub fn reflect(
    vectors: &ArrayRef2<Complex64>,
    scalars: &[Complex64],
    adjoint: bool,
    c: &mut ArrayRef2<Complex64>,
) {
    assert_eq!(vectors.nrows(), c.nrows());
    for step in 0..scalars.len() {
        let k = if adjoint {
            step
        } else {
            scalars.len() - 1 - step
        };
        let tau = if adjoint {
            scalars[k].conj()
        } else {
            scalars[k]
        };
        let mut v: Array1<_> = vectors.slice(s![k.., k]).to_owned();
        v[0] = Complex64::ONE;
        for mut column in c.slice_mut(s![k.., ..]).columns_mut() {
            let along = inner(&v, &column);
            column.scaled_add(-tau * along, &v);
        }
    }
}
