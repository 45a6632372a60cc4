//! Hard inputs, judged by PyTorch's definitions in NumPy's extended precision.

use hip::{Tensor, f16};
use miopen::{
    Activation, Combination, Convolution, Dnn, DropoutMask, Layout, Pooling, PoolingIndices,
    PoolingMode, Reduction, Running, Softmax, Statistics,
};
use ndarray::{ArrayD, Axis, IxDyn};
use rocm_reference::hard::{SIZES, Values};
use testkit::{Outcome, numpy, under_runner};

use crate::layers::POOLINGS;
use crate::support::{Guarded, LAYOUTS, Number, activations, cases_for, dnn, each_type};
use crate::tensors::{COMBINATIONS, REDUCTIONS};

/// Defines what `hard.py` does. It is compiled once, and kept in the judge's `close`.
const DEFINE: &str = "exec(vars(close).get('code') or vars(close).setdefault('code', compile";

/// Calls a function of `hard.py` with the variables, of which the first has the element type.
macro_rules! judge {
    ($what:expr, $function:expr; $($name:ident $(= $value:expr)?),+) => {{
        let arguments = [$(stringify!($name)),+].map(|name| format!("{name}={name}")).join(", ");
        let define = format!("{DEFINE}({:?}, 'hard.py', 'exec')))", include_str!("hard.py"));
        let code = format!("{define}\n'{:?}'; {}({arguments})", $what, $function);
        numpy!($($name $(= $value)?),+; code)
    }};
}

pub(crate) fn tests() -> Vec<testkit::Test> {
    let mut tests = each_type![
        activation,
        combination,
        dropout,
        pooling,
        softmax,
        reduction,
        norms,
        convolution,
        filter_gradient_of_a_large_batch,
    ];
    tests.extend(testkit::tests![
        known_norms,
        known_extremes,
        known_factors,
        long_sets
    ]);
    tests
}

fn sizes() -> &'static [usize] {
    if under_runner() {
        &[33, 64, 130, 256]
    } else {
        &SIZES
    }
}

/// An array of `shape` for each family, stacked along a new first axis.
fn stack<T: Number>(families: &[Values], shape: &[usize], seed: u64) -> ArrayD<T> {
    let each = Vec::from_iter(families.iter().map(|it| it.array(shape, seed)));
    ndarray::stack(Axis(0), &Vec::from_iter(each.iter().map(|it| it.view()))).unwrap()
}

fn all() -> Vec<Values> {
    Values::all().collect()
}

fn put<T: Number, const N: usize>(dnn: &Dnn, values: &ArrayD<T>) -> Guarded<T, N> {
    Guarded::new(dnn, LAYOUTS[0], values).unwrap()
}

fn blank<T: Number, const N: usize>(dnn: &Dnn, shape: [usize; N]) -> Guarded<T, N> {
    Guarded::blank(dnn, LAYOUTS[0], shape).unwrap()
}

fn ordinary<T: Number>(shape: &[usize], seed: u64) -> ArrayD<T> {
    Values::Ordinary.array(shape, seed)
}

/// MIOpen's own layers are wrong in this test and the next two.
fn known_norms() -> Outcome {
    let dnn = dnn()?;
    let stream = dnn.stream();
    let normalized = |x: &[f32], epsilon| {
        let (ones, zeros) = (stream.full(x.len(), 1.0)?, stream.zeros(x.len())?);
        let (x, mut y) = (stream.upload(x)?, stream.zeros(x.len())?);
        dnn.layer_norm(
            1,
            &x,
            (&ones, &zeros),
            epsilon,
            &mut y,
            &mut Statistics::default(),
        )?;
        stream.download(&y)
    };
    assert_eq!(normalized(&[33.3; 3], 1e-5)?, [0.0; 3]);
    // The variance is 2⁻¹⁵², which is no `f32`, and epsilon is eight times that.
    let y = normalized(&[0.0, 2f32.powi(-75)], f32::from_bits(1))?;
    assert!((y[1] - 1.0 / 3.0).abs() < 1e-7, "{y:?}");
    let y = normalized(&[9999.0, 10001.0].repeat(4), 1e-5)?;
    let signs = [-1.0, 1.0].repeat(4);
    assert!(
        y.iter()
            .zip(signs)
            .all(|(y, sign)| (y - 0.999_995 * sign).abs() < 3e-7),
        "{y:?}"
    );
    Ok(())
}

