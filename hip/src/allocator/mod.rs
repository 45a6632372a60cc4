//! The caching allocator.
//!
//! `hipMalloc` is slow, and `hipFree` waits for the whole device. So the block of a dropped buffer
//! is kept, with its unfinished work, for the next buffer of that size on the same stream. Each
//! block is one whole allocation, so a buffer can still be handed over to C code.

mod blocks;
mod pressure;

use std::ffi::c_void;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use hip_sys as sys;

pub(crate) use self::blocks::{Block, Blocks, Limits, size_class};
pub use self::pressure::{MemoryInfo, allocating};
pub(crate) use self::pressure::{Reserve, register, release_above, with_reclaimed_memory};
use crate::device::Device;
use crate::queue::guards::try_freeing;
use crate::queue::{Timeline, Uses, deferred};
use crate::runtime::{Handle, output};
use crate::{Error, ErrorKind, Result, call};

const LIMIT_VARIABLE: &str = "ROCM_RS_MEMORY_CACHE_BYTES";
const MOST_BLOCKS: usize = 4096;
const MOST_PINNED_BYTES: usize = 64 << 20;

/// The memory that a cache holds.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Device,
    /// Staging buffers on the host.
    Pinned,
}

/// One device's cached blocks of one kind.
pub(crate) struct Cache {
    device: Device,
    kind: Kind,
    blocks: Blocks,
    most_bytes: AtomicUsize,
}

/// By each device's ordinal, and then by [`Kind`].
static CACHES: OnceLock<Vec<[Cache; 2]>> = OnceLock::new();

/// The caches that exist so far.
fn caches() -> impl Iterator<Item = &'static Cache> {
    CACHES.get().into_iter().flatten().flatten()
}

fn configured_limit() -> Result<Option<usize>> {
    let Some(text) = std::env::var_os(LIMIT_VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let bytes = text.to_string_lossy().trim().parse().map_err(|_| {
        let message = format_args!("{LIMIT_VARIABLE} is {text:?}, which is no number of bytes");
        Error::new(ErrorKind::InvalidArgument, message).with_hint("unset it, or set 0 for no cache")
    })?;
    Ok(Some(bytes))
}

impl Cache {
    pub(crate) fn of(device: Device, kind: Kind) -> Result<&'static Self> {
        if let Some(caches) = CACHES.get() {
            return Ok(&caches[device.ordinal()][kind as usize]);
        }
        let limit = configured_limit()?;
        let both = |device: Device| {
            let bytes = limit.unwrap_or(device.properties().total_memory / 4);
            let limits = [
                (Kind::Device, bytes),
                (Kind::Pinned, bytes.min(MOST_PINNED_BYTES)),
            ];
            limits.map(|(kind, bytes)| Self {
                device,
                kind,
                blocks: Blocks::new(),
                most_bytes: AtomicUsize::new(bytes),
            })
        };
        let all = Device::all()?.into_iter().map(both).collect();
        Ok(&CACHES.get_or_init(|| all)[device.ordinal()][kind as usize])
    }

    fn limits(&self) -> Limits {
        Limits {
            blocks: MOST_BLOCKS,
            bytes: self.most_bytes.load(Relaxed),
        }
    }

    /// A block of at least `bytes`, which are not 0, for a buffer on the stream `home`.
    pub(crate) fn allocate(&self, home: &Arc<Timeline>, bytes: usize) -> Result<Block> {
        deferred::limit_queue()?;
        self.device.make_current()?;
        // What cannot be cached keeps its exact size, so that a sanitizer sees where it ends.
        let class = Some(size_class(bytes)).filter(|&class| class <= self.limits().bytes);
        let size = class.unwrap_or(bytes);
        let block = match self.blocks.take(home, size) {
            Some(block) => block,
            None => Block {
                start: Handle::new(self.allocate_new(size, bytes)?),
                bytes: size,
                home: Arc::clone(home),
                uses: Uses::default(),
                origin: (),
            },
        };
        block.note_bytes_in_use(bytes);
        Ok(block)
    }

    #[cold]
    fn allocate_new(&self, size: usize, requested: usize) -> Result<*mut c_void> {
        self.trim();
        let flags = sys::hipHostMallocPortable | sys::hipHostMallocMapped;
        // SAFETY: on success either call has written its one output.
        with_reclaimed_memory(self.device, requested, || unsafe {
            output(|out| match self.kind {
                Kind::Device => call!(sys::hipMalloc(out, size)),
                Kind::Pinned => call!(sys::hipHostMalloc(out, size, flags)),
            })
        })
    }

    /// Takes back the block of a dropped buffer.
    pub(crate) fn put(&self, block: Block) {
        let home = Arc::clone(&block.home);
        if self.blocks.put(block, self.limits()) {
            self.trim();
        }
        // A stream sets this before it evicts its blocks. So by the lock of the blocks, either
        // that eviction has found this block, or this load finds the flag.
        if home.queue.is_dropped.load(Relaxed) {
            self.free(self.blocks.evict_stream(&home));
        }
        deferred::collect();
    }

    /// Frees what is over the limits. While frees are deferred it stays, where it can be reused.
    fn trim(&self) {
        if self.blocks.exceed(self.limits()) && try_freeing().is_some() {
            self.free(self.blocks.evict(self.limits()).collect());
        }
    }

    pub(crate) fn free(&self, blocks: Vec<Block>) {
        if blocks.is_empty() {
            return;
        }
        let work = Vec::from_iter(blocks.iter().flat_map(|it| it.uses.unfinished()));
        let starts = Vec::from_iter(blocks.iter().map(|block| block.start));
        let free = match self.kind {
            Kind::Device => &sys::hipFree,
            Kind::Pinned => &sys::hipHostFree,
        };
        let destructor = move || {
            for start in starts {
                // SAFETY: the block is ours, `free` matches its kind, and its work is done.
                let _ = unsafe { call!((free)(start.get())) };
            }
        };
        deferred::free(self.device, work, Box::new(destructor));
    }

    /// Frees every block, or queues that, and says whether there were any.
    fn release(&self) -> bool {
        let blocks = Vec::from_iter(self.blocks.evict(Limits::NOTHING));
        let any = !blocks.is_empty();
        self.free(blocks);
        any
    }
}

