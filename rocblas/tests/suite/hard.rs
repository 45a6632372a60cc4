//! Every routine on hard inputs, judged by NumPy with the functions of `hard.py`.

use std::sync::LazyLock;

use hip::{Matrix, Order, Stream, Vector, bf16, f16};
use ndarray::{Array1, Array2, array};
use rocblas::Side::Left;
use rocblas::{Band, Banded, Blas, Field, Float, Hermitian, Multiply, Packed, Real};
use rocblas::{Scalar as Factor, Symmetric, Triangular, adjoint};
use rocm_core::{Platform, platform};
use rocm_reference::Scalar;
use rocm_reference::blas::{Triangle, packed_storage};
use rocm_reference::hard::{SIZES, Structure, Values};
use testkit::{Outcome, Test, numpy, under_runner};

use crate::data::{Value, c32, c64};
use crate::start;

/// Python that compiles `hard.py` once, and keeps it where later checks find it.
static FUNCTIONS: LazyLock<String> = LazyLock::new(|| {
    let text = include_str!("hard.py");
    format!("scipy.rocblas = vars(scipy).get('rocblas') or compile({text:?}, 'hard.py', 'exec')")
});
/// Routines that are another one for real elements.
const COMPLEX: &str = "dotc scal_real rot_real hemv gerc her hpr her2 hemm herk her2k herkx";
/// The columns of a thin matrix.
const THIN: usize = 3;

#[derive(Clone, Copy, Debug)]
struct Case {
    n: usize,
    values: Values,
    /// The family of the second factors, `q` and `z`.
    second: Values,
    structure: Option<Structure>,
    /// Alpha and beta.
    factors: [f64; 2],
}

/// Each family of values, each structure, factors of zero beside NaN, and the affordable sizes.
/// Structures and sizes mean nothing to the CPU device's rocBLAS, only to `own` kernels.
fn cases(own: bool, is_complex: bool) -> hip::Result<Vec<Case>> {
    let case = |n, values, structure, factors| Case {
        n,
        values,
        second: Values::Ordinary,
        structure,
        factors,
    };
    let on_cpu = platform::current()?.platform() == Platform::Cpu;
    let usual = [0.75, -1.25];
    let sizes: &[usize] = match (on_cpu, under_runner()) {
        (true, _) => &[33],
        (_, true) if own => &[33, 66, 130, 258],
        (_, true) => &[33, 66, 130],
        _ => &SIZES,
    };
    let values = Values::all().map(|it| case(7, it, None, usual));
    let zeros = [[0.0, 0.0], [1.0, 0.0]].map(|it| case(7, Values::NaN, None, it));
    let structures = Structure::all().map(|it| case(6, Values::Ordinary, Some(it), usual));
    let families = [
        Values::Small,
        Values::Ordinary,
        Values::LargeMean,
        Values::Ordinary,
    ]
    .into_iter()
    .cycle();
    // A mask times positive numbers is −∞ throughout, so any padding that it meets shows as NaN.
    let masks = [7, 64]
        .iter()
        .chain(sizes.iter().step_by(2))
        .flat_map(|&n| {
            let pairs = [
                [Values::Masked, Values::Constant],
                [Values::Constant, Values::Masked],
            ];
            pairs.map(|[first, second]| Case {
                second,
                ..case(n, first, None, [0.75, 1.25])
            })
        });
    let sizes = (sizes.iter().zip(families)).map(|(&n, it)| case(n, it, None, usual));
    let sizes = sizes.chain(masks.filter(|_| !is_complex));
    let shapes = structures
        .chain(sizes)
        .filter(|it| !on_cpu || own && it.n < 64);
    Ok(values.chain(zeros).chain(shapes).collect())
}

