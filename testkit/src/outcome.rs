//! How a test ends.

use std::fmt;

use rocm_core::ErrorKind;

/// What a test returns.
pub type Outcome = Result<(), Failure>;

/// Why a test did not pass. `?` makes one of any error, and `.into()` of any message.
pub struct Failure(pub(crate) Stop);

pub(crate) enum Stop {
    Failed(String),
    Skipped(String),
}

impl<E: fmt::Display> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(Stop::Failed(error.to_string()))
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Stop::Failed(message) => f.write_str(message),
            Stop::Skipped(reason) => write!(f, "skipped: {reason}"),
        }
    }
}

/// Ends a test as skipped. The skip list must allow it with a `may-skip` line.
///
/// # Errors
/// Always: return it, or pass it up with `?`.
pub fn skip<T>(reason: impl fmt::Display) -> Result<T, Failure> {
    Err(Failure(Stop::Skipped(reason.to_string())))
}

/// Asserts that `result` is an error of `kind` with all of `words` in its message or hint.
#[track_caller]
pub fn assert_error<T>(result: rocm_core::Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else {
        panic!("expected an error of kind {kind:?}, but the call succeeded");
    };
    let (found, text) = (error.kind(), error.to_string());
    assert!(found == kind, "expected {kind:?}, found {found:?}: {text}");
    for word in words {
        assert!(text.contains(word), "{word:?} is missing from: {text}");
    }
}
