//! A sort in the form that the algorithms take.

use super::array::{Array, Scratch};
use super::order::KeyOrder;
use crate::{Result, Stream};

/// Sorts `rows` rows of `length` keys, and stores the first `kept` results of each.
///
/// A task is *valid* if none of those is zero, `kept` is at most `length`, and its arrays are
/// dense, with that many elements. The sorted ones may be written, and at least one is there. The
/// values have a value, and are aligned integers of 4 or 8 bytes, as the sorted values are.
#[derive(Clone)]
pub(super) struct Task<'a> {
    pub(super) order: KeyOrder,
    pub(super) rows: usize,
    pub(super) length: usize,
    pub(super) kept: usize,
    pub(super) sorted_keys: Option<Array<'a>>,
    /// Without them, `sorted_values` has 8 bytes in each element, and takes the keys' positions.
    pub(super) values: Option<Array<'a>>,
    pub(super) sorted_values: Option<Array<'a>>,
}

/// Rows that hold all the results of a task, and in which equal keys are still in their order.
pub(super) struct Candidates {
    pub(super) length: usize,
    pub(super) keys: Scratch,
    pub(super) values: Option<Scratch>,
}

impl<'a> Task<'a> {
    /// Space for `length` candidates from each row.
    pub(super) fn candidates(&self, stream: &Stream, length: usize) -> Result<Candidates> {
        let rows = |size| Scratch::new(stream, &[self.rows, length], size);
        let values = self.sorted_values.as_ref().map(|values| rows(values.size));
        Ok(Candidates {
            length,
            keys: rows(self.order.kind.size)?,
            values: values.transpose()?,
        })
    }

    /// This task, with `candidates` as its outputs.
    pub(super) fn writing(&self, candidates: &'a Candidates) -> Self {
        Self {
            sorted_keys: Some(candidates.keys.array()),
            sorted_values: candidates.values.as_ref().map(Scratch::array),
            ..self.clone()
        }
    }
}
