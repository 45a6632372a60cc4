//! rocRAND's generator object.

use std::sync::{Mutex, PoisonError};

use hip::interop::{Handle, Resource, function, no_kernels, output};
use hip::{Device, Error, ErrorKind, Result, Stream, call};

use crate::engine::Engine;
use crate::engine::sealed::State;
use crate::sys;

/// rocRAND's major, minor and patch version.
///
/// # Errors
/// If rocRAND cannot be loaded.
#[doc(alias = "rocrand_get_version")]
pub fn version() -> Result<(u32, u32, u32)> {
    // SAFETY: on success the call has written its one output.
    let version = unsafe { output(|out| call!(sys::rocrand_get_version(out))) }?.unsigned_abs();
    Ok((version / 100_000, version / 100 % 1000, version % 100))
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Seed {
    Number(u64),
    Words([u32; 4]),
}

impl Seed {
    /// rocRAND's LFSR113 ignores a number's lowest bit, and a small one leaves two of its four
    /// registers zero for ever. So it gets words from SplitMix64.
    pub(crate) fn of<E: Engine>(seed: u64) -> Self {
        if E::TYPE != sys::rocrand_rng_type::ROCRAND_RNG_PSEUDO_LFSR113 {
            return Self::Number(seed);
        }
        Self::Words([1u64, 2, 3, 4].map(|step| {
            let bits = seed.wrapping_add(step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            (bits >> 32) as u32
        }))
    }
}

/// All that decides a sequence, with `None` for what the engine lacks or has by default.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) seed: Option<Seed>,
    pub(crate) offset: Option<u64>,
    pub(crate) ordering: Option<sys::rocrand_ordering>,
    pub(crate) dimensions: Option<u32>,
}

impl Settings {
    /// Gives the settings to a generator, which then starts over.
    ///
    /// # Safety
    /// No other thread is using `raw`, which is alive.
    pub(crate) unsafe fn apply(&self, raw: sys::rocrand_generator) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(ordering) = self.ordering {
                call!(sys::rocrand_set_ordering(raw, ordering))?;
            }
            match self.seed {
                Some(Seed::Number(seed)) => call!(sys::rocrand_set_seed(raw, seed))?,
                Some(Seed::Words([x, y, z, w])) => {
                    call!(sys::rocrand_set_seed_uint4(raw, sys::uint4 { x, y, z, w }))?;
                }
                None => {}
            }
            if let Some(offset) = self.offset {
                call!(sys::rocrand_set_offset(raw, offset))?;
            }
            if let Some(count) = self.dimensions {
                call!(sys::rocrand_set_quasi_random_generator_dimensions(
                    raw, count
                ))?;
            }
        }
        Ok(())
    }
}

/// rocRAND makes a quasi-random engine's tables once, on the device that first needs them, and a
/// kernel on any other device would fault on them.
fn claim_tables<E: Engine>(device: Device) -> Result<()> {
    static OWNERS: Mutex<Vec<(&str, Device)>> = Mutex::new(Vec::new());
    let mut owners = OWNERS.lock().unwrap_or_else(PoisonError::into_inner);
    match owners.iter().find(|(engine, _)| *engine == E::NAME) {
        None => owners.push((E::NAME, device)),
        Some((_, owner)) if *owner == device => {}
        Some((engine, owner)) => {
            let message = format_args!("this process has {engine}'s tables on {owner}");
            return Err(Error::new(ErrorKind::WrongDevice, message)
                .with_hint("generate on that device, and copy the points"));
        }
    }
    Ok(())
}

/// Makes `calls`, which launch kernels on `device`, and explains a launch that fails.
pub(crate) fn launching<R>(device: Device, calls: impl FnOnce() -> Result<R>) -> Result<R> {
    // rocRAND would take an error that other code has left behind for that of its own launch.
    // SAFETY: it takes no arguments.
    let _ = unsafe { function(&hip::sys::hipGetLastError)?() };
    calls().map_err(|error| {
        let failure = i64::from(sys::rocrand_status::ROCRAND_STATUS_LAUNCH_FAILURE.0);
        if error.is_device_fault() || error.vendor_status().is_none_or(|it| it.code != failure) {
            return error;
        }
        // rocRAND has taken HIP's reason, but it chooses grids that every GPU can run.
        no_kernels(error, hip::Library::Rocrand, device)
    })
}

/// A generator of rocRAND's.
#[derive(Debug)]
pub(crate) struct Owned(Handle<sys::rocrand_generator_base_type>);

impl Owned {
    /// A generator with all its memory allocated, so that a capture meets no allocation.
    pub(crate) fn new<E: Engine>(stream: &Stream, settings: &Settings) -> Result<Resource<Self>> {
        let create = || {
            hip::interop::check_built_in_kernels(&sys::rocrand_create_generator, stream.device())?;
            if E::STATE == State::Quasi {
                claim_tables::<E>(stream.device())?;
            }
            // SAFETY: on success the first call has written its one output, which only this thread
            // has. The stream outlives every call that queues work.
            unsafe {
                let raw = output(|out| call!(sys::rocrand_create_generator(out, E::TYPE)))?;
                let owned = Self(Handle::new(raw));
                call!(sys::rocrand_set_stream(raw, stream.as_raw()))?;
                settings.apply(raw)?;
                call!(sys::rocrand_initialize_generator(raw))?;
                Ok(owned)
            }
        };
        let (device, what) = (stream.device(), format!("creating a {} generator", E::NAME));
        let resource = Resource::create(&device, &what, || launching(device, create))?;
        // The kernels that seed it are in the stream already, so this covers them.
        stream.submit()?.mutates(&resource)?;
        Ok(resource)
    }

    pub(crate) fn get(&self) -> sys::rocrand_generator {
        self.0.get()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and a `Resource` waits for queued work.
        let _ = unsafe { call!(sys::rocrand_destroy_generator(self.get())) };
    }
}
