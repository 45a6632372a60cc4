//! Indices on the host, and validating them. rocSPARSE's kernels follow them without any check.

use std::borrow::Cow;
use std::fmt::Display;

use hip::{Error, ErrorKind, Result};

use crate::Index;
use crate::element::check_fits;
use crate::format::Kind;

/// Indices on the host, laid out as in a `Structure`, and not yet known to be valid.
pub(crate) struct Pattern<'a, I: Index> {
    pub kind: Kind,
    pub shape: [usize; 2],
    pub outer: Cow<'a, [I]>,
    pub inner: Cow<'a, [I]>,
    pub size: usize,
}

fn invalid<T>(message: impl Display) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

fn miscounted<T>(message: impl Display) -> Result<T> {
    Err(Error::new(ErrorKind::ShapeMismatch, message))
}

#[cold]
fn unsorted(message: impl Display) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
        .with_hint("from_triplets and from_pairs sort entries, and add up duplicates")
}

#[inline]
fn check_range(what: &str, at: usize, index: i64, limit: usize) -> Result<()> {
    if usize::try_from(index).is_ok_and(|index| index < limit) {
        return Ok(());
    }
    let message = format_args!("the {what} at position {at} is {index}, outside 0..{limit}");
    Err(Error::new(ErrorKind::OutOfBounds, message))
}

/// Checks that indices, each with its position, rise and stay below `limit`.
#[inline]
pub(crate) fn check_rising<I: Index>(
    what: &str,
    indices: impl Iterator<Item = (usize, I)>,
    limit: usize,
) -> Result<()> {
    let mut before = -1;
    for (at, index) in indices {
        let index = index.into();
        check_range(what, at, index, limit)?;
        if index <= before {
            return Err(unsorted(format_args!(
                "the {what} at position {at} is {index}, but must be above the {before} before it"
            )));
        }
        before = index;
    }
    Ok(())
}

/// The numbers of rows and columns of blocks.
pub(super) fn count_blocks<I: Index>(shape: [usize; 2], side: usize) -> Result<[usize; 2]> {
    if side == 0 || shape.iter().any(|length| !length.is_multiple_of(side)) {
        return invalid(format_args!("blocks of size {side} do not tile the shape"));
    }
    check_fits::<I>(side.saturating_mul(side), "values in a block")?;
    Ok(shape.map(|length| length / side))
}

pub(super) fn check_shape<I: Index>([rows, columns]: [usize; 2]) -> Result<()> {
    check_fits::<I>(rows, "rows")?;
    check_fits::<I>(columns, "columns")
}

