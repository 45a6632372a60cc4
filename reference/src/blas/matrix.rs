//! Level 2 and 3 routines besides the general product.

use ndarray::{Array2, ArrayView2, AsArray, Axis, Ix1, Ix2};
use num_complex::Complex64;

use super::vector::column;
use super::{Triangle, gemm};
use crate::rounding::{Sum, dot_bound, stored_bound};
use crate::{Expected, Scalar};

/// The matrix whose element at each position is the sum of the triple products that `terms` lists.
pub(super) fn sums<T: Scalar, I: IntoIterator<Item = [Complex64; 3]>>(
    shape: (usize, usize),
    terms: impl Fn(usize, usize) -> I,
) -> Expected<Ix2> {
    let mut bounds = Array2::zeros(shape);
    let values = Array2::from_shape_fn(shape, |(i, j)| {
        let (mut sum, mut magnitude, mut count) = (Sum::default(), 0.0, 0);
        // As in BLAS, what a factor of zero multiplies is not read.
        for [factor, x, y] in terms(i, j)
            .into_iter()
            .filter(|it| it[0] != Complex64::ZERO)
        {
            let scaled = factor * x;
            let mut rest = Sum::default();
            rest.add_product(factor, x);
            rest.add_product(-scaled, Complex64::ONE);
            sum.add_product(scaled, y);
            if scaled.is_finite() && y.is_finite() {
                sum.add_product(rest.value(), y);
            }
            (magnitude, count) = (magnitude + scaled.norm() * y.norm(), count + 1);
        }
        let underflow = 4.0 * count as f64 * T::Accumulator::SMALLEST;
        let bound = dot_bound::<T::Accumulator>(count, magnitude) + underflow;
        bounds[(i, j)] = stored_bound::<T>(sum.value(), bound);
        sum.value()
    });
    Expected::new(values, bounds)
}

/// `alpha * a + beta * b`. A matrix whose factor is 0 is not read.
///
/// # Panics
/// If the shapes differ.
#[track_caller]
pub fn geam<'a, 'b, T: Scalar>(
    alpha: impl Scalar,
    a: impl AsArray<'a, T, Ix2>,
    beta: impl Scalar,
    b: impl AsArray<'b, T, Ix2>,
) -> Expected<Ix2> {
    let (a, b) = (a.into(), b.into());
    assert_eq!(a.dim(), b.dim(), "geam: the shapes differ");
    sums::<T, _>(a.dim(), |i, j| {
        [(alpha.widen(), a), (beta.widen(), b)]
            .map(|(factor, x)| [factor, Complex64::ONE, x[(i, j)].widen()])
    })
}

/// `diag(x) * a`, as `dgmm` computes it from the left.
///
/// # Panics
/// Unless `x` has an element for each row.
#[track_caller]
pub fn scale_rows<'x, 'a, T: Scalar>(
    x: impl AsArray<'x, T>,
    a: impl AsArray<'a, T, Ix2>,
) -> Expected<Ix2> {
    let (x, a) = (x.into(), a.into());
    assert_eq!(x.len(), a.nrows(), "scale_rows: each row needs a factor");
    sums::<T, _>(a.dim(), |i, j| {
        [[Complex64::ONE, x[i].widen(), a[(i, j)].widen()]]
    })
}

/// `alpha * a * x + beta * y`; see [`gemm`].
///
/// # Panics
/// If the sizes do not agree.
#[track_caller]
pub fn gemv<'a, 'x, 'y, In: Scalar, Out: Scalar>(
    alpha: impl Scalar,
    a: impl AsArray<'a, In, Ix2>,
    x: impl AsArray<'x, In>,
    beta: impl Scalar,
    y: impl AsArray<'y, Out>,
) -> Expected<Ix1> {
    let (x, y) = (x.into().insert_axis(Axis(1)), y.into().insert_axis(Axis(1)));
    column(&gemm(alpha, a, x, beta, y))
}

