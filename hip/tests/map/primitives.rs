//! Scans, compaction, runs, histograms, binary search and scatter against the host.

use std::fmt::Debug;

use hip::ErrorKind::{InvalidArgument, OutOfBounds, Overflow, ShapeMismatch};
use hip::map::{
    ArgMax, Expr, Fold, Integer, Max, Min, Number, Ordered, Side, Store, Sum, gather, index,
    indices,
};
use hip::{Complex64, Element, Matrix, Order, Stream, Tensor, VectorViewMut, bf16, f16};
use rocm_reference::ndarray::aview1;
use rocm_reference::{Scalar, assert_close, primitives as reference, sample};
use testkit::{Outcome, Test, assert_error};

use crate::support::{assert_bits, assert_values, noise, stream};

pub(crate) fn tests() -> Vec<Test> {
    let layouts = [
        ("whole", [3, 3001], None),
        ("rows", [5, 300], Some(1)),
        ("columns", [1100, 3], Some(0)),
    ];
    let families = [
        ("scans", scans as fn(&Rows) -> Outcome),
        ("compaction", compaction),
        ("runs", runs),
        ("histograms", histograms),
    ];
    let along = families.into_iter().flat_map(|(family, test)| {
        layouts.map(|(name, shape, axis)| {
            let name = format!("primitives::{family}::{name}");
            Test::new(name, move || test(&Rows::new(shape, axis)?))
        })
    });
    let others = testkit::tests![
        running_sums_of_halves_are_accurate,
        runs_of_nans_and_zeros,
        rows_of_one_element,
        integers_on_edges,
        floats_on_edges,
        doubles_on_edges,
        searches_put_nan_last,
        scatters_combine_in_order,
        float_scatters_are_accurate_and_reproducible,
        empty_inputs,
        mistakes_write_nothing,
        a_refused_histogram_keeps_its_counts,
        graphs_replay_on_new_data,
        lengths_past_32_bits,
    ];
    along.chain(others).collect()
}

/// What outputs hold where nothing has been written.
const UNSET: u32 = 0xDEAD_BEEF;

/// A matrix of noise, and its rows along an axis.
struct Rows {
    stream: Stream,
    x: Matrix<u32>,
    axis: Option<usize>,
    host: Vec<Vec<u32>>,
}

impl Rows {
    fn new(shape: [usize; 2], axis: Option<usize>) -> hip::Result<Self> {
        let stream = stream()?;
        let values = Vec::from_iter((0..shape[0] * shape[1]).map(|at| noise(at as u64) as u32));
        // Without an axis, the order in memory is not the row-major one.
        let order = axis.map_or(Order::ColumnMajor, |_| Order::RowMajor);
        let x = Matrix::new(stream.upload(&values)?, shape, order)?;
        let host = split(stream.download(&x)?, shape, axis);
        Ok(Self {
            stream,
            x,
            axis,
            host,
        })
    }

    fn len(&self) -> usize {
        self.host[0].len()
    }

    /// An output with `len` elements for each row. It is a single column if there is no axis.
    fn output<T: Element>(&self, len: usize, value: T) -> hip::Result<Matrix<T>> {
        let mut shape = self.axis.map_or([1, 1], |_| self.x.shape());
        shape[self.axis.unwrap_or(0)] = len;
        Matrix::from_slice(&self.stream, shape, &vec![value; shape[0] * shape[1]])
    }

    /// Compares each row of `actual` with what `expected` makes of the same row of the inputs.
    #[track_caller]
    fn check<T: Element + Debug>(
        &self,
        what: &str,
        actual: &Matrix<T>,
        expected: impl Fn(&[u32]) -> Vec<T>,
    ) -> Outcome {
        let rows = split(self.stream.download(actual)?, actual.shape(), self.axis);
        let expected = Vec::from_iter(self.host.iter().flat_map(|row| expected(row)));
        assert_bits(what, &rows.concat(), &expected);
        Ok(())
    }
}

fn split<T: Copy>(all: Vec<T>, [_, columns]: [usize; 2], axis: Option<usize>) -> Vec<Vec<T>> {
    let column = |first: usize| all[first..].iter().step_by(columns).copied().collect();
    match axis {
        None => vec![all],
        Some(0) => (0..columns).map(column).collect(),
        Some(_) => all.chunks(columns).map(Vec::from).collect(),
    }
}