/// Column-major operands. All but `q` and `z` are of the case's first family.
struct Operands<T, C> {
    a: Matrix<T>,
    /// The lower triangle of `a`, as three diagonals and packed.
    band: Matrix<T>,
    packed: Vector<T>,
    p: Matrix<T>,
    q: Matrix<T>,
    x: Vector<T>,
    z: Vector<T>,
    /// The outputs: a vector, a thin matrix, a square one, and its lower triangle.
    y: Vector<C>,
    c: Matrix<C>,
    s: Matrix<C>,
    half: Vector<C>,
    factors: [f64; 2],
}

impl<T, C> Operands<T, C> {
    fn alpha<F: Value>(&self) -> Factor<'static, F> {
        F::narrow(self.factors[0]).into()
    }

    fn beta<F: Value>(&self) -> Factor<'static, F> {
        F::narrow(self.factors[1]).into()
    }
}

fn by_columns<T: Value>(stream: &Stream, a: &Array2<T>) -> hip::Result<Matrix<T>> {
    let buffer = stream.upload(&Vec::from_iter(a.t().iter().copied()))?;
    Matrix::new(buffer, a.dim().into(), Order::ColumnMajor)
}

fn packed<T: Value>(stream: &Stream, a: &Array2<T>) -> hip::Result<Vector<T>> {
    stream
        .upload(&packed_storage(a, Triangle::Lower).to_vec())
        .map(Vector::from)
}

/// A routine, and the Python that judges its output.
type Row<T, C = T> = (
    &'static str,
    fn(&Blas, &mut Operands<T, C>) -> hip::Result<()>,
    &'static str,
);

/// Makes `a` well conditioned, with rows of any size, and the right-hand sides as large as those.
fn make_solvable<T: Value, C: Value>(case: Case, a: &mut Array2<T>, sides: [&mut Array2<C>; 2]) {
    let (n, family) = (case.n, case.values.array::<T, _>(case.n, 3));
    let is_ordinary = case.values == Values::Ordinary || Values::NON_FINITE.contains(&case.values);
    let diagonal =
        family.mapv(|d| d.widen() + f64::from(is_ordinary) * 2f64.copysign(d.widen().re));
    let noise = |columns| {
        Values::Ordinary
            .array::<T, _>((n, columns), 4)
            .mapv(T::widen)
    };
    let rest = case.structure.map_or(noise(n), |_| a.mapv(T::widen));
    for ((i, j), to) in a.indexed_iter_mut() {
        let small = rest[(i, j)] / (8 * n) as f64;
        *to = T::narrow(if i == j {
            diagonal[i]
        } else {
            diagonal[i] * small
        });
    }
    for b in sides {
        let noise = noise(b.ncols());
        *b = Array2::from_shape_fn(b.dim(), |at| C::narrow(diagonal[at.0] * (noise[at] / 4.0)));
    }
}

