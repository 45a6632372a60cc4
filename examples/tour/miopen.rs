//! The tour's `miopen` stop.

use ndarray::Array4;
use rocm::hip::{Stream, Tensor};
use rocm::miopen::{Activation, Convolution, Dnn, Layout};
use rocm::reference::{check_close, nn, sample};

use crate::Outcome;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let dnn = Dnn::new(stream)?;
    let images = sample::array::<f32, _>([2, 4, 6, 6], 1);
    let (filters, biases) = (sample::array([4, 4, 3, 3], 2), sample::vector(4, 3));
    let x = Tensor::from_slice(stream, [2, 4, 6, 6], &images.flatten().to_vec())?;
    let filter = Tensor::from_slice(stream, [4, 4, 3, 3], &filters.flatten().to_vec())?;
    let bias = stream.upload(&biases.to_vec())?;

    let layer = Convolution::new(x.shape(), filter.shape()).padding([1, 1]);
    let mut y = Layout::ChannelsFirst.zeros(stream, layer.output_shape()?)?;
    let plan = layer.fused(&dnn, Activation::Relu)?;
    plan.run(&x, &filter, &bias, &mut y)?;

    let y = Array4::from_shape_vec(y.shape(), stream.download(&y)?)?;
    let layer = nn::Convolution::new(2).padding(&[1, 1]);
    check_close(
        &y,
        &layer.fused(&images, &filters, &biases, nn::Activation::Relu),
    )?;
    Ok("a 3x3 convolution of 2 images, with a bias and ReLU".into())
}