/// Evaluates `call` with each of the outputs as a view, which is a vector if there is no axis.
macro_rules! with_views {
    ($rows:expr, $($output:ident),* => $call:expr) => {
        if $rows.axis.is_some() {
            $(let $output = $output.view_mut();)*
            $call
        } else {
            $(let $output = $output.column_mut(0)?;)*
            $call
        }
    };
}

fn padded<T: Clone>(mut values: Vec<T>, len: usize, filler: T) -> Vec<T> {
    values.resize(len, filler);
    values
}

/// Composes the maps `x -> a x + b`, each of which has `a` in its high half and `b` in its low one.
/// That is associative, and not commutative.
fn compose(f: u32, g: u32) -> u32 {
    ((f >> 16) * (g >> 16)) << 16 | ((g >> 16) * (f & 0xFFFF) + (g & 0xFFFF)) & 0xFFFF
}

/// The identity of [`compose`]. Setting its bit in a map keeps products from becoming zero.
const SAME: u32 = 1 << 16;

fn composition() -> Fold<u32, impl Copy + FnOnce(Expr<u32>, Expr<u32>) -> Expr<u32>> {
    Fold::new(SAME, |f: Expr<u32>, g: Expr<u32>| {
        ((f >> 16) * (g >> 16)) << 16 | ((g >> 16) * (f & 0xFFFF) + (g & 0xFFFF)) & 0xFFFF
    })
}

fn scans(rows: &Rows) -> Outcome {
    let (stream, axis, x) = (&rows.stream, rows.axis, &rows.x);
    let mut y = Matrix::zeros(stream, x.rows(), x.columns())?;
    stream.scan(composition(), axis, x, &mut y, |x| x | SAME)?;
    rows.check("inclusive", &y, |row| {
        reference::scan(&Vec::from_iter(row.iter().map(|x| x | SAME)), compose)
    })?;
    let sums = stream.exclusive_scan_new(Sum, axis, x, |x| x)?;
    rows.check("exclusive", &sums, |row| {
        reference::exclusive_scan(row, 0, u32::wrapping_add)
    })?;

    // Segments are short, or span several threads and tiles.
    for period in [3, 2500] {
        let flag = |x: Expr<u32>| ((x % period).eq(0), x | SAME);
        let flagged = |row: &[u32]| Vec::from_iter(row.iter().map(|x| (x % period == 0, x | SAME)));
        stream.segmented_scan(composition(), axis, x, &mut y, flag)?;
        rows.check("segmented", &y, |row| {
            reference::segmented_scan(&flagged(row), compose)
        })?;
        let least = stream.exclusive_segmented_scan_new(Min, axis, x, flag)?;
        rows.check("exclusive segmented", &least, |row| {
            reference::exclusive_segmented_scan(&flagged(row), u32::MAX, u32::min)
        })?;
    }
    Ok(())
}

fn running_sums_of_halves_are_accurate() -> Outcome {
    let stream = stream()?;
    // A sum that was kept in `bf16` would stop at 256.
    let values = Vec::from_iter((0..5000).map(|at| bf16::from_f32((noise(at) % 8) as f32 / 8.0)));
    let x = stream.upload(&values)?;
    let sums = stream.download(&stream.scan_new(Sum, 0, &x, |x| x)?)?;
    assert_close(aview1(&sums), &reference::running_sums(&values));

    let x = stream.upload(&[1.0, 3.0, 3.0, f32::NAN, 9.0])?;
    let best = stream.scan_new(ArgMax, None, &x, |x| x)?;
    assert_eq!(stream.download(&best)?, [0, 1, 1, 3, 3]);
    Ok(())
}

