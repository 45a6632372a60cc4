//! Allocation in a stream's order.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use hip_sys as sys;

use super::allocate::with_reclaimed_memory;
use super::byte_len;
use crate::order::{Access, Lane, Mode, Place, Release, Resource, Stamp, Uses, reaper};
use crate::runtime::{self, Handle, lock, output};
use crate::{Buffer, Device, Element, Error, ErrorKind, Result, Stream, call, graph};

/// How many dropped buffers a pool keeps at hand.
const SPARE_BLOCKS: usize = 64;
/// The bytes that may stay at hand, where HIP cannot reuse them, when HIP is asked for more.
const SPARE_BYTES: usize = 256 << 20;
const LARGEST_ROUNDED: usize = 16 << 20;

static POOLS: Mutex<Vec<Weak<Pool>>> = Mutex::new(Vec::new());

/// Gives `device` the memory of dropped buffers, and says whether there may have been any.
pub(super) fn reclaim(device: Device) -> bool {
    let mut pools: Vec<_> = lock(&POOLS).iter().filter_map(Weak::upgrade).collect();
    pools.retain(|pool| pool.raw.device() == device);
    // While frees are deferred, the spares join the queue.
    pools.iter().for_each(|pool| pool.free_spares());
    let dequeued = reaper::reclaim();
    let Some(_freeing) = reaper::try_freeing().filter(|_| !pools.is_empty()) else {
        return dequeued;
    };
    // SAFETY: the pools are alive.
    let trimmed = device.visit(|| unsafe {
        call!(sys::hipDeviceSynchronize())?;
        (pools.iter()).try_for_each(|pool| call!(sys::hipMemPoolTrimTo(pool.raw.0.get(), 0)))
    });
    dequeued || trimmed.is_ok()
}

/// Rounds a small size up by less than a quarter, so that similar requests share their blocks.
fn size_class(bytes: usize) -> usize {
    if bytes > LARGEST_ROUNDED {
        return bytes;
    }
    bytes.next_multiple_of((bytes.next_power_of_two() / 8).max(256))
}

/// Device memory that is allocated and freed in stream order, so that neither waits for the device.
///
/// Its buffers are ordinary [`Buffer`]s, except that peers cannot use them. It keeps the memory of
/// dropped ones until it is [trimmed](Self::trim) or dropped, or an allocation finds the device
/// full. During graph capture it gives plain allocations, which the graph owns.
///
/// Plain allocation is the default because pool memory reads back wrong on some Radeon drivers.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let device = hip::Device::best()?;
/// # let stream = device.new_stream()?;
/// let pool = hip::MemoryPool::new(&device)?;
/// for step in 0..3 {
///     let scratch = pool.full(&stream, 1024, step)?;
///     assert_eq!(stream.download(scratch.slice(..1)?)?, [step]);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[doc(alias = "hipMemPool_t", alias = "hipMallocAsync")]
pub struct MemoryPool(Arc<Pool>);

struct Pool {
    raw: Resource<RawPool>,
    /// Frees the blocks whose work is done.
    janitor: Stream,
    spare: Mutex<Spares>,
}

/// Dropped buffers that a request of the same class can take with no call to HIP, oldest first.
#[derive(Default)]
struct Spares {
    blocks: VecDeque<Block>,
    bytes: usize,
    release_threshold: usize,
}

impl Spares {
    fn remove(&mut self, index: usize) -> Option<Block> {
        let block = self.blocks.remove(index)?;
        self.bytes -= block.bytes;
        Some(block)
    }
}

struct RawPool(Handle<sys::ihipMemPoolHandle_t>);

struct Block {
    start: Handle<c_void>,
    bytes: usize,
    stream: Stream,
    uses: Uses,
}

/// A buffer's claim on a block of a pool.
pub(crate) struct Lease {
    pool: Arc<Pool>,
    block: Block,
}

/// How much memory a [`MemoryPool`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolUsage {
    /// Bytes in living buffers.
    pub used: usize,
    /// Bytes taken from the device.
    pub reserved: usize,
}

