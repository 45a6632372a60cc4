//! Choosing the algorithm for a sort. One that only narrows the keys down gives its candidates.

use super::array::{self, Array, Scratch};
use super::keys::Keys;
use super::task::Task;
use super::{merge, radix};
use crate::{Result, Stream};

impl Task<'_> {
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
    unsafe fn run(&self, stream: &Stream, keys: Keys<'_>) -> Result<()> {
        // SAFETY: the caller's promise, which also holds for a dense copy of the keys.
        let candidates = unsafe {
            match (merge::Plan::new(self), keys) {
                (Some(plan), keys) if keys.can_fuse()? => plan.run(stream, self, keys),
                (None, Keys::Array(keys, _)) if keys.is_dense() => radix::run(stream, self, &keys),
                (_, keys) => return self.run(stream, Keys::of(&keys.stage(stream, self)?)),
            }
        };
        let Some(candidates) = candidates? else {
            return Ok(());
        };
        let rest = Task {
            length: candidates.length,
            values: candidates.values.as_ref().map(Scratch::array),
            ..self.clone()
        };
        // SAFETY: an algorithm has written the candidates, which are dense rows of the task's types
        // with at least `kept` elements.
        unsafe { rest.run(stream, Keys::of(&candidates.keys)) }
    }
}
