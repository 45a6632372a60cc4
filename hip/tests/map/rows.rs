//! Row kernels, for each way in which a row is shared out among threads.

use hip::map::{ArgMax, Expr, Fold, Sum, add_into, gather, indices, range};
use hip::{Matrix, MatrixView, Order, Stream, Strided, bf16};
use testkit::{Outcome, Test};

use crate::support::{assert_bits, noise, stream};

pub(crate) fn tests() -> Vec<Test> {
    // The rows, their length, the distance between them, and the first element's offset.
    let layouts = [
        ("one_element", [5, 1, 1, 0]),
        ("three_elements", [300, 3, 3, 0]),
        ("within_a_wave", [19, 100, 100, 0]),
        ("several_waves", [5, 1000, 1000, 0]),
        ("odd", [3, 1001, 1001, 0]),
        ("padded", [3, 1001, 1004, 0]),
        ("misaligned", [3, 1000, 1000, 1]),
        ("several_tiles", [2, 9001, 9004, 0]),
        ("many_tiles", [1, 140_001, 140_001, 0]),
    ];
    let along = layouts
        .map(|(name, layout)| Test::new(format!("rows::{name}"), move || exact(layout, false)));
    let across = [
        ("columns", [70, 50, 50, 0]),
        ("few_long_columns", [3, 2500, 2500, 0]),
    ];
    let across = across
        .map(|(name, layout)| Test::new(format!("rows::{name}"), move || exact(layout, true)));
    let others = testkit::tests![
        softmax_is_accurate,
        sums_do_not_depend_on_addresses,
        a_row_can_loop_and_scatter,
        an_update_can_be_replayed,
        rows_past_32_bits,
    ];
    along.into_iter().chain(across).chain(others).collect()
}

/// `x -> a x + b`, whose composition is not commutative.
type Affine = (Expr<u32>, Expr<u32>);

fn exact([rows, len, pitch, start]: [usize; 4], by_columns: bool) -> Outcome {
    let stream = stream()?;
    let strides = if by_columns { [1, rows] } else { [pitch, 1] };
    let host = Vec::from_iter((0..start + rows * pitch).map(|at| noise(at as u64) as u32));
    let (x, mut y) = (stream.upload(&host)?, stream.upload(&host)?);
    let (shape, steps) = ([rows, len], strides.map(usize::cast_signed));
    let input = Strided::with_strides(x.slice(start..)?, shape, steps)?;
    let output = Strided::with_strides(y.slice_mut(start..)?, shape, steps)?;
    let (mut best, mut odd) = (stream.zeros(rows)?, Matrix::zeros(&stream, rows, 1)?);
    let compose = Fold::new((1, 0), |f: Affine, g| (g.0 * f.0, g.0 * f.1 + g.1));
    stream.map_rows(input, (output, &mut best, &mut odd), |row, x| {
        let shifted = x - row.sum(x);
        let (_, chained) = row.scan(compose, (shifted | 1, x));
        let before = row.exclusive_scan(Sum, chained >> 8);
        let odd = row.sum(x & 1) + row.at(1, x) + row.len().cast::<u32>();
        (before ^ chained, row.reduce(ArgMax, chained), odd)
    })?;
    let mut ranks = Matrix::zeros(&stream, rows, len)?;
    stream.map_rows(input, &mut ranks, |row, x| {
        let (before, all) = row.count((x & 1).eq(1));
        before + (all << 20) + (row.position() << 40)
    })?;

    let (mut expected, mut results, mut expected_ranks) = (host.clone(), Vec::new(), Vec::new());
    for row in 0..rows {
        let at = |i: usize| start + row * strides[0] + i * strides[1];
        let values = Vec::from_iter((0..len).map(|i| host[at(i)]));
        let sum = values.iter().fold(0u32, |sum, &x| sum.wrapping_add(x));
        let odd = values.iter().filter(|&&x| x & 1 == 1).count();
        let (mut chained, mut before, mut best, mut rank) = (0u32, 0u32, (0, 0), 0);
        for (i, &x) in values.iter().enumerate() {
            chained = (x.wrapping_sub(sum) | 1)
                .wrapping_mul(chained)
                .wrapping_add(x);
            expected[at(i)] = before ^ chained;
            before = before.wrapping_add(chained >> 8);
            best = if chained > best.0 { (chained, i) } else { best };
            expected_ranks.push(rank + (odd << 20) + (i << 40));
            rank += x as usize & 1;
        }
        results.push((
            best.1,
            values.get(1).unwrap_or(&0).wrapping_add((odd + len) as u32),
        ));
    }
    assert_bits("scans", &stream.download(&y)?, &expected);
    assert_bits("ranks", &stream.download(&ranks)?, &expected_ranks);
    assert_eq!(
        Vec::from_iter(
            stream
                .download(&best)?
                .into_iter()
                .zip(stream.download(&odd)?)
        ),
        results
    );
    Ok(())
}

