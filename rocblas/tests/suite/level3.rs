//! Routines on matrices.

use hip::{Order, bf16, f16};
use ndarray::{Array2, ArrayView2, Ix2};
use rocblas::{Field, Multiply, Real, Side};
use rocm_reference::{Expected, Scalar, blas as reference, gemm as product};

use crate::data::{Factor, Value, c32, c64, half};
use crate::level2::{Half, Input, Op, Storage, Triangles, across, real_diagonal, variants};
use crate::trial::{Trial, routines};

routines! {
    3;
    gemm: [(f32, f32) (f64, f64) (c32, c32) (c64, c64) (f16, f16) (f16, f32) (bf16, bf16) (bf16, f32)];
    gemm_copying_an_adjoint: [(c32, c32) (c64, c64)];
    gemmt symm hemm syrk herk syr2k her2k syrkx herkx trmm trsm trtri geam dgmm: field;
    min_plus plus_min: real;
}

fn gemm<T: Multiply<C, Factor: Value> + Value, C: Value>(t: &Trial<'_>) -> Option<()> {
    let order = t.order();
    let a = Input::new(t, t.m(), t.k(), Some(order));
    let b = Input::new(t, t.k(), t.n(), Some(order));
    multiply::<T, C>(t, [a, b], order)
}

/// One input is an adjoint that is stored in another order than the output, and one is anything.
fn gemm_copying_an_adjoint<T: Multiply<C, Factor: Value> + Value, C: Value>(
    t: &Trial<'_>,
) -> Option<()> {
    let mut orders = [Order::RowMajor, Order::ColumnMajor];
    orders.rotate_left(t.below(2));
    let input = |rows, columns, copied| match copied {
        true => Input::stored(t, (rows, columns), orders[0], true),
        false => Input::new(t, rows, columns, None),
    };
    let first = t.coin();
    let inputs = [input(t.m(), t.k(), first), input(t.k(), t.n(), !first)];
    multiply::<T, C>(t, inputs, orders[1])
}

fn multiply<T: Multiply<C, Factor: Value> + Value, C: Value>(
    t: &Trial<'_>,
    [a, b]: [Input<T>; 2],
    order: Order,
) -> Option<()> {
    let (alpha, beta) = (t.factor::<T::Factor>(), t.factor::<T::Factor>());
    let mut c = t.matrix::<C>(t.m(), t.n(), order).times(&beta).output();
    t.run(&mut |blas| blas.gemm(alpha.get(), a.get(), b.get(), beta.get(), c.matrices_mut()))?;
    c.check(t, &|i| {
        product(alpha.value, &a.at(i), &b.at(i), beta.value, c.at(i))
    })
}

/// A triangle of order n that is scaled by `beta`, and is NaN if that is zero.
fn target<T: Value>(t: &Trial<'_>, order: Order, hermitian: bool, beta: c64) -> Half<T> {
    let edit = |at, x| {
        if beta == c64::ZERO {
            T::nan().widen()
        } else {
            real_diagonal(hermitian)(at, x)
        }
    };
    Half::new(
        t,
        (Storage::Full, order, t.sizes[1]),
        |it| it.output(),
        &edit,
    )
}

fn gemmt<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    let (alpha, beta, order) = (t.factor::<T>(), t.factor::<T>(), t.order());
    let (a, b) = (
        Input::<T>::new(t, t.n(), t.k(), Some(order)),
        Input::new(t, t.k(), t.n(), Some(order)),
    );
    let mut c = target::<T>(t, order, false, beta.value.widen());
    t.run(&mut |blas| {
        blas.gemmt(
            alpha.get(),
            a.get(),
            b.get(),
            beta.get(),
            half!(Symmetric, c.half, c.data.matrices_mut()),
        )
    })?;
    c.check(t, &|i| {
        product(alpha.value, &a.at(i), &b.at(i), beta.value, &c.at(i))
    })
}

/// The order of a matrix that multiplies an m×n one from `side`.
fn meeting(t: &Trial<'_>, side: Side) -> usize {
    t.sizes[usize::from(side == Side::Right)]
}

