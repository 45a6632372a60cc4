//! Host memory that a graph owns, lent as a plain reference whose end nobody sees.
//!
//! A replay has no borrows, so it may come while such a reference lives. The reference therefore
//! points to a copy. A shared one gets a snapshot, which never changes. A mutable one gets a
//! draft, which goes to the memory just before the next use of that.
//!
//! Every use but a replay borrows the memory. So any such use shows that the reference to the
//! draft has ended, and one that writes shows that all references to snapshots have.

use std::alloc::{self, Layout};
use std::ffi::{c_int, c_void};
use std::sync::{Arc, Weak};

use crate::order::Mode;
use crate::runtime::Handle;
use crate::{Error, ErrorKind, Result};

/// Snapshots are refused once there are this many, with this many bytes between them.
const MOST_SNAPSHOTS: (usize, usize) = (8, 1 << 30);

unsafe extern "C" {
    fn memcpy(to: *mut c_void, from: *const c_void, bytes: usize) -> *mut c_void;
    fn memcmp(one: *const c_void, other: *const c_void, bytes: usize) -> c_int;
}

/// Hides which function is called. The compiler must then treat it as it does a device, which
/// may read padding, or bytes that a mutable reference covers, and gets some numbers for them.
fn opaque<F: Copy>(function: F) -> F {
    // SAFETY: it reads a local variable.
    unsafe { (&raw const function).read_volatile() }
}

/// # Safety
/// Both have `bytes`, they do not overlap, and nothing else uses `to`.
unsafe fn copy(to: *mut u8, from: *const u8, bytes: usize) {
    let memcpy = opaque(memcpy as unsafe extern "C" fn(_, _, _) -> _);
    // SAFETY: the caller's promise.
    unsafe { memcpy(to.cast(), from.cast(), bytes) };
}

/// A copy on the heap. It is no `Box`, which would claim to be the only pointer to it.
struct Block {
    start: Handle<u8>,
    layout: Layout,
}

impl Block {
    /// # Safety
    /// `from` has the size of `layout`, which is not 0.
    unsafe fn of(from: *const u8, layout: Layout) -> Result<Self> {
        // SAFETY: the size is not 0.
        let start = unsafe { alloc::alloc(layout) };
        if start.is_null() {
            let message = format!("the host has no {} bytes for a copy", layout.size());
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        // SAFETY: `start` is new, and both have that size.
        unsafe { copy(start, from, layout.size()) };
        let start = Handle::new(start);
        Ok(Self { start, layout })
    }

    /// # Safety
    /// `other` has the block's size.
    unsafe fn equals(&self, other: *const u8) -> bool {
        let memcmp = opaque(memcmp as unsafe extern "C" fn(*const c_void, _, _) -> _);
        // SAFETY: the caller's promise.
        unsafe { memcmp(self.start.get().cast(), other.cast(), self.layout.size()) == 0 }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `Block::of` allocated it with this layout.
        unsafe { alloc::dealloc(self.start.get(), self.layout) };
    }
}

/// What a mutable reference points to.
struct Draft {
    block: Block,
    /// The memory that it is a copy of. No work on that is pending until `taken` is set.
    memory: Handle<u8>,
    /// Whether any bytes are a value, so that a replay may take them while they change.
    any_bits: bool,
    /// The bytes that a replay took.
    taken: Option<Block>,
}

impl Draft {
    /// Overwrites the memory with `values`, which is `block` or a copy of it.
    fn store(&self, values: &Block) {
        // SAFETY: the memory has the size of every such block. It is idle, as `memory` says, and
        // the caller holds the history's lock, which all new work takes first.
        unsafe { copy(self.memory.get(), values.start.get(), values.layout.size()) };
    }
}

/// The graphs that own one allocation of host memory, and the copies that are lent for it.
#[derive(Default)]
pub(crate) struct Loans {
    graphs: Vec<(Weak<()>, Mode)>,
    snapshots: Vec<Block>,
    draft: Option<Draft>,
}

impl Loans {
    /// Notes a use by the graph that keeps `token` alive.
    pub(super) fn note_graph(&mut self, token: &Arc<()>, mode: Mode) {
        self.graphs.retain(|(graph, _)| graph.strong_count() > 0);
        let is_known = |(graph, known): &(Weak<()>, Mode)| {
            graph.as_ptr() == Arc::as_ptr(token) && *known == mode
        };
        if !self.graphs.iter().any(is_known) {
            self.graphs.push((Arc::downgrade(token), mode));
        }
    }