fn compaction(rows: &Rows) -> Outcome {
    let (stream, axis, x, len) = (&rows.stream, rows.axis, &rows.x, rows.len());
    let mut count = rows.output(1, usize::MAX)?;
    // None, half and all are kept, and the outputs have room for three quarters.
    for limit in [0, 1 << 31, u32::MAX] {
        let capacity = len - len / 4;
        let kept = |row: &[u32]| reference::select(row, |x| x < limit);
        let (mut y, mut low) = (rows.output(capacity, UNSET)?, rows.output(capacity, 7u8)?);
        with_views!(rows, y, low => stream.select(axis, x, (y, low), &mut count, |x| {
            (x.lt(limit), (x, x.cast()))
        }))?;
        rows.check("selected", &y, |row| padded(kept(row), capacity, UNSET))?;
        rows.check("bytes", &low, |row| {
            padded(kept(row).iter().map(|&x| x as u8).collect(), capacity, 7)
        })?;
        rows.check("count", &count, |row| vec![kept(row).len()])?;

        with_views!(rows, y => stream.append(axis, x, y, &mut count, |x| (x.lt(limit), !x)))?;
        rows.check("appended", &y, |row| {
            let both = kept(row)
                .into_iter()
                .chain(kept(row).into_iter().map(|x| !x));
            padded(both.collect(), capacity, UNSET)
        })?;
        rows.check("new count", &count, |row| vec![2 * kept(row).len()])?;

        let parted = |row: &[u32]| reference::partition(row, |x| x < limit);
        let mut y = rows.output(len, UNSET)?;
        with_views!(rows, y => stream.partition(axis, x, y, &mut count, |x| (x.lt(limit), x)))?;
        rows.check("parts", &y, |row| parted(row).0)?;
        rows.check("first part", &count, |row| vec![parted(row).1])?;
    }

    let (mut y, mut count) = (rows.output(len, UNSET)?, rows.output(1, usize::MAX - 1)?);
    with_views!(rows, y => stream.append(axis, x, y, &mut count, |x| (x.lt(u32::MAX), !x)))?;
    rows.check("after a huge count", &y, |_| vec![UNSET; len])?;
    rows.check("a huge count", &count, |_| vec![usize::MAX])
}

fn runs(rows: &Rows) -> Outcome {
    let (stream, axis, x, len) = (&rows.stream, rows.axis, &rows.x, rows.len());
    let mut keys = Matrix::zeros_with_order(stream, x.shape(), Order::ColumnMajor)?;
    let mut count = rows.output(1, usize::MAX)?;
    // Runs are short, or long, or a whole row.
    for limit in [1 << 31, 1 << 21, 0] {
        stream.map(x, &mut keys, |x| x.lt(limit).cast::<u32>())?;
        let pair = |&x: &u32| (u32::from(x < limit), x | SAME);
        let runs =
            |row: &[u32]| reference::reduce_by_key(&Vec::from_iter(row.iter().map(pair)), compose);
        let firsts = |row: &[u32]| padded(runs(row).iter().map(|it| it.0).collect(), len, UNSET);

        let (mut unique, mut totals) = (rows.output(len, UNSET)?, rows.output(len, UNSET)?);
        with_views!(rows, unique, totals => {
            let outputs = (unique, totals);
            stream.reduce_by_key(composition(), axis, (&keys, x), outputs, &mut count, |(_, x)| x | SAME)
        })?;
        rows.check("keys", &unique, firsts)?;
        rows.check("totals", &totals, |row| {
            padded(runs(row).iter().map(|it| it.1).collect(), len, UNSET)
        })?;
        rows.check("runs", &count, |row| vec![runs(row).len()])?;

        let (mut unique, mut count) = (rows.output(len, UNSET)?, rows.output(1, 0)?);
        with_views!(rows, unique => stream.unique(axis, &keys, unique, &mut count))?;
        rows.check("unique", &unique, firsts)?;
        rows.check("count", &count, |row| vec![runs(row).len()])?;
    }
    Ok(())
}

fn runs_of_nans_and_zeros() -> Outcome {
    let stream = stream()?;
    let host = [-0.0, 0.0, 1.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::NAN];
    let (keys, mut count) = (stream.upload(&host)?, stream.zeros(1)?);
    let (mut unique, mut lengths) = (stream.zeros(5)?, stream.zeros(5)?);
    stream.run_lengths(None, &keys, (&mut unique, &mut lengths), &mut count)?;
    assert_bits(
        "keys",
        &stream.download(&unique)?,
        &reference::unique(&host),
    );
    assert_eq!(stream.download(&lengths)?, [2, 1, 2, 1, 1]);
    assert_eq!(stream.download(&count)?, [5]);
    Ok(())
}

