//! Stream-ordered memory pools. They keep HIP's accounts, but never hand out an address twice.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint, c_void};
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::Mutex;

use hip_sys::{
    hipError_t, hipMemAllocationType, hipMemLocationType, hipMemPool_t, hipMemPoolAttr,
    hipMemPoolProps, hipStream_t,
};
use rocm_core::Export;

use super::{Result, call, ordinal, require};
use crate::engine::handle::{self, Object};
use crate::engine::memory::{self, Block, Kind};
use crate::engine::{Stream, capture};
use crate::entry::put;
use crate::{lock, pose};

/// The accounts, by handle. A device's default pool has the handle `2 * ordinal + 1`, which is
/// no engine handle, so that it is not counted as a leak.
static POOLS: Mutex<BTreeMap<usize, Pool>> = Mutex::new(BTreeMap::new());

struct Created;

impl Object for Created {
    const KIND: &'static str = "memory pool";
}

#[derive(Default)]
struct Pool {
    device: usize,
    /// The most that can be in use, or 0 for no limit.
    max_size: u64,
    release_threshold: u64,
    used: u64,
    used_high: u64,
    reserved: u64,
    reserved_high: u64,
    /// The reuse policies that have been set. Each is on by default.
    policies: BTreeMap<c_uint, c_int>,
}

impl Pool {
    fn trim(&mut self, keep: u64) {
        self.reserved = self.reserved.min(keep).max(self.used);
    }

    fn counter(&mut self, attribute: hipMemPoolAttr) -> Result<Option<&mut u64>> {
        Ok(Some(match attribute {
            hipMemPoolAttr::hipMemPoolAttrReleaseThreshold => &mut self.release_threshold,
            hipMemPoolAttr::hipMemPoolAttrUsedMemCurrent => &mut self.used,
            hipMemPoolAttr::hipMemPoolAttrUsedMemHigh => &mut self.used_high,
            hipMemPoolAttr::hipMemPoolAttrReservedMemCurrent => &mut self.reserved,
            hipMemPoolAttr::hipMemPoolAttrReservedMemHigh => &mut self.reserved_high,
            hipMemPoolAttr::hipMemPoolReuseFollowEventDependencies
            | hipMemPoolAttr::hipMemPoolReuseAllowOpportunistic
            | hipMemPoolAttr::hipMemPoolReuseAllowInternalDependencies => return Ok(None),
            _ => return Err(hipError_t::hipErrorInvalidValue),
        }))
    }
}

pub(super) fn exports() -> Vec<Export> {
    entries!(hip_sys by call:
        hipDeviceGetDefaultMemPool, hipMemPoolCreate, hipMemPoolDestroy, hipMemPoolTrimTo,
        hipMemPoolSetAttribute, hipMemPoolGetAttribute, hipMallocAsync, hipMallocFromPoolAsync,
        hipFreeAsync,
    )
}

fn default_pool(device: usize) -> hipMemPool_t {
    without_provenance_mut(2 * device + 1)
}

fn with_pool<T>(pool: hipMemPool_t, change: impl FnOnce(&mut Pool) -> Result<T>) -> Result<T> {
    let device = pool.addr() / 2;
    if device >= pose::devices().len() || pool != default_pool(device) {
        handle::shared::<Created>(pool)?;
    }
    let mut pools = lock(&POOLS);
    change(pools.entry(pool.addr()).or_insert_with(|| Pool {
        device,
        ..Pool::default()
    }))
}

/// Takes a freed block off its pool's accounts, if it has a pool and that is still there.
pub(super) fn give_back(block: Block) {
    if let Kind::Pool(id) = block.kind
        && let Some(pool) = lock(&POOLS).get_mut(&id)
    {
        pool.used -= block.bytes as u64;
        pool.trim(pool.release_threshold);
    }
}

unsafe fn hipDeviceGetDefaultMemPool(out: *mut hipMemPool_t, device: c_int) -> Result {
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, default_pool(ordinal(device)?)) }?)
}

