//! Sorts and top-k against the host.

use std::fmt::Debug;

use hip::map::Direction::{self, Ascending, Descending};
use hip::map::TopK::{Largest, Smallest};
use hip::map::{Expr, Ordered, Sum, add_into, index, range};
use hip::{Element, ErrorKind, Matrix, Stream, Tensor, bf16, f16};
use proptest::prelude::*;
use rocm_reference::ndarray::{Array, Array2, Array3, Dimension};
use rocm_reference::sorting::{argsort, take, top_k};
use testkit::{Outcome, Test, assert_error};

use crate::support::{Placed, Placement, assert_bits, from_bits, indices, noise, shapes, stream};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        short_rows_of_every_type,
        long_rows_of_every_type,
        lengths_around_each_threshold,
        hard_orders,
        many_parts,
        top_k_of_long_rows,
        top_k_of_thousands,
        values_of_any_type,
        random_views,
        long_columns,
        closures_make_the_keys,
        a_closure_scatters_once_for_each_key,
        values_have_the_shape_of_their_keys,
        empty_arrays_and_mistakes,
        graphs_replay_on_new_keys,
        sorts_past_32_bits,
    ]
}

/// From so many keys for each compute unit, a top-k of thousands takes a radix selection.
const RADIX_SELECTION_PER_UNIT: usize = 1 << 15;

trait Key: Ordered + PartialOrd + Debug {}
impl<K: Ordered + PartialOrd + Debug> Key for K {}

/// Any bits, but half are the ends of the type's range, zeros, infinities and NaNs of either sign.
fn hard_key<K: Key>(seed: u64) -> K {
    let (bits, sign) = (noise(seed), 1u64 << (8 * size_of::<K>() - 1));
    let infinity = match size_of::<K>() {
        2 if bits & 2 == 0 => 0x7C00,
        2 => 0x7F80,
        4 => 0x7F80_0000,
        _ => 0x7FF << 52,
    };
    let specials = [0, 0, 1, sign - 1, infinity - 1, infinity, infinity + 1];
    match specials.get((bits >> 8) as usize % (2 * specials.len())) {
        Some(special) => from_bits(special | (sign * (bits & 1))),
        None => from_bits(noise(bits)),
    }
}

fn hard_keys<K: Key>(rows: usize, length: usize) -> Array2<K> {
    let key = |(row, at)| hard_key((row * length + at + length) as u64);
    Array2::from_shape_fn((rows, length), key)
}

fn flat<T: Copy, D: Dimension>(array: &Array<T, D>) -> Vec<T> {
    array.iter().copied().collect()
}

fn upload<T: Element>(stream: &Stream, array: &Array2<T>) -> hip::Result<Matrix<T>> {
    Matrix::from_slice(stream, array.dim().into(), &flat(array))
}

/// Checks the first `k` keys of each row, and their indices.
fn check_first<K: Key>(keys: &Array2<K>, k: usize, direction: Direction) -> Outcome {
    let stream = stream()?;
    let which = match direction {
        Ascending => Smallest(k),
        Descending => Largest(k),
    };
    let what = format!(
        "{which:?} of {:?} {}",
        keys.dim(),
        std::any::type_name::<K>()
    );
    let (sorted, order) = stream.top_k(which, 1, &upload(&stream, keys)?)?;
    let expected = top_k(keys.view(), 1, k, direction == Descending);
    assert_bits(&what, &stream.download(&order)?, &flat(&expected));
    let expected = take(keys.view(), 1, expected.view());
    assert_bits(&what, &stream.download(&sorted)?, &flat(&expected));
    Ok(())
}

fn check_both_ways<K: Key>(rows: usize, length: usize) -> Outcome {
    let keys = hard_keys::<K>(rows, length);
    check_first(&keys, length, Ascending)?;
    check_first(&keys, length, Descending)
}

macro_rules! for_every_type {
    ($check:ident $arguments:tt) => {
        for_every_type!($check $arguments: u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64)
    };
    ($check:ident $arguments:tt: $($key:ty),*) => {{
        $($check::<$key> $arguments?;)*
        Ok(())
    }};
}

