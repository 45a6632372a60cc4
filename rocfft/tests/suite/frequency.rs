//! The frequency and shift helpers.

use hip::{ErrorKind, Order, Tensor};
use ndarray::Array3;
use proptest::sample::subsequence;
use rocfft::{fftfreq, fftshift, ifftshift, rfftfreq};
use testkit::{Outcome, assert_error, property};

use crate::stream;

pub(crate) fn tests() -> Vec<testkit::Test> {
    testkit::tests![
        frequencies_are_numpys,
        shifts_roll_each_axis,
        shifts_check_first
    ]
}

fn frequencies_are_numpys() -> Outcome {
    assert_eq!(fftfreq(5, 0.1), [0.0, 2.0, 4.0, -4.0, -2.0]);
    assert_eq!(fftfreq(2, 1.0), [0.0, -0.5]);
    assert_eq!(rfftfreq(5, 0.1), [0.0, 2.0, 4.0]);
    assert_eq!(rfftfreq(2, 1.0), [0.0, 0.5]);
    assert_eq!([fftfreq(1, 1.0), rfftfreq(1, 1.0)], [[0.0], [0.0]]);
    assert!(fftfreq(0, 1.0).is_empty() && rfftfreq(0, 1.0).is_empty());
    Ok(())
}

fn shifts_roll_each_axis() -> Outcome {
    let stream = stream()?;
    let cases = ([1..4usize, 0..6, 1..6], subsequence(vec![0, 1, 2], 0..=3));
    property(64, cases, |(shape, axes)| {
        let label = |[i, j, k]: [usize; 3]| (100 * i + 10 * j + k) as u32;
        let values = Array3::from_shape_fn(shape, |index| label(index.into()));
        let expected = Array3::from_shape_fn(shape, |index| {
            let mut index: [usize; 3] = index.into();
            for &axis in &axes {
                index[axis] = (index[axis] + shape[axis].div_ceil(2)) % shape[axis];
            }
            label(index)
        });
        let input = Tensor::from_slice(&stream, shape, values.as_slice().unwrap())?;
        let mut shifted = Tensor::zeros_with_order(&stream, shape, Order::RowMajor)?;
        let mut back = Tensor::zeros_with_order(&stream, shape, Order::RowMajor)?;
        fftshift(&stream, &axes, &input, &mut shifted)?;
        ifftshift(&stream, &axes, &shifted, &mut back)?;
        assert_eq!(stream.download(&shifted)?, expected.as_slice().unwrap());
        assert_eq!(stream.download(&back)?, values.as_slice().unwrap());
        Ok(())
    })
}

fn shifts_check_first() -> Outcome {
    let stream = stream()?;
    let (input, mut output) = (stream.upload(&[1, 2, 3, 4])?, stream.zeros(4)?);
    let result = fftshift(&stream, &[0], input.slice(..3)?, &mut output);
    assert_error(result, ErrorKind::ShapeMismatch, &["[3]", "[4]"]);
    let result = fftshift(&stream, &[0, 0], &input, &mut output);
    assert_error(result, ErrorKind::InvalidArgument, &["twice"]);
    let result = ifftshift(&stream, &[0, 1], &input, &mut output);
    assert_error(result, ErrorKind::OutOfBounds, &["axis 1"]);
    assert_eq!(stream.download(&output)?, [0; 4]);
    Ok(())
}