impl<I: Index> Pattern<'_, I> {
    /// Calls `visit` with the row, the column and the value's position of each entry of a valid
    /// pattern.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(usize, usize, usize)) {
        let inner = |at: usize| self.inner[at].position();
        let lines = self.outer.windows(2).enumerate();
        let compressed = lines.flat_map(|(line, ends)| {
            (ends[0].position()..ends[1].position()).map(move |at| (line, at))
        });
        match self.kind {
            Kind::Csr => compressed.for_each(|(row, at)| visit(row, inner(at), at)),
            Kind::Csc => compressed.for_each(|(column, at)| visit(inner(at), column, at)),
            Kind::Coo => {
                let rows = self.outer.iter().enumerate();
                rows.for_each(|(at, row)| visit(row.position(), inner(at), at));
            }
            Kind::Bsr => compressed.for_each(|(row, at)| {
                let side = self.size;
                for k in 0..side * side {
                    let (row, column) = (row * side + k / side, inner(at) * side + k % side);
                    visit(row, column, at * side * side + k);
                }
            }),
            Kind::Ell => (0..self.inner.len())
                .filter(|&at| self.inner[at].into() >= 0)
                .for_each(|at| visit(at % self.shape[0], inner(at), at)),
        }
    }

    /// Checks everything that kernels assume, and gives the longest distance between offsets.
    pub(super) fn validate(&self) -> Result<usize> {
        let [rows, columns] = self.shape;
        check_shape::<I>(self.shape)?;
        check_fits::<I>(self.inner.len(), "entries")?;
        match self.kind {
            Kind::Csr => self.compressed(["row", "column index"], [rows, columns]),
            Kind::Csc => self.compressed(["column", "row index"], [columns, rows]),
            Kind::Bsr => {
                let blocks = count_blocks::<I>(self.shape, self.size)?;
                check_fits::<I>(self.inner.len().saturating_mul(self.size.pow(2)), "values")?;
                self.compressed(["block row", "block column index"], blocks)
            }
            Kind::Coo => self.coordinates().map(|()| 0),
            Kind::Ell => self.slots().map(|()| 0),
        }
    }

    fn compressed(&self, [line, index]: [&str; 2], [lines, limit]: [usize; 2]) -> Result<usize> {
        let (offsets, count) = (&*self.outer, self.inner.len());
        if offsets.len() != lines + 1 {
            let (needed, found) = (lines + 1, offsets.len());
            return miscounted(format_args!(
                "{lines} {line}s need {needed} offsets, not {found}"
            ));
        }
        let (first, last): (i64, i64) = (offsets[0].into(), offsets[lines].into());
        if first != 0 {
            return invalid(format_args!(
                "the {line} offset at position 0 is {first}, but offsets start at 0"
            ));
        }
        if let Some(at) = (1..=lines).find(|&at| offsets[at].into() < offsets[at - 1].into()) {
            let (from, to) = (offsets[at - 1], offsets[at]);
            return invalid(format_args!(
                "the {line} offset at position {at} falls from {from:?} to {to:?}"
            ));
        }
        if last != count as i64 {
            return miscounted(format_args!(
                "the last {line} offset, at position {lines}, is {last}, but there are {count} indices"
            ));
        }
        let mut longest = 0;
        for (number, ends) in offsets.windows(2).enumerate() {
            let range = ends[0].position()..ends[1].position();
            longest = longest.max(range.len());
            check_rising(
                index,
                range.clone().zip(self.inner[range].iter().copied()),
                limit,
            )
            .map_err(|error| error.context(format_args!("{line} {number}")))?;
        }
        Ok(longest)
    }

    fn coordinates(&self) -> Result<()> {
        let (rows, columns) = (self.outer.len(), self.inner.len());
        if rows != columns {
            return miscounted(format_args!(
                "there are {rows} row and {columns} column indices"
            ));
        }
        let mut before = (-1, -1);
        for (at, (&row, &column)) in self.outer.iter().zip(&*self.inner).enumerate() {
            let entry = (row.into(), column.into());
            check_range("row index", at, entry.0, self.shape[0])?;
            check_range("column index", at, entry.1, self.shape[1])?;
            if entry <= before {
                return Err(unsorted(format_args!(
                    "the entry at position {at} is {entry:?}, but must follow {before:?}"
                )));
            }
            before = entry;
        }
        Ok(())
    }

    fn slots(&self) -> Result<()> {
        let ([rows, columns], width, count) = (self.shape, self.size, self.inner.len());
        if rows.checked_mul(width) != Some(count) {
            return miscounted(format_args!(
                "{count} indices are not {rows} rows of {width} slots"
            ));
        }
        if width > columns {
            return invalid(format_args!(
                "{width} slots are more than the {columns} columns"
            ));
        }
        for (at, &column) in self.inner.iter().enumerate() {
            let column = column.into();
            if column == -1 {
                continue;
            }
            check_range("column index", at, column, columns)?;
            let before = at.checked_sub(rows).map(|slot| self.inner[slot].into());
            if let Some(before) = before.filter(|&before| before == -1 || before >= column) {
                return Err(unsorted(format_args!(
                    "the column index at position {at} is {column}, which cannot follow {before} in row {}",
                    at % rows
                )));
            }
        }
        Ok(())
    }
}