fn rows_of_one_element() -> Outcome {
    let stream = stream()?;
    let x = Matrix::from_slice(&stream, [3, 1], &[5, -5, 6])?;
    let (mut lists, mut counts) = (Matrix::zeros(&stream, 3, 2)?, stream.upload(&[1, 1, 0])?);
    stream.append(1, &x, &mut lists, &mut counts, |x| (x.gt(0), x))?;
    assert_eq!(stream.download(&lists)?, [0, 5, 0, 0, 6, 0]);
    assert_eq!(stream.download(&counts)?, [2, 1, 1]);
    Ok(())
}

fn histograms(rows: &Rows) -> Outcome {
    let (stream, axis, x) = (&rows.stream, rows.axis, &rows.x);
    let mut counts = rows.output(7, usize::MAX)?;
    with_views!(rows, counts => stream.histogram(10..=90, axis, x, counts, |x| x % 100))?;
    let values = |row: &[u32]| Vec::from_iter(row.iter().map(|x| i128::from(x % 100)));
    rows.check("even", &counts, |row| {
        reference::histogram(&values(row), &reference::integer_edges(10..=90, 7))
    })?;
    let host = [3u32, 4, 4, 20, 21, 60, 98, 98];
    let edges = stream.upload(&host)?;
    with_views!(rows, counts => stream.histogram_with_edges(&edges, axis, x, counts, |x| x % 100))?;
    rows.check("uneven", &counts, |row| {
        reference::histogram(&values(row), &host.map(i128::from))
    })
}

/// Gives each value its own histogram if they are few, so that two mistakes cannot cancel.
fn check_bins<T: Ordered + Debug, E: PartialOrd>(
    stream: &Stream,
    ends: [T; 2],
    (values, edges): (&[T], &[E]),
    widen: impl Fn(T) -> E,
) -> Outcome {
    let bins = edges.len() - 1;
    let rows = if bins <= 16 { values.len() } else { 1 };
    let x = Matrix::from_slice(stream, [rows, values.len() / rows], values)?;
    let mut counts = Matrix::<u32>::zeros(stream, rows, bins)?;
    stream.histogram(ends[0]..=ends[1], 1, &x, &mut counts, |x| x)?;
    let wide = Vec::from_iter(values.iter().map(|&x| widen(x)));
    let expected = wide.chunks(x.columns());
    let expected = expected.flat_map(|row| reference::histogram(row, edges));
    let expected = Vec::from_iter(expected.map(|count| count as u32));
    let what = format!("{bins} bins in {ends:?}");
    assert_bits(&what, &stream.download(&counts)?, &expected);
    Ok(())
}

/// At most about 300 of the edges, with the first and the last.
fn some<T: Copy>(edges: &[T]) -> impl Iterator<Item = T> {
    let spread = edges.iter().step_by(edges.len().div_ceil(300));
    spread.chain(edges.last()).copied()
}

fn integers_on_edges() -> Outcome {
    fn check<T>(stream: &Stream, ends: [T; 2], bins: usize) -> Outcome
    where
        T: Integer + Debug + Into<i128> + TryFrom<i128>,
    {
        let edges = reference::integer_edges(ends[0].into()..=ends[1].into(), bins);
        let near = some(&edges).flat_map(|edge| [edge - 1, edge, edge + 1]);
        let values = Vec::from_iter(near.filter_map(|x| T::try_from(x).ok()));
        check_bins(stream, ends, (&values, &edges), T::into)
    }
    let stream = stream()?;
    for bins in [1, 3, 16] {
        for ends in [
            [i64::MIN, i64::MAX],
            [-7, 5],
            [i64::MAX - 1000, i64::MAX - 1],
        ] {
            check(&stream, ends, bins)?;
        }
    }
    check(&stream, [4i64, 4], 3)?;
    check(&stream, [i8::MIN, i8::MAX], 256)?;
    check(&stream, [1, u64::MAX], 600_001)?;
    check(&stream, [1, u64::MAX], 1_200_001)
}

/// The edges and their neighbours, values farther and farther from them, and those that no bin has.
fn around<T: Scalar>(edges: &[T], neighbours: fn(T) -> [T; 3]) -> Vec<T> {
    let step = edges[1].widen().re / 2.0 - edges[0].widen().re / 2.0;
    let near = some(edges).flat_map(|edge| {
        let shifts = [-0.7, -1e-3, -1e-5, 1e-6, 1e-4];
        let farther = shifts.map(|shift| T::narrow(edge.widen().re + shift * step));
        neighbours(edge).into_iter().chain(farther)
    });
    let odd = [f64::NAN, f64::INFINITY, -T::LARGEST, -0.0].map(T::narrow);
    near.chain(odd).collect()
}

