//! The tour's `memory` stop: data crosses streams with no events written by hand.

use ndarray::Array2;
use rocm::hip::{Matrix, Stream};

use crate::Outcome;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let values = Array2::from_shape_fn((8, 8), |(i, j)| 8 * i + j);
    let matrix = Matrix::upload(stream, &values)?;

    let other = stream.device().new_stream()?;
    let mut block = Matrix::zeros(&other, 3, 4)?;
    other.copy(matrix.slice(2..5, 4..)?, &mut block)?;
    drop(matrix);

    if block.download(stream)? != Array2::from_shape_fn((3, 4), |(i, j)| values[[i + 2, j + 4]]) {
        return Err("the block differs from the host's".into());
    }
    Ok("copied a 3x4 block on a second stream, and dropped its source meanwhile".into())
}
