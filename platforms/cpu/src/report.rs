//! What the checker found.

use std::fmt;
use std::io::Write;
use std::sync::Mutex;

use crate::lock;

/// Reports beyond this many are dropped until the earlier ones are taken.
const MAX_REPORTS: usize = 1000;

static REPORTS: Mutex<Vec<Report>> = Mutex::new(Vec::new());

/// The kind of mistake that a [`Report`] describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReportKind {
    /// An access reaches outside its allocation, or is in none.
    OutOfRange,
    /// Memory was used after it was freed, or a handle after it was destroyed.
    UseAfterFree,
    /// Something was freed or destroyed that queued work still needs.
    FreedInUse,
    /// Something was freed or destroyed twice.
    DoubleFree,
    /// Two accesses share a byte, one of them writes, and nothing orders them.
    Race,
    /// Memory, a stream, an event or a handle was used on a device that it does not belong to.
    WrongDevice,
    /// Something has not been freed or destroyed; see [`leaks`](crate::leaks).
    Leak,
    /// A wait made no progress in time; see [`set_timeout`](crate::set_timeout).
    Deadlock,
    /// Another rule of the C interface was broken, as by a HIP call from a host callback.
    Misuse,
    /// The CPU device itself, or a hook, panicked.
    Internal,
}

/// One mistake in a program's use of the C interface.
#[derive(Clone, PartialEq, Eq)]
pub struct Report {
    kind: ReportKind,
    message: String,
}

impl Report {
    pub(crate) fn new(kind: ReportKind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { kind, message }
    }

    /// The kind of mistake.
    pub fn kind(&self) -> ReportKind {
        self.kind
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Removes and returns the process's reports so far, oldest first, 1000 at most.
///
/// Each was also printed to standard error when it was made.
pub fn take_reports() -> Vec<Report> {
    std::mem::take(&mut lock(&REPORTS))
}

/// Records and prints a mistake made by the C function that this thread is in.
#[cold]
pub(crate) fn report(kind: ReportKind, message: impl fmt::Display) {
    let mut reports = lock(&REPORTS);
    if reports.len() < MAX_REPORTS {
        let report = match crate::entry::current_call() {
            Some(call) => Report::new(kind, format_args!("in {call}: {message}")),
            None => Report::new(kind, message),
        };
        // A closed standard error must not panic here, and the report is kept anyway.
        let _ = writeln!(std::io::stderr(), "rocm-cpu: {report}");
        reports.push(report);
    }
}
