//! Points in a stream's work.

use std::sync::{Arc, Mutex};

use hip::{ErrorKind, Event};

use super::{CudaContext, CudaStream};
use crate::driver::result::{DriverError, Result};
use crate::driver::sys::{self, CUresult};
use crate::lock;
use crate::status::Status;
use crate::status::WithStatus;
use crate::status::invalid;

/// A point in a stream's work, which each [`record`](Self::record) moves.
#[derive(Debug)]
pub struct CudaEvent {
    context: Arc<CudaContext>,
    latest: Mutex<Option<Event>>,
}

impl CudaContext {
    /// Creates an event that has not been recorded. Any event can time, and waits by blocking.
    pub fn new_event(self: &Arc<Self>, _flags: Option<sys::CUevent_flags>) -> Result<CudaEvent> {
        Ok(CudaEvent {
            context: Arc::clone(self),
            latest: Mutex::default(),
        })
    }
}

fn explain(error: hip::Error) -> DriverError {
    match error.kind() {
        ErrorKind::Capture => DriverError::new(CUresult::CUDA_ERROR_CAPTURED_EVENT, error),
        _ => DriverError::of(error),
    }
}

impl CudaEvent {
    /// The same point as an event of the `hip` crate.
    pub fn from_hip(event: Event) -> Result<Self> {
        let context = CudaContext::new(event.device().ordinal())?;
        Ok(Self {
            context,
            latest: Mutex::new(Some(event)),
        })
    }

    /// Its latest record in the `hip` crate.
    pub fn to_hip(&self) -> Option<Event> {
        lock(&self.latest).clone()
    }

    /// The HIP event of its latest record, valid until the next, or null before the first.
    pub fn cu_event(&self) -> sys::CUevent {
        self.to_hip()
            .map_or(std::ptr::null_mut(), |event| event.as_raw())
    }

    /// Its context.
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.context
    }

    /// Moves it to the point that `stream` has reached.
    pub fn record(&self, stream: &CudaStream) -> Result {
        let (own, other) = (self.context.as_hip(), stream.context().as_hip());
        if own != other {
            let message = format_args!("the event is of {own}, and the stream of {other}");
            return Err(hip::Error::new(ErrorKind::WrongDevice, message)).status();
        }
        *lock(&self.latest) = Some(stream.checked()?.record().status()?);
        Ok(())
    }

    /// Blocks until the work before it is done.
    pub fn synchronize(&self) -> Result {
        self.to_hip()
            .map_or(Ok(()), |event| event.synchronize())
            .map_err(explain)
    }

    /// Waits for both events, and gives the time to `end`, which is negative if that came first.
    pub fn elapsed_ms(&self, end: &Self) -> Result<f32> {
        let (Some(start), Some(end)) = (self.to_hip(), end.to_hip()) else {
            let cause = invalid("an event that has not been recorded cannot be timed");
            return Err(DriverError::new(CUresult::CUDA_ERROR_INVALID_HANDLE, cause));
        };
        let forward = end.duration_since(&start).map_err(explain)?;
        let seconds = match forward.is_zero() {
            true => 0.0 - start.duration_since(&end).status()?.as_secs_f32(),
            false => forward.as_secs_f32(),
        };
        Ok(seconds * 1e3)
    }

    /// Whether the work before it is done.
    pub fn try_is_complete(&self) -> Result<bool> {
        self.to_hip()
            .map_or(Ok(true), |event| event.is_done())
            .map_err(explain)
    }

    /// As [`Self::try_is_complete`], but false for an error.
    pub fn is_complete(&self) -> bool {
        self.try_is_complete() == Ok(true)
    }
}
