//! Activation, softmax, pooling and dropout against the reference.

use miopen::{Activation, Dnn, DropoutMask, Layout, Pooling, PoolingIndices, PoolingMode, Softmax};
use ndarray::{ArrayD, IxDyn};
use rocm_reference::nn;
use testkit::{Failure, Outcome, property};

use crate::support::{Guarded, LAYOUTS, Number, activations, cases_for, dnn, each_type, replay};

pub(crate) const POOLINGS: [(PoolingMode, nn::PoolingMode); 3] = [
    (PoolingMode::Max, nn::PoolingMode::Max),
    (PoolingMode::Average, nn::PoolingMode::Average),
    (
        PoolingMode::AverageWithPadding,
        nn::PoolingMode::AverageWithPadding,
    ),
];

pub(crate) fn tests() -> Vec<testkit::Test> {
    let mut tests = each_type![
        activation,
        softplus_of_large_values,
        softmax,
        softmax_of_a_vocabulary,
        pooling,
        dropout
    ];
    tests.extend(testkit::tests![large_pooling, any_pooling, any_strides]);
    tests
}

fn activation<T: Number>() -> Outcome {
    let (dnn, shape, mut excerpts) = (dnn()?, [2, 3, 5], Vec::new());
    for (index, (ours, theirs)) in cases_for::<T, _>(activations()) {
        let layout = LAYOUTS[index % 2];
        let x = Guarded::<T, 3>::random(&dnn, layout, shape, 1)?;
        let dy = Guarded::random(&dnn, layout, shape, 2)?;
        let [mut y, mut dx] = [(); 2].map(|()| Guarded::blank(&dnn, layout, shape).unwrap());
        dnn.activate(ours, &x, &mut y)?;
        dnn.activate_backward(ours, &x, &y, &dy, &mut dx)?;
        let name = |error| Failure::from(format!("{ours:?}: {error:?}"));
        y.check(&theirs.forward(&x.read())).map_err(name)?;
        dx.check(&theirs.backward(&x.read(), &y.read(), &dy.read()))
            .map_err(name)?;
        excerpts.extend([y.excerpt(), dx.excerpt()]);
    }
    replay::<T>("activation", &excerpts)
}

fn softplus_of_large_values<T: Number>() -> Outcome {
    let dnn = dnn()?;
    let x = Guarded::new(
        &dnn,
        LAYOUTS[0],
        &ArrayD::from_elem(IxDyn(&[2]), T::narrow(30.0)),
    )?;
    let [mut y, mut dx] = [(); 2].map(|()| Guarded::blank(&dnn, LAYOUTS[0], [2]).unwrap());
    dnn.activate(Activation::Softplus, &x, &mut y)?;
    dnn.activate_backward(Activation::Softplus, &x, &y, &x, &mut dx)?;
    let mut both = y.excerpt().into_iter().chain(dx.excerpt());
    assert!(both.all(|value| (value - 30.0).abs() < 1e-4));
    Ok(())
}

fn softmax<T: Number>() -> Outcome {
    let (dnn, mut excerpts) = (dnn()?, Vec::new());
    let kinds = [
        (Softmax::Probabilities, nn::Softmax::Probabilities),
        (Softmax::Logarithms, nn::Softmax::Logarithms),
    ];
    let [first, last] = LAYOUTS;
    let cases = [
        ([2, 5, 3], first, 1),
        ([2, 5, 3], last, 1),
        ([2, 5, 3], last, 0),
        ([1, 2, 300], first, 2),
    ];
    for ((ours, theirs), (shape, layout, axis)) in
        kinds.iter().flat_map(|&kind| cases.map(|it| (kind, it)))
    {
        let x = Guarded::<T, 3>::random(&dnn, layout, shape, 3)?;
        let dy = Guarded::random(&dnn, layout, shape, 4)?;
        let [mut y, mut dx] = [(); 2].map(|()| Guarded::blank(&dnn, layout, shape).unwrap());
        dnn.softmax(ours, axis, &x, &mut y)?;
        dnn.softmax_backward(ours, axis, &y, &dy, &mut dx)?;
        y.check(&theirs.forward(axis, &x.read()))?;
        dx.check(&theirs.backward(axis, &y.read(), &dy.read()))?;
        excerpts.extend([y.excerpt(), dx.excerpt()]);
    }
    replay::<T>("softmax", &excerpts)
}

/// Its sum is beyond the range of `f16`.
fn softmax_of_a_vocabulary<T: Number>() -> Outcome {
    const LEN: usize = 1 << 16;
    let (dnn, zeros) = (dnn()?, ArrayD::from_elem(IxDyn(&[LEN]), T::narrow(0.0)));
    let x = Guarded::<T, 1>::new(&dnn, LAYOUTS[0], &zeros)?;
    let mut y = Guarded::blank(&dnn, LAYOUTS[0], [LEN])?;
    dnn.softmax(Softmax::Probabilities, 0, &x, &mut y)?;
    let total: f64 = y.read().iter().map(|y| y.widen().re).sum();
    assert!((total - 1.0).abs() < 0.01, "{total}");
    Ok(())
}