fn known_extremes() -> Outcome {
    let dnn = dnn()?;
    let (stream, infinity) = (dnn.stream(), f32::INFINITY);
    let windows = [-infinity, -infinity, f32::NAN, 1.0, 1.0, f32::NAN];
    let x = Tensor::from_slice(stream, [1, 1, 1, 6], &windows)?;
    let mut y = LAYOUTS[0].zeros(stream, [1, 1, 1, 3])?;
    dnn.pool(Pooling::new(PoolingMode::Max, [1, 2]), &x, &mut y)?;
    assert_eq!(format!("{:?}", stream.download(&y)?), "[-inf, NaN, NaN]");

    let (x, mut y) = (stream.upload(&[-infinity; 2])?, stream.zeros(1)?);
    dnn.reduce(Reduction::Max, &x, &mut y)?;
    assert_eq!(stream.download(&y)?, [-infinity]);
    dnn.reduce(Reduction::Min, &stream.upload(&[infinity; 2])?, &mut y)?;
    assert_eq!(stream.download(&y)?, [infinity]);
    Ok(())
}

fn known_factors() -> Outcome {
    let dnn = dnn()?;
    let stream = dnn.stream();
    let (a, mut c) = (
        stream.upload(&[0.001, 0.0].map(f16::from_f32))?,
        stream.zeros(2)?,
    );
    dnn.combine(Combination::Add, (65536.0, &a), (0.0, &a), (0.0, &mut c))?;
    assert_eq!(stream.download(&c)?, [65.5625, 0.0].map(f16::from_f32));
    dnn.activate(
        Activation::LeakyRelu(65536.0),
        &stream.upload(&[-0.001, 0.0].map(f16::from_f32))?,
        &mut c,
    )?;
    assert_eq!(stream.download(&c)?, [-65.5625, 0.0].map(f16::from_f32));
    Ok(())
}

fn activation<T: Number>() -> Outcome {
    let (dnn, shape) = (dnn()?, [12, 33]);
    let (x, dy) = (
        put::<T, 2>(&dnn, &stack(&all(), &[33], 1)),
        put(&dnn, &ordinary(&shape, 2)),
    );
    let [mut y, mut dx] = [(); 2].map(|()| blank(&dnn, shape));
    for (kind, (activation, _)) in cases_for::<T, _>(activations()) {
        dnn.activate(activation, &x, &mut y)?;
        dnn.activate_backward(activation, &x, &y, &dy, &mut dx)?;
        judge!(activation, "activation"; x = x.read(), kind, y = y.read(), dy = dy.read(), dx = dx.read())?;
    }
    Ok(())
}

/// Each family meets each other.
fn combination<T: Number>() -> Outcome {
    let (dnn, whole, part) = (dnn()?, [12, 1, 12, 4], [1, 1, 12, 4]);
    let a = put::<T, 4>(&dnn, &stack(&all(), &whole[1..], 1));
    let b = put(
        &dnn,
        &stack(&all(), &[4], 2).into_shape_with_order(IxDyn(&part))?,
    );
    let (old, mut da, mut db) = (ordinary(&whole, 3), blank(&dnn, whole), blank(&dnn, part));
    for (kind, (combination, _)) in cases_for::<T, _>(COMBINATIONS) {
        let mut c = put(&dnn, &old);
        dnn.combine_backward(combination, (0.5, &a), (-0.25, &b), &c, &mut da, &mut db)?;
        dnn.combine(combination, (0.5, &a), (-0.25, &b), (0.75, &mut c))?;
        judge!(combination, "combination";
            a = a.read(), kind, b = b.read(), old, c = c.read(), da = da.read(), db = db.read())?;
    }
    let (old, bias) = (
        stack::<T>(&all(), &[48], 4),
        b.read().into_shape_with_order(IxDyn(&[48]))?,
    );
    let (mut y, mut dbias) = (put::<T, 2>(&dnn, &old), blank(&dnn, [12]));
    dnn.bias_gradient(hip::TensorView::from(&y).permute([1, 0])?, &mut dbias)?;
    dnn.add_bias(&put::<T, 1>(&dnn, &bias), &mut y)?;
    judge!("rows", "bias_rows"; old, bias, y = y.read(), dbias = dbias.read())
}