    /// Whether a living graph conflicts with an access by the host.
    pub(crate) fn conflict(&self, host: Mode) -> bool {
        (self.graphs.iter()).any(|(graph, mode)| {
            graph.strong_count() > 0 && (host == Mode::Write || *mode == Mode::Write)
        })
    }

    /// Ends the draft, before a use that borrows the memory.
    pub(super) fn settle(&mut self) -> Result<()> {
        let Some(draft) = self.draft.take() else {
            return Ok(());
        };
        let is_whole = match &draft.taken {
            // SAFETY: `taken` is a copy of the draft's block.
            Some(taken) => unsafe { taken.equals(draft.block.start.get()) },
            None => {
                draft.store(&draft.block);
                true
            }
        };
        self.snapshots.push(draft.block);
        if is_whole {
            return Ok(());
        }
        let message = "a write through as_mut_slice came after a graph's launch, and is lost";
        Err(Error::new(ErrorKind::Busy, message)
            .with_hint("call as_mut_slice again after each launch"))
    }

    /// Frees the snapshots, at a use that borrows the memory mutably.
    pub(crate) fn end_snapshots(&mut self) {
        self.snapshots.clear();
    }

    /// Gives the memory the draft's bytes, if this is the first replay since that was lent.
    pub(super) fn before_replay(&mut self) -> Result<()> {
        let Some(draft) = self.draft.as_mut().filter(|draft| draft.taken.is_none()) else {
            return Ok(());
        };
        if !draft.any_bits {
            let message = "the graph uses memory that as_mut_slice may still be lending, \
                whose elements are not plain numbers";
            return Err(Error::new(ErrorKind::Busy, message)
                .with_hint("call as_slice before the launch, to show that the loan has ended"));
        }
        // SAFETY: the source is a block with this layout.
        let taken = unsafe { Block::of(draft.block.start.get(), draft.block.layout) }?;
        draft.store(&taken);
        draft.taken = Some(taken);
        Ok(())
    }

    /// A copy of `memory` that stays as it is until [`Self::end_snapshots`].
    ///
    /// # Safety
    /// `memory` has the size of `layout`, which is not 0, and no work writes it now.
    pub(crate) unsafe fn snapshot(&mut self, memory: *mut u8, layout: Layout) -> Result<*mut u8> {
        // SAFETY: with the same layout, `memory` has the block's size.
        let is_current = |last: &&Block| last.layout == layout && unsafe { last.equals(memory) };
        if let Some(last) = self.snapshots.last().filter(is_current) {
            return Ok(last.start.get());
        }
        let count = self.snapshots.len();
        let each = layout.size() + size_of::<Block>();
        if count >= MOST_SNAPSHOTS.0 && count.saturating_mul(each) >= MOST_SNAPSHOTS.1 {
            let message = format_args!(
                "as_slice has lent {count} snapshots of {} bytes that a graph writes, \
                and any of them may still be in use",
                layout.size()
            );
            return Err(Error::new(ErrorKind::OutOfMemory, message)
                .with_hint("call as_mut_ptr or as_mut_slice now and then, which frees them"));
        }
        // SAFETY: the caller's promise.
        let block = unsafe { Block::of(memory, layout) }?;
        let start = block.start.get();
        self.snapshots.push(block);
        Ok(start)
    }

    /// A copy of `memory` for the host to change, until the next [`Self::settle`].
    ///
    /// # Safety
    /// `memory` is this allocation's, and has the size of `layout`, which is not 0. No work on it
    /// is pending, and there is no draft.
    pub(crate) unsafe fn draft(
        &mut self,
        memory: *mut u8,
        layout: Layout,
        any_bits: bool,
    ) -> Result<*mut u8> {
        // SAFETY: the caller's promise.
        let block = unsafe { Block::of(memory, layout) }?;
        let start = block.start.get();
        self.draft = Some(Draft {
            block,
            memory: Handle::new(memory),
            any_bits,
            taken: None,
        });
        Ok(start)
    }
}
