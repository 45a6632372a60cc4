//! What can be put on a stream.

use super::{Access, Checker};

/// The answer of work that depends on a partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// It has finished, or given up.
    Done,
    /// A partner is not ready. Ask again later.
    Waiting,
}

pub(super) struct Attempt(pub Box<dyn FnMut() -> Step>);

pub(super) enum Body {
    Device(Box<dyn Fn(&Checker<'_>)>),
    Rendezvous(Box<dyn Fn() -> Attempt>),
    Host(std::sync::Arc<dyn Fn() + Send + Sync>),
}

/// A closure, and what it touches.
pub(crate) struct Work {
    /// The C function that made it.
    pub(super) function: &'static str,
    pub(super) accesses: Vec<Access>,
    pub(super) body: Body,
    pub(super) eager: bool,
    pub(super) any_current_device: bool,
    pub(super) any_memory: bool,
}

// SAFETY: the constructors' callers vouch that the closures can move between threads.
unsafe impl Send for Work {}
// SAFETY: closures that are not `Sync` are called only under the machine's lock.
unsafe impl Sync for Work {}
// SAFETY: as for `Work`, whose closure made it.
unsafe impl Send for Attempt {}

impl Work {
    fn with_body(accesses: Vec<Access>, body: Body) -> Self {
        Self {
            function: crate::entry::current_call().unwrap_or("the CPU device"),
            accesses,
            body,
            eager: false,
            any_current_device: false,
            any_memory: false,
        }
    }

    /// Work that calls `run`, which can rely on `accesses` being in live allocations.
    ///
    /// # Safety
    /// `run` may be called and dropped on any thread: it may capture raw pointers, but nothing
    /// else that is not `Send`. It touches no device memory beyond `accesses`.
    pub(crate) unsafe fn new(accesses: impl Into<Vec<Access>>, run: impl Fn() + 'static) -> Self {
        Self::with_body(accesses.into(), Body::Device(Box::new(move |_| run())))
    }

    /// Work that finds more addresses in device memory as it runs, such as a batch's pointers.
    ///
    /// # Safety
    /// As for [`new`](Self::new), but `run` may also touch what the [`Checker`] allows.
    pub(crate) unsafe fn indirect(
        accesses: impl Into<Vec<Access>>,
        run: impl Fn(&Checker<'_>) + 'static,
    ) -> Self {
        Self::with_body(accesses.into(), Body::Device(Box::new(run)))
    }

    /// Work that needs matching work on other streams or in other processes.
    ///
    /// `begin` is called at each submission, and so at each replay. What it returns is called
    /// once the stream gets there, and again until it is [`Step::Done`]; it must not block.
    /// While a wait is stuck, every other stream is brought to its next rendezvous too. A wait
    /// that stays stuck times out and faults the device.
    ///
    /// # Safety
    /// As for [`new`](Self::new), for both closures.
    pub(crate) unsafe fn rendezvous<F: FnMut() -> Step + 'static>(
        accesses: impl Into<Vec<Access>>,
        begin: impl Fn() -> F + 'static,
    ) -> Self {
        let begin = move || Attempt(Box::new(begin()));
        Self::with_body(accesses.into(), Body::Rendezvous(Box::new(begin)))
    }

    /// A host callback, which runs on a thread of its own with no lock held.
    pub(crate) fn host(run: impl Fn() + Send + Sync + 'static) -> Self {
        let body = Body::Host(std::sync::Arc::new(run));
        Self::with_body(Vec::new(), body).eager().on_any_device()
    }

    /// Runs it in the background although nothing waits, as a partner in another process needs.
    #[must_use]
    pub(crate) fn eager(mut self) -> Self {
        self.eager = true;
        self
    }

    /// Lets another device than the stream's be current.
    #[must_use]
    pub(crate) fn on_any_device(mut self) -> Self {
        self.any_current_device = true;
        self
    }

    /// Lets it reach every device's memory without peer access, as a copy does.
    #[must_use]
    pub(crate) fn with_any_memory(mut self) -> Self {
        self.any_memory = true;
        self
    }
}
