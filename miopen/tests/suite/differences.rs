//! The device's gradients against finite differences of the device's own forward passes.

use hip::{Result, Tensor};
use miopen::{Convolution, Dnn, DropoutMask, Layout, Pooling, PoolingIndices, Softmax, Statistics};
use ndarray::IxDyn;
use rocm_reference::sample;
use testkit::Outcome;

use crate::layers::POOLINGS;
use crate::support::{activations, dnn};
use crate::tensors::{COMBINATIONS, REDUCTIONS};

/// Less than the distance from any input to another, or to a kink.
const STEP: f32 = 1.0 / 512.0;
/// Of the largest slope. Rounding gives about 2⁻²⁴ / STEP for each output, and curvature STEP².
const TOLERANCE: f64 = 2e-3;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        convolution,
        activation,
        softmax,
        pooling,
        dropout,
        norms,
        reduction,
        combination
    ]
}

type Array<const N: usize> = Tensor<f32, N>;

/// Odd multiples of 1/128 between -1 and 1, shuffled. Up to 61 have different magnitudes.
fn spaced<const N: usize>(dnn: &Dnn, shape: [usize; N], seed: usize) -> Result<Array<N>> {
    let value = |at: usize| {
        let rank = (at + seed) * 23 % 61;
        (2 * rank + 5) as f32
            / if rank.is_multiple_of(3) {
                -128.0
            } else {
                128.0
            }
    };
    Tensor::from_slice(
        dnn.stream(),
        shape,
        &Vec::from_iter((0..shape.iter().product()).map(value)),
    )
}

fn zeros<const N: usize>(dnn: &Dnn, shape: [usize; N]) -> Result<Array<N>> {
    Layout::ChannelsFirst.zeros(dnn.stream(), shape)
}

fn weights<const N: usize>(dnn: &Dnn, shape: [usize; N]) -> Result<Array<N>> {
    let values = sample::array::<f32, _>(IxDyn(&shape), 1);
    Tensor::from_slice(dnn.stream(), shape, values.as_slice().unwrap())
}

/// Checks that `gradient` is the slope, by `x`, of the sum of `dy` times what `forward` writes.
fn check<const N: usize, const M: usize>(
    dnn: &Dnn,
    [x, gradient]: [&Array<N>; 2],
    dy: &Array<M>,
    mut forward: impl FnMut(&Array<N>, &mut Array<M>) -> Result<()>,
) -> Outcome {
    let stream = dnn.stream();
    let (values, claimed, factors) = (
        stream.download(x)?,
        stream.download(gradient)?,
        stream.download(dy)?,
    );
    let (mut moved, mut y) = (zeros(dnn, x.shape())?, zeros(dnn, dy.shape())?);
    let largest = claimed
        .iter()
        .map(|slope| f64::from(slope.abs()))
        .fold(0.0, f64::max);
    assert!(largest > 0.0, "the gradient is zero");
    let step = if testkit::under_runner() {
        values.len().div_ceil(4) | 1
    } else {
        1
    };
    for at in (0..values.len()).step_by(step) {
        let mut loss = |step: f32| -> Result<f64> {
            let mut values = values.clone();
            values[at] += step;
            stream.upload_into(&values, &mut moved)?;
            forward(&moved, &mut y)?;
            let terms = stream.download(&y)?.into_iter().zip(&factors);
            Ok(terms.map(|(y, &dy)| f64::from(y) * f64::from(dy)).sum())
        };
        let (slope, claimed) = (
            (loss(STEP)? - loss(-STEP)?) / f64::from(2.0 * STEP),
            claimed[at],
        );
        let error = (slope - f64::from(claimed)).abs();
        assert!(
            error <= TOLERANCE * largest,
            "element {at} has slope {slope}, not {claimed}"
        );
    }
    Ok(())
}

fn convolution() -> Outcome {
    let dnn = dnn()?;
    let (x, w) = (
        spaced(&dnn, [2, 2, 3, 4], 0)?,
        spaced(&dnn, [2, 1, 2, 2], 7)?,
    );
    let plain = Convolution::new(x.shape(), w.shape())
        .groups(2)
        .stride([2, 1])
        .dilation([1, 2]);
    for layer in [plain.padding([1, 0]), plain.transposed([1, 0])] {
        let (forward, dy) = (layer.forward(&dnn)?, weights(&dnn, layer.output_shape()?)?);
        let (mut dx, mut dw) = (zeros(&dnn, x.shape())?, zeros(&dnn, w.shape())?);
        layer.input_gradient(&dnn)?.run(&dy, &w, &mut dx)?;
        layer.filter_gradient(&dnn)?.run(&dy, &x, &mut dw)?;
        check(&dnn, [&x, &dx], &dy, |x, y| forward.run(x, &w, y))?;
        check(&dnn, [&w, &dw], &dy, |w, y| forward.run(&x, w, y))?;
    }
    Ok(())
}

/// An input, an output to fill, its gradient, and the input's gradient to fill.
fn operands<const N: usize>(
    dnn: &Dnn,
    input: [usize; N],
    output: [usize; N],
) -> Result<[Array<N>; 4]> {
    Ok([
        spaced(dnn, input, 0)?,
        zeros(dnn, output)?,
        weights(dnn, output)?,
        zeros(dnn, input)?,
    ])
}

