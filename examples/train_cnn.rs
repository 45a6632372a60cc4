//! Trains a small convolutional network to tell which way the stripes in a noisy image run, and
//! checks it on images that it has not seen.
//!
//! `--large` uses 32 filters, and batches of 256 images of 32 x 32 pixels.
#![forbid(unsafe_code)]

use std::f32::consts::PI;
use std::time::Instant;

use rocm::Result;
use rocm::hip::map::Sum;
use rocm::hip::{Buffer, Device, Stream, Tensor, TensorView, TensorViewMut};
use rocm::miopen::{
    Activation, Convolution, Dnn, Layout, Plan, Pooling, PoolingIndices, PoolingMode, Running,
    Softmax, Statistics,
};
use rocm::reference::sample;

type Image = Tensor<f32, 4>;

/// The stripes' direction for each class: flat, upright, and the two diagonals.
const DIRECTIONS: [(f32, f32); 4] = [(1.0, 0.0), (0.0, 1.0), (1.0, 1.0), (1.0, -1.0)];
const CLASSES: usize = DIRECTIONS.len();
const RATE: f32 = 0.5;
const EPSILON: f32 = 1e-5;

/// Images with a random phase and noise. Image `i` is of class `i % CLASSES`.
fn stripes(stream: &Stream, shape: [usize; 4], seed: u64) -> Result<Image> {
    let phases = sample::vector::<f32>(shape[0], 2 * seed);
    let noise = sample::array::<f32, _>(shape, 2 * seed + 1);
    let pixels = noise
        .indexed_iter()
        .map(|((image, _, row, column), noise)| {
            let (down, across) = DIRECTIONS[image % CLASSES];
            let quarters = down * row as f32 + across * column as f32;
            (PI * (quarters / 2.0 + phases[image])).sin() + 0.5 * noise
        });
    Tensor::from_slice(stream, shape, &Vec::from_iter(pixels))
}

/// A tensor, and the gradient of the loss by it.
struct Node<const N: usize> {
    value: Tensor<f32, N>,
    gradient: Tensor<f32, N>,
}

impl<const N: usize> Node<N> {
    fn new(stream: &Stream, shape: [usize; N], value: impl Fn(f32) -> f32) -> Result<Self> {
        let values = sample::vector(shape.iter().product(), 0).mapv(value);
        Ok(Self {
            value: Tensor::from_slice(stream, shape, &values.to_vec())?,
            gradient: Layout::ChannelsFirst.zeros(stream, shape)?,
        })
    }

    fn descend(&mut self, stream: &Stream) -> Result<()> {
        stream.update(&self.gradient, &mut self.value, |slope, x| x - RATE * slope)
    }

    /// The operands of the layer that made it: the value to read, and the gradient to write.
    fn parts(&mut self) -> (TensorView<'_, f32, N>, TensorViewMut<'_, f32, N>) {
        (self.value.view(), self.gradient.view_mut())
    }
}

/// A convolution, with its filter and its output.
struct Layer {
    filter: Node<4>,
    output: Node<4>,
    forward: Plan<f32, 4>,
    filter_gradient: Plan<f32, 4>,
}

impl Layer {
    fn new(dnn: &Dnn, convolution: Convolution<4>, filter: [usize; 4]) -> Result<Self> {
        let spread = (filter[1..].iter().product::<usize>() as f32)
            .sqrt()
            .recip();
        Ok(Self {
            filter: Node::new(dnn.stream(), filter, |random| spread * random)?,
            output: Node::new(dnn.stream(), convolution.output_shape()?, |_| 0.0)?,
            forward: convolution.forward(dnn)?,
            filter_gradient: convolution.filter_gradient(dnn)?,
        })
    }

    fn run(&mut self, x: &Image) -> Result<()> {
        self.forward
            .run(x, &self.filter.value, &mut self.output.value)
    }

    fn learn(&mut self, stream: &Stream, x: &Image) -> Result<()> {
        self.filter_gradient
            .run(&self.output.gradient, x, &mut self.filter.gradient)?;
        self.filter.descend(stream)
    }
}

/// Convolution, batch norm, ReLU, pooling, a dense layer, and softmax.
struct Network {
    dnn: Dnn,
    features: Layer,
    scale: Node<1>,
    bias: Node<1>,
    mean: Buffer<f32>,
    variance: Buffer<f32>,
    statistics: Statistics<f32, 4>,
    normal: Node<4>,
    active: Node<4>,
    pooling: Pooling<4>,
    indices: PoolingIndices<4>,
    pooled: Node<4>,
    /// A convolution whose filter is as large as its input.
    dense: Layer,
    dense_gradient: Plan<f32, 4>,
    logarithms: Node<4>,
}

impl Network {
    fn new(stream: &Stream, input: [usize; 4], channels: usize) -> Result<Self> {
        let (dnn, zeros) = (Dnn::new(stream)?, |shape| Node::new(stream, shape, |_| 0.0));
        let filter = [channels, 1, 3, 3];
        let features = Layer::new(&dnn, Convolution::new(input, filter), filter)?;
        let maps = features.output.value.shape();
        let pooling = Pooling::new(PoolingMode::Max, [maps[2] / 2, maps[3] / 2]);
        let (pooled, weights) = (pooling.output_shape(maps)?, [CLASSES, channels, 2, 2]);
        let dense = Convolution::new(pooled, weights);
        // The loss is the mean of minus the right classes' logarithms, so its gradient is fixed.
        let mut logarithms = zeros(dense.output_shape()?)?;
        let right = |at: usize| f32::from(at % CLASSES == at / CLASSES % CLASSES);
        let slopes = (0..input[0] * CLASSES).map(|at| -right(at) / input[0] as f32);
        stream.upload_into(&Vec::from_iter(slopes), &mut logarithms.gradient)?;
        Ok(Self {
            features,
            scale: Node::new(stream, [channels], |_| 1.0)?,
            bias: Node::new(stream, [channels], |_| 0.0)?,
            mean: stream.zeros(channels)?,
            variance: stream.full(channels, 1.0)?,
            statistics: Statistics::default(),
            normal: zeros(maps)?,
            active: zeros(maps)?,
            pooling,
            indices: PoolingIndices::default(),
            pooled: zeros(pooled)?,
            dense: Layer::new(&dnn, dense, weights)?,
            dense_gradient: dense.input_gradient(&dnn)?,
            logarithms,
            dnn,
        })
    }

