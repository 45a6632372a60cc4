//! A matrix quantised to MXFP4 and back, on the device and on the host.

use rocm::hip::quantize::MxMatrix;
use rocm::hip::{Matrix, Stream};
use rocm::lowp::{self, F4E2M1};

use crate::Outcome;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let (rows, columns) = (8, 96);
    let values = Vec::from_iter((0..rows * columns).map(|at| (at as f32).sin()));
    let mut matrix = Matrix::from_slice(stream, [rows, columns], &values)?;
    let blocks = MxMatrix::<F4E2M1>::quantize(stream, &matrix)?;
    blocks.dequantize_into(stream, &mut matrix)?;

    let expected = lowp::MxMatrix::quantize(&values, rows, columns)?;
    if blocks.download(stream)? != expected || stream.download(&matrix)? != expected.dequantize() {
        return Err("the device's blocks differ from the host's".into());
    }
    let (before, after) = (
        size_of_val(&*values),
        blocks.element_bytes().len() + blocks.scale_bytes().len(),
    );
    Ok(format!(
        "{before} bytes of f32 as {after} of MXFP4, with the host's bits"
    ))
}
