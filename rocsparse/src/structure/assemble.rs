//! From triplets in any order to the arrays of a format.

use hip::interop::try_collect;
use hip::{Error, ErrorKind, Result};

use super::pattern::{Pattern, check_shape, count_blocks};
use crate::element::check_fits;
use crate::format::Kind;
use crate::{Index, Value};

type Entry<T> = ([usize; 2], T);

/// `len` copies of `value`, or an error where `Vec` would abort.
pub(crate) fn filled<T: Clone>(len: usize, value: T) -> Result<Vec<T>> {
    try_collect(std::iter::repeat_n(value, len))
}

/// Sorts by key, and adds up the values of equal keys in the order that they came in.
pub(crate) fn merge_duplicates<K: Ord + Copy, T: Value>(entries: &mut Vec<(K, T)>) {
    entries.sort_by_key(|entry| entry.0);
    entries.dedup_by(|next, kept| {
        let same = next.0 == kept.0;
        if same {
            kept.1 = kept.1 + next.1;
        }
        same
    });
}

/// The pattern and values of a matrix. `block` is BSR's block size.
pub(crate) fn assemble<T: Value, I: Index>(
    (kind, block): (Kind, usize),
    shape: [usize; 2],
    triplets: impl IntoIterator<Item = (usize, usize, T)>,
) -> Result<(Pattern<'static, I>, Vec<T>)> {
    check_shape::<I>(shape)?;
    let by_columns = usize::from(kind == Kind::Csc);
    let entries = triplets
        .into_iter()
        .map(|(row, column, value)| ([row, column], value));
    let mut entries = try_collect(entries)?;
    for (at, (key, _)) in entries.iter_mut().enumerate() {
        let [row, column] = *key;
        if row >= shape[0] || column >= shape[1] {
            let message =
                format_args!("the triplet at position {at}, ({row}, {column}), is outside it");
            return Err(Error::new(ErrorKind::OutOfBounds, message));
        }
        key.rotate_left(by_columns);
    }
    merge_duplicates(&mut entries);
    check_fits::<I>(entries.len(), "entries")?;

    let axis = |axis: usize| entries.iter().map(move |entry| entry.0[axis]);
    let indices = |which| axis(which).map(I::new).collect();
    let in_order = || entries.iter().map(|entry| entry.1).collect();
    let (outer, inner, values, size) = match kind {
        Kind::Coo => (indices(0), indices(1), in_order(), 1),
        Kind::Csr | Kind::Csc => (
            offsets(shape[by_columns], axis(0))?,
            indices(1),
            in_order(),
            1,
        ),
        Kind::Bsr => in_blocks(&entries, shape, block)?,
        Kind::Ell => in_slots(&entries, shape[0])?,
    };
    let (outer, inner) = (outer.into(), inner.into());
    Ok((
        Pattern {
            kind,
            shape,
            outer,
            inner,
            size,
        },
        values,
    ))
}

/// The offsets of `count` lines, from the line of each entry.
fn offsets<I: Index>(count: usize, lines: impl Iterator<Item = usize>) -> Result<Vec<I>> {
    let mut offsets = filled(count + 1, I::new(0))?;
    lines.for_each(|line| offsets[line + 1] = I::new(offsets[line + 1].position() + 1));
    for line in 0..count {
        offsets[line + 1] = I::new(offsets[line + 1].position() + offsets[line].position());
    }
    Ok(offsets)
}

/// The outer and inner indices, the values, and the block size or width.
type Parts<T, I> = (Vec<I>, Vec<I>, Vec<T>, usize);

fn in_blocks<T: Value, I: Index>(
    entries: &[Entry<T>],
    shape: [usize; 2],
    side: usize,
) -> Result<Parts<T, I>> {
    let [block_rows, _] = count_blocks::<I>(shape, side)?;
    let block_of = |entry: &Entry<T>| entry.0.map(|index| index / side);
    let mut blocks: Vec<_> = entries.iter().map(block_of).collect();
    blocks.sort_unstable();
    blocks.dedup();
    let count = blocks.len().saturating_mul(side * side);
    check_fits::<I>(count, "values")?;
    let mut values = filled(count, T::zeroed())?;
    for entry @ &([row, column], value) in entries {
        let at = blocks.partition_point(|block| *block < block_of(entry));
        values[(at * side + row % side) * side + column % side] = value;
    }
    let outer = offsets(block_rows, blocks.iter().map(|block| block[0]))?;
    let inner = blocks.iter().map(|block| I::new(block[1])).collect();
    Ok((outer, inner, values, side))
}

fn in_slots<T: Value, I: Index>(entries: &[Entry<T>], rows: usize) -> Result<Parts<T, I>> {
    let by_row = || entries.chunk_by(|a, b| a.0[0] == b.0[0]);
    let width = by_row().map(<[_]>::len).max().unwrap_or(0);
    let count = rows.saturating_mul(width);
    check_fits::<I>(count, "slots")?;
    let (mut columns, mut values) = (filled(count, I::PADDING)?, filled(count, T::zeroed())?);
    for (slot, &([row, column], value)) in by_row().flat_map(|row| row.iter().enumerate()) {
        (columns[slot * rows + row], values[slot * rows + row]) = (I::new(column), value);
    }
    Ok((Vec::new(), columns, values, width))
}
