//! Choosing the algorithm for a sort.

use super::array::{self, Array, Scratch};
use super::keys::Keys;
use super::order::KeyOrder;
use super::{merge, radix};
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
    length: usize,
    keys: Scratch,
    values: Option<Scratch>,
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

    /// Finishes it from its `candidates`.
    ///
    /// # Safety
    /// The task is valid. The candidates have been written, and each row has at least `kept`.
    pub(super) unsafe fn run_on(&self, stream: &Stream, candidates: &'a Candidates) -> Result<()> {
        let task = Self {
            length: candidates.length,
            values: candidates.values.as_ref().map(Scratch::array),
            ..self.clone()
        };
        // SAFETY: the candidates are dense rows of the task's types.
        unsafe { task.run(stream, Keys::of(&candidates.keys)) }
    }

    /// Values that the kernels cannot carry are gathered afterwards, by the keys' positions.
    ///
    /// # Safety
    /// As for [`Self::run`], but the values may have any size.
    pub(super) unsafe fn run_with_any_values(&self, stream: &Stream, keys: Keys<'_>) -> Result<()> {
        let is_word = |array: &Array<'_>| array.size >= 4 && array.unit() == array.size;
        match (&self.values, &self.sorted_values) {
            (Some(from), Some(to)) if !(is_word(from) && is_word(to)) => {
                let positions = Scratch::new(stream, &to.shape, size_of::<usize>())?;
                let task = Task {
                    values: None,
                    sorted_values: Some(positions.array()),
                    ..self.clone()
                };
                // SAFETY: without values, the caller's task is valid.
                unsafe { task.run(stream, keys) }?;
                // SAFETY: the task has stored a position in its row for each element of `to`.
                unsafe { array::gather(stream, self.rows, from, &positions.array(), to) }
            }
            // SAFETY: the caller's promise, and the values are words.
            _ => unsafe { self.run(stream, keys) },
        }
    }

    /// # Safety
    /// The task is valid, and `keys` has its rows, of its type of key.
    pub(super) unsafe fn run(&self, stream: &Stream, keys: Keys<'_>) -> Result<()> {
        let plan = merge::Plan::new(self);
        // SAFETY: the caller's promise, which also holds for a dense copy of the keys.
        unsafe {
            match (plan, keys) {
                (Some(plan), keys) if keys.can_fuse()? => plan.run(stream, self, keys),
                (None, Keys::Array(keys, _)) if keys.is_dense() => radix::run(stream, self, &keys),
                (_, keys) => self.run(stream, Keys::of(&keys.stage(stream, self)?)),
            }
        }
    }
}
