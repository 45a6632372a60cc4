//! Routines on a matrix and vectors.

use hip::{Order, bf16, f16};
use ndarray::{Array2, ArrayView2, Ix2};
use rocblas::{Band, Banded, Field, Matrices, Multiply, Packed, Triangular, adjoint};
use rocm_core::{Platform, platform};
use rocm_reference::blas::{self as reference, Triangle};
use rocm_reference::rounding::gamma;
use rocm_reference::{Expected, Scalar};

use crate::data::{Data, Draft, Value, c32, c64, half};
use crate::trial::{Trial, routines};

routines! {
    2;
    gemv: [(f32, f32) (f64, f64) (c32, c32) (c64, c64) (f16, f16) (f16, f32) (bf16, bf16) (bf16, f32)];
    gbmv symv hemv hbmv hpmv trmv tbmv tpmv trsv tbsv tpsv: field;
    ger gerc syr spr her hpr syr2 her2 hpr2: field;
    sbmv spmv spr2: real;
}

const COLUMNS: Order = Order::ColumnMajor;

/// A general input that may be given as the adjoint of what is stored.
pub(crate) struct Input<T>(Data<T>, bool);

impl<T: Value> Input<T> {
    /// A complex adjoint is stored in `adjoint_order`, if that is given.
    pub(crate) fn new(
        t: &Trial<'_>,
        rows: usize,
        columns: usize,
        adjoint_order: Option<Order>,
    ) -> Self {
        let (is_adjoint, order) = (t.below(3) == 0, t.order());
        let order = adjoint_order
            .filter(|_| is_adjoint && T::is_complex())
            .unwrap_or(order);
        Self::stored(t, (rows, columns), order, is_adjoint)
    }

    pub(crate) fn stored(
        t: &Trial<'_>,
        (rows, columns): (usize, usize),
        order: Order,
        is_adjoint: bool,
    ) -> Self {
        let (rows, columns) = if is_adjoint {
            (columns, rows)
        } else {
            (rows, columns)
        };
        Self(t.matrix(rows, columns, order).input(), is_adjoint)
    }

