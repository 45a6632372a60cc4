//! Views stay in bounds, and mutable ones never overlap.

use std::ops::Bound;

use hip::ErrorKind::{InvalidArgument, OutOfBounds, Overflow, ShapeMismatch};
use hip::{Batch, Matrix, Order, Strided};
use ndarray::{Array2, Array3, ShapeBuilder, s};
use proptest::prelude::*;
use testkit::{Outcome, assert_error};

use crate::support::stream;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        ranges_are_checked,
        strides_are_checked,
        any_accepted_strides_stay_inside,
        matrix_parts_are_right,
        shapes_change_for_free,
        leading_dimensions_follow_blas,
        chunks_cover_a_buffer_once,
        ndarray_layouts_round_trip,
    ]
}

fn ranges_are_checked() -> Outcome {
    let stream = stream()?;
    let mut buffer = stream.zeros::<f32>(4)?;
    assert_error(buffer.slice(2..5), OutOfBounds, &["2..5", "length 4"]);
    assert_error(
        buffer.slice((Bound::Included(3), Bound::Excluded(2))),
        OutOfBounds,
        &[],
    );
    assert_error(buffer.slice_mut(..=usize::MAX), OutOfBounds, &[]);
    assert_error(
        buffer.slice((Bound::Excluded(usize::MAX), Bound::Unbounded)),
        OutOfBounds,
        &[],
    );
    assert_error(buffer.split_at_mut(5), OutOfBounds, &[]);
    assert_error(buffer.slice(1..)?.slice(..4), OutOfBounds, &["length 3"]);
    assert_error(buffer.chunks_mut(0).map(drop), InvalidArgument, &["zero"]);

    let matrix = Matrix::new(buffer, [2, 2], Order::RowMajor)?;
    assert_error(matrix.slice(.., 1..3), OutOfBounds, &["axis 1"]);
    assert_error(matrix.row(2), OutOfBounds, &["axis 0"]);
    assert_error(matrix.view().flip(2), OutOfBounds, &["no axis 2"]);
    assert_error(matrix.view().step_by(0, 0), InvalidArgument, &["zero"]);
    assert_error(
        matrix.view().permute([0, 0]),
        InvalidArgument,
        &["permutation"],
    );
    Ok(())
}

fn strides_are_checked() -> Outcome {
    let stream = stream()?;
    let mut buffer = stream.zeros::<f32>(6)?;
    assert_error(
        Strided::new(buffer.as_slice(), [2, 2], Order::RowMajor),
        ShapeMismatch,
        &["6"],
    );
    assert_error(
        Strided::with_strides(buffer.as_slice(), [2, 3], [4, 1]),
        OutOfBounds,
        &["needs 7"],
    );
    assert_error(
        Strided::with_strides(buffer.as_slice(), [3], [isize::MIN]),
        Overflow,
        &[],
    );
    for strides in [[0, 1], [2, 1], [1, 1], [-2, 1]] {
        Strided::with_strides(buffer.as_slice(), [2, 3], strides)?;
        let mutable = Strided::with_strides(buffer.as_slice_mut(), [2, 3], strides);
        assert_error(mutable, InvalidArgument, &["overlaps"]);
    }
    Ok(())
}

fn any_accepted_strides_stay_inside() -> Outcome {
    let stream = stream()?;
    let indices: Vec<u8> = (0..40).collect();
    let buffer = std::cell::RefCell::new(stream.upload(&indices)?);
    let len = prop_oneof![9 => 0..4usize, 1 => Just(usize::MAX / 2)];
    let stride = prop_oneof![9 => -9..10isize, 1 => Just(isize::MIN), 1 => Just(isize::MAX)];
    let axes = (prop::array::uniform3(len), prop::array::uniform3(stride));
    // If hardly any were accepted, the property would fail for want of cases.
    let accepted = axes.prop_filter("a view with elements", |&(shape, strides)| {
        let mut buffer = buffer.borrow_mut();
        let view = buffer
            .slice_mut(8..32)
            .and_then(|it| Strided::with_strides(it, shape, strides));
        view.is_ok_and(|view| !view.is_empty())
    });
    testkit::property(400, accepted, |(shape, strides)| {
        let mut buffer = buffer.borrow_mut();
        let view = Strided::with_strides(buffer.slice_mut(8..32)?, shape, strides)?;
        let mut seen = stream.download(&view)?;
        assert!(seen.iter().all(|index| (8..32).contains(index)), "{seen:?}");
        seen.sort_unstable();
        seen.dedup();
        assert_eq!(seen.len(), view.len());
        Ok(())
    })
}

