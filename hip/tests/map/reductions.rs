//! Reductions against the host.

use hip::map::{ArgMax, ArgMin, Expr, Fold, Max, Sum, index};
use hip::{Complex32, ErrorKind, Matrix, f16};
use proptest::prelude::*;
use testkit::{Outcome, Test, assert_error};

use crate::support::{Placement, indices, noise, shapes, stream};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        random_views,
        long_and_wide_matrices,
        sums_are_accurate_and_reproducible,
        nan_wins_and_ties_go_first,
        empty_inputs,
        a_sum_over_all_pairs,
        halves_add_up_in_single_precision,
        folds_of_any_type,
    ]
}

fn first_largest(values: &[i32]) -> usize {
    (0..values.len())
        .rev()
        .max_by_key(|&at| values[at])
        .unwrap_or_default()
}

fn random_views() -> Outcome {
    let stream = stream()?;
    let cases = (
        shapes().prop_flat_map(Placement::several),
        0..3usize,
        any::<u64>(),
    );
    testkit::property(
        8,
        cases.no_shrink(),
        |([x, mut sums, mut places], axis, seed)| {
            let shape = x.shape;
            let mut kept = shape;
            kept[axis] = 1;
            (sums.shape, places.shape) = (kept, kept);
            let mut x = x.upload(&stream, |at| i32::from(noise(seed ^ at) as i8) / 8)?;
            let (mut sums, mut places) = (
                sums.upload(&stream, |_| -1)?,
                places.upload(&stream, |_| 99)?,
            );

            let all: Vec<i32> = indices(shape).map(|at| *x.at(at)).collect();
            assert_eq!(stream.argmax(x.view()?)?, first_largest(&all));
            stream.reduce_axis(Sum, axis, x.view()?, sums.view_mut()?, |x| {
                x * index(axis).cast()
            })?;
            stream.reduce_axis(
                ArgMax,
                axis,
                x.view()?,
                places.view_mut()?.index_axis::<2>(axis, 0)?,
                |x| x,
            )?;
            for at in indices(kept) {
                let along =
                    |step| *x.at([0, 1, 2].map(|each| if each == axis { step } else { at[each] }));
                let lane: Vec<i32> = (0..shape[axis]).map(along).collect();
                *sums.at(at) = lane.iter().zip(0..).map(|(x, step)| x * step).sum();
                *places.at(at) = first_largest(&lane);
            }
            assert_eq!(stream.download(&sums.buffer)?, sums.host);
            assert_eq!(stream.download(&places.buffer)?, places.host);
            Ok(())
        },
    )
}

/// These shapes need several tiles, several parts, or both.
fn long_and_wide_matrices() -> Outcome {
    let stream = stream()?;
    for shape @ [rows, columns] in [[3, 20_003], [9001, 3], [130, 300]] {
        let values: Vec<u32> = (0..rows * columns)
            .map(|at| noise(at as u64) as u32)
            .collect();
        let matrix = Matrix::from_slice(&stream, shape, &values)?;
        for axis in 0..2 {
            let mut expected = vec![0u32; shape[1 - axis]];
            for (at, &value) in values.iter().enumerate() {
                let sum = &mut expected[[at % columns, at / columns][axis]];
                *sum = sum.wrapping_add(value);
            }
            let mut sums = stream.zeros(expected.len())?;
            stream.reduce_axis(Sum, axis, &matrix, &mut sums, |x| x)?;
            assert!(
                stream.download(&sums)? == expected,
                "axis {axis} of {shape:?}"
            );
        }
    }
    Ok(())
}

fn sums_are_accurate_and_reproducible() -> Outcome {
    let (first, second) = (stream()?, stream()?);
    let len = if testkit::under_runner() {
        30_001
    } else {
        1_000_001
    };
    let values: Vec<f32> = (0..len)
        .map(|at| f32::from(noise(at) as i16) / 3.0)
        .collect();
    let x = first.upload(&values)?;
    let sum = first.sum(&x)?;
    // No value goes through more than 512 additions, even on a device of one compute unit.
    let exact: f64 = values.iter().map(|&x| f64::from(x)).sum();
    let magnitude: f64 = values.iter().map(|&x| f64::from(x).abs()).sum();
    assert!((f64::from(sum) - exact).abs() <= 256.0 * f64::from(f32::EPSILON) * magnitude);

    let mut shifted = second.zeros(values.len() + 1)?;
    second.copy(&x, shifted.slice_mut(1..)?)?;
    for again in [first.sum(&x)?, second.sum(shifted.slice(1..)?)?] {
        assert_eq!(again.to_bits(), sum.to_bits());
    }
    Ok(())
}

