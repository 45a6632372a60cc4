//! Allocation in a stream's order.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hip_sys as sys;

use crate::allocator::{self, Blocks, Limits, Reserve, size_class, with_reclaimed_memory};
use crate::memory::byte_len;
use crate::order::Awaited;
use crate::queue::guards::{self, refuse_during_capture};
use crate::queue::{Stamp, Uses, deferred};
use crate::runtime::{self, Handle, output};
use crate::work::{Object, Place, Resource};
use crate::{Buffer, Device, Element, Error, ErrorKind, Result, Stream, call};

/// How many dropped buffers a pool keeps without giving them to HIP.
const KEPT_BLOCKS: usize = 64;
/// The bytes of those that may stay, where HIP cannot reuse them, when HIP is asked for more.
const KEPT_BYTES: usize = 256 << 20;
/// Larger requests keep their size, and HIP fits them into its own blocks.
const LARGEST_ROUNDED: usize = 16 << 20;

/// A block keeps its stream, on which it is freed.
type Block = allocator::Block<Stream>;

/// Device memory that is allocated and freed in stream order, so that neither waits for the device.
///
/// Its buffers are ordinary [`Buffer`]s, except that peers cannot use them. It keeps the memory of
/// dropped ones until it is [trimmed](Self::trim) or dropped, or an allocation finds the device
/// full. During graph capture it gives plain allocations, which the graph owns.
///
/// [`Stream::zeros`] is as fast, and is the default because pool memory reads back wrong on some
/// Radeon drivers. A pool suits sizes that never repeat, and C code that needs a `hipMemPool_t`.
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
    raw: Resource<Object<sys::ihipMemPoolHandle_t>>,
    /// Frees the blocks whose work is done.
    idle_stream: Stream,
    kept: Blocks<Stream>,
    release_threshold: AtomicUsize,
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
            // SAFETY: the properties are alive, and the two functions are a pair.
            unsafe {
                let create = |out| call!(sys::hipMemPoolCreate(out, &raw const properties));
                Object::new(create, &sys::hipMemPoolDestroy)
            }
        })?;
        let pool = Self(Arc::new(Pool {
            raw,
            idle_stream: device.new_stream()?,
            kept: Blocks::new(),
            release_threshold: AtomicUsize::new(usize::MAX),
        }));
        // HIP takes a wait for any event of a stream, however old, as a wait for all its frees.
        let policy = sys::hipMemPoolAttr::hipMemPoolReuseFollowEventDependencies;
        let (raw, mut off) = (pool.as_raw(), 0i32);
        let value = (&raw mut off).cast();
        // SAFETY: the pool is alive, and this attribute is an `int`.
        unsafe { call!(sys::hipMemPoolSetAttribute(raw, policy, value)) }?;
        pool.set_release_threshold(usize::MAX)?;
        allocator::register(&pool.0);
        Ok(pool)
    }

    /// The device that its memory is on.
    pub fn device(&self) -> Device {
        self.0.raw.device()
    }

    /// The HIP pool, valid while a clone lives.
    pub fn as_raw(&self) -> sys::hipMemPool_t {
        self.0.raw.as_raw()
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
        if bytes == 0 || guards::is_capturing() {
            // SAFETY: the caller's promise.
            return unsafe { stream.uninit(len) };
        }
        let size = if bytes > LARGEST_ROUNDED {
            bytes
        } else {
            size_class(bytes)
        };
        let block = match self.0.kept.take(stream.timeline(), size) {
            Some(block) => block,
            None => self.allocate(stream, size)?,
        };
        block.note_bytes_in_use(bytes);
        let pool = Arc::clone(&self.0);
        Ok(Buffer::in_block(
            block,
            Place::Private,
            len,
            move |block, _| pool.put(block),
        ))
    }

    fn allocate(&self, stream: &Stream, bytes: usize) -> Result<Block> {
        deferred::limit_queue()?;
        // HIP can serve the request from what goes back, unless that is deferred.
        if self.0.kept.bytes() > KEPT_BYTES && guards::try_freeing().is_some() {
            self.0.keep_at_most(KEPT_BYTES);
        }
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
                home: Arc::clone(stream.timeline()),
                origin: stream.clone(),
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
        self.0.release_threshold.store(bytes, Relaxed);
        self.0.keep_at_most(bytes);
        Ok(())
    }

    /// Gives unused memory back to the device, down to `keep` bytes in all. It may wait for the
    /// work on dropped buffers; synchronise first to get the most back.
    ///
    /// # Errors
    /// During graph capture.
    #[doc(alias = "hipMemPoolTrimTo")]
    pub fn trim(&self, keep: usize) -> Result<()> {
        refuse_during_capture("trimming a memory pool")?;
        self.0.free_blocks();
        deferred::collect();
        // HIP releases only the memory of frees that it has seen finish.
        self.0.idle_stream.drain()?;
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
        let kept = self.0.kept.bytes();
        Ok(PoolUsage {
            used: (get(sys::hipMemPoolAttr::hipMemPoolAttrUsedMemCurrent)? as usize)
                .saturating_sub(kept),
            reserved: get(sys::hipMemPoolAttr::hipMemPoolAttrReservedMemCurrent)? as usize,
        })
    }
}