fn short_rows_of_every_type() -> Outcome {
    for_every_type!(check_both_ways(3, 300))
}

fn long_rows_of_every_type() -> Outcome {
    match testkit::under_runner() {
        true => for_every_type!(check_both_ways(1, 4500): i8, bf16, f64),
        false => for_every_type!(check_both_ways(1, 4500)),
    }
}

fn lengths_around_each_threshold() -> Outcome {
    let short = [1, 2, 8, 9, 10, 17, 18, 35, 100].map(|length| (3000 / length, length));
    let long = [1000, 2176, 2177, 4352, 4353, 8191, 8192, 8193].map(|length| (2, length));
    for (rows, length) in short.into_iter().chain(long) {
        check_first(&hard_keys::<f32>(rows, length), length, Ascending)?;
    }
    for length in [2304, 2305] {
        check_first(&hard_keys::<i64>(1, length), length, Descending)?;
    }
    Ok(())
}

/// Rows that are all equal, all NaN, in order, in reverse, and nearly all equal.
fn hard_rows(length: usize) -> Array2<f32> {
    Array2::from_shape_fn((5, length), |(row, at)| match row {
        0 => 7.0,
        1 => f32::from_bits(0x7FC0_0000 + at as u32),
        2 => at as f32,
        3 => -(at as f32),
        _ => f32::from(noise(at as u64).is_multiple_of(500)),
    })
}

fn hard_orders() -> Outcome {
    for (length, k) in [(700, 700), (4500, 4500), (9000, 20), (9000, 300)] {
        check_first(&hard_rows(length), k, Descending)?;
    }
    Ok(())
}

fn many_parts() -> Outcome {
    let stream = stream()?;
    // The first row has so many parts that a kernel sums their counts. With as many rows as the
    // second has, a part has several tiles.
    let units = stream.device().properties().compute_units as usize;
    for (rows, length) in [(1, 300_001), (2 * units, 17_001)] {
        if testkit::under_runner() && rows > 1 {
            continue;
        }
        let keys = hard_keys::<i8>(rows, length);
        let sorted = stream.sorted(Ascending, 1, &upload(&stream, &keys)?)?;
        let order = top_k(keys.view(), 1, length, false);
        let expected = flat(&take(keys.view(), 1, order.view()));
        assert_bits("keys", &stream.download(&sorted)?, &expected);
    }
    Ok(())
}

fn top_k_of_long_rows() -> Outcome {
    // One part and several; the most that a selection keeps, and one more.
    for (rows, length, k) in [
        (3, 2177, 1),
        (2, 30_011, 50),
        (1, 40_000, 2304),
        (2, 5000, 2305),
    ] {
        check_first(&hard_keys::<f32>(rows, length), k, Descending)?;
        let distinct = Array2::from_shape_fn((rows, length), |(_, at)| noise(at as u64) as i32);
        check_first(&distinct, k, Ascending)?;
    }
    check_first(&hard_keys::<f64>(2, 9000), 100, Ascending)?;
    check_first(&hard_keys::<bf16>(2, 9000), 128, Descending)?;
    check_first(&hard_keys::<f32>(40, 100), 8, Descending)
}

fn top_k_of_thousands() -> Outcome {
    let length = stream()?.device().properties().compute_units as usize * RADIX_SELECTION_PER_UNIT;
    check_first(&hard_keys::<f32>(1, length + 1), length / 4, Descending)?;
    check_first(&hard_rows(length / 4), 2500, Ascending)
}