fn matrix_parts_are_right() -> Outcome {
    let stream = stream()?;
    let mut matrix = Matrix::from_slice(&stream, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    assert_eq!(stream.download(matrix.row(1)?)?, [4, 5, 6]);
    assert_eq!(stream.download(matrix.t().row(2)?)?, [3, 6]);
    assert_eq!(stream.download(matrix.column(0)?)?, [1, 4]);
    assert_eq!(stream.download(matrix.view().flip(1)?.diagonal())?, [3, 5]);

    let (left, right) = matrix.view_mut().split_at(1, 1)?;
    stream.copy(left.broadcast([2, 2])?, right)?;
    assert_eq!(stream.download(&matrix)?, [1, 1, 1, 4, 4, 4]);

    let mut batch = Batch::<i32>::zeros(&stream, 2, 3, 2)?;
    stream.copy(matrix.t(), batch.matrix_mut(1)?)?;
    assert_eq!(stream.download(batch.t().matrix(1)?)?, [1, 1, 1, 4, 4, 4]);
    Ok(())
}

fn shapes_change_for_free() -> Outcome {
    let stream = stream()?;
    let matrix = Matrix::from_slice(&stream, [3, 2], &[1, 2, 3, 4, 5, 6])?;
    let tail = matrix.slice(1.., ..)?;
    assert_eq!(stream.download(tail.reshape([4])?)?, [3, 4, 5, 6]);
    assert_eq!(
        stream.download(tail.as_slice(Order::RowMajor)?)?,
        [3, 4, 5, 6]
    );
    assert_eq!(tail.insert_axis(1)?.shape(), [2, 1, 2]);
    assert_error(tail.reshape([5]), ShapeMismatch, &["[2, 2]", "[5]"]);
    assert_error(tail.t().reshape([4]), InvalidArgument, &["to_dense"]);
    assert_error(tail.broadcast([2, 3]), ShapeMismatch, &["broadcast"]);

    let dense = tail.to_dense(&stream, Order::ColumnMajor)?;
    assert_eq!(stream.download(&dense.into_buffer())?, [3, 5, 4, 6]);
    Ok(())
}

fn leading_dimensions_follow_blas() -> Outcome {
    let matrix = Matrix::<f32>::zeros(&stream()?, 4, 6)?;
    let both = |view: hip::MatrixView<'_, f32>| {
        [Order::RowMajor, Order::ColumnMajor].map(|order| view.leading_dimension(order))
    };
    assert_eq!(both(matrix.slice(1..3, 2..)?), [Some(6), None]);
    assert_eq!(both(matrix.t()), [None, Some(6)]);
    assert_eq!(both(matrix.slice(..1, ..)?), [Some(6), Some(1)]);
    assert_eq!(both(matrix.slice(.., ..0)?), [Some(1), Some(4)]);
    assert_eq!(both(matrix.view().step_by(1, 2)?), [None, None]);
    assert_eq!(both(matrix.view().flip(0)?), [None, None]);
    assert_eq!(both(matrix.row(0)?.broadcast([2, 6])?), [None, None]);
    Ok(())
}

fn chunks_cover_a_buffer_once() -> Outcome {
    let stream = stream()?;
    let mut buffer = stream.zeros(7)?;
    for (index, chunk) in buffer.chunks_mut(3)?.enumerate() {
        stream.fill(chunk, index + 1)?;
    }
    assert_eq!(stream.download(&buffer)?, [1, 1, 1, 2, 2, 2, 3]);
    Ok(())
}

fn ndarray_layouts_round_trip() -> Outcome {
    let stream = stream()?;
    let rows = Array2::from_shape_fn((4, 5), |(i, j)| 10 * i + j);
    let columns = Array2::from_shape_fn((4, 5).f(), |(i, j)| 10 * i + j);
    let (first, empty) = (rows.row(0), rows.slice(s![..0, ..]));
    let views = [
        rows.view(),
        columns.view(),
        rows.slice(s![..;-2, 1..]),
        empty,
        first.broadcast((3, 5)).unwrap(),
    ];
    for view in views {
        let matrix = Matrix::upload(&stream, &view)?;
        assert_eq!(matrix.download(&stream)?, view);
        assert_eq!(matrix.t().download(&stream)?, view.t());
    }
    assert!(Matrix::upload(&stream, &columns)?.is_dense(Order::ColumnMajor));

    let cube = Array3::from_shape_fn((2, 3, 4), |(i, j, k)| (100 * i + 10 * j + k) as f32);
    assert_eq!(
        Batch::upload(&stream, &cube)?.t().download(&stream)?,
        cube.permuted_axes([0, 2, 1])
    );
    Ok(())
}
