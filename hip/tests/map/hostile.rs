//! Extreme indices, positions and counts of every integer type. Each array lies among guard
//! elements, which must be neither read nor written.

use std::array::from_fn;

use hip::map::{
    Boundary, Expr, add_into, add_unordered, append_unordered, gather, indices, max_into, min_into,
    neighbours, range, repeat, store_unordered,
};
use hip::{Matrix, Tensor};
use testkit::{Outcome, Test};

use crate::support::{
    BOUNDARIES, Placement, as_integer, assert_bits, from_bits, stream, with_integer,
};

pub(crate) fn tests() -> Vec<Test> {
    testkit::tests![
        gathers,
        an_index_below_zero_is_negative,
        offsets_of_neighbours,
        scatters,
        ends_of_ranges,
        indices_that_the_host_knows,
        positions_of_slabs,
        positions_in_rows,
        counts_of_lists,
    ]
}

/// Cast to any integer type, these have its limits, and numbers that wrap to small ones when they
/// are narrowed, or multiplied by a stride or an element's size.
fn extremes() -> Vec<i64> {
    let powers = [7, 8, 15, 16, 31, 32, 61, 62, 63].map(|shift| 1i64 << shift);
    let near = powers.map(|it| [it.wrapping_sub(1), it, it + 1, it.wrapping_neg()]);
    (-7..8).chain(near.into_iter().flatten()).collect()
}

/// Each extreme along either of two axes, and along both.
fn pairs() -> (Vec<i64>, Vec<i64>) {
    let pairs = extremes()
        .into_iter()
        .flat_map(|it| [(it, 0), (0, it), (it, it)]);
    pairs.unzip()
}

const SHAPES: [[usize; 3]; 4] = [[1, 3, 4], [1, 1, 1], [1, 0, 4], [1, 3, 0]];

fn gathers() -> Outcome {
    let (stream, (rows, columns)) = (stream()?, pairs());
    let (i, j) = (stream.upload(&rows)?, stream.upload(&columns)?);
    for shape in SHAPES {
        let table = Placement::guarded(shape).upload(&stream, |at| 100 + at as i32)?;
        let found = stream.map_new((&i, &j, gather(table.view()?)), |(i, j, table)| {
            from_fn::<_, 8, _>(|ty| {
                with_integer!(ty, I => BOUNDARIES.map(|rule| table.get((0, i.cast::<I>(), j.cast::<I>()), rule)))
            })
        })?;
        for (ty, found) in found.iter().enumerate() {
            for (found, rule) in found.iter().zip(BOUNDARIES) {
                let read = |(&i, &j)| table.read([0, as_integer(ty, i), as_integer(ty, j)], rule);
                let expected = Vec::from_iter(rows.iter().zip(&columns).map(read));
                let what = format!("type {ty}, {rule:?}, {shape:?}");
                assert_bits(&what, &stream.download(found)?, &expected);
            }
        }
    }
    Ok(())
}

fn an_index_below_zero_is_negative() -> Outcome {
    let stream = stream()?;
    let x = stream.upload(&[1, 2, 3])?;
    let (clamped, wrapped) = stream.map_new((indices([3]), gather(&x)), |([i], x)| {
        (x.get(i - 1, Boundary::Clamp), x.get(i - 1, Boundary::Wrap))
    })?;
    assert_eq!(stream.download(&clamped)?, [1, 1, 2]);
    assert_eq!(stream.download(&wrapped)?, [3, 1, 2]);
    Ok(())
}

fn offsets_of_neighbours() -> Outcome {
    let (stream, offsets) = (stream()?, extremes());
    let array = Placement::guarded([1, 1, 5]).upload(&stream, |at| 100 + at as i32)?;
    let (view, shifts) = (
        array.view()?,
        Matrix::from_slice(&stream, [offsets.len(), 1], &offsets)?,
    );
    let windows = BOUNDARIES.map(|rule| neighbours(view, rule));
    let found = stream.map_new((windows, &shifts), |(windows, shift)| {
        windows.map(|window| window.shifted((0, 0, shift)))
    })?;
    for (found, rule) in found.iter().zip(BOUNDARIES) {
        let places = offsets
            .iter()
            .flat_map(|shift| (0..5).map(|at| shift.wrapping_add(at)));
        let expected = Vec::from_iter(places.map(|at| array.read([0, 0, at.into()], rule)));
        assert_bits(&format!("{rule:?}"), &stream.download(found)?, &expected);
    }
    Ok(())
}

