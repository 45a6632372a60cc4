//! Reductions and combinations against the reference.

use miopen::{Combination, Dnn, Layout, Reduction};
use ndarray::{ArrayD, IxDyn, array};
use proptest::prelude::*;
use rocm_reference::nn;
use testkit::{Failure, Outcome, property};

use crate::support::{Guarded, LAYOUTS, Number, dnn, each_type, replay};

pub(crate) const REDUCTIONS: [(Reduction, nn::Reduction); 8] = [
    (Reduction::Sum, nn::Reduction::Sum),
    (Reduction::Mean, nn::Reduction::Mean),
    (Reduction::Product, nn::Reduction::Product),
    (Reduction::Min, nn::Reduction::Min),
    (Reduction::Max, nn::Reduction::Max),
    (Reduction::MaxAbs, nn::Reduction::MaxAbs),
    (Reduction::Norm1, nn::Reduction::Norm1),
    (Reduction::Norm2, nn::Reduction::Norm2),
];

pub(crate) const COMBINATIONS: [(Combination, nn::Combination); 4] = [
    (Combination::Add, nn::Combination::Add),
    (Combination::Multiply, nn::Combination::Multiply),
    (Combination::Min, nn::Combination::Min),
    (Combination::Max, nn::Combination::Max),
];

pub(crate) fn tests() -> Vec<testkit::Test> {
    let mut tests = each_type![reduction, combination, bias];
    tests.extend(testkit::tests![
        ties_zeros_and_nans,
        long_reduction,
        reduction_of_any_axes,
        large_broadcast,
        any_broadcast
    ]);
    tests
}

fn check_reduction<T: Number, const N: usize>(
    dnn: &Dnn,
    index: usize,
    x: &Guarded<T, N>,
    part: [usize; N],
) -> Result<Vec<f64>, Failure> {
    let ((ours, theirs), values) = (REDUCTIONS[index], x.read());
    let dy = Guarded::random(dnn, LAYOUTS[0], part, 2)?;
    let mut y = Guarded::blank(dnn, LAYOUTS[0], part)?;
    let mut dx = Guarded::blank(dnn, LAYOUTS[0], values.shape().try_into()?)?;
    dnn.reduce(ours, x, &mut y)?;
    dnn.reduce_backward(ours, x, &dy, &mut dx)?;
    let name = |error| Failure::from(format!("{ours:?}: {error:?}"));
    y.check(&theirs.forward(&values, &part[..])).map_err(name)?;
    dx.check(&theirs.backward(&values, &dy.read()))
        .map_err(name)?;
    Ok([y.excerpt(), dx.excerpt()].concat())
}

fn reduction<T: Number>() -> Outcome {
    let dnn = dnn()?;
    let x = Guarded::<T, 3>::random(&dnn, LAYOUTS[0], [2, 3, 4], 1)?;
    let each = (0..REDUCTIONS.len()).map(|index| check_reduction(&dnn, index, &x, [1, 3, 1]));
    replay::<T>("reduction", &each.collect::<Result<Vec<_>, _>>()?)
}

fn ties_zeros_and_nans() -> Outcome {
    let dnn = dnn()?;
    let rows = array![[2.0f32, -2.0], [0.0, 3.0], [0.0, 0.0]].insert_axis(ndarray::Axis(0));
    let x = ndarray::concatenate![
        ndarray::Axis(0),
        rows,
        rows.mapv(|x| if x == 3.0 { x } else { 2.0 })
    ];
    let mut x = x.into_dyn();
    x[[1, 2, 1]] = 0.0;
    for index in 0..REDUCTIONS.len() {
        check_reduction(&dnn, index, &Guarded::new(&dnn, LAYOUTS[0], &x)?, [1, 3, 1])?;
    }
    x[[0, 1, 1]] = f32::NAN;
    let (x, mut y) = (
        Guarded::new(&dnn, LAYOUTS[0], &x)?,
        Guarded::random(&dnn, LAYOUTS[0], [1, 3, 1], 0)?,
    );
    for (ours, theirs) in REDUCTIONS {
        dnn.reduce(ours, &x, &mut y)?;
        y.check(&theirs.forward(&x.read(), &[1, 3, 1][..]))?;
    }
    Ok(())
}

fn reduction_of_any_axes() -> Outcome {
    let dnn = dnn()?;
    let x = Guarded::<f32, 6>::random(&dnn, LAYOUTS[0], [2, 3, 2, 5, 3, 4], 1)?;
    for part in [[2, 1, 2, 1, 3, 1], [1, 3, 1, 5, 1, 4], [2, 3, 2, 5, 3, 4]] {
        check_reduction(&dnn, REDUCTIONS.len() - 1, &x, part)?;
    }
    Ok(())
}