impl MemoryPool {
    /// Creates an empty pool.
    ///
    /// # Errors
    /// If the device has no pools, or during graph capture.
    #[doc(alias = "hipMemPoolCreate")]
    pub fn new(device: &Device) -> Result<Self> {
        if !device.properties().memory_pools {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format_args!("{device} has no memory pools"),
            )
            .with_hint("allocate with Stream::zeros"));
        }
        let raw = Resource::create(device, "creating a memory pool", || {
            let mut properties = sys::hipMemPoolProps {
                allocType: sys::hipMemAllocationType::hipMemAllocationTypePinned,
                ..Default::default()
            };
            properties.location.type_ = sys::hipMemLocationType::hipMemLocationTypeDevice;
            properties.location.id = device.as_raw();
            // SAFETY: the properties are alive, and on success the call has written its output.
            let raw =
                unsafe { output(|out| call!(sys::hipMemPoolCreate(out, &raw const properties))) }?;
            Ok(RawPool(Handle::new(raw)))
        })?;
        let pool = Self(Arc::new(Pool {
            raw,
            janitor: device.new_stream()?,
            spare: Mutex::default(),
        }));
        // HIP takes a wait for any event of a stream, however old, as a wait for all its frees.
        let policy = sys::hipMemPoolAttr::hipMemPoolReuseFollowEventDependencies;
        let (raw, mut off) = (pool.as_raw(), 0i32);
        let value = (&raw mut off).cast();
        // SAFETY: the pool is alive, and this attribute is an `int`.
        unsafe { call!(sys::hipMemPoolSetAttribute(raw, policy, value)) }?;
        pool.set_release_threshold(usize::MAX)?;
        let mut all = lock(&POOLS);
        all.retain(|known| known.strong_count() > 0);
        all.push(Arc::downgrade(&pool.0));
        Ok(pool)
    }

    /// The device that its memory is on.
    pub fn device(&self) -> Device {
        self.0.raw.device()
    }

    /// The HIP pool, valid while a clone lives.
    pub fn as_raw(&self) -> sys::hipMemPool_t {
        self.0.raw.0.get()
    }

    /// As [`Stream::zeros`].
    ///
    /// # Errors
    /// Also if the stream is of another device.
    pub fn zeros<T: Element>(&self, stream: &Stream, len: usize) -> Result<Buffer<T>> {
        self.full(stream, len, T::zeroed())
    }

    /// As [`Stream::full`].
    ///
    /// # Errors
    /// Also if the stream is of another device.
    pub fn full<T: Element>(&self, stream: &Stream, len: usize, value: T) -> Result<Buffer<T>> {
        // SAFETY: the fill writes every element.
        let mut buffer = unsafe { self.uninit(stream, len) }?;
        stream.fill(&mut buffer, value).map(|()| buffer)
    }

    /// As [`Stream::upload`].
    ///
    /// # Errors
    /// Also if the stream is of another device.
    pub fn upload<T: Element>(&self, stream: &Stream, values: &[T]) -> Result<Buffer<T>> {
        // SAFETY: the upload writes every element.
        let mut buffer = unsafe { self.uninit(stream, values.len()) }?;
        stream.upload_into(values, &mut buffer).map(|()| buffer)
    }

    /// As [`Stream::uninit`].
    ///
    /// # Errors
    /// Also if the stream is of another device.
    ///
    /// # Safety
    /// No element is read, by a device or the host, before it has been written.
    #[doc(alias = "hipMallocFromPoolAsync")]
    pub unsafe fn uninit<T: Element>(&self, stream: &Stream, len: usize) -> Result<Buffer<T>> {
        self.0.raw.tracker.check_reachable(stream.device())?;
        let bytes = byte_len::<T>(len)?;
        if bytes == 0 || graph::is_capturing() {
            // SAFETY: the caller's promise.
            return unsafe { stream.uninit(len) };
        }
        let bytes = size_class(bytes);
        let mut block = match self.0.take_spare(stream, bytes) {
            Some(block) => block,
            None => self.allocate(stream, bytes)?,
        };
        let (start, uses) = (block.start.get().cast(), std::mem::take(&mut block.uses));
        let lease = Release::Pool(Lease {
            pool: Arc::clone(&self.0),
            block,
        });
        let buffer = Buffer::own(self.device(), Place::Private, start, len, lease);
        buffer.tracker().inherit(uses);
        Ok(buffer)
    }

    fn allocate(&self, stream: &Stream, bytes: usize) -> Result<Block> {
        reaper::make_room()?;
        let allocate = || {
            let work = stream.submit()?;
            // SAFETY: the pool and stream are alive, and on success the output is written.
            let start = unsafe {
                output(|out| {
                    call!(sys::hipMallocFromPoolAsync(
                        out,
                        bytes,
                        self.as_raw(),
                        work.raw_stream()
                    ))
                })
            }?;
            let uses = Uses::written_by(work.stamp());
            Ok(Block {
                start: Handle::new(start),
                bytes,
                stream: stream.clone(),
                uses,
            })
        };
        with_reclaimed_memory(self.device(), bytes, allocate)
    }

    /// Sets how many unused bytes it may keep past a synchronisation. At first there is no limit.
    ///
    /// # Errors
    /// If the device has faulted.
    #[doc(alias = "hipMemPoolSetAttribute")]
    pub fn set_release_threshold(&self, bytes: usize) -> Result<()> {
        let attribute = sys::hipMemPoolAttr::hipMemPoolAttrReleaseThreshold;
        let mut value = bytes as u64;
        // SAFETY: the pool is alive, and this attribute is a `u64`.
        unsafe {
            call!(sys::hipMemPoolSetAttribute(
                self.as_raw(),
                attribute,
                (&raw mut value).cast()
            ))
        }?;
        let mut spare = lock(&self.0.spare);
        spare.release_threshold = bytes;
        self.0.shed(spare, bytes);
        Ok(())
    }

    /// Gives unused memory back to the device, down to `keep` bytes in all. It may wait for the
    /// work on dropped buffers; synchronise first to get the most back.
    ///
    /// # Errors
    /// During graph capture.
    #[doc(alias = "hipMemPoolTrimTo")]
    pub fn trim(&self, keep: usize) -> Result<()> {
        graph::refuse_during_capture("trimming a memory pool")?;
        self.0.free_spares();
        reaper::collect();
        // HIP releases only the memory of frees that it has seen finish.
        self.0.janitor.drain()?;
        // SAFETY: the pool is alive.
        unsafe { call!(sys::hipMemPoolTrimTo(self.as_raw(), keep)) }
    }

    /// How much memory it holds.
    ///
    /// # Errors
    /// If the device has faulted.
    #[doc(alias = "hipMemPoolGetAttribute")]
    pub fn usage(&self) -> Result<PoolUsage> {
        let get = |attribute| {
            // SAFETY: the pool is alive, and both attributes are a `u64`.
            unsafe {
                output::<u64>(|out| {
                    call!(sys::hipMemPoolGetAttribute(
                        self.as_raw(),
                        attribute,
                        out.cast()
                    ))
                })
            }
        };
        let spare = lock(&self.0.spare).bytes;
        Ok(PoolUsage {
            used: (get(sys::hipMemPoolAttr::hipMemPoolAttrUsedMemCurrent)? as usize)
                .saturating_sub(spare),
            reserved: get(sys::hipMemPoolAttr::hipMemPoolAttrReservedMemCurrent)? as usize,
        })
    }
}

