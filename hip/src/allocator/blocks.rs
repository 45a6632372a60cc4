//! The blocks of dropped buffers, which the next request on the same stream takes with no wait.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::{Arc, OnceLock};

use crate::queue::{Stamp, Timeline, Uses, guards};
use crate::runtime::Handle;
use crate::sync::{Mutex, Rank};

/// Rounds a size up, so that similar requests share their blocks. A small one grows by less than
/// a quarter, and a large one to whole pages of 2 MiB, as the driver would round it.
pub(crate) fn size_class(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 8).clamp(256, 2 << 20))
}

/// One allocation of the vendor's. `O` is whatever its allocator needs to free it.
pub(crate) struct Block<O = ()> {
    pub(crate) start: Handle<c_void>,
    pub(crate) bytes: usize,
    /// The stream that it was allocated on, and the only one that gets it again. So C code that
    /// queued work there without declaring it still comes before the next owner's work.
    pub(crate) home: Arc<Timeline>,
    /// The unfinished work of its last owner, which the next one inherits.
    pub(crate) uses: Uses,
    pub(crate) origin: O,
}

impl<O> Block<O> {
    /// Tells a platform that checks accesses how many of the block's bytes a buffer has now.
    pub(crate) fn note_bytes_in_use(&self, bytes: usize) {
        type Note = unsafe extern "C" fn(*mut c_void, usize);
        static NOTE: OnceLock<Option<Note>> = OnceLock::new();
        if let Some(note) = NOTE.get_or_init(|| rocm_core::platform::BYTES_IN_USE.get().ok()) {
            // SAFETY: the block is a live allocation of at least `bytes`, and no buffer has it.
            unsafe { note(self.start.get(), bytes) };
        }
    }
}

/// The address of a home stream, and a size.
type Key = (usize, usize);

/// Blocks with the times of their drops, oldest first.
type Bin<O> = VecDeque<(u64, Block<O>)>;

struct Kept<O> {
    /// Sorted by key. A bin may be empty.
    bins: Vec<(Key, Bin<O>)>,
    count: usize,
    bytes: usize,
    clock: u64,
}

impl<O> Kept<O> {
    fn first_bin_from(&self, key: Key) -> usize {
        self.bins.partition_point(|bin| bin.0 < key)
    }

    fn bins_that_fit(
        &mut self,
        home: &Arc<Timeline>,
        bytes: usize,
    ) -> impl Iterator<Item = &mut Bin<O>> {
        let stream = Arc::as_ptr(home).addr();
        let first = self.first_bin_from((stream, bytes));
        let later = self.bins[first..].iter_mut();
        later.map_while(move |(key, bin)| (*key <= (stream, bytes + bytes / 8)).then_some(bin))
    }

    /// The smallest block that fits and is ready, and of those the one that was dropped last.
    fn take(&mut self, home: &Arc<Timeline>, bytes: usize) -> Option<Block<O>> {
        let (_, block) = self.bins_that_fit(home, bytes).find_map(|bin| {
            bin.remove(
                bin.iter()
                    .rposition(|(_, block)| block.uses.precede(home))?,
            )
        })?;
        (self.count, self.bytes) = (self.count - 1, self.bytes - block.bytes);
        Some(block)
    }

    /// The oldest block of the bin at `index`.
    fn evict(&mut self, index: usize) -> Option<Block<O>> {
        let (_, block) = self.bins[index].1.pop_front()?;
        if self.bins[index].1.is_empty() {
            self.bins.remove(index);
        }
        (self.count, self.bytes) = (self.count - 1, self.bytes - block.bytes);
        Some(block)
    }
}

/// Blocks by stream and size. It never calls the vendor's allocator: its owner frees what it evicts.
pub(crate) struct Blocks<O = ()>(Mutex<Kept<O>>);