fn floats_on_edges() -> Outcome {
    let stream = stream()?;
    let tiny = f32::from_bits(1);
    let cases = [
        ([0.0, 1.0], 10),
        ([-0.3, 0.9], 12),
        ([1000.0, 1000.1], 7),
        ([1.0, 1.000_001], 16),
        ([2.5, 2.5], 3),
        ([f32::MIN, f32::MAX], 5),
        ([-3.0 * tiny, 40.0 * tiny], 9),
        ([-1.0, 1.0], 256),
        ([0.1, 0.7], 100_003),
    ];
    for (ends, bins) in cases {
        let edges = reference::float_edges::<f32>(ends[0].into()..=ends[1].into(), bins);
        let values = around(&edges, |x| [x.next_down(), x, x.next_up()]);
        check_bins(&stream, ends, (&values, &edges), |x| x)?;
    }
    // Half of all the halves lie in this range.
    let values = Vec::from_iter((0..=u16::MAX).step_by(7).map(f16::from_bits));
    let edges = reference::float_edges::<f32>(-2.0..=2.0, 100);
    let ends = [-2.0, 2.0].map(f16::from_f32);
    check_bins(&stream, ends, (&values, &edges), f16::to_f32)
}

fn doubles_on_edges() -> Outcome {
    let stream = stream()?;
    let tiny = f64::from_bits(1);
    let cases = [
        ([0.0, 1.0], 10),
        ([-1e200, 3e199], 13),
        ([1e15, 1e15 + 3.0], 16),
        ([f64::MIN, f64::MAX], 5),
        ([0.0, 10.0 * tiny], 4),
        ([1e-300, 7e-300], 6),
    ];
    for (ends, bins) in cases {
        let edges = reference::float_edges::<f64>(ends[0]..=ends[1], bins);
        let values = around(&edges, |x| [x.next_down(), x, x.next_up()]);
        check_bins(&stream, ends, (&values, &edges), |x| x)?;
    }
    Ok(())
}

fn searches_put_nan_last() -> Outcome {
    const INFINITY: f32 = f32::INFINITY;
    let stream = stream()?;
    let rows = [
        [-INFINITY, -1.0, 0.0, -0.0, 2.0, 2.0, INFINITY, f32::NAN],
        [-5.0, -5.0, -5.0, 1.0, 2.0, f32::NAN, -f32::NAN, f32::NAN],
    ];
    let host = [-INFINITY, -5.0, -0.0, 0.5, 2.0, 9.0, INFINITY, f32::NAN];
    let sorted = Matrix::from_slice(&stream, [2, 8], rows.as_flattened())?;
    let (x, mut places) = (stream.upload(&host)?, Matrix::zeros(&stream, 2, 8)?);
    for (which, side) in [Side::Left, Side::Right].into_iter().enumerate() {
        for len in 0..=8 {
            stream.search_sorted(side, sorted.slice(.., ..len)?, &x, &mut places, |x| x)?;
            let expected =
                rows.map(|row| host.map(|x| reference::search_sorted(&row[..len], &x)[which]));
            assert_eq!(stream.download(&places)?, expected.as_flattened());
        }
    }
    let rows = stream.upload(&[1, 0, 2, -1])?;
    let inputs = (&rows, gather(&sorted), gather(sorted.row(0)?));
    let (own, first) = stream.map_new(inputs, |(row, all, first)| {
        let own = all.search_sorted_row(Side::Right, row, 2.0);
        (own, first.search_sorted(Side::Left, row.cast::<f32>()))
    })?;
    assert_eq!(stream.download(&own)?, [5, 6, 0, 0]);
    assert_eq!(stream.download(&first)?, [4, 2, 4, 1]);
    Ok(())
}

