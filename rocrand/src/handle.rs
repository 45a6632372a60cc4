//! The generator, which is rocRAND's handle.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::Acquire, Ordering::Release};

use hip::interop::{self, Binding, Lock, LockGuard, Object, StreamHandle};
use hip::{Device, Error, ErrorKind, Library, Result, Stream, call};

use crate::defects::claim_tables;
use crate::engine::sealed::State;
use crate::engine::{Engine, Lfsr113, Pseudo, Quasi, Seekable};
use crate::ordering::Ordering;
use crate::settings::{Seed, Settings};
use crate::sys;

const MAX_DIMENSIONS: usize = 20_000;

/// rocRAND's major, minor and patch version.
///
/// # Errors
/// If rocRAND cannot be loaded.
#[doc(alias = "rocrand_get_version")]
pub fn version() -> Result<(u32, u32, u32)> {
    // SAFETY: on success the call has written its one output.
    unsafe { interop::output(|out| call!(sys::rocrand_get_version(out))) }
        .map(interop::split_version)
}

/// A source of random numbers with the engine `E`, which fills memory on one stream.
///
/// Each fill continues the sequence. Each setter starts it over, from the offset if one is set.
/// Clones and threads share the one sequence, and its settings.
///
/// An output is contiguous: a buffer, a slice of one, or a dense array's `as_slice_mut`.
///
/// ```
/// use hip::{Matrix, Order};
/// use rocrand::{Generator, engine::Philox};
///
/// # fn main() -> hip::Result<()> {
/// # hip::platform::allow_cpu_fallback();
/// # let stream = hip::Device::best()?.new_stream()?;
/// let random = Generator::<Philox>::new(&stream, 42)?;
/// let mut matrix = Matrix::<f32>::zeros(&stream, 3, 4)?;
/// random.uniform(matrix.as_slice_mut(Order::RowMajor)?)?;
/// assert!(stream.min(&matrix)? > 0.0);
/// # Ok(()) }
/// ```
///
/// # Graphs
/// A graph can capture the fills of an [`engine`](crate::engine) whose state is in device memory,
/// and each replay then gives new numbers. The other engines keep their place on the host, so a
/// replay would repeat itself, and their fills are refused. So is [`poisson`](Self::poisson). A
/// graph owns the state that it captured, and a later setter does not affect it.
///
/// # Errors
/// Creating a generator fails if the platform lacks the engine, if memory runs out, and during
/// graph capture. A setter can fail in the same ways. A fill fails if the platform lacks it, if
/// the output is on another device, or if its length is no multiple of a quasi-random
/// generator's dimensions. If rocRAND has no kernels for the GPU, creating one gives
/// [`ErrorKind::MissingKernels`].
#[doc(alias = "rocrand_generator")]
pub struct Generator<E>(Arc<Shared>, PhantomData<fn() -> E>);

struct Shared {
    stream: Stream,
    sequence: Lock<Sequence>,
    /// The pointer in `sequence`, which [`Generator::as_raw`] reads without the lock.
    raw: AtomicPtr<sys::rocrand_generator_base_type>,
}

/// A generator of rocRAND's, which a setter may replace.
pub(crate) struct Sequence {
    pub(crate) handle: StreamHandle<sys::rocrand_generator_base_type>,
    pub(crate) settings: Settings,
    /// The mean of the last Poisson fill.
    pub(crate) lambda: Option<f64>,
}

pub(crate) fn invalid(message: impl fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// Makes `calls`, which launch kernels on `device`, and explains a launch that fails.
pub(crate) fn launching<R>(device: Device, calls: impl FnOnce() -> Result<R>) -> Result<R> {
    interop::check_launches(Library::Rocrand, device, calls).map_err(|error| {
        let failure = i64::from(sys::rocrand_status::ROCRAND_STATUS_LAUNCH_FAILURE.0);
        if error.is_device_fault() || error.vendor_status().is_none_or(|it| it.code != failure) {
            return error;
        }
        // rocRAND has cleared HIP's error. Its grids suit every GPU, so the kernel is missing.
        interop::no_kernels(error, Library::Rocrand, device)
    })
}

impl Sequence {
    /// A generator with all its memory allocated, so that a capture meets no allocation.
    fn new<E: Engine>(stream: &Stream, settings: Settings) -> Result<Self> {
        let device = stream.device();
        // SAFETY: the first two functions are a pair, and only this thread has the new generator.
        // The stream outlives every call that queues work.
        let initialise = || unsafe {
            let create = |out| call!(sys::rocrand_create_generator(out, E::TYPE));
            let object = Object::new(create, &sys::rocrand_destroy_generator)?;
            call!(sys::rocrand_set_stream(object.as_raw(), stream.as_raw()))?;
            settings.apply(object.as_raw())?;
            call!(sys::rocrand_initialize_generator(object.as_raw())).map(|()| object)
        };
        let binding = Binding::Setter(&sys::rocrand_set_stream);
        let handle = StreamHandle::new(stream, "the rocRAND generator", binding, (), || {
            interop::check_built_in_kernels(&sys::rocrand_create_generator, device)?;
            if E::STATE == State::Quasi {
                claim_tables::<E>(device)?;
            }
            launching(device, || interop::allocating(initialise))
        })
        .map_err(|error| error.context(E::NAME))?;
        // The kernels that seed it are in the stream already, so this submission covers them.
        drop(handle.submit()?);
        Ok(Self {
            handle,
            settings,
            lambda: None,
        })
    }
}

impl<E: Engine> Generator<E> {
    fn create(stream: &Stream, settings: Settings) -> Result<Self> {
        let sequence = Sequence::new::<E>(stream, settings)?;
        let shared = Shared {
            stream: stream.clone(),
            raw: AtomicPtr::new(sequence.handle.as_raw()),
            sequence: Lock::new("the rocRAND generator", sequence),
        };
        Ok(Self(Arc::new(shared), PhantomData))
    }

    pub(crate) fn lock(&self) -> Result<LockGuard<'_, Sequence>> {
        self.0.sequence.lock()
    }

    fn restart(&self, change: impl FnOnce(&mut Settings)) -> Result<()> {
        let mut sequence = self.lock()?;
        let mut settings = sequence.settings;
        change(&mut settings);
        if let State::Device | State::Both = E::STATE {
            // rocRAND would free the state, which a graph may have captured.
            *sequence = Sequence::new::<E>(self.stream(), settings)?;
            self.0.raw.store(sequence.handle.as_raw(), Release);
            return Ok(());
        }
        interop::refuse_during_capture("changing a generator's settings")?;
        // SAFETY: the submission has the generator's lock, and makes its device current.
        unsafe { settings.apply(sequence.handle.submit()?.handle.as_raw()) }
            .map_err(|error| error.context(format_args!("restarting {}", E::NAME)))?;
        sequence.settings = settings;
        Ok(())
    }

    /// The stream that it runs on.
    pub fn stream(&self) -> &Stream {
        &self.0.stream
    }

    /// rocRAND's generator, valid until the last clone is dropped or any clone calls a setter.
    pub fn as_raw(&self) -> sys::rocrand_generator {
        self.0.raw.load(Acquire)
    }
}