fn softmax_is_accurate() -> Outcome {
    let stream = stream()?;
    for [rows, len] in [[4, 2048], [1, 40_000]] {
        let score = |at: usize| bf16::from_f32(100.0 + (noise(at as u64) % 64) as f32 / 2.0);
        let host = Vec::from_iter((0..rows * len).map(score));
        let scores = Matrix::from_slice(&stream, [rows, len], &host)?;
        let weights = stream.map_rows_new(&scores, |row, x| {
            let x = x.cast::<f32>();
            let e = (x - row.max(x)).exp();
            e / row.sum(e)
        })?;
        for (weights, scores) in stream.download(&weights)?.chunks(len).zip(host.chunks(len)) {
            let sum: f64 = scores.iter().map(|x| x.to_f64().exp()).sum();
            for (&weight, score) in weights.iter().zip(scores) {
                let exact = score.to_f64().exp() / sum;
                assert!(
                    (f64::from(weight) - exact).abs() < 2e-6 * exact,
                    "{weight} is not {exact}"
                );
            }
        }
    }
    Ok(())
}

fn sums_do_not_depend_on_addresses() -> Outcome {
    let stream = stream()?;
    let values = Vec::from_iter((0..3000).map(|at| (noise(at) % 10_000) as f32 / 7.0));
    let scan = |stream: &Stream, x: MatrixView<'_, f32>| {
        stream.download(&stream.map_rows_new(x, |row, x| row.scan(Sum, x) - row.sum(x))?)
    };
    let aligned = Matrix::from_slice(&stream, [3, 1000], &values)?;
    let shifted = stream.upload(&[&[0.0], &values[..]].concat())?;
    let shifted = Strided::new(shifted.slice(1..)?, [3, 1000], Order::RowMajor)?;
    assert_bits(
        "sums",
        &scan(&stream, shifted)?,
        &scan(&stream, aligned.view())?,
    );
    Ok(())
}

/// The row is long, so the loop runs in every pass, and must scatter in only one.
fn a_row_can_loop_and_scatter() -> Outcome {
    const LEN: usize = 9000;
    let stream = stream()?;
    let host = Vec::from_iter((0..LEN as u64).map(|at| noise(at) as u32 % 4));
    let (counts, table) = (stream.upload(&host)?, stream.upload(&[1u32, 10, 100])?);
    let (mut visits, mut total) = (stream.zeros::<u32>(3)?, stream.zeros(1)?);
    let inputs = (&counts, gather(&table), add_into(&mut visits));
    stream.map_rows(inputs, &mut total, |row, (count, table, visits)| {
        row.sum(range(0, count, table.len()).fold(0, |sum, j| {
            visits.put(j, 1);
            sum + table.get_or(j, 0)
        }))
    })?;
    let [a, b, c] = [0, 1, 2].map(|j| host.iter().filter(|&&count| count > j).count() as u32);
    assert_eq!(stream.download(&visits)?, [a, b, c]);
    assert_eq!(stream.download(&total)?, [a + 10 * b + 100 * c]);
    Ok(())
}

fn an_update_can_be_replayed() -> Outcome {
    const LEN: u64 = 9000;
    let stream = stream()?;
    let mut x = stream.full(LEN as usize, 1u64)?;
    let graph = stream.capture(|| stream.update_rows((), &mut x, |row, (), x| row.scan(Sum, x)))?;
    graph.replay(&stream)?;
    graph.replay(&stream)?;
    assert_bits(
        "sums",
        &stream.download(&x)?,
        &Vec::from_iter((1..=LEN).map(|n| n * (n + 1) / 2)),
    );
    Ok(())
}

/// There are more blocks than one row of a grid holds.
fn rows_past_32_bits() -> Outcome {
    const ROWS: usize = (1 << 32) + 5;
    let stream = stream()?;
    let mut hits = stream.zeros::<u64>(2)?;
    stream.map_rows(
        (indices([ROWS, 2]), add_into(&mut hits)),
        (),
        |row, ([i, j], hits)| {
            let sum = row.sum(i);
            (i % (1 << 20))
                .eq(4)
                .then(|| hits.put(j, sum.cast::<u64>()));
        },
    )?;
    let expected: usize = (4..ROWS).step_by(1 << 20).map(|i| 2 * i).sum();
    assert_eq!(stream.download(&hits)?, [expected as u64; 2]);
    Ok(())
}
