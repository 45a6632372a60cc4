//! Host memory for wrappers whose signatures give a plain reference, and no guard.

use std::alloc::Layout;

use crate::order::{Access, Mode};
use crate::{Result, Slice};

/// What the host wants with memory that [`lend`] gives it.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// A raw pointer to read through. It is to the memory itself.
    Address,
    /// A raw pointer to write through, from a mutable borrow. It is to the memory itself.
    AddressMut,
    /// A shared reference.
    Read,
    /// A shared reference, to memory that work may write though it declares only a read.
    ReadAfterAll,
    /// A mutable reference, from a mutable borrow.
    Write {
        /// Whether any bytes are a value. If not, a replay is refused until the next other use.
        any_bits: bool,
    },
}

/// Waits for the work that conflicts with `purpose`, and gives the address of the bytes. For a
/// reference to memory that a living graph could race, that is the address of a copy. It stays
/// valid for as long as the borrow that `bytes` came from.
///
/// # Errors
/// During graph capture, if the work failed, or if there is no room for the copy.
///
/// # Safety
/// `bytes` is a whole allocation of pinned or managed memory, with the size of `layout`. It came
/// from a mutable borrow if `purpose` says so.
pub unsafe fn lend(bytes: Slice<'_, u8>, layout: Layout, purpose: Purpose) -> Result<*mut u8> {
    let mode = match purpose {
        Purpose::Address | Purpose::Read => Mode::Read,
        Purpose::AddressMut | Purpose::ReadAfterAll | Purpose::Write { .. } => Mode::Write,
    };
    let memory = bytes.host_address();
    let access = bytes.tracker().host_access(&Access::whole(mode))?;
    let copy = access.with_loans(|loans| {
        if matches!(purpose, Purpose::AddressMut | Purpose::Write { .. }) {
            loans.end_snapshots();
        }
        match purpose {
            _ if bytes.is_empty() || !loans.conflict(mode) => Ok(memory),
            Purpose::Address | Purpose::AddressMut => Ok(memory),
            // SAFETY: `access` has waited for the writers, and keeps replays out.
            Purpose::Read | Purpose::ReadAfterAll => unsafe { loans.snapshot(memory, layout) },
            // SAFETY: `access` has ended the last draft and waited for all work, and keeps
            // replays out. The mutable borrow keeps other work out.
            Purpose::Write { any_bits } => unsafe { loans.draft(memory, layout, any_bits) },
        }
    });
    copy.unwrap_or(Ok(memory))
}