fn scatters() -> Outcome {
    let (stream, (rows, columns)) = (stream()?, pairs());
    let (i, j) = (stream.upload(&rows)?, stream.upload(&columns)?);
    for shape in SHAPES {
        let place = || Placement::guarded(shape);
        let (mut sums, mut floats) = (
            place().upload(&stream, |_| 0u32)?,
            place().upload(&stream, |_| 0f32)?,
        );
        let (mut least, mut most) = (
            place().upload(&stream, |_| 9u8)?,
            place().upload(&stream, |_| 0i64)?,
        );
        let mut stored = place().upload(&stream, |_| 0i16)?;
        let sinks = (
            add_into(sums.view_mut()?),
            add_unordered(floats.view_mut()?),
            min_into(least.view_mut()?),
            max_into(most.view_mut()?),
            store_unordered(stored.view_mut()?),
        );
        stream.for_each((&i, &j, sinks), |(i, j, sinks)| {
            for ty in 0..8 {
                with_integer!(ty, I => {
                    let index = (0, i.cast::<I>(), j.cast::<I>());
                    sinks.0.put(index, 1);
                    sinks.1.put(index, 1.0);
                    sinks.2.put(index, 1);
                    sinks.3.put(index, i ^ j);
                    sinks.4.put(index, 1);
                });
            }
        })?;
        for (ty, (&i, &j)) in
            (0..8).flat_map(|ty| rows.iter().zip(&columns).map(move |it| (ty, it)))
        {
            if let Some(at) = sums.find([0, as_integer(ty, i), as_integer(ty, j)]) {
                sums.host[at] += 1;
                floats.host[at] += 1.0;
                (least.host[at], most.host[at], stored.host[at]) = (1, most.host[at].max(i ^ j), 1);
            }
        }
        sums.check(&stream, "sums")?;
        floats.check(&stream, "sums of floats")?;
        least.check(&stream, "minima")?;
        most.check(&stream, "maxima")?;
        stored.check(&stream, "stores")?;
    }
    Ok(())
}

fn ends_of_ranges() -> Outcome {
    let (stream, (firsts, lasts)) = (stream()?, pairs());
    let (first, last) = (stream.upload(&firsts)?, stream.upload(&lasts)?);
    // With a limit past 32 bits, only the early exit ends the loop soon.
    for limit in [0, 5, 300, u32::MAX as usize, usize::MAX] {
        let found = stream.map_new((&first, &last), |(first, last)| {
            from_fn::<_, 8, _>(|ty| {
                let turns =
                    with_integer!(ty, I => range(first.cast::<I>(), (last - 1).cast::<I>(), limit));
                let step = |(count, sum): (Expr<u32>, Expr<usize>), at| (count + 1, sum + at + 1);
                turns
                    .fold_while((0u32, 0usize), |(count, _)| count.lt(9), step)
                    .1
            })
        })?;
        for (ty, found) in found.iter().enumerate() {
            let sum = |(&first, &last): (_, &i64)| {
                let last = as_integer(ty, last.wrapping_sub(1)).min(limit as i128);
                let turns = as_integer(ty, first).max(0)..last;
                turns.take(9).map(|at| at + 1).sum::<i128>() as usize
            };
            let expected = Vec::from_iter(firsts.iter().zip(&lasts).map(sum));
            assert_bits(
                &format!("type {ty}, limit {limit}"),
                &stream.download(found)?,
                &expected,
            );
        }
    }
    Ok(())
}