fn check_values<V: Element + Debug>(value: impl Fn(u64) -> V) -> Outcome {
    let stream = stream()?;
    for length in [50, 4500] {
        let keys = hard_keys::<i16>(2, length);
        let values = Array2::from_shape_fn(keys.dim(), |(row, at)| value((row << 20 | at) as u64));
        let arrays = (upload(&stream, &keys)?, upload(&stream, &values)?);
        let sorted = stream.sorted_by_key(Descending, 1, &arrays.0, &arrays.1)?;
        let order = top_k(keys.view(), 1, length, true);
        let expected = flat(&take(keys.view(), 1, order.view()));
        assert_bits("keys", &stream.download(&sorted.0)?, &expected);
        let expected = flat(&take(values.view(), 1, order.view()));
        assert_bits("values", &stream.download(&sorted.1)?, &expected);
    }
    Ok(())
}

fn values_of_any_type() -> Outcome {
    check_values(|at| at as f32)?;
    check_values(noise)?;
    check_values(|at| [at as u8, (at >> 8) as u8, (at >> 20) as u8])?;
    check_values(|at| [at, !at, noise(at)])
}

fn host<T: Element>(placed: &mut Placed<T>) -> Array3<T> {
    let shape = placed.placement.shape;
    Array3::from_shape_fn(shape, |at| *placed.at(at.into()))
}

/// The elements of `values` in the order that sorts `keys`, along an axis or as a whole.
fn reordered<V: Copy>(keys: &Array3<f32>, values: &Array3<V>, axis: Option<usize>) -> Vec<V> {
    let Some(axis) = axis else {
        let (order, values) = (argsort(&flat(keys), false), flat(values));
        return order.iter().map(|&at| values[at]).collect();
    };
    let order = top_k(keys.view(), axis, keys.shape()[axis], false);
    flat(&take(values.view(), axis, order.view()))
}

/// Checks the array's elements, and that the rest of its buffer is as it was.
fn check_placed<T: Element + Debug>(
    stream: &Stream,
    mut array: Placed<T>,
    expected: &[T],
) -> Outcome {
    for (at, &value) in indices(array.placement.shape).zip(expected) {
        *array.at(at) = value;
    }
    assert_bits("buffer", &stream.download(&array.buffer)?, &array.host);
    Ok(())
}

fn random_views() -> Outcome {
    let stream = stream()?;
    let cases = (
        shapes().prop_flat_map(Placement::several),
        prop::option::of(0..3usize),
    );
    testkit::property(
        4,
        cases.no_shrink(),
        |([keys, values, sorted_keys, sorted_values], axis)| {
            let mut keys = keys.upload(&stream, hard_key::<f32>)?;
            let mut values = values.upload(&stream, |at| at as u32)?;
            let unsorted = (host(&mut keys), host(&mut values));
            let mut sorted_keys = sorted_keys.upload(&stream, |_| -1.0)?;
            let mut sorted_values = sorted_values.upload(&stream, |_| u32::MAX)?;
            let inputs = (keys.view()?, values.view()?);
            let outputs = (sorted_keys.view_mut()?, sorted_values.view_mut()?);
            stream.sort_by_key(Ascending, axis, inputs, outputs, |key| key)?;
            stream.sort(Ascending, axis, keys.view_mut()?)?;

            let expected = reordered(&unsorted.0, &unsorted.0, axis);
            check_placed(&stream, sorted_keys, &expected)?;
            check_placed(&stream, keys, &expected)?;
            check_placed(
                &stream,
                sorted_values,
                &reordered(&unsorted.0, &unsorted.1, axis),
            )
        },
    )
}

fn long_columns() -> Outcome {
    let (stream, keys) = (stream()?, hard_keys::<i16>(4500, 3));
    let on_device = upload(&stream, &keys)?;
    for k in [7, 4500] {
        let (sorted, order) = stream.top_k(Smallest(k), 0, &on_device)?;
        let expected = top_k(keys.view(), 0, k, false);
        assert_bits("indices", &stream.download(&order)?, &flat(&expected));
        let expected = take(keys.view(), 0, expected.view());
        assert_bits("keys", &stream.download(&sorted)?, &flat(&expected));
    }
    Ok(())
}