fn sided<T: Value>(
    side: Side,
    [alpha, beta]: [T; 2],
    [a, b, c]: [ArrayView2<'_, T>; 3],
) -> Expected<Ix2> {
    match side {
        Side::Left => product(alpha, a, b, beta, c),
        Side::Right => product(alpha, b, a, beta, c),
    }
}

fn transposed(expected: &Expected<Ix2>) -> Expected<Ix2> {
    Expected::new(
        expected.values().t().to_owned(),
        expected.bounds().t().to_owned(),
    )
}

fn half_product<T: Field + Value>(t: &Trial<'_>, hermitian: bool) -> Option<()> {
    let (alpha, beta, side, order) = (t.factor::<T>(), t.factor::<T>(), t.side(), t.order());
    let shape = (
        Storage::Full,
        t.order_unless(hermitian && T::is_complex(), order),
        meeting(t, side),
    );
    let a = Half::<T>::new(t, shape, |it| it.input(), &|_, x| x);
    let b = t.matrix(t.m(), t.n(), order).input();
    let mut c = t.matrix(t.m(), t.n(), order).times(&beta).output();
    t.run(&mut |blas| {
        let (stored, b, c) = (a.data.matrices(), b.matrices(), c.matrices_mut());
        match hermitian {
            true => blas.hemm(
                side,
                alpha.get(),
                half!(Hermitian, a.half, stored),
                b,
                beta.get(),
                c,
            ),
            false => blas.symm(
                side,
                alpha.get(),
                half!(Symmetric, a.half, stored),
                b,
                beta.get(),
                c,
            ),
        }
    })?;
    c.check(t, &|i| {
        sided(
            side,
            [alpha.value, beta.value],
            [a.mirrored(i, hermitian).view(), b.at(i), c.at(i)],
        )
    })
}

/// The order of the inputs of a rank update into a matrix in `order`, and whether they are adjoints.
fn rank_inputs<T: Value>(t: &Trial<'_>, order: Order, hermitian: bool) -> (Order, bool) {
    (
        t.order_unless(hermitian && T::is_complex(), order),
        hermitian && t.coin(),
    )
}

type RankK<T, F> = fn(&rocblas::Blas, [&Factor<F>; 2], &Input<T>, &mut Half<T>) -> hip::Result<()>;

/// `syrk` or `herk`, whose factors are of type `F`.
fn rank_k<T: Field + Value, F: Value>(
    t: &Trial<'_>,
    hermitian: bool,
    call: RankK<T, F>,
) -> Option<()> {
    let (alpha, beta, order) = (t.factor::<F>(), t.factor::<F>(), t.order());
    let (stored, is_adjoint) = rank_inputs::<T>(t, order, hermitian);
    let a = Input::stored(t, (t.n(), t.sizes[2]), stored, is_adjoint);
    let mut c = target(t, order, hermitian, beta.value.widen());
    t.run(&mut |blas| call(blas, [&alpha, &beta], &a, &mut c))?;
    c.check(t, &|i| {
        product(
            alpha.value,
            &a.at(i),
            &across(a.at(i).view(), hermitian),
            beta.value,
            &c.at(i),
        )
    })
}

fn syrk<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    rank_k::<T, T>(t, false, |blas, [alpha, beta], a, c| {
        blas.syrk(
            alpha.get(),
            a.get(),
            beta.get(),
            half!(Symmetric, c.half, c.data.matrices_mut()),
        )
    })
}

fn herk<T: Field<Real: Value> + Value>(t: &Trial<'_>) -> Option<()> {
    rank_k::<T, T::Real>(t, true, |blas, [alpha, beta], a, c| {
        blas.herk(
            alpha.get(),
            a.get(),
            beta.get(),
            half!(Hermitian, c.half, c.data.matrices_mut()),
        )
    })
}