fn dropout<T: Number>() -> Outcome {
    let (dnn, shape, mut saved) = (dnn()?, [12, 33], DropoutMask::default());
    let x = put::<T, 2>(&dnn, &stack(&all(), &[33], 1));
    let [mut y, mut kept] = [(); 2].map(|()| blank(&dnn, shape));
    dnn.dropout(0.25, 1, &x, &mut y, &mut saved)?;
    dnn.dropout_backward(
        &saved,
        &put(&dnn, &Values::Constant.array(&shape[..], 0)),
        &mut kept,
    )?;
    judge!(shape, "dropout"; x = x.read(), y = y.read(), kept = kept.read())
}

fn pooling<T: Number>() -> Outcome {
    let (dnn, mut saved) = (dnn()?, PoolingIndices::default());
    for (kind, (mode, _)) in POOLINGS.into_iter().enumerate() {
        for (layout, len) in LAYOUTS.into_iter().zip([65, 34]) {
            let pooling = Pooling::new(mode, [2, 3]).stride([1, 2]).padding([1, 1]);
            let (shape, output) = ([12, 2, 2, len], pooling.output_shape([12, 2, 2, len])?);
            let x = Guarded::<T, 4>::new(&dnn, layout, &stack(&all(), &shape[1..], 1))?;
            let dy = put(&dnn, &stack::<T>(&all(), &output[1..], 2));
            let (mut y, mut dx) = (blank(&dnn, output), blank(&dnn, shape));
            dnn.pool_training(pooling, &x, &mut y, &mut saved)?;
            dnn.pool_backward(&saved, &dy, &mut dx)?;
            judge!((mode, layout), "pooling"; x = x.read(), kind, y = y.read(), dy = dy.read(), dx = dx.read())?;
        }
    }
    Ok(())
}

fn check_softmax<T: Number>(dnn: &Dnn, families: &[Values], len: usize, layout: Layout) -> Outcome {
    let (shape, mut x) = ([1, families.len(), len], stack::<T>(families, &[len], 1));
    // One row is wholly masked, and one so far that most of its threads see nothing else.
    for (row, masked) in [(0, len), (1, len - 1)]
        .into_iter()
        .take(families.len() / 2)
    {
        (0..masked).for_each(|at| x[[row, at]] = T::narrow(f64::NEG_INFINITY));
    }
    let put = |values: ArrayD<T>| Guarded::<T, 3>::new(dnn, layout, &values.insert_axis(Axis(0)));
    let others = Vec::from_iter(families.iter().rev().copied());
    let (x, dy) = (put(x)?, put(stack(&others, &[len], 2))?);
    let [mut y, mut dx] = [(); 2].map(|()| Guarded::blank(dnn, layout, shape).unwrap());
    for (logarithms, kind) in [(false, Softmax::Probabilities), (true, Softmax::Logarithms)] {
        dnn.softmax(kind, 2, &x, &mut y)?;
        dnn.softmax_backward(kind, 2, &y, &dy, &mut dx)?;
        judge!((kind, len, layout), "softmax";
            x = x.read(), logarithms, y = y.read(), dy = dy.read(), dx = dx.read())?;
    }
    Ok(())
}

fn softmax<T: Number>() -> Outcome {
    let (dnn, families) = (dnn()?, [vec![Values::Ordinary; 3], all()].concat());
    let mut each = sizes().iter().zip([0, 0, 1].into_iter().cycle());
    each.try_for_each(|(&len, layout)| check_softmax::<T>(&dnn, &families, len, LAYOUTS[layout]))
}

fn check_reductions<T: Number>(dnn: &Dnn, families: &[Values], len: usize) -> Outcome {
    let (whole, part) = ([families.len(), len], [families.len(), 1]);
    let (x, dy) = (
        put::<T, 2>(dnn, &stack(families, &[len], 1)),
        put(dnn, &ordinary(&part, 2)),
    );
    let (mut y, mut dx) = (blank(dnn, part), blank(dnn, whole));
    for (kind, (reduction, _)) in REDUCTIONS.into_iter().enumerate() {
        dnn.reduce(reduction, &x, &mut y)?;
        dnn.reduce_backward(reduction, &x, &dy, &mut dx)?;
        judge!((reduction, len), "reduction"; x = x.read(), kind, y = y.read(), dy = dy.read(), dx = dx.read())?;
    }
    Ok(())
}

fn reduction<T: Number>() -> Outcome {
    let dnn = dnn()?;
    [33, 64, 130]
        .into_iter()
        .try_for_each(|len| check_reductions::<T>(&dnn, &all(), len))
}

#[derive(Clone, Copy, Debug)]
enum Norm {
    Layer,
    Group,
    Batch(Layout),
}