fn a_closure_scatters_once_for_each_key() -> Outcome {
    let stream = stream()?;
    let (x, mut calls) = (stream.upload(&[3.0f32, 0.0, 2.0])?, stream.zeros::<u32>(1)?);
    for k in [3, 0] {
        let outputs = (&mut stream.zeros(k)?, &mut stream.zeros(k)?);
        stream.top_k_into(
            Largest(k),
            None,
            (&x, add_into(&mut calls)),
            outputs,
            |(x, calls)| {
                calls.put(0, 1);
                x
            },
        )?;
    }
    assert_eq!(stream.download(&calls)?, [6]);
    Ok(())
}

fn values_have_the_shape_of_their_keys() -> Outcome {
    let stream = stream()?;
    let keys = Matrix::<u32>::zeros(&stream, 2, 3)?;
    let result = stream.sorted_by_key(Ascending, None, &keys, keys.t());
    assert_error(result, ErrorKind::ShapeMismatch, &["[3, 2]", "[2, 3]"]);
    Ok(())
}

fn closures_make_the_keys() -> Outcome {
    let stream = stream()?;
    let (centres, column) = ([3.0f32, 700.0], [2, 1]);
    let queries = Matrix::from_slice(&stream, column, &centres)?;
    // A short row, a selection in two steps, and a radix sort.
    for (length, k) in [(500, 500), (9000, 12), (4500, 4500)] {
        let points = Vec::from_iter((0..length).map(|at| (noise(at as u64) % 1000) as f32));
        let distance = |(row, at): (usize, usize)| (points[at] - centres[row]).abs();
        let keys = Array2::from_shape_fn((2, length), distance);
        let expected = top_k(keys.view(), 1, k, false);

        let inputs = (&queries, &stream.upload(&points)?);
        let mut best = (Matrix::zeros(&stream, 2, k)?, Matrix::zeros(&stream, 2, k)?);
        let outputs = (&mut best.0, &mut best.1);
        stream.top_k_into(Smallest(k), 1, inputs, outputs, |(q, x)| (x - q).abs())?;
        assert_bits("indices", &stream.download(&best.1)?, &flat(&expected));
        let expected = take(keys.view(), 1, expected.view());
        assert_bits("keys", &stream.download(&best.0)?, &flat(&expected));
    }

    // A closure with a loop runs in a kernel of its own. The output of a whole array may be flat.
    let counts = Matrix::from_slice(&stream, [2, 2], &[4u32, 0, 3, 2])?;
    let triangle =
        |count: Expr<u32>| range(0u32, count, 9).fold(0u32, |sum, at| sum + at.cast::<u32>());
    let (mut sorted, mut order) = (stream.zeros::<u32>(4)?, stream.zeros(4)?);
    stream.sort_into(Descending, None, &counts, &mut sorted, triangle)?;
    stream.argsort_into(Descending, None, &counts, &mut order, triangle)?;
    assert_eq!(stream.download(&sorted)?, [6, 3, 1, 0]);
    assert_eq!(stream.download(&order)?, [0, 2, 3, 1]);

    let misfit = stream.argsort_into(Ascending, 1, &counts, &mut order, |count| count);
    assert_error(
        misfit,
        ErrorKind::ShapeMismatch,
        &["indices", "[4]", "[2, 2]"],
    );
    Ok(())
}