fn rank_2k<T: Field<Real: Value> + Value>(t: &Trial<'_>, hermitian: bool) -> Option<()> {
    let (alpha, order) = (t.factor::<T>(), t.order());
    let (stored, is_adjoint) = rank_inputs::<T>(t, order, hermitian);
    let [a, b] = [(); 2].map(|()| Input::<T>::stored(t, (t.n(), t.k()), stored, is_adjoint));
    let beta = if hermitian {
        Ok(t.factor::<T::Real>())
    } else {
        Err(t.factor::<T>())
    };
    let scale = beta
        .as_ref()
        .map_or_else(|it| it.value.widen(), |it| it.value.widen());
    let mut c = target::<T>(t, order, hermitian, scale);
    t.run(&mut |blas| match (&beta, c.data.matrices_mut()) {
        (Ok(beta), out) => blas.her2k(
            alpha.get(),
            a.get(),
            b.get(),
            beta.get(),
            half!(Hermitian, c.half, out),
        ),
        (Err(beta), out) => blas.syr2k(
            alpha.get(),
            a.get(),
            b.get(),
            beta.get(),
            half!(Symmetric, c.half, out),
        ),
    })?;
    c.check(t, &|i| {
        reference::rank2(hermitian, alpha.value, &a.at(i), &b.at(i), scale, &c.at(i))
    })
}

fn rank_kx<T: Field<Real: Value> + Value>(t: &Trial<'_>, hermitian: bool) -> Option<()> {
    // With b = a diag(powers of two), and real factors, the product is exactly as promised.
    let (alpha, real, order) = (
        t.exactly(T::narrow(-0.75)),
        [0.0, 1.0, 0.5][t.below(3)],
        t.order(),
    );
    let stored = t.order_unless(hermitian && T::is_complex(), order);
    let a = t.matrix::<T>(t.n(), t.k(), stored).output();
    let scaled = |i, shape: &Array2<T>| {
        let element = |at: (usize, usize)| a.get(i, at).widen() * [1.0, -2.0, 0.5][at.1 % 3];
        Array2::from_shape_fn(shape.dim(), |at| T::narrow(element(at)))
    };
    let b = t.matrix(t.n(), t.k(), stored).each(&scaled).output();
    let beta = if hermitian {
        Ok(t.exactly(T::Real::narrow(real)))
    } else {
        Err(t.exactly(T::narrow(real)))
    };
    let mut c = target::<T>(t, order, hermitian, real.into());
    t.run(
        &mut |blas| match (&beta, a.matrices(), b.matrices(), c.data.matrices_mut()) {
            (Ok(beta), a, b, out) => {
                blas.herkx(alpha.get(), a, b, beta.get(), half!(Hermitian, c.half, out))
            }
            (Err(beta), a, b, out) => {
                blas.syrkx(alpha.get(), a, b, beta.get(), half!(Symmetric, c.half, out))
            }
        },
    )?;
    c.check(t, &|i| {
        product(
            alpha.value,
            a.at(i),
            &across(b.at(i), hermitian),
            real,
            &c.at(i),
        )
    })
}

variants! {
    symm = half_product(false);
    hemm = half_product(true);
    syr2k = rank_2k(false);
    her2k = rank_2k(true);
    syrkx = rank_kx(false);
    herkx = rank_kx(true);
}

/// A triangular matrix that multiplies matrices in `order` from `side`.
fn triangles<T: Value>(t: &Trial<'_>, side: Side, order: Order) -> Triangles<T> {
    let op = Op::any(t);
    let stored = t.order_unless(op == Op::Adjoint && T::is_complex(), order);
    Triangles::new(t, (Storage::Full, stored, meeting(t, side)), op)
}

fn trmm<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    let (alpha, side, order) = (t.factor::<T>(), t.side(), t.order());
    let (a, b) = (
        triangles::<T>(t, side, order),
        t.matrix(t.m(), t.n(), order).input(),
    );
    let mut c = t.matrix(t.m(), t.n(), order).hide(&|_| true).output();
    t.run(&mut |blas| {
        blas.trmm(
            side,
            alpha.get(),
            a.of(a.stored.data.matrices()),
            b.matrices(),
            c.matrices_mut(),
        )
    })?;
    c.check(t, &|i| {
        sided(
            side,
            [alpha.value, T::default()],
            [a.at(i).view(), b.at(i), c.at(i)],
        )
    })
}