fn activation() -> Outcome {
    let dnn = dnn()?;
    let [x, mut y, dy, mut dx] = operands(&dnn, [30], [30])?;
    for (activation, _) in activations() {
        dnn.activate(activation, &x, &mut y)?;
        dnn.activate_backward(activation, &x, &y, &dy, &mut dx)?;
        check(&dnn, [&x, &dx], &dy, |x, y| dnn.activate(activation, x, y))?;
    }
    Ok(())
}

fn softmax() -> Outcome {
    let dnn = dnn()?;
    let [x, mut y, dy, mut dx] = operands(&dnn, [2, 5, 3], [2, 5, 3])?;
    for kind in [Softmax::Probabilities, Softmax::Logarithms] {
        dnn.softmax(kind, 1, &x, &mut y)?;
        dnn.softmax_backward(kind, 1, &y, &dy, &mut dx)?;
        check(&dnn, [&x, &dx], &dy, |x, y| dnn.softmax(kind, 1, x, y))?;
    }
    Ok(())
}

fn pooling() -> Outcome {
    let (dnn, shape, mut saved) = (dnn()?, [1, 2, 6, 5], PoolingIndices::default());
    for (mode, _) in POOLINGS {
        let pooling = Pooling::new(mode, [3, 2]).stride([2, 1]).padding([1, 1]);
        let [x, mut y, dy, mut dx] = operands(&dnn, shape, pooling.output_shape(shape)?)?;
        dnn.pool_training(pooling, &x, &mut y, &mut saved)?;
        dnn.pool_backward(&saved, &dy, &mut dx)?;
        check(&dnn, [&x, &dx], &dy, |x, y| dnn.pool(pooling, x, y))?;
    }
    Ok(())
}

fn dropout() -> Outcome {
    let (dnn, mut saved) = (dnn()?, DropoutMask::default());
    let [x, mut y, dy, mut dx] = operands(&dnn, [20], [20])?;
    dnn.dropout(0.5, 9, &x, &mut y, &mut saved)?;
    dnn.dropout_backward(&saved, &dy, &mut dx)?;
    check(&dnn, [&x, &dx], &dy, |x, y| {
        dnn.dropout(0.5, 9, x, y, &mut saved)
    })
}

fn norms() -> Outcome {
    let (dnn, shape, mut saved) = (dnn()?, [2, 4, 4], Statistics::default());
    let [x, mut y, dy, mut dx] = operands(&dnn, shape, shape)?;
    let [scale, mut dscale, bias, mut dbias] = operands(&dnn, [4], [4])?;
    for kind in ["batch", "layer", "group"] {
        let forward = |x: &Array<3>,
                       parameters: (&Array<1>, &Array<1>),
                       y: &mut Array<3>,
                       saved: &mut Statistics<f32, 3>| match kind {
            "batch" => dnn.batch_norm_training(x, parameters, None, 1e-3, y, saved),
            "layer" => dnn.layer_norm(1, x, parameters, 1e-3, y, saved),
            _ => dnn.group_norm(2, x, parameters, 1e-3, y, saved),
        };
        forward(&x, (&scale, &bias), &mut y, &mut saved)?;
        let gradients = (&mut dscale, &mut dbias);
        match kind {
            "batch" => dnn.batch_norm_backward(&saved, &x, &scale, &dy, &mut dx, gradients),
            "layer" => dnn.layer_norm_backward(&saved, &x, &scale, &dy, &mut dx, gradients),
            _ => dnn.group_norm_backward(&saved, &x, &scale, &dy, &mut dx, gradients),
        }?;
        check(&dnn, [&x, &dx], &dy, |x, y| {
            forward(x, (&scale, &bias), y, &mut saved)
        })?;
        check(&dnn, [&scale, &dscale], &dy, |scale, y| {
            forward(&x, (scale, &bias), y, &mut saved)
        })?;
        check(&dnn, [&bias, &dbias], &dy, |bias, y| {
            forward(&x, (&scale, bias), y, &mut saved)
        })?;
    }
    Ok(())
}

fn reduction() -> Outcome {
    let dnn = dnn()?;
    let [x, _, dy, mut dx] = operands(&dnn, [2, 3, 4], [1, 3, 1])?;
    for (reduction, _) in REDUCTIONS {
        dnn.reduce_backward(reduction, &x, &dy, &mut dx)?;
        check(&dnn, [&x, &dx], &dy, |x, y| dnn.reduce(reduction, x, y))?;
    }
    Ok(())
}

fn combination() -> Outcome {
    let dnn = dnn()?;
    let [a, _, dc, mut da] = operands(&dnn, [2, 3, 2, 4], [2, 3, 2, 4])?;
    let (b, mut db) = (spaced(&dnn, [1, 3, 1, 1], 50)?, zeros(&dnn, [1, 3, 1, 1])?);
    for (it, _) in COMBINATIONS {
        dnn.combine_backward(it, (2.0, &a), (-1.0, &b), &dc, &mut da, &mut db)?;
        check(&dnn, [&a, &da], &dc, |a, c| {
            dnn.combine(it, (2.0, a), (-1.0, &b), (0.0, c))
        })?;
        check(&dnn, [&b, &db], &dc, |b, c| {
            dnn.combine(it, (2.0, &a), (-1.0, b), (0.0, c))
        })?;
    }
    Ok(())
}
