//! Solves and factorisations.

use hip::{Complex32 as C32, Complex64 as C64, ErrorKind, Matrix, Order};
use ndarray::{Array1, Array2};
use rocm_reference::Scalar;
use rocm_reference::hard::{SIZES, Values};
use rocsparse::Triangle::{Lower, Upper};
use rocsparse::{CsrMatrix, Diagonal, Number, Sparse};
use testkit::{Outcome, Test, numpy};

use super::{Scipy, each};
use crate::support::{OPERATIONS, instances, open};

pub(super) fn tests() -> Vec<Test> {
    instances! { "hard":
        tridiagonal: <f32> <f64> <C32> <C64>;
        triangular: <f32> <f64> <C32> <C64>;
        factors: <f32> <f64> <C32> <C64>;
    }
}

#[derive(Clone, Copy, Debug)]
enum Bands {
    Drawn(Values),
    /// The lower, main and upper diagonal, and the two ends of the main one.
    Stencil([f64; 4]),
}

impl Bands {
    fn make<T: Scalar>(self, order: usize) -> [Vec<T>; 3] {
        [0, 1, 2].map(|band| {
            let len = order - usize::from(band != 1);
            let is_end = |at| band == 1 && (at == 0 || at == len - 1);
            match self {
                Self::Drawn(values) => values.array(len, (order + band) as u64).to_vec(),
                Self::Stencil(stencil) => Vec::from_iter(
                    (0..len).map(|at| T::narrow(stencil[if is_end(at) { 3 } else { band }])),
                ),
            }
        })
    }
}