fn empty_arrays_and_mistakes() -> Outcome {
    let stream = stream()?;
    let (empty, x) = (
        Matrix::<f32>::zeros(&stream, 0, 3)?,
        Matrix::<f32>::zeros(&stream, 2, 3)?,
    );
    for axis in [None, Some(0), Some(1)] {
        assert_eq!(stream.argsort(Ascending, axis, &empty)?.shape(), [0, 3]);
    }
    assert_eq!(stream.top_k(Largest(2), 1, &empty)?.1.shape(), [0, 2]);
    assert_eq!(stream.top_k(Largest(0), 0, &x)?.1.shape(), [0, 3]);
    let (_, places) = stream.top_k(Largest(4), None, &x)?;
    assert_eq!(
        (places.shape(), stream.download(&places)?),
        ([1, 4], vec![0, 1, 2, 3])
    );
    let single = Tensor::from_slice(&stream, [], &[5.0f32])?;
    assert_eq!(
        stream.download(&stream.sorted(Ascending, None, &single)?)?,
        [5.0]
    );

    let too_many = stream.top_k(Largest(4), 1, &x);
    assert_error(too_many, ErrorKind::InvalidArgument, &["only 3", "4"]);
    let no_axis = stream.sorted(Ascending, 2, &x);
    assert_error(no_axis, ErrorKind::OutOfBounds, &["no axis 2"]);
    for axis in [None, Some(1)] {
        let unlike = stream.sorted_by_key(Ascending, axis, &x, &empty);
        assert_error(unlike, ErrorKind::ShapeMismatch, &["values", "[0, 3]"]);
    }
    Ok(())
}

fn graphs_replay_on_new_keys() -> Outcome {
    let stream = stream()?;
    let length = stream.device().properties().compute_units as usize * RADIX_SELECTION_PER_UNIT;
    let mut keys = stream.zeros::<f32>(length)?;
    let mut order = stream.zeros(9000)?;
    let mut best = [stream.zeros(10)?, stream.zeros(3000)?];
    let graph = stream.capture(|| {
        for best in &mut best {
            stream.copy(&stream.top_k(Largest(best.len()), None, &keys)?.1, best)?;
        }
        let first = keys.slice(..order.len())?;
        stream.argsort_into(Descending, None, first, &mut order, |key| key)
    })?;
    for round in 0..2 {
        let key = |at| (noise(at as u64) >> 40) as f32 - (round << 24) as f32;
        let host = Vec::from_iter((round..length + round).map(key));
        stream.upload_into(&host, &mut keys)?;
        graph.replay(&stream)?;
        let expected = argsort(&host, true);
        for best in &best {
            assert_bits("best", &stream.download(best)?, &expected[..best.len()]);
        }
        let expected = argsort(&host[..order.len()], true);
        assert_bits("order", &stream.download(&order)?, &expected);
    }
    Ok(())
}

fn sorts_past_32_bits() -> Outcome {
    const PERIOD: usize = 251;
    const REPEATS: usize = (1 << 32) / PERIOD + 1000;
    const LENGTH: usize = PERIOD * REPEATS;
    let stream = stream()?;
    if testkit::under_runner() || stream.device().memory_info()?.free < 12 * LENGTH {
        return testkit::skip("it needs a real GPU with 48 GiB free");
    }
    let mut keys = stream.zeros::<u8>(LENGTH)?;
    stream.map((), &mut keys, |()| (index(0) % PERIOD).cast())?;
    let (sorted, order) = stream.sorted_with_indices(Ascending, None, &keys)?;
    let wrong = stream.reduce(Sum, (&sorted, &order), |(key, at)| {
        let (expected, repeat) = (index(0) / REPEATS, index(0) % REPEATS);
        (key.ne(expected.cast()) | at.ne(repeat * PERIOD + expected)).cast::<u64>()
    })?;
    assert_eq!(wrong, 0);
    drop((sorted, order));

    stream.fill(keys.slice_mut(LENGTH - 2..)?, 255)?;
    let (_, places) = stream.top_k(Largest(3), None, &keys)?;
    assert_eq!(
        stream.download(&places)?,
        [LENGTH - 2, LENGTH - 1, PERIOD - 1]
    );

    // Many short rows, of which each is a rotation.
    stream.map((), &mut keys, |()| {
        ((index(0) + index(0) / PERIOD) % PERIOD).cast()
    })?;
    let rows = Tensor::new(keys, [REPEATS, PERIOD], hip::Order::RowMajor)?;
    let sorted = stream.sorted(Ascending, 1, &rows)?;
    let wrong = |key: Expr<u8>| key.ne(index(1).cast()).cast::<u64>();
    assert_eq!(stream.reduce(Sum, &sorted, wrong)?, 0);
    Ok(())
}
