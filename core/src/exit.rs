//! Letting the process exit without tearing a vendor library down under a call.
//!
//! Each thread counts its vendor calls in progress. An exit refuses new calls and waits for the
//! other threads' counts to reach zero, and then for the devices, before the libraries' own exit
//! handlers run. If a call or a device's work does not end, those handlers are skipped.

use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering, compiler_fence};
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, Result};

/// How long an exit waits in all.
const TIMEOUT: Duration = Duration::from_secs(2);

static EXITING: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Whether the process has begun to exit. From then on nothing may call a vendor.
#[inline]
pub fn is_exiting() -> bool {
    EXITING.load(Ordering::Acquire)
}

/// Makes an exit stop and await vendor calls before any handler that is registered so far runs.
///
/// Handlers run last to first, so call it once after a library has initialised itself.
pub fn watch_exit() {
    atexit(begin_exit);
}

/// As [`watch_exit`], and runs `handler` after vendor calls have ended, but before the exit
/// handlers that were registered earlier.
pub fn watch_exit_with(handler: extern "C" fn()) {
    atexit(handler);
    watch_exit();
}

/// Gives a job that waits for the devices, or `None` if they are known to be idle.
type Drain = fn() -> Option<Box<dyn FnOnce() + Send>>;

static DRAIN: OnceLock<Drain> = OnceLock::new();

/// As [`watch_exit`], and makes an exit wait for the job of `drain` too, on a thread of its own.
/// HIP's exit handlers unmap the code and memory of kernels that are still running.
pub fn watch_exit_draining(drain: Drain) {
    DRAIN.get_or_init(|| drain);
    watch_exit();
}

/// One thread's count of calls in progress. Counters form a list that only grows, which an exit
/// can walk with no lock. Each has its cache line to itself.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Counter {
    calls: AtomicUsize,
    is_taken: AtomicBool,
    next: OnceLock<Box<Counter>>,
}

static FIRST: OnceLock<Box<Counter>> = OnceLock::new();

/// Gives the thread's counter back when the thread ends.
struct Owner;

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(counter) = OWN.take() {
            counter.is_taken.store(false, Ordering::Release);
        }
    }
}

thread_local! {
    static OWN: Cell<Option<&'static Counter>> = const { Cell::new(None) };
    static OWNER: Owner = const { Owner };
}

#[cold]
fn take_counter() -> &'static Counter {
    let mut counter = FIRST.get_or_init(Box::default);
    while counter.is_taken.swap(true, Ordering::SeqCst) {
        counter = counter.next.get_or_init(Box::default);
    }
    OWN.set(Some(counter));
    // A thread that is past this destructor keeps the counter for good.
    let _ = OWNER.try_with(|_| ());
    counter
}

/// A call into a vendor library, which an exit waits for. It ends when this is dropped.
#[derive(Debug)]
#[must_use]
pub struct VendorCall(&'static Counter, PhantomData<*const ()>);

impl VendorCall {
    /// Begins one on this thread. Calls inside another are never refused, so a sequence that must
    /// not stop halfway holds one throughout.
    ///
    /// # Errors
    /// If the process is exiting.
    #[inline]
    pub fn begin() -> Result<Self> {
        let call = Self(OWN.get().unwrap_or_else(take_counter), PhantomData);
        call.add(1);
        // The count must be stored before `EXITING` is loaded, or an exit could miss this call.
        // This fence stops the compiler from swapping the two. The processor may still delay the
        // store, so `begin_exit` sleeps before it reads the counts, and a call needs no locked
        // instruction.
        compiler_fence(Ordering::SeqCst);
        let is_outermost = || call.0.calls.load(Ordering::Relaxed) == 1;
        match is_exiting() && is_outermost() {
            true => Err(refusal()),
            false => Ok(call),
        }
    }

    /// Only the counter's own thread writes it, so a load and a store will do.
    #[inline]
    fn add(&self, change: isize) {
        let calls = self.0.calls.load(Ordering::Relaxed);
        (self.0.calls).store(calls.wrapping_add_signed(change), Ordering::Release);
    }
}

impl Drop for VendorCall {
    #[inline]
    fn drop(&mut self) {
        self.add(-1);
    }
}

#[cold]
fn refusal() -> Error {
    Error::new(ErrorKind::Busy, "the process is exiting")
}

extern "C" fn begin_exit() {
    if EXITING.swap(true, Ordering::SeqCst) {
        return;
    }
    let is_other = |counter: &&Counter| OWN.get().is_none_or(|own| !std::ptr::eq(own, *counter));
    let others = || {
        let all = std::iter::successors(FIRST.get(), |counter| counter.next.get());
        all.map(Box::as_ref).filter(is_other)
    };
    let start = Instant::now();
    let wait_until = |is_done: &dyn Fn() -> bool| loop {
        // A thread that saw `EXITING` unset has already issued the store of its count, and a
        // processor delays a store for far less than this sleep.
        std::thread::sleep(Duration::from_millis(1));
        match is_done() {
            false if start.elapsed() < TIMEOUT => {}
            is_done => return is_done,
        }
    };
    let calls_have_ended = !others().any(|it| it.is_taken.load(Ordering::SeqCst))
        || wait_until(&|| others().all(|it| it.calls.load(Ordering::Acquire) == 0));
    let is_idle = calls_have_ended
        && DRAIN.get().and_then(|drain| drain()).is_none_or(|job| {
            let helper = std::thread::Builder::new().spawn(job);
            helper.is_ok_and(|it| wait_until(&|| it.is_finished()) && it.join().is_ok())
        });
    if !is_idle {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        glibc::skip_remaining_handlers();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    unsafe extern "C" {
        safe fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
        safe fn _exit(status: c_int) -> !;
        fn fflush(file: *mut c_void) -> c_int;
    }

    /// Ends the exit in progress at its next handler, with the status that it was given.
    pub(super) fn skip_remaining_handlers() {
        extern "C" fn leave(status: c_int, _: *mut c_void) {
            // SAFETY: `fflush` takes a null pointer, and then flushes every stream.
            unsafe { fflush(null_mut()) };
            _exit(status)
        }
        on_exit(leave, null_mut());
    }

    /// ROCm's libraries register more exit handlers whenever they first use a static object, even
    /// during the call that is to be awaited, so no handler of ours is sure to come first. But
    /// `exit` destroys its own thread's thread-locals before it runs any handler.
    struct MainThread;

    impl Drop for MainThread {
        fn drop(&mut self) {
            // In a plug-in, this belongs to the thread that loaded it, which may end before the
            // process does.
            let is_main = || {
                let thread = std::fs::read_link("/proc/thread-self");
                thread.is_ok_and(|it| it.ends_with(format!("task/{}", std::process::id())))
            };
            if super::FIRST.get().is_some() && is_main() {
                super::begin_exit();
            }
        }
    }

    #[used]
    // SAFETY: the section holds pointers to functions, which run as the program is loaded.
    #[unsafe(link_section = ".init_array")]
    static WATCH_MAIN_THREAD: extern "C" fn() = {
        extern "C" fn watch() {
            thread_local!(static MAIN: MainThread = const { MainThread });
            MAIN.with(|_| ());
        }
        watch
    };
}