/// `alpha * x * yᵀ + a`.
///
/// # Panics
/// If the sizes do not agree.
#[track_caller]
pub fn ger<'x, 'y, 'a, T: Scalar>(
    alpha: impl Scalar,
    x: impl AsArray<'x, T>,
    y: impl AsArray<'y, T>,
    a: impl AsArray<'a, T, Ix2>,
) -> Expected<Ix2> {
    gemm(
        alpha,
        x.into().insert_axis(Axis(1)),
        y.into().insert_axis(Axis(0)),
        1.0,
        a,
    )
}

/// `alpha * a * bᵀ + alpha * b * aᵀ + beta * c`, or if it is `hermitian`,
/// `alpha * a * bᴴ + conj(alpha) * b * aᴴ + beta * c`.
///
/// # Panics
/// Unless `a` and `b` are n×k and `c` is n×n.
#[track_caller]
pub fn rank2<'a, 'b, 'c, T: Scalar>(
    hermitian: bool,
    alpha: impl Scalar,
    a: impl AsArray<'a, T, Ix2>,
    b: impl AsArray<'b, T, Ix2>,
    beta: impl Scalar,
    c: impl AsArray<'c, T, Ix2>,
) -> Expected<Ix2> {
    let (a, b, c, alpha) = (a.into(), b.into(), c.into(), alpha.widen());
    let agree = a.dim() == b.dim() && c.dim() == (a.nrows(), a.nrows());
    assert!(agree, "rank2: the shapes do not agree");
    let mirror = move |x: Complex64| if hermitian { x.conj() } else { x };
    sums::<T, _>(c.dim(), |i, j| {
        let pairs = (0..a.ncols()).flat_map(move |l| {
            [
                [alpha, a[(i, l)].widen(), mirror(b[(j, l)].widen())],
                [mirror(alpha), b[(i, l)].widen(), mirror(a[(j, l)].widen())],
            ]
        });
        pairs.chain([[beta.widen(), Complex64::ONE, c[(i, j)].widen()]])
    })
}

/// Solves `a * x = b` by substitution, reading only one triangle of `a`.
fn substitute(
    a: &Array2<Complex64>,
    half: Triangle,
    mut x: Array2<Complex64>,
) -> Array2<Complex64> {
    let n = a.nrows();
    for mut x in x.columns_mut() {
        for step in 0..n {
            let (i, known) = match half {
                Triangle::Lower => (step, 0..step),
                Triangle::Upper => (n - 1 - step, n - step..n),
            };
            let rest = x[i] - known.map(|l| a[(i, l)] * x[l]).sum::<Complex64>();
            x[i] = rest.fdiv(a[(i, i)]);
        }
    }
    x
}

/// `alpha * a⁻¹ * b`, for the triangular matrix in one triangle of `a`.
///
/// With `m` the matrix of `|a|`'s diagonal and of `-|a|` elsewhere, the error is bounded by a
/// multiple of `m⁻¹ |a| m⁻¹ |alpha b|`. That holds for substitution and also for multiplying by
/// inverted blocks, as GPUs do (Higham, *Accuracy and Stability of Numerical Algorithms*, chapters
/// 8 and 14). It is tight only if the diagonal dominates.
///
/// # Panics
/// If the shapes do not agree.
#[track_caller]
pub fn trsm<'a, 'b, T: Scalar>(
    alpha: impl Scalar,
    a: impl AsArray<'a, T, Ix2>,
    half: Triangle,
    b: impl AsArray<'b, T, Ix2>,
) -> Expected<Ix2> {
    let (a, b) = (
        super::triangular(a, half, false).mapv(T::widen),
        b.into().mapv(T::widen),
    );
    let (n, alpha) = (a.nrows(), alpha.widen());
    assert!(
        a.is_square() && b.nrows() == n,
        "trsm: the shapes do not agree"
    );
    let b = if alpha == Complex64::ZERO {
        Array2::zeros(b.dim())
    } else {
        b
    };
    let x = substitute(&a, half, &b * alpha);
    // One step of refinement, from a residual in twice the precision.
    let residual = Array2::from_shape_fn(b.dim(), |(i, j)| {
        let mut sum = Sum::default();
        sum.add_product(alpha, b[(i, j)]);
        (0..n).for_each(|l| sum.add_product(-a[(i, l)], x[(l, j)]));
        sum.value()
    });
    let x = &x + substitute(&a, half, residual);
    let absolute = |x: &Array2<Complex64>| x.mapv(|x| Complex64::from(x.norm()));
    let mut comparison = -absolute(&a);
    comparison.diag_mut().mapv_inplace(|x| -x);
    let reach = substitute(&comparison, half, absolute(&b) * alpha.norm());
    let magnitudes = substitute(&comparison, half, absolute(&a).dot(&reach));
    // An inversion and a product of up to n terms each, and a complex division.
    let bounds = Array2::from_shape_fn(b.dim(), |at| {
        stored_bound::<T>(
            x[at],
            dot_bound::<T::Accumulator>(2 * n + 4, magnitudes[at].re),
        )
    });
    Expected::new(x, bounds)
}

