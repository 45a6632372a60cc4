//! The forms that return new arrays, masks among them.

use hip::ErrorKind::{Overflow, ShapeMismatch};
use hip::map::{Mask, Max, Sum, indices};
use hip::{Matrix, Order, Vector};
use testkit::{Outcome, Test, assert_error};

use crate::support::stream;

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        inputs_broadcast_to_the_new_shape,
        shapes_that_make_no_array_are_errors,
        masks_hold_conditions,
        a_graph_can_return_new_arrays,
        cpu_only(nothing_is_filled_first),
    ]
}

fn inputs_broadcast_to_the_new_shape() -> Outcome {
    let stream = stream()?;
    let x = Matrix::from_slice(&stream, [3, 2], &[1usize, 2, 3, 4, 5, 6])?;
    let inputs = (indices([2, 1, 1]), x.t(), indices([3]));
    let (sums, [small, large]) = stream.map_new(inputs, |([i, one, _], x, [k])| {
        (
            100 * i + 10 * k + x + one,
            [x.cast::<u8>(), (x * 50).cast::<u8>()],
        )
    })?;
    assert!(sums.shape() == [2, 2, 3] && sums.is_dense(Order::RowMajor));
    assert_eq!(
        stream.download(&sums)?,
        [1, 13, 25, 2, 14, 26, 101, 113, 125, 102, 114, 126]
    );
    assert_eq!(stream.download(&small)?, [1, 3, 5, 2, 4, 6].repeat(2));
    assert_eq!(
        stream.download(&large)?,
        [50, 150, 250, 100, 200, 44].repeat(2)
    );
    assert_eq!(stream.map_new(indices([2, 0]), |[i, _]| i)?.shape(), [2, 0]);
    Ok(())
}

fn shapes_that_make_no_array_are_errors() -> Outcome {
    let stream = stream()?;
    let (matrix, two) = (Matrix::<i32>::zeros(&stream, 2, 3)?, stream.full(2, 1)?);
    let result = stream.map_new((&two, matrix.t()), |(a, b)| a + b);
    assert_error(result, ShapeMismatch, &["[3, 2]", "most axes first"]);
    let result = stream.map_new((&matrix, &two), |(a, b)| a + b);
    assert_error(result, ShapeMismatch, &["[2]", "[2, 3]"]);
    let result = stream.map_new(indices([1 << 40; 2]), |[i, _]| i);
    assert_error(result, Overflow, &["overflows"]);
    Ok(())
}

fn masks_hold_conditions() -> Outcome {
    let stream = stream()?;
    let host = Vec::from_iter(0..37);
    let is_odd = stream.map_new(&stream.upload(&host)?, |x| (x & 1).eq(1))?;
    let thirds = Vec::from_iter(host.iter().map(|x| x % 3 == 0));
    let mut either = Mask::from_slice(&stream, [37], &thirds)?;
    stream.update(&is_odd, &mut either, |is_odd, is_third| is_odd ^ is_third)?;
    let expected = Vec::from_iter(host.iter().map(|x| (x % 2 == 1) ^ (x % 3 == 0)));
    assert_eq!(either.download(&stream)?, expected);
    assert_eq!(
        stream.download(either.bytes())?,
        bytemuck::cast_slice::<_, u8>(&expected)
    );

    // Any byte but zero is true, and counts once.
    let bytes = Mask::from(Vector::from_slice(&stream, [4], &[0, 2, 255, 1])?);
    assert_eq!(bytes.download(&stream)?, [false, true, true, true]);
    let counts = stream.reduce(Sum, &bytes, |it| [it, !it].map(|it| it.cast::<u32>()))?;
    assert_eq!(counts, [3, 1]);
    assert_eq!(Mask::zeros(&stream, [1, 2])?.download(&stream)?, [false; 2]);
    Ok(())
}

fn a_graph_can_return_new_arrays() -> Outcome {
    let stream = stream()?;
    let (mut x, mut total) = (stream.upload(&[1, 2, 3])?, None);
    let graph = stream.capture(|| {
        let doubled = stream.map_new(&x, |x| x + x)?;
        total = Some(stream.reduce_new(Sum, &[0], &doubled, |x| x)?);
        stream.map(&doubled, &mut x, |x| x)
    })?;
    let total = total.ok_or("nothing was captured")?;
    for expected in [12, 24] {
        graph.replay(&stream)?;
        assert_eq!(stream.download(&total)?, [expected]);
    }
    Ok(())
}

fn nothing_is_filled_first() -> Outcome {
    let stream = stream()?;
    let fills =
        || ["D8", "D16", "D32", ""].map(|it| rocm_cpu::calls(&format!("hipMemset{it}Async")));
    let x = Matrix::from_slice(&stream, [2, 2], &[1, 2, 3, 4])?;
    let before = fills();
    let squares = stream.map_new(&x, |x| x * x)?;
    let sums = stream.map_rows_new(&squares, |row, x| row.scan(Sum, x))?;
    let largest = stream.reduce_new(Max, &[1], &sums, |x| x)?;
    assert_eq!(stream.download(&largest)?, [5, 25]);
    assert_eq!(
        (fills(), rocm_cpu::calls("hipModuleLaunchKernel")),
        (before, 3)
    );
    stream.zeros::<i32>(4)?;
    assert_ne!(fills(), before, "fills are not counted");
    Ok(())
}