fn check<T: Value, C: Value>(&(name, routine, judge): &Row<T, C>) -> Outcome {
    let (stream, blas) = start()?;
    let mut failures = Vec::new();
    let own = judge.starts_with("solves") || ["min_plus", "gemv", "symv"].contains(&name);
    for case in cases(own, T::is_complex())? {
        let (n, values, [alpha, beta]) = (case.n, case.values, case.factors);
        // With alpha 1 and beta 0, only the old output has a NaN.
        let inputs = if alpha == 1.0 {
            Values::Ordinary
        } else {
            values
        };
        let square = case.structure.map(|it| it.matrix::<T>(n, n, 0));
        let mut a = square.unwrap_or_else(|| inputs.array((n, n), 0));
        let ([p, q], [x, z]) = (
            [(inputs, 1), (case.second, 2)].map(|(it, seed)| it.array::<T, _>((n, THIN), seed)),
            [(inputs, 3), (case.second, 4)].map(|(it, seed)| it.array::<T, _>(n, seed).to_vec()),
        );
        let [mut y, mut c, mut s] = [1, THIN, n].map(|it| values.array::<C, _>((n, it), 7));
        if name.starts_with('h') {
            s.diag_mut().mapv_inplace(|it| C::narrow(it.widen().re));
        }
        if judge.starts_with("solves") {
            make_solvable(case, &mut a, [&mut y, &mut c]);
        }
        let band = |(down, j)| a.get((j + down, j)).copied().unwrap_or_default();
        let y = y.column(0).to_vec();
        let mut o = Operands {
            a: by_columns(&stream, &a)?,
            band: by_columns(&stream, &Array2::from_shape_fn((3, n), band))?,
            packed: packed(&stream, &a)?,
            p: by_columns(&stream, &p)?,
            q: by_columns(&stream, &q)?,
            x: stream.upload(&x)?.into(),
            z: stream.upload(&z)?.into(),
            y: stream.upload(&y)?.into(),
            c: by_columns(&stream, &c)?,
            s: by_columns(&stream, &s)?,
            half: packed(&stream, &s)?,
            factors: case.factors,
        };
        routine(&blas, &mut o)?;
        // The output is the word after the first bracket.
        let (got, shape) = match judge.split(['(', ',']).nth(1) {
            Some("Y") => (stream.download(&o.y)?, "Y = got"),
            Some("C") => (
                stream.download(o.c.as_slice(Order::ColumnMajor)?)?,
                "C = got.reshape(-1, n).T",
            ),
            Some("H") => (
                stream.download(&o.half)?,
                "H = s.copy(); H.T[lower.T] = got",
            ),
            _ => (
                stream.download(o.s.as_slice(Order::ColumnMajor)?)?,
                "S = got.reshape(n, n).T",
            ),
        };
        let limits = [
            T::Accumulator::UNIT_ROUNDOFF,
            T::Accumulator::SMALLEST,
            T::Accumulator::LARGEST,
        ];
        let code = format!("{}\nexec(scipy.rocblas)\n{shape}\n{judge}", *FUNCTIONS);
        let verdict = numpy!(got, a, p, q, x, z, y, c, s, alpha, beta, limits; code);
        gather(&mut failures, case, verdict)?;
    }
    report(&failures)
}

/// Keeps a wrong answer for later, so that a run shows every case that fails.
fn gather(failures: &mut Vec<String>, case: impl std::fmt::Debug, verdict: Outcome) -> Outcome {
    match verdict {
        Err(failure) if format!("{failure:?}").contains("AssertionError") => {
            failures.push(format!("{case:?}: {failure:?}"));
            Ok(())
        }
        other => other,
    }
}

fn report(failures: &[String]) -> Outcome {
    match failures {
        [] => Ok(()),
        _ => Err(failures.join("\n").into()),
    }
}

#[rustfmt::skip]
fn of_products<T: Multiply<C, Factor: Value> + Value, C: Value>() -> Vec<Row<T, C>> {
    vec![
        ("gemm", |b, o| b.gemm(o.alpha(), &o.a, &o.q, o.beta(), &mut o.c), "sums(C, 'by(alpha, a @ q) + by(beta, c)')"),
        ("turned_gemm", |b, o| b.gemm(o.alpha(), o.a.t(), &o.q, o.beta(), &mut o.c), "sums(C, 'by(alpha, a.T @ q) + by(beta, c)')"),
        ("outer_gemm", |b, o| b.gemm(o.alpha(), &o.p, o.q.t(), o.beta(), &mut o.s), "sums(S, 'by(alpha, p @ q.T) + by(beta, s)')"),
        // A bf16 y has the rounding of beta y that the manual states.
        ("turned_gemv", |b, o| b.gemv(o.alpha(), o.a.t(), &o.z, o.beta(), &mut o.y),
            "sums(Y, 'by(alpha, a.T @ z) + by(beta, y)', roundings=(u > 1e-3) * (u * abs(by(beta, y)) + smallest))"),
        ("gemv", |b, o| b.gemv(o.alpha(), &o.a, &o.z, o.beta(), &mut o.y), "sums(Y, 'by(alpha, a @ z) + by(beta, y)')"),
    ]
}