impl<E: Pseudo> Generator<E> {
    /// A pseudo-random generator.
    ///
    /// # Errors
    /// See [`Generator`].
    #[doc(alias = "rocrand_create_generator")]
    pub fn new(stream: &Stream, seed: u64) -> Result<Self> {
        let seed = Some(Seed::of::<E>(seed));
        let defaults = Settings::default();
        Self::create(stream, Settings { seed, ..defaults })
    }

    /// Starts over with another seed.
    ///
    /// # Errors
    /// See [`Generator`].
    #[doc(alias = "rocrand_set_seed")]
    pub fn set_seed(&self, seed: u64) -> Result<()> {
        self.restart(|settings| settings.seed = Some(Seed::of::<E>(seed)))
    }

    /// Starts over with another [`ordering`](crate::ordering).
    ///
    /// # Errors
    /// See [`Generator`].
    #[doc(alias = "rocrand_set_ordering")]
    pub fn set_ordering<O: Ordering<E>>(&self, _ordering: O) -> Result<()> {
        self.restart(|settings| settings.ordering = Some(O::VALUE))
    }
}

impl Generator<Lfsr113> {
    /// Starts over with all four words of the state as the seed. Their lowest 1, 3, 4 and 7 bits
    /// have no effect.
    ///
    /// # Errors
    /// See [`Generator`].
    #[doc(alias = "rocrand_set_seed_uint4")]
    pub fn set_seed_words(&self, words: [u32; 4]) -> Result<()> {
        self.restart(|settings| settings.seed = Some(Seed::Words(words)))
    }
}

impl<E: Seekable> Generator<E> {
    /// Starts over, `offset` of the engine's outputs into the sequence. For a quasi-random engine
    /// it counts points.
    ///
    /// # Errors
    /// See [`Generator`]. Also if a quasi-random offset is 2³² or more, which rocRAND would cut.
    #[doc(alias = "rocrand_set_offset")]
    pub fn set_offset(&self, offset: u64) -> Result<()> {
        if E::STATE == State::Quasi && u32::try_from(offset).is_err() {
            let message = format_args!("the offset {offset} of {} exceeds 32 bits", E::NAME);
            return Err(Error::new(ErrorKind::Overflow, message));
        }
        self.restart(|settings| settings.offset = Some(offset))
    }
}

fn checked_dimensions(count: usize) -> Result<u32> {
    match count {
        1..=MAX_DIMENSIONS => Ok(count as u32),
        _ => Err(invalid(format_args!(
            "a quasi-random generator has 1 to {MAX_DIMENSIONS} dimensions, not {count}"
        ))),
    }
}

impl<E: Quasi> Generator<E> {
    /// A quasi-random generator of points with `dimensions` coordinates.
    ///
    /// A fill holds the first coordinate of every point, then the second of every point, and so
    /// on: a row-major matrix with a row for each dimension.
    ///
    /// # Errors
    /// See [`Generator`]. Also unless there are 1 to 20,000 dimensions, and if this process has
    /// used the engine on another device, where rocRAND keeps its tables.
    #[doc(alias = "rocrand_create_generator")]
    pub fn with_dimensions(stream: &Stream, dimensions: usize) -> Result<Self> {
        let dimensions = Some(checked_dimensions(dimensions)?);
        let settings = Settings {
            dimensions,
            ..Settings::default()
        };
        Self::create(stream, settings)
    }

    /// Starts over with another number of dimensions.
    ///
    /// # Errors
    /// See [`Generator`]. Also unless there are 1 to 20,000.
    #[doc(alias = "rocrand_set_quasi_random_generator_dimensions")]
    pub fn set_dimensions(&self, dimensions: usize) -> Result<()> {
        let dimensions = checked_dimensions(dimensions)?;
        self.restart(|settings| settings.dimensions = Some(dimensions))
    }
}

impl<E> Clone for Generator<E> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0), PhantomData)
    }
}

impl<E: Engine> fmt::Debug for Generator<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(E::NAME).field(self.stream()).finish()
    }
}
