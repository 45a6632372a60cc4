//! Giving memory back when the device is short of it.

use std::sync::{Arc, Weak};

use hip_sys as sys;

use super::{Cache, Kind, caches};
use crate::device::Device;
use crate::queue::{deferred, guards};
use crate::sync::{Mutex, Rank};
use crate::{Error, ErrorKind, Result, call};

/// With less memory free than this, a library may fail to make even a small object.
const HEADROOM: usize = 256 << 20;

/// How much of a device's memory is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryInfo {
    /// Bytes that this process can still allocate, which include the cached ones.
    pub free: usize,
    /// Bytes of dropped buffers that the allocator keeps; see [`Device::empty_cache`].
    pub cached: usize,
    /// Bytes in all.
    pub total: usize,
}

impl Device {
    /// How much memory is free now.
    ///
    /// # Errors
    /// If the device has faulted.
    #[doc(alias = "hipMemGetInfo")]
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        super::collect();
        self.make_current()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: both pointers are to live `usize`s.
        unsafe { call!(sys::hipMemGetInfo(&raw mut free, &raw mut total)) }?;
        let cached = Cache::of(*self, Kind::Device)?.blocks.bytes();
        Ok(MemoryInfo {
            free: free.saturating_add(cached),
            cached,
            total,
        })
    }
}

/// A pool that keeps unused memory too.
pub(crate) trait Reserve: Send + Sync {
    /// Frees the blocks that it keeps, or queues that.
    fn free_blocks(&self);

    /// Gives the device what has been freed. The caller may wait for the device.
    fn trim(&self) -> Result<()>;
}

static RESERVES: Mutex<Vec<Weak<dyn Reserve>>> = Mutex::new(Rank::Table, Vec::new());

pub(crate) fn register(reserve: &Arc<impl Reserve + 'static>) {
    let mut all = RESERVES.lock();
    all.retain(|known| known.strong_count() > 0);
    all.push(Arc::<_>::downgrade(reserve) as _);
}

/// Frees the memory of dropped buffers, and says whether there may have been any. It does so on
/// every device, since a library's error does not say which one is full.
#[cold]
fn reclaim() -> bool {
    let pools = Vec::from_iter(RESERVES.lock().iter().filter_map(Weak::upgrade));
    // While frees are deferred, the blocks join the queue.
    pools.iter().for_each(|pool| pool.free_blocks());
    let released = caches().filter(|cache| cache.release()).count() > 0;
    let drained = deferred::drain();
    let trimmed = guards::try_freeing()
        .is_some_and(|_freeing| pools.iter().filter(|it| it.trim().is_ok()).count() > 0);
    released || drained || trimmed
}

/// Makes `calls`, in which a library allocates device memory. If they fail for want of it while
/// dropped buffers hold some, that is given back and they are made again.
///
/// # Errors
/// Those of `calls`.
#[inline]
pub fn allocating<R>(mut calls: impl FnMut() -> Result<R>) -> Result<R> {
    match calls() {
        Err(error) if error.kind() == ErrorKind::OutOfMemory && reclaim() => calls(),
        result => result,
    }
}

/// As [`allocating`], for an allocation of `bytes`, whose failure it explains.
pub(crate) fn with_reclaimed_memory<R>(
    device: Device,
    bytes: usize,
    allocate: impl Fn() -> Result<R>,
) -> Result<R> {
    allocating(allocate).map_err(|error: Error| {
        let error = error.context(format_args!("allocating {bytes} bytes on {device}"));
        match (error.kind() == ErrorKind::OutOfMemory).then(|| device.memory_info()) {
            Some(Ok(memory)) => error.with_hint(format_args!(
                "{} of the device's {} bytes are free; drop some buffers or work in parts",
                memory.free, memory.total
            )),
            _ => error,
        }
    })
}

/// Empties the cache if it holds more than the rest of the free memory over `divisor`, or the
/// device is nearly full. This comes before allocations that cannot be tried again.
pub(crate) fn release_above(device: Device, divisor: usize) -> Result<()> {
    let cache = Cache::of(device, Kind::Device)?;
    if cache.blocks.bytes() == 0 {
        return Ok(());
    }
    let MemoryInfo { free, cached, .. } = device.memory_info()?;
    let rest = free.saturating_sub(cached);
    if (cached > rest / divisor || rest < HEADROOM) && guards::try_freeing().is_some() {
        cache.release();
    }
    Ok(())
}