/// Frees the blocks of a stream whose last clone is gone, and those that come back later.
pub(crate) fn forget_stream(home: &Arc<Timeline>) {
    home.queue.is_dropped.store(true, Relaxed);
    for cache in caches().filter(|cache| cache.device == home.queue.device) {
        cache.free(cache.blocks.evict_stream(home));
    }
}

/// Makes the frees that were put off, if that is safe now. It is called after a wait.
pub(crate) fn collect() {
    deferred::collect();
    caches().for_each(Cache::trim);
}

impl Device {
    /// Sets how many bytes of dropped buffers the allocator may keep for reuse. At first that is a
    /// quarter of the device's memory, or what `ROCM_RS_MEMORY_CACHE_BYTES` says.
    ///
    /// While frees are deferred it keeps more, until the next allocation or wait after that.
    ///
    /// # Errors
    /// If that variable is no number.
    pub fn set_cache_limit(&self, bytes: usize) -> Result<()> {
        let cache = Cache::of(*self, Kind::Device)?;
        cache.most_bytes.store(bytes, Relaxed);
        cache.trim();
        Ok(())
    }

    /// Gives the memory of dropped buffers back to the device, for other processes or C code. It
    /// waits for the device. An allocation of these crates does this by itself when memory is short.
    ///
    /// ```
    /// # fn main() -> hip::Result<()> {
    /// # hip::platform::allow_cpu_fallback();
    /// # let device = hip::Device::best()?;
    /// # let stream = device.new_stream()?;
    /// drop(stream.zeros::<u8>(4096)?);
    /// assert_eq!(device.memory_info()?.cached, 4096);
    /// device.empty_cache();
    /// assert_eq!(device.memory_info()?.cached, 0);
    /// # Ok(()) }
    /// ```
    #[doc(alias = "hipFree")]
    pub fn empty_cache(&self) {
        for cache in caches().filter(|cache| cache.device == *self) {
            cache.release();
        }
    }
}
