//! Compiled code that is kept for the next time, in memory and on disk.

mod disk;
mod entry;
mod key;

use std::collections::VecDeque;
use std::sync::Arc;

use disk::Folder;
pub(super) use key::{APPENDED_OPTIONS, Key};

use super::code::Compiled;
use crate::Result;
use crate::sync::{Mutex, Rank};

const MEMORY_LIMIT: usize = 64 << 20;

static MEMORY: Mutex<Recent<Arc<Compiled>>> = Mutex::new(Rank::Table, Recent::new(MEMORY_LIMIT));

/// The code that is cached under `key`, or else the result of `compile`. No lock is held meanwhile,
/// so two threads may both compile it.
pub(super) fn get_or_compile(
    key: Key,
    compile: impl FnOnce() -> Result<Compiled>,
) -> Result<Arc<Compiled>> {
    if let Some(code) = MEMORY.lock().get(&key) {
        return Ok(code);
    }
    let folder = Folder::from_environment()?;
    let stored = folder.as_ref().and_then(|folder| folder.read(&key));
    let code = Arc::new(match stored {
        Some(code) => code,
        None => compile().inspect(|code| {
            // A folder that is full or read-only costs time, and nothing else.
            let _ = folder.map(|folder| folder.write(&key, code));
        })?,
    });
    MEMORY.lock().insert(key, code.clone(), code.bytes.len());
    Ok(code)
}

/// A least-recently-used cache with a limit in bytes. The newest entry is first.
struct Recent<V> {
    /// Each with its size.
    entries: VecDeque<(Key, V, usize)>,
    limit: usize,
}

impl<V: Clone> Recent<V> {
    const fn new(limit: usize) -> Self {
        let entries = VecDeque::new();
        Self { entries, limit }
    }

    fn get(&mut self, key: &Key) -> Option<V> {
        let index = self.entries.iter().position(|entry| entry.0 == *key)?;
        let entry = self.entries.remove(index)?;
        self.entries.push_front(entry);
        Some(self.entries[0].1.clone())
    }

    fn insert(&mut self, key: Key, value: V, size: usize) {
        let size = size + key.as_bytes().len();
        if size > self.limit || self.get(&key).is_some() {
            return;
        }
        self.entries.push_front((key, value, size));
        let mut total = 0;
        self.entries.retain(|(_, _, size)| {
            total += size;
            total <= self.limit
        });
    }
}

#[cfg(test)]
mod tests {
    use super::{Key, Recent};

    #[test]
    fn memory_keeps_what_was_used_last() {
        let (mut recent, key) = (Recent::new(25), |number| Key(vec![number]));
        recent.insert(key(1), 'a', 10);
        recent.insert(key(2), 'b', 10);
        assert_eq!(recent.get(&key(1)), Some('a'));
        recent.insert(key(3), 'c', 10);
        recent.insert(key(4), 'd', 25);
        let kept = [1, 2, 3, 4].map(|number| recent.get(&key(number)));
        assert_eq!(kept, [Some('a'), None, Some('c'), None]);
    }
}