#[rustfmt::skip]
fn of_floats<T: Float<Factor: Value, Real: Value> + Value>() -> Vec<Row<T>> {
    vec![
        ("axpy", |b, o| b.axpy(o.alpha(), &o.x, &mut o.y), "sums(Y, 'by(alpha, x) + y')"),
        ("scal", |b, o| b.scal(o.alpha(), &mut o.y), "sums(Y, 'alpha * y')"),
        ("dot", |b, o| b.dot_into(&o.x, &o.z, o.y.as_slice_mut(Order::RowMajor)?.into_slice(..1)?), "sums(Y, 'np.append(x @ z, y[1:])')"),
        ("dotc", |b, o| b.dotc_into(&o.x, &o.z, o.y.as_slice_mut(Order::RowMajor)?.into_slice(..1)?), "sums(Y, 'np.append(x.conj() @ z, y[1:])')"),
        ("rot", |b, o| b.rot(o.alpha(), o.beta(), &mut o.x, &mut o.y), "sums(Y, 'alpha * y - beta * x')"),
    ]
}

#[rustfmt::skip]
fn of_fields<T: Field<Real: Value> + Value>() -> Vec<Row<T>> {
    use {Hermitian as H, Symmetric as S, Triangular as L};
    vec![
        ("scal_real", |b, o| b.scal_real(o.alpha(), &mut o.y), "sums(Y, 'alpha * y')"),
        ("rot_real", |b, o| b.rot_real(o.alpha(), o.beta(), &mut o.x, &mut o.y), "sums(Y, 'alpha * y - beta * x')"),
        ("copy", |b, o| b.copy(&o.x, &mut o.y), "np.testing.assert_equal(Y, x)"),
        ("swap", |b, o| b.swap(&mut o.x, &mut o.y), "np.testing.assert_equal(Y, x)"),
        ("gbmv", |b, o| b.gbmv(o.alpha(), Banded::new(&o.band, o.z.len(), 2), &o.z, o.beta(), &mut o.y),
            "sums(Y, 'by(alpha, times(part(a, banded), z)) + by(beta, y)', True)"),
        ("turned_gbmv", |b, o| b.gbmv(o.alpha(), Banded::new(&o.band, o.z.len(), 2).transpose(), &o.z, o.beta(), &mut o.y),
            "sums(Y, 'by(alpha, times(part(a, banded).T, z)) + by(beta, y)', True)"),
        ("symv", |b, o| b.symv(o.alpha(), S::lower(&o.a), &o.z, o.beta(), &mut o.y), "sums(Y, 'by(alpha, symmetric(a) @ z) + by(beta, y)')"),
        ("upper_symv", |b, o| b.symv(o.alpha(), S::upper(&o.a), &o.z, o.beta(), &mut o.y), "sums(Y, 'by(alpha, symmetric(a.T) @ z) + by(beta, y)')"),
        ("hemv", |b, o| b.hemv(o.alpha(), H::lower(&o.a), &o.z, o.beta(), &mut o.y), "sums(Y, 'by(alpha, hermitian(a) @ z) + by(beta, y)')"),
        ("hbmv", |b, o| b.hemv(o.alpha(), H::lower(Band(&o.band)), &o.z, o.beta(), &mut o.y),
            "sums(Y, 'by(alpha, times(hermitian(part(a, banded)), z)) + by(beta, y)', True)"),
        ("hpmv", |b, o| b.hemv(o.alpha(), H::lower(Packed(&o.packed)), &o.z, o.beta(), &mut o.y), "sums(Y, 'by(alpha, hermitian(a) @ z) + by(beta, y)')"),
        ("trmv", |b, o| b.trmv(L::lower(&o.a), &mut o.y), "sums(Y, 'times(part(a, lower), y)', True)"),
        ("turned_trmv", |b, o| b.trmv(L::lower(&o.a).transpose(), &mut o.y), "sums(Y, 'times(part(a, lower).T, y)', True)"),
        ("tbmv", |b, o| b.trmv(L::lower(Band(&o.band)), &mut o.y), "sums(Y, 'times(part(a, banded), y)', True)"),
        ("tpmv", |b, o| b.trmv(L::lower(Packed(&o.packed)), &mut o.y), "sums(Y, 'times(part(a, lower), y)', True)"),
        ("trsv", |b, o| b.trsv(L::lower(&o.a), &mut o.y), "solves(Y, a, y)"),
        ("tbsv", |b, o| b.trsv(L::lower(Band(&o.band)), &mut o.y), "solves(Y, part(a, banded), y)"),
        ("tpsv", |b, o| b.trsv(L::lower(Packed(&o.packed)), &mut o.y), "solves(Y, a, y)"),
        ("ger", |b, o| b.ger(o.alpha(), &o.x, &o.z, &mut o.s), "sums(S, 'by(alpha, np.outer(x, z)) + s')"),
        ("gerc", |b, o| b.gerc(o.alpha(), &o.x, &o.z, &mut o.s), "sums(S, 'by(alpha, np.outer(x, z.conj())) + s')"),
        ("syr", |b, o| b.syr(o.alpha(), &o.x, S::lower(&mut o.s)), "sums(S, 'part(by(alpha, np.outer(x, x)), lower) + s')"),
        ("spr", |b, o| b.syr(o.alpha(), &o.x, S::lower(Packed(&mut o.half))), "sums(H, 'part(by(alpha, np.outer(x, x)), lower) + s')"),
        ("her", |b, o| b.her(o.alpha(), &o.x, H::lower(&mut o.s)), "sums(S, 'part(by(alpha, np.outer(x, x.conj())), lower) + s')"),
        ("hpr", |b, o| b.her(o.alpha(), &o.x, H::lower(Packed(&mut o.half))), "sums(H, 'part(by(alpha, np.outer(x, x.conj())), lower) + s')"),
        ("syr2", |b, o| b.syr2(o.alpha(), &o.x, &o.z, S::lower(&mut o.s)), "sums(S, 'part(by(alpha, np.outer(x, z) + np.outer(z, x)), lower) + s')"),
        ("her2", |b, o| b.her2(o.alpha(), &o.x, &o.z, H::lower(&mut o.s)),
            "sums(S, 'part(by(alpha, np.outer(x, z.conj()) + np.outer(z, x.conj())), lower) + s')"),
        ("hpr2", |b, o| b.her2(o.alpha(), &o.x, &o.z, H::lower(Packed(&mut o.half))),
            "sums(H, 'part(by(alpha, np.outer(x, z.conj()) + np.outer(z, x.conj())), lower) + s')"),
        ("symm", |b, o| b.symm(Left, o.alpha(), S::lower(&o.a), &o.q, o.beta(), &mut o.c), "sums(C, 'by(alpha, symmetric(a) @ q) + by(beta, c)')"),
        ("hemm", |b, o| b.hemm(Left, o.alpha(), H::lower(&o.a), &o.q, o.beta(), &mut o.c), "sums(C, 'by(alpha, hermitian(a) @ q) + by(beta, c)')"),
        ("syrk", |b, o| b.syrk(o.alpha(), &o.p, o.beta(), S::lower(&mut o.s)), "sums(S, 'update(p @ p.T)')"),
        ("herk", |b, o| b.herk(o.alpha(), &o.p, o.beta(), H::lower(&mut o.s)), "sums(S, 'update(p @ p.conj().T)')"),
        ("syr2k", |b, o| b.syr2k(o.alpha(), &o.p, &o.q, o.beta(), S::lower(&mut o.s)), "sums(S, 'update(p @ q.T + q @ p.T)')"),
        ("her2k", |b, o| b.her2k(o.alpha(), &o.p, &o.q, o.beta(), H::lower(&mut o.s)), "sums(S, 'update(p @ q.conj().T + q @ p.conj().T)')"),
        ("syrkx", |b, o| b.syrkx(o.alpha(), &o.p, &o.p, o.beta(), S::lower(&mut o.s)), "sums(S, 'update(p @ p.T)')"),
        ("herkx", |b, o| b.herkx(o.alpha(), &o.p, &o.p, o.beta(), H::lower(&mut o.s)), "sums(S, 'update(p @ p.conj().T)')"),
        ("gemmt", |b, o| b.gemmt(o.alpha(), &o.p, adjoint(&o.q), o.beta(), S::lower(&mut o.s)), "sums(S, 'update(p @ q.conj().T)')"),
        ("trmm", |b, o| b.trmm(Left, o.alpha(), L::lower(&o.a), &o.q, &mut o.c), "sums(C, 'by(alpha, times(part(a, lower), q))', True)"),
        ("trsm", |b, o| b.trsm(Left, o.alpha(), L::lower(&o.a), &mut o.c), "solves(C, a if alpha else np.eye(n), by(alpha, c))"),
        ("trtri", |b, o| b.trtri(L::lower(&o.a), &mut o.s), "solves(S, a, np.eye(n)); assert not S[~lower].any()"),
        ("geam", |b, o| b.geam(o.alpha(), &o.p, o.beta(), o.a.slice(.., ..THIN)?, &mut o.c), "sums(C, 'by(alpha, p) + by(beta, a[:, :3])')"),
        ("dgmm", |b, o| b.dgmm(Left, &o.z, &o.p, &mut o.c), "sums(C, 'z[:, None] * p')"),
    ]
}