fn check_pooling<T: Number, const N: usize, const S: usize>(
    dnn: &Dnn,
    (mode, layout): (usize, Layout),
    shape: [usize; N],
    [window, stride, padding]: [[usize; S]; 3],
) -> Result<Vec<f64>, Failure> {
    let ours = Pooling::new(POOLINGS[mode].0, window)
        .stride(stride)
        .padding(padding);
    let theirs = nn::Pooling::new(POOLINGS[mode].1, &window, &stride, &padding);
    let (output, mut saved) = (ours.output_shape(shape)?, PoolingIndices::default());
    let x = Guarded::<T, N>::random(dnn, layout, shape, 5)?;
    let dy = Guarded::<T, N>::random(dnn, layout, output, 6)?;
    let [mut y, mut same, mut dx] =
        [output, output, shape].map(|it| Guarded::blank(dnn, layout, it).unwrap());
    dnn.pool_training(ours, &x, &mut y, &mut saved)?;
    dnn.pool(ours, &x, &mut same)?;
    dnn.pool_backward(&saved, &dy, &mut dx)?;
    y.check(&theirs.forward(&x.read()))?;
    assert_eq!(same.read(), y.read());
    dx.check(&theirs.backward(&theirs.winners(&x.read()), &dy.read(), &shape[..]))?;
    Ok([y.excerpt(), dx.excerpt()].concat())
}

fn pooling<T: Number>() -> Outcome {
    let (dnn, mut excerpts) = (dnn()?, Vec::new());
    for case in (0..3).flat_map(|mode| LAYOUTS.map(|layout| (mode, layout))) {
        let (flat, solid) = ([[3, 2], [2, 1], [1, 1]], [[2, 2, 3], [1, 2, 2], [0, 1, 1]]);
        excerpts.push(check_pooling::<T, 4, 2>(&dnn, case, [2, 3, 6, 5], flat)?);
        excerpts.push(check_pooling::<T, 5, 3>(
            &dnn,
            case,
            [1, 2, 3, 4, 5],
            solid,
        )?);
    }
    replay::<T>("pooling", &excerpts)
}

/// Several blocks of threads, and then one window over everything.
fn large_pooling() -> Outcome {
    let (dnn, shape) = (dnn()?, [1, 2, 37, 41]);
    for (mode, lists) in [
        (0, [[3, 3], [2, 2], [1, 1]]),
        (1, [[37, 41], [37, 41], [0, 0]]),
    ] {
        check_pooling::<f32, 4, 2>(&dnn, (mode, LAYOUTS[0]), shape, lists)?;
    }
    Ok(())
}

fn any_pooling() -> Outcome {
    let dnn = dnn()?;
    let axis = (1..5usize, 1..5usize, 0..3usize, 0..12usize);
    property(
        96,
        (0..3usize, 1..3usize, [axis.clone(), axis]),
        |(mode, planes, axes)| {
            let [h, w] = axes.map(|(window, _, _, slack)| window + slack);
            let padding = axes.map(|(window, _, padding, _)| padding.min(window / 2));
            let lists = [axes.map(|axis| axis.0), axes.map(|axis| axis.1), padding];
            check_pooling::<f32, 4, 2>(&dnn, (mode, LAYOUTS[0]), [planes, 2, h, w], lists).map(drop)
        },
    )
}

fn dropout<T: Number>() -> Outcome {
    let (dnn, shape, rate) = (dnn()?, [2, 5, 50], 0.25);
    let (x, mut saved) = (
        Guarded::<T, 3>::random(&dnn, LAYOUTS[1], shape, 7)?,
        DropoutMask::default(),
    );
    let mut choose = |seed| -> Result<_, Failure> {
        let mut y = Guarded::blank(&dnn, LAYOUTS[1], shape)?;
        dnn.dropout(rate, seed, &x, &mut y, &mut saved)?;
        let kept = y.read().mapv(|y| y.widen().re != 0.0);
        y.check(&nn::dropout(rate, &kept, &x.read())).map(|()| kept)
    };
    let (first, other, kept) = (choose(1)?, choose(2)?, choose(1)?);
    assert_eq!(first, kept);
    // Of 500, 375 stay and 187.5 differ between seeds; both limits are five deviations.
    assert!(kept.iter().filter(|&&kept| kept).count().abs_diff(375) < 49);
    assert!(
        kept.iter()
            .zip(&other)
            .filter(|(a, b)| a != b)
            .count()
            .abs_diff(188)
            < 55
    );

    // The choice does not depend on the layout.
    let dy = Guarded::<T, 3>::random(&dnn, LAYOUTS[0], shape, 8)?;
    let mut dx = Guarded::blank(&dnn, LAYOUTS[0], shape)?;
    dnn.dropout_backward(&saved, &dy, &mut dx)?;
    dx.check(&nn::dropout(rate, &kept, &dy.read()))?;
    let pairs = dx.read().into_iter().zip(dy.read());
    let scale = pairs
        .map(|(dx, dy)| dx.widen().re / dy.widen().re)
        .fold(0.0, f64::max);

    dnn.dropout(0.0, 3, &dy, &mut dx, &mut saved)?;
    assert_eq!(dx.read(), dy.read());
    replay::<T>("dropout", &[vec![scale]])
}

fn any_strides() -> Outcome {
    let dnn = dnn()?;
    let stream = dnn.stream();
    let x = stream.upload(&[9.0f32, -1.0, 2.0, -3.0, 4.0])?;
    let mut y = stream.full(8, 7.0f32)?;
    let backwards = hip::VectorView::from(x.slice(1..)?).flip(0)?;
    let spread = hip::VectorViewMut::from(&mut y).step_by(0, 2)?;
    dnn.activate(Activation::Abs, backwards, spread)?;
    assert_eq!(
        stream.download(&y)?,
        [4.0, 7.0, 3.0, 7.0, 2.0, 7.0, 1.0, 7.0]
    );
    // Neither is aligned to a vector.
    dnn.activate(Activation::Abs, x.slice(1..)?, y.slice_mut(3..7)?)?;
    assert_eq!(
        stream.download(&y)?,
        [4.0, 7.0, 3.0, 1.0, 2.0, 3.0, 4.0, 7.0]
    );
    Ok(())
}