const EPSILON: f32 = 1e-5;

/// Layer or group norm. Each mean is of one family of `x`, and of one of `dy`.
fn check_rows<T: Number>(dnn: &Dnn, norm: Norm, families: [&[Values]; 2], len: usize) -> Outcome {
    let count = families[0].len();
    let (shape, lengths) = match norm {
        Norm::Layer => ([count, 1, len], vec![count, 1, len, 1]),
        _ => ([3, count / 3 * 2, len], vec![3, count / 3, 2, len]),
    };
    let [x, dy] = [0, 1].map(|it| {
        let values = stack(families[it], &lengths[2..], it as u64);
        put::<T, 3>(dnn, &values.into_shape_with_order(IxDyn(&shape)).unwrap())
    });
    let channels = [lengths[1] * lengths[2]];
    let [scale, bias] = [3, 4].map(|seed| put::<T, 1>(dnn, &ordinary(&channels, seed)));
    let [mut y, mut dx] = [(); 2].map(|()| blank(dnn, shape));
    let [mut dscale, mut dbias] = [(); 2].map(|()| blank(dnn, channels));
    let (mut saved, gradients) = (Statistics::default(), (&mut dscale, &mut dbias));
    if let Norm::Layer = norm {
        dnn.layer_norm(1, &x, (&scale, &bias), EPSILON, &mut y, &mut saved)?;
        dnn.layer_norm_backward(&saved, &x, &scale, &dy, &mut dx, gradients)?;
    } else {
        dnn.group_norm(count / 3, &x, (&scale, &bias), EPSILON, &mut y, &mut saved)?;
        dnn.group_norm_backward(&saved, &x, &scale, &dy, &mut dx, gradients)?;
    }
    let [mean, inverse] =
        [saved.mean(), saved.inverse_deviation()].map(|it| dnn.stream().download(it.unwrap()));
    judge!((norm, len, families), "norm";
        x = x.read(), lengths, scale = scale.read(), bias = bias.read(), y = y.read(),
        mean = mean?, inverse = inverse?, dy = dy.read(), dx = dx.read(),
        dscale = dscale.read(), dbias = dbias.read())
}

fn check_batch<T: Number>(
    dnn: &Dnn,
    layout: Layout,
    families: [&[Values]; 2],
    len: usize,
) -> Outcome {
    let (count, stream) = (families[0].len(), dnn.stream());
    let [x, dy] = [0, 1].map(|it| {
        let values = stack(families[it], &[2, len], it as u64).permuted_axes(&[1, 0, 2][..]);
        Guarded::<T, 3>::new(dnn, layout, &values).unwrap()
    });
    let [scale, bias] = [3, 4].map(|seed| put::<f32, 1>(dnn, &ordinary(&[count], seed)));
    let [mut y, mut dx, mut inferred] =
        [(); 3].map(|()| Guarded::blank(dnn, layout, [2, count, len]).unwrap());
    let [mut dscale, mut dbias] = [(); 2].map(|()| blank(dnn, [count]));
    let (mut means, mut variances) = (stream.full(count, 2.0)?, stream.full(count, 2.0)?);
    let (running, mut saved) = (
        Running::new(0.75, &mut means, &mut variances),
        Statistics::default(),
    );
    dnn.batch_norm_training(
        &x,
        (&scale, &bias),
        Some(running),
        EPSILON,
        &mut y,
        &mut saved,
    )?;
    dnn.batch_norm_backward(&saved, &x, &scale, &dy, &mut dx, (&mut dscale, &mut dbias))?;
    dnn.batch_norm(
        &x,
        (&scale, &bias),
        (&means, &variances),
        EPSILON,
        &mut inferred,
    )?;
    let [mean, inverse] =
        [saved.mean(), saved.inverse_deviation()].map(|it| stream.download(it.unwrap()));
    judge!((layout, len, families), "batch_norm";
        x = x.read(), scale = scale.read(), bias = bias.read(), y = y.read(), mean = mean?,
        inverse = inverse?, dy = dy.read(), dx = dx.read(), dscale = dscale.read(),
        dbias = dbias.read(), means = stream.download(&means)?,
        variances = stream.download(&variances)?, inferred = inferred.read())
}

fn check_norm<T: Number>(dnn: &Dnn, norm: Norm, families: [&[Values]; 2], len: usize) -> Outcome {
    match norm {
        Norm::Batch(layout) => check_batch::<T>(dnn, layout, families, len),
        _ => check_rows::<T>(dnn, norm, families, len),
    }
}

