//! Counting heap allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static LARGEST: AtomicUsize = AtomicUsize::new(usize::MAX);

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

/// The system's allocator, with counts.
///
/// ```standalone_crate
/// use testkit::CountingAllocator;
///
/// #[global_allocator]
/// static ALLOCATOR: CountingAllocator = CountingAllocator;
///
/// let (count, bytes) = (CountingAllocator::allocations(), CountingAllocator::live_bytes());
/// let block = std::hint::black_box(vec![0u8; 1000]);
/// assert_eq!(CountingAllocator::allocations(), count + 1);
/// assert_eq!(CountingAllocator::live_bytes(), bytes + 1000);
/// drop(block);
/// assert_eq!(CountingAllocator::live_bytes(), bytes);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct CountingAllocator;

impl CountingAllocator {
    /// How often this thread has allocated or reallocated, outside the CPU device's C functions.
    ///
    /// # Panics
    /// If this is not the global allocator.
    pub fn allocations() -> u64 {
        Self::live_bytes();
        ALLOCATIONS.get()
    }

    /// The bytes that the whole process holds. A test that reads it should be isolated.
    ///
    /// # Panics
    /// If this is not the global allocator.
    pub fn live_bytes() -> usize {
        let bytes = LIVE_BYTES.load(Relaxed);
        if bytes == 0 {
            let _probe = std::hint::black_box(Box::new(0u8));
            assert!(
                LIVE_BYTES.load(Relaxed) > 0,
                "CountingAllocator is not the #[global_allocator]"
            );
        }
        bytes
    }

    /// Makes every later allocation of more than `bytes` fail. A test that calls it should be
    /// isolated.
    ///
    /// # Panics
    /// If this is not the global allocator.
    pub fn refuse_above(bytes: usize) {
        Self::live_bytes();
        LARGEST.store(bytes, Relaxed);
    }
}

fn count(allocate: impl FnOnce() -> *mut u8, size: usize, replaced: usize) -> *mut u8 {
    if size > LARGEST.load(Relaxed) {
        return std::ptr::null_mut();
    }
    let block = allocate();
    if !block.is_null() {
        ALLOCATIONS.set(ALLOCATIONS.get() + u64::from(rocm_cpu::current_call().is_none()));
        LIVE_BYTES.fetch_add(size.wrapping_sub(replaced), Relaxed);
    }
    block
}

// SAFETY: every request fails with null or goes unchanged to the system's allocator, and counting
// does not allocate.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract.
        count(|| unsafe { System.alloc(layout) }, layout.size(), 0)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract.
        count(|| unsafe { System.alloc_zeroed(layout) }, layout.size(), 0)
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps this method's contract, and `System` made the block.
        count(
            || unsafe { System.realloc(block, layout, size) },
            size,
            layout.size(),
        )
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller keeps this method's contract, and `System` made the block.
        unsafe { System.dealloc(block, layout) }
    }
}
