//! Writing a part of an array at a position that is on the device.

use hip::ErrorKind::{OutOfBounds, ShapeMismatch};
use hip::{Matrix, VectorView};
use testkit::{Outcome, Test, assert_error};

use crate::support::{Placement, stream};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        each_replay_adds_a_row,
        only_the_slab_is_computed,
        writers_that_would_meet_are_refused
    ]
}

fn each_replay_adds_a_row() -> Outcome {
    let stream = stream()?;
    let mut keys = Placement::guarded([2, 3, 4]).upload(&stream, |at| -(at as i32))?;
    let mut values = Placement::guarded([2, 3, 4]).upload(&stream, |at| at as f32)?;
    let (row, mut position) = (stream.upload(&[1, 2, 3, 4])?, stream.zeros::<i32>(1)?);
    let graph = stream.capture(|| {
        let caches = (keys.view_mut()?, values.view_mut()?);
        stream.map_at(1, &position, (&row, &position), caches, |(x, at)| {
            (x + 10 * at, x.cast())
        })?;
        stream.update((), &mut position, |(), at| at + 1)
    })?;
    // The last two replays are past the end.
    for step in 0..5 {
        graph.replay(&stream)?;
        for at in 0..8 {
            if let Some(offset) = keys.find([at / 4, step, at % 4]) {
                keys.host[offset] = (1 + at % 4 + 10 * step) as i32;
                values.host[offset] = (1 + at % 4) as f32;
            }
        }
        keys.check(&stream, "keys")?;
        values.check(&stream, "values")?;
    }
    Ok(())
}

/// A kernel that visited the other rows, even to store what they had, would count them.
fn only_the_slab_is_computed() -> Outcome {
    let stream = stream()?;
    let (mut cache, mut visits) = (
        Matrix::<u32>::zeros(&stream, 1000, 4)?,
        stream.zeros::<u32>(1)?,
    );
    let (position, row) = (stream.upload(&[998u16])?, stream.upload(&[1, 2, 3, 4])?);
    let inputs = (&row, hip::map::add_into(&mut visits));
    stream.map_at(0, &position, inputs, &mut cache, |(x, visits)| {
        visits.put(0, 1);
        x
    })?;
    assert_eq!(stream.download(&visits)?, [4]);
    assert_eq!(
        stream.download(&cache)?,
        [vec![0; 998 * 4], vec![1, 2, 3, 4, 0, 0, 0, 0]].concat()
    );
    Ok(())
}

fn writers_that_would_meet_are_refused() -> Outcome {
    let stream = stream()?;
    let (mut cache, mut other) = (
        Matrix::<i32>::zeros(&stream, 3, 1)?,
        Matrix::zeros(&stream, 2, 1)?,
    );
    let (one, two) = (stream.full(1, 1)?, stream.full(2, 1)?);
    let column = VectorView::from(&two).insert_axis::<2>(1)?;
    let result = stream.map_at(0, column, &one, &mut cache, |x| x);
    assert_error(result, ShapeMismatch, &["several along axis 0"]);
    let result = stream.map_at(0, &one, &two, &mut cache, |x| x);
    assert_error(result, ShapeMismatch, &["[2]", "[1, 1]"]);
    let result = stream.map_at(0, &two, &one, &mut cache, |x| x);
    assert_error(result, ShapeMismatch, &["[2]", "[1, 1]"]);
    let result = stream.map_at(0, &one, &one, (&mut cache, &mut other), |x| (x, x));
    assert_error(result, ShapeMismatch, &["[3, 1]", "[2, 1]"]);
    assert_error(
        stream.map_at(2, &one, &one, &mut cache, |x| x),
        OutOfBounds,
        &["no axis 2"],
    );
    assert_eq!(stream.download(&cache)?, [0; 3]);
    Ok(())
}
