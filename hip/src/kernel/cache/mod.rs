//! Compiled code that is kept for the next time, in memory and on disk.

mod disk;
mod entry;
mod key;

use std::collections::VecDeque;
use std::sync::Mutex;

use disk::Folder;
pub(super) use key::Key;

use super::CodeObject;
use crate::Result;
use crate::runtime::lock;

const MEMORY_LIMIT: usize = 64 << 20;

static MEMORY: Mutex<Recent> = Mutex::new(Recent::new(MEMORY_LIMIT));

/// The code under `key`, from `compile` unless it is known. No lock is held meanwhile, so two
/// threads may both compile it.
pub(super) fn get_or_compile(
    key: Key,
    compile: impl FnOnce() -> Result<CodeObject>,
) -> Result<CodeObject> {
    if let Some(code) = lock(&MEMORY).get(&key) {
        return Ok(code);
    }
    let folder = Folder::from_environment()?;
    let stored = folder.as_ref().and_then(|folder| folder.read(&key));
    let code = match stored.and_then(|compiled| CodeObject::new(compiled).ok()) {
        Some(code) => code,
        None => compile().inspect(|code| {
            // A folder that is full or read-only costs time, and nothing else.
            let _ = folder.map(|folder| folder.write(&key, code.compiled()));
        })?,
    };
    lock(&MEMORY).insert(key, code.clone());
    Ok(code)
}

/// The values used last, newest first, up to a size in bytes.
struct Recent {
    entries: VecDeque<(Key, CodeObject)>,
    limit: usize,
}

impl Recent {
    const fn new(limit: usize) -> Self {
        let entries = VecDeque::new();
        Self { entries, limit }
    }

    fn get(&mut self, key: &Key) -> Option<CodeObject> {
        let index = self.entries.iter().position(|(known, _)| known == key)?;
        let (key, code) = self.entries.remove(index)?;
        self.entries.push_front((key, code.clone()));
        Some(code)
    }

    fn insert(&mut self, key: Key, code: CodeObject) {
        self.entries.retain(|(known, _)| *known != key);
        self.entries.push_front((key, code));
        let mut total = 0;
        self.entries.retain(|(key, code)| {
            total += key.as_bytes().len() + code.as_bytes().len();
            total <= self.limit
        });
    }
}