    pub(crate) fn get(&self) -> Matrices<'_, T> {
        if self.1 {
            adjoint(self.0.matrices())
        } else {
            self.0.matrices()
        }
    }

    pub(crate) fn at(&self, item: usize) -> Array2<T> {
        transformed(self.0.at(item), if self.1 { Op::Adjoint } else { Op::None })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Op {
    None,
    Transpose,
    Adjoint,
}

impl Op {
    pub(crate) fn any(t: &Trial<'_>) -> Self {
        [Self::None, Self::Transpose, Self::Adjoint][t.below(3)]
    }
}

fn transformed<T: Value>(a: ArrayView2<'_, T>, op: Op) -> Array2<T> {
    match op {
        Op::None => a.to_owned(),
        Op::Transpose => a.t().to_owned(),
        Op::Adjoint => reference::conjugate(a.t()),
    }
}

fn gemv<T: Multiply<C, Factor: Value> + Value, C: Value>(t: &Trial<'_>) -> Option<()> {
    let (alpha, beta) = (t.factor::<T::Factor>(), t.factor::<T::Factor>());
    let (a, x) = (
        Input::<T>::new(t, t.m(), t.n(), None),
        t.vector(t.n()).input(),
    );
    let mut y = t.vector::<C>(t.m()).times(&beta).output();
    t.run(&mut |blas| {
        blas.gemv(
            alpha.get(),
            a.get(),
            x.vectors(),
            beta.get(),
            y.vectors_mut(),
        )
    })?;
    y.check(t, &|i| {
        let expected = reference::gemv(alpha.value, &a.at(i), x.column(i), beta.value, y.column(i));
        // rocBLAS rounds beta y to bf16, the one type that is this coarse, before it adds.
        let on_amd = platform::current().unwrap().platform() == Platform::Amd;
        let rounding = f64::from(on_amd && C::UNIT_ROUNDOFF > 1e-3) * gamma::<C>(1);
        // Where beta is zero, y is NaN and the product does not count.
        let products = y
            .column(i)
            .mapv(|y| (beta.value.widen() * y.widen()).norm().max(0.0));
        let bounds = products * rounding * (1.0 + gamma::<C>(1)) + expected.bounds();
        Expected::new(expected.values().to_owned(), bounds)
    })
}

fn gbmv<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    let (alpha, beta, op) = (t.factor::<T>(), t.factor::<T>(), Op::any(t));
    let (below, above, m) = (t.below(4), t.below(4), t.m());
    let outside = |(row, j): (usize, usize)| !(above..m + above).contains(&(row + j));
    let a = t
        .matrix::<T>(below + above + 1, t.n(), COLUMNS)
        .hide(&outside)
        .input();
    let (x, y) = if op == Op::None {
        (t.n(), t.m())
    } else {
        (t.m(), t.n())
    };
    let (x, mut y) = (t.vector(x).input(), t.vector(y).times(&beta).output());
    t.run(&mut |blas| {
        let band = Banded::new(a.matrices(), m, below);
        let band = match op {
            Op::None => band,
            Op::Transpose => band.transpose(),
            Op::Adjoint => band.adjoint(),
        };
        blas.gbmv(alpha.get(), band, x.vectors(), beta.get(), y.vectors_mut())
    })?;
    let a = |i| transformed(reference::banded(a.at(i), m, below).view(), op);
    y.check(t, &|i| {
        reference::gemv(alpha.value, &a(i), x.column(i), beta.value, y.column(i))
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    Full,
    Band,
    Packed,
}

/// One triangle of a matrix, in some storage.
pub(crate) struct Half<T> {
    pub(crate) data: Data<T>,
    pub(crate) half: Triangle,
    storage: Storage,
    n: usize,
}

impl<T: Value> Half<T> {
    /// `edit` sees the row and column of each element of the triangle, and the rest is hidden.
    pub(crate) fn new(
        t: &Trial<'_>,
        (storage, order, n): (Storage, Order, usize),
        upload: fn(Draft<'_, T>) -> Data<T>,
        edit: &dyn Fn((usize, usize), c64) -> c64,
    ) -> Self {
        let (half, width) = (t.half(), t.below(5));
        let draft = match storage {
            Storage::Full => t.matrix(t.size(n), t.size(n), order).edit(edit).half(half),
            Storage::Band => {
                let above = if half == Triangle::Upper { width } else { 0 };
                let row =
                    |(row, j): (usize, usize)| (row + j).checked_sub(above).filter(|&i| i < n);
                let draft = t
                    .matrix(width + 1, t.size(n), COLUMNS)
                    .hide(&|at| row(at).is_none());
                draft.edit(&|at, x| row(at).map_or(x, |i| edit((i, at.1), x)))
            }
            Storage::Packed => {
                let (positions, len) = (packed(n, half), t.size(n * (n + 1) / 2));
                t.forward(len, 1)
                    .edit(&|(row, _), x| positions.get(row).map_or(x, |&at| edit(at, x)))
            }
        };
        Self {
            data: upload(draft),
            half,
            storage,
            n,
        }
    }

    /// An item as a full matrix, of which only the triangle means anything.
    pub(crate) fn at(&self, item: usize) -> Array2<T> {
        let (stored, n) = (self.data.at(item), self.n);
        match (self.storage, self.half) {
            (Storage::Full, _) => stored.to_owned(),
            (Storage::Band, Triangle::Upper) => reference::banded(stored, n, 0),
            (Storage::Band, Triangle::Lower) => reference::banded(stored, n, stored.nrows() - 1),
            (Storage::Packed, _) => {
                let mut full = Array2::default((n, n));
                std::iter::zip(packed(n, self.half), stored).for_each(|(at, &x)| full[at] = x);
                full
            }
        }
    }

    pub(crate) fn mirrored(&self, item: usize, hermitian: bool) -> Array2<T> {
        match hermitian {
            true => reference::hermitian(&self.at(item), self.half),
            false => reference::symmetric(&self.at(item), self.half),
        }
    }

    /// Checks that the triangle of each item is as `updated` says, and the rest as it was.
    pub(crate) fn check(
        &self,
        t: &Trial<'_>,
        updated: &dyn Fn(usize) -> Expected<Ix2>,
    ) -> Option<()> {
        if self.storage == Storage::Full {
            return self.data.check(t, &|i| {
                reference::within(&updated(i), self.half, self.data.at(i))
            });
        }
        self.data.check(t, &|i| {
            let (all, half) = (updated(i), self.half);
            Expected::new(
                reference::packed_storage(all.values(), half),
                reference::packed_storage(all.bounds(), half),
            )
        })
    }
}

fn packed(n: usize, half: Triangle) -> Vec<(usize, usize)> {
    let all = (0..n).flat_map(|j| (0..n).map(move |i| (i, j)));
    all.filter(|&at| half.contains(at)).collect()
}

pub(crate) fn real_diagonal(hermitian: bool) -> impl Fn((usize, usize), c64) -> c64 {
    move |(i, j), x| if hermitian && i == j { x.re.into() } else { x }
}

/// A triangular matrix whose diagonal dominates, so that its solutions have tight bounds.
pub(crate) struct Triangles<T> {
    pub(crate) stored: Half<T>,
    unit: bool,
    op: Op,
}

impl<T: Value> Triangles<T> {
    pub(crate) fn new(t: &Trial<'_>, shape: (Storage, Order, usize), op: Op) -> Self {
        let (unit, n) = (t.below(3) == 0, shape.2 as f64);
        // A diagonal this large is solved by our own kernel.
        let extreme = 2f64.powi(if T::LARGEST > 1e39 { 502 } else { 62 });
        let scale = if !unit && t.below(3) == 0 {
            extreme
        } else {
            1.0
        };
        let edit = |(i, j), x: c64| match i == j {
            true if unit => T::nan().widen(),
            true => (x + x.re.signum()) * scale,
            false => x * scale / (n + 1.0),
        };
        Self {
            stored: Half::new(t, shape, |it| it.input(), &edit),
            unit,
            op,
        }
    }

    pub(crate) fn of<A>(&self, operand: A) -> Triangular<A> {
        let a = half!(Triangular, self.stored.half, operand);
        let a = if self.unit { a.unit_diagonal() } else { a };
        match self.op {
            Op::None => a,
            Op::Transpose => a.transpose(),
            Op::Adjoint => a.adjoint(),
        }
    }

    pub(crate) fn at(&self, item: usize) -> Array2<T> {
        let a = reference::triangular(&self.stored.at(item), self.stored.half, self.unit);
        transformed(a.view(), self.op)
    }

    /// `alpha a⁻¹ b`, with the transpose of `a` if `flip` is set.
    pub(crate) fn solve(
        &self,
        item: usize,
        flip: bool,
        alpha: T,
        b: ArrayView2<'_, T>,
    ) -> Expected<Ix2> {
        let upper = (self.stored.half == Triangle::Upper) ^ (self.op != Op::None) ^ flip;
        let a = if flip {
            self.at(item).reversed_axes()
        } else {
            self.at(item)
        };
        reference::trsm(
            alpha,
            &a,
            if upper {
                Triangle::Upper
            } else {
                Triangle::Lower
            },
            b,
        )
    }
}

fn mirrored_product<T: Field + Value>(
    t: &Trial<'_>,
    storage: Storage,
    hermitian: bool,
) -> Option<()> {
    let (alpha, beta) = (t.factor::<T>(), t.factor::<T>());
    let shape = (
        storage,
        t.order_unless(hermitian && T::is_complex(), COLUMNS),
        t.sizes[1],
    );
    let a = Half::<T>::new(t, shape, |it| it.input(), &|_, x| x);
    let (x, mut y) = (
        t.vector(t.n()).input(),
        t.vector(t.n()).times(&beta).output(),
    );
    t.run(&mut |blas| {
        let (alpha, x, beta, y) = (alpha.get(), x.vectors(), beta.get(), y.vectors_mut());
        macro_rules! with {
            ($a:expr) => {
                match hermitian {
                    true => blas.hemv(alpha, half!(Hermitian, a.half, $a), x, beta, y),
                    false => blas.symv(alpha, half!(Symmetric, a.half, $a), x, beta, y),
                }
            };
        }
        match storage {
            Storage::Full => with!(a.data.matrices()),
            Storage::Band => with!(Band(a.data.matrices())),
            Storage::Packed => with!(Packed(a.data.vectors())),
        }
    })?;
    y.check(t, &|i| {
        reference::gemv(
            alpha.value,
            &a.mirrored(i, hermitian),
            x.column(i),
            beta.value,
            y.column(i),
        )
    })
}

fn triangular<T: Field + Value>(t: &Trial<'_>, storage: Storage, solve: bool) -> Option<()> {
    let op = Op::any(t);
    let order = t.order_unless(op == Op::Adjoint && T::is_complex(), COLUMNS);
    let (a, mut x) = (
        Triangles::<T>::new(t, (storage, order, t.sizes[1]), op),
        t.vector(t.n()).output(),
    );
    t.run(
        &mut |blas| match (storage, &a.stored.data, x.vectors_mut()) {
            (Storage::Full, data, x) if solve => blas.trsv(a.of(data.matrices()), x),
            (Storage::Band, data, x) if solve => blas.trsv(a.of(Band(data.matrices())), x),
            (Storage::Packed, data, x) if solve => blas.trsv(a.of(Packed(data.vectors())), x),
            (Storage::Full, data, x) => blas.trmv(a.of(data.matrices()), x),
            (Storage::Band, data, x) => blas.trmv(a.of(Band(data.matrices())), x),
            (Storage::Packed, data, x) => blas.trmv(a.of(Packed(data.vectors())), x),
        },
    )?;
    x.check(t, &|i| match solve {
        true => a.solve(i, false, T::narrow(1.0), x.at(i)),
        false => rocm_reference::gemm(1.0, &a.at(i), x.at(i), 0.0, x.at(i)),
    })
}

fn outer<T: Field + Value>(t: &Trial<'_>, conjugate: bool) -> Option<()> {
    let (alpha, x, y) = (
        t.factor::<T>(),
        t.vector::<T>(t.m()).input(),
        t.vector(t.n()).input(),
    );
    let mut a = t
        .matrix(
            t.m(),
            t.n(),
            t.order_unless(conjugate && T::is_complex(), COLUMNS),
        )
        .output();
    t.run(&mut |blas| match conjugate {
        true => blas.gerc(alpha.get(), x.vectors(), y.vectors(), a.matrices_mut()),
        false => blas.ger(alpha.get(), x.vectors(), y.vectors(), a.matrices_mut()),
    })?;
    a.check(t, &|i| {
        reference::ger(
            alpha.value,
            x.column(i),
            across(y.at(i), conjugate).row(0),
            a.at(i),
        )
    })
}

/// The transpose, or the adjoint.
pub(crate) fn across<T: Value>(a: ArrayView2<'_, T>, conjugate: bool) -> Array2<T> {
    transformed(
        a,
        if conjugate {
            Op::Adjoint
        } else {
            Op::Transpose
        },
    )
}

fn update<T: Field<Real: Value> + Value>(
    t: &Trial<'_>,
    storage: Storage,
    hermitian: bool,
    rank: u8,
) -> Option<()> {
    let real = (hermitian && rank == 1).then(|| t.factor::<T::Real>());
    let alpha = real.is_none().then(|| t.factor::<T>());
    let (x, y) = (
        t.vector::<T>(t.n()).input(),
        (rank == 2).then(|| t.vector::<T>(t.n()).input()),
    );
    let shape = (
        storage,
        t.order_unless(hermitian && T::is_complex(), COLUMNS),
        t.sizes[1],
    );
    let mut a = Half::<T>::new(t, shape, |it| it.output(), &real_diagonal(hermitian));
    t.run(&mut |blas| {
        let (x, half) = (x.vectors(), a.half);
        macro_rules! with {
            ($a:expr) => {
                match (&alpha, &y) {
                    (None, _) => {
                        blas.her(real.as_ref().unwrap().get(), x, half!(Hermitian, half, $a))
                    }
                    (Some(alpha), None) => blas.syr(alpha.get(), x, half!(Symmetric, half, $a)),
                    (Some(alpha), Some(y)) if hermitian => {
                        blas.her2(alpha.get(), x, y.vectors(), half!(Hermitian, half, $a))
                    }
                    (Some(alpha), Some(y)) => {
                        blas.syr2(alpha.get(), x, y.vectors(), half!(Symmetric, half, $a))
                    }
                }
            };
        }
        match storage {
            Storage::Full => with!(a.data.matrices_mut()),
            _ => with!(Packed(a.data.vectors_mut())),
        }
    })?;
    let alpha = alpha
        .map(|it| it.value.widen())
        .or(real.map(|it| it.value.widen()))?;
    a.check(t, &|i| match &y {
        Some(y) => reference::rank2(hermitian, alpha, x.at(i), y.at(i), 1.0, &a.at(i)),
        None => reference::ger(
            alpha,
            x.column(i),
            across(x.at(i), hermitian).row(0),
            &a.at(i),
        ),
    })
}

/// Names the variants of a test.
macro_rules! variants {
    ($($name:ident = $test:ident($($argument:expr),*);)*) => {$(
        fn $name<T: Field<Real: Value> + Value>(t: &Trial<'_>) -> Option<()> {
            $test::<T>(t, $($argument),*)
        }
    )*};
}
pub(crate) use variants;

variants! {
    symv = mirrored_product(Storage::Full, false);
    sbmv = mirrored_product(Storage::Band, false);
    spmv = mirrored_product(Storage::Packed, false);
    hemv = mirrored_product(Storage::Full, true);
    hbmv = mirrored_product(Storage::Band, true);
    hpmv = mirrored_product(Storage::Packed, true);
    trmv = triangular(Storage::Full, false);
    tbmv = triangular(Storage::Band, false);
    tpmv = triangular(Storage::Packed, false);
    trsv = triangular(Storage::Full, true);
    tbsv = triangular(Storage::Band, true);
    tpsv = triangular(Storage::Packed, true);
    ger = outer(false);
    gerc = outer(true);
    syr = update(Storage::Full, false, 1);
    spr = update(Storage::Packed, false, 1);
    her = update(Storage::Full, true, 1);
    hpr = update(Storage::Packed, true, 1);
    syr2 = update(Storage::Full, false, 2);
    spr2 = update(Storage::Packed, false, 2);
    her2 = update(Storage::Full, true, 2);
    hpr2 = update(Storage::Packed, true, 2);
}