fn nan_wins_and_ties_go_first() -> Outcome {
    let stream = stream()?;
    let mut values = vec![f32::NEG_INFINITY; 20_000];
    let mut x = stream.upload(&values)?;
    assert_eq!(
        (stream.max(&x)?, stream.argmax(&x)?),
        (f32::NEG_INFINITY, 0)
    );
    (values[9000], values[19_999]) = (2.0, 2.0);
    stream.upload_into(&values, &mut x)?;
    assert_eq!((stream.max(&x)?, stream.argmax(&x)?), (2.0, 9000));
    assert_eq!(
        (stream.min(&x)?, stream.argmin(&x)?),
        (f32::NEG_INFINITY, 0)
    );
    (values[12_345], values[17_000]) = (f32::NAN, f32::NAN);
    stream.upload_into(&values, &mut x)?;
    assert!(stream.max(&x)?.is_nan() && stream.min(&x)?.is_nan());
    assert_eq!((stream.argmax(&x)?, stream.argmin(&x)?), (12_345, 12_345));
    Ok(())
}

fn empty_inputs() -> Outcome {
    let stream = stream()?;
    let (empty, mut out) = (Matrix::<i32>::zeros(&stream, 2, 0)?, stream.full(2, 7)?);
    assert_eq!(stream.sum(&empty)?, 0);
    assert_error(
        stream.reduce(ArgMin, &empty, |x| x),
        ErrorKind::InvalidArgument,
        &["no element"],
    );
    assert_error(
        stream.reduce_axis(Max, 1, &empty, &mut out, |x| x),
        ErrorKind::InvalidArgument,
        &["[2, 0]"],
    );
    stream.reduce_axis(Max, 0, &empty, out.slice_mut(..0)?, |x| x)?;
    assert_eq!(stream.download(&out)?, [7, 7]);
    stream.reduce_axis(
        Fold::new(1, |a: Expr<i32>, b| a * b),
        1,
        &empty,
        &mut out,
        |x| x,
    )?;
    assert_eq!(stream.download(&out)?, [1, 1]);
    Ok(())
}

fn halves_add_up_in_single_precision() -> Outcome {
    let stream = stream()?;
    let x = stream.upload(&[60_000.0, 60_000.0, 1.0, -60_000.0, -60_000.0].map(f16::from_f32))?;
    assert_eq!(stream.sum(&x)?, f16::ONE);
    Ok(())
}

fn folds_of_any_type() -> Outcome {
    type State = (Expr<bool>, Expr<Complex32>, Expr<u8>);
    let stream = stream()?;
    let x = stream.upload(&Vec::from_iter(
        (0..20_000).map(|at| f32::from(at == 19_000)),
    ))?;
    let identity = (false, Complex32::ZERO, 0);
    let fold = Fold::new(identity, |a: State, b| (a.0 | b.0, a.1 + b.1, a.2 + b.2));
    let result = stream.reduce(fold, &x, |x| (x.gt(0.0), x.complex(1.0), 1.into()))?;
    assert_eq!(
        result,
        (true, Complex32::new(1.0, 20_000.0), (20_000 % 256) as u8)
    );
    Ok(())
}

/// Its pieces are longer than any other reduction's, and the last is short.
fn a_sum_over_all_pairs() -> Outcome {
    let stream = stream()?;
    let host = Vec::from_iter((0..4100).map(|at| noise(at) as u32));
    let x = Matrix::from_slice(&stream, [1, host.len()], &host)?;
    let sums = stream.reduce_new(Sum, &[1], (x.slice(.., ..70)?.transpose(), &x), |(a, b)| {
        a ^ b
    })?;
    let sum = |a: &u32| host.iter().fold(0u32, |sum, b| sum.wrapping_add(a ^ b));
    assert_eq!(
        stream.download(&sums)?,
        Vec::from_iter(host[..70].iter().map(sum))
    );
    Ok(())
}