fn scatters_combine_in_order() -> Outcome {
    let stream = stream()?;
    let host = Vec::from_iter((0..5000).map(|at| noise(at) as u32 | SAME));
    // Row-major order is not the order in memory, for the inputs or for the output.
    let by_columns = |shape: [usize; 2], values: &[u32]| {
        let columns = split(values.to_vec(), shape, Some(0)).concat();
        Matrix::new(stream.upload(&columns)?, shape, Order::ColumnMajor)
    };
    let x = by_columns([50, 100], &host)?;
    let before = Vec::from_iter((0..16 * 32).map(|at| noise(!at) as u32));
    // Some indices are negative or too large, and the last rows get no values.
    let pair = |x: Expr<u32>| (((x % 13).cast::<i8>() - 1, (x >> 20) % 35), x);
    let pairs = Vec::from_iter(host.iter().map(|&x| match (x % 13, (x >> 20) % 35) {
        (row @ 1.., column @ ..32) => (((row - 1) * 32 + column) as usize, x),
        _ => (usize::MAX, x),
    }));
    macro_rules! check {
        ($($combiner:expr => $combine:expr),*) => {$(
            let mut y = by_columns([16, 32], &before)?;
            stream.scatter($combiner, &x, &mut y, pair)?;
            let expected = reference::scatter(&before, &pairs, $combine);
            assert_bits(stringify!($combiner), &stream.download(&y)?, &expected);
        )*};
    }
    check!(Sum => u32::wrapping_add, Min => u32::min, Store => |_, x| x, composition() => compose);

    let x = stream.upload(&[1.0, f32::NAN, -4.0, 7.0])?;
    let mut largest = stream.upload(&[0.0, 0.0, 0.0])?;
    stream.scatter(Max, &x, &mut largest, |x| (index(0) % 3, x))?;
    assert_values("maxima", &stream.download(&largest)?, &[7.0, f32::NAN, 0.0]);
    Ok(())
}

fn float_scatters_are_accurate_and_reproducible() -> Outcome {
    fn check<T: Number + Scalar>(stream: &Stream, len: usize) -> Outcome {
        let (values, before) = (
            sample::vector::<T>(len, 1).to_vec(),
            sample::vector::<T>(40, 2).to_vec(),
        );
        // Half of the values meet in one element.
        let place = |at: u64| (noise(at) % 90).saturating_sub(45) as usize;
        let places = Vec::from_iter((0..len as u64).map(place));
        let inputs = (stream.upload(&places)?, stream.upload(&values)?);
        let run = || {
            let mut sums = stream.upload(&before)?;
            stream.scatter(Sum, (&inputs.0, &inputs.1), &mut sums, |pair| pair)?;
            stream.download(&sums)
        };
        let (first, pairs) = (run()?, Vec::from_iter(places.into_iter().zip(values)));
        assert_close(aview1(&first), &reference::scattered_sums(&before, &pairs));
        assert_bits("the second run", &run()?, &first);
        Ok(())
    }
    let stream = stream()?;
    check::<f32>(&stream, 9000)?;
    check::<f16>(&stream, 1000)?;
    check::<Complex64>(&stream, 300)?;

    // In `f16` itself, 2048 + 1 is 2048.
    let mut sum = stream.upload(&[f16::from_f32(2048.0)])?;
    stream.scatter(Sum, indices([1000]), &mut sum, |_| (0, 1.0))?;
    assert_eq!(stream.download(&sum)?, [f16::from_f32(3048.0)]);
    Ok(())
}

fn empty_inputs() -> Outcome {
    let stream = stream()?;
    let (x, mut y) = (
        Matrix::<f32>::zeros(&stream, 2, 0)?,
        Matrix::from_slice(&stream, [2, 1], &[7f32; 2])?,
    );
    assert_eq!(stream.scan_new(Max, 1, &x, |x| x)?.shape(), [2, 0]);
    let mut count = stream.upload(&[5, 6])?;
    stream.append(1, &x, &mut y, &mut count, |x| (x.gt(0.0), x))?;
    assert_eq!(stream.download(&count)?, [5, 6]);
    stream.select(1, &x, &mut y, &mut count, |x| (x.gt(0.0), x))?;
    assert_eq!(stream.download(&count)?, [0, 0]);
    stream.fill(&mut count, 9)?;
    stream.unique(1, &x, &mut y, &mut count)?;
    assert_eq!(stream.download(&count)?, [0, 0]);
    stream.fill(&mut count, 9)?;
    stream.histogram(0.0..=1.0, None, &x, &mut count, |x| x)?;
    assert_eq!(stream.download(&count)?, [0, 0]);
    stream.scatter(Sum, &x, &mut y, |x| ([0, 0], x))?;
    assert_eq!(stream.download(&y)?, [7.0; 2]);

    // There are no rows, and then no elements to scatter to.
    let (mut none, mut no_counts) = (Matrix::zeros(&stream, 2, 0)?, stream.zeros(0)?);
    stream.partition(0, &x, &mut none, &mut no_counts, |x| (x.gt(0.0), x))?;
    stream.scatter(Store, &y, &mut none, |y| ([0, 0], y))?;
    Ok(stream.synchronize()?)
}

