//! The tour's `primitives` stop: a loop, a row kernel, a sort and a histogram.

use rocm::hip::Stream;
use rocm::hip::map::{Direction, indices, repeat};

use crate::Outcome;

const ROWS: usize = 4;
const COLUMNS: usize = 50;
const BIN_WIDTH: u32 = 32;

pub(crate) fn run(stream: &Stream) -> Outcome<String> {
    // The steps that each number takes to reach 1 in the Collatz sequence.
    let steps = stream.map_new(indices([ROWS, COLUMNS]), |[row, column]| {
        let (_, steps) = repeat(1000).fold_while(
            ((row * COLUMNS + column + 1).cast::<u32>(), 0u32),
            |(n, _)| n.ne(1),
            |(n, steps), _| ((n & 1).eq(0).select(n >> 1, 3 * n + 1), steps + 1),
        );
        steps
    })?;
    // How far each is behind the longest of its row.
    let mut behind = stream.map_rows_new(&steps, |row, steps| row.max(steps) - steps)?;
    stream.sort(Direction::Ascending, 1, &mut behind)?;
    let mut counts = stream.zeros::<u32>(4)?;
    stream.histogram(0..=4 * BIN_WIDTH, None, &steps, &mut counts, |steps| steps)?;

    let next = |&n: &usize| (n != 1).then_some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let length = |n| std::iter::successors(Some(n), next).count() as u32 - 1;
    let steps = Vec::from_iter((1..=ROWS * COLUMNS).map(length));
    let mut expected = (Vec::new(), vec![0; 4]);
    for row in steps.chunks(COLUMNS) {
        let mut row = row.to_vec();
        row.sort_by(|a, b| b.cmp(a));
        expected.0.extend(row.iter().map(|steps| row[0] - steps));
    }
    for steps in &steps {
        expected.1[(steps / BIN_WIDTH) as usize] += 1;
    }
    if (stream.download(&behind)?, stream.download(&counts)?) != expected {
        return Err("the sorted rows or the histogram differ from the host's".into());
    }
    Ok(format!(
        "a loop, a row kernel, a sort and a histogram of {} Collatz sequences",
        steps.len()
    ))
}