fn long_reduction() -> Outcome {
    let dnn = dnn()?;
    let x = Guarded::<f32, 1>::random(&dnn, LAYOUTS[0], [2500], 3)?;
    let mut y = Guarded::blank(&dnn, LAYOUTS[0], [1])?;
    dnn.reduce(Reduction::Norm2, &x, &mut y)?;
    y.check(&nn::Reduction::Norm2.forward(&x.read(), &[1][..]))?;

    // The sums of its parts do not fit an `f16`.
    let x = ArrayD::from_elem(IxDyn(&[2500]), hip::f16::from_f32(16.0));
    let x = Guarded::<_, 1>::new(&dnn, LAYOUTS[0], &x)?;
    let mut y = Guarded::blank(&dnn, LAYOUTS[0], [1])?;
    dnn.reduce(Reduction::Norm2, &x, &mut y)?;
    assert_eq!(y.vector()[0], hip::f16::from_f32(800.0));

    let halves = |at: IxDyn| hip::f16::from_f32(if at[2] < 25 { 1000.0 } else { -1000.0 });
    let dy = ArrayD::from_shape_fn(IxDyn(&[1, 1, 50, 50]), halves);
    dnn.bias_gradient(&Guarded::<_, 4>::new(&dnn, LAYOUTS[0], &dy)?, &mut y)?;
    assert_eq!(y.vector()[0], hip::f16::ZERO);
    Ok(())
}

/// With `gamma` 0, the output starts as NaNs.
fn check_combination<T: Number>(
    dnn: &Dnn,
    (index, layout, gamma): (usize, Layout, f32),
    [whole, part]: [[usize; 4]; 2],
    with_gradients: bool,
) -> Result<Vec<f64>, Failure> {
    let (ours, theirs) = COMBINATIONS[index];
    let random = |shape, seed| Guarded::<T, 4>::random(dnn, layout, shape, seed);
    let blank = |shape| Guarded::<T, 4>::blank(dnn, layout, shape);
    let (a, b) = (random(whole, 4)?, random(part, 5)?);
    let mut c = if gamma == 0.0 {
        blank(whole)
    } else {
        random(whole, 6)
    }?;
    let (scaled_a, scaled_b, old) = ((2.0, &a.read()), (-0.5, &b.read()), c.read());
    dnn.combine(ours, (2.0, &a), (-0.5, &b), (gamma, &mut c))?;
    c.check(&theirs.forward(scaled_a, scaled_b, (gamma.into(), &old)))?;
    if !with_gradients {
        return Ok(c.excerpt());
    }
    let (dc, mut da, mut db) = (random(whole, 7)?, blank(whole)?, blank(part)?);
    dnn.combine_backward(ours, (2.0, &a), (-0.5, &b), &dc, &mut da, &mut db)?;
    let expected = theirs.backward(scaled_a, scaled_b, &dc.read());
    da.check(&expected.0)?;
    db.check(&expected.1)?;
    Ok([c.excerpt(), da.excerpt(), db.excerpt()].concat())
}

fn combination<T: Number>() -> Outcome {
    let (dnn, whole) = (dnn()?, [2, 3, 2, 4]);
    let each = [whole, [1, 3, 1, 1], [1, 3, 2, 1], [2, 1, 1, 4]]
        .into_iter()
        .enumerate();
    let each = each.map(|(index, part)| {
        let settings = (index, LAYOUTS[0], index as f32 * 0.75);
        check_combination::<T>(&dnn, settings, [whole, part], true)
    });
    replay::<T>("combination", &each.collect::<Result<Vec<_>, _>>()?)
}

fn large_broadcast() -> Outcome {
    let (dnn, whole) = (dnn()?, [3, 2, 11, 13]);
    for (layout, part) in [
        (0, [1, 2, 1, 1]),
        (1, [1, 2, 1, 1]),
        (0, [1; 4]),
        (0, [3, 2, 1, 1]),
    ] {
        check_combination::<f32>(&dnn, (0, LAYOUTS[layout], 0.5), [whole, part], false)?;
    }
    Ok(())
}

fn any_broadcast() -> Outcome {
    let dnn = dnn()?;
    let axes = prop::array::uniform4((1..8usize, any::<bool>()));
    property(
        24,
        (0..4usize, 0..2usize, any::<bool>(), axes),
        |(index, layout, adds, axes)| {
            let shapes = [
                axes.map(|axis| axis.0),
                axes.map(|(len, repeats)| if repeats { 1 } else { len }),
            ];
            let settings = (index, LAYOUTS[layout], f32::from(adds));
            check_combination::<f32>(&dnn, settings, shapes, !testkit::under_runner()).map(drop)
        },
    )
}

fn bias<T: Number>() -> Outcome {
    let (dnn, shape, column) = (dnn()?, [2, 3, 2, 2], [1, 3, 1, 1]);
    for layout in LAYOUTS {
        let bias = Guarded::<T, 1>::random(&dnn, layout, [3], 8)?;
        let mut y = Guarded::random(&dnn, layout, shape, 9)?;
        let (old, tall): (_, ArrayD<T>) =
            (y.read(), bias.read().into_shape_with_order(IxDyn(&column))?);
        dnn.add_bias(&bias, &mut y)?;
        y.check(&nn::Combination::Add.forward((1.0, &old), (1.0, &tall), (0.0, &old)))?;

        let mut dbias = Guarded::blank(&dnn, layout, [3])?;
        dnn.bias_gradient(&y, &mut dbias)?;
        let found = dbias.read().into_shape_with_order(IxDyn(&column))?;
        rocm_reference::check_close(&found, &nn::Reduction::Sum.forward(&y.read(), &column[..]))?;
    }
    Ok(())
}
