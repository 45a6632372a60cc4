//! A library's handle, bound to a stream and shared between threads.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use rocm_core::{Function, Status};

use super::{Lock, LockGuard, Object, Resource, Submission, refuse_during_capture};
use crate::sys::hipStream_t;
use crate::{Buffer, Result, Stream, call};

/// A -sys function that binds a `T` to a stream, such as `&sys::rocsparse_set_stream`.
pub trait SetStream<T>: Sync + RefUnwindSafe {
    /// Calls the function.
    ///
    /// # Errors
    /// If it fails.
    ///
    /// # Safety
    /// No other thread uses `handle`, which is alive. So is `stream`, whenever that queues work.
    unsafe fn set_stream(&self, handle: *mut T, stream: hipStream_t) -> Result<()>;
}

impl<T, S: Status> SetStream<T> for Function<unsafe extern "C" fn(*mut T, hipStream_t) -> S>
where
    Self: Sync + RefUnwindSafe,
{
    unsafe fn set_stream(&self, handle: *mut T, stream: hipStream_t) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { call!((self)(handle, stream)) }
    }
}

/// How a library learns which stream to queue its work on.
#[expect(missing_debug_implementations, reason = "it holds only a C function")]
pub enum Binding<T: 'static> {
    /// This function tells the handle. During graph capture it is given the capture's stream.
    Setter(&'static dyn SetStream<T>),
    /// Each routine takes [`Submission::raw_stream`] as an argument.
    PerCall,
    /// The handle is made for one stream, so its work cannot be captured.
    Fixed,
}

/// A library's handle `T` on one stream, with the wrapper's own state `S`.
///
/// Clones share both, and one thread at a time uses them. The handle is destroyed after the last
/// clone, graph and piece of work that needs it.
pub struct StreamHandle<T: 'static, S = ()>(Arc<Shared<T, S>>);

struct Shared<T: 'static, S> {
    object: Resource<Object<T>>,
    state: Lock<S>,
    stream: Stream,
    binding: Binding<T>,
    name: &'static str,
}

impl<T, S> StreamHandle<T, S> {
    /// Runs `create` as [`Resource::create`] does, and binds the handle that it gives to `stream`.
    /// Errors call it `name`, such as "the rocSPARSE handle".
    ///
    /// # Errors
    /// During graph capture, or if `create` or the binding fails.
    pub fn new(
        stream: &Stream,
        name: &'static str,
        binding: Binding<T>,
        state: S,
        create: impl FnOnce() -> Result<Object<T>>,
    ) -> Result<Self> {
        let object = Resource::create(&stream.device(), &format!("creating {name}"), || {
            let object = create()?;
            if let Binding::Setter(setter) = binding {
                // SAFETY: the handle is new, and `Shared` keeps the stream for all its calls.
                unsafe { setter.set_stream(object.as_raw(), stream.as_raw()) }?;
            }
            Ok(object)
        })?;
        Ok(Self(Arc::new(Shared {
            object,
            state: Lock::new(name, state),
            stream: stream.clone(),
            binding,
            name,
        })))
    }

    /// The stream that it queues work on.
    #[inline]
    pub fn stream(&self) -> &Stream {
        &self.0.stream
    }

    /// The C handle, valid while a clone lives. Use it only while it is locked.
    #[inline]
    pub fn as_raw(&self) -> *mut T {
        self.0.object.as_raw()
    }

    /// The owner of the C handle, whose [`wait`](Resource::wait) waits for the handle's work.
    pub fn resource(&self) -> &Resource<Object<T>> {
        &self.0.object
    }

    /// Takes the handle and the state, for calls that queue no work or that prepare some.
    ///
    /// # Errors
    /// Those of [`Lock::lock`].
    #[inline]
    pub fn lock(&self) -> Result<HandleGuard<'_, T, S>> {
        let shared = &*self.0;
        let state = shared.state.lock()?;
        Ok(HandleGuard { shared, state })
    }

    /// Takes the handle, and opens a submission with it.
    ///
    /// # Errors
    /// Those of [`Self::lock`] and [`HandleGuard::submit`].
    #[inline]
    pub fn submit(&self) -> Result<HandleCall<'_, T, S>> {
        self.lock()?.submit()
    }
}

impl<T, S> Clone for StreamHandle<T, S> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

/// One thread's use of a [`StreamHandle`]. It dereferences to the state.
pub struct HandleGuard<'a, T: 'static, S> {
    shared: &'a Shared<T, S>,
    state: LockGuard<'a, S>,
}

impl<'a, T, S> HandleGuard<'a, T, S> {
    /// The C handle, which no other thread is using.
    #[inline]
    pub fn as_raw(&self) -> *mut T {
        self.shared.object.as_raw()
    }

    /// Opens a submission on the handle's stream. Its work is ordered with all other work of the
    /// handle, graph replays included, since many libraries keep device memory in theirs.
    ///
    /// # Errors
    /// Those of [`Stream::submit`], and during graph capture for a [`Binding::Fixed`].
    #[inline]
    pub fn submit(self) -> Result<HandleCall<'a, T, S>> {
        let shared = self.shared;
        if let Binding::Fixed = shared.binding {
            refuse_during_capture(shared.name)?;
        }
        let mut work = shared.stream.submit()?;
        work.mutates(&shared.object)?;
        if work.is_captured() {
            self.bind(work.raw_stream())?;
        }
        Ok(HandleCall { work, handle: self })
    }

    #[cold]
    fn bind(&self, stream: hipStream_t) -> Result<()> {
        match self.shared.binding {
            // SAFETY: `self` locks the handle. A capture's stream is bound only while a
            // `HandleCall` keeps it, and `Shared` keeps the other.
            Binding::Setter(setter) => unsafe { setter.set_stream(self.as_raw(), stream) },
            Binding::PerCall | Binding::Fixed => Ok(()),
        }
    }
}

impl<T, S> Deref for HandleGuard<'_, T, S> {
    type Target = S;

    #[inline]
    fn deref(&self) -> &S {
        &self.state
    }
}

impl<T, S> DerefMut for HandleGuard<'_, T, S> {
    #[inline]
    fn deref_mut(&mut self) -> &mut S {
        &mut self.state
    }
}

/// An open submission, and a handle that queues its work on that submission's stream.
#[derive(Debug)]
pub struct HandleCall<'a, T: 'static, S> {
    /// Declares the operands.
    pub work: Submission<'a>,
    /// The handle and its state.
    pub handle: HandleGuard<'a, T, S>,
}

impl<T, S> HandleCall<'_, T, S> {
    /// Declares that the work writes the workspace that `select` finds in the state, and gives
    /// its address. Leave that buffer in the state until this call is dropped.
    ///
    /// # Errors
    /// As for [`Submission::write`].
    #[inline]
    pub fn workspace(&mut self, select: impl FnOnce(&mut S) -> &mut Buffer<u8>) -> Result<*mut u8> {
        let workspace = select(&mut self.handle).into();
        (self.work)
            .operand::<_, crate::storage::Unique<'_>, 1>(&workspace, crate::order::Mode::Write)
    }
}

impl<T, S> Drop for HandleCall<'_, T, S> {
    #[inline]
    fn drop(&mut self) {
        if self.work.is_captured() {
            // The same function has just succeeded with another stream.
            let _ = self.handle.bind(self.handle.shared.stream.as_raw());
        }
    }
}

impl<T, S> fmt::Debug for StreamHandle<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {:?}", self.0.name, self.0.stream)
    }
}

impl<T, S> fmt::Debug for HandleGuard<'_, T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the lock of {}", self.shared.name)
    }
}