fn a_refused_histogram_keeps_its_counts() -> Outcome {
    let stream = stream()?;
    let (x, mut counts) = (stream.upload(&[1, 2])?, stream.upload(&[7u32, 8])?);
    let result = stream.histogram(0..=9, None, &x, &mut counts, |x| {
        (0..1100).fold(x, |x, n| x + n)
    });
    assert_error(result, InvalidArgument, &["4096 bytes"]);
    assert_eq!(stream.download(&counts)?, [7, 8]);
    Ok(())
}

fn mistakes_write_nothing() -> Outcome {
    let stream = stream()?;
    let x = Matrix::from_slice(&stream, [2, 3], &[1; 6])?;
    let (mut y, mut flat) = (
        Matrix::from_slice(&stream, [2, 2], &[7; 4])?,
        stream.upload(&[7; 4])?,
    );
    let (mut one, mut two) = (stream.upload(&[9usize])?, stream.upload(&[9usize; 2])?);
    let (keep, foreign) = (|x: Expr<i32>| (x.gt(0), x), Expr::from(1));
    let edges = stream.upload(&[0, 1, 2])?;
    let mut bytes = stream.zeros::<u8>(1)?;
    let (reversed, huge) = (std::ops::RangeInclusive::new(1, 0), indices([1 << 31]));
    #[rustfmt::skip]
    let cases = [
        (stream.scan(Sum, 2, &x, &mut y, |x| x), OutOfBounds, "no axis 2"),
        (stream.scan(Sum, 1, &x, &mut y, |x| x), ShapeMismatch, "[2, 2]"),
        (stream.select(None, &x, &mut y, &mut one, keep), ShapeMismatch, "a vector"),
        (stream.select(0, &x, &mut y, &mut two, keep), ShapeMismatch, "only along axis 0"),
        (stream.select(1, &x, &mut y, &mut one, keep), ShapeMismatch, "[1]"),
        (stream.append(1, &x, &mut y, &mut one, keep), ShapeMismatch, "counts"),
        (stream.partition(1, &x, &mut y, &mut two, keep), ShapeMismatch, "rows of 3"),
        (stream.unique(None, &x, &mut flat, &mut two), ShapeMismatch, "[2]"),
        (stream.reduce_by_key(Sum, 1, (&edges, &x), (&mut flat, &mut y), &mut two, |it| it.1), ShapeMismatch, "keys"),
        (stream.histogram(reversed, None, &x, &mut flat, |x| x), InvalidArgument, "[1, 0]"),
        (stream.histogram(0.0..=f32::NAN, None, &x, &mut flat, |x| x.cast()), InvalidArgument, "finite"),
        (stream.histogram(0..=1, None, &x, flat.slice_mut(..0)?, |x| x), ShapeMismatch, "one bin"),
        (stream.histogram(0..=1, None, &x, &mut flat, |_| foreign), InvalidArgument, "made outside"),
        (stream.histogram(0..=1, None, (&x, &two), &mut flat, |it| it.0), ShapeMismatch, "broadcast"),
        (stream.histogram(0..=1, None, huge, &mut flat, |[at]| at), Overflow, "32 bits"),
        (stream.histogram_with_edges(&edges, None, &x, &mut flat, |x| x), ShapeMismatch, "5 edges"),
        (stream.search_sorted(Side::Left, &x, &flat, &mut two, |x| x), ShapeMismatch, "broadcast"),
        (stream.scatter(Store, (&x, &two), &mut flat, |it| (0, it.0)), ShapeMismatch, "broadcast"),
        (stream.scatter(Sum, &x, &mut bytes, |x| (x, 1)), Overflow, "u8"),
        (stream.segmented_scan_new(Sum, 0, &bytes, |x| (x.eq(0), x)).map(drop), Overflow, "u8"),
    ];
    for (result, kind, words) in cases {
        assert_error(result, kind, &[words]);
    }
    assert_eq!([stream.download(&y)?, stream.download(&flat)?], [[7; 4]; 2]);
    assert_eq!(
        [stream.download(&one)?, stream.download(&two)?].concat(),
        [9; 3]
    );
    Ok(())
}