const NORMS: [Norm; 4] = [
    Norm::Layer,
    Norm::Group,
    Norm::Batch(LAYOUTS[0]),
    Norm::Batch(LAYOUTS[1]),
];

fn norms<T: Number>() -> Outcome {
    let (dnn, plain) = (dnn()?, [Values::Ordinary; 12]);
    for norm in NORMS {
        for &len in sizes() {
            check_norm::<T>(&dnn, norm, [&Values::FINITE, &plain[..9]], len)?;
        }
        check_norm::<T>(&dnn, norm, [&Values::NON_FINITE, &plain[..3]], 33)?;
        check_norm::<T>(&dnn, norm, [&plain[..9], &Values::FINITE], 64)?;
        check_norm::<T>(&dnn, norm, [&plain[..3], &Values::NON_FINITE], 33)?;
    }
    Ok(())
}

/// Sets that a block reads twice, and then sets that several blocks share.
fn long_sets() -> Outcome {
    let (dnn, families) = (
        dnn()?,
        [Values::LargeMean, Values::Largest, Values::Constant],
    );
    let both = [&families[..], &[Values::Ordinary; 3]];
    for len in [4100, 32_771] {
        check_softmax::<f32>(&dnn, &[Values::Masked], len, LAYOUTS[0])?;
        check_norm::<f32>(&dnn, Norm::Layer, both, len)?;
    }
    check_norm::<f32>(&dnn, NORMS[3], both, 4100)?;
    check_reductions::<f32>(&dnn, &[Values::Ordinary], 32_771)
}

/// The other operand is so small that no partial sum overflows.
fn convolution<T: Number>() -> Outcome {
    let (dnn, filter) = (dnn()?, [2, 33, 3, 3]);
    let layer = Convolution::new([1, 33, 3, 2], filter).padding([1, 1]);
    let (input, output) = ([1, 33, 3, 2], layer.output_shape()?);
    let small = |shape: &[usize]| ordinary::<T>(shape, 2).mapv(|x| T::narrow(x.widen() / 256.0));
    let (w, by) = (
        put::<T, 4>(&dnn, &small(&filter)),
        put(&dnn, &small(&output)),
    );
    let (bias, mut dw) = (put::<T, 1>(&dnn, &small(&[2])), blank(&dnn, filter));
    let (mut y, mut z, mut dx) = (blank(&dnn, output), blank(&dnn, output), blank(&dnn, input));
    for layer in LAYOUTS.map(|layout| layer.layout(layout)) {
        let (forward, fused) = (layer.forward(&dnn)?, layer.fused(&dnn, Activation::Relu)?);
        let (by_input, by_filter) = (layer.input_gradient(&dnn)?, layer.filter_gradient(&dnn)?);
        for family in Values::all() {
            let [x, dy] = [input, output].map(|shape| put(&dnn, &family.array(&shape[..], 1)));
            forward.run(&x, &w, &mut y)?;
            fused.run(&x, &w, &bias, &mut z)?;
            by_input.run(&dy, &w, &mut dx)?;
            by_filter.run(&by, &x, &mut dw)?;
            judge!((family, layer), "convolution";
                x = x.read(), w = w.read(), y = y.read(), bias = bias.read(), z = z.read(),
                dy = dy.read(), dx = dx.read(), by = by.read(), dw = dw.read())?;
        }
    }
    Ok(())
}

/// A sum that is rounded to 16 bits after each image would not pass its first term.
fn filter_gradient_of_a_large_batch<T: Number>() -> Outcome {
    let dnn = dnn()?;
    for side in [1, 3] {
        let (input, filter) = ([34, 2, side, side], [2, 2, side, side]);
        let terms = |at: IxDyn| T::narrow(if at[0] == 0 { 4096.0 } else { 2.0 });
        let x = put::<T, 4>(&dnn, &ArrayD::from_shape_fn(&input[..], terms));
        let dy = put(&dnn, &ArrayD::from_elem(&[34, 2, 1, 1][..], T::narrow(1.0)));
        let (plan, mut dw) = (
            Convolution::new(input, filter).filter_gradient(&dnn)?,
            blank(&dnn, filter),
        );
        plan.run(&dy, &x, &mut dw)?;
        judge!((side, plan.solution_id()), "batch_sum"; x = x.read(), dw = dw.read())?;
    }
    Ok(())
}
