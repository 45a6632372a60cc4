//! Awaiting device work, on any executor.

mod waiter;

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use hip_sys as sys;

use crate::queue::guards;
use crate::sync::{Mutex, Rank};

use crate::transfer::{unpack, without_repeats};
use crate::{Element, Event, Order, Result, Stream, Strided, TensorView};

/// The result of device work, as a future. It needs no particular executor, and nothing spins.
///
/// The work goes on whether the future is polled, dropped or forgotten. A device fault resolves
/// it with an error.
///
/// ```
/// async fn round_trip(stream: &hip::Stream) -> hip::Result<Vec<f32>> {
///     let ones = stream.full(1024, 1.0f32)?;
///     stream.await?;
///     stream.download_async(&ones).await
/// }
/// ```
#[must_use = "the work goes on, but only awaiting tells when it is done"]
pub struct Pending<T>(Arc<Mutex<Slot<T>>>);

struct Slot<T> {
    result: Option<Result<T>>,
    waker: Option<Waker>,
}

impl<T: Send + 'static> Pending<T> {
    /// Resolves to `finish(&state)` once the event has happened. `state` is dropped later, and
    /// not on the executor's thread, where a free could block.
    fn after<S: Send + 'static>(start: Result<(Event, S)>, finish: fn(&S) -> Result<T>) -> Self {
        let slot = Arc::new(Mutex::new(
            Rank::Table,
            Slot {
                result: None,
                waker: None,
            },
        ));
        let resolved = Arc::clone(&slot);
        let queued = start.and_then(|(event, state)| {
            event.check_observable("awaiting")?;
            waiter::after(
                event,
                Box::new(move |happened| {
                    let result = happened.and_then(|()| finish(&state));
                    let waker = {
                        let mut slot = resolved.lock();
                        slot.result = Some(result);
                        slot.waker.take()
                    };
                    waker.into_iter().for_each(Waker::wake);
                    Box::new(state)
                }),
            )
        });
        if let Err(error) = queued {
            slot.lock().result = Some(Err(error));
        }
        Self(slot)
    }
}

impl<T> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let waker = context.waker().clone();
        let mut slot = self.0.lock();
        if let Some(result) = slot.result.take() {
            return Poll::Ready(result);
        }
        let stale = slot.waker.replace(waker);
        drop((slot, stale));
        Poll::Pending
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending")
            .field("ready", &self.0.lock().result.is_some())
            .finish()
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        Pending::after(Ok((self, ())), |()| Ok(()))
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        self.clone().into_future()
    }
}

/// Resolves when the work queued so far is done.
impl IntoFuture for &Stream {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        Pending::after(self.record_to_await().map(|event| (event, ())), |()| Ok(()))
    }
}

impl Stream {
    fn record_to_await(&self) -> Result<Event> {
        crate::runtime::thread::enter()?;
        guards::refuse_during_capture("awaiting")?;
        let timeline = Arc::clone(self.timeline());
        // HIP spins unless this is the event's only flag.
        let mark = timeline
            .record_apart(|| timeline.queue.record_once(sys::hipEventBlockingSync, None))?;
        Ok(Event { timeline, mark })
    }

    /// As [`Self::download`], without blocking. The copy is queued at once, so `source` may be
    /// changed or dropped before the future resolves.
    pub fn download_async<'a, T: Element, const N: usize>(
        &self,
        source: impl Into<TensorView<'a, T, N>>,
    ) -> Pending<Vec<T>> {
        let source = source.into();
        let start = || {
            guards::refuse_during_capture("a download")?;
            let (shape, source) = (source.shape(), without_repeats(source)?);
            // SAFETY: the copy writes every element.
            let staging = unsafe { crate::memory::staging_buffer(self, source.len()) }?;
            let mut staging = Strided::new(staging, source.shape(), Order::RowMajor)?;
            self.copy(source, &mut staging)?;
            let state = (staging.layout, shape, staging.into_buffer());
            Ok((self.record_to_await()?, state))
        };
        Pending::after(start(), |(packed, shape, staging)| {
            unpack(&staging.read()?, packed, *shape)
        })
    }
}
