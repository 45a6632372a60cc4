//! A device, and what its users share.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, Weak};

use hip::interop::Lock;
use hip::{Device, Limit, MemoryPool, Stream};

use crate::driver::result::{self, DriverError, Result};
use crate::driver::sys::{self, CUdevice_attribute, CUfunc_cache, CUlimit, CUresult};
use crate::lock;
use crate::status::Status;
use crate::status::WithStatus;
use crate::status::unsupported;

/// What all the contexts of one device share.
#[derive(Debug)]
pub(super) struct Shared {
    pub(super) null_stream: Stream,
    pub(super) pool: Option<MemoryPool>,
    cache_config: Mutex<CUfunc_cache>,
}

static ALL: Lock<Vec<(Device, Weak<Shared>)>> = Lock::new("the list of contexts", Vec::new());

/// Gives back what the device's pool keeps, as CUDA's does at a synchronisation.
pub(in crate::driver) fn trim_pool(device: Device) -> hip::Result<()> {
    let shared =
        (ALL.lock()?.iter()).find_map(|(owner, it)| (*owner == device).then(|| it.upgrade()));
    match shared.flatten().and_then(|shared| shared.pool.clone()) {
        Some(pool) if !hip::interop::is_capturing() => pool.trim(0),
        _ => Ok(()),
    }
}

impl Shared {
    fn of(device: Device) -> hip::Result<Arc<Self>> {
        let mut all = ALL.lock()?;
        let mut known = all.iter().filter(|(owner, _)| *owner == device);
        if let Some(shared) = known.find_map(|(_, shared)| shared.upgrade()) {
            return Ok(shared);
        }
        let properties = device.properties();
        // Pool memory reads back wrong on some Radeon drivers.
        let pooled = properties.memory_pools && !properties.arch.starts_with("gfx1");
        let shared = Arc::new(Self {
            // SAFETY: the null stream is never destroyed or captured.
            null_stream: unsafe { Stream::borrow_raw(&device, result::stream::null()) },
            pool: pooled.then(|| MemoryPool::new(&device)).transpose()?,
            cache_config: Mutex::new(CUfunc_cache::CU_FUNC_CACHE_PREFER_NONE),
        });
        all.retain(|(owner, _)| *owner != device);
        all.push((device, Arc::downgrade(&shared)));
        Ok(shared)
    }
}

/// A device. HIP has no contexts, so all those of one device are equal and share its memory.
#[derive(Debug)]
pub struct CudaContext {
    device: Device,
    pub(super) shared: Arc<Shared>,
    /// The number of living streams that it has created.
    pub(super) streams: AtomicUsize,
    primary: bool,
    tracking: AtomicBool,
    /// Whether `recorded` may hold an error, so that most calls need no lock.
    failed: AtomicBool,
    recorded: Mutex<Option<(CUresult, hip::Error)>>,
}

impl PartialEq for CudaContext {
    fn eq(&self, other: &Self) -> bool {
        self.device == other.device
    }
}

impl Eq for CudaContext {}

impl CudaContext {
    fn open(ordinal: usize, primary: bool) -> Result<Arc<Self>> {
        let device = Device::new(ordinal).map_err(|error| match Device::count() {
            Ok(1..) => DriverError::new(CUresult::CUDA_ERROR_INVALID_DEVICE, error),
            _ => DriverError::of(error),
        })?;
        device.make_current().status()?;
        Ok(Arc::new(Self {
            device,
            shared: Shared::of(device).status()?,
            streams: AtomicUsize::new(0),
            primary,
            tracking: AtomicBool::new(true),
            failed: AtomicBool::new(false),
            recorded: Mutex::default(),
        }))
    }

    /// Opens a device, and makes it the thread's current one.
    pub fn new(ordinal: usize) -> Result<Arc<Self>> {
        Self::open(ordinal, true)
    }

    /// As [`Self::new`]. It isolates nothing.
    pub fn new_non_primary(ordinal: usize, _flags: u32) -> Result<Arc<Self>> {
        Self::open(ordinal, false)
    }

    /// As [`Self::new_non_primary`].
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    pub unsafe fn from_raw_context(
        ordinal: usize,
        _device: sys::CUdevice,
        _context: sys::CUcontext,
    ) -> Result<Arc<Self>> {
        Self::open(ordinal, false)
    }

    /// The number of devices.
    pub fn device_count() -> Result<i32> {
        result::init().and_then(|()| result::device::get_count())
    }

    /// Its device in the `hip` crate. [`Self::new`] of that one's ordinal is the way back.
    pub fn as_hip(&self) -> Device {
        self.device
    }

    /// Whether [`Self::new`] made it.
    pub fn is_primary(&self) -> bool {
        self.primary
    }

    /// Whether slices are allocated and dropped in their stream's order, which they always are.
    pub fn has_async_alloc(&self) -> bool {
        true
    }

    /// The device's number.
    pub fn ordinal(&self) -> usize {
        self.device.ordinal()
    }

