//! Singular values and eigenvalues, by Jacobi's rotations.

use ndarray::{Array1, Array2, ArrayRef2, Axis};
use num_complex::Complex64;

use super::{Wide, adjoint, hermitian, householder, inner, norm, product, reflect, widen};
use crate::Scalar;

/// Convergence is quadratic, so only a matrix that is not finite uses them all.
const SWEEPS: usize = 60;

/// U, the singular values from the largest, and Vᴴ, with `a` = UΣVᴴ. The factors are square if
/// `full`, and otherwise have one vector for each value.
pub fn svd<T: Scalar>(
    a: &ArrayRef2<T>,
    full: bool,
) -> (Array2<Complex64>, Array1<f64>, Array2<Complex64>) {
    let (m, n) = a.dim();
    if m < n {
        let (v, values, uh) = svd(&adjoint(a), full);
        return (adjoint(&uh), values, adjoint(&v));
    }
    let (mut w, mut v) = (widen(a), Wide::eye(n));
    for _ in 0..SWEEPS {
        let pairs = (0..n).flat_map(|q| (0..q).map(move |p| (p, q)));
        if pairs.filter(|&pair| rotate(&mut w, &mut v, pair)).count() == 0 {
            break;
        }
    }
    let mut order: Vec<_> = (0..n).collect();
    order.sort_by(|&p, &q| norm(w.column(q)).total_cmp(&norm(w.column(p))));
    let (w, v) = (w.select(Axis(1), &order), v.select(Axis(1), &order));

    // The columns of W = AV are orthogonal, so its R is diagonal, and its Q is U but for signs.
    let (packed, scalars) = householder(&w);
    let mut u = Wide::zeros((m, if full { m } else { n }));
    u.diag_mut().fill(Complex64::ONE);
    for (k, r) in packed.diag().iter().enumerate() {
        u[(k, k)] = r.re.signum().into();
    }
    reflect(&packed, &scalars, false, &mut u);
    (u, (0..n).map(|k| norm(w.column(k))).collect(), adjoint(&v))
}

/// Makes two columns of `w` orthogonal and turns `v`'s alike, unless they are so already.
fn rotate(w: &mut Wide, v: &mut Wide, (p, q): (usize, usize)) -> bool {
    let (first, second) = (norm(w.column(p)), norm(w.column(q)));
    let overlap = inner(&w.column(p), &w.column(q));
    if overlap.norm() <= (f64::EPSILON * first * second).max(f64::MIN_POSITIVE) {
        return false;
    }
    let zeta = (second - first) * (second + first) / (2.0 * overlap.norm());
    let tangent = zeta.signum() / (zeta.abs() + zeta.hypot(1.0));
    let cosine = tangent.hypot(1.0).recip();
    let sine = overlap / overlap.norm() * cosine * tangent;
    for mut row in w.rows_mut().into_iter().chain(v.rows_mut()) {
        (row[p], row[q]) = (
            cosine * row[p] - sine.conj() * row[q],
            sine * row[p] + cosine * row[q],
        );
    }
    true
}

/// The eigenvalues from the least, and the eigenvectors as columns, of the Hermitian matrix that
/// has `a`'s lower triangle.
pub fn eigen<T: Scalar>(a: &ArrayRef2<T>) -> (Array1<f64>, Array2<Complex64>) {
    // The shift makes it positive definite, so that its singular vectors are eigenvectors.
    let a = widen(&hermitian(a));
    let shifted = &a + &(Wide::eye(a.nrows()) * (2.0 * norm(&a)));
    let vectors = adjoint(&svd(&shifted, false).2);
    let images = product(&a, &vectors);
    let value = |k: usize| {
        let v = vectors.column(k);
        inner(&v, &images.column(k)).re / inner(&v, &v).re
    };
    let mut order: Vec<_> = (0..a.nrows()).collect();
    order.sort_by(|&p, &q| value(p).total_cmp(&value(q)));
    (
        order.iter().map(|&k| value(k)).collect(),
        vectors.select(Axis(1), &order),
    )
}
