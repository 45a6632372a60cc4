//! The layers, against cases worked by hand and against finite differences.

use half::f16;
use ndarray::{Array, Array1, Array3, ArrayD, Dimension, IxDyn, array};
use rocm_reference::nn::{
    Activation, Combination, Convolution, Norm, Pooling, PoolingMode, Reduction, Softmax, dropout,
};
use rocm_reference::{Expected, assert_close, check_close, sample};

fn values<D: Dimension>(expected: &Expected<D>) -> Array<f64, D> {
    expected.rounded()
}

fn random(shape: &[usize], seed: u64) -> ArrayD<f64> {
    sample::array(IxDyn(shape), seed)
}

/// Checks `gradient` against central differences of `sum(dy * function(x))`.
#[track_caller]
fn assert_gradient<D: Dimension>(
    x: &Array<f64, D>,
    dy: &ArrayD<f64>,
    gradient: &Expected<D>,
    function: impl Fn(&Array<f64, D>) -> Expected<IxDyn>,
) {
    const STEP: f64 = 1e-6;
    assert_eq!(gradient.values().shape(), x.shape());
    for (at, claimed) in values(gradient).iter().enumerate() {
        let loss = |step: f64| {
            let mut moved = x.clone();
            *moved.iter_mut().nth(at).unwrap() += step;
            (values(&function(&moved)) * dy).sum()
        };
        let slope = (loss(STEP) - loss(-STEP)) / (2.0 * STEP);
        assert!((slope - claimed).abs() < 1e-7, "{at}: {slope} or {claimed}");
    }
}

