//! The softmax of each row of a matrix, from closures.

use rocm::hip::map::{Max, Sum};
use rocm::hip::{Matrix, Stream};

use crate::Outcome;

const ROWS: usize = 4;
const COLUMNS: usize = 50;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    let scores = Vec::from_iter((0..ROWS * COLUMNS).map(|at| (at * 37 % 101) as f32 / 8.0));
    let mut x = Matrix::from_slice(stream, [ROWS, COLUMNS], &scores)?;
    let top = stream.reduce_new(Max, &[1], &x, |x| x)?;
    let total = stream.reduce_new(Sum, &[1], (&x, &top), |(x, top)| (x - top).exp())?;
    stream.update((&top, &total), &mut x, |(top, total), x| {
        (x - top).exp() / total
    })?;

    // One rounding for each term of the sum, and a few for the exponentials and the division.
    let bound = (COLUMNS + 10) as f64 * f64::from(f32::EPSILON);
    let weight = |&score: &f32| f64::from(score).exp();
    for (scores, shares) in scores
        .chunks(COLUMNS)
        .zip(stream.download(&x)?.chunks(COLUMNS))
    {
        let total: f64 = scores.iter().map(weight).sum();
        let is_right =
            |(score, &share)| (f64::from(share) * total / weight(score) - 1.0).abs() <= bound;
        if !scores.iter().zip(shares).all(is_right) {
            return Err("the softmax differs from the host's".into());
        }
    }
    Ok(format!(
        "softmax of {ROWS} rows of {COLUMNS}, in three kernels made from closures"
    ))
}
