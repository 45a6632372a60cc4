//! Vendor objects that outlive the work that uses them.

use std::ops::Deref;
use std::sync::Arc;

use super::{Place, Release, Tracker};
use crate::device::Device;
use crate::queue::deferred;
use crate::queue::guards::NoCapture;
use crate::runtime::thread;
use crate::{Result, allocator, call};

/// A vendor object, such as a handle, plan or module, that queued work and graphs can use.
///
/// `T`'s destructor frees the object. It runs after the last clone, graph and piece of work is
/// gone, with the device current and idle, outside captures and host callbacks. After a device
/// fault and during exit it never runs, because some vendor destructors abort then.
///
/// It may run inside any later call of any thread, so it should do nothing but free the object.
/// It cannot start a capture, callback or collective, and a panic goes no further than the hook.
#[derive(Debug)]
pub struct Resource<T> {
    // Dropped before `tracker`, whose destructor holds the last reference.
    value: Arc<T>,
    pub(crate) tracker: Arc<Tracker>,
}

impl<T: Send + Sync + 'static> Resource<T> {
    /// Runs `create` with `device` current and no capture open on any thread, and owns its
    /// result. `what` names the attempt in errors. If memory is short, the allocator's cache is
    /// emptied first.
    ///
    /// # Errors
    /// During graph capture, or if `create` fails.
    pub fn create(device: &Device, what: &str, create: impl FnOnce() -> Result<T>) -> Result<Self> {
        deferred::limit_queue()?;
        let no_capture = NoCapture::enter(what)?;
        allocator::release_above(*device, 1)?;
        device.make_current()?;
        let value = create().map_err(|error| error.context(what))?;
        drop(no_capture);
        Ok(Self::new(device, value))
    }

    /// Owns an object that exists already, or whose creation cannot disturb a capture.
    pub fn new(device: &Device, value: T) -> Self {
        let value = Arc::new(value);
        let last = std::mem::ManuallyDrop::new(Arc::clone(&value));
        let destructor = move || {
            // A fault in any stream would surface inside the vendor's destructor, and abort.
            // SAFETY: it takes no arguments.
            let idle = unsafe { call!(hip_sys::hipDeviceSynchronize()) };
            if !idle.is_err_and(|error| error.is_device_fault()) {
                thread::contain_panic(|| drop(std::mem::ManuallyDrop::into_inner(last)));
            }
        };
        let release = Release::Later(Box::new(destructor));
        Self {
            value,
            tracker: Tracker::new(*device, Place::Private, release),
        }
    }

    /// The device that it belongs to.
    pub fn device(&self) -> Device {
        self.tracker.device
    }

    /// Blocks until the work that uses it is done.
    ///
    /// # Errors
    /// During graph capture, or if the work failed.
    pub fn wait(&self) -> Result<()> {
        self.tracker.wait()
    }
}

impl<T> Clone for Resource<T> {
    fn clone(&self) -> Self {
        Self {
            value: Arc::clone(&self.value),
            tracker: Arc::clone(&self.tracker),
        }
    }
}

impl<T> Deref for Resource<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}
