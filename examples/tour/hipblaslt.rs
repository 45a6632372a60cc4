//! The tour's `hipblaslt` stop: a linear layer with its bias and activation in one kernel.

use rocm::hip::{Matrix, Stream, f16};
use rocm::hipblaslt::{Activation, BlasLt, Matmul};
use rocm::reference::matmul::Fused;
use rocm::reference::{check_close, sample};

use crate::Outcome;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let (tokens, inputs, outputs) = (16, 64, 32);
    let x = sample::matrix::<f16>(tokens, inputs, 1);
    let weights = sample::matrix::<f16>(outputs, inputs, 2);
    let bias = sample::vector::<f16>(outputs, 3);
    let (a, b) = (
        Matrix::upload(stream, &x)?,
        Matrix::upload(stream, &weights)?,
    );
    let on_device_bias = stream.upload(&bias.to_vec())?;

    let layer = Matmul::product(&a, b.t())
        .bias(&on_device_bias)
        .activation(Activation::Gelu);
    let y: Matrix<f16> = BlasLt::new(stream)?.run_new(layer)?;

    let product = Fused::product(&x.mapv(f64::from), weights.mapv(f64::from).t());
    let expected = product.plus(&bias.mapv(f64::from)).gelu().stored::<f16>();
    check_close(&y.download(stream)?, &expected)?;
    Ok(format!(
        "ran a {inputs}-to-{outputs} layer with bias and GELU in f16"
    ))
}