impl<O> Blocks<O> {
    pub(crate) const fn new() -> Self {
        let kept = Kept {
            bins: Vec::new(),
            count: 0,
            bytes: 0,
            clock: 0,
        };
        Self(Mutex::new(Rank::Blocks, kept))
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.lock().bytes
    }

    pub(crate) fn exceed(&self, limits: Limits) -> bool {
        limits.are_exceeded_by(&self.0.lock())
    }

    /// Keeps `block`, and says whether that makes more blocks or bytes than `limits`.
    pub(crate) fn put(&self, block: Block<O>, limits: Limits) -> bool {
        block.note_bytes_in_use(0);
        let kept = &mut *self.0.lock();
        // A loop comes back to the bins that it empties, so only a surplus of those is removed.
        if kept.bins.len() > 2 * kept.count + 256 {
            kept.bins.retain(|(_, bin)| !bin.is_empty());
        }
        (kept.count, kept.bytes) = (kept.count + 1, kept.bytes + block.bytes);
        kept.clock += 1;
        let key = (Arc::as_ptr(&block.home).addr(), block.bytes);
        let index = kept.first_bin_from(key);
        if kept.bins.get(index).is_none_or(|bin| bin.0 != key) {
            kept.bins.insert(index, (key, Bin::new()));
        }
        kept.bins[index].1.push_back((kept.clock, block));
        limits.are_exceeded_by(kept)
    }

    /// A block of `home`'s with `bytes`, or up to an eighth more, that makes `home` wait for no
    /// other stream. Such a wait could be for a collective that needs `home` to go on.
    ///
    /// A capture gets none, because its graph may be replayed on any stream.
    pub(crate) fn take(&self, home: &Arc<Timeline>, bytes: usize) -> Option<Block<O>> {
        if guards::is_capturing() {
            return None;
        }
        let mut kept = self.0.lock();
        if let Some(block) = kept.take(home, bytes) {
            return Some(block);
        }
        // The work of other streams on the oldest one may be done, though nobody has asked yet.
        let (_, oldest) = kept
            .bins_that_fit(home, bytes)
            .find_map(|bin| bin.front())?;
        let elsewhere = |stamp: &Stamp| !Arc::ptr_eq(&stamp.timeline, home);
        let work = Vec::from_iter(oldest.uses.unfinished().filter(elsewhere));
        drop(kept);
        let is_done = work.iter().all(|it| it.is_done().unwrap_or(false));
        is_done.then(|| self.0.lock().take(home, bytes))?
    }

    /// Takes out blocks until the rest are within `limits`: those that are too large by
    /// themselves, and then those that were dropped longest ago.
    pub(crate) fn evict(&self, limits: Limits) -> impl Iterator<Item = Block<O>> {
        std::iter::from_fn(move || {
            let mut kept = Some(self.0.lock()).filter(|kept| limits.are_exceeded_by(kept))?;
            let bins = kept.bins.iter().enumerate();
            let ranks = bins.filter_map(|(index, (key, bin))| {
                Some((key.1 <= limits.bytes, bin.front()?.0, index))
            });
            let (.., index) = ranks.min()?;
            kept.evict(index)
        })
    }

    /// Takes out the blocks of `home`.
    pub(crate) fn evict_stream(&self, home: &Arc<Timeline>) -> Vec<Block<O>> {
        let (stream, mut kept) = (Arc::as_ptr(home).addr(), self.0.lock());
        let evict = || {
            let index =
                (kept.bins.iter()).position(|(key, bin)| key.0 == stream && !bin.is_empty())?;
            kept.evict(index)
        };
        std::iter::from_fn(evict).collect()
    }
}

/// How much [`Blocks`] may keep.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) blocks: usize,
    pub(crate) bytes: usize,
}

impl Limits {
    pub(crate) const NOTHING: Self = Self {
        blocks: 0,
        bytes: 0,
    };

    fn are_exceeded_by<O>(self, kept: &Kept<O>) -> bool {
        kept.count > self.blocks || kept.bytes > self.bytes
    }
}