/// A loop's number, or a plain number inside a loop, goes unchecked where the host sees that it is
/// in range. Each of these is just inside or just outside.
fn indices_that_the_host_knows() -> Outcome {
    const PLAIN: [i64; 6] = [2, 3, -1, 255, 1 << 32, i64::MIN];
    let stream = stream()?;
    for shape in [[1, 3, 300], [1, 0, 300]] {
        let table = Placement::guarded(shape).upload(&stream, |at| 1000 + at as i32)?;
        let mut sums = Placement::guarded(shape).upload(&stream, |_| 0)?;
        let inputs = (gather(table.view()?), add_into(sums.view_mut()?));
        stream.for_each(inputs, |(table, sums)| {
            let copy = |j: Expr<i64>, k: Expr<i64>| {
                sums.put((0, j, k), 1);
                sums.put([0; 3], table.get_or((0, j, k), 7));
            };
            for count in [300, 301] {
                repeat(count).for_each(|k| copy(1.into(), k.cast()));
            }
            range(0, 200, 200).for_each(|k| copy(1.into(), k.cast::<i8>().cast()));
            repeat(4).for_each(|j| repeat(2).for_each(|k| copy(j.cast(), k.cast())));
            repeat(1).for_each(|_| {
                PLAIN.into_iter().for_each(|j| copy(j.into(), 1.into()));
                copy(1.into(), Expr::from(-1i8).cast());
            });
        })?;
        let rows = (0..300)
            .chain(0..301)
            .chain((0..200).map(|k| (k as i8).into()));
        let grid = (0..8).map(|at| (at / 2, at % 2));
        let plain = PLAIN.map(|j| (j.into(), 1));
        for (j, k) in rows.chain([-1]).map(|k| (1, k)).chain(grid).chain(plain) {
            let read = table.read([0, j, k], Boundary::Constant(7));
            for (index, value) in [([0, j, k], 1), ([0; 3], read)] {
                if let Some(offset) = sums.find(index) {
                    sums.host[offset] += value;
                }
            }
        }
        sums.check(&stream, "sums")?;
    }
    Ok(())
}

fn positions_of_slabs() -> Outcome {
    let (stream, positions) = (stream()?, extremes());
    let (batch, slab) = (
        positions.len(),
        Matrix::from_slice(&stream, [2, 3], &[1, 2, 3, 4, 5, 6])?,
    );
    for (ty, len) in (0..8).flat_map(|ty| [(ty, 4), (ty, 1), (ty, 0)]) {
        let mut cache = Placement::guarded([batch, len, 3]).upload(&stream, |_| 0)?;
        with_integer!(ty, I => {
            let narrowed = Vec::from_iter(positions.iter().map(|&it| from_bits::<I>(it as u64)));
            let positions = Tensor::from_slice(&stream, [batch, 1, 1], &narrowed)?;
            stream.map_at(1, &positions, &slab, cache.view_mut()?, |x| x)?;
        });
        for (member, &position) in (0..).zip(&positions) {
            let first = as_integer(ty, position);
            for at in (0..6).filter(|_| first >= 0) {
                if let Some(offset) = cache.find([member, first + at / 3, at % 3]) {
                    cache.host[offset] = 1 + at as i32;
                }
            }
        }
        cache.check(&stream, &format!("type {ty}, length {len}"))?;
    }
    Ok(())
}

fn positions_in_rows() -> Outcome {
    const LEN: usize = 300;
    let (stream, positions) = (stream()?, extremes());
    let values = stream.upload(&Vec::from_iter(1..=LEN as i32))?;
    let column = Matrix::from_slice(&stream, [positions.len(), 1], &positions)?;
    let mut found = [(); 8].map(|()| stream.zeros::<i32>(positions.len()).unwrap());
    stream.map_rows(
        (&column, &values),
        found.each_mut(),
        |row, (position, x)| from_fn(|ty| with_integer!(ty, I => row.at(position.cast::<I>(), x))),
    )?;
    for (ty, found) in found.iter().enumerate() {
        let value = |at: i128| {
            if (0..LEN as i128).contains(&at) {
                at as i32 + 1
            } else {
                0
            }
        };
        let expected = Vec::from_iter(positions.iter().map(|&it| value(as_integer(ty, it))));
        assert_bits(&format!("type {ty}"), &stream.download(found)?, &expected);
    }
    Ok(())
}

fn counts_of_lists() -> Outcome {
    let stream = stream()?;
    let sevens = stream.full(3, 7)?;
    let starts = [
        0,
        3,
        4,
        1 << 32,
        1 << 62,
        1 << 63,
        usize::MAX - 3,
        usize::MAX,
    ];
    for (start, capacity) in starts
        .into_iter()
        .flat_map(|start| [(start, 4), (start, 0)])
    {
        let (mut values, mut counts) = (stream.zeros::<i32>(8)?, stream.upload(&[5, start, 5])?);
        let list = append_unordered(values.slice_mut(2..2 + capacity)?, counts.slice_mut(1..2)?);
        stream.for_each((&sevens, list), |(seven, list)| list.push(seven))?;
        let mut expected = [0; 8];
        let places = (0..3).map(|turn| start.wrapping_add(turn));
        places
            .filter(|&at| at < capacity)
            .for_each(|at| expected[2 + at] = 7);
        assert_eq!(stream.download(&values)?, expected, "from {start}");
        assert_eq!(stream.download(&counts)?, [5, start.wrapping_add(3), 5]);
    }
    Ok(())
}