#[test]
fn convolution_by_hand() {
    let x = array![[[[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]]];
    let w = array![[[[1.0f32, 10.0], [100.0, 1000.0]]]];
    let plain = Convolution::new(2);
    let y = array![[[[5421.0f32, 6532.0], [8754.0, 9865.0]]]];
    assert_close(&y, &plain.forward(&x, &w));
    let dilated = plain.clone().dilation(&[2, 1]);
    assert_close(&array![[[[8721.0f32, 9832.0]]]], &dilated.forward(&x, &w));
    let strided = plain.clone().stride(&[2, 2]).padding(&[1, 0]);
    let y = array![[[[2100.0f32], [8754.0]]]];
    assert_close(&y, &strided.forward(&x, &w));
    let fused = plain.fused(&x, &w, &[-6000.0], Activation::Relu);
    assert_close(&array![[[[0.0f32, 532.0], [2754.0, 3865.0]]]], &fused);

    let x = array![[[1.0f32], [2.0], [3.0], [4.0]]];
    let w = array![[[1.0f32], [10.0]], [[100.0], [1000.0]]];
    let grouped = Convolution::new(1).groups(2).forward(&x, &w);
    assert_close(&array![[[21.0f32], [4300.0]]], &grouped);

    let (x, w) = (array![[[1.0f32, 2.0]]], array![[[1.0f32, 10.0, 100.0]]]);
    let transposed = Convolution::new(1)
        .stride(&[2])
        .input_gradient(&x, &w, [1, 1, 6]);
    assert_close(
        &array![[[1.0f32, 10.0, 102.0, 20.0, 200.0, 0.0]]],
        &transposed,
    );
}

#[test]
fn convolution_gradients() {
    let flat = Convolution::new(2).stride(&[2, 1]).padding(&[1, 2]);
    let solid = Convolution::new(3).padding(&[1, 0, 0]);
    let cases: [(_, &[usize], &[usize]); 2] = [
        (
            flat.dilation(&[1, 2]).groups(2),
            &[2, 4, 4, 3],
            &[6, 2, 3, 2],
        ),
        (solid, &[1, 2, 2, 3, 3], &[2, 2, 2, 2, 1]),
    ];
    for (layer, input, filter) in cases {
        let (x, w) = (random(input, 1), random(filter, 2));
        let dy = random(&layer.output_shape(input, filter), 3);
        let dx = layer.input_gradient(&dy, &w, input);
        assert_gradient(&x, &dy, &dx, |x| layer.forward(x, &w));
        let dw = layer.filter_gradient(&dy, &x, filter);
        assert_gradient(&w, &dy, &dw, |w| layer.forward(&x, w));
    }
}

#[test]
fn activations() {
    let (e, x) = (std::f64::consts::E, array![-1.0, 2.0]);
    let power = Activation::Power {
        shift: 0.5,
        scale: 1.75,
        exponent: 1.5,
    };
    for (activation, y) in [
        (Activation::Identity, [-1.0, 2.0]),
        (
            Activation::Sigmoid,
            [1.0 / (1.0 + e), e * e / (1.0 + e * e)],
        ),
        (
            Activation::Tanh,
            [-0.761_594_155_955_764_9, 0.964_027_580_075_816_9],
        ),
        (Activation::Relu, [0.0, 2.0]),
        (Activation::LeakyRelu(0.25), [-0.25, 2.0]),
        (Activation::Elu(3.0), [3.0 / e - 3.0, 2.0]),
        (Activation::Clamp(-0.5, 0.25), [-0.5, 0.25]),
        (Activation::Softplus, [(1.0 / e).ln_1p(), (e * e).ln_1p()]),
        (Activation::Abs, [1.0, 2.0]),
        (power, [0.0, 8.0]),
    ] {
        assert_close(&y, &activation.forward(&x));
        let (x, dy) = (random(&[12], 4), random(&[12], 5));
        let dx = activation.backward(&x, &values(&activation.forward(&x)), &dy);
        assert_gradient(&x, &dy, &dx, |x| activation.forward(x));
    }
    assert_close(
        &[4.0f32, 0.0],
        &dropout(0.75, &[true, false], &[1.0f32, 2.0]),
    );
}

#[test]
fn softmax() {
    let x = array![[1000.0, 0.0], [1000.0, 3f64.ln()]];
    let y = array![[0.5, 0.25], [0.5, 0.75]];
    assert_close(&y, &Softmax::Probabilities.forward(0, &x));
    assert_close(&y.mapv(f64::ln), &Softmax::Logarithms.forward(0, &x));
    for kind in [Softmax::Probabilities, Softmax::Logarithms] {
        let (x, dy) = (random(&[2, 3, 2], 6), random(&[2, 3, 2], 7));
        let dx = kind.backward(1, &values(&kind.forward(1, &x)), &dy);
        assert_gradient(&x, &dy, &dx, |x| kind.forward(1, x));
    }
}

#[test]
fn pooling() {
    let x = array![[[-3.0f32, -6.0, 9.0, 9.0]]];
    for (mode, y) in [
        (PoolingMode::Max, [-3.0f32, 9.0]),
        (PoolingMode::Average, [-4.5, 4.0]),
        (PoolingMode::AverageWithPadding, [-3.0, 4.0]),
    ] {
        let layer = Pooling::new(mode, &[3], &[2], &[1]);
        assert_close(&Array3::from(vec![[y]]), &layer.forward(&x));
        assert_eq!(layer.winners(&x), array![[[0, 2]]]);

        let (layer, shape) = (Pooling::new(mode, &[3, 2], &[2, 1], &[1, 1]), [2, 2, 4, 3]);
        let (x, dy) = (random(&shape, 8), random(&layer.output_shape(&shape), 9));
        let dx = layer.backward(&layer.winners(&x), &dy, &shape[..]);
        assert_gradient(&x, &dy, &dx, |x| layer.forward(x));
    }
}

#[test]
fn norms_by_hand() {
    let x = array![[[1.0f32], [5.0]], [[7.0], [11.0]]];
    let parameters = (&[5.0f32, 10.0], &[0.0f32, 1.0]);
    let batch = Norm::Batch.forward(&x, parameters, 16.0);
    assert_close(&array![[[-3.0f32], [-5.0]], [[3.0], [7.0]]], &batch.y);
    assert_close(&[4.0f32, 8.0], &batch.mean);
    assert_close(&[0.2f32, 0.2], &batch.inverse_deviation);
    for norm in [Norm::Layer(2), Norm::Group(1)] {
        let y = norm.forward(&x, parameters, 12.0).y;
        assert_close(&array![[[-2.5f32], [6.0]], [[-2.5], [6.0]]], &y);
    }
    let old = (&[0.0f32, 4.0], &[2.0f32, 2.0]);
    let (mean, variance) = Norm::Batch.running(&x, old, 0.25);
    assert_close(&[1.0f32, 5.0], &mean);
    assert_close(&[6.0f32, 6.0], &variance);
    let y = Norm::Batch.inference(&x, parameters, old, 2.0);
    assert_close(&array![[[2.5f32], [6.0]], [[17.5], [36.0]]], &y);
}

#[test]
fn norm_gradients() {
    for (norm, len) in [(Norm::Batch, 4), (Norm::Layer(1), 3), (Norm::Group(2), 4)] {
        let (x, dy) = (random(&[2, 4, 3], 10), random(&[2, 4, 3], 11));
        let (scale, bias) = (sample::vector::<f64>(len, 12), sample::vector(len, 13));
        let forward = |x: &ArrayD<f64>, scale: &Array1<f64>, bias: &Array1<f64>| {
            norm.forward(x, (scale, bias), 0.01)
        };
        let saved = forward(&x, &scale, &bias);
        let saved = (&values(&saved.mean), &values(&saved.inverse_deviation));
        let by = norm.backward(&x, &scale, saved, &dy);
        assert_gradient(&x, &dy, &by.x, |x| forward(x, &scale, &bias).y);
        assert_gradient(&scale, &dy, &by.scale, |scale| forward(&x, scale, &bias).y);
        assert_gradient(&bias, &dy, &by.bias, |bias| forward(&x, &scale, bias).y);
    }
}

#[test]
fn reductions() {
    let x = array![[3.0f32, -4.0], [0.0, 2.0]];
    for (reduction, y) in [
        (Reduction::Sum, [-1.0f32, 2.0]),
        (Reduction::Mean, [-0.5, 1.0]),
        (Reduction::Product, [-12.0, 0.0]),
        (Reduction::Min, [-4.0, 0.0]),
        (Reduction::Max, [3.0, 2.0]),
        (Reduction::MaxAbs, [4.0, 2.0]),
        (Reduction::Norm1, [7.0, 2.0]),
        (Reduction::Norm2, [5.0, 2.0]),
    ] {
        assert_close(&array![[y[0]], [y[1]]], &reduction.forward(&x, [2, 1]));
        assert_close(&[f32::NAN], &reduction.forward(&[0.0, f32::NAN, 1.0], 1));
        let (mut x, dy) = (random(&[2, 3, 2], 14), random(&[1, 3, 1], 15));
        x[[0, 1, 1]] = 0.0;
        let dx = reduction.backward(&x, &dy);
        assert_gradient(&x, &dy, &dx, |x| reduction.forward(x, dy.raw_dim()));
    }
    let tied = Reduction::Max.backward(&[2.0f32, 1.0, 2.0], &[1.0]);
    assert_close(&[0.5f32, 0.0, 0.5], &tied);
}

#[test]
fn combinations() {
    for (combination, c) in [
        (Combination::Add, [12.0f32, 23.0]),
        (Combination::Multiply, [11.0, 37.0]),
        (Combination::Min, [8.0, 17.0]),
        (Combination::Max, [11.0, 19.0]),
    ] {
        let found =
            combination.forward((2.0, &[0.5f32, 3.0]), (-1.0, &[-4.0]), (1.0, &[7.0, 13.0]));
        assert_close(&c, &found);
        let (a, b, dc) = (
            random(&[3, 2], 16),
            random(&[1, 2], 17),
            random(&[3, 2], 18),
        );
        let (da, db) = combination.backward((2.0, &a), (-0.5, &b), &dc);
        let forward = |a: &_, b: &_| combination.forward((2.0, a), (-0.5, b), (0.0, &dc));
        assert_gradient(&a, &dc, &da, |a| forward(a, &b));
        assert_gradient(&b, &dc, &db, |b| forward(&a, b));
    }
}

/// The bounds admit `f32` arithmetic, and reject the same results once rounded to `f16`.
#[test]
fn bounds_tell_precisions_apart() {
    let x = sample::vector::<f32>(24, 19);
    let powers = x.mapv(f32::exp);
    let centred = &x - x.mean().unwrap();
    let deviation = ((&centred * &centred).mean().unwrap() + 1e-5).sqrt();
    let (ones, zeros) = (Array1::ones(24), Array1::<f32>::zeros(24));
    for (found, expected) in [
        (&powers / (&powers + 1.0), Activation::Sigmoid.forward(&x)),
        (
            &powers / powers.sum(),
            Softmax::Probabilities.forward(0, &x),
        ),
        (&x - powers.sum().ln(), Softmax::Logarithms.forward(0, &x)),
        (
            centred / deviation,
            Norm::Layer(1).forward(&x, (&ones, &zeros), 1e-5).y,
        ),
        (array![x.dot(&x).sqrt()], Reduction::Norm2.forward(&x, 1)),
    ] {
        assert_close(&found, &expected);
        let coarse = found.mapv(|x| f16::from_f32(x).to_f32());
        assert!(check_close(&coarse, &expected).is_err());
    }
}
