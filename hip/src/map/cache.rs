//! The generated kernels that are loaded, by what they were generated from.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use super::program::Program;
use crate::kernel::{Compiler, LaunchConfig, Module, RawFunction};
use crate::settings::FolderSetting;
use crate::sync::{Mutex, Rank};
use crate::work::Submission;
use crate::{Device, Error, ErrorKind, Result};

/// The threads of a block, as in the prelude.
pub const BLOCK: usize = 256;
/// A grid stays below 2³² threads, and loops over the rest.
const MAX_BLOCKS: usize = (1 << 22) - 1;
/// The most kernels that a [`Cache`] keeps loaded on one device.
const CAPACITY: usize = 512;

/// A generated kernel named `run`, whose one parameter is a struct of 64-bit words.
#[derive(Debug)]
pub struct Kernel(RawFunction);

#[derive(Debug)]
struct Entry<V> {
    kernel: Arc<V>,
    last_use: u64,
}

#[derive(Debug)]
struct Loaded<K, V> {
    clock: u64,
    /// By the device's ordinal.
    devices: Vec<BTreeMap<K, Entry<V>>>,
}

/// Kernels by device and key. When it is full, the one that was used longest ago is unloaded.
#[derive(Debug)]
pub struct Cache<K, V = Kernel>(Mutex<Loaded<K, V>>);

impl<K: Ord + Clone> Cache<K> {
    /// The kernel for `key`. `source` gives its C++, and runs only if it is not loaded.
    ///
    /// # Errors
    /// If it does not compile or load.
    #[inline]
    pub fn get(
        &self,
        device: Device,
        key: &K,
        source: impl FnOnce() -> String,
    ) -> Result<Arc<Kernel>> {
        self.try_get(device, key, || Ok(source()))
    }

    #[inline]
    fn try_get(
        &self,
        device: Device,
        key: &K,
        source: impl FnOnce() -> Result<String>,
    ) -> Result<Arc<Kernel>> {
        match self.find(device.ordinal(), key) {
            Some(kernel) => Ok(kernel),
            None => Ok(self.insert(device.ordinal(), key, Kernel::load(device, &source()?)?)),
        }
    }
}

impl<K: Ord + Clone, V> Cache<K, V> {
    /// An empty one, for a `static`.
    #[expect(clippy::new_without_default, reason = "every cache is a static")]
    pub const fn new() -> Self {
        Self(Mutex::new(
            Rank::Table,
            Loaded {
                clock: 0,
                devices: Vec::new(),
            },
        ))
    }

    fn find(&self, ordinal: usize, key: &K) -> Option<Arc<V>> {
        let loaded = &mut *self.0.lock();
        let entry = loaded.devices.get_mut(ordinal)?.get_mut(key)?;
        loaded.clock += 1;
        entry.last_use = loaded.clock;
        Some(Arc::clone(&entry.kernel))
    }

    #[cold]
    fn insert(&self, ordinal: usize, key: &K, kernel: V) -> Arc<V> {
        let kernel = Arc::new(kernel);
        let mut loaded = self.0.lock();
        loaded.clock += 1;
        let entry = Entry {
            kernel: Arc::clone(&kernel),
            last_use: loaded.clock,
        };
        if loaded.devices.len() <= ordinal {
            loaded.devices.resize_with(ordinal + 1, BTreeMap::new);
        }
        let entries = &mut loaded.devices[ordinal];
        let mut displaced = entries.insert(key.clone(), entry);
        if entries.len() > CAPACITY {
            let oldest = entries.iter().min_by_key(|(_, entry)| entry.last_use);
            displaced = oldest
                .map(|(key, _)| key.clone())
                .and_then(|key| entries.remove(&key));
        }
        // Unloading a kernel waits for the device, so the lock is released first.
        drop(loaded);
        drop(displaced);
        kernel
    }
}

impl Kernel {
    pub(super) fn of_program(device: Device, program: &Program) -> Result<Arc<Self>> {
        static PROGRAMS: Cache<Program> = Cache::new();
        PROGRAMS.try_get(device, program, || super::source::generate(program))
    }

    #[cold]
    fn load(device: Device, source: &str) -> Result<Self> {
        match FolderSetting::read("ROCM_RS_DUMP_KERNELS") {
            FolderSetting::Unset | FolderSetting::Off => {}
            FolderSetting::On => dump("kernels".as_ref(), source)?,
            FolderSetting::At(folder) => dump(&folder, source)?,
        }
        let code = Compiler::new().compile_unread(source, &device)?;
        // SAFETY: it is the compiler's output for our own source, which has no initialisers.
        let module = unsafe { Module::load(&device, &code) }?;
        module.raw_function("run").map(Self)
    }

    /// Queues enough blocks to do the work of `blocks`, which is not zero.
    ///
    /// # Errors
    /// If HIP refuses the launch.
    ///
    /// # Safety
    /// `words` is the kernel's parameter, and all that it reaches has been declared on `work`.
    #[inline]
    pub unsafe fn launch(
        &self,
        work: &mut Submission<'_>,
        blocks: usize,
        words: &mut [u64],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_with(work, blocks, BLOCK, words) }
    }

    /// As [`Self::launch`], with blocks of at most 1024 `threads`.
    ///
    /// # Safety
    /// As there, and the kernel was written for that many threads.
    #[inline]
    pub(super) unsafe fn launch_with(
        &self,
        work: &mut Submission<'_>,
        blocks: usize,
        threads: usize,
        words: &mut [u64],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_all(work, blocks.min(MAX_BLOCKS), threads, words) }
    }

    /// As [`Self::launch_with`], but queues at least `blocks`, in as many rows of the grid as it takes.
    ///
    /// # Safety
    /// As there.
    #[inline]
    pub(super) unsafe fn launch_all(
        &self,
        work: &mut Submission<'_>,
        blocks: usize,
        threads: usize,
        words: &mut [u64],
    ) -> Result<()> {
        let rows = u32::try_from(blocks.div_ceil(MAX_BLOCKS)).unwrap_or(u32::MAX);
        let config = LaunchConfig::new([blocks.min(MAX_BLOCKS) as u32, rows], threads as u32);
        // SAFETY: the caller's promise.
        unsafe {
            self.0
                .launch(work, &config, &mut [words.as_mut_ptr().cast()])
        }
    }
}

fn dump(folder: &Path, source: &str) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    let path = folder.join(format!("{:016x}.hip", hasher.finish()));
    let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, source));
    written.map_err(|error| {
        Error::caused_by(ErrorKind::Io, error)
            .context(format_args!("writing {}", path.display()))
            .with_hint("unset ROCM_RS_DUMP_KERNELS")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_device_drops_what_was_used_longest_ago() {
        let cache = Cache::new();
        let insert = |ordinal, key: usize| Arc::downgrade(&cache.insert(ordinal, &key, ()));
        let elsewhere = insert(1, 0);
        let kernels = Vec::from_iter((0..CAPACITY).map(|key| insert(0, key)));
        let dropped =
            || Vec::from_iter((0..CAPACITY).filter(|&key| kernels[key].strong_count() == 0));
        assert!(dropped().is_empty());

        assert!(cache.find(0, &0).is_some());
        insert(0, CAPACITY);
        assert_eq!(dropped(), [1]);
        assert!(cache.find(0, &1).is_none());
        assert_eq!(elsewhere.strong_count(), 1);
    }
}