#[track_caller]
fn check_product<T>([a, b, c]: [&ArrayView2<'_, T>; 3]) {
    let agree = a.ncols() == b.nrows() && c.dim() == (a.nrows(), b.ncols());
    assert!(agree, "the shapes of a product do not agree");
}

/// The least of `beta * c[i, j]` and each `alpha * (a[i, l] + b[l, j])`, for real elements.
///
/// # Panics
/// If the shapes do not agree.
#[track_caller]
pub fn min_plus<'a, T: Scalar>(
    alpha: T,
    a: impl AsArray<'a, T, Ix2>,
    b: impl AsArray<'a, T, Ix2>,
    beta: T,
    c: impl AsArray<'a, T, Ix2>,
) -> Expected<Ix2> {
    let (a, b, c, real) = (a.into(), b.into(), c.into(), |x: T| x.widen().re);
    check_product([&a, &b, &c]);
    let times = |factor: T, x: T| {
        if real(factor) == 0.0 {
            0.0
        } else {
            real(factor) * real(x)
        }
    };
    let mut bounds = Array2::zeros(c.dim());
    let values = Array2::from_shape_fn(c.dim(), |(i, j)| {
        let pairs = (0..a.ncols()).map(|l| (times(alpha, a[(i, l)]), times(alpha, b[(l, j)])));
        let pairs = pairs.chain([(times(beta, c[(i, j)]), 0.0)]);
        let least = pairs
            .clone()
            .map(|(x, y)| x + y)
            .fold(f64::INFINITY, f64::min);
        // A minimum is off by no more than the worst finite candidate.
        let sizes = pairs
            .map(|(x, y)| x.abs() + y.abs())
            .filter(|it| it.is_finite());
        let bound = dot_bound::<T>(2, sizes.fold(0.0, f64::max));
        bounds[(i, j)] = stored_bound::<T>(least.into(), bound);
        least.into()
    });
    Expected::new(values, bounds)
}

/// `beta * c[i, j]` plus each `min(alpha * a[i, l], alpha * b[l, j])`, for real elements.
///
/// # Panics
/// If the shapes do not agree.
#[track_caller]
pub fn plus_min<'a, T: Scalar>(
    alpha: T,
    a: impl AsArray<'a, T, Ix2>,
    b: impl AsArray<'a, T, Ix2>,
    beta: T,
    c: impl AsArray<'a, T, Ix2>,
) -> Expected<Ix2> {
    let (a, b, c, alpha) = (a.into(), b.into(), c.into(), alpha.widen());
    check_product([&a, &b, &c]);
    sums::<T, _>(c.dim(), |i, j| {
        let terms = (0..a.ncols()).map(move |l| {
            let (x, y) = (a[(i, l)].widen(), b[(l, j)].widen());
            [
                alpha,
                Complex64::ONE,
                if (x.re < y.re) == (alpha.re > 0.0) {
                    x
                } else {
                    y
                },
            ]
        });
        terms.chain([[beta.widen(), Complex64::ONE, c[(i, j)].widen()]])
    })
}