impl Pool {
    /// Takes back the block of a dropped buffer. If another stream still uses it, HIP gets it.
    fn put(&self, block: Block) {
        if !block.uses.precede(&block.home) {
            return self.free(block);
        }
        let (blocks, bytes) = (KEPT_BLOCKS, self.release_threshold.load(Relaxed));
        if self.kept.put(block, Limits { blocks, bytes }) {
            self.keep_at_most(bytes);
        }
    }

    fn keep_at_most(&self, bytes: usize) {
        let blocks = KEPT_BLOCKS;
        for block in self.kept.evict(Limits { blocks, bytes }) {
            self.free(block);
        }
    }

    #[doc(alias = "hipFreeAsync")]
    fn free(&self, block: Block) {
        let (start, work) = (block.start, Vec::from_iter(block.uses.unfinished()));
        // HIP lends a block again at once to the stream that allocated it, wherever it was freed.
        let stream = match work.is_empty() {
            true => self.idle_stream.clone(),
            false => block.origin,
        };
        // SAFETY: the block is ours, and both callers make the stream follow all work on it.
        let free = move |stream: &Stream| unsafe {
            call!(sys::hipFreeAsync(start.get(), stream.as_raw()))
        };

        // The call may wait for earlier frees, and so for a callback or collective before them.
        let mut queued = false;
        if !runtime::is_lost()
            && work.iter().all(Stamp::is_published)
            && let Some(_freeing) = guards::try_freeing()
        {
            let own = stream.timeline();
            let _ = stream.device().visit(|| {
                for stamp in work.iter().filter(|it| !Arc::ptr_eq(&it.timeline, own)) {
                    Awaited::default().follow(&own.queue, &stamp.timeline, stamp.ticket)?;
                }
                free(&stream).inspect(|()| queued = true)
            });
        }
        if !queued {
            let pool = self.raw.clone();
            deferred::free(
                stream.device(),
                work,
                Box::new(move || drop((free(&stream), pool))),
            );
        }
    }
}

impl Reserve for Pool {
    fn free_blocks(&self) {
        self.keep_at_most(0);
    }

    fn trim(&self) -> Result<()> {
        // SAFETY: the pool is alive.
        self.raw.device().visit(|| unsafe {
            call!(sys::hipDeviceSynchronize())?;
            call!(sys::hipMemPoolTrimTo(self.raw.as_raw(), 0))
        })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.free_blocks();
    }
}

impl fmt::Debug for MemoryPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "memory pool {:?} on {}", self.as_raw(), self.device())
    }
}