fn tridiagonal<T: Number + Scalar>() -> Outcome {
    let (stream, sparse) = open()?;
    let stencils = [
        [1.0, 0.0, 1.0, 0.0],
        [1.0, 1.0, 1.0, 1.0],
        [-1.0, 2.0, -1.0, 2.0],
        [-1.0, 2.0, -1.0, 1.0],
        [-0.1, 0.2, -0.1, 0.1],
        [-1.0, 1.9, -1.0, 1.9],
        [1.0, 1e-9, -1.0, 1e-9],
    ];
    let kinds = (Values::all().map(Bands::Drawn)).chain(stencils.map(Bands::Stencil));
    let orders = [1, 2, 3, 16, 17].into_iter().chain(SIZES).chain([2051]);
    let all = orders.flat_map(|order| kinds.clone().map(move |kind| (order, kind)));
    let step = if testkit::under_runner() { 4 } else { 2 };
    each(all.step_by(step).enumerate(), |(turn, (order, kind))| {
        let bands = kind.make::<T>(order);
        let b: Array2<T> = match kind {
            Bands::Drawn(values) if Values::FINITE.contains(&values) => values,
            _ => Values::Ordinary,
        }
        .array((order, 2), 7);
        let layout = [Order::RowMajor, Order::ColumnMajor][turn % 2];
        let mut x = Matrix::upload(&stream, &b)?.to_dense(&stream, layout)?;
        let [lower, main, upper] = bands.each_ref().map(|band| stream.upload(band));
        let plan = sparse.plan_tridiagonal(order, 2)?;
        let kind = (plan.run(&lower?, &main?, &upper?, &mut x).err()).map(|it| it.kind());
        let is_singular = matches!(kind, Some(ErrorKind::Singular { .. }));
        let is_refused = kind == Some(ErrorKind::InvalidArgument);
        let [lower, main, upper] = bands;
        // Only a matrix that is singular to working precision may be called so, or overflow.
        numpy!(x = x.download(&stream)?, b, lower, main, upper, is_singular, is_refused; "
            assert is_refused != np.isfinite(np.r_[lower, main, upper]).all()
            a = scipy.sparse.diags_array([lower, main, upper], offsets=[-1, 0, 1], dtype=b.dtype)
            rows = abs(a).sum(1) + smallest
            def gtsv(rows, b):
                bands = lower / rows[1:], main / rows, upper / rows[:-1], b
                bands = [double(np.r_[it, 0] if len(it) == 0 else it) for it in bands]
                return scipy.linalg.get_lapack_funcs('gtsv', bands)(*bands)[-2:]
            if is_refused or is_singular:
                assert np.array_equal(x, b)
            if is_singular or not np.isfinite(x).all():
                probe, info = gtsv(rows, np.random.default_rng(0).normal(size=len(b)))
                assert info > 0 or not np.linalg.norm(probe) < 0.01 / u
            elif not is_refused:
                close(a @ x, b, 32 * (u * abs(x).max(0) + smallest) * rows[:, None])
                assert gtsv(2 ** np.ceil(np.log2(rows)), np.ones(len(b)))[1] == 0")
    })
}

/// A matrix whose diagonal is of the family, and outweighs the other entries once the rows and
/// columns are scaled by its roots. The last row and column are full.
fn scaled<T: Number + Scalar>(
    sparse: &Sparse,
    values: Values,
    order: usize,
    is_hermitian: bool,
) -> hip::Result<CsrMatrix<T>> {
    let sizes: Array1<T> = values.array(order, 3);
    let roots = sizes.mapv(|it| it.widen().re.abs().sqrt());
    let noise = rocm_reference::sample::matrix::<C64>(order, order, 1);
    let is_stored = |i: usize, j: usize| i.abs_diff(j) % 7 < 2 && i.abs_diff(j) < 9;
    let places = ndarray::indices([order; 2]).into_iter();
    let places = places.filter(|&(i, j)| is_stored(i, j) || i.max(j) == order - 1);
    let triplets = places.map(|(i, j)| {
        let share = if i.max(j) == order - 1 { 4 * order } else { 16 } as f64;
        let value = match is_hermitian {
            true if i == j => sizes[i].widen().re.abs().into(),
            false if i == j => sizes[i].widen(),
            true if i < j => noise[[j, i]].conj() / share * roots[i] * roots[j],
            _ => noise[[i, j]] / share * roots[i] * roots[j],
        };
        (i, j, T::narrow(value))
    });
    CsrMatrix::from_triplets(sparse.stream(), [order; 2], triplets)
}

fn orders() -> impl Iterator<Item = usize> {
    [5, 33, 66, 9, 12].into_iter().cycle()
}

fn triangular<T: Number + Scalar>() -> Outcome {
    let (stream, sparse) = open()?;
    let all = orders().zip(Values::all()).chain([(130, Values::Large)]);
    each(all.enumerate(), |(turn, (order, values))| {
        let (a, alpha) = (scaled::<T>(&sparse, values, order, false)?, T::narrow(0.25));
        let (triangle, operation) = ([Lower, Upper][turn % 2], OPERATIONS[turn % 3]);
        let b: Array2<T> = match values {
            Values::Zeros | Values::Mixed => Values::Ordinary,
            _ => values,
        }
        .array((order, 3), 5);
        let (from, mut x) = (
            Matrix::upload(&stream, &b)?,
            Matrix::zeros(&stream, order, 3)?,
        );
        let plan = sparse.plan_spsm(triangle, Diagonal::Stored, operation, &a, &from, &x)?;
        plan.run(alpha, &a, &from, &mut x)?;
        let (first, mut y) = (stream.upload(&b.column(0).to_vec())?, stream.zeros(order)?);
        let plan = sparse.plan_spsv(triangle, Diagonal::Stored, operation, &a)?;
        plan.run(alpha, &a, &first, &mut y)?;
        let (x, y, a) = (
            x.download(&stream)?,
            stream.download(&y)?,
            Scipy::of(&stream, &a)?,
        );
        numpy!(x, y, a, b, turn; "
            a = [scipy.sparse.tril, scipy.sparse.triu][turn % 2](a)
            a, x, b = [a, a.T, a.T.conj()][turn % 3], np.c_[x, y], np.c_[b, b[:, 0]] / 4
            is_regular = np.isfinite(a.data).all() and np.isfinite(b).all() and a.diagonal().all()
            assert is_regular == np.isfinite(x).all()
            size = u * (abs(a) @ abs(x)) + smallest * (1 + abs(a).sum(1)[:, None])
            if is_regular:
                close(a @ x, b, 4 * (len(b) + 4) * size)")
    })
}

/// The product of incomplete factors is the matrix, wherever that has an entry.
fn factors<T: Number + Scalar>() -> Outcome {
    let (stream, sparse) = open()?;
    let all = orders().zip(Values::all()).chain([(130, Values::Ordinary)]);
    let all = all.flat_map(|case| [(case, false), (case, true)]);
    each(all, |((order, values), is_ic0)| {
        let a = scaled::<T>(&sparse, values, order, is_ic0)?;
        let found = match is_ic0 {
            true => sparse.plan_ic0(&a)?.factor(&a),
            false => sparse.plan_ilu0(&a)?.factor(&a),
        };
        let refusal = match values {
            Values::Zeros => Some(ErrorKind::ZeroPivot { row: 0 }),
            _ if Values::NON_FINITE.contains(&values) => Some(ErrorKind::InvalidArgument),
            _ => None,
        };
        if refusal.is_some() {
            assert_eq!(found.err().map(|it| it.kind()), refusal, "{values:?}");
            return Ok(());
        }
        numpy!(f = Scipy::of(&stream, &found?)?, a = Scipy::of(&stream, &a)?, is_ic0; "
            at, f, n = a.tocoo().coords, f.toarray(), a.shape[0]
            left = np.tril(f) if is_ic0 else np.tril(f, -1) + np.eye(n)
            right = left.conj().T if is_ic0 else np.triu(f)
            size = u * abs(left) @ abs(right) + smallest * (1 + abs(right).sum(0) + abs(left).sum(1)[:, None])
            close((left @ right)[at], a.data, 4 * (n + 4) * size[at])")
    })
}
