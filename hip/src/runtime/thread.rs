//! Whether the calling thread may call a vendor library.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rocm_core::{Error, ErrorKind, Result, VendorCall};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Fresh,
    Ready,
    InCallback,
    /// HIP's own thread-local state may be gone.
    Ending,
}

/// Made after HIP's thread-local state, and so destroyed before it.
struct Sentinel;

impl Drop for Sentinel {
    fn drop(&mut self) {
        STATE.set(State::Ending);
    }
}

thread_local! {
    static STATE: Cell<State> = const { Cell::new(State::Fresh) };
    static SENTINEL: Sentinel = const { Sentinel };
}

/// Fails where a vendor call is forbidden.
#[inline]
pub(crate) fn enter() -> Result<()> {
    if STATE.get() == State::Ready {
        Ok(())
    } else {
        enter_slowly()
    }
}

#[cold]
fn enter_slowly() -> Result<()> {
    let _call = VendorCall::begin()?;
    match STATE.get() {
        State::Ready => Ok(()),
        State::Fresh => {
            crate::runtime::register_platforms();
            let peek = hip_sys::hipPeekAtLastError.get()?;
            // SAFETY: it takes no arguments. Any HIP call makes HIP's thread-local state.
            let _ = unsafe { peek() };
            SENTINEL.with(|_| ());
            STATE.set(State::Ready);
            Ok(())
        }
        State::InCallback => Err(Error::new(
            ErrorKind::Unsupported,
            "a host callback may not call HIP",
        )
        .with_hint("send the work to another thread")),
        State::Ending => Err(Error::new(
            ErrorKind::Unsupported,
            "HIP cannot be called from a thread-local destructor",
        )),
    }
}

/// Whether a destructor may call a vendor here.
pub(crate) fn may_call() -> bool {
    matches!(STATE.get(), State::Fresh | State::Ready)
}

/// Runs `work`, which calls a vendor library that recurses deeply, on a stack of `bytes`.
pub(crate) fn with_stack<R: Send>(
    bytes: usize,
    work: impl FnOnce() -> Result<R> + Send,
) -> Result<R> {
    enter()?;
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(bytes);
        let helper = builder.spawn_scoped(scope, work).map_err(|cause| {
            Error::caused_by(ErrorKind::Io, cause).context("starting a thread with a large stack")
        })?;
        helper.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

/// Runs a host callback, during which vendor calls are refused.
pub(crate) fn as_callback(callback: impl FnOnce()) {
    let before = STATE.replace(State::InCallback);
    contain_panic(callback);
    STATE.set(before);
}

/// Runs a user's code whose panic has nobody to go to. The panic hook has reported it.
pub(crate) fn contain_panic(work: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(work)) {
        // The payload's destructor may panic too.
        catch_unwind(AssertUnwindSafe(|| drop(payload))).unwrap_or_else(std::mem::forget);
    }
}
