//! Every routine on hard inputs, judged by NumPy.

use hip::{ErrorKind, Matrix, Platform, Result, Vector};
use ndarray::Array2;
use rocm_reference::hard::{SIZES, Structure, Values};
use rocm_reference::lapack::adjoint;
use rocsolver::{Determinant, Solver};
use testkit::{Outcome, Test, numpy};

use crate::support::{Tested, for_each_type, solver};

pub(crate) fn tests() -> Vec<Test> {
    for_each_type!("hard": lu, cholesky, qr, least_squares, eigen, svd)
}

#[derive(Clone, Copy, Debug)]
enum Family {
    Of(Values),
    With(Structure),
    /// The identity, and one element whose square is subnormal.
    Faint,
    /// Ones on the diagonal and minus ones above it: nearly singular, with no small pivot.
    Deceptive,
    /// Copies of Wilkinson's matrix, faintly joined, whose eigenvalues come in tight clusters.
    Clustered,
}

use Family::{Clustered, Deceptive, Faint, Of, With};

impl Family {
    fn matrix<T: Tested>(self, m: usize, n: usize) -> Array2<T> {
        let element = |(i, j): (usize, usize)| match self {
            Clustered if i == j => (i % 11).abs_diff(5) as f64 / 1024.0,
            Clustered if i.abs_diff(j) == 1 => [1e-9, 1e-3][(i.max(j) % 11).min(1)],
            _ if i == j => 1.0,
            Faint if (i, j) == (1, 0) => 2.7 * T::SMALLEST.sqrt(),
            Deceptive if i < j => -1.0,
            _ => 0.0,
        };
        match self {
            Of(values) => values.array((m, n), 1),
            With(structure) => structure.matrix(m, n, 1),
            _ => Array2::from_shape_fn((m, n), |at| T::narrow(element(at))),
        }
    }

    /// Right-hand sides that give solutions of ordinary size.
    fn sides<T: Tested>(self, m: usize) -> Array2<T> {
        match self {
            Of(it @ (Values::Large | Values::Small | Values::Largest | Values::Subnormal)) => it,
            _ => Values::Ordinary,
        }
        .array((m, 2), 2)
    }
}

/// Checks each family, and names all that fail. Only a real GPU has the time for every size.
fn each(more: &[(Family, usize)], check: impl Fn(&Solver, Family, usize) -> Outcome) -> Outcome {
    numpy!(unused = 0; "pass")?;
    let families = (Values::FINITE.map(Of).into_iter()).chain(Structure::all().map(With));
    let families = families.chain([Faint, Clustered]);
    let mut cases = Vec::from_iter(families.clone().zip([9, 6].into_iter().cycle()));
    cases.extend([(Of(Values::Largest), 1), (Of(Values::Subnormal), 1)]);
    cases.extend(more);
    if testkit::under_runner() {
        cases.extend([
            (Of(Values::Constant), 34),
            (With(Structure::RankDeficient), 33),
            (With(Structure::Zero), 66),
            (With(Structure::Permutation), 68),
            (Clustered, 44),
            (With(Structure::Identity), 130),
            (With(Structure::NeedsPivoting), 258),
        ]);
    } else if hip::platform::current()?.platform() != Platform::Cpu {
        cases.extend(families.flat_map(|family| SIZES.map(|size| (family, size))));
    }
    let solver = solver()?;
    let failure = |(family, n)| {
        let failure = check(&solver, family, n).err()?;
        Some(format!("{family:?} of {n}: {failure:?}"))
    };
    match Vec::from_iter(cases.into_iter().filter_map(failure)).join("\n") {
        failures if failures.is_empty() => Ok(()),
        failures => Err(failures.into()),
    }
}

/// `s` is `a` scaled for LAPACK. Each bound is `error` times a norm, plus `tiny`.
const PRELUDE: &str = "
    size = lambda x, axis=None: np.sqrt((abs(x) ** 2).sum(axis))
    norm, n = size(a), max(a.shape)
    s, error, tiny = double(a / (norm or 1)), 8 * (n + 4) * u, 4 * n * smallest
    is_regular = np.linalg.cond(double(a / (size(a, 0) + smallest))) * error < 1
    unitary = lambda q: close(q.conj().T @ q, np.eye(q.shape[1]), error)";

/// What `routine` writes to a matrix of this shape.
fn written<T: Tested>(
    solver: &Solver,
    [m, n]: [usize; 2],
    routine: impl FnOnce(&mut Matrix<T>) -> Result<()>,
) -> Result<Array2<T>> {
    let mut output = Matrix::zeros(solver.stream(), m, n)?;
    routine(&mut output)?;
    output.download(solver.stream())
}

