//! Points in a stream's work.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hip_sys as sys;

use crate::order::{Event as _, Queue};
use crate::queue::guards::refuse_during_capture;
use crate::queue::{Mark, Timeline, poison};
use crate::runtime::output;
use crate::{Device, Error, ErrorKind, Result, call};

/// A point in a stream's work, from [`Stream::record`](crate::Stream::record). It may outlive the
/// stream.
///
/// ```
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// let start = stream.record()?;
/// let buffer = stream.zeros::<f32>(1 << 10)?;
/// let took = stream.record()?.duration_since(&start)?;
/// println!("{} elements in {took:?}", buffer.len());
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[doc(alias = "hipEvent_t")]
pub struct Event {
    pub(crate) timeline: Arc<Timeline>,
    pub(crate) mark: Mark,
}

impl Event {
    /// The device of its stream.
    pub fn device(&self) -> Device {
        self.timeline.queue.device
    }

    /// The HIP event, valid while a clone lives. C code may wait for it, but not record it.
    pub fn as_raw(&self) -> sys::hipEvent_t {
        self.mark.event.raw()
    }

    pub(crate) fn check_observable(&self, what: &str) -> Result<()> {
        if self.timeline.queue.is_captured() {
            let message =
                format_args!("{what}: an event recorded during graph capture never happens");
            return Err(Error::new(ErrorKind::Capture, message)
                .with_hint("record one on the stream after the replay"));
        }
        refuse_during_capture(what)
    }

    /// Whether the work before it is done. If another thread waits for it, the answer may be no
    /// until that one has woken.
    ///
    /// # Errors
    /// During graph capture, if it was recorded in one, or if the work failed.
    #[doc(alias = "hipEventQuery")]
    pub fn is_done(&self) -> Result<bool> {
        self.check_observable("Event::is_done")?;
        let done = self.mark.event.is_done()?;
        if done {
            self.timeline.complete(self.mark.ticket);
        }
        poison::check().map(|()| done)
    }

    /// Blocks until the work before it is done.
    ///
    /// # Errors
    /// During graph capture, if it was recorded in one, or if the work failed.
    #[doc(alias = "hipEventSynchronize")]
    pub fn synchronize(&self) -> Result<()> {
        self.check_observable("Event::synchronize")?;
        self.mark.event.synchronize()?;
        self.timeline.complete(self.mark.ticket);
        poison::check()
    }

    /// Waits for both events, and gives the device time from `earlier` to this one, or zero if
    /// this one came first.
    ///
    /// # Errors
    /// If they are of different devices, and as for [`Self::synchronize`].
    #[doc(alias = "hipEventElapsedTime")]
    pub fn duration_since(&self, earlier: &Self) -> Result<Duration> {
        if self.device() != earlier.device() {
            let message = format_args!(
                "cannot time from an event on {} to one on {}",
                earlier.device(),
                self.device()
            );
            return Err(Error::new(ErrorKind::WrongDevice, message));
        }
        earlier.synchronize()?;
        self.synchronize()?;
        // SAFETY: both events are alive, and on success the call has written its output.
        let milliseconds = unsafe {
            output(|out| {
                call!(sys::hipEventElapsedTime(
                    out,
                    earlier.as_raw(),
                    self.as_raw()
                ))
            })
        }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "event {:?} on {}", self.as_raw(), self.device())
    }
}
