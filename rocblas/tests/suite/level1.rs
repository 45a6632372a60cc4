//! Routines on vectors.

use hip::{SliceMut, bf16, f16};
use ndarray::{Array1, Ix0, arr0};
use rocblas::{Blas, Field, Float, Number, Real, Vectors};
use rocm_reference::{Expected, assert_close, blas as reference};

use crate::data::{Data, Factor, Value, c32, c64};
use crate::trial::{Trial, routines};

routines! {
    1;
    axpy scal dot dotc nrm2 rot: [(f16) (bf16) (f32) (f64) (c32) (c64)];
    scal_real copy swap asum iamax iamin rot_real rotg: field;
    rotm rotmg rescaled_rotmg: real;
}

fn axpy<T: Float<Factor: Value> + Value>(t: &Trial<'_>) -> Option<()> {
    let alpha = t.factor::<T::Factor>();
    let (x, mut y) = (t.vector::<T>(t.n()).input(), t.vector(t.n()).output());
    t.run(&mut |blas| blas.axpy(alpha.get(), x.vectors(), y.vectors_mut()))?;
    y.check(t, &|i| {
        reference::axpy(alpha.value, x.column(i), y.column(i))
    })
}

fn scal<T: Float<Factor: Value> + Value>(t: &Trial<'_>) -> Option<()> {
    let (alpha, mut x) = (t.factor::<T::Factor>(), t.vector::<T>(t.sizes[0]).output());
    t.run(&mut |blas| blas.scal(alpha.get(), x.vectors_mut()))?;
    x.check(t, &|i| reference::scal(alpha.value, x.column(i)))
}

fn scal_real<T: Field<Real: Value> + Value>(t: &Trial<'_>) -> Option<()> {
    let (alpha, mut x) = (t.factor::<T::Real>(), t.vector::<T>(t.sizes[0]).output());
    t.run(&mut |blas| blas.scal_real(alpha.get(), x.vectors_mut()))?;
    x.check(t, &|i| reference::scal(alpha.value, x.column(i)))
}

fn copy<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    let (x, mut y) = (t.vector::<T>(t.n()).input(), t.vector(t.n()).output());
    t.run(&mut |blas| blas.copy(x.vectors(), y.vectors_mut()))?;
    y.check(t, &|i| Expected::exact(x.at(i)))
}

fn swap<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    let [mut x, mut y] = [(); 2].map(|()| t.vector::<T>(t.n()).output());
    t.run(&mut |blas| blas.swap(x.vectors_mut(), y.vectors_mut()))?;
    x.check(t, &|i| Expected::exact(y.at(i)))?;
    y.check(t, &|i| Expected::exact(x.at(i)))
}