    /// The device, as C functions take it.
    pub fn cu_device(&self) -> sys::CUdevice {
        self.device.as_raw()
    }

    /// The device's token.
    pub fn cu_ctx(&self) -> sys::CUcontext {
        result::ctx::token(self.device)
    }

    /// The product name.
    pub fn name(&self) -> Result<String> {
        result::device::get_name(self.cu_device())
    }

    /// The unique identifier.
    pub fn uuid(&self) -> Result<sys::CUuuid> {
        result::device::get_uuid(self.cu_device())
    }

    /// One of the device's attributes. Every GPU has warps of 32 lanes.
    pub fn attribute(&self, which: CUdevice_attribute) -> Result<i32> {
        which.of(self.device).status()
    }

    /// The major and minor version. It is 8.9 on every AMD GPU.
    pub fn compute_capability(&self) -> Result<(i32, i32)> {
        Ok((
            self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ))
    }

    /// The device's memory in bytes.
    pub fn total_mem(&self) -> Result<usize> {
        Ok(self.device.properties().total_memory)
    }

    /// The free and total bytes, once the pool has given back what no slice uses.
    pub fn mem_get_info(&self) -> Result<(usize, usize)> {
        self.bind_to_thread()?;
        result::mem_get_info()
    }

    /// Makes the device the thread's current one. Only raw calls need that.
    pub fn bind_to_thread(&self) -> Result {
        self.check_err()?;
        self.device.make_current().status()
    }

    /// Waits for all work on the device.
    pub fn synchronize(&self) -> Result {
        self.check_err()?;
        self.device.synchronize().status()
    }

    /// A hint about how the host waits, which is ignored.
    pub fn set_flags(&self, _flags: sys::CUctx_flags) -> Result {
        self.check_err()
    }

    /// As [`Self::set_flags`].
    pub fn set_blocking_synchronize(&self) -> Result {
        self.check_err()
    }

    /// The stack or heap size. The other limits are of things that HIP lacks, and are 0.
    pub fn get_limit(&self, limit: CUlimit) -> Result<usize> {
        hip_limit(limit)
            .map_or(Ok(0), |limit| self.device.limit(limit))
            .status()
    }

    /// Sets the stack or heap size. Any other limit is an error.
    pub fn set_limit(&self, limit: CUlimit, value: usize) -> Result {
        let lacking = || {
            let cause = unsupported(format_args!("HIP has no {limit:?}"));
            DriverError::new(CUresult::CUDA_ERROR_UNSUPPORTED_LIMIT, cause)
        };
        self.device
            .set_limit(hip_limit(limit).ok_or_else(lacking)?, value)
            .status()
    }

    /// What [`Self::set_cache_config`] was last given.
    pub fn get_cache_config(&self) -> Result<CUfunc_cache> {
        Ok(*lock(&self.shared.cache_config))
    }

    /// A hint, which is only remembered: AMD's shared memory is apart from its cache.
    pub fn set_cache_config(&self, config: CUfunc_cache) -> Result {
        *lock(&self.shared.cache_config) = config;
        Ok(())
    }

    /// Whether a stream that it created is alive.
    pub fn is_in_multi_stream_mode(&self) -> bool {
        self.streams.load(Relaxed) > 0
    }

    /// Whether tracking is asked for. Work is ordered either way.
    pub fn is_event_tracking(&self) -> bool {
        self.tracking.load(Relaxed)
    }

    /// Whether both of the above hold.
    pub fn is_managing_stream_synchronization(&self) -> bool {
        self.is_event_tracking() && self.is_in_multi_stream_mode()
    }

    /// Makes [`Self::is_event_tracking`] true.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    pub unsafe fn enable_event_tracking(&self) {
        self.tracking.store(true, Relaxed);
    }

    /// Makes [`Self::is_event_tracking`] false. Work is still ordered, which on one stream costs no
    /// events.
    ///
    /// # Safety
    /// There are no requirements. It is `unsafe` only because it is in cudarc.
    pub unsafe fn disable_event_tracking(&self) {
        self.tracking.store(false, Relaxed);
    }

    /// Takes the error that a call with no result has left, if any.
    pub fn check_err(&self) -> Result {
        if !self.failed.load(Relaxed) {
            return crate::driver::library::check();
        }
        let mut recorded = lock(&self.recorded);
        self.failed.store(false, Relaxed);
        recorded.take().map_or(Ok(()), |(status, cause)| {
            Err(DriverError::new(status, cause))
        })
    }

    /// Keeps an error for the next call that queues work or waits.
    pub fn record_err<T>(&self, result: Result<T>) {
        if let Err(error) = result {
            let mut recorded = lock(&self.recorded);
            *recorded = Some((error.0, error.into()));
            self.failed.store(true, Relaxed);
        }
    }
}

fn hip_limit(limit: CUlimit) -> Option<Limit> {
    match limit {
        CUlimit::CU_LIMIT_STACK_SIZE => Some(Limit::StackSize),
        CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE => Some(Limit::MallocHeapSize),
        _ => None,
    }
}