unsafe fn hipMemPoolCreate(out: *mut hipMemPool_t, properties: *const hipMemPoolProps) -> Result {
    capture::forbid_unless_relaxed()?;
    // SAFETY: the caller passes the pool's properties.
    let properties = unsafe { properties.as_ref() }.ok_or(hipError_t::hipErrorInvalidValue)?;
    require(!out.is_null())?;
    require(properties.allocType == hipMemAllocationType::hipMemAllocationTypePinned)?;
    require(properties.location.type_ == hipMemLocationType::hipMemLocationTypeDevice)?;
    let accounts = Pool {
        device: ordinal(properties.location.id)?,
        max_size: properties.maxSize as u64,
        ..Pool::default()
    };
    let pool: hipMemPool_t = handle::create(Created)?;
    lock(&POOLS).insert(pool.addr(), accounts);
    // SAFETY: the caller passes a place for the result.
    Ok(unsafe { put(out, pool) }?)
}

fn hipMemPoolDestroy(pool: hipMemPool_t) -> Result {
    capture::forbid_unless_relaxed()?;
    handle::destroy::<Created>(pool)?;
    lock(&POOLS).remove(&pool.addr());
    Ok(())
}

fn hipMemPoolTrimTo(pool: hipMemPool_t, keep: usize) -> Result {
    with_pool(pool, |pool| {
        pool.trim(keep as u64);
        Ok(())
    })
}

unsafe fn hipMemPoolSetAttribute(
    pool: hipMemPool_t,
    attribute: hipMemPoolAttr,
    value: *mut c_void,
) -> Result {
    let set = |pool: &mut Pool| {
        require(!value.is_null())?;
        let Some(counter) = pool.counter(attribute)? else {
            // SAFETY: a policy's value is an `int`.
            pool.policies.insert(attribute.0, unsafe {
                value.cast::<c_int>().read_unaligned()
            });
            return Ok(());
        };
        // SAFETY: a counter's value has 64 bits.
        let value = unsafe { value.cast::<u64>().read_unaligned() };
        require(match attribute {
            hipMemPoolAttr::hipMemPoolAttrReleaseThreshold => true,
            hipMemPoolAttr::hipMemPoolAttrUsedMemHigh
            | hipMemPoolAttr::hipMemPoolAttrReservedMemHigh => value == 0,
            _ => false,
        })?;
        *counter = value;
        Ok(())
    };
    with_pool(pool, set)
}

unsafe fn hipMemPoolGetAttribute(
    pool: hipMemPool_t,
    attribute: hipMemPoolAttr,
    out: *mut c_void,
) -> Result {
    let get = |pool: &mut Pool| {
        let policy = pool.policies.get(&attribute.0).copied().unwrap_or(1);
        // SAFETY: the caller passes a place of the attribute's type.
        Ok(unsafe {
            match pool.counter(attribute)? {
                Some(counter) => put(out.cast(), *counter),
                None => put(out.cast(), policy),
            }
        }?)
    };
    with_pool(pool, get)
}

unsafe fn allocate(
    out: *mut *mut c_void,
    bytes: usize,
    pool: hipMemPool_t,
    stream: Stream,
) -> Result {
    // SAFETY: the caller passes a place for the result.
    unsafe { put(out, null_mut()) }?;
    let id = pool.addr();
    with_pool(pool, |pool| {
        let used = pool.used.saturating_add(bytes as u64);
        if pool.max_size > 0 && used > pool.max_size {
            return Err(hipError_t::hipErrorOutOfMemory);
        }
        if bytes > 0 {
            // SAFETY: as above.
            unsafe { put(out, memory::allocate_async(id, pool.device, bytes, stream)?) }?;
        }
        (pool.used, pool.reserved) = (used, pool.reserved.max(used));
        pool.used_high = pool.used_high.max(used);
        pool.reserved_high = pool.reserved_high.max(pool.reserved);
        Ok(())
    })
}

unsafe fn hipMallocAsync(out: *mut *mut c_void, bytes: usize, stream: hipStream_t) -> Result {
    let stream = Stream::from(stream);
    // SAFETY: the same contract.
    unsafe { allocate(out, bytes, default_pool(stream.device()?), stream) }
}

unsafe fn hipMallocFromPoolAsync(
    out: *mut *mut c_void,
    bytes: usize,
    pool: hipMemPool_t,
    stream: hipStream_t,
) -> Result {
    // SAFETY: the same contract.
    unsafe { allocate(out, bytes, pool, stream.into()) }
}

fn hipFreeAsync(pointer: *mut c_void, stream: hipStream_t) -> Result {
    if !pointer.is_null() {
        give_back(memory::free_async(pointer, stream.into())?);
    }
    Ok(())
}
