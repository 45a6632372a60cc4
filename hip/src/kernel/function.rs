//! Kernels with a Rust signature.

use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use super::{Arguments, LaunchConfig, ParameterKind, RawFunction, Signature};
use crate::order::Event;
use crate::queue::guards::refuse_during_capture;
use crate::queue::{HipEvent, RawEvent};
use crate::runtime::output;
use crate::{Error, ErrorKind, Result, Stream, call};

/// A kernel whose parameters agree with the [`Signature`] `S`; see
/// [`Module::function`](super::Module::function).
///
/// An output must be borrowed mutably, so it cannot also be an input. Each argument's elements must
/// be those of the signature.
pub struct Function<S> {
    raw: RawFunction,
    signature: PhantomData<fn(S)>,
}

impl<S: Signature> Function<S> {
    pub(super) fn new(raw: RawFunction) -> Result<Self> {
        let claimed = S::PARAMETERS;
        let actual = if raw.is_described() {
            raw.parameters()
        } else {
            claimed
        };
        let differs = |&index: &usize| {
            let (actual, claimed) = (actual[index], claimed[index]);
            actual.size != claimed.size
                || (actual.kind != claimed.kind && actual.kind != ParameterKind::Other)
        };
        let why = if actual.len() != claimed.len() {
            format!("it has {} parameters, not {}", actual.len(), claimed.len())
        } else if let Some(index) = (0..actual.len()).find(differs) {
            let (number, actual, claimed) = (index + 1, actual[index], claimed[index]);
            format!("parameter {number} has the kind {actual}, not {claimed}")
        } else {
            let signature = PhantomData;
            return Ok(Self { raw, signature });
        };
        let message = format_args!("the signature does not fit the kernel {raw:?}: {why}");
        Err(Error::new(ErrorKind::InvalidArgument, message)
            .with_hint("write In<T> or Out<T> for a pointer, and a type of equal size for a value"))
    }

    /// The same kernel without its signature, which has its attributes and occupancy.
    pub fn untyped(&self) -> &RawFunction {
        &self.raw
    }

    /// The C handle, valid while this lives.
    pub fn as_raw(&self) -> crate::sys::hipFunction_t {
        self.raw.as_raw()
    }

    /// Queues the kernel on `stream`, after the work that conflicts with its arguments.
    ///
    /// # Errors
    /// If `config` is past the limits, or the module or an argument is on another device.
    ///
    /// # Safety
    /// With this `config` and these arguments the kernel has no undefined behaviour. It stays
    /// within its arguments, and writes to none that is [`In`](super::In). If it is not
    /// [described](RawFunction::is_described), its parameters are those of `S`.
    #[doc(alias = "hipModuleLaunchKernel")]
    #[inline]
    pub unsafe fn launch<'a>(
        &self,
        stream: &'a Stream,
        config: LaunchConfig,
        arguments: impl Arguments<'a, S>,
    ) -> Result<()> {
        arguments.pass(&mut stream.submit()?, |work, values| {
            // SAFETY: the values fit the parameters, and their memory is declared to `work`; the
            // caller vouches for the kernel.
            unsafe { self.raw.launch(work, &config, values) }
        })
    }

    /// Launches the kernel, waits for it, and says how long it ran by the device's own clock.
    ///
    /// # Errors
    /// Those of [`Self::launch`]; during graph capture; if `config` is empty or cooperative.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    #[doc(alias = "hipExtModuleLaunchKernel")]
    pub unsafe fn time<'a>(
        &self,
        stream: &'a Stream,
        config: LaunchConfig,
        arguments: impl Arguments<'a, S>,
    ) -> Result<Duration> {
        refuse_during_capture("Function::time")?;
        let event =
            || RawEvent::new(stream.device(), hip_sys::hipEventDefault, None).map(HipEvent::new);
        let events = [event()?, event()?];
        let [start, stop] = events.each_ref().map(HipEvent::raw);
        arguments.pass(&mut stream.submit()?, |work, values| {
            // SAFETY: as in `launch`, and the events are alive.
            unsafe {
                self.raw
                    .launch_between(work, &config, values, [start, stop])
            }
        })?;
        events[1].synchronize()?;
        // SAFETY: the events are alive, and on success the call has written its one output.
        let millis =
            unsafe { output(|out| call!(hip_sys::hipEventElapsedTime(out, start, stop))) }?;
        Ok(Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
    }
}

impl<S> Clone for Function<S> {
    fn clone(&self) -> Self {
        Self {
            raw: self.raw.clone(),
            signature: PhantomData,
        }
    }
}

impl<S> fmt::Debug for Function<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}