#[rustfmt::skip]
fn of_reals<T: Real + Value>() -> Vec<Row<T>> {
    vec![
        ("rotm", |b, o| b.rotm(&b.stream().upload(&[-1.0, 0.5, 0.25, 2.0, 0.75].map(T::narrow))?, &mut o.x, &mut o.y), "sums(Y, 'x / 4 + 0.75 * y')"),
        ("min_plus", |b, o| b.min_plus(o.alpha(), &o.a, &o.q, o.beta(), &mut o.c),
            "least(C, by(alpha, a)[:, :, None] + by(alpha, q), by(beta, c))"),
        ("plus_min", |b, o| b.plus_min(o.alpha(), &o.a, &o.q, o.beta(), &mut o.c),
            "total(C, np.fmin(by(alpha, a)[:, :, None], by(alpha, q)), by(beta, c))"),
    ]
}

/// Judges `routine` on vectors of each family, whole, unaligned, strided and backwards.
fn measures<T: Value>(routine: impl Fn(&Blas, hip::VectorView<'_, T>, &[T]) -> Outcome) -> Outcome {
    let ((stream, blas), mut failures) = (start()?, Vec::new());
    let sizes = SIZES.into_iter().cycle();
    let long = [(Values::Mixed, 40_000), (Values::NaN, 40_001)];
    for (case, (values, n)) in Values::all().zip(sizes).chain(long).enumerate() {
        let x = values.array::<T, _>(n, 1).to_vec();
        let on_device = Vector::from(stream.upload(&x)?);
        let (view, x) = match case % 4 {
            0 => (on_device.view(), x),
            1 => (on_device.view().narrow(0, 1..)?, x[1..].to_vec()),
            2 => (
                on_device.view().step_by(0, 2)?,
                x.into_iter().step_by(2).collect(),
            ),
            _ => (on_device.view().flip(0)?, x.into_iter().rev().collect()),
        };
        gather(&mut failures, (values, n), routine(&blas, view, &x))?;
    }
    report(&failures)
}

fn nrm2<T: Float<Real: Value> + Value>() -> Outcome {
    measures::<T>(|blas, view, x| {
        numpy!(norm = Array1::from(vec![blas.nrm2(view)?]), x, eps = T::Accumulator::UNIT_ROUNDOFF; "
            want = np.linalg.norm(x)
            close(norm[0], want, 32 * eps * want)")
    })
}

fn magnitudes<T: Field<Real: Value> + Value>() -> Outcome {
    measures::<T>(|blas, view, x| {
        let found = Vec::from_iter([blas.iamax(view)?, blas.iamin(view)?].into_iter().flatten());
        numpy!(x, found, total = Array1::from(vec![blas.asum(view)?]); "
            sizes = abs(x.real) + abs(x.imag)
            close(total[0], sizes.sum(), len(x) * u * sizes.sum())
            for at, want in zip(found, [np.argmax(sizes), np.argmin(sizes)], strict=True):
                tied = np.iscomplexobj(x) and 0 < abs(sizes[at] - sizes[want]) <= 2 * u * sizes[want]
                assert at == want or tied, (at, want)")
    })
}

/// A batch with every pair of families, `count` values of each, as operands of one element.
fn pairs<T: Value>(stream: &Stream, seed: u64) -> hip::Result<[(Vec<T>, Matrix<T>); 2]> {
    let some = Vec::from_iter(Values::all().flat_map(|it| it.array::<T, _>(2, seed)));
    let first = some.iter().flat_map(|&it| vec![it; some.len()]).collect();
    let column =
        |it: Vec<T>| Matrix::from_slice(stream, [it.len(), 1], &it).map(|column| (it, column));
    Ok([column(first)?, column(some.repeat(some.len()))?])
}

fn rotg<T: Field<Real: Value> + Value>() -> Outcome {
    let (stream, blas) = start()?;
    let [(a, mut r), (b, mut z)] = pairs::<T>(&stream, 1)?;
    let (mut c, mut s) = (
        Matrix::zeros(&stream, a.len(), 1)?,
        Matrix::zeros(&stream, a.len(), 1)?,
    );
    blas.rotg(&mut r, &mut z, &mut c, &mut s)?;
    let ([r, s], c) = (
        [stream.download(&r)?, stream.download(&s)?],
        stream.download(&c)?,
    );
    numpy!(r, c, s, a, b; "
        norm = np.hypot(abs(a), abs(b))
        assert not np.isfinite(r[~np.isfinite(norm)]).any()
        r, c, s, a, b, norm = (it[np.isfinite(norm)] for it in (r, c, s, a, b, norm))
        lead = np.where((abs(a) > abs(b)) | np.iscomplexobj(a) & (a != 0), a, b)
        sign = np.where(norm == 0, 1, lead / abs(lead))
        close(r, sign * norm, 8 * u * norm)
        close(c, np.where(norm == 0, 1, (a / sign).real / norm), 8 * u * abs(c))
        close(s, np.where(norm == 0, 0, sign * b.conj() / norm), 8 * u * abs(s) + smallest)")
}

/// The matrix must take the weighted vector to its norm and zero, and keep the weights' metric.
fn rotmg<T: Real + Value>() -> Outcome {
    let (stream, blas) = start()?;
    let [(d1, _), (d2, _)] = pairs::<T>(&stream, 2)?;
    let [(mut x, _), (mut y, _)] = pairs::<T>(&stream, 3)?;
    x.rotate_left(101);
    y.rotate_left(7);
    let weight =
        |all: Vec<T>| Vec::from_iter(all.into_iter().map(|it| T::narrow(it.widen().norm())));
    let mut inputs = [weight(d1), weight(d2), x, y];
    for (all, first) in inputs.iter_mut().zip([4e16, 1e16, 1.0, 1.0]) {
        all.push(T::narrow(first));
    }
    let column = |it: &Vec<T>| Matrix::from_slice(&stream, [it.len(), 1], it);
    let [d1, d2, x, y] = &inputs;
    let (mut e1, mut e2, mut r) = (column(d1)?, column(d2)?, column(x)?);
    let mut h = Matrix::<T>::zeros(&stream, x.len(), 5)?;
    blas.rotmg(&mut e1, &mut e2, &mut r, &column(y)?, &mut h)?;
    let [e1, e2, r, h] = [e1, e2, r, h].map(|it| stream.download(&it));
    numpy!(r = r?, e1 = e1?, e2 = e2?, h = h?, d1, d2, x, y; "
        finite = np.isfinite(d1 + d2 + x + y)
        assert np.isnan(r[~finite]).all()
        r, e1, e2, h, d1, d2, x, y = (it[finite] for it in (r, e1, e2, h.reshape(-1, 5), d1, d2, x, y))
        assert (h[h[:, 0] == 0][:, [1, 4]] == 1).all() and (h[h[:, 0] == 1][:, [2, 3]] == [-1, 1]).all()
        for e in e1[h[:, 0] != -2], e2[h[:, 0] != -2]:
            assert ((e == 0) | (2.0**-24 < e) & (e < 2.0**24)).all()
        norm, slack = np.sqrt(d1 * x * x + d2 * y * y), 4096 * smallest * (1 + abs(x) + abs(y))
        close(np.sqrt(e2) * (h[:, 2] * x + h[:, 4] * y), 0 * x, 8 * u * norm + slack)
        close(r, h[:, 1] * x + h[:, 3] * y, 8 * u * abs(h[:, 1] * x + h[:, 3] * y) + slack)
        close(e1 * h[:, 1] ** 2 + e2 * h[:, 2] ** 2, d1, 16 * u * d1)
        close(e1 * h[:, 3] ** 2 + e2 * h[:, 4] ** 2, d2, 16 * u * d2)")
}

/// Inputs on which rocBLAS itself is wrong.
fn known_failures() -> Outcome {
    let (stream, blas) = start()?;
    let norms = [[3e19f32, 4e19], [3e-25, 4e-25]].map(|x| blas.nrm2(&stream.upload(&x)?));
    let [large, small] = norms;
    assert!((large? / 5e19 - 1.0).abs() < 3e-7 && (small? / 5e-25 - 1.0).abs() < 3e-7);
    let halves = stream.upload(&[300.0, 400.0].map(f16::from_f32))?;
    assert_eq!(blas.nrm2(&halves)?.to_f32(), 500.0);

    let one = |x: f64| by_columns(&stream, &array![[x]]);
    let mut c = one(f64::INFINITY)?;
    blas.min_plus(1.0, &one(16_777_217.0)?, &one(0.0)?, 1.0, &mut c)?;
    assert_eq!(stream.download(&c)?, [16_777_217.0]);
    Ok(())
}

pub(crate) fn tests() -> Vec<Test> {
    fn rows<T: Value, C: Value>(rows: Vec<Row<T, C>>, types: &str) -> Vec<Test> {
        let test =
            |row: Row<T, C>| Test::new(format!("hard::{}::{types}", row.0), move || check(&row));
        let is_new = |row: &Row<T, C>| T::is_complex() || !COMPLEX.split(' ').any(|it| it == row.0);
        rows.into_iter().filter(is_new).map(test).collect()
    }
    let mut tests = vec![Test::new("rows::norms_and_min_plus", known_failures)];
    macro_rules! add {
        ($($table:ident $(alone $function:ident)*: $types:tt;)*) => {$(
            add!(@table $table $types);
            $(add!(@function $function $types);)*
        )*};
        (@table $table:ident [$(($($type:ident),*))*]) => {
            $(tests.extend(rows($table::<$($type),*>(), &[$(stringify!($type)),*].join("_")));)*
        };
        (@function $function:ident [$(($type:ident))*]) => {
            $(tests.push(Test::new(concat!("hard::", stringify!($function), "::", stringify!($type)), $function::<$type>));)*
        };
    }
    add! {
        of_products: [(f32, f32) (f64, f64) (c32, c32) (c64, c64) (f16, f16) (f16, f32) (bf16, bf16) (bf16, f32)];
        of_floats alone nrm2: [(f16) (bf16) (f32) (f64) (c32) (c64)];
        of_fields alone magnitudes alone rotg: [(f32) (f64) (c32) (c64)];
        of_reals alone rotmg: [(f32) (f64)];
    }
    tests
}