fn trsm<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    let (alpha, side, order) = (t.factor::<T>(), t.side(), t.order());
    let (rows, columns) = if side == Side::Left {
        (t.m(), t.sizes[1])
    } else {
        (t.sizes[0], t.n())
    };
    let (a, mut b) = (
        triangles::<T>(t, side, order),
        t.matrix(rows, columns, order).output(),
    );
    t.run(&mut |blas| {
        blas.trsm(
            side,
            alpha.get(),
            a.of(a.stored.data.matrices()),
            b.matrices_mut(),
        )
    })?;
    b.check(t, &|i| match side {
        Side::Left => a.solve(i, false, alpha.value, b.at(i)),
        Side::Right => transposed(&a.solve(i, true, alpha.value, b.at(i).t())),
    })
}

fn trtri<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    let (order, n) = (t.order(), t.sizes[1]);
    let a = Triangles::<T>::new(t, (Storage::Full, order, n), Op::None);
    let mut inverse = t.matrix(t.n(), t.n(), order).hide(&|_| true).output();
    t.run(&mut |blas| blas.trtri(a.of(a.stored.data.matrices()), inverse.matrices_mut()))?;
    let identity = Array2::<f64>::eye(n).mapv(T::narrow);
    inverse.check(t, &|i| a.solve(i, false, T::narrow(1.0), identity.view()))
}

fn geam<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    let (alpha, beta, order) = (t.factor::<T>(), t.factor::<T>(), t.order());
    let a = Input::<T>::new(t, t.m(), t.n(), Some(order));
    let b = t.matrix(t.m(), t.n(), t.order()).times(&beta).input();
    let mut c = t.matrix(t.m(), t.n(), order).hide(&|_| true).output();
    t.run(&mut |blas| {
        blas.geam(
            alpha.get(),
            a.get(),
            beta.get(),
            b.matrices(),
            c.matrices_mut(),
        )
    })?;
    c.check(t, &|i| {
        reference::geam(alpha.value, &a.at(i), beta.value, b.at(i))
    })
}

fn dgmm<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    let (side, order) = (t.side(), t.order());
    let (x, a) = (
        t.vector::<T>(t.size(meeting(t, side))).input(),
        t.matrix(t.m(), t.n(), order).input(),
    );
    let mut c = t.matrix(t.m(), t.n(), order).hide(&|_| true).output();
    t.run(&mut |blas| blas.dgmm(side, x.vectors(), a.matrices(), c.matrices_mut()))?;
    c.check(t, &|i| match side {
        Side::Left => reference::scale_rows(x.column(i), a.at(i)),
        Side::Right => transposed(&reference::scale_rows(x.column(i), a.at(i).t())),
    })
}

fn semiring<T: Real + Value>(t: &Trial<'_>, least: bool) -> Option<()> {
    let (alpha, beta) = (t.factor::<T>(), t.factor::<T>());
    let (a, b) = (
        t.matrix::<T>(t.m(), t.k(), t.order()).input(),
        t.matrix(t.k(), t.n(), t.order()).input(),
    );
    let mut c = t.matrix(t.m(), t.n(), t.order()).times(&beta).output();
    t.run(&mut |blas| match least {
        true => blas.min_plus(
            alpha.get(),
            a.matrices(),
            b.matrices(),
            beta.get(),
            c.matrices_mut(),
        ),
        false => blas.plus_min(
            alpha.get(),
            a.matrices(),
            b.matrices(),
            beta.get(),
            c.matrices_mut(),
        ),
    })?;
    let expected = if least {
        reference::min_plus
    } else {
        reference::plus_min
    };
    c.check(t, &|i| {
        expected(alpha.value, a.at(i), b.at(i), beta.value, c.at(i))
    })
}

fn min_plus<T: Real + Value>(t: &Trial<'_>) -> Option<()> {
    semiring::<T>(t, true)
}

fn plus_min<T: Real + Value>(t: &Trial<'_>) -> Option<()> {
    semiring::<T>(t, false)
}