/// Each item's result from the device, between two guards, and then the host's if it can have one.
fn results<R: Number + PartialEq>(
    t: &Trial<'_>,
    guard: R,
    on_device: &dyn Fn(&Blas, SliceMut<'_, R>) -> hip::Result<()>,
    on_host: &dyn Fn(&Blas) -> hip::Result<R>,
) -> Option<Vec<(usize, R)>> {
    let (stream, count) = (t.blas.stream(), t.size(t.count));
    let mut buffer = stream.upload(&vec![guard; count + 2]).unwrap();
    t.run(&mut |blas| on_device(blas, buffer.slice_mut(1..=count)?))?;
    let found = stream.download(&buffer).unwrap();
    assert!(
        found[0] == guard && found[count + 1] == guard,
        "a guard has changed"
    );
    let host = t.can_wait().then(|| (0, on_host(t.blas).unwrap()));
    Some(
        found[1..=count]
            .iter()
            .copied()
            .enumerate()
            .chain(host)
            .collect(),
    )
}

fn reduction<R: Value>(
    t: &Trial<'_>,
    on_device: &dyn Fn(&Blas, SliceMut<'_, R>) -> hip::Result<()>,
    on_host: &dyn Fn(&Blas) -> hip::Result<R>,
    expected: &dyn Fn(usize) -> Expected<Ix0>,
) -> Option<()> {
    for (item, found) in results(t, R::narrow(-7e3), on_device, on_host)? {
        assert_close(&arr0(found), &expected(item));
    }
    Some(())
}

fn dot<T: Float + Value>(t: &Trial<'_>) -> Option<()> {
    let (x, y) = (t.vector::<T>(t.n()).input(), t.vector(t.n()).output());
    reduction(
        t,
        &|blas, out| blas.dot_into(x.vectors(), y.vectors(), out),
        &|blas| blas.dot(x.vectors(), y.vectors()),
        &|i| reference::dot(x.column(i), y.column(i)),
    )
}

fn dotc<T: Float + Value>(t: &Trial<'_>) -> Option<()> {
    let (x, y) = (t.vector::<T>(t.n()).output(), t.vector(t.n()).input());
    reduction(
        t,
        &|blas, out| blas.dotc_into(x.vectors(), y.vectors(), out),
        &|blas| blas.dotc(x.vectors(), y.vectors()),
        &|i| reference::dot(&reference::conjugate(x.column(i)), y.column(i)),
    )
}

fn nrm2<T: Float<Real: Value> + Value>(t: &Trial<'_>) -> Option<()> {
    let x = t.vector::<T>(t.sizes[0]).output();
    let on_host = |blas: &Blas| blas.nrm2(x.vectors());
    let expected = |i| reference::nrm2(x.column(i));
    reduction(
        t,
        &|blas, out| blas.nrm2_into(x.vectors(), out),
        &on_host,
        &expected,
    )
}

fn asum<T: Field<Real: Value> + Value>(t: &Trial<'_>) -> Option<()> {
    let x = t.vector::<T>(t.sizes[0]).output();
    let (on_host, expected) = (
        |blas: &Blas| blas.asum(x.vectors()),
        |i| reference::asum(x.column(i)),
    );
    reduction(
        t,
        &|blas, out| blas.asum_into(x.vectors(), out),
        &on_host,
        &expected,
    )
}

fn search<T: Value>(
    t: &Trial<'_>,
    on_device: fn(&Blas, Vectors<'_, T>, SliceMut<'_, i64>) -> hip::Result<()>,
    on_host: fn(&Blas, Vectors<'_, T>) -> hip::Result<Option<usize>>,
    expected: fn(&Data<T>, usize) -> Option<usize>,
) -> Option<()> {
    // Few values, so that there are ties.
    let coarse = |_, x: c64| c64::new((x.re * 8.0).round(), (x.im * 8.0).round());
    let x = t.vector::<T>(t.sizes[0]).edit(&coarse).output();
    let from_one = |index: Option<usize>| index.map_or(0, |index| index as i64 + 1);
    let on_host = |blas: &Blas| on_host(blas, x.vectors()).map(from_one);
    for (item, found) in results(
        t,
        -1,
        &|blas, out| on_device(blas, x.vectors(), out),
        &on_host,
    )? {
        assert_eq!(found, from_one(expected(&x, item)));
    }
    Some(())
}

fn iamax<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    search::<T>(
        t,
        |blas, x, out| blas.iamax_into(x, out),
        |blas, x| blas.iamax(x),
        |x, i| reference::iamax(x.column(i)),
    )
}

fn iamin<T: Field + Value>(t: &Trial<'_>) -> Option<()> {
    search::<T>(
        t,
        |blas, x, out| blas.iamin_into(x, out),
        |blas, x| blas.iamin(x),
        |x, i| reference::iamin(x.column(i)),
    )
}

fn check_rotated<T: Value>(
    t: &Trial<'_>,
    [x, y]: [&Data<T>; 2],
    matrix: &dyn Fn(usize) -> [[c64; 2]; 2],
) -> Option<()> {
    let expected = |i, row: usize| reference::rot(matrix(i), x.column(i), y.column(i))[row].clone();
    x.check(t, &|i| expected(i, 0))?;
    y.check(t, &|i| expected(i, 1))
}

fn rotation(c: &Factor<impl Value>, s: &Factor<impl Value>) -> [[c64; 2]; 2] {
    let (c, s) = (c.value.widen(), s.value.widen());
    [[c, s], [-s.conj(), c]]
}

fn rot<T: Float<Real: Value> + Value>(t: &Trial<'_>) -> Option<()> {
    let (c, s) = (t.factor::<T::Real>(), t.factor::<T>());
    let [mut x, mut y] = [(); 2].map(|()| t.vector::<T>(t.n()).output());
    t.run(&mut |blas| blas.rot(c.get(), s.get(), x.vectors_mut(), y.vectors_mut()))?;
    check_rotated(t, [&x, &y], &|_| rotation(&c, &s))
}

fn rot_real<T: Field<Real: Value> + Value>(t: &Trial<'_>) -> Option<()> {
    let (c, s) = (t.factor::<T::Real>(), t.factor::<T::Real>());
    let [mut x, mut y] = [(); 2].map(|()| t.vector::<T>(t.n()).output());
    t.run(&mut |blas| blas.rot_real(c.get(), s.get(), x.vectors_mut(), y.vectors_mut()))?;
    check_rotated(t, [&x, &y], &|_| rotation(&c, &s))
}

fn rotm<T: Real + Value>(t: &Trial<'_>) -> Option<()> {
    let flag = |(row, _), x| {
        if row == 0 {
            (t.below(4) as f64 - 2.0).into()
        } else {
            x
        }
    };
    let h = t.forward::<T>(t.size(5), 1).edit(&flag).input();
    let [mut x, mut y] = [(); 2].map(|()| t.vector::<T>(t.n()).output());
    t.run(&mut |blas| blas.rotm(h.vectors(), x.vectors_mut(), y.vectors_mut()))?;
    let matrix = |i| reference::modified_rotation(std::array::from_fn(|row| h.column(i)[row]));
    check_rotated(t, [&x, &y], &matrix)
}

fn rotg<T: Field<Real: Value> + Value>(t: &Trial<'_>) -> Option<()> {
    let [mut a, mut b, mut s] = [(); 3].map(|()| t.forward::<T>(t.size(1), 1).output());
    let mut c = t.forward::<T::Real>(t.size(1), 1).output();
    t.run(&mut |blas| {
        blas.rotg(
            a.vectors_mut(),
            b.vectors_mut(),
            c.vectors_mut(),
            s.vectors_mut(),
        )
    })?;
    let part = |i, index: usize| {
        let all = reference::rotg(a.column(i)[0], b.column(i)[0]);
        Expected::new(arr0(all.values()[index]), arr0(all.bounds()[index]))
    };
    b.after(t);
    a.check(t, &|i| part(i, 0))?;
    c.check(t, &|i| part(i, 1))?;
    s.check(t, &|i| part(i, 2))
}

fn rotmg<T: Real + Value>(t: &Trial<'_>) -> Option<()> {
    modified::<T>(t, [1.0; 4])
}

/// Weights far from 1 are rescaled.
fn rescaled_rotmg<T: Real + Value>(t: &Trial<'_>) -> Option<()> {
    modified::<T>(t, [1.0, 1.0, 1e9, 1e-9])
}

fn modified<T: Real + Value>(t: &Trial<'_>, scales: [f64; 4]) -> Option<()> {
    let weight = |_, x: c64| (x.re.abs() * scales[t.below(4)]).into();
    let single = || t.forward::<T>(t.size(1), 1);
    let [mut d1, mut d2] = [(); 2].map(|()| single().edit(&weight).output());
    let (mut x1, y1, mut h) = (
        single().output(),
        single().input(),
        t.forward::<T>(t.size(5), 1).output(),
    );
    t.run(&mut |blas| {
        blas.rotmg(
            d1.vectors_mut(),
            d2.vectors_mut(),
            x1.vectors_mut(),
            y1.vectors(),
            h.vectors_mut(),
        )
    })?;
    let after = [&d1, &d2, &x1, &h].map(|it| it.after(t));
    for i in 0..t.count {
        let matrix = reference::modified_rotation(std::array::from_fn(|row| after[3][i][(row, 0)]));
        let scalars = after[..3].iter().map(|it| it[i][(0, 0)]);
        let found: Array1<T> = scalars
            .chain(matrix.concat().into_iter().map(T::narrow))
            .collect();
        let [d1, d2, x1, y1] = [&d1, &d2, &x1, &y1].map(|it| it.column(i)[0]);
        assert_close(&found, &reference::rotmg(d1, d2, x1, y1));
    }
    Some(())
}