    fn forward(&mut self, images: &Image, is_training: bool) -> Result<()> {
        let dnn = &self.dnn;
        self.features.run(images)?;
        let (maps, normal) = (&self.features.output.value, &mut self.normal.value);
        let parameters = (&self.scale.value, &self.bias.value);
        if is_training {
            let running = Some(Running::new(0.25, &mut self.mean, &mut self.variance));
            let saved = &mut self.statistics;
            dnn.batch_norm_training(maps, parameters, running, EPSILON, normal, saved)?;
        } else {
            dnn.batch_norm(
                maps,
                parameters,
                (&self.mean, &self.variance),
                EPSILON,
                normal,
            )?;
        }
        dnn.activate(Activation::Relu, &self.normal.value, &mut self.active.value)?;
        let (active, pooled) = (&self.active.value, &mut self.pooled.value);
        dnn.pool_training(self.pooling, active, pooled, &mut self.indices)?;
        self.dense.run(&self.pooled.value)?;
        let scores = &self.dense.output.value;
        dnn.softmax(Softmax::Logarithms, 1, scores, &mut self.logarithms.value)
    }

    /// Takes one step down the gradient of the last forward pass.
    fn learn(&mut self, images: &Image) -> Result<()> {
        let (dnn, stream) = (&self.dnn, self.dnn.stream());
        let (y, dy) = (&self.logarithms.value, &self.logarithms.gradient);
        dnn.softmax_backward(
            Softmax::Logarithms,
            1,
            y,
            dy,
            &mut self.dense.output.gradient,
        )?;
        let (dy, weights) = (&self.dense.output.gradient, &self.dense.filter.value);
        self.dense_gradient
            .run(dy, weights, &mut self.pooled.gradient)?;
        self.dense.learn(stream, &self.pooled.value)?;
        dnn.pool_backward(
            &self.indices,
            &self.pooled.gradient,
            &mut self.active.gradient,
        )?;

        let ((x, dx), y, dy) = (
            self.normal.parts(),
            &self.active.value,
            &self.active.gradient,
        );
        dnn.activate_backward(Activation::Relu, x, y, dy, dx)?;
        let ((x, dx), (scale, dscale)) = (self.features.output.parts(), self.scale.parts());
        let (dy, gradients) = (&self.normal.gradient, (dscale, &mut self.bias.gradient));
        dnn.batch_norm_backward(&self.statistics, x, scale, dy, dx, gradients)?;
        self.scale.descend(stream)?;
        self.bias.descend(stream)?;
        self.features.learn(stream, images)
    }

    fn loss(&self) -> Result<f32> {
        let terms = (&self.logarithms.value, &self.logarithms.gradient);
        self.dnn.stream().reduce(Sum, terms, |(y, dy)| y * dy)
    }

    /// The number of `images` whose own class is the likeliest.
    fn count_right(&mut self, images: &Image) -> Result<usize> {
        self.forward(images, false)?;
        let logarithms = self.dnn.stream().download(&self.logarithms.value)?;
        let is_right = |&(image, row): &(usize, &[f32])| {
            row.iter()
                .filter(|&&other| other < row[image % CLASSES])
                .count()
                == CLASSES - 1
        };
        Ok(logarithms
            .chunks(CLASSES)
            .enumerate()
            .filter(is_right)
            .count())
    }
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let (batch, side, channels, steps) = match std::env::args().nth(1).as_deref() {
        None => (8, 6, 4, 30),
        Some("--large") => (256, 32, 32, 200),
        Some(other) => return Err(format!("unknown option {other}; try --large").into()),
    };
    rocm::platform::allow_cpu_fallback();
    let stream = Device::best()?.new_stream()?;
    let shape = [batch, 1, side, side];
    let mut network = Network::new(&stream, shape, channels)?;

    let start = Instant::now();
    for step in 0..steps {
        let images = stripes(&stream, shape, step)?;
        network.forward(&images, true)?;
        network.learn(&images)?;
        if step % (steps / 5) == 0 || step + 1 == steps {
            println!("step {step:3}: loss {:.4}", network.loss()?);
        }
    }
    println!(
        "{steps} steps on {} took {:.2?}",
        stream.device(),
        start.elapsed()
    );

    // No likelihood is quite 1, so a loss of zero was never computed.
    let (loss, of_guessing) = (network.loss()?, (CLASSES as f32).ln());
    if !(0.0 < loss && loss < of_guessing) {
        return Err(format!("the loss is {loss}, and not between 0 and {of_guessing}").into());
    }
    let (mut right, total) = (0, 5 * batch);
    for seed in steps..steps + 5 {
        right += network.count_right(&stripes(&stream, shape, seed)?)?;
    }
    println!("{right} of {total} new images are classed rightly; guessing gets a quarter");
    if right * 10 < total * 9 {
        return Err("the network has not learnt the task".into());
    }
    Ok(())
}