fn graphs_replay_on_new_data() -> Outcome {
    const LEN: usize = 9001;
    let stream = stream()?;
    let (mut x, mut sums) = (stream.zeros::<u32>(LEN)?, stream.zeros(LEN)?);
    let (mut list, mut count) = (stream.zeros(LEN)?, stream.zeros(1)?);
    let (mut bins, mut last) = (stream.zeros::<usize>(8)?, stream.zeros(64)?);
    let graph = stream.capture(|| {
        stream.scan(Sum, None, &x, &mut sums, |x| x)?;
        stream.append(None, &x, &mut list, &mut count, |x| (x.lt(300), x))?;
        stream.histogram(0..=999, None, &x, &mut bins, |x| x)?;
        stream.scatter(Store, &x, &mut last, |x| (x % 64, x))
    })?;
    let mut kept = Vec::new();
    for seed in [0, 1 << 20] {
        let host = Vec::from_iter((0..LEN as u64).map(|at| (noise(seed + at) % 1000) as u32));
        stream.upload_into(&host, &mut x)?;
        graph.replay(&stream)?;
        let expected = reference::scan(&host, u32::wrapping_add);
        assert_bits("sums", &stream.download(&sums)?, &expected);
        kept.extend(reference::select(&host, |x| x < 300));
        assert_eq!(stream.download(&count)?, [kept.len()]);
        assert_bits("list", &stream.download(list.slice(..kept.len())?)?, &kept);
        let edges = Vec::from_iter(
            reference::integer_edges(0..=999, 8)
                .iter()
                .map(|&it| it as u32),
        );
        assert_eq!(stream.download(&bins)?, reference::histogram(&host, &edges));
        let pairs = Vec::from_iter(host.iter().map(|&x| (x as usize % 64, x)));
        let expected = reference::scatter(&[0; 64], &pairs, |_, x| x);
        assert_eq!(stream.download(&last)?, expected);
    }
    Ok(())
}

/// It needs 8 GiB.
fn lengths_past_32_bits() -> Outcome {
    const LEN: usize = (1 << 32) + (1 << 25) + 4099;
    let stream = stream()?;
    let differences =
        |bytes: &Tensor<u8, 1>, len: usize, expected: fn(Expr<usize>) -> Expr<usize>| {
            let differs = |byte: Expr<u8>| byte.ne(expected(index(0)).cast::<u8>()).cast::<u64>();
            stream.reduce(Sum, bytes.view().narrow(0, ..len)?, differs)
        };
    let add = Fold::new(0u8, |a: Expr<u8>, b| (a + b) % 101);
    let x = stream.exclusive_scan_new(add, None, indices([LEN]), |_| Expr::from(1u8))?;
    assert_eq!(differences(&x, LEN, |at| at % 101)?, 0);

    // One bin has more values than 32 bits can count.
    let mut bins = stream.zeros::<usize>(2)?;
    stream.histogram(0..=1, None, &x, &mut bins, |x| {
        (x.eq(0) & (index(0) % 2).eq(0)).cast::<u8>()
    })?;
    let few = LEN.div_ceil(202);
    assert_eq!(stream.download(&bins)?, [LEN - few, few]);

    let (mut y, mut count) = (Tensor::<u8, 1>::zeros(&stream, LEN)?, stream.zeros(1)?);
    stream.select(None, &x, &mut y, &mut count, |x| {
        ((index(0) % 202).ne(201), x)
    })?;
    let kept = LEN - LEN / 202;
    assert_eq!(stream.download(&count)?, [kept]);
    assert_eq!(differences(&y, kept, |at| at % 201 % 101)?, 0);

    let far = stream.upload(&[LEN - 1, 3, LEN - 1, LEN])?;
    stream.scatter(Store, &far, &mut y, |at| (at, index(0).cast::<u8>() + 200))?;
    let ends = VectorViewMut::from(&mut y)
        .narrow(0, 3..)?
        .step_by(0, LEN - 4)?;
    assert_eq!(stream.download(&ends)?, [201, 202]);
    Ok(())
}