impl Pool {
    fn take_spare(&self, stream: &Stream, bytes: usize) -> Option<Block> {
        let mut spare = lock(&self.spare);
        let fits = |block: &Block| block.bytes == bytes && block.stream == *stream;
        let Some(index) = spare.blocks.iter().rposition(fits) else {
            let is_excess = spare.bytes > SPARE_BYTES;
            drop(spare);
            // HIP gets the request, and can serve it from what goes back, unless that is deferred.
            if is_excess && reaper::try_freeing().is_some() {
                self.shed(lock(&self.spare), SPARE_BYTES);
            }
            return None;
        };
        spare.remove(index)
    }

    /// Frees the oldest spares until they are few enough, and have at most `bytes` in all.
    fn shed<'a>(&'a self, mut spare: MutexGuard<'a, Spares>, bytes: usize) {
        while (spare.blocks.len() > SPARE_BLOCKS || spare.bytes > bytes)
            && let Some(oldest) = spare.remove(0)
        {
            drop(spare);
            self.free(oldest);
            spare = lock(&self.spare);
        }
    }

    fn free_spares(&self) {
        self.shed(lock(&self.spare), 0);
    }

    #[doc(alias = "hipFreeAsync")]
    fn free(&self, block: Block) {
        let Block {
            start,
            stream,
            uses,
            ..
        } = block;
        let work: Vec<Stamp> = uses.conflicts(&Access::whole(Mode::Write)).collect();
        // HIP lends a block again at once to the stream that allocated it, wherever it was freed.
        let idle = work.is_empty();
        let stream = if idle { self.janitor.clone() } else { stream };
        // SAFETY: the block is ours, and both callers make the stream follow all work on it.
        let free = move |stream: &Stream| unsafe {
            call!(sys::hipFreeAsync(start.get(), stream.as_raw()))
        };

        // The call may wait for earlier frees, and so for a callback or collective before them.
        let mut queued = false;
        if !runtime::is_lost()
            && work.iter().all(Stamp::is_published)
            && let Some(_freeing) = reaper::try_freeing()
        {
            let own = stream.timeline();
            let _ = stream.device().visit(|| {
                for stamp in work.iter().filter(|it| !Arc::ptr_eq(&it.timeline, own)) {
                    Lane::default().follow(own, &stamp.timeline, stamp.ticket)?;
                }
                free(&stream).inspect(|()| queued = true)
            });
        }
        if !queued {
            let pool = self.raw.clone();
            reaper::retire(
                stream.device(),
                work,
                Box::new(move || drop((free(&stream), pool))),
            );
        }
    }
}

impl Lease {
    /// Returns the block, whose unfinished work is `uses`.
    pub(crate) fn end(self, uses: Uses) {
        let Self { pool, mut block } = self;
        block.uses = uses;
        if !block.uses.is_confined_to(block.stream.timeline()) {
            return pool.free(block);
        }
        let mut spare = lock(&pool.spare);
        spare.bytes += block.bytes;
        spare.blocks.push_back(block);
        let most = spare.release_threshold;
        pool.shed(spare, most);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.free_spares();
    }
}

impl Drop for RawPool {
    fn drop(&mut self) {
        // SAFETY: the pool is ours, its blocks are freed, and the device is idle.
        let _ = unsafe { call!(sys::hipMemPoolDestroy(self.0.get())) };
    }
}

impl fmt::Debug for MemoryPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "memory pool {:?} on {}", self.as_raw(), self.device())
    }
}
