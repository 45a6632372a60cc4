//! The device memory that a bare address may stand for.
//!
//! A `DevicePtr` of another crate can give any number. It reaches only what is listed here, so
//! never the host's memory, freed memory, or what a library keeps to itself.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use hip::Buffer;
use hip::interop::alias;

use super::element::ElementType;
use crate::driver::result;
use crate::driver::sys::CUdeviceptr;
use crate::lock;

/// The slices whose address has been given out, and the allocations of `result`.
static LISTED: Mutex<BTreeMap<CUdeviceptr, (Buffer<u8>, ElementType)>> =
    Mutex::new(BTreeMap::new());

/// The buffers of leaked slices. They are kept because their memory may belong to a pool or a
/// graph, and must go back there.
static LEAKED: Mutex<BTreeMap<CUdeviceptr, Buffer<u8>>> = Mutex::new(BTreeMap::new());

/// The memory of a slice.
#[derive(Debug)]
pub(super) struct Memory {
    /// The buffer may be longer than the slice's elements.
    pub(super) bytes: Buffer<u8>,
    element: fn() -> ElementType,
    listing: OnceLock<Option<Listing>>,
}

/// An entry of [`LISTED`], which its drop removes.
#[derive(Debug)]
struct Listing(CUdeviceptr);

impl Drop for Listing {
    fn drop(&mut self) {
        unlist(self.0);
    }
}

fn list(bytes: Buffer<u8>, element: ElementType) -> CUdeviceptr {
    let address = result::address(bytes.as_raw());
    let replaced = lock(&LISTED).insert(address, (bytes, element));
    // Dropping a buffer may wait for the device, so it happens after the lock is released.
    drop(replaced);
    address
}

fn unlist(address: CUdeviceptr) {
    let removed = lock(&LISTED).remove(&address);
    drop(removed);
}

impl Memory {
    pub(super) fn new<T>(bytes: Buffer<u8>) -> Self {
        Self {
            bytes,
            element: ElementType::of::<T>,
            listing: OnceLock::new(),
        }
    }

    /// Adds this memory to [`LISTED`] until it is dropped. It stays out if a use without a borrow
    /// could leave an invalid element, or change what a reference on the host points to.
    pub(super) fn list(&self) {
        self.listing.get_or_init(|| {
            let (bytes, element) = (self.bytes.as_slice(), (self.element)());
            let is_fit = element.survives_races() && !bytes.is_on_host() && !bytes.is_empty();
            // SAFETY: `LISTED` only stores the alias. It is used through `find`, whose caller
            // promises to keep the elements valid.
            is_fit.then(|| Listing(list(unsafe { alias(bytes) }, element)))
        });
    }

    /// Keeps this memory out of [`LISTED`], since it may be the host's, or be freed by its former
    /// owner.
    pub(super) fn never_list(&self) {
        self.listing.get_or_init(|| None);
    }

    /// Keeps this memory allocated, and its entry in [`LISTED`], until [`reclaim`].
    pub(super) fn leak(self) {
        std::mem::forget(self.listing);
        let address = result::address(self.bytes.as_raw());
        // A buffer that this replaces has the same address, so dropping it would free this memory.
        std::mem::forget(lock(&LEAKED).insert(address, self.bytes));
    }
}

/// Lists an allocation of `result` as bytes, until [`reclaim`].
pub(in crate::driver) fn list_raw(bytes: Buffer<u8>) {
    list(bytes, ElementType::of::<u8>());
}

/// Whether a listed allocation starts at `address`.
pub(super) fn is_listed(address: CUdeviceptr) -> bool {
    lock(&LISTED).contains_key(&address)
}

/// Forgets the allocation at `address`, and gives its owner if that was leaked.
pub(in crate::driver) fn reclaim(address: CUdeviceptr) -> Option<Buffer<u8>> {
    unlist(address);
    lock(&LEAKED).remove(&address)
}

/// The listed allocation that holds `address`, and the type of its elements.
///
/// # Safety
/// The buffer is an alias with no borrow, so other work may race with it. The caller uses it only
/// for work on a device, and that work writes only valid values of the returned type.
pub(super) unsafe fn find(address: CUdeviceptr) -> Option<(Buffer<u8>, ElementType)> {
    let listed = lock(&LISTED);
    let (start, (bytes, element)) = listed.range(..=address).next_back()?;
    // SAFETY: the host has no reference to listed memory, and its elements survive races.
    (address - start < bytes.len() as u64).then(|| (unsafe { alias(bytes.as_slice()) }, *element))
}