/// Fails unless `a` deserves the `error`.
fn check_refusal<T: Tested>(a: &Array2<T>, error: hip::Error) -> Outcome {
    let overflows = match error.kind() {
        ErrorKind::Overflow => true,
        ErrorKind::Singular { .. } | ErrorKind::NotPositiveDefinite { .. } => false,
        _ => return Err(error.into()),
    };
    numpy!(a, overflows; format!("{PRELUDE}
    assert not is_regular or overflows and norm > largest, {:?}", error.to_string()))
}

/// Judges the solution for `b`, the inverse and the determinant of a square matrix.
fn check_square<T: Tested>(
    (solver, a, b): (&Solver, &Array2<T>, &Array2<T>),
    solve: impl FnOnce(&Matrix<T>, &mut Matrix<T>) -> Result<()>,
    invert: impl FnOnce(&mut Matrix<T>) -> Result<()>,
    determinant: Determinant<T>,
) -> Outcome {
    let (sides, n) = (Matrix::upload(solver.stream(), b)?, a.nrows());
    let x = match written(solver, [n, 2], |x| solve(&sides, x)) {
        Ok(x) => x,
        Err(error) => return check_refusal(a, error),
    };
    let (inverse, sign) = (written(solver, [n, n], invert)?, [determinant.sign()]);
    numpy!(a, b, x, inverse, sign, ln = determinant.ln_abs(); format!("{PRELUDE}
    columns = size(a, 0)
    condition = np.linalg.cond(double(a / columns))
    assert columns.all()
    for x, b in (x, b), (inverse, np.eye(n)):
        if np.isfinite(x).all():
            close(a @ x, b, error * (columns @ abs(x)) + tiny * (1 + norm))
        else:
            assert not is_regular or condition * size(b) / columns.min() > largest
    if is_regular:
        want = np.linalg.slogdet(double(a / columns))
        bound = condition * (error + tiny / columns.min())
        close(sign[0], want.sign, bound)
        close(ln, want.logabsdet + np.log(columns).sum(), bound + 1e-14 * abs(ln))"))
}

fn lu<T: Tested>() -> Outcome {
    each(&[], |solver, family, n| {
        let a = family.matrix::<T>(n, n);
        let it = match solver.lu(&Matrix::upload(solver.stream(), &a)?) {
            Ok(it) => it,
            Err(error) => return check_refusal(&a, error),
        };
        let lower = written(solver, [n, n], |l| it.l(l))?;
        let upper = written(solver, [n, n], |u| it.u(u))?;
        numpy!(a, lower, upper, rows = it.permutation(); format!("{PRELUDE}
    assert abs(np.r_[lower.real, lower.imag]).max() <= 2
    close(lower @ upper, a[rows], error * abs(lower) @ abs(upper) + tiny * (1 + size(a, 0)))"))?;
        let system = (solver, &a, &family.sides(n));
        check_square(
            system,
            |b, x| it.solve(b, x),
            |x| it.inverse(x),
            it.determinant()?,
        )
    })
}

/// The matrices are BᴴB, or for extreme values have a diagonal that outweighs the rest.
fn cholesky<T: Tested>() -> Outcome {
    each(&[], |solver, family, n| {
        let b = family.matrix::<T>(n, n).mapv(T::widen);
        let a = match family {
            Of(_) => Array2::from_shape_fn((n, n), |(i, j)| match i == j {
                true => b[[i, i]].re.abs().into(),
                false => {
                    (b[[i, i]].re.abs().sqrt() / (4 * n) as f64 * b[[j, j]].re.abs().sqrt()).into()
                }
            }),
            _ => adjoint(&b).dot(&b),
        };
        let a = a.mapv(T::narrow);
        let it = match solver.cholesky(&Matrix::upload(solver.stream(), &a)?) {
            Ok(it) => it,
            Err(error) => return check_refusal(&a, error),
        };
        numpy!(a, l = written(solver, [n, n], |l| it.l(l))?; format!("{PRELUDE}
    close(l @ l.conj().T, a, error * abs(l) @ abs(l).T + tiny)"))?;
        let system = (solver, &a, &family.sides(n));
        check_square(
            system,
            |b, x| it.solve(b, x),
            |x| it.inverse(x),
            it.determinant()?,
        )
    })
}

fn qr<T: Tested>() -> Outcome {
    let more = [(With(Structure::Diagonal), 66), (Of(Values::Constant), 25)];
    each(&more, |solver, family, n| {
        let a = family.matrix::<T>(n, n);
        let it = match solver.qr(&Matrix::upload(solver.stream(), &a)?) {
            Ok(it) => it,
            Err(error) => return check_refusal(&a, error),
        };
        let q = written(solver, [n, n], |q| it.q(q))?;
        let r = written(solver, [n, n], |r| it.r(r))?;
        let is_solved = written(solver, [n, n], |x| it.inverse(x)).is_ok();
        numpy!(a, q, r, is_solved; format!("{PRELUDE}
    unitary(q)
    close(q @ r, a, error * size(a, 0) + tiny)
    assert not is_solved or np.linalg.cond(double(a / size(a, 0))) < 1 / u"))?;
        let system = (solver, &a, &family.sides(n));
        check_square(
            system,
            |b, x| it.solve(b, x),
            |x| it.inverse(x),
            it.determinant()?,
        )
    })
}

/// A tall or a wide shape. For a very oblong one, the SVD starts with QR.
fn oblong(n: usize) -> [usize; 2] {
    [[n + 3, n], [n, n + 3], [2 * n, n], [n, 2 * n]][n % 4]
}

fn least_squares<T: Tested>() -> Outcome {
    let more = [(Deceptive, 60), (With(Structure::RankDeficient), 6)];
    // The CPU device's SVD of that size takes seconds.
    let more = &more[usize::from(T::IS_COMPLEX)..];
    each(more, |solver, family, n| {
        let [m, n] = if n == 60 { [n, n] } else { oblong(n) };
        let (a, b, stream) = (
            family.matrix::<T>(m, n),
            family.sides::<T>(m),
            solver.stream(),
        );
        let (matrix, sides) = (Matrix::upload(stream, &a)?, Matrix::upload(stream, &b)?);
        let mut x = Matrix::zeros(stream, n, 2)?;
        let rank = solver.least_squares_with_ranks(&matrix, &sides, &mut x, None)?[0];
        numpy!(x = x.download(stream)?, a, b, rank; format!("{PRELUDE}
    want, _, expected, values = np.linalg.lstsq(s, double(b / size(b)))
    assert rank == expected, (rank, expected)
    want, condition = want * size(b) / (norm or 1), values[0] / values[rank - 1] if rank else 0
    close(x, want, error * condition * (size(want) + condition * size(a @ want - b) / (norm or 1)))"))
    })
}

fn eigen<T: Tested>() -> Outcome {
    let more = [(With(Structure::Identity), 66), (Of(Values::Constant), 12)];
    each(&more, |solver, family, n| {
        let (a, stream) = (
            rocm_reference::lapack::hermitian(&family.matrix::<T>(n, n)),
            solver.stream(),
        );
        let matrix = Matrix::upload(stream, &a)?;
        let (mut values, mut alone) = (Vector::zeros(stream, n)?, Vector::zeros(stream, n)?);
        let vectors = match written(solver, [n, n], |it| solver.eigen(&matrix, &mut values, it)) {
            Err(error) if matches!(family, Of(Values::Largest)) => return check_refusal(&a, error),
            vectors => vectors?,
        };
        solver.eigenvalues(&matrix, &mut alone)?;
        let (values, alone) = (values.download(stream)?, alone.download(stream)?);
        numpy!(a, vectors, values, alone; format!("{PRELUDE}
    want = np.linalg.eigvalsh(s) * norm
    bound = error * abs(want).max() + tiny
    close(np.c_[values, alone], np.c_[want, want], bound)
    unitary(vectors)
    close(a @ vectors, vectors * values, bound)"))
    })
}

fn svd<T: Tested>() -> Outcome {
    let more = [
        (Of(Values::Constant), 12),
        (With(Structure::RankDeficient), 6),
    ];
    each(&more, |solver, family, k| {
        let ([m, n], stream) = (oblong(k), solver.stream());
        let a = family.matrix::<T>(m, n);
        let (matrix, mut vh) = (Matrix::upload(stream, &a)?, Matrix::zeros(stream, k, n)?);
        let (mut values, mut alone) = (Vector::zeros(stream, k)?, Vector::zeros(stream, k)?);
        let left = match written(solver, [m, m], |u| {
            solver.svd(&matrix, u, &mut values, &mut vh)
        }) {
            Err(error) if matches!(family, Of(Values::Largest)) => return check_refusal(&a, error),
            left => left?,
        };
        solver.singular_values(&matrix, &mut alone)?;
        let (values, alone) = (values.download(stream)?, alone.download(stream)?);
        numpy!(a, left, vh = vh.download(stream)?, values, alone; format!("{PRELUDE}
    want = np.linalg.svd(s, compute_uv=False) * norm
    bound = error * want[0] + tiny
    close(np.c_[values, alone], np.c_[want, want], bound)
    unitary(left), unitary(vh.T)
    close(left[:, :len(values)] * values @ vh, a, bound)"))
    })
}
