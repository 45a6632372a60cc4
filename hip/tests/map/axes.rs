//! Reductions of several values at once, and along several axes.

use hip::ErrorKind::{InvalidArgument, OutOfBounds, Overflow, ShapeMismatch};
use hip::map::{ArgMax, Max, Sum};
use hip::{Complex64, Matrix, Tensor, f16};
use testkit::{Outcome, Test, assert_error};

use crate::support::{indices, noise, stream};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        each_field_has_its_own_sum,
        each_field_is_checked_for_overflow,
        any_axes_can_be_reduced,
        empty_axes_have_a_sum_and_no_maximum,
        wrong_axes_are_errors,
    ]
}

/// It takes two passes, and a sum in `f16` would stop growing at 2048.
fn each_field_has_its_own_sum() -> Outcome {
    let stream = stream()?;
    let host = Vec::from_iter((0..5000).map(|at| (noise(at) % 7) as i32 - 2));
    let actual = stream.reduce(Sum, &stream.upload(&host)?, |x| {
        let wide = x.cast::<f64>();
        (
            x.cast::<i16>(),
            [x, x * x],
            x.cast::<f16>(),
            wide.complex(-wide),
        )
    })?;
    let (sum, squares): (i32, i32) = (host.iter().sum(), host.iter().map(|x| x * x).sum());
    let complex = Complex64::new(sum.into(), (-sum).into());
    assert_eq!(
        actual,
        (
            sum as i16,
            [sum, squares],
            f16::from_f32(sum as f32),
            complex
        )
    );
    Ok(())
}

fn each_field_is_checked_for_overflow() -> Outcome {
    let stream = stream()?;
    let ones = stream.full(3, 1u8)?;
    let sums = |a: u8, b: [i8; 2], c: i32| {
        stream.reduce(Sum, &ones, |x| {
            (
                x * a,
                x.cast::<f32>(),
                b.map(|b| x.cast::<i8>() * b),
                x.cast::<i32>() * c,
            )
        })
    };
    let third = i32::MIN / 3;
    assert_eq!(
        sums(85, [42, -42], third)?,
        (255, 3.0, [126, -126], 3 * third)
    );
    assert_error(sums(86, [0, 0], 0), Overflow, &["u8"]);
    assert_error(sums(0, [43, 0], 0), Overflow, &["i8"]);
    assert_error(sums(0, [0, -43], 0), Overflow, &["i8"]);
    assert_error(sums(0, [0, 0], third - 1), Overflow, &["i32"]);
    let on_device = stream.reduce_new(Sum, &[0], &ones, |x| (x.cast::<u32>(), x));
    assert_error(on_device, Overflow, &["stays on the device", "u8"]);
    Ok(())
}

fn any_axes_can_be_reduced() -> Outcome {
    const SHAPE: [usize; 3] = [3, 4, 5];
    let stream = stream()?;
    let host = Vec::from_iter((0..60).map(|at| (noise(at) % 1000) as i32));
    let x = Tensor::from_slice(&stream, SHAPE, &host)?;
    for axes in [&[][..], &[2, 0], &[0, 1], &[0, 1, 2]] {
        let shape = [0, 1, 2].map(|axis| if axes.contains(&axis) { 1 } else { SHAPE[axis] });
        let rows = Vec::from_iter(indices(shape).map(|kept| {
            let is_in = |at: &[usize; 3]| (0..3).all(|axis| at[axis] % shape[axis] == kept[axis]);
            let members = indices(SHAPE).zip(&host).filter(|(at, _)| is_in(at));
            Vec::from_iter(members.map(|(_, &x)| x))
        }));
        let sums = stream.reduce_new(Sum, axes, &x, |x| x)?;
        assert_eq!(sums.shape(), shape);
        let expected = Vec::from_iter(rows.iter().map(|row| row.iter().sum::<i32>()));
        assert_eq!(stream.download(&sums)?, expected, "{axes:?}");

        // A position counts in row-major order, in whatever order the axes are named.
        if axes.len() == 2 {
            let mut best = stream.zeros(rows.len())?;
            stream.reduce_axes(ArgMax, axes, &x, &mut best, |x| x)?;
            let first = |row: &Vec<i32>| (0..row.len()).min_by_key(|&at| -row[at]);
            assert_eq!(
                stream.download(&best)?,
                Vec::from_iter(rows.iter().filter_map(first))
            );
        }
    }
    Ok(())
}

fn empty_axes_have_a_sum_and_no_maximum() -> Outcome {
    let stream = stream()?;
    let x = Matrix::<i32>::zeros(&stream, 3, 0)?;
    // The new array may get this memory.
    drop(stream.full(3, 7)?);
    assert_eq!(
        stream.download(&stream.reduce_new(Sum, &[1], &x, |x| x)?)?,
        [0; 3]
    );
    assert_eq!(stream.reduce_new(Max, &[0], &x, |x| x)?.shape(), [1, 0]);
    assert_error(
        stream.reduce_new(Max, &[1], &x, |x| x),
        InvalidArgument,
        &["no element"],
    );
    Ok(())
}

fn wrong_axes_are_errors() -> Outcome {
    let stream = stream()?;
    let (x, mut out) = (
        Tensor::from_slice(&stream, [2, 3, 2], &[1; 12])?,
        stream.full(2, 7)?,
    );
    let mut along = |axes: &[usize]| stream.reduce_axes(Sum, axes, &x, &mut out, |x| x);
    assert_error(along(&[1, 1]), InvalidArgument, &["axis 1", "twice"]);
    assert_error(along(&[0, usize::MAX]), OutOfBounds, &["no axis"]);
    assert_error(along(&[0, 2]), ShapeMismatch, &["gives [3]"]);
    assert_eq!(stream.download(&out)?, [7; 2]);
    Ok(())
}
